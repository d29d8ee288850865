//! Checking a whole input with the derived `merge_field`, storing and allocating nothing.

use std::mem::ManuallyDrop;

use super::parallel;
use super::prost::bytes::Buf;
use super::{Described, InOrder};
use crate::schema::{Kind, MessageType};
use crate::tree::storage::{Child, Numbers, Text, Texts};
use crate::wire::depth::{DEFAULT_DEPTH, Depth};
use crate::wire::error::{Cause, DecodeError, Fault};
use crate::wire::reader::{Reader, WireType};

/// Which of the records that belong to no field are errors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refuse {
    /// None, as in upb.
    Nothing,
    /// Those with a declared number and another wire type: the sign of another message type.
    Mistyped,
    /// All.
    Unknown,
}

/// What the derived code hands down to submessages.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Rules {
    depth: Depth,
    refuse: Refuse,
}

impl Rules {
    #[inline]
    pub(crate) fn of(options: Options) -> Self {
        Self {
            depth: Depth::limit(options.max_depth + 1),
            refuse: options.refuse,
        }
    }

    pub(crate) const NONE: Self = Self {
        depth: Depth::MAX,
        refuse: Refuse::Nothing,
    };

    /// See [`Depth::step`].
    #[inline(always)]
    pub(crate) fn step(self) -> Option<Self> {
        self.depth.step().map(|depth| Self { depth, ..self })
    }
}

#[derive(Clone, Copy)]
pub struct Options {
    pub max_depth: u16,
    pub refuse: Refuse,
    /// The most threads to use; by default, one for each core.
    pub threads: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_depth: DEFAULT_DEPTH,
            refuse: Refuse::Nothing,
            threads: None,
        }
    }
}

/// Checks that `input` is a message of type `ty`, so that decoding any part of it cannot fail.
#[inline]
pub fn validate(
    ty: &'static MessageType,
    input: &[u8],
    options: Options,
) -> Result<(), DecodeError> {
    let rules = Rules::of(options);
    // Threads only ever confirm. The first fault is always found by one pass from the start.
    if parallel::confirms(ty, input, rules, options.threads) {
        return Ok(());
    }
    (ty.codec.validate)(input, rules).map_err(|fault| fault.locate(ty, input, options.max_depth))
}

/// Checks a message one level below `rules`.
///
/// Not inlined, or the arm that calls it would be too large to be inlined itself.
#[inline(never)]
pub(crate) fn check<T: Described>(bytes: &[u8], rules: Rules) -> Result<(), Fault> {
    struct Pass<'a, T>(Reader<'a>, &'a mut T, Rules);
    impl<T: Described> InOrder for Pass<'_, T> {
        #[inline(always)]
        fn field(&mut self, number: u32, wire_type: WireType, repeats: bool) -> Result<(), Fault> {
            while self.0.eat_tag(number, wire_type) {
                // One for each record, as in `decode_into`.
                let mut validator = Validator::new(self.0.rest());
                if let Err(fault) = self
                    .1
                    .merge_field(number, wire_type, &mut validator, self.2)
                {
                    return Err(fault.rare());
                }
                self.0 = validator.reader;
                if !repeats {
                    break;
                }
            }
            Ok(())
        }
    }
    let Some(rules) = rules.step() else {
        return check_far_down(T::descriptor(), bytes, rules);
    };
    // Never read, so the compiler removes it along with the stores to it.
    let mut scratch = ManuallyDrop::new(T::default());
    let mut pass = Pass(Reader::new(bytes), &mut *scratch, rules);
    T::in_order(&mut pass)?;
    match pass.0.rest() {
        [] => Ok(()),
        rest => check_any_order::<T>(rest, rules),
    }
}

#[cold]
#[inline(never)]
fn check_any_order<T: Described>(bytes: &[u8], rules: Rules) -> Result<(), Fault> {
    let mut scratch = ManuallyDrop::new(T::default());
    let mut validator = Validator::new(bytes);
    while !validator.reader.is_empty() {
        let record = validator.reader.rest();
        let (number, wire_type) = validator.reader.tag()?;
        validator.unknown = false;
        scratch.merge_field(number, wire_type, &mut validator, rules)?;
        if validator.unknown {
            validator.reader = Reader::new(skip(T::descriptor(), record, rules)?);
        }
    }
    Ok(())
}

#[cold]
#[inline(never)]
pub(super) fn skip<'a>(
    ty: &MessageType,
    record: &'a [u8],
    rules: Rules,
) -> Result<&'a [u8], Fault> {
    let mut reader = Reader::new(record);
    let (number, wire_type) = reader.tag()?;
    reader.payload_within(number, wire_type, rules.depth)?;
    let cause = match (rules.refuse, ty.field(number)) {
        (Refuse::Mistyped | Refuse::Unknown, Some(field)) => Cause::Mistyped(field.name),
        (Refuse::Unknown, None) => Cause::Undeclared(number),
        _ => return Ok(reader.rest()),
    };
    Err(Fault::new(cause, record.as_ptr()))
}

struct Validator<'a> {
    reader: Reader<'a>,
    unknown: bool,
}

impl<'a> Validator<'a> {
    #[inline(always)]
    fn new(bytes: &'a [u8]) -> Self {
        Self {
            reader: Reader::new(bytes),
            unknown: false,
        }
    }

    #[inline(always)]
    fn string(&mut self, utf8: bool) -> Result<(), Fault> {
        let bytes = self.reader.delimited()?;
        if utf8 { check_text(bytes) } else { Ok(()) }
    }

    #[inline(always)]
    fn message<T: Described>(&mut self, rules: Rules) -> Result<(), Fault> {
        check::<T>(self.reader.delimited()?, rules)
    }
}

impl Buf for Validator<'_> {
    #[inline(always)]
    fn number(&mut self, wire_type: WireType) -> Result<u64, Fault> {
        self.reader.number(wire_type)
    }

    #[inline(always)]
    fn numbers(&mut self, kind: Kind, packed: bool, _: &mut Numbers) -> Result<(), Fault> {
        if !packed {
            return self.reader.number(kind.wire_type()).map(drop);
        }
        check_packed(kind, self.reader.delimited()?)
    }

    #[inline(always)]
    fn text(&mut self, utf8: bool, _: &mut Text) -> Result<(), Fault> {
        self.string(utf8)
    }

    #[inline(always)]
    fn texts(&mut self, utf8: bool, _: &mut Texts) -> Result<(), Fault> {
        self.string(utf8)
    }

    #[inline(always)]
    fn child<T: Described>(&mut self, _: &mut Child, rules: Rules) -> Result<(), Fault> {
        self.message::<T>(rules)
    }

    #[inline(always)]
    fn children<T: Described>(&mut self, _: &mut T::Repeated, rules: Rules) -> Result<(), Fault> {
        self.message::<T>(rules)
    }

    #[inline(always)]
    fn unknown(&mut self) -> Result<(), Fault> {
        self.unknown = true;
        Ok(())
    }
}

#[cold]
#[inline(never)]
fn check_far_down(ty: &MessageType, bytes: &[u8], rules: Rules) -> Result<(), Fault> {
    let checked = rules.depth.descend(|depth| {
        (ty.codec.validate)(
            bytes,
            Rules {
                depth: depth.undo_step(),
                ..rules
            },
        )
    });
    checked.unwrap_or_else(|| Err(Fault::new(Cause::TooDeep, bytes.as_ptr().wrapping_sub(1))))
}

const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

/// Reads both ends with overlapping loads, since a loop over a name's tail mispredicts.
#[inline(always)]
fn is_ascii(bytes: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(bytes: &[u8]) -> Option<[u8; N]> {
        let (first, last) = (bytes.first_chunk::<N>()?, bytes.last_chunk::<N>()?);
        Some(std::array::from_fn(|index| first[index] | last[index]))
    }
    #[inline(always)]
    fn all_low<const N: usize>(bytes: [u8; N]) -> bool {
        bytes.iter().fold(true, |all, byte| all & (*byte < 0x80))
    }
    match bytes.len() {
        65.. => {
            let chunks = bytes.as_chunks::<32>().0.iter().chain(bytes.last_chunk());
            all_low(chunks.fold([0; 32], |all, next| {
                std::array::from_fn(|at| all[at] | next[at])
            }))
        }
        32.. => ends::<32>(bytes).is_some_and(all_low),
        16.. => ends::<16>(bytes).is_some_and(all_low),
        8.. => ends::<8>(bytes).is_some_and(|it| u64::from_le_bytes(it) & HIGH_BITS == 0),
        4.. => ends::<4>(bytes).is_some_and(|it| u32::from_le_bytes(it) & HIGH_BITS as u32 == 0),
        0 => true,
        len => (bytes[0] | bytes[len / 2] | bytes[len - 1]) < 0x80,
    }
}

#[inline(never)]
pub(super) fn check_text(bytes: &[u8]) -> Result<(), Fault> {
    if is_ascii(bytes) {
        Ok(())
    } else {
        check_utf8(bytes)
    }
}

#[cold]
#[inline(never)]
fn check_utf8(bytes: &[u8]) -> Result<(), Fault> {
    match simdutf8::compat::from_utf8(bytes) {
        Ok(_) => Ok(()),
        Err(error) => Err(Fault::new(Cause::InvalidUtf8, &bytes[error.valid_up_to()])),
    }
}

#[inline(never)]
pub(super) fn check_packed(kind: Kind, bytes: &[u8]) -> Result<(), Fault> {
    let varints = kind.wire_type() == WireType::VARINT;
    let whole = match varints {
        true => bytes.last().is_none_or(|it| *it < 0x80),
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

#[cfg(test)]
mod tests {
    use super::{check_varint_lengths, is_ascii};

    #[test]
    fn one_high_byte_is_seen_at_any_place_in_any_length() {
        for len in 0..140 {
            assert!(is_ascii(&vec![b'a'; len]));
            for place in 0..len {
                let mut bytes = vec![b'a'; len];
                bytes[place] = 0x80;
                assert!(!is_ascii(&bytes), "{place} of {len}");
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
}
