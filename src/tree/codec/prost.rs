//! What prost's generated code finds in place of the `prost` crate, through `Config::prost_path`.
//!
//! The derive reads attributes, never field types, so `String`, `Vec` and `Box` can be ours. Its
//! one `merge_field` serves as validator and as decoder, depending on the [`bytes::Buf`] it gets.

pub use prost_derive::Message;

pub use crate::wire::error::Fault as DecodeError;
use encoding::{DecodeContext, WireType};

type Merged = Result<(), DecodeError>;

pub trait Message {
    fn encode_raw(&self, buf: &mut impl bytes::BufMut);

    fn merge_field(
        &mut self,
        tag: u32,
        wire_type: WireType,
        buf: &mut impl bytes::Buf,
        ctx: DecodeContext,
    ) -> Merged;

    fn encoded_len(&self) -> usize;

    fn clear(&mut self);
}

pub mod alloc {
    pub mod boxed {
        pub use crate::tree::storage::Singular as Box;
    }
    pub mod string {
        pub use crate::tree::storage::Text as String;
    }
    pub mod vec {
        pub use crate::tree::storage::Repeated as Vec;
    }
}

pub mod bytes {
    use super::{DecodeContext, DecodeError, Merged, WireType};
    use crate::schema::Kind;
    pub use crate::tree::storage::Text as Bytes;
    use crate::tree::{Child, Described, Numbers, Texts};
    use crate::wire::Writer;

    /// Takes what follows the tag of one record, whose wire type suits the method.
    pub trait Buf {
        fn number(&mut self, wire_type: WireType) -> Result<u64, DecodeError>;
        fn numbers(&mut self, kind: Kind, packed: bool, field: &mut Numbers) -> Merged;
        fn text(&mut self, utf8: bool, field: &mut Bytes) -> Merged;
        fn texts(&mut self, utf8: bool, field: &mut Texts) -> Merged;
        fn child<T: Described>(&mut self, field: &mut Child, ctx: DecodeContext) -> Merged;
        fn children<T: Described>(&mut self, field: &mut T::Repeated, ctx: DecodeContext)
        -> Merged;
        /// Notes that the record belongs to no field, and leaves it unread.
        fn unknown(&mut self) -> Merged;
    }

    pub trait BufMut {
        fn writer(&mut self) -> &mut Writer;
    }

    impl BufMut for Writer {
        #[inline]
        fn writer(&mut self) -> &mut Writer {
            self
        }
    }
}

pub mod encoding {
    use super::Merged;
    use super::bytes::{Buf, BufMut};
    use crate::schema::Kind;
    use crate::tree::Text;
    pub use crate::tree::codec::validate::Rules as DecodeContext;
    use crate::tree::storage::Repeated;
    pub use crate::wire::WireType;
    use crate::wire::Writer;
    use crate::wire::scalar::Number;

    pub mod wire_type {
        pub use crate::wire::WireType;
    }

    #[inline]
    pub fn skip_field(_: WireType, _tag: u32, buf: &mut impl Buf, _: DecodeContext) -> Merged {
        buf.unknown()
    }

    /// The derive wants a size for each `encode`. The writer needs none, so these only count.
    macro_rules! sizes {
        ($($name:ident = $encode:ident($value:ty)),*) => {$(
            #[inline]
            pub fn $name(tag: u32, value: $value) -> usize {
                size_of_output(|writer| $encode(tag, value, writer))
            }
        )*};
    }

    fn size_of_output(encode: impl FnOnce(&mut Writer)) -> usize {
        Writer::with(false, |writer| {
            encode(writer);
            writer.size().unwrap_or(usize::MAX)
        })
    }

    macro_rules! numbers {
        ($($module:ident: $ty:ty = $kind:ident),*) => {$(
            pub mod $module {
                use super::*;

                const KIND: Kind = Kind::$kind;
                const WIRE: WireType = KIND.wire_type();

                #[inline]
                pub fn merge(wire: WireType, field: &mut $ty, buf: &mut impl Buf, _: DecodeContext) -> Merged {
                    if wire != WIRE {
                        return buf.unknown();
                    }
                    *field = Number::from_bits(KIND.stored(buf.number(WIRE)?));
                    Ok(())
                }

                #[inline]
                pub fn merge_repeated(
                    wire: WireType,
                    field: &mut Repeated<$ty>,
                    buf: &mut impl Buf,
                    _: DecodeContext,
                ) -> Merged {
                    if wire != WIRE && wire != WireType::LEN {
                        return buf.unknown();
                    }
                    buf.numbers(KIND, wire == WireType::LEN, field)
                }

                #[inline]
                pub fn encode(tag: u32, field: &$ty, buf: &mut impl BufMut) {
                    buf.writer().number(tag, KIND, field.bits());
                }

                #[inline]
                pub fn encode_repeated(tag: u32, field: &Repeated<$ty>, buf: &mut impl BufMut) {
                    field.encode(tag, KIND, false, buf.writer());
                }

                #[inline]
                pub fn encode_packed(tag: u32, field: &Repeated<$ty>, buf: &mut impl BufMut) {
                    field.encode(tag, KIND, true, buf.writer());
                }

                sizes!(
                    encoded_len = encode(&$ty),
                    encoded_len_repeated = encode_repeated(&Repeated<$ty>),
                    encoded_len_packed = encode_packed(&Repeated<$ty>)
                );
            }
        )*};
    }

    numbers!(
        bool: core::primitive::bool = Bool,
        int32: i32 = Int32,
        int64: i64 = Int64,
        uint32: u32 = Uint32,
        uint64: u64 = Uint64,
        sint32: i32 = Sint32,
        sint64: i64 = Sint64,
        fixed32: u32 = Fixed32,
        fixed64: u64 = Fixed64,
        sfixed32: i32 = Sfixed32,
        sfixed64: i64 = Sfixed64
    );

    /// Defines a `merge` function that passes length-delimited records to `$take`.
    macro_rules! delimited {
        ($name:ident$(<$t:ident>)?($field:ident: $ty:ty, $buf:ident, $ctx:pat) => $take:expr) => {
            #[inline]
            pub fn $name$(<$t: crate::tree::Described>)?(
                wire: WireType,
                $field: &mut $ty,
                $buf: &mut impl Buf,
                $ctx: DecodeContext,
            ) -> Merged {
                if wire == WireType::LEN { $take } else { $buf.unknown() }
            }
        };
    }

    macro_rules! texts {
        ($($module:ident: utf8 = $utf8:literal),*) => {$(
            pub mod $module {
                use super::*;

                delimited!(merge(field: Text, buf, _) => buf.text($utf8, field));
                delimited!(merge_repeated(field: Repeated<Text>, buf, _) => buf.texts($utf8, field));

                #[inline]
                pub fn encode(tag: u32, field: &Text, buf: &mut impl BufMut) {
                    if let Some(span) = &field.0 {
                        buf.writer().bytes(tag, span);
                    }
                }

                #[inline]
                pub fn encode_repeated(tag: u32, field: &Repeated<Text>, buf: &mut impl BufMut) {
                    field.encode(tag, buf.writer());
                }

                sizes!(
                    encoded_len = encode(&Text),
                    encoded_len_repeated = encode_repeated(&Repeated<Text>)
                );
            }
        )*};
    }

    texts!(string: utf8 = true, bytes: utf8 = false);

    pub mod message {
        use super::*;
        use crate::tree::storage::{Encode, Singular};

        delimited!(merge<T>(field: Singular<T>, buf, ctx) => buf.child::<T>(field, ctx));
        delimited!(merge_repeated<T>(field: Repeated<T>, buf, ctx) => buf.children::<T>(field, ctx));

        #[inline]
        pub fn encode(tag: u32, field: &impl Encode, buf: &mut impl BufMut) {
            field.encode_field(tag, buf.writer());
        }

        sizes!(encoded_len = encode(&impl Encode), encoded_len_repeated = encode(&impl Encode));
    }
}
