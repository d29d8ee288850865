//! Unpacking a whole gzipped file, within a limit.

use std::io::{self, BufReader, Read};

use super::Error;
use crate::compression::{Compression, Inflater};

/// Real files shrink by less than this, and are unpacked in one pass.
const USUAL_RATIO: u64 = 64;

/// Memory is taken only for a size that is known to be usual or within the limit, so a small file
/// past the limit is refused in little memory. Any other file is measured in a first pass.
pub fn gunzip(file: &[u8], limit: u64) -> Result<Vec<u8>, Error> {
    let inflater = || Inflater::new(file, Compression::Gzip);
    // The trailer has the size of the last stream, modulo 4 GiB, unless it is false.
    let claimed = file
        .last_chunk()
        .map_or(0, |size| u32::from_le_bytes(*size));
    if u64::from(claimed) <= (file.len() as u64 * USUAL_RATIO).min(limit) {
        let mut stream = inflater();
        let bytes = read(&mut stream, claimed.into())?;
        if stream.read(&mut [0])? == 0 {
            return Ok(bytes);
        }
    }
    let mut counted = BufReader::with_capacity(1 << 18, inflater().take(limit.saturating_add(1)));
    let size = io::copy(&mut counted, &mut io::sink())?;
    if size > limit {
        return Err(Error::TooLarge { limit });
    }
    Ok(read(inflater(), size)?)
}

/// The first `size` bytes.
fn read(input: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    input.take(size).read_to_end(&mut bytes)?;
    Ok(bytes)
}
