//! `Timestamp` and `Duration`, which JSON has as strings.

use chrono::{DateTime, SecondsFormat};

use super::{Error, Token};
use crate::schema::MessageType;

const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// From 0001-01-01T00:00:00Z to 9999-12-31T23:59:59Z.
const TIMESTAMP_SECONDS: std::ops::RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;
/// Ten thousand years.
const MAX_DURATION_SECONDS: u64 = 315_576_000_000;

#[derive(Clone, Copy)]
pub enum Time {
    Timestamp,
    Duration,
}

/// The two fields of either type.
#[derive(Clone, Copy)]
pub struct Parts {
    pub seconds: i64,
    pub nanos: i64,
}

impl Time {
    #[inline]
    pub fn of(ty: &MessageType) -> Option<Self> {
        match ty.full_name {
            "google.protobuf.Timestamp" => Some(Self::Timestamp),
            "google.protobuf.Duration" => Some(Self::Duration),
            _ => None,
        }
    }

    pub fn print(self, parts: Parts) -> Result<String, Error> {
        let Parts { seconds, nanos } = parts;
        let (text, rule) = match self {
            Self::Timestamp => (
                print_timestamp(parts),
                "Timestamp, which lies in the years 1 to 9999 and has nanos from 0 to 999999999",
            ),
            Self::Duration => (
                print_duration(parts),
                "Duration, which is 10,000 years at most, with less than a second of nanos \
                 of the same sign",
            ),
        };
        text.ok_or_else(|| {
            Error::new(format_args!(
                "{seconds} seconds and {nanos} nanos are no {rule}"
            ))
        })
    }

    pub fn parse(self, token: Token) -> Result<Parts, Error> {
        let (parse, wanted): (fn(&str) -> _, _) = match self {
            Self::Timestamp => (
                parse_timestamp,
                "a Timestamp such as \"2024-05-01T12:00:00.5Z\", in the years 1 to 9999",
            ),
            Self::Duration => (
                parse_duration,
                "a Duration such as \"1.5s\", of 10,000 years at most",
            ),
        };
        let parts = match token {
            Token::String(text) => parse(text),
            _ => None,
        };
        parts.ok_or_else(|| token.instead_of(wanted))
    }
}

fn is_timestamp(Parts { seconds, nanos }: Parts) -> bool {
    TIMESTAMP_SECONDS.contains(&seconds) && (0..NANOS_PER_SECOND).contains(&nanos)
}

fn print_timestamp(parts: Parts) -> Option<String> {
    let time = DateTime::from_timestamp(parts.seconds, parts.nanos as u32);
    let time = time.filter(|_| is_timestamp(parts))?;
    Some(time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
}

fn parse_timestamp(text: &str) -> Option<Parts> {
    // Protobuf is stricter than RFC 3339: capitals only, nine decimals at most, no leap second.
    let decimals = text.split_once('.').map_or(0, |(_, rest)| {
        rest.bytes().take_while(u8::is_ascii_digit).count()
    });
    if decimals > 9 || !text.is_ascii() || text.contains(['t', 'z', ' ']) {
        return None;
    }
    let time = DateTime::parse_from_rfc3339(text).ok()?;
    let parts = Parts {
        seconds: time.timestamp(),
        nanos: time.timestamp_subsec_nanos().into(),
    };
    is_timestamp(parts).then_some(parts)
}

fn print_duration(Parts { seconds, nanos }: Parts) -> Option<String> {
    let (whole, part) = (seconds.unsigned_abs(), nanos.abs());
    let opposed = seconds.signum() * nanos.signum() < 0;
    if whole > MAX_DURATION_SECONDS || part >= NANOS_PER_SECOND || opposed {
        return None;
    }
    let sign = if seconds < 0 || nanos < 0 { "-" } else { "" };
    let decimals = format!(".{part:09}");
    let decimals = decimals.trim_end_matches("000").trim_end_matches('.');
    Some(format!("{sign}{whole}{decimals}s"))
}

fn parse_duration(text: &str) -> Option<Parts> {
    let number = text.strip_suffix('s')?;
    let (sign, number) = number
        .strip_prefix('-')
        .map_or((1, number), |rest| (-1, rest));
    let (whole, decimals) = number.split_once('.').unwrap_or((number, ""));
    let mut digits = whole.bytes().chain(decimals.bytes());
    if decimals.len() > 9 || !digits.all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let (seconds, nanos): (i64, i64) =
        (whole.parse().ok()?, format!("{decimals:0<9}").parse().ok()?);
    (seconds.unsigned_abs() <= MAX_DURATION_SECONDS).then_some(Parts {
        seconds: sign * seconds,
        nanos: sign * nanos,
    })
}
