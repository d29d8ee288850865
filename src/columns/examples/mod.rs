//! `Example` and `SequenceExample` records as a table with a column for each feature.
//!
//! Both are read as `SequenceExample`, since an `Example` is one without feature lists, byte for
//! byte.

mod keys;
mod parts;
mod read;
mod survey;
mod write;

use std::sync::{Arc, OnceLock};

use arrow_schema::{DataType, SchemaRef};

use self::read::Columns;
pub use self::write::Features;
use super::builders::{item, scalar_type};
use super::chunks::{self, Expected};
use super::scan::{Files, Pass, Scan};
use crate::files::Failure;
use crate::proto::SequenceExample;
use crate::schema::Kind;
use crate::tree::Described;

/// Starts the column name of a feature list whose own name is taken by a context feature.
const LIST_PREFIX: &str = "feature_lists.";

/// A column, and the feature or feature list that fills it.
#[derive(Clone)]
pub struct Column {
    pub name: String,
    /// `Int64`, `Float`, `Bytes` or `String`. Unset if no record gives the feature a kind.
    pub kind: Option<Kind>,
    /// The dimensions that the values of one `Feature` fill; without them, they are a list.
    pub shape: Option<Vec<i32>>,
    /// Whether a row is a list of those, from a feature list.
    pub has_steps: bool,
}

impl Column {
    fn data_type(&self) -> DataType {
        let values = self.kind.map_or(DataType::Null, scalar_type);
        let feature = match &self.shape {
            None if self.kind.is_none() && !self.has_steps => values,
            None => DataType::LargeList(item(values)),
            Some(shape) => shape.iter().rfold(values, |inner, size| {
                DataType::FixedSizeList(item(inner), *size)
            }),
        };
        if self.has_steps {
            DataType::LargeList(item(feature))
        } else {
            feature
        }
    }

    /// The key of the feature list that its name can stand for.
    fn list_key(&self) -> &str {
        self.name.strip_prefix(LIST_PREFIX).unwrap_or(&self.name)
    }
}

pub struct Examples {
    files: Arc<Files>,
    /// Those without a kind are completed from the records. Without any, all features are read.
    wanted: Option<Vec<Column>>,
    columns: OnceLock<Arc<Columns>>,
}

impl Examples {
    pub fn new(files: Files, wanted: Option<Vec<Column>>) -> Self {
        Self {
            files: files.into(),
            wanted,
            columns: OnceLock::new(),
        }
    }

    /// Found once, so that every pass has one schema.
    fn columns(&self) -> Result<Arc<Columns>, Failure> {
        if self.columns.get().is_none() {
            // Not `get_or_init`: a second thread that waited there would be deaf to Ctrl-C.
            let columns = survey::columns(&self.files, self.wanted.as_deref())?;
            let _ = self
                .columns
                .set(Columns::new(columns, self.wanted.is_none()).into());
        }
        Ok(self.columns.get().expect("just set").clone())
    }
}

impl Scan for Examples {
    type Error = Failure;

    fn schema(&self) -> Result<SchemaRef, Failure> {
        Ok(self.columns()?.schema.clone())
    }

    fn pass(self: Arc<Self>) -> Result<Pass<Failure>, Failure> {
        let columns = self.columns()?;
        let expected = expected(columns.max_rows);
        Ok(Box::new(chunks::read(
            &self.files,
            expected,
            move |chunk| columns.batch(chunk),
        )?))
    }
}

fn expected(max_records: usize) -> Expected {
    Expected {
        ty: SequenceExample::descriptor(),
        name: "Example or SequenceExample",
        may_be_cut_off: false,
        max_records,
    }
}
