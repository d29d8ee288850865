//! Whole files: from their bytes to a message of the right type, or to what is wrong with them.
//!
//! Nothing here looks at a file's name. [`load`] takes and returns only what is `Send`, so it runs
//! on any thread, without the GIL.

mod binary;
mod error;
mod foreign;
mod gunzip;
mod name;
mod render;
mod resemblance;
mod source;
#[cfg_attr(not(unix), path = "system_portable.rs")]
mod system;
mod target;
mod textual;

pub use binary::identify;
pub use error::Error;
pub use foreign::foreign;
pub use name::{Failure, Name};
pub use render::{RenderError, render};
pub use source::{Contents, Source};
pub use target::Target;

use crate::schema::MessageType;
use crate::tree;
use crate::tree::{Described, Refuse};
use crate::wire::DEFAULT_DEPTH;

/// The default limit on a file's size after decompression.
pub const MAX_SIZE: u64 = 4 << 30;

pub type Type = &'static MessageType;

/// The types that people save as files.
pub fn saved_types() -> [Type; 28] {
    use crate::proto::*;
    [
        SavedModel::descriptor(),
        MetaGraphDef::descriptor(),
        GraphDef::descriptor(),
        CostGraphDef::descriptor(),
        RunMetadata::descriptor(),
        StepStats::descriptor(),
        OpPerformanceList::descriptor(),
        ConfigProto::descriptor(),
        RewriterConfig::descriptor(),
        RunOptions::descriptor(),
        ClusterDef::descriptor(),
        StructuredValue::descriptor(),
        RemoteFusedGraphExecuteInfo::descriptor(),
        CondContextDef::descriptor(),
        WhileContextDef::descriptor(),
        FingerprintDef::descriptor(),
        GraphDebugInfo::descriptor(),
        FunctionDef::descriptor(),
        FunctionDefLibrary::descriptor(),
        OpList::descriptor(),
        SaverDef::descriptor(),
        SignatureDef::descriptor(),
        TrackableObjectGraph::descriptor(),
        TensorProto::descriptor(),
        Example::descriptor(),
        SequenceExample::descriptor(),
        Event::descriptor(),
        Summary::descriptor(),
    ]
}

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
}

pub fn load(file: &[u8], types: &[Type], options: &Options) -> Result<Loaded, Error> {
    Source::bytes(Name::default(), file.to_vec()).load(types, options)
}

/// Reads a file's contents, which may be binary, text or JSON, as the one of
/// `types` that fits them best. With no `types`, chooses among [`saved_types`].
///
/// Stricter than [`crate::tree::validate`] in one way: a declared field with another wire type is
/// an error, since it shows another message type. [`Error::WrongType`] then says which.
pub fn parse(bytes: Contents, types: &[Type], options: &Options) -> Result<Loaded, Error> {
    let saved = saved_types();
    let types = if types.is_empty() { &saved } else { types };
    if bytes.is_empty() && types.len() > 1 {
        return Err(Error::Empty);
    }
    match read(&bytes, types, options) {
        Ok(Reading::Binary(ty)) => {
            let format = Format::Binary;
            Ok(Loaded { ty, format, bytes })
        }
        Ok(Reading::Textual(loaded)) => Ok(loaded),
        Err(error) => Err(foreign(&bytes).map_or(error, Error::Foreign)),
    }
}

enum Reading {
    Binary(Type),
    Textual(Loaded),
}

/// The look of the bytes says which reading is likely, and so which error to give.
fn read(bytes: &[u8], types: &[Type], options: &Options) -> Result<Reading, Error> {
    let binary = || binary::identify(bytes, types, options).map(Reading::Binary);
    let textual = || textual::load(bytes, types, options).map(Reading::Textual);
    let strict = tree::Options {
        max_depth: options.max_depth,
        refuse: Refuse::Unknown,
        threads: Some(1),
    };
    match options.format {
        Some(Format::Binary) => binary(),
        Some(_) => textual(),
        None if !textual::looks_like_text(bytes) => binary().or_else(|error| {
            // A string or a comment may hold a control character.
            let is_utf8 = simdutf8::compat::from_utf8(bytes).is_ok();
            is_utf8.then(|| textual().ok()).flatten().ok_or(error)
        }),
        // A few binary messages have only printable bytes.
        None if types
            .iter()
            .any(|ty| tree::validate(ty, bytes, strict).is_ok()) =>
        {
            match textual() {
                Ok(_) => Err(Error::AmbiguousFormat),
                Err(Error::Empty) if bytes.trim_ascii().is_empty() => Err(Error::Empty),
                Err(_) => binary(),
            }
        }
        None => textual(),
    }
}

/// The saved types that are not among `types`.
fn others(types: &[Type]) -> Vec<Type> {
    saved_types()
        .into_iter()
        .filter(|it| !types.contains(it))
        .collect()
}
