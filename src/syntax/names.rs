//! Field names padded to one size, so that writing or comparing one takes no loop and no call.

use crate::proto::{FIELD_COUNT, MESSAGES};
use crate::schema::Field;

pub const WIDTH: usize = 32;

#[derive(Clone, Copy)]
pub struct Name {
    /// The start of `text`, then zeros.
    pub padded: [u8; WIDTH],
    pub text: &'static str,
}

impl Name {
    const fn new(text: &'static str) -> Self {
        let mut padded = [0; WIDTH];
        let mut index = 0;
        while index < WIDTH && index < text.len() {
            padded[index] = text.as_bytes()[index];
            index += 1;
        }
        Self { padded, text }
    }

    /// Whether `window` starts with this name. False for one that does not fit in it.
    #[inline]
    pub fn starts(&self, window: &[u8; WIDTH]) -> bool {
        let same = |(own, other): (&u8, &u8)| (*own == 0) | (own == other);
        let pairs = self.padded.iter().zip(window);
        self.text.len() < WIDTH && pairs.fold(true, |all, pair| all & same(pair))
    }
}

const fn table(json: bool) -> [Name; FIELD_COUNT] {
    let mut names = [Name::new(""); FIELD_COUNT];
    let mut types = MESSAGES;
    while let [ty, other_types @ ..] = types {
        let mut fields = ty.fields;
        while let [field, other_fields @ ..] = fields {
            names[field.id] = Name::new(if json { field.json_name } else { field.name });
            fields = other_fields;
        }
        types = other_types;
    }
    names
}

static DECLARED: [Name; FIELD_COUNT] = table(false);
static JSON: [Name; FIELD_COUNT] = table(true);

#[inline]
pub fn declared(field: &Field) -> &'static Name {
    &DECLARED[field.id]
}

#[inline]
pub fn json(field: &Field) -> &'static Name {
    &JSON[field.id]
}

/// The first of `fields` that passes `test`, looking from `*next` on and then before it. Writers
/// keep fields in order, so `next` is left at the one found.
#[inline]
pub fn search(
    fields: &'static [Field],
    next: &mut usize,
    test: impl Fn(&Field) -> bool,
) -> Option<&'static Field> {
    for _ in fields {
        let field = &fields[*next];
        if test(field) {
            return Some(field);
        }
        *next = if *next + 1 == fields.len() {
            0
        } else {
            *next + 1
        };
    }
    None
}
