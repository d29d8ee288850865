//! The parts of a record, each checked only as it is read.

use std::borrow::Cow;

use crate::proto::{
    BytesList, Feature, FeatureList, FeatureLists, FeatureListsFeatureListEntry, Features,
    FeaturesFeatureEntry, FloatList, Int64List, SequenceExample,
};
use crate::schema::Kind;
use crate::tree::{Described, inspect};
use crate::wire::Fault;

/// A submessage. One that occurs twice is its two parts joined.
pub type Encoded<'a> = Cow<'a, [u8]>;

/// Which of a record's two maps an entry is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Context,
    Lists,
}

pub const NO_EXAMPLE: &str = "it is neither an Example nor a SequenceExample";

/// Passes the key and the value of each entry. False if the record has neither map, yet is not
/// empty: then it is some other message.
#[inline]
pub fn entries<'a>(
    record: &'a [u8],
    mut each: impl FnMut(Home, &'a [u8], Encoded<'a>),
) -> Result<bool, Fault> {
    let mut is_example = record.is_empty();
    let map = |number, map| {
        is_example = true;
        match number {
            1 => map_entries::<Features, FeaturesFeatureEntry>(map, Home::Context, &mut each),
            _ => map_entries::<FeatureLists, FeatureListsFeatureListEntry>(
                map,
                Home::Lists,
                &mut each,
            ),
        }
    };
    inspect(record, map, |_: &SequenceExample| ())?;
    Ok(is_example)
}

#[inline]
fn map_entries<'a, Map: Described, Entry: Described>(
    map: &'a [u8],
    home: Home,
    each: &mut impl FnMut(Home, &'a [u8], Encoded<'a>),
) -> Result<(), Fault> {
    let entry = |_, entry| {
        let (mut key, mut value) = (&[][..], Encoded::default());
        let half = |number, half| {
            match number {
                1 => key = half,
                _ => join(&mut value, half),
            }
            Ok(())
        };
        inspect(entry, half, |_: &Entry| ())?;
        each(home, key, value);
        Ok(())
    };
    inspect(map, entry, |_: &Map| ())
}

#[inline]
fn join<'a>(whole: &mut Encoded<'a>, part: &'a [u8]) {
    #[cold]
    fn append(whole: &mut Encoded, part: &[u8]) {
        whole.to_mut().extend_from_slice(part);
    }
    if whole.is_empty() {
        *whole = part.into()
    } else {
        append(whole, part)
    }
}

/// Passes each `Feature` of a `FeatureList`.
#[inline]
pub fn steps<'a>(
    list: &'a [u8],
    mut each: impl FnMut(&'a [u8]) -> Result<(), Fault>,
) -> Result<(), Fault> {
    inspect(list, |_, step| each(step), |_: &FeatureList| ())
}

/// The kind of a feature's values, and their list.
#[inline]
pub fn contents(feature: &[u8]) -> Result<(Option<Kind>, Encoded<'_>), Fault> {
    let (mut member, mut list) = (0, Encoded::default());
    let choice = |number, part| {
        if std::mem::replace(&mut member, number) == number {
            join(&mut list, part)
        } else {
            list = part.into()
        }
        Ok(())
    };
    inspect(feature, choice, |_: &Feature| ())?;
    Ok((
        [
            None,
            Some(Kind::Bytes),
            Some(Kind::Float),
            Some(Kind::Int64),
        ][member as usize],
        list,
    ))
}

/// Passes each string of a list of that kind, or each packed run.
#[inline]
pub fn values<'a>(kind: Kind, list: &'a [u8], mut each: impl FnMut(&'a [u8])) -> Result<(), Fault> {
    let part = |_, part| {
        each(part);
        Ok(())
    };
    match kind {
        Kind::Int64 => inspect(list, part, |_: &Int64List| ()),
        Kind::Float => inspect(list, part, |_: &FloatList| ()),
        _ => inspect(list, part, |_: &BytesList| ()),
    }
}
