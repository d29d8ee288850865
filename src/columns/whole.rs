//! A scan in which each file, read whole, gives one table.

use std::sync::Arc;
use std::{fmt, io, mem};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use arrow_select::concat::concat_batches;

use super::builders::Values;
use super::scan::{Files, Found, Group, Pass, Scan, Skipped};
use super::{Ahead, Emit};
use crate::files::{self, Name};
use crate::schema::Kind;

/// An error, and the file that it is about.
pub struct Blamed<E> {
    pub name: Name,
    pub error: E,
}

impl<E: fmt::Display> fmt::Display for Blamed<E> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.name, self.error)
    }
}

type Read<E> = fn(&std::path::Path, &files::Options) -> Result<RecordBatch, E>;

/// The tables of all the files, end to end, after a `file` column.
pub struct WholeFiles<E> {
    files: Arc<Files>,
    schema: SchemaRef,
    read: Read<E>,
}

impl<E: fmt::Display> WholeFiles<E> {
    /// Whatever `read` gives must have the `schema`.
    pub fn new(files: Files, schema: &Schema, read: Read<E>) -> Self {
        let file = Arc::new(Field::new("file", DataType::LargeUtf8, false));
        let fields: Vec<_> = [file]
            .into_iter()
            .chain(schema.fields().iter().cloned())
            .collect();
        Self {
            files: files.into(),
            schema: Schema::new(fields).into(),
            read,
        }
    }

    fn table(&self, file: usize) -> Result<RecordBatch, E> {
        let options = files::Options {
            threads: Some(1),
            max_size: self.files.max_size,
            ..Default::default()
        };
        let path = &self.files.paths[file];
        let table = (self.read)(path, &options)?;
        let (path, mut paths) = (path.to_string_lossy(), Values::new(Kind::String));
        (0..table.num_rows()).for_each(|_| paths.push_bytes(path.as_bytes()));
        let columns = [
            &[paths.finish(table.num_rows(), None).expect("a string")],
            table.columns(),
        ]
        .concat();
        Ok(RecordBatch::try_new(self.schema.clone(), columns).expect("the columns of the schema"))
    }

    fn read_group(&self, group: Group, emit: Emit<Result<Found, Blamed<E>>>) {
        let mut tables = Vec::new();
        for file in group.files() {
            match self.table(file) {
                Ok(table) => tables.push(table),
                Err(error) => {
                    self.join(mem::take(&mut tables))
                        .into_iter()
                        .for_each(&mut *emit);
                    emit(match self.files.skip_bad {
                        true => Ok(Found::Skipped(Skipped {
                            file,
                            reason: error.to_string(),
                        })),
                        false => Err(Blamed {
                            name: self.files.name(file),
                            error,
                        }),
                    });
                }
            }
        }
        self.join(tables).into_iter().for_each(emit);
    }

    fn join(&self, tables: Vec<RecordBatch>) -> Option<Result<Found, Blamed<E>>> {
        let joined = || concat_batches(&self.schema, &tables).expect("tables of one schema");
        (!tables.is_empty()).then(|| Ok(Found::Rows(joined())))
    }
}

impl<E: fmt::Display + From<io::Error> + Send + 'static> Scan for WholeFiles<E> {
    type Error = Blamed<E>;

    fn schema(&self) -> Result<SchemaRef, Blamed<E>> {
        Ok(self.schema.clone())
    }

    fn pass(self: Arc<Self>) -> Result<Pass<Blamed<E>>, Blamed<E>> {
        let (groups, threads) = (self.files.groups(), self.files.threads);
        let start = |groups| {
            Ahead::start(groups, threads, move |group, emit| {
                self.read_group(group, emit)
            })
        };
        match groups.and_then(start) {
            Ok(tables) => Ok(Box::new(tables)),
            Err(error) => Err(Blamed {
                name: Name::default(),
                error: error.into(),
            }),
        }
    }
}
