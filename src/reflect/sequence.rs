//! A repeated field of a live message, whatever it holds.

use std::mem::take;
use std::ops::Range;
use std::rc::Rc;

use super::equal::equal_content;
use crate::schema::{Field, Kind};
use crate::tree::{Many, Mut, Node, Ref, Slot};
use crate::wire::{EncodeError, Scalar, Span};

/// What a repeated field or a map holds.
pub enum Element {
    Scalar(Scalar),
    Message(Rc<Node>),
}

impl Element {
    fn bits(self) -> u64 {
        match self {
            Self::Scalar(Scalar::Number(bits)) => bits,
            _ => unreachable!("a number"),
        }
    }

    fn span(self) -> Span {
        match self {
            Self::Scalar(Scalar::Bytes(span)) => span,
            _ => unreachable!("a string"),
        }
    }

    fn node(self) -> Rc<Node> {
        match self {
            Self::Message(node) => node,
            Self::Scalar(_) => unreachable!("a message"),
        }
    }
}

/// Messages that are put in must have no other parent. Those taken out become roots.
#[derive(Clone, Copy)]
pub struct Sequence<'a> {
    pub node: &'a Rc<Node>,
    pub field: &'static Field,
}

impl Sequence<'_> {
    #[inline]
    pub fn count(self) -> usize {
        match self.node.read().get(self.field) {
            Ref::Numbers(numbers) => numbers.len(self.field.kind),
            Ref::Texts(texts) => texts.len(),
            Ref::List(list) => list.len(),
            _ => unreachable!("a repeated field"),
        }
    }

    #[inline]
    pub fn get(self, index: usize) -> Option<Element> {
        if self.field.message.is_some() {
            return self.node.child(self.field, index).map(Element::Message);
        }
        Some(Element::Scalar(match self.node.read().get(self.field) {
            Ref::Numbers(numbers) => Scalar::Number(numbers.get(self.field.kind, index)?),
            Ref::Texts(texts) => Scalar::Bytes(texts.get(index)?.clone()),
            _ => unreachable!("a repeated field"),
        }))
    }

    #[inline]
    pub fn push(self, element: Element) {
        let mut body = self.node.write();
        match element {
            Element::Scalar(scalar) => body.push(self.field, scalar),
            Element::Message(node) => body.list_mut(self.field).push(node),
        }
    }

    /// Adds elements at the end.
    pub fn extend(self, new: impl ExactSizeIterator<Item = Element>) {
        let kind = self.field.kind;
        match self.node.write().get_mut(self.field) {
            Mut::Numbers(numbers) => new.for_each(|element| numbers.push(kind, element.bits())),
            Mut::Texts(texts) => texts.edit().extend(new.map(Element::span)),
            Mut::List(list) => new.for_each(|element| list.push(element.node())),
            _ => unreachable!("a repeated field"),
        }
    }

    /// Replaces one scalar.
    #[inline]
    pub fn set(self, index: usize, element: Element) {
        let kind = self.field.kind;
        match self.node.write().get_mut(self.field) {
            Mut::Numbers(numbers) => numbers.set(kind, index, element.bits()),
            Mut::Texts(texts) => texts.edit()[index] = element.span(),
            _ => unreachable!("a repeated scalar field"),
        }
    }

    /// The first position in `range` of the number whose stored form is `bits`.
    pub fn find_number(self, bits: u64, range: Range<usize>) -> Option<usize> {
        let body = self.node.read();
        let Ref::Numbers(numbers) = body.get(self.field) else {
            unreachable!("a field of numbers")
        };
        let mut stored = range.map_while(|at| Some((at, numbers.get(self.field.kind, at)?)));
        stored.find_map(|(at, own)| (own == bits).then_some(at))
    }

    /// The first position in `range` of a message that equals `wanted`, which has their type.
    pub fn find(
        self,
        wanted: &Rc<Node>,
        range: Range<usize>,
    ) -> Result<Option<usize>, EncodeError> {
        for node in [self.node, wanted] {
            drop(node.read());
        }
        if range.start != 0 {
            // With slots, going on from one match to the next does not start over.
            self.node.index_list(self.field, range.start);
        }
        self.node.visit(|body| {
            let Ref::List(list) = body.get(self.field) else {
                unreachable!("a repeated message field")
            };
            for (element, at) in list.contents_from(range.start).zip(range) {
                if equal_content(&element, wanted)? {
                    return Ok(Some(at));
                }
            }
            Ok(None)
        })
    }

    /// Replaces the elements in `range`.
    pub fn splice(self, range: Range<usize>, new: impl ExactSizeIterator<Item = Element>) {
        let kind = self.field.kind;
        match self.node.write().get_mut(self.field) {
            Mut::Numbers(numbers) => {
                let (array, width) = (numbers.edit(kind), kind.width());
                let (start, end, len) = (range.start * width, range.end * width, array.len());
                let new_end = start + new.len() * width;
                array.resize(len + new_end.saturating_sub(end), 0);
                if end != new_end {
                    array.copy_within(end..len, new_end);
                }
                array.truncate(len - end + new_end);
                for (item, element) in array[start..].chunks_exact_mut(width).zip(new) {
                    item.copy_from_slice(&element.bits().to_le_bytes()[..width]);
                }
            }
            Mut::Texts(texts) if range.len() == texts.len() && range.len() != new.len() => {
                let spans = (new.len() != 0).then(|| new.map(Element::span).collect());
                texts.clear();
                if let Some(spans) = spans {
                    *texts.edit() = spans;
                }
            }
            Mut::Texts(texts) if range.len() == new.len() => {
                texts.edit()[range]
                    .iter_mut()
                    .zip(new)
                    .for_each(|(old, new)| *old = new.span());
            }
            Mut::Texts(texts) => {
                texts.edit().drain(range.clone());
                texts
                    .edit()
                    .insert_many(range.start, new.map(Element::span));
            }
            Mut::List(list) => {
                list.remove(range.clone());
                if new.len() != 0 {
                    let slots = new.map(|element| Slot::Owned(element.node()));
                    list.edit(range.start).insert_many(range.start, slots);
                }
            }
            _ => unreachable!("a repeated field"),
        }
    }

    pub fn reverse(self) {
        if self.field.message.is_some() {
            self.node.write().list_mut(self.field).edit(0).reverse();
        } else {
            self.select((0..self.count()).rev());
        }
    }

    /// The positions of integers or of valid strings in rising order; `None` for other kinds.
    pub fn sorted_order(self) -> Option<Vec<usize>> {
        fn order<K: Ord>(keys: impl Iterator<Item = K>) -> Option<Vec<usize>> {
            let mut keys: Vec<_> = keys.zip(0..).collect();
            keys.sort_unstable();
            Some(keys.into_iter().map(|keyed| keyed.1).collect())
        }
        let kind = self.field.kind;
        match self.node.read().get(self.field) {
            _ if matches!(kind, Kind::Float | Kind::Double) => None,
            Ref::Numbers(numbers) if kind.is_signed() => {
                order(numbers.iter(kind).map(|bits| bits as i64))
            }
            Ref::Numbers(numbers) => order(numbers.iter(kind)),
            // UTF-8 sorts as its code points do.
            Ref::Texts(texts) if self.field.owner().file.proto3 => order(texts.iter()),
            _ => None,
        }
    }

    /// Keeps only the elements at these distinct positions, in this order.
    pub fn select(self, order: impl Iterator<Item = usize>) {
        let kind = self.field.kind;
        match self.node.write().get_mut(self.field) {
            Mut::Numbers(numbers) => {
                let array = numbers.edit(kind);
                *array = match kind.width() {
                    1 => pick::<1>(array, order),
                    4 => pick::<4>(array, order),
                    _ => pick::<8>(array, order),
                }
                .into();
            }
            Mut::Texts(texts) => {
                let spans = texts.edit();
                *spans = order.map(|from| take(&mut spans[from])).collect();
            }
            Mut::List(list) => {
                let slots = list.edit(0);
                *slots = order.map(|from| take(&mut slots[from])).collect();
            }
            _ => unreachable!("a repeated field"),
        }
    }
}

fn pick<const WIDTH: usize>(array: &[u8], order: impl Iterator<Item = usize>) -> Vec<u8> {
    let items = array.as_chunks::<WIDTH>().0;
    order
        .map(|from| items[from])
        .collect::<Vec<_>>()
        .into_flattened()
}
