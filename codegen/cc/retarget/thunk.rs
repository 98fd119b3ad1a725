//! Builds the small function that stands in for one intrinsic call or one `asm` statement.
//!
//! Operands live in zeroed memory here, so any type can be read as any other, and no vector
//! crosses into Rust by value. The host's optimiser turns it all back into registers.

use super::binding::{Argument, Bound};
use super::library::Entry;
use super::lockstep::Effect;
use super::shared::ARENA;
use super::tables::{Field, OperandKind, Position, Tables};
use crate::cc::ir::Type;
use crate::model::{ParamKind, PointerType};
use itertools::Itertools;

/// As `STAGING_BYTES` in host/src/abi.rs. Results take the first half: a lane may not yet have
/// read its own when the lane before it stages the next op.
const STAGING_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Register {
    pub address: String,
    pub bytes: usize,
    /// Set when it is known now.
    pub constant: Option<i64>,
    /// A number in assembly text, which is as wide as its use.
    pub is_literal: bool,
}

/// Registers that make one value, the lowest bytes first.
pub type Operand = Vec<Register>;

pub struct Thunk<'t> {
    tables: &'t mut Tables,
    position: &'t Position,
    parameters: Vec<String>,
    allocas: Vec<String>,
    body: Vec<String>,
    sites: usize,
    effect: Effect,
}

impl<'t> Thunk<'t> {
    pub fn new(tables: &'t mut Tables, position: &'t Position) -> Self {
        let parameters = vec!["ptr %lanespec.counters".to_owned()];
        Thunk {
            tables,
            position,
            parameters,
            allocas: Vec::new(),
            body: Vec::new(),
            sites: 0,
            effect: Effect::None,
        }
    }

    pub fn line(&mut self, line: String) {
        self.body.push(line);
    }

    /// Adds an instruction, and returns the name of its value.
    pub fn value(&mut self, instruction: String) -> String {
        let name = format!("%v{}", self.body.len());
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn offset(&mut self, address: &str, bytes: impl ToString) -> String {
        self.value(format!("getelementptr i8, ptr {address}, i64 {}", bytes.to_string()))
    }

    fn zero(&mut self, address: &str, bytes: usize) {
        self.line(format!(
            "call void @llvm.memset.p0.i64(ptr {address}, i8 0, i64 {bytes}, i1 false)"
        ));
    }

    fn copy(&mut self, to: &str, from: &str, bytes: usize) {
        self.line(format!(
            "call void @llvm.memcpy.p0.p0.i64(ptr {to}, ptr {from}, i64 {bytes}, i1 false)"
        ));
    }

    pub fn register(&mut self, bytes: usize) -> Register {
        let address = format!("%r{}", self.allocas.len());
        self.allocas.push(format!("{address} = alloca [{bytes} x i8], align 16"));
        self.zero(&address, bytes);
        Register { address, bytes, constant: None, is_literal: false }
    }

    pub fn holding(&mut self, ty: &Type, value: &str) -> Result<Register, String> {
        let register =
            self.register(ty.stored_bytes().ok_or(format!("it has an operand of type `{ty}`"))?);
        // The other bits of a stored `i1` would be undefined.
        let (ty, value) = match ty {
            Type::Scalar(_, 1) => ("i8".to_owned(), self.value(format!("zext i1 {value} to i8"))),
            _ => (ty.to_string(), value.to_owned()),
        };
        self.line(format!("store {ty} {value}, ptr {}, align 1", register.address));
        Ok(register)
    }

    pub fn parameter(&mut self, ty: &Type, constant: Option<i64>) -> Result<Register, String> {
        let name = format!("%p{}", self.parameters.len());
        self.parameters.push(format!("{ty} {name}"));
        Ok(Register { constant, ..self.holding(ty, &name)? })
    }

    /// Writes exactly `bytes` bytes.
    fn gather(&mut self, operand: &[Register], to: &str, bytes: usize) {
        self.zero(to, bytes);
        let mut offset = 0;
        for register in operand {
            let width = if register.is_literal { bytes / operand.len() } else { register.bytes };
            let part = self.offset(to, offset);
            self.copy(
                &part,
                &register.address,
                width.min(register.bytes).min(bytes.saturating_sub(offset)),
            );
            offset += width;
        }
    }

    /// Deals `bytes` bytes to the registers, and zeros to what is left of them.
    pub fn scatter(&mut self, from: &str, bytes: usize, operand: &[Register]) {
        let mut offset = 0;
        for register in operand {
            self.zero(&register.address, register.bytes);
            let part = self.offset(from, offset);
            self.copy(&register.address, &part, register.bytes.min(bytes.saturating_sub(offset)));
            offset += register.bytes;
        }
    }

    pub fn read(&mut self, operand: &[Register], ty: &Type) -> String {
        let whole = self.register(ty.stored_bytes().unwrap_or(0));
        self.gather(operand, &whole.address, whole.bytes);
        if let Type::Scalar(_, 1) = ty {
            let byte = self.value(format!("load i8, ptr {}", whole.address));
            return self.value(format!("icmp ne i8 {byte}, 0"));
        }
        self.value(format!("load {ty}, ptr {}, align 1", whole.address))
    }

    /// The pointer for an offset in shared memory.
    pub fn shared_pointer(&mut self, offset: &[Register]) -> Result<Operand, String> {
        let offset = self.read(offset, &Type::Scalar("i32".into(), 32));
        let pointer = self.value(format!("getelementptr i8, ptr {ARENA}, i32 {offset}"));
        Ok(vec![self.holding(&Type::Pointer(0), &pointer)?])
    }

    /// Tells the support library where the lane is, and returns the lane.
    fn arrive(&mut self, effect: Effect) -> String {
        let site = self.tables.site(self.position, self.sites);
        self.sites += 1;
        if effect != Effect::None {
            self.effect = effect;
        }
        self.value(format!("call ptr @lanespec_cc_at({site})"))
    }

    /// Some lanes may skip what came last, so it no longer gathers the wave for certain.
    pub fn mark_conditional(&mut self) {
        if self.effect == Effect::Gathers {
            self.effect = Effect::Unknown;
        }
    }

    pub fn call_library(
        &mut self,
        entry: &Entry,
        operands: &[Operand],
        result: &[Register],
    ) -> Result<(), String> {
        let parameters = entry.function.parameters.iter().zip(operands);
        let arguments = parameters
            .map(|(parameter, operand)| {
                format!("{} {}", parameter.ty, self.read(operand, &parameter.ty))
            })
            .join(", ");
        if entry.effect != Effect::None {
            self.arrive(entry.effect);
        }
        let ty = &entry.function.result;
        let call = format!("call {ty} {}({arguments})", entry.name);
        if *ty == Type::Void {
            self.line(call);
        } else {
            let value = self.value(call);
            let returned = self.holding(ty, &value)?;
            self.scatter(&returned.address, returned.bytes, result);
        }
        Ok(())
    }

    /// Each lane writes its operands straight into the arrays that the emulator takes.
    pub fn call_op(&mut self, bound: &Bound) -> Result<(), String> {
        let Bound { name, instance, arguments, result } = bound;
        let is_wave_op = instance.is_wave_op();
        let (lanes, result_bytes) = (
            if is_wave_op { instance.lanes } else { 1 },
            instance.result.as_ref().map_or(0, |result| result.carrier.bytes()),
        );
        let mut end = if is_wave_op { STAGING_BYTES / 2 } else { result_bytes };
        let (mut staged, mut operands) = (Vec::new(), Vec::new());
        for (param, argument) in instance.params.iter().zip(arguments) {
            match argument {
                Argument::Immediate(value) => operands.push([
                    (OperandKind::Immediate as usize).into(),
                    Field::Number(*value),
                    0.into(),
                ]),
                Argument::Registers(registers) => {
                    let (start, bytes) = (end.next_multiple_of(64), param.carrier().bytes());
                    end = start + lanes * bytes;
                    staged.push((registers, start, bytes));
                    let kind = staged_kind(&param.kind, lanes);
                    operands.push([(kind as usize).into(), start.into(), bytes.into()]);
                }
            }
        }
        if end > STAGING_BYTES || lanes * result_bytes > STAGING_BYTES / 2 {
            return Err(format!("its operands take more than {} bytes", STAGING_BYTES / 2));
        }
        let fields = [0.into(), self.tables.text(name), result_bytes.into()];
        let operands = self.tables.list(operands);
        let call = self.tables.record("global", fields.into_iter().chain(operands));

        let lane = self.arrive(if is_wave_op { Effect::Gathers } else { Effect::None });
        let (staging, index) = if is_wave_op {
            let index = self.offset(&lane, 8);
            (
                self.value(format!("load ptr, ptr {lane}")),
                self.value(format!("load i64, ptr {index}")),
            )
        } else {
            (self.register(end).address, "0".to_owned())
        };
        let slot = |thunk: &mut Self, start: usize, bytes: usize| {
            let first = thunk.offset(&staging, start);
            thunk.value(format!("getelementptr [{bytes} x i8], ptr {first}, i64 {index}"))
        };
        for (registers, start, bytes) in staged {
            let to = slot(self, start, bytes);
            self.gather(registers, &to, bytes);
        }
        self.line(if is_wave_op {
            format!("call void @lanespec_cc_wave_op(ptr {call})")
        } else {
            format!("call void @lanespec_cc_lane_op(ptr {call}, ptr {staging})")
        });
        let from = slot(self, 0, result_bytes);
        self.scatter(&from, result_bytes, result);
        Ok(())
    }

    /// Defines the function, and returns its name. A struct's fields come from one register each.
    pub fn finish(mut self, ty: &Type, result: &[Register]) -> (String, Effect) {
        let returned = match ty {
            Type::Void => String::new(),
            Type::Struct { fields, .. } if fields.len() == result.len() => (fields
                .iter()
                .zip(result)
                .enumerate())
            .fold("poison".to_owned(), |whole, (index, (field, register))| {
                let value = self.read(std::slice::from_ref(register), field);
                self.value(format!("insertvalue {ty} {whole}, {field} {value}, {index}"))
            }),
            _ => self.read(result, ty),
        };
        let (parameters, lines) =
            (self.parameters.join(", "), self.allocas.iter().chain(&self.body).join("\n  "));
        let definition = |name: &str| {
            format!(
                "define internal {ty} {name}({parameters}) alwaysinline {{\n  {lines}\n  ret {ty} {returned}\n}}"
            )
        };
        (self.tables.define(definition), self.effect)
    }
}

/// How the support library should pass on an operand that `lanes` lanes have staged.
fn staged_kind(kind: &ParamKind, lanes: usize) -> OperandKind {
    match kind {
        ParamKind::Register(register) if register.lanes < lanes => OperandKind::Uniform,
        ParamKind::Register(_) => OperandKind::Register,
        ParamKind::Immediate(_) => OperandKind::UniformImmediate,
        ParamKind::Pointer(PointerType { writable: true, .. }) => OperandKind::Destination,
        ParamKind::Pointer(PointerType { per_lane: true, .. }) => OperandKind::SourceInEachLane,
        ParamKind::Pointer(_) => OperandKind::Source,
    }
}
