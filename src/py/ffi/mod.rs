//! Direct use of the C API, for the paths where PyO3's wrappers would cost more than the work,
//! and the rest of the extension's `unsafe`: the allocator and the interpreter's exit.
//!
//! The classes are PyO3's. Instances belong to heap subtypes of them, which replace the hottest
//! slots and allocate without going through `tp_new`.
#![allow(unsafe_code)]

mod allocator;
mod cells;
mod dicts;
mod interpreter;
mod live;
mod slots;
mod subtype;
mod values;

pub use allocator::{OutOfMemory, install as install_allocator};
pub use cells::{Gil, Held};
pub use dicts::{next_item, without_gc};
pub use interpreter::enter as enter_interpreter;
pub use live::{Attached, Container, Live, Message, spares};
pub use slots::{
    Arguments, Attributes, Collection, Constructor, Descriptor, Iterable, Iterate, KeywordMethod,
    PlainMethod, UnaryMethod,
};
pub use subtype::{Class, Subtype};
pub use values::{
    SharedBytes, buffer_of, bytes_from, copy_buffer, exact_i64, fill_buffer, fill_with_bytes,
    gather, index, new_bytes, new_dict, new_float, new_int, new_list, new_str, new_uint,
};
