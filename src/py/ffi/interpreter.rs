//! The interpreters that the module can live in, and their exit.

use pyo3::exceptions::PyImportError;
use pyo3::ffi;
use pyo3::prelude::*;

/// Refuses an interpreter that the module is not safe in, and prepares for the exit of any other.
pub fn enter(py: Python) -> PyResult<()> {
    // Classes are kept in statics, and PyO3 takes the GIL through the main interpreter.
    // SAFETY: an attached thread has an interpreter.
    if unsafe { ffi::PyInterpreterState_GetID(ffi::PyInterpreterState_Get()) } != 0 {
        return Err(PyImportError::new_err(
            "tfcodec works only in the main interpreter, not in a sub-interpreter",
        ));
    }
    // A free-threaded Python turns the GIL on for the module, unless told not to.
    if let Some(gil) = py.import("sys")?.getattr("flags")?.getattr_opt("gil")?
        && gil.eq(0)?
    {
        return Err(PyImportError::new_err(
            "tfcodec needs the GIL: run without PYTHON_GIL=0 and -X gil=0",
        ));
    }
    // Python calls itself uninitialised while it runs the last `__del__` methods. PyO3 would refuse
    // to attach then, unless it has once seen it running.
    Python::initialize();
    #[cfg(all(target_os = "linux", target_env = "gnu", not(target_arch = "arm")))]
    daemons::park_at_exit();
    Ok(())
}

/// Before 3.14, Python ends a daemon thread that wants the GIL during exit with `pthread_exit`, which
/// in glibc unwinds the stack. That would run our destructors without the GIL, and then abort at the
/// first `catch_unwind`. It can start in any call into Python, even the release of a reference, so
/// it is stopped where it meets our frames: the thread sleeps there, as 3.14 would have it do.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_arch = "arm")))]
mod daemons {
    use std::ffi::{c_int, c_void};
    use std::sync::OnceLock;
    use std::time::Duration;

    /// What the unwinder calls for each frame that has a destructor or a catch, in the Itanium ABI.
    type Personality = unsafe extern "C" fn(c_int, c_int, u64, *mut c_void, *mut c_void) -> c_int;
    const FORCE_UNWIND: c_int = 8;

    unsafe extern "C" {
        /// Where the unwind tables of this library, and of no other, find that function.
        #[link_name = "DW.ref.rust_eh_personality"]
        static mut PERSONALITY: Personality;
    }

    static ORIGINAL: OnceLock<Personality> = OnceLock::new();

    pub fn park_at_exit() {
        // SAFETY: the pointer is in writable data, and `park_or_unwind` has its signature. Nothing
        // of ours can be unwinding before the first import has finished.
        ORIGINAL.get_or_init(|| unsafe { (&raw mut PERSONALITY).replace(park_or_unwind) });
    }

    unsafe extern "C" fn park_or_unwind(
        version: c_int,
        actions: c_int,
        class: u64,
        exception: *mut c_void,
        context: *mut c_void,
    ) -> c_int {
        if actions & FORCE_UNWIND != 0 {
            loop {
                std::thread::sleep(Duration::MAX);
            }
        }
        // SAFETY: the unwinder's own arguments.
        unsafe { ORIGINAL.wait()(version, actions, class, exception, context) }
    }
}
