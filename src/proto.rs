//! The structs that prost generates from `protos/`, and the tables that describe them.
//!
//! `tensorflow.CostGraphDef.Node` is `CostGraphDefNode`. Floats are held as their bits.

use crate::schema::{
    EnumType, Field, File, Kind, Label, MessageType, Oneof, bit, positions_by_bit,
};
use crate::tree::{Codec, Described, InOrder, List, Map, place};
use crate::wire::Fault;

include!(concat!(env!("OUT_DIR"), "/structs.rs"));
include!(concat!(env!("OUT_DIR"), "/tables.rs"));
