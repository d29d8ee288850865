//! A `CostGraphDef`: its nodes at once, and their inputs and outputs when they are needed.

use std::ops::Range;

use crate::cost::model::lists::Lists;
use crate::cost::model::nodes::{Figures, NodeList};
use crate::cost::model::wiring::{Input, Output, Wiring};
use crate::cost::parallel::shares;
use crate::proto::{CostGraphDef, CostGraphDefNode};
use crate::schema::Kind;
use crate::threads;
use crate::tree::with_decoded;
use crate::wire::Span;

/// The bytes of a typical node, so that columns seldom move.
const NODE_SIZE: usize = 110;

/// Each thread's pieces of a graph, which a second pass need not look for again.
#[derive(Default)]
pub struct Cuts(Vec<Vec<Range<usize>>>);

#[inline]
pub fn for_each_node(piece: &[u8], mut read: impl FnMut(&CostGraphDefNode) + Send) {
    Span::scoped(piece, |piece| {
        with_decoded(piece, |part: &CostGraphDef| part.node.for_each(&mut read));
    });
}

/// Declares the growing form of [`Figures`], around the list of its fields.
macro_rules! columns {
    ($($field:ident: $kind:ty),*) => {
        struct Columns {
            $($field: Vec<$kind>),*
        }

        impl Columns {
            fn with_capacity(rows: usize) -> Self {
                Self { $($field: Vec::with_capacity(rows)),* }
            }

            #[inline]
            fn push(&mut self, node: &CostGraphDefNode) {
                $(self.$field.push(node.$field);)*
            }

            fn append(&mut self, mut later: Self) {
                $(self.$field.append(&mut later.$field);)*
            }

            fn finish(self) -> Figures {
                Figures { $($field: self.$field.into()),* }
            }
        }
    };
}

columns!(
    id: i32,
    compute_cost: i64,
    compute_time: i64,
    memory_time: i64,
    temporary_memory_size: i64,
    persistent_memory_size: i64,
    host_temp_memory_size: i64,
    device_temp_memory_size: i64,
    device_persistent_memory_size: i64,
    is_final: bool,
    inaccurate: bool
);

pub fn nodes(graph: &[u8], threads: Option<usize>) -> (NodeList, Figures, Cuts) {
    let parts = shares(graph, threads, |pieces| {
        let rows = pieces.room() / NODE_SIZE;
        let (mut nodes, mut columns) = (NodeList::default(), Columns::with_capacity(rows));
        nodes.reserve(rows, pieces.room() / 2);
        let mut cuts = Vec::new();
        for piece in pieces {
            let start = piece.as_ptr().addr() - graph.as_ptr().addr();
            cuts.push(start..start + piece.len());
            for_each_node(piece, |node| {
                nodes.add(&node.name, &node.device);
                columns.push(node);
            });
        }
        (nodes, columns, cuts)
    });
    let mut parts = parts.into_iter();
    let (mut nodes, mut columns, cuts) = parts.next().expect("a share");
    let mut cuts = vec![cuts];
    for (later_nodes, later_columns, later_cuts) in parts {
        nodes.append(later_nodes);
        columns.append(later_columns);
        cuts.push(later_cuts);
    }
    (nodes, columns.finish(), Cuts(cuts))
}

pub fn wiring(graph: &[u8], cuts: &Cuts) -> Wiring {
    let share = |pieces: &Vec<Range<usize>>| {
        let room = match pieces.first() {
            Some(first) if first.start == 0 => graph.len(),
            _ => pieces.iter().map(Range::len).sum(),
        };
        let rows = room / NODE_SIZE;
        let mut wiring = Wiring {
            inputs: Lists::with_capacity(rows, 2 * rows),
            controls: Lists::with_capacity(rows, rows),
            outputs: Lists::with_capacity(rows, rows),
            shapes: Lists::with_capacity(rows, room / 8),
            ..Wiring::default()
        };
        for piece in pieces {
            crate::interrupt::check();
            for_each_node(&graph[piece.clone()], |node| wire(&mut wiring, node));
        }
        wiring
    };
    let mut parts = threads::map(cuts.0.iter(), cuts.0.len(), share).into_iter();
    let mut whole = parts.next().unwrap_or_default();
    parts.for_each(|part| whole.append(part));
    whole
}

#[inline]
fn wire(wiring: &mut Wiring, node: &CostGraphDefNode) {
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
}

/// Whether Grappler wrote it: a measured graph never sets these.
pub fn is_predicted(figures: &Figures) -> bool {
    let times = figures.compute_time.iter().zip(&figures.memory_time);
    times.fold(0, |any, (compute, memory)| any | compute | memory) != 0
        || figures.inaccurate.contains(&true)
}
