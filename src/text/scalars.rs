//! Numbers, booleans and enum values in the text format.

use super::lexer::{Lexer, Parsed, in_name};
use crate::schema::{Field, Kind};
use crate::syntax::{no_value, out_of_range};

impl Lexer<'_> {
    /// Reads a value for a field that holds no strings or messages, and gives its stored form.
    #[inline]
    pub fn number(&mut self, field: &Field) -> Parsed<u64> {
        match field.kind {
            Kind::Float => Ok((self.float(field)? as f32).to_bits().into()),
            Kind::Double => Ok(self.float(field)?.to_bits()),
            Kind::Bool => self.boolean(field),
            Kind::Enum if !matches!(self.peek(), b'0'..=b'9' | b'-' | b'+') => self.named(field),
            _ => self
                .plain_integer(field)
                .map_or_else(|| self.integer(field), Ok),
        }
    }

    /// A decimal integer as printers write it.
    #[inline]
    fn plain_integer(&mut self, field: &Field) -> Option<u64> {
        let window = self.rest().first_chunk::<20>()?;
        let start = usize::from(window[0] == b'-');
        let (mut value, mut end) = (0, start);
        while end < 18 && window[end].is_ascii_digit() {
            value = value * 10 + i64::from(window[end] - b'0');
            end += 1;
        }
        let octal_or_signed_zero = window[start] == b'0' && end > 1;
        if end == start || octal_or_signed_zero || window[end] > b' ' {
            return None;
        }
        let bits = field
            .kind
            .integer((if start == 0 { value } else { -value }).into())?;
        self.advance(end);
        Some(bits)
    }

    /// Passes a sign, and says whether it was a minus.
    #[inline]
    pub fn minus(&mut self) -> bool {
        !self.eat(b'+') && self.eat(b'-')
    }

    #[inline(never)]
    fn integer(&mut self, field: &Field) -> Parsed<u64> {
        let (start, minus) = (self.at, self.minus());
        let word = self.word();
        let Some(magnitude) = magnitude(word) else {
            return Err(self.expected(format_args!("an integer for {}", field.name)));
        };
        let value = if minus { -magnitude } else { magnitude };
        let bits = field.kind.integer(value).ok_or_else(|| {
            let sign = if minus { "-" } else { "" };
            self.error_at(start, out_of_range(field, &format!("{sign}{word}")))
        })?;
        self.advance(word.len());
        Ok(bits)
    }

    #[inline(never)]
    fn float(&mut self, field: &Field) -> Parsed<f64> {
        let minus = self.minus();
        let rest = self.rest();
        let parsed = match rest {
            // Octal is for integers alone, and one sign is enough.
            [b'0', b'0'..=b'9', ..] | [b'-' | b'+', ..] => None,
            _ => fast_float2::parse_partial::<f64, _>(rest).ok(),
        };
        if let Some((value, len)) = parsed {
            let len = len + usize::from(matches!(rest.get(len), Some(b'f' | b'F')));
            if !rest
                .get(len)
                .is_some_and(|byte| in_name(*byte) || *byte == b'.')
            {
                self.advance(len);
                return Ok(if minus { -value } else { value });
            }
        }
        Err(self.expected(format_args!("a decimal number for {}", field.name)))
    }

    #[inline(never)]
    fn boolean(&mut self, field: &Field) -> Parsed<u64> {
        let word = self.word();
        let value = match word {
            "true" | "True" | "t" => 1,
            "false" | "False" | "f" => 0,
            _ => match magnitude(word) {
                Some(value @ 0..=1) => value as u64,
                _ => return Err(self.expected(format_args!("true or false for {}", field.name))),
            },
        };
        self.advance(word.len());
        Ok(value)
    }

    #[inline(never)]
    fn named(&mut self, field: &Field) -> Parsed<u64> {
        let (ty, word) = (field.enumeration.expect("an enum field"), self.word());
        match ty.number_of(word) {
            Some(number) => {
                self.advance(word.len());
                Ok(number as u64)
            }
            None if word.is_empty() => Err(self.expected(format_args!("a {}", ty.full_name))),
            None => Err(self.error_at(self.at, no_value(ty, word))),
        }
    }
}

/// The value of a decimal, octal or hexadecimal integer. One too large for any field is clamped.
fn magnitude(word: &str) -> Option<i128> {
    let (digits, radix) = match word.as_bytes() {
        [] => return None,
        [b'0', b'x' | b'X', digits @ ..] if !digits.is_empty() => (digits, 16),
        [b'0', digits @ ..] => (digits, 8),
        digits => (digits, 10),
    };
    digits.iter().try_fold(0, |value: i128, digit| {
        let digit = char::from(*digit).to_digit(radix)?;
        Some((value * i128::from(radix) + i128::from(digit)).min(1 << 65))
    })
}
