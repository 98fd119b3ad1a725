//! The emulator crate: the runtime, a file for each family, and the kernels that they share.

mod block;
mod descriptor;
mod expression;
mod family;
mod formats;
mod kernels;
mod lane;
mod lower;
mod module;
mod names;
mod op;
mod package;
mod wave;

use super::{Files, banner};
pub(crate) use package::features;

use crate::model::Catalogue;
use formats::Formats;
use kernels::Kernels;
use module::Module;
use proc_macro2::TokenStream;
use quote::quote;
use rayon::prelude::*;

pub fn emit(catalogue: &Catalogue) -> Files {
    let (formats, kernels, families) =
        (Formats::new(catalogue), Kernels::new(catalogue), package::families(catalogue));
    let mut files = package::files(catalogue, &families);
    files.insert("src/formats.rs".to_owned(), source(None, formats.module()));
    files.par_extend(families.par_iter().with_max_len(1).flat_map_iter(|(name, family)| {
        let instances = family.ops.iter().flat_map(|op| &op.instances);
        let costs = instances.flat_map(|own| own.1.bodies()).map(|body| body.graph.cost);
        costs.max_by_key(|cost| cost.chain).unwrap_or_default().with_stack(|| {
            let [ops, parts] = family::items(Module::new(&formats, &kernels), family);
            [("mod", ops), ("parts", parts)].map(|(file, items)| {
                (format!("src/families/{name}/{file}.rs"), source(Some(family.file), items))
            })
        })
    }));
    let header = quote! {
        //! The steps of matrix products as SIMD code, in which a lane is one column of the result.
        use crate::runtime::number::Rounding;
        use crate::runtime::simd::{Block, Lanes, Program};
    };
    let kernels = kernels
        .items()
        .par_iter()
        .map(|(_, items)| pretty(items.parse().expect("it was printed from tokens")));
    let kernels: Vec<String> = kernels.collect();
    files
        .insert("src/kernels.rs".to_owned(), [source(None, header), kernels.join("\n")].join("\n"));
    files
}

/// A whole source file.
fn source(spec_file: Option<&str>, items: TokenStream) -> String {
    format!("// {}\n\n{}", banner(spec_file), pretty(items))
}

/// Formats items, with a blank line after each that takes more than one.
fn pretty(items: TokenStream) -> String {
    let file = syn::parse2(items)
        .unwrap_or_else(|error| unreachable!("the emitter wrote bad Rust: {error}"));
    let (text, mut spaced) = (prettyplease::unparse(&file), String::new());
    let mut ends_item = false;
    for line in text.lines() {
        let code = line.trim_start();
        let starts_item = ["///", "#[", "pub ", "mod ", "impl ", "fn "]
            .iter()
            .any(|start| code.starts_with(start));
        spaced.extend([if ends_item && starts_item { "\n" } else { "" }, line, "\n"]);
        ends_item = ["}", "};", "];"].contains(&code)
            || code.starts_with("use ")
            || code.starts_with("//!");
    }
    spaced
}
