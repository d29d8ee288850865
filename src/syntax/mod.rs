//! What the text format and JSON have in common: names, numbers, and the wording of errors.

pub(crate) mod any;
mod float;
mod hint;
pub(crate) mod names;
mod nesting;
pub(crate) mod order;
pub(crate) mod output;
mod pace;
mod position;

pub use float::shortest;
pub use hint::nearest;
pub(crate) use hint::{Quoted, no_field, no_type, no_value, out_of_range, too_deep};
pub(crate) use nesting::{Given, Level};
pub(crate) use pace::Pace;
pub use position::Position;

/// `input` without the byte order mark that Windows editors put first.
pub(crate) fn without_mark(input: &str) -> &str {
    input.strip_prefix('\u{feff}').unwrap_or(input)
}
