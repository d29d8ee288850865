//! JSON text as a [`Source`].

use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use super::{Encoded, Error, ParseOptions, Source, Token, encode};
use crate::reflect::Draft;
use crate::schema::MessageType;
use crate::syntax::{Position, without_mark};
use crate::wire::Span;

/// The message that `input` describes, as valid bytes.
pub fn parse(ty: &'static MessageType, input: &str, options: &ParseOptions) -> Result<Span, Error> {
    encode_text(ty, input, options, true).map(|encoded| Draft::span(encoded.bytes))
}

/// [`encode`] for JSON text.
pub fn encode_text(
    ty: &'static MessageType,
    input: &str,
    options: &ParseOptions,
    fresh: bool,
) -> Result<Encoded, Error> {
    let text = without_mark(input);
    let mut reader = Reader {
        text,
        jiter: Jiter::new(text.as_bytes()),
        start: 0,
        at_key: false,
    };
    let draft = Draft::with_capacity(text.len() / 4 + 32);
    let encoded = encode(ty, &mut reader, draft, options, fresh);
    let encoded = encoded.map_err(|error| error.at(reader.position()))?;
    reader
        .jiter
        .finish()
        .map_err(|error| malformed(text, error))?;
    Ok(encoded)
}

#[derive(Clone)]
struct Reader<'a> {
    text: &'a str,
    jiter: Jiter<'a>,
    /// Where the last token starts; for a key, where the punctuation before it does.
    start: usize,
    at_key: bool,
}

impl Reader<'_> {
    fn position(&self) -> Position {
        let to_key = self.text[self.start..].find('"').filter(|_| self.at_key);
        Position::of(self.text, self.start + to_key.unwrap_or(0))
    }
}

#[cold]
fn malformed(text: &str, error: JiterError) -> Error {
    let hint = match (
        &error.error_type,
        &text.as_bytes()[error.index.min(text.len())..],
    ) {
        (JiterErrorType::JsonError(JsonErrorType::ExpectedSomeValue), [b'N' | b'I', ..]) => {
            "; NaN and Infinity are written in quotes"
        }
        (_, [b'/', b'/' | b'*', ..]) => "; JSON has no comments",
        (_, [b'\'', ..]) => "; JSON has only double quotes",
        _ => "",
    };
    let error_at = Position::of(text, error.index);
    Error::new(format_args!("invalid JSON: {}{hint}", error.error_type)).at(error_at)
}

/// An object or an array is whether its bracket has been passed.
impl Source for Reader<'_> {
    type Object = bool;
    type Array = bool;

    #[inline(always)] // "read JSON"
    fn token(&mut self) -> Result<Token<'_>, Error> {
        let text = self.text;
        let peek = self.jiter.peek().map_err(|error| malformed(text, error))?;
        (self.start, self.at_key) = (self.jiter.current_index(), false);
        let token = match peek {
            Peek::Object => Ok(Token::Object),
            Peek::Array => Ok(Token::Array),
            Peek::String => self.jiter.known_str().map(Token::String),
            Peek::True | Peek::False => self.jiter.known_bool(peek).map(Token::Bool),
            Peek::Null => self.jiter.known_null().map(|()| Token::Null),
            _ => self.jiter.known_number_bytes(peek).map(Token::Number),
        };
        token.map_err(|error| malformed(text, error))
    }

    #[inline]
    fn object(&mut self) -> Result<bool, Error> {
        Ok(false)
    }

    #[inline(always)] // "read JSON"
    fn key(&mut self, entered: &mut bool) -> Result<Option<Token<'_>>, Error> {
        (self.start, self.at_key) = (self.jiter.current_index(), true);
        let key = match std::mem::replace(entered, true) {
            true => self.jiter.next_key(),
            false => self.jiter.known_object(),
        };
        key.map(|key| key.map(Token::String))
            .map_err(|error| malformed(self.text, error))
    }

    #[inline]
    fn array(&mut self) -> bool {
        false
    }

    #[inline]
    fn element(&mut self, entered: &mut bool) -> Result<bool, Error> {
        let next = match std::mem::replace(entered, true) {
            true => self.jiter.array_step(),
            false => self.jiter.known_array(),
        };
        next.map(|peek| peek.is_some())
            .map_err(|error| malformed(self.text, error))
    }
}
