//! The nodes, edges and outputs of a graph as Arrow record batches.
//!
//! Each table has the same schema for every graph, so that tables of many files can be joined.

use std::sync::Arc;

use arrow_array::types::{Float64Type, Int32Type, Int64Type};
use arrow_array::{
    ArrayRef, BooleanArray, Float64Array, Int32Array, Int64Array, LargeListArray, LargeStringArray,
    RecordBatch,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field, SchemaRef};

use super::columns::{
    Column, NULLABLE, REQUIRED, array, batch, bits, micros, nulls, numbers, offsets, sizes,
    strings, texts,
};
use crate::cost::model::links::{Edge, EdgeKind};
use crate::cost::model::nodes::Figures;
use crate::cost::model::times::Spread;
use crate::cost::model::{Graph, NONE, Picos, Row};
use crate::cost::parallel::both;
use crate::proto::TensorShapeProto;
use crate::schema::EnumType;
use crate::tree::with_decoded;
use crate::wire::Span;

type Figure = fn(&Figures) -> &ScalarBuffer<i64>;

impl Graph {
    /// That of every [`Self::nodes_table`].
    pub fn nodes_schema() -> SchemaRef {
        Self::default().nodes_table().schema()
    }

    /// A row for each node, in the order of the file. What the source does not state is null.
    pub fn nodes_table(&self) -> RecordBatch {
        let (figures, rows) = (self.nodes.figures.as_ref(), self.len());
        let unknown = array(Int64Array::new_null(rows));
        let stated =
            |column: &dyn Fn(&Figures) -> ArrayRef| figures.map_or_else(|| unknown.clone(), column);
        let time = |name, field: Figure| {
            let column = stated(&|figures| array(Int64Array::new(field(figures).clone(), None)));
            (name, column, NULLABLE)
        };
        let size = |name, field: Figure| (name, stated(&|figures| sizes(field(figures))), NULLABLE);
        let flags = |name, field: fn(&Figures) -> &[bool]| {
            let set = figures.map_or_else(
                || BooleanBuffer::new_unset(rows),
                |figures| bits(field(figures)),
            );
            (name, array(BooleanArray::new(set, None)), REQUIRED)
        };
        let ids = figures.map_or_else(|| (0..rows as i32).collect(), |figures| figures.id.clone());
        let device_bytes = self.rows().map(|row| self.device(row).len()).sum();
        let devices = texts(self.rows().map(|row| self.device(row)), device_bytes);
        let no_texts = array(LargeStringArray::new_null(rows));
        let [ops, scopes, programs] =
            [&self.nodes.op, &self.nodes.scope, &self.nodes.program].map(|labels| {
                match labels.is_empty() {
                    true => no_texts.clone(),
                    false => strings(self.rows().map(|row| labels.get(row)), 0),
                }
            });
        let totals = || self.rows().map(|row| self.total(row));
        let [counts, work] = match self.has_executions() {
            true => [
                numbers::<Int64Type>(totals().map(|total| Some(total?.count as i64))),
                numbers::<Float64Type>(totals().map(|total| Some(micros(total?.work)))),
            ],
            false => [unknown.clone(), array(Float64Array::new_null(rows))],
        };
        let [median, least, most] = self.time_columns();
        batch([
            ("name", array(self.nodes.name.clone()), REQUIRED),
            ("device", devices, REQUIRED),
            ("id", array(Int32Array::new(ids, None)), REQUIRED),
            ("op", ops, NULLABLE),
            time("compute_cost", |figures| &figures.compute_cost),
            time("compute_time", |figures| &figures.compute_time),
            time("memory_time", |figures| &figures.memory_time),
            ("executions", counts, NULLABLE),
            ("total_time", work, NULLABLE),
            size("temporary_memory_size", |figures| {
                &figures.temporary_memory_size
            }),
            size("persistent_memory_size", |figures| {
                &figures.persistent_memory_size
            }),
            size("host_temp_memory_size", |figures| {
                &figures.host_temp_memory_size
            }),
            size("device_temp_memory_size", |figures| {
                &figures.device_temp_memory_size
            }),
            size("device_persistent_memory_size", |figures| {
                &figures.device_persistent_memory_size
            }),
            flags("is_final", |figures| &figures.is_final),
            flags("inaccurate", |figures| &figures.inaccurate),
            ("time", median, NULLABLE),
            ("min_time", least, NULLABLE),
            ("max_time", most, NULLABLE),
            ("scope", scopes, NULLABLE),
            ("program", programs, NULLABLE),
        ])
    }

    /// The median, the least and the most. Of one step they are the same array.
    fn time_columns(&self) -> [ArrayRef; 3] {
        let column = |pick: fn(Spread) -> Picos| {
            let times = self.rows().map(|row| Some(micros(pick(self.spread(row)?))));
            numbers::<Float64Type>(times)
        };
        let median = match (&self.nodes.figures, self.times().step_work.len()) {
            (Some(figures), 0) => {
                let costs = figures.compute_cost.iter().map(|cost| *cost as f64);
                array(Float64Array::from_iter_values(costs))
            }
            _ => column(|spread| spread.median),
        };
        match self.times().step_work.len() {
            0 | 1 => [median.clone(), median.clone(), median],
            _ => [
                median,
                column(|spread| spread.least),
                column(|spread| spread.most),
            ],
        }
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
        let has_ports = |edge: &Edge| matches!(edge.kind, EdgeKind::Data | EdgeKind::Loop);
        let has_ports = BooleanBuffer::collect_bool(edges.len(), |edge| has_ports(&edges[edge]));
        let has_ports = NullBuffer::new(has_ports);
        let is_known = |edge| source_ports[edge] >= 0 || self.nodes.figures.is_some();
        let is_known = NullBuffer::new(BooleanBuffer::collect_bool(edges.len(), is_known));
        let has_source_port = NullBuffer::union(Some(&has_ports), Some(&is_known));
        let ports = |ports: Vec<i32>, valid| array(Int32Array::new(ports.into(), valid));
        let source = |edge: &Edge| (edge.source != NONE).then_some(edge.source.into());
        let bytes = |edge: &Edge| match (edge.kind, edge.output) {
            (EdgeKind::Control, _) => Some(0),
            (_, NONE) => None,
            (_, output) => links.size(self, output as usize),
        };
        let kinds = edges.iter().map(|edge| edge.kind.name());
        batch([
            (
                "source",
                numbers::<Int64Type>(edges.iter().map(source)),
                NULLABLE,
            ),
            ("target", array(Int64Array::from(targets)), REQUIRED),
            (
                "source_port",
                ports(source_ports, has_source_port),
                NULLABLE,
            ),
            (
                "target_port",
                ports(target_ports, Some(has_ports)),
                NULLABLE,
            ),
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
        let nodes = Int64Array::from_iter_values(owners.iter().map(|row| i64::from(*row)));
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
                    if !shape.unknown_rank {
                        shape.dim.for_each(|dim| dims.push(dim.size));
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
