//! A repeated message field.

use std::ops::Range;
use std::rc::Rc;

use super::index::{Index, Slots};
use super::records::Records;
use super::{Many, Messages};
use crate::schema::MessageType;
use crate::tree::view::Opened;
use crate::tree::{Content, Node, Slot};
use crate::wire::{Span, WireType, Writer};

#[derive(Default)]
pub struct List {
    records: Records,
    index: Option<Box<Index>>,
}

impl Many for List {
    #[inline]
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
        let edited = self.index.as_ref().and_then(|index| index.edited_len());
        edited.unwrap_or(self.records.count())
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
            .map(|payload| self.records.span().share(payload))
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
            .map(|payload| self.records.span().share(payload))
    }

    /// The slots from the first element on, and the offset of the records after them.
    #[inline]
    fn front(&self) -> (&[Slot], usize) {
        self.index.as_ref().map_or((&[], 0), |index| index.front())
    }

    /// The elements of any struct, from `start` on. They are left as they are.
    pub fn contents_from(&self, start: usize) -> impl Iterator<Item = Content> {
        let ((slots, scanned), whole) = (self.front(), self.records.span());
        let encoded = move |slot: &Slot| whole.share(self.records.at(slot.offset().unwrap_or(0)).1);
        let (passed, slots) = slots.split_at(start.min(slots.len()));
        let indexed = slots.iter().map(move |slot| slot.content(|| encoded(slot)));
        let rest = self.records.payloads(scanned).skip(start - passed.len());
        indexed.chain(rest.map(|payload| Content::Encoded(whole.share(payload))))
    }

    pub(in crate::tree) fn index_up_to(&mut self, len: usize) {
        let len = len.min(self.len());
        let index = self.index.get_or_insert_with(Index::boxed);
        index.anchor(len, &self.records);
    }

    /// Takes ownership of all views, which must be done before the list moves.
    pub fn adopt_views(&mut self) {
        if let Some(index) = &mut self.index {
            index.anchor(0, &self.records);
            index.adopt_from(0);
        }
    }

    /// The index and the records, if there is an element at `position`.
    #[inline(always)] // "read every node"
    fn indexed(&mut self, position: usize) -> Option<(&mut Index, &Records)> {
        if position >= self.len() {
            return None;
        }
        let index = match &mut self.index {
            Some(index) => index,
            none => none.insert(Index::boxed()),
        };
        Some((index, &self.records))
    }

    /// The slot of an element and, if it is unread, its bytes.
    #[inline(always)] // "slice nodes"
    pub(in crate::tree) fn open(&mut self, position: usize) -> Option<Opened<'_>> {
        let (index, records) = self.indexed(position)?;
        let (slot, bytes) = index.open(position, records);
        Some((slot, records.span(), bytes))
    }

    /// The usual step of a pass: if the element at `position` is the first that has no slot, gives
    /// it the one that `view` makes of its offset and bytes. `None` past the end.
    #[inline(always)] // "read every node"
    pub(in crate::tree) fn advance(
        &mut self,
        position: usize,
        view: impl FnOnce(usize, Span) -> (Slot, Rc<Node>),
    ) -> Option<Option<Rc<Node>>> {
        let (index, records) = self.indexed(position)?;
        let Some((record, bytes)) = index.upcoming(position, records) else {
            return Some(None);
        };
        let (slot, node) = view(record.start, records.span().share(bytes));
        index.append(position, slot, record.end);
        Some(Some(node))
    }

    #[inline]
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

    #[inline]
    fn prepared(&mut self, first_moved: usize) -> &mut Index {
        let len = self.len();
        let index = self.index.get_or_insert_with(Index::boxed);
        index.prepare(len, first_moved, &self.records);
        index
    }

    /// All slots, of which those from `first_moved` on may be moved or removed.
    #[inline]
    pub fn edit(&mut self, first_moved: usize) -> &mut Slots {
        self.prepared(first_moved).all()
    }

    /// Appends a node that has no other parent.
    #[inline]
    pub fn push(&mut self, node: Rc<Node>) {
        self.prepared(usize::MAX).push(Slot::Owned(node));
    }

    pub fn remove(&mut self, range: Range<usize>) {
        if range.len() == self.len() {
            self.clear();
        } else if !range.is_empty() {
            self.prepared(range.start).remove(range);
        }
    }

    pub(in crate::tree) fn merge(&mut self, ty: &'static MessageType, other: &Self) {
        if self.is_empty() {
            (self.records, self.index) = (other.records.compact(), None);
        } else if self
            .index
            .as_ref()
            .is_some_and(|index| index.edited_len().is_some())
        {
            // The records of removed elements are never freed, so they must not grow any more.
            other
                .spans()
                .for_each(|span| self.push(Node::new(ty, span.compact())));
        } else {
            self.records.extend(&other.records);
        }
    }

    #[inline(never)]
    fn write(&self, number: u32, ty: &'static MessageType, writer: &mut Writer) {
        let (slots, scanned) = self.front();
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
    #[inline]
    fn take(&mut self, _: &'static MessageType, input: &Span, from: &[u8]) -> usize {
        self.records.include_all(input, from)
    }

    #[inline]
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
