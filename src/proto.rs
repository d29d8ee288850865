//! The structs that prost generates from `protos/`, and the tables that describe them.
//!
//! `tensorflow.CostGraphDef.Node` is `CostGraphDefNode`. Floats are held as their bits.
#![allow(unsafe_code, reason = "the tables vouch for the layout of the structs")]

use crate::schema::{
    EnumType, Field, File, Kind, Label, MessageType, Oneof, bit, positions_by_bit,
};
use crate::tree::{Codec, Described, InOrder, List, Map, Step, place};

include!(concat!(env!("OUT_DIR"), "/structs.rs"));
include!(concat!(env!("OUT_DIR"), "/tables.rs"));

impl EnumType {
    pub fn find(full_name: &str) -> Option<&'static Self> {
        let found = ENUMS.binary_search_by_key(&full_name, |ty| ty.full_name);
        found.ok().map(|index| ENUMS[index])
    }
}

impl MessageType {
    pub fn find(full_name: &str) -> Option<&'static Self> {
        let found = MESSAGES.binary_search_by_key(&full_name, |ty| ty.full_name);
        found.ok().map(|index| MESSAGES[index])
    }
}
