//! JSON text, laid out as Python's `json.dumps` does.

use super::{Error, Key, Mapping, Sink, describe};
use crate::reflect::Snapshot;
use crate::syntax::Pace;
use crate::syntax::names;
use crate::syntax::output::{Output, all_bytes};

#[derive(Clone, Debug)]
pub struct PrintOptions {
    pub mapping: Mapping,
    /// What each level is indented by. With `None`, all is on one line.
    pub indent: Option<String>,
    /// Escapes every character beyond ASCII.
    pub ensure_ascii: bool,
}

impl Default for PrintOptions {
    fn default() -> Self {
        Self {
            mapping: Mapping::default(),
            indent: Some("  ".into()),
            ensure_ascii: true,
        }
    }
}

pub fn print(message: &Snapshot, options: &PrintOptions) -> Result<String, Error> {
    print_utf8(message, options).map(|text| String::from_utf8(text).expect("only UTF-8 is written"))
}

/// As [`print`], for a caller that decodes the text itself.
pub fn print_utf8(message: &Snapshot, options: &PrintOptions) -> Result<Vec<u8>, Error> {
    let unit = options.indent.as_deref();
    let mut writer = Writer {
        out: Vec::with_capacity(message.span.len() * 8 + 128),
        unit,
        spaces: unit
            .filter(|unit| unit.bytes().all(|byte| byte == b' '))
            .map(str::len),
        level: 0,
        pace: Pace::default(),
        ensure_ascii: options.ensure_ascii,
    };
    describe(message, options.mapping, &mut writer)?;
    Ok(writer.out)
}

struct Writer<'a> {
    out: Vec<u8>,
    unit: Option<&'a str>,
    /// The length of `unit`, if it is all spaces.
    spaces: Option<usize>,
    level: usize,
    pace: Pace,
    ensure_ascii: bool,
}

const NEW_LINE: [u8; 32] = {
    let mut line = [b' '; 32];
    line[0] = b'\n';
    line
};

impl Writer<'_> {
    /// Starts a line, if there are lines; if not, writes `instead`.
    #[inline]
    fn new_line(&mut self, instead: &str) {
        match (self.spaces.map(|spaces| spaces * self.level + 1), self.unit) {
            (Some(len @ ..=32), _) => self.out.put_start(&NEW_LINE, len),
            (_, Some(unit)) => self.long_line(unit),
            (_, None) => self.out.put(instead),
        }
    }

    #[inline(never)]
    fn long_line(&mut self, unit: &str) {
        self.out.push(b'\n');
        match self.spaces {
            Some(width) => self.out.put_spaces(width * self.level),
            None => (0..self.level).for_each(|_| self.out.put(unit)),
        }
    }

    #[inline]
    fn open(&mut self, bracket: u8) -> bool {
        self.out.push(bracket);
        self.level += 1;
        false
    }

    #[inline]
    fn separate(&mut self, filled: &mut bool) {
        if std::mem::replace(filled, true) {
            self.out.push(b',');
            self.new_line(" ");
        } else {
            self.new_line("");
        }
    }

    #[inline]
    fn close(&mut self, bracket: u8, filled: bool) {
        self.level -= 1;
        if filled {
            self.new_line("");
        }
        self.out.push(bracket);
    }

    #[inline]
    fn quoted(&mut self, contents: impl FnOnce(&mut Vec<u8>)) {
        self.out.push(b'"');
        contents(&mut self.out);
        self.out.push(b'"');
    }
}

/// An object or an array is whether it has anything in it yet.
impl Sink for Writer<'_> {
    type Value = ();
    type Object = bool;
    type Array = bool;

    #[inline]
    fn object(&mut self) -> bool {
        self.open(b'{')
    }

    #[inline]
    fn member(
        &mut self,
        object: &mut bool,
        key: Key,
        value: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.separate(object);
        self.out.push(b'"');
        match key {
            Key::JsonName(field) => self.out.put_name(names::json(field)),
            Key::DeclaredName(field) => self.out.put_name(names::declared(field)),
            Key::Other(text) => {
                self.pace.reach(self.out.len());
                put_contents(&mut self.out, text.as_bytes(), self.ensure_ascii);
            }
        }
        self.out.put_start(b"\":  ", 3);
        value(self)
    }

    #[inline]
    fn end_object(&mut self, object: bool) {
        self.close(b'}', object);
    }

    #[inline]
    fn array(&mut self) -> bool {
        self.open(b'[')
    }

    #[inline]
    fn element(
        &mut self,
        array: &mut bool,
        value: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.pace.reach(self.out.len());
        self.separate(array);
        value(self)
    }

    #[inline]
    fn end_array(&mut self, array: bool) -> Result<(), Error> {
        self.close(b']', array);
        Ok(())
    }

    fn boolean(&mut self, value: bool) {
        self.out.put(if value { "true" } else { "false" });
    }

    #[inline]
    fn integer(&mut self, negative: bool, magnitude: u64, quoted: bool) {
        self.out.put_start(b"\"", quoted.into());
        self.out.put_start(b"-", negative.into());
        self.out.put_unsigned(magnitude);
        self.out.put_start(b"\"", quoted.into());
    }

    fn float(&mut self, value: f32) {
        self.out.put_float(value);
    }

    fn double(&mut self, value: f64) {
        self.out.put_double(value);
    }

    fn word(&mut self, word: &'static str) {
        self.quoted(|out| out.put(word));
    }

    fn string(&mut self, text: &[u8]) {
        let ensure_ascii = self.ensure_ascii;
        self.quoted(|out| put_contents(out, text, ensure_ascii));
    }

    fn base64(&mut self, bytes: &[u8]) {
        self.quoted(|out| base64_simd::STANDARD.encode_append(bytes, out));
    }
}

fn put_contents(out: &mut Vec<u8>, text: &[u8], ensure_ascii: bool) {
    let last = if ensure_ascii { b'~' } else { u8::MAX };
    let is_plain = |byte: u8| (byte >= b' ') & (byte <= last) & (byte != b'"') & (byte != b'\\');
    if all_bytes(text, is_plain) {
        return out.extend_from_slice(text);
    }
    let mut rest = simdutf8::basic::from_utf8(text).expect("valid UTF-8");
    loop {
        let (plain, others) =
            rest.split_at(rest.bytes().take_while(|byte| is_plain(*byte)).count());
        out.put(plain);
        let mut others = others.chars();
        match others.next() {
            None => return,
            Some('"') => out.put("\\\""),
            Some('\\') => out.put("\\\\"),
            Some('\n') => out.put("\\n"),
            Some('\r') => out.put("\\r"),
            Some('\t') => out.put("\\t"),
            Some('\x08') => out.put("\\b"),
            Some('\x0c') => out.put("\\f"),
            Some(other) => {
                for unit in other.encode_utf16(&mut [0; 2]) {
                    let digit = |shift: u8| b"0123456789abcdef"[usize::from(*unit >> shift & 15)];
                    out.extend_from_slice(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)]);
                }
            }
        }
        rest = others.as_str();
    }
}
