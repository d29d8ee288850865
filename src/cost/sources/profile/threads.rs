//! The lines of all hosts, read side by side, and the rows of the ops on them.

use foldhash::HashSet;

use super::blocks::Block;
use super::lines::{Findings, Hardware, Key, LATEST, Reader};
use super::names::NamedOp;
use super::nesting::deduct_nested;
use super::programs::{Instances, Programs};
use super::rows::{Rows, Standing};
use crate::cost::model::NONE;
use crate::files::Failure;
use crate::profile::{Hosts, Plane};

/// A thread or a stream.
pub struct Thread<'a> {
    pub host: usize,
    pub hardware: Hardware,
    pub device: String,
    pub name: &'a str,
    pub found: Findings<'a>,
}

/// What the devices of each host have in front of their names: its own, if a profile has several.
pub fn prefixes<'h>(hosts: &'h Hosts) -> Vec<&'h str> {
    let mut sessions = HashSet::default();
    let is_alone = hosts.all.iter().all(|host| sessions.insert(host.session));
    let names = hosts.all.iter().map(|host| host.name.as_str());
    names.map(|name| if is_alone { "" } else { name }).collect()
}

/// In the order of the input, so those of one host are together.
pub fn read<'a>(hosts: &Hosts<'a>, rows: &mut Rows<'a>) -> Result<Vec<Thread<'a>>, Failure> {
    let (prefixes, mut readers) = (prefixes(hosts), Vec::new());
    let device = |host: usize, plane: &Plane| format!("{}{}", prefixes[host], plane.name);
    for (position, host) in hosts.all.iter().enumerate() {
        let is_accelerator = |plane| matches!(Hardware::of(plane), Hardware::Gpu | Hardware::Tpu);
        let is_alone = !host.planes.iter().any(is_accelerator);
        let reader = |plane| Reader::new(plane, is_alone, &device(position, plane), rows);
        readers.push(Vec::from_iter(host.planes.iter().map(reader)));
    }
    let lines = hosts.read_lines(|host, plane, bytes| {
        let (line, mut found) = readers[host][plane].read(bytes)?;
        if Hardware::of(&hosts.all[host].planes[plane]) == Hardware::Tpu {
            deduct_nested(&mut found.keyed);
        }
        Some((line, found))
    })?;
    Ok(crate::threads::map(
        lines.into_iter(),
        hosts.threads,
        |read| {
            let plane = &hosts.all[read.host].planes[read.plane];
            let (hardware, mut found) = (Hardware::of(plane), read.made);
            found.shift(hardware, read.shift.clamp(-LATEST, LATEST));
            Thread {
                host: read.host,
                hardware,
                device: device(read.host, plane),
                name: read.line.name,
                found,
            }
        },
    ))
}

impl<'a> Thread<'a> {
    /// Gives rows to the ops that events name in their stats.
    pub fn find_rows<'r>(
        &mut self,
        programs: &'r Programs<'a>,
        instances: &mut Instances<'r>,
        rows: &mut Rows<'r>,
    ) {
        let keys = self.found.keys.iter().zip(&self.found.hints);
        let found = keys.map(|(key, hint)| match *key {
            Key::Named(name) => {
                NamedOp::parse(name).map_or(NONE, |op| rows.named(&self.device, op))
            }
            Key::Instruction {
                name,
                program,
                ordinal,
            } => {
                let device = match ordinal {
                    0 => rows.device(&self.device),
                    _ => rows.device(&format!("{}:{ordinal}", self.device)),
                };
                let program = programs.position(self.host, program);
                let instance = instances.of(&programs.all, program, device, rows);
                instances.row(&programs.all, instance, (name, *hint), rows)
            }
        });
        let found: Vec<_> = found.collect();
        // Only kernels can be without an op, and nothing holds positions of those.
        self.found.keyed.retain_mut(|ran| {
            ran.row = found[ran.row as usize];
            ran.row != NONE
        });
    }
}

/// Finds the ops of one host that ran in a function of `tf.data`, which no step's graph holds.
pub fn find_feeders(host: &[Thread], rows: &mut Rows) {
    let calls = host.iter().flat_map(|thread| &thread.found.data_calls);
    let calls: HashSet<_> = calls.collect();
    for Thread { found, .. } in host {
        let feeding = found.batches.iter().filter(|(_, id)| calls.contains(id));
        let mut feeding = feeding.map(|(span, _)| span).peekable();
        for ran in found.named.iter().flat_map(Block::iter) {
            while feeding.next_if(|span| span.end <= ran.start).is_some() {}
            let Some(span) = feeding.peek() else { break };
            let standing = &mut rows.node(ran.row).standing;
            if span.start <= ran.start && *standing == Standing::Lost {
                *standing = Standing::Feeder;
            }
        }
    }
}
