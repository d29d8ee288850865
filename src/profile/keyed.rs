//! What a plane's metadata ids stand for.

use foldhash::HashMap;

/// Values in the order of the input, found by id. Of two with one id, the later counts.
pub struct Keyed<T> {
    pub values: Vec<T>,
    /// Most producers count ids from one. A position past `values` stands for no entry.
    small: Vec<u32>,
    large: HashMap<i64, u32>,
}

impl<T> Keyed<T> {
    pub(super) fn new(entries: Vec<(i64, T)>) -> Self {
        let mut small = vec![u32::MAX; 2 * entries.len() + 2];
        let mut large = HashMap::default();
        for (position, (id, _)) in (0..).zip(&entries) {
            match small.get_mut(*id as usize) {
                Some(slot) => *slot = position,
                None => drop(large.insert(*id, position)),
            }
        }
        let values = entries.into_iter().map(|(_, value)| value).collect();
        Self {
            values,
            small,
            large,
        }
    }

    /// Where `id` is in `values`. It is past their end if there is no such id.
    // Forced, as it runs for every event and stat: the "profiles" benchmarks.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn position(&self, id: i64) -> usize {
        match self.small.get(id as usize) {
            Some(position) => *position as usize,
            None => self.large_position(id),
        }
    }

    #[inline(never)]
    fn large_position(&self, id: i64) -> usize {
        *self.large.get(&id).unwrap_or(&u32::MAX) as usize
    }

    #[inline]
    pub fn get(&self, id: i64) -> Option<&T> {
        self.values.get(self.position(id))
    }
}
