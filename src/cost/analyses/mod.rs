//! The questions that a graph answers.

mod buffers;
pub mod chain;
pub mod diff;
mod estimate;
pub mod memory;
pub mod path;
pub mod top;
