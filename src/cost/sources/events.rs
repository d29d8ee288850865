//! One run out of a TensorBoard event file.

use foldhash::HashMap;

use super::Input;
use super::runs::NO_TIMES;
use crate::cost::Error;
use crate::cost::error::{Quoted, abridged};
use crate::files::{self, Contents, Options, Source};
use crate::proto::{Event, RunMetadata};
use crate::records::{self, Cause, Position};
use crate::tree::{self, Described, decode};
use crate::wire::Span;

const NO_PROFILE: &str = "this event file has summaries, but no times of ops: record a profile, \
    as with TensorBoard(profile_batch=...) in Keras, and give its log directory";
const NO_RUNS: &str = "this event file has no run with a trace or a cost graph: give the log \
    directory of a profile, or write a Session's RunMetadata (FULL_TRACE, or build_cost_model) \
    with FileWriter.add_run_metadata";

/// Which run of an event file to read. Of those that match, it is the last with a cost graph, or
/// else the last with a trace.
#[derive(Clone, Default)]
pub struct Selection {
    pub tag: Option<String>,
    pub step: Option<i64>,
}

impl Selection {
    pub(super) fn is_given(&self) -> bool {
        self.tag.is_some() || self.step.is_some()
    }

    fn matches(&self, run: &Run) -> bool {
        self.tag.as_ref().is_none_or(|tag| *tag == run.tag)
            && self.step.is_none_or(|step| step == run.step)
    }
}

struct Run {
    tag: String,
    step: i64,
    /// An encoded `RunMetadata`, not yet validated.
    metadata: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Nothing,
    Trace,
    CostGraph,
}

pub fn read(source: Source, which: &Selection, options: &Options) -> Result<Input, Error> {
    let name = source.name().clone();
    let max_length = usize::try_from(options.max_size).unwrap_or(usize::MAX);
    let mut reader = records::Reader::new(source, max_length.min(records::MAX_LENGTH));
    let (mut chosen, mut best, mut others) = (None, Evidence::Trace, Vec::new());
    let (mut any_matched, mut is_run) = (false, HashMap::default());
    loop {
        let (position, record) = match reader.read() {
            Ok(Some(found)) => found,
            Ok(None) => break,
            // The file may still be being written, which does not touch a run that was named.
            Err(records::Error {
                cause: Cause::Truncated(_) | Cause::TruncatedHeader,
                ..
            }) if which.is_given() && chosen.is_some() => break,
            Err(error) => return Err(name.blame(error).into()),
        };
        files::identify(record, &[Event::descriptor()], options)
            .map_err(|error| name.blame(files::Error::record(position, error)))?;
        for run in Span::scoped(record, |event| runs_in(event, &mut is_run)) {
            if !which.matches(&run) {
                if is_valid(&run.metadata) && evidence(&run.metadata) > Evidence::Nothing {
                    others.push(format!("{} at step {}", Quoted(&run.tag), run.step));
                }
                continue;
            }
            // Damage may hide a cost graph, so it must not pass for a run without one.
            check(&run.metadata, position, options).map_err(|error| name.blame(error))?;
            any_matched = true;
            let found = evidence(&run.metadata);
            if found >= best {
                (chosen, best) = (Some(run), found);
            }
        }
    }
    let Some(run) = chosen else {
        let why = match (others.is_empty(), any_matched) {
            (true, true) => NO_TIMES.to_owned(),
            // Summaries that name their plugin are TensorFlow 2's.
            (true, false) if !is_run.is_empty() => NO_PROFILE.to_owned(),
            (true, false) => NO_RUNS.to_owned(),
            (false, _) => {
                let runs = abridged(others.into_iter().rev(), ", ");
                format!("no such run has a trace or a cost graph; these have: {runs}")
            }
        };
        return Err(Error::unusable(&name, why));
    };
    Ok(Input {
        run: Some((run.tag, run.step)),
        ..Input::new(name, RunMetadata::descriptor(), Contents::new(run.metadata))
    })
}

/// TensorFlow 1 has a field for a run, and TensorFlow 2 writes a summary. Only a tag's first value
/// need name its plugin, so `is_run` remembers that.
fn runs_in(event: &Span, is_run: &mut HashMap<Vec<u8>, bool>) -> Vec<Run> {
    let event = decode::<Event>(event);
    let run = |tag: &[u8], metadata: &[u8]| Run {
        tag: String::from_utf8_lossy(tag).into_owned(),
        step: event.step,
        metadata: metadata.to_vec(),
    };
    if event.tagged_run_metadata.span().is_some() {
        let tagged = event.tagged_run_metadata.decoded();
        return vec![run(&tagged.tag, &tagged.run_metadata)];
    }
    let mut runs = Vec::new();
    event.summary.decoded().value.for_each(|value| {
        let plugin = value.metadata.decoded().plugin_data.decoded();
        if !plugin.plugin_name.is_empty() {
            is_run.insert(
                value.tag.to_vec(),
                plugin.plugin_name == "graph_run_metadata",
            );
        }
        if is_run.get(&*value.tag) == Some(&true) {
            let tensor = value.tensor.decoded();
            runs.extend(
                tensor
                    .string_val
                    .payloads()
                    .next()
                    .map(|bytes| run(&value.tag, bytes)),
            );
        }
    });
    runs
}

fn is_valid(metadata: &[u8]) -> bool {
    tree::validate(RunMetadata::descriptor(), metadata, Default::default()).is_ok()
}

fn evidence(metadata: &[u8]) -> Evidence {
    Span::scoped(metadata, |span| {
        let run = decode::<RunMetadata>(span);
        let stats = run.step_stats.decoded();
        if !run.cost_graph.bytes().is_empty() {
            Evidence::CostGraph
        } else if stats
            .dev_stats
            .decoded()
            .any(|list| !list.node_stats.is_empty())
        {
            Evidence::Trace
        } else {
            Evidence::Nothing
        }
    })
}

fn check(metadata: &[u8], position: Position, options: &Options) -> Result<(), files::Error> {
    let checked = files::identify(metadata, &[RunMetadata::descriptor()], options);
    let blame = |error| files::Error::record(position, format!("its run_metadata: {error}"));
    checked.map(drop).map_err(blame)
}
