//! Finding which features the records have, and of what kinds. Arrow needs that before any row.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;

use super::keys::Keyed;
use super::parts::{self, Home, Outcome};
use super::{Column, LIST_PREFIX, expected};
use crate::columns::chunks::{self, Chunk, Objection};
use crate::columns::scan::{Files, Found};
use crate::files::{Failure, Name};
use crate::schema::Kind;

/// Each column takes room in every row, so more than this many must be asked for by name.
const MAX_FEATURES: usize = 100_000;

/// By [`Home`], then by key, the first kind of each feature. A conflict with that is found when the
/// rows are read.
#[derive(Default)]
struct Seen([HashMap<Box<[u8]>, Option<Kind>>; 2]);

struct Sighting {
    is_wanted: bool,
    kind: Option<Kind>,
    /// The row that gave the kind, within which a later duplicate overrules it.
    row: usize,
}

/// Completes the `wanted` columns, reading only as far as it must; or else finds all.
pub fn columns(files: &Arc<Files>, wanted: Option<&[Column]>) -> Result<Vec<Column>, Failure> {
    let mut seen = Seen::default();
    let complete = |seen: &Seen| {
        wanted.map(|wanted| {
            wanted
                .iter()
                .map(|column| seen.complete(column))
                .collect::<Vec<_>>()
        })
    };
    let is_done = |seen: &Seen| {
        complete(seen).is_some_and(|all| all.iter().all(|column| column.kind.is_some()))
    };
    if !is_done(&seen) {
        let refused = files.refuse_pipes("give the type of each feature in features=");
        refused.map_err(|error| Name::default().blame(error))?;
        let keys = wanted.map(|wanted| {
            let keys = wanted
                .iter()
                .flat_map(|column| [&*column.name, column.list_key()]);
            keys.map(|key| Box::from(key.as_bytes()))
                .collect::<foldhash::HashSet<_>>()
        });
        let is_wanted = move |key: &[u8]| keys.as_ref().is_none_or(|keys| keys.contains(key));
        let survey = move |chunk: &Chunk| Seen::of(chunk, &is_wanted);
        for found in chunks::read(files, expected(usize::MAX), survey)? {
            if let Found::Rows(more) = found? {
                seen.add(more);
            }
            if is_done(&seen) {
                break;
            } else if wanted.is_none()
                && seen.0.iter().map(HashMap::len).sum::<usize>() > MAX_FEATURES
            {
                let text = format!(
                    "the records have more than {MAX_FEATURES} features: pick some with features="
                );
                return Err(Name::default().blame(io::Error::other(text)));
            }
        }
    }
    Ok(complete(&seen).unwrap_or_else(|| seen.all()))
}

impl Seen {
    fn of(chunk: &Chunk, is_wanted: impl Fn(&[u8]) -> bool) -> Result<Self, Objection> {
        let mut sightings: [Keyed<Sighting>; 2] = Default::default();
        for (row, (_, record)) in chunk.messages().enumerate() {
            let looked = parts::entries(record, |home, key, value| {
                let new = || Sighting {
                    is_wanted: is_wanted(key),
                    kind: None,
                    row,
                };
                let first = sightings[home as usize].get_or(key, new);
                if first.is_wanted && (first.kind.is_none() || first.row == row) {
                    (first.kind, first.row) = (kind_of(home, value)?, row);
                }
                Ok(())
            });
            looked.map_err(|complaint| Objection {
                row,
                what: *complaint.0,
            })?;
        }
        Ok(Self(sightings.map(|sightings| {
            let wanted = sightings.into_pairs().filter(|(_, first)| first.is_wanted);
            wanted
                .map(|(key, first)| (key.into(), first.kind))
                .collect()
        })))
    }

    fn add(&mut self, later: Self) {
        for (own, later) in self.0.iter_mut().zip(later.0) {
            for (key, kind) in later {
                let first = own.entry(key).or_default();
                *first = first.or(kind);
            }
        }
    }

    fn complete(&self, column: &Column) -> Column {
        let [context, lists] = &self.0;
        let (kind, has_steps) = match (
            context.get(column.name.as_bytes()),
            lists.get(column.list_key().as_bytes()),
        ) {
            _ if column.kind.is_some() => (column.kind, column.has_steps),
            (Some(kind), _) => (*kind, false),
            (None, list) => (list.copied().flatten(), list.is_some()),
        };
        Column {
            kind,
            has_steps,
            ..column.clone()
        }
    }

    /// Sorted, since writers leave the order of a map to chance.
    fn all(&self) -> Vec<Column> {
        let mut columns = Vec::new();
        for (sightings, has_steps) in self.0.iter().zip([false, true]) {
            columns.extend(sightings.iter().map(|(key, kind)| {
                let mut name = String::from_utf8_lossy(key).into_owned();
                if has_steps && (self.0[0].contains_key(key) || name.starts_with(LIST_PREFIX)) {
                    name.insert_str(0, LIST_PREFIX);
                }
                Column {
                    name,
                    kind: *kind,
                    shape: None,
                    has_steps,
                }
            }));
        }
        columns
            .sort_by(|one, other| (one.has_steps, &one.name).cmp(&(other.has_steps, &other.name)));
        columns
    }
}

#[cold]
fn kind_of(home: Home, value: &[u8]) -> Outcome<Option<Kind>> {
    let mut kind = None;
    let mut look = |feature| parts::contents(feature).map(|(found, _)| kind = kind.or(found));
    match home {
        Home::Context => look(value)?,
        Home::Lists => parts::steps(value, look)?,
    }
    Ok(kind)
}
