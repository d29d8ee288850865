//! The reader of profiles. `docs/profiles.md` states the rules.
//!
//! One pass over the `lines` finds executions, step markers and allocations. Ops then get `rows`,
//! self times (`nesting`) and `steps`. Edges come from XLA's `programs`, and for TensorFlow's ops by
//! `inlining` a graph.

mod accelerators;
mod allocations;
mod blocks;
mod functions;
mod heap;
mod hlo;
mod inlining;
mod lines;
mod names;
mod nesting;
mod programs;
mod rows;
mod runs;
mod shapes;
mod steps;
mod threads;
mod tracks;
mod wiring;

use std::sync::Arc;

use foldhash::HashMap;

use self::programs::{Instances, Programs};
use self::rows::Rows;
use self::threads::Thread;
use self::wiring::Plan;
use super::Input;
use crate::cost::error::abridged;
use crate::cost::model::trace::{Ledger, Trace};
use crate::cost::model::{Reading, Row};
use crate::cost::{Error, Graph, Timing};
use crate::profile::Hosts;

/// The plane of a host's threads.
const HOST: &str = "/host:CPU";

const NO_OPS: &str = "this profile has no ops. TensorFlow records them only inside a tf.function, \
    and not when it runs eagerly; JAX, when a program runs while the profiler does. \
    tfcodec.read_profile gives the events that there are";
const NO_STEPS: &str = "The profile marks no steps, so all of it counts as one. Mark them with \
    jax.profiler.StepTraceAnnotation or tf.profiler.experimental.Trace.";

/// `inputs` hold an `XSpace` each, which is validated here. `step` picks one by its `step_num`.
pub fn read(
    inputs: &[Input],
    graph: Option<&Input>,
    step: Option<i64>,
    thread_limit: Option<usize>,
) -> Result<Reading, Error> {
    let files = Vec::from_iter(inputs.iter().map(|input| (&input.name, &**input.bytes)));
    let hosts = Hosts::read(&files, thread_limit)?;
    let prefixes = threads::prefixes(&hosts);
    let mut rows = Rows::default();
    let mut threads = threads::read(&hosts, &mut rows)?;

    let programs = Programs::read(&hosts, &threads);
    // From here on, rows also borrow from the programs.
    let (mut rows, mut instances) = (rows, Instances::default());
    (threads.iter_mut()).for_each(|thread| thread.find_rows(&programs, &mut instances, &mut rows));

    let (mut borrowed, mut wrappers) = (vec![0; rows.nodes.len()], Vec::new());
    let mut recorded = Vec::new();
    for host in threads.chunk_by_mut(|first, second| first.host == second.host) {
        let prefix = prefixes[host[0].host];
        accelerators::align_tpus(host);
        accelerators::join_kernels(host);
        nesting::settle_instructions(host, &instances);
        wrappers.extend(nesting::unwrap_programs(host, &instances, &mut borrowed));
        accelerators::set_launches_aside(host, prefix, &mut rows, &mut borrowed);
        wrappers.extend(nesting::async_wrappers(host, &instances, &mut rows));
        threads::find_feeders(host, &mut rows);
        recorded.extend(ledgers(&hosts, host, prefix, &mut rows));
    }
    let (mut trace, numbers) = tracks::trace(&hosts, threads, &instances);
    if trace.steps.is_empty() {
        return Err(Error::unusable(&inputs[0].name, NO_OPS));
    }
    trace.borrowed = borrowed;
    if let Some(step) = step {
        keep_step(&mut trace, &numbers, step)
            .map_err(|why| Error::unusable(&inputs[0].name, why))?;
    }

    let ran = rows.nodes.len() as Row;
    let mut edges = graph.map(|graph| wiring::join(graph, &prefixes, &mut rows));
    if let Some(edges) = &mut edges {
        wrappers.sort_unstable();
        wrappers.dedup();
        wiring::embed(
            &wrappers,
            &programs.all,
            &instances,
            (&mut rows, edges),
            ran,
        );
    }
    let (nodes, devices) = (rows.finish(), rows.devices.values);
    let standings = rows.nodes.into_iter().map(|node| node.standing).collect();
    let instances = instances.all;
    let plan = Arc::new(Plan {
        programs: programs.all.into_iter().map(|known| known.hlo).collect(),
        instances,
        edges,
        standings,
    });
    let shared = plan.clone();
    let is_marked = numbers.iter().any(Option::is_some);
    Ok(Reading {
        nodes,
        trace,
        timing: Timing::Traced,
        notes: Vec::from_iter((!is_marked).then(|| NO_STEPS.to_owned())),
        wiring: Box::new(move |graph: &Graph| shared.wiring(graph)),
        ledgers: Box::new(move |_| with_plans(&recorded, &plan, &devices)),
    })
}

/// One for each allocator of a host.
fn ledgers(hosts: &Hosts, host: &[Thread], prefix: &str, rows: &mut Rows) -> Vec<Ledger> {
    let (mut positions, mut groups) = (HashMap::default(), Vec::<Vec<_>>::new());
    for event in host.iter().flat_map(|thread| &thread.found.allocations) {
        let position = *positions.entry(event.allocator).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(event);
    }
    let ledger = |events: Vec<&allocations::Allocation>| {
        let device = format!(
            "{prefix}{}",
            events[0].allocator.device(&hosts.all[host[0].host])
        );
        let places = [
            rows.device(&device),
            rows.device(&format!("{prefix}{HOST}")),
        ];
        let row = |name: &str| places.iter().find_map(|place| rows.find(*place, name));
        allocations::ledger(device, events, row)
    };
    groups.into_iter().map(ledger).collect()
}

/// The recorded ledgers and, for each device without one, the plans of its programs.
fn with_plans(recorded: &[Ledger], plan: &Plan, devices: &[String]) -> Vec<Ledger> {
    let planned = plan.placed().filter_map(|(program, instance)| {
        let device = &devices[instance.device as usize];
        let is_recorded = recorded.iter().any(|ledger| ledger.device == *device);
        let heap = program.heap.as_ref().filter(|_| !is_recorded)?;
        Some(heap.ledger(device.clone(), instance.first))
    });
    recorded.iter().cloned().chain(planned).collect()
}

/// Drops all that did not run in a step with this number.
fn keep_step(trace: &mut Trace, numbers: &[Option<i64>], wanted: i64) -> Result<(), String> {
    let Some(position) = numbers.iter().rposition(|number| *number == Some(wanted)) else {
        let marked: Vec<_> = numbers.iter().flatten().map(i64::to_string).collect();
        return Err(match marked.is_empty() {
            true => "this profile marks no steps to pick from".to_owned(),
            false => {
                let marked = abridged(marked.into_iter(), ", ");
                format!("this profile has no step {wanted}; it has {marked}")
            }
        });
    };
    trace.tracks.retain(|track| track.step as usize == position);
    trace.tracks.iter_mut().for_each(|track| track.step = 0);
    trace.steps = vec![trace.steps[position]];
    // It is known only for all steps together.
    trace.borrowed.clear();
    Ok(())
}
