//! The arguments that name one op, which several commands share.

use crate::{Failure, Outcome, Spec};
use anstream::eprintln;
use clap::builder::TypedValueParser;
use itertools::Itertools;
use lanespec::check::Selection;
use lanespec::model::{Catalogue, Instance, Op, Rating, Setting, Target};
use lanespec::source::Sources;
use lanespec::{describe, lookup};
use std::sync::Arc;

#[derive(clap::Args)]
pub struct OpName {
    /// An op's name, or that of its builtin, intrinsic or instruction
    #[arg(value_name = "OP")]
    pub name: String,
    /// The wave size, where both share the name
    #[arg(long, value_name = "LANES")]
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(["32", "64"]).try_map(|text| text.parse::<usize>()))]
    pub wave: Option<usize>,
}

#[derive(clap::Args)]
pub struct OpOnChip {
    #[command(flatten)]
    op: OpName,
    /// The chip
    #[arg(long, value_name = "CPU")]
    target: String,
}

#[derive(clap::Args)]
pub struct Immediates {
    /// Set an immediate; repeatable
    #[arg(long = "imm", value_name = "NAME=VALUE", value_delimiter = ',')]
    pub pairs: Vec<String>,
}

/// One op on one chip.
pub struct Picked {
    /// The op's own name.
    pub name: String,
    /// The name that the user gave, which may fix immediates.
    pub asked: String,
    pub target: Arc<Target>,
    pub instance: Arc<Instance>,
}

impl OpName {
    /// The ops that have the name on any chip. Only they are checked.
    pub fn candidates(&self, spec: &Spec, sources: &Sources) -> Outcome<Catalogue> {
        let selection = Selection { name: Some(self.name.clone()), ..Selection::default() };
        let catalogue = spec.check(sources, selection)?;
        if catalogue.ops.is_empty() {
            return Err(Failure::Usage(lookup::unknown(sources, &self.name)));
        }
        Ok(catalogue)
    }

    pub fn on(&self, spec: &Spec, target: &str) -> Outcome<Picked> {
        let Op { name, mut instances, .. } = self.op_on(spec, target)?;
        let (target, instance) = instances.swap_remove(0);
        Ok(Picked { name, asked: self.name.clone(), target, instance })
    }

    /// The one op that has the name on `target`, with that instance alone.
    pub fn op_on(&self, spec: &Spec, target: &str) -> Outcome<Op> {
        let (sources, name) = (spec.sources()?, &self.name);
        let selection = Selection {
            name: Some(name.clone()),
            target: Some(target.to_owned()),
            ..Selection::default()
        };
        let catalogue = spec.check(&sources, selection)?;
        let target = crate::spec::target(&catalogue, target)?.clone();
        let found = lookup::named(&catalogue.ops, name, &target.name);
        if found.is_empty() {
            let elsewhere = self.candidates(spec, &sources)?;
            let has_it =
                |own: &&Arc<Target>| !lookup::named(&elsewhere.ops, name, &own.name).is_empty();
            let others = elsewhere.targets.iter().filter(has_it).map(|own| &own.name).join(", ");
            return Err(Failure::Usage(format!(
                "`{name}` is not on {}; it is on {others}",
                target.name
            )));
        }
        let (op, _) = lookup::single(found, name, self.wave).map_err(Failure::Usage)?;
        let own_name = op.name.clone();
        Ok(catalogue.ops.into_iter().find(|op| op.name == own_name).expect("it was found there"))
    }
}

impl OpOnChip {
    pub fn pick(&self, spec: &Spec) -> Outcome<Picked> {
        self.op.on(spec, &self.target)
    }
}

impl Picked {
    pub fn setting(&self, immediates: &Immediates) -> Outcome<Setting> {
        lookup::setting(&self.instance, &self.asked, &immediates.pairs)
            .map_err(|cause| self.refusal(cause))
    }

    /// The immediates, by position, that the user or the op's name has fixed.
    pub fn fixed(&self, immediates: &Immediates) -> Outcome<Vec<(usize, i64)>> {
        lookup::immediates(&self.instance, &self.asked, &immediates.pairs)
            .map_err(|cause| self.refusal(cause))
    }

    /// Why this op cannot be used as asked.
    pub fn refusal(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::Usage(format!("`{}` on {}: {cause}", self.name, self.target.name))
    }

    /// Refuses a signature only, and warns if the results rest on a guess.
    pub fn require_meaning(&self) -> Outcome {
        if self.instance.semantics.is_none() {
            return Err(self.refusal(lanespec::eval::CallError::NoSemantics));
        }
        self.warn_if_assumed("the result", &self.instance.evidence);
        Ok(())
    }

    pub fn warn_if_layout_is_assumed(&self) {
        if self.instance.is_wave_op() {
            self.warn_if_assumed("the layout", &self.instance.layout_evidence);
        }
    }

    fn warn_if_assumed(&self, what: &str, rating: &Rating) {
        let what = format!("{what} of `{}` on {}", self.name, self.target.name);
        if let Some(caveat) = describe::caveat(&what, rating) {
            eprintln!("warning: {caveat}");
        }
    }
}
