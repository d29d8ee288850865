//! What the records of a file hold: their type, and their features or tags.

use foldhash::HashMap;

use super::{Options, Type, type_of_records};
use crate::proto::{Event, Example, Feature, SequenceExample, SummaryValue};
use crate::schema::Kind;
use crate::tree::{self, Described, Refuse, with_decoded};
use crate::wire::Span;

#[derive(Default)]
pub struct Census {
    /// Given, or shown by the first record. `None` if that is of no known type.
    pub ty: Option<Type>,
    pub records: u64,
    pub bytes: u64,
    /// How many records are no message of that type.
    pub invalid: u64,
    /// The range is of the number of values.
    pub features: Entries,
    /// The range is of the number of steps.
    pub feature_lists: Entries,
    /// The range is of the steps.
    pub tags: Entries,
}

pub type Entries = HashMap<Vec<u8>, Entry>;

/// A feature or a tag.
pub struct Entry {
    /// Such as `int64` or `scalars`: one, unless the records disagree.
    pub kinds: Vec<String>,
    /// How many records have it.
    pub records: u64,
    pub least: i64,
    pub most: i64,
    last_record: u64,
}

impl Census {
    pub fn add(&mut self, record: &[u8]) {
        if self.records == 0 && self.ty.is_none() {
            self.ty = type_of_records(record, &Options::default()).ok();
        }
        self.records += 1;
        self.bytes += record.len() as u64;
        let Some(mut ty) = self.ty else { return };
        // An Example is the start of a SequenceExample, and a later record may turn out to be one.
        let sequence = SequenceExample::descriptor();
        if ty == Example::descriptor() {
            ty = sequence;
        }
        let options = tree::Options {
            refuse: Refuse::Mistyped,
            ..Default::default()
        };
        if tree::validate(ty, record, options).is_err() {
            self.invalid += 1;
        } else if ty == sequence {
            Span::scoped(record, |span| {
                with_decoded(span, |example| self.add_example(example))
            });
        } else if ty == Event::descriptor() {
            Span::scoped(record, |span| {
                with_decoded(span, |event| self.add_event(event))
            });
        }
    }

    fn add_example(&mut self, example: &SequenceExample) {
        let record = self.records;
        example.context.decoded().feature.for_each_entry(|entry| {
            let (kind, len) = measure(&entry.value.decoded());
            count(&mut self.features, &entry.key, record, len as i64).note(kind);
        });
        example
            .feature_lists
            .decoded()
            .feature_list
            .for_each_entry(|entry| {
                self.ty = Some(SequenceExample::descriptor());
                let steps = entry.value.decoded().feature;
                let counted = count(
                    &mut self.feature_lists,
                    &entry.key,
                    record,
                    steps.len() as i64,
                );
                steps.for_each(|feature| counted.note(measure(feature).0));
            });
    }

    fn add_event(&mut self, event: &Event) {
        let (tags, record) = (&mut self.tags, self.records);
        event.summary.decoded().value.for_each(|value| {
            let tag = if value.tag.is_empty() {
                &value.node_name
            } else {
                &value.tag
            };
            let plugin = value.metadata.decoded().plugin_data.decoded().plugin_name;
            let counted = count(tags, tag, record, event.step);
            match old_plugin(value) {
                "" => counted.note(&String::from_utf8_lossy(&plugin)),
                old => counted.note(old),
            }
        });
        if event.tagged_run_metadata.span().is_some() {
            let tag = event.tagged_run_metadata.decoded().tag;
            count(tags, &tag, record, event.step).note("run metadata");
        }
    }
}

impl Entry {
    /// A file can name any number of plugins, of which a few say enough.
    fn note(&mut self, kind: &str) {
        if !kind.is_empty() && self.kinds.len() < 4 && !self.kinds.iter().any(|known| known == kind)
        {
            self.kinds.push(kind.to_owned());
        }
    }
}

fn count<'a>(entries: &'a mut Entries, name: &[u8], record: u64, value: i64) -> &'a mut Entry {
    if !entries.contains_key(name) {
        let entry = Entry {
            kinds: Vec::new(),
            records: 0,
            least: value,
            most: value,
            last_record: 0,
        };
        entries.insert(name.to_vec(), entry);
    }
    let entry = entries.get_mut(name).expect("just inserted");
    entry.records += u64::from(entry.last_record != record);
    entry.last_record = record;
    (entry.least, entry.most) = (entry.least.min(value), entry.most.max(value));
    entry
}

/// A feature's kind, if it has one, and its number of values.
fn measure(feature: &Feature) -> (&'static str, usize) {
    if feature.int64_list.span().is_some() {
        (
            "int64",
            feature.int64_list.decoded().value.count(Kind::Int64),
        )
    } else if feature.float_list.span().is_some() {
        (
            "float",
            feature.float_list.decoded().value.count(Kind::Float),
        )
    } else if feature.bytes_list.span().is_some() {
        (
            "bytes",
            feature.bytes_list.decoded().value.payloads().count(),
        )
    } else {
        ("", 0)
    }
}

/// TensorBoard's name for a value of a kind that is older than its plugins.
fn old_plugin(value: &SummaryValue) -> &'static str {
    let kinds = [
        (value.simple_value.is_some(), "scalars"),
        (value.histo.span().is_some(), "histograms"),
        (value.image.span().is_some(), "images"),
        (value.audio.span().is_some(), "audio"),
    ];
    kinds
        .into_iter()
        .find_map(|(is_set, name)| is_set.then_some(name))
        .unwrap_or("")
}
