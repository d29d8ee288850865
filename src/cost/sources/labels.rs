//! The names and labels in a trace, which say more than its fields do.

use memchr::{memchr, memmem};

/// What one of a trace's lists holds, by the name of its device.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holding {
    /// The executor's record of each node. On a GPU, that is only the launch.
    Nodes,
    /// All of a GPU's kernels.
    Kernels,
    /// Those of one stream again.
    Stream,
    /// A GPU's copies.
    Copies,
    /// The host tracer's record of the nodes.
    Host,
    /// Waiting for a GPU.
    Waits,
}

impl Holding {
    pub fn of(device: &str) -> Self {
        match device.rsplit('/').next().unwrap_or(device) {
            "stream:all" => Self::Kernels,
            "memcpy" => Self::Copies,
            "sync" => Self::Waits,
            last if last.starts_with("stream:") || last.starts_with("stream#") => Self::Stream,
            last if last.starts_with("host:") => Self::Host,
            _ => Self::Nodes,
        }
    }
}

/// The number in `/device:GPU:1`, `/gpu:1` and the names of their streams.
pub fn gpu_of(device: &str) -> Option<u32> {
    let (_, rest) = (device.split_once("GPU:")).or_else(|| device.split_once("gpu:"))?;
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    rest[..digits].parse().ok()
}

/// Whether such an entry has only its label to say what it is.
#[inline]
pub fn is_anonymous(name: &[u8]) -> bool {
    name == b"RecvTensor" || name.starts_with(b"MEMCPY")
}

/// The executor's label: `[allocations] name = Op(input, …)`.
pub struct Call<'a> {
    pub op: &'a [u8],
    arguments: &'a [u8],
}

impl<'a> Call<'a> {
    pub fn of(label: &'a [u8]) -> Option<Self> {
        let call = &label[memmem::find(label, b" = ")? + 3..];
        let (op, rest) = call.split_at(memchr(b'(', call)?);
        let arguments = rest[1..].strip_suffix(b")").unwrap_or(&rest[1..]);
        Some(Self { op, arguments })
    }

    /// A Send or a Recv has `tensor @device` in their place.
    pub fn inputs(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let inputs = self.arguments.split(|byte| *byte == b',');
        (inputs.map(<[u8]>::trim_ascii)).filter(|input| !input.is_empty() && !input.contains(&b'@'))
    }
}

/// A tracer's name for a kernel or a copy: `node`, `node:Op` or `node:Op#id=…#::kernel`.
pub struct Annotation<'a> {
    pub node: &'a [u8],
    pub op: Option<&'a [u8]>,
    /// The name of the tensor that it moves between devices: `edge_16_X`, made by the node `X`.
    pub tensor: Option<&'a [u8]>,
}

impl<'a> Annotation<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        let words = || text.split(|byte| b":# ".contains(byte));
        let node = text.split(|byte| *byte == b':').next().unwrap_or(text);
        let op = (text.get(node.len() + 1..))
            .and_then(|rest| rest.split(|byte| b":# ".contains(byte)).next())
            .filter(|op| !op.is_empty());
        let is_copy = [&b"emcpy"[..], b"EMCPY", b"_Send", b" from "];
        let is_copy = is_copy
            .iter()
            .any(|mark| memmem::find(text, mark).is_some());
        let tensor = words().find(|word| is_copy && maker_of(word).is_some());
        Self { node, op, tensor }
    }

    /// The node that sends the tensor, if it is named.
    pub fn send(&self) -> Option<&'a [u8]> {
        self.op
            .filter(|op| op.ends_with(b"Send"))
            .map(|_| self.node)
    }

    pub fn is_transfer(&self) -> bool {
        self.tensor.is_some() || self.send().is_some()
    }
}

/// The `X` of `edge_16_X`.
pub fn maker_of(tensor: &[u8]) -> Option<&[u8]> {
    let rest = tensor.strip_prefix(b"edge_")?;
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    rest[digits..].strip_prefix(b"_").filter(|_| digits > 0)
}
