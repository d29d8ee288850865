//! Finding the type of text or JSON input, and encoding it.

use super::{Contents, Error, Format, Loaded, Options, Type, others};
use crate::syntax::Position;
use crate::{json, text};

/// Binary messages have control characters for most tags and short lengths.
pub fn looks_like_text(bytes: &[u8]) -> bool {
    let is_control = |byte: &u8| matches!(byte, 0..=8 | 14..=31);
    let has_mark = encoding_rs::Encoding::for_bom(bytes).is_some();
    has_mark || !(bytes.is_empty() || bytes.iter().take(512).any(is_control))
}

/// Reads `bytes` as the only one of `types` that has all the fields they name.
pub fn load(bytes: &[u8], types: &[Type], options: &Options) -> Result<Loaded, Error> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        let first = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
        return Err(Error::Encoding(Position::of(&text, first), encoding.name()));
    }
    let format = options
        .format
        .unwrap_or(match text.trim_start().starts_with('{') {
            true => Format::Json,
            false => Format::Text,
        });
    let parse = |types| Attempts::of(&text, format, types, options.max_depth);
    let mut wanted = parse(types);
    let named = named_in_header(&text, &wanted.found).map(|ty| [ty]);
    if let Some(named) = named.as_ref().filter(|_| wanted.found.len() > 1) {
        wanted = parse(named);
    }
    let syntax = match (wanted.found.len(), wanted.bytes) {
        (0, _) => wanted.furthest.expect("a type was tried"),
        (1, bytes) => {
            let (ty, bytes) = (wanted.found[0], Contents::new(bytes));
            return Ok(Loaded { ty, format, bytes });
        }
        (count, bytes) if count == types.len() && bytes.is_empty() => return Err(Error::Empty),
        _ => return Err(Error::Ambiguous(wanted.found)),
    };
    let others = others(types);
    let (wanted, other) = (types.to_vec(), parse(&others));
    if !other.found.is_empty() {
        let found = other.found;
        return Err(Error::WrongType { wanted, found });
    }
    let cut_off = stops_at(&text, syntax.position);
    Err(match syntax.everywhere && types.len() > 1 {
        true => Error::UnrecognizedText(syntax.message),
        false => Error::Syntax {
            message: syntax.message,
            cut_off,
        },
    })
}

/// The one of `types` that a `# proto-message:` comment at the top of the text names.
fn named_in_header(text: &str, types: &[Type]) -> Option<Type> {
    let mut comments = text.lines().map_while(|line| line.strip_prefix('#'));
    let name = comments
        .find_map(|it| it.trim().strip_prefix("proto-message:"))?
        .trim();
    let is_named = |ty: &Type| ty.full_name == name || ty.qualified_name() == name;
    types.iter().copied().find(is_named)
}

struct Failure {
    position: Position,
    message: String,
    /// Whether every type failed at this place, so that nothing points to one of them.
    everywhere: bool,
}

/// The outcome of parsing one text as each of several types. A wrong type stops at the first
/// name that it lacks, so this costs little more than one parse.
#[derive(Default)]
struct Attempts {
    found: Vec<Type>,
    /// The encoding as the first of `found`.
    bytes: Vec<u8>,
    furthest: Option<Failure>,
}

impl Attempts {
    fn of(text: &str, format: Format, types: &[Type], max_depth: u16) -> Self {
        let mut attempts = Self::default();
        for ty in types {
            match encode(ty, text, format, max_depth) {
                Ok(bytes) if attempts.found.is_empty() => {
                    (attempts.found, attempts.bytes) = (vec![*ty], bytes)
                }
                Ok(_) => attempts.found.push(ty),
                Err((position, message)) => attempts.fail(position, message),
            }
        }
        attempts
    }

    fn fail(&mut self, position: Position, message: String) {
        match &mut self.furthest {
            Some(earlier) if earlier.position >= position => {
                earlier.everywhere &= earlier.position == position;
            }
            earlier => {
                let everywhere = earlier.is_none();
                *earlier = Some(Failure {
                    position,
                    message,
                    everywhere,
                });
            }
        }
    }
}

fn encode(
    ty: Type,
    text: &str,
    format: Format,
    max_depth: u16,
) -> Result<Vec<u8>, (Position, String)> {
    if format == Format::Json {
        let options = json::ParseOptions {
            max_depth,
            ..Default::default()
        };
        let encoded = json::encode_text(ty, text, &options, true).map(|it| it.bytes);
        let start = Position { line: 1, column: 1 };
        return encoded.map_err(|it| (it.position().unwrap_or(start), it.to_string()));
    }
    let options = text::ParseOptions {
        max_depth,
        ..Default::default()
    };
    text::encode(ty, text, &options, &[]).map_err(|it| (it.position, it.to_string()))
}

/// Whether the text ends at `position`, or inside the word or string that starts there.
fn stops_at(text: &str, position: Position) -> bool {
    let line = text
        .split_inclusive('\n')
        .take(position.line - 1)
        .map(str::len)
        .sum();
    let mut rest = text[line..].chars();
    rest.by_ref().take(position.column - 1).for_each(drop);
    let rest = rest.as_str();
    match rest.strip_prefix('"') {
        Some(string) => !string.contains('\n') && !string.replace("\\\"", "").contains('"'),
        None => {
            rest.trim().is_empty()
                || !rest.contains(|it: char| it.is_whitespace() || "}]>".contains(it))
        }
    }
}
