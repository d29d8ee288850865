//! Messages of any type, handled by their field tables.
//!
//! Whatever reads a whole message (printing, comparing, converting) takes a [`Snapshot`] and walks
//! [`View`]s of it. A snapshot cannot change, so the walk may call into Python or drop the GIL.
//! Whatever builds one from other input fills [`Draft`]s.

mod draft;
mod edit;
mod equal;
pub mod list;
mod sequence;
mod value;
mod view;

pub use draft::Draft;
pub use edit::{detach_field, discard_unknown, overwrite};
pub use equal::equal;
pub use sequence::{Element, Sequence};
pub use value::Value;
pub use view::{Contents, Item, Items, Snapshot, View};
