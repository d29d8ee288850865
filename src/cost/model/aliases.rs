//! Whether the outputs that claim to reuse an input's buffer really do.
//!
//! TensorFlow calls an output an alias if its allocation id equals an input's. In a process that
//! ran a graph before it kept a cost model, all ids are 0 or 1, and nearly every claim is false.

use super::links::{EdgeKind, Links};
use super::{Fault, FaultKind, Graph, NONE, Row};

/// Ops that read their inputs while they write, and so never work in place.
const NEVER_IN_PLACE: [&str; 2] = ["MatMul", "Conv2D"];

/// Adds a fault for each claim of a missing input, and for each that proves the aliases false.
/// Gives whether they are in doubt, for which an op's name is enough.
pub fn check(graph: &Graph, links: &Links, faults: &mut Vec<Fault>) -> bool {
    let (wiring, mut in_doubt) = (graph.wiring(), false);
    // Where the trace has proved them false, one claim stands for all.
    let mut wants_example = wiring.true_aliases == Some(false);
    for row in graph.rows() {
        let mut is_merge = None;
        for (port, output) in wiring.outputs.range(row).enumerate() {
            let claim = wiring.outputs.items[output];
            let Some(input) = links.aliased(graph, row, output) else {
                // Zero is what a field that was left out reads as.
                if claim.alias_input_port > 0 {
                    let port = claim.alias_input_port;
                    faults.push(Fault::new(FaultKind::BadPort, [row], port));
                }
                continue;
            };
            if input.output == NONE {
                continue;
            }
            // Feeds and constants have size zero, whatever they hold.
            let available = links.tensor(graph, input.output as usize).size;
            let is_false = match wiring.true_aliases {
                Some(_) => std::mem::take(&mut wants_example),
                None if (1..claim.size).contains(&available) => {
                    !*is_merge.get_or_insert_with(|| merges(graph, links, row))
                }
                None => {
                    in_doubt = in_doubt || NEVER_IN_PLACE.iter().any(|op| graph.is_op(row, op));
                    false
                }
            };
            if is_false {
                in_doubt = true;
                let rows = [row, input.source];
                faults.push(Fault::new(FaultKind::FalseAlias, rows, port as i64));
            }
        }
    }
    in_doubt
}

/// A Merge has the size of its largest input, whichever one it passed on last.
fn merges(graph: &Graph, links: &Links, row: Row) -> bool {
    let mut inputs = links.inputs(graph, row).iter();
    graph.is_op(row, "Merge") || inputs.any(|edge| edge.kind == EdgeKind::Loop)
}
