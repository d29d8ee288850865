//! The contents of string literals, in both directions.

use crate::interrupt;
use crate::syntax::Pace;
use crate::syntax::output::{Output, all_bytes};

/// The letters that may follow a backslash, and what they stand for. Printers use the first six.
const LETTERS: [(u8, u8); 11] = [
    (b'n', b'\n'),
    (b'r', b'\r'),
    (b't', b'\t'),
    (b'"', b'"'),
    (b'\'', b'\''),
    (b'\\', b'\\'),
    (b'a', 7),
    (b'b', 8),
    (b'f', 12),
    (b'v', 11),
    (b'?', b'?'),
];

/// Bytes handled between two appends to the output.
const BLOCK: usize = 512;

#[inline]
const fn is_plain(byte: u8) -> bool {
    (byte.wrapping_sub(b' ') < 95) & (byte != b'"') & (byte != b'\'') & (byte != b'\\')
}

/// How each byte is written, and how many of the four places that takes.
static ESCAPED: [([u8; 4], u32); 256] = {
    let mut table = [([0; 4], 0); 256];
    let mut index = 0;
    while index < 256 {
        let byte = index as u8;
        table[index] = match is_plain(byte) {
            true => ([byte, 0, 0, 0], 1),
            false => (
                [
                    b'\\',
                    b'0' + (byte >> 6),
                    b'0' + (byte >> 3 & 7),
                    b'0' + (byte & 7),
                ],
                4,
            ),
        };
        index += 1;
    }
    index = 0;
    while index < 6 {
        table[LETTERS[index].1 as usize] = ([b'\\', LETTERS[index].0, 0, 0], 2);
        index += 1;
    }
    table
};

/// The byte for each of [`LETTERS`], and otherwise 0.
static UNESCAPED: [u8; 256] = {
    let mut table = [0; 256];
    let mut index = 0;
    while index < LETTERS.len() {
        table[LETTERS[index].0 as usize] = LETTERS[index].1;
        index += 1;
    }
    table
};

/// Writes what stands between a literal's quotes. With `keep_utf8`, characters beyond ASCII stay as
/// they are.
#[inline]
pub fn put_contents(out: &mut Vec<u8>, bytes: &[u8], keep_utf8: bool) {
    if bytes.len() <= BLOCK && all_bytes(bytes, is_plain) {
        out.extend_from_slice(bytes);
    } else {
        put_other(out, bytes, keep_utf8);
    }
}

#[inline(never)]
fn put_other(out: &mut Vec<u8>, bytes: &[u8], keep_utf8: bool) {
    if bytes.len() > BLOCK && bytes.chunks(BLOCK).all(|block| all_bytes(block, is_plain)) {
        return out.extend_from_slice(bytes);
    }
    if !keep_utf8 {
        return put_escaped(out, bytes);
    }
    for chunk in bytes.utf8_chunks() {
        let valid = chunk.valid().as_bytes();
        for run in valid.chunk_by(|a, b| a.is_ascii() == b.is_ascii()) {
            match run[0].is_ascii() {
                true => put_escaped(out, run),
                false => out.extend_from_slice(run),
            }
        }
        put_escaped(out, chunk.invalid());
    }
}

/// Has no branch on the data, which for weights is as good as random.
fn put_escaped(out: &mut Vec<u8>, bytes: &[u8]) {
    if bytes.len() <= 32 {
        for byte in bytes {
            let (text, width) = &ESCAPED[usize::from(*byte)];
            out.put_start(text, *width as usize);
        }
        return;
    }
    let mut buffer = [0; BLOCK * 4 + 4];
    for (index, block) in bytes.chunks(BLOCK).enumerate() {
        interrupt::check_at(index);
        let mut len = 0;
        for byte in block {
            let (text, width) = &ESCAPED[usize::from(*byte)];
            buffer[len % (BLOCK * 4)..][..4].copy_from_slice(text);
            len += *width as usize;
        }
        out.extend_from_slice(&buffer[..len]);
    }
}

/// Appends what a literal stands for, and returns its length. `text` starts after the opening
/// quote. An error has its offset in `text`.
pub fn unescape(text: &[u8], quote: u8, out: &mut Vec<u8>) -> Result<usize, (usize, &'static str)> {
    let (mut at, mut pace) = (0, Pace::default());
    loop {
        pace.reach(at);
        // A short string, or one full of unusual escapes, would waste most of each block.
        for _ in 0..16 {
            match text.get(at) {
                None | Some(b'\n') => {
                    return Err((at, "the string has no closing quote on its line"));
                }
                Some(b'\\') => at += unescape_one(&text[at + 1..], out).map_err(|why| (at, why))?,
                Some(byte) if *byte == quote => return Ok(at + 1),
                Some(byte) => out.push(*byte),
            }
            at += 1;
        }
        while let Some(window) = text[at..].first_chunk() {
            pace.reach(at);
            let len = unescape_block(window, quote, out);
            at += len;
            if len < BLOCK {
                break;
            }
        }
    }
}

/// Reads the plain bytes and the escapes that printers write, as many as start in the next
/// [`BLOCK`] bytes, and returns their length.
///
/// In weights, which of them comes next is as good as random. So this works out for every place
/// at once what would be there, in loops that become vector code, and then keeps the real ones.
fn unescape_block(window: &[u8; BLOCK + 3], quote: u8, out: &mut Vec<u8>) -> usize {
    let mask = |condition: bool| u8::from(condition).wrapping_neg();
    let choose = |mask: u8, yes: u8, no: u8| yes & mask | no & !mask;
    // Each is shifted, so that the places before the block can be read too.
    let (mut slash, mut escape, mut octal) = ([0; BLOCK + 5], [0; BLOCK + 4], [0; BLOCK + 6]);
    for (slash, byte) in slash[2..].iter_mut().zip(window) {
        *slash = mask(*byte == b'\\');
    }
    let (mut values, mut unusual) = ([0; BLOCK], [0; BLOCK]);
    let (bytes, slashes) = (shifts::<4>(window), shifts::<6>(&slash));
    for at in 0..BLOCK {
        let (first, a, b, c) = (bytes[0][at], bytes[1][at], bytes[2][at], bytes[3][at]);
        // Right for up to three backslashes in a row. Four are unusual.
        let is_escape = slashes[2][at] & (!slashes[1][at] | slashes[0][at]);
        let is_octal =
            is_escape & mask((a & 0xfc == b'0') & (b & 0xf8 == b'0') & (c & 0xf8 == b'0'));
        let control = mask(a == b'n') & b'\n' | mask(a == b'r') & b'\r' | mask(a == b't') & b'\t';
        let letter = control | a & (mask(a == b'"') | mask(a == b'\'') | slashes[3][at]);
        let number = a << 6 | (b & 7) << 3 | c & 7;
        (escape[at + 1], octal[at + 3]) = (is_escape, is_octal);
        values[at] = choose(is_octal, number, choose(is_escape, letter, first));
        unusual[at] = mask(first == quote)
            | mask(first == b'\n')
            | is_escape
                & (!is_octal & mask(letter == 0)
                    | slashes[3][at] & slashes[4][at] & slashes[5][at]);
    }
    let starts = |at: usize| !(escape[at] | octal[at + 1] | octal[at]);
    let (mut kept, mut any_unusual) = ([0; BLOCK], 0);
    for at in 0..BLOCK {
        kept[at] = starts(at) & 1;
        unusual[at] &= starts(at);
        any_unusual |= unusual[at];
    }
    let end = match any_unusual {
        0 => (BLOCK..BLOCK + 3)
            .find(|at| starts(*at) != 0)
            .unwrap_or(BLOCK + 3),
        _ => memchr::memchr(u8::MAX, &unusual).unwrap_or(0),
    };
    kept[end.min(BLOCK)..].fill(0);
    let (mut buffer, mut len) = ([0; BLOCK + 8], 0);
    for (values, kept) in values
        .as_chunks::<8>()
        .0
        .iter()
        .zip(kept.as_chunks::<8>().0)
    {
        let (place, mut count) = (&mut buffer[len % BLOCK..][..8], 0);
        for at in 0..8 {
            place[count % 8] = values[at];
            count += usize::from(kept[at]);
        }
        len += count;
    }
    out.extend_from_slice(&buffer[..len]);
    end
}

/// The blocks that start at the first `N` places.
#[inline]
fn shifts<const N: usize>(bytes: &[u8]) -> [&[u8; BLOCK]; N] {
    std::array::from_fn(|at| bytes[at..].first_chunk().expect("a block"))
}

/// Reads what follows a backslash, and returns its length.
fn unescape_one(text: &[u8], out: &mut Vec<u8>) -> Result<usize, &'static str> {
    let number = |start: usize, most: usize, radix: u32| {
        let digits = text[start..].iter().take(most);
        let digits = digits.map_while(|byte| char::from(*byte).to_digit(radix));
        digits.fold((0, start), |(value, end), digit| {
            (value * radix + digit, end + 1)
        })
    };
    let (byte, len) = match text.first().copied().unwrap_or(0) {
        b'0'..=b'7' => number(0, 3, 8),
        b'x' | b'X' => match number(1, 2, 16) {
            (_, 1) => return Err("\\x needs a hexadecimal digit"),
            found => found,
        },
        letter @ (b'u' | b'U') => {
            let digits = if letter == b'u' { 4 } else { 8 };
            let (code, len) = number(1, digits, 16);
            if len <= digits {
                return Err("\\u needs 4 hexadecimal digits, and \\U needs 8");
            }
            let character =
                char::from_u32(code).ok_or("the escape is a surrogate or past U+10FFFF")?;
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            return Ok(len);
        }
        letter => match UNESCAPED[usize::from(letter)] {
            0 => return Err("unknown escape; a backslash is written \\\\"),
            byte => (byte.into(), 1),
        },
    };
    out.push(u8::try_from(byte).map_err(|_| "an octal escape goes up to \\377")?);
    Ok(len)
}
