//! A map field, which prost sees as repeated entries.

use std::cell::{Cell, OnceCell};

use super::records::Records;
use super::table::{Table, same_key};
use super::{Many, Messages};
use crate::schema::{Field, MessageType};
use crate::tree::view::Opened;
use crate::tree::{Body, Ref, Slot};
use crate::wire::depth::with_stack;
use crate::wire::reader::Reader;
use crate::wire::{Form, Record, Scalar, Span, WireType, Writer};

/// Up to this many records are searched as they are, where a table would serve only once.
const SEARCHED: usize = 16;
/// Up to this size, they are copied in order to remove one.
const COPIED: usize = 2048;

#[derive(Default)]
pub struct Map {
    /// Emptied by the first change to the table.
    records: Records,
    table: OnceCell<Box<Table>>,
    /// Whether the records have been searched once. A second search is worth a table.
    searched: Cell<bool>,
}

pub enum Location {
    /// An offset among the records.
    Record(usize),
    /// A position in the table.
    Entry(usize),
}

impl Many for Map {
    #[inline]
    fn clear(&mut self) {
        self.records.clear();
        self.table.take();
        self.searched.set(false);
    }
}

impl Map {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.table
            .get()
            .map_or(self.records.count() == 0, |table| table.is_empty())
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
    #[inline]
    fn for_each_entry(&self, ty: &MessageType, mut each: impl FnMut(Scalar, Scalar)) {
        let (input, mut offset) = (self.records.span(), 0);
        let form = ty.fields[1].message.map_or(Form::Any, |_| input.form());
        while let Some(payload) = self.records.next_payload(&mut offset) {
            if let Some(pair) = ty.pick_pair(payload) {
                let shared = |scalar, form| match scalar {
                    Scalar::Number(bits) => Scalar::Number(bits),
                    Scalar::Bytes(bytes) => Scalar::Bytes(input.share(bytes).in_form(form)),
                };
                each(shared(pair[0], Form::Any), shared(pair[1], form));
            } else if let Some([key, value]) = split(ty, input, payload) {
                each(key, value);
            }
        }
    }

    /// Lends the key and the value of each record, in a struct that was only decoded, with the span
    /// that they are in. Stops, and gives false, at one that is not just a key and then a value.
    #[inline]
    pub fn for_each_pair<'a>(
        &'a self,
        ty: &MessageType,
        mut each: impl FnMut(&Span, [Scalar<&'a [u8]>; 2]),
    ) -> bool {
        let mut offset = 0;
        while let Some(payload) = self.records.next_payload(&mut offset) {
            match ty.pick_pair(payload) {
                Some(pair) => each(self.records.span(), pair),
                None => return false,
            }
        }
        true
    }

    /// The offsets of the first and the last record with `key`, found without a table. `None` if
    /// there is a table, or should be.
    #[inline]
    fn search(&self, ty: &MessageType, key: Scalar<&[u8]>) -> Option<Option<(usize, usize)>> {
        if self.table.get().is_some() || self.records.count() > SEARCHED || self.records.has_gaps()
        {
            return None;
        }
        let (mut found, mut next) = (None, 0);
        // A regular entry starts with its key.
        let regular = self.records.span().form() == Form::Regular;
        while let offset = next
            && let Some(payload) = self.records.next_payload(&mut next)
        {
            let own = match key {
                Scalar::Bytes(_) if regular => Scalar::Bytes(Reader::new(payload).next_payload()),
                _ => ty.pick_pair(payload)?[0],
            };
            if same_key(own, key) {
                found = Some((found.map_or(offset, |(first, _)| first), offset));
            }
        }
        Some(found)
    }

    #[inline]
    pub fn contains(&self, ty: &MessageType, key: Scalar<&[u8]>) -> bool {
        if (self.is_empty() || !self.searched.replace(true))
            && let Some(found) = self.search(ty, key)
        {
            return found.is_some();
        }
        self.table(ty).find(key).is_some()
    }

    /// Where `key` is, for [`Self::remove`].
    #[inline]
    pub fn locate(&self, ty: &MessageType, key: Scalar<&[u8]>) -> Option<Location> {
        if self.records.span().len() <= COPIED
            && let Some(found) = self.search(ty, key)
            && let (first, last) = found?
            && first == last
        {
            return Some(Location::Record(first));
        }
        self.table(ty).find(key).map(Location::Entry)
    }

    /// Removes the entry that was just located.
    #[inline]
    pub fn remove(&mut self, ty: &MessageType, location: Location) {
        match location {
            Location::Record(offset) => self.records.remove(offset),
            Location::Entry(position) => self.edit(ty).remove(position),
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
            .for_each(|table| table.adopt_views());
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

    /// Takes entries up to the first that has unknown fields.
    #[inline(never)]
    fn include_known(&mut self, ty: &MessageType, input: &Span, from: &[u8]) -> usize {
        self.records.include_row(input, from, |payload| {
            ty.pick_pair(payload).is_some() || split(ty, input, payload).is_some()
        })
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
    #[inline]
    fn take(&mut self, ty: &'static MessageType, input: &Span, from: &[u8]) -> usize {
        if input.form() == Form::Regular {
            return self.records.include_all(input, from);
        }
        self.include_known(ty, input, from)
    }

    #[inline]
    fn encode(&self, number: u32, ty: &'static MessageType, writer: &mut Writer) {
        if !self.is_empty() {
            self.write(number, ty, writer);
        }
    }
}

/// The key and the value of an entry; `None` if it has unknown fields.
#[inline(never)]
fn split(ty: &MessageType, input: &Span, payload: &[u8]) -> Option<[Scalar; 2]> {
    Body::visit(ty, &input.share(payload), |body| {
        body.unknown.is_empty().then(|| body.entry())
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
