//! How a parent and its live children hold each other.
//!
//! A child that has only been read is a *view*: it keeps its parent alive, and the parent knows it
//! weakly. Its first write makes the parent own it, and so on up the chain. So a node with a parent
//! is unchanged, and the ancestors of a node without one have all been marked as changed. An unset
//! submessage is a view of no bytes.
//!
//! When the last handle on a view goes, so does what was decoded, unless the view is large: then
//! the parent keeps that for the next view, so that `a.b.c[i]` in a loop does not decode `b` anew.

use std::cell::Cell;
use std::mem::{forget, replace, take};
use std::rc::{Rc, Weak};

use super::body::Body;
use super::node::{Node, State};
use super::spares::Spares;
use crate::schema::{Field, Label, MessageType};
use crate::wire::depth::with_stack;
use crate::wire::span::Span;
use crate::wire::writer::Writer;

/// From this encoded size up, a view is worth keeping decoded.
const PARKED_FROM: usize = 1024;

/// A view's hold on its parent. Separate cells, as moving them together stalls the hottest path.
#[derive(Default)]
pub(crate) struct Link {
    /// Without one, the rest means nothing.
    parent: Cell<Option<Rc<Node>>>,
    field: Cell<Option<&'static Field>>,
    position: Cell<usize>,
    /// What the slot held before the view was made.
    offset: Cell<usize>,
}

impl Link {
    #[inline(always)]
    fn field(&self) -> &'static Field {
        self.field.get().expect("the link of a view")
    }
}

/// What a parent holds for one child.
pub enum Slot {
    /// Only bytes. In a list, they start at this offset.
    Unread(usize),
    Viewed(Watcher),
    Parked(Box<Parked>),
    Owned(Rc<Node>),
}

/// A slot, with the child's bytes as a slice of a span. They count only while it is unread.
pub(crate) type Opened<'a> = (&'a mut Slot, &'a Span, &'a [u8]);

/// What a large view left behind.
pub struct Parked {
    state: State,
    offset: usize,
}

impl Drop for Parked {
    fn drop(&mut self) {
        with_stack(|| self.state.body = None);
    }
}

/// A parent's weak hold on a view. Dropping it makes the view a root.
pub struct Watcher(Weak<Node>);

impl Drop for Watcher {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(view) = self.0.upgrade() {
            view.link.parent.take();
        }
    }
}

impl Default for Slot {
    #[inline]
    fn default() -> Self {
        Self::Unread(0)
    }
}

impl Slot {
    #[inline]
    pub fn node(&self) -> Option<Rc<Node>> {
        match self {
            Self::Unread(_) | Self::Parked(_) => None,
            Self::Viewed(watcher) => watcher.0.upgrade(),
            Self::Owned(node) => Some(node.clone()),
        }
    }

    /// Where the element starts in its list, if it has no live node.
    #[inline]
    pub(crate) fn offset(&self) -> Option<usize> {
        match self {
            Self::Unread(offset) => Some(*offset),
            Self::Parked(parked) => Some(parked.offset),
            Self::Viewed(_) | Self::Owned(_) => None,
        }
    }

    /// Takes ownership of a view, which must be done before its slot moves.
    #[inline]
    pub(crate) fn adopt(&mut self) {
        if let Self::Viewed(watcher) = self
            && let Some(view) = watcher.0.upgrade()
        {
            *self = Self::Owned(view);
        }
    }

    /// Writes the child as field `number`. Unless it is owned, its bytes are `span`.
    #[inline]
    pub(crate) fn encode(&self, number: u32, ty: &MessageType, span: &Span, writer: &mut Writer) {
        match self {
            Self::Owned(node) => node.encode_field(number, writer),
            _ => writer.encoded_field(number, ty, span),
        }
    }
}

impl Node {
    /// The child at `position` in a list or a map, or that of a singular field, set or not.
    /// `None` past the end of a list.
    #[inline(always)]
    pub fn child(
        self: &Rc<Self>,
        field: &'static Field,
        position: usize,
        spares: Option<&Spares>,
    ) -> Option<Rc<Self>> {
        let mut body = self.body();
        let (ty, (slot, whole, bytes)) = match field.label {
            Label::Repeated => (field.message_type(), body.list_mut(field).open(position)?),
            Label::Map => (
                field.map_value().message_type(),
                body.map_mut(field).open(position),
            ),
            _ => (field.message_type(), body.child_mut(field).open()),
        };
        let (offset, view) = match *slot {
            // A spare is decoded at once, which a large view may never need.
            Slot::Unread(offset) => match spares
                .filter(|_| bytes.len() < PARKED_FROM)
                .and_then(|it| it.take(ty))
            {
                Some(spare) => (offset, spare.revive(whole, bytes)),
                None => (offset, Self::new(ty, whole.share(bytes))),
            },
            Slot::Parked(_) => unpark(ty, slot),
            _ => return slot.node(),
        };
        // Neither holds anything by now, and saying so saves two calls.
        forget(view.link.parent.replace(Some(self.clone())));
        forget(replace(slot, Slot::Viewed(Watcher(Rc::downgrade(&view)))));
        view.link.field.set(Some(field));
        view.link.position.set(position);
        view.link.offset.set(offset);
        Some(view)
    }

    /// Makes this node present in, and owned by, each of its ancestors.
    #[inline]
    pub fn attach(self: &Rc<Self>) {
        if let Some(parent) = self.link.parent.take() {
            attach_chain(self.clone(), parent);
        }
    }

    /// Takes a view out of its parent, which it returns, leaving `state` there if it is large.
    #[inline(always)]
    pub(crate) fn leave_parent(link: &Link, state: &mut State) -> Option<Rc<Self>> {
        let parent = link.parent.take()?;
        let mut body = parent.body();
        let slot = body.slot(link.field(), link.position.get());
        let Slot::Viewed(mut watcher) = replace(slot, Slot::Unread(link.offset.get())) else {
            unreachable!("the slot of a view")
        };
        if state.body.is_some()
            && state
                .source
                .as_ref()
                .is_some_and(|it| it.len() >= PARKED_FROM)
        {
            park(slot, state, link.offset.get());
        }
        // The view has no parent by now, which leaves the watcher's `drop` nothing to do.
        drop(take(&mut watcher.0));
        forget(watcher);
        drop(body);
        Some(parent)
    }
}

#[inline(never)]
fn park(slot: &mut Slot, state: &mut State, offset: usize) {
    let state = take(state);
    *slot = Slot::Parked(Box::new(Parked { state, offset }));
}

#[inline(never)]
fn unpark(ty: &'static MessageType, slot: &mut Slot) -> (usize, Rc<Node>) {
    let Slot::Parked(mut parked) = take(slot) else {
        unreachable!("a parked view")
    };
    (parked.offset, Node::create(ty, take(&mut parked.state)))
}

#[inline(never)]
fn attach_chain(mut child: Rc<Node>, mut parent: Rc<Node>) {
    loop {
        let (field, position) = (child.link.field(), child.link.position.get());
        let mut body = parent.changed();
        body.claim(field);
        match field.label {
            Label::Repeated => body.list_mut(field).own(position, child),
            Label::Map => *body.map_mut(field).slot(position) = Slot::Owned(child),
            _ => body.child_mut(field).own(child),
        }
        drop(body);
        let Some(next) = parent.link.parent.take() else {
            return;
        };
        (child, parent) = (parent, next);
    }
}

impl Body {
    #[inline(always)]
    fn slot(&mut self, field: &Field, position: usize) -> &mut Slot {
        match field.label {
            Label::Repeated => self.list_mut(field).slot(position),
            Label::Map => self.map_mut(field).slot(position),
            _ => self.child_mut(field).slot(),
        }
    }
}
