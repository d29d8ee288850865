//! Taking single values from the derived `merge_field` as slices, with no struct to fill or drop.

use std::mem::ManuallyDrop;

use super::prost::bytes::Buf;
use super::validate::Rules;
use super::{Described, InOrder, Step};
use crate::schema::{Field, Kind, MessageType};
use crate::tree::storage::{Child, Numbers, Text, Texts};
use crate::wire::reader::Reader;
use crate::wire::{Fault, Scalar, WireType};

/// A number as it is on the wire, or the payload of a string or a message.
pub(super) type Picked<'a> = Option<Scalar<&'a [u8]>>;
/// The key and the value of a map entry.
pub type Pair<'a> = [Scalar<&'a [u8]>; 2];

impl Field {
    /// The value, or the zero, of a singular scalar field in a message of regular form. Since that
    /// has its fields in order and once each, the records after this one are not looked at.
    #[inline(always)] // "collect the ops"
    pub(crate) fn pick_from<'a>(&self, regular: &'a [u8]) -> Scalar<&'a [u8]> {
        let mut reader = Reader::new(regular);
        reader.pass_below(self.number);
        match (self.owner().codec.pick)(reader.rest(), self.number) {
            Some(picked) => stored(self.kind, picked),
            None if self.kind.is_number() => Scalar::Number(0),
            None => Scalar::Bytes(&[]),
        }
    }
}

impl MessageType {
    /// A validated map entry, if it is a key, then a value, and no more.
    #[inline]
    pub(crate) fn pick_pair<'a>(&self, entry: &'a [u8]) -> Option<Pair<'a>> {
        (self.codec.pair)(entry)
    }
}

#[inline]
fn stored(kind: Kind, picked: Scalar<&[u8]>) -> Scalar<&[u8]> {
    match picked {
        Scalar::Number(raw) => Scalar::Number(kind.stored(raw)),
        bytes => bytes,
    }
}

/// The value of the first of `records`, if that belongs to the singular field `number`.
pub(super) fn first<T: Described>(records: &[u8], number: u32) -> Picked<'_> {
    let mut reader = Reader::new(records);
    if reader.is_empty() {
        return None;
    }
    let (found, wire_type) = reader.tag().ok()?;
    (found == number).then(|| value::<T>(&mut reader, number, wire_type))?
}

pub(super) fn pair<T: Described>(entry: &[u8]) -> Option<Pair<'_>> {
    struct Pass<'a, T>(Reader<'a>, Pair<'a>, std::marker::PhantomData<T>);
    impl<T: Described> InOrder for Pass<'_, T> {
        #[inline(always)] // "clear devices and shapes"
        fn scalar(&mut self, number: u32, wire_type: WireType, step: Step) -> Option<()> {
            (self.0.eat_tag(number, wire_type)).then_some(())?;
            let picked = value::<T>(&mut self.0, number, wire_type)?;
            *self.1.get_mut(number as usize - 1)? = stored(step.kind, picked);
            Some(())
        }
    }
    let mut pass = Pass::<T>(Reader::new(entry), [Scalar::Number(0); 2], <_>::default());
    T::in_order(&mut pass)?;
    pass.0.is_empty().then_some(pass.1)
}

#[inline(always)] // "clear devices and shapes"
fn value<'a, T: Described>(reader: &mut Reader<'a>, number: u32, wire: WireType) -> Picked<'a> {
    // Never read, so the compiler removes it along with the stores to it.
    let mut scratch = ManuallyDrop::new(T::default());
    let mut picker = Picker {
        reader: *reader,
        picked: None,
    };
    (scratch.merge_field(number, wire, &mut picker, Rules::NONE)).ok()?;
    *reader = picker.reader;
    picker.picked
}

struct Picker<'a> {
    reader: Reader<'a>,
    picked: Picked<'a>,
}

impl Picker<'_> {
    #[inline]
    fn payload(&mut self) -> Result<(), Fault> {
        self.picked = Some(Scalar::Bytes(self.reader.delimited()?));
        Ok(())
    }
}

impl Buf for Picker<'_> {
    #[inline]
    fn number(&mut self, wire_type: WireType) -> Result<u64, Fault> {
        let raw = self.reader.number(wire_type)?;
        self.picked = Some(Scalar::Number(raw));
        Ok(raw)
    }

    #[inline]
    fn text(&mut self, _: bool, _: &mut Text) -> Result<(), Fault> {
        self.payload()
    }

    #[inline]
    fn child<T: Described>(&mut self, _: &mut Child, _: Rules) -> Result<(), Fault> {
        self.payload()
    }

    fn numbers(&mut self, _: Kind, _: bool, _: &mut Numbers) -> Result<(), Fault> {
        Ok(())
    }

    fn texts(&mut self, _: bool, _: &mut Texts) -> Result<(), Fault> {
        Ok(())
    }

    fn children<T: Described>(&mut self, _: &mut T::Repeated, _: Rules) -> Result<(), Fault> {
        Ok(())
    }

    fn unknown(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}
