//! Profiles: what `tf.profiler`, Keras, JAX and PyTorch/XLA write, as one `XSpace` for each host.
//!
//! Nothing here needs its input validated. Each level is checked as it is read, so a caller has
//! validated a profile once it has read every line.

mod cells;
mod hosts;
mod keyed;
mod space;
mod table;

pub use hosts::{Host, Hosts, Read};
pub use keyed::Keyed;
pub use space::{Event, Kind, Line, Plane, Stat, Value, is_likely};
pub use table::events;

use crate::files::{self, Contents, Error, Failure, Name, Options, Type};
use crate::proto::ProfilerXSpace;
use crate::tree::Described;

pub fn space_type() -> Type {
    ProfilerXSpace::descriptor()
}

/// The binary form of a profile in any form. If it is that already, it is not validated.
pub fn binary(contents: Contents, options: &Options) -> Result<Contents, Error> {
    if contents.is_empty() {
        return Err(Error::EmptyProfile);
    }
    if is_likely(&contents) {
        return Ok(contents);
    }
    Ok(files::parse(contents, &[space_type()], options)?.bytes)
}

/// Says where and why reading failed, which takes another pass.
fn invalid(name: &Name, bytes: &[u8]) -> Failure {
    let found = files::identify(bytes, &[space_type()], &Options::default());
    name.blame(found.err().unwrap_or(Error::Unrecognized))
}
