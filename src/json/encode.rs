//! From JSON values to an encoded message, in one pass.

use std::mem::{replace, take};
use std::ops::Range;

use super::describe::key_text;
use super::times::{Parts, Time};
use super::{Error, has_own_form, is_bare, scalars};
use crate::interrupt;
use crate::reflect::Draft;
use crate::schema::{Field, Kind, Label, MessageType};
use crate::syntax::{Given, Level, Pace, Quoted, any, names, no_field, no_type, too_deep};
use crate::wire::{DEFAULT_DEPTH, MAX_DEPTH, Scalar};

#[derive(Clone, Copy, Debug)]
pub struct ParseOptions {
    /// Skips keys and enum names that the schema does not have.
    pub ignore_unknown_fields: bool,
    pub max_depth: u16,
}

impl Default for ParseOptions {
    fn default() -> Self {
        Self {
            ignore_unknown_fields: false,
            max_depth: DEFAULT_DEPTH,
        }
    }
}

/// A scalar, or the start of an object or an array.
#[derive(Clone, Copy)]
pub enum Token<'a> {
    Null,
    Bool(bool),
    /// A number as it is spelled.
    Number(&'a [u8]),
    Integer(i128),
    Float(f64),
    String(&'a str),
    /// A string that only a bytes field takes.
    Base64(&'a [u8]),
    Object,
    Array,
}

/// A cursor in JSON values. A clone reads on from the same place.
pub trait Source: Clone {
    type Object;
    type Array;

    /// The value at the cursor. Called once for each.
    fn token(&mut self) -> Result<Token<'_>, Error>;
    /// Enters the object that was the last token.
    fn object(&mut self) -> Result<Self::Object, Error>;
    /// The next key, with the cursor moved to its value.
    fn key(&mut self, object: &mut Self::Object) -> Result<Option<Token<'_>>, Error>;
    /// Enters the array that was the last token.
    fn array(&mut self) -> Self::Array;
    /// Moves the cursor to the next element, if there is one.
    fn element(&mut self, array: &mut Self::Array) -> Result<bool, Error>;
}

/// A step of a walk through a message's singular submessages.
#[derive(Clone, Copy)]
pub enum Step {
    Enter(&'static Field),
    Clear(&'static Field),
    Leave,
}

/// What JSON does to a message: first `steps`, then a merge of `bytes`. A merge alone could
/// neither clear a field, as `null` does, nor replace a list or a map.
pub struct Encoded {
    pub steps: Vec<Step>,
    pub bytes: Vec<u8>,
}

/// Reads one value as a message of type `ty`. If the target is `fresh`, it needs no steps.
pub fn encode(
    ty: &'static MessageType,
    source: &mut impl Source,
    draft: Draft,
    options: &ParseOptions,
    fresh: bool,
) -> Result<Encoded, Error> {
    let mut encoder = Encoder {
        draft,
        pace: Pace::default(),
        skipped: 0,
        steps: Vec::new(),
        keys: Vec::new(),
        key_bytes: Vec::new(),
        lenient: options.ignore_unknown_fields,
        max_depth: options.max_depth.min(MAX_DEPTH),
    };
    encoder.root(ty, source, Level::root(encoder.max_depth, fresh))?;
    Ok(Encoded {
        steps: encoder.steps,
        bytes: encoder.draft.finish(ty, fresh)?,
    })
}

struct Encoder {
    draft: Draft,
    pace: Pace,
    /// How many values were passed over.
    skipped: usize,
    steps: Vec<Step>,
    /// The keys of the maps that are open: a number, or a range of `key_bytes`.
    keys: Vec<Scalar<Range<usize>>>,
    key_bytes: Vec<u8>,
    lenient: bool,
    max_depth: u16,
}

type Done = Result<(), Error>;

/// What became of a value.
#[derive(PartialEq)]
enum Outcome {
    Written,
    Null,
    /// It was an unknown enum name.
    Ignored,
}

impl Encoder {
    fn root(&mut self, ty: &'static MessageType, source: &mut impl Source, level: Level) -> Done {
        match source.token()? {
            token if is_bare(ty) => self.bare(ty, token, level),
            Token::Object => self.object(ty, source, level),
            other => Err(other.instead_of(format_args!("an object for {}", ty.full_name))),
        }
    }

    #[inline]
    fn object(&mut self, ty: &'static MessageType, source: &mut impl Source, level: Level) -> Done {
        match any::is_any(ty) {
            true => self.any(ty, source, level),
            false => self.members(ty, source, level, false),
        }
    }

    /// Reads an object's members as fields. If `packed`, one of them is the `@type` of an `Any`.
    fn members(
        &mut self,
        ty: &'static MessageType,
        source: &mut impl Source,
        level: Level,
        mut packed: bool,
    ) -> Done {
        let (mut named, mut set, mut next) = (Given::default(), Given::default(), 0);
        let mut object = source.object()?;
        while let Some(key) = source.key(&mut object)? {
            let Token::String(key) = key else {
                return Err(key.instead_of("a field name"));
            };
            let found = names::search(ty.fields, &mut next, |field| field.json_name == key);
            let found = found.map(|field| (field, field.json_name));
            let found = found.or_else(|| {
                ty.field_named(key.as_bytes())
                    .map(|field| (field, field.name))
            });
            let Some((field, key)) = found else {
                match key {
                    "@type" if take(&mut packed) => {}
                    _ if self.lenient => {}
                    _ if key.contains('_') => {
                        return Err(Error::new(no_field(ty, key, |field| field.name)));
                    }
                    _ => return Err(Error::new(no_field(ty, key, |field| field.json_name))),
                }
                self.skip(source, level)?;
                continue;
            };
            if named.has(field) {
                return Err(given_twice(key));
            }
            named.add(field);
            let outcome = self
                .field(field, source, level)
                .map_err(|error| error.in_field(key))?;
            if field.oneof.is_some() && outcome == Outcome::Written {
                if let Some(rival) = set.rival(field) {
                    let message = format!(
                        "{key} and {} are both set, but their oneof takes one",
                        rival.json_name
                    );
                    return Err(Error::new(message));
                }
                set.add(field);
            }
        }
        Ok(())
    }

    #[inline(always)] // "read JSON"
    fn field(
        &mut self,
        field: &'static Field,
        source: &mut impl Source,
        level: Level,
    ) -> Result<Outcome, Error> {
        let singular = matches!(field.label, Label::Implicit | Label::Optional);
        let outcome = match singular {
            true => self.value(field, source, level)?,
            false => self.collection(field, source, level)?,
        };
        if !level.fresh && (!singular || outcome == Outcome::Null) {
            self.steps.push(Step::Clear(field));
        }
        Ok(outcome)
    }

    fn collection(
        &mut self,
        field: &'static Field,
        source: &mut impl Source,
        mut level: Level,
    ) -> Result<Outcome, Error> {
        level.fresh = true;
        match (source.token()?, field.label) {
            (Token::Null, _) => return Ok(Outcome::Null),
            (Token::Object, Label::Map) => self.map(field, source, level)?,
            (Token::Array, Label::Repeated) => {
                let (mut array, mut index) = (source.array(), 0);
                while source.element(&mut array)? {
                    self.element(field, source, level)
                        .map_err(|error| error.in_element(index))?;
                    index += 1;
                    self.pace.reach(self.draft.size());
                }
            }
            (other, Label::Map) => return Err(other.instead_of("an object")),
            (other, _) => return Err(other.instead_of("an array")),
        }
        Ok(Outcome::Written)
    }

    #[inline(always)] // "read JSON"
    fn element(
        &mut self,
        field: &'static Field,
        source: &mut impl Source,
        level: Level,
    ) -> Result<Outcome, Error> {
        match self.value(field, source, level)? {
            Outcome::Null => Err(Error::new("a list or a map cannot hold null")),
            outcome => Ok(outcome),
        }
    }

    #[inline(always)] // "read JSON"
    fn value(
        &mut self,
        field: &'static Field,
        source: &mut impl Source,
        level: Level,
    ) -> Result<Outcome, Error> {
        let (token, ty) = match (source.token()?, field.message) {
            (Token::Null, _) => return Ok(Outcome::Null),
            (token, None) => return self.scalar(field, token, level),
            (token, Some(ty)) => (token, ty),
        };
        let mark = self.draft.open(field);
        let done = match token {
            _ if is_bare(ty) => level.descend(level.fresh, |level| self.bare(ty, token, level)),
            Token::Object => {
                self.step(level, Step::Enter(field));
                let done = level.descend(level.fresh, |level| self.object(ty, source, level));
                self.step(level, Step::Leave);
                done
            }
            _ => return Err(token.instead_of("an object")),
        };
        done.ok_or_else(|| self.too_deep())??;
        self.draft.close(mark);
        Ok(Outcome::Written)
    }

    #[inline]
    fn step(&mut self, level: Level, step: Step) {
        if !level.fresh {
            self.steps.push(step);
        }
    }

    /// Reads a message that JSON has as one scalar.
    #[inline(never)]
    fn bare(&mut self, ty: &MessageType, token: Token, level: Level) -> Done {
        let Some(time) = Time::of(ty) else {
            return self.scalar(&ty.fields[0], token, level).map(drop);
        };
        let Parts { seconds, nanos } = time.parse(token)?;
        for (field, value) in ty.fields.iter().zip([seconds, nanos]) {
            self.scalar(field, Token::Integer(value.into()), level)?;
        }
        Ok(())
    }

    #[inline(always)] // "read JSON"
    fn scalar(&mut self, field: &Field, token: Token, level: Level) -> Result<Outcome, Error> {
        match (field.kind, token) {
            (Kind::String | Kind::Bytes, Token::String("")) if level.omits_zero(field) => {}
            (Kind::String, Token::String(text)) => self.draft.bytes(field, text.as_bytes()),
            (Kind::Bytes, Token::String(text)) => self.base64(field, text.as_bytes())?,
            (Kind::Bytes, Token::Base64(text)) => self.base64(field, text)?,
            (Kind::String | Kind::Bytes, _) => return Err(token.instead_of("a string")),
            _ => match scalars::number(field, token, self.lenient)? {
                None => return Ok(Outcome::Ignored),
                Some(0) if level.omits_zero(field) => {}
                Some(bits) => self.draft.number(field, bits),
            },
        }
        Ok(Outcome::Written)
    }

    fn base64(&mut self, field: &Field, text: &[u8]) -> Done {
        let mark = self.draft.open(field);
        scalars::base64(text, self.draft.tail())?;
        self.draft.close(mark);
        Ok(())
    }

    #[inline(never)]
    fn map(&mut self, field: &'static Field, source: &mut impl Source, level: Level) -> Done {
        let (key_field, first, first_byte) =
            (field.map_key(), self.keys.len(), self.key_bytes.len());
        let mut object = source.object()?;
        while let Some(token) = source.key(&mut object)? {
            self.pace.reach(self.draft.size());
            let mark = self.draft.open(field);
            let key = match (key_field.kind, token) {
                (Kind::String, Token::String(text)) => {
                    self.draft.bytes(key_field, text.as_bytes());
                    self.key_bytes.extend_from_slice(text.as_bytes());
                    Scalar::Bytes(self.key_bytes.len() - text.len()..self.key_bytes.len())
                }
                (Kind::String, _) => return Err(token.instead_of("a string as the key")),
                _ => {
                    let bits = scalars::key(key_field, token)?;
                    self.draft.number(key_field, bits);
                    Scalar::Number(bits)
                }
            };
            let outcome =
                level.descend(true, |level| self.element(field.map_value(), source, level));
            match outcome.ok_or_else(|| self.too_deep())? {
                Ok(Outcome::Written) => self.draft.close(mark),
                Ok(_) => self.draft.abandon(mark),
                Err(error) => {
                    return Err(
                        error.in_entry(&key_text(key_field, stored(&key, &self.key_bytes))?)
                    );
                }
            }
            self.keys.push(key);
        }
        let (keys, bytes) = (&mut self.keys[first..], &self.key_bytes);
        keys.sort_unstable_by_key(|key| match stored(key, bytes) {
            Scalar::Number(bits) => (bits, &[][..]),
            Scalar::Bytes(text) => (0, text),
        });
        if let Some(pair) = keys
            .windows(2)
            .find(|pair| stored(&pair[0], bytes) == stored(&pair[1], bytes))
        {
            return Err(given_twice(&key_text(key_field, stored(&pair[0], bytes))?));
        }
        self.keys.truncate(first);
        self.key_bytes.truncate(first_byte);
        Ok(())
    }

    #[inline(never)]
    fn any(&mut self, any: &MessageType, source: &mut impl Source, level: Level) -> Done {
        let Some(url) = self.type_url(&mut source.clone(), level)? else {
            let mut object = source.object()?;
            return match source.key(&mut object)? {
                None => Ok(()),
                Some(_) => Err(Error::new("an Any needs the key \"@type\"")),
            };
        };
        let ty = any::type_at(&url).filter(|_| url.contains('/'));
        let ty = ty.ok_or_else(|| Error::new(no_type(&url)))?;
        let outer = take(&mut self.draft);
        let done = level.unpack(self.max_depth, |level| match has_own_form(ty) {
            true => self.any_value(ty, source, level),
            false => self.members(ty, source, level, true),
        });
        done.map_err(Error::new)??;
        let payload = replace(&mut self.draft, outer);
        Ok(self.draft.pack(any, &url, (ty, payload), level.fresh)?)
    }

    /// Looks ahead for the `@type` of an object, which need not be its first key.
    fn type_url(
        &mut self,
        source: &mut impl Source,
        level: Level,
    ) -> Result<Option<String>, Error> {
        let mut object = source.object()?;
        while let Some(key) = source.key(&mut object)? {
            if let Token::String("@type") = key {
                return match source.token()? {
                    Token::String(url) => Ok(Some(url.into())),
                    other => Err(other.instead_of("a string for \"@type\"")),
                };
            }
            self.skip(source, level.unlimited())?;
        }
        Ok(None)
    }

    /// Reads the object of an `Any` that has its payload under the key `value`.
    fn any_value(
        &mut self,
        ty: &'static MessageType,
        source: &mut impl Source,
        level: Level,
    ) -> Done {
        let (mut object, mut typed, mut filled) = (source.object()?, false, false);
        while let Some(key) = source.key(&mut object)? {
            match key {
                Token::String("value") if !replace(&mut filled, true) => {
                    self.root(ty, source, level)
                        .map_err(|error| error.in_field("value"))?;
                }
                Token::String("@type") if !replace(&mut typed, true) => self.skip(source, level)?,
                Token::String(key @ ("value" | "@type")) => return Err(given_twice(key)),
                _ if self.lenient => self.skip(source, level)?,
                _ => return Err(key.instead_of("the key \"value\"")),
            }
        }
        match filled {
            true => Ok(()),
            false => Err(Error::new(format_args!(
                "an Any of {} needs the key \"value\"",
                ty.full_name
            ))),
        }
    }

    fn skip(&mut self, source: &mut impl Source, level: Level) -> Done {
        self.skipped += 1;
        interrupt::check_at(self.skipped);
        let is_object = match source.token()? {
            Token::Object => true,
            Token::Array => false,
            _ => return Ok(()),
        };
        let skipped = level.descend(true, |level| {
            if is_object {
                let mut object = source.object()?;
                while source.key(&mut object)?.is_some() {
                    self.skip(source, level)?;
                }
            } else {
                let mut array = source.array();
                while source.element(&mut array)? {
                    self.skip(source, level)?;
                }
            }
            Ok(())
        });
        skipped.ok_or_else(|| self.too_deep())?
    }

    #[cold]
    fn too_deep(&self) -> Error {
        Error::new(too_deep(self.max_depth))
    }
}

fn stored<'a>(key: &Scalar<Range<usize>>, bytes: &'a [u8]) -> Scalar<&'a [u8]> {
    match key {
        Scalar::Number(bits) => Scalar::Number(*bits),
        Scalar::Bytes(range) => Scalar::Bytes(&bytes[range.clone()]),
    }
}

#[cold]
fn given_twice(key: &str) -> Error {
    Error::new(format_args!("{} is given twice", Quoted(key)))
}
