//! The nodes, edges and outputs of a graph as Arrow record batches.
//!
//! Each table has the same schema for every graph, so that tables of many files can be joined.

use std::sync::Arc;

use arrow_array::types::{Int32Type, Int64Type};
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BooleanArray, Int32Array, Int64Array, LargeListArray,
    LargeStringArray, PrimitiveArray, RecordBatch,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field};

use super::links::{Edge, EdgeKind};
use super::parallel::both;
use super::{Graph, NONE, Row};
use crate::proto::{TensorShapeProto, TensorShapeProtoDim};
use crate::schema::EnumType;
use crate::tree::with_decoded;
use crate::wire::Span;

/// A name, values, and whether they may be null.
type Column = (&'static str, ArrayRef, bool);

const NULLABLE: bool = true;
const REQUIRED: bool = false;

impl Graph {
    /// A row for each node, in the order of the file.
    pub fn nodes_table(&self) -> RecordBatch {
        let nodes = &self.nodes;
        let times = |values: &ScalarBuffer<i64>| array(Int64Array::new(values.clone(), None));
        let flags = |values: &[bool]| array(BooleanArray::new(bits(values), None));
        let executions = || self.rows().map(|row| self.trace.executions(row));
        let device_bytes = self.rows().map(|row| self.device(row).len()).sum();
        let devices = texts(self.rows().map(|it| self.device(it)), device_bytes);
        let ops = match self.has_ops() {
            true => strings(self.rows().map(|row| self.op(row)), 0),
            false => array(LargeStringArray::new_null(self.len())),
        };
        let [counts, totals] = match self.has_executions() {
            true => [
                numbers::<Int64Type>(executions().map(|it| Some(it?.count.into()))),
                numbers::<Int64Type>(executions().map(|it| it?.micros.try_into().ok())),
            ],
            false => {
                let nulls = array(Int64Array::new_null(self.len()));
                [nulls.clone(), nulls]
            }
        };
        let size = |name, values| (name, sizes(values), NULLABLE);
        batch([
            ("name", array(nodes.name.clone()), REQUIRED),
            ("device", devices, REQUIRED),
            (
                "id",
                array(Int32Array::new(nodes.id.clone(), None)),
                REQUIRED,
            ),
            ("op", ops, NULLABLE),
            ("compute_cost", times(&nodes.compute_cost), REQUIRED),
            ("compute_time", times(&nodes.compute_time), REQUIRED),
            ("memory_time", times(&nodes.memory_time), REQUIRED),
            ("executions", counts, NULLABLE),
            ("total_time", totals, NULLABLE),
            size("temporary_memory_size", &nodes.temporary_memory_size),
            size("persistent_memory_size", &nodes.persistent_memory_size),
            size("host_temp_memory_size", &nodes.host_temp_memory_size),
            size("device_temp_memory_size", &nodes.device_temp_memory_size),
            size(
                "device_persistent_memory_size",
                &nodes.device_persistent_memory_size,
            ),
            ("is_final", flags(&nodes.is_final), REQUIRED),
            ("inaccurate", flags(&nodes.inaccurate), REQUIRED),
        ])
    }

    /// A row for each edge, in the order of their targets.
    pub fn edges_table(&self) -> RecordBatch {
        let links = self.links();
        let edges = &links.edges.items;
        let mut targets = Vec::with_capacity(edges.len());
        let (mut source_ports, mut target_ports) = (vec![0; edges.len()], vec![0; edges.len()]);
        for row in self.rows() {
            let range = links.edges.range(row);
            for ((input, port), edge) in self
                .wiring()
                .inputs
                .of(row)
                .iter()
                .zip(0..)
                .zip(range.clone())
            {
                (source_ports[edge], target_ports[edge]) = (input.port, port);
            }
            targets.resize(range.end, i64::from(row));
        }
        let has_ports = |it: &Edge| matches!(it.kind, EdgeKind::Data | EdgeKind::Loop);
        let has_ports = BooleanBuffer::collect_bool(edges.len(), |it| has_ports(&edges[it]));
        let has_ports = NullBuffer::new(has_ports);
        let ports = |ports: Vec<i32>| array(Int32Array::new(ports.into(), Some(has_ports.clone())));
        let source = |it: &Edge| (it.source != NONE).then_some(it.source.into());
        let bytes = |it: &Edge| match (it.kind, it.output) {
            (EdgeKind::Control, _) => Some(0),
            (_, NONE) => None,
            (_, output) => links.size(self, output as usize),
        };
        let kinds = edges.iter().map(|it| it.kind.name());
        batch([
            (
                "source",
                numbers::<Int64Type>(edges.iter().map(source)),
                NULLABLE,
            ),
            ("target", array(Int64Array::from(targets)), REQUIRED),
            ("source_port", ports(source_ports), NULLABLE),
            ("target_port", ports(target_ports), NULLABLE),
            (
                "bytes",
                numbers::<Int64Type>(edges.iter().map(bytes)),
                NULLABLE,
            ),
            ("kind", texts(kinds, 7 * edges.len()), REQUIRED),
        ])
    }

    /// A row for each output of each node.
    pub fn outputs_table(&self) -> RecordBatch {
        let (shapes, others) = both(self.len(), || self.shapes(), || self.output_columns());
        batch(others.into_iter().chain([("shape", shapes, NULLABLE)]))
    }

    fn output_columns(&self) -> [Column; 7] {
        let (links, outputs) = (self.links(), &self.wiring().outputs);
        let mut owners = Vec::with_capacity(outputs.len());
        (self.rows()).for_each(|row| owners.resize(outputs.range(row).end, row));
        let all = || owners.iter().copied().enumerate();
        let nodes = Int64Array::from_iter_values(owners.iter().map(|it| i64::from(*it)));
        let port = |(output, row): (usize, Row)| (output - outputs.range(row).start) as i32;
        let sizes = all().map(|(output, _)| links.size(self, output));
        let own = all().map(|(output, row)| self.own_size(row, output, !links.has_false_aliases));
        let aliases = all().map(|(output, row)| {
            let input = links.aliased(self, row, output);
            input.map(|_| outputs.items[output].alias_input_port as i32)
        });
        let dtypes = all().map(|(output, _)| links.tensor(self, output).dtype);
        let dtypes = Int32Array::from_iter_values(dtypes);
        let data_type = EnumType::find("tensorflow.DataType").expect("in the schema");
        let mut last = (0, data_type.name_of(0));
        let names = dtypes.values().iter().map(|&dtype| {
            if last.0 != dtype {
                last = (dtype, data_type.name_of(dtype));
            }
            last.1
        });
        let names = strings(names, 9 * outputs.len());
        [
            ("node", array(nodes), REQUIRED),
            (
                "port",
                array(Int32Array::from_iter_values(all().map(port))),
                REQUIRED,
            ),
            ("size", numbers::<Int64Type>(sizes), NULLABLE),
            ("own_size", numbers::<Int64Type>(own), NULLABLE),
            ("alias_input_port", numbers::<Int32Type>(aliases), NULLABLE),
            ("dtype", array(dtypes), REQUIRED),
            ("dtype_name", names, NULLABLE),
        ]
    }

    fn shapes(&self) -> ArrayRef {
        let (links, shapes, count) = (
            self.links(),
            &self.wiring().shapes,
            self.wiring().outputs.len(),
        );
        Span::scoped(&shapes.items, |span| {
            let (mut dims, mut known) = (Vec::with_capacity(2 * count), Vec::with_capacity(count));
            let mut ends = offsets(count);
            for output in 0..count {
                let encoded = &span[shapes.range(links.described_by(output) as u32)];
                with_decoded(&span.share(encoded), |shape: &TensorShapeProto| {
                    known.push(links.tensor(self, output).has_shape && !shape.unknown_rank);
                    for dim in shape.dim.spans().filter(|_| !shape.unknown_rank) {
                        dims.push(with_decoded(&dim, |it: &TensorShapeProtoDim| it.size));
                    }
                });
                ends.push(dims.len() as i64);
            }
            let item = Arc::new(Field::new_list_field(DataType::Int64, NULLABLE));
            let (ends, dims) = (OffsetBuffer::new(ends.into()), sizes(&dims.into()));
            array(LargeListArray::new(item, ends, dims, nulls(&known)))
        })
    }
}

fn batch(columns: impl IntoIterator<Item = Column>) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns).expect("columns of one length")
}

fn array(array: impl arrow_array::Array + 'static) -> ArrayRef {
    Arc::new(array)
}

/// Sizes, of which the negative ones are unknown.
fn sizes(values: &ScalarBuffer<i64>) -> ArrayRef {
    match values.iter().fold(0, |signs, it| signs | it) < 0 {
        true => numbers::<Int64Type>(values.iter().map(|it| Some(*it).filter(|it| *it >= 0))),
        false => array(Int64Array::new(values.clone(), None)),
    }
}

fn bits(flags: &[bool]) -> BooleanBuffer {
    BooleanBuffer::collect_bool(flags.len(), |index| flags[index])
}

fn nulls(valid: &[bool]) -> Option<NullBuffer> {
    valid.contains(&false).then(|| NullBuffer::new(bits(valid)))
}

fn offsets(rows: usize) -> Vec<i64> {
    let mut ends = Vec::with_capacity(rows + 1);
    ends.push(0);
    ends
}

// These fill plain vectors, which takes a fraction of the time of Arrow's builders.

/// A zero lies under each null, for readers that look past the mask.
#[inline]
fn numbers<T: ArrowPrimitiveType>(
    values: impl ExactSizeIterator<Item = Option<T::Native>>,
) -> ArrayRef {
    let (valid, values): (Vec<_>, Vec<_>) = values
        .map(|it| (it.is_some(), it.unwrap_or_default()))
        .unzip();
    array(PrimitiveArray::<T>::new(values.into(), nulls(&valid)))
}

#[inline]
fn strings<'a>(values: impl ExactSizeIterator<Item = Option<&'a str>>, bytes: usize) -> ArrayRef {
    let (mut text, mut ends) = (Vec::with_capacity(bytes), offsets(values.len()));
    let valid = values.map(|value| {
        text.extend_from_slice(value.unwrap_or_default().as_bytes());
        ends.push(text.len() as i64);
        value.is_some()
    });
    let nulls = nulls(&valid.collect::<Vec<_>>());
    array(LargeStringArray::new(
        OffsetBuffer::new(ends.into()),
        text.into(),
        nulls,
    ))
}

/// Strings without nulls.
#[inline]
pub(super) fn texts<'a>(values: impl ExactSizeIterator<Item = &'a str>, bytes: usize) -> ArrayRef {
    strings(values.map(Some), bytes)
}
