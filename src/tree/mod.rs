//! The tree of live messages: the generated structs, what their fields hold, and their codec.
//!
//! Input is validated whole ([`validate`]), then decoded one level at a time, on first touch.
//! Decoding assumes validated bytes, and panics on others.

mod body;
mod codec;
mod fields;
mod merge;
mod node;
mod spares;
mod storage;
mod view;

pub(crate) use body::place;
pub use body::{Body, Mut, Place, Ref};
pub(crate) use codec::Codec;
pub(crate) use codec::inspect::inspect;
pub(crate) use codec::padded::{Part, inspect_padded};
pub(crate) use codec::parallel::cores;
pub(crate) use codec::validate::check_text;
pub use codec::validate::{Options, Refuse, examine, validate};
pub use codec::{Described, EVERY_FIELD, InOrder, Step, decode, prost, with_decoded};
pub use merge::Merge;
pub use node::Node;
pub use spares::{Spares, Stack};
pub use storage::{Child, Entry, List, Many, Map, Numbers, Table, Text, Texts};
pub use view::{Content, Slot};
