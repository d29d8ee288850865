//! Whatever validates can be read in full, and written in every format.
#![no_main]

use tfcodec::reflect::Snapshot;
use tfcodec::tree::Options;
use tfcodec::wire::Span;
use tfcodec_fuzz::{check_binary, check_json, check_text, typed};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((ty, bytes)) = typed(input) else {
        return;
    };
    match Snapshot::parse(ty, Span::copy_of(bytes), Options::default()) {
        Ok(message) => {
            check_binary(&message);
            check_text(&message);
            check_json(&message);
        }
        Err(error) => assert!(error.offset <= bytes.len(), "{error}"),
    }
});
