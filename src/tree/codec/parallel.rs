//! Validating a large input on several threads.
//!
//! Valid messages end to end are a valid message, so threads take turns to cut a run of records
//! off the front, and check it alone. A cut in the wrong place only makes a run fail, and then one
//! thread decides. The threads end with the call, so a forked child has nothing to wait for.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use super::validate::Rules;
use crate::schema::MessageType;
use crate::wire::reader::{Payload, Reader, WireType};

/// How far a cut walks from record to record.
const RUN_SIZE: usize = 64 << 10;
/// How far a cut leaps over a list. Walking is serial, and can take as long as checking.
const LEAP: usize = 128 << 10;
/// How many records of the list must follow each other where a leap lands.
const CHAIN: usize = 8;
/// How far from there the first of them may start.
const SEARCH: usize = 4 << 10;
/// With less input than this for each, a thread costs more to start than it saves.
const BYTES_PER_THREAD: usize = 512 << 10;
/// Each thread is started for one call, so their number is capped.
const MAX_THREADS: usize = 8;

#[derive(Clone, Copy)]
struct Run<'a> {
    ty: &'static MessageType,
    bytes: &'a [u8],
    rules: Rules,
    /// The tag of the short records that came just before, in a long row.
    list: Option<u8>,
}

/// Whether `input` was worth splitting, and turned out to be valid.
#[inline]
pub(crate) fn confirms(
    ty: &'static MessageType,
    bytes: &[u8],
    rules: Rules,
    threads: Option<usize>,
) -> bool {
    let useful = (bytes.len() / BYTES_PER_THREAD).min(MAX_THREADS);
    if useful < 2 {
        return false;
    }
    let threads = threads.unwrap_or_else(cores).min(useful);
    threads > 1 && check_on(threads, Run::new(ty, bytes, rules))
}

/// Asked once, since the answer comes from files. An atomic, as a lock may be held at a fork.
pub(crate) fn cores() -> usize {
    static CORES: AtomicUsize = AtomicUsize::new(0);
    if CORES.load(Ordering::Relaxed) == 0 {
        CORES.store(
            thread::available_parallelism().map_or(1, usize::from),
            Ordering::Relaxed,
        );
    }
    CORES.load(Ordering::Relaxed)
}

fn check_on(threads: usize, whole: Run) -> bool {
    let pending = Mutex::new(vec![whole]);
    let valid = AtomicBool::new(true);
    let step = || {
        let run = cut(&mut pending.lock().unwrap_or_else(PoisonError::into_inner))?;
        if !run.is_valid() {
            valid.store(false, Ordering::Relaxed);
        }
        valid.load(Ordering::Relaxed).then_some(run.bytes.len())
    };
    // Until a run turns up that is many small records, there may be nothing to share: most of a
    // large input can be a few tensors, which take no time to check.
    loop {
        match step() {
            Some(len) if (RUN_SIZE..2 * RUN_SIZE).contains(&len) => break,
            Some(_) => {}
            None => return valid.into_inner(),
        }
    }
    let work = || while step().is_some() {};
    thread::scope(|scope| {
        for _ in 1..threads {
            // If no thread can be started, this one does the work.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    valid.into_inner()
}

/// Cuts the next run off the innermost pending message, opening large submessages on the way.
fn cut<'a>(pending: &mut Vec<Run<'a>>) -> Option<Run<'a>> {
    let run = pending.pop()?;
    if let Some(end) = run.leap() {
        let (front, bytes) = run.bytes.split_at(end);
        pending.push(Run { bytes, ..run });
        return Some(run.part(front));
    }
    let mut reader = Reader::new(run.bytes);
    let (mut tag, mut in_a_row) = (0, 0);
    loop {
        let front = reader.since(run.bytes);
        if reader.is_empty() {
            return Some(run);
        }
        if front.len() >= RUN_SIZE {
            let list = Some(tag).filter(|_| in_a_row > RUN_SIZE / SEARCH);
            let bytes = reader.rest();
            pending.push(Run { bytes, list, ..run });
            return Some(run.part(front));
        }
        let Ok(record) = reader.record() else {
            return Some(run);
        };
        let again = std::mem::replace(&mut tag, record.encoded[0]) == tag;
        in_a_row = if again { in_a_row + 1 } else { 0 };
        if let (WireType::LEN, Payload::Bytes(bytes)) = (record.wire_type, record.payload)
            && bytes.len() > RUN_SIZE
            && let Some(ty) = run.ty.field(record.number).and_then(|it| it.message)
            && let Some(rules) = run.rules.step()
        {
            pending.extend([run.part(reader.rest()), Run::new(ty, bytes, rules)]);
            return Some(run.part(front));
        }
    }
}

impl<'a> Run<'a> {
    fn new(ty: &'static MessageType, bytes: &'a [u8], rules: Rules) -> Self {
        Self {
            ty,
            bytes,
            rules,
            list: None,
        }
    }

    fn part(self, bytes: &'a [u8]) -> Self {
        Self::new(self.ty, bytes, self.rules)
    }

    fn is_valid(self) -> bool {
        (self.ty.codec.validate)(self.bytes, self.rules).is_ok()
    }

    /// A guess at where a record of the list starts, about [`LEAP`] bytes on. It takes the end of
    /// a chain, which is right even if the first link was part of a record.
    fn leap(self) -> Option<usize> {
        let tag = self.list.filter(|it| it & 0x87 == WireType::LEN.0)?;
        let ahead = self.bytes.get(LEAP..LEAP + CHAIN * SEARCH)?;
        let chain_from = |start: usize| {
            let mut reader = Reader::new(&ahead[start..]);
            (0..CHAIN)
                .all(|_| {
                    reader.eat_tag((tag >> 3).into(), WireType::LEN) && reader.delimited().is_ok()
                })
                .then(|| start..reader.since(ahead).len())
        };
        let chain = memchr::memchr_iter(tag, &ahead[..SEARCH]).find_map(chain_from)?;
        self.part(&ahead[chain.clone()])
            .is_valid()
            .then_some(LEAP + chain.end)
    }
}

#[cfg(test)]
mod tests {
    use super::{LEAP, Rules, Run, cut};
    use crate::proto::CostGraphDef;
    use crate::tree::Described;

    /// A wrong cut would still give the right verdict, so only this test can see one.
    #[test]
    fn leaps_land_between_nodes_even_if_a_name_looks_like_a_node() {
        let graph = include_bytes!("../../../examples/mlp_2dev.CostGraphDef.pb").repeat(100);
        for bytes in [graph, b"\x0a\x05\x0a\x03abc".repeat(300_000)] {
            let rules = Rules::of(Default::default());
            let mut pending = vec![Run::new(CostGraphDef::descriptor(), &bytes, rules)];
            let runs: Vec<_> = std::iter::from_fn(|| cut(&mut pending)).collect();
            assert!(runs.iter().all(|it| it.is_valid()));
            assert_eq!(
                runs.iter().map(|it| it.bytes.len()).sum::<usize>(),
                bytes.len()
            );
            assert!(runs.iter().filter(|it| it.bytes.len() > LEAP).count() > 10);
        }
    }
}
