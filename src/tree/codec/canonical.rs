//! Deterministic output of a message in regular form: a copy, with each map's entries sorted.
//!
//! Sorting changes no length, so nothing is encoded. Without this, "serialize deterministically"
//! takes several times the instructions.

use smallvec::SmallVec;

use super::pick::Pair;
use super::validate::form_within;
use crate::schema::{Field, Label, MessageType, bit};
use crate::tree::storage::canonical_order;
use crate::wire::reader::Reader;
use crate::wire::skim::is_regular_run;
use crate::wire::{Depth, Form, Scalar, Span, WireType, Writer};

/// How far down to go. After a failure the caller asks again one level down, so this bounds the
/// repeated work.
const LEVELS: u16 = 32;

/// Writes the fields as a canonical writer would. False, with nothing written, if it takes more.
pub(super) fn copy_sorted(ty: &'static MessageType, span: &Span, writer: &mut Writer) -> bool {
    // On its own, an entry is written without its zeros.
    let regular = || span.form() == Form::Regular || form_within(ty, span, LEVELS) == Form::Regular;
    if ty.is_map_entry || !regular() {
        return false;
    }
    let start = writer.mark();
    let mut copier = Copier {
        whole: span,
        from: 0,
        writer,
    };
    let copied = copier.message(ty, span, Depth::limit(LEVELS)).is_some();
    match copied {
        true => copier.copy_up_to(span.len()),
        false => writer.rewind(start),
    }
    copied
}

struct Copier<'a> {
    whole: &'a Span,
    /// The offset from which bytes have been passed over, but not yet copied.
    from: usize,
    writer: &'a mut Writer,
}

impl Copier<'_> {
    fn copy_up_to(&mut self, end: usize) {
        self.writer.copy(self.whole, &self.whole[self.from..end]);
    }

    #[inline]
    fn message(&mut self, ty: &MessageType, bytes: &[u8], depth: Depth) -> Option<()> {
        // Two bytes are a small number or an empty field, as most attributes are.
        if ty.unsettled == 0 || bytes.len() <= 2 {
            return Some(());
        }
        depth.descend(|depth| self.fields(ty, bytes, depth))?
    }

    fn fields(&mut self, ty: &MessageType, bytes: &[u8], depth: Depth) -> Option<()> {
        let mut reader = Reader::new(bytes);
        while !reader.is_empty() {
            let start = reader;
            let (number, wire_type) = reader.tag().ok()?;
            if wire_type != WireType::LEN {
                reader.number(wire_type).ok()?;
                continue;
            }
            let payload = reader.delimited().ok()?;
            if ty.unsettled & bit(number) == 0 {
                continue;
            }
            match ty.field(number)? {
                map if map.label == Label::Map => reader = self.map(map, start, depth)?,
                field if field.packed => is_regular_run(field.kind, payload).then_some(())?,
                &Field {
                    message: Some(ty), ..
                } => self.message(ty, payload, depth)?,
                _ => {}
            }
        }
        Some(())
    }

    /// Takes the entries that `reader` stands before, and gives a reader that stands after them.
    #[inline(never)]
    fn map<'a>(&mut self, map: &Field, mut reader: Reader<'a>, depth: Depth) -> Option<Reader<'a>> {
        let whole = self.whole;
        let offset = |reader: &Reader| whole.offset_of(reader.rest());
        let (ty, start) = (map.message_type(), offset(&reader));
        let mut entries = SmallVec::<[(Pair, usize, usize); 8]>::new();
        while let from = offset(&reader)
            && reader.eat_tag(map.number, WireType::LEN)
        {
            let pair = ty.pick_pair(reader.delimited().ok()?)?;
            entries.push((pair, from, offset(&reader)));
        }
        let order = |a: &(Pair, _, _), b: &(Pair, _, _)| canonical_order(a.0[0], b.0[0]);
        let sorted = entries.is_sorted_by(|a, b| order(a, b).is_lt());
        if !sorted {
            let mut repeated = false;
            // A sort must compare each two neighbours, and so meets any key that repeats.
            entries.sort_unstable_by(|a, b| {
                let order = order(a, b);
                repeated |= order.is_eq() && a.1 != b.1;
                order
            });
            (!repeated).then_some(())?;
            self.copy_up_to(start);
        }
        let value_type = map.map_value().message;
        for &([_, value], from, end) in &entries {
            if !sorted {
                self.from = from;
            }
            if let (Some(ty), Scalar::Bytes(bytes)) = (value_type, value) {
                self.message(ty, bytes, depth)?;
            }
            if !sorted {
                self.copy_up_to(end);
                self.from = offset(&reader);
            }
        }
        Some(reader)
    }
}
