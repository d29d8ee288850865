//! Finding nodes by name, and numbering strings that repeat.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::{Fault, FaultKind, Graph, NONE, Row};
use crate::interrupt;

pub struct NameIndex {
    hasher: RandomState,
    rows: HashTable<Row>,
    pub faults: Vec<Fault>,
}

impl NameIndex {
    pub fn of(graph: &Graph) -> Self {
        let hasher = RandomState::default();
        let (mut rows, mut faults) = (HashTable::with_capacity(graph.len()), Vec::new());
        let hash = |row: &Row| hasher.hash_one(graph.name(*row).as_bytes());
        for row in graph.rows() {
            interrupt::check_at(row as usize);
            let is_same = |other: &Row| graph.name(*other) == graph.name(row);
            match rows.entry(hash(&row), is_same, hash) {
                Entry::Vacant(entry) => drop(entry.insert(row)),
                Entry::Occupied(_) if graph.is_marker(row) || graph.nodes.replicated => {}
                Entry::Occupied(first) => {
                    faults.push(Fault::new(FaultKind::DuplicateName, [row, *first.get()], 0));
                }
            }
        }
        Self {
            hasher,
            rows,
            faults,
        }
    }
}

impl Graph {
    /// The first node with this name.
    pub fn find(&self, name: &[u8]) -> Option<Row> {
        let index = self.names();
        let matches = |row: &Row| self.name(*row).as_bytes() == name;
        (index.rows.find(index.hasher.hash_one(name), matches)).copied()
    }
}

/// Numbers strings in order of first appearance.
#[derive(Default)]
pub struct Interner {
    pub values: Vec<String>,
    numbers: HashMap<Vec<u8>, u32>,
    last: u32,
}

impl Interner {
    #[inline]
    pub fn number(&mut self, text: &[u8]) -> u32 {
        let last = self.values.get(self.last as usize);
        if last.is_none_or(|last| last.as_bytes() != text) {
            self.last = self.look_up(text);
        }
        self.last
    }

    fn look_up(&mut self, text: &[u8]) -> u32 {
        if let Some(number) = self.numbers.get(text) {
            return *number;
        }
        let number = self.values.len() as u32;
        self.values.push(String::from_utf8_lossy(text).into_owned());
        self.numbers.insert(text.to_vec(), number);
        number
    }
}

/// A string for some of the rows, out of a few that repeat.
#[derive(Default)]
pub struct Labels {
    numbers: Vec<u32>,
    texts: Interner,
}

impl Labels {
    pub fn is_empty(&self) -> bool {
        self.numbers.is_empty()
    }

    pub fn set(&mut self, row: Row, text: &[u8]) {
        if self.numbers.len() <= row as usize {
            self.numbers.resize(row as usize + 1, NONE);
        }
        self.numbers[row as usize] = self.texts.number(text);
    }

    #[inline]
    pub fn get(&self, row: Row) -> Option<&str> {
        let number = *self.numbers.get(row as usize)?;
        self.texts.values.get(number as usize).map(String::as_str)
    }
}

/// Whether a device is one of the channels that Grappler puts between real ones.
pub fn is_channel(device: &str) -> bool {
    device.starts_with("Channel_from_")
}

/// Whether the last part of `name` is what TensorFlow calls a node of type `op` by default.
#[inline]
pub fn is_named_after(name: &str, op: &str) -> bool {
    let digits = name.bytes().rev().take_while(u8::is_ascii_digit).count();
    let stem = &name[..name.len() - digits];
    let stem = match stem.len() < name.len() {
        true => stem.strip_suffix('_'),
        false => Some(stem),
    };
    let scope = stem.and_then(|stem| stem.strip_suffix(op));
    scope.is_some_and(|scope| scope.is_empty() || scope.ends_with('/'))
}

/// The name of a node that TensorFlow's runtime added after the node `stem`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Numbered<'a> {
    pub stem: &'a str,
    /// `/_` in a local session. On a server, `_S` between workers and `_G` within one.
    pub mark: &'static str,
    pub number: u64,
}

impl<'a> Numbered<'a> {
    pub fn of(name: &'a str) -> Option<Self> {
        let rest = name.trim_end_matches(|last: char| last.is_ascii_digit());
        let number = name[rest.len()..].parse::<u32>().ok()?.into();
        ["/_", "_S", "_G"].into_iter().find_map(|mark| {
            let stem = rest.strip_suffix(mark)?;
            Some(Self { stem, mark, number })
        })
    }

    /// A Send's Recv.
    pub fn next(self) -> Self {
        let number = self.number + 1;
        Self { number, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::is_named_after;

    #[test]
    fn a_default_name_is_the_op_and_perhaps_a_number_after_the_last_slash() {
        for name in ["Exit", "a/Exit", "a/b/Exit_12"] {
            assert!(is_named_after(name, "Exit"), "{name}");
        }
        for name in [
            "", "Exit/a", "a/MyExit", "Exit_", "Exit1", "Exit_a", "Exit/_1",
        ] {
            assert!(!is_named_after(name, "Exit"), "{name}");
        }
    }
}
