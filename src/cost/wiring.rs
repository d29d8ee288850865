//! The inputs and outputs of each node. They are most of the work of decoding, and the `nodes`
//! table has no use for them, so they are decoded on first use.

use super::Row;
use super::lists::Lists;
use super::nodes::Nodes;
use super::parallel::both;
use crate::proto::{CostGraphDefNode, CostGraphDefNodeInputInfo, CostGraphDefNodeOutputInfo};
use crate::tree::{Described, with_decoded};
use crate::wire::{Payload, Span, WireType, records};

#[derive(Clone, Copy)]
pub(super) struct Input {
    pub id: i32,
    pub port: i32,
}

#[derive(Clone, Copy)]
pub(super) struct Output {
    pub size: i64,
    pub alias_input_port: i64,
    pub dtype: i32,
    pub has_shape: bool,
}

pub(super) struct Wiring {
    pub inputs: Lists<Input>,
    pub outputs: Lists<Output>,
    /// The encoded shape of each output. Only the `outputs` table decodes them.
    pub shapes: Lists<u8>,
}

impl Wiring {
    pub fn of(nodes: &Nodes) -> Self {
        let inputs = || {
            elements(
                &nodes.encoded_inputs,
                "input_info",
                |it: &CostGraphDefNodeInputInfo| Input {
                    id: it.preceding_node,
                    port: it.preceding_port,
                },
            )
        };
        let encoded = &nodes.encoded_outputs;
        let mut shapes = Lists::with_capacity(encoded.row_count(), encoded.len() / 2);
        let outputs = || {
            elements(encoded, "output_info", |it: &CostGraphDefNodeOutputInfo| {
                shapes.push_row(it.shape.span().map_or(&[], |span| span));
                Output {
                    size: it.size,
                    alias_input_port: it.alias_input_port,
                    dtype: it.dtype,
                    has_shape: it.shape.span().is_some(),
                }
            })
        };
        let (inputs, outputs) = both(encoded.row_count(), inputs, outputs);
        Self {
            inputs,
            outputs,
            shapes,
        }
    }
}

/// Decodes the elements of one `field` of every node.
#[inline]
fn elements<M: Described, T: Send>(
    encoded: &Lists<u8>,
    field: &str,
    mut read: impl FnMut(&M) -> T + Send,
) -> Lists<T> {
    let field = CostGraphDefNode::descriptor().field_named(field.as_bytes());
    let (number, rows) = (field.expect("in the schema").number, encoded.row_count());
    Span::scoped(&encoded.items, |span| {
        let mut lists = Lists::with_capacity(rows, rows + rows / 2);
        for row in 0..rows as Row {
            for record in records(&span[encoded.range(row)]) {
                if let (WireType::LEN, Payload::Bytes(bytes)) = (record.wire_type, record.payload)
                    && record.number == number
                {
                    lists
                        .items
                        .push(with_decoded(&span.share(bytes), &mut read));
                }
            }
            lists.end_row();
        }
        lists
    })
}
