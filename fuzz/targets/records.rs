//! The readers of whole files: records and `load`.
//!
//! Checksums would stop nearly every mutation at the first header, so the input is also cut into
//! records, written, damaged and read back. The first five bytes say how.
#![no_main]

use std::io::{self, Read};

use tfcodec::compression::{Compression, Deflater};
use tfcodec::files::{Format, Name, Source};
use tfcodec::wire::Span;
use tfcodec::{files, records};

const LIMIT: usize = 1 << 20;

/// Gives at most so many bytes a call, as a pipe may.
struct Trickle<'a>(&'a [u8], u64);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(self.1).read(buffer)
    }
}

/// The records, and whether the file ended cleanly.
fn read(file: &[u8], step: u64) -> (Vec<Vec<u8>>, bool) {
    let (mut reader, mut all) = (records::Reader::new(Trickle(file, step), LIMIT), Vec::new());
    loop {
        match reader.read() {
            Ok(Some((_, data))) => all.push(data.to_vec()),
            Ok(None) => return (all, true),
            Err(error) => {
                assert_eq!(error.position.index, all.len() as u64, "{error}");
                return (all, false);
            }
        }
    }
}

/// The records that are left when the bad ones are skipped, which must come to an end.
fn salvage(file: &[u8], step: u64) -> Vec<Vec<u8>> {
    let (mut reader, mut all) = (records::Reader::new(Trickle(file, step), LIMIT), Vec::new());
    loop {
        match reader.read() {
            Ok(Some((_, data))) => all.push(data.to_vec()),
            Ok(None) => return all,
            Err(error) => drop(reader.skip(&error.cause).expect("a stream in memory")),
        }
    }
}

fn deflated(plain: &[u8], compression: Compression) -> Vec<u8> {
    let mut deflater = Deflater::new(compression);
    [deflater.push(plain).unwrap(), deflater.finish().unwrap()].concat()
}

fn snappy(plain: &[u8]) -> Vec<u8> {
    let blocks = plain.chunks(100).flat_map(|block| {
        let packed = snap::raw::Encoder::new().compress_vec(block).unwrap();
        [&(packed.len() as u32).to_be_bytes()[..], &packed].concat()
    });
    blocks.collect()
}

fn load(file: &[u8], id: u8) {
    let saved = files::saved_types();
    let types = saved
        .get(usize::from(id))
        .map_or(&[][..], std::slice::from_ref);
    let options = files::Options {
        max_size: LIMIT as u64,
        ..Default::default()
    };
    for (ty, format) in types
        .iter()
        .zip([Format::Binary, Format::Text, Format::Json].get(file.len() % 3))
    {
        files::diagnose(file, ty, *format);
    }
    files::Census::default().add(file);
    match Source::bytes(Name::default(), file.to_vec()).load(types, &options) {
        Ok(loaded) => drop(tfcodec_fuzz::valid(loaded.ty, Span::copy_of(&loaded.bytes))),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [mode, step, low, high, flip, bytes @ ..] = input else {
        return;
    };
    match mode {
        0 => return load(bytes, *step),
        1 => return drop(salvage(bytes, u64::from(*step) + 1)),
        2..=5 => {}
        _ => return,
    }
    let step = u64::from(*step) + 1;
    let written: Vec<_> = bytes
        .split(|byte| *byte == b'\n')
        .map(<[u8]>::to_vec)
        .collect();
    let mut plain = Vec::new();
    for data in &written {
        records::write(&mut plain, data).unwrap();
    }
    let (is_deflated, mut file) = match mode {
        2 => (false, plain),
        3 => (true, deflated(&plain, Compression::Gzip)),
        4 => (true, deflated(&plain, Compression::Zlib)),
        _ => (false, snappy(&plain)),
    };
    assert_eq!(read(&file, step), (written.clone(), true));

    let at = usize::from(u16::from_le_bytes([*low, *high])) % file.len();
    match flip {
        0 => file.truncate(at),
        _ => file[at] ^= flip,
    }
    let (survivors, clean) = read(&file, step);
    let salvaged = salvage(&file, step);
    assert!(salvaged.starts_with(&survivors));
    // Damage to a compressed stream can repeat or skip whole records, until a checksum fails.
    // Snappy has none of its own.
    if *mode == 2 || *flip == 0 || (clean && is_deflated) {
        assert!(written.starts_with(&survivors));
    }
    // Only a cut between records goes unnoticed, and only without deflate's trailer.
    let may_pass = *flip == 0 && (!is_deflated || at == 0);
    assert!(!clean || survivors == written || may_pass || *mode == 5);
    // One changed byte of a plain file costs one record.
    if *mode == 2 && *flip != 0 && at >= records::size(0) {
        assert!(salvaged.len() + 1 >= written.len());
    }
});
