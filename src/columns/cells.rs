//! Reading one value at a time from an array, whichever of Arrow's layouts it has.

use std::fmt;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{
    Array, BinaryArray, BinaryViewArray, Decimal128Array, FixedSizeBinaryArray, Float16Array,
    LargeBinaryArray, RecordBatch,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_schema::{DataType, Field};
use jiter::JsonValue;

use crate::schema::Kind;

/// A value. The parts of a list or a struct are rows of other [`Cells`].
#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f32),
    Double(f64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    /// The first row of [`Cells::items`], and the one after the last.
    List(usize, usize),
    /// A row of [`Cells::members`].
    Struct(usize),
    /// What it is, in words.
    Other(&'a str),
}

pub struct Cells {
    nulls: Option<NullBuffer>,
    is_text: bool,
    storage: Storage,
}

enum Storage {
    Null,
    Bools(BooleanBuffer),
    Integers(Integers),
    Halves(Float16Array),
    Floats(ScalarBuffer<f32>),
    Doubles(ScalarBuffer<f64>),
    Decimals(Decimal128Array),
    Binary(BinaryArray),
    LargeBinary(LargeBinaryArray),
    Views(BinaryViewArray),
    FixedBinary(FixedSizeBinaryArray),
    Lists(Bounds, Box<Cells>),
    Structs(Vec<Member>),
    Dictionary(Integers, Box<Cells>),
    Other(String),
}

pub struct Member {
    pub name: String,
    pub cells: Cells,
}

enum Bounds {
    Offsets(Integers),
    Fixed(usize),
    Views { starts: Integers, sizes: Integers },
}

macro_rules! integers {
    ($($variant:ident($native:ty, $arrow:ty)),*) => {
        enum Integers { $($variant(ScalarBuffer<$native>)),* }

        impl Integers {
            fn of(array: &dyn Array) -> Option<Self> {
                match array.data_type() {
                    $(DataType::$variant => Some(Self::$variant(array.as_primitive::<$arrow>().values().clone())),)*
                    _ => None,
                }
            }

            #[inline]
            fn get(&self, row: usize) -> i128 {
                match self { $(Self::$variant(values) => values[row].into()),* }
            }
        }
    };
}

integers!(
    Int8(i8, Int8Type),
    Int16(i16, Int16Type),
    Int32(i32, Int32Type),
    Int64(i64, Int64Type),
    UInt8(u8, UInt8Type),
    UInt16(u16, UInt16Type),
    UInt32(u32, UInt32Type),
    UInt64(u64, UInt64Type)
);

impl Cells {
    /// The columns of a batch, without the unnamed index that pandas adds to a filtered frame.
    pub fn of_batch(batch: &RecordBatch) -> Vec<Member> {
        let mut members = members(batch.schema_ref().fields(), batch.columns());
        members.retain(|member| !member.name.starts_with("__index_level_"));
        members
    }

    fn of_field(field: &Field, array: &dyn Array) -> Self {
        let mut cells = Self::of(array);
        if is_permuted(field) {
            cells.storage =
                Storage::Other("a tensor with permuted axes (make it contiguous)".into());
        }
        cells
    }

    fn of(array: &dyn Array) -> Self {
        use Integers::{Int32, Int64};
        let lists = |bounds, items: &dyn Array| {
            let items = match array.data_type() {
                DataType::List(item)
                | DataType::LargeList(item)
                | DataType::FixedSizeList(item, _)
                | DataType::ListView(item)
                | DataType::LargeListView(item) => Self::of_field(item, items),
                _ => Self::of(items),
            };
            Storage::Lists(bounds, items.into())
        };
        let storage = match array.data_type() {
            DataType::Null => Storage::Null,
            DataType::Boolean => Storage::Bools(array.as_boolean().values().clone()),
            DataType::Float16 => Storage::Halves(array.as_primitive::<Float16Type>().clone()),
            DataType::Float32 => {
                Storage::Floats(array.as_primitive::<Float32Type>().values().clone())
            }
            DataType::Float64 => {
                Storage::Doubles(array.as_primitive::<Float64Type>().values().clone())
            }
            DataType::Decimal128(..) => {
                Storage::Decimals(array.as_primitive::<Decimal128Type>().clone())
            }
            DataType::Utf8 => Storage::Binary(array.as_string::<i32>().clone().into()),
            DataType::Binary => Storage::Binary(array.as_binary().clone()),
            DataType::LargeUtf8 => Storage::LargeBinary(array.as_string::<i64>().clone().into()),
            DataType::LargeBinary => Storage::LargeBinary(array.as_binary().clone()),
            DataType::Utf8View => Storage::Views(array.as_string_view().clone().to_binary_view()),
            DataType::BinaryView => Storage::Views(array.as_binary_view().clone()),
            DataType::FixedSizeBinary(_) => {
                Storage::FixedBinary(array.as_fixed_size_binary().clone())
            }
            DataType::List(_) => {
                let array = array.as_list::<i32>();
                lists(
                    Bounds::Offsets(Int32(array.offsets().inner().clone())),
                    array.values(),
                )
            }
            DataType::LargeList(_) => {
                let array = array.as_list::<i64>();
                lists(
                    Bounds::Offsets(Int64(array.offsets().inner().clone())),
                    array.values(),
                )
            }
            DataType::Map(..) => {
                let array = array.as_map();
                lists(
                    Bounds::Offsets(Int32(array.offsets().inner().clone())),
                    array.entries(),
                )
            }
            DataType::FixedSizeList(_, size) => lists(
                Bounds::Fixed(*size as usize),
                array.as_fixed_size_list().values(),
            ),
            DataType::ListView(_) => {
                let array = array.as_list_view::<i32>();
                let (starts, sizes) =
                    (Int32(array.offsets().clone()), Int32(array.sizes().clone()));
                lists(Bounds::Views { starts, sizes }, array.values())
            }
            DataType::LargeListView(_) => {
                let array = array.as_list_view::<i64>();
                let (starts, sizes) =
                    (Int64(array.offsets().clone()), Int64(array.sizes().clone()));
                lists(Bounds::Views { starts, sizes }, array.values())
            }
            DataType::Struct(fields) => {
                Storage::Structs(members(fields, array.as_struct().columns()))
            }
            DataType::Dictionary(..) => {
                let array = array.as_any_dictionary();
                let keys = Integers::of(array.keys()).expect("integer keys");
                Storage::Dictionary(keys, Self::of(array.values()).into())
            }
            other => Integers::of(array).map_or_else(
                || Storage::Other(format!("a value of type {other}")),
                Storage::Integers,
            ),
        };
        Self {
            nulls: array.nulls().cloned(),
            is_text: array.data_type().is_string(),
            storage,
        }
    }

    /// Forced inline, so that the caller's match on the cell joins the one here, and the cell stays
    /// in registers: `test_build` in `benches/test_columns.py`.
    #[inline(always)]
    pub fn get(&self, row: usize) -> Cell<'_> {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
            return Cell::Null;
        }
        let string = |bytes| {
            if self.is_text {
                Cell::Text(bytes)
            } else {
                Cell::Bytes(bytes)
            }
        };
        match &self.storage {
            Storage::Null => Cell::Null,
            Storage::Bools(flags) => Cell::Bool(flags.value(row)),
            Storage::Integers(values) => Cell::Integer(values.get(row)),
            Storage::Halves(values) => Cell::Float(values.value(row).to_f32()),
            Storage::Floats(values) => Cell::Float(values[row]),
            Storage::Doubles(values) => Cell::Double(values[row]),
            Storage::Decimals(values) => decimal(values, row),
            Storage::Binary(values) => string(values.value(row)),
            Storage::LargeBinary(values) => string(values.value(row)),
            Storage::Views(values) => string(values.value(row)),
            Storage::FixedBinary(values) => string(values.value(row)),
            Storage::Lists(bounds, _) => {
                let rows = bounds.of(row);
                Cell::List(rows.start, rows.end)
            }
            Storage::Structs(_) => Cell::Struct(row),
            Storage::Dictionary(keys, values) => values.looked_up(keys.get(row) as usize),
            Storage::Other(what) => Cell::Other(what),
        }
    }

    /// Keeps [`Self::get`] from calling itself, so that it can be inlined.
    #[inline(never)]
    fn looked_up(&self, row: usize) -> Cell<'_> {
        self.get(row)
    }

    fn values(&self) -> &Storage {
        match &self.storage {
            Storage::Dictionary(_, values) => values.values(),
            storage => storage,
        }
    }

    /// What its lists hold, if it has lists. A map is a list of structs.
    pub fn items(&self) -> Option<&Self> {
        match self.values() {
            Storage::Lists(_, items) => Some(items),
            _ => None,
        }
    }

    /// The fields of its structs, if it has structs.
    pub fn members(&self) -> Option<&[Member]> {
        match self.values() {
            Storage::Structs(members) => Some(members),
            _ => None,
        }
    }

    pub fn has_fixed_length(&self) -> bool {
        matches!(self.values(), Storage::Lists(Bounds::Fixed(_), _))
    }

    /// The widest kind of field for its values, if they are numbers or strings.
    pub fn kind(&self) -> Option<Kind> {
        match self.values() {
            Storage::Bools(_) => Some(Kind::Bool),
            Storage::Integers(_) => Some(Kind::Int64),
            Storage::Decimals(values) if values.scale() <= 0 => Some(Kind::Int64),
            Storage::Halves(_)
            | Storage::Floats(_)
            | Storage::Doubles(_)
            | Storage::Decimals(_) => Some(Kind::Double),
            Storage::Binary(_)
            | Storage::LargeBinary(_)
            | Storage::Views(_)
            | Storage::FixedBinary(_) => Some(Kind::Bytes),
            _ => None,
        }
    }
}

fn members(fields: &arrow_schema::Fields, arrays: &[arrow_array::ArrayRef]) -> Vec<Member> {
    let pairs = fields.iter().zip(arrays);
    pairs
        .map(|(field, array)| Member {
            name: field.name().clone(),
            cells: Cells::of_field(field, array),
        })
        .collect()
}

/// Whether it is a tensor whose values are stored in another order than its axes have.
fn is_permuted(field: &Field) -> bool {
    let is_tensor = field.extension_type_name() == Some("arrow.fixed_shape_tensor");
    let json = field
        .extension_type_metadata()
        .filter(|_| is_tensor)
        .unwrap_or_default();
    let Ok(JsonValue::Object(members)) = JsonValue::parse(json.as_bytes(), false) else {
        return false;
    };
    let is_moved = |(axis, place): (&JsonValue, i64)| *axis != JsonValue::Int(place);
    members.iter().any(|(name, value)| {
        name == "permutation"
            && matches!(value, JsonValue::Array(axes) if axes.iter().zip(0..).any(is_moved))
    })
}

impl Bounds {
    #[inline]
    fn of(&self, row: usize) -> Range<usize> {
        match self {
            Self::Offsets(offsets) => offsets.get(row) as usize..offsets.get(row + 1) as usize,
            Self::Fixed(size) => row * size..(row + 1) * size,
            Self::Views { starts, sizes } => {
                starts.get(row) as usize..(starts.get(row) + sizes.get(row)) as usize
            }
        }
    }
}

/// DuckDB gives sums and literals as decimals.
fn decimal(values: &Decimal128Array, row: usize) -> Cell<'static> {
    let (digits, scale) = (values.value(row), values.scale());
    match u32::try_from(scale)
        .ok()
        .and_then(|scale| 10_i128.checked_pow(scale))
    {
        Some(unit) if digits % unit == 0 => Cell::Integer(digits / unit),
        _ => Cell::Double(
            format!("{digits}e{}", -i32::from(scale))
                .parse()
                .expect("a number"),
        ),
    }
}

impl Cell<'_> {
    /// The stored form of this value in a numeric field, if it fits. A float is rounded.
    /// Forced inline, like [`Cells::get`].
    #[inline(always)]
    pub fn number(&self, kind: Kind) -> Option<u64> {
        match (self, kind) {
            (&Self::Integer(value), Kind::Float) => Some((value as f32).to_bits().into()),
            (&Self::Integer(value), Kind::Double) => Some((value as f64).to_bits()),
            (&Self::Integer(value), Kind::Bool) => (0..=1).contains(&value).then_some(value as u64),
            (&Self::Integer(value), _) => kind.integer(value),
            (&Self::Float(value), Kind::Float) => Some(value.to_bits().into()),
            (&Self::Float(value), _) => double(value.into(), kind),
            (&Self::Double(value), _) => double(value, kind),
            (&Self::Bool(flag), Kind::Bool) => Some(flag.into()),
            _ => None,
        }
    }
}

fn double(value: f64, kind: Kind) -> Option<u64> {
    match kind {
        Kind::Double => Some(value.to_bits()),
        Kind::Float => ((value as f32).is_finite() == value.is_finite())
            .then(|| (value as f32).to_bits().into()),
        Kind::Bool => None,
        // pandas turns integers into floats when one is missing.
        _ => kind.integer(value as i128).filter(|_| value.fract() == 0.0),
    }
}

impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => write!(f, "null"),
            Self::Bool(flag) => write!(f, "{flag}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Double(value) => write!(f, "{value:?}"),
            Self::Text(text) if text.len() <= 60 => {
                write!(f, "{:?}", String::from_utf8_lossy(text))
            }
            Self::Text(_) => write!(f, "a string"),
            Self::Bytes(_) => write!(f, "a binary value"),
            Self::List(..) => write!(f, "a list"),
            Self::Struct(_) => write!(f, "a struct"),
            Self::Other(what) => f.write_str(what),
        }
    }
}
