//! Passing over records that are in [regular form](super::Form), without decoding them.
//!
//! A method gives `None` for anything else, valid or not. This is the inner loop of every parse, so
//! it moves one pointer: slices, with two numbers to update and keep at each level, spill.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::packed;
use super::reader::{HIGH_BITS, Reader, WireType};
use super::scalar::Kind;
use super::writer::varint_len;

/// Strings up to this long are checked with one load and no loop.
const SHORT: usize = 32;

/// A whole input. A wide load may pass the end of a value, as long as it stays within this.
///
/// `'a` is invariant and, through [`Self::with`], this input's alone. So a [`Skimmer`] of that
/// lifetime lies within it.
pub struct Input<'a> {
    bytes: &'a [u8],
    /// The last addresses from which a word, and [`SHORT`] bytes, can be loaded.
    last_word_at: usize,
    last_window_at: usize,
    last_word: u64,
    brand: Brand<'a>,
}

type Brand<'a> = PhantomData<fn(&'a ()) -> &'a ()>;

impl<'a> Input<'a> {
    #[inline(always)] // "parse tiny"
    pub fn with<R>(bytes: &[u8], skim: impl for<'b> FnOnce(Input<'b>) -> R) -> R {
        let end = bytes.as_ptr_range().end.addr();
        skim(Input {
            bytes,
            last_word_at: end.saturating_sub(8),
            last_window_at: end.saturating_sub(SHORT),
            last_word: match bytes.last_chunk() {
                Some(word) => u64::from_le_bytes(*word),
                None => (bytes.iter()).fold(0, |word, byte| word >> 8 | u64::from(*byte) << 56),
            },
            brand: PhantomData,
        })
    }

    #[inline]
    pub fn all(&self) -> Skimmer<'a> {
        self.part(self.bytes)
    }

    /// A skimmer of `part`, which must be a slice of the input.
    #[inline]
    pub fn part(&self, part: &[u8]) -> Skimmer<'a> {
        let offset = part
            .as_ptr()
            .addr()
            .wrapping_sub(self.bytes.as_ptr().addr());
        assert!(part.len() <= self.bytes[offset..].len());
        Skimmer::over(self.bytes.as_ptr().wrapping_add(offset), part.len())
    }

    /// The eight bytes from `at`, which is in the input, or as many as there are.
    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    fn word_at(&self, at: *const u8) -> u64 {
        match at.addr().checked_sub(self.last_word_at) {
            Some(over @ 1..) => self.last_word.wrapping_shr(8 * over as u32),
            // SAFETY: the input goes on for eight bytes or more.
            _ => u64::from_le_bytes(unsafe { at.cast::<[u8; 8]>().read() }),
        }
    }

    /// Whether all that is left of `text` is UTF-8.
    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    pub fn is_utf8(&self, text: Skimmer<'a>) -> bool {
        let bytes = text.rest();
        let is_ascii = if bytes.len() <= SHORT {
            // SAFETY: the input, all of which the pointer may read, goes on that far.
            let window = || unsafe { &*text.at.cast::<[u8; SHORT]>() };
            text.at.addr() <= self.last_window_at
                && high_bits(window()).trailing_zeros() as usize >= bytes.len()
        } else if let (..=64, Some(first), Some(last)) =
            (bytes.len(), bytes.first_chunk(), bytes.last_chunk())
        {
            high_bits(first) | high_bits(last) == 0
        } else {
            return is_utf8(bytes);
        };
        is_ascii || is_rare_utf8(bytes)
    }
}

/// The top bit of each byte.
#[cfg_attr(not(debug_assertions), inline(always))] // "parse"
fn high_bits(bytes: &[u8; SHORT]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has SSE2, and both halves are within `bytes`.
    unsafe {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_movemask_epi8};
        let low = _mm_movemask_epi8(_mm_loadu_si128(bytes.as_ptr().cast()));
        let high = _mm_movemask_epi8(_mm_loadu_si128(bytes.as_ptr().add(16).cast()));
        (low | high << 16).cast_unsigned()
    }
    #[cfg(not(target_arch = "x86_64"))]
    (bytes.as_chunks().0.iter().rev()).fold(0, |bits, word| {
        bits << 8 | u32::from(packed::top_bits(u64::from_le_bytes(*word)))
    })
}

/// Whether `text` is UTF-8, with no load outside it.
#[inline(never)]
pub fn is_utf8(text: &[u8]) -> bool {
    let word = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes) & HIGH_BITS;
    let is_ascii = match (text.last_chunk(), text.last_chunk()) {
        (Some(last), _) => {
            let chunks = text.as_chunks().0.iter();
            chunks.fold(high_bits(last), |all, next| all | high_bits(next)) == 0
        }
        (_, Some(last)) => {
            let words = text.as_chunks().0.iter();
            words.fold(word(last), |all, next| all | word(next)) == 0
        }
        _ => text.is_ascii(),
    };
    is_ascii || simdutf8::basic::from_utf8(text).is_ok()
}

#[cold]
fn is_rare_utf8(text: &[u8]) -> bool {
    is_utf8(text)
}

/// A [`Skimmer`] with room for a record: a tag, and a byte after it.
#[derive(Clone, Copy)]
pub struct AtRecord<'a> {
    rest: Skimmer<'a>,
    first: u8,
}

impl<'a> AtRecord<'a> {
    /// Passes the tag if it is this one, in one or two bytes, and something follows it.
    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    pub fn after_tag(self, number: u32, wire_type: WireType) -> Option<Skimmer<'a>> {
        let Self { rest, first } = self;
        let len = match number << 3 | u32::from(wire_type.0) {
            tag @ ..0x80 if first == tag as u8 => 1,
            tag @ 0x80..0x4000
                if first == tag as u8 | 0x80
                    && rest.reaches(2)
                    && rest.byte(1) == Some((tag >> 7) as u8) =>
            {
                2
            }
            _ => return None,
        };
        let at = rest.at.wrapping_add(len);
        // SAFETY: see the type's comment. This spares the value a check of its first byte.
        unsafe { std::hint::assert_unchecked(at.addr() <= rest.last) };
        Some(Skimmer { at, ..rest })
    }
}

/// What is left of a part of an [`Input`]: the bytes from `at` up to and including `last`.
#[derive(Clone, Copy)]
pub struct Skimmer<'a> {
    at: *const u8,
    /// An address. It is one before `at` if nothing is left, and never less.
    last: usize,
    brand: Brand<'a>,
}

impl<'a> Skimmer<'a> {
    #[inline]
    fn over(at: *const u8, len: usize) -> Self {
        Self {
            at,
            last: at.addr() + len - 1,
            brand: PhantomData,
        }
    }

    #[inline]
    pub fn rest(self) -> &'a [u8] {
        // SAFETY: see the type's comment.
        unsafe { std::slice::from_raw_parts(self.at, self.last + 1 - self.at.addr()) }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.at.addr() > self.last
    }

    /// The byte that is `ahead` places on, if that is not past the end. `ahead` is below 2 GiB.
    #[inline]
    fn byte(self, ahead: usize) -> Option<u8> {
        // SAFETY: just checked to be in the part.
        self.reaches(ahead)
            .then(|| unsafe { self.at.add(ahead).read() })
    }

    #[inline]
    fn reaches(self, ahead: usize) -> bool {
        self.at.addr() as u64 + ahead as u64 <= self.last as u64
    }

    /// Passes `len` bytes, if there are that many.
    #[inline]
    fn after(self, len: usize) -> Option<Self> {
        let at = self.at.wrapping_add(len);
        (self.at.addr() as u64 + len as u64 - 1 <= self.last as u64).then_some(Self { at, ..self })
    }

    #[inline]
    pub fn at_record(self) -> Option<AtRecord<'a>> {
        (self.at.addr() < self.last).then(|| AtRecord {
            rest: self,
            // SAFETY: two bytes are left.
            first: unsafe { self.at.read() },
        })
    }

    #[inline]
    fn first(self) -> Option<u8> {
        // SAFETY: a byte is left.
        (!self.is_empty()).then(|| unsafe { self.at.read() })
    }

    /// Passes a number of this kind, which may be zero only if `may_be_zero`.
    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    pub fn after_number(self, kind: Kind, may_be_zero: bool, input: &Input<'a>) -> Option<Self> {
        if kind.wire_type() != WireType::VARINT {
            let rest = self.after(kind.width())?;
            let bits = input.word_at(self.at) << (64 - 8 * kind.width());
            return (may_be_zero || bits != 0).then_some(rest);
        }
        let first = self.first()?;
        let limit = if kind == Kind::Bool { 2 } else { 0x80 };
        let len = if (u8::from(!may_be_zero)..limit).contains(&first) {
            1
        } else if first == 0 || kind == Kind::Bool {
            return None;
        } else if self.byte(1)?.cast_signed() > 0 {
            2
        } else {
            let word = input.word_at(self.at.wrapping_add(1));
            let more = (!word & HIGH_BITS).trailing_zeros() as usize / 8;
            let last = self.byte(more + 1)?;
            let sign_extended = matches!(kind, Kind::Int32 | Kind::Enum);
            let fits = match (kind.width(), more) {
                (8, ..8) | (4, ..3) => last != 0,
                (8, _) => last == 1,
                (_, 3) => (1..if sign_extended { 8 } else { 16 }).contains(&last),
                _ => sign_extended && last == 1 && word >= 0xffff_ffff_f800_0000,
            };
            fits.then_some(more + 2)?
        };
        let at = self.at.wrapping_add(len);
        Some(Self { at, ..self })
    }

    /// Splits a length's payload, which may be empty only if `may_be_empty`, from what follows.
    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    pub fn split_delimited(self, may_be_empty: bool) -> Option<(Self, Self)> {
        let first = self.first()?;
        let (at, len) = if (u8::from(!may_be_empty)..0x80).contains(&first) {
            (self.at.wrapping_add(1), first.into())
        } else if first >= 0x80
            && let high @ 1..0x80 = self.byte(1)?
        {
            let len = usize::from(first & 0x7f) | usize::from(high) << 7;
            (self.at.wrapping_add(2), len)
        } else {
            let len = long_length(self.rest())?;
            (self.at.wrapping_add(varint_len(len as u64)), len)
        };
        let rest = Self { at, ..self }.after(len)?;
        Some((Self::over(at, len), rest))
    }

    /// Passes a packed run that is valid and not empty.
    #[cfg_attr(not(debug_assertions), inline(always))] // "parse"
    pub fn after_packed(self, kind: Kind) -> Option<Self> {
        let (run, rest) = self.split_delimited(false)?;
        packed::check(kind, run.rest()).ok().map(|()| rest)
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
    kind.wire_type() != WireType::VARINT
        || Input::with(run, |input| {
            let mut rest = input.all();
            while let Some(next) = rest.after_number(kind, true, &input) {
                rest = next;
            }
            rest.is_empty()
        })
}

/// Whether a length-delimited record of field `number` has its tag and length in regular form.
pub fn has_regular_header(record: &[u8], number: u32) -> bool {
    Input::with(record, |input| {
        let start = input.all().at_record();
        let value = start.and_then(|start| start.after_tag(number, WireType::LEN));
        value.is_some_and(|value| value.split_delimited(true).is_some())
    })
}

#[cfg(test)]
mod tests {
    use super::{Input, Kind, Reader};
    use crate::wire::Writer;

    fn is_utf8(bytes: &[u8], len: usize) -> bool {
        Input::with(bytes, |input| input.is_utf8(input.part(&bytes[..len])))
    }

    #[test]
    fn one_high_byte_is_seen_at_any_place_in_any_length() {
        for (len, after) in (0..140).flat_map(|len| [(len, 0), (len, 40)]) {
            let mut input = [vec![b'a'; len], vec![0xff; after]].concat();
            assert!(is_utf8(&input, len));
            for place in 0..len {
                input[place] = 0x80;
                assert!(!is_utf8(&input, len));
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
                    let bytes = &input;
                    Input::with(bytes, |input| {
                        let pass = |len| input.part(&bytes[..len]).after_number(kind, true, &input);
                        let passed = pass(varint.len()).is_some_and(|rest| rest.is_empty());
                        assert_eq!(passed, same, "{kind:?} {varint:x?}");
                        assert!(pass(varint.len() - 1).is_none());
                    });
                }
            }
        }
    }
}
