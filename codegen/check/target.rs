//! `arch` and `target` items, and the names that they lend to ops.
//!
//! A chip sees its ancestors' names. The nearest wins, even inside what is inherited.

use super::body::{has_clause, strays};
use super::budget::too_large;
use super::expr::Given;
use super::fields::Fields;
use super::items::FunctionItem;
use super::scope::{Binding, Rated, Scope, Sight, Thunk, circular, closure};
use super::value::Value;
use super::{Checker, Eval};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::model::Target;
use crate::source::Span;
use crate::syntax::ast::{self, BlockKind, Name, StatementKind};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::Arc;

pub const CLAUSES: &[&str] = &[
    "triple",
    "lanes",
    "has",
    "backend",
    "languages",
    "kernel",
    "spaces",
    "options",
    "enable",
    "oldest",
    "tools",
    "syntax",
    "registers",
    "fault",
    "tables",
    "macro",
];

#[derive(Default)]
pub struct Targets<'a> {
    /// The names that each chip sees, its ancestors' included.
    names: FxHashMap<usize, Scope<'a>>,
    /// The functions in chips' bodies, by the place of their names.
    functions: FxHashMap<Span, usize>,
    models: FxHashMap<usize, Arc<Target>>,
    /// What the op being checked has read from its target. Where another target gives the same
    /// answers, the op is the same.
    pub reads: Vec<(Name, Option<Rated>)>,
}

impl<'a> Checker<'a> {
    pub fn collect_target_names(&mut self, block: &'a ast::Block) -> Eval<()> {
        self.items.target_names.extend(["lanes".into(), "features".into()]);
        for statement in &block.body {
            match &statement.kind {
                StatementKind::Let(pattern, _) => {
                    self.items
                        .target_names
                        .extend(pattern.names().into_iter().map(|name| name.text.clone()));
                }
                StatementKind::Function(syntax) => {
                    self.items.target_names.insert(syntax.name.text.clone());
                    self.targets.functions.insert(syntax.name.span, self.items.functions.len());
                    self.items.functions.push(FunctionItem {
                        syntax,
                        doc: &statement.doc,
                        sees_target: true,
                    });
                }
                _ => {
                    if let Some(stray) =
                        strays(std::slice::from_ref(statement), "a chip", CLAUSES).pop()
                    {
                        self.report(&super::Family::alone(statement.span), None, stray.into());
                    }
                }
            }
        }
        Ok(())
    }

    /// The chip and its ancestors, the root first.
    fn ancestry(&mut self, chip: usize) -> Eval<Vec<usize>> {
        let mut line = vec![chip];
        while let Some(parent) = &self.items.chips[line[0]].syntax.parent {
            match self.lookup(parent, &Scope::new(Sight::Hidden))? {
                Value::Chip(parent_chip, _) if line.contains(&parent_chip) => {
                    return Err(circular(parent));
                }
                Value::Chip(..) if line.len() > limits::NESTING => {
                    let message = format!("a chip has more than {} ancestors", limits::NESTING);
                    return Err(too_large(
                        parent.span,
                        message,
                        "name an earlier one as its parent",
                    ));
                }
                Value::Chip(parent, _) => line.insert(0, parent),
                other => return Err(self.expected("an `arch` or a `target`", &other, parent.span)),
            }
        }
        Ok(line)
    }

    fn chip_scope(&self, owner: usize, chip: usize) -> Scope<'a> {
        self.items.chips[owner].family.scope.seeing(Sight::Of(chip))
    }

    /// The values of the nearest clause that starts with `word`.
    pub fn chip_clause(&mut self, chip: usize, word: &str) -> Eval<Vec<Given>> {
        let line = self.ancestry(chip)?;
        let nearest =
            line.into_iter().rfind(|owner| has_clause(&self.items.chips[*owner].syntax.body, word));
        nearest.map_or(Ok(Vec::new()), |owner| self.own_clause(owner, chip, word))
    }

    /// The values of that clause in the chip and in all its ancestors.
    pub fn inherited_clauses(&mut self, chip: usize, word: &str) -> Eval<Vec<Given>> {
        let each = self.ancestry(chip)?.into_iter().map(|owner| self.own_clause(owner, chip, word));
        each.flatten_ok().collect()
    }

    /// Each clause that starts with `word`, the chip's own first and the root's last.
    pub fn chip_fields(&mut self, chip: usize, word: &str) -> Eval<Vec<Fields>> {
        let mut all = Vec::new();
        for owner in self.ancestry(chip)?.into_iter().rev() {
            let (body, scope) =
                (&self.items.chips[owner].syntax.body, self.chip_scope(owner, chip));
            for statement in body.iter().filter(|own| !matches!(own.kind, StatementKind::Let(..))) {
                all.extend(self.clause_fields(std::slice::from_ref(statement), &scope, word)?);
            }
        }
        Ok(all)
    }

    fn own_clause(&mut self, owner: usize, chip: usize, word: &str) -> Eval<Vec<Given>> {
        let (body, scope) = (&self.items.chips[owner].syntax.body, self.chip_scope(owner, chip));
        let mut values = Vec::new();
        // A chip's `let`s are not locals: a descendant may bind them anew.
        for statement in body.iter().filter(|own| !matches!(own.kind, StatementKind::Let(..))) {
            values.extend(self.clause_values(std::slice::from_ref(statement), &scope, word)?);
        }
        Ok(values)
    }

    fn required_clause(&mut self, chip: usize, word: &str) -> Eval<Given> {
        let mut values = self.chip_clause(chip, word)?;
        values.pop().filter(|_| values.is_empty()).ok_or_else(|| {
            let declaration = &self.items.chips[chip];
            Diagnostic::new(
                declaration.syntax.name.span,
                format!("`{}` needs one `{word}`", declaration.name),
            )
            .help("state it here, or name a parent that does: `target chip: parent { ... }`")
            .into()
        })
    }

    fn wave_size(&mut self, chip: usize) -> Eval<usize> {
        let lanes = self.required_clause(chip, "lanes")?;
        self.int_within(&lanes.value, 1, limits::LANES, lanes.span)
    }

    fn features(&mut self, chip: usize) -> Eval<Vec<String>> {
        self.inherited_clauses(chip, "has")?.iter().map(|feature| self.word(feature)).collect()
    }

    /// The model of a `target`. An `arch` has none: it only lends names.
    pub fn target(&mut self, chip: usize) -> Eval<Option<Arc<Target>>> {
        if self.items.chips[chip].syntax.kind == BlockKind::Arch {
            return self.ancestry(chip).map(|_| None);
        }
        if !self.targets.models.contains_key(&chip) {
            let (root, triple) = (self.ancestry(chip)?[0], self.required_clause(chip, "triple")?);
            let target = Target {
                name: self.items.chips[chip].name.to_string(),
                doc: self.items.chips[chip].family.doc.to_owned(),
                arch: self.items.chips[root].name.to_string(),
                triple: self.word(&triple)?,
                lanes: self.wave_size(chip)?,
                features: self.features(chip)?,
                toolchain: self.toolchain(chip)?,
            };
            self.targets.models.insert(chip, Arc::new(target));
        }
        Ok(self.targets.models.get(&chip).cloned())
    }

    fn names_of(&mut self, chip: usize) -> Eval<Scope<'a>> {
        if let Some(names) = self.targets.names.get(&chip) {
            return Ok(names.clone());
        }
        let mut names = Scope::new(Sight::Of(chip));
        for owner in self.ancestry(chip)? {
            for statement in &self.items.chips[owner].syntax.body {
                match &statement.kind {
                    StatementKind::Let(pattern, expr) => {
                        let binding = Binding::Lazy(
                            Thunk::new(expr, self.chip_scope(owner, chip)),
                            Some(pattern),
                        );
                        pattern
                            .names()
                            .into_iter()
                            .for_each(|name| names.bind(&name.text, binding.clone()));
                    }
                    StatementKind::Function(ast::Function { name, .. }) => {
                        names.bind_value(
                            &name.text,
                            closure(self.targets.functions[&name.span], name),
                        );
                    }
                    _ => {}
                }
            }
        }
        self.targets.names.insert(chip, names.clone());
        Ok(names)
    }

    /// What `name` means on a chip, if anything.
    pub fn target_name(&mut self, chip: usize, name: &Name) -> Eval<Option<Rated>> {
        let names = self.names_of(chip)?;
        let outer_reads = self.targets.reads.len();
        let rated = match &*name.text {
            _ if names.local(&name.text).is_some() => self.rated(|own| own.lookup(name, &names)),
            "target" => self.rated(|own| Ok(Value::Chip(chip, own.items.chips[chip].name.clone()))),
            "lanes" => self.rated(|own| Ok(Value::Int(own.wave_size(chip)? as i128))),
            "features" => self.rated(|own| {
                Ok(Value::list(own.features(chip)?.iter().map(|own| Value::text(own))))
            }),
            _ => return Ok(None),
        };
        // Only the answer matters, not what the chip read to give it.
        self.targets.reads.truncate(outer_reads);
        rated.map(Some)
    }

    /// [`Self::target_name`], noting that the op being checked depends on the answer.
    pub fn read_target_name(&mut self, chip: usize, name: &Name) -> Eval<Option<Value>> {
        let rated = self.target_name(chip, name)?;
        let value = rated.as_ref().map(|rated| self.cite(rated));
        if !self.targets.reads.iter().any(|read| read.0.text == name.text) {
            self.targets.reads.push((name.clone(), rated));
        }
        Ok(value)
    }

    /// Text that may stand in a command line or a file name as it is.
    pub fn word(&self, given: &Given) -> Eval<String> {
        let text = self.text(&given.value, given.span)?;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-:".contains(c);
        if text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && text.chars().all(is_plain)
        {
            return Ok(text);
        }
        Err(Diagnostic::new(given.span, format!("`{}` is not a plain word", text.escape_debug()))
            .help("use letters, digits, `_`, `.`, `:` and `-`, and start with a letter or a digit")
            .into())
    }
}

pub type Reads = Rc<[(Name, Option<Rated>)]>;
