//! One family's file: its ops, grouped by the targets that share them, and what they are made of.

use super::module::Module;
use super::names::{Names, ident};
use super::op;
use crate::model::Family;
use indexmap::IndexMap;
use itertools::Itertools;
use proc_macro2::TokenStream;
use quote::quote;

/// The items of two files. The first has the ops, with a module for each target in `on` and a list of
/// each one's ops in `tables`. The second, `parts`, has what they are made of.
pub fn items(mut module: Module, family: &Family) -> [TokenStream; 2] {
    let mut groups = IndexMap::<Vec<&str>, Vec<_>>::new();
    for own in family.ops {
        for (instance, targets) in own.behaviours() {
            let items = op::items(&mut module, own, instance);
            groups
                .entry(targets.iter().map(|target| target.name.as_str()).collect())
                .or_default()
                .push((ident(&own.name.to_uppercase()), items));
        }
    }
    let (mut names, mut written, mut by_target) =
        (Names::default(), Vec::new(), IndexMap::<&str, Vec<_>>::new());
    let mut lists = Vec::new();
    for (targets, ops) in &groups {
        let ends = [targets[0], targets[targets.len() - 1]].into_iter().dedup().join("_to_");
        let (name, doc) = (
            names.fresh(&format!("for_{}", ends.to_lowercase()), "_"),
            format!(" On {}.", targets.join(", ")),
        );
        let items = ops.iter().map(|op| &op.1);
        written.push(quote!(#[doc = #doc] pub mod #name { use super::*; #(#items)* }));
        let (constants, list) =
            (ops.iter().map(|op| &op.0), ident(&name.to_string().to_uppercase()));
        lists.push(quote!(pub const #list: &[&Op] = &[#(#name::#constants),*];));
        targets.iter().for_each(|target| by_target.entry(target).or_default().push(name.clone()));
    }
    let targets = by_target.iter().map(|(target, groups)| {
        let name = ident(&target.to_lowercase());
        quote!(pub mod #name { #(pub use super::super::#groups::*;)* })
    });
    let tables = by_target.iter().map(|(target, groups)| {
        let (name, lists) = (
            ident(&target.to_uppercase()),
            groups.iter().map(|group| ident(&group.to_string().to_uppercase())),
        );
        quote!(pub const #name: &[&[&Op]] = &[#(lists::#lists),*];)
    });
    let parts = &module.items;
    let ops = quote! {
        use super::prelude::*;
        mod parts;
        #(#written)*
        mod lists { use super::*; #(#lists)* }
        pub mod on { #(#targets)* }
        pub mod tables { use super::*; #(#tables)* }
    };
    [ops, quote!(use super::*; #(#parts)*)]
}
