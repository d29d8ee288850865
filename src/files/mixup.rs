//! What input is, when a parser that was told its type and format has failed on it.

use super::{Error, Format, Options, Reading, Type, foreign, read, textual, words};
use crate::compression::Compression;

/// The cause that loading would name, unless the input is just a damaged `ty` in that format.
/// It takes time in proportion to the input, and unpacks nothing.
pub fn diagnose(bytes: &[u8], ty: Type, expected: Format) -> Option<String> {
    let options = Options {
        threads: Some(1),
        ..Options::default()
    };
    if Compression::of(bytes) == Some(Compression::Gzip) && !crate::records::starts_a_file(bytes) {
        return Some("the input is compressed with gzip, which tfcodec.load unpacks".into());
    }
    if let Some(what) = foreign(bytes) {
        return Some(format!("the input is {what}"));
    }
    let is_text = textual::looks_like_text(bytes);
    let found = match read(bytes, &[ty], &options) {
        Ok(Reading::Binary(_)) => Format::Binary,
        Ok(Reading::Textual(loaded)) if loaded.format == expected => {
            let is_quoted = bytes.trim_ascii_start().starts_with(b"\"");
            return is_quoted.then(|| {
                "the input was quoted once more, as by json.dump: tfcodec.load reads it".into()
            });
        }
        Ok(Reading::Textual(loaded)) => loaded.format,
        Err(error @ Error::WrongType { .. }) => {
            return Some(match (is_text, expected) {
                (true, Format::Binary) => format!("{error}; and it is text, not binary"),
                (false, Format::Text | Format::Json) => format!("{error}; and it is binary"),
                _ => error.to_string(),
            });
        }
        Err(Error::Truncated(error)) if error.message_name != ty.full_name => {
            return Some(format!(
                "this is the start of a {}, cut short",
                error.message_name
            ));
        }
        Err(Error::Truncated(_) | Error::Binary(_)) => Format::Binary,
        Err(Error::Syntax { .. }) if expected == Format::Binary => {
            let text = str::from_utf8(bytes).ok()?;
            return words::names(text)
                .next()
                .map(|_| "the input is text, not binary".into());
        }
        Err(_) => return None,
    };
    let (name, parser) = match found {
        _ if found == expected => return None,
        Format::Binary => ("binary", "FromString"),
        Format::Text => ("in the text format", "text_format.Parse"),
        Format::Json => ("JSON text", "json_format.Parse"),
    };
    Some(format!(
        "the input is {name}: use {parser}, or tfcodec.load"
    ))
}
