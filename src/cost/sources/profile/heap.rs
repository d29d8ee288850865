//! The memory that XLA plans for a program, counted as xprof's memory viewer counts it.

use foldhash::HashMap;

use crate::cost::model::Row;
use crate::cost::model::trace::{Entry, Ledger};
use crate::interrupt;
use crate::proto::{XlaBufferAssignmentProto, XlaHeapSimulatorTrace};

/// The device's main memory. Other colours are caches, and memory of the host.
const MAIN_MEMORY: i64 = 0;
const ALLOC: i32 = 0;
const FREE: i32 = 1;

pub struct Heap {
    /// Parameters, constants and results, which are held throughout.
    held: i128,
    /// The temporary buffers. A node is a position among the program's instructions.
    entries: Vec<Entry>,
}

#[derive(Clone, Copy)]
struct Buffer {
    size: i64,
    instruction: u32,
    is_main: bool,
    is_temporary: bool,
    /// The buffer whose memory it shares, or its own id.
    owner: i64,
    users: i64,
}

impl Heap {
    /// `position` finds an instruction by its id.
    pub fn read(proto: &XlaBufferAssignmentProto, position: impl Fn(i64) -> u32) -> Option<Self> {
        let mut buffers = HashMap::default();
        proto.logical_buffers.for_each(|buffer| {
            interrupt::check_at(buffers.len());
            let read = Buffer {
                size: buffer.size.max(0),
                instruction: position(buffer.defined_at.decoded().instruction_id),
                is_main: buffer.color == MAIN_MEMORY,
                is_temporary: false,
                owner: buffer.id,
                users: 0,
            };
            buffers.insert(buffer.id, read);
        });
        let mut held = 0;
        proto.buffer_allocations.for_each(|allocation| {
            let is_held = allocation.is_thread_local
                || allocation.is_entry_computation_parameter
                || allocation.is_constant
                || allocation.maybe_live_out;
            let (is_main, mut is_used) = (allocation.color == MAIN_MEMORY, false);
            allocation.assigned.for_each(|assigned| {
                if let Some(buffer) = buffers.get_mut(&assigned.logical_buffer_id) {
                    buffer.is_temporary = is_main && !is_held;
                    is_used |= buffer.size > 0;
                }
            });
            // What is local to a thread lies on its stack.
            if is_main && is_held && is_used && !allocation.is_thread_local {
                held += i128::from(allocation.size.max(0));
            }
        });
        // The trace of the temporary allocation or, without one, the longest in main memory.
        let fitness = |trace: &XlaHeapSimulatorTrace| {
            let touched =
                || (trace.events.decoded()).filter_map(|event| buffers.get(&event.buffer_id));
            let is_temporary = touched().next().is_some_and(|first| first.is_temporary);
            (
                is_temporary,
                touched().filter(|buffer| buffer.is_main).count(),
            )
        };
        let traces = proto.heap_simulator_traces.decoded();
        let traces = traces.map(|trace| (fitness(&trace), trace));
        let best = traces
            .filter(|((_, count), _)| *count > 0)
            .max_by_key(|(fitness, _)| *fitness);
        let entries = best.map_or_else(Vec::new, |(_, trace)| replay(&trace, buffers));
        (!proto.buffer_allocations.is_empty()).then_some(Self { held, entries })
    }

    /// For a copy of the program whose first instruction is the row `first`.
    pub fn ledger(&self, device: String, first: Row) -> Ledger {
        let placed = |entry: &Entry| Entry {
            node: first.saturating_add(entry.node),
            ..*entry
        };
        Ledger {
            device,
            entries: self.entries.iter().map(placed).collect(),
            is_timed: false,
            peak: Some(self.held + Entry::highest(&self.entries).0),
        }
    }
}

/// Memory is taken by the first of the buffers that share it, and freed with the last.
fn replay(trace: &XlaHeapSimulatorTrace, mut buffers: HashMap<i64, Buffer>) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (event, count) in trace.events.decoded().zip(0..) {
        interrupt::check_at(count);
        let Some(buffer) = buffers.get(&event.buffer_id).copied() else {
            continue;
        };
        let owner = match (event.kind, buffers.get(&event.share_with_canonical_id)) {
            (ALLOC | FREE, _) => buffer.owner,
            (_, Some(shared)) => shared.owner,
            (_, None) => continue,
        };
        buffers.insert(event.buffer_id, Buffer { owner, ..buffer });
        let memory = buffers.get_mut(&owner).expect("the id of a buffer");
        memory.users += if event.kind == FREE { -1 } else { 1 };
        let bytes = match (event.kind, memory.users) {
            (FREE, 0) => -memory.size,
            (FREE, _) | (_, 2..) => continue,
            _ => {
                memory.instruction = buffer.instruction;
                memory.size
            }
        };
        let (time, node) = (0, memory.instruction);
        entries.push(Entry { time, bytes, node });
    }
    entries
}
