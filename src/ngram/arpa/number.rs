//! Values as text. What [`print`] writes, [`parse`] reads back to the same bits.

use std::f64::consts::LN_10;
use std::io::Write;

use crate::base::{Error, Result};

/// The natural logarithm that a log10 value stands for.
pub fn from_log10(value: f64) -> f32 {
    // Adding zero turns minus zero into zero.
    (value * LN_10) as f32 + 0.0
}

/// The value of a plain decimal such as `-1.25`. With so few digits, one division rounds it correctly.
#[inline]
fn short_decimal(field: &[u8]) -> Option<f64> {
    let (sign, digits) = field.strip_prefix(b"-").map_or((1.0, field), |digits| (-1.0, digits));
    let [whole @ b'0'..=b'9', b'.', decimals @ ..] = digits else { return None };
    if decimals.len() > 14 {
        return None;
    }
    let (mut value, mut scale) = (i64::from(whole - b'0'), 1_i64);
    for digit in decimals {
        (value, scale) = (10 * value + i64::from(char::from(*digit).to_digit(10)?), 10 * scale);
    }
    Some(sign * value as f64 / scale as f64)
}

/// Reads a log10 field as a natural logarithm. Minus infinity is allowed.
pub fn parse(field: &[u8]) -> Result<f32> {
    let value = short_decimal(field).or_else(|| std::str::from_utf8(field).ok()?.parse().ok()).map(from_log10);
    value.filter(|&value| value < f32::INFINITY).ok_or_else(|| {
        let text = String::from_utf8_lossy(&field[..field.len().min(40)]);
        if text.replacen(',', ".", 1).parse::<f64>().is_ok() && text.contains(',') {
            Error::bad_input(format!("{text:?} is not a number; it looks written with a decimal comma"))
        } else if text.eq_ignore_ascii_case("nan") || value.is_none() {
            Error::bad_input(format!("{text:?} is not a number"))
        } else {
            Error::bad_input(format!("{text:?} is not a usable log10 value"))
        }
    })
}

/// Appends a natural logarithm as log10, with about as few decimals as give it back.
pub fn print(value: f32, out: &mut Vec<u8>) {
    let log10 = f64::from(value) / LN_10;
    let candidates =
        [(4, 1e4), (6, 1e6), (7, 1e7), (8, 1e8), (9, 1e9), (10, 1e10)].into_iter().filter(|_| log10.abs() < 1e4);
    let mut rounded = candidates.map(|(decimals, scale)| (decimals, (log10.abs() * scale + 0.5) as u64, scale));
    let exact = rounded.find(|&(_, digits, scale)| from_log10(digits as f64 / scale) == value.abs());
    let Some((mut decimals, mut digits, _)) = exact else {
        // Writing to a vector cannot fail.
        let _ = write!(out, "{log10:.8e}");
        return;
    };
    while decimals > 0 && digits.is_multiple_of(10) {
        (decimals, digits) = (decimals - 1, digits / 10);
    }
    let (mut text, mut start) = ([0; 24], 24);
    let mut put = |byte: u8| {
        start -= 1;
        text[start] = byte;
    };
    for place in 0.. {
        if place == decimals && place > 0 {
            put(b'.');
        }
        put(b'0' + (digits % 10) as u8);
        digits /= 10;
        if digits == 0 && place >= decimals {
            break;
        }
    }
    if value < 0.0 {
        put(b'-');
    }
    out.extend_from_slice(&text[start..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_values_read_back_exactly() {
        let mut random = fastrand::Rng::with_seed(1);
        let usual = (0..50_000).map(|index| (index as f32 * -3.7e-4).exp().ln() * 1.001);
        let any = std::iter::repeat_with(|| f32::from_bits(random.u32(..))).filter(|value| value.abs() < 1e38);
        for value in usual.chain(any.take(50_000)).chain([0.0, f32::NEG_INFINITY]) {
            let mut text = Vec::new();
            print(value, &mut text);
            assert_eq!(parse(&text).unwrap(), value, "{}", String::from_utf8_lossy(&text));
        }
    }

    #[test]
    fn short_decimals_equal_the_standard_parser() {
        let mut random = fastrand::Rng::with_seed(2);
        for decimals in (1..=14).cycle().take(20_000) {
            let text = format!("{:.decimals$}", random.f64() * 18.0 - 9.0);
            assert_eq!(short_decimal(text.as_bytes()), text.parse().ok());
        }
        for text in ["", "-", "-.5", "1.5e3", "1.2.3", "1,5", "0.123456789012345678901"] {
            assert_eq!(short_decimal(text.as_bytes()), None);
        }
    }

    #[test]
    fn short_values_stay_short() {
        for text in ["0", "-99", "-0.25", "0.1", "-1.30103", "-100"] {
            let mut printed = Vec::new();
            print(parse(text.as_bytes()).unwrap(), &mut printed);
            assert_eq!(printed, text.as_bytes());
        }
    }
}
