//! Where the elements of a list start, and which of them are live.

use std::ops::Range;

use smallvec::SmallVec;

use super::records::Records;
use crate::tree::Slot;

pub type Slots = SmallVec<[Slot; 4]>;

/// How many slots a pass from front to back gathers before it lets go of those behind it.
const WINDOW: usize = 64;

/// Slots for a run of elements, up to the last one that was asked for.
///
/// The run slides along with a read-only pass, which so needs constant memory. Any other use makes
/// it start at the first element for good.
#[derive(Default)]
pub(super) struct Index {
    slots: Slots,
    /// The position of the first slot's element. Removing elements near the front of a list leaves
    /// unused slots before the first, which makes this negative.
    first: isize,
    /// The offset in the records where the elements after the slots start.
    scanned: usize,
    /// No element from this position on has a view.
    viewed_below: usize,
    /// Whether `first` must stay zero.
    anchored: bool,
    /// Whether the run has let go of a large element's decoded form. A second pass must not.
    has_shed: bool,
    /// Whether elements were added, removed or moved. If so, every element has a slot.
    edited: bool,
}

impl Index {
    /// Allocating first lets the index be built in place.
    #[inline(never)]
    pub fn boxed() -> Box<Self> {
        Box::write(Box::new_uninit(), Self::default())
    }

    /// Empties the index but keeps its box, which a loop would otherwise allocate for each message.
    #[inline(never)]
    pub fn reset(&mut self) {
        if self.slots.spilled() {
            self.slots = Slots::new();
        }
        self.slots.clear();
        (self.first, self.scanned, self.viewed_below) = (0, 0, 0);
        (self.anchored, self.edited, self.has_shed) = (false, false, false);
    }

    /// How many elements there are, if that may differ from the number of records.
    #[inline]
    pub fn edited_len(&self) -> Option<usize> {
        self.edited.then(|| self.end())
    }

    /// The position after that of the last slot.
    #[inline]
    fn end(&self) -> usize {
        self.slots.len().wrapping_add_signed(self.first)
    }

    #[inline]
    fn index_of(&self, position: usize) -> usize {
        position.wrapping_sub(self.first.cast_unsigned())
    }

    /// The slots from the first element on, and the offset of the records after them. A run that
    /// has left the first element holds nothing that has changed.
    #[inline]
    pub fn front(&self) -> (&[Slot], usize) {
        match self.first {
            1.. => (&[], 0),
            _ => (&self.slots[self.index_of(0)..], self.scanned),
        }
    }

    /// The slot of an element that has one.
    #[inline]
    pub fn slot(&mut self, position: usize) -> &mut Slot {
        let index = self.index_of(position);
        &mut self.slots[index]
    }

    /// The slot of an element and, unless that holds a node, its bytes.
    #[inline(always)] // "read every node"
    pub fn open<'a>(&mut self, position: usize, records: &'a Records) -> (&mut Slot, &'a [u8]) {
        self.viewed_below = self.viewed_below.max(position + 1);
        if self.index_of(position) >= self.slots.len() {
            self.reach(position, records);
        }
        match self.slot(position) {
            slot @ &mut Slot::Unread { offset, .. } => (slot, records.at(offset).1),
            slot => (slot, &[]),
        }
    }

    /// If `position` is that of the first element without a slot, where its record starts and ends,
    /// and its bytes. [`Self::append`] gives it a slot.
    #[inline(always)] // "read every node"
    pub fn upcoming<'a>(
        &mut self,
        position: usize,
        records: &'a Records,
    ) -> Option<(Range<usize>, &'a [u8])> {
        let len = self.slots.len();
        if self.index_of(position) != len {
            return None;
        }
        if len >= WINDOW && len.is_power_of_two() {
            self.slide();
        }
        let offset = records.seek(self.scanned);
        let (record, payload) = records.at(offset);
        Some((offset..offset + record.len(), payload))
    }

    #[inline(always)] // "read every node"
    pub fn append(&mut self, position: usize, slot: Slot, end: usize) {
        self.slots.push(slot);
        (self.scanned, self.viewed_below) = (end, position + 1);
    }

    /// Gives a slot to an element that has none.
    #[inline(never)]
    fn reach(&mut self, position: usize, records: &Records) {
        if self.index_of(position) != self.slots.len() {
            self.jump(position, records);
        }
        if let Some((record, _)) = self.upcoming(position, records) {
            self.append(position, Slot::at(record.start), record.end);
        }
    }

    /// A live element holds the run back, and then it doubles before the next try.
    #[inline(never)]
    fn slide(&mut self) {
        if self.anchored {
            return;
        }
        let behind = self
            .slots
            .iter()
            .take_while(|slot| slot.offset().is_some())
            .count();
        if behind >= self.slots.len() / 2 {
            for slot in self.slots.drain(..behind) {
                self.has_shed |= matches!(slot, Slot::Parked(_));
            }
            self.first += behind as isize;
        }
    }

    #[inline(never)]
    fn jump(&mut self, position: usize, records: &Records) {
        // The start of another pass. A window that is no larger is cheap to scan again.
        if position == 0
            && !self.has_shed
            && self.slots.len() <= WINDOW
            && self
                .slots
                .iter()
                .all(|slot| matches!(slot, Slot::Unread { .. }))
        {
            (self.first, self.scanned) = (0, 0);
            self.slots.clear();
        } else {
            self.anchor(position + 1, records);
        }
    }

    /// Takes ownership of the views from `start` on, in an anchored index.
    #[inline]
    pub fn adopt_from(&mut self, start: usize) {
        if start < self.viewed_below {
            // A second pass may have taken the slots away again.
            let (from, to) = (self.index_of(start), self.index_of(self.viewed_below));
            let viewed = self.slots.iter_mut().take(to).skip(from);
            viewed.for_each(Slot::adopt);
            self.viewed_below = start;
        }
    }

    /// Gives the first `len` elements a slot, and keeps them all from now on.
    #[inline]
    pub fn anchor(&mut self, len: usize, records: &Records) {
        self.anchored = true;
        if self.first > 0 || self.end() < len {
            self.fill(len, records);
        }
    }

    #[inline(never)]
    fn fill(&mut self, len: usize, records: &Records) {
        if self.first > 0 {
            let mut front = Self::default();
            front.fill(self.first as usize, records);
            front.slots.append(&mut self.slots);
            (self.slots, self.first) = (front.slots, 0);
        }
        let mut next = self.scanned;
        self.slots.extend((self.slots.len()..len).map(|_| {
            let offset = records.seek(next);
            next = offset + records.at(offset).0.len();
            Slot::at(offset)
        }));
        self.scanned = next;
    }

    /// Gives all `len` elements a slot, of which those from `first_moved` on may then move.
    #[inline]
    pub fn prepare(&mut self, len: usize, first_moved: usize, records: &Records) {
        if !self.edited {
            self.anchor(len, records);
            self.edited = true;
        }
        self.adopt_from(first_moved);
    }

    /// The slots of a [prepared](Self::prepare) index, one for each element.
    #[inline]
    pub fn all(&mut self) -> &mut Slots {
        if self.first != 0 {
            self.drop_unused();
        }
        &mut self.slots
    }

    #[inline(never)]
    fn drop_unused(&mut self) {
        self.slots.drain(..self.index_of(0));
        self.first = 0;
    }

    /// Adds an element to a [prepared](Self::prepare) index.
    #[inline]
    pub fn push(&mut self, slot: Slot) {
        self.slots.push(slot);
    }

    /// Removes elements from a [prepared](Self::prepare) index, moving the shorter side.
    pub fn remove(&mut self, range: Range<usize>) {
        let (unused, count) = (self.index_of(0), range.len());
        if range.start >= self.end() - range.end {
            self.slots.drain(unused + range.start..unused + range.end);
        } else {
            let front = &mut self.slots[unused..unused + range.end];
            front.rotate_right(count);
            front[..count].fill_with(Slot::default);
            self.first -= count as isize;
        }
        if self.index_of(0) > self.end() {
            self.drop_unused();
        }
    }
}
