//! llc's tests: a call of the intrinsic becomes the instruction.
//!
//! Register numbers cannot be foreseen. To check the order and the widths of operands, inline
//! assembly defines each one in a comment, from which the test takes its register.

use super::assembly::{self, Home, any_registers, elements, homes, register_uses};
use super::plan::Subject;
use super::text::{Match, Section};
use crate::emit::ir::{self, Call, IrType};
use crate::model::{Case, Passed, Slot, Type, Use};
use itertools::Itertools;

/// An operand that inline assembly defines or, for the result, reads.
struct Traced<'a> {
    slot: Slot,
    ty: IrType,
    home: Home<'a>,
}

pub fn section(subject: &Subject) -> Section {
    let (mut section, mut seen) = (Section::default(), Vec::new());
    let calls = subject
        .cases
        .iter()
        .filter_map(|case| Some((*case, narrowed_call(subject, case)?)))
        .collect_vec();
    for (case, call) in &calls {
        let uses = case.instructions.iter().flat_map(|own| register_uses(subject, own));
        let shape = (call.types().collect_vec(), uses.collect_vec());
        // A case that only changes a modifier or a name needs no tracing of its own.
        let traced =
            if seen.contains(&shape) { Vec::new() } else { traceable(subject, call, &shape.1) };
        seen.push(shape);
        section.needs.push(call.declaration());
        if !section.is_empty() {
            section.code("");
        }
        one_call(subject, case, call, &traced, &mut section);
    }
    if let Some((case, call)) = calls.last() {
        two_calls(subject, case, call, &mut section);
    }
    section
}

/// The call as the optimiser leaves it: an overloaded vector is no longer than the instruction's.
fn narrowed_call(subject: &Subject, case: &Case) -> Option<Call> {
    let mut intrinsic = case.intrinsic.clone()?;
    let in_registers = case.instructions.iter().flat_map(|own| register_uses(subject, own));
    for short in in_registers.filter(|used| matches!(used.ty, Type::Vector(..))) {
        let is_longer = |used: &Use| used.slot == short.slot && used.ty.bits() > short.ty.bits();
        if intrinsic.overloads.iter().any(is_longer) {
            let passed = intrinsic.arguments.iter_mut().filter_map(|own| match own {
                Passed::Operand(used) => Some(used),
                Passed::Constant(..) | Passed::Poison(_) => None,
            });
            let uses = passed.chain(&mut intrinsic.overloads).filter(|used| is_longer(used));
            uses.for_each(|used| used.ty = short.ty.clone());
        }
    }
    Some(Call::new(subject.instance, &intrinsic, &case.setting))
}

/// The first line of a function.
pub fn definition(subject: &Subject, start: &str, name: &str, params: &str) -> String {
    let attributes = subject.instance.spelling.attributes.iter();
    let attributes = attributes
        .map(|(key, value)| format!(" {}={}", ir::quoted(key), ir::quoted(value)))
        .join("");
    format!("define {start} @{name}({params}){attributes} {{")
}

pub fn label(name: &str) -> Match {
    Match::of(name).regex("[:(]")
}

/// The operands that have as many registers in the instruction as their types in the call need.
fn traceable<'a>(subject: &Subject<'a>, call: &Call, uses: &[&Use]) -> Vec<Traced<'a>> {
    let trace = |used: &&Use| {
        let ty = match used.slot {
            Slot::Result if elements(&used.ty).1.is_some() => return None,
            Slot::Result => &call.result,
            Slot::Param(param) => &call.arguments.iter().find(|own| own.param() == Some(param))?.ty,
        };
        let home = *homes(&subject.target.toolchain, used).first()?;
        let is_whole = ty.bits() == home.count * home.kind.bits
            || ty.bits() == 16 && home.count == 1 && ty == ty.scalar();
        is_whole.then(|| Traced { slot: used.slot, ty: ty.clone(), home })
    };
    let mut traced = uses.iter().unique_by(|used| used.slot).filter_map(trace).collect_vec();
    // An input that the instruction does not name is in the result's registers, so it starts there.
    let result = traced.iter().find(|own| own.slot == Slot::Result).map(|own| own.home);
    let like_result = call.arguments.iter().filter(|own| own.ty == call.result);
    let slots = like_result.filter_map(|own| own.param().map(Slot::Param));
    let tied = slots.filter(|slot| uses.iter().all(|used| used.slot != *slot)).exactly_one().ok();
    // llc may copy such a pair to any class that the result can be in, and its selectors disagree.
    let can_move = uses.iter().any(|used| used.slot == Slot::Result && used.classes.len() > 1);
    match tied.zip(result) {
        Some(_) if can_move => traced.retain(|own| own.slot != Slot::Result),
        Some((slot, home)) => traced.push(Traced { slot, ty: call.result.clone(), home }),
        None => {}
    }
    traced
}

/// The declarations of those of the call's parameters to `keep`.
fn parameters(subject: &Subject, call: &Call, keep: impl Fn(Slot) -> bool) -> Vec<String> {
    let params = call.params().filter(|own| keep(Slot::Param(own.0)));
    params.map(|(param, ty)| format!("{ty} %{}", subject.param(param))).collect()
}

fn one_call(subject: &Subject, case: &Case, call: &Call, traced: &[Traced], section: &mut Section) {
    let (tools, name) = (&subject.target.toolchain, subject.function_for(case));
    let find = |slot| traced.iter().find(|own| own.slot == slot);
    let (result, inputs) =
        (find(Slot::Result), traced.iter().filter(|own| own.slot != Slot::Result));
    let remark = |own: &Traced| format!("{} {} ", tools.syntax.comment, subject.local(own.slot));
    let inline = |own: &Traced| format!("asm sideeffect {}", ir::quoted(&(remark(own) + "$0")));
    let returned = if result.is_some() { &IrType::Void } else { &call.result };
    let params = parameters(subject, call, |slot| find(slot).is_none()).join(", ");
    section.check("CHECK-LABEL", label(&name));
    section.code(definition(subject, &returned.to_string(), &name, &params));
    for own in inputs {
        section.check(
            "CHECK",
            Match::of(remark(own)).define(&subject.variable(own.slot), own.home.regex().0),
        );
        let (local, class) = (subject.local(own.slot), &own.home.kind.class);
        section.code(format!("  %{local} = call {} {}, \"={class}\"()", own.ty, inline(own)));
    }
    for instruction in &case.instructions {
        let mut is_result_known = false;
        let line =
            assembly::line(subject, instruction, &case.setting, |used| match find(used.slot) {
                Some(own)
                    if own.slot == Slot::Result
                        && !std::mem::replace(&mut is_result_known, true) =>
                {
                    with_ending(Match::default().define("OUT", own.home.regex().0), own.home)
                }
                Some(own) => known_registers(subject, own, used),
                None => any_registers(tools, used),
            });
        section.check("CHECK", line);
    }
    if let Some(intrinsic) = case.intrinsic.as_ref().filter(|_| case.instructions.is_empty()) {
        // What is no intrinsic becomes a call of a function.
        section.check("CHECK-NOT", Match::of(&intrinsic.name));
    }
    section.code(call.statement(|param| subject.param(param)));
    if let Some(own) = result {
        section.check("CHECK", Match::of(remark(own)).variable("OUT").regex("([^0-9]|$)"));
        // While the inputs stay alive, the result cannot take their registers and hide a swap.
        // One that the op keeps a part of must give them up.
        let named = case
            .instructions
            .iter()
            .flat_map(|own| register_uses(subject, own))
            .map(|used| used.slot);
        let named = named.filter(|slot| Some(*slot) != subject.instance.keep.map(Slot::Param));
        let read = [Slot::Result].into_iter().chain(named).unique().filter_map(find).collect_vec();
        let classes = read.iter().map(|own| &own.home.kind.class).join(",");
        let values =
            read.iter().map(|own| format!("{} %{}", own.ty, subject.local(own.slot))).join(", ");
        section.code(format!("  call void {}, \"{classes}\"({values})", inline(own)));
    }
    section.code(if result.is_some() { "  ret void".to_owned() } else { call.ret() });
    section.code("}");
}

fn with_ending(name: Match, home: Home) -> Match {
    match home.regex().1 {
        ending if ending.is_empty() => name,
        ending => name.regex(ending),
    }
}

fn known_registers(subject: &Subject, traced: &Traced, used: &Use) -> Match {
    let one = with_ending(Match::default().variable(&subject.variable(traced.slot)), traced.home);
    let Some(count) = elements(&used.ty).1 else { return one };
    let (open, close) = &subject.target.toolchain.syntax.brackets;
    Match::of(open).then(Match::joined(vec![one; count], &Match::of(", "))).text(close)
}

/// Two products that start from one accumulator, which the first must therefore leave alone.
fn two_calls(subject: &Subject, case: &Case, call: &Call, section: &mut Section) {
    let (instance, tools) = (subject.instance, &subject.target.toolchain);
    let is_matrix =
        |param: &usize| instance.params[*param].register().is_some_and(|own| own.lanes > 1);
    let matrices =
        call.arguments.iter().filter_map(|own| Some((own.param().filter(is_matrix)?, &own.ty)));
    let (Some([(first, first_type), _, (_, accumulator)]), [instruction]) =
        (matrices.into_iter().next_array(), &case.instructions[..])
    else {
        return;
    };
    // Only a back end that allocates registers can get this wrong, and it has an assembler.
    if *accumulator != call.result || !tools.has_assembler {
        return;
    }
    let name = format!("{}__twice", subject.function());
    let pointer = IrType::Pointer(tools.global_space);
    let mut params = parameters(subject, call, |_| true);
    params.extend([
        format!("{first_type} %other.a"),
        format!("{pointer} %to.1"),
        format!("{pointer} %to.2"),
    ]);
    section.code("");
    section.check("CHECK-LABEL", label(&name));
    section.check(
        "CHECK-COUNT-2",
        assembly::line(subject, instruction, &case.setting, |used| any_registers(tools, used)),
    );
    section.code(definition(subject, "void", &name, &params.join(", ")));
    let second = call.on(|own| if own == first { "other.a".into() } else { subject.param(own) });
    section.code(format!("  %out.1 = call {}", call.on(|param| subject.param(param))));
    section.code(format!("  %out.2 = call {second}"));
    for number in 1..=2 {
        section.code(format!("  store {} %out.{number}, {pointer} %to.{number}", call.result));
    }
    section.code("  ret void");
    section.code("}");
}

/// A part of a split file, because llc stops at the first call that it cannot select.
pub fn wrong_processor(subject: &Subject) -> Section {
    let mut section = Section::default();
    let is_refused = subject.target.oldest_fails(&subject.instance.spelling.gate);
    if let Some(call) = subject.call(subject.cases[0]).filter(|_| is_refused) {
        let params = parameters(subject, &call, |_| true).join(", ");
        section.comment(format!("--- {}", subject.function()));
        section.check("CHECK", Match::of("Cannot select: intrinsic %llvm."));
        section.code(definition(subject, &call.result.to_string(), &subject.function(), &params));
        section.code(call.statement(|param| subject.param(param)));
        section.code(call.ret());
        section.code("}");
    }
    section
}
