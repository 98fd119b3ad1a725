//! An op's meaning: its `assume`, `ret`, `write` and `ir` clauses, as a graph for each setting of
//! the immediates that needs its own.

use super::body::has_clause;
use super::budget::check_cost;
use super::builder::Builder;
use super::expr::code_name;
use super::immediates::Codes;
use super::op::OpSite;
use super::scope::{Binding, Scope};
use super::value::Value;
use super::{Checker, Eval, Fault};
use crate::diagnostic::Diagnostic;
use crate::model::graph::{Extent, Interval, NodeId, Prim, Ty};
use crate::model::{
    Arrangement, Assumption, Body, Form, Instance, Operand, ParamKind, ScalarType, Table, Write,
};
use crate::source::Span;
use crate::syntax::ast::{Argument, ExprKind};
use itertools::Itertools;
use std::rc::Rc;

/// The clauses that give an op a meaning.
pub const CLAUSES: [&str; 3] = ["ret", "write", "ir"];

impl<'a> Checker<'a> {
    pub fn semantics(
        &mut self,
        site: &OpSite<'a>,
        instance: &Instance,
    ) -> Eval<Option<Table<Body>>> {
        if !CLAUSES.iter().any(|word| has_clause(&site.syntax.body, word)) {
            return Ok(None);
        }
        let retyped = instance.operands().filter(|operand| changes_type(operand));
        let selected =
            retyped.flat_map(|operand| operand.forms.selectors.iter().map(|own| own.0)).collect();
        let table = self.tabulate(site, selected, site.syntax.name.span, &mut |own, codes| {
            if let Some(broken) = own.broken_assumption(site, codes) {
                return Ok(Err(broken));
            }
            own.builder = Builder::default();
            own.builder.holds_matrices = instance.is_wave_op();
            let body = own
                .variant(site, instance, codes)
                .map_err(|fault| own.blame_immediates(fault, instance));
            own.builder = Builder::default();
            body
        })?;
        // A target on which no `ret` is left in has only the signature.
        let is_empty = table.defined().all(|body| body.result.is_none() && body.write.is_none());
        if !is_empty
            && table.defined().any(|body| body.result.is_some() != instance.result.is_some())
        {
            return Err(Diagnostic::new(
                site.syntax.name.span,
                "this op does not compute its result for every setting of its immediates",
            )
            .help("end it with a `ret` that has no condition, or rule the others out with `assume`")
            .into());
        }
        Ok((!is_empty).then_some(table))
    }

    /// Where a value was needed that immediates alone decide, asks for those to be fixed.
    fn blame_immediates(&self, fault: Fault, instance: &Instance) -> Fault {
        let Fault::NotStatic(node, error) = fault else { return fault };
        let inputs = self.builder.graph.inputs_of(node);
        let is_small = |input: &usize| {
            instance.params[*input]
                .immediate()
                .is_some_and(|own| own.range.end.abs_diff(own.range.start) <= 256)
        };
        if !inputs.is_empty() && inputs.iter().all(is_small) {
            Fault::NeedsImmediates(inputs)
        } else {
            error.into()
        }
    }

    fn variant(
        &mut self,
        site: &OpSite<'a>,
        instance: &Instance,
        codes: &Codes,
    ) -> Eval<Result<Body, String>> {
        let setting = instance
            .lowest_setting()
            .into_iter()
            .zip(codes)
            .map(|(lowest, code)| code.unwrap_or(lowest))
            .collect_vec();
        let form = |operand: &'_ Operand| -> Result<Form, String> {
            Ok(if changes_type(operand) {
                operand.forms.get(&setting)?
            } else {
                operand.forms.first()
            }
            .clone())
        };
        let forms =
            instance.params.iter().map(|param| param.register()).chain([instance.result.as_ref()]);
        let mut forms =
            match forms.map(|operand| operand.map(form).transpose()).collect::<Result<Vec<_>, _>>()
            {
                Ok(forms) => forms,
                Err(broken) => return Ok(Err(broken)),
            };
        let result_form = forms.pop().flatten();
        let scope = self.input_scope(site, instance, codes, &forms, result_form.as_ref())?;
        let mut assumptions = Vec::new();
        for (expr, scope) in self.assumptions(site, &scope)? {
            let (holds, _) = self.citing(|own| own.optional(expr, &scope));
            let text = self.quote(expr.span);
            match holds? {
                None | Some(Value::Bool(true)) => {}
                Some(Value::Bool(false)) => return Ok(Err(text)),
                Some(holds) => {
                    assumptions.push(Assumption { holds: self.boolean(&holds, expr.span)?, text })
                }
            }
        }
        let mut result = self.result(site, &scope, result_form.as_ref())?;
        let mut write = self.write(site, &scope)?;
        let written = write.iter_mut().flat_map(|write| [&mut write.offset, &mut write.value]);
        let mut roots = assumptions
            .iter_mut()
            .map(|own| &mut own.holds)
            .chain(&mut result)
            .chain(written)
            .collect_vec();
        let graph = std::mem::take(&mut self.builder).finish(&mut roots);
        self.budget.keep_graph(&graph);
        check_cost(&graph, site.syntax.name.span)?;
        let leaves_wave = |lane: &NodeId| !matches!(graph[*lane].ty, Ty::Int(own) if own.within(Interval { lo: 0, hi: site.lanes as i128 - 1 }));
        if graph.nodes.iter().any(|node| {
            matches!(node.prim, Prim::Load(_)) && node.args.get(1).is_some_and(leaves_wave)
        }) {
            return Err(Diagnostic::new(
                site.syntax.name.span,
                "this op can read the pointer of a lane that is not in the wave",
            )
            .help("keep the first position of `p[lane, offset]` below `lanes`")
            .into());
        }
        Ok(Ok(Body { graph, assumptions, result, write }))
    }

    /// Binds each parameter to an input of the graph, and `block`, `row` and `col` for a wave op.
    fn input_scope(
        &mut self,
        site: &OpSite<'a>,
        instance: &Instance,
        codes: &Codes,
        forms: &[Option<Form>],
        result: Option<&Form>,
    ) -> Eval<Scope<'a>> {
        let mut scope = site.scope_with(codes, |_, _| Binding::Unavailable(""));
        if let Some(layout) =
            result.into_iter().chain(forms.iter().flatten()).find_map(Form::layout)
        {
            let shape = layout.shape;
            for (axis, (name, size)) in
                [("block", shape.blocks), ("row", shape.rows), ("col", shape.cols)]
                    .into_iter()
                    .enumerate()
            {
                let ty = Ty::Int(Interval { lo: 0, hi: size as i128 - 1 });
                let node =
                    self.builder.add(Prim::Coordinate(axis), vec![], ty, Extent::Matrix(shape));
                if scope.local(name).is_none() {
                    scope.bind_value(&name.into(), Value::Dynamic(node));
                }
            }
        }
        for (index, (param, syntax)) in instance.params.iter().zip(&site.syntax.params).enumerate()
        {
            let name = &syntax.name;
            let value = match (&param.kind, &forms[index], &site.choices[index]) {
                (_, Some(form), _) => {
                    let extent = self.extent(form, name.span)?;
                    let node = self.builder.add(
                        Prim::Input(index),
                        vec![],
                        (&form.element).into(),
                        extent,
                    );
                    self.spend(self.builder.graph[node].length(), name.span)?;
                    self.builder.spread(node)
                }
                (ParamKind::Immediate(immediate), _, Some(choices)) if codes[index].is_none() => {
                    let range = Interval {
                        lo: immediate.range.start.into(),
                        hi: (immediate.range.end - 1).into(),
                    };
                    let code =
                        self.builder.add(Prim::Input(index), vec![], Ty::Int(range), Extent::One);
                    scope.bind_value(&code_name(&name.text), Value::Dynamic(code));
                    match &choices.values {
                        None => Value::Dynamic(code),
                        Some(values) if values[..] == [false, true].map(Value::Bool) => self
                            .arithmetic(
                                Prim::Equal,
                                &Value::Dynamic(code),
                                &Value::Int(1),
                                name.span,
                            )?,
                        Some(values) if values.iter().all(Value::is_scalar) => {
                            self.pick_scalar(values, code, name.span)?
                        }
                        Some(values) => Value::Choice(code, values.clone()),
                    }
                }
                (ParamKind::Pointer(_), ..) => Value::Pointer(index, Rc::new(param.carrier())),
                _ => continue,
            };
            scope.bind_value(&name.text, value);
        }
        Ok(scope)
    }

    fn extent(&self, form: &Form, span: Span) -> Eval<Extent> {
        match &form.arrangement {
            Arrangement::Scalar => Ok(Extent::One),
            Arrangement::Matrix(layout) => Ok(Extent::Matrix(layout.shape)),
            Arrangement::Vector(count) if !self.builder.holds_matrices => Ok(Extent::List(*count)),
            Arrangement::Vector(_) => {
                Err(Diagnostic::new(span, "an op on matrices cannot also take or give a vector")
                    .help("make it a matrix with a row for each lane")
                    .into())
            }
        }
    }

    fn result(
        &mut self,
        site: &OpSite<'a>,
        scope: &Scope<'a>,
        form: Option<&Form>,
    ) -> Eval<Option<NodeId>> {
        let is_pattern = has_clause(&site.syntax.body, "ir");
        let rets = self.clauses(&site.syntax.body, scope, if is_pattern { "ir" } else { "ret" })?;
        let Some(span) = rets.last().map(|(last, _)| last.span) else { return Ok(None) };
        let form = form.ok_or_else(|| {
            Diagnostic::new(span, "this op has no result")
                .help("declare one after its parameters: `-> f32`")
        })?;
        self.pattern.element = is_pattern.then(|| form.element.clone());
        let value = self.returned(&rets);
        self.pattern.element = None;
        let Some(value) = value? else { return Ok(None) };
        match (self.extent(form, span)?, &value) {
            (Extent::List(count), Value::List(items)) if items.len() == count => {
                let fitted = self
                    .map(&[value], span, &mut |own, item| own.fit(&item[0], &form.element, span))?;
                self.list_node(&self.list(&fitted, span)?, span).map(Some)
            }
            (Extent::List(count), other) => {
                Err(self.expected(&format!("a list of {count}"), other, span))
            }
            (extent, _) => self.stored(&value, &form.element, extent, span).map(Some),
        }
    }

    /// The node of a value that is to be stored as `element`s.
    fn stored(
        &mut self,
        value: &Value,
        element: &ScalarType,
        extent: Extent,
        span: Span,
    ) -> Eval<NodeId> {
        let fitted = self.fit(value, element, span)?;
        let node = self.scalar(&fitted, span)?;
        match extent {
            _ if self.builder.graph[node].extent == extent => Ok(node),
            Extent::Matrix(shape) => Err(self.expected(&format!("a {shape} matrix"), value, span)),
            _ => Err(self.expected("one value", value, span)),
        }
    }

    /// `write p[offset], matrix`
    fn write(&mut self, site: &OpSite<'a>, scope: &Scope<'a>) -> Eval<Option<Write>> {
        let clauses = self.clauses(&site.syntax.body, scope, "write")?;
        let Some((clause, scope)) = clauses.last() else { return Ok(None) };
        let wrong = || {
            Diagnostic::new(clause.span, "this is not how memory is written")
            .help("an op on matrices may have one `write p[offset], matrix`, where `p` is a `mut_ptr` and `offset` uses `row` and `col`")
        };
        let ([Argument::Plain(place), Argument::Plain(value)], 1) =
            (&clause.arguments[..], clauses.len())
        else {
            return Err(wrong().into());
        };
        let ExprKind::Index(base, positions) = &place.kind else { return Err(wrong().into()) };
        let (Value::Pointer(pointer, ty), [offset]) = (self.expr(base, scope)?, &positions[..])
        else {
            return Err(wrong().into());
        };
        let (offset_value, stored) = (self.expr(offset, scope)?, self.expr(value, scope)?);
        let (offset, _) = self.integer(&offset_value, offset.span)?;
        let extent = self.builder.graph[offset].extent;
        if !matches!((&*ty, extent), (crate::model::Type::Pointer(own), Extent::Matrix(_)) if own.writable)
        {
            return Err(wrong().into());
        }
        Ok(Some(Write {
            pointer,
            offset,
            value: self.stored(&stored, ty.scalar(), extent, value.span)?,
        }))
    }
}

/// Whether immediates change what the operand's elements are, and not only where they lie.
fn changes_type(operand: &Operand) -> bool {
    !operand.forms.defined().map(|form| (&form.element, form.elements())).all_equal()
}
