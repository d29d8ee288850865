//! Python's dicts and lists as JSON values, in both directions.

use std::cell::OnceCell;

use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyList, PyMapping, PyString, PyTuple};

use crate::json::{Error, Key, Sink, Source, Token};
use crate::proto::FIELD_COUNT;
use crate::py::ffi;
use crate::py::ffi::{Gil, Held, OutOfMemory};
use crate::py::messages::classes::name_of;
use crate::py::messages::convert::as_str;
use crate::py::messages::strings;
use crate::syntax::shortest;

type Object<'py> = Bound<'py, PyAny>;

static JSON_NAMES: Gil<[OnceCell<Held<PyString>>; FIELD_COUNT]> =
    Gil::new([const { OnceCell::new() }; FIELD_COUNT]);

/// Makes Python values. Runs no Python code.
pub struct Builder<'py> {
    py: Python<'py>,
    /// The elements of the lists that are open, which are made once their size is known.
    elements: Vec<Object<'py>>,
    scratch: Vec<u8>,
}

impl<'py> Builder<'py> {
    pub fn new(py: Python<'py>) -> Self {
        Self {
            py,
            elements: Vec::new(),
            scratch: Vec::new(),
        }
    }
}

/// Making a value fails only for lack of memory, which a [`Sink`] cannot return.
#[inline]
fn made<T>(value: PyResult<T>) -> T {
    value.unwrap_or_else(|_| OutOfMemory::unwind())
}

impl<'py> Sink for Builder<'py> {
    type Value = Object<'py>;
    type Object = Bound<'py, PyDict>;
    /// Where its elements start in `elements`.
    type Array = usize;

    #[inline(always)]
    fn object(&mut self) -> Self::Object {
        made(ffi::new_dict(self.py))
    }

    #[inline(always)]
    fn member(
        &mut self,
        object: &mut Self::Object,
        key: Key,
        value: impl FnOnce(&mut Self) -> Result<Self::Value, Error>,
    ) -> Result<(), Error> {
        let (py, value) = (self.py, value(self)?);
        let set = match key {
            Key::JsonName(field) => {
                let intern = || Held::new(PyString::intern(py, field.json_name));
                object.set_item(
                    JSON_NAMES.get(py)[field.id].get_or_init(intern).bind(py),
                    value,
                )
            }
            Key::DeclaredName(field) => object.set_item(name_of(py, field), value),
            Key::Other(text) => object.set_item(self.string(text.as_bytes()), value),
        };
        set.map_err(Error::foreign)
    }

    #[inline(always)]
    fn end_object(&mut self, object: Self::Object) -> Self::Value {
        object.into_any()
    }

    #[inline(always)]
    fn array(&mut self) -> usize {
        self.elements.len()
    }

    #[inline(always)]
    fn element(
        &mut self,
        _: &mut usize,
        value: impl FnOnce(&mut Self) -> Result<Self::Value, Error>,
    ) -> Result<(), Error> {
        value(self).map(|element| self.elements.push(element))
    }

    fn end_array(&mut self, start: usize) -> Result<Self::Value, Error> {
        let list = ffi::new_list(self.py, &mut self.elements, start);
        list.map(Bound::into_any).map_err(Error::foreign)
    }

    fn boolean(&mut self, value: bool) -> Self::Value {
        PyBool::new(self.py, value).to_owned().into_any()
    }

    #[inline]
    fn integer(&mut self, negative: bool, magnitude: u64, quoted: bool) -> Self::Value {
        let (signed, mut digits) = ((magnitude as i64).wrapping_neg(), itoa::Buffer::new());
        match (quoted, negative) {
            (true, true) => self.string(digits.format(signed).as_bytes()),
            (true, false) => self.string(digits.format(magnitude).as_bytes()),
            (false, true) => made(ffi::new_int(self.py, signed)),
            (false, false) => made(ffi::new_uint(self.py, magnitude)),
        }
    }

    fn float(&mut self, value: f32) -> Self::Value {
        self.double(shortest(value))
    }

    fn double(&mut self, value: f64) -> Self::Value {
        made(ffi::new_float(self.py, value))
    }

    fn word(&mut self, word: &'static str) -> Self::Value {
        self.string(word.as_bytes())
    }

    #[inline]
    fn string(&mut self, text: &[u8]) -> Self::Value {
        made(strings::decode(self.py, text))
    }

    fn base64(&mut self, bytes: &[u8]) -> Self::Value {
        self.scratch.clear();
        base64_simd::STANDARD.encode_append(bytes, &mut self.scratch);
        made(ffi::new_str(self.py, &self.scratch))
    }
}

/// Reads Python values. Converting an unusual one runs its code, which may change the others.
#[derive(Clone)]
pub struct Cursor<'py> {
    value: Object<'py>,
    key: Object<'py>,
}

impl<'py> Cursor<'py> {
    pub fn new(value: Object<'py>) -> Self {
        Self {
            key: value.clone(),
            value,
        }
    }
}

#[inline(always)]
fn token_of<'a>(value: &'a Object) -> Result<Token<'a>, Error> {
    if value.is_exact_instance_of::<PyDict>() {
        Ok(Token::Object)
    } else if let Some(integer) = ffi::exact_i64(value) {
        Ok(Token::Integer(integer.into()))
    } else if value.is_exact_instance_of::<PyList>() {
        Ok(Token::Array)
    } else if let Some(text) = as_str(value) {
        let text = text.to_str();
        text.map(Token::String)
            .map_err(|_| Error::new("the string has a lone surrogate"))
    } else {
        other_token(value)
    }
}

#[inline(never)]
fn other_token<'a>(value: &'a Object) -> Result<Token<'a>, Error> {
    let py = value.py();
    if let Ok(float) = value.cast::<PyFloat>() {
        return Ok(Token::Float(float.value()));
    } else if value.is_none() {
        return Ok(Token::Null);
    } else if let Ok(boolean) = value.extract() {
        return Ok(Token::Bool(boolean));
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        return Ok(Token::Base64(bytes.as_bytes()));
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        return Ok(Token::Array);
    } else if value.cast::<PyMapping>().is_ok() {
        return Ok(Token::Object);
    }
    let number = match ffi::index(value).and_then(|integer| integer.extract()) {
        Ok(integer) => return Ok(Token::Integer(integer)),
        Err(error) if is_refusal(py, &error) => value.extract().map(Token::Float),
        Err(error) => Err(error),
    };
    number.map_err(|error| match value.get_type().fully_qualified_name() {
        _ if error.is_instance_of::<PyOverflowError>(py) => {
            Error::new("the number is out of range")
        }
        Ok(name) if is_refusal(py, &error) => Error::new(format_args!("a {name} is no JSON value")),
        _ => Error::foreign(error),
    })
}

fn is_refusal(py: Python, error: &PyErr) -> bool {
    error.is_instance_of::<PyTypeError>(py) || error.is_instance_of::<PyOverflowError>(py)
}

/// An object or an array is a container and a position in it.
impl<'py> Source for Cursor<'py> {
    type Object = (Bound<'py, PyDict>, isize);
    type Array = (Object<'py>, usize);

    #[inline(always)]
    fn token(&mut self) -> Result<Token<'_>, Error> {
        token_of(&self.value)
    }

    #[inline(always)]
    fn object(&mut self) -> Result<Self::Object, Error> {
        if let Ok(dict) = self.value.cast_exact::<PyDict>() {
            return Ok((dict.clone(), 0));
        }
        let copy = self.value.py().get_type::<PyDict>().call1((&self.value,));
        let copy = copy.and_then(|dict| Ok(dict.cast_into()?));
        Ok((copy.map_err(Error::foreign)?, 0))
    }

    #[inline(always)]
    fn key(&mut self, (dict, position): &mut Self::Object) -> Result<Option<Token<'_>>, Error> {
        let Some(item) = ffi::next_item(dict, position) else {
            return Ok(None);
        };
        (self.key, self.value) = item;
        token_of(&self.key).map(Some)
    }

    #[inline(always)]
    fn array(&mut self) -> Self::Array {
        (self.value.clone(), 0)
    }

    #[inline(always)]
    fn element(&mut self, (items, index): &mut Self::Array) -> Result<bool, Error> {
        let list = items.cast_exact::<PyList>().or_else(|_| items.cast());
        let item = match list {
            Ok(list) => (*index < list.len()).then(|| list.get_item(*index)),
            Err(_) => {
                let tuple = items
                    .cast::<PyTuple>()
                    .ok()
                    .filter(|tuple| *index < tuple.len());
                tuple.map(|tuple| tuple.get_item(*index))
            }
        };
        let Some(item) = item else { return Ok(false) };
        self.value = item.map_err(Error::foreign)?;
        *index += 1;
        Ok(true)
    }
}
