//! Records of any contents, read as Examples or as an event file, give sound tables or an error.
//!
//! The first byte holds the options. The rest is cut into records at each pair of `0xfe` bytes.
#![no_main]

use std::sync::Arc;
use std::{env, fs, process};

use arrow_array::RecordBatch;
use tfcodec::columns::Scalars;
use tfcodec::columns::examples::{Examples, Features};
use tfcodec::columns::scan::{Files, Found, Scan};
use tfcodec::proto::SequenceExample;
use tfcodec::records;
use tfcodec::reflect::list;
use tfcodec::tree::Described;
use tfcodec::wire::Span;
use tfcodec_fuzz::{check_batch, valid};

fn batches(scan: impl Scan) -> Option<Vec<RecordBatch>> {
    let mut batches = Vec::new();
    for found in Arc::new(scan).pass().ok()? {
        if let Found::Rows(batch) = found.ok()? {
            check_batch(&batch);
            batches.push(batch);
        }
    }
    Some(batches)
}

fn check_written(batch: &RecordBatch) {
    let features = Features::new(batch);
    let Ok(encoder) = features.encoder(0) else {
        return;
    };
    for written in encoder.lists().flatten() {
        for message in list::messages(&written, list::field().number) {
            valid(SequenceExample::descriptor(), Span::copy_of(message));
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((flags, mut rest)) = input.split_first() else {
        return;
    };
    let (mut file, mut count) = (Vec::new(), 0);
    while !rest.is_empty() {
        let end = rest.windows(2).position(|pair| pair == [0xfe; 2]);
        let (record, after) = rest.split_at(end.unwrap_or(rest.len()));
        records::write(&mut file, record).unwrap();
        (rest, count) = (after.get(2..).unwrap_or_default(), count + 1);
    }
    let path = env::temp_dir().join(format!("tfcodec-fuzz-{}", process::id()));
    fs::write(&path, file).unwrap();
    let skip_bad = flags & 2 != 0;
    let files = Files {
        was_read: Default::default(),
        paths: vec![path.clone()],
        threads: Some(1),
        skip_bad,
        max_size: 1 << 20,
    };
    if flags & 1 != 0 {
        batches(Scalars::new(files, vec![".".into()], None, flags & 4 != 0));
    } else if let Some(batches) = batches(Examples::new(files, None)) {
        let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
        assert!(rows == count || (skip_bad && rows < count));
        batches.iter().for_each(check_written);
    }
    fs::remove_file(path).unwrap();
});
