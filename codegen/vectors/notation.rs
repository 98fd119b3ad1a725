//! How one number, and a row of them, is written.

use crate::model::ScalarType;
use crate::model::graph::Scalar;
use crate::number::{Exact, Format, Rounding};
use itertools::Itertools;

/// Values travel as bit patterns in the low bits of a `u64`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    /// The bit pattern, at the type's width.
    #[default]
    Hex,
    /// The number. One that a float format does not have is rounded to the nearest that it has.
    Decimal,
}

impl Notation {
    /// The values of one field, which spaces or commas separate.
    pub fn read_row(self, ty: &ScalarType, field: &str) -> Result<Vec<u64>, String> {
        if self == Self::Decimal && field.split_whitespace().nth(1).is_some() {
            refuse_decimal_commas(field)?;
        }
        let words = field.split(|c: char| c.is_whitespace() || c == ',');
        words.filter(|word| !word.is_empty()).map(|word| self.read(ty, word)).collect()
    }

    pub fn write_row(self, ty: &ScalarType, values: impl IntoIterator<Item = u64>) -> String {
        values.into_iter().map(|bits| self.write(ty, bits)).join(" ")
    }

    pub fn read(self, ty: &ScalarType, word: &str) -> Result<u64, String> {
        let digits = word.strip_prefix("0x").or_else(|| word.strip_prefix("0X"));
        let read = match (self, ty) {
            (_, ScalarType::Bool) if word.eq_ignore_ascii_case("true") => Ok(1),
            (_, ScalarType::Bool) if word.eq_ignore_ascii_case("false") => Ok(0),
            _ if self == Self::Hex || digits.is_some() => pattern(ty, digits.unwrap_or(word)),
            (_, ScalarType::Float(float)) => real(&float.format, ty, word),
            _ => integer(ty, word),
        };
        read.map_err(|cause| format!("`{}` {cause}", shown(word)))
    }

    pub fn write(self, ty: &ScalarType, bits: u64) -> String {
        match (self, Scalar::from_bits(ty, bits)) {
            (Self::Hex, _) => format!("{:01$x}", bits & ty.mask(), ty.bits().div_ceil(4) as usize),
            (Self::Decimal, Scalar::Int(value)) => value.to_string(),
            (Self::Decimal, other) => other.to_exact().to_string(),
        }
    }
}

/// Where something else separates the numbers, a comma inside a word may be a decimal point.
pub(super) fn refuse_decimal_commas(field: &str) -> Result<(), String> {
    match field.split_whitespace().find(|word| word.trim_matches(',').contains(',')).map(shown) {
        Some(word) => {
            Err(format!("`{word}` may be one number or two; write a decimal point as `.`"))
        }
        None => Ok(()),
    }
}

/// A word of the input, fit to stand in a message.
fn shown(word: &str) -> String {
    word.escape_debug().take(40).collect()
}

fn pattern(ty: &ScalarType, digits: &str) -> Result<u64, String> {
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        let is_number = digits.parse::<f64>().is_ok();
        let hint = if is_number { "; for ordinary numbers, add --decimal" } else { "" };
        return Err(format!("is not a bit pattern in hex{hint}"));
    }
    let bits = u64::from_str_radix(digits, 16).ok().filter(|bits| *bits <= ty.mask());
    bits.ok_or_else(|| format!("is too wide for {ty}, whose largest pattern is {:x}", ty.mask()))
}

fn integer(ty: &ScalarType, word: &str) -> Result<u64, String> {
    let (least, most) = match ty {
        ScalarType::Int(int) => (int.min(), int.max()),
        _ => (0, 1),
    };
    let value = word.parse().ok().filter(|value: &i128| (least..=most).contains(value));
    let value = value.ok_or_else(|| format!("is not a whole number from {least} to {most}"))?;
    Ok(value as u64 & ty.mask())
}

fn real(format: &Format, ty: &ScalarType, word: &str) -> Result<u64, String> {
    let value = Exact::from(word.parse::<f64>().map_err(|_| "is not a number")?);
    let bits = format.round(&value);
    let stored = format.value(bits);
    let fits = match value.leading_bit() {
        Some(lead) => {
            let rounded = value.cut_at(lead - format.mantissa_bits as i32, Rounding::Near);
            stored.is_finite() && rounded.abs() <= format.largest()
        }
        // Only the word makes an infinity: digits that overflow an f64 do not.
        None if !value.is_finite() && word.contains(|c: char| c.is_ascii_digit()) => false,
        None => stored == value || stored.is_nan() && value.is_nan(),
    };
    let largest = format.largest();
    fits.then_some(bits)
        .ok_or_else(|| format!("is outside {ty}, whose largest number is {largest}"))
}
