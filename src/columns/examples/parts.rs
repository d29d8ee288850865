//! The parts of a record, each checked only as it is read. Nothing here merges a submessage that
//! occurs twice: that is a complaint, after which the record comes again in canonical form.

use crate::proto::{
    BytesList, Feature, FeatureList, FeatureLists, FeatureListsFeatureListEntry, Features,
    FeaturesFeatureEntry, FloatList, Int64List, SequenceExample,
};
use crate::schema::Kind;
use crate::tree::{Described, inspect};

/// Which of a record's two maps an entry is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Context,
    Lists,
}

/// What is wrong with a record. Boxed, so that a result fits a register.
#[expect(clippy::box_collection)]
pub struct Complaint(pub Box<String>);

pub type Outcome<T = ()> = Result<T, Complaint>;

#[cold]
pub fn complain<T>(what: impl ToString) -> Outcome<T> {
    Err(Complaint(what.to_string().into()))
}

const UNUSUAL: &str = "its encoding is one that no writer gives an Example";

/// Passes each string, submessage and run of numbers, after its field's number.
///
/// Forced inline, as are its callers, so that a feature costs two calls: `benches/test_datasets.py`.
#[inline(always)]
fn parts<'a, T: Described>(
    message: &'a [u8],
    mut each: impl FnMut(u32, &'a [u8]) -> Outcome,
) -> Outcome {
    let mut first = None;
    let part = |number, part| {
        if let Err(complaint) = each(number, part) {
            first.get_or_insert(complaint);
        }
        Ok(())
    };
    inspect(message, part, |_: &T| ()).or_else(|_| complain(UNUSUAL))?;
    first.map_or(Ok(()), Err)
}

/// Passes the key and the value of each entry.
pub fn entries<'a>(
    record: &'a [u8],
    mut each: impl FnMut(Home, &'a [u8], &'a [u8]) -> Outcome,
) -> Outcome {
    let mut is_example = record.is_empty();
    parts::<SequenceExample>(record, |number, map| {
        is_example = true;
        match number {
            1 => parts::<Features>(map, |_, entry| {
                let (key, value) = halves::<FeaturesFeatureEntry>(entry)?;
                each(Home::Context, key, value)
            }),
            _ => parts::<FeatureLists>(map, |_, entry| {
                let (key, value) = halves::<FeatureListsFeatureListEntry>(entry)?;
                each(Home::Lists, key, value)
            }),
        }
    })?;
    if is_example {
        Ok(())
    } else {
        complain("it is neither an Example nor a SequenceExample")
    }
}

#[inline(always)]
fn halves<Entry: Described>(entry: &[u8]) -> Outcome<(&[u8], &[u8])> {
    let (mut key, mut value, mut values) = (&[][..], &[][..], 0);
    parts::<Entry>(entry, |number, half| {
        if number == 1 {
            key = half
        } else {
            (value, values) = (half, values + 1)
        }
        Ok(())
    })?;
    if values > 1 {
        complain(UNUSUAL)
    } else {
        Ok((key, value))
    }
}

/// Passes each `Feature` of a `FeatureList`.
pub fn steps<'a>(list: &'a [u8], mut each: impl FnMut(&'a [u8]) -> Outcome) -> Outcome {
    parts::<FeatureList>(list, |_, step| each(step))
}

/// The kind of a feature's values, and their list.
#[inline(always)]
pub fn contents(feature: &[u8]) -> Outcome<(Option<Kind>, &[u8])> {
    const KINDS: [Option<Kind>; 4] = [
        None,
        Some(Kind::Bytes),
        Some(Kind::Float),
        Some(Kind::Int64),
    ];
    let (mut member, mut list, mut lists) = (0, &[][..], 0);
    parts::<Feature>(feature, |number, part| {
        (member, list, lists) = (number, part, lists + 1);
        Ok(())
    })?;
    if lists > 1 {
        complain(UNUSUAL)
    } else {
        Ok((KINDS[member as usize], list))
    }
}

/// Passes each string of a list of that kind, or each packed run.
#[inline(always)]
pub fn values<'a>(kind: Kind, list: &'a [u8], mut each: impl FnMut(&'a [u8])) -> Outcome {
    let part = |_, part| {
        each(part);
        Ok(())
    };
    match kind {
        Kind::Int64 => parts::<Int64List>(list, part),
        Kind::Float => parts::<FloatList>(list, part),
        _ => parts::<BytesList>(list, part),
    }
}
