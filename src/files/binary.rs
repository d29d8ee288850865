//! Finding the type of binary input. A type is chosen, or blamed for damage, only on evidence.

use super::evidence::{
    ENOUGH, ENOUGH_FOR_A_MIX_UP, ENOUGH_FOR_A_RECORD, at_length, closest, has_evidence,
    is_convincing, is_filled_tensor, is_flawless_and_telling, rivals,
};
use super::known::{others, saved_types};
use super::resemblance::Resemblance;
use super::{Error, Options, Type};
use crate::proto::{Event, Example, SequenceExample, ServingPredictionLog};
use crate::tree::{self, Described, Refuse};
use crate::wire::{self, Cause, DecodeError, Form};

/// Input of up to this size is too short to have shown much.
const SHORT: usize = 64;

type Valid = (Type, Form);

/// The one of `types` that `bytes` are valid for and resemble most. With no `types`, the one of the
/// saved types that they give good evidence for.
pub fn identify(bytes: &[u8], types: &[Type], options: &Options) -> Result<Type, Error> {
    examine(bytes, types, options).map(|(ty, _)| ty)
}

/// As [`identify`], with the form that validation found.
pub fn examine(bytes: &[u8], types: &[Type], options: &Options) -> Result<Valid, Error> {
    let options = tree::Options {
        max_depth: options.max_depth,
        refuse: Refuse::Mistyped,
        threads: options.threads,
    };
    match *types {
        [] => recognise(bytes, ENOUGH, options),
        [ty] => match tree::examine(ty, bytes, options) {
            Ok(form) => refuse_stranger(bytes, ty, options).map(|ty| (ty, form)),
            Err(error) => Err(explain(bytes, types, Some(error), options)),
        },
        _ => {
            let closest = closest(bytes, types);
            match valid(bytes, &closest, options) {
                Ok(found) if found.is_empty() => Err(explain(bytes, types, None, options)),
                Ok(_) if closest[0].doubt > 0 && is_another(bytes, types) => {
                    Err(explain(bytes, types, None, options))
                }
                Ok(found) => only(found),
                Err(error) => Err(explain(bytes, types, Some(error), options)),
            }
        }
    }
}

fn usual_records() -> [Type; 4] {
    [
        Example::descriptor(),
        SequenceExample::descriptor(),
        Event::descriptor(),
        ServingPredictionLog::descriptor(),
    ]
}

/// The type to read a file as, given its first record. That may show next to nothing, as a row of
/// nulls does, so a usual type need only fit without a flaw.
pub fn type_of_records(first: &[u8], options: &Options) -> Result<Type, Error> {
    identify_record(first, options).or_else(|error| {
        let is_outdone = |best: &Resemblance| {
            let others = [closest(first, &saved_types()), rivals(first, best)].concat();
            (others.iter()).any(|other| other.score() > best.score() && is_convincing(other))
        };
        match closest(first, &usual_records()).first() {
            Some(best) if best.doubt == 0 && !is_outdone(best) => {
                identify(first, &[best.ty], options).map_err(|_| error)
            }
            _ => Err(error),
        }
    })
}

/// The type that one record gives evidence for. The usual types of records need less.
pub fn identify_record(bytes: &[u8], options: &Options) -> Result<Type, Error> {
    let (example, event) = (Example::descriptor(), Event::descriptor());
    let first = wire::records(bytes).next();
    let has_wall_time = first.is_some_and(|first| first.wire_type == wire::WireType::FIXED64);
    // A SequenceExample with only a context is an Example, byte for byte: the first of a tie wins.
    match closest(bytes, &usual_records()).first() {
        None if matches!(bytes, [] | [0x0a, 0]) => Ok(example),
        Some(best)
            if (has_evidence(best, ENOUGH_FOR_A_RECORD)
                || (best.ty == event && has_wall_time && best.doubt == 0))
                && rivals(bytes, best)
                    .iter()
                    .all(|rival| rival.score() == best.score()) =>
        {
            identify(bytes, &[best.ty], options)
        }
        _ => identify(bytes, &[], options),
    }
}

fn recognise(bytes: &[u8], enough: u32, options: tree::Options) -> Result<Valid, Error> {
    let closest = closest(bytes, &saved_types());
    let Some(best) = closest.first() else {
        return Err(Error::Unrecognized);
    };
    let is_tensor = |one: &&Resemblance| one.doubt == 0 && is_filled_tensor(one.ty, bytes, options);
    if let Some(tensor) = closest.iter().find(is_tensor)
        && let Ok(form) = tree::examine(tensor.ty, bytes, options)
    {
        return Ok((tensor.ty, form));
    }
    let rivals = rivals(bytes, best);
    let is_enough = has_evidence(best, enough) || is_flawless_and_telling(best, bytes);
    if is_enough && rivals.is_empty() {
        return match valid(bytes, &closest, options) {
            Ok(found) => only(found),
            // An accusation must stand up to a longer look than a choice needs.
            Err(_) if !is_convincing(&at_length(best.ty, bytes)) => Err(Error::Unrecognized),
            Err(error) if closest.len() == 1 => Err(damaged(error, bytes)),
            Err(error) => Err(Error::DamagedOneOf {
                types: closest.iter().map(|tied| tied.ty).collect(),
                offset: error.offset,
                is_cut: is_cut(&error, bytes),
            }),
        };
    }
    // Nothing is known, but the user may recognise the type among a few that fit without a flaw.
    let is_open = best.doubt == 0
        && (is_enough || (bytes.len() <= SHORT && closest.len() > 1 && best.paths > 1))
        && rivals.iter().all(|rival| rival.score() == best.score());
    match valid(bytes, &[closest, rivals].concat(), options) {
        Ok(found) if is_open && found.len() > 1 => only(found),
        _ => Err(Error::Unrecognized),
    }
}

/// The valid ones among the closest types, or why the first of those is invalid. A type that is
/// less close is no fallback: damage in a submessage is valid for a type that has `bytes` there.
fn valid(
    bytes: &[u8],
    closest: &[Resemblance],
    options: tree::Options,
) -> Result<Vec<Valid>, DecodeError> {
    let (mut found, mut first_error) = (Vec::new(), None);
    for Resemblance { ty, .. } in closest {
        match tree::examine(ty, bytes, options) {
            Ok(form) => found.push((*ty, form)),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    first_error
        .filter(|_| found.is_empty())
        .map_or(Ok(found), Err)
}

fn only(found: Vec<Valid>) -> Result<Valid, Error> {
    match *found {
        [one] => Ok(one),
        _ => Err(Error::Ambiguous(found.iter().map(|(ty, _)| *ty).collect())),
    }
}

/// Whether a type that was not asked for is closer than those that were, and flawless or convincing.
fn is_another(bytes: &[u8], wanted: &[Type]) -> bool {
    let closest = closest(bytes, &[wanted, &others(wanted)].concat());
    closest
        .first()
        .is_some_and(|best| !wanted.contains(&best.ty) && (best.doubt == 0 || is_convincing(best)))
}

/// Why `bytes` are none of the `wanted` types. `error` is that of the closest, if any is close.
fn explain(
    bytes: &[u8],
    wanted: &[Type],
    error: Option<DecodeError>,
    options: tree::Options,
) -> Error {
    let is_another = is_another(bytes, wanted);
    let wrong_type = |found| Error::WrongType {
        wanted: wanted.to_vec(),
        found,
    };
    match is_another.then(|| recognise(bytes, ENOUGH_FOR_A_MIX_UP, options)) {
        Some(Ok((found, _))) => return wrong_type(vec![found]),
        Some(Err(Error::Ambiguous(found))) if found.len() <= 3 => return wrong_type(found),
        Some(Err(Error::Unrecognized | Error::Ambiguous(_))) | None => {}
        Some(Err(damage)) => return damage,
    }
    // Whoever names a type vouches for it, so less evidence will do than for one nobody named.
    let resembles = |one: &Resemblance| {
        one.evidence >= 4 + 2 * one.doubt.saturating_sub(3) && (one.doubt == 0 || one.paths > 1)
    };
    let is_damaged = !is_another && closest(bytes, wanted).first().is_some_and(resembles);
    match error {
        Some(error) if is_damaged || error.cause == Cause::TooDeep => damaged(error, bytes),
        error => Error::Unlike {
            wanted: wanted.to_vec(),
            error,
        },
    }
}

/// Undeclared fields show only a newer schema, unless there are no others and they are all fields
/// of another type.
fn refuse_stranger(bytes: &[u8], ty: Type, options: tree::Options) -> Result<Type, Error> {
    if bytes.is_empty() || wire::records(bytes).any(|record| ty.field(record.number).is_some()) {
        return Ok(ty);
    }
    match closest(bytes, &others(&[ty])).first() {
        Some(other) if other.doubt == 0 => Err(explain(bytes, &[ty], None, options)),
        _ => Ok(ty),
    }
}

/// A field that overruns an inner message is damage. Only one at the top shows a short file.
fn is_cut(error: &DecodeError, bytes: &[u8]) -> bool {
    matches!(error.cause, Cause::Truncated(_) | Cause::TruncatedVarint)
        && error.offset
            >= wire::records(bytes)
                .map(|record| record.encoded.len())
                .sum()
}

fn damaged(error: DecodeError, bytes: &[u8]) -> Error {
    match is_cut(&error, bytes) {
        true => Error::Truncated(error),
        false => Error::Binary(error),
    }
}
