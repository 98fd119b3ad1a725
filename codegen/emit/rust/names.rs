//! Names, numbers and comments from a spec, as Rust tokens that stay what they are.

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::LazyLock;

/// Rust's keywords.
const TAKEN: &str = "abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct \
    super trait true try type typeof unsafe unsized use virtual where while yield Self";

/// An identifier for a name of letters, digits and `_`. A keyword gets a trailing `_1`.
pub fn ident(name: &str) -> Ident {
    static KEYWORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| TAKEN.split(' ').collect());
    // `self_1` gets one too, so that it stays apart from `self`.
    let is_taken =
        KEYWORDS.contains(name.trim_end_matches("_1")) || name.bytes().all(|byte| byte == b'_');
    let lead = if name.starts_with(|c: char| c.is_ascii_digit()) { "n" } else { "" };
    format_ident!("{lead}{name}{}", if is_taken { "_1" } else { "" })
}

/// Lower-case words joined by `_`, from any text.
pub fn snake(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_ascii_lowercase).collect::<Vec<_>>().join("_")
}

/// `e4m3fnuz` as `E4m3fnuz`.
pub fn camel(name: &str) -> String {
    name.to_snake_case().to_upper_camel_case()
}

/// Hands out names that differ from each other. Each has the next number to try after it.
#[derive(Clone, Default)]
pub struct Names(FxHashMap<String, usize>);

impl Names {
    pub fn without(taken: &[&str]) -> Self {
        Self(taken.iter().map(|name| ((*name).to_owned(), 2)).collect())
    }

    /// `wanted`, or else that with the lowest free number after `separator`.
    pub fn fresh(&mut self, wanted: &str, separator: &str) -> Ident {
        let mut name = ident(wanted);
        let first = name.to_string();
        while self.0.contains_key(&name.to_string()) {
            let number = self.0.get_mut(&first).expect("the first was taken");
            name = ident(&format!("{wanted}{separator}{number}"));
            *number += 1;
        }
        self.0.insert(name.to_string(), 2);
        name
    }
}

/// In hex where it looks like a bit pattern.
pub fn digits(magnitude: u128) -> String {
    if magnitude >= 0x7fff { format!("{magnitude:#x}") } else { magnitude.to_string() }
}

/// An integer, with the name of its type after it unless that is empty.
pub fn number(value: i128, suffix: &str) -> TokenStream {
    if value == i128::MIN || value == i64::MIN.into() && suffix != "i128" {
        return if value == i128::MIN { quote!(i128::MIN) } else { quote!(-0x8000_0000_0000_0000) };
    }
    let (digits, gap) = (digits(value.unsigned_abs()), if suffix.is_empty() { "" } else { "_" });
    let literal: Literal = format!("{digits}{gap}{suffix}").parse().expect("digits make a literal");
    if value < 0 { quote!(-#literal) } else { quote!(#literal) }
}

pub fn count(value: usize) -> Literal {
    Literal::usize_unsuffixed(value)
}
