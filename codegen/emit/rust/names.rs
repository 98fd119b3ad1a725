//! Names, numbers and comments from a spec, as Rust tokens that stay what they are.

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};
use rustc_hash::FxHashSet;

/// Keywords, and the few names that generated functions use themselves.
const TAKEN: &str = "abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct \
    super trait true try type typeof unsafe unsized use virtual where while yield Self";

/// An identifier for a name of letters, digits and `_`. A keyword gets a trailing `_`.
pub fn ident(name: &str) -> Ident {
    let is_taken = TAKEN.split_whitespace().any(|keyword| keyword == name)
        || name.bytes().all(|byte| byte == b'_');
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

/// Hands out names that differ from each other.
#[derive(Clone, Default)]
pub struct Names(FxHashSet<String>);

impl Names {
    pub fn without(taken: &[&str]) -> Self {
        Self(taken.iter().map(|name| (*name).to_owned()).collect())
    }

    /// `wanted`, or else that with the lowest free number after `separator`.
    pub fn fresh(&mut self, wanted: &str, separator: &str) -> Ident {
        let candidates = (1..).map(|n| {
            ident(&if n == 1 { wanted.to_owned() } else { format!("{wanted}{separator}{n}") })
        });
        candidates
            .into_iter()
            .find(|name| self.0.insert(name.to_string()))
            .expect("numbers do not run out")
    }
}

/// An integer, in hex where it looks like a bit pattern.
pub fn number(value: i128, suffix: &str) -> TokenStream {
    if value == i128::MIN || value == i64::MIN.into() && suffix != "i128" {
        return if value == i128::MIN { quote!(i128::MIN) } else { quote!(-0x8000_0000_0000_0000) };
    }
    let (magnitude, gap) = (value.unsigned_abs(), if suffix.is_empty() { "" } else { "_" });
    let digits =
        if magnitude >= 0x7fff { format!("{magnitude:#x}") } else { magnitude.to_string() };
    let literal: Literal = format!("{digits}{gap}{suffix}").parse().expect("digits make a literal");
    if value < 0 { quote!(-#literal) } else { quote!(#literal) }
}

pub fn count(value: usize) -> Literal {
    Literal::usize_unsuffixed(value)
}

/// Doc comments in which nothing becomes a test, a link or HTML.
pub fn docs(text: &str) -> TokenStream {
    let line = |line: &str| {
        let line = line
            .trim()
            .replace("```", "'''")
            .replace("~~~", "---")
            .replace(|c: char| c.is_control() || ('\u{202a}'..='\u{2069}').contains(&c), " ");
        let is_code = |index: usize| index % 2 == 1 && line.matches('`').count() > index;
        let escape = |part: &str| {
            part.replace('\\', "\\\\").replace('<', "\\<").replace('[', "\\[").replace(']', "\\]")
        };
        let parts = line
            .split('`')
            .enumerate()
            .map(|(index, part)| if is_code(index) { part.to_owned() } else { escape(part) });
        let line = parts.collect::<Vec<_>>().join("`");
        if line.is_empty() { line } else { format!(" {line}") }
    };
    let lines = text.trim().lines().map(line);
    quote!(#(#[doc = #lines])*)
}
