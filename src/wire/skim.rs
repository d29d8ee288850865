//! Passing over values that are in [regular form](super::Form), without decoding them.
//!
//! Each method starts after a tag, and gives `None` for anything else, valid or not.

use super::packed;
use super::reader::{HIGH_BITS, Reader, WireType};
use super::scalar::Kind;
use super::writer::varint_len;

/// The whole input. A wide load may pass the end of a value, as long as it stays within this.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    input: &'a [u8],
    last_word: u64,
}

/// Strings up to this long are checked with one load and no loop.
const SHORT: usize = 32;

impl<'a> Surroundings<'a> {
    pub fn new(input: &'a [u8]) -> Self {
        let last_word = match input.last_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => (input.iter()).fold(0, |word, byte| word >> 8 | u64::from(*byte) << 56),
        };
        Self { input, last_word }
    }

    #[inline]
    fn from(&self, part: &[u8]) -> &'a [u8] {
        let offset = part.as_ptr().addr() - self.input.as_ptr().addr();
        self.input.get(offset..).unwrap_or_default()
    }

    /// The eight bytes at the start of `part`, or as many as the input has.
    #[inline]
    fn word_at(&self, part: &[u8]) -> u64 {
        let rest = self.from(part);
        match rest.first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => self.last_word.wrapping_shr(64 - 8 * rest.len() as u32),
        }
    }

    /// Whether `text`, a part of the input, is UTF-8.
    #[inline]
    pub fn is_utf8(&self, text: &[u8]) -> bool {
        static MASKS: [[u8; SHORT]; 2] = [[0xff; SHORT], [0; SHORT]];
        let merged: [u8; SHORT] = match (text.first_chunk::<SHORT>(), text.last_chunk::<SHORT>()) {
            _ if text.len() > 2 * SHORT => return is_long_utf8(text),
            (Some(first), Some(last)) => std::array::from_fn(|at| first[at] | last[at]),
            _ => match self.from(text).first_chunk::<SHORT>() {
                Some(window) => {
                    let mask = &MASKS.as_flattened()[SHORT - text.len()..][..SHORT];
                    std::array::from_fn(|at| window[at] & mask[at])
                }
                None => return is_any_utf8(text),
            },
        };
        all_low(merged) || is_any_utf8(text)
    }
}

#[inline]
fn all_low(bytes: [u8; SHORT]) -> bool {
    bytes.iter().fold(true, |all, byte| all & (*byte < 0x80))
}

#[inline(never)]
fn is_long_utf8(text: &[u8]) -> bool {
    let chunks = text.as_chunks::<SHORT>().0.iter().chain(text.last_chunk());
    let merge = |all: [u8; SHORT], next: &[u8; SHORT]| std::array::from_fn(|at| all[at] | next[at]);
    all_low(chunks.fold([0; SHORT], merge)) || is_any_utf8(text)
}

#[cold]
#[inline(never)]
fn is_any_utf8(text: &[u8]) -> bool {
    text.is_ascii() || simdutf8::basic::from_utf8(text).is_ok()
}

impl<'a> Reader<'a> {
    /// Passes a number of this kind, which may be zero only if `may_be_zero`.
    #[inline]
    pub fn skim_number(
        &mut self,
        kind: Kind,
        may_be_zero: bool,
        around: &Surroundings,
    ) -> Option<()> {
        if kind.wire_type() != WireType::VARINT {
            let (value, rest) = self.rest.split_at_checked(kind.width())?;
            self.rest = rest;
            return (may_be_zero || value.iter().any(|byte| *byte != 0)).then_some(());
        }
        let (&first, tail) = self.rest.split_first()?;
        let limit = if kind == Kind::Bool { 2 } else { 0x80 };
        self.rest = match tail {
            _ if (u8::from(!may_be_zero)..limit).contains(&first) => tail,
            _ if first == 0 || kind == Kind::Bool => return None,
            [1..0x80, rest @ ..] => rest,
            _ => {
                let word = around.word_at(tail);
                let more = (!word & HIGH_BITS).trailing_zeros() as usize / 8;
                let (&last, rest) = tail.get(more..)?.split_first()?;
                let sign_extended = matches!(kind, Kind::Int32 | Kind::Enum);
                let fits = match (kind.width(), more) {
                    (8, ..8) | (4, ..3) => last != 0,
                    (8, _) => last == 1,
                    (_, 3) => (1..if sign_extended { 8 } else { 16 }).contains(&last),
                    _ => sign_extended && last == 1 && word >= 0xffff_ffff_f800_0000,
                };
                fits.then_some(rest)?
            }
        };
        Some(())
    }

    /// Passes a length and its payload, which may be empty only if `may_be_empty`.
    #[inline]
    pub fn skim_delimited(&mut self, may_be_empty: bool) -> Option<&'a [u8]> {
        let (len, tail) = match *self.rest {
            [len @ ..0x80, ref tail @ ..] if may_be_empty || len != 0 => (len.into(), tail),
            [low @ 0x80..=0xff, high @ 1..0x80, ref tail @ ..] => {
                (usize::from(low & 0x7f) | usize::from(high) << 7, tail)
            }
            _ => {
                let len = long_length(self.rest)?;
                (len, self.rest.get(varint_len(len as u64)..)?)
            }
        };
        let payload;
        (payload, self.rest) = tail.split_at_checked(len)?;
        Some(payload)
    }

    /// Passes a packed run that is valid and not empty.
    #[inline]
    pub fn skim_packed(&mut self, kind: Kind) -> Option<()> {
        packed::check(kind, self.skim_delimited(false)?).ok()
    }
}

#[cold]
#[inline(never)]
fn long_length(bytes: &[u8]) -> Option<usize> {
    let mut reader = Reader::new(bytes);
    let len = reader.length().ok()?;
    (len != 0 && reader.since(bytes).len() == varint_len(len as u64)).then_some(len)
}

/// Whether each value of a valid packed run is in regular form.
pub fn is_regular_run(kind: Kind, run: &[u8]) -> bool {
    let (around, mut reader) = (Surroundings::new(run), Reader::new(run));
    while kind.wire_type() == WireType::VARINT && !reader.is_empty() {
        if reader.skim_number(kind, true, &around).is_none() {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::{Kind, Reader, Surroundings};
    use crate::wire::Writer;

    #[test]
    fn one_high_byte_is_seen_at_any_place_in_any_length() {
        for (len, after) in (0..140).flat_map(|len| [(len, 0), (len, 40)]) {
            let mut input = [vec![b'a'; len], vec![0xff; after]].concat();
            assert!(Surroundings::new(&input).is_utf8(&input[..len]));
            for place in 0..len {
                input[place] = 0x80;
                assert!(!Surroundings::new(&input).is_utf8(&input[..len]));
                input[place] = b'a';
            }
        }
    }

    #[test]
    fn a_varint_is_regular_exactly_if_it_would_be_written_back() {
        use Kind::*;
        let fillers = [0x80, 0xff, 0xf0, 0xf8];
        let varints = (0..11).flat_map(|more| {
            let around = move |(fill, fifth)| {
                let filled = (0..more).map(move |at| if at == 4 { fifth } else { fill });
                (0..0x80).map(move |last| filled.clone().chain([last]).collect::<Vec<u8>>())
            };
            let pairs = fillers.map(|fill| fillers.map(|fifth| (fill, fifth)));
            pairs.into_iter().flatten().flat_map(around)
        });
        for varint in varints {
            for kind in [Bool, Int32, Uint32, Int64, Uint64, Sint32, Sint64, Enum] {
                let same = Reader::new(&varint).varint().is_ok_and(|raw| {
                    let mut writer = Writer::new(false, 16);
                    writer.value(kind, kind.stored(raw));
                    writer.into_bytes().unwrap() == varint
                });
                for after in [0, 9] {
                    let input = [&varint[..], &vec![1; after]].concat();
                    let around = Surroundings::new(&input);
                    let mut reader = Reader::new(&input[..varint.len()]);
                    let passed = reader.skim_number(kind, true, &around).is_some();
                    assert_eq!(passed && reader.is_empty(), same, "{kind:?} {varint:x?}");
                    let mut cut = Reader::new(&input[..varint.len() - 1]);
                    assert!(cut.skim_number(kind, true, &around).is_none());
                }
            }
        }
    }
}
