//! Reading a message that cannot change.

use crate::schema::{Field, Label, MessageType};
use crate::tree::{Body, Node, Options, Ref, Refuse, Table, examine, validate};
use crate::wire::{DecodeError, Depth, EncodeError, Form, MAX_DEPTH, Scalar, Span, Writer};

/// A message as validated bytes.
#[derive(Clone)]
pub struct Snapshot {
    pub ty: &'static MessageType,
    pub span: Span,
    depth: Depth,
}

impl Snapshot {
    /// `span` must be valid for `ty`.
    #[inline]
    pub fn new(ty: &'static MessageType, span: Span) -> Self {
        // Reading the root is a step too.
        let depth = Depth::limit(MAX_DEPTH + 1);
        Self { ty, span, depth }
    }

    pub fn parse(
        ty: &'static MessageType,
        span: Span,
        options: Options,
    ) -> Result<Self, DecodeError> {
        examine(ty, &span, options).map(|form| Self::new(ty, span.in_form(form)))
    }

    /// The node as it is now. Free if it is unchanged.
    #[inline]
    pub fn of(node: &Node) -> Result<Self, EncodeError> {
        let span = match node.source() {
            Some(span) => span,
            None => Writer::with(false, |writer| {
                node.encode(writer);
                writer.to_span()
            })?,
        };
        Ok(Self::new(node.ty(), span))
    }

    /// Decodes the top level on the stack. Fails only below [`MAX_DEPTH`] nested reads.
    #[inline]
    pub fn read<R>(&self, reader: impl FnOnce(View) -> R) -> Result<R, EncodeError> {
        let read = |depth| {
            Body::visit(self.ty, &self.span, |body| {
                reader(View {
                    body,
                    depth: &depth,
                })
            })
        };
        self.depth.descend(read).ok_or(EncodeError::TooDeep)
    }

    /// The first unknown field at any depth, as the error that a strict parser would give.
    pub fn first_unknown(&self) -> Option<DecodeError> {
        if self.span.form() == Form::Regular {
            return None;
        }
        let options = Options {
            max_depth: MAX_DEPTH,
            refuse: Refuse::Unknown,
            threads: None,
        };
        validate(self.ty, &self.span, options).err()
    }
}

/// One decoded level of a [`Snapshot`].
#[derive(Clone, Copy)]
pub struct View<'a> {
    body: &'a Body,
    /// A reference, as copying a half-filled word right after it is stored stalls the processor.
    depth: &'a Depth,
}

/// A singular value, an element or a map value. [`super::Value`] interprets a scalar.
pub enum Item<'a> {
    Scalar(Scalar<&'a [u8]>),
    Message(Snapshot),
}

/// What a field holds. [`View::items`] reads many, and [`View::entries`] a map.
pub enum Contents<'a> {
    One(Item<'a>),
    Many,
    Map,
}

impl<'a> View<'a> {
    /// Visits the fields that are present, in order of number. Faster than [`Self::fields`]
    /// followed by [`Self::contents`], as it looks at how each is stored only once.
    #[inline(always)] // "write text"
    pub fn try_each<E>(
        self,
        mut visit: impl FnMut(&'static Field, Contents<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        for field in self.body.touched() {
            let stored = self.body.get(field);
            let contents = match stored {
                Ref::Number(Some(bits)) => Contents::One(Item::Scalar(Scalar::Number(bits))),
                _ if !stored.is_present(field) => continue,
                Ref::Text(text) => Contents::One(Item::Scalar(Scalar::Bytes(text))),
                Ref::Child(child) => Contents::One(self.nested(field, child.bytes())),
                Ref::Map(_) => Contents::Map,
                _ => Contents::Many,
            };
            visit(field, contents)?;
        }
        Ok(())
    }

    /// What a field holds, present or not.
    #[inline]
    pub fn contents(self, field: &'a Field) -> Contents<'a> {
        match self.body.get(field) {
            Ref::Number(_) | Ref::Text(_) | Ref::Child(_) => Contents::One(self.get(field)),
            Ref::Numbers(_) | Ref::Texts(_) | Ref::List(_) => Contents::Many,
            Ref::Map(_) => Contents::Map,
        }
    }

    #[inline]
    pub fn ty(self) -> &'static MessageType {
        self.body.ty()
    }

    /// The fields that are present, in order of number.
    #[inline]
    pub fn fields(self) -> impl Iterator<Item = &'static Field> + 'a {
        self.body.present()
    }

    #[inline]
    pub fn has(self, field: &Field) -> bool {
        self.body.has(field)
    }

    /// The member of a oneof that is set.
    #[inline]
    pub fn which(self, oneof: usize) -> Option<&'static Field> {
        self.body.which(oneof)
    }

    /// The records that belong to no field; [`crate::wire::records`] splits them.
    #[inline]
    pub fn unknown(self) -> &'a [u8] {
        &self.body.unknown
    }

    /// The `value` of an `Any`, as a message of type `ty` one level down.
    pub fn payload(self, ty: &'static MessageType) -> Result<Snapshot, DecodeError> {
        let Scalar::Bytes(span) = self.body.scalar(&self.ty().fields[1]) else {
            unreachable!("an Any")
        };
        let depth = *self.depth;
        Snapshot::parse(ty, span, Options::default()).map(|inner| Snapshot { depth, ..inner })
    }

    #[inline]
    fn nested(self, field: &Field, span: Span) -> Item<'a> {
        let (ty, depth) = (field.message_type(), *self.depth);
        Item::Message(Snapshot { ty, span, depth })
    }

    /// The value of a singular field; if unset, its zero or an empty message.
    #[inline]
    pub fn get(self, field: &Field) -> Item<'a> {
        match self.body.get(field) {
            Ref::Number(bits) => Item::Scalar(Scalar::Number(bits.unwrap_or(0))),
            Ref::Text(text) => Item::Scalar(Scalar::Bytes(text)),
            Ref::Child(child) => self.nested(field, child.bytes()),
            _ => unreachable!("a singular field"),
        }
    }

    /// The elements of a repeated field.
    #[inline]
    pub fn items(self, field: &'a Field) -> Items<'a> {
        debug_assert_eq!(field.label, Label::Repeated);
        Items {
            view: self,
            field,
            stored: self.body.get(field),
            position: 0,
        }
    }

    /// The keys and values of a map, in wire order.
    #[inline]
    pub fn entries(self, field: &'a Field) -> impl Iterator<Item = (Scalar<&'a [u8]>, Item<'a>)> {
        let entries = self.table(field).entries_from(0);
        entries.map(move |(_, entry)| (entry.key.borrowed(), self.map_value(field, &entry.value)))
    }

    /// As [`Self::entries`], with no table, so a key may come again: then the later value counts.
    #[inline]
    pub fn for_each_entry(self, field: &Field, mut each: impl FnMut(Scalar<&'a [u8]>, Item<'a>)) {
        let (map, value_field) = (self.body.map(field), field.map_value());
        let plain = map.for_each_pair(field.message_type(), |whole, [key, value]| match value {
            Scalar::Bytes(bytes) if value_field.message.is_some() => {
                each(key, self.nested(value_field, whole.share(bytes)));
            }
            _ => each(key, Item::Scalar(value)),
        });
        if !plain {
            for (_, entry) in self.table(field).entries_from(0) {
                each(entry.key.borrowed(), self.map_value(field, &entry.value));
            }
        }
    }

    #[inline]
    pub fn map_len(self, field: &Field) -> usize {
        self.table(field).len()
    }

    #[inline]
    pub fn lookup(self, field: &Field, key: Scalar<&[u8]>) -> Option<Item<'a>> {
        let table = self.table(field);
        table
            .find(key)
            .map(|position| self.map_value(field, &table.entry(position).value))
    }

    #[inline]
    fn table(self, field: &Field) -> &'a Table {
        self.body.map(field).table(field.message_type())
    }

    #[inline]
    fn map_value(self, map: &Field, value: &'a Scalar) -> Item<'a> {
        match (value, map.map_value()) {
            (Scalar::Bytes(span), field) if field.message.is_some() => {
                self.nested(field, span.clone())
            }
            _ => Item::Scalar(value.borrowed()),
        }
    }
}

pub struct Items<'a> {
    view: View<'a>,
    field: &'a Field,
    stored: Ref<'a>,
    /// An index among numbers; an offset among other records.
    position: usize,
}

impl<'a> Iterator for Items<'a> {
    type Item = Item<'a>;

    #[inline(always)] // "write text"
    fn next(&mut self) -> Option<Item<'a>> {
        Some(match self.stored {
            Ref::Numbers(numbers) => {
                self.position += 1;
                Item::Scalar(Scalar::Number(
                    numbers.get(self.field.kind, self.position - 1)?,
                ))
            }
            Ref::Texts(texts) => {
                Item::Scalar(Scalar::Bytes(texts.next_payload(&mut self.position)?))
            }
            Ref::List(list) => self
                .view
                .nested(self.field, list.next_span(&mut self.position)?),
            _ => unreachable!("a repeated field"),
        })
    }
}
