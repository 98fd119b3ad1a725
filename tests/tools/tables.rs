//! The entries for Clang's and LLVM's tables compile, and declare what LLVM's own do.

use crate::{CATALOGUE, common, llvm, spec};
use itertools::Itertools;
use lanespec::emit::headers::{self, prototype::Prototype};
use lanespec::llvm::tables::*;
use lanespec::llvm::verify::Report;
use lanespec::llvm::{Llvm, REFERENCE_VERSION};

/// Clang's `.td` files are not installed. This is as much of them as its generator and we need.
const CLANG_CLASSES: &str = r#"
class Attribute<string mangling> { string Mangling = mangling; }
def NoThrow : Attribute<"n">;
def Const : Attribute<"c">;
class NamePrefix;
class Builtin {
  list<string> Spellings; list<Attribute> Attributes = []; string Prototype; string Namespace;
  NamePrefix RequiredNamePrefix = ?; bit RequiresUndef = 0; bit EnableOpenCLLong = 0;
}
class TargetBuiltin : Builtin { string Features = ""; }
class AtomicBuiltin; class LibBuiltin; class LangBuiltin; class TargetLibBuiltin; class Template;
class Version<string features> { string Features = features; }
"#;

/// An LLVM that has Clang's table generator, or a loud skip.
fn with_clang_tblgen() -> Option<Llvm> {
    let llvm = llvm()?;
    let is_there = llvm.tool("clang-tblgen").inspect_err(|error| common::skip(&error.to_string()));
    is_there.is_ok().then_some(llvm)
}

fn our_builtins(llvm: &Llvm, entries: &str, table: &str, theirs: &Builtins) -> Builtins {
    if table.ends_with(".def") {
        return builtins_from_macros(llvm, entries).unwrap();
    }
    let groups = theirs.values().flat_map(|entry| &entry.gate).filter(|group| group.len() > 1);
    let versions = groups.unique_by(|group| &group[0]).map(|group| {
        let (start, rest) = group[0].split_at(group[0].find(|c: char| c.is_ascii_digit()).unwrap());
        format!("def {}{rest} : Version<\"{}\">;\n", start.to_uppercase(), group.join("|"))
    });
    let input = format!("{CLANG_CLASSES}{}{entries}", versions.format(""));
    let output = llvm.run("clang-tblgen", ["-gen-clang-builtins"], &input).unwrap();
    builtins_from_records(&output.success("clang-tblgen").unwrap())
}

#[test]
fn our_entries_declare_what_llvm_declares() {
    let Some(llvm) = with_clang_tblgen() else { return };
    let files = headers::emit(&CATALOGUE);
    let entries =
        |table: &str| files.values().filter(|text| text.contains(&format!("/{table}\n"))).join("");
    for tables in CATALOGUE.targets.iter().map(|target| &target.toolchain.tables).unique() {
        let theirs = Declarations::read(&llvm, tables).unwrap();
        let builtins =
            our_builtins(&llvm, &entries(&tables.builtins), &tables.builtins, &theirs.builtins);
        let intrinsics = intrinsics_from_records(&llvm, &entries(&tables.intrinsics)).unwrap();
        for (name, ours) in &builtins {
            let theirs = &theirs.builtins[name];
            let required = Prototype::parse(theirs.code.trim_end_matches('.')).unwrap();
            let mut prototype = Prototype::parse(&ours.code).unwrap();
            if theirs.code.ends_with('.') {
                prototype.params.truncate(required.params.len());
            }
            assert_eq!((prototype, &ours.gate), (required, &theirs.gate), "{name}");
        }
        for (name, ours) in &intrinsics {
            let theirs = &theirs.intrinsics[name];
            assert_eq!(ours.immediates, theirs.immediates, "{name}");
            assert!(
                ours.ranges.iter().all(|(at, range)| theirs.ranges.get(at) == Some(range)),
                "{name}"
            );
            assert!(theirs.builtin.is_none() || ours.builtin == theirs.builtin, "{name}");
        }
        // Two records may tie their overloads differently, so types are compared call by call.
        for declared in [Declarations { builtins, intrinsics }, theirs] {
            let mut report = Report::default();
            report.compare(&CATALOGUE, tables, &declared, REFERENCE_VERSION);
            let differences = report.differences.iter().map(|own| (own.name, &own.cause));
            assert_eq!((differences.collect_vec(), report.unsupported.len()), (vec![], 0));
            assert!(report.compared.len() > 500);
        }
    }
}

#[test]
fn llvm_s_own_generator_takes_our_records() {
    let Some(llvm) = llvm() else { return };
    let records = headers::emit(&CATALOGUE).into_iter().filter(|own| own.0.starts_with("llvm/"));
    let common =
        std::fs::read_to_string(llvm.include_file("llvm/IR/Intrinsics.td").unwrap()).unwrap();
    let common = common.lines().filter(|line| !line.starts_with("include \"llvm/IR/Intrinsics"));
    let input = common.map(str::to_owned).chain(records.map(|own| own.1)).join("\n");
    let include = format!("-I{}", llvm.include_folders()[0].display());
    let output = llvm.run("llvm-tblgen", ["-gen-intrinsic-impl", &include], &input).unwrap();
    assert!(
        output.success("llvm-tblgen").unwrap().contains("llvm.amdgcn.mfma.f32.16x16x32.fp8.fp8")
    );
}

#[test]
fn a_spec_s_text_stays_out_of_the_records() {
    let Some(llvm) = with_clang_tblgen() else { return };
    let files = headers::emit(&spec(
        r#"/// */ "]>; def injected; /*
        op def(defm: i32, imm class: ["\"]>; //", "*/"]) -> i32 { on sm_80 clang "__odd" llvm "llvm.nvvm.odd-name:1" }"#,
    ));
    let builtins = our_builtins(&llvm, &files["clang/own.td"], "own.td", &Builtins::new());
    assert_eq!(builtins.keys().collect_vec(), ["__odd"]);
    let intrinsics = intrinsics_from_records(&llvm, &files["llvm/own.td"]).unwrap();
    let own = intrinsics.iter().filter(|own| own.0.starts_with("llvm.nvvm")).map(|own| own.0);
    assert_eq!(own.collect_vec(), ["llvm.nvvm.odd-name:1"]);
}
