//! Finding the type of binary input.

use super::resemblance::Resemblance;
use super::{Error, Options, Type, others};
use crate::tree;
use crate::tree::Refuse;
use crate::wire;
use crate::wire::DecodeError;

/// Types are compared on this much of the input first, and on all of it only if they tie.
const SAMPLE: usize = 4 << 10;

/// The one of `types` that `bytes` are valid for and resemble most.
pub fn identify(bytes: &[u8], types: &[Type], options: &Options) -> Result<Type, Error> {
    let options = tree::Options {
        max_depth: options.max_depth,
        refuse: Refuse::Mistyped,
        threads: options.threads,
    };
    let error = match *types {
        [ty] => match tree::validate(ty, bytes, options) {
            Ok(()) => return refuse_stranger(bytes, ty, options),
            Err(error) => damaged(error, bytes),
        },
        _ => match choose(bytes, types, options) {
            Ok(found) if found.len() == 1 => return Ok(found[0]),
            Ok(found) if found.is_empty() => Error::Unrecognized,
            Ok(found) => return Err(Error::Ambiguous(found)),
            Err(error) => damaged(error, bytes),
        },
    };
    // Another type is named only if it explains the input better than those that were asked for.
    let all = [types, &others(types)].concat();
    if closest(bytes, &all).iter().any(|it| types.contains(it)) {
        return Err(error);
    }
    Err(match choose(bytes, &all, options) {
        Ok(found) if !found.is_empty() => Error::WrongType {
            wanted: types.to_vec(),
            found,
        },
        // It is a damaged message of another type.
        Err(other) if matches!(error, Error::Mistyped(_)) => match damaged(other, bytes) {
            Error::Mistyped(_) => error,
            other => other,
        },
        _ => error,
    })
}

/// Undeclared fields show only a newer schema, unless there are no others and they are all fields
/// of another type.
fn refuse_stranger(bytes: &[u8], ty: Type, options: tree::Options) -> Result<Type, Error> {
    if bytes.is_empty() || wire::records(bytes).any(|it| ty.field(it.number).is_some()) {
        return Ok(ty);
    }
    let strict = tree::Options {
        refuse: Refuse::Unknown,
        ..options
    };
    match choose(bytes, &others(&[ty]), strict) {
        Ok(found) if !found.is_empty() => Err(Error::WrongType {
            wanted: vec![ty],
            found,
        }),
        _ => Ok(ty),
    }
}

fn damaged(error: DecodeError, bytes: &[u8]) -> Error {
    // A field that overruns an inner message is damage. Only one at the top shows a short file.
    let whole: usize = wire::records(bytes).map(|it| it.encoded.len()).sum();
    match error.cause {
        wire::Cause::Truncated(_) | wire::Cause::TruncatedVarint if error.offset >= whole => {
            Error::Truncated(error)
        }
        wire::Cause::Mistyped(_) => Error::Mistyped(error),
        _ => Error::Binary(error),
    }
}

/// The valid ones among the closest types, or why the first of those is invalid. A type that is
/// less close is no fallback: damage in a submessage is valid for a type that has `bytes` there.
fn choose(bytes: &[u8], types: &[Type], options: tree::Options) -> Result<Vec<Type>, DecodeError> {
    let mut tied = closest(bytes, types);
    let mut first_error = None;
    tied.retain(|ty| {
        let checked = tree::validate(ty, bytes, options);
        checked
            .map_err(|it| _ = first_error.get_or_insert(it))
            .is_ok()
    });
    match first_error {
        Some(error) if tied.is_empty() => Err(error),
        _ => Ok(tied),
    }
}

/// The types that share the highest score.
fn closest(bytes: &[u8], types: &[Type]) -> Vec<Type> {
    let tied = closest_on(SAMPLE, bytes, types);
    if tied.len() == 1 || bytes.len() <= SAMPLE {
        return tied;
    }
    closest_on(
        usize::MAX,
        bytes,
        if tied.is_empty() { types } else { &tied },
    )
}

fn closest_on(sample: usize, bytes: &[u8], types: &[Type]) -> Vec<Type> {
    let score = |ty: &Type| Some((*ty, Resemblance::of(ty, bytes, sample).score()?));
    let scores: Vec<_> = types.iter().filter_map(score).collect();
    let best = scores.iter().map(|it| it.1).max();
    let tied = scores.iter().filter(|it| Some(it.1) == best);
    tied.map(|it| it.0).collect()
}
