//! Arrow arrays as Python objects, and as the contents of NumPy arrays.

use std::collections::hash_map::Entry;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{AnyDictionaryArray, Array, ArrayRef, downcast_integer_array};
use arrow_buffer::{ArrowNativeType, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyByteArray, PyDateTime, PyDelta, PyDict, PyTzInfo};

use crate::py::ffi::{new_bytes, new_dict, new_float, new_int, new_list, new_str, new_uint};

type Objects<'py> = PyResult<Vec<Bound<'py, PyAny>>>;

/// An object for each row, with None for null.
pub fn objects<'py>(py: Python<'py>, array: &dyn Array) -> Objects<'py> {
    let integer = |value: i128| {
        i64::try_from(value).map_or_else(|_| new_uint(py, value as u64), |value| new_int(py, value))
    };
    let text = |text: &str| new_str(py, text.as_bytes());
    let lists = |items: &ArrayRef, bounds: Vec<usize>| {
        let items = objects(py, &items.slice(bounds[0], bounds[array.len()] - bounds[0]))?;
        let mut scratch = Vec::new();
        rows(py, array, |row| {
            scratch.extend_from_slice(&items[within(&bounds, row)]);
            new_list(py, &mut scratch, 0)
        })
    };
    downcast_integer_array! {
        array => each(py, array, |value| integer(value.into())),
        DataType::Null => Ok(vec![py.None().into_bound(py); array.len()]),
        DataType::Boolean => each(py, array.as_boolean(), |flag| Ok(PyBool::new(py, flag))),
        DataType::Float32 => each(py, array.as_primitive::<Float32Type>(), |value| new_float(py, value.into())),
        DataType::Float64 => each(py, array.as_primitive::<Float64Type>(), |value| new_float(py, value)),
        DataType::Utf8 => each(py, array.as_string::<i32>(), text),
        DataType::LargeUtf8 => each(py, array.as_string::<i64>(), text),
        DataType::Binary => each(py, array.as_binary::<i32>(), |bytes| new_bytes(py, bytes)),
        DataType::LargeBinary => each(py, array.as_binary::<i64>(), |bytes| new_bytes(py, bytes)),
        DataType::List(_) => {
            let array = array.as_list::<i32>();
            lists(array.values(), positions(array.offsets()))
        }
        DataType::LargeList(_) => {
            let array = array.as_list::<i64>();
            lists(array.values(), positions(array.offsets()))
        }
        DataType::FixedSizeList(_, size) => {
            let bounds = (0..=array.len()).map(|row| row * *size as usize);
            lists(array.as_fixed_size_list().values(), bounds.collect())
        }
        DataType::Map(..) => {
            let bounds = positions(array.as_map().offsets());
            let count = bounds[array.len()] - bounds[0];
            let entries = array.as_map().entries().slice(bounds[0], count);
            let (keys, values) = (objects(py, entries.column(0))?, objects(py, entries.column(1))?);
            rows(py, array, |row| {
                dict(py, within(&bounds, row).map(|entry| (&keys[entry], &values[entry])))
            })
        }
        DataType::Struct(fields) => {
            let names = each(py, fields.iter().map(|field| Some(&**field.name())), text)?;
            let columns = array.as_struct().columns().iter().map(|column| objects(py, column));
            let columns = columns.collect::<PyResult<Vec<_>>>()?;
            rows(py, array, |row| dict(py, names.iter().zip(columns.iter().map(|column| &column[row]))))
        }
        DataType::Dictionary(..) => looked_up(py, array.as_any_dictionary()),
        DataType::Duration(unit) => {
            let ticks = ticks(array);
            rows(py, array, |row| delta(py, ticks[row], *unit))
        }
        DataType::Timestamp(unit, zone) => {
            let (ticks, utc) = (ticks(array), PyTzInfo::utc(py)?);
            let epoch = PyDateTime::new(py, 1970, 1, 1, 0, 0, 0, 0, zone.as_ref().map(|_| &*utc))?;
            rows(py, array, |row| epoch.add(delta(py, ticks[row], *unit)?))
        }
        other => Err(PyTypeError::new_err(format!("no Python value stands for {other}")))
    }
}

/// `object` of each value that is not null.
fn each<'py, V, T: IntoPyObject<'py>>(
    py: Python<'py>,
    values: impl IntoIterator<Item = Option<V>>,
    mut object: impl FnMut(V) -> PyResult<T>,
) -> Objects<'py> {
    let nullable = |value: Option<V>| value.map(&mut object).transpose()?.into_bound_py_any(py);
    values.into_iter().map(nullable).collect()
}

/// `object` of each row that is not null.
fn rows<'py, T: IntoPyObject<'py>>(
    py: Python<'py>,
    array: &dyn Array,
    object: impl FnMut(usize) -> PyResult<T>,
) -> Objects<'py> {
    each(
        py,
        (0..array.len()).map(|row| array.is_valid(row).then_some(row)),
        object,
    )
}

/// Rows with the same key share an object.
fn looked_up<'py>(py: Python<'py>, array: &dyn AnyDictionaryArray) -> Objects<'py> {
    let (values, mut known) = (array.values(), foldhash::HashMap::default());
    let keys = if values.is_empty() {
        Vec::new()
    } else {
        array.normalized_keys()
    };
    rows(py, array.keys(), |row| {
        Ok(match known.entry(keys[row]) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(objects(py, &values.slice(keys[row], 1))?.remove(0))
            }
        }
        .clone())
    })
}

fn positions(offsets: &[impl ArrowNativeType]) -> Vec<usize> {
    offsets.iter().map(|offset| offset.as_usize()).collect()
}

/// The items of a row, among those of all the rows that `bounds` covers.
fn within(bounds: &[usize], row: usize) -> Range<usize> {
    bounds[row] - bounds[0]..bounds[row + 1] - bounds[0]
}

fn dict<'a, 'py: 'a>(
    py: Python<'py>,
    mut entries: impl Iterator<Item = (&'a Bound<'py, PyAny>, &'a Bound<'py, PyAny>)>,
) -> PyResult<Bound<'py, PyDict>> {
    let dict = new_dict(py)?;
    entries.try_for_each(|(key, value)| dict.set_item(key, value))?;
    Ok(dict)
}

/// The values of an array of timestamps or durations.
fn ticks(array: &dyn Array) -> ScalarBuffer<i64> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

fn delta(py: Python<'_>, ticks: i64, unit: TimeUnit) -> PyResult<Bound<'_, PyDelta>> {
    const DAY: i128 = 86_400_000_000;
    let micros = match unit {
        TimeUnit::Second => i128::from(ticks) * 1_000_000,
        TimeUnit::Millisecond => i128::from(ticks) * 1000,
        TimeUnit::Microsecond => ticks.into(),
        TimeUnit::Nanosecond => ticks.div_euclid(1000).into(),
    };
    let (days, rest) = (micros.div_euclid(DAY).try_into()?, micros.rem_euclid(DAY));
    let (seconds, micros) = (rest / 1_000_000, rest % 1_000_000);
    PyDelta::new(py, days, seconds as i32, micros as i32, false)
}

/// NumPy's name for the numbers in a column of this type, if it makes an array.
pub fn numpy_type(data_type: &DataType) -> Option<String> {
    let unit = |unit: &TimeUnit| match unit {
        TimeUnit::Second => "s",
        TimeUnit::Millisecond => "ms",
        TimeUnit::Microsecond => "us",
        TimeUnit::Nanosecond => "ns",
    };
    Some(match data_type {
        DataType::FixedSizeList(item, _) => numpy_type(item.data_type())?,
        DataType::Boolean => "bool".into(),
        DataType::Timestamp(tick, _) => format!("datetime64[{}]", unit(tick)),
        DataType::Duration(tick) => format!("timedelta64[{}]", unit(tick)),
        number if number.is_integer() || number.is_floating() => number.to_string().to_lowercase(),
        _ => return None,
    })
}

/// A copy of a numeric column.
#[derive(IntoPyObject)]
pub struct Numbers<'py> {
    dtype: String,
    shape: Vec<usize>,
    values: Bound<'py, PyByteArray>,
    /// For each value, whether it is null; unless none is.
    nulls: Option<Bound<'py, PyByteArray>>,
}

impl<'py> Numbers<'py> {
    /// Joins the parts of a column, if it is numeric.
    pub fn of<'a>(
        py: Python<'py>,
        mut data_type: &DataType,
        parts: impl Iterator<Item = &'a ArrayRef> + Clone,
    ) -> PyResult<Option<Self>> {
        let Some(dtype) = numpy_type(data_type) else {
            return Ok(None);
        };
        let mut shape = vec![parts.clone().map(|part| part.len()).sum()];
        while let DataType::FixedSizeList(item, size) = data_type {
            shape.push(*size as usize);
            data_type = item.data_type();
        }
        // A part is as many arrays as there are dimensions, and the last holds the numbers.
        let levels = |part: &'a ArrayRef| {
            std::iter::successors(Some(part), |level| {
                Some(level.as_fixed_size_list_opt()?.values())
            })
        };
        let numbers = |part| levels(part).last().expect("the part itself");
        let fill = |width: usize, copy: &dyn Fn(&'a ArrayRef, &mut [u8])| {
            PyByteArray::new_with(py, shape.iter().product::<usize>() * width, |mut rest| {
                for part in parts.clone() {
                    let room = rest.split_off_mut(..numbers(part).len() * width);
                    copy(part, room.expect("room for each part"));
                }
                Ok(())
            })
        };
        let values = match data_type.primitive_width() {
            Some(width) => fill(width, &|part, room| {
                let data = numbers(part).to_data();
                room.copy_from_slice(&data.buffers()[0][data.offset() * width..][..room.len()]);
            }),
            None => fill(1, &|part, room| {
                let flags = numbers(part).as_boolean().values();
                (room.iter_mut().zip(flags)).for_each(|(byte, flag)| *byte = flag.into());
            }),
        }?;
        let has_nulls = (parts.clone().flat_map(levels)).any(|level| level.null_count() > 0);
        let mark_nulls = |part, room: &mut [u8]| {
            for nulls in levels(part).filter_map(|level| level.nulls()) {
                let each = room.len().checked_div(nulls.len()).unwrap_or(0);
                for row in (!nulls.inner()).set_indices() {
                    room[row * each..][..each].fill(1);
                }
            }
        };
        let nulls = has_nulls.then(|| fill(1, &mark_nulls)).transpose()?;
        Ok(Some(Self {
            dtype,
            shape,
            values,
            nulls,
        }))
    }
}
