//! Evaluates the body of an op one element of its result at a time, straight from the registers.

use super::scalar::{self, Frame, Values};
use super::{Argument, CallError, primitive, registers};
use crate::model::graph::{Extent, Function, Mma, Node, NodeId, Prim, Scalar, Ty};
use crate::model::{Body, Form, Instance, Operand, ParamKind, Setting, Shape};
use rustc_hash::FxHashMap;

/// One call of an op, with its immediates and the sizes of its arguments found good.
pub struct Evaluation<'a> {
    pub instance: &'a Instance,
    pub body: &'a Body,
    pub setting: Setting,
    arguments: &'a [Argument],
}

/// Told of each step along K: its function, its inputs and its result.
pub type Observer<'o> = &'o mut dyn FnMut(&Function, &[Values], &Scalar);

impl<'a> Evaluation<'a> {
    /// Checks the count, the kinds and the sizes of the arguments, and the immediates.
    pub fn new(instance: &'a Instance, arguments: &'a [Argument]) -> Result<Self, CallError> {
        let setting = super::setting_of(instance, arguments)?;
        let body = super::body_for(instance, &setting)?;
        Ok(Self { instance, body, setting, arguments })
    }

    /// The meaning of an operand's bits in this call.
    pub fn form(&self, operand: &'a Operand) -> &'a Form {
        operand.forms.get(&self.setting).expect("`body_for` has looked at every table")
    }

    /// Checks what the op assumes of its operands: that copies agree, and each `assume`.
    pub fn check_operands(&self) -> Result<(), CallError> {
        for (param, argument) in self.instance.params.iter().zip(self.arguments) {
            if let (ParamKind::Register(operand), Argument::Register(bytes)) =
                (&param.kind, argument)
            {
                self.check_copies(&param.name, operand, bytes)?;
            }
        }
        for assumption in &self.body.assumptions {
            if self.all(assumption.holds)?.contains(&Scalar::Bool(false)) {
                return Err(CallError::Undefined(assumption.text.clone()));
            }
        }
        Ok(())
    }

    fn check_copies(
        &self,
        name: &str,
        operand: &'a Operand,
        bytes: &[u8],
    ) -> Result<(), CallError> {
        let form = self.form(operand);
        let Some(layout) = form.layout().filter(|layout| !layout.reads_first_copy) else {
            return Ok(());
        };
        for index in 0..form.elements() {
            let first = registers::read(operand, form, bytes, index);
            let differs = |start| registers::read_bits(bytes, start, form.element.bits()) != first;
            if let Some(copy) = registers::bit_positions(operand, form, index).position(differs) {
                let lane = |copy| layout.places(index).nth(copy).map_or(0, |place| place.lane);
                return Err(CallError::CopiesDiffer {
                    operand: name.to_owned(),
                    lanes: [lane(0), lane(copy)],
                });
            }
        }
        Ok(())
    }

    /// The parameters of a per-lane op, as the inputs of its graph.
    pub fn lane_inputs(&self) -> Vec<Values> {
        let count = |index: usize| {
            self.instance.params[index].register().map_or(1, |r| self.form(r).elements())
        };
        let input = |index| (0..count(index)).map(|at| self.input(index, at)).collect();
        (0..self.arguments.len()).map(input).collect()
    }

    /// Every element of a node, in row-major order.
    pub fn all(&self, id: NodeId) -> Result<Values, CallError> {
        match self.body.graph[id].extent {
            Extent::Matrix(shape) => {
                (0..shape.elements()).map(|index| self.element(id, index)).collect()
            }
            _ if self.instance.is_wave_op() => Ok(vec![self.element(id, 0)?]),
            _ => Ok(Frame::new(&self.body.graph, &self.lane_inputs()).get(id).to_vec()),
        }
    }

    /// One element of a node of a wave op.
    pub fn element(&self, id: NodeId, index: usize) -> Result<Scalar, CallError> {
        self.observed_element(id, index, &mut |_, _, _| {})
    }

    /// [`Self::element`], telling `observer` of each step of a matrix product.
    pub fn observed_element(
        &self,
        id: NodeId,
        index: usize,
        observer: Observer,
    ) -> Result<Scalar, CallError> {
        self.visit(id, index, &mut FxHashMap::default(), observer)
    }

    /// `known` holds the nodes already computed for this `index`, so that sharing costs nothing.
    fn visit(
        &self,
        id: NodeId,
        index: usize,
        known: &mut FxHashMap<NodeId, Scalar>,
        observer: Observer,
    ) -> Result<Scalar, CallError> {
        let node = &self.body.graph[id];
        if let Prim::Input(param) = node.prim {
            return Ok(self.input(param, if node.extent == Extent::One { 0 } else { index }));
        }
        if let Some(value) = known.get(&id) {
            return Ok(value.clone());
        }
        let value = match &node.prim {
            Prim::Const(value) => value.clone(),
            Prim::Coordinate(axis) => Scalar::Int(self.shape(id).coordinates(index)[*axis] as i128),
            Prim::Mma(mma) => self.dot(mma, node, self.shape(id).coordinates(index), observer)?,
            Prim::Select => {
                let holds = self.visit(node.args[0], index, known, observer)? == Scalar::Bool(true);
                self.visit(node.args[if holds { 1 } else { 2 }], index, known, observer)?
            }
            Prim::Pick => {
                let position = self.visit(node.args[1], index, known, observer)?.to_bits();
                self.visit(
                    self.body.graph[node.args[0]].args[position as usize],
                    index,
                    known,
                    observer,
                )?
            }
            prim => {
                let args = node.args.iter().map(|arg| self.visit(*arg, index, known, observer));
                let args: Values = args.collect::<Result<_, _>>()?;
                match prim {
                    Prim::Load(pointer) => self.load(*pointer, &args)?,
                    Prim::Call(function) => scalar::call(
                        function,
                        &args.into_iter().map(|arg| vec![arg]).collect::<Vec<_>>(),
                    ),
                    _ => primitive::apply(prim, &args.iter().collect::<Vec<_>>(), &node.ty),
                }
            }
        };
        known.insert(id, value.clone());
        Ok(value)
    }

    fn shape(&self, id: NodeId) -> Shape {
        match self.body.graph[id].extent {
            Extent::Matrix(shape) => shape,
            _ => Shape { blocks: 1, rows: 1, cols: 1 },
        }
    }

    fn input(&self, param: usize, index: usize) -> Scalar {
        match (&self.instance.params[param].kind, &self.arguments[param]) {
            (ParamKind::Register(operand), Argument::Register(bytes)) => {
                let form = self.form(operand);
                Scalar::from_bits(&form.element, registers::read(operand, form, bytes, index))
            }
            _ => Scalar::Int(self.setting[param].into()),
        }
    }

    fn load(&self, pointer: usize, args: &[Scalar]) -> Result<Scalar, CallError> {
        let (start, buffer) = self.locate(pointer, &args[0], args.get(1))?;
        let element = self.instance.params[pointer].carrier().scalar().clone();
        Ok(Scalar::from_bits(&element, registers::read_bits(buffer, start, element.bits())))
    }

    /// The first bit of the element at `offset` from a pointer, and the buffer that holds it.
    pub fn locate(
        &self,
        pointer: usize,
        offset: &Scalar,
        lane: Option<&Scalar>,
    ) -> Result<(usize, &[u8]), CallError> {
        let (Argument::Memory { bytes, lane_offsets }, Scalar::Int(offset)) =
            (&self.arguments[pointer], offset)
        else {
            unreachable!("check types offsets, and `new` has looked at the arguments")
        };
        let param = &self.instance.params[pointer];
        let width = i128::from(param.carrier().scalar().bits());
        let base = lane.map_or(0, |lane| lane_offsets[lane.to_bits() as usize] as i128 * 8);
        let start = offset.saturating_mul(width).saturating_add(base);
        let size = bytes.len() as i128 * 8;
        if start < 0 || start > size - width {
            let (element, elements) = (start.div_euclid(width), size / width);
            return Err(CallError::OutOfBounds { operand: param.name.clone(), element, elements });
        }
        Ok((start as usize, bytes))
    }

    /// One element of a matrix product.
    fn dot(
        &self,
        mma: &Mma,
        node: &Node,
        [block, row, col]: [usize; 3],
        observer: Observer,
    ) -> Result<Scalar, CallError> {
        let at = |arg: usize, row, col| {
            self.element(node.args[arg], self.shape(node.args[arg]).index([block, row, col]))
        };
        let depth = self.shape(node.args[0]).cols;
        let row_of_b = |k: usize| match &mma.sparse {
            Some(rows) => {
                let index = at(3, row, k * self.shape(node.args[3]).cols / depth)?;
                Ok(rows[k][index.to_bits() as usize])
            }
            None => Ok(k),
        };
        let mut total = self.observed_element(
            node.args[2],
            self.shape(node.args[2]).index([block, row, col]),
            observer,
        )?;
        for start in (0..depth).step_by(mma.block) {
            let step = mma.first_step.as_ref().filter(|_| start == 0).unwrap_or(&mma.step);
            let ks = start..depth.min(start + mma.block);
            let mut a: Values = ks.clone().map(|k| at(0, row, k)).collect::<Result<_, _>>()?;
            let mut b: Values = ks.map(|k| at(1, row_of_b(k)?, col)).collect::<Result<_, _>>()?;
            a.resize(mma.block, zero(&step.inputs[0].ty));
            b.resize(mma.block, zero(&step.inputs[1].ty));
            let mut inputs = vec![a, b, vec![total]];
            if let (true, [.., of_a, of_b]) = (mma.scaled, &node.args[..]) {
                let (last, count) = (node.args.len() - 1, self.shape(*of_a).cols);
                debug_assert_eq!(count, self.shape(*of_b).rows);
                let covering = start * count / depth..((start + mma.block) * count).div_ceil(depth);
                inputs.push(
                    covering.clone().map(|q| at(last - 1, row, q)).collect::<Result<_, _>>()?,
                );
                inputs.push(covering.map(|q| at(last, q, col)).collect::<Result<_, _>>()?);
            }
            total = scalar::call(step, &inputs);
            observer(step, &inputs, &total);
        }
        Ok(total)
    }
}

fn zero(ty: &Ty) -> Scalar {
    match ty {
        Ty::Float(float) => Scalar::Float(float.format, 0),
        _ => Scalar::Int(0),
    }
}
