//! Messages as text, character for character as `google.protobuf.text_format` writes them.

use super::escape::put_contents;
use super::lexer::is_type_url;
use crate::reflect::{Contents, Draft, Item, Snapshot, Value, View};
use crate::schema::{Field, Kind, Label};
use crate::syntax::names::WIDTH;
use crate::syntax::order::{Entries, sort_entries};
use crate::syntax::output::Output;
use crate::syntax::{Pace, any, names};
use crate::wire::{DEFAULT_DEPTH, Depth, EncodeError, Payload, Scalar, WireType, records};

/// Google's options, under Google's names.
#[derive(Clone, Copy, Debug)]
pub struct PrintOptions {
    pub as_utf8: bool,
    pub as_one_line: bool,
    pub use_short_repeated_primitives: bool,
    pub pointy_brackets: bool,
    pub use_index_order: bool,
    pub use_field_number: bool,
    pub print_unknown_fields: bool,
    pub force_colon: bool,
    pub indent: u16,
}

impl Default for PrintOptions {
    fn default() -> Self {
        Self {
            as_utf8: true,
            as_one_line: false,
            use_short_repeated_primitives: false,
            pointy_brackets: false,
            use_index_order: false,
            use_field_number: false,
            print_unknown_fields: false,
            force_colon: false,
            indent: 0,
        }
    }
}

/// Given a message and its indentation, may return text to stand for its fields.
pub type Formatter<'a> = &'a mut dyn FnMut(&Snapshot, usize) -> Option<String>;

type Printed = Result<(), EncodeError>;

pub fn print(message: &Snapshot, options: &PrintOptions) -> Result<String, EncodeError> {
    let mut printer = Printer::new(options, None);
    printer.root(message)?;
    Ok(String::from_utf8(printer.finish(true)).expect("only UTF-8 is written"))
}

pub struct Printer<'a> {
    out: Vec<u8>,
    options: PrintOptions,
    formatter: Option<Formatter<'a>>,
    indent: usize,
    /// What each level adds to `indent`, and what ends a field.
    step: usize,
    end: u8,
    /// How many more `Any`s may be expanded inside each other, and still be parsed.
    anys: u16,
    /// Up to this indentation, [`Self::head`] may take its shortcut: none, with unusual options.
    plain_below: usize,
    pace: Pace,
}

/// The deepest indentation that is written in one piece with the rest of a line's head.
const INDENT: usize = 48;

impl<'a> Printer<'a> {
    pub fn new(options: &PrintOptions, formatter: Option<Formatter<'a>>) -> Self {
        let (step, end) = if options.as_one_line {
            (0, b' ')
        } else {
            (2, b'\n')
        };
        Self {
            out: Vec::new(),
            options: *options,
            formatter,
            indent: options.indent.into(),
            step,
            end,
            anys: any::MAX_NESTED,
            plain_below: match options.use_field_number || options.force_colon {
                true => 0,
                false => INDENT,
            },
            pace: Pace::default(),
        }
    }

    /// The text, in UTF-8. With `trim`, one line has no space at its end.
    pub fn finish(mut self, trim: bool) -> Vec<u8> {
        if trim && self.options.as_one_line {
            self.out.truncate(self.out.trim_ascii_end().len());
        }
        self.out
    }

    /// Writes the fields of a whole message.
    pub fn root(&mut self, message: &Snapshot) -> Printed {
        self.out.reserve(message.span.len() * 5 + 128);
        self.message(message)
    }

    #[inline(always)] // "write text"
    fn message(&mut self, message: &Snapshot) -> Printed {
        if self.formatter.is_some() && self.formatted(message) || message.span.is_empty() {
            return Ok(());
        }
        message.read(|view| self.fields(view))?
    }

    #[cold]
    fn formatted(&mut self, message: &Snapshot) -> bool {
        let text = self
            .formatter
            .as_mut()
            .and_then(|formatter| formatter(message, self.indent));
        let Some(text) = text else { return false };
        self.out.put_spaces(self.indent);
        self.out.put(&text);
        self.out.push(self.end);
        true
    }

    #[inline]
    fn fields(&mut self, view: View) -> Printed {
        if any::is_any(view.ty()) && self.expanded(view)? {
            return Ok(());
        }
        if self.options.use_index_order {
            self.fields_as_declared(view)?;
        } else {
            view.try_each(
                #[inline(always)] // "write text"
                |field, contents| self.all_values(view, field, contents),
            )?;
        }
        if self.options.print_unknown_fields {
            self.unknown(view.unknown(), Depth::MAX, DEFAULT_DEPTH)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn fields_as_declared(&mut self, view: View) -> Printed {
        let mut fields: Vec<_> = view.fields().collect();
        fields.sort_unstable_by_key(|field| field.id);
        fields
            .iter()
            .try_for_each(|field| self.all_values(view, field, view.contents(field)))
    }

    #[inline(always)] // "write text"
    fn all_values(&mut self, view: View, field: &'static Field, contents: Contents) -> Printed {
        match contents {
            Contents::One(item) => self.field(field, &item),
            Contents::Many => self.list(view, field),
            Contents::Map => self.map(view, field),
        }
    }

    #[inline(never)]
    fn list(&mut self, view: View, field: &Field) -> Printed {
        if self.options.use_short_repeated_primitives && field.kind.is_number() {
            return self.short_list(view, field);
        }
        for item in view.items(field) {
            self.pace.reach(self.out.len());
            self.field(field, &item)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn short_list(&mut self, view: View, field: &Field) -> Printed {
        self.head(field, *b"[   ", 1);
        for item in view.items(field) {
            self.pace.reach(self.out.len());
            self.value(field, &item)?;
            self.out.put(", ");
        }
        self.out.truncate(self.out.len() - 2);
        self.out.extend_from_slice(&[b']', self.end]);
        Ok(())
    }

    /// An entry is printed as a message would be, so a zero key or value is left out.
    #[inline(never)]
    fn map(&mut self, view: View, field: &'static Field) -> Printed {
        let mut entries = Entries::new();
        sort_entries(view, field, &mut entries);
        let (key_field, value_field) = (field.map_key(), field.map_value());
        for (key, value) in &entries {
            self.pace.reach(self.out.len());
            let key = Item::Scalar(*key);
            let parts = [(key_field, &key), (value_field, value)];
            self.open(field);
            if self.formatter.is_none() || !self.formatted(&entry(field, parts)?) {
                for (part, item) in parts {
                    let zero = matches!(item, Item::Scalar(Scalar::Number(0) | Scalar::Bytes([])));
                    if !zero || part.label != Label::Implicit {
                        self.field(part, item)?;
                    }
                }
            }
            self.close_line();
        }
        Ok(())
    }

    /// Writes one value of a field, with its name.
    #[inline(always)] // "write text"
    pub fn field(&mut self, field: &Field, item: &Item) -> Printed {
        match item {
            Item::Scalar(Scalar::Number(bits)) => self.number_field(field, *bits),
            Item::Scalar(Scalar::Bytes(bytes)) => self.string_field(field, bytes),
            Item::Message(message) => return self.message_field(field, message),
        }
        Ok(())
    }

    #[inline(always)] // "write text"
    fn number_field(&mut self, field: &Field, bits: u64) {
        let integer = matches!(field.kind, Kind::Int32 | Kind::Int64);
        if integer && bits < 100 {
            let (tens, ones) = (b'0' + bits as u8 / 10, b'0' + bits as u8 % 10);
            let (start, len) = match bits {
                ..10 => ([ones, self.end, 0, 0], 2),
                _ => ([tens, ones, self.end, 0], 3),
            };
            return self.head(field, start, len);
        }
        self.head(field, [0; 4], 0);
        match integer {
            true => self.out.put_signed(bits as i64),
            false => self.scalar(field, Scalar::Number(bits)),
        }
        self.out.push(self.end);
    }

    #[inline(never)]
    fn string_field(&mut self, field: &Field, bytes: &[u8]) {
        self.head(field, *b"\"   ", 1);
        let keep_utf8 = self.options.as_utf8 && field.kind == Kind::String;
        put_contents(&mut self.out, bytes, keep_utf8);
        self.out.extend_from_slice(&[b'"', self.end]);
    }

    #[inline(never)]
    fn message_field(&mut self, field: &Field, message: &Snapshot) -> Printed {
        self.open(field);
        self.message(message)?;
        self.close_line();
        Ok(())
    }

    /// Writes a line up to its value, and the first `len` bytes of `start`, with one look at the
    /// room that is left.
    #[inline(always)] // "write text"
    fn head(&mut self, field: &Field, start: [u8; 4], len: usize) {
        let (name, indent) = (names::declared(field), self.indent);
        if indent >= self.plain_below.min(INDENT) || name.text.len() > WIDTH {
            return self.unusual_head(field, &start[..len]);
        }
        let before = self.out.len();
        self.out.extend_from_slice(&[b' '; INDENT + WIDTH + 16]);
        let line: &mut [u8; INDENT + WIDTH + 16] = self.out.last_chunk_mut().expect("a line");
        line[indent..][..WIDTH].copy_from_slice(&name.padded);
        let at = indent + name.text.len();
        let colon = usize::from(field.kind != Kind::Message);
        line[at] = b':';
        line[at + colon] = b' ';
        line[at + colon + 1..][..4].copy_from_slice(&start);
        self.out.truncate(before + at + colon + 1 + len);
    }

    #[inline(never)]
    fn unusual_head(&mut self, field: &Field, start: &[u8]) {
        self.out.put_spaces(self.indent);
        match self.options.use_field_number {
            true => self.out.put_unsigned(field.number.into()),
            false => self.out.put(field.name),
        }
        match field.kind != Kind::Message || self.options.force_colon {
            true => self.out.put(": "),
            false => self.out.push(b' '),
        }
        self.out.extend_from_slice(start);
    }

    #[inline]
    fn brackets(&self) -> [u8; 2] {
        match self.options.pointy_brackets {
            true => *b"<>",
            false => *b"{}",
        }
    }

    /// Writes the line that starts a submessage.
    #[inline(always)] // "write text"
    fn open(&mut self, field: &Field) {
        self.head(field, [self.brackets()[0], self.end, 0, 0], 2);
        self.indent += self.step;
    }

    #[inline(always)] // "write text"
    fn close_line(&mut self) {
        self.outdent();
        let line = [self.brackets()[1], self.end];
        self.out.extend_from_slice(&line);
    }

    #[inline]
    fn outdent(&mut self) {
        self.indent -= self.step;
        if !self.options.as_one_line {
            self.out.put_spaces(self.indent);
        }
    }

    /// Writes one value of a field.
    pub fn value(&mut self, field: &Field, item: &Item) -> Printed {
        match item {
            Item::Scalar(scalar) => self.scalar(field, *scalar),
            Item::Message(message) => {
                let [opener, closer] = self.brackets();
                self.out.extend_from_slice(&[opener, self.end]);
                self.indent += self.step;
                self.message(message)?;
                self.outdent();
                self.out.push(closer);
            }
        }
        Ok(())
    }

    fn scalar(&mut self, field: &Field, scalar: Scalar<&[u8]>) {
        let out = &mut self.out;
        match Value::new(field.kind, scalar) {
            Value::Bool(true) => out.put("true"),
            Value::Bool(false) => out.put("false"),
            Value::Int(value) => out.put_signed(value),
            Value::Uint(value) => out.put_unsigned(value),
            Value::Float(value) => out.put_float(value),
            Value::Double(value) => out.put_double(value),
            Value::Enum(number) => match field.enumeration.and_then(|ty| ty.name_of(number)) {
                Some(name) => out.put(name),
                None => out.put_signed(number.into()),
            },
            Value::String(text) => put_quoted(out, text, self.options.as_utf8),
            Value::Bytes(bytes) => put_quoted(out, bytes, false),
        }
    }

    /// Writes an `Any` as the message that it holds, if that would be read back without loss.
    #[inline(never)]
    fn expanded(&mut self, view: View) -> Result<bool, EncodeError> {
        let url = any::url(view);
        let ty = any::type_at(url).filter(|_| self.anys > 0 && is_type_url(url));
        let Some(payload) = ty.and_then(|ty| view.payload(ty).ok()) else {
            return Ok(false);
        };
        if !self.options.print_unknown_fields && payload.first_unknown().is_some() {
            return Ok(false);
        }
        self.out.put_spaces(self.indent);
        self.out.push(b'[');
        self.out.put(url);
        self.out.put(if self.options.force_colon {
            "]: "
        } else {
            "] "
        });
        self.anys -= 1;
        self.value(&view.ty().fields[1], &Item::Message(payload))?;
        self.anys += 1;
        self.out.push(self.end);
        Ok(true)
    }

    /// Bytes that are whole records are shown as a message, `guesses` levels down at most.
    #[inline(never)]
    fn unknown(&mut self, bytes: &[u8], depth: Depth, guesses: u16) -> Printed {
        let is_message = |bytes: &[u8]| {
            records(bytes)
                .map(|record| record.encoded.len())
                .sum::<usize>()
                == bytes.len()
        };
        for record in records(bytes) {
            self.pace.reach(self.out.len());
            self.out.put_spaces(self.indent);
            self.out.put_unsigned(record.number.into());
            let group = record.wire_type == WireType::START_GROUP;
            match record.payload {
                Payload::Bytes(inner) if group || (guesses > 0 && is_message(inner)) => {
                    self.out.extend_from_slice(&[b' ', b'{', self.end]);
                    self.indent += self.step;
                    let guesses = guesses.saturating_sub(1);
                    let printed = depth.descend(|depth| self.unknown(inner, depth, guesses));
                    printed.ok_or(EncodeError::TooDeep)??;
                    self.outdent();
                    self.out.push(b'}');
                }
                Payload::Bytes(bytes) => {
                    self.out.put(": ");
                    put_quoted(&mut self.out, bytes, false);
                }
                Payload::Number(number) => {
                    self.out.put(": ");
                    self.out.put_unsigned(number);
                }
            }
            self.out.push(self.end);
        }
        Ok(())
    }
}

fn put_quoted(out: &mut Vec<u8>, bytes: &[u8], keep_utf8: bool) {
    out.push(b'"');
    put_contents(out, bytes, keep_utf8);
    out.push(b'"');
}

/// A map entry as a message of its own, to show to a [`Formatter`].
#[cold]
fn entry(map: &Field, parts: [(&Field, &Item); 2]) -> Result<Snapshot, EncodeError> {
    let mut draft = Draft::default();
    for (field, item) in parts {
        match item {
            Item::Scalar(Scalar::Number(bits)) => draft.number(field, *bits),
            Item::Scalar(Scalar::Bytes(bytes)) => draft.bytes(field, bytes),
            Item::Message(message) => draft.bytes(field, &message.span),
        }
    }
    Ok(Snapshot::new(
        map.message_type(),
        Draft::span(draft.finish(map.message_type(), false)?),
    ))
}
