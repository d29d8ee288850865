//! How a parent and its live children hold each other.
//!
//! A child that has only been read is a *view*: it keeps its parent alive, and the parent knows it
//! weakly. Its first write makes the parent own it, and so on up the chain. So a node with a parent
//! is unchanged, and the ancestors of a node without one have all been marked as changed. An unset
//! submessage is a view of no bytes.
//!
//! When the last handle on a view goes, so does what was decoded, unless the view is large or is
//! asked for again and again. Then the parent keeps it *parked*, so that `a.b.c[i]` in a loop does
//! not decode `b` anew.

use std::cell::Cell;
use std::mem::{forget, replace, take};
use std::rc::{Rc, Weak};

use super::body::Body;
use super::node::Node;
use super::spares::Spares;
use super::storage::List;
use crate::schema::{Field, Label, MessageType};
use crate::wire::{Span, Writer};

/// From this encoded size up, a view is worth keeping decoded.
pub(super) const PARKED_FROM: usize = 1024;
/// So is one that was looked up this many times. Fewer are usual even in a single pass.
const LOOKUPS_TO_PARK: u8 = 4;

/// A view's hold on its parent. Separate cells, as moving them together stalls the hottest path.
#[derive(Default)]
pub(super) struct Link {
    /// Without one, the rest means nothing, unless the node is parked.
    parent: Cell<Option<Rc<Node>>>,
    field: Cell<Option<&'static Field>>,
    position: Cell<usize>,
    /// What the slot held before the view was made.
    offset: Cell<usize>,
    lookups: Cell<u8>,
}

impl Link {
    #[inline]
    fn field(&self) -> &'static Field {
        self.field.get().expect("the link of a view")
    }

    /// Whether the node is parked, or will be when its last handle goes.
    #[inline]
    pub fn parks(&self) -> bool {
        self.lookups.get() >= LOOKUPS_TO_PARK
    }
}

/// What a parent holds for one child.
pub enum Slot {
    /// Only bytes.
    Unread {
        /// Where they start in a list.
        offset: usize,
        /// How often the child was reached by name, index or key.
        lookups: u8,
    },
    Viewed(Watcher),
    /// An unchanged child that has no handle.
    Parked(Rc<Node>),
    Owned(Rc<Node>),
}

/// A child, as its parent has it.
pub enum Content {
    Encoded(Span),
    Live(Rc<Node>),
}

/// A slot, with the child's bytes as a slice of a span. They count only while it is unread.
pub(crate) type Opened<'a> = (&'a mut Slot, &'a Span, &'a [u8]);

/// A parent's weak hold on a view. Dropping it makes the view a root.
pub struct Watcher(Weak<Node>);

impl Drop for Watcher {
    #[inline]
    fn drop(&mut self) {
        if let Some(view) = self.0.upgrade() {
            view.link.parent.take();
        }
    }
}

impl Default for Slot {
    #[inline]
    fn default() -> Self {
        Self::at(0)
    }
}

impl Slot {
    /// For the element that starts at `offset` in a list.
    #[inline]
    pub(crate) fn at(offset: usize) -> Self {
        Self::Unread { offset, lookups: 0 }
    }

    #[inline]
    pub fn node(&self) -> Option<Rc<Node>> {
        match self {
            Self::Unread { .. } | Self::Parked(_) => None,
            Self::Viewed(watcher) => watcher.0.upgrade(),
            Self::Owned(node) => Some(node.clone()),
        }
    }

    /// The child, whose bytes are `encoded` unless it has a node.
    #[inline]
    pub(crate) fn content(&self, encoded: impl FnOnce() -> Span) -> Content {
        match self {
            Self::Unread { .. } => Content::Encoded(encoded()),
            Self::Parked(node) => Content::Live(node.clone()),
            live => Content::Live(live.node().expect("a live child")),
        }
    }

    /// Where the element starts in its list, if it has no live node.
    #[inline]
    pub(crate) fn offset(&self) -> Option<usize> {
        match self {
            Self::Unread { offset, .. } => Some(*offset),
            Self::Parked(node) => Some(node.link.offset.get()),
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
    pub(crate) fn encode(
        &self,
        number: u32,
        ty: &'static MessageType,
        span: &Span,
        writer: &mut Writer,
    ) {
        match self {
            Self::Owned(node) => node.encode_field(number, writer),
            _ => writer.encoded_field(number, ty, span),
        }
    }
}

impl Node {
    /// The child at `position` in a list or a map, or that of a singular field, set or not.
    /// `None` past the end of a list.
    pub fn child(self: &Rc<Self>, field: &'static Field, position: usize) -> Option<Rc<Self>> {
        let spares: &Spares = &Spares::<[_; 0]>::new();
        match field.label {
            Label::Repeated => self.element(field, position, 0, spares),
            Label::Map => Some(self.map_value(field, position, spares)),
            _ => Some(self.submessage(field, spares)),
        }
    }

    /// An element of a list. `lookups` is 1 if the caller chose it, and 0 if it only came next.
    #[inline(always)] // "read every node"
    pub fn element(
        self: &Rc<Self>,
        field: &'static Field,
        position: usize,
        lookups: u8,
        spares: &Spares,
    ) -> Option<Rc<Self>> {
        let (mut body, ty) = (self.body(), field.message_type());
        let list = body.list_mut(field);
        if lookups != 0 {
            let opened = list.open(position)?;
            return Some(self.view(field, position, ty, opened, lookups, spares));
        }
        let upcoming = list.advance(
            position,
            #[inline(always)] // "read every node"
            |offset, span| {
                let view = Self::view_of(ty, span, offset, lookups, spares);
                (self.adopt_as_view(&view, field, position), view)
            },
        )?;
        upcoming.or_else(|| self.element_with_slot(list, field, position, spares))
    }

    #[inline(never)]
    fn element_with_slot(
        self: &Rc<Self>,
        list: &mut List,
        field: &'static Field,
        position: usize,
        spares: &Spares,
    ) -> Option<Rc<Self>> {
        let (ty, opened) = (field.message_type(), list.open(position)?);
        Some(self.view(field, position, ty, opened, 0, spares))
    }

    /// The value of the entry at `position` in a map of messages.
    #[inline(always)] // "read every node"
    pub fn map_value(
        self: &Rc<Self>,
        field: &'static Field,
        position: usize,
        spares: &Spares,
    ) -> Rc<Self> {
        let mut body = self.body();
        let opened = body.map_mut(field).open(position);
        let ty = field.map_value().message_type();
        self.view(field, position, ty, opened, 1, spares)
    }

    /// The child of a singular field, set or not.
    #[inline(always)] // "read every node"
    pub fn submessage(self: &Rc<Self>, field: &'static Field, spares: &Spares) -> Rc<Self> {
        let mut body = self.body();
        let opened = body.child_mut(field).open();
        self.view(field, 0, field.message_type(), opened, 1, spares)
    }

    #[inline(always)] // "read every node"
    fn view(
        self: &Rc<Self>,
        field: &'static Field,
        position: usize,
        ty: &'static MessageType,
        (slot, whole, bytes): Opened,
        more_lookups: u8,
        spares: &Spares,
    ) -> Rc<Self> {
        let view = match *slot {
            Slot::Unread { offset, lookups } => {
                let lookups = lookups.saturating_add(more_lookups);
                Self::view_of(ty, whole.share(bytes), offset, lookups, spares)
            }
            Slot::Parked(_) => unpark(slot),
            _ => return slot.node().expect("a live child"),
        };
        // The slot holds nothing by now. Saying so, here and below, is 2% of "read every node".
        forget(replace(slot, self.adopt_as_view(&view, field, position)));
        view
    }

    /// A node for the bytes of an unread slot.
    #[inline(always)] // "read every node"
    fn view_of(
        ty: &'static MessageType,
        span: Span,
        offset: usize,
        lookups: u8,
        spares: &Spares,
    ) -> Rc<Self> {
        let lookups = match span.len() {
            // An unset field may get bytes, which a parked view would miss.
            0 => 0,
            1..PARKED_FROM => lookups,
            _ => LOOKUPS_TO_PARK,
        };
        let view = match spares.take(ty) {
            Some(spare) => spare.revive(span),
            None => Self::new(ty, span),
        };
        view.link.offset.set(offset);
        view.link.lookups.set(lookups);
        view
    }

    /// Becomes the parent of `view`, which has none, and gives what its slot must hold.
    #[inline]
    fn adopt_as_view(
        self: &Rc<Self>,
        view: &Rc<Self>,
        field: &'static Field,
        position: usize,
    ) -> Slot {
        forget(view.link.parent.replace(Some(self.clone())));
        view.link.field.set(Some(field));
        view.link.position.set(position);
        Slot::Viewed(Watcher(Rc::downgrade(view)))
    }

    /// Makes this node present in, and owned by, each of its ancestors.
    #[inline]
    pub fn attach(self: &Rc<Self>) {
        if let Some(parent) = self.take_parent() {
            attach_chain(self.clone(), parent);
        }
    }

    /// The parent of a view, which must then own, release or forget it.
    #[inline]
    pub(super) fn take_parent(&self) -> Option<Rc<Self>> {
        self.link.parent.take()
    }

    /// Ends a view that has lost its last handle. Gives it back, unless it is parked.
    #[inline(always)] // "read every node"
    pub(super) fn release(&self, view: Rc<Self>) -> Option<Rc<Self>> {
        // A large view that was never decoded has nothing worth keeping.
        if view.link.parks() && view.is_worth_parking() {
            self.park(view);
            return None;
        }
        self.vacate(&view.link);
        Some(view)
    }

    #[inline(never)]
    fn park(&self, view: Rc<Self>) {
        let (field, position) = (view.link.field(), view.link.position.get());
        *self.body().slot(field, position) = Slot::Parked(view);
    }

    /// Gives a view's slot back what it held before.
    #[inline(always)] // "read every node"
    pub(super) fn vacate(&self, link: &Link) {
        let mut body = self.body();
        let slot = body.slot(link.field(), link.position.get());
        let unread = Slot::Unread {
            offset: link.offset.get(),
            lookups: link.lookups.get(),
        };
        let Slot::Viewed(mut watcher) = replace(slot, unread) else {
            unreachable!("the slot of a view")
        };
        // The view has no parent by now, which leaves the watcher's `drop` nothing to do.
        drop(take(&mut watcher.0));
        forget(watcher);
    }
}

#[inline(never)]
fn unpark(slot: &mut Slot) -> Rc<Node> {
    match take(slot) {
        Slot::Parked(node) => node,
        _ => unreachable!("a parked view"),
    }
}

#[inline(never)]
fn attach_chain(mut child: Rc<Node>, mut parent: Rc<Node>) {
    loop {
        let (field, position) = (child.link.field(), child.link.position.get());
        let mut body = parent.changed();
        match field.label {
            Label::Repeated => body.list_mut(field).own(position, child),
            Label::Map => *body.map_mut(field).slot(position) = Slot::Owned(child),
            _ => {
                body.claim(field);
                body.child_mut(field).own(child);
            }
        }
        drop(body);
        let Some(next) = parent.take_parent() else {
            return;
        };
        (child, parent) = (parent, next);
    }
}

impl Body {
    #[inline(always)] // "read every node"
    fn slot(&mut self, field: &Field, position: usize) -> &mut Slot {
        match field.label {
            Label::Repeated => self.list_mut(field).slot(position),
            Label::Map => self.map_mut(field).slot(position),
            _ => self.child_mut(field).slot(),
        }
    }
}
