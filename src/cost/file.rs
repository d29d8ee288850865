//! A graph from a file: one message in any format, or one run out of a TensorBoard event file.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::{error, fmt};

use super::error::abridged;
use super::{Error, Graph};
use crate::compression::{Compression, Inflater};
use crate::proto::{CostGraphDef, Event, RunMetadata};
use crate::records::{self, Cause, Position};
use crate::tree::{Described, decode};
use crate::wire::{Payload, Span};
use crate::{files, wire};

/// Enough of a file to tell whether it holds records, even through a compressor's header.
const HEAD: u64 = 8 << 10;

/// Which run of an event file to read: of those that match, the last with a cost graph.
#[derive(Clone, Default)]
pub struct Selection {
    pub tag: Option<String>,
    pub step: Option<i64>,
}

/// The event that a graph came from.
pub struct Run {
    pub tag: String,
    pub step: i64,
}

/// Displays as a sentence to put after the file's name and a colon.
pub enum FileError {
    Io(io::Error),
    Message(files::Error),
    /// A record that is damaged, or is no `Event`.
    Record(Position, String),
    Graph(Error),
}

impl Selection {
    fn is_given(&self) -> bool {
        self.tag.is_some() || self.step.is_some()
    }

    fn matches(&self, run: &Run) -> bool {
        self.tag.as_ref().is_none_or(|it| *it == run.tag)
            && self.step.is_none_or(|it| it == run.step)
    }
}

impl Graph {
    /// Reads a file. An event file is streamed, so that only one run is in memory.
    pub fn open(
        path: &Path,
        which: &Selection,
        options: &files::Options,
    ) -> Result<Self, FileError> {
        let (mut file, mut bytes) = (File::open(path)?, Vec::new());
        (&mut file).take(HEAD).read_to_end(&mut bytes)?;
        if holds_records(&bytes) {
            return from_events(bytes.chain(file), which, options);
        }
        file.read_to_end(&mut bytes)?;
        Self::from_file(&bytes, which, options)
    }

    /// Reads a file's contents, whatever they are.
    pub fn from_file(
        bytes: &[u8],
        which: &Selection,
        options: &files::Options,
    ) -> Result<Self, FileError> {
        if holds_records(bytes) {
            return from_events(bytes, which, options);
        }
        let types = [CostGraphDef::descriptor(), RunMetadata::descriptor()];
        let loaded = files::load(bytes, &types, options)?;
        if which.is_given() {
            return Err(Error::NoEventFile.into());
        }
        Ok(Self::from_validated(loaded.ty, &loaded.bytes)?)
    }
}

fn holds_records(start: &[u8]) -> bool {
    let unpacks_to_header = |compression| {
        let mut header = [0; 12];
        let unpacked = Inflater::new(start, compression).read_exact(&mut header);
        unpacked.is_ok() && records::starts_with_header(&header)
    };
    records::starts_with_header(start) || Compression::of(start).is_some_and(unpacks_to_header)
}

fn from_events(
    input: impl Read + Send,
    which: &Selection,
    options: &files::Options,
) -> Result<Graph, FileError> {
    let mut reader = records::Reader::new(input, records::MAX_LENGTH);
    let (mut chosen, mut others, mut any_matched) = (None, Vec::new(), false);
    loop {
        let (position, record) = match reader.read() {
            Ok(Some(found)) => found,
            Ok(None) => break,
            Err(error) => match error.cause {
                Cause::Io(error) => return Err(error.into()),
                // The file may still be being written, which does not touch a run that was named.
                Cause::Truncated(_) | Cause::TruncatedHeader
                    if which.is_given() && chosen.is_some() =>
                {
                    break;
                }
                cause => return Err(FileError::Record(error.position, cause.to_string())),
            },
        };
        let bad_record = |error: files::Error| FileError::Record(position, error.to_string());
        files::identify(record, &[Event::descriptor()], options).map_err(bad_record)?;
        for (run, metadata) in Span::scoped(record, runs_in) {
            let matches = which.matches(&run);
            any_matched |= matches;
            match (has_cost_graph(&metadata), matches) {
                (true, true) => chosen = Some((run, metadata, position)),
                (true, false) => others.push(run),
                // Damage may hide a cost graph, so it must not pass for a run without one.
                (false, true) => check(&metadata, position, options)?,
                (false, false) => {}
            }
        }
    }
    let Some((run, metadata, position)) = chosen else {
        return Err(no_run(&others, any_matched).into());
    };
    check(&metadata, position, options)?;
    let mut graph = Graph::from_validated(RunMetadata::descriptor(), &metadata)?;
    graph.run = Some(run);
    Ok(graph)
}

/// The runs that an event holds, each with its encoded `RunMetadata`. TensorFlow 1 has a field for
/// that, and TensorFlow 2 writes a summary.
fn runs_in(event: &Span) -> Vec<(Run, Vec<u8>)> {
    let event = decode::<Event>(event);
    let run = |tag: &[u8], metadata: &[u8]| {
        let (tag, step) = (String::from_utf8_lossy(tag).into_owned(), event.step);
        (Run { tag, step }, metadata.to_vec())
    };
    if event.tagged_run_metadata.span().is_some() {
        let tagged = event.tagged_run_metadata.decoded();
        return vec![run(&tagged.tag, &tagged.run_metadata)];
    }
    let summary = event.summary.decoded();
    let values = summary.value.decoded();
    values
        .filter(|it| {
            it.metadata.decoded().plugin_data.decoded().plugin_name == "graph_run_metadata"
        })
        .filter_map(|it| {
            Some(run(
                &it.tag,
                it.tensor.decoded().string_val.payloads().next()?,
            ))
        })
        .collect()
}

fn has_cost_graph(metadata: &[u8]) -> bool {
    let field = RunMetadata::descriptor().field_named(b"cost_graph");
    let number = field.expect("in the schema").number;
    wire::records(metadata).any(|it| it.number == number && it.payload != Payload::Bytes(&[]))
}

fn check(metadata: &[u8], position: Position, options: &files::Options) -> Result<(), FileError> {
    let checked = files::identify(metadata, &[RunMetadata::descriptor()], options);
    checked
        .map(drop)
        .map_err(|error| FileError::Record(position, format!("its run_metadata: {error}")))
}

fn no_run(others: &[Run], any_matched: bool) -> Error {
    if any_matched && others.is_empty() {
        return Error::NoCostGraph;
    }
    Error::NoRun(match others {
        [] => "this event file has no run with a cost graph: set build_cost_model, \
               and write the RunMetadata with FileWriter.add_run_metadata"
            .to_owned(),
        _ => {
            let runs = others.iter().rev();
            let runs = abridged(
                runs.map(|it| format!("{:?} at step {}", it.tag, it.step)),
                ", ",
            );
            format!("no such run has a cost graph (see build_cost_model); these have: {runs}")
        }
    })
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<files::Error> for FileError {
    fn from(error: files::Error) -> Self {
        Self::Message(error)
    }
}

impl From<Error> for FileError {
    fn from(error: Error) -> Self {
        Self::Graph(error)
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Io(error) => error.fmt(out),
            Self::Message(error) => error.fmt(out),
            Self::Record(position, what) => write!(out, "{position}: {what}"),
            Self::Graph(error) => error.fmt(out),
        }
    }
}

impl fmt::Debug for FileError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl error::Error for FileError {}
