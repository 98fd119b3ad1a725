// Copied by `lanespec gen` from lanespec's runtime. Do not edit.

//! Finds chips and their ops by name.

use super::{Error, Op, Spelt};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// A chip, with its ops.
#[derive(Debug)]
pub struct Target {
    /// Its name, as `-mcpu` takes it.
    pub name: &'static str,
    pub(crate) families: &'static [&'static [&'static [&'static Op]]],
}

impl Target {
    /// Its ops.
    pub fn ops(&self) -> impl Iterator<Item = &'static Op> + use<> {
        self.families
            .iter()
            .flat_map(|family| family.iter())
            .flat_map(|group| group.iter().copied())
    }

    /// The op of this name, or the one op whose builtin, intrinsic or instruction has it, in any
    /// letter case. A name that spells some immediates fixes them: see [`Op::immediates`].
    pub fn find(&self, name: &str) -> Result<&'static Op, Error> {
        if let Some(own) = self.ops().find(|op| op.name.eq_ignore_ascii_case(name)) {
            return Ok(own);
        }
        let with_alias = |op: &'static Op| {
            Some((op, op.aliases.iter().position(|alias| alias.eq_ignore_ascii_case(name))?))
        };
        match self.ops().filter_map(with_alias).collect::<Vec<_>>()[..] {
            [(op, alias)] => Ok(self.under_alias(op, alias)),
            [] => Err(Error::NotFound(format!("{} has no op `{name}`", self.name))),
            ref several => {
                let names: Vec<_> = several.iter().map(|(op, _)| op.name).collect();
                Err(Error::NotFound(format!(
                    "`{name}` names several ops on {}: use one of {}",
                    self.name,
                    names.join(", ")
                )))
            }
        }
    }

    /// Each such op is made once, when it is asked for: as constants they would swell the crate.
    fn under_alias(&self, op: &'static Op, alias: usize) -> &'static Op {
        static MADE: Mutex<BTreeMap<[&str; 2], &Op>> = Mutex::new(BTreeMap::new());
        match op.spelt {
            Spelt::ByAlias(each) if !each[alias].is_empty() => {
                let (name, mut made) =
                    (op.aliases[alias], MADE.lock().unwrap_or_else(PoisonError::into_inner));
                let fixed = Op { spelt: Spelt::Fixed(name, each[alias]), ..*op };
                made.entry([self.name, name]).or_insert_with(|| Box::leak(Box::new(fixed)))
            }
            _ => op,
        }
    }
}

/// The target of this name, in any letter case.
pub fn find_target(
    targets: &'static [&'static Target],
    name: &str,
) -> Result<&'static Target, Error> {
    targets.iter().copied().find(|target| target.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known: Vec<_> = targets.iter().map(|target| target.name).collect();
        Error::NotFound(format!("this build has no target `{name}`; it has {}", known.join(", ")))
    })
}
