//! Error messages that both formats give, with the name that was probably meant.

use std::fmt;

use crate::proto::MESSAGES;
use crate::schema::{EnumType, Field, MessageType};
use crate::wire::MAX_DEPTH;

/// No known name is near one that is longer than this, and comparing takes quadratic time.
const LONGEST_NAME: usize = 200;
const LONGEST_QUOTE: usize = 80;

/// The known name that is most like `name`, if any is close. Case and underscores count for
/// nothing, and a name that holds the other is close: `float` finds `DT_FLOAT`.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    let name = plain(name);
    let distance = |other: &str| {
        let other = plain(other);
        let (shorter, longer) = (name.len().min(other.len()), name.len().max(other.len()));
        let edits = strsim::osa_distance(&name, &other);
        let holds = shorter >= 3 && (other.contains(&name) || name.contains(&other));
        (holds || edits * 2 < longer).then_some(edits * 1000 / longer.max(1))
    };
    let close = known
        .into_iter()
        .filter_map(|known| Some((distance(known)?, known)));
    close
        .min_by_key(|candidate| candidate.0)
        .map(|candidate| candidate.1)
}

/// A piece of the input, cut short and with nothing in it that a terminal would act on.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.char_indices().nth(LONGEST_QUOTE) {
            Some((end, _)) => write!(f, "{:?}...", &self.0[..end]),
            None => write!(f, "{:?}", self.0),
        }
    }
}

fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, known).map_or(String::new(), |known| {
        format!("; did you mean \"{known}\"?")
    })
}

/// `spelling` gives a field's name in the format at hand.
pub fn no_field(ty: &MessageType, name: &str, spelling: fn(&Field) -> &'static str) -> String {
    let hint = suggestion(name, ty.fields.iter().map(spelling));
    format!("{} has no field named {}{hint}", ty.full_name, Quoted(name))
}

pub fn no_value(ty: &EnumType, name: &str) -> String {
    let hint = suggestion(name, ty.values.iter().map(|value| value.0));
    format!("{} has no value named {}{hint}", ty.full_name, Quoted(name))
}

pub fn no_type(url: &str) -> String {
    let name = url.rsplit('/').next().unwrap_or(url);
    let hint = suggestion(name, MESSAGES.iter().map(|ty| ty.full_name));
    format!("an Any holds the unknown type {}{hint}", Quoted(url))
}

pub fn out_of_range(field: &Field, number: &str) -> String {
    let kind = format!("{:?}", field.kind).to_lowercase();
    format!(
        "{} is out of range for {} ({kind})",
        Quoted(number),
        field.name
    )
}

pub fn too_deep(max_depth: u16) -> String {
    let mut message = format!("nested deeper than {max_depth} levels");
    if max_depth < MAX_DEPTH {
        message += &format!("; max_depth= raises the limit, up to {MAX_DEPTH}");
    }
    message
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn slips_find_their_name_and_strangers_find_none() {
        let known = ["name", "compute_cost", "DT_FLOAT", "DT_FLOAT_REF", "id"];
        for (given, meant) in [
            ("nmae", Some("name")),
            ("computeCost", Some("compute_cost")),
            ("float", Some("DT_FLOAT")),
            ("ID", Some("id")),
            ("zebra", None),
            ("", None),
        ] {
            assert_eq!(nearest(given, known), meant, "{given}");
        }
    }
}
