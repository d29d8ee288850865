//! The decoded entries of a map, in insertion order.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;

use crate::tree::{Content, Slot};
use crate::wire::Scalar;

/// Up to this many entries are searched one by one.
const UNHASHED: usize = 8;

pub struct Entry {
    pub key: Scalar,
    /// For a message, its bytes, which are out of date once `slot` owns a node.
    pub value: Scalar,
    pub(super) slot: Slot,
}

impl Entry {
    /// The value, in a map of messages.
    pub fn content(&self) -> Content {
        self.slot.content(|| match &self.value {
            Scalar::Bytes(span) => span.clone(),
            Scalar::Number(_) => unreachable!("a map of messages"),
        })
    }
}

#[derive(Default)]
pub struct Table {
    /// A removed entry leaves a hole, so that removal takes constant time.
    entries: Vec<Option<Entry>>,
    len: usize,
    positions: Option<(RandomState, HashTable<usize>)>,
    version: u64,
}

#[inline]
fn key_at(entries: &[Option<Entry>], position: usize) -> Option<Scalar<&[u8]>> {
    entries[position].as_ref().map(|entry| entry.key.borrowed())
}

#[inline]
fn hash(state: &RandomState, key: Option<Scalar<&[u8]>>) -> u64 {
    let mut hasher = state.build_hasher();
    match key.expect("a live entry") {
        Scalar::Number(bits) => hasher.write_u64(bits),
        Scalar::Bytes(bytes) => hasher.write(bytes),
    }
    hasher.finish()
}

impl Table {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self {
            entries: Vec::with_capacity(capacity),
            ..Self::default()
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Changes whenever a key is added or removed.
    #[inline]
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The entries at `start` and after, each with its position.
    #[inline]
    pub fn entries_from(&self, start: usize) -> impl DoubleEndedIterator<Item = (usize, &Entry)> {
        let entries = self.entries[start..].iter().enumerate();
        entries.filter_map(move |(index, entry)| Some((start + index, entry.as_ref()?)))
    }

    #[inline]
    pub fn entry(&self, position: usize) -> &Entry {
        self.entries[position].as_ref().expect("a live entry")
    }

    #[inline]
    pub(super) fn entry_mut(&mut self, position: usize) -> &mut Entry {
        self.entries[position].as_mut().expect("a live entry")
    }

    #[inline]
    pub fn find(&self, key: Scalar<&[u8]>) -> Option<usize> {
        let matches = |entry: &Option<Entry>| {
            (entry.as_ref()).is_some_and(|entry| same_key(entry.key.borrowed(), key))
        };
        match &self.positions {
            Some((hasher, positions)) => {
                let matches_at = |position: &usize| matches(&self.entries[*position]);
                positions.find(hash(hasher, Some(key)), matches_at).copied()
            }
            None => self.entries.iter().position(matches),
        }
    }

    /// Sets the value of a key, and gives its position. A live old value becomes a root.
    #[inline(always)] // "large map update"
    pub fn insert(&mut self, key: Scalar, value: Scalar) -> usize {
        let found = match &mut self.positions {
            // One search finds the key or else its place.
            Some((hasher, positions)) => {
                // First, so that a lack of memory leaves no position without its entry.
                self.entries.reserve(1);
                let key_at = |position: &usize| key_at(&self.entries, *position);
                let wanted = Some(key.borrowed());
                let entry = positions.entry(
                    hash(hasher, wanted),
                    |known| key_at(known) == wanted,
                    |known| hash(hasher, key_at(known)),
                );
                Some(*entry.or_insert(self.entries.len()).get())
                    .filter(|known| *known < self.entries.len())
            }
            None => self.find(key.borrowed()),
        };
        let Some(position) = found else {
            let (position, slot) = (self.entries.len(), Slot::default());
            self.entries.push(Some(Entry { key, value, slot }));
            self.len += 1;
            self.version += 1;
            if position >= UNHASHED && self.positions.is_none() {
                self.hash_all();
            }
            return position;
        };
        let entry = self.entry_mut(position);
        (entry.value, entry.slot) = (value, Slot::default());
        position
    }

    #[inline(never)]
    fn hash_all(&mut self) {
        let hasher = RandomState::default();
        let mut positions = HashTable::with_capacity(self.entries.capacity());
        let hash = |position: &usize| hash(&hasher, key_at(&self.entries, *position));
        for (position, _) in self.entries_from(0) {
            positions.insert_unique(hash(&position), position, hash);
        }
        self.positions = Some((hasher, positions));
    }

    pub fn remove(&mut self, position: usize) {
        if let Some((hasher, positions)) = &mut self.positions
            && let hash = hash(hasher, key_at(&self.entries, position))
            && let Ok(found) = positions.find_entry(hash, |known| *known == position)
        {
            found.remove();
        }
        self.entries[position] = None;
        self.len -= 1;
        self.version += 1;
        while self.entries.pop_if(|entry| entry.is_none()).is_some() {}
        if self.len < self.entries.len() / 2 {
            self.adopt_views();
            self.entries.retain(Option::is_some);
            self.entries.shrink_to_fit();
            self.positions = None;
            if self.len > UNHASHED {
                self.hash_all();
            }
        }
    }

    pub fn clear(&mut self) {
        *self = Self {
            version: self.version + 1,
            ..Self::default()
        };
    }

    /// Takes ownership of all views, which must be done before entries move.
    pub(super) fn adopt_views(&mut self) {
        self.entries
            .iter_mut()
            .flatten()
            .for_each(|entry| entry.slot.adopt());
    }

    pub(super) fn in_canonical_order(&self) -> SmallVec<[&Entry; UNHASHED]> {
        let mut entries: SmallVec<[&Entry; UNHASHED]> = self.entries.iter().flatten().collect();
        entries.sort_unstable_by(|a, b| canonical_order(a.key.borrowed(), b.key.borrowed()));
        entries
    }
}

/// The first byte rules out most keys of the same length without a call to `memcmp`.
#[inline]
pub(super) fn same_key(a: Scalar<&[u8]>, b: Scalar<&[u8]>) -> bool {
    match (a, b) {
        (Scalar::Bytes(a), Scalar::Bytes(b)) => {
            a.len() == b.len() && a.first() == b.first() && (a.len() == 1 || a == b)
        }
        _ => a == b,
    }
}

/// How upb's deterministic mode orders keys: numbers falling, as unsigned; strings rising, but
/// each after those that it is a prefix of.
#[inline]
pub(in crate::tree) fn canonical_order(a: Scalar<&[u8]>, b: Scalar<&[u8]>) -> Ordering {
    match (a, b) {
        (Scalar::Number(a), Scalar::Number(b)) => b.cmp(&a),
        (Scalar::Bytes([a, ..]), Scalar::Bytes([b, ..])) if a != b => a.cmp(b),
        (Scalar::Bytes(a), Scalar::Bytes(b)) => {
            let shared = a.len().min(b.len());
            a[..shared].cmp(&b[..shared]).then(b.len().cmp(&a.len()))
        }
        _ => Ordering::Equal,
    }
}
