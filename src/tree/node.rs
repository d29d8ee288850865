//! A message in a tree, decoded on first touch.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use super::body::{Body, Ref};
use super::merge::Merge;
use super::view::Link;
use crate::schema::MessageType;
use crate::wire::depth::with_stack;
use crate::wire::span::Span;
use crate::wire::writer::Writer;

pub struct Node {
    ty: &'static MessageType,
    state: RefCell<State>,
    pub(crate) link: Link,
    /// For a language binding to remember its object for this node.
    pub peer: Cell<*mut ()>,
}

/// At least one of the two is there.
#[derive(Default)]
pub(crate) struct State {
    /// The encoded form, until the message or anything in it changes.
    pub source: Option<Span>,
    pub body: Option<Box<Body>>,
}

impl Node {
    #[inline]
    pub(crate) fn create(ty: &'static MessageType, state: State) -> Rc<Self> {
        // Allocating first lets the node be built in place.
        Rc::new_cyclic(|_| Self {
            ty,
            state: RefCell::new(state),
            link: Link::default(),
            peer: Cell::new(std::ptr::null_mut()),
        })
    }

    /// A root over validated bytes.
    #[inline]
    pub fn new(ty: &'static MessageType, span: Span) -> Rc<Self> {
        Self::create(ty, State::encoded(span))
    }

    #[inline]
    pub fn from_body(body: Box<Body>) -> Rc<Self> {
        let (ty, source, body) = (body.ty(), None, Some(body));
        Self::create(ty, State { source, body })
    }

    #[inline(always)]
    pub fn ty(&self) -> &'static MessageType {
        self.ty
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
        state.source.as_ref().is_some_and(|it| it.is_empty())
    }

    /// The fields, for reading. Until the borrow ends, nothing else may use this node, and none of
    /// its views may be dropped.
    #[inline(always)]
    pub fn read(&self) -> impl std::ops::Deref<Target = Body> {
        self.body()
    }

    #[inline(always)]
    pub(crate) fn body(&self) -> RefMut<'_, Body> {
        RefMut::map(self.state.borrow_mut(), |state| state.decoded(self.ty))
    }

    /// The fields, for writing, under the same rules as [`Self::read`].
    #[inline]
    pub fn write<'a>(self: &'a Rc<Self>) -> RefMut<'a, Body> {
        self.attach();
        self.changed()
    }

    #[inline]
    pub(crate) fn changed(&self) -> RefMut<'_, Body> {
        RefMut::map(self.state.borrow_mut(), |state| {
            state.decoded(self.ty);
            state.source = None;
            state.decoded(self.ty)
        })
    }

    /// Makes a spare stand for `bytes`, a slice of `whole`.
    #[inline(always)]
    pub(crate) fn revive(self: Rc<Self>, whole: &Span, bytes: &[u8]) -> Rc<Self> {
        let mut state = self.state.borrow_mut();
        let State { source, body } = &mut *state;
        let span = source.insert(whole.share(bytes));
        if let Some(body) = body {
            body.reload(span);
        }
        drop(state);
        self
    }

    /// Takes a view out of its parent, which it returns, and empties it to serve as a spare.
    #[inline(always)]
    pub(crate) fn retire(&self) -> Option<Rc<Self>> {
        let mut state = self.state.borrow_mut();
        let parent = Self::leave_parent(&self.link, &mut state)?;
        if let Some(body) = &mut state.body {
            body.reset();
        }
        state.source = None;
        Some(parent)
    }

    /// Whether some unset submessage has a live view.
    pub fn has_placeholders(&self) -> bool {
        let state = self.state.borrow();
        state.body.as_ref().is_some_and(|body| {
            let mut fields = self.ty.fields_in(body.seen);
            fields.any(|it| matches!(body.get(it), Ref::Child(child) if child.has_placeholder()))
        })
    }

    /// Replaces the contents with validated bytes. Live children become roots.
    pub fn replace(self: &Rc<Self>, span: Span) {
        self.attach();
        let mut state = self.state.borrow_mut();
        match &mut state.body {
            Some(body) if span.is_empty() => body.reset(),
            body => *body = None,
        }
        state.source = Some(span);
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

    pub fn encode(&self, writer: &mut Writer) {
        let state = self.state.borrow();
        match (&state.source, &state.body) {
            (Some(span), _) => writer.encoded(self.ty, span),
            (None, body) => body.as_ref().expect("a changed body").encode(writer),
        }
    }

    pub(crate) fn encode_field(&self, number: u32, writer: &mut Writer) {
        writer.message(number, |writer| self.encode(writer));
    }
}

impl State {
    #[inline]
    fn encoded(span: Span) -> Self {
        Self {
            source: Some(span),
            body: None,
        }
    }

    #[inline(always)]
    fn decoded(&mut self, ty: &MessageType) -> &mut Body {
        let source = &self.source;
        (self.body).get_or_insert_with(|| Body::decode(ty, source.as_ref().expect("encoded bytes")))
    }
}

impl Drop for Node {
    /// Chains of views and of owned children can both be longer than the stack allows.
    #[inline]
    fn drop(&mut self) {
        let state = self.state.get_mut();
        if state.source.is_none() {
            with_stack(|| state.body = None);
        }
        let mut next = Self::leave_parent(&self.link, state);
        while let Some(node) = next.filter(|it| Rc::strong_count(it) == 1) {
            next = Self::leave_parent(&node.link, &mut node.state.borrow_mut());
        }
    }
}
