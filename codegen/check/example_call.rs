//! Makes the call that an op's example describes, and compares the result.

use crate::diagnostic::Diagnostic;
use crate::eval::{self, Argument, CallError, Evaluation, registers};
use crate::model::graph::Scalar;
use crate::model::{Elements, Example, Instance, ParamKind, ScalarType};
use crate::source::Span;
use itertools::Itertools;

/// The size of a buffer that an example fills with one value.
const BUFFER_ELEMENTS: usize = 4096;

pub fn fails(span: Span, error: &CallError) -> Diagnostic {
    Diagnostic::new(span, format!("this example cannot run: {error}"))
        .help("correct the example or the op")
}

fn expand(elements: &Elements, count: usize) -> Vec<u64> {
    match elements {
        Elements::All(bits) => vec![*bits; count],
        Elements::Leading(bits) => bits.clone(),
    }
}

pub fn run(instance: &Instance, example: &Example) -> Result<(), Diagnostic> {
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
