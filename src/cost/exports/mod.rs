//! A graph in other forms.

mod columns;
mod message;
mod tables;
mod timeline;
