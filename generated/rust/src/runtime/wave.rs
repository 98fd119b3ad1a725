// Copied by `lanespec gen` from lanespec's runtime. Do not edit.

//! One call of an op that a whole wave makes: registers to matrices, the computation, and back.

use super::layout::{read_bits, write_bits};
use super::{Arg, Error, Kind, Matrix, Op, Table, keep_spare, take_spare};
use std::cell::Cell;

/// What a wave op computes, on matrices of any size.
#[derive(Clone, Copy, Debug)]
pub struct Compute {
    /// Takes a matrix at the position of each matrix parameter. A store gives an empty one.
    pub run: fn(&[Matrix], &mut Call) -> Result<Matrix, Error>,
    pub chaining: Chaining,
}

/// How calls of an op make up a larger product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chaining {
    /// They do not.
    None,
    /// Each call takes the op's own K, because it changes C on the way in or D on the way out.
    CallByCall,
    /// One call may take any multiple of the op's K.
    AnyDepth,
}

/// The arguments of a call that are not matrices.
pub struct Call<'a, 'b> {
    pub op: &'a Op,
    pub args: &'a mut [Arg<'b>],
}

thread_local! {
    /// Kept between calls, so that a call allocates little.
    static OPERANDS: Cell<Vec<Matrix>> = const { Cell::new(Vec::new()) };
}

pub fn call(
    op: &Op,
    bodies: &Table<Compute>,
    keep: Option<usize>,
    args: &mut [Arg],
    out: &mut [u8],
) -> Result<(), Error> {
    let compute = bodies.get(op, |param| args[param].code())?;
    let mut matrices = take_spare(&OPERANDS);
    if matrices.len() < args.len() {
        matrices.resize_with(args.len(), Matrix::default);
    }
    for ((param, arg), matrix) in op.params.iter().zip(&*args).zip(&mut matrices) {
        let Kind::Register(operand) = param.kind else { continue };
        let form = operand.forms.get(op, |param| args[param].code())?;
        let Some(layout) = form.layout else { continue };
        layout.gather(arg.bytes(), form.element.bits(), matrix);
        if let Some(positions) = layout.disagreement(arg.bytes(), form.element.bits(), matrix) {
            return Err(Error::CopiesDiffer {
                operand: param.name,
                lanes: positions.map(|at| at / (8 * operand.lane_bytes)),
            });
        }
    }
    let form =
        op.result.map(|operand| operand.forms.get(op, |param| args[param].code())).transpose()?;
    let result = (compute.run)(&matrices, &mut Call { op, args })?;
    keep_spare(&OPERANDS, matrices);
    match keep {
        Some(param) => out.copy_from_slice(args[param].bytes()),
        None => out.fill(0),
    }
    match form.map(|form| (form.layout, form.element.bits())) {
        Some((Some(layout), width)) => layout.scatter(&result, width, out),
        Some((None, width)) => write_bits(out, 0, width, result.get(0)),
        None => {}
    }
    Ok(())
}

impl Call<'_, '_> {
    /// The code of an immediate.
    #[inline]
    pub fn immediate(&self, param: usize) -> i64 {
        self.args[param].code()
    }

    /// A value that the whole wave shares.
    #[inline]
    pub fn uniform(&self, param: usize, width: u32) -> u64 {
        read_bits(self.args[param].bytes(), 0, width)
    }

    /// The first bit of the element at `offset` from where `lane` points.
    #[inline(always)]
    fn locate(&self, param: usize, lane: usize, offset: i128, width: u32) -> Result<usize, Error> {
        let (size, base) = match &self.args[param] {
            Arg::LaneMemory(bytes, offsets) => (bytes.len(), offsets[lane]),
            other => (other.bytes().len(), 0),
        };
        let start = i128::from(offset.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
            * i128::from(width)
            + base as i128 * 8;
        if start < 0 || start + i128::from(width) > size as i128 * 8 {
            let (operand, element) = (self.op.params[param].name, start.div_euclid(width.into()));
            return Err(Error::OutOfBounds {
                operand,
                element,
                elements: size * 8 / width as usize,
            });
        }
        Ok(start as usize)
    }

    #[inline(always)]
    pub fn load(&self, param: usize, lane: usize, offset: i128, width: u32) -> Result<u64, Error> {
        Ok(read_bits(self.args[param].bytes(), self.locate(param, lane, offset, width)?, width))
    }

    /// Stores each value at its offset, which is an `i64`; or nothing, if one is out of bounds.
    pub fn store(
        &mut self,
        param: usize,
        offsets: &Matrix,
        values: &Matrix,
        width: u32,
    ) -> Result<(), Error> {
        let locate = |index| self.locate(param, 0, (offsets.get(index) as i64).into(), width);
        let starts: Vec<usize> =
            (0..offsets.shape.elements()).map(locate).collect::<Result<_, _>>()?;
        if let Arg::MemoryMut(bytes) = &mut self.args[param] {
            starts
                .into_iter()
                .enumerate()
                .for_each(|(index, start)| write_bits(bytes, start, width, values.get(index)));
        }
        Ok(())
    }
}
