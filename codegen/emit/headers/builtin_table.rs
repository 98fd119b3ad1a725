//! The entries that a contributor pastes into Clang's table of builtins.

use super::prototype::Prototype;
use super::stem;
use crate::emit::{Files, banner};
use crate::model::{Builtin, Catalogue, Instance, ParamKind, Tables};
use itertools::Itertools;

pub fn emit(catalogue: &Catalogue) -> Files {
    let mut files = Files::new();
    for family in catalogue.families() {
        let builtins =
            family.ops.iter().flat_map(|op| &op.instances).filter_map(|(target, own)| {
                Some((&target.toolchain.tables, &**own, own.spelling.builtin.as_ref()?))
            });
        let builtins = builtins.unique_by(|own| &own.2.name).collect_vec();
        for of_table in builtins.chunk_by(|left, right| left.0 == right.0) {
            let table = &of_table[0].0.builtins;
            let is_macros = table.ends_with(".def");
            let path = format!("clang/{}.{}", stem(&family), if is_macros { "def" } else { "td" });
            let text = files.entry(path).or_insert(format!("// {}\n", banner(Some(family.file))));
            *text += &format!("\n// For clang/include/clang/Basic/{table}\n");
            for (tables, instance, builtin) in of_table {
                *text += &match is_macros {
                    true => macro_call(instance, builtin),
                    false => record(tables, instance, builtin),
                };
            }
        }
    }
    files
}

/// Whether the spec shows that it touches no memory and has no other effect.
pub(super) fn is_pure(instance: &Instance) -> bool {
    let has_pointer = instance.params.iter().any(|own| matches!(own.kind, ParamKind::Pointer(_)));
    instance.semantics.is_some() && !has_pointer
}

fn is_const(instance: &Instance, builtin: &Builtin) -> bool {
    is_pure(instance) && builtin.arguments.iter().all(|used| used.reference.is_none())
}

fn macro_call(instance: &Instance, builtin: &Builtin) -> String {
    let (name, code) = (&builtin.name, Prototype::of(instance, builtin).code());
    let attributes = if is_const(instance, builtin) { "nc" } else { "n" };
    match instance.spelling.gate.join(",") {
        gate if gate.is_empty() => format!("BUILTIN({name}, \"{code}\", \"{attributes}\")\n"),
        gate => format!("TARGET_BUILTIN({name}, \"{code}\", \"{attributes}\", \"{gate}\")\n"),
    }
}

fn record(tables: &Tables, instance: &Instance, builtin: &Builtin) -> String {
    // The table has a record for each version, which lists it and all later ones.
    let feature = |feature: &String| match tables.version(feature) {
        Some((start, rest)) => format!("(\", {}{rest}.Features, \")", start.to_ascii_uppercase()),
        None => feature.clone(),
    };
    let gate = &instance.spelling.gate;
    let mut features = format!("\"{}\"", gate.iter().map(feature).format(","));
    if gate.iter().any(|feature| tables.version(feature).is_some()) {
        // Not `#`, which reads a record's name on its right as text.
        features = format!("!strconcat({features})");
    }
    let fields = [
        format!("Spellings = [\"{}\"]", builtin.name),
        format!("Prototype = \"{}\"", Prototype::of(instance, builtin)),
        format!(
            "Attributes = [NoThrow{}]",
            if is_const(instance, builtin) { ", Const" } else { "" }
        ),
        format!("Features = {features}"),
    ];
    let fields = fields.map(|field| format!("  let {field};\n")).concat();
    format!("def {} : TargetBuiltin {{\n{fields}}}\n", builtin.name)
}
