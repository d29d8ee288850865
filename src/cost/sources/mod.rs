//! From files and messages to a graph: which reader takes what.

mod allocations;
mod calls;
mod cost_graph;
mod definitions;
mod events;
mod executions;
mod inferred;
mod labels;
mod profile;
mod runs;
mod step_stats;

use std::borrow::Cow;
use std::sync::Arc;

pub use self::events::Selection;
use super::model::NONE;
use super::{Error, Graph};
use crate::files::{self, Contents, Name, Options, Source, Type};
use crate::profile::{is_likely, space_type};
use crate::proto::{CostGraphDef, GraphDef, MetaGraphDef, RunMetadata, SavedModel, StepStats};
use crate::tree::Described;

/// A message that is valid for its type, or a profile, which is validated as it is read. A graph
/// keeps its inputs, to decode more of them later.
#[derive(Clone)]
pub struct Input {
    pub name: Name,
    pub ty: Type,
    pub bytes: Arc<Contents>,
    /// The tag and step of its event, if it came from an event file.
    pub run: Option<(String, i64)>,
}

/// All that a graph is made from.
#[derive(Clone, Default)]
pub struct Inputs {
    /// The steps of one program.
    pub steps: Vec<Input>,
    /// Where to find edges and op types that those lack.
    pub graph: Option<Input>,
    /// What was asked for.
    pub selection: Selection,
}

/// Contents that outlive a failed parse.
struct Shared(Arc<Contents>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Input {
    /// Reads a file that holds a step. An event file is streamed, so only one run is in memory.
    pub fn open(mut source: Source, which: &Selection, options: &Options) -> Result<Self, Error> {
        let name = source.name().clone();
        if source.holds_records().map_err(|error| name.blame(error))? {
            return events::read(source, which, options);
        }
        let types = [
            CostGraphDef::descriptor(),
            RunMetadata::descriptor(),
            StepStats::descriptor(),
            space_type(),
        ];
        let contents = source
            .contents(options)
            .map_err(|error| name.blame(error))?;
        if is_likely(&contents) {
            return Ok(Self::new(name, space_type(), contents));
        }
        let contents = Arc::new(contents);
        let parse = |types| files::parse(Contents::new(Shared(contents.clone())), types, options);
        match parse(&types) {
            // A cost graph with nothing but names is also a trace without entries.
            Err(files::Error::Ambiguous(found)) if found.contains(&types[0]) => {
                Self::loaded(name, parse(&types[..1]))
            }
            Err(files::Error::WrongType { found, .. }) if found == [SavedModel::descriptor()] => {
                Err(wrong_type(&name, found[0]))
            }
            loaded => Self::loaded(name, loaded),
        }
    }

    /// Reads a file for [`Inputs::graph`].
    pub fn open_graph(source: Source, options: &Options) -> Result<Self, Error> {
        let types = [
            GraphDef::descriptor(),
            RunMetadata::descriptor(),
            MetaGraphDef::descriptor(),
        ];
        Self::loaded(source.name().clone(), source.load(&types, options))
    }

    /// `bytes` must be valid for `ty`.
    pub fn new(name: Name, ty: Type, bytes: Contents) -> Self {
        let (bytes, run) = (bytes.into(), None);
        Self {
            name,
            ty,
            bytes,
            run,
        }
    }

    fn loaded(name: Name, loaded: Result<files::Loaded, files::Error>) -> Result<Self, Error> {
        let loaded = loaded.map_err(|error| name.blame(error))?;
        Ok(Self::new(name, loaded.ty, loaded.bytes))
    }

    /// A field of this input, which is a copy only if it was written in several records.
    fn field<'a>(&'a self, found: &[u8]) -> Cow<'a, [u8]> {
        within(&self.bytes, found).map_or_else(|| found.to_vec().into(), Cow::from)
    }
}

impl Graph {
    /// Uses at most `threads`, or one for each core.
    pub fn read(inputs: &Inputs, threads: Option<usize>) -> Result<Self, Error> {
        let is_profile = |input: &&Input| input.ty == space_type();
        if let Some(profile) = inputs.steps.iter().find(is_profile) {
            if let Some(other) = inputs.steps.iter().find(|input| !is_profile(input)) {
                let why = "this is no profile, and cannot be read together with one";
                return Err(Error::unusable(&other.name, why));
            }
            if inputs.selection.tag.is_some() {
                let why = "a tag picks a run of an event file, but this is a profile";
                return Err(Error::unusable(&profile.name, why));
            }
            let (graph, step) = (inputs.graph.as_ref(), inputs.selection.step);
            return profile::read(&inputs.steps, graph, step, threads).map(Self::new);
        }
        for input in &inputs.steps {
            if input.bytes.len() >= NONE as usize {
                let why = "a step must be smaller than 4 GiB";
                return Err(Error::unusable(&input.name, why));
            }
            if inputs.selection.is_given() && input.run.is_none() {
                let why = "a tag or a step picks a run, but this is no event file";
                return Err(Error::unusable(&input.name, why));
            }
        }
        runs::read(&inputs.steps, inputs.graph.as_ref(), threads).map(Self::new)
    }

    /// The graph of one file.
    pub fn open(source: Source, options: &Options) -> Result<Self, Error> {
        let inputs = Inputs {
            steps: vec![Input::open(source, &Selection::default(), options)?],
            ..Inputs::default()
        };
        Self::read(&inputs, options.threads)
    }
}

fn wrong_type(file: &Name, ty: Type) -> Error {
    let why = match ty == SavedModel::descriptor() {
        true => "a SavedModel holds no times: record a profile of it with tf.profiler".to_owned(),
        false => format!(
            "expected a profile, a RunMetadata, a StepStats or a CostGraphDef, not a {}",
            ty.full_name
        ),
    };
    Error::unusable(file, why)
}

/// `part` with the lifetime of `whole`, if it lies in that. What is decoded borrows from a span.
#[inline]
fn within<'a>(whole: &'a [u8], part: &[u8]) -> Option<&'a [u8]> {
    if part.is_empty() {
        return Some(&[]);
    }
    let offset = part.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
    whole.get(offset..)?.get(..part.len())
}
