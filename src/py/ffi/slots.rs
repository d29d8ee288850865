//! Type slots that call safe Rust. Python holds the GIL, passes valid borrowed arguments, and
//! gives each slot an instance of the type that the slot was put in.

use std::ffi::{CStr, c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use pyo3::PyClass;
use pyo3::exceptions::PyTypeError;
use pyo3::ffi::{self, Py_ssize_t, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple, PyType};

use super::Subtype;
use crate::py::errors::unwound;

type Object<'py> = Bound<'py, PyAny>;

/// Runs a slot's body, turning an error or an unwind into an exception and `failed`.
#[inline(always)] // "read every node"
fn run<R>(failed: R, body: impl for<'py> FnOnce(Python<'py>) -> PyResult<R>) -> R {
    #[cold]
    #[inline(never)]
    fn raise(error: PyErr) {
        // Attaching lets PyO3 release what it has put off.
        Python::attach(|py| error.restore(py));
    }
    // SAFETY: only slots call this, so the GIL is held.
    let py = unsafe { Python::assume_attached() };
    let outcome = catch_unwind(AssertUnwindSafe(|| body(py).map_err(raise).ok()));
    let caught = |payload| {
        raise(unwound(payload));
        None
    };
    outcome.unwrap_or_else(caught).unwrap_or(failed)
}

/// # Safety
/// `object` must be a `T` that outlives the result.
#[inline]
unsafe fn argument<'a, 'py, T>(py: Python<'py>, object: *mut PyObject) -> Borrowed<'a, 'py, T> {
    // SAFETY: the caller's promise.
    unsafe { Borrowed::from_ptr(py, object).cast_unchecked() }
}

/// Defines slots. Each argument is borrowed as the type given; `?` marks one that may be null.
macro_rules! slots {
    ($(fn $name:ident<$t:ident: $bound:path>($py:ident $(, $arg:ident: $ty:ty)* $(; $($maybe:ident?),*)?)
        -> $ret:ty = $failed:expr => $body:block)*) => {$(
        unsafe extern "C" fn $name<$t: $bound>(
            $($arg: *mut PyObject,)* $($($maybe: *mut PyObject),*)?
        ) -> $ret {
            run($failed, |$py| {
                // SAFETY: see the module's comment.
                $(let $arg = unsafe { argument::<$ty>($py, $arg) };)*
                // SAFETY: as above.
                $($(let $maybe = unsafe { Borrowed::from_ptr_or_opt($py, $maybe) };)*)?
                $body
            })
        }
    )*};
}

/// `tp_new`, for classes that take only keywords.
pub trait Constructor: PyClass {
    fn construct<'py>(
        class: &Bound<'py, PyType>,
        keywords: Arguments<'_, 'py>,
    ) -> PyResult<Object<'py>>;
}

/// `tp_descr_get` and `tp_descr_set`. `None` is access through the class, or deletion.
pub trait Descriptor: PyClass {
    fn get<'py>(this: &Bound<'py, Self>, instance: Option<&Object<'py>>) -> PyResult<Object<'py>>;
    fn set(this: &Bound<Self>, instance: &Object, value: Option<&Object>) -> PyResult<()>;
}

/// `tp_getattro` and `tp_setattro`: a shortcut for some names. Others take the usual way.
pub trait Attributes: PyClass {
    type Key;

    fn find(this: &Bound<Self>, name: &Object) -> Option<Self::Key>;
    fn get<'py>(this: &Bound<'py, Self>, key: Self::Key) -> PyResult<Object<'py>>;
    /// `None` deletes.
    fn set(this: &Bound<Self>, key: Self::Key, value: Option<&Object>) -> PyResult<()>;
}

/// `tp_iternext`.
pub trait Iterate {
    type State: PyClass;

    fn next<'py>(this: &Bound<'py, Self::State>) -> PyResult<Option<Object<'py>>>;
}

/// The slots that sequences and mappings share, for instances that hold a `Self::State`.
pub trait Collection {
    type State: PyClass;

    fn len(this: &Bound<Self::State>) -> usize;
    fn get<'py>(this: &Bound<'py, Self::State>, key: &Object<'py>) -> PyResult<Object<'py>>;
    /// `None` deletes.
    fn set(this: &Bound<Self::State>, key: &Object, value: Option<&Object>) -> PyResult<()>;
    fn contains(this: &Bound<Self::State>, item: &Object) -> PyResult<bool>;
    fn iter<'py>(this: &Bound<'py, Self::State>) -> PyResult<Object<'py>>;
}

/// A method that takes only keywords, for which PyO3 would build a dict on each call.
pub trait KeywordMethod {
    type State: PyClass;
    const NAME: &CStr;
    const DOC: &CStr;

    fn call<'py>(
        this: &Bound<'py, Self::State>,
        keywords: Arguments<'_, 'py>,
    ) -> PyResult<Object<'py>>;
}

/// A method of one positional argument.
pub trait UnaryMethod {
    type State: PyClass;
    const NAME: &CStr;
    const DOC: &CStr;

    fn call<'py>(this: &Bound<'py, Self::State>, argument: &Object<'py>) -> PyResult<Object<'py>>;
}

/// A method without arguments.
pub trait PlainMethod {
    type State: PyClass;
    const NAME: &CStr;
    const DOC: &CStr;

    fn call<'py>(this: &Bound<'py, Self::State>) -> PyResult<Object<'py>>;
}

/// `tp_iter`.
pub trait Iterable: PyClass {
    fn iter<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>>;
}

/// Keyword arguments.
pub enum Arguments<'a, 'py> {
    None,
    Dict(Borrowed<'a, 'py, PyDict>),
    Vector(Borrowed<'a, 'py, PyTuple>, &'a [*mut PyObject]),
}

impl<'py> Arguments<'_, 'py> {
    /// Calls `each` with every name and value.
    #[inline]
    pub fn for_each(
        self,
        mut each: impl FnMut(&Object<'py>, &Object<'py>) -> PyResult<()>,
    ) -> PyResult<()> {
        match self {
            Self::None => {}
            Self::Dict(dict) => {
                let (mut position, mut name, mut value) = (0, null_mut(), null_mut());
                // SAFETY: `PyDict_Next` copes with a dict that `each` changes, and the pair is
                // owned for as long as `each` uses it.
                unsafe {
                    while ffi::PyDict_Next(dict.as_ptr(), &mut position, &mut name, &mut value) != 0
                    {
                        let [name, value] =
                            [name, value].map(|object| Bound::from_borrowed_ptr(dict.py(), object));
                        each(&name, &value)?;
                    }
                }
            }
            Self::Vector(names, values) => {
                for (index, value) in values.iter().enumerate() {
                    // SAFETY: the caller of the method keeps its arguments alive.
                    let value = unsafe { argument(names.py(), *value) };
                    each(&*names.get_borrowed_item(index)?, &value)?;
                }
            }
        }
        Ok(())
    }
}

#[cold]
fn positional_arguments() -> PyErr {
    PyTypeError::new_err("fields are given by keyword, not by position")
}

slots! {
    fn new<T: Constructor>(py, class: PyType, positional: PyTuple; keywords?) -> *mut PyObject = null_mut() => {
        if !positional.is_empty() {
            return Err(positional_arguments());
        }
        let keywords = keywords.map(|dict| dict.cast()).transpose()?;
        T::construct(&class, keywords.map_or(Arguments::None, Arguments::Dict)).map(Bound::into_ptr)
    }
    fn descriptor_get<T: Descriptor>(py, this: T; instance?, _class?) -> *mut PyObject = null_mut() => {
        T::get(&this, instance.as_deref()).map(Bound::into_ptr)
    }
    fn descriptor_set<T: Descriptor>(py, this: T, instance: PyAny; value?) -> c_int = -1 => {
        T::set(&this, &instance, value.as_deref()).map(|()| 0)
    }
    fn get_attribute<T: Attributes>(py, this: T, name: PyAny) -> *mut PyObject = null_mut() => {
        match T::find(&this, &name) {
            Some(key) => T::get(&this, key).map(Bound::into_ptr),
            // SAFETY: the default slot, with this one's arguments.
            None => Ok(unsafe { ffi::PyObject_GenericGetAttr(this.as_ptr(), name.as_ptr()) }),
        }
    }
    fn set_attribute<T: Attributes>(py, this: T, name: PyAny; value?) -> c_int = -1 => {
        let raw = value.map_or(null_mut(), |value| value.as_ptr());
        match T::find(&this, &name) {
            Some(key) => T::set(&this, key, value.as_deref()).map(|()| 0),
            // SAFETY: the default slot, with this one's arguments.
            None => Ok(unsafe { ffi::PyObject_GenericSetAttr(this.as_ptr(), name.as_ptr(), raw) }),
        }
    }
    fn unary_method<M: UnaryMethod>(py, this: M::State, value: PyAny) -> *mut PyObject = null_mut() => {
        M::call(&this, &value).map(Bound::into_ptr)
    }
    fn plain_method<M: PlainMethod>(py, this: M::State; _nothing?) -> *mut PyObject = null_mut() => {
        M::call(&this).map(Bound::into_ptr)
    }
    fn iterator_of<T: Iterable>(py, this: T) -> *mut PyObject = null_mut() => {
        T::iter(&this).map(Bound::into_ptr)
    }
    fn next<T: Iterate>(py, this: T::State) -> *mut PyObject = null_mut() => {
        Ok(T::next(&this)?.map_or(null_mut(), Bound::into_ptr))
    }
    fn length<C: Collection>(py, this: C::State) -> Py_ssize_t = -1 => {
        Ok(C::len(&this) as Py_ssize_t)
    }
    fn subscript<C: Collection>(py, this: C::State, key: PyAny) -> *mut PyObject = null_mut() => {
        C::get(&this, &key).map(Bound::into_ptr)
    }
    fn assign<C: Collection>(py, this: C::State, key: PyAny; value?) -> c_int = -1 => {
        C::set(&this, &key, value.as_deref()).map(|()| 0)
    }
    fn contains<C: Collection>(py, this: C::State, item: PyAny) -> c_int = -1 => {
        C::contains(&this, &item).map(c_int::from)
    }
    fn iterate<C: Collection>(py, this: C::State) -> *mut PyObject = null_mut() => {
        C::iter(&this).map(Bound::into_ptr)
    }
}

unsafe extern "C" fn item<C: Collection>(this: *mut PyObject, index: Py_ssize_t) -> *mut PyObject {
    run(null_mut(), |py| {
        // SAFETY: see the module's comment.
        let this = unsafe { argument(py, this) };
        // Python has already added the length to a negative index.
        let index = if index < 0 { isize::MAX } else { index };
        C::get(&this, index.into_pyobject(py)?.as_any()).map(Bound::into_ptr)
    })
}

unsafe extern "C" fn keyword_method<M: KeywordMethod>(
    this: *mut PyObject,
    values: *const *mut PyObject,
    positional: Py_ssize_t,
    names: *mut PyObject,
) -> *mut PyObject {
    run(null_mut(), |py| {
        if positional != 0 {
            return Err(positional_arguments());
        }
        // SAFETY: `names`, unless null, is a tuple with one of `values` for each name.
        unsafe {
            let keywords = if names.is_null() {
                Arguments::None
            } else {
                let names = argument::<PyTuple>(py, names);
                Arguments::Vector(names, std::slice::from_raw_parts(values, names.len()))
            };
            M::call(&argument(py, this), keywords).map(Bound::into_ptr)
        }
    })
}

impl<T: PyClass> Subtype<T> {
    pub fn constructor(self) -> Self
    where
        T: Constructor,
    {
        self.slot(ffi::Py_tp_new, new::<T> as *mut c_void)
    }

    pub fn descriptor(self) -> Self
    where
        T: Descriptor,
    {
        self.slot(ffi::Py_tp_descr_get, descriptor_get::<T> as *mut c_void)
            .slot(ffi::Py_tp_descr_set, descriptor_set::<T> as *mut c_void)
    }

    pub fn iterator<I: Iterate<State = T>>(self) -> Self {
        self.slot(ffi::Py_tp_iter, ffi::PyObject_SelfIter as *mut c_void)
            .slot(ffi::Py_tp_iternext, next::<I> as *mut c_void)
    }

    pub fn iterable(self) -> Self
    where
        T: Iterable,
    {
        self.slot(ffi::Py_tp_iter, iterator_of::<T> as *mut c_void)
    }

    pub fn mapping<C: Collection<State = T>>(self) -> Self {
        self.slot(ffi::Py_mp_length, length::<C> as *mut c_void)
            .slot(ffi::Py_sq_length, length::<C> as *mut c_void)
            .slot(ffi::Py_mp_subscript, subscript::<C> as *mut c_void)
            .slot(ffi::Py_mp_ass_subscript, assign::<C> as *mut c_void)
            .slot(ffi::Py_sq_contains, contains::<C> as *mut c_void)
            .slot(ffi::Py_tp_iter, iterate::<C> as *mut c_void)
    }

    pub fn sequence<C: Collection<State = T>>(self) -> Self {
        self.mapping::<C>()
            .slot(ffi::Py_sq_item, item::<C> as *mut c_void)
    }

    pub fn fast_lookup(self) -> Self
    where
        T: Attributes,
    {
        self.slot(ffi::Py_tp_getattro, get_attribute::<T> as *mut c_void)
    }

    pub fn fast_assignment(self) -> Self
    where
        T: Attributes,
    {
        self.slot(ffi::Py_tp_setattro, set_attribute::<T> as *mut c_void)
    }

    pub fn keyword_method<M: KeywordMethod<State = T>>(self) -> Self {
        let function = ffi::PyMethodDefPointer {
            PyCFunctionFastWithKeywords: keyword_method::<M>,
        };
        self.method(
            M::NAME,
            M::DOC,
            ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
            function,
        )
    }

    pub fn plain_method<M: PlainMethod<State = T>>(self) -> Self {
        let function = ffi::PyMethodDefPointer {
            PyCFunction: plain_method::<M>,
        };
        self.method(M::NAME, M::DOC, ffi::METH_NOARGS, function)
    }

    pub fn unary_method<M: UnaryMethod<State = T>>(self) -> Self {
        let function = ffi::PyMethodDefPointer {
            PyCFunction: unary_method::<M>,
        };
        self.method(M::NAME, M::DOC, ffi::METH_O, function)
    }
}
