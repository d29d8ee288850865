//! From JSON tokens to the values of scalar fields.

use super::{Error, Token};
use crate::schema::{Field, Kind};
use crate::syntax::{Quoted, no_value, out_of_range};

impl Token<'_> {
    /// The error for this token in place of another.
    #[cold]
    pub(super) fn instead_of(self, wanted: impl std::fmt::Display) -> Error {
        let found = match self {
            Self::Object => "an object".into(),
            Self::Array => "an array".into(),
            Self::Base64(_) => "bytes".into(),
            Self::String(text) => format!("the string {}", Quoted(text)),
            Self::Number(_) => Quoted(&self.spelling()).to_string().replace('"', ""),
            _ => self.spelling(),
        };
        Error::new(format_args!("expected {wanted}, found {found}"))
    }

    fn spelling(self) -> String {
        match self {
            Self::Bool(value) => value.to_string(),
            Self::Number(text) => String::from_utf8_lossy(text).into(),
            Self::String(text) => text.into(),
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => format!("{value:?}"),
            _ => "null".into(),
        }
    }

    #[cold]
    fn out_of_range(self, field: &Field) -> Error {
        Error::new(out_of_range(field, &self.spelling()))
    }
}

/// The stored form of a number, a bool or an enum value. If `lenient`, an unknown name is `None`.
#[inline(always)] // "read JSON"
pub fn number(field: &Field, token: Token, lenient: bool) -> Result<Option<u64>, Error> {
    Ok(Some(match (field.kind, token) {
        (Kind::Float | Kind::Double, _) => float(field, token)?,
        (Kind::Bool, Token::Bool(value)) => value.into(),
        (Kind::Bool, _) => return Err(token.instead_of("true or false")),
        (Kind::Enum, Token::String(name)) => {
            let ty = field.enumeration.expect("an enum field");
            match ty.number_of(name).or_else(|| name.parse().ok()) {
                Some(number) => number as u64,
                None if lenient => return Ok(None),
                None => return Err(Error::new(no_value(ty, name))),
            }
        }
        _ => integer(field, token)?,
    }))
}

/// The stored form of a map's key that is not a string.
pub fn key(field: &Field, token: Token) -> Result<u64, Error> {
    match (field.kind, token) {
        (Kind::Bool, Token::String("true") | Token::Bool(true)) => Ok(1),
        (Kind::Bool, Token::String("false") | Token::Bool(false)) => Ok(0),
        (Kind::Bool, _) => Err(token.instead_of("the key \"true\" or \"false\"")),
        _ => integer(field, token),
    }
}

#[inline(always)] // "read JSON"
fn integer(field: &Field, token: Token) -> Result<u64, Error> {
    let value = match token {
        Token::Number(text) => integer_in(text),
        Token::String(text) => integer_in(text.as_bytes()),
        Token::Integer(value) => Some(value),
        Token::Float(value) if value.fract() == 0.0 => Some(value as i128),
        _ => None,
    };
    let value = value.ok_or_else(|| token.instead_of("an integer"))?;
    field
        .kind
        .integer(value)
        .ok_or_else(|| token.out_of_range(field))
}

#[inline]
fn integer_in(text: &[u8]) -> Option<i128> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let push = |value: i64, digit: &u8| {
        digit
            .is_ascii_digit()
            .then(|| value * 10 + i64::from(digit - b'0'))
    };
    if (1..=18).contains(&digits.len())
        && let Some(value) = digits.iter().try_fold(0, push)
    {
        return Some(
            (if digits.len() < text.len() {
                -value
            } else {
                value
            })
            .into(),
        );
    }
    exact_integer(str::from_utf8(text).ok()?)
}

/// The value of a number such as `1.5e3`, if it is whole. A double would round it past 2^53.
/// One too large for any field is clamped.
#[inline(never)]
fn exact_integer(text: &str) -> Option<i128> {
    const HUGE: i128 = 1 << 65;
    fn signed(text: &str) -> (i128, &str) {
        let sign = if text.starts_with('-') { -1 } else { 1 };
        (sign, text.strip_prefix(['-', '+']).unwrap_or(text))
    }
    fn value(digits: &str) -> Option<i128> {
        let push = |value: i128, digit: char| {
            Some((value * 10 + i128::from(digit.to_digit(10)?)).min(HUGE))
        };
        digits.chars().try_fold(0, push)
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let ((sign, mantissa), (direction, exponent)) = (signed(mantissa), signed(exponent));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    if digits.is_empty() || exponent.is_empty() {
        return None;
    }
    let significant = digits.trim_end_matches('0');
    let zeros = direction * value(exponent)? + whole.len() as i128 - significant.len() as i128;
    match value(significant)? {
        0 => Some(0),
        _ if zeros < 0 => None,
        start => Some(sign * (0..zeros.min(20)).fold(start, |value, _| (value * 10).min(HUGE))),
    }
}

fn float(field: &Field, token: Token) -> Result<u64, Error> {
    let (value, may_be_infinite) = match token {
        Token::Number(text) => (fast_float2::parse(text).ok(), false),
        Token::String("NaN") => (Some(f64::NAN), true),
        Token::String(text) => {
            let value = fast_float2::parse(text)
                .ok()
                .filter(|value: &f64| !value.is_nan());
            (value, text.contains(['i', 'I']))
        }
        Token::Integer(value) => (Some(value as f64), false),
        Token::Float(value) if value.is_finite() => (Some(value), false),
        _ => (None, false),
    };
    let wanted = "a number or one of the strings \"NaN\", \"Infinity\" and \"-Infinity\"";
    let value = value.ok_or_else(|| token.instead_of(wanted))?;
    let (bits, finite) = match field.kind {
        Kind::Float => ((value as f32).to_bits().into(), (value as f32).is_finite()),
        _ => (value.to_bits(), value.is_finite()),
    };
    match finite || may_be_infinite {
        true => Ok(bits),
        false => Err(token.out_of_range(field)),
    }
}

/// Appends what `text` encodes, in either alphabet, with or without padding.
pub fn base64(text: &[u8], out: &mut Vec<u8>) -> Result<(), Error> {
    if base64_simd::STANDARD.decode_append(text, out).is_ok() {
        return Ok(());
    }
    let standard = text.iter().map(|byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => *other,
    });
    let mut standard: Vec<_> = standard.collect();
    while standard.pop_if(|byte| *byte == b'=').is_some() {}
    let bytes = base64_simd::forgiving_decode_inplace(&mut standard);
    out.extend_from_slice(bytes.map_err(|_| Error::new("the string is not valid base64"))?);
    Ok(())
}
