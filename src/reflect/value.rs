//! Scalars, interpreted by their field's kind.

use crate::schema::Kind;
use crate::wire::Scalar;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    Bool(bool),
    Int(i64),
    Uint(u64),
    Float(f32),
    Double(f64),
    Enum(i32),
    /// Valid UTF-8, except in a field of a proto2 file.
    String(&'a [u8]),
    Bytes(&'a [u8]),
}

impl<'a> Value<'a> {
    #[inline]
    pub fn new(kind: Kind, scalar: Scalar<&'a [u8]>) -> Self {
        match (scalar, kind) {
            (Scalar::Bytes(bytes), Kind::String) => Self::String(bytes),
            (Scalar::Bytes(bytes), _) => Self::Bytes(bytes),
            (Scalar::Number(bits), Kind::Bool) => Self::Bool(bits != 0),
            (Scalar::Number(bits), Kind::Float) => Self::Float(f32::from_bits(bits as u32)),
            (Scalar::Number(bits), Kind::Double) => Self::Double(f64::from_bits(bits)),
            (Scalar::Number(bits), Kind::Enum) => Self::Enum(bits as i32),
            (Scalar::Number(bits), _) if kind.is_signed() => Self::Int(bits as i64),
            (Scalar::Number(bits), _) => Self::Uint(bits),
        }
    }
}

impl Kind {
    /// The stored form of an integer or an enum number, if it is in this kind's range.
    #[inline]
    pub fn integer(self, value: i128) -> Option<u64> {
        let fits = match (self.width(), self.is_signed()) {
            (4, true) => i32::try_from(value).is_ok(),
            (4, false) => u32::try_from(value).is_ok(),
            (_, true) => i64::try_from(value).is_ok(),
            (_, false) => u64::try_from(value).is_ok(),
        };
        fits.then_some(value as u64)
    }
}
