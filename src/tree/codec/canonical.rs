//! Recognising bytes that a canonical writer would give back unchanged, as most of TensorFlow's
//! are. Looking costs a fraction of decoding and encoding them. "No" is always a safe answer.

use std::cmp::Ordering;

use crate::schema::{Field, Kind, Label, MessageType};
use crate::tree::storage::canonical_order;
use crate::wire::reader::{Payload, Reader, Record, WireType, records};
use crate::wire::scalar::Scalar;
use crate::wire::writer::varint_len;

/// How far down to look. A "no" is asked again one level down, so this bounds the repeated work.
const LEVELS: u32 = 5;

pub(crate) fn is_canonical(ty: &MessageType, bytes: &[u8]) -> bool {
    message(ty, bytes, LEVELS)
}

fn message(ty: &MessageType, bytes: &[u8], levels: u32) -> bool {
    let (mut previous, mut in_oneof, mut last_key) = (0, false, Scalar::Number(0));
    let mut reader = Reader::new(bytes);
    while !reader.is_empty() {
        let Ok(record) = reader.record() else {
            return false;
        };
        let Some(field) = ty.field(record.number) else {
            return false;
        };
        let again = record.number == previous;
        let fits = match (field.label, record.payload) {
            (Label::Map, Payload::Bytes(bytes)) => {
                entry_key(field, bytes, levels).is_some_and(|key| {
                    let before = std::mem::replace(&mut last_key, key);
                    !again || canonical_order(before, key) == Ordering::Less
                }) && is_shortest(field.kind, &record)
            }
            (Label::Repeated, Payload::Bytes(run)) if field.packed => {
                !again
                    && !run.is_empty()
                    && is_shortest(Kind::Bytes, &record)
                    && packed(field.kind, run)
            }
            (Label::Repeated, _) => !field.packed && value(field, &record, levels),
            (Label::Implicit, Payload::Number(0) | Payload::Bytes([])) => false,
            _ => {
                let rival = field.oneof.is_some() && std::mem::replace(&mut in_oneof, true);
                !again && !rival && value(field, &record, levels)
            }
        };
        if !fits || record.number < previous {
            return false;
        }
        previous = record.number;
    }
    true
}

#[inline(always)]
fn value(field: &Field, record: &Record, levels: u32) -> bool {
    is_shortest(field.kind, record)
        && match (field.message, record.payload) {
            (Some(ty), Payload::Bytes(bytes)) => levels > 0 && message(ty, bytes, levels - 1),
            _ => true,
        }
}

/// The key of a map entry that is canonical: a key, then a value, zero or not.
fn entry_key<'a>(map: &Field, bytes: &'a [u8], levels: u32) -> Option<Scalar<&'a [u8]>> {
    let mut parts = records(bytes);
    let mut next = |field: &Field| {
        parts
            .next()
            .filter(|it| it.number == field.number && value(field, it, levels))
    };
    let (key, _) = (next(map.map_key())?, next(map.map_value())?);
    parts.next().is_none().then_some(match key.payload {
        Payload::Number(raw) => Scalar::Number(map.map_key().kind.stored(raw)),
        Payload::Bytes(bytes) => Scalar::Bytes(bytes),
    })
}

/// Whether the record has the kind's wire type, and no padding or stray bits in any varint.
#[inline(always)]
fn is_shortest(kind: Kind, record: &Record) -> bool {
    let tag_len = varint_len(u64::from(record.number) << 3);
    record.wire_type == kind.wire_type()
        && match (record.wire_type, record.payload) {
            (_, Payload::Bytes(bytes)) => {
                record.encoded.len() == tag_len + varint_len(bytes.len() as u64) + bytes.len()
            }
            (WireType::VARINT, Payload::Number(raw)) => {
                is_shortest_varint(kind, raw, &record.encoded[tag_len..])
            }
            _ => record.encoded.len() == tag_len + kind.width(),
        }
}

#[inline(always)]
fn is_shortest_varint(kind: Kind, raw: u64, bytes: &[u8]) -> bool {
    bytes.len() == varint_len(raw)
        && bytes.get(9).is_none_or(|it| *it == 1)
        && kind.raw(kind.stored(raw)) == raw
}

fn packed(kind: Kind, run: &[u8]) -> bool {
    let mut reader = Reader::new(run);
    while kind.wire_type() == WireType::VARINT && !reader.is_empty() {
        let start = reader.rest();
        if !reader
            .varint()
            .is_ok_and(|raw| is_shortest_varint(kind, raw, reader.since(start)))
        {
            return false;
        }
    }
    true
}
