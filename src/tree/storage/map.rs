//! A map field, which prost sees as repeated entries.

use std::cell::OnceCell;

use super::records::Records;
use super::table::Table;
use super::{Many, Messages};
use crate::schema::{Field, MessageType};
use crate::tree::view::Opened;
use crate::tree::{Body, Ref, Slot};
use crate::wire::depth::with_stack;
use crate::wire::reader::{Payload, Reader, Record};
use crate::wire::{Scalar, Span, WireType, Writer};

#[derive(Default)]
pub struct Map {
    /// Emptied by the first change.
    records: Records,
    table: OnceCell<Box<Table>>,
}

impl Many for Map {
    #[inline(always)]
    fn clear(&mut self) {
        self.records.clear();
        self.table.take();
    }
}

impl Map {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.table
            .get()
            .map_or(self.records.count() == 0, |it| it.is_empty())
    }

    /// The bytes of each entry, in a struct that was only decoded.
    #[inline]
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        let payloads = self.records.payloads(0);
        payloads.map(|payload| self.records.span().share(payload))
    }

    /// The entries, whose type is `ty`. Of two with the same key, the later value counts.
    #[inline]
    pub fn table(&self, ty: &MessageType) -> &Table {
        self.table.get_or_init(|| self.decode(ty))
    }

    #[inline(never)]
    fn decode(&self, ty: &MessageType) -> Box<Table> {
        // Keys may repeat, so tiny entries get no room in advance.
        let capacity = self.records.count().min(self.records.span().len() / 8 + 1);
        let mut table = Box::new(Table::with_capacity(capacity));
        self.for_each_entry(ty, |key, value| _ = table.insert(key, value));
        table
    }

    /// Calls `each` with the key and the value of each record.
    #[inline(always)]
    fn for_each_entry(&self, ty: &MessageType, mut each: impl FnMut(Scalar, Scalar)) {
        let (input, mut offset) = (self.records.span(), 0);
        while let Some(payload) = self.records.next_payload(&mut offset) {
            if let Some((key, value)) = split_short(ty, payload) {
                let value = match value {
                    Payload::Number(raw) => Scalar::Number(ty.fields[1].kind.stored(raw)),
                    Payload::Bytes(bytes) => Scalar::Bytes(input.share(bytes)),
                };
                each(Scalar::Bytes(input.share(key)), value);
            } else if let Some([key, value]) = split(ty, input, payload) {
                each(key, value);
            }
        }
    }

    #[inline]
    pub fn edit(&mut self, ty: &MessageType) -> &mut Table {
        self.table(ty);
        self.records.clear();
        self.table.get_mut().expect("just decoded")
    }

    /// Takes ownership of all views, which must be done before the map moves.
    pub fn adopt_views(&mut self) {
        self.table
            .get_mut()
            .into_iter()
            .for_each(|it| it.adopt_views());
    }

    #[inline]
    pub(in crate::tree) fn slot(&mut self, position: usize) -> &mut Slot {
        &mut self
            .table
            .get_mut()
            .expect("a decoded map")
            .entry_mut(position)
            .slot
    }

    #[inline]
    pub(in crate::tree) fn open(&mut self, position: usize) -> Opened<'_> {
        let entry = self
            .table
            .get_mut()
            .expect("a decoded map")
            .entry_mut(position);
        match &entry.value {
            Scalar::Bytes(span) => (&mut entry.slot, span, span),
            Scalar::Number(_) => unreachable!("a map of messages"),
        }
    }

    pub(in crate::tree) fn merge(&mut self, ty: &MessageType, other: &Self) {
        // An empty table may have iterators, which must see that it changes.
        if self.is_empty() && self.table.get().is_none() {
            self.records = other.records.compact();
            return;
        }
        let compact = |scalar| match scalar {
            Scalar::Bytes(span) => Scalar::Bytes(Span::compact(span)),
            number => number,
        };
        let table = self.edit(ty);
        other.for_each_entry(ty, |key, value| {
            _ = table.insert(compact(key), compact(value))
        });
    }

    #[inline(never)]
    fn write(&self, number: u32, ty: &MessageType, writer: &mut Writer) {
        if self.table.get().is_none() && !writer.is_canonical() && !self.records.has_gaps() {
            return self.records.copy_to(0, WireType::LEN, writer);
        }
        let (table, key, value) = (self.table(ty), &ty.fields[0], &ty.fields[1]);
        let sorted = writer.is_canonical().then(|| table.in_canonical_order());
        let mut write = |entry: &super::table::Entry| {
            // Unlike other messages, an entry is written with its zero values.
            writer.message(number, |writer| {
                writer.scalar(key.number, key.kind, &entry.key);
                match (value.message, &entry.value) {
                    (Some(ty), Scalar::Bytes(span)) => {
                        entry.slot.encode(value.number, ty, span, writer)
                    }
                    (_, scalar) => writer.scalar(value.number, value.kind, scalar),
                }
            });
        };
        match sorted {
            Some(entries) => entries.into_iter().for_each(write),
            None => table.entries_from(0).for_each(|(_, entry)| write(entry)),
        }
    }
}

impl Messages for Map {
    #[inline(never)]
    fn take(&mut self, ty: &'static MessageType, input: &Span, from: &[u8]) -> usize {
        self.records.include_row(input, from, |payload| {
            split_short(ty, payload).is_some() || split(ty, input, payload).is_some()
        })
    }

    #[inline(always)]
    fn encode(&self, number: u32, ty: &'static MessageType, writer: &mut Writer) {
        if !self.is_empty() {
            self.write(number, ty, writer);
        }
    }
}

/// The commonest entry, without a struct: a short string key, then a value.
#[inline(always)]
fn split_short<'a>(ty: &MessageType, payload: &'a [u8]) -> Option<(&'a [u8], Payload<'a>)> {
    let (&[0x0a, key_len @ ..0x80], rest) = payload.split_first_chunk()? else {
        return None;
    };
    let (key, rest) = rest.split_at_checked(key_len.into())?;
    let mut reader = Reader::new(rest);
    let value = match ty.fields[1].kind.wire_type() {
        WireType::LEN if reader.eat_tag(2, WireType::LEN) => {
            Payload::Bytes(reader.delimited().ok()?)
        }
        WireType::VARINT if reader.eat_tag(2, WireType::VARINT) => {
            Payload::Number(reader.varint().ok()?)
        }
        _ => return None,
    };
    (reader.is_empty() && !ty.fields[0].kind.is_number()).then_some((key, value))
}

/// The key and the value of an entry; `None` if it has unknown fields.
#[inline(never)]
fn split(ty: &MessageType, input: &Span, payload: &[u8]) -> Option<[Scalar; 2]> {
    Body::visit(ty, &input.share(payload), |it| {
        it.unknown.is_empty().then(|| it.entry())
    })
}

impl Body {
    /// The key and the value of a map entry. A message is given as its bytes.
    pub fn entry(&self) -> [Scalar; 2] {
        [0, 1].map(|index| {
            let field = &self.ty().fields[index];
            match self.get(field) {
                Ref::Child(child) => Scalar::Bytes(child.bytes()),
                _ => self.scalar(field),
            }
        })
    }
}

/// An entry with unknown fields has no place in a map. Like upb, keep it, encoded afresh, among
/// the unknown fields of the map's owner.
pub(in crate::tree) fn foreign_entry(map: &Field, input: &Span, record: Record) -> Span {
    let entry = input.share(record.bytes());
    Writer::with(true, |writer| {
        with_stack(|| writer.encoded_field(map.number, map.message_type(), &entry));
        writer
            .to_span()
            .unwrap_or_else(|_| input.share(record.encoded))
    })
}
