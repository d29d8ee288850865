//! The fields of a `CostGraphDef`, as columns. References are still ids here.

use arrow_array::LargeStringArray;
use arrow_buffer::{OffsetBuffer, ScalarBuffer};

use super::Row;
use super::lists::Lists;
use super::names::Interner;
use crate::proto::{CostGraphDef, CostGraphDefNode};
use crate::schema::Kind;
use crate::tree::{decode, with_decoded};
use crate::wire::Span;

/// Declares [`Nodes`] and its reader around the list of 64-bit fields.
macro_rules! nodes {
    ($($number:ident),*) => {
        pub(super) struct Nodes {
            pub name: LargeStringArray,
            /// Positions in `devices`.
            pub device: Vec<u32>,
            pub devices: Vec<String>,
            pub id: ScalarBuffer<i32>,
            $(pub $number: ScalarBuffer<i64>,)*
            pub is_final: Vec<bool>,
            pub inaccurate: Vec<bool>,
            pub controls: Lists<i32>,
            /// The records of `input_info` and `output_info`, which only a `Wiring` decodes.
            pub encoded_inputs: Lists<u8>,
            pub encoded_outputs: Lists<u8>,
        }

        struct Builder {
            names: Vec<u8>,
            name_ends: Vec<i64>,
            device: Vec<u32>,
            devices: Interner,
            id: Vec<i32>,
            $($number: Vec<i64>,)*
            is_final: Vec<bool>,
            inaccurate: Vec<bool>,
            controls: Lists<i32>,
            encoded_inputs: Lists<u8>,
            encoded_outputs: Lists<u8>,
        }

        impl Builder {
            /// The capacities fit typical graphs, so that columns seldom move.
            fn new(rows: usize, bytes: usize) -> Self {
                let mut name_ends = Vec::with_capacity(rows + 1);
                name_ends.push(0);
                Self {
                    names: Vec::with_capacity(bytes / 2),
                    name_ends,
                    device: Vec::with_capacity(rows),
                    devices: Interner::default(),
                    id: Vec::with_capacity(rows),
                    $($number: Vec::with_capacity(rows),)*
                    is_final: Vec::with_capacity(rows),
                    inaccurate: Vec::with_capacity(rows),
                    controls: Lists::with_capacity(rows, rows),
                    encoded_inputs: Lists::with_capacity(rows, bytes / 8),
                    encoded_outputs: Lists::with_capacity(rows, bytes / 4),
                }
            }

            #[inline]
            fn push_numbers(&mut self, node: &CostGraphDefNode) {
                $(self.$number.push(node.$number);)*
            }

            fn finish(self) -> Nodes {
                let name_ends = OffsetBuffer::new(self.name_ends.into());
                Nodes {
                    name: LargeStringArray::new(name_ends, self.names.into(), None),
                    device: self.device,
                    devices: self.devices.values,
                    id: self.id.into(),
                    $($number: self.$number.into(),)*
                    is_final: self.is_final,
                    inaccurate: self.inaccurate,
                    controls: self.controls,
                    encoded_inputs: self.encoded_inputs,
                    encoded_outputs: self.encoded_outputs,
                }
            }
        }
    };
}

nodes!(
    compute_cost,
    compute_time,
    memory_time,
    temporary_memory_size,
    persistent_memory_size,
    host_temp_memory_size,
    device_temp_memory_size,
    device_persistent_memory_size
);

impl Builder {
    #[inline]
    fn push(&mut self, node: &CostGraphDefNode) {
        self.names.extend_from_slice(&node.name);
        self.name_ends.push(self.names.len() as i64);
        self.device.push(self.devices.number(&node.device));
        self.id.push(node.id);
        self.push_numbers(node);
        self.is_final.push(node.is_final);
        self.inaccurate.push(node.inaccurate);
        if !node.control_input.is_empty() {
            let ids = node.control_input.iter(Kind::Int32);
            self.controls.items.extend(ids.map(|it| it as i32));
        }
        self.controls.end_row();
        self.encoded_inputs.push_row(node.input_info.extent());
        self.encoded_outputs.push_row(node.output_info.extent());
    }
}

impl Nodes {
    pub fn read(span: &Span) -> Self {
        let graph = decode::<CostGraphDef>(span);
        let mut builder = Builder::new(graph.node.len(), span.len());
        for span in graph.node.spans() {
            with_decoded(&span, |node| builder.push(node));
        }
        builder.finish()
    }

    /// Scratch memory, from the field or from the deprecated ones that it replaced.
    #[inline]
    pub fn temporary(&self, row: Row) -> i64 {
        let row = row as usize;
        let deprecated = self.host_temp_memory_size[row].max(self.device_temp_memory_size[row]);
        self.temporary_memory_size[row].max(deprecated).max(0)
    }

    /// Memory kept between steps, from the field or from the deprecated one that it replaced.
    #[inline]
    pub fn persistent(&self, row: Row) -> i64 {
        let deprecated = self.device_persistent_memory_size[row as usize];
        (self.persistent_memory_size[row as usize].max(deprecated)).max(0)
    }
}
