//! The clauses that say how LLVM's tools treat a chip, and what they get wrong.

use super::body::flat;
use super::expr::Given;
use super::fields::Fields;
use super::items::is_identifier;
use super::{Checker, Eval};
use crate::diagnostic::Diagnostic;
use crate::model::{
    AssemblySyntax, KnownFault, Language, Registers, ScalarType, Step, Tables, Toolchain,
};
use itertools::Itertools;

impl Checker<'_> {
    pub fn toolchain(&mut self, chip: usize) -> Eval<Toolchain> {
        let mut toolchain = Toolchain {
            backend: self.chip_words(chip, "backend")?.pop(),
            options: self.chip_words(chip, "options")?,
            enabled: self.chip_words(chip, "enable")?,
            oldest: self.chip_words(chip, "oldest")?.into_iter().next(),
            oldest_features: self.chip_words(chip, "oldest")?.into_iter().skip(1).collect(),
            ..Toolchain::default()
        };
        for given in self.chip_clause(chip, "languages")? {
            toolchain.languages.push(self.one_of(&given, &Language::NAMES)?);
        }
        for given in self.chip_clause(chip, "tools")? {
            match self.one_of(&given, &[("global_isel", true), ("assembler", false)])? {
                true => toolchain.has_global_isel = true,
                false => toolchain.has_assembler = true,
            }
        }
        if let Some(kernel) = self.chip_fields(chip, "kernel")?.first() {
            kernel.allow(0, &["convention", "lane_id"])?;
            toolchain.kernel = kernel.read("convention", |given| self.word(given))?;
            toolchain.lane_id = kernel.read("lane_id", |given| self.word(given))?;
        }
        if let Some(spaces) = self.chip_fields(chip, "spaces")?.first() {
            spaces.allow(0, &["global", "stack"])?;
            let space = |given: &Given| self.int_within(&given.value, 0, 0xff_ffff, given.span);
            toolchain.global_space = spaces.read("global", space)?.unwrap_or(0) as u32;
            toolchain.stack_space = spaces.read("stack", space)?.unwrap_or(0) as u32;
        }
        if let Some(syntax) = self.chip_fields(chip, "syntax")?.first() {
            toolchain.syntax = self.assembly_syntax(syntax)?;
        }
        for fields in self.chip_fields(chip, "registers")? {
            toolchain.registers.push(self.registers(&fields)?);
        }
        for fields in self.chip_fields(chip, "fault")? {
            toolchain.faults.extend(self.faults(&fields)?);
        }
        toolchain.tables = self.tables(chip, toolchain.backend.as_deref().unwrap_or_default())?;
        if let Some(given) = self.chip_clause(chip, "macro")?.pop() {
            toolchain.chip_macro = Some(self.word(&given)?.replace(['.', ':', '-'], "_"));
        }
        Ok(toolchain)
    }

    /// `tables builtins: file, intrinsics: file, versions: [start, ...]`
    fn tables(&mut self, chip: usize, backend: &str) -> Eval<Tables> {
        let mut tables = Tables {
            builtins: format!("Builtins{backend}.td"),
            intrinsics: format!("Intrinsics{backend}.td"),
            versions: Vec::new(),
        };
        if let Some(fields) = self.chip_fields(chip, "tables")?.first() {
            fields.allow(0, &["builtins", "intrinsics", "versions"])?;
            let word = |given: &Given| self.word(given);
            let words = |given: &Given| flat(given.clone()).iter().map(word).try_collect();
            tables.builtins = fields.read("builtins", word)?.unwrap_or(tables.builtins);
            tables.intrinsics = fields.read("intrinsics", word)?.unwrap_or(tables.intrinsics);
            tables.versions = fields.read("versions", words)?.unwrap_or_default();
        }
        Ok(tables)
    }

    /// `c_type type, "name"`
    pub fn c_type(&self, fields: &Fields) -> Eval<(ScalarType, String)> {
        fields.allow(2, &[])?;
        let (format, name) = (fields.plain(0), fields.plain(1));
        let ty = self.scalar_type(&format.value, format.span)?;
        let text = self.text(&name.value, name.span)?;
        match text.split(' ').all(is_identifier) {
            true => Ok((ty, text)),
            false => Err(self.expected("the name of a C type", &name.value, name.span)),
        }
    }

    fn chip_words(&mut self, chip: usize, word: &str) -> Eval<Vec<String>> {
        self.chip_clause(chip, word)?.iter().map(|given| self.word(given)).collect()
    }

    fn one_of<T: Copy>(&self, given: &Given, choices: &[(&str, T)]) -> Eval<T> {
        let text = self.text(&given.value, given.span)?;
        let names = choices.iter().map(|choice| choice.0);
        choices.iter().find(|choice| choice.0 == text).map(|choice| choice.1).ok_or_else(|| {
            let help = format!("write one of `{}`", names.clone().join("`, `"));
            Diagnostic::new(given.span, format!("`{}` is not known here", text.escape_debug()))
                .suggest(&text, names, help)
                .into()
        })
    }

    /// Text that a tool prints or reads on one line.
    pub fn printed(&self, given: &Given) -> Eval<String> {
        let text = self.text(&given.value, given.span)?;
        if text.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
            return Ok(text);
        }
        Err(Diagnostic::new(given.span, format!("`{}` is not plain ASCII", text.escape_debug()))
            .help("use printable ASCII characters and spaces")
            .into())
    }

    /// Text with so many `#`s in it.
    fn with_holes(&self, given: &Given, holes: usize) -> Eval<String> {
        let text = self.printed(given)?;
        if text.matches('#').count() == holes {
            return Ok(text);
        }
        Err(Diagnostic::new(given.span, format!("this needs {holes} `#`"))
            .help(r#"a `#` stands for what varies, as in "v#" and "v[#:#]""#)
            .into())
    }

    fn assembly_syntax(&self, fields: &Fields) -> Eval<AssemblySyntax> {
        fields.allow(0, &["comment", "array", "end", "wraps"])?;
        let array = fields.read("array", |given| self.with_holes(given, 1))?.unwrap_or_default();
        let (open, close) = array.split_once('#').unwrap_or_default();
        let given = fields.required("comment")?;
        let comment = self.printed(given)?;
        // It starts the lines that direct lit, so it may not spell a directive.
        if comment.is_empty() || !comment.chars().all(|c| c.is_ascii_punctuation()) {
            return Err(self.expected(
                "punctuation that starts a comment",
                &given.value,
                given.span,
            ));
        }
        Ok(AssemblySyntax {
            comment,
            brackets: (open.to_owned(), close.to_owned()),
            end: fields.read("end", |given| self.printed(given))?.unwrap_or_default(),
            wraps: fields.read("wraps", |given| self.truth(&given.value, given.span))?
                == Some(true),
        })
    }

    fn registers(&self, fields: &Fields) -> Eval<Registers> {
        fields.allow(1, &["bits", "holds", "one", "many"])?;
        let (bits, one) = (fields.required("bits")?, fields.required("one")?);
        let spellings = flat(one.clone());
        if spellings.is_empty() {
            return Err(self.expected("the spelling of a register", &one.value, one.span));
        }
        Ok(Registers {
            class: self.word(fields.plain(0))?,
            bits: self.int_within(&bits.value, 1, 1 << 16, bits.span)?,
            holds: fields.read("holds", |given| self.scalar_type(&given.value, given.span))?,
            one: spellings.iter().map(|given| self.with_holes(given, 1)).try_collect()?,
            many: fields.read("many", |given| self.with_holes(given, 2))?,
        })
    }

    pub fn llvm_version(&self, given: &Given) -> Eval<u32> {
        Ok(self.int_within(&given.value, 1, 999, given.span)? as u32)
    }

    /// `fault step: "reason", since: version, fixed: version, with: type`
    pub fn faults(&self, fields: &Fields) -> Eval<Vec<KnownFault>> {
        fields.allow(
            0,
            &[&Step::NAMES.map(|pair| pair.0)[..], &["since", "fixed", "with"]].concat(),
        )?;
        let version = |name| fields.read(name, |given| self.llvm_version(given));
        let versions = version("since")?.unwrap_or(0)..version("fixed")?.unwrap_or(u32::MAX);
        if versions.is_empty() {
            return Err(Diagnostic::new(fields.span, "no version of LLVM has this fault")
                .help(
                    "`since` is the first version that has it, and `fixed` the first that does not",
                )
                .into());
        }
        let with = fields.read("with", |given| self.scalar_type(&given.value, given.span))?;
        let steps =
            Step::NAMES.iter().filter_map(|(name, step)| Some((*step, fields.named(name)?)));
        let fault = |(step, given): (Step, &Given)| {
            let reason = self.text(&given.value, given.span)?;
            Ok(KnownFault { step, reason, versions: versions.clone(), with: with.clone() })
        };
        steps.map(fault).collect()
    }
}
