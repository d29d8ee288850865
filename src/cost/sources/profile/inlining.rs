//! The edges of TensorFlow's ops, from a graph whose calls, loops and branches are inlined as the
//! runtime inlines them.
//!
//! A function is inlined only where the profile has an op from inside it. That bounds the work,
//! whatever the functions call.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;

use super::functions::{Body, Call, Definition, Functions};
use super::names::unnumbered;
use super::rows::{Node, Rows, Standing};
use crate::cost::model::wiring::{Endpoint, split_input};
use crate::cost::model::{NONE, Row};

#[derive(Clone, Copy)]
pub struct Edge {
    pub source: Row,
    pub target: Row,
    /// `None` on a control edge, and negative if unknown.
    pub port: Option<i32>,
    pub closes_loop: bool,
}

#[derive(Default)]
pub struct Edges {
    pub all: Vec<Edge>,
    pub endpoints: Vec<Endpoint>,
}

/// An output of a node or, without a port, its end.
#[derive(Clone, Copy)]
struct Source {
    row: Row,
    port: Option<i32>,
}

impl Edges {
    fn add(&mut self, source: Source, target: Row, closes_loop: bool) {
        self.all.push(Edge {
            source: source.row,
            target,
            port: source.port,
            closes_loop,
        });
    }

    pub fn control(&mut self, row: Row, target: Row) {
        self.add(Source { row, port: None }, target, false);
    }
}

/// A body that waits to be inlined.
struct Task<'f> {
    body: &'f Body,
    prefix: String,
    arguments: Vec<Row>,
    results: Results,
    /// The node that calls it, which ends when it has.
    caller: Row,
}

/// The rows that a body's results go to.
enum Results {
    Each(Vec<Row>),
    NextIteration(Vec<Row>),
    /// They all wait for a loop's condition.
    All(Vec<Row>),
}

/// A node or an argument, as the others of its body see it.
#[derive(Default)]
struct Local {
    row: Row,
    /// For a call that is inlined: rows that take its inputs, and rows that give its outputs.
    inputs: Vec<Row>,
    outputs: Vec<Row>,
    is_inlined: bool,
}

/// Joins graphs to the ops of one host.
pub struct Inliner<'r, 'a> {
    rows: &'r mut Rows<'a>,
    edges: &'r mut Edges,
    /// The device of the nodes that did not run.
    device: u32,
    /// The ops that ran, by their names without numbers. [`NONE`] once a node has taken one.
    ran: BTreeMap<String, Row>,
}

impl<'r, 'a> Inliner<'r, 'a> {
    /// `is_own` says whether a device is one of the host's.
    pub fn new(
        rows: &'r mut Rows<'a>,
        edges: &'r mut Edges,
        device: u32,
        is_own: impl Fn(&str) -> bool,
    ) -> Self {
        let is_own: Vec<_> = rows
            .devices
            .values
            .iter()
            .map(|name| is_own(name))
            .collect();
        let nodes = rows.nodes.iter().zip(0..).filter(|(node, _)| {
            matches!(node.standing, Standing::Lost | Standing::Feeder)
                && node.program.is_none()
                && is_own[node.device as usize]
        });
        let ran = nodes
            .map(|(node, row)| (unnumbered(&node.name), row))
            .collect();
        Self {
            rows,
            edges,
            device,
            ran,
        }
    }

    /// Whether the graph itself has a node for an op that has none yet.
    pub fn has_use_for(&self, graph: &Functions) -> bool {
        let is_lost = |name: &str| {
            self.ran
                .get(&unnumbered(name))
                .is_some_and(|row| *row != NONE)
        };
        graph.main.nodes.iter().any(|node| is_lost(&node.name))
    }

    pub fn add(&mut self, graph: &Functions) {
        let mut tasks = VecDeque::from([Task {
            body: &graph.main,
            prefix: String::new(),
            arguments: Vec::new(),
            results: Results::Each(Vec::new()),
            caller: NONE,
        }]);
        while let Some(task) = tasks.pop_front() {
            self.inline(graph, &task, &mut tasks);
        }
    }

    /// The row of the op that ran under this name, or else a new one.
    fn row(&mut self, name: String, op: &str) -> Row {
        let ran = self.ran.get_mut(&unnumbered(&name));
        match ran.map(|row| std::mem::replace(row, NONE)) {
            None | Some(NONE) => self.new_row(name, op),
            Some(row) => {
                let node = self.rows.node(row);
                node.standing = Standing::Wired;
                if node.op.is_empty() {
                    node.op = op.to_owned().into();
                }
                row
            }
        }
    }

    fn new_row(&mut self, name: String, op: &str) -> Row {
        self.rows.add(Node {
            name: name.into(),
            op: op.to_owned().into(),
            device: self.device,
            program: None,
            scope: "",
            standing: Standing::Wired,
        })
    }

    fn has_run(&self, prefix: &str) -> bool {
        let prefix = unnumbered(prefix);
        let next = self.ran.range(prefix.clone()..).next();
        next.is_some_and(|(name, _)| name.starts_with(&prefix))
    }

    fn inline<'f>(&mut self, graph: &'f Functions, task: &Task, tasks: &mut VecDeque<Task<'f>>) {
        let nodes = task.body.nodes.iter();
        let locals: Vec<_> = nodes
            .map(|node| self.declare(graph, node, &task.prefix, tasks))
            .collect();
        let argument = |row: &Row| Local {
            row: *row,
            ..Local::default()
        };
        let arguments: Vec<_> = task.arguments.iter().map(argument).collect();
        let names = task
            .body
            .nodes
            .iter()
            .map(|node| node.name.as_str())
            .zip(&locals);
        let argument_names = task.body.arguments.iter().map(String::as_str);
        let scope: HashMap<_, _> = argument_names.zip(&arguments).chain(names).collect();

        for (node, local) in task.body.nodes.iter().zip(&locals) {
            let picks = usize::from(matches!(node.call, Some(Call::Branches(_))));
            for (input, position) in node.inputs.iter().zip(0_usize..) {
                let source = find(&scope, input);
                let own = position
                    .checked_sub(picks)
                    .filter(|_| source.port.is_some());
                match own.and_then(|own| local.inputs.get(own)) {
                    Some(target) => self.edges.add(source, *target, false),
                    None if !local.is_inlined => self.edges.add(source, local.row, false),
                    // A control input, or what picks the branch, holds up all of the body.
                    None => {
                        let all = local.inputs.iter().chain([&local.row]);
                        all.for_each(|target| self.edges.control(source.row, *target));
                    }
                }
            }
            let endpoint = node.endpoint.clone().map(|mut end| {
                end.row = local.row;
                end.key[0].extend(self.device.to_le_bytes());
                end
            });
            self.edges.endpoints.extend(endpoint);
        }
        let results = task.body.results.iter().map(|result| find(&scope, result));
        for (source, position) in results.zip(0..) {
            match &task.results {
                Results::All(rows) => rows
                    .iter()
                    .for_each(|row| self.edges.control(source.row, *row)),
                Results::Each(rows) | Results::NextIteration(rows) => {
                    let closes_loop = matches!(task.results, Results::NextIteration(_));
                    (rows.get(position).into_iter())
                        .for_each(|row| self.edges.add(source, *row, closes_loop));
                }
            }
        }
        for effect in &task.body.effects {
            self.edges.control(find(&scope, effect).row, task.caller);
        }
    }

    /// Gives a node its rows, and queues the bodies that it runs.
    fn declare<'f>(
        &mut self,
        graph: &'f Functions,
        node: &Definition,
        prefix: &str,
        tasks: &mut VecDeque<Task<'f>>,
    ) -> Local {
        let name = format!("{prefix}{}", node.name);
        let functions: Vec<(&str, &String)> = match &node.call {
            Some(Call::Plain(function)) => vec![("", function)],
            Some(Call::Loop { condition, body }) => vec![("cond", condition), ("body", body)],
            Some(Call::Branches(all)) => all.iter().map(|(scope, own)| (&**scope, own)).collect(),
            // A function's name can stand for the op.
            None => Vec::from_iter(
                graph
                    .library
                    .contains_key(&node.op)
                    .then_some(("", &node.op)),
            ),
        };
        let bodies = functions.into_iter().map(|(scope, function)| {
            let slash = if scope.is_empty() { "" } else { "/" };
            Some((
                format!("{name}/{scope}{slash}"),
                graph.library.get(function)?,
            ))
        });
        let bodies: Vec<_> = bodies.collect::<Option<_>>().unwrap_or_default();
        let mut local = Local {
            is_inlined: bodies.iter().any(|(prefix, _)| self.has_run(prefix)),
            row: self.row(name.clone(), &node.op),
            ..Local::default()
        };
        if !local.is_inlined {
            return local;
        }
        let (last, is_loop) = (
            bodies[bodies.len() - 1].1,
            matches!(node.call, Some(Call::Loop { .. })),
        );
        let mut rows = |side: &str, count: usize| -> Vec<Row> {
            let row = |index| self.new_row(format!("{name}/{side}_{index}"), "Identity");
            (0..count).map(row).collect()
        };
        local.inputs = rows("_input", last.arguments.len());
        local.outputs = rows("_output", last.results.len());
        (local.outputs.iter()).for_each(|output| self.edges.control(*output, local.row));
        // A loop's variables go from its inputs, past the condition, to its outputs and its body.
        for (input, output) in local.inputs.iter().zip(&local.outputs).filter(|_| is_loop) {
            let (row, port) = (*input, Some(0));
            self.edges.add(Source { row, port }, *output, false);
        }
        for ((prefix, body), position) in bodies.into_iter().zip(0..) {
            let (inputs, outputs) = (local.inputs.clone(), local.outputs.clone());
            let (arguments, results) = match (is_loop, position) {
                (true, 0) => (inputs, Results::All(outputs)),
                (true, _) => (outputs, Results::NextIteration(inputs)),
                (false, _) => (inputs, Results::Each(outputs)),
            };
            tasks.push_back(Task {
                body,
                prefix,
                arguments,
                results,
                caller: local.row,
            });
        }
        local
    }
}

/// What an input names: `node`, `node:1` or `^node`, and in a function also `node:output:1`.
fn find(scope: &HashMap<&str, &Local>, input: &str) -> Source {
    let (name, port) = split_input(input.as_bytes());
    let name = str::from_utf8(name).unwrap_or_default();
    let (name, output) = name.split_once(':').unwrap_or((name, "output"));
    let Some(local) = scope.get(name) else {
        return Source { row: NONE, port };
    };
    match port.and_then(|port| local.outputs.get(port as usize)) {
        Some(row) => Source {
            row: *row,
            port: Some(0),
        },
        // Only the op's definition has the order of its named outputs.
        None => Source {
            row: local.row,
            port: port.map(|port| if output == "output" { port } else { -1 }),
        },
    }
}
