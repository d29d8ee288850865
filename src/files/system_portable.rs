//! The functions of `system.rs`, for a system that is no Unix.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Read};
use std::path::Path;

pub fn open_special(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    options.open(path)
}

pub fn when_ready(
    file: &File,
    _writing: bool,
    mut transfer: impl FnMut(&File) -> io::Result<usize>,
) -> io::Result<usize> {
    transfer(file)
}

/// Files are read in order, and without `fork` nothing else moves their position.
pub fn read_at(mut file: &File, buffer: &mut [u8], _position: u64) -> io::Result<usize> {
    file.read(buffer)
}

/// Reads nothing, which leaves all to the caller's own loop.
pub fn read_start(_: &File, _: &mut Vec<u8>, _size: usize, _threads: usize) -> io::Result<()> {
    Ok(())
}

pub fn already_open(_: &Path, _: &Metadata) -> io::Result<Option<File>> {
    Ok(None)
}

pub fn create_like(path: &Path, _old: Option<&Metadata>) -> io::Result<File> {
    File::create_new(path)
}
