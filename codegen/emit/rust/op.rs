//! The public items of one op: its typed function, and its descriptor for calls by name.

use super::module::{Module, OWN_LOCALS, mentions};
use super::names::{Names, count, ident, number, snake};
use super::text::{comment, nested};
use super::{descriptor, lane, wave};
use crate::model::{Immediate, Instance, Op, Operand, ParamKind, Rating, ScalarType};
use itertools::Itertools;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// One parameter of the typed function.
struct Parameter {
    name: Ident,
    ty: TokenStream,
    /// It as an `rt::Arg`.
    to_arg: TokenStream,
    /// It from `args`.
    from_arg: TokenStream,
}

pub fn items(module: &mut Module, op: &Op, instance: &Instance) -> String {
    let (function, constant) = (ident(&op.name.to_lowercase()), ident(&op.name.to_uppercase()));
    let mut names = Names::without(&OWN_LOCALS);
    let params = (0..instance.params.len())
        .map(|index| parameter(module, instance, index, &mut names))
        .collect_vec();
    let result = instance.result.as_ref().map_or(quote!(()), |own| operand_type(module, own));
    let (code, body) = match &instance.semantics {
        None => (None, quote!(None)),
        Some(bodies) if instance.is_wave_op() => {
            let bodies = descriptor::table(bodies, |body| wave::compute(module, instance, body));
            let bodies = module.constant("bodies", quote!(Table<Compute>), bodies);
            let (args, keep) = (
                params.iter().map(|own| &own.to_arg),
                instance.keep.map(count).map_or(quote!(None), |own| quote!(Some(#own))),
            );
            (Some(quote!(#constant.typed(&mut [#(#args),*]))), quote!(Wave(#bodies, #keep)))
        }
        Some(bodies) => {
            let param_names = params.iter().map(|own| own.name.clone()).collect_vec();
            let code = lane::body(module, instance, bodies, &param_names, &names);
            let checks = instance.immediates().map(|(index, param, own)| {
                range_check(&params[index].name, &param.name, own, &code)
            });
            let (checks, args) = (checks.collect_vec(), params.iter().map(|own| &own.from_arg));
            let given = format_ident!("{}", if params.is_empty() { "_" } else { "args" });
            (
                Some(quote!(#(#checks)* #code)),
                quote!(Lane(|#given, out| rt::put(out, self::#function(#(#args),*)))),
            )
        }
    };
    let function_item = code.as_ref().map(|code| {
        let params = params.iter().map(|Parameter { name, ty, .. }| {
            let name = if mentions(code, &name.to_string()) {
                name.clone()
            } else {
                format_ident!("_{name}")
            };
            quote!(#name: #ty)
        });
        let item = quote!(pub fn #function(#(#params),*) -> Result<#result, Error> { #code });
        let tokens = item.to_string();
        if module.last_function.0 != tokens {
            module.last_function = (tokens, nested(item));
        }
        comment(&documentation(op, instance), "    ") + &module.last_function.1 + "\n"
    });
    let summary = match code {
        Some(_) => format!(" [`{function}()`], to call by name or to pack operands for."),
        None => " A signature only: what this op computes is not known.".to_owned(),
    };
    let (name, aliases, lanes) = (&op.name, instance.spelling.names(), count(instance.lanes));
    let aliases = match aliases.len() {
        ..=3 => quote!(&[#(#aliases),*]),
        _ => module.constant(&format!("{name} aliases"), quote!(&[&str]), quote!(&[#(#aliases),*])),
    };
    let params = descriptor::params(module, &op.name, instance);
    let result = instance
        .result
        .as_ref()
        .map(|own| descriptor::operand(module, "d", own))
        .map_or(quote!(None), |own| quote!(Some(#own)));
    let spelt = descriptor::spelt(module, &op.name, instance);
    let [evidence, layout_evidence] = [&instance.evidence, &instance.layout_evidence]
        .map(|own| format_ident!("{}", format!("{:?}", own.level())));
    let descriptor = nested(quote! {
        pub const #constant: &Op = &Op {
            name: #name, aliases: #aliases, spelt: #spelt, lanes: #lanes, params: #params, result: #result,
            evidence: Evidence::#evidence, layout_evidence: Evidence::#layout_evidence, body: Body::#body,
        };
    });
    format!("{}    ///{summary}\n{descriptor}", function_item.unwrap_or_default())
}

fn operand_type(module: &Module, operand: &Operand) -> TokenStream {
    let (lane, lanes) = (module.formats.rust_type(&operand.carrier), count(operand.lanes));
    if operand.lanes > 1 { quote!([#lane; #lanes]) } else { lane }
}

fn immediate_type(immediate: &Immediate) -> &'static str {
    match &immediate.range {
        _ if immediate.carrier == ScalarType::Bool || immediate.labels == ["false", "true"] => {
            "bool"
        }
        range if range.start >= 0 && range.end <= 1 << 32 => "u32",
        _ => "i64",
    }
}

fn parameter(module: &Module, instance: &Instance, index: usize, names: &mut Names) -> Parameter {
    let (param, position) = (&instance.params[index], count(index));
    let name = names.fresh(&snake(&param.name), "_");
    let (ty, to_arg, from_arg) = match &param.kind {
        ParamKind::Register(operand) if operand.forms.first().layout().is_some() => {
            let ty = operand_type(module, operand);
            (quote!(&#ty), quote!(Arg::register(#name)), quote!())
        }
        ParamKind::Register(operand) => (
            operand_type(module, operand),
            quote!(Arg::register(&#name)),
            quote!(args[#position].read()),
        ),
        ParamKind::Immediate(immediate) => match immediate_type(immediate) {
            "bool" => (
                quote!(bool),
                quote!(Arg::Immediate(#name.into())),
                quote!(args[#position].code() == 1),
            ),
            "u32" => (
                quote!(u32),
                quote!(Arg::Immediate(#name.into())),
                quote!(args[#position].code() as u32),
            ),
            _ => (quote!(i64), quote!(Arg::Immediate(#name)), quote!(args[#position].code())),
        },
        ParamKind::Pointer(pointer) => {
            let (element, lanes) =
                (module.formats.rust_type(&param.carrier()), count(instance.lanes));
            match (pointer.writable, pointer.per_lane) {
                (true, _) => {
                    (quote!(&mut [#element]), quote!(Arg::memory_mut(#name)), quote!(&mut []))
                }
                (_, true) => (
                    quote!((&[#element], &[usize; #lanes])),
                    quote!(Arg::lane_memory(#name.0, #name.1)),
                    quote!((&[], &[0; #lanes])),
                ),
                _ => (quote!(&[#element]), quote!(Arg::memory(#name)), quote!(&[])),
            }
        }
    };
    Parameter { name, ty, to_arg, from_arg }
}

/// Checks an immediate, and makes it an `i64` if `code` reads it.
fn range_check(
    name: &Ident,
    spelt: &str,
    immediate: &Immediate,
    code: &TokenStream,
) -> TokenStream {
    let ty = immediate_type(immediate);
    let [min, max] =
        [immediate.range.start, immediate.range.end - 1].map(|end| number(end.into(), ""));
    let needs_check = ty != "bool" || immediate.range != (0..2);
    let widen = (ty != "i64" && (needs_check || mentions(code, &name.to_string())))
        .then(|| quote!(let #name = i64::from(#name);));
    let check = needs_check.then(|| quote!(rt::in_range(#spelt, #name, #min, #max)?;));
    quote!(#widen #check)
}

fn documentation(op: &Op, instance: &Instance) -> String {
    let params = instance.params.iter().map(|param| {
        let meaning = match &param.kind {
            ParamKind::Register(operand) => format!(
                "`{}`",
                operand.forms.defined().map(ToString::to_string).unique().join("` or `")
            ),
            ParamKind::Pointer(pointer) if pointer.per_lane => {
                format!("a buffer of `{}`, and the byte at which each lane points", pointer.element)
            }
            ParamKind::Pointer(pointer) => format!("a buffer of `{}`", pointer.element),
            ParamKind::Immediate(own) if own.labels == ["false", "true"] => {
                "an immediate".to_owned()
            }
            ParamKind::Immediate(own) if own.labels.is_empty() => {
                format!("from {} to {}", own.range.start, own.range.end - 1)
            }
            ParamKind::Immediate(own) => own
                .labels
                .iter()
                .enumerate()
                .map(|(code, label)| format!("{code} for {label}"))
                .join(", "),
        };
        format!("- `{}`: {meaning}. {}", snake(&param.name), param.doc.replace('\n', " "))
    });
    let rated = |rating: &Rating| {
        format!(
            "{} ({})",
            rating.level(),
            rating.sources().first().map_or("", |weakest| &weakest.source)
        )
    };
    let layout = if instance.is_wave_op() {
        format!(" Layout: {}.", rated(&instance.layout_evidence))
    } else {
        String::new()
    };
    format!(
        "{}\n\n{}\n\nEvidence: {}.{layout}",
        op.doc,
        params.format("\n"),
        rated(&instance.evidence).replace('\n', " ")
    )
}
