//! TensorFlow reads a model's file by its name alone, so the contents must be what that says.

use std::path::Path;

use super::target::links;
use super::{Format, Type};
use crate::proto::SavedModel;
use crate::tree::Described;

/// Why writing to `path` would leave a model that does not load, if it would. `plain` describes
/// what is to be written, if that is one message and not compressed.
pub fn harm_to_a_model(path: &Path, plain: Option<(Type, Format)>) -> Option<String> {
    links(path).find_map(|path| {
        let name = path.file_name()?.to_str()?;
        let (format, word) = match name {
            "saved_model.pb" => (Format::Binary, "binary"),
            "saved_model.pbtxt" => (Format::Text, "text"),
            "saved_model.cpb" => return Some("cannot write a chunked model".into()),
            _ => return None,
        };
        // A new binary file would hide a model in text.
        let is_in_use = || path.exists() || path.with_extension("pbtxt").exists();
        let needed = match plain.filter(|(_, written)| *written == format) {
            None => format!("a SavedModel in {word}, not compressed"),
            Some((ty, _)) if ty != SavedModel::descriptor() && is_in_use() => {
                let found = ty.full_name.rsplit('.').next()?;
                format!("a SavedModel, not a {found}")
            }
            Some(_) => return None,
        };
        Some(format!(
            "TensorFlow loads a model only if {name} is {needed}: save under another name"
        ))
    })
}
