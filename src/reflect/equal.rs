//! Equality as upb defines it: floats by their bits, maps in any order, unknown fields included.
//!
//! It goes by structure and stops at the first difference. Parts that are still encoded are equal
//! if their bytes are.

use std::rc::Rc;

use crate::schema::{Field, MessageType};
use crate::tree::{Body, Content, List, Node, Ref, Table};
use crate::wire::{Depth, EncodeError, MAX_DEPTH, Payload, WireType, Writer, records};

type Verdict = Result<bool, EncodeError>;

/// After this many equal elements of a list, the next is likely to be equal too.
const TRUSTED_AFTER: usize = 2;

pub fn equal(a: &Rc<Node>, b: &Rc<Node>) -> Verdict {
    if a.ty() != b.ty() {
        return Ok(false);
    }
    if let (Some(a), Some(b)) = (a.source(), b.source())
        && *a == *b
    {
        return Ok(true);
    }
    // What is decoded here stays so, for the next comparison.
    for node in [a, b] {
        drop(node.read());
    }
    let walk = Walk {
        depth: Depth::limit(MAX_DEPTH),
        may_encode: true,
    };
    a.visit(|a| b.visit(|b| walk.bodies(a, b)))
}

/// Whether an element of a list, which is left as it is, equals `wanted`, a message of its type.
pub(super) fn equal_content(element: &Content, wanted: &Rc<Node>) -> Verdict {
    let walk = Walk {
        depth: Depth::limit(MAX_DEPTH + 1),
        may_encode: true,
    };
    walk.messages(wanted.ty(), element, &Content::Live(wanted.clone()))
}

#[derive(Clone, Copy)]
struct Walk {
    depth: Depth,
    /// False below an element that was encoded in vain, or each level would encode it again.
    may_encode: bool,
}

impl Walk {
    fn messages(self, ty: &MessageType, a: &Content, b: &Content) -> Verdict {
        if let (Some(a), Some(b)) = (a.source(), b.source())
            && *a == *b
        {
            return Ok(true);
        }
        let below = |depth| a.visit(ty, |a| b.visit(ty, |b| Self { depth, ..self }.bodies(a, b)));
        self.depth.descend(below).ok_or(EncodeError::TooDeep)?
    }

    fn bodies(self, a: &Body, b: &Body) -> Verdict {
        for field in a.touched_in_either(b) {
            if !self.fields(field, a.get(field), b.get(field))? {
                return Ok(false);
            }
        }
        same_unknown(&a.unknown, &b.unknown, Depth::MAX)
    }

    #[inline]
    fn fields(self, field: &Field, a: Ref, b: Ref) -> Verdict {
        use crate::schema::Label::Implicit;
        Ok(match (a, b) {
            (Ref::Number(a), Ref::Number(b)) => a == b,
            (Ref::Text(a), Ref::Text(b)) => {
                **a == **b && (field.label == Implicit || a.0.is_some() == b.0.is_some())
            }
            (Ref::Child(a), Ref::Child(b)) => match (a.content(), b.content()) {
                (Some(a), Some(b)) => self.messages(field.message_type(), &a, &b)?,
                (a, b) => a.is_none() && b.is_none(),
            },
            (Ref::Numbers(a), Ref::Numbers(b)) => {
                a.is_empty() == b.is_empty() && a.array(field.kind) == b.array(field.kind)
            }
            (Ref::Texts(a), Ref::Texts(b)) => a.len() == b.len() && a.iter().eq(b.iter()),
            (Ref::List(a), Ref::List(b)) => self.lists(field.message_type(), a, b)?,
            (Ref::Map(a), Ref::Map(b)) if a.is_empty() || b.is_empty() => {
                a.is_empty() == b.is_empty()
            }
            (Ref::Map(a), Ref::Map(b)) => {
                let ty = field.message_type();
                self.maps(field.map_value(), a.table(ty), b.table(ty))?
            }
            _ => unreachable!("one field on both sides"),
        })
    }

    fn lists(self, ty: &'static MessageType, a: &List, b: &List) -> Verdict {
        if a.len() != b.len() {
            return Ok(false);
        }
        let mut scratch = None;
        all(
            a.contents_from(0).zip(b.contents_from(0)).enumerate(),
            |(at, (a, b))| {
                let (may_encode, sources) = (self.may_encode, (a.source(), b.source()));
                let (((Content::Live(changed), _), (None, Some(bytes)))
                | ((_, Content::Live(changed)), (Some(bytes), None))) = ((&a, &b), sources)
                else {
                    return self.messages(ty, &a, &b);
                };
                // Encoding one side costs a third of decoding the other and comparing the fields.
                let encode = may_encode && at >= TRUSTED_AFTER;
                if encode {
                    let writer = scratch.get_or_insert_with(|| Writer::new(false, 512));
                    if writer.would_write(&bytes, |writer| changed.encode(writer)) {
                        return Ok(true);
                    }
                }
                let may_encode = may_encode && !encode;
                Self { may_encode, ..self }.messages(ty, &a, &b)
            },
        )
    }

    fn maps(self, value: &Field, a: &Table, b: &Table) -> Verdict {
        Ok(a.len() == b.len()
            && all(a.entries_from(0), |(_, a)| {
                let Some(b) = b.find(a.key.borrowed()).map(|position| b.entry(position)) else {
                    return Ok(false);
                };
                match value.message {
                    Some(ty) => self.messages(ty, &a.content(), &b.content()),
                    None => Ok(a.value.borrowed() == b.value.borrowed()),
                }
            })?)
    }
}

fn all<T>(items: impl Iterator<Item = T>, test: impl FnMut(T) -> Verdict) -> Verdict {
    let mut verdicts = items.map(test);
    let other = verdicts.find(|verdict| !matches!(verdict, Ok(true)));
    other.unwrap_or(Ok(true))
}

/// Order matters only among records of one tag, and the padding of varints not at all.
fn same_unknown(a: &[u8], b: &[u8], depth: Depth) -> Verdict {
    if a.is_empty() || b.is_empty() || a == b {
        return Ok(a.len() == b.len());
    }
    let [a, b] = [a, b].map(|bytes| {
        let mut sorted: Vec<_> = records(bytes).collect();
        sorted.sort_by_key(|record| (record.number, record.wire_type.0));
        sorted
    });
    Ok(a.len() == b.len()
        && all(a.iter().zip(&b), |(a, b)| match (a.payload, b.payload) {
            _ if (a.number, a.wire_type) != (b.number, b.wire_type) => Ok(false),
            (Payload::Bytes(x), Payload::Bytes(y)) if a.wire_type == WireType::START_GROUP => depth
                .descend(|depth| same_unknown(x, y, depth))
                .ok_or(EncodeError::TooDeep)?,
            (x, y) => Ok(x == y),
        })?)
}
