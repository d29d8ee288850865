//! From a message to JSON values.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::times::{Parts, Time};
use super::{Error, has_own_form, wrapped};
use crate::reflect::{Contents, Item, Snapshot, Value, View};
use crate::schema::{Field, Label};
use crate::syntax::order::{Entries, sort_entries};
use crate::syntax::{Quoted, any, no_type};
use crate::wire::Scalar;

/// Google's options for what a message becomes, under Google's names.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mapping {
    pub always_print_fields_with_no_presence: bool,
    pub preserving_proto_field_name: bool,
    pub use_integers_for_enums: bool,
    pub unquote_int64_if_possible: bool,
    pub sort_keys: bool,
}

#[derive(Clone, Copy)]
pub enum Key<'a> {
    JsonName(&'static Field),
    DeclaredName(&'static Field),
    Other(&'a str),
}

impl<'a> Key<'a> {
    pub fn text(self) -> &'a str {
        match self {
            Self::JsonName(field) => field.json_name,
            Self::DeclaredName(field) => field.name,
            Self::Other(text) => text,
        }
    }
}

/// Something that JSON values are made in. Floats are finite.
pub trait Sink {
    type Value;
    type Object;
    type Array;

    fn object(&mut self) -> Self::Object;
    fn member(
        &mut self,
        object: &mut Self::Object,
        key: Key,
        value: impl FnOnce(&mut Self) -> Result<Self::Value, Error>,
    ) -> Result<(), Error>;
    fn end_object(&mut self, object: Self::Object) -> Self::Value;

    fn array(&mut self) -> Self::Array;
    fn element(
        &mut self,
        array: &mut Self::Array,
        value: impl FnOnce(&mut Self) -> Result<Self::Value, Error>,
    ) -> Result<(), Error>;
    fn end_array(&mut self, array: Self::Array) -> Result<Self::Value, Error>;

    fn boolean(&mut self, value: bool) -> Self::Value;
    /// An integer; if `quoted`, as a string of its digits.
    fn integer(&mut self, negative: bool, magnitude: u64, quoted: bool) -> Self::Value;
    fn float(&mut self, value: f32) -> Self::Value;
    fn double(&mut self, value: f64) -> Self::Value;
    /// A string from the schema, which needs no escapes.
    fn word(&mut self, word: &'static str) -> Self::Value;
    /// A string, in valid UTF-8.
    fn string(&mut self, text: &[u8]) -> Self::Value;
    fn base64(&mut self, bytes: &[u8]) -> Self::Value;
}

/// Makes the JSON value of `message` in `sink`.
pub fn describe<S: Sink>(
    message: &Snapshot,
    mapping: Mapping,
    sink: &mut S,
) -> Result<S::Value, Error> {
    Walk {
        mapping,
        anys: any::MAX_NESTED,
    }
    .message(message, sink)
}

struct Walk {
    mapping: Mapping,
    /// How many more `Any`s may nest, and still be parsed.
    anys: u16,
}

impl Walk {
    fn message<S: Sink>(&self, message: &Snapshot, sink: &mut S) -> Result<S::Value, Error> {
        message.read(|view| {
            if has_own_form(view.ty()) {
                return self.well_known(view, sink);
            }
            let mut object = sink.object();
            self.members(view, &mut object, sink)?;
            Ok(sink.end_object(object))
        })?
    }

    #[inline]
    fn members<S: Sink>(
        &self,
        view: View,
        object: &mut S::Object,
        sink: &mut S,
    ) -> Result<(), Error> {
        if self.mapping.always_print_fields_with_no_presence || self.mapping.sort_keys {
            return self.arranged_members(view, object, sink);
        }
        view.try_each(
            #[inline(always)] // "write JSON"
            |field, contents| self.member(view, (field, contents), object, sink),
        )
    }

    #[inline(never)]
    fn arranged_members<S: Sink>(
        &self,
        view: View,
        object: &mut S::Object,
        sink: &mut S,
    ) -> Result<(), Error> {
        let mut fields: SmallVec<[_; 16]> = view.fields().collect();
        if self.mapping.always_print_fields_with_no_presence {
            let (present, all) = (fields.len(), view.ty().fields.iter());
            fields.extend(all.filter(|field| field.label != Label::Optional && !view.has(field)));
            fields[present..].sort_unstable_by_key(|field| field.id);
        }
        if self.mapping.sort_keys {
            fields.sort_unstable_by_key(|field| self.key(field).text());
        }
        fields
            .iter()
            .try_for_each(|field| self.member(view, (field, view.contents(field)), object, sink))
    }

    #[inline]
    fn key(&self, field: &'static Field) -> Key<'static> {
        match self.mapping.preserving_proto_field_name {
            true => Key::DeclaredName(field),
            false => Key::JsonName(field),
        }
    }

    #[inline(always)] // "write JSON"
    fn member<S: Sink>(
        &self,
        view: View,
        (field, contents): (&'static Field, Contents),
        object: &mut S::Object,
        sink: &mut S,
    ) -> Result<(), Error> {
        let key = self.key(field);
        let made = sink.member(
            object,
            key,
            #[inline(always)] // "write JSON"
            |sink| match contents {
                Contents::One(item) => self.item(field, &item, sink),
                Contents::Many => self.list(view, field, sink),
                Contents::Map => self.map(view, field, sink),
            },
        );
        made.map_err(|error| error.in_field(key.text()))
    }

    fn list<S: Sink>(&self, view: View, field: &Field, sink: &mut S) -> Result<S::Value, Error> {
        let mut array = sink.array();
        let mut index = 0;
        #[expect(
            clippy::explicit_counter_loop,
            reason = "`enumerate` keeps `next` from being inlined"
        )]
        for item in view.items(field) {
            let made = sink.element(
                &mut array,
                #[inline(always)] // "write JSON"
                |sink| self.item(field, &item, sink),
            );
            made.map_err(|error| error.in_element(index))?;
            index += 1;
        }
        sink.end_array(array)
    }

    #[inline(never)]
    fn map<S: Sink>(&self, view: View, field: &Field, sink: &mut S) -> Result<S::Value, Error> {
        let (key_field, mut entries) = (field.map_key(), Entries::new());
        sort_entries(view, field, &mut entries);
        if self.mapping.sort_keys && key_field.kind.is_number() {
            entries.sort_by_cached_key(|entry| key_text(key_field, entry.0).ok());
        }
        let mut object = sink.object();
        for (key, value) in &entries {
            let key = key_text(key_field, *key)?;
            let value = |sink: &mut S| self.item(field.map_value(), value, sink);
            let made = sink.member(&mut object, Key::Other(&key), value);
            made.map_err(|error| error.in_entry(&key))?;
        }
        Ok(sink.end_object(object))
    }

    #[inline(always)] // "write JSON"
    fn item<S: Sink>(&self, field: &Field, item: &Item, sink: &mut S) -> Result<S::Value, Error> {
        let scalar = match item {
            Item::Message(message) => return self.message(message, sink),
            Item::Scalar(scalar) => *scalar,
        };
        let (negative, magnitude) = match Value::new(field.kind, scalar) {
            Value::Int(value) => (value < 0, value.unsigned_abs()),
            Value::Uint(value) => (false, value),
            other => return self.non_integer(field, other, sink),
        };
        let fits_double =
            || magnitude.leading_zeros() + magnitude.trailing_zeros() >= 64 - f64::MANTISSA_DIGITS;
        let bare =
            field.kind.width() == 4 || (self.mapping.unquote_int64_if_possible && fits_double());
        Ok(sink.integer(negative, magnitude, !bare))
    }

    fn non_integer<S: Sink>(
        &self,
        field: &Field,
        value: Value,
        sink: &mut S,
    ) -> Result<S::Value, Error> {
        Ok(match value {
            Value::Bool(value) => sink.boolean(value),
            Value::Float(value) if value.is_finite() => sink.float(value),
            Value::Double(value) if value.is_finite() => sink.double(value),
            Value::Float(value) => sink.word(non_finite(value.into())),
            Value::Double(value) => sink.word(non_finite(value)),
            Value::Enum(number) => {
                let ty = field
                    .enumeration
                    .filter(|_| !self.mapping.use_integers_for_enums);
                match ty.and_then(|ty| ty.name_of(number)) {
                    Some(name) => sink.word(name),
                    None => sink.integer(number < 0, number.unsigned_abs().into(), false),
                }
            }
            Value::String(text) if field.owner().file.proto3 => sink.string(text),
            Value::String(text) => sink.string(utf8(text)?.as_bytes()),
            Value::Bytes(bytes) => sink.base64(bytes),
            Value::Int(_) | Value::Uint(_) => unreachable!("no integer"),
        })
    }

    #[inline(never)]
    fn well_known<S: Sink>(&self, view: View, sink: &mut S) -> Result<S::Value, Error> {
        if let Some(field) = wrapped(view.ty()) {
            return self.item(field, &view.get(field), sink);
        }
        if let Some(time) = Time::of(view.ty()) {
            let [seconds, nanos] = [0, 1].map(|index| match view.get(&view.ty().fields[index]) {
                Item::Scalar(Scalar::Number(bits)) => bits as i64,
                _ => unreachable!("a number"),
            });
            return Ok(sink.string(time.print(Parts { seconds, nanos })?.as_bytes()));
        }
        let mut object = sink.object();
        if view.fields().next().is_some() {
            let url = any::url(view);
            let ty = any::type_at(url).ok_or_else(|| Error::new(no_type(url)))?;
            let payload = view.payload(ty).map_err(|error| {
                Error::new(format_args!(
                    "the value of the Any {} is invalid: {error}",
                    Quoted(url)
                ))
            })?;
            let anys = self
                .anys
                .checked_sub(1)
                .ok_or_else(|| Error::new(any::too_many()))?;
            let inner = Self { anys, ..*self };
            sink.member(&mut object, Key::Other("@type"), |sink| {
                Ok(sink.string(url.as_bytes()))
            })?;
            if has_own_form(ty) {
                sink.member(&mut object, Key::Other("value"), |sink| {
                    inner.message(&payload, sink)
                })
                .map_err(|error| error.in_field("value"))?;
            } else {
                payload.read(|view| inner.arranged_members(view, &mut object, sink))??;
            }
        }
        Ok(sink.end_object(object))
    }
}

fn non_finite(value: f64) -> &'static str {
    match value {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

fn utf8(text: &[u8]) -> Result<&str, Error> {
    str::from_utf8(text).map_err(|_| Error::new("the string is not valid UTF-8, which JSON needs"))
}

/// A map's key as the key of an object.
pub(super) fn key_text<'a>(field: &Field, key: Scalar<&'a [u8]>) -> Result<Cow<'a, str>, Error> {
    Ok(match Value::new(field.kind, key) {
        Value::String(text) => utf8(text)?.into(),
        Value::Bool(value) => value.to_string().into(),
        Value::Int(value) => value.to_string().into(),
        Value::Uint(value) => value.to_string().into(),
        _ => unreachable!("a kind that keys can have"),
    })
}
