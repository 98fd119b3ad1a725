//! Lines that are whole calls: a field for each parameter.

use super::{Answer, Notation, Subject};
use crate::eval::registers::{pack_bits, read_bits};
use crate::eval::{self, Argument, CallError};
use crate::model::{Instance, IntType, Operand, ParamKind, PointerType, ScalarType, Setting};
use itertools::Itertools;

/// The type of the byte offset at which a lane points.
const OFFSET: ScalarType = ScalarType::Int(IntType { bits: 32, signed: false });

/// Reads, answers and writes the calls of one op.
#[derive(Clone, Copy, Debug)]
pub struct Calls<'a>(pub &'a Instance);

impl<'a> Calls<'a> {
    /// The arguments that a line's fields stand for.
    pub fn read(self, fields: &[&str], notation: Notation) -> Result<Vec<Argument>, String> {
        let params = &self.0.params;
        let within = |index: usize| move |cause| format!("in `{}`, {cause}", params[index].name);
        let mut setting = vec![0; params.len()];
        for (index, _, immediate) in self.0.immediates() {
            let read = notation.read_row(&immediate.carrier, fields[index]);
            let bits = read.and_then(|values| counted(values, 1)).map_err(within(index))?[0];
            setting[index] = match immediate.carrier {
                ScalarType::Int(int) => int.wrap(bits.into()) as i64,
                _ => bits as i64,
            };
        }
        let argument = |(index, field): (usize, &&str)| {
            let argument = match &params[index].kind {
                ParamKind::Immediate(_) => Ok(Argument::Immediate(setting[index])),
                ParamKind::Register(operand) => self.register(operand, &setting, field, notation),
                ParamKind::Pointer(pointer) => self.memory(pointer, field, notation),
            };
            argument.map_err(within(index))
        };
        fields.iter().enumerate().map(argument).collect()
    }

    /// The line that stands for these arguments, without a result.
    pub fn write(self, arguments: &[Argument], notation: Notation) -> String {
        let setting = setting_of(arguments);
        let field = |(param, argument): (&crate::model::Param, &Argument)| {
            let scalar = match param.register() {
                Some(operand) => written_type(operand, &setting).clone(),
                None => param.carrier().scalar().clone(),
            };
            match argument {
                Argument::Immediate(value) => notation.write(&scalar, *value as u64),
                Argument::Register(bytes) => {
                    notation.write_row(&scalar, values(&scalar, bytes, true))
                }
                Argument::Memory { bytes, lane_offsets } => {
                    let buffer = notation.write_row(&scalar, values(&scalar, bytes, false));
                    let offsets =
                        notation.write_row(&OFFSET, lane_offsets.iter().map(|at| *at as u64));
                    if offsets.is_empty() { buffer } else { format!("{buffer} @ {offsets}") }
                }
            }
        };
        self.0.params.iter().zip(arguments).map(field).join(" | ")
    }

    /// Calls the op. The answer of a store is its buffer.
    pub fn call(self, mut arguments: Vec<Argument>) -> Result<Answer<'a>, CallError> {
        let (instance, setting) = (self.0, setting_of(&arguments));
        let bytes = eval::call(instance, &mut arguments)?;
        if let Some(operand) = &instance.result {
            let scalar = written_type(operand, &setting).clone();
            let form = operand.forms.get(&setting).ok();
            return Ok(Answer {
                values: values(&scalar, &bytes, true),
                scalar,
                meaning: form.map(|form| (operand, form)),
                defined: instance.is_wave_op().then(|| eval::defined_bits(instance, &setting)),
            });
        }
        let body = instance.semantics.as_ref().and_then(|table| table.get(&setting).ok());
        let pointer = body.and_then(|body| Some(body.write.as_ref()?.pointer));
        match pointer.map(|at| (instance.params[at].carrier(), &arguments[at])) {
            Some((pointer, Argument::Memory { bytes, .. })) => {
                Ok(Answer::plain(pointer.scalar().clone(), values(pointer.scalar(), bytes, false)))
            }
            _ => Err(CallError::NoSemantics),
        }
    }

    fn register(
        self,
        operand: &Operand,
        setting: &[i64],
        field: &str,
        notation: Notation,
    ) -> Result<Argument, String> {
        let (scalar, per_lane) = (written_type(operand, setting), operand.carrier.count());
        let mut values = notation.read_row(scalar, field)?;
        let is_uniform = self.0.is_wave_op() && operand.forms.first().layout().is_none();
        if is_uniform && values.len() == per_lane * self.0.lanes {
            if !values.chunks(per_lane).all_equal() {
                return Err("the lanes differ, but all must pass the same value".to_owned());
            }
            values.truncate(per_lane);
        }
        let values =
            counted(values, per_lane * operand.lanes).map_err(|cause| match operand.lanes {
                1 => format!("{cause}: it is `{}`", operand.carrier),
                lanes => format!("{cause}: it is `{}` in each of {lanes} lanes", operand.carrier),
            })?;
        Ok(Argument::Register(pack_bits(&values, scalar.bits().next_multiple_of(8))))
    }

    fn memory(
        self,
        pointer: &PointerType,
        field: &str,
        notation: Notation,
    ) -> Result<Argument, String> {
        let (buffer, offsets) = match (field.split_once('@'), pointer.per_lane) {
            (None, false) => (field, Vec::new()),
            (Some((buffer, offsets)), true) => {
                let offsets = counted(notation.read_row(&OFFSET, offsets)?, self.0.lanes);
                (buffer, offsets.map_err(|cause| format!("after `@`, {cause}"))?)
            }
            (None, true) => {
                return Err("the buffer must be followed by `@` and each lane's byte offset".into());
            }
            (Some(_), false) => {
                return Err("`@` is only for a pointer that each lane brings".into());
            }
        };
        let (values, width) =
            (notation.read_row(&pointer.element, buffer)?, pointer.element.bits());
        if !(values.len() * width as usize).is_multiple_of(8) {
            return Err(format!("{} values of {width} bits do not fill whole bytes", values.len()));
        }
        let lane_offsets = offsets.into_iter().map(|offset| offset as usize).collect();
        Ok(Argument::Memory { bytes: pack_bits(&values, width), lane_offsets })
    }
}

impl Subject for Calls<'_> {
    fn fields(&self) -> Vec<&str> {
        self.0.params.iter().map(|param| param.name.as_str()).collect()
    }

    fn answer(&self, fields: &[&str], notation: Notation) -> Result<Answer<'_>, String> {
        self.call(self.read(fields, notation)?).map_err(|error| error.to_string())
    }
}

/// The carrier's scalar, or what it stands for if it holds exactly one element, as an `i16` may
/// hold a `bf16`. Only decimal tells the two apart.
fn written_type<'a>(operand: &'a Operand, setting: &[i64]) -> &'a ScalarType {
    let is_in_range =
        operand.forms.selectors.iter().all(|(at, range)| range.contains(&setting[*at]));
    let form = is_in_range.then(|| operand.forms.get(setting).ok()).flatten();
    let (element, carried) =
        (&form.unwrap_or(operand.forms.first()).element, operand.carrier.scalar());
    if element.bits() == carried.bits() { element } else { carried }
}

/// In a register a `bool` takes a byte; in memory nothing is padded.
fn values(scalar: &ScalarType, bytes: &[u8], is_register: bool) -> Vec<u64> {
    let width = scalar.bits();
    let step = if is_register { width.next_multiple_of(8) } else { width } as usize;
    (0..bytes.len() * 8 / step).map(|index| read_bits(bytes, index * step, width)).collect()
}

pub(crate) fn setting_of(arguments: &[Argument]) -> Setting {
    let value = |own: &Argument| if let Argument::Immediate(value) = own { *value } else { 0 };
    arguments.iter().map(value).collect()
}

pub(super) fn counted(values: Vec<u64>, wanted: usize) -> Result<Vec<u64>, String> {
    match (values.len(), wanted) {
        (found, _) if found == wanted => Ok(values),
        (found, 1) => Err(format!("expected 1 value, but found {found}")),
        (found, _) => Err(format!("expected {wanted} values, but found {found}")),
    }
}
