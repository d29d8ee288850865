//! Appending the short pieces that printers write. A copy of fixed size needs no call to `memcpy`.

use super::float;
use super::names::{Name, WIDTH};

pub trait Output {
    /// Appends the first `len` bytes of `padded`.
    fn put_start<const N: usize>(&mut self, padded: &[u8; N], len: usize);
    fn put(&mut self, text: &str);
    fn put_name(&mut self, name: &Name);
    fn put_spaces(&mut self, count: usize);
    fn put_unsigned(&mut self, value: u64);
    fn put_signed(&mut self, value: i64);
    /// As Python's `repr` writes it.
    fn put_double(&mut self, value: f64);
    /// As Python's `repr` writes the [`shortest`](float::shortest) of it.
    fn put_float(&mut self, value: f32);
}

impl Output for Vec<u8> {
    #[inline]
    fn put_start<const N: usize>(&mut self, padded: &[u8; N], len: usize) {
        let end = self.len() + len;
        self.extend_from_slice(padded);
        self.truncate(end);
    }

    #[inline]
    fn put(&mut self, text: &str) {
        self.extend_from_slice(text.as_bytes());
    }

    #[inline]
    fn put_name(&mut self, name: &Name) {
        match name.text.len() {
            len @ ..=WIDTH => self.put_start(&name.padded, len),
            _ => self.put(name.text),
        }
    }

    #[inline]
    fn put_spaces(&mut self, count: usize) {
        match count {
            ..=32 => self.put_start(&[b' '; 32], count),
            _ => self.resize(self.len() + count, b' '),
        }
    }

    #[inline(always)] // "write JSON"
    fn put_unsigned(&mut self, value: u64) {
        match value {
            ..10 => self.push(b'0' + value as u8),
            10..100 => self.extend_from_slice(&[b'0' + value as u8 / 10, b'0' + value as u8 % 10]),
            _ => self.put(itoa::Buffer::new().format(value)),
        }
    }

    #[inline]
    fn put_signed(&mut self, value: i64) {
        if value < 0 {
            self.push(b'-');
        }
        self.put_unsigned(value.unsigned_abs());
    }

    fn put_double(&mut self, value: f64) {
        put_as_python(self, zmij::Buffer::new().format(value));
    }

    fn put_float(&mut self, value: f32) {
        match float::digits(value, &mut zmij::Buffer::new()) {
            Some(digits) => put_as_python(self, digits),
            None => self.put_double(float::by_trial(value)),
        }
    }
}

/// Rewrites a number as zmij formats it. Python has an exponent below 1e-4 and from 1e16.
fn put_as_python(out: &mut Vec<u8>, number: &str) {
    if number == "NaN" {
        return out.put("nan");
    }
    let unsigned = number.strip_prefix('-').unwrap_or(number);
    let mark = number.bytes().rev().take(5).position(|byte| byte == b'e');
    if mark.is_none() && !unsigned.starts_with("0.0000") {
        return out.put(number);
    }
    out.put(&number[..number.len() - unsigned.len()]);
    let (mantissa, exponent) = unsigned.split_once('e').unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mut exponent: i32 = exponent.parse().expect("an exponent");
    let (first, rest) = match whole {
        "0" => {
            let digits = fraction.trim_start_matches('0');
            exponent -= (fraction.len() - digits.len() + 1) as i32;
            digits.split_at(1)
        }
        _ => (whole, fraction),
    };
    out.put(first);
    if (0..16).contains(&exponent) {
        // Only floats from 1e13 up come here, and they have fewer digits than that.
        out.put(rest);
        out.resize(out.len() + exponent as usize - rest.len(), b'0');
        return out.put(".0");
    }
    if !rest.is_empty() {
        out.push(b'.');
        out.put(rest);
    }
    out.put(if exponent < 0 { "e-" } else { "e+" });
    if exponent.abs() < 10 {
        out.push(b'0');
    }
    out.put_unsigned(exponent.unsigned_abs().into());
}

/// Whether `test` holds for every byte. Whole blocks are tested at once, the last one overlapping.
#[inline]
pub fn all_bytes(bytes: &[u8], test: impl Fn(u8) -> bool) -> bool {
    let last: [u8; 16] = match bytes.len() {
        16.. => *bytes.last_chunk().expect("a block"),
        8.. => ends::<8>(bytes),
        4.. => ends::<4>(bytes),
        _ => return bytes.iter().all(|byte| test(*byte)),
    };
    let (mut passed, mut blocks) = ([0xff_u8; 16], bytes.as_chunks().0.iter());
    // By reference: by value, LLVM takes the block apart.
    let mut block = &last;
    loop {
        passed = std::array::from_fn(|at| passed[at] & u8::from(test(block[at])).wrapping_neg());
        let Some(next) = blocks.next() else { break };
        block = next;
    }
    passed.iter().fold(true, |all, byte| all & (*byte >= 0x80))
}

/// A block of the first `N` bytes, and then the last `N` again and again.
#[inline]
fn ends<const N: usize>(bytes: &[u8]) -> [u8; 16] {
    let mut block = [0; 16];
    let parts = block.as_chunks_mut::<N>().0;
    parts.fill(*bytes.last_chunk().expect("N bytes"));
    parts[0] = *bytes.first_chunk().expect("N bytes");
    block
}

#[cfg(test)]
mod tests {
    #[test]
    fn one_failing_byte_is_seen_at_any_place_in_any_length() {
        for len in 0..70 {
            assert!(super::all_bytes(&vec![1; len], |byte| byte == 1));
            for place in 0..len {
                let mut bytes = vec![1; len];
                bytes[place] = 2;
                assert!(!super::all_bytes(&bytes, |byte| byte == 1));
            }
        }
    }
}
