//! The names in text or JSON of an unknown type, as evidence for one.

use std::collections::HashSet;

use super::Type;

/// The words that a colon or a bracket follows, which are field names or the keys of a JSON map.
/// The text may be malformed.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    let mut last = None;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start();
            let first = rest.chars().next()?;
            let is_word = |character: char| character.is_alphanumeric() || character == '_';
            let len = match first {
                '#' => rest.find('\n').unwrap_or(rest.len()),
                '"' | '\'' => quoted_len(rest.as_bytes()),
                _ if is_word(first) => rest.find(|next| !is_word(next)).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            let token;
            (token, rest) = rest.split_at(len);
            match first {
                '#' => {}
                ':' | '{' | '<' | '[' if last.is_some() => return last.take(),
                '"' => last = Some(token.trim_matches('"')),
                _ => last = is_word(first).then_some(token),
            }
        }
    })
}

/// The length of the string that `bytes` start with, quotes included.
fn quoted_len(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(found) = bytes
        .get(at..)
        .and_then(|rest| memchr::memchr2(bytes[0], b'\\', rest))
    {
        at += found + 1;
        if bytes[at - 1] == bytes[0] {
            return at;
        }
        at += 1;
    }
    bytes.len()
}

pub fn has_field(ty: Type, name: &str) -> bool {
    ty.fields
        .iter()
        .any(|field| field.name == name || field.json_name == name)
}

/// Whether a text that fails as `ty`, after the part `accepted`, is that type with a mistake in it:
/// several of its names were accepted, or most of them belong to the type at some depth.
pub fn speak_for(ty: Type, text: &str, accepted: &str) -> bool {
    const SAMPLE: usize = 2000;
    const SEVERAL: usize = 5;
    let distinct = |text| names(text).take(SAMPLE).collect::<HashSet<_>>();
    let (all, vocabulary) = (distinct(text), vocabulary(ty));
    let known = all.intersection(&vocabulary).count();
    let accepted = distinct(accepted).intersection(&vocabulary).count();
    accepted >= SEVERAL || (accepted >= 1 && known >= 2 && 3 * known >= 2 * all.len())
}

fn vocabulary<'a>(root: Type) -> HashSet<&'a str> {
    let (mut names, mut seen, mut pending) = (HashSet::new(), HashSet::from([root.id]), vec![root]);
    while let Some(ty) = pending.pop() {
        for field in ty.fields {
            names.extend([field.name, field.json_name]);
            pending.extend(field.message.filter(|inner| seen.insert(inner.id)));
        }
    }
    names
}
