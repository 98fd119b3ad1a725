//! The records that a contributor pastes into LLVM's table of intrinsics.
//!
//! One intrinsic may serve several ops, such as those of both wave sizes. Its record fits them all,
//! and stands with the first.

use super::builtin_table::is_pure;
use super::{listed, stem};
use crate::emit::ir::{Call, IrType, Source};
use crate::emit::{Files, banner, c};
use crate::model::{Catalogue, Instance, Intrinsic, Layer, Param, ParamKind, Slot};
use indexmap::IndexMap;
use itertools::Itertools;

/// One op's call of an intrinsic.
struct User<'a> {
    instance: &'a Instance,
    intrinsic: &'a Intrinsic,
    call: Call,
}

pub fn emit(catalogue: &Catalogue) -> Files {
    let families = catalogue.families();
    let mut intrinsics: IndexMap<&str, (_, Vec<User>)> = IndexMap::new();
    for family in &families {
        for (instance, targets) in family.ops.iter().flat_map(|op| op.behaviours()) {
            for case in &instance.spelling.cases {
                let Some(intrinsic) = &case.intrinsic else { continue };
                let home = (family, &targets[0].toolchain.tables.intrinsics);
                let call = Call::new(instance, intrinsic, &case.setting);
                let users = &mut intrinsics.entry(&intrinsic.name).or_insert((home, Vec::new())).1;
                users.push(User { instance, intrinsic, call });
            }
        }
    }
    let mut files = Files::new();
    let groups = intrinsics.iter().chunk_by(|(name, ((family, table), _))| {
        (family.file, *table, name.split('.').nth(1).unwrap_or_default())
    });
    for ((file, table, prefix), group) in &groups {
        let group = group.map(|(_, own)| own).collect_vec();
        let path = format!("llvm/{}.td", stem(group[0].0.0));
        let records = group.iter().map(|(_, users)| record(users)).format("\n");
        *files.entry(path).or_insert(format!("// {}\n", banner(Some(file)))) += &format!(
            "\n// For llvm/include/llvm/IR/{table}\nlet TargetPrefix = \"{prefix}\" in {{\n\n{records}\n}}\n"
        );
    }
    files
}

fn record(users: &[User]) -> String {
    let first = &users[0];
    let name = &first.intrinsic.name;
    let words = name.strip_prefix("llvm.").unwrap_or(name);
    let record = words.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let builtin = first
        .direct_builtin()
        .filter(|own| users.iter().all(|user| user.direct_builtin() == Some(own)));
    let builtin = builtin.map(|builtin| format!("  ClangBuiltin<\"{builtin}\">,\n"));
    let mut results = table_types(users);
    let params = results.split_off(first.call.results().len());
    // TableGen makes the name from the record's, with a dot for each underscore.
    let end = match format!("llvm.{}", record.replace('_', ".")) == *name {
        true => "]>;".to_owned(),
        false => format!("],\n    \"{name}\">;"),
    };
    format!(
        "def int_{record} :\n{}{}\n{}\n{}\n",
        builtin.unwrap_or_default(),
        listed("  DefaultAttrsIntrinsic<[", &results, "],"),
        listed("    [", &params, "],"),
        listed("    [", &first.properties(), &end),
    )
}

/// The results, then the parameters.
fn table_types(users: &[User]) -> Vec<String> {
    let first = &users[0];
    let all = users.iter().map(User::positions).collect_vec();
    let all = all.iter().filter(|own| own.len() == all[0].len()).collect_vec();
    let overloaded = first.intrinsic.overloads.iter();
    let overloaded =
        overloaded.filter_map(|used| all[0].iter().position(|own| own.0 == Some(used.slot)));
    let overloaded = overloaded.sorted().dedup().collect_vec();
    let form = |at: usize| {
        match all[0][at].0? {
            Slot::Result => first.instance.result.as_ref(),
            Slot::Param(index) => first.instance.params[index].register(),
        }
        .map(|operand| operand.forms.first().to_string())
    };
    let table_type = |at: usize| {
        if overloaded.contains(&at) {
            return any_type(all.iter().map(|own| own[at].1)).to_owned();
        }
        let follows = |leader: &usize| {
            *leader < at
                && all[0][at].0.is_some()
                && all.iter().all(|own| own[at].1 == own[*leader].1)
        };
        let leaders = overloaded.iter().enumerate().filter(|own| follows(own.1));
        match leaders.max_by_key(|(_, leader)| form(**leader) == form(at)) {
            Some((number, _)) => format!("LLVMMatchType<{number}>"),
            None => fixed_type(all[0][at].1),
        }
    };
    (0..all[0].len()).map(table_type).collect()
}

fn any_type<'a>(types: impl Iterator<Item = &'a IrType>) -> &'static str {
    let kinds = types.map(|ty| match ty.scalar() {
        IrType::Pointer(_) => "llvm_anyptr_ty",
        IrType::Float(..) => "llvm_anyfloat_ty",
        _ => "llvm_anyint_ty",
    });
    kinds.dedup().exactly_one().unwrap_or("llvm_any_ty")
}

fn fixed_type(ty: &IrType) -> String {
    match ty {
        IrType::Pointer(0) => "llvm_ptr_ty".to_owned(),
        IrType::Pointer(space) => format!("LLVMQualPointerType<{space}>"),
        IrType::Float(name, _) => format!("llvm_{name}_ty"),
        // Only the common vectors have a name of their own.
        IrType::Vector(count, _) if !count.is_power_of_two() || *count > 32 || ty.bits() > 1024 => {
            format!("LLVMType<{}>", ty.suffix())
        }
        _ => format!("llvm_{}_ty", ty.suffix()),
    }
}

impl User<'_> {
    /// The type of each result and argument, and the operand that it is unless it is constant.
    fn positions(&self) -> Vec<(Option<Slot>, &IrType)> {
        let results = self.call.results().into_iter().map(|ty| (Some(Slot::Result), ty));
        let arguments =
            self.call.arguments.iter().map(|own| (own.param().map(Slot::Param), &own.ty));
        results.chain(arguments).collect()
    }

    /// The builtin, if Clang needs no code of its own to lower it.
    fn direct_builtin(&self) -> Option<&str> {
        let (instance, builtin) = (self.instance, self.instance.spelling.builtin.as_ref()?);
        let passed = self.call.arguments.iter().map(|argument| match argument.source {
            Source::Param { param, element: None } | Source::Immediate { param, .. } => {
                Some(Slot::Param(param))
            }
            _ => None,
        });
        let is_direct = self.intrinsic.overloads.is_empty()
            && instance.spelling.intrinsics().len() == 1
            && c::return_type(instance, builtin).is_some() == instance.result.is_some()
            && passed.eq(builtin.arguments.iter().map(|used| Some(used.slot)));
        is_direct.then_some(&builtin.name)
    }

    fn properties(&self) -> Vec<String> {
        let instance = self.instance;
        let writes = |own: &Param| matches!(&own.kind, ParamKind::Pointer(own) if own.writable);
        let memory: &[&str] = match &instance.semantics {
            None => &[],
            Some(_) if is_pure(instance) => &["IntrNoMem"],
            Some(_) if instance.params.iter().any(writes) => &["IntrArgMemOnly"],
            Some(_) => &["IntrReadMem", "IntrArgMemOnly"],
        };
        let mut properties = memory.iter().map(|own| (*own).to_owned()).collect_vec();
        properties.extend(instance.is_wave_op().then(|| "IntrConvergent".to_owned()));
        for (at, argument) in self.call.arguments.iter().enumerate() {
            properties.extend(argument.constant().map(|_| format!("ImmArg<ArgIndex<{at}>>")));
            let checks = &instance.spelling.range_checks;
            if let Source::Immediate { param, .. } = argument.source
                && checks.iter().any(|own| own.param == param && own.layer == Layer::Verifier)
                && let Some(immediate) = instance.params[param].immediate()
            {
                let (start, end) = (immediate.range.start, immediate.range.end);
                properties.push(format!("Range<ArgIndex<{at}>, {start}, {end}>"));
            }
        }
        properties
    }
}
