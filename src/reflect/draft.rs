//! Building a message field by field, straight into its encoded form.

use crate::schema::{Field, Label, MessageType};
use crate::wire::{self, EncodeError, Span, Writer};

/// Smaller drafts are copied out of their buffer, rather than kept in it.
const SHARED_FROM: usize = 16 << 10;

/// A message under construction. Fields are written in the order given, and read as any encoded
/// message is: a later scalar replaces an earlier one, and a later message merges into it.
///
/// The result is valid if each field belongs to the message that is open, and strings are UTF-8.
pub struct Draft {
    writer: Writer,
    /// The number of the packed field that was written last and is still open, or 0.
    run: u32,
    run_start: Mark,
    /// The lowest number that keeps the fields of the open message in order.
    next: u32,
    out_of_order: bool,
}

/// An open length-delimited field.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    start: wire::Mark,
    number: u32,
    next: u32,
}

impl Default for Draft {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl Draft {
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            writer: Writer::new(false, capacity),
            run: 0,
            run_start: Mark::default(),
            next: 0,
            out_of_order: false,
        }
    }

    #[inline]
    fn begin(&mut self, field: &Field) {
        self.end_run();
        self.out_of_order |= field.number < self.next;
        self.next =
            field.number + u32::from(matches!(field.label, Label::Implicit | Label::Optional));
    }

    #[inline]
    fn end_run(&mut self) {
        #[inline(never)]
        fn end(draft: &mut Draft) {
            draft.run = 0;
            draft.close(draft.run_start);
        }
        if self.run != 0 {
            end(self);
        }
    }

    /// Sets a singular number, or appends to a repeated one. `bits` is its stored form.
    #[inline(always)] // "read text"
    pub fn number(&mut self, field: &Field, bits: u64) {
        if !field.packed {
            self.begin(field);
            self.writer.tag(field.number, field.kind.wire_type());
        } else if self.run != field.number {
            self.run_start = self.open(field);
            self.run = field.number;
        }
        self.writer.value(field.kind, bits);
    }

    /// Sets or appends a string, bytes or an encoded message.
    #[inline(always)] // "read text"
    pub fn bytes(&mut self, field: &Field, value: &[u8]) {
        self.begin(field);
        self.writer.length(field.number, value.len());
        self.writer.raw(value);
    }

    /// Starts a submessage, a map entry or a string whose length is not known yet.
    #[inline]
    pub fn open(&mut self, field: &Field) -> Mark {
        self.begin(field);
        Mark {
            start: self.writer.open(field.number),
            number: field.number,
            next: std::mem::take(&mut self.next),
        }
    }

    /// Where the contents of an open string are appended.
    #[inline]
    pub fn tail(&mut self) -> &mut Vec<u8> {
        self.writer.tail()
    }

    /// About how many bytes have been written.
    #[inline]
    pub fn size(&mut self) -> usize {
        self.writer.tail().len()
    }

    /// The contents of an open string.
    #[inline]
    pub fn since(&self, mark: Mark) -> &[u8] {
        self.writer.since(mark.start)
    }

    /// Ends the field that was opened last.
    #[inline]
    pub fn close(&mut self, mark: Mark) {
        self.end_run();
        self.next = mark.next;
        self.writer.close(mark.number, mark.start);
    }

    /// Takes back the field that was opened last, with all that it holds.
    pub fn abandon(&mut self, mark: Mark) {
        (self.run, self.next) = (0, mark.next);
        self.writer.abandon(mark.number, mark.start);
    }

    /// The encoded message. If it is the `whole` of one, and not to be merged into another, its
    /// fields are put in order of number, as Google's parsers would leave them.
    pub fn finish(self, ty: &'static MessageType, whole: bool) -> Result<Vec<u8>, EncodeError> {
        let reorder = whole && self.out_of_order;
        let bytes = self.into_bytes(ty)?;
        if reorder {
            canonical(ty, bytes)
        } else {
            Ok(bytes)
        }
    }

    fn into_bytes(mut self, ty: &'static MessageType) -> Result<Vec<u8>, EncodeError> {
        self.end_run();
        self.writer.name_failure(ty);
        self.writer.into_bytes()
    }

    /// Writes the fields of an `Any` that holds `payload`. Equality compares its bytes, so they
    /// are made independent of the order in which the input had the fields.
    pub fn pack(
        &mut self,
        any: &MessageType,
        url: &str,
        (ty, payload): (&'static MessageType, Self),
        fresh: bool,
    ) -> Result<(), EncodeError> {
        let payload = canonical(ty, payload.into_bytes(ty)?)?;
        self.bytes(&any.fields[0], url.as_bytes());
        if !payload.is_empty() || !fresh {
            self.bytes(&any.fields[1], &payload);
        }
        Ok(())
    }

    /// A finished draft as a span that holds on to little more than its bytes.
    pub fn span(mut bytes: Vec<u8>) -> Span {
        if bytes.len() < SHARED_FROM {
            return Span::copy_of(&bytes);
        }
        if bytes.capacity() / 2 > bytes.len() {
            bytes.shrink_to_fit();
        }
        Span::sharing(bytes)
    }
}

fn canonical(ty: &'static MessageType, bytes: Vec<u8>) -> Result<Vec<u8>, EncodeError> {
    let mut writer = Writer::new(true, 512);
    writer.encoded(ty, &Span::sharing(bytes));
    writer.into_bytes()
}
