//! Heap subtypes of PyO3 classes, and their instances.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_int, c_void};
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use pyo3::prelude::*;
use pyo3::types::PyType;
use pyo3::{PyClass, PyTypeInfo, ffi};

use super::Gil;

/// How PyO3 lays out an instance of a frozen class. [`Subtype::build`] checks that it does.
#[repr(C)]
pub(super) struct Instance<T> {
    header: ffi::PyObject,
    pub value: T,
}

/// A subtype under construction, whose instances hold a `T`.
pub struct Subtype<T> {
    slots: Vec<ffi::PyType_Slot>,
    methods: Vec<ffi::PyMethodDef>,
    flags: std::ffi::c_ulong,
    state: PhantomData<T>,
}

impl<T: PyClass> Subtype<T> {
    pub fn new() -> Self {
        let subtype = Self {
            slots: Vec::new(),
            methods: Vec::new(),
            flags: ffi::Py_TPFLAGS_DEFAULT | ffi::Py_TPFLAGS_DISALLOW_INSTANTIATION,
            state: PhantomData,
        };
        // A type with a `tp_traverse` of its own does not inherit its base's garbage collection.
        // Instances cannot be part of a cycle, and tracking them would double their cost.
        subtype
            .slot(ffi::Py_tp_traverse, traverse_nothing as *mut c_void)
            .slot(ffi::Py_tp_free, ffi::PyObject_Free as *mut c_void)
            .slot(ffi::Py_tp_dealloc, deallocate::<T> as *mut c_void)
    }

    pub(super) fn slot(mut self, slot: c_int, pfunc: *mut c_void) -> Self {
        if slot == ffi::Py_tp_new {
            self.flags = ffi::Py_TPFLAGS_DEFAULT;
        }
        self.slots.push(ffi::PyType_Slot { slot, pfunc });
        self
    }

    pub(super) fn method(
        mut self,
        name: &'static CStr,
        doc: &'static CStr,
        ml_flags: c_int,
        ml_meth: ffi::PyMethodDefPointer,
    ) -> Self {
        let (ml_name, ml_doc) = (name.as_ptr(), doc.as_ptr());
        self.methods.push(ffi::PyMethodDef {
            ml_name,
            ml_meth,
            ml_flags,
            ml_doc,
        });
        self
    }

    /// Makes the class, under `Base`: `T`, or a subclass of it that adds only methods.
    pub fn build<Base: PyTypeInfo>(mut self, py: Python, name: &str) -> PyResult<Class<T>> {
        let base = Base::type_object(py);
        let size: usize = base.getattr("__basicsize__")?.extract()?;
        assert!(base.is_subclass_of::<T>()? && size == size_of::<Instance<T>>());

        // The type points at its methods for as long as it lives.
        self.methods.push(ffi::PyMethodDef::zeroed());
        let methods = std::mem::take(&mut self.methods).leak();
        self = self.slot(ffi::Py_tp_methods, methods.as_mut_ptr().cast());
        self.slots.push(ffi::PyType_Slot::default());
        // Before Python 3.12, a type points at the name that it was given.
        let name: &'static CStr = Box::leak(CString::new(format!("tfcodec.{name}"))?.into());
        let mut spec = ffi::PyType_Spec {
            name: name.as_ptr(),
            basicsize: size as c_int,
            itemsize: 0,
            flags: self.flags as _,
            slots: self.slots.as_mut_ptr(),
        };
        // SAFETY: each slot has the signature that its number calls for, and a zero ends them.
        let class = unsafe {
            let class = ffi::PyType_FromSpecWithBases(&mut spec, base.as_ptr());
            Bound::from_owned_ptr_or_err(py, class)?.cast_into_unchecked()
        };
        // SAFETY: `class` is a type.
        let flags = unsafe { ffi::PyType_GetFlags(class.as_ptr().cast()) };
        assert_eq!(flags & ffi::Py_TPFLAGS_HAVE_GC, 0);
        Ok(Class(class.unbind(), PhantomData))
    }
}

/// A finished [`Subtype`].
pub struct Class<T>(Py<PyType>, PhantomData<fn() -> T>);

impl<T> Class<T> {
    pub fn bind<'py>(&self, py: Python<'py>) -> &Bound<'py, PyType> {
        self.0.bind(py)
    }

    /// `object`, if it is an instance.
    #[inline]
    pub fn cast<'a, 'py>(&self, object: &'a Bound<'py, PyAny>) -> Option<&'a Bound<'py, T>> {
        // SAFETY: instances of this class hold a `T`.
        (object.get_type_ptr() == self.0.as_ptr().cast())
            .then(|| unsafe { object.cast_unchecked() })
    }

    /// Makes an instance. Runs no Python code, as the class is not garbage-collected. `value` is
    /// called once there is room for it, so it is only ever dropped as part of an object.
    #[inline(always)] // "read every node"
    pub fn instance<'py>(
        &self,
        py: Python<'py>,
        value: impl FnOnce() -> T,
    ) -> PyResult<Bound<'py, T>> {
        const { assert!(size_of::<Instance<T>>() <= BLOCK) };
        // SAFETY: the memory is large enough, and is initialised before it is handed out.
        unsafe {
            let instance = FREE.get(py).take().cast::<Instance<T>>();
            if instance.is_null() {
                return Err(pyo3::exceptions::PyMemoryError::new_err(()));
            }
            ptr::write(&raw mut (*instance).value, value());
            let object = initialise(instance.cast(), self.0.as_ptr());
            Ok(Bound::from_owned_ptr(py, object).cast_into_unchecked())
        }
    }
}

/// As `PyObject_Init`, whose calls are 3% of "read every node". Where the header is the two words
/// of the stable ABI, they only fill those in and tell `tracemalloc`.
///
/// # Safety
/// `object` must have room for a header, and `class` must be a heap type.
#[inline]
unsafe fn initialise(object: *mut ffi::PyObject, class: *mut ffi::PyObject) -> *mut ffi::PyObject {
    // SAFETY: the caller's promise. The header is a reference count, then the type.
    unsafe {
        if size_of::<ffi::PyObject>() != 2 * size_of::<usize>() {
            return ffi::PyObject_Init(object, class.cast());
        }
        ffi::Py_INCREF(class);
        object.cast::<usize>().write(1);
        (*object).ob_type = class.cast();
    }
    object
}

extern "C" fn traverse_nothing(_: *mut ffi::PyObject, _: ffi::visitproc, _: *mut c_void) -> c_int {
    0
}

unsafe extern "C" fn deallocate<T>(object: *mut ffi::PyObject) {
    // SAFETY: `Class::instance` made the object, with a reference to its class.
    unsafe {
        let class = ffi::Py_TYPE(object);
        let value = &raw mut (*object.cast::<Instance<T>>()).value;
        // There is no caller to tell. A panic has printed its message, and the rest is dropped.
        _ = catch_unwind(AssertUnwindSafe(|| ptr::drop_in_place(value)));
        FREE.get(Python::assume_attached()).give(object.cast());
        ffi::Py_DECREF(class.cast());
    }
}

/// The size of the memory of every instance.
const BLOCK: usize = size_of::<ffi::PyObject>() + 32;

static FREE: Gil<FreeList> = Gil::new(FreeList {
    blocks: [const { Cell::new(ptr::null_mut()) }; 32],
    len: Cell::new(0),
});

/// The memory of instances that have just gone, for the next ones.
struct FreeList {
    blocks: [Cell<*mut c_void>; 32],
    len: Cell<usize>,
}

impl FreeList {
    /// Null if there is no memory.
    #[inline]
    fn take(&self) -> *mut c_void {
        let last = self.len.get().wrapping_sub(1);
        let Some(block) = self.blocks.get(last) else {
            // SAFETY: `FREE` is only reached with the GIL.
            return unsafe { ffi::PyObject_Malloc(BLOCK) };
        };
        self.len.set(last);
        block.get()
    }

    /// # Safety
    /// `block` must have come from `take`, and be out of use.
    #[inline]
    unsafe fn give(&self, block: *mut c_void) {
        let Some(room) = self.blocks.get(self.len.get()) else {
            // SAFETY: the caller's promise.
            return unsafe { ffi::PyObject_Free(block) };
        };
        room.set(block);
        self.len.set(self.len.get() + 1);
    }
}
