//! Nodes kept for reuse, so that a loop over a list allocates nothing.

use std::cell::RefCell;
use std::rc::Rc;

use super::node::Node;
use crate::proto::MESSAGE_COUNT;
use crate::schema::MessageType;

const PER_TYPE: usize = 8;

/// Former views, emptied, which nothing else refers to.
pub struct Spares([RefCell<Vec<Rc<Node>>>; MESSAGE_COUNT]);

impl Spares {
    #[expect(clippy::new_without_default, reason = "made in a static")]
    pub const fn new() -> Self {
        Self([const { RefCell::new(Vec::new()) }; MESSAGE_COUNT])
    }

    #[inline(always)]
    pub(crate) fn take(&self, ty: &MessageType) -> Option<Rc<Node>> {
        self.0[ty.id].borrow_mut().pop()
    }

    /// Drops a handle. If it was the last on a view, keeps that, and so on up the chain.
    #[inline(always)]
    pub fn give(&self, mut node: Rc<Node>) {
        while Rc::strong_count(&node) == 1
            && let Some(parent) = node.retire()
        {
            let mut spares = self.0[node.ty().id].borrow_mut();
            if spares.len() < PER_TYPE {
                spares.push(node);
            }
            node = parent;
        }
    }
}
