//! The reader of profiles, which takes bytes that were not validated, gives sound tables or an error.
#![no_main]

use tfcodec::files::Name;
use tfcodec::profile::{Hosts, events};
use tfcodec_fuzz::check_batch;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let name = Name::default();
    let stats = ["hlo_op", "step_num", "group_id", "a"].map(String::from);
    let read = |copies| {
        let hosts = Hosts::read(&vec![(&name, input); copies], Some(1)).ok()?;
        let (_, batches) = events(&hosts, &stats).ok()?;
        batches.iter().for_each(check_batch);
        Some(batches.iter().map(|batch| batch.num_rows()).sum::<usize>())
    };
    assert_eq!(read(2), read(1).map(|rows| 2 * rows));
});
