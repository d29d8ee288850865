//! The tokens of the text format.

use super::Error;
use super::escape::unescape;
use crate::syntax::{Position, Quoted};

/// Boxed, so that success is cheap to return.
pub type Parsed<T = ()> = Result<T, Box<Error>>;

/// Between calls it stands at the start of a token, or at the end.
pub struct Lexer<'a> {
    text: &'a str,
    pub at: usize,
}

static IN_NAME: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

#[inline]
pub fn in_name(byte: u8) -> bool {
    IN_NAME[usize::from(byte)]
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut lexer = Self { text, at: 0 };
        lexer.advance(0);
        lexer
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte, or 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    /// Moves past a token of this length, and the space and comments after it.
    #[inline]
    pub fn advance(&mut self, len: usize) {
        let bytes = self.text.as_bytes();
        let mut at = self.at + len;
        // The usual gap is one space or newline, then indentation.
        if let Some([b' ' | b'\n', indentation @ ..]) = bytes.get(at..at + 17) {
            let indentation = u128::from_le_bytes(indentation.try_into().expect("16 bytes"));
            at += 1 + (indentation ^ u128::from_le_bytes([b' '; 16])).trailing_zeros() as usize / 8;
        }
        self.at = match bytes.get(at) {
            Some(..=b' ' | b'#') => skip_space(bytes, at),
            _ => at,
        };
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    /// The name or number that comes next, if any, without moving past it.
    #[inline]
    pub fn word(&self) -> &'a str {
        let rest = self.rest();
        let mut len = rest.iter().take_while(|byte| in_name(**byte)).count();
        if let Some(b'0'..=b'9' | b'.') = rest.first() {
            let in_number = |byte: &&u8| in_name(**byte) || matches!(byte, b'.' | b'+' | b'-');
            len += rest[len..].iter().take_while(in_number).count();
        }
        &self.text[self.at..self.at + len]
    }

    /// The contents of a string that is one literal without escapes, which is then passed.
    #[inline]
    pub fn plain_string(&mut self) -> Option<&'a [u8]> {
        let (&quote @ (b'"' | b'\''), rest) = self.rest().split_first()? else {
            return None;
        };
        let len = memchr::memchr3(quote, b'\\', b'\n', rest).filter(|end| rest[*end] == quote)?;
        let start = self.at;
        self.advance(len + 2);
        if self.at_string() {
            self.at = start;
            return None;
        }
        Some(&rest[..len])
    }

    #[inline]
    pub fn at_string(&self) -> bool {
        matches!(self.peek(), b'"' | b'\'')
    }

    /// Appends the contents of all the literals that come next.
    pub fn strings(&mut self, out: &mut Vec<u8>) -> Parsed {
        while self.at_string() {
            match unescape(&self.rest()[1..], self.peek(), out) {
                Ok(len) => self.advance(len + 1),
                Err((offset, why)) => return Err(self.error_at(self.at + 1 + offset, why)),
            }
        }
        Ok(())
    }

    /// What stands between `[` and `]` in place of a field name, without space and comments.
    pub fn bracketed_name(&mut self) -> Parsed<String> {
        self.advance(1);
        let mut name = String::new();
        while in_url(self.peek()) {
            name.push(self.peek().into());
            self.advance(1);
        }
        match !name.is_empty() && self.eat(b']') {
            true => Ok(name),
            false => Err(self.expected("a type name and \"]\"")),
        }
    }

    #[cold]
    pub fn error_at(&self, offset: usize, message: impl Into<String>) -> Box<Error> {
        let (position, message) = (Position::of(self.text, offset), message.into());
        Box::new(Error { position, message })
    }

    /// An error at the next token, which it names.
    #[cold]
    pub fn expected(&self, wanted: impl std::fmt::Display) -> Box<Error> {
        let found = match (self.word(), self.text[self.at..].chars().next()) {
            (_, None) => "the end of the text".into(),
            (_, Some('"' | '\'')) => "a string".into(),
            ("", Some(other)) if other.is_ascii_graphic() => format!("\"{other}\""),
            ("", Some(other)) => format!("{other:?} (U+{:04X})", u32::from(other)),
            (word, _) => Quoted(word).to_string(),
        };
        self.error_at(self.at, format!("expected {wanted}, found {found}"))
    }
}

#[inline(never)]
fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    loop {
        match bytes.get(at) {
            Some(b' ') if bytes[at..].starts_with(&[b' '; 8]) => at += 8,
            Some(b' ' | b'\t'..=b'\r') => at += 1,
            Some(b'#') => {
                at = memchr::memchr(b'\n', &bytes[at..]).map_or(bytes.len(), |len| at + len)
            }
            _ => return at,
        }
    }
}

fn in_url(byte: u8) -> bool {
    in_name(byte) || b"/-.~!$&()*+,;=%".contains(&byte)
}

/// Whether the specification allows `url` between the brackets of an expanded `Any`.
pub fn is_type_url(url: &str) -> bool {
    let escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    url.bytes().all(in_url)
        && url.contains('/')
        && !url.starts_with('/')
        && url.split('%').skip(1).all(escape)
}
