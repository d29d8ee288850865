//! What the compiler allows this crate.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Sets `cfg(alloc_error_hook)` if that unstable function can be used, as `.cargo/config.toml`
/// arranges. Without it, running out of memory aborts.
pub fn probe(out: &Path) -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=RUSTC_BOOTSTRAP");
    let source = out.join("probe.rs");
    fs::write(
        &source,
        "#![feature(alloc_error_hook)] pub fn probe() { std::alloc::set_alloc_error_hook(|_| ()) }",
    )?;
    let compiled = Command::new(env::var("RUSTC")?)
        .args([
            "--crate-name=tfcodec",
            "--crate-type=lib",
            "--emit=metadata",
        ])
        .arg("--out-dir")
        .args([out, &source])
        .output()?;
    if compiled.status.success() {
        println!("cargo::rustc-cfg=alloc_error_hook");
    }
    Ok(())
}
