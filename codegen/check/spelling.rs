//! An op's `gate`, `clang`, `llvm` and `asm` clauses: how the tools spell it.

use super::body::{flat, has_clause};
use super::expr::Given;
use super::fields::Fields;
use super::immediates::Codes;
use super::items::is_identifier;
use super::op::OpSite;
use super::scope::{Binding, Scope};
use super::value::Value;
use super::{Checker, Eval};
use crate::diagnostic::Diagnostic;
use crate::model::*;
use crate::source::Span;
use crate::syntax::ast::{Argument, Expr, ExprKind};
use itertools::{Either, Itertools};
use std::rc::Rc;

/// Up to so many settings, every one is a case.
const EXHAUSTIVE: u64 = 16;

impl<'a> Checker<'a> {
    pub fn spelling(&mut self, site: &OpSite<'a>, instance: &Instance) -> Eval<Spelling> {
        let body = &site.syntax.body;
        let scope = operand_scope(site, instance, &site.unfixed());
        let gate = self
            .clause_values(body, &scope, "gate")?
            .iter()
            .map(|own| self.word(own))
            .collect::<Eval<_>>()?;
        let c_types = self.clause_fields(body, &scope, "c_type")?;
        let c_types = c_types.iter().map(|fields| self.c_type(fields)).try_collect()?;
        let builtin = self
            .clause_value(body, &scope, "clang")?
            .map(|given| self.builtin(&given, instance, c_types))
            .transpose()?;
        let pattern =
            has_clause(body, "ir").then(|| self.ir_pattern(site, instance)).transpose()?;
        let mut cases = Vec::new();
        for setting in settings(instance, &self.spelt_names(site)?) {
            let scope =
                operand_scope(site, instance, &setting.iter().copied().map(Some).collect_vec());
            let intrinsic = self
                .clause_value(body, &scope, "llvm")?
                .map(|given| self.intrinsic(&given, instance))
                .transpose()?;
            let instructions = self.instructions(site, instance, &scope)?;
            let faults = self.clause_fields(body, &scope, "fault")?;
            let faults = faults.iter().map(|own| self.faults(own)).flatten_ok().try_collect()?;
            cases.push(Case { setting, intrinsic, instructions, faults });
        }
        let probe = self.clause_fields(body, &scope, "probe")?;
        let harness = probe.first().map(|fields| self.harness(fields, instance)).transpose()?;
        let since = self.clause_value(body, &scope, "since")?;
        Ok(Spelling {
            gate,
            builtin,
            pattern,
            cases,
            harness,
            since: since.map(|given| self.llvm_version(&given)).transpose()?,
            range_checks: self.range_checks(site, instance)?,
            attributes: self.attributes(site, &scope)?,
        })
    }

    fn instructions(
        &mut self,
        site: &OpSite<'a>,
        instance: &Instance,
        scope: &Scope<'a>,
    ) -> Eval<Vec<Instruction>> {
        let (mut instructions, is_selected) = (Vec::new(), has_clause(&site.syntax.body, "ir"));
        for (clause, scope) in self.clauses(&site.syntax.body, scope, "asm")? {
            let given = self.arguments(&clause.arguments, &scope)?;
            let given = self.unnamed(given)?.into_iter().flat_map(flat).collect_vec();
            if let Some((first, modifiers)) = given.split_first() {
                instructions.push(self.instruction(first, modifiers, instance, is_selected)?);
            }
        }
        Ok(instructions)
    }

    /// `checked layer: immediates`
    fn range_checks(&mut self, site: &OpSite<'a>, instance: &Instance) -> Eval<Vec<RangeCheck>> {
        let mut scope = operand_scope(site, instance, &site.unfixed());
        for (index, param, _) in instance.immediates() {
            let itself = operand(Slot::Param(index), param.carrier());
            scope.bind(&param.name.as_str().into(), Binding::Value(itself));
        }
        let mut checks = Vec::new();
        for fields in self.clause_fields(&site.syntax.body, &scope, "checked")? {
            fields.allow(0, &Layer::NAMES.map(|pair| pair.0))?;
            for (name, layer) in Layer::NAMES {
                for given in fields.named(name).cloned().into_iter().flat_map(flat) {
                    checks.push(self.range_check(site, instance, layer, &given)?);
                }
            }
        }
        Ok(checks)
    }

    fn range_check(
        &mut self,
        site: &OpSite<'a>,
        instance: &Instance,
        layer: Layer,
        given: &Given,
    ) -> Eval<RangeCheck> {
        let slot = if let Value::Operand(used) = &given.value { Some(used.slot) } else { None };
        let found = site.immediates().find(|own| slot == Some(Slot::Param(own.0)));
        let Some((param, choices)) = found else {
            return Err(self.expected("an immediate", &given.value, given.span));
        };
        let problem = match choices.immediate.beyond() {
            None => Some("its type has no value past its range"),
            _ if layer == Layer::Assembler && choices.values.is_some() => {
                Some("`asm` has no text for a value past its list")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            return Err(Diagnostic::new(given.span, format!("this cannot be checked: {problem}"))
                .help("leave it out of `checked`")
                .into());
        }
        let mut beyond = Vec::new();
        if layer == Layer::Assembler {
            let mut codes = instance.lowest_setting().into_iter().map(Some).collect_vec();
            codes[param] = choices.immediate.beyond();
            beyond = self.instructions(site, instance, &operand_scope(site, instance, &codes))?;
        }
        Ok(RangeCheck { param, layer, beyond })
    }

    /// `attribute "key", "value"`
    fn attributes(&mut self, site: &OpSite<'a>, scope: &Scope<'a>) -> Eval<Vec<(String, String)>> {
        let clauses = self.clause_fields(&site.syntax.body, scope, "attribute")?;
        let pair = |fields: &Fields| {
            fields.allow(2, &[])?;
            Ok((self.word(fields.plain(0))?, self.printed(fields.plain(1))?))
        };
        clauses.iter().map(pair).collect()
    }

    /// The names of an op's spellings, for each setting that changes one. It needs no operand's type.
    pub fn spelt_names(&mut self, site: &OpSite<'a>) -> Eval<Table<Vec<String>>> {
        let body = &site.syntax.body;
        let words = if has_clause(body, "ir") { &["clang"][..] } else { &["clang", "llvm", "asm"] };
        let stand_in = || Binding::Value(operand(Slot::Result, Type::Scalar(ScalarType::Bool)));
        self.tabulate(site, vec![], site.syntax.name.span, &mut |own, codes| {
            let (mut scope, mut names) = (site.scope_with(codes, |_, _| stand_in()), Vec::new());
            scope.bind(&"out".into(), stand_in());
            for word in words {
                for (clause, scope) in own.clauses(body, &scope, word)? {
                    if let Some(Argument::Plain(first)) = clause.arguments.first() {
                        names.extend(own.name_only(first, &scope)?);
                    }
                }
            }
            Ok(Ok(names))
        })
    }

    fn name_only(&mut self, expr: &'a Expr, scope: &Scope<'a>) -> Eval<Option<String>> {
        let value = match &expr.kind {
            ExprKind::If { then, condition, otherwise } => {
                let holds = self.expr(condition, scope)?;
                let taken = if self.truth(&holds, condition.span)? {
                    Some(then)
                } else {
                    otherwise.as_ref()
                };
                return taken.map_or(Ok(None), |taken| self.name_only(taken, scope));
            }
            ExprKind::Call(callee, _)
                if let name @ (Value::Text(_) | Value::Pieces(_)) = self.expr(callee, scope)? =>
            {
                name
            }
            _ => self.expr(expr, scope)?,
        };
        Ok(Some(self.overloaded_name(&head(&value).0, expr.span)?.0))
    }

    /// `"name"(arguments)`. An immediate that is named here is passed as an operand, not as its value.
    pub fn applied(
        &mut self,
        name: Value,
        arguments: &'a [Argument],
        scope: &Scope<'a>,
    ) -> Eval<Value> {
        let mut values = Vec::new();
        for argument in arguments {
            let passed = match argument {
                Argument::Plain(Expr { kind: ExprKind::Name(own), .. }) => {
                    scope.local(&passed_name(&own.text))
                }
                _ => None,
            };
            match passed {
                Some(Binding::Value(operand)) => values.push(operand.clone()),
                _ => {
                    let given = self.arguments(std::slice::from_ref(argument), scope)?;
                    values.extend(
                        self.unnamed(given)?.into_iter().flat_map(flat).map(|own| own.value),
                    );
                }
            }
        }
        Ok(Value::Applied(Rc::new((name, values.into_iter().collect()))))
    }

    /// `ref(x, T)`, `register(x, classes)` and `constant(value, T)`
    pub fn spelling_builtin(&mut self, name: &str, first: &Given, second: &Given) -> Eval<Value> {
        let mut used = match (name, &first.value) {
            ("constant", value) => {
                let ty = self.scalar_type(&second.value, second.span)?;
                return match self.fit(value, &ty, first.span)? {
                    Value::Int(value) => {
                        Ok(Value::Constant(Rc::new(Passed::Constant(ty, value as i64))))
                    }
                    Value::Bool(value) => {
                        Ok(Value::Constant(Rc::new(Passed::Constant(ty, value.into()))))
                    }
                    other => {
                        Err(self.expected("an integer known from the spec", &other, first.span))
                    }
                };
            }
            (_, Value::Operand(used)) => (**used).clone(),
            (_, other) => return Err(self.expected("an operand", other, first.span)),
        };
        match name {
            "ref" => used.reference = Some(self.scalar_type(&second.value, second.span)?),
            _ => {
                used.classes = flat(second.clone())
                    .iter()
                    .map(|class| self.word(class))
                    .collect::<Eval<_>>()?
            }
        }
        Ok(Value::Operand(Rc::new(used)))
    }

    fn builtin(
        &self,
        given: &Given,
        instance: &Instance,
        c_types: Vec<(ScalarType, String)>,
    ) -> Eval<Builtin> {
        let (name, listed) = head(&given.value);
        let name = self.text(&name, given.span)?;
        if !is_identifier(&name) {
            return Err(self.expected("the name of a C function", &given.value, given.span));
        }
        let arguments = listed.unwrap_or_else(|| params(instance, |_| true));
        let arguments = arguments.iter().map(|value| match value {
            Value::Operand(used) => Ok((**used).clone()),
            other => Err(self.expected("an operand", other, given.span)),
        });
        let mut arguments = arguments.collect::<Eval<Vec<Use>>>()?;
        let is_returned = |used: &mut Use| used.slot == Slot::Result && used.reference.is_none();
        let returns = arguments.extract_if(.., is_returned).last().map(|used| used.ty);
        let in_order = arguments
            .iter()
            .filter(|used| used.slot != Slot::Result)
            .map(|used| used.slot)
            .eq((0..instance.params.len()).map(Slot::Param));
        if !in_order {
            return Err(Diagnostic::new(
                given.span,
                "a builtin takes each of the op's parameters, in their order",
            )
            .help(
                "declare the parameters in the builtin's order; a result pointer is `ref(out, T)`",
            )
            .into());
        }
        Ok(Builtin { name, arguments, c_types, returns })
    }

    /// Splits `"name.{a}.{b}"` into the name and the operands that overload it.
    fn overloaded_name(&self, value: &Value, span: Span) -> Eval<(String, Vec<Use>)> {
        let word = |text: &str| self.word(&Given { name: None, value: Value::text(text), span });
        let Value::Pieces(pieces) = value else {
            return Ok((word(&self.text(value, span)?)?, vec![]));
        };
        let (mut name, mut overloads) = (String::new(), Vec::new());
        for piece in pieces.iter() {
            match piece {
                Piece::Operand(used) => overloads.push(used.clone()),
                Piece::Text(text) if overloads.is_empty() => name += text,
                Piece::Text(text) if text == "." => {}
                Piece::Text(_) => {
                    return Err(Diagnostic::new(
                        span,
                        "the operands that overload a name come last",
                    )
                    .help(r#"write "llvm.name.{a}.{b}""#)
                    .into());
                }
            }
        }
        Ok((word(name.trim_end_matches('.'))?, overloads))
    }

    fn intrinsic(&self, given: &Given, instance: &Instance) -> Eval<Intrinsic> {
        let (name, listed) = head(&given.value);
        let (name, overloads) = self.overloaded_name(&name, given.span)?;
        let passed = |value: Value| match value {
            Value::Operand(used) => Ok(Passed::Operand((*used).clone())),
            Value::Bool(value) => Ok(Passed::Constant(ScalarType::Bool, value.into())),
            Value::Int(value) if let Ok(value) = i32::try_from(value) => {
                Ok(Passed::Constant(ScalarType::Int(IntType::I32), value.into()))
            }
            Value::Constant(constant) => Ok((*constant).clone()),
            other => Err(self.expected("a parameter or a constant", &other, given.span)),
        };
        let listed = listed.unwrap_or_else(|| params(instance, |_| true));
        let (returns, arguments): (_, Vec<_>) =
            listed.into_iter().partition_map(|value| match value {
                Value::Operand(used) if used.slot == Slot::Result => Either::Left(used.ty.clone()),
                other => Either::Right(other),
            });
        let arguments = arguments.into_iter().map(passed).collect::<Eval<_>>()?;
        Ok(Intrinsic { name, overloads, arguments, returns })
    }

    fn instruction(
        &self,
        first: &Given,
        modifiers: &[Given],
        instance: &Instance,
        is_selected: bool,
    ) -> Eval<Instruction> {
        let (name, listed) = head(&first.value);
        let mnemonic = self.word(&Given { value: name, ..first.clone() })?;
        let usual = || {
            let result =
                instance.result.iter().map(|result| operand(Slot::Result, result.carrier.clone()));
            result
                .chain(params(instance, |param| param.immediate().is_none()))
                .filter(|_| !is_selected)
                .collect()
        };
        let pieces = |value: Value| match value {
            Value::Operand(used) => Ok(vec![Piece::Operand((*used).clone())]),
            Value::Pieces(pieces) => Ok(pieces.to_vec()),
            other => Ok(vec![Piece::Text(self.spliced(&other, first.span)?)]),
        };
        let operands = listed.unwrap_or_else(usual).into_iter().map(pieces).collect::<Eval<_>>()?;
        let modifiers =
            modifiers.iter().map(|own| self.text(&own.value, own.span)).collect::<Eval<_>>()?;
        Ok(Instruction { mnemonic, operands, modifiers })
    }
}

/// The hidden local that holds an immediate as an operand.
fn passed_name(name: &str) -> Rc<str> {
    format!("operand {name}").into()
}

fn operand(slot: Slot, ty: Type) -> Value {
    Value::Operand(Rc::new(Use { slot, ty, reference: None, classes: Vec::new() }))
}

fn params(instance: &Instance, keep: fn(&Param) -> bool) -> Vec<Value> {
    let kept = instance.params.iter().enumerate().filter(|pair| keep(pair.1));
    kept.map(|(index, param)| operand(Slot::Param(index), param.carrier())).collect()
}

fn operand_scope<'a>(site: &OpSite<'a>, instance: &Instance, codes: &Codes) -> Scope<'a> {
    let of = |index: usize| {
        Binding::Value(operand(Slot::Param(index), instance.params[index].carrier()))
    };
    let mut scope = site.scope_with(codes, |index, _| of(index));
    for (index, param, immediate) in instance.immediates() {
        scope.bind(&passed_name(&param.name), of(index));
        if immediate.in_register {
            scope.bind(&param.name.as_str().into(), of(index));
        }
    }
    let result =
        instance.result.as_ref().map(|result| operand(Slot::Result, result.carrier.clone()));
    scope.bind(
        &"out".into(),
        result.map_or(Binding::Unavailable("this op has no result"), Binding::Value),
    );
    scope
}

/// A spelling's name, and its arguments if it lists them.
fn head(value: &Value) -> (Value, Option<Vec<Value>>) {
    match value {
        Value::Applied(applied) => (applied.0.clone(), Some(applied.1.to_vec())),
        name => (name.clone(), None),
    }
}

/// The settings to test: all of them if they are few. Otherwise one for each name, each immediate
/// alone at its highest, and a diagonal on which neighbours differ and each takes each sample value.
fn settings(instance: &Instance, names: &Table<Vec<String>>) -> Vec<Setting> {
    let lowest = instance.lowest_setting();
    let immediates = instance.immediates().filter(|own| own.1.is_constant()).collect_vec();
    let with = |values: &mut dyn Iterator<Item = (usize, i64)>| {
        let mut setting = lowest.clone();
        values.for_each(|(index, value)| setting[index] = value);
        setting
    };
    let sizes = immediates.iter().map(|own| own.2.range.end.abs_diff(own.2.range.start));
    if sizes.fold(1, u64::saturating_mul) <= EXHAUSTIVE {
        let every = immediates
            .iter()
            .map(|own| own.2.range.clone().map(|value| (own.0, value)))
            .multi_cartesian_product();
        return every.map(|values| with(&mut values.into_iter())).collect();
    }
    let samples = immediates.iter().map(|own| sample(own.2)).collect_vec();
    let named = (0..names.entries.len()).map(|entry| instance.setting_for(names, entry));
    let alone = immediates.iter().map(|own| with(&mut [(own.0, own.2.range.end - 1)].into_iter()));
    let diagonal = (0..samples.iter().map(Vec::len).max().unwrap_or(0)).map(|step| {
        let values =
            samples.iter().enumerate().map(|(offset, own)| own[(step + offset + 1) % own.len()]);
        with(&mut immediates.iter().map(|own| own.0).zip(values))
    });
    named.chain(alone).chain(diagonal).unique().collect()
}

/// Every value of a narrow immediate; the ends and the low bits of a wide one.
fn sample(immediate: &Immediate) -> Vec<i64> {
    let range = &immediate.range;
    if range.end.abs_diff(range.start) <= 8 {
        return range.clone().collect();
    }
    [range.start, 0, 1, 2, 4, 8, range.end - 1]
        .into_iter()
        .filter(|value| range.contains(value))
        .unique()
        .collect()
}
