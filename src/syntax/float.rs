//! The digits that Google's Python printers give a float.

/// The double that Google's printers show for a float: the first rounding to 6 or more digits
/// that, read as a double, narrows to the same float.
pub fn shortest(value: f32) -> f64 {
    digits(value, &mut zmij::Buffer::new())
        .and_then(|digits| fast_float2::parse(digits).ok())
        .unwrap_or_else(|| by_trial(value))
}

/// The fewest digits that identify `value`, unless [`shortest`] may have others.
pub(super) fn digits(value: f32, buffer: &mut zmij::Buffer) -> Option<&str> {
    /// The two floats next to 7.038531e-26, which rounds one way directly and the other way
    /// through a double.
    const ROUNDED_TWICE: [u32; 2] = [0x15ae_43fd, 0x15ae_43fe];
    let (digits, bits) = (buffer.format(value), value.abs().to_bits());
    // Below a power of two floats are closer together, so the nearest digits may miss it.
    let lopsided = bits.trailing_zeros() >= 23 && digits.len() > 7;
    (!lopsided && !value.is_subnormal() && !ROUNDED_TWICE.contains(&bits)).then_some(digits)
}

#[cold]
pub(super) fn by_trial(value: f32) -> f64 {
    (5..9)
        .filter_map(|decimals| format!("{value:.decimals$e}").parse().ok())
        .find(|double| *double as f32 == value)
        .unwrap_or(value.into())
}

#[cfg(test)]
mod tests {
    use super::{by_trial, shortest};

    #[test]
    fn the_quick_digits_are_those_found_by_trial() {
        let powers_of_two = (0..255).map(|exponent| exponent << 23);
        for bits in (0..0x7f80_0000).step_by(20_011).chain(powers_of_two) {
            let value = f32::from_bits(bits);
            assert_eq!(shortest(value), by_trial(value), "{bits:#x}");
        }
    }
}
