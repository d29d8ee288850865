//! Changes to a live tree that reach beyond one field.

use std::mem::swap;
use std::rc::Rc;

use super::view::Snapshot;
use crate::schema::Field;
use crate::tree::{Body, Merge, Mut, Node, Ref};
use crate::wire::{Depth, EncodeError, Span};

/// Moves a repeated or map field, with its live children, into a new message of the same type.
pub fn detach_field(node: &Rc<Node>, field: &Field) -> Rc<Node> {
    let mut orphan = Body::decode(node.ty(), &Span::EMPTY);
    match (node.write().get_mut(field), orphan.get_mut(field)) {
        (Mut::Numbers(from), Mut::Numbers(to)) => swap(from, to),
        (Mut::Texts(from), Mut::Texts(to)) => swap(from, to),
        (Mut::List(from), Mut::List(to)) => {
            from.adopt_views();
            swap(from, to);
        }
        (Mut::Map(from), Mut::Map(to)) => {
            from.adopt_views();
            swap(from, to);
        }
        _ => unreachable!("a repeated or map field"),
    }
    Node::from_body(orphan)
}

/// As [`Node::replace`], but views of unset submessages stay attached, and see what arrives.
pub fn overwrite(node: &Rc<Node>, span: Span) {
    if !node.has_placeholders() {
        return node.replace(span);
    }
    let fields: Vec<_> = node.read().present().collect();
    let mut body = node.write();
    fields.into_iter().for_each(|field| body.clear(field));
    body.unknown.clear();
    drop(body);
    node.merge(span, Merge::Message);
}

/// Removes unknown fields at every depth. Live children stay attached.
pub fn discard_unknown(node: &Rc<Node>) -> Result<(), EncodeError> {
    // Also proves that the walk will not stop half way, at the depth limit.
    if Snapshot::of(node)?.first_unknown().is_none() {
        return Ok(());
    }
    discard_below(node, Depth::MAX)
}

fn discard_below(node: &Rc<Node>, depth: Depth) -> Result<(), EncodeError> {
    if !node.read().unknown.is_empty() {
        node.write().unknown = Span::EMPTY;
    }
    let fields: Vec<_> = node.read().present().collect();
    for field in fields {
        let positions: Vec<usize> = match node.read().get(field) {
            Ref::Child(_) => vec![0],
            Ref::List(list) => (0..list.len()).collect(),
            Ref::Map(map) if field.map_value().message.is_some() => map
                .table(field.message_type())
                .entries_from(0)
                .map(|entry| entry.0)
                .collect(),
            _ => continue,
        };
        for child in positions
            .into_iter()
            .filter_map(|position| node.child(field, position))
        {
            depth
                .descend(|depth| discard_below(&child, depth))
                .ok_or(EncodeError::TooDeep)??;
        }
    }
    Ok(())
}
