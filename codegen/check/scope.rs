//! What a name means where it stands.
//!
//! The nearest wins: locals, then the spec's own items, the target's names, the built-in
//! catalogue's items, and last the language's own names.

use super::items::Global;
use super::value::{Closure, Value};
use super::{Checker, Eval, Fault, vocabulary};
use crate::diagnostic::Diagnostic;
use crate::model::Evidence;
use crate::source::Span;
use crate::syntax::ast::{Expr, Name, Pattern};
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

#[derive(Clone)]
pub struct Scope<'a> {
    locals: Option<Rc<Local<'a>>>,
    pub sight: Sight,
}

/// Whether the names that targets bind can be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// In a file's own functions, whose results depend on their arguments alone.
    Hidden,
    /// Before a target is known: they stay names.
    Late,
    Of(usize),
}

struct Local<'a> {
    name: Rc<str>,
    binding: Binding<'a>,
    outer: Option<Rc<Local<'a>>>,
}

#[derive(Clone)]
pub enum Binding<'a> {
    Value(Value),
    /// A value that holds names for the target to fill in.
    Unresolved(Value),
    /// A `let`, evaluated when first read. With a pattern, the name is one part of it.
    Lazy(Rc<Thunk<'a>>, Option<&'a Pattern>),
    /// An immediate, by position, whose value has not been fixed.
    Unfixed(usize),
    /// A name that exists but has no value here, and why.
    Unavailable(&'static str),
}

pub struct Thunk<'a> {
    expr: &'a Expr,
    scope: Scope<'a>,
    running: Cell<bool>,
    result: OnceCell<Rated>,
}

/// A value with the evidence that was cited on the way to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Rated {
    pub value: Value,
    pub evidence: Vec<Rc<Evidence>>,
}

impl<'a> Thunk<'a> {
    pub fn new(expr: &'a Expr, scope: Scope<'a>) -> Rc<Self> {
        Rc::new(Self { expr, scope, running: Cell::new(false), result: OnceCell::new() })
    }
}

impl<'a> Scope<'a> {
    pub fn new(sight: Sight) -> Self {
        Self { locals: None, sight }
    }

    pub fn seeing(&self, sight: Sight) -> Self {
        Self { locals: self.locals.clone(), sight }
    }

    pub fn bind(&mut self, name: &Rc<str>, binding: Binding<'a>) {
        self.locals =
            Some(Rc::new(Local { name: name.clone(), binding, outer: self.locals.take() }));
    }

    pub fn bind_value(&mut self, name: &Rc<str>, value: Value) {
        let binding = if self.sight == Sight::Late { Binding::Unresolved } else { Binding::Value };
        self.bind(name, binding(value));
    }

    pub fn bind_let(&mut self, pattern: &'a Pattern, expr: &'a Expr) {
        let thunk = Thunk::new(expr, self.clone());
        for name in pattern.names() {
            self.bind(&name.text, Binding::Lazy(thunk.clone(), Some(pattern)));
        }
    }

    fn locals(&self) -> impl Iterator<Item = &Local<'a>> {
        std::iter::successors(self.locals.as_deref(), |local| local.outer.as_deref())
    }

    pub fn local(&self, name: &str) -> Option<&Binding<'a>> {
        self.locals().find(|local| &*local.name == name).map(|local| &local.binding)
    }
}

impl<'a> Checker<'a> {
    pub fn lookup(&mut self, name: &Name, scope: &Scope<'a>) -> Eval<Value> {
        match scope.local(&name.text) {
            Some(Binding::Value(value)) => Ok(value.clone()),
            _ => {
                let value = self.lookup_as_spelt(name, scope)?;
                self.resolve_late(value, name.span, scope)
            }
        }
    }

    /// A name's value, in which the names that targets bind may still be unresolved.
    pub fn lookup_as_spelt(&mut self, name: &Name, scope: &Scope<'a>) -> Eval<Value> {
        if let Some(binding) = scope.local(&name.text) {
            return self.read(binding, name);
        }
        let in_library = self.sources.file(name.span.file).is_library;
        if let Some(global) = self.items.global(&name.text, in_library) {
            return self.global(global, name);
        }
        if self.items.target_names.contains(&name.text) {
            match scope.sight {
                Sight::Late if self.items.global(&name.text, true).is_none() => {
                    return Ok(Value::Late(name.text.clone()));
                }
                Sight::Of(chip) => {
                    if let Some(value) = self.read_target_name(chip, name)? {
                        return Ok(value);
                    }
                }
                _ => {}
            }
        }
        if let Some(global) = self.items.global(&name.text, true) {
            return self.global(global, name);
        }
        vocabulary::named(&name.text).ok_or_else(|| self.unknown(name, scope))
    }

    fn read(&mut self, binding: &Binding<'a>, name: &Name) -> Eval<Value> {
        match binding {
            Binding::Value(value) | Binding::Unresolved(value) => Ok(value.clone()),
            Binding::Lazy(thunk, pattern) => {
                let whole = self.force(thunk, name)?;
                let Some(pattern) = pattern else { return Ok(whole) };
                let mut found = whole.clone();
                self.destructure(pattern, whole, &mut |own, part| {
                    if own.text == name.text {
                        found = part;
                    }
                })?;
                self.builder.name(&found, &name.text);
                Ok(found)
            }
            Binding::Unfixed(param) => Err(Fault::NeedsImmediates(vec![*param])),
            Binding::Unavailable(reason) => {
                Err(Diagnostic::new(name.span, format!("`{}` has no value here", name.text))
                    .help(*reason)
                    .into())
            }
        }
    }

    pub fn force(&mut self, thunk: &Thunk<'a>, name: &Name) -> Eval<Value> {
        if let Some(rated) = thunk.result.get() {
            return Ok(self.cite(rated));
        }
        if thunk.running.replace(true) {
            return Err(circular(name));
        }
        let result = self.rated(|checker| checker.expr(thunk.expr, &thunk.scope));
        thunk.running.set(false);
        let rated = result?;
        Ok(self.cite(thunk.result.get_or_init(|| rated)))
    }

    /// Evaluates something apart, and keeps the evidence that it cites with its value.
    pub fn rated(&mut self, evaluate: impl FnOnce(&mut Self) -> Eval<Value>) -> Eval<Rated> {
        let (value, evidence) = self.citing(evaluate);
        Ok(Rated { value: value?, evidence })
    }

    /// Runs `work`, and takes away the evidence that it cites.
    pub fn citing<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Rc<Evidence>>) {
        let outer = std::mem::take(&mut self.evidence);
        let result = work(self);
        let mut cited = std::mem::replace(&mut self.evidence, outer);
        cited.sort();
        cited.dedup();
        (result, cited)
    }

    /// Uses a value, and so its evidence.
    pub fn cite(&mut self, rated: &Rated) -> Value {
        self.evidence.extend(rated.evidence.iter().cloned());
        rated.value.clone()
    }

    fn global(&mut self, global: Global<'a>, name: &Name) -> Eval<Value> {
        match global {
            Global::Let(thunk, pattern) => self.read(&Binding::Lazy(thunk, Some(pattern)), name),
            Global::Function(function) => Ok(closure(function, name)),
            Global::Format(format) => {
                Ok(Value::scalar_type(crate::model::ScalarType::Float(self.format(format, name)?)))
            }
            Global::Chip(chip) => Ok(Value::Chip(chip, name.text.clone())),
        }
    }

    /// Fills in the names that a family or a file's `let` left to the target.
    fn resolve_late(&mut self, value: Value, span: Span, scope: &Scope<'a>) -> Eval<Value> {
        if !matches!(scope.sight, Sight::Of(_)) || !value.summary().is_late {
            return Ok(value);
        }
        self.spend(value.summary().parts, span)?;
        let mut resolve = |part: &Value| self.resolve_late(part.clone(), span, scope);
        Ok(match &value {
            Value::List(items) => Value::list(items.iter().map(resolve).collect::<Eval<Vec<_>>>()?),
            Value::Record(fields) => {
                let fields = fields.iter().map(|(name, part)| Ok((name.clone(), resolve(part)?)));
                Value::Record(fields.collect::<Eval<_>>()?)
            }
            Value::Function(closure) => {
                let settings =
                    closure.settings.iter().flatten().map(resolve).collect::<Eval<_>>()?;
                Value::Function(Rc::new(Closure {
                    settings: Some(settings),
                    name: closure.name.clone(),
                    ..**closure
                }))
            }
            Value::Late(text) => {
                self.lookup(&Name { text: text.clone(), span }, &Scope::new(scope.sight))?
            }
            _ => value,
        })
    }

    /// Hands each name of `pattern` its part of `value`.
    pub fn destructure(
        &self,
        pattern: &Pattern,
        value: Value,
        bind: &mut dyn FnMut(&Name, Value),
    ) -> Eval<()> {
        match (pattern, value) {
            (Pattern::Name(name), value) => bind(name, value),
            (Pattern::Tuple(parts, _), Value::List(items)) if parts.len() == items.len() => {
                for (part, item) in parts.iter().zip(items.iter()) {
                    self.destructure(part, item.clone(), bind)?;
                }
            }
            (Pattern::Tuple(parts, span), other) => {
                return Err(self.expected(&format!("a list of {}", parts.len()), &other, *span));
            }
        }
        Ok(())
    }

    pub fn unknown(&self, name: &Name, scope: &Scope<'a>) -> Fault {
        let text = &*name.text;
        if self.items.may_be_in_broken_item(text, self.sources) {
            return Fault::Reported;
        }
        let error = Diagnostic::new(name.span, format!("cannot find `{text}`"));
        Fault::from(match scope.sight {
            Sight::Of(chip) if self.items.target_names.contains(text) => {
                let chip = &self.items.chips[chip].name;
                error.label(format!("other targets bind it, but `{chip}` does not")).help(format!(
                    "add `let {text} = ...` to `{chip}`, or take `{chip}` out of `on`"
                ))
            }
            _ if self.items.target_names.contains(text) => error
                .label("targets bind it, but a file's functions do not see the target")
                .help("pass it as an argument"),
            _ => {
                let locals = scope.locals().map(|local| &*local.name);
                let known = locals.chain(self.items.names()).chain(vocabulary::names());
                error.suggest(
                    text,
                    known,
                    "declare it with `let`, `fn`, `format` or `target`, or as a parameter",
                )
            }
        })
    }
}

pub fn closure(function: usize, name: &Name) -> Value {
    Value::Function(Rc::new(Closure { function, name: name.text.clone(), settings: None }))
}

pub fn circular(name: &Name) -> Fault {
    Diagnostic::new(name.span, format!("`{}` is defined in terms of itself", name.text))
        .help("give one of the definitions in the circle a value of its own")
        .into()
}
