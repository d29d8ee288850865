//! Which types binary input resembles most, and how much resemblance is enough.

use super::Type;
use super::known::{every_type, saved_types, wins_tie};
use super::resemblance::Resemblance;
use crate::proto::{TensorProto, TensorShapeProtoDim};
use crate::schema::Kind;
use crate::tree::{self, Described};
use crate::wire::{self, Record, Span};

/// Types are compared on few records first, and on many only if that leaves the matter open.
const BUDGETS: [usize; 4] = [50, 300, 3000, LONGEST];
const LONGEST: usize = 100_000;
/// Past this doubt, a type is out of the question.
const MAX_DOUBT: u32 = 40;
/// The evidence that a type needs when nobody asked for it: about five fields of the right kinds.
pub const ENOUGH: u32 = 9;
/// The same, once the input has failed as another type: a mix-up is then likely.
pub const ENOUGH_FOR_A_MIX_UP: u32 = 7;
/// And what it needs on top for each point of doubt.
const PER_DOUBT: u32 = 5;
/// The evidence that the usual types of records need: a feature's name and its list.
pub const ENOUGH_FOR_A_RECORD: u32 = 7;
/// What repetition adds to the evidence for a choice.
const FOR_REPETITION: u32 = 2;
/// The evidence that will do for input that has no room for more: three small fields.
const ENOUGH_WHEN_TINY: u32 = 6;

/// Whether input of few different fields still shows a type that explains all of it: it repeats
/// them consistently, or is so short that every byte is evidence. Never enough for an accusation.
pub fn is_flawless_and_telling(resemblance: &Resemblance, bytes: &[u8]) -> bool {
    let evidence = resemblance.evidence;
    let repeats = resemblance.repeats && evidence + FOR_REPETITION >= ENOUGH;
    let is_tiny = evidence >= ENOUGH_WHEN_TINY && evidence as usize >= bytes.len();
    resemblance.doubt == 0 && (repeats || is_tiny)
}

pub fn is_convincing(resemblance: &Resemblance) -> bool {
    has_evidence(resemblance, ENOUGH)
}

pub fn has_evidence(resemblance: &Resemblance, enough: u32) -> bool {
    resemblance.evidence >= enough + PER_DOUBT * resemblance.doubt
}

/// A tensor has few fields, but it is good evidence if values of its dtype fill its shape.
pub fn is_filled_tensor(ty: Type, bytes: &[u8], options: tree::Options) -> bool {
    let is_filled = |tensor: &TensorProto| {
        let shape = tensor.tensor_shape.decoded();
        let multiply =
            |count: usize, dim: TensorShapeProtoDim| count.checked_mul(dim.size.try_into().ok()?);
        let count = shape
            .dim
            .decoded()
            .try_fold(1, multiply)
            .filter(|count| *count > 0);
        let dtypes = ty.field(1).and_then(|dtype| dtype.enumeration);
        let Some(dtype) = dtypes.and_then(|dtypes| dtypes.name_of(tensor.dtype)) else {
            return false;
        };
        let (listed, size) = values_and_size(tensor, dtype);
        // TensorFlow writes a constant that is the same throughout as one value.
        let fills = |count: usize| match tensor.tensor_content.len() {
            0 => listed == count || listed == 1,
            packed => count.checked_mul(size) == Some(packed),
        };
        tensor.dtype != 0 && tensor.tensor_shape.span().is_some() && count.is_some_and(fills)
    };
    ty == TensorProto::descriptor()
        && tree::validate(ty, bytes, options).is_ok()
        && Span::scoped(bytes, |span| tree::with_decoded(span, is_filled))
}

/// How many values the list for `dtype` holds, and the bytes that one takes in `tensor_content`.
fn values_and_size(tensor: &TensorProto, dtype: &str) -> (usize, usize) {
    let integers = || tensor.int_val.count(Kind::Int32);
    match dtype.trim_start_matches("DT_") {
        "FLOAT" => (tensor.float_val.count(Kind::Float), 4),
        "DOUBLE" => (tensor.double_val.count(Kind::Double), 8),
        "HALF" | "BFLOAT16" => (tensor.half_val.count(Kind::Int32), 2),
        "COMPLEX64" => (tensor.scomplex_val.count(Kind::Float) / 2, 8),
        "COMPLEX128" => (tensor.dcomplex_val.count(Kind::Double) / 2, 16),
        "INT64" => (tensor.int64_val.count(Kind::Int64), 8),
        "UINT64" => (tensor.uint64_val.count(Kind::Uint64), 8),
        "UINT32" => (tensor.uint32_val.count(Kind::Uint32), 4),
        "INT32" | "QINT32" => (integers(), 4),
        "INT16" | "UINT16" | "QINT16" | "QUINT16" => (integers(), 2),
        "BOOL" => (tensor.bool_val.count(Kind::Bool), 1),
        "STRING" => (tensor.string_val.len(), 0),
        "RESOURCE" => (tensor.resource_handle_val.len(), 0),
        "VARIANT" => (tensor.variant_val.len(), 0),
        reference if reference.ends_with("_REF") => (0, 0),
        small if small.starts_with("FLOAT") => (tensor.float8_val.len(), 1),
        _ => (integers(), 1),
    }
}

/// The other types, of those that nobody saves, that explain the input at least as well as `best`.
pub fn rivals(bytes: &[u8], best: &Resemblance) -> Vec<Resemblance> {
    // Most types fail on the first records, which is cheaper to see from here.
    let first: Vec<_> = wire::records(bytes).take(4).collect();
    let declares = |ty: Type, record: &Record| {
        ty.field(record.number)
            .is_some_and(|field| field.accepts(record.wire_type))
    };
    let starts_well = |ty: Type| best.doubt > 0 || first.iter().all(|record| declares(ty, record));
    let (saved, mut tied) = (saved_types(), Vec::new());
    let mut open: Vec<_> = every_type()
        .filter(|ty| starts_well(ty) && !saved.contains(ty))
        .collect();
    for budget in BUDGETS {
        let best = Resemblance::of(best.ty, bytes, budget, MAX_DOUBT);
        let measured = open
            .iter()
            .map(|ty| Resemblance::of(ty, bytes, budget, best.doubt));
        tied = measured
            .filter(|rival| rival.doubt <= best.doubt && rival.score() >= best.score())
            .collect();
        open = tied.iter().map(|rival| rival.ty).collect();
        if !best.is_partial || tied.is_empty() || budget == LONGEST {
            tied.retain(|rival| rival.score() > best.score() || !wins_tie(best.ty, rival.ty));
            break;
        }
    }
    tied
}

/// The plausible ones of `types` that share the highest score, in their order.
pub fn closest(bytes: &[u8], types: &[Type]) -> Vec<Resemblance> {
    let (mut open, mut tied) = (types.to_vec(), Vec::new());
    for budget in BUDGETS {
        let mut max_doubt = MAX_DOUBT;
        tied.clear();
        for ty in &open {
            let one = Resemblance::of(ty, bytes, budget, max_doubt);
            // Once a type fits well, one that fits far worse need not be followed to its end.
            if one.evidence >= 2 * ENOUGH && is_convincing(&one) {
                max_doubt = max_doubt.min(one.doubt + ENOUGH / 2);
            }
            tied.push(one);
        }
        tied.retain(|one| one.doubt <= MAX_DOUBT);
        tied.retain(|one| one.is_plausible() || one.doubt == 0 && one.paths > 0);
        let is_partial = tied.iter().any(|one| one.is_partial);
        let best = tied.iter().map(Resemblance::score).max();
        let is_in_reach =
            |one: &&Resemblance| one.doubt == 0 || Some(one.score() + i64::from(ENOUGH)) >= best;
        open = tied.iter().filter(is_in_reach).map(|one| one.ty).collect();
        tied.retain(|one| Some(one.score()) == best);
        if !is_partial || matches!(&*tied, [one] if is_convincing(one)) {
            break;
        }
    }
    tied
}

/// The resemblance on the longest look.
pub fn at_length(ty: Type, bytes: &[u8]) -> Resemblance {
    Resemblance::of(ty, bytes, LONGEST, MAX_DOUBT)
}
