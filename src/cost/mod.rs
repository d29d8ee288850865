//! What a step costs. `docs/cost-graphs.md` and `docs/steps.md` state the rules.
//!
//! A reader in `sources` fills the `model`: a graph, and the executions measured on it. Each of the
//! `analyses` and `exports` is written once, over that. Values come from files, so sums are 128
//! bits wide, and no walk of the graph recurses.

mod analyses;
mod error;
mod exports;
mod model;
mod parallel;
mod sources;

pub use analyses::diff::{Change, Diff, Totals};
pub use analyses::memory::{DevicePeak, LiveTensor, Memory};
pub use analyses::path::{CriticalPath, Stop};
pub use analyses::top::{Group, Grouping, Measure};
pub use error::Error;
pub use model::{Clock, Fault, FaultKind, Graph, MICROSECOND, Picos, Row, Timing};
pub use sources::{Input, Inputs, Selection};
