//! The program that Google's conformance runner tests. `run.py` builds the suite's schemas in.
//!
//! Requests and responses pass over standard input and output, each after its 4-byte length.

use std::io::{self, Read, Write};

use tfcodec::reflect::{Draft, Snapshot};
use tfcodec::schema::MessageType;
use tfcodec::tree::{Node, Options};
use tfcodec::wire::{Payload, Span, Writer, records};
use tfcodec::{json, text};

/// A request's fields, by name.
struct Request<'a>(&'a [u8]);

impl Request<'_> {
    fn get(&self, name: &str) -> Option<Payload<'_>> {
        let field = find("conformance.ConformanceRequest").field_named(name.as_bytes())?;
        let found = records(self.0).find(|record| record.number == field.number);
        found.map(|record| record.payload)
    }

    fn bytes(&self, name: &str) -> Option<&[u8]> {
        match self.get(name)? {
            Payload::Bytes(bytes) => Some(bytes),
            Payload::Number(_) => None,
        }
    }

    fn is(&self, name: &str, value: &str) -> bool {
        let field = find("conformance.ConformanceRequest").field_named(name.as_bytes());
        let number = field.and_then(|known| known.enumeration?.number_of(value));
        self.get(name) == Some(Payload::Number(number.expect("a declared value") as u64))
    }
}

fn find(name: &str) -> &'static MessageType {
    MessageType::find(name).expect("a build with the suite's schemas")
}

fn parse(
    ty: &'static MessageType,
    request: &Request,
) -> Result<Snapshot, Box<dyn std::error::Error>> {
    let span = if let Some(json) = request.bytes("json_payload") {
        let options = json::ParseOptions {
            ignore_unknown_fields: request.is("test_category", "JSON_IGNORE_UNKNOWN_PARSING_TEST"),
            ..Default::default()
        };
        json::parse(ty, str::from_utf8(json)?, &options)?
    } else if let Some(text) = request.bytes("text_payload") {
        text::parse(ty, str::from_utf8(text)?, &Default::default())?
    } else {
        let bytes = request.bytes("protobuf_payload").unwrap_or_default();
        return Ok(Snapshot::parse(
            ty,
            Span::copy_of(bytes),
            Options::default(),
        )?);
    };
    Ok(Snapshot::new(ty, span))
}

/// The name of the response's one field, and its value.
fn answer(request: &Request) -> (&'static str, Vec<u8>) {
    let name = String::from_utf8_lossy(request.bytes("message_type").unwrap_or_default());
    let Some(ty) = MessageType::find(&name) else {
        return ("skipped", b"only the proto3 schema is built in".into());
    };
    let message = match parse(ty, request) {
        Ok(message) => message,
        Err(error) => return ("parse_error", error.to_string().into()),
    };
    let wants = |format| request.is("requested_output_format", format);
    let (field, output) = if wants("JSON") {
        let json = json::print(&message, &Default::default());
        (
            "json_payload",
            json.map(Vec::from).map_err(|error| error.to_string()),
        )
    } else if wants("TEXT_FORMAT") {
        let options = text::PrintOptions {
            print_unknown_fields: request.get("print_unknown_fields").is_some(),
            ..Default::default()
        };
        let text = text::print(&message, &options);
        (
            "text_payload",
            text.map(Vec::from).map_err(|error| error.to_string()),
        )
    } else {
        // Encoded afresh. The default mode would copy the input, and so test nothing.
        let span = Writer::with(true, |writer| {
            Node::new(ty, message.span).encode(writer);
            writer.to_span()
        });
        (
            "protobuf_payload",
            span.map(|bytes| bytes.to_vec())
                .map_err(|error| error.to_string()),
        )
    };
    output.map_or_else(
        |error| ("serialize_error", error.into()),
        |bytes| (field, bytes),
    )
}

fn main() -> io::Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let mut length = [0; 4];
    while input.read_exact(&mut length).is_ok() {
        let mut request = vec![0; u32::from_le_bytes(length) as usize];
        input.read_exact(&mut request)?;
        let (name, value) = answer(&Request(&request));
        let ty = find("conformance.ConformanceResponse");
        let field = ty.field_named(name.as_bytes());
        let mut response = Draft::default();
        response.bytes(field.expect("a declared field"), &value);
        let response = response.finish(ty, true).map_err(io::Error::other)?;
        output.write_all(&(response.len() as u32).to_le_bytes())?;
        output.write_all(&response)?;
        output.flush()?;
    }
    Ok(())
}
