//! `example` clauses, which are tests: in an op a call with its result, elsewhere a condition.

use super::body::sole_value;
use super::expr::Given;
use super::items::Family;
use super::op::OpSite;
use super::scope::Scope;
use super::value::Value;
use super::{Checker, Eval};
use crate::diagnostic::Diagnostic;
use crate::eval::{self, Argument, CallError, Evaluation, registers};
use crate::model::graph::Scalar;
use crate::model::{Catalogue, Elements, Example, Instance, ParamKind, ScalarType};
use crate::source::Span;
use crate::syntax::ast::{Binary, Clause, Expr, ExprKind};
use itertools::Itertools;

/// The size of a buffer that an example fills with one value.
const BUFFER_ELEMENTS: usize = 4096;

impl<'a> Checker<'a> {
    pub fn examples(&mut self, site: &OpSite<'a>, instance: &Instance) -> Eval<Vec<Example>> {
        let mut examples = Vec::new();
        for (clause, scope) in self.clauses(&site.syntax.body, &site.scope, "example")? {
            let given = self.arguments(&clause.arguments, &scope)?;
            // `out: x if condition` leaves the whole example out where the condition is false.
            let has_out = |own: &Given| own.name.as_deref() == Some("out");
            let names_out = clause.arguments.iter().any(|own| matches!(own, crate::syntax::ast::Argument::Named(name, _) if &*name.text == "out"));
            if given.iter().any(has_out) || !names_out {
                examples.push(self.example(site, instance, &given, clause.span)?);
            }
        }
        Ok(examples)
    }

    fn example(
        &mut self,
        site: &OpSite<'a>,
        instance: &Instance,
        given: &[Given],
        span: Span,
    ) -> Eval<Example> {
        let names = || instance.params.iter().map(|param| param.name.as_str()).chain(["out"]);
        let mut values = vec![None; instance.params.len() + 1];
        for own in given {
            let name = own.name.as_deref().unwrap_or("");
            let position = names().position(|known| known == name).ok_or_else(|| {
                Diagnostic::new(
                    own.name_span(),
                    "this is not a value for one of the op's parameters",
                )
                .suggest(
                    name,
                    names(),
                    format!("write `name: value` for any of `{}`", names().join("`, `")),
                )
            })?;
            values[position] = Some(own);
        }
        let mut codes = Vec::new();
        for (index, choices) in site.immediates() {
            if let Some(own) = values[index] {
                let listed = choices
                    .values
                    .as_ref()
                    .and_then(|all| all.iter().position(|value| *value == own.value));
                let code = listed.map_or_else(
                    || self.int(&own.value, own.span),
                    |position| Ok(position as i128),
                )?;
                codes.push((index, code.clamp(i64::MIN.into(), i64::MAX.into()) as i64));
            }
        }
        let setting =
            eval::complete_setting(instance, &codes).map_err(|error| fails(span, &error))?;
        let shape = |kind: Option<&crate::model::Operand>, param: Option<usize>| match (kind, param)
        {
            (Some(operand), _) => {
                operand.forms.get(&setting).ok().map(|form| (form.element.clone(), form.elements()))
            }
            (None, param) => Some((instance.params[param?].carrier().scalar().clone(), usize::MAX)),
        };
        let mut arguments = Vec::new();
        for (index, param) in instance.params.iter().enumerate() {
            arguments.push(match (values[index], shape(param.register(), Some(index))) {
                (Some(own), Some((element, count))) if param.immediate().is_none() => {
                    self.elements(own, &element, count)?
                }
                _ => Elements::All(0),
            });
        }
        let written = instance
            .semantics
            .as_ref()
            .and_then(|table| Some(table.first().write.as_ref()?.pointer));
        let (Some(out), Some((element, count))) =
            (values[instance.params.len()], shape(instance.result.as_ref(), written))
        else {
            return Err(Diagnostic::new(span, "this example has no result to compare")
                .help("add `out: value`, and give the op a `ret` or a `write`")
                .into());
        };
        let expected = self.elements(out, &element, count)?;
        let text = self.quote(span);
        let values: usize = given.iter().map(|own| own.value.summary().parts).sum();
        self.budget.keep(size_of::<Example>() + text.len() + 8 * values + 32 * arguments.len());
        self.spend(values, span)?;
        Ok(Example { span, text, setting, arguments, expected })
    }

    fn elements(&mut self, given: &Given, element: &ScalarType, most: usize) -> Eval<Elements> {
        let bits = |own: &mut Self, value: &Value| match own.fit(value, element, given.span)? {
            Value::Float(_, bits) => Ok(bits),
            Value::Bool(value) => Ok(value.into()),
            other => Ok(own.int(&other, given.span)? as u64 & element.mask()),
        };
        match &given.value {
            Value::List(items) if (1..=most).contains(&items.len()) => Ok(Elements::Leading(
                items.iter().map(|item| bits(self, item)).collect::<Eval<_>>()?,
            )),
            Value::List(_) => {
                Err(self.expected(&format!("from 1 to {most} elements"), &given.value, given.span))
            }
            single => Ok(Elements::All(bits(self, single)?)),
        }
    }

    pub fn run_examples(&mut self, catalogue: &Catalogue) {
        for op in &catalogue.ops {
            let family =
                Family { bindings: op.origin.bindings.clone(), ..Family::alone(op.origin.span) };
            for (instance, targets) in op.behaviours() {
                for example in &instance.examples {
                    self.attempt(&family, Some(&targets[0].name), |_| {
                        run(instance, example).map_err(Into::into)
                    });
                }
            }
        }
        for example in std::mem::take(&mut self.items.examples) {
            self.attempt(&example.family, None, |own| {
                own.condition_holds(example.syntax, &example.family.scope)
            });
        }
    }

    fn condition_holds(&mut self, clause: &'a Clause, scope: &Scope<'a>) -> Eval<()> {
        let whole: &Expr = sole_value(clause)?;
        let value = self.expr(whole, scope)?;
        for each in super::body::flat(Given { name: None, value, span: whole.span }) {
            if !self.truth(&each.value, whole.span)? {
                let condition =
                    if let ExprKind::By(inner, _) = &whole.kind { inner } else { whole };
                let mut error = Diagnostic::new(condition.span, "this example does not hold");
                if let ExprKind::Binary(Binary::Equal, left, _) = &condition.kind {
                    let found = self.expr(left, scope)?;
                    let hex = if let Value::Int(bits @ 0..) = found {
                        format!(" ({bits:#x})")
                    } else {
                        String::new()
                    };
                    error = error.label(format!("the left side is {found}{hex}"));
                }
                return Err(error.help("correct the example or what it tests").into());
            }
        }
        Ok(())
    }
}

fn fails(span: Span, error: &CallError) -> Diagnostic {
    Diagnostic::new(span, format!("this example cannot run: {error}"))
        .help("correct the example or the op")
}

fn expand(elements: &Elements, count: usize) -> Vec<u64> {
    match elements {
        Elements::All(bits) => vec![*bits; count],
        Elements::Leading(bits) => bits.clone(),
    }
}

fn run(instance: &Instance, example: &Example) -> Result<(), Diagnostic> {
    let argument = |(index, param): (usize, &crate::model::Param)| match &param.kind {
        ParamKind::Immediate(_) => Argument::Immediate(example.setting[index]),
        ParamKind::Register(operand) => {
            let form = operand.forms.get(&example.setting).unwrap_or(operand.forms.first());
            Argument::Register(registers::pack(
                operand,
                form,
                expand(&example.arguments[index], form.elements()),
            ))
        }
        ParamKind::Pointer(pointer) => Argument::Memory {
            bytes: registers::pack_bits(
                &expand(&example.arguments[index], BUFFER_ELEMENTS),
                pointer.element.bits(),
            ),
            lane_offsets: vec![0; if pointer.per_lane { instance.lanes } else { 0 }],
        },
    };
    let mut arguments = instance.params.iter().enumerate().map(argument).collect_vec();
    let (element, found) = outcome(instance, &mut arguments, &example.expected)
        .map_err(|error| fails(example.span, &error))?;
    let show = |bits: u64| format!("{} ({bits:#x})", Scalar::from_bits(&element, bits).to_exact());
    match found.into_iter().find(|(_, found, wanted)| found != wanted) {
        None => Ok(()),
        Some((index, found, wanted)) => {
            Err(Diagnostic::new(example.span, "this example does not hold")
                .label(format!("element {index} is {}, not {}", show(found), show(wanted)))
                .help("correct the example or the op"))
        }
    }
}

/// The position, the value and the expected value of each element that an example speaks of.
type Compared = Vec<(usize, u64, u64)>;

fn outcome(
    instance: &Instance,
    arguments: &mut [Argument],
    expected: &Elements,
) -> Result<(ScalarType, Compared), CallError> {
    let evaluation = Evaluation::new(instance, arguments)?;
    evaluation.check_operands()?;
    if let (Some(operand), Some(node)) = (&instance.result, evaluation.body.result) {
        let form = evaluation.form(operand);
        let lane_values = if instance.is_wave_op() { Vec::new() } else { evaluation.all(node)? };
        let wanted = expand(expected, form.elements()).into_iter().enumerate();
        // Of a whole matrix a few spread-out elements are enough: each costs a dot product.
        let stride = if matches!(expected, Elements::All(_)) && form.layout().is_some() {
            form.elements() / 3 + 1
        } else {
            1
        };
        let compared = wanted.step_by(stride).map(|(index, wanted)| {
            let found = lane_values
                .get(index)
                .cloned()
                .map_or_else(|| evaluation.element(node, index), Ok)?;
            Ok((index, found.to_bits() & form.element.mask(), wanted))
        });
        return Ok((form.element.clone(), compared.collect::<Result<_, _>>()?));
    }
    let pointer = evaluation.body.write.as_ref().ok_or(CallError::NoSemantics)?.pointer;
    eval::call(instance, arguments)?;
    let element = instance.params[pointer].carrier().scalar().clone();
    let Argument::Memory { bytes, .. } = &arguments[pointer] else {
        return Err(CallError::NoSemantics);
    };
    let (width, wanted) = (element.bits() as usize, expand(expected, 1));
    if wanted.len() * width > bytes.len() * 8 {
        return Err(CallError::Mismatch("`out` is longer than the buffer".to_owned()));
    }
    let compare =
        |(index, wanted)| (index, registers::read_bits(bytes, index * width, width as u32), wanted);
    Ok((element.clone(), wanted.into_iter().enumerate().map(compare).collect()))
}
