//! What files need from Unix that the standard library lacks.
#![allow(unsafe_code)]

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, RawFd};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, fchown};
use std::path::Path;
use std::thread;

use crate::interrupt::{self, PERIOD, Worker};

/// What one call reads of a large file: a few milliseconds' worth from memory.
const STEP: usize = 8 << 20;

/// Opens a pipe or a device. A plain `open` would wait for the other end, deaf to Ctrl-C.
pub fn open_special(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.custom_flags(libc::O_NONBLOCK);
    loop {
        match options.open(path) {
            Err(error)
                if error.raw_os_error() == Some(libc::ENXIO)
                    && path.metadata()?.file_type().is_fifo() =>
            {
                interrupt::check();
                thread::sleep(PERIOD / 20);
            }
            opened => return opened,
        }
    }
}

/// Does `transfer` once a pipe or a device is ready for it.
pub fn when_ready(
    file: &File,
    writing: bool,
    mut transfer: impl FnMut(&File) -> io::Result<usize>,
) -> io::Result<usize> {
    let mut wanted = libc::pollfd {
        fd: file.as_raw_fd(),
        events: if writing { libc::POLLOUT } else { libc::POLLIN },
        revents: 0,
    };
    loop {
        interrupt::check();
        // SAFETY: the pointer is to one `pollfd`, as the count says.
        let result = match unsafe { libc::poll(&mut wanted, 1, PERIOD.as_millis() as _) } {
            0 => continue,
            1 => transfer(file),
            _ => Err(io::Error::last_os_error()),
        };
        match result.as_ref().map_err(io::Error::kind) {
            Err(ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
            _ => return result,
        }
    }
}

pub fn read_at(file: &File, buffer: &mut [u8], position: u64) -> io::Result<usize> {
    file.read_at(buffer, position)
}

/// Fills the empty `bytes` with the first `size` bytes of a regular file, on up to `threads`.
/// Leaves it empty if the file turns out shorter.
pub fn read_start(file: &File, bytes: &mut Vec<u8>, size: usize, threads: usize) -> io::Result<()> {
    let room = &mut bytes.spare_capacity_mut()[..size];
    prefer_huge_pages(room);
    let share = size.div_ceil(threads).max(STEP);
    let filled = thread::scope(|scope| {
        let (first, rest) = room.split_at_mut(share.min(size));
        let start = |(part, offset)| Worker::spawn(scope, move || fill(file, part, offset));
        let parts = rest.chunks_mut(share).zip((share..).step_by(share));
        let Ok(workers) = parts.map(start).collect::<io::Result<Vec<_>>>() else {
            return Ok(false);
        };
        let filled = fill(file, first, 0)?;
        (workers.into_iter()).try_fold(filled, |all, worker| io::Result::Ok(worker.join()? && all))
    })?;
    if filled {
        // SAFETY: the parts cover these bytes, and each was filled.
        unsafe { bytes.set_len(size) };
    }
    Ok(())
}

/// False if the file ends first.
fn fill(file: &File, mut room: &mut [MaybeUninit<u8>], mut offset: usize) -> io::Result<bool> {
    while !room.is_empty() {
        interrupt::check();
        let (start, len) = (room.as_mut_ptr().cast(), room.len().min(STEP));
        // SAFETY: writes at most `len` bytes, which `room` has.
        match unsafe { libc::pread(file.as_raw_fd(), start, len, offset as _) } {
            0 => return Ok(false),
            -1 => match io::Error::last_os_error() {
                error if error.kind() == ErrorKind::Interrupted => {}
                error => return Err(error),
            },
            count => (room, offset) = (&mut room[count as usize..], offset + count as usize),
        }
    }
    Ok(true)
}

/// With small pages, most of the time of a large read goes into page faults.
fn prefer_huge_pages(room: &mut [MaybeUninit<u8>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = room.as_ptr().align_offset(HUGE_PAGE);
    #[cfg(target_os = "linux")]
    if let Some(aligned) = room.get_mut(skipped..) {
        let len = aligned.len() / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is ours, and the advice changes no contents.
        unsafe { libc::madvise(aligned.as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

/// The open file that `path` stands for: one behind a descriptor's link, such as `/dev/fd/3`, or
/// the standard output or error under any name. Replacing it would lose what else is written there.
pub fn already_open(path: &Path, file: &Metadata) -> io::Result<Option<File>> {
    let linked = super::target::links(path).find_map(|link| {
        let number: RawFd = link.file_name()?.to_str()?.parse().ok()?;
        let folder = fs::canonicalize(link.parent()?).ok()?;
        let lists_descriptors = folder.starts_with("/proc") || folder.starts_with("/dev");
        (lists_descriptors && folder.ends_with("fd")).then_some(number)
    });
    let is_same = |open: &File| {
        (open.metadata()).is_ok_and(|open| (open.dev(), open.ino()) == (file.dev(), file.ino()))
    };
    let numbers = linked.into_iter().chain([1, 2]);
    match numbers.filter_map(duplicate_writable).find(is_same) {
        // It is another process's, or is open only for reading.
        None if linked.is_some() && file.is_file() => {
            File::options().append(true).open(path).map(Some)
        }
        found => Ok(found),
    }
}

fn duplicate_writable(number: RawFd) -> Option<File> {
    // SAFETY: `fcntl` takes any number, and the copy is a new descriptor that nothing else owns.
    unsafe {
        let copy = libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3);
        let file = (copy >= 0).then(|| File::from_raw_fd(copy))?;
        (libc::fcntl(copy, libc::F_GETFL) & libc::O_ACCMODE != libc::O_RDONLY).then_some(file)
    }
}

/// Creates the file that will replace `old`, with its mode and owner as far as the system allows.
pub fn create_like(path: &Path, old: Option<&Metadata>) -> io::Result<File> {
    // A private file's successor is private from the start.
    let mode = old.map_or(0o666, |old| old.mode() & 0o700);
    let file = File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)?;
    if let Some(old) = old {
        let _ = fchown(&file, None, Some(old.gid()));
        let _ = fchown(&file, Some(old.uid()), None);
        let _ = file.set_permissions(old.permissions());
    }
    Ok(file)
}
