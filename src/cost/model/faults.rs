//! What can be wrong with a graph.

use super::{Graph, Row};
use crate::cost::error::{Error, Quoted, abridged};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// An input names an id that no node has.
    DanglingReference,
    /// An input names an output, or an alias an input, that does not exist.
    BadPort,
    /// Two nodes of one partition have the same id.
    DuplicateId,
    /// Two nodes have the same name.
    DuplicateName,
    /// A Send has no Recv.
    UnpairedSend,
    /// A Recv has no Send.
    UnpairedRecv,
    /// An output claims the buffer of an input, and cannot have it.
    FalseAlias,
    /// Nodes depend on each other, and not through a `NextIteration`.
    Cycle,
    /// Too much of the traced time is of nodes that the graph lacks.
    UnmatchedTime,
}

impl FaultKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::DanglingReference => "dangling_reference",
            Self::BadPort => "bad_port",
            Self::DuplicateId => "duplicate_id",
            Self::DuplicateName => "duplicate_name",
            Self::UnpairedSend => "unpaired_send",
            Self::UnpairedRecv => "unpaired_recv",
            Self::FalseAlias => "false_alias",
            Self::Cycle => "cycle",
            Self::UnmatchedTime => "unmatched_time",
        }
    }

    /// Whether the order in which nodes can run is unknown with such a fault.
    pub(crate) fn hides_order(self) -> bool {
        !matches!(self, Self::BadPort | Self::FalseAlias | Self::DuplicateName)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The nodes concerned, the one at fault first.
    pub rows: Vec<Row>,
    /// The id, the port or the share in thousandths, if any is concerned.
    number: i64,
}

impl Fault {
    pub(crate) fn new(kind: FaultKind, rows: impl Into<Vec<Row>>, number: impl Into<i64>) -> Self {
        Self {
            kind,
            rows: rows.into(),
            number: number.into(),
        }
    }

    pub fn message(&self, graph: &Graph) -> String {
        let (node, number) = (self.rows.first(), self.number);
        let node = Quoted(node.map_or("", |row| graph.name(*row)));
        let other = self.rows.get(1).map(|row| Quoted(graph.name(*row)));
        let all = || {
            let names = self.rows.iter().map(|row| Quoted(graph.name(*row)));
            abridged(names.map(|name| name.to_string()), ", ")
        };
        match (self.kind, other) {
            (FaultKind::DanglingReference, _) if graph.nodes.figures.is_none() => {
                format!("{node} has an input that the graph lacks")
            }
            (FaultKind::DanglingReference, _) => {
                format!("{node} depends on id {number}, which no node has")
            }
            (FaultKind::BadPort, Some(other)) => {
                format!("{node} reads output {number} of {other}, which has no such output")
            }
            (FaultKind::BadPort, None) => {
                format!("{node} aliases its input {number}, but has no such input")
            }
            (FaultKind::DuplicateId, _) => format!("{} share id {number}", all()),
            (FaultKind::DuplicateName, _) => format!("more than one node is named {node}"),
            (FaultKind::UnpairedSend, _) => format!("the Send {node} has no Recv of its own"),
            (FaultKind::UnpairedRecv, _) => format!("the Recv {node} has no Send of its own"),
            (FaultKind::FalseAlias, other) => format!(
                "output {number} of {node} claims the buffer of {}, but {}",
                other.unwrap_or(Quoted("")),
                match graph.wiring().true_aliases {
                    Some(_) => "the trace's allocation ids show every such claim to be a guess",
                    None => "is larger than that",
                }
            ),
            (FaultKind::Cycle, _) if graph.has_ops() => {
                format!("a cycle that is no loop joins {}", all())
            }
            (FaultKind::Cycle, _) => format!(
                "a cycle joins {}; if it is a while loop, load the whole RunMetadata, whose op types show that",
                all()
            ),
            (FaultKind::UnmatchedTime, _) if self.rows.is_empty() => format!(
                "only {:.1}% of the traced time found its node in the cost graph; \
                 load the step_stats alone",
                number as f64 / 10.0
            ),
            (FaultKind::UnmatchedTime, _) => format!(
                "only {:.1}% of the time found its node in the graph, which lacks {}; \
                 give the graph of the function that ran (graph=)",
                number as f64 / 10.0,
                all()
            ),
        }
    }
}

impl Graph {
    pub(crate) fn require_edges(&self, analysis: &str) -> Result<(), Error> {
        self.wiring().missing.map_or(Ok(()), |advice| {
            Err(Error::NoEdges(format!(
                "{analysis} needs edges, and {advice}"
            )))
        })
    }

    /// Fails if there are any `faults`, which would make `analysis` wrong.
    pub(crate) fn refuse<'a>(
        &self,
        analysis: &str,
        faults: impl Iterator<Item = &'a Fault>,
    ) -> Result<(), Error> {
        let faults: Vec<_> = faults.collect();
        if faults.is_empty() {
            return Ok(());
        }
        let reasons = abridged(faults.iter().map(|fault| fault.message(self)), "; ");
        let mut named = vec![false; self.len()];
        let rows = faults.iter().flat_map(|fault| &fault.rows);
        let rows = rows.filter(|row| !std::mem::replace(&mut named[**row as usize], true));
        Err(Error::Faulty {
            message: format!("{analysis} would be wrong: {reasons}"),
            nodes: rows.map(|row| self.name(*row).to_owned()).collect(),
        })
    }
}
