//! All the edges of a profile: of its programs, of a graph, and between the two.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::HOST;
use super::functions::Functions;
use super::hlo::Program;
use super::inlining::{Edge, Edges, Inliner};
use super::nesting::Wrapper;
use super::programs::{Instance, Instances, Known};
use super::rows::{Node, Rows, Standing};
use crate::cost::Graph;
use crate::cost::model::Row;
use crate::cost::model::wiring::{Wires, Wiring};
use crate::cost::sources::Input;
use crate::cost::sources::definitions::graphs_of;

const NO_GRAPH: &str = "a profile of TensorFlow's ops has none. For a tf.function, give \
    f.get_concrete_function(...).graph.as_graph_def() as its graph (graph=). For Keras, call \
    tf.summary.trace_on() before the first fit, and give the TensorBoard callback's log directory";
const NO_HLO: &str = "this profile does not hold the programs that ran: record it with the \
    profiler's option enable_hlo_proto";

/// The edges that `graph` gives the ops of each host, whose devices start with one of `prefixes`.
pub fn join(graph: &Input, prefixes: &[&str], rows: &mut Rows) -> Edges {
    let graphs = graphs_of(graph);
    let mut graphs: Vec<_> = graphs.iter().map(|graph| Functions::read(graph)).collect();
    // A RunMetadata also has a tiny graph for each op that ran eagerly, with names such as `Cast`.
    graphs.sort_by_key(|graph| Reverse(graph.main.nodes.len()));
    let (mut edges, mut prefixes) = (Edges::default(), prefixes.to_vec());
    prefixes.sort_unstable();
    prefixes.dedup();
    for prefix in prefixes {
        let device = rows.device(&format!("{prefix}{HOST}"));
        let is_own = |device: &str| {
            device
                .strip_prefix(prefix)
                .is_some_and(|rest| rest.starts_with('/'))
        };
        let mut inliner = Inliner::new(rows, &mut edges, device, is_own);
        for (graph, position) in graphs.iter().zip(0..) {
            let is_partition = (graph.main.nodes.iter()).any(|node| node.endpoint.is_some());
            if position == 0 || is_partition || inliner.has_use_for(graph) {
                inliner.add(graph);
            }
        }
    }
    edges
}

/// Puts each program where the op that runs it is in the graph. Beside ops of the graph, a program
/// that has no such place is missing from their paths, and so counts as not found.
pub fn embed(
    wrappers: &[Wrapper],
    programs: &[Known],
    instances: &Instances,
    (rows, edges): (&mut Rows, &mut Edges),
    ran: Row,
) {
    let is_wired = |node: &Node| node.program.is_none() && node.standing == Standing::Wired;
    if !rows.nodes[..ran as usize].iter().any(is_wired) {
        return;
    }
    let mut is_placed = vec![false; instances.all.len()];
    let mut gates = HashMap::<Row, Vec<(Row, Vec<Row>)>>::default();
    for wrapper in wrappers {
        let (instance, node) = (instances.all[wrapper.instance], rows.node(wrapper.row));
        let Some(hlo) = programs[instance.program]
            .hlo
            .as_ref()
            .filter(|_| is_wired(node))
        else {
            continue;
        };
        let gate = Node {
            name: format!("{}/_start", node.name).into(),
            op: "NoOp".into(),
            ..*node
        };
        let (gate, (sources, ends)) = (rows.add(gate), hlo.ends());
        (sources.iter()).for_each(|source| edges.control(gate, instance.first + source));
        let ends = ends.iter().map(|end| instance.first + end).collect();
        gates.entry(wrapper.row).or_default().push((gate, ends));
        is_placed[wrapper.instance] = true;
    }
    for index in 0..edges.all.len() {
        let Edge { source, target, .. } = edges.all[index];
        for (gate, _) in gates.get(&target).into_iter().flatten() {
            edges.control(source, *gate);
        }
        for end in gates
            .get(&source)
            .into_iter()
            .flatten()
            .flat_map(|(_, ends)| ends)
        {
            edges.control(*end, target);
        }
    }
    for (node, row) in rows.nodes.iter_mut().zip(0..) {
        if instances.owner(row).is_some_and(|owner| !is_placed[owner]) {
            node.standing = Standing::Lost;
        }
    }
}

/// What a graph keeps, to make its wiring when an analysis asks.
pub struct Plan {
    /// By position in `Programs::all`.
    pub programs: Vec<Option<Program>>,
    pub instances: Vec<Instance>,
    /// `None` if no graph was given.
    pub edges: Option<Edges>,
    pub standings: Vec<Standing>,
}

impl Plan {
    pub fn placed(&self) -> impl Iterator<Item = (&Program, &Instance)> {
        let placed = |own: &Instance| self.programs[own.program].as_ref();
        (self.instances.iter()).filter_map(move |own| Some((placed(own)?, own)))
    }

    pub fn wiring(&self, graph: &Graph) -> Wiring {
        let mut wires = Wires::default();
        (self.placed()).for_each(|(program, instance)| program.wire(instance.first, &mut wires));
        for edge in self.edges.iter().flat_map(|edges| &edges.all) {
            match edge.port {
                Some(port) => wires.input(edge.target, edge.source, port, edge.closes_loop),
                None => wires.control(edge.target, edge.source),
            }
        }
        if self.edges.is_none() {
            super::runs::wire(self, graph, &mut wires);
        }
        let mut wiring = wires.finish(graph.len());
        let is_outside = |standing| matches!(standing, Standing::Outside | Standing::Feeder);
        wiring.outside = self.standings.iter().copied().map(is_outside).collect();
        wiring.partitioned = vec![true; graph.len()];
        wiring.true_aliases = Some(true);
        if let Some(edges) = &self.edges {
            wiring.endpoints.clone_from(&edges.endpoints);
        } else if self.placed().next().is_none() {
            wiring.missing = Some(if self.instances.is_empty() {
                NO_GRAPH
            } else {
                NO_HLO
            });
            return wiring;
        }
        wiring.match_time(graph, |row| {
            let standing = self.standings[row as usize];
            (!is_outside(standing)).then_some(standing == Standing::Wired)
        });
        wiring
    }
}
