//! The wiring of a trace that has no cost graph: edges from graphs, or else from the labels, and
//! outputs from each node's first execution.

use foldhash::HashMap;

use super::calls;
use super::definitions::Definitions;
use super::executions::Joiner;
use super::labels::{Call, maker_of};
use crate::cost::model::names::Numbered;
use crate::cost::model::nodes::NodeList;
use crate::cost::model::wiring::{Output, Wires, Wiring, split_input};
use crate::cost::model::{Later, Row};
use crate::interrupt;
use crate::proto::NodeExecStats;
use crate::tree::decode;
use crate::wire::Span;

const NO_EDGES: &str = "this trace has neither graphs nor labels: give its GraphDef, or a \
    RunMetadata with partition graphs (graph=)";
/// A node's outputs that come after this many empty slots are left out.
const MOST_EMPTY: i32 = 1024;

pub fn wiring(
    joiner: &mut Joiner,
    definitions: &Definitions,
    true_aliases: Option<bool>,
) -> Later<Wiring> {
    let (nodes, mut wires) = (&mut joiner.nodes, Wires::default());
    let mut is_wired = definitions.defined.clone();
    is_wired.resize(nodes.len(), false);
    for (row, position) in definitions.added.iter().zip(0..) {
        interrupt::check_at(position as usize);
        for input in definitions.inputs.of(position) {
            wires.named(*row, input, |name| nodes.find(name));
        }
    }
    let mut copies = HashMap::<Row, Vec<Row>>::default();
    for &(copy, tensor) in &joiner.copies {
        if let Some(maker) = maker_of(tensor).and_then(|name| nodes.find(name)) {
            wires.input(copy, maker, -1, false);
            copies.entry(maker).or_default().push(copy);
            is_wired[copy as usize] = true;
        }
    }
    let mut ids = Vec::new();
    for (first, row) in joiner.firsts.iter().zip(0..) {
        interrupt::check_at(row as usize);
        let Some(first) = first else { continue };
        add_outputs(&mut wires, row, first.entry, &mut ids);
        let Some(call) = Call::of(first.label) else {
            continue;
        };
        is_wired[row as usize] = true;
        for input in call.inputs() {
            let (name, port) = split_input(input);
            let Some((source, is_received)) = source_of(nodes, name) else {
                continue;
            };
            // What the runtime added to a graph shows only in the labels.
            let port = match definitions.defines(row) {
                true if definitions.defines(source) && !is_received => continue,
                true => None,
                false => port.map(|port| if is_received { -1 } else { port }),
            };
            match port {
                Some(port) => wires.input(row, source, port, false),
                None => wires.control(row, source),
            }
            let copies = copies.get(&source).filter(|_| is_received);
            (copies.into_iter().flatten()).for_each(|copy| wires.control(row, *copy));
        }
    }
    let mut wiring = Wiring {
        endpoints: definitions.endpoints.clone(),
        true_aliases: Some(true),
        missing: (!is_wired.contains(&true)).then_some(NO_EDGES),
        ..wires.finish(nodes.len())
    };
    if true_aliases == Some(true) {
        find_aliases(&mut wiring, &ids);
    }
    if let Some(calls) = calls::find(nodes) {
        calls::discount_bodies(&mut joiner.trace, &wiring, &calls, &definitions.defined);
    }
    let defined = definitions.defined.clone();
    Box::new(move |graph| {
        let mut wiring = wiring.clone();
        if !defined.is_empty() {
            wiring.match_time(graph, |row| Some(defined.get(row as usize) == Some(&true)));
        }
        // Labels make up for what Grappler changed in a graph, but not for another program's.
        if wiring.missing.is_none() && wiring.matched.is_none_or(|matched| matched >= 0.5) {
            wiring.faults.clear();
            wiring.match_time(graph, |row| Some(is_wired[row as usize]));
        }
        wiring
    })
}

/// The node that an input comes from, and whether it comes through a Recv that the trace lacks.
fn source_of(nodes: &mut NodeList, name: &[u8]) -> Option<(Row, bool)> {
    let names = std::iter::successors(str::from_utf8(name).ok(), |name| {
        Numbered::of(name).map(|recv| recv.stem)
    });
    // A tensor crosses from one worker to another, and then between its devices, at most.
    let mut names = names.take(3).enumerate();
    names.find_map(|(hops, name)| Some((nodes.find(name.as_bytes())?, hops > 0)))
}

/// Also adds each output's allocation id to `ids`.
fn add_outputs(wires: &mut Wires, row: Row, entry: &[u8], ids: &mut Vec<i64>) {
    Span::scoped(entry, |entry| {
        let mut next = 0_i32;
        decode::<NodeExecStats>(entry).output.for_each(|output| {
            // A Switch leaves one of its slots empty.
            if !(0..MOST_EMPTY).contains(&output.slot.saturating_sub(next)) {
                return;
            }
            for _ in std::mem::replace(&mut next, output.slot.saturating_add(1))..output.slot {
                wires.output(row, Output::UNKNOWN, &[]);
                ids.push(0);
            }
            let tensor = output.tensor_description.decoded();
            let allocation = tensor.allocation_description.decoded();
            let described = Output {
                size: match tensor.allocation_description.span() {
                    Some(_) => allocation.requested_bytes,
                    None => -1,
                },
                dtype: tensor.dtype,
                has_shape: tensor.shape.span().is_some(),
                ..Output::UNKNOWN
            };
            wires.output(row, described, &tensor.shape.bytes());
            ids.push(allocation.allocation_id);
        });
    });
}

/// An output is an alias of the first input that has its allocation id.
fn find_aliases(wiring: &mut Wiring, ids: &[i64]) {
    for row in 0..wiring.inputs.row_count() as Row {
        let inputs = wiring.inputs.of(row).iter().enumerate().rev();
        let ports: HashMap<_, _> = (inputs.filter(|(_, input)| input.id >= 0))
            .filter_map(|(port, input)| {
                let output = wiring
                    .outputs
                    .position(input.id as Row, input.port.into())?;
                Some((ids[output], port as i64))
            })
            .collect();
        for output in wiring.outputs.range(row).filter(|output| ids[*output] > 0) {
            wiring.outputs.items[output].alias_input_port = *ports.get(&ids[output]).unwrap_or(&-1);
        }
    }
}
