//! A repeated message field.

use std::ops::Range;
use std::rc::Rc;

use super::index::{Index, Slots};
use super::records::Records;
use super::{Many, Messages};
use crate::schema::MessageType;
use crate::tree::view::Opened;
use crate::tree::{Node, Slot};
use crate::wire::{Span, WireType, Writer};

#[derive(Default)]
pub struct List {
    records: Records,
    index: Option<Box<Index>>,
}

impl Many for List {
    #[inline(always)]
    fn clear(&mut self) {
        self.records.clear();
        if let Some(index) = &mut self.index {
            index.reset();
        }
    }
}

impl List {
    #[inline]
    pub fn len(&self) -> usize {
        match &self.index {
            Some(index) if index.edited => index.slots.len(),
            _ => self.records.count(),
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes of each element, in a struct that was only decoded.
    #[inline]
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.records
            .payloads(0)
            .map(|it| self.records.span().share(it))
    }

    /// The input from the first element's record to the end of the last, in a struct that was only
    /// decoded. Records of other fields may lie in between.
    #[inline]
    pub fn extent(&self) -> &[u8] {
        self.records.span()
    }

    /// One step of [`Self::spans`], from an offset that starts at zero.
    #[inline]
    pub fn next_span(&self, offset: &mut usize) -> Option<Span> {
        self.records
            .next_payload(offset)
            .map(|it| self.records.span().share(it))
    }

    /// Takes ownership of all views, which must be done before the list moves.
    pub fn adopt_views(&mut self) {
        if let Some(index) = &mut self.index {
            index.anchor(0, &self.records);
            index.adopt_from(0);
        }
    }

    /// The slot of an element and, if it is unread, its bytes.
    #[inline(always)]
    pub(in crate::tree) fn open(&mut self, position: usize) -> Option<Opened<'_>> {
        if position >= self.len() {
            return None;
        }
        let index = self.index.get_or_insert_with(Index::boxed);
        let bytes = index.open(position, &self.records);
        Some((index.slot(position), self.records.span(), bytes))
    }

    #[inline(always)]
    pub(in crate::tree) fn slot(&mut self, position: usize) -> &mut Slot {
        self.index
            .as_mut()
            .expect("an opened element")
            .slot(position)
    }

    /// Makes an opened element a changed one.
    #[inline]
    pub(in crate::tree) fn own(&mut self, position: usize, node: Rc<Node>) {
        self.index
            .get_or_insert_with(Index::boxed)
            .anchor(0, &self.records);
        *self.slot(position) = Slot::Owned(node);
    }

    /// All slots, of which those from `first_moved` on may be moved or removed.
    #[inline]
    pub fn edit(&mut self, first_moved: usize) -> &mut Slots {
        let len = self.len();
        let index = self.index.get_or_insert_with(Index::boxed);
        index.anchor(len, &self.records);
        index.edited = true;
        index.adopt_from(first_moved);
        &mut index.slots
    }

    /// Appends a node that has no other parent.
    #[inline]
    pub fn push(&mut self, node: Rc<Node>) {
        self.edit(self.len()).push(Slot::Owned(node));
    }

    pub fn remove(&mut self, range: Range<usize>) {
        self.edit(range.start).drain(range);
        if self.is_empty() {
            self.clear();
        }
    }

    pub(in crate::tree) fn merge(&mut self, ty: &'static MessageType, other: &Self) {
        if self.is_empty() {
            (self.records, self.index) = (other.records.compact(), None);
        } else if self.index.as_ref().is_some_and(|it| it.edited) {
            // The records of removed elements are never freed, so they must not grow any more.
            other
                .spans()
                .for_each(|it| self.push(Node::new(ty, it.compact())));
        } else {
            self.records.extend(&other.records);
        }
    }

    #[inline(never)]
    fn write(&self, number: u32, ty: &MessageType, writer: &mut Writer) {
        let (slots, scanned) = self
            .index
            .as_ref()
            .filter(|it| !it.has_slid())
            .map_or((&[][..], 0), |it| (&it.slots, it.scanned));
        let whole = self.records.span();
        let canonical = writer.is_canonical();
        // Unread neighbours are copied together.
        let mut run = 0..0;
        for slot in slots {
            match slot.offset() {
                Some(offset) if canonical => {
                    writer.encoded_field(number, ty, &whole.share(self.records.at(offset).1));
                }
                Some(offset) => {
                    if offset != run.end {
                        writer.copy(whole, &whole[run]);
                        run = offset..offset;
                    }
                    run.end += self.records.at(offset).0.len();
                }
                None => {
                    if !run.is_empty() {
                        writer.copy(whole, &whole[std::mem::take(&mut run)]);
                    }
                    match slot {
                        Slot::Owned(node) => node.encode_field(number, writer),
                        view => view
                            .node()
                            .expect("a live child")
                            .encode_field(number, writer),
                    }
                }
            }
        }
        if whole.is_empty() {
            return;
        }
        writer.copy(whole, &whole[run]);
        if canonical {
            for payload in self.records.payloads(scanned) {
                writer.encoded_field(number, ty, &whole.share(payload));
            }
        } else {
            self.records.copy_to(scanned, WireType::LEN, writer);
        }
    }
}

impl Messages for List {
    #[inline(always)]
    fn take(&mut self, _: &'static MessageType, input: &Span, from: &[u8]) -> usize {
        self.records.include_all(input, from)
    }

    #[inline(always)]
    fn encode(&self, number: u32, ty: &'static MessageType, writer: &mut Writer) {
        if self.is_empty() {
            return;
        }
        if self.index.is_none() && !writer.is_canonical() {
            self.records.copy_to(0, WireType::LEN, writer);
        } else {
            self.write(number, ty, writer);
        }
    }
}
