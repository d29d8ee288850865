//! Scalar values as they are stored, and how each kind maps to the wire.

use super::reader::WireType;
use super::span::Span;

/// A field's declared type, numbered as in `descriptor.proto`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Double = 1,
    Float = 2,
    Int64 = 3,
    Uint64 = 4,
    Int32 = 5,
    Fixed64 = 6,
    Fixed32 = 7,
    Bool = 8,
    /// Valid UTF-8, except in proto2 files.
    String = 9,
    Message = 11,
    Bytes = 12,
    Uint32 = 13,
    Enum = 14,
    Sfixed32 = 15,
    Sfixed64 = 16,
    Sint32 = 17,
    Sint64 = 18,
}

/// A value without its kind. Signed numbers are sign-extended; floats are their bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar<B = Span> {
    Number(u64),
    Bytes(B),
}

impl Scalar {
    #[inline]
    pub fn zero(kind: Kind) -> Self {
        if kind.is_number() {
            Self::Number(0)
        } else {
            Self::Bytes(Span::EMPTY)
        }
    }

    #[inline]
    pub fn borrowed(&self) -> Scalar<&[u8]> {
        match self {
            Self::Number(bits) => Scalar::Number(*bits),
            Self::Bytes(span) => Scalar::Bytes(span),
        }
    }
}

impl Scalar<&[u8]> {
    #[inline]
    pub fn copied(self) -> Scalar {
        match self {
            Self::Number(bits) => Scalar::Number(bits),
            Self::Bytes(bytes) => Scalar::Bytes(Span::copy_of(bytes)),
        }
    }
}

impl Kind {
    #[inline]
    pub const fn wire_type(self) -> WireType {
        match self {
            Self::Double | Self::Fixed64 | Self::Sfixed64 => WireType::FIXED64,
            Self::Float | Self::Fixed32 | Self::Sfixed32 => WireType::FIXED32,
            Self::String | Self::Bytes | Self::Message => WireType::LEN,
            _ => WireType::VARINT,
        }
    }

    #[inline]
    pub const fn is_number(self) -> bool {
        !matches!(self, Self::String | Self::Bytes | Self::Message)
    }

    /// Whether this is a signed integer or an enum.
    #[inline]
    pub const fn is_signed(self) -> bool {
        use Kind::*;
        matches!(
            self,
            Int32 | Int64 | Sint32 | Sint64 | Sfixed32 | Sfixed64 | Enum
        )
    }

    /// The bytes that a number takes in an array.
    #[inline]
    pub const fn width(self) -> usize {
        use Kind::*;
        match self {
            Bool => 1,
            Int32 | Uint32 | Sint32 | Fixed32 | Sfixed32 | Float | Enum => 4,
            _ => 8,
        }
    }

    /// The stored form of a number on the wire.
    #[inline]
    pub(crate) const fn stored(self, raw: u64) -> u64 {
        const fn unzigzag(raw: u64) -> u64 {
            (raw >> 1) ^ (raw & 1).wrapping_neg()
        }
        match self {
            Self::Bool => (raw != 0) as u64,
            Self::Int32 | Self::Enum | Self::Sfixed32 => raw as i32 as u64,
            Self::Uint32 => raw as u32 as u64,
            Self::Sint32 => unzigzag(raw as u32 as u64),
            Self::Sint64 => unzigzag(raw),
            _ => raw,
        }
    }

    /// The wire form of a stored number.
    #[inline]
    pub(crate) const fn raw(self, bits: u64) -> u64 {
        match self {
            Self::Sint32 | Self::Sint64 => (bits << 1) ^ (bits as i64 >> 63) as u64,
            _ => bits,
        }
    }
}

/// A Rust type that prost gives to numeric fields.
pub trait Number: Copy + 'static {
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! numbers {
    ($($ty:ty: $from_bits:expr),*) => {$(
        impl Number for $ty {
            #[inline]
            fn from_bits(bits: u64) -> Self {
                $from_bits(bits)
            }

            #[inline]
            fn bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}

numbers!(
    i32: |bits| bits as i32,
    i64: |bits| bits as i64,
    u32: |bits| bits as u32,
    u64: |bits| bits,
    bool: |bits| bits != 0
);

#[cfg(test)]
mod tests {
    use super::Kind;

    #[test]
    fn zigzag_matches_the_encoding_guide() {
        for (value, raw) in [
            (0, 0),
            (-1, 1),
            (1, 2),
            (i32::MAX, 0xffff_fffe),
            (i32::MIN, 0xffff_ffff),
        ] {
            for kind in [Kind::Sint32, Kind::Sint64] {
                assert_eq!(kind.raw(value as u64), raw);
                assert_eq!(kind.stored(raw), value as u64);
            }
        }
    }
}
