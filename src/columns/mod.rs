//! Messages as Arrow columns and back, and scans that stream files as batches of them.
//!
//! Messages come and go as an [encoded list](crate::reflect::list).

mod ahead;
mod builders;
mod cells;
mod chunks;
mod events;
pub mod examples;
mod from_arrow;
mod layout;
mod scalars;
pub mod scan;
mod to_arrow;
mod whole;

use std::fmt;

use ahead::{Ahead, Emit};
pub use from_arrow::{Encoder, Messages};
pub use layout::Layout;
pub use scalars::Scalars;
pub use to_arrow::to_batches;
pub use whole::{Blamed, WholeFiles};

/// A value or a column that has no place where it is to go.
#[derive(Debug)]
pub struct Misfit(String);

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Misfit {}
