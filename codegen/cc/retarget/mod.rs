//! Turns the IR of a file's device side into IR for the host.
//!
//! Promise: each call in the result is to the host's LLVM or C library, to the support library or
//! to the emulator. Whatever else the file needs is refused, by name and source line.

mod assembly;
mod binding;
mod flow;
mod function;
mod library;
mod lockstep;
mod shared;
mod tables;
mod thunk;

use super::ir::{Function, Module, readable, tokenize, unquote};
use super::vendor::Vendor;
use crate::model::Catalogue;
use binding::Binding;
use function::Rewriter;
use itertools::Itertools;
use library::{Action, Library};
use shared::{ARENA, ARENA_ALIGNMENT, ARENA_BYTES, SharedMemory};
use tables::{Field, Tables};

/// Both vendors put shared memory in this address space.
const SHARED_SPACE: u32 = 3;

/// All that retargeting knows of the chip.
pub struct Context<'c> {
    vendor: Vendor,
    target: &'c str,
    wave_size: usize,
    binding: Binding<'c>,
    library: &'static Library,
}

/// An empty `reason` says that nothing knows the name.
fn unsupported(what: &str, context: &Context, reason: &str) -> String {
    match reason {
        "" => format!("{what} is not supported on {}", context.target),
        _ => format!("{what} is not supported on {}: {reason}", context.target),
    }
}

impl<'c> Context<'c> {
    pub fn new(
        catalogue: &'c Catalogue,
        vendor: Vendor,
        target: &'c str,
        wave_size: usize,
    ) -> Self {
        let binding = Binding::new(catalogue, target, wave_size);
        Context { vendor, target, wave_size, binding, library: Library::of(vendor) }
    }

    /// `id` pairs the module with its host side. Fails with one message for each refusal.
    pub fn retarget(&self, ir: &str, id: &str) -> Result<String, Vec<String>> {
        let module = Module::parse(ir)
            .map_err(|malformed| vec![format!("cannot read the IR `{}`", malformed.0)])?;
        let shared = SharedMemory::new(&module, SHARED_SPACE).map_err(|name| {
            vec![format!(
                "the shared variable `{}` does not fit in {} KiB",
                readable(name),
                ARENA_BYTES >> 11
            )]
        })?;
        let (mut tables, mut refusals) = (Tables::default(), Vec::new());
        let mut parts = (module.types.iter())
            .map(|(name, ty)| format!("{name} = type {}", shared.in_memory(ty)))
            .collect_vec();
        parts.push(format!("{ARENA} = linkonce_odr dso_local thread_local global [{ARENA_BYTES} x i8] zeroinitializer, align {ARENA_ALIGNMENT}"));

        let mut variables = Vec::new();
        for (&name, global) in &module.globals {
            if name.starts_with("@llvm.") || shared.is_variable(name) || global.value.is_empty() {
                continue;
            }
            let (kind, ty, value) = (global.kind, &global.ty, shared.for_host(&global.value));
            if kind == "alias" {
                parts.push(format!("{name} = internal alias {ty} {value}"));
            } else {
                parts.push(format!(
                    "{name} = internal {kind} {ty} {value}, align {}",
                    global.alignment
                ));
                let bytes = ty.layout(&module.types).map_or(0, |layout| layout.bytes);
                variables.push([
                    tables.text(&unquote(name)),
                    Field::Address(name.to_owned()),
                    bytes.into(),
                ]);
            }
        }

        let mut kernels = Vec::new();
        for (&name, function) in &module.functions {
            if function.blocks.is_empty() {
                parts.extend(self.declaration(name, function));
                continue;
            }
            match Rewriter::new(self, &module, &shared, function, &mut tables) {
                Ok(rewriter) => parts.push(rewriter.rewrite(name, &mut refusals)),
                Err(refusal) => refusals.push(refusal),
            }
            if function.is_kernel() {
                let symbol = unquote(name);
                let source_name =
                    tables.text(&module.source_name(function).unwrap_or_else(|| symbol.clone()));
                let entry = Field::Address(
                    tables.define(|entry| kernel_entry(entry, name, function, &shared)),
                );
                let [ranges, count] = tables.list(
                    shared
                        .of_kernel(name)
                        .map(|range| [range.start.into(), range.len().into()])
                        .collect(),
                );
                kernels.push([
                    tables.text(&symbol),
                    source_name,
                    entry,
                    ranges,
                    count,
                    shared.dynamic_offset.into(),
                ]);
            }
        }
        if !refusals.is_empty() {
            return Err(refusals.into_iter().unique().collect());
        }

        let arena =
            tables.define(|name| format!("define internal ptr {name}() {{\n  ret ptr {ARENA}\n}}"));
        let fields = [
            tables.text(id),
            tables.text(self.target),
            self.wave_size.into(),
            Field::Address(arena),
        ];
        let lists = [tables.list(kernels), tables.list(variables)];
        let record =
            tables.record("constant", fields.into_iter().chain(lists.into_iter().flatten()));
        let add = tables.define(|name| format!("define internal void {name}() {{\n  call void @lanespec_cc_add_module(ptr {record})\n  ret void\n}}"));
        // The lowest priority that programs may use, so that it runs before the host side registers.
        parts.push(format!("@llvm.global_ctors = appending global [1 x {{ i32, ptr, ptr }}] [{{ i32, ptr, ptr }} {{ i32 101, ptr {add}, ptr null }}]"));
        parts.extend(tables.definitions);
        parts.push(self.vendor.library().to_owned());
        parts.extend(module.metadata.values().map(|&line| match line {
            _ if line.contains("addrspace(") && !line.contains('"') => {
                shared.for_host(&tokenize(line).collect_vec())
            }
            _ => line.to_owned(),
        }));
        Ok(parts.join("\n") + "\n")
    }

    /// What the host's compiler or C library will define.
    fn declaration(&self, name: &str, function: &Function) -> Option<String> {
        self.library
            .find(&unquote(name), |_| false)
            .filter(|entry| entry.action == Action::Keep)?;
        let types = function.parameters.iter().map(|parameter| parameter.ty.to_string());
        let types = types.chain(function.is_variadic.then(|| "...".to_owned())).join(", ");
        Some(format!("declare {} {name}({types})", function.result))
    }
}

/// A function that calls the kernel with an array of pointers to its arguments.
fn kernel_entry(entry: &str, name: &str, kernel: &Function, shared: &SharedMemory) -> String {
    let (mut lines, mut arguments) = (String::new(), Vec::new());
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        let ty = &parameter.ty;
        lines += &format!("  %slot{index} = getelementptr ptr, ptr %arguments, i64 {index}\n");
        lines += &format!("  %address{index} = load ptr, ptr %slot{index}\n");
        if parameter.rest.iter().any(|attribute| matches!(*attribute, "byval" | "byref")) {
            let attributes =
                parameter.rest.split_last().map_or(&[][..], |(_, attributes)| attributes);
            arguments.push(format!("ptr {} %address{index}", shared.for_host(attributes)));
        } else {
            lines += &format!("  %value{index} = load {ty}, ptr %address{index}, align 1\n");
            arguments.push(format!("{ty} %value{index}"));
        }
    }
    format!(
        "define internal void {entry}(ptr %arguments) {{\n{lines}  call void {name}({})\n  ret void\n}}",
        arguments.join(", ")
    )
}
