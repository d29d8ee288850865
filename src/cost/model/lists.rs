//! Lists of varying length, kept in two flat arrays.

use std::ops::Range;

use super::Row;

/// A list of items for each row, end to end.
#[derive(Clone)]
pub struct Lists<T> {
    starts: Vec<u32>,
    pub items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self::with_capacity(0, 0)
    }
}

impl<T: Copy> Lists<T> {
    /// Sorts items into the lists of their rows, keeping their order.
    pub fn grouped(rows: usize, pairs: Vec<(Row, T)>) -> Self {
        let mut starts = vec![0; rows + 1];
        (pairs.iter()).for_each(|(row, _)| starts[*row as usize + 1] += 1);
        (0..rows).for_each(|row| starts[row + 1] += starts[row]);
        let mut items: Vec<_> = pairs.iter().map(|(_, item)| *item).collect();
        let mut next = starts.clone();
        for (row, item) in pairs {
            items[next[row as usize] as usize] = item;
            next[row as usize] += 1;
        }
        Self { starts, items }
    }
}

impl<T> Lists<T> {
    pub fn with_capacity(rows: usize, items: usize) -> Self {
        let mut starts = Vec::with_capacity(rows + 1);
        starts.push(0);
        Self {
            starts,
            items: Vec::with_capacity(items),
        }
    }

    /// Gives the items that were pushed since the last call to the next row.
    #[inline]
    pub fn end_row(&mut self) {
        self.starts.push(self.items.len() as u32);
    }

    #[inline]
    pub fn push_row(&mut self, items: &[T])
    where
        T: Copy,
    {
        self.items.extend_from_slice(items);
        self.end_row();
    }

    pub fn append(&mut self, mut later: Self) {
        let offset = self.items.len() as u32;
        (self.starts).extend(later.starts[1..].iter().map(|start| start + offset));
        self.items.append(&mut later.items);
    }

    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Lists<U> {
        Lists {
            starts: self.starts,
            items: self.items.into_iter().map(change).collect(),
        }
    }

    pub fn row_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub fn range(&self, row: Row) -> Range<usize> {
        self.starts[row as usize] as usize..self.starts[row as usize + 1] as usize
    }

    #[inline]
    pub fn of(&self, row: Row) -> &[T] {
        &self.items[self.range(row)]
    }

    /// The position among all items of one row's item, if it has that many.
    #[inline]
    pub fn position(&self, row: Row, index: i64) -> Option<usize> {
        self.range(row).nth(index.try_into().ok()?)
    }
}
