//! Compiles `protos/` into prost structs and the field tables that describe them.

mod model;
mod structs;
mod tables;
mod toolchain;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use walkdir::WalkDir;

/// Names a second folder of schemas to build in, such as the conformance suite's.
const EXTRA_PROTOS: &str = "TFCODEC_EXTRA_PROTOS";
/// Set by the conformance run, whose schema has every well-known type and which lists the failures.
const ALLOW_MISSING_JSON: &str = "TFCODEC_ALLOW_MISSING_JSON";
/// The files of well-known types that have a JSON form of their own, which `src/json/` lacks.
const MISSING_JSON: [&str; 2] = [
    "google/protobuf/field_mask.proto",
    "google/protobuf/struct.proto",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={EXTRA_PROTOS}");
    println!("cargo::rerun-if-env-changed={ALLOW_MISSING_JSON}");
    let mut roots = vec![PathBuf::from("protos")];
    roots.extend(env::var_os(EXTRA_PROTOS).map(PathBuf::from));

    let mut paths = Vec::new();
    for root in &roots {
        println!("cargo::rerun-if-changed={}", root.display());
        for entry in WalkDir::new(root).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|suffix| suffix == "proto") {
                paths.push(path.strip_prefix(root)?.to_owned());
            }
        }
    }
    let files = protox::compile(paths, roots)?.file;
    if env::var_os(ALLOW_MISSING_JSON).is_none()
        && let Some(file) = (files.iter()).find(|file| MISSING_JSON.contains(&file.name()))
    {
        let name = file.name();
        return Err(format!("the types of {name} need their JSON form in src/json/ first").into());
    }
    let schema = model::Schema::new(&files);

    let out = PathBuf::from(env::var("OUT_DIR")?);
    toolchain::probe(&out)?;
    fs::write(out.join("structs.rs"), structs::generate(&schema)?)?;
    fs::write(out.join("tables.rs"), tables::generate(&schema)?)?;
    Ok(())
}
