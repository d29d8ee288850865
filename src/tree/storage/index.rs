//! Where the elements of a list start, and which of them are live.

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
    pub slots: Slots,
    /// The position of the first slot's element.
    first: usize,
    /// The offset in the records where the elements after the slots start.
    pub scanned: usize,
    /// No element from this position on has a view.
    viewed_below: usize,
    /// Whether `first` must stay zero.
    anchored: bool,
    /// Whether the run has let go of a large element's decoded form. A second pass must not.
    has_shed: bool,
    /// Whether elements were added, removed or moved. If so, every element has a slot.
    pub edited: bool,
}

impl Index {
    /// Allocating first lets the index be built in place.
    #[inline]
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

    /// Whether the run has left the first element, which means that no element has changed.
    #[inline]
    pub fn has_slid(&self) -> bool {
        self.first != 0
    }

    /// The slot of an element that has one.
    #[inline(always)]
    pub fn slot(&mut self, position: usize) -> &mut Slot {
        &mut self.slots[position - self.first]
    }

    /// Gives an element a slot and, unless that holds a node, finds its bytes.
    #[inline(always)]
    pub fn open<'a>(&mut self, position: usize, records: &'a Records) -> &'a [u8] {
        self.viewed_below = self.viewed_below.max(position + 1);
        if position == self.first + self.slots.len() {
            if self.slots.len() >= WINDOW && self.slots.len().is_power_of_two() {
                self.slide();
            }
            return self.scan(records);
        }
        if position.wrapping_sub(self.first) >= self.slots.len() {
            self.jump(position, records);
        }
        match self.slot(position) {
            Slot::Unread(offset) => records.at(*offset).1,
            _ => &records.span()[..0],
        }
    }

    #[inline(always)]
    fn scan<'a>(&mut self, records: &'a Records) -> &'a [u8] {
        let offset = records.seek(self.scanned);
        let (record, payload) = records.at(offset);
        self.scanned = offset + record.len();
        self.slots.push(Slot::Unread(offset));
        payload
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
            .take_while(|it| it.offset().is_some())
            .count();
        if behind >= self.slots.len() / 2 {
            for slot in self.slots.drain(..behind) {
                self.has_shed |= matches!(slot, Slot::Parked(_));
            }
            self.first += behind;
        }
    }

    #[inline(never)]
    fn jump(&mut self, position: usize, records: &Records) {
        // The start of another pass. A window that is no larger is cheap to scan again.
        if position == 0
            && !self.has_shed
            && self.slots.len() <= WINDOW
            && self.slots.iter().all(|it| matches!(it, Slot::Unread(_)))
        {
            (self.first, self.scanned) = (0, 0);
            self.slots.clear();
            self.scan(records);
        } else {
            self.anchor(position + 1, records);
        }
    }

    /// Takes ownership of the views from `start` on, in an anchored index.
    #[inline]
    pub fn adopt_from(&mut self, start: usize) {
        if start < self.viewed_below {
            // A second pass may have taken the slots away again.
            let viewed = self.slots.iter_mut().take(self.viewed_below).skip(start);
            viewed.for_each(Slot::adopt);
            self.viewed_below = start;
        }
    }

    /// Gives the first `len` elements a slot, and keeps them all from now on.
    #[inline]
    pub fn anchor(&mut self, len: usize, records: &Records) {
        self.anchored = true;
        if self.first != 0 || self.slots.len() < len {
            self.fill(len, records);
        }
    }

    #[inline(never)]
    fn fill(&mut self, len: usize, records: &Records) {
        if self.first != 0 {
            let mut front = Self::default();
            front.fill(self.first, records);
            front.slots.append(&mut self.slots);
            (self.slots, self.first) = (front.slots, 0);
        }
        let mut next = self.scanned;
        self.slots.extend((self.slots.len()..len).map(|_| {
            let offset = records.seek(next);
            next = offset + records.at(offset).0.len();
            Slot::Unread(offset)
        }));
        self.scanned = next;
    }
}
