// Copied by `lanespec gen` from lanespec's runtime. Do not edit.

//! Ops as data, for tools that call them by name.

use super::layout::{read_bits, write_bits};
use super::{Compute, Element, Error, Layout, Matrix, Place, Stored};
use bytemuck::Pod;

/// A chip, with its ops.
#[derive(Debug)]
pub struct Target {
    /// Its name, as `-mcpu` takes it.
    pub name: &'static str,
    pub(crate) families: &'static [&'static [&'static [&'static Op]]],
}

/// An op on a chip.
#[derive(Debug)]
#[non_exhaustive]
pub struct Op {
    /// Its name in the spec.
    pub name: &'static str,
    /// The names of its builtin, intrinsics and instructions.
    pub aliases: &'static [&'static str],
    /// The size of the wave that it needs.
    pub lanes: usize,
    /// In the builtin's order.
    pub params: &'static [Param],
    /// Missing for a store.
    pub result: Option<&'static Operand>,
    /// What its arithmetic rests on.
    pub evidence: Evidence,
    /// What its layouts rest on.
    pub layout_evidence: Evidence,
    pub(crate) body: Body,
}

/// How well something is known, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// A signature only.
    None,
    /// A stated guess.
    Assumed,
    /// Follows the vendor's text.
    Manual,
    /// Matches a published model.
    Model,
    /// Matches measured vectors.
    Hardware,
}

/// A parameter of an op.
#[derive(Debug)]
#[non_exhaustive]
pub struct Param {
    /// Its name in the spec.
    pub name: &'static str,
    /// What it takes.
    pub kind: Kind,
}

/// What a parameter takes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Kind {
    /// An [`Arg::Register`].
    Register(&'static Operand),
    /// An [`Arg::Immediate`].
    Immediate {
        /// The lowest value that can be encoded.
        min: i64,
        /// The highest.
        max: i64,
    },
    /// An [`Arg::Memory`] that holds these elements.
    Pointer(Element),
    /// An [`Arg::MemoryMut`].
    MutPointer(Element),
    /// An [`Arg::LaneMemory`].
    LanePointer(Element),
}

/// A value in registers.
#[derive(Debug)]
#[non_exhaustive]
pub struct Operand {
    /// How many lanes pass one: the wave for a matrix with a layout, else 1.
    pub lanes: usize,
    /// The size of what one lane passes.
    pub lane_bytes: usize,
    /// The type of the scalars in which the builtin takes it.
    pub carrier: Element,
    pub(crate) forms: Table<Form>,
}

/// What an operand's bits mean.
#[derive(Debug)]
#[non_exhaustive]
pub struct Form {
    /// The type of each element.
    pub element: Element,
    /// How many there are.
    pub count: usize,
    /// Where they lie, for a matrix. Otherwise they lie in order.
    pub layout: Option<&'static Layout>,
}

/// An entry, or the assumption that rules it out, for each combination of some immediates.
#[derive(Debug)]
pub struct Table<T: 'static> {
    /// Their positions among the parameters. The last varies fastest.
    pub selectors: &'static [usize],
    pub entries: &'static [Result<T, &'static str>],
}

#[derive(Debug)]
pub enum Body {
    None,
    Lane(fn(&[Arg], &mut [u8]) -> Result<(), Error>),
    /// With the parameter whose bits fill the slots that the result leaves out.
    Wave(Table<Compute>, Option<usize>),
}

/// What a caller passes for one parameter.
#[derive(Debug)]
#[non_exhaustive]
pub enum Arg<'a> {
    /// Little-endian bytes: lane 0's, then lane 1's, and so on.
    Register(&'a [u8]),
    /// The number that the builtin takes.
    Immediate(i64),
    /// A buffer, from the pointer on.
    Memory(&'a [u8]),
    /// A buffer to store to.
    MemoryMut(&'a mut [u8]),
    /// A buffer, and the byte of it at which each lane points.
    LaneMemory(&'a [u8], &'a [usize]),
}

impl<'a> Arg<'a> {
    /// The registers that `value` is the contents of.
    #[inline]
    pub fn register<R: Pod>(value: &'a R) -> Self {
        Self::Register(bytemuck::bytes_of(value))
    }

    /// A buffer of these elements.
    #[inline]
    pub fn memory<E: Pod>(elements: &'a [E]) -> Self {
        Self::Memory(bytemuck::cast_slice(elements))
    }

    /// A buffer of these elements, to store to.
    #[inline]
    pub fn memory_mut<E: Pod>(elements: &'a mut [E]) -> Self {
        Self::MemoryMut(bytemuck::cast_slice_mut(elements))
    }

    /// A buffer of these elements, and the byte of it at which each lane points.
    #[inline]
    pub fn lane_memory<E: Pod>(elements: &'a [E], offsets: &'a [usize]) -> Self {
        Self::LaneMemory(bytemuck::cast_slice(elements), offsets)
    }

    /// Its bytes. An immediate has none.
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Self::Register(bytes) | Self::Memory(bytes) | Self::LaneMemory(bytes, _) => bytes,
            Self::MemoryMut(bytes) => bytes,
            Self::Immediate(_) => &[],
        }
    }

    #[inline]
    pub(crate) fn read<R: Pod>(&self) -> R {
        bytemuck::pod_read_unaligned(self.bytes())
    }

    #[inline]
    pub(crate) fn code(&self) -> i64 {
        if let Self::Immediate(code) = self { *code } else { 0 }
    }
}

impl Target {
    /// Its ops.
    pub fn ops(&self) -> impl Iterator<Item = &'static Op> + use<> {
        self.families
            .iter()
            .flat_map(|family| family.iter())
            .flat_map(|group| group.iter().copied())
    }

    /// The op of this name, or the one op whose builtin, intrinsic or instruction has it.
    pub fn find(&self, name: &str) -> Result<&'static Op, Error> {
        let is_alias = |op: &&Op| op.aliases.iter().any(|alias| alias.eq_ignore_ascii_case(name));
        let own = self.ops().find(|op| op.name.eq_ignore_ascii_case(name));
        match own.map_or_else(|| self.ops().filter(is_alias).collect(), |op| vec![op])[..] {
            [op] => Ok(op),
            [] => Err(Error::NotFound(format!("{} has no op `{name}`", self.name))),
            ref several => {
                let names: Vec<_> = several.iter().map(|op| op.name).collect();
                Err(Error::NotFound(format!(
                    "`{name}` names several ops on {}: use one of {}",
                    self.name,
                    names.join(", ")
                )))
            }
        }
    }
}

impl<T> Table<T> {
    /// One entry, whatever the immediates.
    pub const fn fixed(entries: &'static [Result<T, &'static str>; 1]) -> Self {
        Self { selectors: &[], entries }
    }

    /// The entry for immediates that are in range.
    #[inline]
    pub fn get(&self, op: &Op, code: impl Fn(usize) -> i64) -> Result<&'static T, Error> {
        let index = self.selectors.iter().fold(0, |index, param| match op.params[*param].kind {
            Kind::Immediate { min, max } => index * (max - min + 1) + code(*param) - min,
            _ => index,
        });
        self.entries[index as usize].as_ref().map_err(|assumption| Error::Undefined { assumption })
    }
}

impl Form {
    pub(crate) const fn vector(element: Element, count: usize) -> Self {
        Self { element, count, layout: None }
    }

    pub(crate) const fn matrix(element: Element, layout: &'static Layout) -> Self {
        Self { element, count: layout.shape.elements(), layout: Some(layout) }
    }
}

impl Param {
    pub(crate) const fn register(name: &'static str, operand: &'static Operand) -> Self {
        Self { name, kind: Kind::Register(operand) }
    }

    pub(crate) const fn immediate(name: &'static str, min: i64, max: i64) -> Self {
        Self { name, kind: Kind::Immediate { min, max } }
    }
}

impl Operand {
    /// Its size over all lanes.
    pub const fn bytes(&self) -> usize {
        self.lanes * self.lane_bytes
    }
}

impl Op {
    /// Whether a whole wave takes part in one call. Otherwise each lane makes its own.
    pub fn is_wave_op(&self) -> bool {
        let registers = self.params.iter().filter_map(|param| {
            if let Kind::Register(own) = param.kind { Some(own) } else { None }
        });
        registers
            .chain(self.result)
            .any(|operand| operand.forms.entries.iter().flatten().any(|form| form.layout.is_some()))
    }

    /// Calls the op with one argument for each parameter. `out` has the result's size, which is 0
    /// for a store. Bits of the result that the op leaves undefined become zeros.
    pub fn call(&self, args: &mut [Arg], out: &mut [u8]) -> Result<(), Error> {
        self.check_arguments(args, out.len())?;
        match &self.body {
            Body::None => Err(Error::NoSemantics),
            Body::Lane(body) => body(args, out),
            Body::Wave(bodies, keep) => super::wave::call(self, bodies, *keep, args, out),
        }
    }

    /// [`Self::call`], for the typed functions.
    #[inline]
    pub(crate) fn typed<R: Pod>(&self, args: &mut [Arg]) -> Result<R, Error> {
        let mut out = R::zeroed();
        self.call(args, bytemuck::bytes_of_mut(&mut out))?;
        Ok(out)
    }

    fn check_arguments(&self, args: &[Arg], out_bytes: usize) -> Result<(), Error> {
        let mismatch = |cause: String| Err(Error::Mismatch(format!("{} {cause}", self.name)));
        if args.len() != self.params.len() {
            return mismatch(format!("takes {} arguments, not {}", self.params.len(), args.len()));
        }
        for (Param { name, kind }, arg) in self.params.iter().zip(args) {
            match (kind, arg) {
                (Kind::Immediate { min, max }, Arg::Immediate(value)) => {
                    super::in_range(name, *value, *min, *max)?
                }
                (Kind::Register(operand), Arg::Register(bytes))
                    if bytes.len() == operand.bytes() => {}
                (Kind::Pointer(_), Arg::Memory(_) | Arg::MemoryMut(_))
                | (Kind::MutPointer(_), Arg::MemoryMut(_)) => {}
                (Kind::LanePointer(_), Arg::LaneMemory(_, offsets))
                    if offsets.len() == self.lanes => {}
                (Kind::Register(operand), _) => {
                    return mismatch(format!(
                        "takes {} bytes of registers for `{name}`",
                        operand.bytes()
                    ));
                }
                (Kind::Immediate { .. }, _) => {
                    return mismatch(format!("takes an immediate for `{name}`"));
                }
                (Kind::LanePointer(_), _) => {
                    return mismatch(format!(
                        "takes a buffer and {} offsets for `{name}`",
                        self.lanes
                    ));
                }
                (Kind::Pointer(_), _) => return mismatch(format!("takes a buffer for `{name}`")),
                (Kind::MutPointer(_), _) => {
                    return mismatch(format!("takes a writable buffer for `{name}`"));
                }
            }
        }
        match self.result.map_or(0, Operand::bytes) {
            bytes if bytes == out_bytes => Ok(()),
            bytes => mismatch(format!("gives {bytes} bytes, not {out_bytes}")),
        }
    }

    /// The position of the parameter of this name.
    pub fn param(&self, name: &str) -> Option<usize> {
        self.params.iter().position(|param| param.name.eq_ignore_ascii_case(name))
    }

    /// A code for each parameter: that of `immediates` if it is named there, else the lowest.
    pub fn setting(&self, immediates: &[(&str, i64)]) -> Result<Vec<i64>, Error> {
        let lowest =
            |param: &Param| if let Kind::Immediate { min, .. } = param.kind { min } else { 0 };
        let mut setting: Vec<_> = self.params.iter().map(lowest).collect();
        for (name, value) in immediates {
            match self.param(name).map(|index| (index, &self.params[index])) {
                Some((index, Param { name, kind: Kind::Immediate { min, max } })) => {
                    super::in_range(name, *value, *min, *max)?;
                    setting[index] = *value;
                }
                _ => {
                    return Err(Error::NotFound(format!(
                        "{} has no immediate `{name}`",
                        self.name
                    )));
                }
            }
        }
        Ok(setting)
    }

    /// An operand and what its bits mean under these immediates. `"d"` and `"out"` name the result.
    pub fn operand(
        &self,
        name: &str,
        immediates: &[(&str, i64)],
    ) -> Result<(&'static Operand, &'static Form), Error> {
        let operand = match self.param(name).map(|index| self.params[index].kind) {
            Some(Kind::Register(operand)) => Some(operand),
            _ => self
                .result
                .filter(|_| ["d", "out"].iter().any(|own| own.eq_ignore_ascii_case(name))),
        };
        let operand = operand.ok_or_else(|| {
            Error::NotFound(format!("{} has no operand `{name}` in registers", self.name))
        })?;
        let setting = self.setting(immediates)?;
        Ok((operand, operand.forms.get(self, |param| setting[param])?))
    }

    /// Every place that holds an element of a matrix operand, copies included.
    pub fn places(&self, operand: &str, immediates: &[(&str, i64)]) -> Result<Vec<Place>, Error> {
        let (own, form) = self.operand(operand, immediates)?;
        let layout = form.layout.ok_or_else(|| {
            Error::Mismatch(format!("`{operand}` of {} is not a matrix", self.name))
        })?;
        Ok(layout.places(own.lane_bytes))
    }

    /// Deals an operand's elements, given row by row, into registers of the type that the op's
    /// function takes.
    pub fn pack<R: Pod, E: Stored>(
        &self,
        operand: &str,
        elements: &[E],
        immediates: &[(&str, i64)],
    ) -> Result<R, Error> {
        let mut registers = R::zeroed();
        self.pack_into(operand, elements, immediates, bytemuck::bytes_of_mut(&mut registers))?;
        Ok(registers)
    }

    /// [`Self::pack`] into bytes. Bits that hold no element are left as they are.
    pub fn pack_into<E: Stored>(
        &self,
        operand: &str,
        elements: &[E],
        immediates: &[(&str, i64)],
        registers: &mut [u8],
    ) -> Result<(), Error> {
        let form = self.fitting_form::<E>(operand, immediates, registers.len())?;
        if elements.len() != form.count {
            return Err(Error::Mismatch(format!(
                "`{operand}` of {} has {} elements, not {}",
                self.name,
                form.count,
                elements.len()
            )));
        }
        let (width, bits) = (form.element.bits(), |index: usize| {
            super::field(&elements[index], 0, form.element.bits())
        });
        match form.layout {
            Some(layout) => layout.scatter(
                &Matrix::build(layout.shape, width, |at| Ok(bits(at.index)))?,
                width,
                registers,
            ),
            None => (0..form.count).for_each(|index| {
                write_bits(registers, index * width as usize, width, bits(index))
            }),
        }
        Ok(())
    }

    /// The elements that an operand's registers hold, row by row.
    pub fn unpack<E: Stored, R: Pod>(
        &self,
        operand: &str,
        registers: &[R],
        immediates: &[(&str, i64)],
    ) -> Result<Vec<E>, Error> {
        let registers: &[u8] = bytemuck::cast_slice(registers);
        let form = self.fitting_form::<E>(operand, immediates, registers.len())?;
        let (width, mut matrix) = (form.element.bits(), Matrix::default());
        form.layout.inspect(|layout| layout.gather(registers, width, &mut matrix));
        let element = |index: usize| {
            let bits = if form.layout.is_some() {
                matrix.get(index)
            } else {
                read_bits(registers, index * width as usize, width)
            };
            let bits = if let Element::Signed(_) = E::ELEMENT {
                super::signed(bits, width) as u64
            } else {
                bits
            };
            super::register(&[bits], E::ELEMENT.bytes() as u32 * 8)
        };
        Ok((0..form.count).map(element).collect())
    }

    fn fitting_form<E: Stored>(
        &self,
        name: &str,
        immediates: &[(&str, i64)],
        bytes: usize,
    ) -> Result<&'static Form, Error> {
        let (operand, form) = self.operand(name, immediates)?;
        let cause = match form.element {
            element if !element.accepts(E::ELEMENT) => {
                format!("holds {element}, not {}", E::ELEMENT)
            }
            _ if bytes != operand.bytes() => {
                format!("takes {} bytes of registers, not {bytes}", operand.bytes())
            }
            _ => return Ok(form),
        };
        Err(Error::Mismatch(format!("`{name}` of {} {cause}", self.name)))
    }
}

/// The target of this name, in any letter case.
pub fn find_target(
    targets: &'static [&'static Target],
    name: &str,
) -> Result<&'static Target, Error> {
    targets.iter().copied().find(|target| target.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        let known: Vec<_> = targets.iter().map(|target| target.name).collect();
        Error::NotFound(format!("this build has no target `{name}`; it has {}", known.join(", ")))
    })
}
