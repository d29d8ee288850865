//! Runs of packed varints, checked and decoded in bulk.
//!
//! One varint at a time, each must wait for the length of the last, and mixed lengths defeat the
//! branch predictor. So the ends of all varints in a block are found first, as a bit mask.

use super::error::{Cause, Fault};
use super::reader::{HIGH_BITS, Reader, WireType, gather};
use super::scalar::Kind;

const BLOCK: usize = 64;
/// A block, and room to load the longest varint from its last byte.
const WINDOW: usize = BLOCK + 10;

/// Refuses a run that does not end with a value, or has a varint that is too long.
#[inline]
pub fn check(kind: Kind, bytes: &[u8]) -> Result<(), Fault> {
    let varints = kind.wire_type() == WireType::VARINT;
    let whole = match varints {
        true => bytes.last().is_none_or(|byte| *byte < 0x80),
        false => bytes.len() & (kind.width() - 1) == 0,
    };
    if !whole {
        return Err(Fault::new(Cause::RaggedPacked, bytes.as_ptr()));
    }
    if varints && bytes.len() > 10 {
        check_varint_lengths(bytes)
    } else {
        Ok(())
    }
}

/// Refuses packed varints among which ten bytes in a row have the continuation bit.
#[inline(never)]
fn check_varint_lengths(bytes: &[u8]) -> Result<(), Fault> {
    let (words, tail) = bytes.as_chunks::<8>();
    let mut last = [0; 8];
    last[..tail.len()].copy_from_slice(tail);
    let mut run = 0;
    for (index, word) in words.iter().chain([&last]).enumerate() {
        let ends = !u64::from_le_bytes(*word) & HIGH_BITS;
        if run + ends.trailing_zeros() / 8 >= 10 {
            return Err(Fault::new(
                Cause::LongVarint,
                &bytes[index * 8 - run as usize],
            ));
        }
        run = if ends == 0 {
            run + 8
        } else {
            ends.leading_zeros() / 8
        };
    }
    Ok(())
}

/// How many varints there are.
pub fn count(packed: &[u8]) -> usize {
    // By words, each byte a counter: a profile-guided build may not vectorise this.
    let (words, tail) = packed.as_chunks::<8>();
    let ends = |word: &[u8; 8]| (!u64::from_le_bytes(*word) & HIGH_BITS) >> 7;
    let counters = words
        .chunks(248)
        .flat_map(|chunk| chunk.iter().map(ends).sum::<u64>().to_le_bytes());
    counters.map(usize::from).sum::<usize>() + tail.iter().filter(|byte| **byte < 0x80).count()
}

/// Fills `array` with little-endian numbers of the kind's width. False if it has another size.
pub fn decode(kind: Kind, packed: &[u8], array: &mut [u8]) -> bool {
    match kind {
        Kind::Bool => fill::<1>(Kind::Bool, packed, array),
        Kind::Int32 | Kind::Uint32 | Kind::Enum => fill::<4>(Kind::Uint32, packed, array),
        Kind::Int64 | Kind::Uint64 => fill::<8>(Kind::Uint64, packed, array),
        Kind::Sint32 => fill::<4>(Kind::Sint32, packed, array),
        Kind::Sint64 => fill::<8>(Kind::Sint64, packed, array),
        _ => unreachable!("a varint kind"),
    }
}

#[inline(always)] // "to_numpy, listed int32"
fn fill<const WIDTH: usize>(kind: Kind, mut packed: &[u8], array: &mut [u8]) -> bool {
    let stored = |raw| -> [u8; WIDTH] {
        let bytes = kind.stored(raw).to_le_bytes();
        *bytes.first_chunk().expect("at most eight bytes")
    };
    let mut items = array.as_chunks_mut::<WIDTH>().0;
    while let Some(window) = packed.first_chunk::<WINDOW>()
        && let Some(out) = items.first_chunk_mut::<BLOCK>()
    {
        let mut ends = end_mask(window);
        let (mut start, mut filled) = (0, 0);
        if ends == u64::MAX {
            *out = std::array::from_fn(|index| stored(window[index].into()));
            (start, filled, ends) = (BLOCK, BLOCK, 0);
        }
        while ends != 0 {
            // The remainders change nothing, and spare the bounds checks.
            out[filled % BLOCK] = stored(varint_at::<WIDTH>(window, start % BLOCK));
            filled += 1;
            start = ends.trailing_zeros() as usize + 1;
            ends &= ends - 1;
        }
        assert!(filled != 0, "validated input");
        packed = &packed[start..];
        items = &mut items[filled..];
    }
    let mut reader = Reader::new(packed);
    let mut next = |item: &mut _| reader.varint().map(|raw| *item = stored(raw)).is_ok();
    items.iter_mut().all(&mut next) && reader.is_empty()
}

/// A bit for each byte of the block that ends a varint.
#[inline]
fn end_mask(window: &[u8; WINDOW]) -> u64 {
    let words = window[..BLOCK].as_chunks::<8>().0.iter().enumerate();
    words.fold(0, |mask, (index, word)| {
        mask | u64::from(top_bits(!u64::from_le_bytes(*word))) << (8 * index)
    })
}

/// The top bit of each byte. The product gathers the eight in its top byte.
#[inline]
pub(super) fn top_bits(word: u64) -> u8 {
    ((word & HIGH_BITS).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8
}

/// The varint at `start`; for a width of four, only its low 32 bits are sure to be there.
#[inline]
fn varint_at<const WIDTH: usize>(window: &[u8; WINDOW], start: usize) -> u64 {
    let word = u64::from_le_bytes(*window[start..].first_chunk().expect("within the window"));
    let ends = !word & HIGH_BITS;
    let low = gather(word);
    if WIDTH == 4 || ends != 0 {
        return low;
    }
    let (ninth, tenth) = (u64::from(window[start + 8]), u64::from(window[start + 9]));
    low | (ninth & 0x7f) << 56 | (tenth & ninth >> 7) << 63
}

#[cfg(test)]
mod tests {
    use super::{Kind, Reader, check_varint_lengths, count, decode};

    /// Varints of every length up to `longest`, padded ones included, in a scrambled order.
    fn varints(how_many: usize, longest: u64) -> Vec<u8> {
        let mut state = how_many as u64;
        let mut random = || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            state >> 33
        };
        let mut packed = Vec::new();
        for _ in 0..how_many {
            let mask = if random() % 4 == 0 { 0 } else { 0x7f };
            for _ in 0..random() % longest {
                packed.push(random() as u8 & mask | 0x80);
            }
            packed.push(random() as u8 & mask);
        }
        packed
    }

    #[test]
    fn bulk_decoding_agrees_with_the_reader() {
        use Kind::*;
        for kind in [Bool, Int32, Uint32, Int64, Uint64, Sint32, Sint64] {
            for (how_many, longest) in (0..300).flat_map(|n| [(n, 1), (n, 3), (n, 10)]) {
                let (packed, width) = (varints(how_many, longest), kind.width());
                assert_eq!(count(&packed), how_many);
                let mut array = vec![0; how_many * width];
                assert!(decode(kind, &packed, &mut array));
                let mut reader = Reader::new(&packed);
                for item in array.chunks(width) {
                    let expected = kind.stored(reader.varint().ok().unwrap());
                    assert_eq!(item, &expected.to_le_bytes()[..width]);
                }
            }
        }
    }

    #[test]
    fn a_packed_varint_may_have_ten_bytes_at_any_alignment() {
        for before in 0..17 {
            for len in 1..20 {
                let bytes = [vec![1; before], vec![0x80; len - 1], vec![1]].concat();
                assert_eq!(check_varint_lengths(&bytes).is_ok(), len <= 10);
            }
        }
    }

    #[test]
    fn an_array_of_another_size_is_refused() {
        for len in [0, 199, 201, 400] {
            assert!(!decode(Kind::Bool, &varints(200, 3), &mut vec![0; len]));
        }
    }
}
