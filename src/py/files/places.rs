//! What Python gives as a file: a path, an open file or, to read, its contents.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyString};

use crate::compression::Compression;
use crate::files::{Format, Name, Source, Target, Type, harm_to_a_model};
use crate::py::errors::wrong_type;
use crate::py::ffi;
use crate::py::interrupt::detach;
use crate::py::stream::Stream;

/// Neither opens nor waits.
pub fn source(place: &Bound<PyAny>) -> PyResult<Source> {
    let py = place.py();
    if let Some(path) = path_of(place)? {
        return Ok(Source::path(path));
    }
    let in_memory = |data: &Bound<PyAny>| match ffi::copy_buffer(data)? {
        Some(bytes) => Ok(Source::bytes(name_of(place)?, PyBackedBytes::from(bytes))),
        None => Err(wrong_type("expected a path or an open file", place)),
    };
    if !place.hasattr(intern!(py, "read"))? {
        return in_memory(place);
    }
    let io = py.import(intern!(py, "io"))?;
    let is_a = |class| PyResult::Ok(place.get_type().is(io.getattr(class)?));
    if is_a(intern!(py, "BytesIO"))? {
        // It shares its buffer with the result.
        return in_memory(&place.call_method0(intern!(py, "read"))?);
    }
    let size = || {
        let status = py
            .import("os")?
            .call_method1("fstat", (place.call_method0("fileno")?,))?;
        status.getattr("st_size")?.extract()
    };
    let is_plain = is_a(intern!(py, "BufferedReader"))? || is_a(intern!(py, "FileIO"))?;
    let likely_size = if is_plain { size().unwrap_or(0) } else { 0 };
    Ok(Source::stream(
        name_of(place)?,
        Stream(place.clone().unbind()),
        likely_size,
    ))
}

/// Neither opens nor waits. `compression` is "gzip", "zlib" or "none".
pub fn target(place: &Bound<PyAny>, compression: &str) -> PyResult<Target> {
    target_for(None, place, compression)
}

/// As [`target`]. Only a writer of one `message` can be given the file of a SavedModel.
pub(super) fn target_for(
    message: Option<(Type, Format)>,
    place: &Bound<PyAny>,
    compression: &str,
) -> PyResult<Target> {
    let compression = match compression {
        "gzip" => Some(Compression::Gzip),
        "zlib" => Some(Compression::Zlib),
        "none" => None,
        other => {
            let text = format!("compression must be 'gzip', 'zlib' or 'none', not {other:?}");
            return Err(PyValueError::new_err(text));
        }
    };
    let target = match path_of(place)? {
        Some(path) => match harm_to_a_model(&path, message.filter(|_| compression.is_none())) {
            Some(harm) => return Err(PyValueError::new_err(format!("{}{harm}", Name::new(path)))),
            None => Target::path(path),
        },
        None if place.hasattr(intern!(place.py(), "write"))? => {
            Target::stream(name_of(place)?, Stream(place.clone().unbind()))
        }
        None => return Err(wrong_type("expected a path or an open file", place)),
    };
    Ok(target.compressed(compression))
}

fn path_of(place: &Bound<PyAny>) -> PyResult<Option<PathBuf>> {
    let py = place.py();
    if place.is_instance_of::<PyString>() {
        return place.extract().map(Some);
    } else if !place.hasattr(intern!(py, "__fspath__"))? {
        return Ok(None);
    }
    let text = py
        .import(intern!(py, "os"))?
        .call_method1(intern!(py, "fsdecode"), (place,))?;
    text.extract().map(Some)
}

fn name_of(file: &Bound<PyAny>) -> PyResult<Name> {
    let name = file.getattr_opt(intern!(file.py(), "name"))?;
    let path = name.map(|name| path_of(&name)).transpose()?.flatten();
    let path = path.filter(|path| !path.as_os_str().is_empty());
    Ok(path.map(Name::new).unwrap_or_default())
}

/// What an error about a path or an open file starts with.
#[pyfunction]
fn label(place: &Bound<PyAny>) -> PyResult<String> {
    let name = path_of(place)?.map_or_else(|| name_of(place), |path| Ok(Name::new(path)))?;
    Ok(name.to_string())
}

/// Whether a file starts as a record file does.
#[pyfunction]
fn holds_records(place: &Bound<PyAny>) -> PyResult<bool> {
    let mut source = source(place)?;
    let found = detach(place.py(), || source.holds_records())?;
    Ok(found.map_err(|error| source.name().blame(error))?)
}

/// Whether a file starts as a record file does, or as a damaged one.
#[pyfunction]
fn resembles_records(place: &Bound<PyAny>) -> PyResult<bool> {
    let mut source = source(place)?;
    let found = detach(place.py(), || source.resembles_records())?;
    Ok(found.map_err(|error| source.name().blame(error))?)
}

/// A target as a Python file. Leaving its `with` block finishes it, unless the block raised.
///
/// The mutex makes the class `Sync`, and is never locked.
#[pyclass(module = "tfcodec._native")]
struct Output(Mutex<Option<Target>>);

#[pymethods]
impl Output {
    #[new]
    fn new(place: &Bound<PyAny>, compression: &str) -> PyResult<Self> {
        let mut target = target(place, compression)?;
        detach(place.py(), || target.open())?.map_err(|error| target.name().blame(error))?;
        Ok(Self(Some(target).into()))
    }

    fn write(&mut self, data: &Bound<PyAny>) -> PyResult<usize> {
        let bytes: Bound<PyBytes> =
            ffi::copy_buffer(data)?.ok_or_else(|| wrong_type("expected bytes", data))?;
        let (bytes, target) = (bytes.as_bytes(), self.target().as_mut());
        let target = target.ok_or_else(|| PyValueError::new_err("write to a closed file"))?;
        let written = detach(data.py(), || target.write_all(bytes))?;
        written.map_err(|error| target.name().blame(error))?;
        Ok(bytes.len())
    }

    fn flush(&self) {}

    #[getter]
    fn closed(&mut self) -> bool {
        self.target().is_none()
    }

    fn __enter__(this: Bound<Self>) -> Bound<Self> {
        this
    }

    fn __exit__(
        &mut self,
        raised: &Bound<PyAny>,
        _value: &Bound<PyAny>,
        _traceback: &Bound<PyAny>,
    ) -> PyResult<()> {
        let Some(target) = self.target().take().filter(|_| raised.is_none()) else {
            return Ok(());
        };
        let name = target.name().clone();
        Ok(detach(raised.py(), || target.finish())?.map_err(|error| name.blame(error))?)
    }
}

impl Output {
    fn target(&mut self) -> &mut Option<Target> {
        self.0.get_mut().expect("never locked")
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Output>()?;
    module.add_function(wrap_pyfunction!(resembles_records, module)?)?;
    module.add_function(wrap_pyfunction!(label, module)?)?;
    module.add_function(wrap_pyfunction!(holds_records, module)?)
}
