//! A `GraphDef` and its library of functions, with only what edges need.

use foldhash::HashMap;

use crate::cost::model::NONE;
use crate::cost::model::wiring::Endpoint;
use crate::cost::sources::definitions::endpoint;
use crate::interrupt;
use crate::proto::{FunctionDef, GraphDef, NodeDef};
use crate::tree::decode;
use crate::wire::Span;

/// A function, or the graph itself.
#[derive(Default)]
pub struct Body {
    pub arguments: Vec<String>,
    pub nodes: Vec<Definition>,
    /// What each output is, written as an input would be.
    pub results: Vec<String>,
    /// The nodes that must run, though no output needs them.
    pub effects: Vec<String>,
}

pub struct Definition {
    pub name: String,
    pub op: String,
    pub inputs: Vec<String>,
    pub call: Option<Call>,
    pub endpoint: Option<Endpoint>,
}

/// The functions that a node runs, by name.
pub enum Call {
    Plain(String),
    Loop {
        condition: String,
        body: String,
    },
    /// Each with the scope that its nodes get. The first input picks one.
    Branches(Vec<(String, String)>),
}

pub struct Functions {
    pub main: Body,
    pub library: HashMap<String, Body>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Functions {
    /// `graph` must be a valid `GraphDef`.
    pub fn read(graph: &[u8]) -> Self {
        Span::scoped(graph, |span| {
            let graph: GraphDef = decode(span);
            let functions = graph.library.decoded().function;
            let main = Body {
                nodes: graph.node.decoded().enumerate().map(definition).collect(),
                ..Body::default()
            };
            let library = functions.decoded().map(function).collect();
            Self { main, library }
        })
    }
}

fn function(proto: FunctionDef) -> (String, Body) {
    interrupt::check();
    let (signature, mut sources) = (proto.signature.decoded(), HashMap::default());
    (proto.ret).for_each_entry(|entry| drop(sources.insert(text(&entry.key), text(&entry.value))));
    let mut effects = Vec::new();
    (proto.control_ret).for_each_entry(|entry| effects.push(text(&entry.value)));
    let outputs = signature.output_arg.decoded();
    let results = outputs.map(|output| sources.remove(&text(&output.name)).unwrap_or_default());
    let body = Body {
        arguments: (signature.input_arg.decoded().map(|input| text(&input.name))).collect(),
        nodes: proto
            .node_def
            .decoded()
            .enumerate()
            .map(definition)
            .collect(),
        results: results.collect(),
        effects,
    };
    (text(&signature.name), body)
}

fn definition((count, node): (usize, NodeDef)) -> Definition {
    interrupt::check_at(count);
    let attribute = |name: &str| {
        let mut found = None;
        node.attr.for_each_entry(|entry| {
            if *entry.key == *name.as_bytes() {
                found = Some(entry.value.decoded());
            }
        });
        found.unwrap_or_default()
    };
    let function = |name| text(&attribute(name).func.decoded().name);
    let call = match &*node.op {
        b"PartitionedCall" | b"StatefulPartitionedCall" => Some(Call::Plain(function("f"))),
        b"While" | b"StatelessWhile" => Some(Call::Loop {
            condition: function("cond"),
            body: function("body"),
        }),
        b"If" | b"StatelessIf" => Some(Call::Branches(vec![
            ("then".into(), function("then_branch")),
            ("else".into(), function("else_branch")),
        ])),
        b"Case" | b"StatelessCase" => {
            let branches = attribute("branches").list.decoded().func;
            let branches = branches.decoded().enumerate();
            let named = branches.map(|(index, own)| (format!("branch{index}"), text(&own.name)));
            Some(Call::Branches(named.collect()))
        }
        _ => None,
    };
    Definition {
        name: text(&node.name),
        op: text(&node.op),
        inputs: node.input.payloads().map(text).collect(),
        call,
        endpoint: endpoint(NONE, &node),
    }
}
