//! Finds the ops that a user asks for, and their targets, without checking the rest of them.

use super::op::Member;
use super::target::Reads;
use super::value::Value;
use super::{Checker, Selection};
use crate::diagnostic::Diagnostic;
use crate::model::Target;
use itertools::Itertools;
use std::rc::Rc;
use std::sync::Arc;

impl<'a> Checker<'a> {
    /// The members that a selection keeps.
    pub fn select(&mut self, selection: &Selection) -> Vec<Rc<Member<'a>>> {
        let (mut members, target) = (self.items.ops.clone(), selection.target.as_deref());
        if let Some(names) = &selection.ops {
            members.retain(|member| names.iter().any(|name| **name == *member.name));
        }
        if let Some(wanted) = &selection.name {
            match members.iter().find(|member| member.name.eq_ignore_ascii_case(wanted)) {
                Some(own) => members = vec![own.clone()],
                None => members.retain(|member| {
                    self.all_names(member, target)
                        .iter()
                        .any(|name| name.eq_ignore_ascii_case(wanted))
                }),
            }
        }
        if let Some(globs) = &selection.only {
            members.retain(|member| {
                globs.is_match(&*member.name)
                    || self.all_names(member, target).iter().any(|name| globs.is_match(name))
            });
        }
        members
    }

    /// A member's own name and those of its spellings, found without checking the rest of it.
    pub fn all_names(&mut self, member: &Member<'a>, only_target: Option<&str>) -> Vec<String> {
        let mut names = vec![member.name.to_string()];
        let mut seen: Vec<Reads> = Vec::new();
        for (chip, target) in self.targets_of(member, only_target) {
            if !seen.iter().any(|reads| self.answers_alike(chip, reads)) {
                self.targets.reads.clear();
                let spelt = self.attempt(&member.family, Some(&target.name), |own| {
                    let site = own.site(member, chip)?;
                    own.spelt_names(&site)
                });
                names.extend(spelt.iter().flat_map(|table| table.defined().flatten().cloned()));
                seen.push(self.targets.reads.drain(..).collect());
            }
        }
        names
    }

    pub fn targets_of(
        &mut self,
        member: &Member<'a>,
        only: Option<&str>,
    ) -> Vec<(usize, Arc<Target>)> {
        let listed = self.attempt(&member.family, None, |own| {
            let mut targets = Vec::new();
            for given in own.clause_values(&member.syntax.body, &member.family.scope, "on")? {
                match &given.value {
                    Value::Chip(chip, _) if let Some(target) = own.target(*chip)? => {
                        targets.push((*chip, target))
                    }
                    other => return Err(own.expected("a target", other, given.span)),
                }
            }
            if targets.is_empty() {
                return Err(Diagnostic::new(
                    member.syntax.name.span,
                    format!("`{}` is on no target", member.name),
                )
                .help("list the chips that have it in an `on` clause")
                .into());
            }
            Ok(targets)
        });
        let wanted = |pair: &(usize, Arc<Target>)| {
            only.is_none_or(|name| pair.1.name.eq_ignore_ascii_case(name))
        };
        listed.into_iter().flatten().filter(wanted).unique_by(|pair| pair.1.name.clone()).collect()
    }
}
