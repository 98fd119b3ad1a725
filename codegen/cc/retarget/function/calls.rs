//! Rewrites a call: to a thunk for an op or for the support library, or to the same call on the host.

use super::{LONGEST_SPLIT_COPY, Rewriter, Step, assignment};
use crate::cc::ir::{Call, Callee, Instruction, readable, unquote};
use crate::cc::retarget::library::Action;
use crate::cc::retarget::lockstep::Effect;
use crate::cc::retarget::thunk::{Operand, Thunk};
use crate::cc::retarget::{assembly, unsupported};
use itertools::Itertools;

impl Rewriter<'_, '_> {
    pub(super) fn call(
        &mut self,
        instruction: &Instruction,
        call: &Call,
    ) -> Result<Vec<Step>, String> {
        let context = self.context;
        let symbol = match &call.callee {
            Callee::Named(symbol) => symbol,
            Callee::Assembly { text, constraints } => {
                return self.through_thunk(instruction, call, |thunk| {
                    assembly::translate(context, thunk, call, text, constraints)
                });
            }
        };
        if self.module.functions.get(symbol).is_none_or(|callee| !callee.blocks.is_empty()) {
            let text = format!(
                "call void @lanespec_cc_call({})\n  {}\n  call void @lanespec_cc_return()",
                self.site(0),
                self.unchanged(instruction)
            );
            return Ok(vec![Step { text, effect: Effect::Unknown, access: None }]);
        }
        let name = unquote(symbol);
        let refuse = |reason: String| unsupported(&format!("`{name}`"), context, &reason);
        let entry = context
            .library
            .find(&name, |function| function.parameters.len() == call.arguments.len());
        match entry.filter(|_| !context.binding.has_intrinsic(&name)) {
            Some(entry) if entry.action == Action::Ignore => Ok(Vec::new()),
            Some(entry) if entry.action == Action::Keep && entry.effect == Effect::None => {
                Ok(self.kept_call(instruction, call, &name))
            }
            Some(entry) if entry.action == Action::Keep => {
                let text = format!(
                    "call ptr @lanespec_cc_at({})\n  call void {}()\n  {}",
                    self.site(0),
                    entry.name,
                    self.unchanged(instruction)
                );
                Ok(vec![Step {
                    text: format!("{} = {text}", self.temporary()),
                    effect: entry.effect,
                    access: None,
                }])
            }
            None if !name.starts_with("llvm.") => {
                let name = readable(symbol);
                Err(format!(
                    "`{name}` is neither defined for the device in this file nor part of the support library"
                ))
            }
            entry => self.through_thunk(instruction, call, |thunk| {
                let known = entry.is_some() || context.binding.has_intrinsic(&name);
                let bytes = call
                    .result
                    .stored_bytes()
                    .filter(|_| known)
                    .ok_or_else(|| refuse(String::new()))?;
                let arguments = call
                    .arguments
                    .iter()
                    .map(|argument| thunk.parameter(&argument.ty, argument.integer()));
                let arguments: Vec<_> = arguments.try_collect().map_err(refuse)?;
                let result = thunk.register(bytes);
                match entry {
                    Some(entry) => thunk.call_library(
                        entry,
                        &arguments.into_iter().map(|each| vec![each]).collect_vec(),
                        std::slice::from_ref(&result),
                    ),
                    None => (context
                        .binding
                        .intrinsic(&name, &arguments, &result)
                        .unwrap_or(Err(String::new())))
                    .and_then(|bound| thunk.call_op(&bound)),
                }
                .map_err(refuse)?;
                Ok(vec![result])
            }),
        }
    }

    fn through_thunk(
        &mut self,
        instruction: &Instruction,
        call: &Call,
        build: impl FnOnce(&mut Thunk) -> Result<Operand, String>,
    ) -> Result<Vec<Step>, String> {
        let position = self.position();
        let mut thunk = Thunk::new(self.tables, &position);
        let result = build(&mut thunk)?;
        let (name, effect) = thunk.finish(&call.result, &result);
        let arguments = call
            .arguments
            .iter()
            .map(|argument| format!(", {} {}", argument.ty, self.value(argument)))
            .join("");
        let debug = instruction.debug_node().map_or(String::new(), |node| format!(", !dbg {node}"));
        let text = format!(
            "{}call {} {name}(ptr %lanespec.counters{arguments}){debug}",
            assignment(instruction),
            call.result
        );
        Ok(vec![Step { text, effect, access: None }])
    }

    /// Of the calls that stay, only `memcpy` and its kin can touch shared memory.
    fn kept_call(&mut self, instruction: &Instruction, call: &Call, name: &str) -> Vec<Step> {
        let text = self.unchanged(instruction);
        let function = name.trim_start_matches("llvm.").split('.').next();
        match (function, &call.arguments[..]) {
            (Some("memset"), [to, ..]) => vec![self.touching(to, true, text)],
            (Some("memcpy" | "memmove"), [to, from, length, ..]) => {
                let within_shared = self.origins.of(to).shared
                    && self.origins.of(from).shared
                    && instruction.result.is_none();
                let copy = |to: &str, from: &str, bytes| {
                    format!(
                        "call void @llvm.memcpy.p0.p0.i64(ptr {to}, ptr {from}, i64 {bytes}, i1 false)"
                    )
                };
                match length
                    .integer()
                    .filter(|bytes| within_shared && (0..=LONGEST_SPLIT_COPY).contains(bytes))
                {
                    Some(bytes) => vec![
                        self.touching(
                            from,
                            false,
                            copy("%lanespec.copy", &self.value(from), bytes),
                        ),
                        self.touching(to, true, copy(&self.value(to), "%lanespec.copy", bytes)),
                    ],
                    None => vec![
                        self.touching(from, false, String::new()),
                        self.touching(to, true, text),
                    ],
                }
            }
            _ => vec![Step::plain(text)],
        }
    }
}
