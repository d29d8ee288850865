//! The files that people mistake for a message.

use std::io::Read;

use crate::compression::{Compression, Inflater};
use crate::records;

/// Offset, signature and description.
#[rustfmt::skip]
const SIGNATURES: [(usize, &[u8], &str); 15] = [
    (0, b"version https://git-lfs", "a Git LFS pointer, not the file itself: run `git lfs pull`"),
    (0, b"PK\x03\x04", "a zip archive, such as a .keras model or a zipped SavedModel"),
    (0, b"\x89HDF\r\n\x1a\n", "an HDF5 file, such as a Keras .h5 model"),
    (4, b"TFL3", "a TensorFlow Lite model, which is a FlatBuffer"),
    (0, b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f", "a Riegeli file, such as the chunked saved_model.cpb of a model over 2 GiB, which tfcodec does not read"),
    (0, b"PAR1", "a Parquet file"),
    (0, b"\x93NUMPY", "a NumPy .npy file"),
    (0, b"\x80\x04\x95", "a Python pickle"),
    (0, b"\x80\x05\x95", "a Python pickle"),
    (257, b"ustar", "a tar archive: unpack it first"),
    (0, b"\xfd7zXZ\0", "compressed with xz: unpack it first"),
    (4, b"1AY&SY", "compressed with bzip2: unpack it first"),
    (0, b"\x28\xb5\x2f\xfd", "compressed with Zstandard: unpack it first"),
    (0, b"\xff\xfe\0\0", "text in UTF-32: save it as UTF-8"),
    (0, b"\x1f\x8b", "gzipped twice: unpack it once"),
];

/// How a LevelDB table ends.
const TABLE_FOOTER: [u8; 8] = 0xdb47_7524_8b80_fb57_u64.to_le_bytes();

/// What `bytes` are, to follow "the file is", if they are of a well-known other kind. Only for
/// bytes that have failed as a message, since a message can hold any of these signatures.
pub fn foreign(bytes: &[u8]) -> Option<&'static str> {
    let has = |offset, signature| {
        bytes
            .get(offset..)
            .is_some_and(|rest| rest.starts_with(signature))
    };
    let head = &bytes[..bytes.len().min(1024)];
    let markup = encoding_rs::UTF_8.decode(head).0.to_ascii_lowercase();
    let markup = markup.trim_start();
    let is_html = ["<!doctype html", "<html", "<head", "<body"].map(|tag| markup.contains(tag));
    Some(if records::starts_a_file(bytes) {
        "a TFRecord or event file, which holds many messages: use read_records, or `tfcodec show`"
    } else if let Some(found) = SIGNATURES
        .iter()
        .find(|(offset, signature, _)| has(*offset, *signature))
    {
        found.2
    } else if markup.starts_with('<') && is_html.contains(&true) {
        "an HTML page, such as a download's error or sign-in page"
    } else if markup.starts_with("<?xml") {
        "an XML document, such as a storage service's error reply"
    } else if bytes.ends_with(&TABLE_FOOTER) {
        "a checkpoint's index: the graph is in saved_model.pb or the .meta file"
    } else if bytes.len() > 1 && bytes.iter().all(|byte| *byte == 0) {
        "all zero bytes, as after an unfinished download or copy"
    } else if is_unmarked_utf16(head) {
        "text in UTF-16 without a byte order mark: save it as UTF-8"
    } else if is_zlib(bytes) {
        "compressed with zlib: unpack it first"
    } else {
        return None;
    })
}

fn is_unmarked_utf16(head: &[u8]) -> bool {
    let is_ascii = |pair: &[u8; 2]| matches!(pair, [0, 9..127] | [9..127, 0]);
    head.len() >= 8 && head.as_chunks().0.iter().take(16).all(is_ascii)
}

/// Two bytes prove little, so the start must inflate too.
fn is_zlib(bytes: &[u8]) -> bool {
    let mut stream = Inflater::new(bytes, Compression::Zlib);
    Compression::of(bytes) == Some(Compression::Zlib) && stream.read_exact(&mut [0; 16]).is_ok()
}
