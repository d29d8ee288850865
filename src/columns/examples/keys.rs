//! Finding what is known about a feature by its key.

use foldhash::HashMap;

/// A value for each key of one chunk's records.
///
/// Records mostly have their keys in one order, so the key that last followed the previous one is
/// tried first. That saves a third of a scan's time: `benches/test_datasets.py`.
pub struct Keyed<'a, V> {
    entries: Vec<Entry<'a, V>>,
    places: HashMap<&'a [u8], usize>,
    previous: usize,
}

struct Entry<'a, V> {
    key: &'a [u8],
    follower: usize,
    value: V,
}

impl<V> Default for Keyed<'_, V> {
    fn default() -> Self {
        Self {
            entries: Vec::new(),
            places: HashMap::default(),
            previous: 0,
        }
    }
}

impl<'a, V> Keyed<'a, V> {
    #[inline]
    pub fn get_or(&mut self, key: &'a [u8], new: impl FnOnce() -> V) -> &mut V {
        let guess = self
            .entries
            .get(self.previous)
            .map(|previous| previous.follower);
        self.previous = match guess {
            Some(place) if self.entries[place].key == key => place,
            _ => self.look_up(key, new),
        };
        &mut self.entries[self.previous].value
    }

    #[inline(never)]
    fn look_up(&mut self, key: &'a [u8], new: impl FnOnce() -> V) -> usize {
        let place = *self.places.entry(key).or_insert_with(|| {
            self.entries.push(Entry {
                key,
                follower: 0,
                value: new(),
            });
            self.entries.len() - 1
        });
        self.entries[self.previous].follower = place;
        place
    }

    pub fn into_pairs(self) -> impl Iterator<Item = (&'a [u8], V)> {
        self.entries
            .into_iter()
            .map(|entry| (entry.key, entry.value))
    }
}
