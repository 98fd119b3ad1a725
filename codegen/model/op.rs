//! Ops: their operands, their meaning and where they came from.

use super::graph::{Graph, Mma, NodeId, Prim};
use super::{Layout, PointerType, Rating, ScalarType, Setting, Spelling, Table, Target, Type};
use crate::source::Span;
use itertools::Itertools;
use std::ops::Range;
use std::sync::Arc;

/// One member of a family.
#[derive(Debug)]
pub struct Op {
    pub name: String,
    pub doc: String,
    pub origin: Origin,
    /// In the order of the `on` clause. Targets that behave alike share an [`Instance`].
    pub instances: Vec<(Arc<Target>, Arc<Instance>)>,
}

/// Where an op was written.
#[derive(Clone, Debug)]
pub struct Origin {
    /// The file's path below the spec folder, for generated files to cite.
    pub file: String,
    /// The file's path for messages.
    pub path: String,
    pub line: usize,
    /// The whole declaration, its `for`s included.
    pub span: Span,
    /// The name as written, with its `{splices}`.
    pub template: String,
    /// The values of the family's variables, as written.
    pub bindings: Vec<(String, String)>,
}

/// An op on one or more targets.
#[derive(Debug)]
pub struct Instance {
    /// The size of the wave that it needs.
    pub lanes: usize,
    pub params: Vec<Param>,
    pub result: Option<Operand>,
    /// Missing for a signature only.
    pub semantics: Option<Table<Body>>,
    /// The clauses that give the meaning, as written.
    pub semantics_text: String,
    /// The parameter whose bits fill the slots that the result's layout leaves out.
    pub keep: Option<usize>,
    pub evidence: Rating,
    /// For an op with no layout, the same as `evidence`: its meaning says where the bits go.
    pub layout_evidence: Rating,
    pub spelling: Spelling,
    pub examples: Vec<Example>,
}

#[derive(Debug)]
pub struct Param {
    pub name: String,
    pub doc: String,
    pub kind: ParamKind,
}

#[derive(Debug)]
pub enum ParamKind {
    Register(Operand),
    Pointer(PointerType),
    Immediate(Immediate),
}

#[derive(Clone, Debug)]
pub struct Immediate {
    /// What can be encoded. `assume` narrows this to what has a known meaning.
    pub range: Range<i64>,
    /// The type in which it is passed.
    pub carrier: ScalarType,
    /// What each value stands for, if the spec gives a list.
    pub labels: Vec<String>,
    /// Whether LLVM takes it as an ordinary operand, which need not be a constant but must be the
    /// same in every lane. It is then in a register, and is no `immarg`.
    pub in_register: bool,
}

/// A value in registers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// What one lane passes.
    pub carrier: Type,
    /// How many lanes pass one: the wave for a matrix with a layout, else 1.
    pub lanes: usize,
    /// What the bits mean.
    pub forms: Table<Form>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    pub element: ScalarType,
    pub arrangement: Arrangement,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Arrangement {
    /// One element, in the lowest bits.
    Scalar,
    /// So many elements, the first in the lowest bits.
    Vector(usize),
    Matrix(Arc<Layout>),
}

/// What an op computes under some settings of its immediates. `Input(i)` is parameter `i`.
#[derive(Debug)]
pub struct Body {
    pub graph: Graph,
    pub assumptions: Vec<Assumption>,
    pub result: Option<NodeId>,
    pub write: Option<Write>,
}

/// A condition without which the op has no known meaning. On a matrix, it holds for each element.
#[derive(Debug)]
pub struct Assumption {
    pub holds: NodeId,
    pub text: String,
}

/// Stores each element of `value` at its `offset`, which counts elements.
#[derive(Debug)]
pub struct Write {
    pub pointer: usize,
    pub offset: NodeId,
    pub value: NodeId,
}

/// A call with its right result.
#[derive(Debug)]
pub struct Example {
    pub span: Span,
    pub text: String,
    pub setting: Setting,
    /// By parameter. What is not given is zero.
    pub arguments: Vec<Elements>,
    /// The result, or the buffer after a store.
    pub expected: Elements,
}

/// Bit patterns for the elements of an operand.
#[derive(Clone, Debug)]
pub enum Elements {
    All(u64),
    /// The first elements, in row-major order.
    Leading(Vec<u64>),
}

impl Op {
    /// The op on the chip of this name.
    pub fn on(&self, target: &str) -> Option<&Arc<Instance>> {
        self.instances.iter().find(|(own, _)| own.name == target).map(|(_, instance)| instance)
    }

    /// Each distinct instance, with the targets that share it.
    pub fn behaviours(&self) -> Vec<(&Arc<Instance>, Vec<&Arc<Target>>)> {
        let distinct = self.instances.iter().map(|pair| &pair.1).unique_by(|own| Arc::as_ptr(own));
        let sharing = |instance| {
            let same = self.instances.iter().filter(|pair| Arc::ptr_eq(&pair.1, instance));
            (instance, same.map(|pair| &pair.0).collect())
        };
        distinct.map(sharing).collect()
    }
}

impl Origin {
    /// `name_{M} with M = 16`, or nothing for an op that is not one of a family.
    pub fn member(&self) -> Option<String> {
        let bindings =
            self.bindings.iter().map(|(name, value)| format!("{name} = {value}")).join(", ");
        (!bindings.is_empty()).then(|| format!("{} with {bindings}", self.template))
    }
}

impl Instance {
    /// Whether a whole wave takes part in one call. Otherwise each lane makes its own.
    pub fn is_wave_op(&self) -> bool {
        self.operands().any(|operand| operand.forms.first().layout().is_some())
    }

    /// The immediates, with their positions among the parameters.
    pub fn immediates(&self) -> impl Iterator<Item = (usize, &Param, &Immediate)> {
        let all = self.params.iter().enumerate();
        all.filter_map(|(index, param)| Some((index, param, param.immediate()?)))
    }

    /// The immediates that `name` fixes by being that of one intrinsic or instruction among several:
    /// the position of each, and the values that it has under that name, the usual one first.
    pub fn spelt_by(&self, name: &str) -> Vec<(usize, Vec<i64>)> {
        let (mut spelt, others): (Vec<_>, Vec<_>) = self.spelling.cases.iter().partition(|case| {
            let intrinsic = case.intrinsic.iter().map(|own| &own.name);
            let mut names = intrinsic.chain(case.instructions.iter().map(|own| &own.mnemonic));
            names.any(|own| own.eq_ignore_ascii_case(name))
        });
        spelt.sort_by_key(|case| &case.setting);
        // It is fixed if a change to it alone leads to another name.
        let is_fixed = |index: &usize| {
            spelt.iter().cartesian_product(&others).any(|(case, other)| {
                let mut pairs = case.setting.iter().zip(&other.setting).enumerate();
                pairs.all(|(at, (own, other))| (own != other) == (at == *index))
            })
        };
        let values = |index: usize| spelt.iter().map(|case| case.setting[index]).unique().collect();
        let fixed = self.immediates().map(|own| own.0).filter(is_fixed);
        fixed.map(|index| (index, values(index))).collect()
    }

    /// What it computes under each setting that has a meaning of its own.
    pub fn bodies(&self) -> impl Iterator<Item = &Body> {
        self.semantics.iter().flat_map(Table::defined)
    }

    /// The matrix products of all its bodies.
    pub fn products(&self) -> impl Iterator<Item = &Mma> {
        self.bodies().flat_map(Body::products)
    }

    /// The parameters in registers, then the result.
    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        self.params.iter().filter_map(Param::register).chain(&self.result)
    }

    /// The lowest setting that picks entry `index` of one of its tables.
    pub fn setting_for<T>(&self, table: &Table<T>, index: usize) -> Setting {
        let mut setting = self.lowest_setting();
        for (selector, code) in table.selectors.iter().zip(table.selector_values(index)) {
            setting[selector.0] = code;
        }
        setting
    }

    /// Every immediate at the lowest value that can be encoded.
    pub fn lowest_setting(&self) -> Setting {
        self.params.iter().map(|param| param.immediate().map_or(0, |imm| imm.range.start)).collect()
    }

    /// The position of the parameter of this name, in any letter case.
    pub fn param(&self, name: &str) -> Option<usize> {
        let position =
            |same: fn(&str, &str) -> bool| self.params.iter().position(|p| same(&p.name, name));
        position(str::eq).or_else(|| position(str::eq_ignore_ascii_case))
    }
}

impl Body {
    /// For a product with a sparse A: by stored column, then by index value, the dense column.
    pub fn sparse_rows(&self) -> Option<&[Vec<usize>]> {
        self.products().find_map(|mma| mma.sparse.as_deref())
    }

    pub fn products(&self) -> impl Iterator<Item = &Mma> {
        self.graph.nodes.iter().filter_map(|node| match &node.prim {
            Prim::Mma(mma) => Some(&**mma),
            _ => None,
        })
    }
}

impl Param {
    pub fn register(&self) -> Option<&Operand> {
        match &self.kind {
            ParamKind::Register(operand) => Some(operand),
            _ => None,
        }
    }

    pub fn immediate(&self) -> Option<&Immediate> {
        match &self.kind {
            ParamKind::Immediate(immediate) => Some(immediate),
            _ => None,
        }
    }

    /// Whether LLVM wants a constant for it.
    pub fn is_constant(&self) -> bool {
        self.immediate().is_some_and(|immediate| !immediate.in_register)
    }

    /// The type in which one lane passes it.
    pub fn carrier(&self) -> Type {
        match &self.kind {
            ParamKind::Register(operand) => operand.carrier.clone(),
            ParamKind::Pointer(pointer) => Type::Pointer(pointer.clone()),
            ParamKind::Immediate(immediate) => Type::Scalar(immediate.carrier.clone()),
        }
    }
}

impl Immediate {
    /// The first value past the range, if the carrier can pass it.
    pub fn beyond(&self) -> Option<i64> {
        let fits =
            matches!(self.carrier, ScalarType::Int(int) if i128::from(self.range.end) <= int.max());
        fits.then_some(self.range.end)
    }
}

impl Operand {
    /// The size of the operand over all its lanes.
    pub fn bytes(&self) -> usize {
        self.lanes * self.carrier.bytes()
    }
}

impl Form {
    pub fn layout(&self) -> Option<&Arc<Layout>> {
        match &self.arrangement {
            Arrangement::Matrix(layout) => Some(layout),
            _ => None,
        }
    }

    pub fn elements(&self) -> usize {
        match &self.arrangement {
            Arrangement::Scalar => 1,
            Arrangement::Vector(count) => *count,
            Arrangement::Matrix(layout) => layout.shape.elements(),
        }
    }
}

impl std::fmt::Display for Form {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.arrangement {
            Arrangement::Scalar => self.element.fmt(f),
            Arrangement::Vector(count) => write!(f, "<{count} x {}>", self.element),
            Arrangement::Matrix(layout) => write!(f, "{}{}", self.element, layout.shape),
        }
    }
}
