//! Why there is no graph, or no answer.

use std::fmt;

use crate::files::{Failure, Name};

/// How many faults an error spells out, and how many names a fault does.
const SHOWN: usize = 5;
/// How many characters of a name a message holds.
const NAME_LENGTH: usize = 160;

pub enum Error {
    /// A file that cannot be read, or holds none of the types that have costs.
    File(Failure),
    /// A sound input with nothing to analyse, or a choice that it does not offer. It says why.
    Unusable(Name, String),
    /// The question needs a cost graph, and the source is only a trace.
    NoFigures,
    /// The question needs this, which the graph came without.
    NotRecorded(&'static str),
    /// The source has no edges. It says what to give.
    NoEdges(String),
    /// A caller's order that cannot be run.
    BadOrder(String),
    /// Faults that would make the answer wrong, and the names of their nodes.
    Faulty { message: String, nodes: Vec<String> },
}

impl Error {
    pub(crate) fn unusable(file: &Name, why: impl fmt::Display) -> Self {
        Self::Unusable(file.clone(), why.to_string())
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::File(failure)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(failure) => failure.fmt(out),
            Self::NoFigures => out.write_str(
                "only a cost graph states that, and this source has none; go by time instead",
            ),
            Self::NotRecorded(what) => write!(
                out,
                "this graph has no {what}; load the RunMetadata of a run with \
                 RunOptions(trace_level=FULL_TRACE, output_partition_graphs=True)"
            ),
            Self::Unusable(file, why) => write!(out, "{file}{why}"),
            Self::NoEdges(message) | Self::BadOrder(message) | Self::Faulty { message, .. } => {
                out.write_str(message)
            }
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl std::error::Error for Error {}

/// A user's text in a message: in quotes, with control characters escaped, and cut if it is long.
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.0.char_indices().nth(NAME_LENGTH) {
            Some((end, _)) => write!(out, "{:?}…", &self.0[..end]),
            None => write!(out, "{:?}", self.0),
        }
    }
}

pub(crate) fn abridged(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let more = items.len().saturating_sub(SHOWN);
    let more = (more > 0).then(|| format!("and {more} more"));
    let shown: Vec<_> = items.take(SHOWN).chain(more).collect();
    shown.join(separator)
}
