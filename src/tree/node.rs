//! A message in a tree, decoded on first touch.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use super::body::{Body, Ref};
use super::merge::Merge;
use super::view::{Content, Link, PARKED_FROM};
use crate::schema::{Field, MessageType};
use crate::wire::depth::with_stack;
use crate::wire::{Form, Scalar, Span, Writer};

/// Below this size, a second look at single fields costs more than decoding them all.
const PEEKED_TWICE_FROM: usize = 32;
/// For how many messages a spare is decoded at once, after one for which peeking was not enough.
const EAGER_LIVES: u8 = 7;

pub struct Node {
    ty: &'static MessageType,
    state: RefCell<State>,
    pub(super) link: Link,
    peer: Cell<*mut ()>,
}

struct State {
    /// The encoded form, until the message or anything in it changes.
    source: Option<Span>,
    /// Unless `decoded`, empty and only kept for reuse.
    body: Option<Box<Body>>,
    decoded: bool,
    /// How many fields have been read from `source`, one by one.
    peeks: u8,
    /// See [`EAGER_LIVES`].
    eager: u8,
}

impl Node {
    #[inline]
    fn create(ty: &'static MessageType, source: Option<Span>, body: Option<Box<Body>>) -> Rc<Self> {
        Rc::new(Self {
            ty,
            state: RefCell::new(State {
                source,
                decoded: body.is_some(),
                body,
                peeks: 0,
                eager: 0,
            }),
            link: Link::default(),
            peer: Cell::new(std::ptr::null_mut()),
        })
    }

    /// A root over validated bytes.
    #[inline]
    pub fn new(ty: &'static MessageType, span: Span) -> Rc<Self> {
        Self::create(ty, Some(span), None)
    }

    #[inline]
    pub fn from_body(body: Box<Body>) -> Rc<Self> {
        Self::create(body.ty(), None, Some(body))
    }

    #[inline]
    pub fn ty(&self) -> &'static MessageType {
        self.ty
    }

    /// A language binding's object for this node, or null.
    #[inline]
    pub fn peer(&self) -> *mut () {
        self.peer.get()
    }

    /// # Safety
    /// `peer` must be null, or the binding's object for this node and live until the next call.
    #[inline]
    #[expect(unsafe_code, reason = "the binding follows the pointer")]
    pub unsafe fn set_peer(&self, peer: *mut ()) {
        self.peer.set(peer);
    }

    /// The encoded form, if nothing in the message has changed.
    #[inline]
    pub fn source(&self) -> Option<Span> {
        self.state.borrow().source.clone()
    }

    /// Whether the message is empty and unchanged, as a new one is.
    #[inline]
    pub fn is_blank(&self) -> bool {
        let state = self.state.borrow();
        state.source.as_ref().is_some_and(|span| span.is_empty())
    }

    /// The fields, for reading. Until the borrow ends, nothing else may use this node, and none of
    /// its views may be dropped.
    #[inline]
    pub fn read(&self) -> impl std::ops::Deref<Target = Body> {
        self.body()
    }

    #[inline]
    pub(crate) fn body(&self) -> RefMut<'_, Body> {
        RefMut::map(self.state.borrow_mut(), |state| state.body(self.ty))
    }

    /// As [`Self::read`], but `visitor` may visit any node, and what it takes to decode is not kept.
    #[inline]
    pub fn visit<R>(&self, visitor: impl FnOnce(&Body) -> R) -> R {
        let state = self.state.borrow();
        match (&state.body, &state.source) {
            (Some(body), _) if state.decoded => visitor(body),
            (_, source) => Body::visit(self.ty, source.as_ref().expect("encoded bytes"), visitor),
        }
    }

    /// Lends `read` the value of a singular scalar field, and the span that it is all of, if any.
    ///
    /// Loops often want a field or two of each message. So the first are *peeked*: picked from the
    /// encoded form, if that is regular, and nothing else is decoded.
    #[inline(always)] // "read every node"
    pub fn with_scalar<R>(
        &self,
        field: &Field,
        read: impl FnOnce(Scalar<&[u8]>, Option<&Span>) -> R,
    ) -> R {
        let state = &mut *self.state.borrow_mut();
        let (scalar, span) = match !state.decoded && state.may_peek() {
            true => (state.peek(field), None),
            false => match state.body(self.ty).get(field) {
                Ref::Number(bits) => (Scalar::Number(bits.unwrap_or(0)), None),
                Ref::Text(text) => (Scalar::Bytes(&**text), text.0.as_ref()),
                _ => unreachable!("a singular scalar field"),
            },
        };
        read(scalar, span)
    }

    /// Gives the first `len` elements of a list a slot each, which changes nothing.
    pub fn index_list(&self, field: &Field, len: usize) {
        self.body().list_mut(field).index_up_to(len);
    }

    /// The fields, for writing, under the same rules as [`Self::read`].
    #[inline(always)] // "set bytes"
    pub fn write<'a>(self: &'a Rc<Self>) -> RefMut<'a, Body> {
        self.attach();
        self.changed()
    }

    #[inline]
    pub(crate) fn changed(&self) -> RefMut<'_, Body> {
        RefMut::map(self.state.borrow_mut(), |state| {
            if state.source.is_some() {
                state.leave_source(self.ty);
            }
            state.body(self.ty)
        })
    }

    /// Makes a spare stand for `span`.
    #[inline(always)] // "read every node"
    pub(super) fn revive(self: Rc<Self>, span: Span) -> Rc<Self> {
        let mut state = self.state.borrow_mut();
        let State {
            source,
            body,
            decoded,
            eager,
            ..
        } = &mut *state;
        let span = source.insert(span);
        // A large message may never need decoding.
        if let (1.., ..PARKED_FROM, Some(body)) = (*eager, span.len(), body) {
            (*eager, *decoded) = (*eager - 1, true);
            body.reload(span);
        }
        drop(state);
        self
    }

    /// Empties a former view, to serve as a spare.
    #[inline(always)] // "read every node"
    pub(super) fn retire(&self) {
        let state = &mut *self.state.borrow_mut();
        if let (true, Some(body)) = (state.decoded, &mut state.body) {
            body.reset();
        }
        (state.source, state.decoded, state.peeks) = (None, false, 0);
    }

    #[inline]
    pub(super) fn is_worth_parking(&self) -> bool {
        let state = self.state.borrow();
        state.decoded
            || state
                .source
                .as_ref()
                .is_some_and(|span| span.len() < PARKED_FROM)
    }

    /// Whether some unset submessage has a live view.
    pub fn has_placeholders(&self) -> bool {
        let state = self.state.borrow();
        state.body.as_ref().is_some_and(|body| {
            let mut fields = self.ty.fields_in(body.seen & self.ty.nesting);
            fields.any(
                |field| matches!(body.get(field), Ref::Child(child) if child.has_placeholder()),
            )
        })
    }

    /// Replaces the contents with validated bytes. Live children become roots.
    pub fn replace(self: &Rc<Self>, span: Span) {
        self.attach();
        let state = &mut *self.state.borrow_mut();
        if let (true, Some(body)) = (state.decoded, &mut state.body) {
            body.reset();
        }
        state.decoded = span.is_empty() && state.body.is_some();
        (state.source, state.peeks) = (Some(span), 0);
    }

    /// Merges validated bytes. Live children stay attached, and see what is merged into them.
    pub fn merge(self: &Rc<Self>, span: Span, mode: Merge) {
        self.attach();
        if span.is_empty() {
            return;
        }
        if self.is_blank() && !self.has_placeholders() {
            self.replace(span.compact());
        } else {
            with_stack(|| self.changed().merge(&span, mode));
        }
    }

    /// Writes the fields, as those of the outermost message.
    #[inline]
    pub fn encode(&self, writer: &mut Writer) {
        self.encode_contents(writer);
        writer.name_failure(self.ty);
    }

    #[inline(always)] // "serialize, built"
    fn encode_contents(&self, writer: &mut Writer) {
        let state = self.state.borrow();
        match (&state.source, &state.body) {
            (Some(span), _) => writer.encoded(self.ty, span),
            (None, body) => body.as_ref().expect("a changed body").encode(writer),
        }
    }

    pub(crate) fn encode_field(&self, number: u32, writer: &mut Writer) {
        writer.message(number, |writer| self.encode_contents(writer));
    }
}

impl Content {
    /// The encoded form, if nothing in the message has changed.
    #[inline]
    pub fn source(&self) -> Option<Span> {
        match self {
            Self::Encoded(span) => Some(span.clone()),
            Self::Live(node) => node.source(),
        }
    }

    /// As [`Node::visit`], for a message of type `ty`.
    #[inline]
    pub fn visit<R>(&self, ty: &MessageType, visitor: impl FnOnce(&Body) -> R) -> R {
        match self {
            Self::Encoded(span) => Body::visit(ty, span, visitor),
            Self::Live(node) => node.visit(visitor),
        }
    }
}

impl State {
    #[inline]
    fn may_peek(&self) -> bool {
        self.source.as_ref().is_some_and(|span| {
            span.form() == Form::Regular && self.peeks <= u8::from(span.len() >= PEEKED_TWICE_FROM)
        })
    }

    #[inline]
    fn peek(&mut self, field: &Field) -> Scalar<&[u8]> {
        self.peeks += 1;
        field.pick_from(self.source.as_deref().unwrap_or_default())
    }

    #[inline]
    fn body(&mut self, ty: &MessageType) -> &mut Body {
        if !self.decoded {
            self.decode(ty);
        }
        self.body.as_mut().expect("a decoded body")
    }

    #[inline(never)]
    fn decode(&mut self, ty: &MessageType) {
        let source = self.source.as_ref().expect("encoded bytes");
        match &mut self.body {
            Some(body) if !source.is_empty() => body.reload(source),
            Some(_) => {}
            none => *none = Some(Body::decode(ty, source)),
        }
        (self.decoded, self.eager) = (true, EAGER_LIVES);
    }

    #[inline(never)]
    fn leave_source(&mut self, ty: &MessageType) {
        self.body(ty);
        self.source = None;
    }
}

impl Drop for Node {
    /// Chains of views, of parked and of owned children can all be longer than the stack allows.
    #[inline]
    fn drop(&mut self) {
        let state = self.state.get_mut();
        if let Some(body) = &state.body
            && body.seen & self.ty.nesting != 0
            && (state.source.is_none() || self.link.parks())
        {
            with_stack(|| state.body = None);
        }
        if let Some(parent) = self.take_parent() {
            leave_chain(&self.link, parent);
        }
    }
}

#[inline(never)]
fn leave_chain(link: &Link, mut parent: Rc<Node>) {
    parent.vacate(link);
    while Rc::strong_count(&parent) == 1
        && let Some(next) = parent.take_parent()
    {
        next.vacate(&parent.link);
        parent = next;
    }
}
