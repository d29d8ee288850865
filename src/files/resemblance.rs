//! How much binary input looks like a given type. The wire format names no types, and the same
//! bytes are often valid for several, so validity alone cannot choose.
//!
//! What counts is variety. A thousand records of one field say little more than one does, so each
//! path of field numbers is counted once.

use super::Type;
use crate::schema::{Field, Kind, Label, bit};
use crate::wire::{Depth, Payload, WireType, cut_off_record, records};

/// What a record costs a type that does not declare it, as a newer schema's might be.
const UNDECLARED: u32 = 2;
/// What a value costs that a writer could have written, but hardly would.
const UNUSUAL: u32 = 1;
/// What a record costs that no writer of the type could have written.
const IMPOSSIBLE: u32 = 3;
/// What that costs where the same place was sound before. Another type would have failed at once.
const DAMAGE: u32 = 1;
/// How many sound records at the top of a file show that much.
const SOUND_RUN: usize = 8;
/// Deeper levels add cost, and nothing new.
const DEPTH: u16 = 24;

#[derive(Clone, Copy)]
pub struct Resemblance {
    pub ty: Type,
    /// How many paths the type explains.
    pub paths: u32,
    /// Those paths, each weighted by how seldom it would fit a type by chance.
    pub evidence: u32,
    /// The cost of the paths that it does not explain.
    pub doubt: u32,
    /// Whether two neighbours in a list at the top have the same several fields.
    pub repeats: bool,
    /// Whether the budget ran out before the input did.
    pub is_partial: bool,
}

impl Resemblance {
    /// Looks at up to `budget` records, valid or not, and gives up past a doubt of `max_doubt`.
    pub fn of(ty: Type, bytes: &[u8], budget: usize, max_doubt: u32) -> Self {
        let mut walk = Walk {
            found: Self {
                ty,
                paths: 0,
                evidence: 0,
                doubt: 0,
                repeats: false,
                is_partial: false,
            },
            budget,
            max_doubt,
            counted: [0; _],
            last_item: (0, 0),
        };
        walk.message(ty, bytes, 0, true, Depth::limit(DEPTH));
        Self {
            is_partial: walk.budget == 0,
            ..walk.found
        }
    }

    /// Higher for a type that explains more.
    pub fn score(&self) -> i64 {
        i64::from(self.paths) - i64::from(self.doubt)
    }

    /// Whether more speaks for the type than against it.
    pub fn is_plausible(&self) -> bool {
        self.evidence > self.doubt
    }
}

struct Walk {
    found: Resemblance,
    budget: usize,
    max_doubt: u32,
    /// A set of hashes of paths. A collision loses one path, the same for every type.
    counted: [u64; 64],
    /// The path and the fields of the latest message in a list at the top.
    last_item: (u64, u64),
}

enum Verdict {
    /// With the weight of the evidence.
    Fits(u32),
    /// With the cost.
    Odd(u32),
}

impl Walk {
    /// An `open` message may stop inside a record, as a cut file does. Returns its fields' bits.
    fn message(&mut self, ty: Type, bytes: &[u8], path: u64, open: bool, depth: Depth) -> u64 {
        let (mut seen, mut rest, mut sound) = (0, bytes, 0);
        let mut doubt_when_sound = self.found.doubt;
        for record in records(bytes) {
            if self.budget == 0 || self.found.doubt > self.max_doubt {
                return seen;
            }
            self.budget -= 1;
            let path = step(path, record.number.into());
            match ty.field(record.number) {
                Some(field) if field.accepts(record.wire_type) => {
                    self.field(field, record.payload, path, &mut seen, false, depth);
                    (sound, doubt_when_sound) = (sound + 1, self.found.doubt);
                }
                // Groups are older than any of these schemas.
                None if record.wire_type != WireType::START_GROUP => {
                    self.count(path, Verdict::Odd(UNDECLARED))
                }
                _ => break,
            }
            rest = &rest[record.encoded.len()..];
        }
        let is_whole_record = records(rest).next().is_some();
        let cut = cut_off_record(rest).filter(|_| open && !is_whole_record);
        let sound_before = step(path, u64::MAX - 1);
        match cut.map(|(number, start)| (ty.field(number), start)) {
            _ if rest.is_empty() => _ = self.insert(sound_before),
            Some((Some(field), start)) if field.accepts(WireType::LEN) => {
                let path = step(path, field.number.into());
                self.field(field, Payload::Bytes(start), path, &mut seen, true, depth);
            }
            // A cut may also fall inside a tag, a length or a number.
            None if open && !is_whole_record && rest.len() <= 12 => {}
            _ if self.contains(sound_before) || (open && sound >= SOUND_RUN) => {
                // What was undeclared just before the damage was noise too.
                self.found.doubt = doubt_when_sound;
                self.count(path, Verdict::Odd(DAMAGE));
            }
            _ => self.count(path, Verdict::Odd(IMPOSSIBLE)),
        }
        seen
    }

    fn field(
        &mut self,
        field: &Field,
        payload: Payload,
        path: u64,
        seen: &mut u64,
        open: bool,
        depth: Depth,
    ) {
        let rivals = match field.label {
            Label::Repeated | Label::Map => 0,
            Label::Implicit | Label::Optional => field.bits(),
        };
        // The highest numbers share a bit, which therefore tells nothing.
        if *seen & rivals & !bit(u32::MAX) != 0 {
            self.count(path, Verdict::Odd(UNDECLARED));
        }
        *seen |= bit(field.number);
        // Most types have the low numbers, and few have any one of the others.
        let rarity = (field.number.saturating_sub(1) / 5).min(3);
        match judge(field, payload, open) {
            Verdict::Fits(0) => self.count(step(path, u64::MAX), Verdict::Fits(0)),
            Verdict::Fits(weight) => self.count(path, Verdict::Fits(weight + rarity)),
            odd => self.count(path, odd),
        }
        if let (Payload::Bytes(bytes), Some(ty)) = (payload, field.message) {
            let mut fields = 0;
            depth.descend(|depth| fields = self.message(ty, bytes, path, open, depth));
            let is_top_list = path == step(0, field.number.into()) && rivals == 0;
            if is_top_list && fields.count_ones() > 1 {
                self.found.repeats |= self.last_item == (path, fields);
                self.last_item = (path, fields);
            }
        }
    }

    fn contains(&self, key: u64) -> bool {
        self.counted[(key >> 58) as usize] >> (key >> 52 & 63) & 1 != 0
    }

    /// False if it was there already.
    fn insert(&mut self, key: u64) -> bool {
        let is_new = !self.contains(key);
        self.counted[(key >> 58) as usize] |= 1 << (key >> 52 & 63);
        is_new
    }

    fn count(&mut self, path: u64, verdict: Verdict) {
        let key = match verdict {
            Verdict::Fits(_) => path,
            Verdict::Odd(cost) => step(!path, cost.into()),
        };
        if !self.insert(key) {
            return;
        }
        match verdict {
            Verdict::Fits(weight) => {
                self.found.paths += 1;
                self.found.evidence += weight;
            }
            Verdict::Odd(cost) => self.found.doubt += cost,
        }
    }
}

/// The hash of a path with one more number.
fn step(path: u64, number: u64) -> u64 {
    (path.rotate_left(29) ^ number).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// A cut payload is `open`.
fn judge(field: &Field, payload: Payload, open: bool) -> Verdict {
    let usual_if = |usual: bool, weight| match usual {
        true => Verdict::Fits(weight),
        false => Verdict::Odd(UNUSUAL),
    };
    match (payload, field.kind) {
        (Payload::Bytes([]), _) => Verdict::Fits(0),
        (Payload::Bytes(_), Kind::Message) => Verdict::Fits(2),
        (Payload::Bytes(text), Kind::String) => usual_if(is_text(text), 2),
        (Payload::Bytes(run), Kind::Float) => usual_if(open || run.len() % 4 == 0, 1),
        (Payload::Bytes(run), Kind::Double) => usual_if(open || run.len() % 8 == 0, 1),
        (Payload::Bytes(_), Kind::Bytes) => Verdict::Fits(1),
        // Packed numbers, which almost any bytes are. Text would be a run of small ones.
        (Payload::Bytes(run), _) => {
            usual_if(open || run.is_ascii() || run[run.len() - 1] < 0x80, 1)
        }
        (Payload::Number(value), Kind::Bool) => usual_if(value <= 1, 1),
        (Payload::Number(value), Kind::Enum) => {
            let name = field
                .enumeration
                .and_then(|values| values.name_of(value as i32));
            usual_if(name.is_some() && i32::try_from(value as i64).is_ok(), 1)
        }
        (Payload::Number(value), Kind::Int32) => usual_if(
            i32::try_from(value as i64).is_ok(),
            1 + u32::from(value >> 32 != 0),
        ),
        (Payload::Number(value), Kind::Uint32) => usual_if(u32::try_from(value).is_ok(), 1),
        (Payload::Number(_), kind) if kind.wire_type() != WireType::VARINT => Verdict::Fits(3),
        (Payload::Number(value), _) => Verdict::Fits(1 + u32::from(value >> 32 != 0)),
    }
}

/// Whether a string starts as UTF-8, and is not rather a message, which is often UTF-8 too.
fn is_text(string: &[u8]) -> bool {
    let start = &string[..string.len().min(64)];
    let is_utf8 = str::from_utf8(start)
        .err()
        .is_none_or(|error| error.error_len().is_none());
    let is_message = || {
        let (count, len) = (records(string).take(8)).fold((0, 0), |(count, len), record| {
            (count + 1, len + record.encoded.len())
        });
        count == 8 || len == string.len()
    };
    is_utf8 && !(start.iter().any(super::textual::is_control) && is_message())
}
