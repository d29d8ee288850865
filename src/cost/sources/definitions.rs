//! What a `GraphDef` says of a node: its op type, its inputs, and its part in a transfer.

use std::borrow::Cow;

use super::{Input, within};
use crate::cost::model::Row;
use crate::cost::model::lists::Lists;
use crate::cost::model::nodes::NodeList;
use crate::cost::model::wiring::Endpoint;
use crate::cost::parallel::pieces;
use crate::proto::{GraphDef, MetaGraphDef, NodeDef, RunMetadata};
use crate::tree::{Described, decode, with_decoded};
use crate::wire::Span;

/// The `GraphDef`s in an input: of a `RunMetadata`, those of its partitions.
pub fn graphs_of(input: &Input) -> Vec<Cow<'_, [u8]>> {
    Span::scoped(&input.bytes, |span| {
        if input.ty == GraphDef::descriptor() {
            return vec![input.field(span)];
        }
        if input.ty == MetaGraphDef::descriptor() {
            return vec![input.field(&decode::<MetaGraphDef>(span).graph_def.bytes())];
        }
        if input.ty != RunMetadata::descriptor() {
            return Vec::new();
        }
        let run = decode::<RunMetadata>(span);
        let mut graphs: Vec<_> = run.partition_graphs.spans().collect();
        if graphs.is_empty() {
            let functions = &run.function_graphs;
            functions.for_each(|function| graphs.extend(function.partition_graphs.spans()));
        }
        graphs.iter().map(|graph| input.field(graph)).collect()
    })
}

#[derive(Default)]
pub struct Definitions<'a> {
    /// Whether a graph holds the node. Rows past the end are in none.
    pub defined: Vec<bool>,
    pub endpoints: Vec<Endpoint>,
    /// The nodes that were added, and the inputs of each.
    pub added: Vec<Row>,
    pub inputs: Lists<&'a [u8]>,
}

impl<'a> Definitions<'a> {
    /// Gives `nodes` their op types. With `adds`, the graphs' other nodes join them.
    pub fn read(graphs: &'a [Cow<[u8]>], nodes: &mut NodeList, adds: bool) -> Self {
        let mut definitions = Self::default();
        for piece in graphs.iter().flat_map(|graph| pieces(graph)) {
            Span::scoped(piece, |span| {
                with_decoded(span, |graph: &GraphDef| {
                    (graph.node).for_each(|node| definitions.define(piece, node, nodes, adds));
                });
            });
        }
        definitions
    }

    pub fn defines(&self, row: Row) -> bool {
        self.defined.get(row as usize) == Some(&true)
    }

    fn define(&mut self, piece: &'a [u8], node: &NodeDef, nodes: &mut NodeList, adds: bool) {
        let row = match nodes.find(&node.name) {
            Some(row) if !self.defines(row) => row,
            None if adds => {
                let inputs = node.input.payloads();
                (self.inputs.items).extend(inputs.filter_map(|input| within(piece, input)));
                self.inputs.end_row();
                let row = nodes.add(&node.name, &node.device);
                self.added.push(row);
                row
            }
            _ => return,
        };
        self.defined.resize(nodes.len(), false);
        self.defined[row as usize] = true;
        nodes.op.set(row, &node.op);
        self.endpoints.extend(endpoint(row, node));
    }
}

/// A Send or a Recv whose other end is a node too.
pub fn endpoint(row: Row, node: &NodeDef) -> Option<Endpoint> {
    let sends = match &*node.op {
        b"_Send" | b"_HostSend" => true,
        b"_Recv" | b"_HostRecv" => false,
        _ => return None,
    };
    let (mut key, mut is_clients) = (<[Vec<u8>; 3]>::default(), false);
    node.attr.for_each_entry(|entry| match &*entry.key {
        b"tensor_name" => key[0] = entry.value.decoded().s.to_vec(),
        b"send_device" => key[1] = entry.value.decoded().s.to_vec(),
        b"recv_device" => key[2] = entry.value.decoded().s.to_vec(),
        b"client_terminated" => is_clients = entry.value.decoded().b == Some(true),
        _ => {}
    });
    // The other end of a feed or a fetch is the client. Grappler's pairs have an edge and no key.
    (!is_clients && !key[0].is_empty()).then_some(Endpoint { row, sends, key })
}
