//! Validating a large input on several threads.
//!
//! Valid messages end to end are a valid message, so threads take turns to cut a run of records
//! off the front, and check it alone. A cut in the wrong place only makes a run fail, and then one
//! thread decides. The threads end with the call, and a fork waits for that.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use super::validate::{Rules, check_run};
use crate::fork;
use crate::schema::{Label, MessageType};
use crate::wire::reader::Reader;
use crate::wire::{Form, Payload, WireType, skim};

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
    /// The number of the record that came just before in the same message, or 0.
    after: u32,
    /// False if the start of the message, which no run covers, was not in regular form.
    opened_regularly: bool,
}

/// The form of `bytes`, if they were worth splitting and turned out to be valid.
#[inline]
pub(crate) fn confirms(
    ty: &'static MessageType,
    bytes: &[u8],
    rules: Rules,
    threads: Option<usize>,
) -> Option<Form> {
    let useful = (bytes.len() / BYTES_PER_THREAD).min(MAX_THREADS);
    if useful < 2 {
        return None;
    }
    let threads = threads.unwrap_or_else(cores).min(useful);
    (threads > 1).then(|| check_on(threads, Run::new(ty, bytes, rules)))?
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

fn check_on(threads: usize, whole: Run) -> Option<Form> {
    let pending = Mutex::new(vec![whole]);
    let (valid, regular) = (AtomicBool::new(true), AtomicBool::new(true));
    let step = || {
        let run = cut(&mut pending.lock().unwrap_or_else(PoisonError::into_inner))?;
        match run.form() {
            Some(Form::Regular) => {}
            Some(Form::Any) => regular.store(false, Ordering::Relaxed),
            None => valid.store(false, Ordering::Relaxed),
        }
        valid.load(Ordering::Relaxed).then_some(run.bytes.len())
    };
    let work = || while step().is_some() {};
    let share = || {
        thread::scope(|scope| {
            // If no thread can be started, this one does the work.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
            work();
            // The scope alone would wait for their work, but not for their end.
            for helper in helpers {
                helper.join().unwrap_or_else(|panic| resume_unwind(panic));
            }
        })
    };
    // Until a run turns up that is many small records, there may be nothing to share: most of a
    // large input can be a few tensors, which take no time to check.
    if std::iter::from_fn(step).any(|len| (RUN_SIZE..2 * RUN_SIZE).contains(&len)) {
        fork::postponed(share);
    }
    let form = match regular.into_inner() {
        true => Form::Regular,
        false => Form::Any,
    };
    valid.into_inner().then_some(form)
}

/// Cuts the next run off the innermost pending message, opening large submessages on the way.
fn cut<'a>(pending: &mut Vec<Run<'a>>) -> Option<Run<'a>> {
    let run = pending.pop()?;
    if let Some((end, after)) = run.leap() {
        let (front, bytes) = run.bytes.split_at(end);
        pending.push(Run {
            bytes,
            after,
            ..run
        });
        return Some(run.part(front, run.after));
    }
    let mut reader = Reader::new(run.bytes);
    let (mut tag, mut in_a_row, mut previous) = (0, 0, run.after);
    loop {
        let front = run.part(reader.since(run.bytes), run.after);
        if reader.is_empty() {
            return Some(run);
        }
        if front.bytes.len() >= RUN_SIZE {
            let list = Some(tag).filter(|_| in_a_row > RUN_SIZE / SEARCH);
            let rest = run.part(reader.rest(), previous);
            pending.push(Run { list, ..rest });
            return Some(front);
        }
        let Ok(record) = reader.record() else {
            return Some(run);
        };
        let again = std::mem::replace(&mut tag, record.encoded[0]) == tag;
        in_a_row = if again { in_a_row + 1 } else { 0 };
        if let (WireType::LEN, Payload::Bytes(bytes)) = (record.wire_type, record.payload)
            && bytes.len() > RUN_SIZE
            && let Some(ty) = run.ty.field(record.number).and_then(|field| field.message)
            && is_divisible(ty)
            && let Some(rules) = run.rules.step()
        {
            let inner = Run {
                opened_regularly: may_follow(run.ty, previous, record.number)
                    && skim::has_regular_header(record.encoded, record.number),
                ..Run::new(ty, bytes, rules)
            };
            pending.extend([run.part(reader.rest(), record.number), inner]);
            return Some(front);
        }
        previous = record.number;
    }
}

/// Whether the form of a message can be told from its runs and the records on both sides of a cut.
fn is_divisible(ty: &MessageType) -> bool {
    ty.oneofs.is_empty() && !ty.is_map_entry
}

/// Whether, in regular form, a record of field `number` may come right after one of `previous`.
fn may_follow(ty: &MessageType, previous: u32, number: u32) -> bool {
    let field = ty.field(number).filter(|field| !field.packed);
    let repeats = field.is_some_and(|field| matches!(field.label, Label::Repeated | Label::Map));
    is_divisible(ty) && (number > previous || number == previous && repeats)
}

impl<'a> Run<'a> {
    fn new(ty: &'static MessageType, bytes: &'a [u8], rules: Rules) -> Self {
        Self {
            ty,
            bytes,
            rules,
            list: None,
            after: 0,
            opened_regularly: true,
        }
    }

    fn part(self, bytes: &'a [u8], after: u32) -> Self {
        Self {
            bytes,
            after,
            list: None,
            ..self
        }
    }

    /// `None` if the run is not valid.
    fn form(self) -> Option<Form> {
        let form = check_run(self.ty, self.bytes, self.rules).ok()?;
        let first = crate::wire::records(self.bytes).next();
        let joins = first.is_none_or(|record| may_follow(self.ty, self.after, record.number));
        Some(match joins && self.opened_regularly {
            true => form,
            false => Form::Any,
        })
    }

    /// A guess at where a record of the list starts, about [`LEAP`] bytes on. It takes the end of
    /// a chain, which is right even if the first link was part of a record. With it, the field's
    /// number.
    fn leap(self) -> Option<(usize, u32)> {
        let tag = self.list.filter(|tag| tag & 0x87 == WireType::LEN.0)?;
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
        self.part(&ahead[chain.clone()], 0).form()?;
        Some((LEAP + chain.end, (tag >> 3).into()))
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
            assert!(runs.iter().all(|run| run.form().is_some()));
            assert_eq!(
                runs.iter().map(|run| run.bytes.len()).sum::<usize>(),
                bytes.len()
            );
            assert!(runs.iter().filter(|run| run.bytes.len() > LEAP).count() > 10);
        }
    }
}
