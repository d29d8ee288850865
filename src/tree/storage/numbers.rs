//! A repeated numeric field.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::Many;
use super::records::Records;
use crate::schema::Kind;
use crate::wire::reader::{Payload, WireType};
use crate::wire::{Span, Writer, packed};

/// Little-endian numbers of the kind's [width](Kind::width), end to end.
type Array = SmallVec<[u8; 32]>;

#[derive(Default)]
pub struct Numbers {
    /// Emptied by the first change. No record in it is empty.
    records: Records,
    array: OnceCell<Box<Array>>,
}

impl Many for Numbers {
    #[inline]
    fn clear(&mut self) {
        self.records.clear();
        self.array.take();
    }
}

impl Numbers {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.array
            .get()
            .map_or(self.records.count() == 0, |array| array.is_empty())
    }

    #[inline]
    pub fn len(&self, kind: Kind) -> usize {
        self.array(kind).len() >> kind.width().trailing_zeros()
    }

    /// The values as a little-endian array. One packed run of a fixed width already is that.
    #[inline]
    pub fn array(&self, kind: Kind) -> &[u8] {
        if let Some(array) = self.array.get() {
            return array;
        }
        if self.records.count() == 0 {
            return &[];
        }
        if kind.wire_type() != WireType::VARINT
            && let Some(run) = self.undecoded_run()
        {
            return run;
        }
        self.decoded(kind)
    }

    /// The field's contents, if they are one packed run and nothing more.
    #[inline]
    fn undecoded_run(&self) -> Option<&[u8]> {
        if self.records.count() != 1 || self.array.get().is_some() {
            return None;
        }
        let is_packed = WireType(self.records.span()[0] & 7) == WireType::LEN;
        is_packed.then(|| self.records.at(0).1)
    }

    fn undecoded_varints(&self, kind: Kind) -> Option<&[u8]> {
        let run = self.undecoded_run();
        run.filter(|_| kind.wire_type() == WireType::VARINT)
    }

    /// As [`Self::len`], for a field that is only to be copied: a packed run stays undecoded.
    pub fn count(&self, kind: Kind) -> usize {
        let varints = self.undecoded_varints(kind);
        varints.map_or_else(|| self.len(kind), packed::count)
    }

    /// Copies [`Self::array`] to `out`, without keeping it. False if `out` has another size.
    pub fn copy_to(&self, kind: Kind, out: &mut [u8]) -> bool {
        if let Some(run) = self.undecoded_varints(kind) {
            return packed::decode(kind, run, out);
        }
        let array = self.array(kind);
        let fits = array.len() == out.len();
        if fits {
            out.copy_from_slice(array);
        }
        fits
    }

    #[inline(never)]
    fn decoded(&self, kind: Kind) -> &Array {
        self.array.get_or_init(|| {
            let mut array = Box::<Array>::default();
            for record in self.records.iter(0, kind.wire_type()) {
                match record.payload {
                    Payload::Number(raw) => push(&mut array, kind, kind.stored(raw)),
                    Payload::Bytes(packed) => unpack(&mut array, kind, packed),
                }
            }
            array
        })
    }

    #[inline]
    pub fn get(&self, kind: Kind, index: usize) -> Option<u64> {
        load(self.array(kind), kind, index)
    }

    #[inline]
    pub fn iter(&self, kind: Kind) -> impl Iterator<Item = u64> {
        let array = self.array(kind);
        (0..).map_while(move |index| load(array, kind, index))
    }

    #[inline]
    pub fn edit(&mut self, kind: Kind) -> &mut Array {
        if self.records.count() != 0 || self.array.get().is_none() {
            self.decoded(kind);
            self.records.clear();
        }
        self.array.get_mut().expect("just decoded")
    }

    #[inline]
    pub fn push(&mut self, kind: Kind, bits: u64) {
        push(self.edit(kind), kind, bits);
    }

    #[inline]
    pub fn set(&mut self, kind: Kind, index: usize, bits: u64) {
        let array = self.edit(kind);
        match kind.width() {
            1 => array[index] = bits as u8,
            4 => array.as_chunks_mut().0[index] = (bits as u32).to_le_bytes(),
            _ => array.as_chunks_mut().0[index] = bits.to_le_bytes(),
        }
    }

    /// Stores a record that has at least one number.
    #[inline(never)]
    pub(in crate::tree) fn take(&mut self, input: &Span, record: &[u8]) {
        self.records.include(input, record, 1);
    }

    pub(in crate::tree) fn merge(&mut self, kind: Kind, other: &Self) {
        if self.is_empty() {
            (self.records, self.array) = (other.records.compact(), OnceCell::new());
        } else {
            self.edit(kind).extend_from_slice(other.array(kind));
        }
    }

    #[inline]
    pub(in crate::tree) fn encode(
        &self,
        number: u32,
        kind: Kind,
        packed: bool,
        writer: &mut Writer,
    ) {
        if !self.is_empty() {
            self.write(number, kind, packed, writer);
        }
    }

    #[inline(never)]
    fn write(&self, number: u32, kind: Kind, packed: bool, writer: &mut Writer) {
        if self.records.count() != 0 && !writer.is_canonical() {
            self.records.copy_to(0, kind.wire_type(), writer);
        } else if !packed {
            self.iter(kind)
                .for_each(|bits| writer.number(number, kind, bits));
        } else if kind.wire_type() == WireType::VARINT {
            writer.delimited(number, |writer| {
                self.iter(kind)
                    .for_each(|bits| writer.varint(kind.raw(bits)))
            });
        } else {
            let array = self.array(kind);
            writer.length(number, array.len());
            writer.raw(array);
        }
    }
}

#[inline]
fn load(array: &[u8], kind: Kind, index: usize) -> Option<u64> {
    Some(match kind.width() {
        1 => (*array.get(index)?).into(),
        4 if kind.is_signed() => i32::from_le_bytes(*array.as_chunks().0.get(index)?) as u64,
        4 => u32::from_le_bytes(*array.as_chunks().0.get(index)?).into(),
        _ => u64::from_le_bytes(*array.as_chunks().0.get(index)?),
    })
}

#[inline]
fn push(array: &mut Array, kind: Kind, bits: u64) {
    match kind.width() {
        1 => array.push(bits as u8),
        4 => array.extend_from_slice(&(bits as u32).to_le_bytes()),
        _ => array.extend_from_slice(&bits.to_le_bytes()),
    }
}

fn unpack(array: &mut Array, kind: Kind, run: &[u8]) {
    if kind.wire_type() != WireType::VARINT {
        return array.extend_from_slice(run);
    }
    let (start, added) = (array.len(), packed::count(run) * kind.width());
    match start {
        0 => *array = Array::from_elem(0, added),
        _ => array.resize(start + added, 0),
    }
    let exact = packed::decode(kind, run, &mut array[start..]);
    assert!(exact, "validated input");
}
