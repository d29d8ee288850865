//! The files of a profile, with a name for each host and one clock for them all.

use std::cmp::Reverse;
use std::path::Path;

use foldhash::HashSet;

use super::space::Space;
use super::{Line, Plane, invalid};
use crate::files::{Failure, Name};
use crate::threads;
use crate::tree::{Part, cores};

/// A timestamp from here up counts from 1970, as in older profiles. This is three years.
const ABSOLUTE_NS: i64 = 100_000_000_000_000_000;
/// With less input than this for each, a thread costs more to start than it saves.
const BYTES_PER_THREAD: usize = 256 << 10;

pub struct Host<'a> {
    pub name: String,
    /// Which profile it is part of, if the inputs are of several. Each has its own clock.
    pub session: usize,
    pub planes: Vec<Plane<'a>>,
    /// When profiling began and ended, in nanoseconds from 1970.
    began: Option<i64>,
    ended: Option<i64>,
    pub file: &'a Name,
    bytes: &'a [u8],
}

pub struct Hosts<'a> {
    pub all: Vec<Host<'a>>,
    pub threads: usize,
}

/// What was made of a line.
pub struct Read<'a, T> {
    pub host: usize,
    pub plane: usize,
    pub line: Line<'a>,
    /// The picoseconds from the start of the profile to the line's timestamp.
    pub shift: i64,
    pub made: T,
}

impl<'a> Hosts<'a> {
    pub fn read(inputs: &[(&'a Name, &'a [u8])], threads: Option<usize>) -> Result<Self, Failure> {
        let mut all = Vec::new();
        let paths = || inputs.iter().map(|(name, _)| name.path());
        for &(name, bytes) in inputs {
            let Space { hostname, planes } =
                Space::read(bytes).ok_or_else(|| invalid(name, bytes))?;
            let time =
                |name| (planes.iter()).find_map(|plane| plane.find(&plane.stats, name)?.integer());
            all.push(Host {
                name: hostname.map_or_else(|| stem(name.path()), String::from),
                session: 0,
                began: time("profile_start_time"),
                ended: time("profile_stop_time"),
                planes,
                file: name,
                bytes,
            });
        }
        // The files of one folder are different hosts, such as workers on one machine.
        let mut seen = HashSet::default();
        let mut named = paths().zip(&all);
        if named
            .any(|(path, host)| path.is_some_and(|path| !seen.insert((path.parent(), &host.name))))
        {
            drop(seen);
            (paths().zip(&mut all)).for_each(|(path, host)| host.name = stem(path));
        }
        number_sessions(&mut all);
        let size: usize = inputs.iter().map(|(_, bytes)| bytes.len()).sum();
        let threads = (threads.unwrap_or_else(cores)).min(size / BYTES_PER_THREAD + 1);
        Ok(Self { all, threads })
    }

    /// Calls `read` with the position of the host and of the plane, and the bytes of each line, on
    /// several threads. The results are in the order of the input.
    pub fn read_lines<T: Send>(
        &self,
        read: impl Fn(usize, usize, Part<'a>) -> Option<(Line<'a>, T)> + Sync,
    ) -> Result<Vec<Read<'a, T>>, Failure> {
        let mut jobs = Vec::new();
        for (host, Host { planes, .. }) in self.all.iter().enumerate() {
            for (plane, Plane { lines, .. }) in planes.iter().enumerate() {
                jobs.extend(lines.iter().map(|bytes| (host, plane, *bytes)));
            }
        }
        let mut jobs: Vec<_> = jobs.into_iter().enumerate().collect();
        jobs.sort_by_key(|(_, (.., line))| Reverse(line.bytes().len()));
        let mut lines = threads::map(jobs.into_iter(), self.threads, |(place, job)| {
            let (host, plane, bytes) = job;
            let done = read(host, plane, bytes).ok_or(&self.all[host]);
            let line = |(line, made)| Read {
                host,
                plane,
                line,
                shift: 0,
                made,
            };
            (place, done.map(line))
        });
        lines.sort_by_key(|(place, _)| *place);
        let lines = lines.into_iter().map(|(_, line)| line);
        let lines = lines.collect::<Result<Vec<_>, _>>();
        let mut lines = lines.map_err(|host| invalid(host.file, host.bytes))?;
        self.align(&mut lines);
        Ok(lines)
    }

    /// Each session starts when its first host began. Picoseconds from 1970 would overflow.
    fn align<T>(&self, lines: &mut [Read<T>]) {
        let mut origins = vec![i64::MAX; self.all.len()];
        for read in &*lines {
            let (host, stamp) = (&self.all[read.host], read.line.timestamp_ns);
            let absolute = Some(stamp).filter(|stamp| *stamp >= ABSOLUTE_NS);
            let origin = &mut origins[host.session];
            *origin = absolute.or(host.began).unwrap_or(i64::MAX).min(*origin);
        }
        for read in lines {
            let (host, stamp) = (&self.all[read.host], read.line.timestamp_ns);
            let origin = origins[host.session];
            let nanoseconds = match host.began {
                _ if stamp >= ABSOLUTE_NS => stamp.saturating_sub(origin),
                Some(began) => began.saturating_sub(origin).saturating_add(stamp),
                None => stamp,
            };
            read.shift = nanoseconds.saturating_mul(1000);
        }
    }
}

/// Hosts are of one profile if they are different, and were recorded at the same time.
fn number_sessions(all: &mut [Host]) {
    let mut hosts: Vec<_> = all.iter_mut().collect();
    hosts.sort_by_key(|host| host.began);
    let (mut session, mut names, mut ended) = (0, HashSet::default(), None);
    for host in hosts {
        let is_later = host
            .began
            .zip(ended)
            .is_some_and(|(began, ended)| began > ended);
        if is_later || names.contains(&host.name) {
            (session, ended) = (session + 1, None);
            names.clear();
        }
        names.insert(host.name.clone());
        (host.session, ended) = (session, ended.max(host.ended));
    }
}

/// The profiler names a file after its host.
fn stem(path: Option<&Path>) -> String {
    let name = path.and_then(Path::file_name).unwrap_or_default();
    let name = name.to_string_lossy();
    name.split(".xplane.pb").next().unwrap_or_default().into()
}
