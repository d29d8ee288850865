//! Text to an encoded message, in one pass.

use std::mem::{replace, take};

use super::Error;
use super::lexer::{Lexer, Parsed, in_name, is_type_url};
use crate::reflect::Draft;
use crate::schema::{Field, Kind, Label, MessageType};
use crate::syntax::any::{is_any, type_at};
use crate::syntax::{Given, Level, Pace, Quoted, names, no_field, no_type, too_deep, without_mark};
use crate::wire::{DEFAULT_DEPTH, MAX_DEPTH, Span};

#[derive(Clone, Copy, Debug)]
pub struct ParseOptions {
    /// Lets a singular field, or a oneof, be given again. The later value counts.
    pub merge: bool,
    /// Skips fields, and enum names, that the schema does not have.
    pub allow_unknown_field: bool,
    /// Skips fields whose name is in brackets.
    pub allow_unknown_extension: bool,
    /// Takes a field's number in place of its name.
    pub allow_field_number: bool,
    pub max_depth: u16,
}

impl Default for ParseOptions {
    fn default() -> Self {
        Self {
            merge: false,
            allow_unknown_field: false,
            allow_unknown_extension: false,
            allow_field_number: false,
            max_depth: DEFAULT_DEPTH,
        }
    }
}

/// The message that `input` describes, as valid bytes.
pub fn parse(ty: &'static MessageType, input: &str, options: &ParseOptions) -> Result<Span, Error> {
    encode(ty, input, options, &[]).map(Draft::span)
}

/// The bytes that merge `input` into a message in which the fields `present` are set.
pub fn encode(
    ty: &'static MessageType,
    input: &str,
    options: &ParseOptions,
    present: &[&Field],
) -> Result<Vec<u8>, Error> {
    let max_depth = options.max_depth.min(MAX_DEPTH);
    let mut parser = Parser {
        lexer: Lexer::new(without_mark(input)),
        draft: Draft::with_capacity(input.len() / 3 + 32),
        pace: Pace::default(),
        entry_is_void: false,
        options: ParseOptions {
            max_depth,
            ..*options
        },
    };
    let mut given = Given::default();
    present.iter().for_each(|field| given.add(field));
    let level = Level::root(max_depth, true);
    parser
        .fields(ty, None, given, level)
        .map_err(|error| *error)?;
    let Parser { lexer, draft, .. } = parser;
    draft
        .finish(ty, present.is_empty())
        .map_err(|error| *lexer.error_at(lexer.at, error.to_string()))
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    draft: Draft,
    pace: Pace,
    /// Whether the open map entry has lost its value, an unknown enum name.
    entry_is_void: bool,
    options: ParseOptions,
}

impl Parser<'_> {
    /// Reads the fields of a message, and its closing bracket. The root has none.
    fn fields(
        &mut self,
        ty: &'static MessageType,
        closer: Option<u8>,
        mut given: Given,
        level: Level,
    ) -> Parsed {
        let mut next = 0;
        loop {
            match closer {
                Some(closer) if self.lexer.eat(closer) => return Ok(()),
                None if self.lexer.rest().is_empty() => return Ok(()),
                _ => {}
            }
            let start = self.lexer.at;
            self.pace.reach(start);
            let field = match self.plain_name(ty, &mut next) {
                Some(field) => Some(field),
                None => self.other_name(ty, closer, &mut given, level)?,
            };
            if let Some(field) = field {
                self.field(field, start, &mut given, level)?;
            }
            if matches!(self.lexer.peek(), b',' | b';') {
                self.lexer.advance(1);
            }
        }
    }

    /// Passes the name of a field, found without first looking for where it ends.
    #[inline]
    fn plain_name(&mut self, ty: &MessageType, next: &mut usize) -> Option<&'static Field> {
        let window = self.lexer.rest().first_chunk()?;
        let field = names::search(ty.fields, next, |field| {
            let name = names::declared(field);
            name.starts(window) && !in_name(window[name.text.len()])
        })?;
        self.lexer.advance(field.name.len());
        Some(field)
    }

    /// Passes any other name. If it is not that of a field, this reads its value too.
    #[inline(never)]
    fn other_name(
        &mut self,
        ty: &'static MessageType,
        closer: Option<u8>,
        given: &mut Given,
        level: Level,
    ) -> Parsed<Option<&'static Field>> {
        let start = self.lexer.at;
        if self.lexer.peek() == b'[' {
            let name = self.lexer.bracketed_name()?;
            if is_any(ty) {
                return self.any(ty, &name, start, given, level).map(|()| None);
            }
            if !self.options.allow_unknown_extension && !self.options.allow_unknown_field {
                let message = format!("{} has no extension {}", ty.full_name, Quoted(&name));
                return Err(self.lexer.error_at(start, message));
            }
            return self.skip_value(level).map(|()| None);
        }
        let name = self.name(closer)?;
        let field = match name.parse() {
            Ok(number) if self.options.allow_field_number => ty.field(number),
            _ => ty.field_named(name.as_bytes()),
        };
        if field.is_none() {
            if !self.options.allow_unknown_field && !ty.reserved_names.contains(&name) {
                return Err(self
                    .lexer
                    .error_at(start, no_field(ty, name, |field| field.name)));
            }
            self.skip_value(level)?;
        }
        Ok(field)
    }

    #[inline]
    fn field(
        &mut self,
        field: &'static Field,
        start: usize,
        given: &mut Given,
        mut level: Level,
    ) -> Parsed {
        let repeated = matches!(field.label, Label::Repeated | Label::Map);
        if !repeated && (given.has(field) || given.rival(field).is_some()) {
            if !self.options.merge {
                return Err(self.given_twice(field, start, given));
            }
            level.fresh = false;
        }
        if !self.lexer.eat(b':') && field.kind != Kind::Message {
            return Err(self
                .lexer
                .expected(format_args!("\":\" after {}", field.name)));
        }
        if repeated && self.lexer.peek() == b'[' {
            return self.list(|parser| parser.value(field, level).map(drop));
        }
        if self.value(field, level)? && !repeated {
            given.add(field);
        }
        Ok(())
    }

    #[cold]
    fn given_twice(&self, field: &Field, start: usize, given: &Given) -> Box<Error> {
        let (ty, name) = (field.owner(), field.name);
        let message = match (given.rival(field), field.oneof) {
            (Some(rival), Some(oneof)) => format!(
                "{name} and {} are both set, but the oneof {}.{} takes one",
                rival.name, ty.full_name, ty.oneofs[oneof].name
            ),
            _ => format!("{}.{name} is set twice, but is not repeated", ty.full_name),
        };
        self.lexer.error_at(start, message)
    }

    #[inline(never)]
    fn list(&mut self, mut element: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        self.lexer.advance(1);
        if self.lexer.eat(b']') {
            return Ok(());
        }
        loop {
            self.pace.reach(self.lexer.at);
            element(self)?;
            if self.lexer.eat(b']') {
                return Ok(());
            }
            if !self.lexer.eat(b',') {
                return Err(self.lexer.expected("\",\" or \"]\""));
            }
        }
    }

    /// Reads one value. False if it leaves the field absent, as a zero without presence does.
    #[inline(always)] // "read text"
    fn value(&mut self, field: &'static Field, level: Level) -> Parsed<bool> {
        if let Some(ty) = field.message {
            let (start, closer) = (self.lexer.at, self.opener(field.name)?);
            let mark = self.draft.open(field);
            let fresh = level.fresh || field.label != Label::Optional;
            level
                .descend(fresh, |level| {
                    self.fields(ty, Some(closer), Given::default(), level)
                })
                .ok_or_else(|| self.too_deep(start))??;
            match ty.is_map_entry && take(&mut self.entry_is_void) {
                true => self.draft.abandon(mark),
                false => self.draft.close(mark),
            }
            return Ok(true);
        }
        if self.options.allow_unknown_field && self.skip_unknown_name(field) {
            return Ok(false);
        }
        let zero = if field.kind.is_number() {
            let bits = self.lexer.number(field)?;
            if bits != 0 || !level.omits_zero(field) {
                self.draft.number(field, bits);
            }
            bits == 0
        } else if let Some(bytes) = self.lexer.plain_string() {
            if !bytes.is_empty() || !level.omits_zero(field) {
                self.draft.bytes(field, bytes);
            }
            bytes.is_empty()
        } else {
            self.escaped_string(field, level)?
        };
        Ok(!zero || field.label != Label::Implicit)
    }

    /// Reads any string, and says whether it is empty.
    #[inline(never)]
    fn escaped_string(&mut self, field: &Field, level: Level) -> Parsed<bool> {
        if !self.lexer.at_string() {
            return Err(self
                .lexer
                .expected(format_args!("a string in quotes for {}", field.name)));
        }
        let (start, mark) = (self.lexer.at, self.draft.open(field));
        self.lexer.strings(self.draft.tail())?;
        let bytes = self.draft.since(mark);
        let checked = field.kind == Kind::String && field.owner().file.proto3;
        if checked && simdutf8::basic::from_utf8(bytes).is_err() {
            let message = format!("the escapes in {} are not valid UTF-8", field.name);
            return Err(self.lexer.error_at(start, message));
        }
        let empty = bytes.is_empty();
        match empty && level.omits_zero(field) {
            true => self.draft.abandon(mark),
            false => self.draft.close(mark),
        }
        Ok(empty)
    }

    /// Passes the bracket that opens a message, and gives the one that will close it.
    #[inline]
    fn opener(&mut self, name: &str) -> Parsed<u8> {
        let closer = match self.lexer.peek() {
            b'{' => b'}',
            b'<' => b'>',
            _ => return Err(self.lexer.expected(format_args!("\"{{\" to open {name}"))),
        };
        self.lexer.advance(1);
        Ok(closer)
    }

    #[cold]
    fn too_deep(&self, start: usize) -> Box<Error> {
        self.lexer.error_at(start, too_deep(self.options.max_depth))
    }

    /// Reads what follows `[url]` in an `Any`.
    fn any(
        &mut self,
        any: &'static MessageType,
        url: &str,
        start: usize,
        given: &mut Given,
        level: Level,
    ) -> Parsed {
        if !is_type_url(url) {
            let message = format!("{} is not of the form domain/type.Name", Quoted(url));
            return Err(self.lexer.error_at(start, message));
        }
        let ty = type_at(url).ok_or_else(|| self.lexer.error_at(start, no_type(url)))?;
        let earlier = any.fields.iter().find(|field| given.has(field));
        if let Some(field) = earlier.filter(|_| !self.options.merge) {
            return Err(self.given_twice(field, start, given));
        }
        any.fields.iter().for_each(|field| given.add(field));
        self.lexer.eat(b':');
        let closer = self.opener(ty.full_name)?;
        let outer = take(&mut self.draft);
        let max_depth = self.options.max_depth;
        level
            .unpack(max_depth, |level| {
                self.fields(ty, Some(closer), Given::default(), level)
            })
            .map_err(|why| self.lexer.error_at(start, why))??;
        let payload = replace(&mut self.draft, outer);
        let packed = self
            .draft
            .pack(any, url, (ty, payload), level.fresh && earlier.is_none());
        packed.map_err(|error| self.lexer.error_at(start, error.to_string()))
    }
}

/// Fields that the schema does not have.
impl<'a> Parser<'a> {
    fn name(&mut self, closer: Option<u8>) -> Parsed<&'a str> {
        match (self.lexer.word(), closer.map(char::from)) {
            ("", None) => Err(self.lexer.expected("a field name")),
            ("", Some(closer)) => Err(self
                .lexer
                .expected(format_args!("a field name or \"{closer}\""))),
            (name, _) => {
                self.lexer.advance(name.len());
                Ok(name)
            }
        }
    }

    /// Passes an enum name that the field's type does not have, if one comes next.
    #[inline(never)]
    fn skip_unknown_name(&mut self, field: &Field) -> bool {
        let Some(ty) = field.enumeration else {
            return false;
        };
        let word = self.lexer.word();
        let is_name = word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
        let unknown = is_name && ty.number_of(word).is_none();
        if unknown {
            self.lexer.advance(word.len());
            self.entry_is_void = field.owner().is_map_entry;
        }
        unknown
    }

    /// Passes what follows a name.
    fn skip_value(&mut self, level: Level) -> Parsed {
        let colon = self.lexer.eat(b':');
        match self.lexer.peek() {
            b'[' => self.list(|parser| parser.skip_element(colon, level)),
            _ => self.skip_element(colon, level),
        }
    }

    fn skip_element(&mut self, may_be_scalar: bool, level: Level) -> Parsed {
        if !may_be_scalar || matches!(self.lexer.peek(), b'{' | b'<') {
            let (start, closer) = (self.lexer.at, self.opener("a message")?);
            let skipped = level.descend(true, |level| self.skip_fields(closer, level));
            return skipped.ok_or_else(|| self.too_deep(start))?;
        }
        if self.lexer.at_string() {
            return self.lexer.strings(&mut Vec::new());
        }
        self.lexer.minus();
        match self.lexer.word().len() {
            0 => return Err(self.lexer.expected("a value")),
            len => self.lexer.advance(len),
        }
        Ok(())
    }

    fn skip_fields(&mut self, closer: u8, level: Level) -> Parsed {
        while !self.lexer.eat(closer) {
            self.pace.reach(self.lexer.at);
            match self.lexer.peek() {
                b'[' => self.lexer.bracketed_name().map(drop)?,
                _ => self.name(Some(closer)).map(drop)?,
            }
            self.skip_value(level)?;
            let _ = self.lexer.eat(b',') || self.lexer.eat(b';');
        }
        Ok(())
    }
}
