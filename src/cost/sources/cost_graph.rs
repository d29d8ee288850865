//! A `CostGraphDef`: its nodes at once, and their inputs and outputs when they are needed.

use crate::cost::model::lists::Lists;
use crate::cost::model::nodes::{Figures, NodeList};
use crate::cost::model::wiring::{Input, Output, Wiring};
use crate::cost::parallel::{Pieces, pieces, shares};
use crate::proto::{CostGraphDef, CostGraphDefNode};
use crate::schema::Kind;
use crate::tree::with_decoded;
use crate::wire::Span;

/// The bytes of a typical node, so that columns seldom move.
const NODE_SIZE: usize = 110;

#[inline]
pub fn for_each_node(graph: Pieces, mut read: impl FnMut(&CostGraphDefNode) + Send) {
    for piece in graph {
        Span::scoped(piece, |piece| {
            with_decoded(piece, |part: &CostGraphDef| part.node.for_each(&mut read));
        });
    }
}

pub fn nodes(graph: &[u8]) -> (NodeList, Figures) {
    let (mut nodes, rows) = (NodeList::default(), graph.len() / NODE_SIZE);
    nodes.reserve(rows, graph.len() / 2);
    macro_rules! columns {
        ($($field:ident),*) => {{
            $(let mut $field = Vec::with_capacity(rows);)*
            for_each_node(pieces(graph), |node| {
                nodes.add(&node.name, &node.device);
                $($field.push(node.$field);)*
            });
            Figures { $($field: $field.into()),* }
        }};
    }
    let figures = columns!(
        id,
        compute_cost,
        compute_time,
        memory_time,
        temporary_memory_size,
        persistent_memory_size,
        host_temp_memory_size,
        device_temp_memory_size,
        device_persistent_memory_size,
        is_final,
        inaccurate
    );
    (nodes, figures)
}

pub fn wiring(graph: &[u8], threads: Option<usize>) -> Wiring {
    let mut parts = shares(graph, threads, wire).into_iter();
    let mut whole = parts.next().expect("a share");
    parts.for_each(|part| whole.append(part));
    whole
}

fn wire(graph: Pieces) -> Wiring {
    let rows = graph.size() / NODE_SIZE;
    let mut wiring = Wiring {
        inputs: Lists::with_capacity(rows, 2 * rows),
        controls: Lists::with_capacity(rows, rows),
        outputs: Lists::with_capacity(rows, rows),
        shapes: Lists::with_capacity(rows, graph.size() / 8),
        ..Wiring::default()
    };
    for_each_node(graph, |node| {
        node.input_info.for_each(|input| {
            wiring.inputs.items.push(Input {
                id: input.preceding_node,
                port: input.preceding_port,
                closes_loop: false,
            });
        });
        if !node.control_input.is_empty() {
            let ids = node.control_input.iter(Kind::Int32);
            wiring.controls.items.extend(ids.map(|id| id as i32));
        }
        node.output_info.for_each(|output| {
            let shape = output.shape.span();
            wiring.shapes.push_row(shape.map_or(&[], |shape| shape));
            wiring.outputs.items.push(Output {
                size: output.size,
                alias_input_port: output.alias_input_port,
                dtype: output.dtype,
                has_shape: shape.is_some(),
            });
        });
        wiring.inputs.end_row();
        wiring.controls.end_row();
        wiring.outputs.end_row();
    });
    wiring
}

/// Whether Grappler wrote it: a measured graph never sets these.
pub fn is_predicted(figures: &Figures) -> bool {
    let mut times = figures.compute_time.iter().chain(&figures.memory_time);
    times.any(|time| *time != 0) || figures.inaccurate.contains(&true)
}
