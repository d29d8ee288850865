//! What must hold for every message that a reader accepts.

use arrow_array::RecordBatch;
use tfcodec::proto::MESSAGES;
use tfcodec::reflect::{Snapshot, discard_unknown, equal};
use tfcodec::schema::MessageType;
use tfcodec::tree::{Merge, Node, Options};
use tfcodec::wire::{Form, MAX_DEPTH, Span, Writer};
use tfcodec::{json, text};

/// An input's first two bytes are the id of its type.
pub fn typed(input: &[u8]) -> Option<(&'static MessageType, &[u8])> {
    let (id, rest) = input.split_first_chunk()?;
    let ty = *MESSAGES.get(usize::from(u16::from_le_bytes(*id)))?;
    (!ty.is_map_entry).then_some((ty, rest))
}

/// Panics unless `span` is valid for `ty`.
pub fn valid(ty: &'static MessageType, span: Span) -> Snapshot {
    let options = Options {
        max_depth: MAX_DEPTH,
        ..Options::default()
    };
    Snapshot::parse(ty, span, options).expect("output that can be read back")
}

/// Decodes every field and encodes it afresh.
fn canonical(node: &Node) -> Snapshot {
    let span = Writer::with(true, |writer| {
        node.encode(writer);
        writer.to_span()
    });
    valid(node.ty(), span.expect("a message within the limits"))
}

fn node(message: &Snapshot) -> std::rc::Rc<Node> {
    Node::new(message.ty, message.span.clone())
}

/// The message can be read in full and serialized, and merged and cleaned, and stays itself.
pub fn check_binary(message: &Snapshot) {
    let once = canonical(&node(message));
    assert_eq!(
        *canonical(&node(&once)).span,
        *once.span,
        "encoding is stable"
    );
    // What the validator noted of the form must not change the outcome.
    let decoded = Node::new(message.ty, message.span.clone().in_form(Form::Any));
    drop(decoded.write());
    assert_eq!(*canonical(&decoded).span, *once.span);
    // The result is not asserted, as a NaN differs from itself.
    equal(&node(message), &node(&once)).expect("a message within the limits");

    let merged = node(message);
    drop(merged.write());
    merged.merge(message.span.clone(), Merge::Records);
    let twice = valid(message.ty, Span::copy_of(&message.span.repeat(2)));
    let written = valid(message.ty, Snapshot::of(&merged).unwrap().span);
    let expected = canonical(&node(&twice));
    assert_eq!(
        *canonical(&node(&written)).span,
        *expected.span,
        "merging is concatenation"
    );

    discard_unknown(&merged).unwrap();
    assert_eq!(Snapshot::of(&merged).unwrap().first_unknown(), None);
}

/// The message's text parses, and prints as the same text.
pub fn check_text(message: &Snapshot) {
    let print = |message: &Snapshot| text::print(message, &Default::default()).unwrap();
    let printed = print(message);
    let options = text::ParseOptions {
        max_depth: MAX_DEPTH,
        ..Default::default()
    };
    let span = text::parse(message.ty, &printed, &options)
        .unwrap_or_else(|error| panic!("{error} in {printed}"));
    assert_eq!(print(&valid(message.ty, span)), printed);
}

/// The message's JSON, if it has one, parses, and prints as JSON of the same length. The order of
/// map entries may change.
pub fn check_json(message: &Snapshot) {
    let print = |message: &Snapshot| json::print(message, &Default::default());
    let Ok(printed) = print(message) else { return };
    let options = json::ParseOptions {
        max_depth: MAX_DEPTH,
        ..Default::default()
    };
    let span = json::parse(message.ty, &printed, &options)
        .unwrap_or_else(|error| panic!("{error} in {printed}"));
    let again = print(&valid(message.ty, span)).unwrap();
    assert!(again.len() == printed.len(), "{printed} became {again}");
}

/// Every offset, length and string of the table is as Arrow requires.
pub fn check_batch(batch: &RecordBatch) {
    for column in batch.columns() {
        column.to_data().validate_full().expect("a sound column");
    }
}
