//! One family's file: its ops, grouped by the targets that share them, and what they are made of.

use super::module::Module;
use super::names::{Names, ident};
use super::op;
use super::package::feature;
use super::text::pretty;
use crate::model::Family;
use indexmap::IndexMap;
use itertools::Itertools;
use proc_macro2::TokenStream;
use quote::quote;

/// The text of two files. The first has the ops, with a module for each target in `on` and a list of
/// each one's ops in `tables`. The second, `parts`, has what they are made of.
pub fn files(mut module: Module, family: &Family) -> [String; 2] {
    let mut groups = IndexMap::<Vec<&str>, (Vec<_>, Vec<_>)>::new();
    for own in family.ops {
        for (instance, targets) in own.behaviours() {
            let targets = targets.iter().map(|target| target.name.as_str()).collect();
            let (constants, items) = groups.entry(targets).or_default();
            constants.push(ident(&own.name.to_uppercase()));
            items.push(op::items(&mut module, own, instance));
        }
    }
    let all = groups.keys().flatten().copied().unique().collect_vec();
    let is_built = any_feature(&all);
    let mut sections = vec![pretty(quote!(#![cfg(#is_built)] use super::prelude::*; mod parts;))];
    let (mut names, mut by_target) = (Names::default(), IndexMap::<&str, Vec<_>>::new());
    let mut lists = Vec::new();
    for (targets, (constants, items)) in &groups {
        let ends = [targets[0], targets[targets.len() - 1]].into_iter().dedup().join("_to_");
        let name = names.fresh(&format!("for_{}", ends.to_lowercase()), "_");
        let is_built = any_feature(targets);
        let (head, items) =
            (pretty(quote!(#[cfg(#is_built)] pub mod #name { use super::*; })), items.join("\n"));
        sections.push(format!("{}\n{items}}}\n", head.trim_end_matches("}\n")));
        let list = ident(&name.to_string().to_uppercase());
        lists.push(quote!(#[cfg(#is_built)] pub const #list: &[&Op] = &[#(#name::#constants),*];));
        targets.iter().for_each(|target| by_target.entry(target).or_default().push(name.clone()));
    }
    let (modules, tables): (Vec<_>, Vec<_>) = (by_target.iter())
        .map(|(target, groups)| {
            let (is_built, lower) = (any_feature(&[target]), ident(&target.to_lowercase()));
            let upper = ident(&target.to_uppercase());
            let lists = groups.iter().map(|group| ident(&group.to_string().to_uppercase()));
            (
                quote!(#[cfg(#is_built)] pub mod #lower { #(pub use super::super::#groups::*;)* }),
                quote!(#[cfg(#is_built)] pub const #upper: &[&[&Op]] = &[#(lists::#lists),*];),
            )
        })
        .unzip();
    sections.push(pretty(quote! {
        mod lists { use super::*; #(#lists)* }
        pub mod on { #(#modules)* }
        pub mod tables { use super::*; #(#tables)* }
    }));
    [sections.join("\n"), ["use super::*;\n".to_owned()].iter().chain(&module.items).join("\n")]
}

/// The compiler need not look at the ops of chips that a build leaves out.
fn any_feature(targets: &[&str]) -> TokenStream {
    match &targets.iter().map(|target| feature(target)).collect_vec()[..] {
        [only] => quote!(feature = #only),
        features => quote!(any(#(feature = #features),*)),
    }
}
