//! The objects that stand for a message and for its fields, and the raw pointers that find them again.
//!
//! A node points at its one [`Message`], and a message at a list of its [`Container`]s, without
//! keeping them alive. Each object removes the pointer to itself when it is dropped. Both are made
//! only here, straight into a Python object, so they never move and are dropped with the GIL.

use std::cell::{Cell, RefCell};
use std::ptr::{self, NonNull};
use std::rc::Rc;

use pyo3::ffi::PyObject;
use pyo3::prelude::*;
use smallvec::SmallVec;

use super::cells::{Gil, Held};
use super::subtype::{Class, Instance};
use crate::proto::MESSAGE_COUNT;
use crate::schema::Field;
use crate::tree::{Node, Spares, Stack};

/// The base class of every message type.
#[pyclass(frozen, subclass, module = "tfcodec")]
pub struct Message {
    /// Only `Drop` takes it out.
    node: Gil<Option<Rc<Node>>>,
    containers: Gil<Link>,
}

#[inline]
pub fn spares(py: Python) -> &'static Spares {
    static SPARES: Gil<Spares<[Stack; MESSAGE_COUNT]>> = Gil::new(Spares::new());
    SPARES.get(py)
}

/// Access to a message's node, which a `Bound` proves that the GIL protects.
pub trait Live {
    fn node(&self) -> &Rc<Node>;
}

impl Live for Bound<'_, Message> {
    #[inline]
    fn node(&self) -> &Rc<Node> {
        let node = self.get().node.get(self.py());
        node.as_ref().expect("a live message")
    }
}

impl Class<Message> {
    /// The one object that stands for `node`, made now if there is none.
    #[inline(always)] // "read every node"
    pub fn message<'py>(&self, py: Python<'py>, node: Rc<Node>) -> PyResult<Bound<'py, Message>> {
        if let Some(peer) = NonNull::new(node.peer()) {
            // SAFETY: a peer is a live message.
            return Ok(unsafe { revive(py, peer.cast()) });
        }
        let message = self.instance(py, || Message {
            node: Gil::new(Some(node)),
            containers: Gil::new(Link::default()),
        })?;
        // SAFETY: the message stands for the node, and takes this back when it is dropped.
        unsafe { message.node().set_peer(message.as_ptr().cast()) };
        Ok(message)
    }
}

impl Drop for Message {
    #[inline(always)] // "read every node"
    fn drop(&mut self) {
        if let Some(node) = self.node.get_mut().take() {
            // SAFETY: null is always allowed.
            unsafe { node.set_peer(ptr::null_mut()) };
            // SAFETY: see the module's comment.
            spares(unsafe { Python::assume_attached() }).give(node);
        }
    }
}

/// A live view of one repeated field or map.
#[pyclass(frozen, subclass, module = "tfcodec")]
pub struct Container {
    owner: Gil<RefCell<Held<Message>>>,
    pub field: &'static Field,
    next: Gil<Link>,
}

/// A link in the list of a message's containers.
type Link = Cell<Option<NonNull<Instance<Container>>>>;

/// The link that leads to the first container that is `wanted`, or else the last link. It is valid
/// until an object is next freed. The containers before it must not be borrowed mutably.
#[inline]
fn search<'a>(message: &'a Bound<Message>, wanted: impl Fn(*const Container) -> bool) -> &'a Link {
    let py = message.py();
    let mut link = message.get().containers.get(py);
    while let Some(instance) = link.get() {
        // SAFETY: a container in the list is live. No reference is made to the wanted one.
        unsafe {
            let container = &raw const (*instance.as_ptr()).value;
            if wanted(container) {
                break;
            }
            link = (*container).next.get(py);
        }
    }
    link
}

impl Container {
    /// The one container for this field of this message, made now if there is none.
    #[inline]
    pub fn of_class<'py>(
        class: &Class<Self>,
        message: &Bound<'py, Message>,
        field: &'static Field,
    ) -> PyResult<Bound<'py, Self>> {
        let py = message.py();
        // SAFETY: a container in the list is live, and leaves it before its drop runs other code.
        let link = search(message, |known| ptr::eq(unsafe { (*known).field }, field));
        if let Some(container) = link.get() {
            // SAFETY: a container in the list is live.
            return Ok(unsafe { revive(py, container.cast()) });
        }
        let container = class.instance(py, || Self {
            owner: Gil::new(RefCell::new(Held::new(message.clone()))),
            field,
            next: Gil::new(Link::default()),
        })?;
        link.set(NonNull::new(container.as_ptr().cast()));
        Ok(container)
    }

    #[inline]
    pub fn any(message: &Bound<Message>) -> bool {
        message.get().containers.get(message.py()).get().is_some()
    }

    /// The containers that `message` has now.
    #[inline]
    pub fn all<'py>(message: &Bound<'py, Message>) -> SmallVec<[Bound<'py, Self>; 4]> {
        let (py, mut all) = (message.py(), SmallVec::new());
        let mut next = message.get().containers.get(py).get();
        while let Some(container) = next {
            // SAFETY: a container in the list is live.
            let container = unsafe { revive::<Self>(py, container.cast()) };
            next = container.get().next.get(py).get();
            all.push(container);
        }
        all
    }

    /// Makes `this` a view of the same field of another message.
    pub fn move_to(this: &Bound<Self>, message: Bound<Message>) {
        let (py, state) = (this.py(), this.get());
        let old = state.owner.get(py).replace(Held::new(message.clone()));
        let next = state.next.get(py);
        search(old.get(), |known| ptr::eq(known, state)).set(next.get());
        let first = message.get().containers.get(py);
        next.set(first.replace(NonNull::new(this.as_ptr().cast())));
    }
}

pub trait Attached {
    /// The node that has the field. Python code may change which, so ask again after running any.
    fn node(&self) -> Rc<Node> {
        self.with_node(Rc::clone)
    }

    /// Lends that node to `action`, which must run no Python code.
    fn with_node<R>(&self, action: impl FnOnce(&Rc<Node>) -> R) -> R;
}

impl Attached for Bound<'_, Container> {
    #[inline(always)] // "read every node"
    fn with_node<R>(&self, action: impl FnOnce(&Rc<Node>) -> R) -> R {
        let owner = self.get().owner.get(self.py()).borrow();
        action(owner.get().node())
    }
}

impl Drop for Container {
    #[inline(always)] // "read every node"
    fn drop(&mut self) {
        let (this, next) = (&raw const *self, self.next.get_mut().get());
        let owner = self.owner.get_mut().get_mut().get();
        search(owner, |known| known == this).set(next);
    }
}

/// # Safety
/// `object` must be a `T` whose drop has not begun.
#[inline]
unsafe fn revive<T>(py: Python<'_>, object: NonNull<PyObject>) -> Bound<'_, T> {
    // SAFETY: the caller's promise.
    unsafe { Bound::from_borrowed_ptr(py, object.as_ptr()).cast_into_unchecked() }
}
