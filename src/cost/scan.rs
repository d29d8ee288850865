//! The nodes of many files, read on several threads and handed over in order.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

use arrow_array::{RecordBatch, make_array};
use arrow_data::transform::MutableArrayData;
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use super::nodes::Nodes;
use super::table::texts;
use super::{FileError, Graph, Selection};
use crate::files;
use crate::tree::cores;
use crate::wire::Span;

/// How many jobs, for each thread, may be done before the consumer asks for them. This is what
/// bounds memory.
const AHEAD: usize = 2;
/// Small files share a job and a batch, up to about this size and number, since handing over a
/// batch costs as much as reading one of them.
const JOB_BYTES: u64 = 512 << 10;
const JOB_FILES: usize = 64;

/// The nodes of some whole files, or the position and the error of one.
type Outcome = Result<RecordBatch, (usize, FileError)>;
type Job = (Range<usize>, SyncSender<Vec<Outcome>>);

/// Threads start with the first call of `next`, and end when the scan is dropped.
pub struct Scan {
    paths: Arc<[PathBuf]>,
    threads: usize,
    jobs: Option<Sender<Job>>,
    /// How many paths were given to jobs.
    assigned: usize,
    pending: VecDeque<(Range<usize>, Receiver<Vec<Outcome>>)>,
    ready: VecDeque<Outcome>,
}

impl Scan {
    /// Uses `threads`, or one for each core.
    pub fn new(paths: Arc<[PathBuf]>, threads: Option<usize>) -> Self {
        Self {
            threads: threads.unwrap_or_else(cores).clamp(1, paths.len().max(1)),
            paths,
            jobs: None,
            assigned: 0,
            pending: VecDeque::new(),
            ready: VecDeque::new(),
        }
    }

    /// That of the `nodes` table, after a `file` column.
    pub fn schema() -> SchemaRef {
        let nodes = Graph::of(Nodes::read(&Span::EMPTY)).nodes_table().schema();
        let file = Arc::new(Field::new("file", DataType::LargeUtf8, false));
        let fields = [file].into_iter().chain(nodes.fields().iter().cloned());
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }

    fn assign(&mut self) {
        let jobs = (self.jobs).get_or_insert_with(|| Self::start(&self.paths, self.threads));
        while self.pending.len() < AHEAD * self.threads && self.assigned < self.paths.len() {
            let (rest, mut bytes) = (&self.paths[self.assigned..], 0_u64);
            let fitting = rest.iter().take(JOB_FILES).take_while(|path| {
                bytes = bytes.saturating_add(path.metadata().map_or(0, |it| it.len()));
                bytes <= JOB_BYTES
            });
            let files = self.assigned..self.assigned + fitting.count().max(1);
            self.assigned = files.end;
            let (reply, outcomes) = sync_channel(1);
            let _ = jobs.send((files.clone(), reply));
            self.pending.push_back((files, outcomes));
        }
    }

    fn start(paths: &Arc<[PathBuf]>, threads: usize) -> Sender<Job> {
        let (sender, jobs) = channel::<Job>();
        let (jobs, schema) = (Arc::new(Mutex::new(jobs)), Self::schema());
        for _ in 0..threads {
            let (jobs, paths, schema) = (jobs.clone(), paths.clone(), schema.clone());
            let take = move || jobs.lock().ok()?.recv().ok();
            // If no thread starts, the jobs are dropped, and each file reports that.
            let _ = thread::Builder::new().spawn(move || {
                while let Some((files, reply)) = take() {
                    let _ = reply.send(read_all(&paths, files, &schema));
                }
            });
        }
        sender
    }
}

impl Iterator for Scan {
    type Item = Outcome;

    fn next(&mut self) -> Option<Outcome> {
        if self.ready.is_empty() {
            self.assign();
            let (files, reply) = self.pending.pop_front()?;
            let lost = |index| Err((index, io::Error::other("no thread could read it").into()));
            let outcomes = reply.recv().unwrap_or_else(|_| files.map(lost).collect());
            self.ready.extend(outcomes);
        }
        self.ready.pop_front()
    }
}

fn read_all(paths: &[PathBuf], files: Range<usize>, schema: &SchemaRef) -> Vec<Outcome> {
    let (mut outcomes, mut good) = (Vec::new(), Vec::new());
    for index in files {
        match read(&paths[index], schema) {
            Ok(batch) => good.push(batch),
            Err(error) => {
                outcomes.extend(concatenate(std::mem::take(&mut good)).map(Ok));
                outcomes.push(Err((index, error)));
            }
        }
    }
    outcomes.extend(concatenate(good).map(Ok));
    outcomes
}

fn concatenate(mut batches: Vec<RecordBatch>) -> Option<RecordBatch> {
    if batches.len() < 2 {
        return batches.pop();
    }
    let (schema, rows) = (
        batches[0].schema(),
        batches.iter().map(RecordBatch::num_rows).sum(),
    );
    let columns = (0..schema.fields().len()).map(|column| {
        let parts: Vec<_> = batches
            .iter()
            .map(|it| it.column(column).to_data())
            .collect();
        let mut whole = MutableArrayData::new(parts.iter().collect(), false, rows);
        for (index, part) in parts.iter().enumerate() {
            whole
                .try_extend(index, 0, part.len())
                .expect("64-bit offsets");
        }
        make_array(whole.freeze())
    });
    Some(RecordBatch::try_new(schema.clone(), columns.collect()).expect("batches of one schema"))
}

fn read(path: &Path, schema: &SchemaRef) -> Result<RecordBatch, FileError> {
    let options = files::Options {
        threads: Some(1),
        ..files::Options::default()
    };
    let nodes = Graph::open(path, &Selection::default(), &options)?.nodes_table();
    let (name, rows) = (path.to_string_lossy(), nodes.num_rows());
    let file = texts(std::iter::repeat_n(&*name, rows), name.len() * rows);
    let columns = [&[file], nodes.columns()].concat();
    Ok(RecordBatch::try_new(schema.clone(), columns).expect("the columns of the schema"))
}
