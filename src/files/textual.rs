//! Finding the type of text or JSON input, and encoding it.

use std::borrow::Cow;

use jiter::Jiter;

use super::known::{every_type, saved_types, wins_tie};
use super::{Contents, Error, Format, Loaded, Options, Type, words};
use crate::syntax::Position;
use crate::wire::Form;
use crate::{json, text};

/// Binary messages have control characters for most tags and short lengths.
pub fn looks_like_text(bytes: &[u8]) -> bool {
    let has_mark = encoding_rs::Encoding::for_bom(bytes).is_some();
    has_mark || !(bytes.is_empty() || bytes.iter().take(512).any(is_control))
}

pub fn is_control(byte: &u8) -> bool {
    matches!(byte, 0..=8 | 14..=31)
}

/// Reads `bytes` as the only one of `types` that has all the fields they name. With no `types`, that
/// must be a saved type, and no other type at all may have them.
pub fn load(bytes: &[u8], types: &[Type], options: &Options) -> Result<Loaded, Error> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        // A few binary messages have no control characters. Text would start with a field's name.
        let is_field = |name| every_type().any(|ty| words::has_field(ty, name));
        if options.format.is_none() && !words::names(&text).next().is_some_and(is_field) {
            let wanted = types.to_vec();
            return Err(if types.is_empty() {
                Error::Unrecognized
            } else {
                Error::Unlike {
                    wanted,
                    error: None,
                }
            });
        }
        let first = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        return Err(Error::Encoding(Position::of(&text, first), encoding.name()));
    }
    // These have a string as their JSON form.
    let is_bare = |ty: &Type| ty.file.package == "google.protobuf";
    let text = if types.iter().any(is_bare) {
        text
    } else {
        unquoted(text)?
    };
    let is_json = text.trim_start().starts_with('{');
    let format = options
        .format
        .unwrap_or(if is_json { Format::Json } else { Format::Text });
    let input = Input {
        text: &text,
        format,
        max_depth: options.max_depth,
    };
    let loaded = if types.is_empty() {
        input.recognise()
    } else {
        input.choose(types)
    };
    loaded.map_err(|error| match late_json(&text) {
        Some(line) if format == Format::Text => Error::Syntax {
            message: format!("JSON starts at line {line}, and nothing may come before it: remove any comment or title"),
            cut_off: false,
        },
        _ => error,
    })
}

/// The number of the line where a JSON object starts, if a few lines of something else precede it.
fn late_json(text: &str) -> Option<usize> {
    let line = text
        .lines()
        .take(5)
        .position(|line| line.starts_with('{'))?;
    let object = &text[offset_of(
        Position {
            line: line + 1,
            column: 1,
        },
        text,
    ) + 1..];
    (line > 0 && object.trim_start().starts_with('"')).then_some(line + 1)
}

/// What a JSON string holds, as after `json.dump(MessageToJson(message), file)`.
fn unquoted(mut text: Cow<str>) -> Result<Cow<str>, Error> {
    while text.trim_start().starts_with('"') {
        let mut reader = Jiter::new(text.as_bytes());
        match reader.next_str().map(str::to_owned) {
            Ok(inner) if reader.finish().is_ok() => text = Cow::Owned(inner),
            Err(error) if error.index >= text.len() && text.trim_start().starts_with("\"{") => {
                let message = "this is JSON in quotes, which are never closed".into();
                return Err(Error::Syntax {
                    message,
                    cut_off: true,
                });
            }
            _ => break,
        }
    }
    Ok(text)
}

#[derive(Clone, Copy)]
struct Input<'a> {
    text: &'a str,
    format: Format,
    max_depth: u16,
}

struct Failure {
    ty: Type,
    position: Position,
    message: String,
}

/// The outcome of parsing one text as each of several types. A wrong type stops at the first
/// name that it lacks, so this costs little more than one parse.
#[derive(Default)]
struct Attempts {
    found: Vec<Type>,
    /// The encoding as the first of `found`.
    bytes: Vec<u8>,
    /// Those that got furthest.
    failures: Vec<Failure>,
}

impl Input<'_> {
    fn choose(self, types: &[Type]) -> Result<Loaded, Error> {
        let mut attempts = self.attempt(types.iter().copied());
        if !attempts.found.is_empty() {
            return self.settle(attempts, types.len());
        }
        let wanted = types.to_vec();
        match self.recognise() {
            Ok(Loaded { ty, .. }) => {
                return Err(Error::WrongType {
                    wanted,
                    found: vec![ty],
                });
            }
            Err(Error::Ambiguous(found)) if found.iter().all(|ty| saved_types().contains(ty)) => {
                return Err(Error::WrongType { wanted, found });
            }
            Err(_) => {}
        }
        let failure = attempts.failures.swap_remove(0);
        let starts_right = words::names(self.text)
            .next()
            .is_some_and(|name| words::has_field(failure.ty, name));
        Err(match starts_right || types.len() == 1 {
            true => self.mistake(failure),
            false => Error::Unlike {
                wanted,
                error: None,
            },
        })
    }

    fn recognise(self) -> Result<Loaded, Error> {
        let (saved, named) = (saved_types(), self.type_in_header());
        if let Some(ty) = named {
            let attempts = self.attempt([ty].into_iter());
            if !attempts.found.is_empty() {
                return self.settle(attempts, 1);
            }
        }
        let Some(first) = words::names(self.text).next() else {
            let is_blank = self.encode(saved[0]).is_ok();
            return Err(if is_blank {
                Error::Empty
            } else {
                Error::UnrecognizedText(None)
            });
        };
        let unsaved = every_type().filter(|ty| !saved.contains(ty));
        let all = saved.into_iter().chain(unsaved);
        let mut attempts = self.attempt(all.filter(|ty| words::has_field(ty, first)));
        if let Some(&best) = attempts.found.first() {
            attempts.found.retain(|rival| !wins_tie(best, rival));
        }
        match attempts.found.first() {
            Some(ty) if saved.contains(ty) => self.settle(attempts, usize::MAX),
            Some(_) => Err(Error::UnrecognizedText(None)),
            None => Err(self.blame(attempts.failures)),
        }
    }

    /// For a text that parses as one or more of the `tried` types.
    fn settle(self, attempts: Attempts, tried: usize) -> Result<Loaded, Error> {
        let Attempts { found, bytes, .. } = attempts;
        match (&*found, self.type_in_header()) {
            ([ty], _) => Ok(Loaded {
                ty,
                format: self.format,
                bytes: Contents::new(bytes),
                form: Form::Any,
            }),
            (_, Some(named)) if found.contains(&named) => self.choose(&[named]),
            _ if found.len() == tried && bytes.is_empty() => Err(Error::Empty),
            _ => Err(Error::Ambiguous(found)),
        }
    }

    /// For a text that parses as no type at all.
    fn blame(self, mut furthest: Vec<Failure>) -> Error {
        let Some(first) = furthest.first() else {
            return Error::UnrecognizedText(None);
        };
        let position = first.position;
        let accepted = &self.text[..offset_of(position, self.text)];
        let is_agreed = furthest.iter().all(|other| other.message == first.message);
        match saved_types().contains(&first.ty) && words::speak_for(first.ty, self.text, accepted) {
            true if is_agreed => self.mistake(furthest.swap_remove(0)),
            true if is_last_word(&self.text[accepted.len()..]) => Error::Syntax {
                message: format!("{position}: unexpected end"),
                cut_off: true,
            },
            _ => Error::UnrecognizedText(Some(position)),
        }
    }

    fn mistake(
        self,
        Failure {
            position, message, ..
        }: Failure,
    ) -> Error {
        let (accepted, rest) = self.text.split_at(offset_of(position, self.text));
        let cut_off = !accepted.trim().is_empty() && is_last_word(rest);
        Error::Syntax { message, cut_off }
    }

    /// The type that a `# proto-message:` comment at the top of the text names.
    fn type_in_header(self) -> Option<Type> {
        let mut comments = self.text.lines().map_while(|line| line.strip_prefix('#'));
        let name = comments
            .find_map(|comment| comment.trim().strip_prefix("proto-message:"))?
            .trim();
        every_type().find(|ty| ty.full_name == name || ty.qualified_name() == name)
    }

    fn attempt(self, types: impl Iterator<Item = Type>) -> Attempts {
        let mut attempts = Attempts::default();
        for ty in types {
            match self.encode(ty) {
                Ok(bytes) if attempts.found.is_empty() => {
                    (attempts.found, attempts.bytes) = (vec![ty], bytes)
                }
                Ok(_) => attempts.found.push(ty),
                Err(failure) => {
                    attempts
                        .failures
                        .retain(|earlier| earlier.position >= failure.position);
                    if attempts
                        .failures
                        .iter()
                        .all(|earlier| earlier.position == failure.position)
                    {
                        attempts.failures.push(failure);
                    }
                }
            }
        }
        attempts
    }

    fn encode(self, ty: Type) -> Result<Vec<u8>, Failure> {
        let max_depth = self.max_depth;
        let failure = |position, message| Failure {
            ty,
            position,
            message,
        };
        if self.format == Format::Json {
            let options = json::ParseOptions {
                max_depth,
                ..Default::default()
            };
            let encoded = json::encode_text(ty, self.text, &options, true);
            let start = Position { line: 1, column: 1 };
            return encoded
                .map(|encoded| encoded.bytes)
                .map_err(|error| failure(error.position().unwrap_or(start), error.to_string()));
        }
        let options = text::ParseOptions {
            max_depth,
            ..Default::default()
        };
        text::encode(ty, self.text, &options, &[])
            .map_err(|error| failure(error.position, error.to_string()))
    }
}

fn offset_of(position: Position, text: &str) -> usize {
    let lines = text.split_inclusive('\n').take(position.line - 1);
    let line: usize = lines.map(str::len).sum();
    let column = text[line..].char_indices().nth(position.column - 1);
    column.map_or(text.len(), |(offset, _)| line + offset)
}

/// Whether `rest` is nothing, or stops inside its first word or string.
fn is_last_word(rest: &str) -> bool {
    match rest.strip_prefix('"') {
        Some(string) => !string.contains('\n') && !string.replace("\\\"", "").contains('"'),
        None => {
            rest.trim().is_empty()
                || !rest.contains(|next: char| next.is_whitespace() || "}]>".contains(next))
        }
    }
}
