//! A typed C function for each op and target, over the emulator's interface by name.
//!
//! Targets on which an op is declared and documented alike share the text of its function.

use super::{documentation, header, listed, stem, umbrella};
use crate::emit::{Files, c};
use crate::model::{
    Catalogue, Family, Instance, Level, Op, Operand, ParamKind, ScalarType, Target,
};
use indexmap::IndexMap;
use itertools::Itertools;

/// The names that a function's text uses.
const TAKEN: &[&str] =
    &["FUNCTION", "TARGET", "NULL", "args", "size_t", "lanespec_arg", "lanespec_call"];

pub fn emit(catalogue: &Catalogue) -> Files {
    let mut files: Files = catalogue.families().iter().map(family).collect();
    let interface = include_str!("emulator_interface.h");
    let interface = header("lanespec/emulator_interface.h".to_owned(), None, interface);
    files.extend([umbrella("emulator", &files), interface]);
    files
}

fn family(family: &Family) -> (String, String) {
    let body = format!(
        "#include \"../emulator_interface.h\"\n\n{}",
        family.ops.iter().map(functions).format("\n")
    );
    header(format!("lanespec/emulator/{}.h", stem(family)), Some(family), &body)
}

fn functions(op: &Op) -> String {
    let mut variants: IndexMap<String, Vec<&Target>> = IndexMap::new();
    for (instance, targets) in op.behaviours() {
        let names = c::param_names(instance, TAKEN);
        let text = documentation(op, instance, &names, &details(instance))
            + &definition(op, instance, &names);
        variants.entry(text).or_default().extend(targets.into_iter().map(|own| &**own));
    }
    let variant = |(text, targets): (String, Vec<&Target>)| {
        let named = targets
            .iter()
            .map(|own| format!("LANESPEC_DEFINE(lanespec_{0}_{1}, \"{0}\")\n", own.name, op.name));
        format!("{text}{}#undef LANESPEC_DEFINE\n", named.format(""))
    };
    variants.into_iter().map(variant).join("\n")
}

fn details(instance: &Instance) -> String {
    let wave =
        instance.result.iter().chain(instance.params.iter().filter_map(|own| own.register()));
    let wave = wave.map(|own| own.lanes).find(|lanes| *lanes > 1);
    let wave =
        wave.map(|lanes| format!("A matrix is in the registers of {lanes} lanes, lane 0's first."));
    let doubt = match instance.evidence.level().min(instance.layout_evidence.level()) {
        _ if instance.semantics.is_none() => {
            Some("It is a signature only, and gives LANESPEC_NO_SEMANTICS.")
        }
        Level::Assumed => Some("Its result rests on a guess: see `lanespec show`."),
        _ => None,
    };
    wave.iter().map(String::as_str).chain(doubt).join(" ")
}

fn definition(op: &Op, instance: &Instance, names: &[String]) -> String {
    let mut params = Vec::from_iter(instance.result.as_ref().map(|own| array("out", own)));
    let mut arguments = Vec::new();
    for (param, name) in instance.params.iter().zip(names) {
        arguments.push(match &param.kind {
            ParamKind::Immediate(_) => {
                params.push(format!("int64_t {name}"));
                format!("{{0, 0, {name}, 0}}")
            }
            ParamKind::Register(operand) if operand.lanes * operand.carrier.count() == 1 => {
                params.push(format!("{} {name}", element(operand.carrier.scalar())));
                format!("{{&{name}, {}, 0, 0}}", operand.bytes())
            }
            ParamKind::Register(operand) => {
                params.push(format!("const {}", array(name, operand)));
                format!("{{{name}, {}, 0, 0}}", operand.bytes())
            }
            ParamKind::Pointer(pointer) => {
                let access = if pointer.writable { "" } else { "const " };
                params.extend([
                    format!("{access}{} *{name}", element(&pointer.element)),
                    format!("size_t {name}_bytes"),
                ]);
                params.extend(
                    pointer
                        .per_lane
                        .then(|| format!("const size_t {name}_offsets[{}]", instance.lanes)),
                );
                let offsets =
                    if pointer.per_lane { format!("{name}_offsets") } else { "0".to_owned() };
                format!("{{{name}, {name}_bytes, 0, {offsets}}}")
            }
        });
    }
    // C has neither an empty list of parameters nor an empty array.
    params.extend(params.is_empty().then(|| "void".to_owned()));
    arguments.extend(arguments.is_empty().then(|| "{0, 0, 0, 0}".to_owned()));
    let out =
        instance.result.as_ref().map_or("0, 0".to_owned(), |own| format!("out, {}", own.bytes()));
    let lines = [
        "#define LANESPEC_DEFINE(FUNCTION, TARGET)".to_owned(),
        listed("  static inline lanespec_status FUNCTION(", &params, ") {"),
        listed("    const lanespec_arg args[] = {", &arguments, "};"),
        format!(
            "    return lanespec_call(TARGET, \"{}\", args, {}, {out});",
            op.name,
            instance.params.len()
        ),
        "  }".to_owned(),
    ];
    lines.join("\n").replace('\n', " \\\n") + "\n"
}

fn array(name: &str, operand: &Operand) -> String {
    format!(
        "{} {name}[{}]",
        element(operand.carrier.scalar()),
        operand.lanes * operand.carrier.count()
    )
}

/// A type that every C compiler has. Any other float is its bit pattern.
fn element(scalar: &ScalarType) -> String {
    let bits = scalar.bits().next_power_of_two().max(8);
    match scalar {
        ScalarType::Float(float) if let Some(name @ ("float" | "double")) = float.c.as_deref() => {
            name.to_owned()
        }
        ScalarType::Int(int) if int.signed => format!("int{bits}_t"),
        _ => format!("uint{bits}_t"),
    }
}
