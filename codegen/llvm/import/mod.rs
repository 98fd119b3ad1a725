//! Writes the skeleton of an op from what an LLVM declares and does.
//!
//! Promise: each clause of a skeleton was seen to hold, so its generated tests pass. What cannot be
//! said so simply is left out, or the builtin is refused with the reason.

mod body;
mod chip;
mod instruction;
mod lowering;
mod signature;
mod skeleton;

use super::compiler::Compiler;
use super::tables::{BuiltinEntry, Declarations, common_prefix};
use super::{Error, Llvm};
use crate::diagnostic::nearest;
use crate::model::{Catalogue, Tables, Target};
use chip::Chip;
use itertools::Itertools;
use lowering::Lowering;
use rayon::prelude::*;
use signature::Signature;
use skeleton::Skeleton;
use std::collections::BTreeSet;

/// Why a builtin has no skeleton.
#[derive(Debug)]
pub enum Refusal {
    /// This LLVM has no such builtin. With the nearest name.
    Unknown(Option<String>),
    Unfit(String),
    Tool(Error),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Tool(error)
    }
}

impl From<String> for Refusal {
    fn from(reason: String) -> Self {
        Self::Unfit(reason)
    }
}

/// An LLVM's declarations for the architectures of some chips.
pub struct Importer<'a> {
    llvm: &'a Llvm,
    catalogue: &'a Catalogue,
    architectures: Vec<(Vec<&'a Target>, Declarations)>,
    /// If not, a call that llc refuses may only be on the wrong chip.
    tries_every_chip: bool,
}

impl<'a> Importer<'a> {
    /// The catalogue lends its formats. A skeleton is on those of `targets` that compile it.
    pub fn new(
        llvm: &'a Llvm,
        catalogue: &'a Catalogue,
        targets: &[&'a Target],
    ) -> Result<Self, Error> {
        let tables = targets.iter().map(|target| &target.toolchain.tables).unique().collect_vec();
        let architecture = |tables: &Tables| {
            let own = targets.iter().copied().filter(|target| target.toolchain.tables == *tables);
            Ok((own.collect(), Declarations::read(llvm, tables)?))
        };
        let architectures =
            tables.into_par_iter().map(architecture).collect::<Result<_, Error>>()?;
        let tries_every_chip = targets.len() == catalogue.targets.len();
        Ok(Self { llvm, catalogue, architectures, tries_every_chip })
    }

    pub fn builtins(&self) -> impl Iterator<Item = &str> {
        self.architectures.iter().flat_map(|own| own.1.builtins.keys()).map(String::as_str)
    }

    /// The builtin that has this name, with or without its prefix, or that is lowered to it.
    pub fn resolve(&self, name: &str) -> Result<&str, Refusal> {
        let found = self.architectures.iter().find_map(|(_, declared)| {
            let prefix = common_prefix(declared.builtins.keys());
            let lowered = declared.intrinsics.get(name).and_then(|own| own.builtin.clone());
            let names = [name.to_owned(), format!("{prefix}{name}")].into_iter().chain(lowered);
            names.into_iter().find_map(|name| declared.builtins.get_key_value(&name))
        });
        match found {
            Some((name, _)) => Ok(name),
            None if self.architectures.iter().any(|own| own.1.intrinsics.contains_key(name)) => {
                Err("LLVM's table names no builtin for this intrinsic; give the builtin's name"
                    .to_owned()
                    .into())
            }
            None => Err(Refusal::Unknown(nearest(name, self.builtins()).map(Into::into))),
        }
    }

    /// A skeleton or a refusal for each of these builtins. `done` is called after each.
    pub fn import(
        &self,
        builtins: &[&str],
        done: impl Sync + Fn(),
    ) -> Result<Vec<Result<String, Refusal>>, Error> {
        let mut jobs = Vec::new();
        for (targets, declared) in &self.architectures {
            for (index, name) in builtins.iter().enumerate() {
                let Some(entry) = declared.builtins.get(*name) else { continue };
                let chips = targets.iter().map(|own| Compiler::new(self.llvm, own, &gate(entry)));
                jobs.push((index, declared, entry, chips.collect_vec()));
            }
        }
        let jobs = jobs.into_iter().unique_by(|job| job.0).sorted_by_key(|job| job.0).collect_vec();
        let key = |chip: &Compiler| (chip.target.name.clone(), chip.options.clone());
        let asked = jobs
            .iter()
            .flat_map(|job| job.3.iter().map(|chip| (key(chip), (chip, builtins[job.0]))));
        let accepted = asked.into_group_map().into_par_iter().map(|(key, asked)| {
            let names = asked[0].0.accepted(asked.iter().map(|own| own.1))?;
            Ok(names.into_iter().map(|name| (key.clone(), name)).collect_vec())
        });
        let accepted: Vec<_> = accepted.collect::<Result<_, Error>>()?;
        let accepted: BTreeSet<_> = accepted.into_iter().flatten().collect();
        let skeletons = jobs.into_par_iter().map(|(index, declared, entry, mut chips)| {
            chips.retain(|chip| accepted.contains(&(key(chip), builtins[index].to_owned())));
            let skeleton = self.skeleton(builtins[index], entry, declared, &chips);
            done();
            skeleton
        });
        Ok(skeletons.collect())
    }

    fn skeleton(
        &self,
        builtin: &str,
        entry: &BuiltinEntry,
        declared: &Declarations,
        compilers: &[Compiler],
    ) -> Result<String, Refusal> {
        let mut signature = Signature::new(builtin, &entry.code, &self.catalogue.formats)?;
        let gate = gate(entry);
        let first = compilers.first().ok_or_else(|| {
            format!(
                "none of the chips passes its gate \"{}\"; add a `target` that does",
                gate.join(",")
            )
        })?;
        let mut lowering = Lowering::find(first, &mut signature, &declared.intrinsics)?;
        let (mut chips, mut failure) = (Vec::new(), String::new());
        for compiler in compilers {
            match Chip::try_on(compiler, &signature, &mut lowering, chips.is_empty()) {
                Ok(chip) => chips.push(chip),
                Err(Refusal::Unfit(cause)) => failure = cause,
                Err(other) => return Err(other),
            }
        }
        if chips.is_empty() && !self.tries_every_chip {
            return Err(format!("llc compiles it for none of these chips: {failure}").into());
        } else if chips.is_empty() {
            chips.extend(compilers.iter().map(|own| Chip::failing(own.target, &failure)));
        }
        let prefix = common_prefix(declared.builtins.keys());
        let name = builtin.strip_prefix(&prefix).unwrap_or(builtin).trim_start_matches('_');
        let (formats, version) = (&self.catalogue.formats[..], self.llvm.version);
        Ok(Skeleton { name, version, gate, formats, signature, lowering, chips }.to_string())
    }
}

/// Of a list of versions, a gate names the first.
fn gate(entry: &BuiltinEntry) -> Vec<String> {
    entry.gate.iter().map(|group| group[0].clone()).collect()
}
