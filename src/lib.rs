//! A fast codec for TensorFlow's protobuf messages. `docs/architecture.md` is the map.
#![cfg_attr(all(alloc_error_hook, feature = "python"), feature(alloc_error_hook))]

pub mod columns;
pub mod compression;
pub mod cost;
pub mod files;
mod fork;
#[cfg_attr(not(feature = "python"), allow(dead_code, unused_imports))]
mod interrupt;
pub mod json;
pub mod profile;
pub mod proto;
pub mod records;
pub mod reflect;
pub mod schema;
#[cfg_attr(not(feature = "python"), allow(dead_code, unused_imports))]
mod syntax;
pub mod text;
#[cfg_attr(not(feature = "python"), allow(dead_code, unused_imports))]
mod threads;
pub mod tree;
pub mod wire;

#[cfg(feature = "python")]
mod py;
