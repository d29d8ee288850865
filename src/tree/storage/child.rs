//! A submessage field.

use std::rc::Rc;

use crate::schema::MessageType;
use crate::tree::view::Opened;
use crate::tree::{Content, Merge, Node, Slot};
use crate::wire::{Span, Writer};

#[derive(Default)]
pub struct Child {
    /// `None` while unset. Empty once the slot owns a node.
    span: Option<Span>,
    slot: Slot,
}

impl Child {
    /// Whether the field is set and, in a struct that was only decoded, its bytes.
    #[inline]
    pub fn span(&self) -> Option<&Span> {
        self.span.as_ref()
    }

    /// The submessage, if it is set.
    #[inline]
    pub fn content(&self) -> Option<Content> {
        let span = self.span.as_ref()?;
        Some(self.slot.content(|| span.clone()))
    }

    pub(in crate::tree) fn has_placeholder(&self) -> bool {
        self.span.is_none() && matches!(self.slot, Slot::Viewed(_))
    }

    /// The encoded submessage, unless the slot owns a node.
    #[inline]
    pub fn bytes(&self) -> Span {
        self.span.clone().unwrap_or_default()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.span = None;
        if !matches!(self.slot, Slot::Unread { .. }) {
            self.slot = Slot::default();
        }
    }

    /// Stores a record's payload, and says whether it is not the first.
    #[inline(never)]
    pub(in crate::tree) fn take(&mut self, input: &Span, payload: &[u8]) -> bool {
        let again = self.span.is_some();
        self.append(input.share(payload));
        again
    }

    /// A second occurrence merges into the first, which is what concatenating them means.
    #[inline]
    pub(in crate::tree) fn append(&mut self, more: Span) {
        match &mut self.span {
            None => self.span = Some(more),
            Some(span) => concatenate(span, more),
        }
    }

    pub(in crate::tree) fn merge(&mut self, ty: &'static MessageType, span: Span, mode: Merge) {
        let node = match (self.slot.node(), self.span.take()) {
            (Some(node), _) => node,
            (None, Some(earlier)) => Node::new(ty, earlier),
            (None, None) => return self.span = Some(span.compact()),
        };
        self.own(node.clone());
        node.merge(span, mode);
    }

    /// Sets the field to a node that has no other parent.
    #[inline]
    pub fn own(&mut self, node: Rc<Node>) {
        self.span = Some(Span::EMPTY);
        self.slot = Slot::Owned(node);
    }

    #[inline]
    pub(in crate::tree) fn slot(&mut self) -> &mut Slot {
        &mut self.slot
    }

    #[inline]
    pub(in crate::tree) fn open(&mut self) -> Opened<'_> {
        let span = self.span.as_ref().unwrap_or(Span::empty());
        (&mut self.slot, span, span)
    }

    #[inline]
    pub(super) fn encode(&self, number: u32, ty: &'static MessageType, writer: &mut Writer) {
        #[inline(never)]
        fn write(
            child: &Child,
            number: u32,
            ty: &'static MessageType,
            span: &Span,
            writer: &mut Writer,
        ) {
            child.slot.encode(number, ty, span, writer);
        }
        if let Some(span) = &self.span {
            write(self, number, ty, span, writer);
        }
    }
}

#[cold]
#[inline(never)]
fn concatenate(span: &mut Span, more: Span) {
    span.extend(&more);
}
