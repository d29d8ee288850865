//! TensorFlow's Snappy streams: raw Snappy blocks, each after its size in four big-endian bytes.

use std::io::{self, Cursor, Read};

use snap::raw::{Decoder, decompress_len, max_compress_len};

use super::HEADER;
use crate::compression::Damage;

/// No block unpacks to more than this many times its size: the longest copy is 64 bytes from 3.
const MAX_RATIO: usize = 22;
/// TensorFlow's first block holds at most its buffer, which is 256 KiB by default.
const MAX_FIRST_BLOCK: usize = 16 << 20;

/// The format has no signature, so this asks whether the first block's two sizes agree.
pub fn starts_a_stream(bytes: &[u8]) -> bool {
    let Some((size, block)) = bytes.split_first_chunk() else {
        return false;
    };
    let size = u32::from_be_bytes(*size) as usize;
    decompress_len(block).is_ok_and(|unpacked| {
        (HEADER..=MAX_FIRST_BLOCK).contains(&unpacked)
            && (unpacked / MAX_RATIO + 1..=max_compress_len(unpacked)).contains(&size)
    })
}

pub struct Unpacker<R> {
    input: R,
    /// What has arrived of the next block, its size included.
    packed: Vec<u8>,
    unpacked: Cursor<Vec<u8>>,
}

impl<R: Read> Unpacker<R> {
    pub fn new(input: R) -> Self {
        let (packed, unpacked) = Default::default();
        Self {
            input,
            packed,
            unpacked,
        }
    }

    /// Reads until `packed` has `len` bytes. Memory follows what arrives, whatever a size claims.
    fn gather(&mut self, len: usize) -> io::Result<bool> {
        let missing = len.saturating_sub(self.packed.len());
        (&mut self.input)
            .take(missing as u64)
            .read_to_end(&mut self.packed)?;
        Ok(self.packed.len() >= len)
    }

    /// False at the end of the stream.
    fn next_block(&mut self) -> io::Result<bool> {
        if !self.gather(4)? && self.packed.is_empty() {
            return Ok(false);
        }
        let size = self
            .packed
            .first_chunk()
            .map_or(0, |size| u32::from_be_bytes(*size));
        if !self.gather(4 + size as usize)? {
            return Err(io::Error::other(Damage::Truncated));
        }
        let (block, corrupt) = (&self.packed[4..], || io::Error::other(Damage::Corrupt));
        let len = decompress_len(block)
            .ok()
            .filter(|len| len / MAX_RATIO <= block.len());
        let len = len.ok_or_else(corrupt)?;
        let mut output = std::mem::take(&mut self.unpacked).into_inner();
        output.try_reserve_exact(len.saturating_sub(output.len()))?;
        output.resize(len, 0);
        Decoder::new()
            .decompress(block, &mut output)
            .map_err(|_| corrupt())?;
        self.unpacked = Cursor::new(output);
        self.packed.clear();
        Ok(true)
    }
}

impl<R: Read> Read for Unpacker<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.unpacked.read(output)?;
            if count > 0 || output.is_empty() || !self.next_block()? {
                return Ok(count);
            }
        }
    }
}
