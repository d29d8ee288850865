//! What the generated tables say about each file, message, field and enum.

use crate::tree::{Codec, Place};
pub use crate::wire::Kind;
use crate::wire::WireType;

pub struct File {
    pub path: &'static str,
    pub package: &'static str,
    pub proto3: bool,
    pub imports: &'static [&'static str],
    /// Positions in `imports`.
    pub public_imports: &'static [usize],
    pub messages: &'static [&'static MessageType],
    pub enums: &'static [&'static EnumType],
}

pub struct EnumType {
    pub full_name: &'static str,
    pub file: &'static File,
    /// In declaration order.
    pub values: &'static [(&'static str, i32)],
    /// Whether two names have one number. The first then stands for it.
    pub(crate) has_aliases: bool,
}

impl EnumType {
    pub fn name_of(&self, number: i32) -> Option<&'static str> {
        // Most enums count from zero.
        if let Some(&(name, value)) = self.values.get(number as usize)
            && value == number
            && !self.has_aliases
        {
            return Some(name);
        }
        self.values
            .iter()
            .find(|value| value.1 == number)
            .map(|value| value.0)
    }

    pub fn number_of(&self, name: &str) -> Option<i32> {
        self.values
            .iter()
            .find(|value| value.0 == name)
            .map(|value| value.1)
    }
}

pub struct MessageType {
    /// The position in `MESSAGES`.
    pub id: usize,
    pub full_name: &'static str,
    pub file: &'static File,
    pub is_map_entry: bool,
    /// In order of number.
    pub fields: &'static [Field],
    pub oneofs: &'static [Oneof],
    /// The names of fields that were removed.
    pub reserved_names: &'static [&'static str],
    pub messages: &'static [&'static MessageType],
    pub enums: &'static [&'static EnumType],
    pub(crate) by_bit: [u8; 64],
    /// The [`bit`] of each field that holds messages.
    pub(crate) nesting: u64,
    /// The [`bit`] of each field that is, or can hold, a map or a packed run of varints. All others
    /// are canonical if they are in regular form.
    pub(crate) unsettled: u64,
    pub(crate) codec: Codec,
}

/// The field numbers from here up share one bit.
const LAST_BIT: u32 = 63;

/// A field's place in a 64-bit set of field numbers.
#[inline]
pub const fn bit(number: u32) -> u64 {
    1 << if number < LAST_BIT { number } else { LAST_BIT }
}

/// For each bit, the position of its first field among the sorted `numbers`, or 255.
pub(crate) const fn positions_by_bit(numbers: &[u32]) -> [u8; 64] {
    let mut positions = [u8::MAX; 64];
    let mut position = numbers.len();
    while position > 0 {
        position -= 1;
        positions[bit(numbers[position]).trailing_zeros() as usize] = position as u8;
    }
    positions
}

impl MessageType {
    /// The name without its package: `CostGraphDef.Node`.
    pub fn qualified_name(&self) -> &'static str {
        &self.full_name[self.file.package.len() + 1..]
    }

    #[inline]
    pub fn field(&self, number: u32) -> Option<&'static Field> {
        if number < LAST_BIT {
            return self.fields.get(usize::from(self.by_bit[number as usize]));
        }
        let found = self
            .fields
            .binary_search_by_key(&number, |field| field.number);
        found.ok().map(|index| &self.fields[index])
    }

    /// The field that a record with this tag belongs to.
    #[inline]
    pub fn field_taking(&self, number: u32, wire_type: WireType) -> Option<&'static Field> {
        self.field(number).filter(|field| field.accepts(wire_type))
    }

    #[inline]
    pub fn field_named(&self, name: &[u8]) -> Option<&'static Field> {
        // The last byte rules out most names of the same length without a call to `memcmp`.
        self.fields.iter().find(|field| {
            let own = field.name.as_bytes();
            own.len() == name.len() && own.last() == name.last() && own == name
        })
    }

    pub fn oneof_named(&self, name: &[u8]) -> Option<usize> {
        self.oneofs
            .iter()
            .position(|oneof| oneof.name.as_bytes() == name)
    }

    /// The fields whose [`bit`] is in `bits`, in order of number.
    #[inline]
    pub fn fields_in(&'static self, mut bits: u64) -> impl Iterator<Item = &'static Field> {
        let mut high = [].iter();
        std::iter::from_fn(move || {
            while bits != 0 {
                let index = bits.trailing_zeros();
                bits &= bits - 1;
                let position = usize::from(self.by_bit[index as usize]);
                match self.fields.get(position) {
                    Some(_) if index == LAST_BIT => high = self.fields[position..].iter(),
                    Some(field) => return Some(field),
                    None => {}
                }
            }
            high.next()
        })
    }
}

impl PartialEq for MessageType {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

pub struct Oneof {
    pub name: &'static str,
    pub(crate) bits: u64,
}

pub struct Field {
    /// Unique among all fields, and rising in declaration order.
    pub id: usize,
    pub name: &'static str,
    pub json_name: &'static str,
    pub number: u32,
    /// The [`bit`] of `number`.
    pub(crate) bit: u64,
    pub kind: Kind,
    pub label: Label,
    pub packed: bool,
    pub deprecated: bool,
    /// A position in the owner's `oneofs`.
    pub oneof: Option<usize>,
    /// The type of a message field; for a map, the type of its entries.
    pub message: Option<&'static MessageType>,
    pub enumeration: Option<&'static EnumType>,
    pub(crate) place: Place,
}

impl Field {
    #[inline]
    pub fn owner(&self) -> &'static MessageType {
        self.place.owner()
    }

    /// The type of a field that is known to hold messages or map entries.
    #[inline]
    pub fn message_type(&self) -> &'static MessageType {
        self.message.expect("a message field")
    }

    /// The key field of a map's entries.
    #[inline]
    pub fn map_key(&self) -> &'static Field {
        &self.message_type().fields[0]
    }

    /// The value field of a map's entries.
    #[inline]
    pub fn map_value(&self) -> &'static Field {
        &self.message_type().fields[1]
    }

    /// The field's [`bit`], or zero if others may share it.
    #[inline]
    pub(crate) fn sole_bit(&self) -> u64 {
        self.bit & !bit(LAST_BIT)
    }

    /// The bits of the fields that decide this one's value: its own, or those of its oneof.
    #[inline]
    pub fn bits(&self) -> u64 {
        match self.oneof {
            Some(oneof) => self.owner().oneofs[oneof].bits,
            None => self.bit,
        }
    }

    /// Whether a record of this wire type belongs to the field. If not, it is an unknown field.
    #[inline]
    pub fn accepts(&self, wire_type: WireType) -> bool {
        wire_type == self.kind.wire_type()
            || (wire_type == WireType::LEN && self.label == Label::Repeated)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    /// A proto3 scalar: its zero value is the same as being absent.
    Implicit,
    /// Singular, with presence.
    Optional,
    Repeated,
    Map,
}
