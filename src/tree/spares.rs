//! Nodes kept for reuse, so that a loop over a list allocates nothing.

use std::cell::Cell;
use std::rc::Rc;

use super::node::Node;
use crate::schema::MessageType;

/// Former views, emptied, which nothing else refers to: a [`Stack`] for each type's id.
pub struct Spares<T: ?Sized = [Stack]>(T);

pub struct Stack {
    len: Cell<usize>,
    nodes: [Cell<Option<Rc<Node>>>; 7],
}

impl<const TYPES: usize> Spares<[Stack; TYPES]> {
    #[expect(clippy::new_without_default, reason = "made in a static")]
    pub const fn new() -> Self {
        const fn empty() -> Stack {
            Stack {
                len: Cell::new(0),
                nodes: [const { Cell::new(None) }; _],
            }
        }
        Self([const { empty() }; TYPES])
    }
}

impl Spares {
    #[inline]
    pub(super) fn take(&self, ty: &MessageType) -> Option<Rc<Node>> {
        let stack = self.0.get(ty.id)?;
        let last = stack.len.get().wrapping_sub(1);
        let node = stack.nodes.get(last)?.take();
        stack.len.set(last);
        node
    }

    /// Keeps a node that is no one's child, if there is room.
    #[inline(always)] // "read every node"
    pub(super) fn keep(&self, node: Rc<Node>) {
        if let Some(stack) = self.0.get(node.ty().id)
            && let Some(room) = stack.nodes.get(stack.len.get())
        {
            node.retire();
            room.set(Some(node));
            stack.len.set(stack.len.get() + 1);
        }
    }

    /// Drops a handle. If it was the last on a view, keeps that, and so on up the chain.
    #[inline(always)] // "read every node"
    pub fn give(&self, mut node: Rc<Node>) {
        while Rc::strong_count(&node) == 1
            && let Some(parent) = node.take_parent()
        {
            if let Some(unwanted) = parent.release(node) {
                self.keep(unwanted);
            }
            node = parent;
        }
    }
}
