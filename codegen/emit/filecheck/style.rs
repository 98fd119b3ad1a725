//! The kinds of test: where upstream keeps each, and the commands that run it.

use super::plan::{Batch, Subject, are_alike};
use super::text::Section;
use super::{clang, clang_errors, llc, mc, pattern, verifier};
use crate::model::{Language, Op, Target};
use itertools::Itertools;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// The builtin becomes the intrinsic.
    Clang(Language),
    /// Clang refuses wrong arguments.
    Sema(Language),
    /// The ranges that Clang should check and does not.
    UncheckedRange(Language),
    /// Clang refuses the builtin on an old chip.
    WrongTarget(Language),
    /// Clang finds no intrinsic for an immediate.
    Lowering(Language),
    /// The intrinsic becomes the instruction.
    Llc(Selectors),
    /// llc refuses the intrinsic on an old chip.
    WrongProcessor,
    /// Plain IR becomes the instructions.
    Pattern,
    Verifier,
    /// The instruction comes back from the assembler and from the disassembler.
    Assembler,
    AssemblerErrors,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Selectors {
    Dag,
    Global,
    Both,
}

/// On which of an op's targets a style runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Every,
    First,
    /// On none: the chip makes no difference.
    Arch,
}

/// The parts of a file's path that its style decides.
pub struct Place {
    pub folder: String,
    pub prefix: &'static str,
    pub suffix: Option<&'static str>,
    pub extension: &'static str,
}

/// What a file has besides its sections.
#[derive(Default)]
pub struct Frame {
    pub requires: Option<String>,
    pub runs: Vec<String>,
    pub opening: Vec<String>,
    pub closing: Vec<String>,
}

impl Style {
    pub fn section(self, subject: &Subject) -> Section {
        match self {
            Self::Clang(language) => clang::section(subject, language),
            Self::Sema(language) => clang_errors::wrong_arguments(subject, language),
            Self::UncheckedRange(language) => clang_errors::unchecked_ranges(subject, language),
            Self::WrongTarget(language) => clang_errors::wrong_target(subject, language),
            Self::Lowering(language) => clang_errors::no_lowering(subject, language),
            Self::Llc(_) => llc::section(subject),
            Self::WrongProcessor => llc::wrong_processor(subject),
            Self::Pattern => pattern::section(subject),
            Self::Verifier => verifier::section(subject),
            Self::Assembler => mc::round_trip(subject),
            Self::AssemblerErrors => mc::errors(subject),
        }
    }

    fn language(self) -> Option<Language> {
        match self {
            Self::Clang(language)
            | Self::Sema(language)
            | Self::UncheckedRange(language)
            | Self::WrongTarget(language)
            | Self::Lowering(language) => Some(language),
            _ => None,
        }
    }

    pub fn reach(self, target: &Target) -> Reach {
        match self {
            Self::Clang(language) if target.toolchain.languages.last() != Some(&language) => {
                Reach::First
            }
            Self::Clang(_) | Self::Llc(_) | Self::Pattern | Self::Assembler => Reach::Every,
            Self::Lowering(_) | Self::AssemblerErrors => Reach::First,
            _ => Reach::Arch,
        }
    }

    /// Whether each section says which member of its family it tests.
    pub fn cites_members(self) -> bool {
        matches!(self, Self::Clang(_) | Self::Llc(_) | Self::Pattern)
    }

    pub fn comment(self, target: &Target) -> &str {
        match self {
            _ if self.language().is_some() => "//",
            Self::Assembler | Self::AssemblerErrors => &target.toolchain.syntax.comment,
            _ => ";",
        }
    }

    pub fn place(self, target: &Target) -> Place {
        let backend = target.toolchain.backend.as_deref().unwrap_or("Generic");
        let suffix = match self {
            Self::Sema(_) | Self::AssemblerErrors => Some("err"),
            Self::UncheckedRange(_) => Some("range"),
            Self::WrongTarget(_) | Self::WrongProcessor => Some("wrong-target"),
            Self::Lowering(_) => Some("unsupported"),
            Self::Llc(Selectors::Global) => Some("global-isel"),
            Self::Llc(Selectors::Dag) if target.toolchain.has_global_isel => Some("dag"),
            _ => None,
        };
        let Some(language) = self.language() else {
            let (folder, extension) = match self {
                Self::Verifier => ("Verifier", "ll"),
                Self::Assembler | Self::AssemblerErrors => ("MC", "s"),
                _ => ("CodeGen", "ll"),
            };
            return Place {
                folder: format!("llvm/test/{folder}/{backend}"),
                prefix: "",
                suffix,
                extension,
            };
        };
        let dialect = clang::dialect(language);
        let folder = match self {
            Self::Sema(_) | Self::UncheckedRange(_) => format!("Sema{}", dialect.folder),
            _ if language == Language::C => format!("CodeGen/{backend}"),
            _ => format!("CodeGen{}", dialect.folder),
        };
        Place {
            folder: format!("clang/test/{folder}"),
            prefix: "builtins-",
            suffix,
            extension: dialect.extension,
        }
    }

    pub fn frame(self, batch: &Batch, sections: &[(&Op, Section)]) -> Frame {
        let mut frame = Frame { runs: self.runs(batch, sections), ..Frame::default() };
        if let Some(language) = self.language() {
            let backend = batch.target().toolchain.backend.as_ref();
            frame.requires = backend.map(|own| format!("{}-registered-target", own.to_lowercase()));
            if self != Self::Clang(language) {
                (frame.opening, frame.closing) = clang_errors::function(language);
            }
        }
        frame
    }

    fn runs(self, batch: &Batch, sections: &[(&Op, Section)]) -> Vec<String> {
        let (first, options) = (batch.target(), &batch.options[..]);
        let oldest = first.toolchain.oldest.as_deref();
        let each = batch.targets.iter();
        let cc1 = |language, target: &Target| {
            clang::command(
                language,
                target,
                Some(&target.name),
                &target.backend_options_for(options),
            )
        };
        match self {
            Self::Clang(language) => {
                let level = if batch.is_optimised { "-O1" } else { "-O0" };
                let each = each.map(|target| cc1(language, target));
                each.map(|cc1| format!("{cc1} {level} -emit-llvm -o - %s | FileCheck %s")).collect()
            }
            Self::Sema(language) | Self::UncheckedRange(language) => {
                let verify = "-fsyntax-only -verify -verify-ignore-unexpected=note";
                vec![format!("{} {verify} %s", clang::command(language, first, None, &[]))]
            }
            Self::WrongTarget(language) | Self::Lowering(language) => {
                let cc1 = match self {
                    Self::Lowering(_) => cc1(language, first),
                    _ => clang::command(language, first, oldest, &[]),
                };
                vec![format!("{cc1} -emit-llvm -o /dev/null -verify %s")]
            }
            Self::Llc(selectors) => {
                let dag = each.clone().filter(|_| selectors != Selectors::Global);
                let dag = dag.map(|own| (*own, ""));
                // One chip stands for those on which the spec treats all of the file's ops alike.
                let global =
                    each.filter(|_| selectors != Selectors::Dag).dedup_by(|left, right| {
                        sections.iter().all(|own| are_alike(own.0, left, right))
                    });
                let global = global.map(|own| (*own, " -global-isel"));
                dag.chain(global).map(|(target, flag)| llc_run(target, options, flag)).collect()
            }
            Self::Pattern => each.map(|target| llc_run(target, options, "")).collect(),
            Self::WrongProcessor => {
                let llc = format!(
                    "not --crash llc -mtriple={} -mcpu={}",
                    first.triple,
                    oldest.unwrap_or_default()
                );
                let part = |own: &(&Op, _)| format!("%t/test_{}", own.0.name);
                let runs = sections
                    .iter()
                    .map(part)
                    .map(|part| format!("{llc} < {part} 2>&1 | FileCheck {part}"));
                ["split-file %s %t".to_owned()].into_iter().chain(runs).collect()
            }
            Self::Verifier => {
                vec!["not llvm-as -disable-output < %s 2>&1 | FileCheck %s".to_owned()]
            }
            Self::Assembler => {
                let encodings = "sed -n 's/.*encoding://p'";
                let runs = each.map(|target| backend_command("llvm-mc -triple", target, options)).map(|mc| {
                    format!("{mc} -show-encoding %s | {encodings} | {mc} -disassemble | FileCheck %s")
                });
                let printed = format!(
                    "{} %s | FileCheck %s",
                    backend_command("llvm-mc -triple", first, options)
                );
                [printed].into_iter().chain(runs).collect()
            }
            Self::AssemblerErrors => {
                let mc = backend_command("llvm-mc -triple", first, options);
                vec![format!("not {mc} %s 2>&1 | FileCheck --implicit-check-not=error: %s")]
            }
        }
    }
}

fn llc_run(target: &Target, options: &[String], flag: &str) -> String {
    format!("{}{flag} < %s | FileCheck %s", backend_command("llc -mtriple", target, options))
}

/// `start` is the tool and its flag for the triple.
fn backend_command(start: &str, target: &Target, options: &[String]) -> String {
    let features =
        target.backend_options_for(options).iter().map(|own| format!("+{own}")).join(",");
    let flag = if features.is_empty() { "" } else { " -mattr=" };
    format!("{start}={} -mcpu={}{flag}{features}", target.triple, target.name)
}
