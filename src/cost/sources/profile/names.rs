//! Which events of a host are ops, by the rules that xprof has for their names.

/// An event named `node:Type`.
#[derive(Clone, Copy)]
pub struct NamedOp<'a> {
    pub name: &'a str,
    pub op: &'a str,
    /// Whether it is a node of a TensorFlow graph, and not an iterator or the like.
    pub is_node: bool,
}

impl<'a> NamedOp<'a> {
    pub fn parse(event: &'a str) -> Option<Self> {
        let (name, op) = event.split_once(':')?;
        let last = name.rsplit('/').next().unwrap_or(name);
        let (name, op, is_node) = match op {
            _ if name == "Iterator" => (event, "Dataset", false),
            // Kernels have this in place of a node, if XLA made them.
            "" if name == "XlaModule" => return None,
            "" => (name, without_number(last), false),
            _ if is_node_name(name) && is_word(op, char::is_ascii_uppercase) => (name, op, true),
            _ => (name, primitive(op)?, false),
        };
        Some(Self { name, op, is_node })
    }
}

fn is_node_name(name: &str) -> bool {
    let is_first = |letter: char| letter.is_ascii_alphanumeric() || letter == '.';
    name.starts_with(is_first) && (name.chars()).all(|next| is_first(next) || "_/>-".contains(next))
}

fn is_word(text: &str, is_first: fn(&char) -> bool) -> bool {
    text.starts_with(|first| is_first(&first) || first == '_')
        && (text.chars()).all(|next| next.is_ascii_alphanumeric() || next == '_')
}

/// JAX's types are in lower case, perhaps with parameters: `transpose[permutation=(1, 0)]`.
fn primitive(op: &str) -> Option<&str> {
    let bracket = op.split_once('[').filter(|_| op.ends_with(']'));
    let word = bracket.map_or(op, |(word, _)| word);
    let has_capitals = word.contains(|letter: char| letter.is_ascii_uppercase());
    (is_word(word, char::is_ascii_lowercase) && !has_capitals).then_some(word)
}

fn without_number(name: &str) -> &str {
    let numbered = name.rsplit_once('_');
    let numbered = numbered.filter(|(_, number)| number.parse::<i64>().is_ok());
    numbered.map_or(name, |(stem, _)| stem)
}

/// Whether ops of this type run a compiled program. A function's own name is such a type.
pub fn runs_program(op: &str) -> bool {
    matches!(op, "_XlaRun" | "XlaLaunch") || op.starts_with("__") || op.starts_with("TPUExecute")
}

/// A node's name without the numbers that inlining adds: `while/body/_9/add` is `while/body/add`.
pub fn unnumbered(name: &str) -> String {
    let is_number = |part: &str| {
        let digits = part
            .strip_prefix('_')
            .and_then(|rest| rest.strip_suffix('/'));
        digits.is_some_and(|digits| digits.parse::<u32>().is_ok())
    };
    let parts = name.split_inclusive('/');
    parts.filter(|part| !is_number(part)).collect()
}

#[cfg(test)]
mod tests {
    use super::NamedOp;

    #[test]
    fn only_ops_have_a_name_and_a_type() {
        let parsed = |event| NamedOp::parse(event).map(|op| (op.name, op.op, op.is_node));
        assert_eq!(parsed("a/b_1:_Fused"), Some(("a/b_1", "_Fused", true)));
        assert_eq!(
            parsed("jit(f)/add_2:"),
            Some(("jit(f)/add_2", "add", false))
        );
        assert_eq!(parsed("f/x:pad[a=(1, 0)]"), Some(("f/x", "pad", false)));
        let iterator = "Iterator::Root";
        assert_eq!(parsed(iterator), Some((iterator, "Dataset", false)));
        for event in ["train", "end: add", "A::B", "$a.py:1 f", "XlaModule:"] {
            assert_eq!(parsed(event), None, "{event}");
        }
    }
}
