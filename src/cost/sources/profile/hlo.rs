//! An XLA program, from the `HloProto` that a profile embeds.

use foldhash::HashMap;

use super::heap::Heap;
use super::shapes::{Tensor, tensors};
use crate::cost::model::wiring::Wires;
use crate::cost::model::{NONE, Row};
use crate::interrupt;
use crate::proto::{XlaHloComputationProto, XlaHloInstructionProto, XlaHloProto};
use crate::schema::Kind;
use crate::tree::{self, Described, Numbers, decode};
use crate::wire::Span;

/// The instructions that can run as ops: those of the entry computation, and of its loops, branches
/// and calls. They are known by their positions here, and a caller comes before what it calls.
#[derive(Default)]
pub struct Program {
    pub instructions: Vec<Instruction>,
    /// The entry computation first.
    bodies: Vec<Body>,
    pub heap: Option<Heap>,
}

pub struct Instruction {
    pub name: String,
    pub opcode: String,
    /// The framework's name for it, or nothing.
    pub scope: String,
    /// The instruction that runs its computation, or [`NONE`].
    pub caller: u32,
    operands: Vec<u32>,
    controls: Vec<u32>,
    /// Which output of its operand it reads.
    port: i32,
    tensors: Vec<Tensor>,
    /// Positions in `Program::bodies`. A `while` has its body first, then its condition.
    bodies: Vec<usize>,
}

struct Body {
    /// The instructions that have no operands.
    sources: Vec<u32>,
    root: u32,
}

fn ids(numbers: &Numbers) -> Vec<i64> {
    numbers.iter(Kind::Int64).map(|id| id as i64).collect()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

impl Program {
    /// `None` if the bytes are no `HloProto`.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        tree::validate(XlaHloProto::descriptor(), bytes, tree::Options::default()).ok()?;
        let program = Span::scoped(bytes, |span| Self::decode(&decode(span)));
        Some(program).filter(|program| !program.instructions.is_empty())
    }

    fn decode(proto: &XlaHloProto) -> Self {
        let module = proto.hlo_module.decoded();
        let computations = module.computations.decoded();
        // Each is taken out when it is read, so none is read twice.
        let mut unread: HashMap<_, _> = computations.map(|body| (body.id, body)).collect();
        let (mut program, mut by_id) = (Self::default(), HashMap::default());
        let mut queue = Vec::from_iter(unread.remove(&module.entry_computation_id).zip(Some(NONE)));
        while let Some((computation, caller)) = queue.get_mut(program.bodies.len()) {
            let (computation, caller) = (std::mem::take(computation), *caller);
            let (first, mut references) = (program.instructions.len(), Vec::new());
            let mut own = HashMap::default();
            computation.instructions.for_each(|proto| {
                interrupt::check_at(program.instructions.len());
                let position = program.instructions.len() as u32;
                let mut instruction = Instruction::new(proto, caller);
                for id in ids(&proto.called_computation_ids) {
                    match instruction.opcode.as_str() {
                        "while" | "conditional" | "call" | "async-start" => {
                            let Some(body) = unread.remove(&id) else {
                                continue;
                            };
                            instruction.bodies.push(queue.len());
                            queue.push((body, position));
                        }
                        "fusion" if instruction.scope.is_empty() => {
                            instruction.scope =
                                unread.remove(&id).map(last_scope).unwrap_or_default();
                        }
                        _ => {}
                    }
                }
                own.insert(proto.id, position);
                references.push([ids(&proto.operand_ids), ids(&proto.control_predecessor_ids)]);
                program.instructions.push(instruction);
            });
            // Some versions of XLA refer to an instruction by the low half of its id.
            let high = computation.id.wrapping_shl(32);
            let find = |id: i64| *own.get(&id).or(own.get(&(high | id))).unwrap_or(&NONE);
            let mut sources = Vec::new();
            for ([operands, controls], position) in references.into_iter().zip(first..) {
                sources.extend(operands.is_empty().then_some(position as u32));
                let instruction = &mut program.instructions[position];
                instruction.operands = operands.into_iter().map(find).collect();
                instruction.controls = controls.into_iter().map(find).collect();
            }
            let root = find(computation.root_id);
            program.bodies.push(Body { sources, root });
            by_id.extend(own);
        }
        let assignment = proto.buffer_assignment.decoded();
        program.heap = Heap::read(&assignment, |id| *by_id.get(&id).unwrap_or(&NONE));
        program
    }

    /// Where the program starts and ends.
    pub fn ends(&self) -> (&[u32], Vec<u32>) {
        let entry = &self.bodies[0];
        (&entry.sources, self.finishers(entry.root))
    }

    /// The instruction, and the last ones of what it calls. An op that contains others ends after
    /// they have started, so a chain can only pass from them straight to its readers.
    pub fn finishers(&self, position: u32) -> Vec<u32> {
        let (mut all, mut next) = (vec![position], 0);
        while let Some(position) = all.get(next) {
            let callers = self.instructions.get(*position as usize);
            let bodies = callers.iter().flat_map(|caller| &caller.bodies);
            all.extend(bodies.map(|body| self.bodies[*body].root));
            next += 1;
        }
        all.retain(|position| *position != NONE);
        all
    }

    /// Adds the edges and outputs of a copy whose first instruction is the row `first`.
    pub fn wire(&self, first: Row, wires: &mut Wires) {
        let row = |position: u32| first.saturating_add(position);
        let has_bodies = |position: &&u32| {
            let instruction = self.instructions.get(**position as usize);
            instruction.is_some_and(|instruction| !instruction.bodies.is_empty())
        };
        for (instruction, target) in self.instructions.iter().zip(first..) {
            interrupt::check_at(target as usize);
            for operand in &instruction.operands {
                wires.input(target, row(*operand), instruction.port, false);
            }
            for control in &instruction.controls {
                wires.control(target, row(*control));
            }
            let awaited = instruction.operands.iter().chain(&instruction.controls);
            for caller in awaited.filter(has_bodies) {
                for last in &self.finishers(*caller)[1..] {
                    wires.control(target, row(*last));
                }
            }
            if let Some(giver) = self.earlier_iteration(instruction) {
                let givers = self.finishers(giver).into_iter().map(row);
                for giver in givers.filter(|giver| *giver != target) {
                    wires.input(target, giver, -1, true);
                }
            }
            for tensor in &instruction.tensors {
                wires.output(target, tensor.output, &tensor.shape);
            }
            self.wire_bodies(instruction, first, wires);
        }
    }

    /// A body starts when its caller could. That of a loop also waits for the condition.
    fn wire_bodies(&self, caller: &Instruction, first: Row, wires: &mut Wires) {
        if caller.bodies.is_empty() {
            return;
        }
        let awaited = caller.operands.iter().chain(&caller.controls);
        let mut before: Vec<_> = awaited.flat_map(|source| self.finishers(*source)).collect();
        for body in caller.bodies.iter().rev().map(|body| &self.bodies[*body]) {
            for target in body.sources.iter().map(|position| first + position) {
                (before.iter()).for_each(|source| wires.control(target, first + source));
            }
            if caller.opcode == "while" {
                before = self.finishers(body.root);
            }
        }
    }

    /// If `reader` reads a loop's variables, what gave them in the iteration before.
    ///
    /// It goes by element. Through the tuples, any op could follow any other of its own iteration.
    fn earlier_iteration(&self, reader: &Instruction) -> Option<u32> {
        let at = |position: &u32| self.instructions.get(*position as usize);
        let caller = at(&reader.caller).filter(|caller| caller.opcode == "while")?;
        let mut operands = reader.operands.iter().filter_map(at);
        operands.find(|operand| operand.opcode == "parameter")?;
        let position = self.bodies[caller.bodies[0]].root;
        let root = at(&position)?;
        match (reader.opcode.as_str(), root.opcode.as_str()) {
            ("get-tuple-element", "tuple") => root.operands.get(reader.port as usize).copied(),
            _ => Some(position),
        }
    }
}

impl Instruction {
    fn new(proto: &XlaHloInstructionProto, caller: u32) -> Self {
        Self {
            name: text(&proto.name),
            opcode: text(&proto.opcode),
            // A parameter has its variable's name there.
            scope: match &*proto.opcode {
                b"parameter" => String::new(),
                _ => text(&proto.metadata.decoded().op_name),
            },
            caller,
            operands: Vec::new(),
            controls: Vec::new(),
            port: i32::try_from(proto.tuple_index).unwrap_or(-1),
            tensors: tensors(&proto.shape.decoded(), &proto.opcode),
            bodies: Vec::new(),
        }
    }
}

/// Some fusions have no name of the framework's, though what they hold has.
fn last_scope(fused: XlaHloComputationProto) -> String {
    let mut scope = String::new();
    fused.instructions.for_each(|instruction| {
        let own = instruction.metadata.decoded().op_name;
        if !own.is_empty() && *instruction.opcode != *b"parameter" {
            scope = text(&own);
        }
    });
    scope
}
