//! An instruction's shape, as the outputs of a node.

use crate::cost::model::wiring::Output;
use crate::proto::{TensorShapeProto, TensorShapeProtoDim, XlaShapeProto};
use crate::reflect::Draft;
use crate::schema::{EnumType, Kind};
use crate::tree::Described;

pub struct Tensor {
    pub output: Output,
    /// An encoded `TensorShapeProto`.
    pub shape: Vec<u8>,
}

/// XLA's name for an element type, TensorFlow's, and its bits.
const TYPES: [(&str, &str, i64); 30] = [
    ("F32", "DT_FLOAT", 32),
    ("BF16", "DT_BFLOAT16", 16),
    ("F16", "DT_HALF", 16),
    ("F64", "DT_DOUBLE", 64),
    ("PRED", "DT_BOOL", 8),
    ("S2", "DT_INT2", 2),
    ("S4", "DT_INT4", 4),
    ("S8", "DT_INT8", 8),
    ("S16", "DT_INT16", 16),
    ("S32", "DT_INT32", 32),
    ("S64", "DT_INT64", 64),
    ("U2", "DT_UINT2", 2),
    ("U4", "DT_UINT4", 4),
    ("U8", "DT_UINT8", 8),
    ("U16", "DT_UINT16", 16),
    ("U32", "DT_UINT32", 32),
    ("U64", "DT_UINT64", 64),
    ("C64", "DT_COMPLEX64", 64),
    ("C128", "DT_COMPLEX128", 128),
    ("F8E5M2", "DT_FLOAT8_E5M2", 8),
    ("F8E4M3FN", "DT_FLOAT8_E4M3FN", 8),
    ("F8E4M3FNUZ", "DT_FLOAT8_E4M3FNUZ", 8),
    ("F8E4M3B11FNUZ", "DT_FLOAT8_E4M3B11FNUZ", 8),
    ("F8E5M2FNUZ", "DT_FLOAT8_E5M2FNUZ", 8),
    ("F4E2M1FN", "DT_FLOAT4_E2M1FN", 4),
    ("F8E4M3", "", 8),
    ("F8E3M4", "", 8),
    ("F8E8M0FNU", "", 8),
    ("TOKEN", "", 0),
    ("TUPLE", "", -1),
];

/// An output for each element of a tuple, or else one.
pub fn tensors(shape: &XlaShapeProto, opcode: &[u8]) -> Vec<Tensor> {
    let mut tensors = Vec::new();
    (shape.tuple_shapes).for_each(|element| tensors.push(tensor(element)));
    if tensors.is_empty() {
        tensors.push(tensor(shape));
    }
    for (tensor, port) in tensors.iter_mut().zip(0..) {
        tensor.output.alias_input_port = match opcode {
            b"tuple" if !shape.tuple_shapes.is_empty() => port,
            b"get-tuple-element" | b"bitcast" => 0,
            _ => -1,
        };
    }
    tensors
}

/// The size leaves out a TPU's padding. That of a tuple inside a tuple is unknown.
fn tensor(shape: &XlaShapeProto) -> Tensor {
    let enumeration = |name| EnumType::find(name).expect("in the schema");
    let element = enumeration("xla.PrimitiveType").name_of(shape.element_type);
    let known = TYPES.iter().find(|(name, ..)| Some(*name) == element);
    let (dtype, bits) = known.map_or(("", -1), |(_, dtype, bits)| (*dtype, *bits));
    let dimensions = || shape.dimensions.iter(Kind::Int64).map(|size| size as i64);
    let product = |bits: i64, size: i64| bits.checked_mul(size).filter(|_| size >= 0);
    let total = dimensions().try_fold(bits, product).filter(|_| bits >= 0);

    let dim = &TensorShapeProto::descriptor().fields[0];
    let mut draft = Draft::default();
    for size in dimensions() {
        let mark = draft.open(dim);
        draft.number(&TensorShapeProtoDim::descriptor().fields[0], size as u64);
        draft.close(mark);
    }
    Tensor {
        output: Output {
            size: total.map_or(-1, |bits| (bits as u64).div_ceil(8) as i64),
            alias_input_port: -1,
            dtype: enumeration("tensorflow.DataType")
                .number_of(dtype)
                .unwrap_or(0),
            has_shape: bits > 0,
        },
        shape: (draft.finish(TensorShapeProto::descriptor(), true)).unwrap_or_default(),
    }
}
