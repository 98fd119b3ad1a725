//! The computation of an op on matrices: a function of whole matrices, of any size.

use super::block::Block;
use super::expression::{Code, Form, from_bits, int_type, to_bits};
use super::module::{Module, OWN_LOCALS, mentions};
use super::names::{Names, count, snake};
use crate::model::graph::{Extent, Mma, NodeId, Prim, Ty};
use crate::model::{Body, Instance, Shape};
use itertools::Itertools;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// How many bits of each element a matrix keeps. With `is_declared`, an integer's interval is that
/// of a type, and its width is that type's.
pub fn stored_bits(ty: &Ty, is_declared: bool) -> u32 {
    match ty {
        Ty::Float(float) => float.format.bits,
        Ty::Int(range) if is_declared => (range.hi - range.lo).count_ones(),
        Ty::Int(_) => 32,
        _ => 1,
    }
}

struct Writer<'a, 'm> {
    module: &'a mut Module<'m>,
    instance: &'a Instance,
    body: &'a Body,
    names: Names,
    statements: Vec<TokenStream>,
    /// The nodes that are whole matrices by now: a reference to each, and its elements' width.
    matrices: Vec<Option<(Ident, u32)>>,
}

/// An `rt::Compute`.
pub fn compute(module: &mut Module, instance: &Instance, body: &Body) -> TokenStream {
    let matrices = vec![None; body.graph.nodes.len()];
    let mut writer = Writer {
        module,
        instance,
        body,
        names: Names::without(&OWN_LOCALS),
        statements: Vec::new(),
        matrices,
    };
    let result = writer.run();
    let statements = &writer.statements;
    let code = quote!(#(#statements)* #result);
    let [matrices, call] = ["matrices", "call"]
        .map(|name| format_ident!("{}", if mentions(&code, name) { name } else { "_" }));
    let rest = quote!((#matrices: &[Matrix], #call: &mut Call) -> Result<Matrix, Error> { #code });
    let function = module.item("", quote!(fn), "compute", rest);
    let chaining = format_ident!("{}", chaining(instance, body));
    quote!(Compute { run: #function, chaining: Chaining::#chaining })
}

fn chaining(instance: &Instance, body: &Body) -> &'static str {
    let nodes = &body.graph.nodes;
    let products = nodes.iter().enumerate().filter_map(|(id, node)| {
        if let Prim::Mma(mma) = &node.prim { Some((id, node, mma)) } else { None }
    });
    let (Ok((id, node, mma)), Some(result)) = (products.exactly_one(), body.result) else {
        return "None";
    };
    let reads_only = |arg: usize, name: &str| {
        let matrices = body
            .graph
            .inputs_of(node.args[arg])
            .into_iter()
            .filter(|input| instance.params[*input].immediate().is_none());
        matrices.eq(instance.param(name))
    };
    let is_placed =
        nodes.iter().any(|node| matches!(node.prim, Prim::Coordinate(_) | Prim::Load(_)));
    let Extent::Matrix(shape) = nodes[node.args[0]].extent else { return "None" };
    match nodes[node.args[2]].prim {
        _ if is_placed
            || mma.sparse.is_some()
            || body.write.is_some()
            || !(reads_only(0, "a") && reads_only(1, "b")) =>
        {
            "None"
        }
        Prim::Input(c)
            if Some(c) == instance.param("c")
                && id == result
                && !mma.scaled
                && mma.first_step.is_none()
                && shape.cols % mma.block == 0 =>
        {
            "AnyDepth"
        }
        _ => "CallByCall",
    }
}

impl Writer<'_, '_> {
    fn run(&mut self) -> TokenStream {
        let (body, graph) = (self.body, &self.body.graph);
        for (id, node) in graph.nodes.iter().enumerate() {
            if let (Prim::Input(param), Extent::Matrix(_)) = (&node.prim, node.extent) {
                let (name, param) = (
                    self.names.fresh(&snake(&self.instance.params[*param].name), "_"),
                    count(*param),
                );
                self.statements.push(quote!(let #name = &matrices[#param];));
                self.matrices[id] = Some((name, stored_bits(&node.ty, true)));
            }
        }
        for assumption in &body.assumptions {
            let ((shape, lets, holds), text) = (self.element(assumption.holds), &assumption.text);
            let holds = &holds.tokens;
            let at = position(&quote!(#lets #holds));
            self.statements.push(match graph[assumption.holds].extent {
                Extent::One if lets.is_empty() => quote!(rt::assume(#holds, #text)?;),
                Extent::One => quote!(rt::assume({ #lets #holds }, #text)?;),
                _ => quote!(rt::visit(#shape, |#at| { #lets rt::assume(#holds, #text) })?;),
            });
        }
        let result = match body.result {
            Some(result) if let Prim::Mma(mma) = &graph[result].prim => {
                let product = self.product(mma, result);
                quote!(Ok(#product))
            }
            Some(result) => self.build(
                result,
                self.instance.result.as_ref().map_or(32, |own| {
                    own.forms.defined().map(|form| form.element.bits()).max().unwrap_or(32)
                }),
            ),
            None => quote!(Ok(Matrix::default())),
        };
        let Some(write) = &body.write else { return result };
        // What the op returns is read before anything is written.
        let outcome = self.names.fresh("result", "_");
        self.statements.push(quote!(let #outcome = #result;));
        let width = self.instance.params[write.pointer].carrier().scalar().bits();
        let (offsets, values) = (self.build(write.offset, 64), self.build(write.value, width));
        let (pointer, width) = (count(write.pointer), count(width as usize));
        quote! {
            let (offsets, values) = (#offsets?, #values?);
            call.store(#pointer, &offsets, &values, #width)?;
            #outcome
        }
    }

    /// A node as a whole matrix.
    fn matrix(&mut self, id: NodeId) -> (Ident, u32) {
        if self.matrices[id].is_none() {
            let node = &self.body.graph[id];
            let bits = stored_bits(&node.ty, matches!(node.prim, Prim::Mma(_)));
            let value = match &node.prim {
                Prim::Mma(mma) => self.product(mma, id),
                _ => self.build(id, bits).into_iter().chain(quote!(?)).collect(),
            };
            let name = self.names.fresh(&snake(node.name.as_deref().unwrap_or("matrix")), "_");
            self.statements.push(quote!(let #name = &#value;));
            self.matrices[id] = Some((name, bits));
        }
        self.matrices[id].clone().expect("it has just been set")
    }

    fn product(&mut self, mma: &Mma, id: NodeId) -> TokenStream {
        let graph = &self.body.graph;
        let node = &graph[id];
        let (mut names, mut stored) = (Vec::new(), Vec::new());
        for arg in &node.args {
            let (name, bits) = self.matrix(*arg);
            names.push(name);
            stored.push((graph[*arg].ty.clone(), bits));
        }
        let result = (node.ty.clone(), stored_bits(&node.ty, true));
        let index = mma.sparse.as_ref().map_or(quote!(None), |_| {
            let index = names.remove(3);
            stored.remove(3);
            quote!(Some(#index))
        });
        stored.insert(3, result.clone());
        // An integer C of another type than D's is read by a step of its own, for the first block.
        let first_step = mma.first_step.as_ref().or((stored[2] != result).then_some(&mma.step));
        let first_step = first_step
            .map(|step| self.module.step(step, &stored))
            .map(|step| quote!(first_step: Some(#step),));
        stored[2] = result;
        let step = self.module.step(&mma.step, &stored);
        let sparse = mma.sparse.as_ref().map(|table| self.rows_met(table));
        let sparse = sparse.map(|rows| quote!(sparse: #rows,));
        let (factors, scales) = names.split_at(3);
        let scales = if mma.scaled { quote!(Some([#(#scales),*])) } else { quote!(None) };
        let (name, dense) = (self.names.fresh("mma", "_"), quote!(Mma::dense(#step)));
        let value = if first_step.is_some() || sparse.is_some() {
            quote!(Mma { #first_step #sparse ..#dense })
        } else {
            dense
        };
        self.statements.push(quote!(let #name = #value;));
        quote!(#name.multiply(#(#factors),*, #index, #scales))
    }

    /// The path of the table of the rows of B that a sparse A meets.
    fn rows_met(&mut self, table: &[Vec<usize>]) -> TokenStream {
        if !self.module.rows_met.contains_key(table) {
            let rows = table.iter().map(|rows| rows.iter().map(|row| count(*row)));
            let rows = rows.map(|rows| quote!(&[#(#rows),*]));
            let path = self.module.constant("rows_met", quote!(&[&[u16]]), quote!(&[#(#rows),*]));
            self.module.rows_met.insert(table.to_vec(), path);
        }
        self.module.rows_met[table].clone()
    }

    /// A `Result` of the matrix of a node's elements.
    fn build(&mut self, id: NodeId, bits: u32) -> TokenStream {
        let ((shape, lets, value), int) = (self.element(id), int_type(&self.body.graph));
        let mut value = value;
        if int == "i128"
            && bits == 64
            && matches!(self.body.graph[id].ty, Ty::Int(_))
            && Some(id) != self.body.result
        {
            // An offset too large for 64 bits is still out of bounds.
            let offset = value.receiver(&int);
            value = Code::value(quote!(#offset.clamp(i64::MIN.into(), i64::MAX.into())));
        }
        let (value, bits) = (to_bits(&value, &self.body.graph[id].ty, &int), count(bits as usize));
        let at = position(&quote!(#lets #value));
        quote!(Matrix::build(#shape, #bits, |#at| { #lets Ok(#value) }))
    }

    /// A node's shape, and the code for its element at `at`.
    fn element(&mut self, root: NodeId) -> (TokenStream, TokenStream, Code) {
        let (graph, int) = (&self.body.graph, int_type(&self.body.graph));
        let mut shape = match graph[root].extent {
            Extent::Matrix(Shape { blocks, rows, cols }) => {
                let sizes = [blocks, rows, cols].map(count);
                quote!(rt::Shape::new(#(#sizes),*))
            }
            _ => quote!(rt::Shape::new(1, 1, 1)),
        };
        let (mut given, mut needed) =
            (vec![None; graph.nodes.len()], vec![false; graph.nodes.len()]);
        needed[root] = true;
        for (id, node) in graph.nodes.iter().enumerate().rev() {
            let read = |bits, width| from_bits(Code::value(bits), &node.ty, width, &int);
            given[id] = match &node.prim {
                _ if !needed[id] => None,
                prim if matches!(prim, Prim::Mma(_)) || self.matrices[id].is_some() => {
                    let (name, width) = self.matrix(id);
                    shape = quote!(#name.shape);
                    Some(read(quote!(#name.get(at.index)), width))
                }
                Prim::Input(param) if self.instance.params[*param].immediate().is_some() => {
                    let param = count(*param);
                    Some(
                        Code::value(quote!(call.immediate(#param)))
                            .cast(&format_ident!("i64"), &int.to_string()),
                    )
                }
                Prim::Input(param) => {
                    let (param, width) = (count(*param), stored_bits(&node.ty, true));
                    let bits = count(width as usize);
                    Some(read(quote!(call.uniform(#param, #bits)), width))
                }
                Prim::Coordinate(axis) => {
                    let axis = format_ident!("{}", ["block", "row", "col"][*axis]);
                    Some(Code::new(quote!(at.#axis as #int), Form::Compound))
                }
                _ => {
                    node.args.iter().for_each(|arg| needed[*arg] = true);
                    None
                }
            };
        }
        let (lets, value) =
            Block::new(self.module, graph, self.names.clone(), given, &[root]).lets_and_value(root);
        (shape, lets, value)
    }
}

fn position(code: &TokenStream) -> Ident {
    format_ident!("{}", if mentions(code, "at") { "at" } else { "_" })
}
