//! The nodes of a graph, as columns.

use std::hash::BuildHasher;

use arrow_array::LargeStringArray;
use arrow_buffer::{OffsetBuffer, ScalarBuffer};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Row;
use super::names::{Interner, Labels};

pub struct Nodes {
    pub name: LargeStringArray,
    /// Positions in `devices`.
    pub device: Vec<u32>,
    pub devices: Vec<String>,
    pub op: Labels,
    /// The framework's name for an op that a compiler renamed.
    pub scope: Labels,
    /// The compiled program that it is an instruction of.
    pub program: Labels,
    /// Whether nodes of one name are one op on several devices. Rankings and comparisons add
    /// those up; otherwise a repeated name is a fault.
    pub replicated: bool,
    pub figures: Option<Figures>,
}

/// What only a `CostGraphDef` states of a node.
pub struct Figures {
    pub id: ScalarBuffer<i32>,
    pub compute_cost: ScalarBuffer<i64>,
    pub compute_time: ScalarBuffer<i64>,
    pub memory_time: ScalarBuffer<i64>,
    pub temporary_memory_size: ScalarBuffer<i64>,
    pub persistent_memory_size: ScalarBuffer<i64>,
    pub host_temp_memory_size: ScalarBuffer<i64>,
    pub device_temp_memory_size: ScalarBuffer<i64>,
    pub device_persistent_memory_size: ScalarBuffer<i64>,
    pub is_final: Vec<bool>,
    pub inaccurate: Vec<bool>,
}

impl Nodes {
    /// What inputs call a node by: its row, unless the source has ids.
    #[inline]
    pub fn id(&self, row: Row) -> i32 {
        (self.figures.as_ref()).map_or(row as i32, |figures| figures.id[row as usize])
    }

    #[inline]
    pub fn is_final(&self, row: Row) -> bool {
        (self.figures.as_ref()).is_some_and(|figures| figures.is_final[row as usize])
    }

    /// Scratch memory, from the field or from the deprecated ones that it replaced.
    #[inline]
    pub fn temporary(&self, row: Row) -> i64 {
        let row = row as usize;
        self.figures.as_ref().map_or(0, |sizes| {
            let old = sizes.host_temp_memory_size[row].max(sizes.device_temp_memory_size[row]);
            sizes.temporary_memory_size[row].max(old).max(0)
        })
    }

    /// Memory kept between steps, from the field or from the deprecated one that it replaced.
    #[inline]
    pub fn persistent(&self, row: Row) -> i64 {
        let row = row as usize;
        self.figures.as_ref().map_or(0, |sizes| {
            let old = sizes.device_persistent_memory_size[row];
            sizes.persistent_memory_size[row].max(old).max(0)
        })
    }
}

/// [`Nodes`], while a reader adds to them. Names must be UTF-8.
#[derive(Default)]
pub struct NodeList {
    names: Vec<u8>,
    /// Where each name starts, and where the last one ends. Empty until there is a name.
    bounds: Vec<i64>,
    device: Vec<u32>,
    devices: Interner,
    pub op: Labels,
    pub scope: Labels,
    pub program: Labels,
    /// The first `indexed` rows, by name.
    index: HashTable<Row>,
    indexed: Row,
    hasher: RandomState,
}

impl NodeList {
    pub fn reserve(&mut self, rows: usize, name_bytes: usize) {
        self.names.reserve(name_bytes);
        self.bounds.reserve(rows + 1);
        self.device.reserve(rows);
    }

    pub fn len(&self) -> usize {
        self.device.len()
    }

    #[inline]
    pub fn add(&mut self, name: &[u8], device: &[u8]) -> Row {
        if self.bounds.is_empty() {
            self.bounds.push(0);
        }
        self.names.extend_from_slice(name);
        self.bounds.push(self.names.len() as i64);
        self.device.push(self.devices.number(device));
        self.device.len() as Row - 1
    }

    /// Adds the names and devices of a later part of the same graph.
    pub fn append(&mut self, later: Self) {
        self.bounds.resize(self.len() + 1, 0);
        let offset = self.names.len() as i64;
        (self.bounds).extend(later.bounds.iter().skip(1).map(|bound| bound + offset));
        self.names.extend_from_slice(&later.names);
        let devices = later.devices.values.iter();
        let numbers: Vec<_> = devices
            .map(|device| self.devices.number(device.as_bytes()))
            .collect();
        (self.device).extend(later.device.iter().map(|device| numbers[*device as usize]));
    }

    pub fn name(&self, row: Row) -> &[u8] {
        name_at(&self.names, &self.bounds, row)
    }

    pub fn device(&self, row: Row) -> &str {
        &self.devices.values[self.device[row as usize] as usize]
    }

    pub fn set_device(&mut self, row: Row, device: &[u8]) {
        self.device[row as usize] = self.devices.number(device);
    }

    /// The first node with this name.
    pub fn find(&mut self, name: &[u8]) -> Option<Row> {
        let name_of = |row: &Row| name_at(&self.names, &self.bounds, *row);
        let hash = |row: &Row| self.hasher.hash_one(name_of(row));
        let rows = self.device.len() as Row;
        self.index.reserve((rows - self.indexed) as usize, hash);
        for row in std::mem::replace(&mut self.indexed, rows)..rows {
            let is_same = |other: &Row| name_of(other) == name_of(&row);
            self.index.entry(hash(&row), is_same, hash).or_insert(row);
        }
        let is_wanted = |row: &Row| name_of(row) == name;
        let found = self.index.find(self.hasher.hash_one(name), is_wanted);
        found.copied()
    }

    pub fn finish(mut self) -> Nodes {
        self.bounds.resize(self.len() + 1, 0);
        let bounds = OffsetBuffer::new(self.bounds.into());
        Nodes {
            name: LargeStringArray::new(bounds, self.names.into(), None),
            device: self.device,
            devices: self.devices.values,
            op: self.op,
            scope: self.scope,
            program: self.program,
            replicated: false,
            figures: None,
        }
    }
}

#[inline]
fn name_at<'a>(names: &'a [u8], bounds: &[i64], row: Row) -> &'a [u8] {
    &names[bounds[row as usize] as usize..bounds[row as usize + 1] as usize]
}
