//! The nodes of a profile's graph: one for each op on each device.

use std::borrow::Cow;

use foldhash::HashMap;

use super::names::NamedOp;
use crate::cost::model::Row;
use crate::cost::model::names::Interner;
use crate::cost::model::nodes::{NodeList, Nodes};
use crate::interrupt;

/// What is known of a node's edges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// It is in a graph or a program.
    Wired,
    /// It should be in one, and was not found.
    Lost,
    /// It was not found, and ran in a function of `tf.data`.
    Feeder,
    /// It runs beside the graph, as an iterator does.
    Outside,
}

pub struct Node<'a> {
    pub name: Cow<'a, str>,
    pub op: Cow<'a, str>,
    /// A position in `Rows::devices`.
    pub device: u32,
    /// The program of an instruction.
    pub program: Option<&'a str>,
    pub scope: &'a str,
    pub standing: Standing,
}

#[derive(Default)]
pub struct Rows<'a> {
    pub nodes: Vec<Node<'a>>,
    pub devices: Interner,
    /// TensorFlow's ops that ran, by device and name.
    named: HashMap<(u32, &'a str), Row>,
}

impl<'a> Rows<'a> {
    pub fn device(&mut self, name: &str) -> u32 {
        self.devices.number(name.as_bytes())
    }

    pub fn add(&mut self, node: Node<'a>) -> Row {
        interrupt::check_at(self.nodes.len());
        self.nodes.push(node);
        self.nodes.len() as Row - 1
    }

    pub fn node(&mut self, row: Row) -> &mut Node<'a> {
        &mut self.nodes[row as usize]
    }

    /// The row of one of TensorFlow's ops, which is added if it is new.
    pub fn named(&mut self, device: &str, op: NamedOp<'a>) -> Row {
        let device = self.device(device);
        if let Some(row) = self.find(device, op.name) {
            return row;
        }
        let row = self.add(Node {
            name: op.name.into(),
            op: op.op.into(),
            device,
            program: None,
            scope: "",
            standing: match op.is_node {
                true => Standing::Lost,
                false => Standing::Outside,
            },
        });
        self.named.insert((device, op.name), row);
        row
    }

    pub fn find(&self, device: u32, name: &str) -> Option<Row> {
        self.named.get(&(device, name)).copied()
    }

    /// Nodes of one name are one op, so an instruction whose name is not its program's alone gets
    /// the program in front.
    pub fn finish(&self) -> Nodes {
        let mut owners = HashMap::default();
        for node in &self.nodes {
            let (first, is_shared) = owners.entry(&node.name).or_insert((node.program, false));
            *is_shared |= *first != node.program;
        }
        let mut list = NodeList::default();
        for node in &self.nodes {
            interrupt::check_at(list.len());
            let qualified = |program| Cow::from(format!("{program}/{}", node.name));
            let name = node.program.filter(|_| owners[&node.name].1).map(qualified);
            let device = self.devices.values[node.device as usize].as_bytes();
            let row = list.add(name.as_ref().unwrap_or(&node.name).as_bytes(), device);
            if !node.op.is_empty() {
                list.op.set(row, node.op.as_bytes());
            }
            if let Some(program) = node.program {
                let scope = match node.scope {
                    "" => qualified(program),
                    scope => scope.into(),
                };
                list.scope.set(row, scope.as_bytes());
                list.program.set(row, program.as_bytes());
            }
        }
        Nodes {
            replicated: true,
            ..list.finish()
        }
    }
}
