//! Asking a message which fields are set. Loops do that for each element, hence the raw methods.

use std::ffi::CStr;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBool;

use super::construct::no_such;
use super::convert::name_of;
use super::message::{Live, Message};
use super::{classes, field};
use crate::py::ffi::UnaryMethod;
use crate::schema::Label;

#[inline]
pub fn has_field(this: &Bound<Message>, name: &Bound<PyAny>) -> PyResult<bool> {
    let (node, ty) = (this.node(), this.node().ty());
    let field = match field::interned(ty, name) {
        None => ty.field_named(name_of(name)?),
        found => found,
    };
    match field {
        Some(field) if field.label == Label::Optional => Ok(node.read().has(field)),
        Some(field) => Err(PyValueError::new_err(format!(
            "field {field} does not have presence"
        ))),
        None => match ty.oneof_named(name_of(name)?) {
            Some(oneof) => Ok(node.read().which(oneof).is_some()),
            None => Err(no_such(ty, "field", name)),
        },
    }
}

pub struct HasField;

impl UnaryMethod for HasField {
    type State = Message;
    const NAME: &CStr = c"HasField";
    const DOC: &CStr = c"HasField($self, field_name, /)\n--\n\nWhether a field with presence, or any member of a oneof, is set.";

    #[inline]
    fn call<'py>(
        this: &Bound<'py, Message>,
        name: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        Ok(PyBool::new(this.py(), has_field(this, name)?)
            .to_owned()
            .into_any())
    }
}

pub struct WhichOneof;

impl UnaryMethod for WhichOneof {
    type State = Message;
    const NAME: &CStr = c"WhichOneof";
    const DOC: &CStr = c"WhichOneof($self, oneof_group, /)\n--\n\nThe name of the member of a oneof that is set, or None.";

    #[inline]
    fn call<'py>(
        this: &Bound<'py, Message>,
        name: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, ty) = (this.py(), this.node().ty());
        let oneof = match classes::names_first_oneof(ty, name) {
            true => 0,
            false => (ty.oneof_named(name_of(name)?)).ok_or_else(|| no_such(ty, "oneof", name))?,
        };
        let member = this.node().read().which(oneof);
        Ok(member.map_or_else(
            || py.None().into_bound(py),
            |field| classes::name_of(py, field).into_any(),
        ))
    }
}
