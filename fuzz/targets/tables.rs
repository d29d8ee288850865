//! A valid message makes a sound Arrow table, which makes a message with the same table.
#![no_main]

use arrow_array::RecordBatch;
use tfcodec::columns::{Layout, Messages, to_batches};
use tfcodec::reflect::{Draft, Snapshot, list};
use tfcodec::tree::Options;
use tfcodec::wire::Span;
use tfcodec_fuzz::{check_batch, typed, valid};

fn table(layout: &Layout, messages: &[u8]) -> Option<RecordBatch> {
    let batch = to_batches(layout, messages, list::field().number)
        .ok()?
        .pop()?;
    check_batch(&batch);
    Some(batch)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((ty, bytes)) = typed(input) else {
        return;
    };
    let (Ok(_), Ok(layout)) = (
        Snapshot::parse(ty, Span::copy_of(bytes), Options::default()),
        Layout::new(ty, None),
    ) else {
        return;
    };
    let mut draft = Draft::with_capacity(bytes.len());
    for message in [bytes, &[], bytes] {
        draft.bytes(list::field(), message);
    }
    let Some(batch) = table(&layout, &list::finish(draft).unwrap()) else {
        return;
    };
    assert_eq!(batch.num_rows(), 3);

    let rows = Messages::new(&batch);
    let lists = rows.encoder(ty, 0).expect("the type's own columns");
    let written = lists.lists().collect::<Result<Vec<_>, _>>();
    let written = written.expect("the type's own values").concat();
    for message in list::messages(&written, list::field().number) {
        valid(ty, Span::copy_of(message));
    }
    assert_eq!(table(&layout, &written).as_ref(), Some(&batch));
});
