//! Straight-line vector code: calls of the runtime's `Lanes` operations, each made once.

use crate::number::Rounding;
use indexmap::IndexSet;
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

/// The result of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    Accumulator,
    /// Element k of A (side 0) or B (side 1).
    Operand {
        side: usize,
        k: usize,
    },
    /// The exponents of a pair of products.
    Exponents(usize),
    Splat(i32),
    SplatDouble(u64),
    Call(&'static str, Vec<Reg>, Option<Rounding>),
}

#[derive(Default)]
pub struct Program(IndexSet<Instruction>);

impl Program {
    pub fn add(&mut self, instruction: Instruction) -> Reg {
        Reg(self.0.insert_full(instruction).0)
    }

    pub fn call(&mut self, operation: &'static str, args: &[Reg]) -> Reg {
        self.add(Instruction::Call(operation, args.to_vec(), None))
    }

    pub fn splat(&mut self, value: i32) -> Reg {
        self.add(Instruction::Splat(value))
    }

    /// An operation whose second argument is a constant.
    pub fn with(&mut self, operation: &'static str, x: Reg, constant: i32) -> Reg {
        if operation == "add" && constant == 0 {
            return x;
        }
        let constant = self.splat(constant);
        self.call(operation, &[x, constant])
    }

    pub fn join(
        &mut self,
        operation: &'static str,
        regs: impl IntoIterator<Item = Reg>,
    ) -> Option<Reg> {
        regs.into_iter().reduce(|x, y| self.call(operation, &[x, y]))
    }

    /// The statements that compute these two results, then the results. Each value is computed just
    /// before its first use, which keeps few of them alive.
    pub fn block(&self, value: Reg, doubt: Reg) -> TokenStream {
        let (mut names, mut statements) = (vec![None; self.0.len()], Vec::new());
        let [value, doubt] = [value, doubt].map(|reg| self.spell(reg, &mut names, &mut statements));
        quote!(#(#statements)* (#value, #doubt))
    }

    fn spell(
        &self,
        reg: Reg,
        names: &mut [Option<TokenStream>],
        statements: &mut Vec<TokenStream>,
    ) -> TokenStream {
        if let Some(name) = &names[reg.0] {
            return name.clone();
        }
        let index = |index: &usize| Literal::usize_unsuffixed(*index);
        let (operation, args, rounding) = match &self.0[reg.0] {
            Instruction::Accumulator => return quote!(c),
            Instruction::Operand { side, k } => {
                let (side, k) = (format_ident!("{}", ["a", "b"][*side]), index(k));
                return quote!(x.#side(s, #k));
            }
            Instruction::Exponents(pair) => {
                let pair = index(pair);
                return quote!(x.exponents(s, #pair));
            }
            Instruction::Splat(i32::MIN) => return quote!(s.splat(i32::MIN)),
            Instruction::Splat(value) => {
                let value = super::super::names::number((*value).into(), "");
                return quote!(s.splat(#value));
            }
            Instruction::SplatDouble(bits) => {
                let bits = super::super::names::number((*bits).into(), "");
                return quote!(s.splat_f64(#bits));
            }
            Instruction::Call(operation, args, rounding) => {
                (format_ident!("{operation}"), args, rounding)
            }
        };
        let mut args: Vec<_> = args.iter().map(|arg| self.spell(*arg, names, statements)).collect();
        args.extend(rounding.map(|own| format_ident!("{own:?}")).map(|own| quote!(Rounding::#own)));
        let name = format_ident!("v{}", statements.len());
        statements.push(quote!(let #name = s.#operation(#(#args),*);));
        names[reg.0].insert(quote!(#name)).clone()
    }
}
