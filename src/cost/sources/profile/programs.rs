//! The XLA programs that ran, and a copy of each one's instructions for every device that ran it.

use foldhash::{HashMap, HashSet};

use super::hlo::Program;
use super::lines::{Hint, Key, ProgramKey};
use super::rows::{Node, Rows, Standing};
use super::threads::Thread;
use crate::cost::model::{NONE, Row};
use crate::profile::{Host, Hosts, Value};

pub struct Known {
    /// Its module's name, and its id too if that is not enough.
    pub label: String,
    /// `None` if the profile does not hold it.
    pub hlo: Option<Program>,
}

#[derive(Default)]
pub struct Programs<'a> {
    pub all: Vec<Known>,
    /// Positions in `all`, by host. Hosts that run one program share it.
    positions: HashMap<(usize, ProgramKey<'a>), usize>,
}

/// A program on one device.
#[derive(Clone, Copy)]
pub struct Instance {
    /// A position in `Programs::all`.
    pub program: usize,
    pub device: u32,
    /// The row of its first instruction. The others follow.
    pub first: Row,
}

#[derive(Default)]
pub struct Instances<'a> {
    pub all: Vec<Instance>,
    positions: HashMap<(usize, u32), usize>,
    rows: HashMap<(usize, &'a str), Row>,
    /// By row: the position of its instance, and the row of the op that contains it.
    owners: Vec<u32>,
    callers: Vec<Row>,
}

/// The programs that a host embeds. Each is named `module(id)`.
fn embedded<'a>(host: &Host<'a>) -> HashMap<ProgramKey<'a>, (&'a str, &'a [u8])> {
    let mut found = HashMap::default();
    for plane in host
        .planes
        .iter()
        .filter(|plane| plane.name == "/host:metadata")
    {
        for kind in &plane.kinds.values {
            let Some(Value::Bytes(hlo)) = plane.find(&kind.stats, "Hlo Proto") else {
                continue;
            };
            let parts = kind
                .name
                .strip_suffix(')')
                .and_then(|name| name.rsplit_once('('));
            let (module, id) = parts.unwrap_or((kind.name, ""));
            let stated = plane
                .find(&kind.stats, "program_id")
                .and_then(Value::integer);
            let id = stated.or(id.parse::<i128>().ok().map(|id| id as i64));
            found.extend(id.map(|id| (ProgramKey::Id(id), (module, hlo))));
            // A name that two programs have finds neither.
            let named = found.entry(ProgramKey::Name(module));
            (named.and_modify(|(_, hlo): &mut (_, &[u8])| *hlo = &[])).or_insert((module, hlo));
        }
    }
    found
}

impl<'a> Programs<'a> {
    pub fn read(hosts: &Hosts<'a>, threads: &[Thread<'a>]) -> Self {
        let (mut programs, mut labels) = (Self::default(), HashMap::default());
        for own in threads.chunk_by(|first, second| first.host == second.host) {
            let (host, mut seen) = (own[0].host, HashSet::default());
            let embedded = embedded(&hosts.all[host]);
            let keys = own
                .iter()
                .flat_map(|own| own.found.keys.iter().zip(&own.found.hints));
            let ran = keys.filter_map(|(key, hint)| match *key {
                Key::Instruction { program, .. } if seen.insert(program) => {
                    let (module, hlo) = *embedded.get(&program).unwrap_or(&(hint.module, &[]));
                    // TensorFlow appends a function's attributes.
                    Some((program, module.split("__Xla").next()?, hlo))
                }
                _ => None,
            });
            let (ran, mut counts) = (Vec::from_iter(ran), HashMap::<_, usize>::default());
            (ran.iter()).for_each(|(_, module, _)| *counts.entry(*module).or_default() += 1);
            for (key, module, hlo) in ran {
                let label = match key {
                    ProgramKey::Id(id) if counts[module] > 1 || module.is_empty() => {
                        format!("{module}({})", id as u64)
                    }
                    _ => module.to_owned(),
                };
                let position = *labels.entry(label.clone()).or_insert(programs.all.len());
                if position == programs.all.len() {
                    programs.all.push(Known { label, hlo: None });
                }
                let known = &mut programs.all[position].hlo;
                *known = known.take().or_else(|| Program::read(hlo));
                programs.positions.insert((host, key), position);
            }
        }
        programs
    }

    pub fn position(&self, host: usize, key: ProgramKey<'a>) -> usize {
        self.positions[&(host, key)]
    }
}

impl<'a> Instances<'a> {
    /// The position of a program's instance on a device. A new one gets rows.
    pub fn of(
        &mut self,
        all: &'a [Known],
        program: usize,
        device: u32,
        rows: &mut Rows<'a>,
    ) -> usize {
        let position = *self
            .positions
            .entry((program, device))
            .or_insert(self.all.len());
        if position < self.all.len() {
            return position;
        }
        let (known, first) = (&all[program], rows.nodes.len() as Row);
        self.all.push(Instance {
            program,
            device,
            first,
        });
        for instruction in known.hlo.iter().flat_map(|hlo| &hlo.instructions) {
            let row = rows.add(Node {
                name: instruction.name.as_str().into(),
                op: instruction.opcode.as_str().into(),
                device,
                program: Some(&known.label),
                scope: &instruction.scope,
                standing: Standing::Wired,
            });
            let caller = first.saturating_add(instruction.caller);
            self.note(position, &instruction.name, row, caller);
        }
        position
    }

    /// The row of an instruction that ran, which is added if its program lacks it.
    pub fn row(
        &mut self,
        all: &'a [Known],
        position: usize,
        (name, hint): (&'a str, Hint<'a>),
        rows: &mut Rows<'a>,
    ) -> Row {
        if let Some(row) = self.rows.get(&(position, name)) {
            return *row;
        }
        let instance = self.all[position];
        let row = rows.add(Node {
            name: name.into(),
            op: "".into(),
            device: instance.device,
            program: Some(&all[instance.program].label),
            scope: hint.scope,
            standing: Standing::Lost,
        });
        self.note(position, name, row, NONE);
        row
    }

    fn note(&mut self, position: usize, name: &'a str, row: Row, caller: Row) {
        self.rows.insert((position, name), row);
        self.owners.resize(row as usize, NONE);
        self.owners.push(position as u32);
        self.callers.resize(row as usize, NONE);
        self.callers.push(caller);
    }

    /// The position of the instance that a row is in.
    pub fn owner(&self, row: Row) -> Option<usize> {
        let position = self.owners.get(row as usize).filter(|own| **own != NONE);
        position.map(|position| *position as usize)
    }

    /// The `while`, conditional or call that a row runs inside.
    pub fn caller(&self, row: Row) -> Option<Row> {
        self.callers
            .get(row as usize)
            .copied()
            .filter(|row| *row != NONE)
    }
}
