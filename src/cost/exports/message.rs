//! A graph as a `CostGraphDef`, whose `compute_cost` is each node's time in a step.

use crate::cost::model::links::EdgeKind;
use crate::cost::model::names::is_named_after;
use crate::cost::model::wiring::Output;
use crate::cost::model::{Clock, Graph, MICROSECOND, NONE, Row};
use crate::cost::{Error, Fault, FaultKind};
use crate::interrupt;
use crate::proto::{
    CostGraphDef, CostGraphDefNode, CostGraphDefNodeInputInfo, CostGraphDefNodeOutputInfo,
};
use crate::reflect::Draft;
use crate::schema::{Field, MessageType};
use crate::tree::Described;

/// An output that is read but not listed is added, if it is no further on than this.
const MOST_ADDED: i32 = 1 << 12;

/// A read of `port` of `source`, or a control edge.
struct Dependency {
    source: Row,
    port: Option<i32>,
}

impl Graph {
    /// Ids are rows. A transfer is a control edge, so tools that do not pair Sends still see it.
    pub fn to_message(&self) -> Result<Vec<u8>, Error> {
        let faults = self.links().faults.iter();
        let is_unmatched = |fault: &&Fault| fault.kind == FaultKind::UnmatchedTime;
        self.refuse("the saved graph", faults.filter(is_unmatched))?;
        let mut output_counts: Vec<_> = (self.rows())
            .map(|row| self.wiring().outputs.range(row).len())
            .collect();
        for Dependency { source, port } in self.rows().flat_map(|row| self.dependencies(row)) {
            let count = &mut output_counts[source as usize];
            *count = port.map_or(0, |port| port as usize + 1).max(*count);
        }
        let mut draft = Draft::with_capacity(128 * self.len());
        let node = field(CostGraphDef::descriptor(), "node");
        for row in self.rows() {
            interrupt::check_at(row as usize);
            let mark = draft.open(node);
            self.write_node(&mut draft, row, output_counts[row as usize]);
            draft.close(mark);
        }
        let message = draft.finish(CostGraphDef::descriptor(), true);
        message.map_err(|error| Error::unusable(&Default::default(), error))
    }

    fn dependencies(&self, row: Row) -> impl Iterator<Item = Dependency> {
        let (inputs, edges) = (self.wiring().inputs.of(row), self.links().edges.of(row));
        edges.iter().enumerate().filter_map(move |(index, edge)| {
            let source = Some(edge.source).filter(|source| *source != NONE)?;
            // In a bare cost graph only names show a loop, and any other would be a cycle.
            let is_named = || {
                self.nodes.figures.is_some() || is_named_after(self.name(source), "NextIteration")
            };
            if edge.kind == EdgeKind::Loop && !is_named() {
                return None;
            }
            let port = inputs.get(index).map(|input| input.port.max(0));
            let port = port.filter(|port| edge.output != NONE || *port < MOST_ADDED);
            Some(Dependency { source, port })
        })
    }

    fn write_node(&self, draft: &mut Draft, row: Row, output_count: usize) {
        let node = CostGraphDefNode::descriptor();
        let is_copy = self.nodes.replicated && self.find(self.name(row).as_bytes()) != Some(row);
        match is_copy {
            true => {
                let name = format!("{}@{}", self.name(row), self.device(row));
                draft.bytes(field(node, "name"), name.as_bytes());
            }
            false => draft.bytes(field(node, "name"), self.name(row).as_bytes()),
        }
        draft.bytes(field(node, "device"), self.device(row).as_bytes());
        set(draft, node, [("id", row.into())]);
        let (mut controls, mut input_count) = (Vec::new(), 0);
        for Dependency { source, port } in self.dependencies(row) {
            let Some(port) = port else {
                controls.push(source);
                continue;
            };
            let mark = draft.open(field(node, "input_info"));
            let values = [
                ("preceding_node", source.into()),
                ("preceding_port", port.into()),
            ];
            set(draft, CostGraphDefNodeInputInfo::descriptor(), values);
            draft.close(mark);
            input_count += 1;
        }
        // An alias counts inputs, so it holds only if none was left out.
        let keeps_aliases =
            !self.links().has_false_aliases && input_count == self.wiring().inputs.range(row).len();
        let mut listed = self.wiring().outputs.range(row);
        for _ in 0..output_count {
            let mark = draft.open(field(node, "output_info"));
            self.write_output(draft, listed.next(), keeps_aliases);
            draft.close(mark);
        }
        let time = (self.cost(row, Clock::Time) + MICROSECOND / 2).div_euclid(MICROSECOND);
        let figures = self.nodes.figures.as_ref();
        let predicted = figures.map_or([0; 3], |figures| {
            let row = row as usize;
            [
                figures.compute_time[row],
                figures.memory_time[row],
                figures.inaccurate[row].into(),
            ]
        });
        set(
            draft,
            node,
            [
                ("temporary_memory_size", self.nodes.temporary(row)),
                ("is_final", self.nodes.is_final(row).into()),
            ],
        );
        for source in controls {
            draft.number(field(node, "control_input"), source.into());
        }
        set(
            draft,
            node,
            [
                ("compute_cost", time.try_into().unwrap_or(i64::MAX)),
                ("persistent_memory_size", self.nodes.persistent(row)),
                ("compute_time", predicted[0]),
                ("memory_time", predicted[1]),
                ("inaccurate", predicted[2]),
            ],
        );
    }

    fn write_output(&self, draft: &mut Draft, listed: Option<usize>, keeps_aliases: bool) {
        let (ty, wiring) = (CostGraphDefNodeOutputInfo::descriptor(), self.wiring());
        let own = listed.map_or(Output::UNKNOWN, |output| wiring.outputs.items[output]);
        let described = listed.map(|output| self.links().described_by(output));
        let tensor = described.map_or(own, |output| wiring.outputs.items[output]);
        let alias = if keeps_aliases {
            own.alias_input_port
        } else {
            -1
        };
        set(
            draft,
            ty,
            [("size", tensor.size), ("alias_input_port", alias)],
        );
        if let Some(output) = described.filter(|_| tensor.has_shape) {
            draft.bytes(field(ty, "shape"), wiring.shapes.of(output as u32));
        }
        set(draft, ty, [("dtype", tensor.dtype.into())]);
    }
}

fn field(ty: &'static MessageType, name: &str) -> &'static Field {
    ty.field_named(name.as_bytes()).expect("in the schema")
}

fn set<const N: usize>(draft: &mut Draft, ty: &'static MessageType, values: [(&str, i64); N]) {
    for (name, value) in values.into_iter().filter(|(_, value)| *value != 0) {
        let field = field(ty, name);
        draft.number(field, field.kind.stored(value as u64));
    }
}
