//! The steps of a TensorFlow session: each a `CostGraphDef`, a `StepStats`, or a `RunMetadata` with
//! either or both.

use std::borrow::Cow;

use super::definitions::{Definitions, graphs_of};
use super::executions::Joiner;
use super::step_stats::{self, List};
use super::{Input, allocations, calls, cost_graph, inferred, wrong_type};
use crate::cost::model::nodes::NodeList;
use crate::cost::model::trace::{Ledger, Step};
use crate::cost::model::wiring::{Wiring, unmatched_time};
use crate::cost::model::{Later, Reading, Row};
use crate::cost::{Error, Timing};
use crate::proto::{CostGraphDef, RunMetadata, StepStats};
use crate::tree::{Described, decode};
use crate::wire::Span;

pub const NO_TIMES: &str = "this run has neither a trace nor a cost graph: pass \
    RunOptions(trace_level=FULL_TRACE) to Session.run, or set build_cost_model";
const EAGER: &str = "this RunMetadata has graphs but no times: record a profile with \
    tf.profiler, and give this file as its graph (graph=)";
const LAUNCHES: &str = "The trace has no GPU kernels, so a GPU node's time is only its launch.";

/// The fields of a step that have times.
#[derive(Default)]
struct Run<'a> {
    cost_graph: Option<Cow<'a, [u8]>>,
    stats: Cow<'a, [u8]>,
    is_eager: bool,
}

impl<'a> Run<'a> {
    fn of(input: &'a Input) -> Option<Self> {
        let mut run = Self::default();
        match input.ty {
            ty if ty == CostGraphDef::descriptor() => {
                run.cost_graph = Some(input.field(&input.bytes))
            }
            ty if ty == StepStats::descriptor() => run.stats = input.field(&input.bytes),
            ty if ty == RunMetadata::descriptor() => Span::scoped(&input.bytes, |span| {
                let metadata = decode::<RunMetadata>(span);
                let graph = input.field(&metadata.cost_graph.bytes());
                run.cost_graph = Some(graph).filter(|graph| !graph.is_empty());
                run.stats = input.field(&metadata.step_stats.bytes());
                run.is_eager = !metadata.function_graphs.is_empty();
            }),
            _ => return None,
        }
        Some(run)
    }
}

pub fn read(
    inputs: &[Input],
    given: Option<&Input>,
    threads: Option<usize>,
) -> Result<Reading, Error> {
    let run = |input| Run::of(input).ok_or_else(|| wrong_type(&input.name, input.ty));
    let runs = inputs.iter().map(run).collect::<Result<Vec<_>, _>>()?;
    let steps = runs
        .iter()
        .map(|run| step_stats::lists(&run.stats, threads));
    let steps: Vec<_> = steps.collect();
    require_times(inputs, &runs, &steps)?;

    // A session's last cost graph covers all of its steps.
    let costed = runs.iter().rposition(|run| run.cost_graph.is_some());
    let costs = costed.and_then(|run| runs[run].cost_graph.as_deref());
    let (mut nodes, figures, cuts) = match costs.map(|costs| cost_graph::nodes(costs, threads)) {
        Some((nodes, figures, cuts)) => (nodes, Some(figures), cuts),
        None => Default::default(),
    };
    let own = inputs
        .iter()
        .rev()
        .map(graphs_of)
        .find(|graphs| !graphs.is_empty());
    let are_partitions =
        own.is_some() || given.is_some_and(|given| given.ty == RunMetadata::descriptor());
    let graphs = own.map_or_else(|| given_graphs(given), Ok)?;
    let mut definitions = Definitions::read(&graphs, &mut nodes, figures.is_none());

    let true_aliases = steps
        .iter()
        .rev()
        .find_map(|lists| step_stats::has_true_ids(lists));
    let is_predicted = match &figures {
        Some(figures) if cost_graph::is_predicted(figures) => true,
        _ => steps.iter().any(|lists| is_simulated(lists)),
    };
    let is_traced = steps.iter().all(|lists| !lists.is_empty());
    let step_costs = match is_traced || runs.len() == 1 {
        true => Vec::new(),
        false => costs_by_step(inputs, &runs, &mut nodes)?,
    };
    let finals = figures.as_ref().map(|figures| &*figures.is_final);
    let finals = finals.map(|finals| if is_traced { finals } else { &[] });
    let mut joiner = Joiner::new(nodes, finals, &definitions.endpoints);
    for (step, lists) in steps.into_iter().enumerate().filter(|_| is_traced) {
        let (known, all) = joiner.add(lists);
        if inputs.len() > 1 && (step > 0 || figures.is_some()) && 2 * known < all {
            return Err(other_program(&inputs[step]));
        }
    }
    name_markers(&mut joiner.nodes);

    let wiring: Later<Wiring> = match costed {
        None => inferred::wiring(&mut joiner, &definitions, true_aliases),
        Some(run) => {
            let input = inputs[run].clone();
            let matched = (joiner.work > 0).then(|| 1.0 - joiner.lost as f64 / joiner.work as f64);
            // What has no node may be a function's body, whose call has its time too.
            let is_all_work = calls::find(&joiner.nodes).is_none();
            let fault = matched
                .filter(|_| is_all_work)
                .and_then(|matched| unmatched_time(matched, Vec::new()));
            if !are_partitions {
                definitions.defined.clear();
            }
            let (endpoints, partitioned) = (definitions.endpoints, definitions.defined);
            Box::new(move |_| {
                let graph = Run::of(&input).and_then(|run| run.cost_graph);
                Wiring {
                    endpoints: endpoints.clone(),
                    partitioned: partitioned.clone(),
                    true_aliases,
                    matched,
                    faults: fault.iter().cloned().collect(),
                    ..cost_graph::wiring(&graph.unwrap_or_default(), &cuts)
                }
            })
        }
    };
    let (mut nodes, mut trace) = (joiner.nodes.finish(), joiner.trace);
    (nodes.figures, trace.costs) = (figures, step_costs);
    if trace.tracks.is_empty() && nodes.figures.is_some() {
        trace.steps.clear();
    }
    let timing = match (is_predicted, trace.steps.is_empty()) {
        (true, _) => Timing::Predicted,
        (false, true) => Timing::Maximum,
        (false, false) => Timing::Traced,
    };
    let lacks_kernels = joiner.lacks_kernels && timing == Timing::Traced;
    Ok(Reading {
        nodes,
        trace,
        timing,
        notes: lacks_kernels.then(|| LAUNCHES.into()).into_iter().collect(),
        wiring,
        ledgers: ledgers(inputs.to_vec(), threads),
    })
}

fn ledgers(inputs: Vec<Input>, threads: Option<usize>) -> Later<Vec<Ledger>> {
    Box::new(move |graph| {
        let of_step = |(input, step): (&Input, &Step)| {
            let stats = Run::of(input).unwrap_or_default().stats;
            allocations::ledgers(graph, &stats, step.start, threads)
        };
        inputs
            .iter()
            .zip(&graph.trace.steps)
            .flat_map(of_step)
            .collect()
    })
}

/// Every step needs a trace, or else none has one and every step a cost graph.
fn require_times(inputs: &[Input], runs: &[Run], steps: &[Vec<List>]) -> Result<(), Error> {
    let needs_traces = runs.iter().any(|run| run.cost_graph.is_none())
        || steps.iter().any(|lists| !lists.is_empty());
    let Some(untraced) = steps
        .iter()
        .position(Vec::is_empty)
        .filter(|_| needs_traces)
    else {
        return Ok(());
    };
    let why = match &runs[untraced] {
        run if run.cost_graph.is_some() => "this step has no trace, as the others do",
        run if run.is_eager => EAGER,
        _ => NO_TIMES,
    };
    Err(Error::unusable(&inputs[untraced].name, why))
}

fn given_graphs(given: Option<&Input>) -> Result<Vec<Cow<'_, [u8]>>, Error> {
    let graphs = given.map(graphs_of).unwrap_or_default();
    match given {
        Some(given) if graphs.is_empty() => Err(Error::unusable(
            &given.name,
            "the graph must be a GraphDef, a MetaGraphDef or a RunMetadata with partition graphs",
        )),
        _ => Ok(graphs),
    }
}

/// Grappler's trace starts at zero, and its labels are bare op types.
fn is_simulated(lists: &[List]) -> bool {
    let parts = || lists.iter().flat_map(|list| &list.parts);
    let is_op =
        |label: &[u8]| !label.is_empty() && !label.contains(&b' ') && !label.contains(&b':');
    parts().any(|part| part.extent.start == 0)
        && parts()
            .flat_map(|part| &part.names)
            .all(|name| is_op(name.label))
}

/// Each cost graph's `compute_cost`, by the rows of the last.
fn costs_by_step(
    inputs: &[Input],
    runs: &[Run],
    nodes: &mut NodeList,
) -> Result<Vec<Vec<i64>>, Error> {
    let costs = |(input, run): (&Input, &Run)| {
        let (mut costs, mut known, mut all) = (vec![0; nodes.len()], 0, 0);
        cost_graph::for_each_node(run.cost_graph.as_deref().unwrap_or_default(), |node| {
            // `_SOURCE` repeats, and so is known by its place.
            let in_place = Some(all).filter(|row| *row < nodes.len() as Row);
            let in_place = in_place.filter(|row| nodes.name(*row) == &*node.name);
            if let Some(row) = in_place.or_else(|| nodes.find(&node.name)) {
                costs[row as usize] = node.compute_cost;
                known += 1;
            }
            all += 1;
        });
        (known >= all - known)
            .then_some(costs)
            .ok_or_else(|| other_program(input))
    };
    inputs.iter().zip(runs).map(costs).collect()
}

fn other_program(input: &Input) -> Error {
    let why = "most of this run's nodes are not in the others, so it is no step of their program";
    Error::unusable(&input.name, why)
}

fn name_markers(nodes: &mut NodeList) {
    for row in 0..nodes.len() as Row {
        if !nodes.op.is_empty() && matches!(nodes.name(row), b"_SOURCE" | b"_SINK") {
            nodes.op.set(row, b"NoOp");
        }
    }
}
