//! Python's dicts and lists as JSON values, in both directions.

use std::cell::OnceCell;

use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};

use crate::json::{Error, Key, Sink, Source, Token};
use crate::proto::FIELD_COUNT;
use crate::py::ffi;
use crate::py::ffi::{Gil, Held};
use crate::py::messages::classes::name_of;
use crate::py::messages::convert::as_str;
use crate::syntax::output::Output;
use crate::syntax::shortest;

type Object<'py> = Bound<'py, PyAny>;

static JSON_NAMES: Gil<[OnceCell<Held<PyString>>; FIELD_COUNT]> =
    Gil::new([const { OnceCell::new() }; FIELD_COUNT]);

const RECENT: usize = 256;

/// Makes Python values. Runs no Python code.
pub struct Builder<'py> {
    py: Python<'py>,
    /// The elements of the lists that are open, which are made once their size is known.
    elements: Vec<Object<'py>>,
    /// Strings to use again, by a hash of their identity: an integer, an address or a short text.
    recent: Vec<Option<(i128, Object<'py>)>>,
    scratch: Vec<u8>,
}

impl<'py> Builder<'py> {
    pub fn new(py: Python<'py>) -> Self {
        Self {
            py,
            elements: Vec::new(),
            recent: Vec::new(),
            scratch: Vec::new(),
        }
    }

    /// A string of what `write` writes, which is the same for the same `identity`.
    #[inline(always)]
    fn shared(&mut self, identity: i128, write: impl FnOnce(&mut Vec<u8>)) -> Object<'py> {
        let slot = (((identity ^ identity >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56)
            as usize;
        if let Some(Some((known, text))) = self.recent.get(slot)
            && *known == identity
        {
            return text.clone();
        }
        let text = self.written(write);
        // A small message is done before the table would pay for itself.
        if self.recent.is_empty() && self.elements.len() > 8 {
            self.recent.resize(RECENT, None);
        }
        if let Some(entry) = self.recent.get_mut(slot) {
            *entry = Some((identity, text.clone()));
        }
        text
    }

    fn written(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> Object<'py> {
        self.scratch.clear();
        write(&mut self.scratch);
        new_str(self.py, &self.scratch)
    }
}

fn new_str<'py>(py: Python<'py>, text: &[u8]) -> Object<'py> {
    ffi::new_str(py, text).expect("memory for a str")
}

impl<'py> Sink for Builder<'py> {
    type Value = Object<'py>;
    type Object = Bound<'py, PyDict>;
    /// Where its elements start in `elements`.
    type Array = usize;

    #[inline(always)]
    fn object(&mut self) -> Self::Object {
        PyDict::new(self.py)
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
        value(self).map(|it| self.elements.push(it))
    }

    fn end_array(&mut self, start: usize) -> Result<Self::Value, Error> {
        let list = PyList::new(self.py, self.elements.drain(start..));
        list.map(Bound::into_any).map_err(Error::foreign)
    }

    fn boolean(&mut self, value: bool) -> Self::Value {
        PyBool::new(self.py, value).to_owned().into_any()
    }

    #[inline]
    fn integer(&mut self, negative: bool, magnitude: u64, quoted: bool) -> Self::Value {
        let signed = (magnitude as i64).wrapping_neg();
        match (quoted, negative) {
            (true, true) => self.shared(signed.into(), |out| out.put_signed(signed)),
            (true, false) => self.shared(magnitude.into(), |out| out.put_unsigned(magnitude)),
            (false, true) => PyInt::new(self.py, signed).into_any(),
            (false, false) => PyInt::new(self.py, magnitude).into_any(),
        }
    }

    fn float(&mut self, value: f32) -> Self::Value {
        self.double(shortest(value))
    }

    fn double(&mut self, value: f64) -> Self::Value {
        PyFloat::new(self.py, value).into_any()
    }

    fn word(&mut self, word: &'static str) -> Self::Value {
        // The length keeps a word apart from its own start, and from every integer.
        let identity = (word.len() as i128) << 64 | word.as_ptr().addr() as i128;
        self.shared(identity, |out| out.put(word))
    }

    fn string(&mut self, text: &[u8]) -> Self::Value {
        if text.len() > 15 {
            return new_str(self.py, text);
        }
        // The last byte is one that no integer or word has.
        let mut identity = [0; 16];
        identity[..text.len()].copy_from_slice(text);
        identity[15] = 0x40 | text.len() as u8;
        self.shared(i128::from_le_bytes(identity), |out| {
            out.extend_from_slice(text)
        })
    }

    fn base64(&mut self, bytes: &[u8]) -> Self::Value {
        self.written(|out| base64_simd::STANDARD.encode_append(bytes, out))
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
    let number = match ffi::index(value).and_then(|it| it.extract()) {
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
        let copy = copy.and_then(|it| Ok(it.cast_into()?));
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
                let tuple = items.cast::<PyTuple>().ok().filter(|it| *index < it.len());
                tuple.map(|it| it.get_item(*index))
            }
        };
        let Some(item) = item else { return Ok(false) };
        self.value = item.map_err(Error::foreign)?;
        *index += 1;
        Ok(true)
    }
}
