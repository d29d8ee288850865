//! Whole files: from their bytes to a message of the right type, or to what is wrong with them.
//!
//! Nothing here takes a file's name for its format. [`Source::load`] takes and returns only what is `Send`, so it runs
//! on any thread, without the GIL.

mod binary;
mod census;
mod error;
mod evidence;
mod foreign;
mod gunzip;
mod known;
mod mixup;
mod model;
mod name;
mod render;
mod resemblance;
mod source;
#[cfg_attr(not(unix), path = "system_portable.rs")]
mod system;
mod target;
mod textual;
mod words;

pub use binary::{identify, identify_record, type_of_records};
pub use census::{Census, Entries};
pub use error::Error;
pub use foreign::foreign;
pub use known::{Type, saved_types};
pub use mixup::diagnose;
pub use model::harm_to_a_model;
pub use name::{Failure, Name};
pub use render::{LineRenderer, RenderError, render};
pub use source::{Contents, Source};
pub use target::Target;

use crate::proto::CheckpointState;
use crate::tree;
use crate::tree::{Described, Refuse};
use crate::wire::{DEFAULT_DEPTH, Form};

/// The default limit on a file's size after decompression.
pub const MAX_SIZE: u64 = 4 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Binary,
    Text,
    Json,
}

#[derive(Clone, Copy)]
pub struct Options {
    /// By default, the contents decide.
    pub format: Option<Format>,
    /// The most bytes that a file may have, after decompression.
    pub max_size: u64,
    pub max_depth: u16,
    /// As in [`crate::tree::Options`]. Give `Some(1)` when files are loaded in parallel.
    pub threads: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            format: None,
            max_size: MAX_SIZE,
            max_depth: DEFAULT_DEPTH,
            threads: None,
        }
    }
}

pub struct Loaded {
    pub ty: Type,
    pub format: Format,
    /// The binary encoding, valid for `ty`.
    pub bytes: Contents,
    /// For [`crate::wire::Span::in_form`].
    pub form: Form,
}

/// Reads a file's contents, which may be binary, text or JSON, as the one of
/// `types` that fits them best. With no `types`, chooses among [`saved_types`].
///
/// Stricter than [`crate::tree::validate`] in one way: a declared field with another wire type is
/// an error, since it shows another message type. [`Error::WrongType`] then says which.
pub fn parse(bytes: Contents, types: &[Type], options: &Options) -> Result<Loaded, Error> {
    if bytes.is_empty() && types.len() != 1 {
        return Err(Error::Empty);
    }
    match read(&bytes, types, options) {
        Ok(Reading::Binary((ty, form))) => {
            let format = Format::Binary;
            Ok(Loaded {
                ty,
                format,
                bytes,
                form,
            })
        }
        Ok(Reading::Textual(loaded)) => Ok(loaded),
        Err(Error::WrongType { found, .. }) if found == [CheckpointState::descriptor()] => {
            Err(Error::Foreign(
                "a checkpoint state file, which lists checkpoints: the graph is in the .meta file",
            ))
        }
        Err(error) => Err(foreign(&bytes).map_or(error, Error::Foreign)),
    }
}

enum Reading {
    Binary((Type, Form)),
    Textual(Loaded),
}

/// The look of the bytes says which reading is likely, and so which error to give.
fn read(bytes: &[u8], types: &[Type], options: &Options) -> Result<Reading, Error> {
    let binary = || binary::examine(bytes, types, options).map(Reading::Binary);
    let textual = || textual::load(bytes, types, options).map(Reading::Textual);
    let strict = tree::Options {
        max_depth: options.max_depth,
        refuse: Refuse::Unknown,
        threads: Some(1),
    };
    let saved = saved_types();
    let possible = if types.is_empty() { &saved } else { types };
    match options.format {
        Some(Format::Binary) => binary(),
        Some(_) => textual(),
        None if !textual::looks_like_text(bytes) => binary().or_else(|error| {
            // A string or a comment may hold a control character.
            let is_utf8 = simdutf8::compat::from_utf8(bytes).is_ok();
            is_utf8.then(|| textual().ok()).flatten().ok_or(error)
        }),
        // A few binary messages have only printable bytes.
        None if possible
            .iter()
            .any(|ty| tree::validate(ty, bytes, strict).is_ok()) =>
        {
            match textual() {
                Ok(loaded) if binary().is_err() => Ok(loaded),
                Ok(_) => Err(Error::AmbiguousFormat),
                Err(Error::Empty) if bytes.trim_ascii().is_empty() => Err(Error::Empty),
                Err(error) => binary().map_err(|_| error),
            }
        }
        None => textual(),
    }
}
