//! TFRecord files, which TensorBoard's event files are too.
//!
//! A record is its length (8 bytes), a checksum of the length (4), the data, and a checksum of the
//! data (4), all little-endian. The whole file may be one gzip, zlib or Snappy stream.

mod error;
mod reader;
mod snappy;

use std::io::{self, Read, Write};

pub use error::{Cause, Error, Position};
pub use reader::{Reader, Skipped};

use crate::compression::{Compression, Damage, Inflater};

const HEADER: usize = 12;
const FOOTER: usize = 4;
const MASK: u32 = 0xa282_ead8;

/// The longest record that is written, and by default read: that of a protobuf field.
pub const MAX_LENGTH: usize = crate::wire::MAX_FIELD_SIZE;

/// The bytes that a record of this length takes up.
#[inline]
pub const fn size(length: usize) -> usize {
    HEADER + length + FOOTER
}

/// CRC-32C, masked so that data that holds checksums is checked as well as any other.
#[inline]
fn checksum(bytes: &[u8]) -> [u8; 4] {
    let masked = crc32c::crc32c(bytes).rotate_right(15);
    masked.wrapping_add(MASK).to_le_bytes()
}

/// The lengths that a damaged header may have had: the one that it gives, and the only one under
/// 4 GiB that has its checksum.
fn possible_lengths(header: &[u8; HEADER]) -> [u64; 2] {
    const POLYNOMIAL: u32 = 0x82f6_3b78;
    let [length @ .., a, b, c, d] = *header;
    let crc = u32::from_le_bytes([a, b, c, d])
        .wrapping_sub(MASK)
        .rotate_left(15);
    // The CRC's register, run backwards over the 64 bits of a length.
    let back = |register: u32, _| match register >> 31 {
        0 => register << 1,
        _ => (register ^ POLYNOMIAL) << 1 | 1,
    };
    [
        u64::from_le_bytes(length),
        (!(0..64).fold(!crc, back)).into(),
    ]
}

/// The length that a header gives, if its checksum agrees.
#[inline]
fn length_in(header: &[u8; HEADER]) -> Option<u64> {
    let (length, sum) = header.split_first_chunk()?;
    (checksum(length) == sum).then(|| u64::from_le_bytes(*length))
}

/// Whether `bytes` start with the header of a record.
pub fn starts_with_header(bytes: &[u8]) -> bool {
    bytes.first_chunk().and_then(length_in).is_some()
}

/// Whether `bytes` start as a record file does, compressed or not.
pub fn starts_a_file(bytes: &[u8]) -> bool {
    let unpacks_to_header = |compression| {
        let mut header = [0; HEADER];
        let unpacked = Inflater::new(bytes, compression).read_exact(&mut header);
        unpacked.is_ok() && starts_with_header(&header)
    };
    let is_snappy = || {
        let mut header = [0; HEADER];
        match snappy::Unpacker::new(bytes).read_exact(&mut header) {
            Ok(()) => starts_with_header(&header),
            // The first block can be longer than the start that was given.
            Err(error) => Damage::of(&error) == Some(Damage::Truncated) && bytes.len() >= 1024,
        }
    };
    starts_with_header(bytes)
        || Compression::of(bytes).is_some_and(unpacks_to_header)
        || (snappy::starts_a_stream(bytes) && is_snappy())
}

/// Whether `bytes` start as a record file would but for damage: with a header that has one wrong
/// byte, or as compressed records whose signature is wrong.
pub fn starts_a_damaged_file(bytes: &[u8]) -> bool {
    let Some(header) = bytes.first_chunk() else {
        return false;
    };
    let is_near = |length: u64| {
        let length = length.to_le_bytes();
        let sound = length.into_iter().chain(checksum(&length));
        sound
            .zip(header)
            .filter(|(sound, found)| sound != *found)
            .count()
            <= 1
    };
    let starts_with =
        |signature: &[u8]| starts_a_file(&[signature, &bytes[signature.len()..]].concat());
    possible_lengths(header).into_iter().any(is_near)
        || starts_with(b"\x1f\x8b\x08")
        || starts_with(b"\x78\x9c")
}

/// The distance to the first sound header.
pub fn next_header(bytes: &[u8]) -> Option<usize> {
    // No record is a terabyte long, which saves most of the checksums.
    let is_header = |bytes: &[u8]| bytes[5..8] == [0; 3] && starts_with_header(bytes);
    bytes.windows(HEADER).position(is_header)
}

/// Writes one record, in small pieces: `output` should be buffered.
#[inline]
pub fn write(output: &mut impl Write, data: &[u8]) -> io::Result<()> {
    let length = (data.len() as u64).to_le_bytes();
    output.write_all(&length)?;
    output.write_all(&checksum(&length))?;
    output.write_all(data)?;
    output.write_all(&checksum(data))
}
