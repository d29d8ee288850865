//! Many encoded messages in one buffer, as the records of a repeated field.

use super::Draft;
use crate::proto::BytesList;
use crate::schema::Field;
use crate::tree::Described;
use crate::wire::{EncodeError, Payload, WireType, records};

/// The field to write them as, where no parent is known. Its number is 1, as that of most long
/// lists is, whose parents then share the buffer.
#[inline]
pub fn field() -> &'static Field {
    &BytesList::descriptor().fields[0]
}

/// The buffer of a draft that has only messages of one repeated field.
pub fn finish(draft: Draft) -> Result<Vec<u8>, EncodeError> {
    draft.finish(BytesList::descriptor(), false)
}

/// The messages that are field `number` in `encoded`.
#[inline]
pub fn messages(encoded: &[u8], number: u32) -> impl Iterator<Item = &[u8]> {
    records(encoded).filter_map(move |record| match (record.wire_type, record.payload) {
        (WireType::LEN, Payload::Bytes(message)) if record.number == number => Some(message),
        _ => None,
    })
}
