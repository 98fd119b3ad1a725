//! Finding specs and ops: `check`, `list`, `show`, `layout`, `new` and `completions`.

use crate::Folder;
use serde_json::Value;

const COPY: &str =
    "/// Größe ≤ 1.\nop copy(a: u32) -> u32 {\n  on gfx942\n  ret a\n  example a: 1, out: 1\n}\n";

#[test]
fn list_gives_scripts_every_name_and_rating() {
    let listed =
        Folder::new().run("list --json --target GFX942 --only '*MFMA.f32.16x16x32.fp8.bf8'").ok();
    let [op] = serde_json::from_str::<[Value; 1]>(&listed).unwrap();
    assert_eq!(op["name"], "mfma_f32_16x16x32_fp8_bf8");
    assert_eq!(op["builtins"][0], "__builtin_amdgcn_mfma_f32_16x16x32_fp8_bf8");
    assert_eq!(op["intrinsics"][0], "llvm.amdgcn.mfma.f32.16x16x32.fp8.bf8");
    assert_eq!(op["instructions"][0], "v_mfma_f32_16x16x32_fp8_bf8");
    assert_eq!(op["targets"], serde_json::json!(["gfx942"]));
    assert!(op["evidence"]["gfx942"].is_string() && op["layout_evidence"]["gfx942"].is_string());
}

#[test]
fn a_spec_saved_in_any_usual_way_is_the_same_spec() {
    let clean = Folder::with_spec(COPY).run("show copy").ok();
    assert!(clean.contains("Größe ≤ 1."), "{clean}");
    let variants = [
        COPY.replace('\n', "\r\n"),
        format!("\u{feff}{COPY}"),
        COPY.replace("  ", "\t"),
        COPY.trim_end().into(),
    ];
    for text in variants {
        assert_eq!(Folder::with_spec(&text).run("show COPY").ok(), clean, "{text:?}");
    }
}

#[test]
fn a_spec_that_cannot_be_read_is_named_with_the_cause() {
    let folder = Folder::new();
    folder.write("latin.lane", b"\n// Gr\xf6\xdfe\n");
    folder.write("wide.lane", COPY.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    folder.write("huge.lane", " ".repeat(lanespec::limits::FILE_BYTES as usize + 1));
    folder.write("mac.lane", COPY.replace('\n', "\r"));
    folder.write("one/ops.lane", "");
    folder.write("two/ops.lane", "");
    folder.write("none/notes.txt", "");
    folder.run("check --spec latin.lane").fails(1, "latin.lane:2: this is not UTF-8");
    folder.run("check --spec wide.lane").fails(1, "not UTF-8");
    folder.run("check --spec mac.lane").fails(1, "lone carriage return");
    folder.run("check --spec huge.lane").fails(1, "larger than 4 MiB");
    folder.run("check --spec one --spec two").fails(1, "would generate the same files");
    folder.run("check --spec none").fails(2, "holds no .lane file");
    folder.run("check --spec absent").fails(2, "cannot read absent");
}

#[test]
fn a_file_counts_once_and_hidden_files_not_at_all() {
    let folder = Folder::with_spec(COPY);
    folder.write("spec/.#ops.lane", "an editor's lock");
    assert_eq!(
        folder.run("list --spec spec --spec ./spec/ops.lane").ok(),
        "copy  assumed   gfx942\n"
    );
}

#[test]
fn only_check_runs_the_examples() {
    let folder = Folder::with_spec(&COPY.replace("out: 1", "out: 2"));
    folder.run("check").fails(1, "this example does not hold");
    folder.run("gen --emit docs").ok();
}

#[test]
fn a_wrong_name_gets_the_right_one() {
    let folder = Folder::new();
    let layout = |arguments: &str| folder.run(&format!("layout --operand a {arguments}"));
    layout("mfma_f32_16x16x32_fp8_pf8 --target gfx942")
        .fails(2, "did you mean `mfma_f32_16x16x32_fp8_");
    layout("mfma_f32_16x16x32_fp8_fp8 --target gfx9422").fails(2, "did you mean `gfx942`?");
    layout("mfma_f32_16x16x32_fp8_fp8 --target sm_70")
        .fails(2, "is not on sm_70; it is on gfx942, gfx950");
    layout("v_wmma_f32_16x16x16_f16 --target gfx1100").fails(2, "add `--wave 32` or `--wave 64`");
    layout("mfma_f32_16x16x32_fp8_fp8 --target gfx942 --imm cbs=1")
        .fails(2, "it has `cbsz`, `abid`, `blgp`");
    layout("mfma_f32_16x16x32_fp8_fp8 --target gfx942 --imm cbsz=9")
        .fails(2, "must be from 0 to 7");
    layout("mfma_f32_16x16x32_fp8_fp8 --target gfx942 --element 16,0")
        .fails(2, "has no element [16, 0]");
    folder.run("list --only nothing").fails(2, "no op matches `nothing`");
}

/// The expected places follow from the formulas of AMD's Matrix Instruction Calculator.
#[test]
fn layout_answers_for_an_element_and_for_a_lane() {
    let folder = Folder::new();
    let wmma = "layout v_wmma_f16_16x16x16_f16 --target gfx1100 --wave 32";
    assert_eq!(
        folder.run(&format!("{wmma} --operand a --element 3,5 --tsv")).ok(),
        "block\trow\tcol\tlane\tregister\tbit\n0\t3\t5\t3\t2\t16\n0\t3\t5\t19\t2\t16\n"
    );
    let held = folder.run(&format!("{wmma} --operand D --imm opsel=true --lane 17")).ok();
    assert_eq!(held.lines().nth(2), Some("D[5, 1]: lane 17, register 2, bits 16 to 31"));
    let grid =
        folder.shell(&format!("CLICOLOR_FORCE=1 NO_COLOR= lanespec {wmma} --operand c")).ok();
    assert!(grid.contains("\x1b[30;48;5;") && grid.contains("31:7:0"), "{grid}");
    assert!(!folder.run(&format!("{wmma} --operand c")).ok().contains('\x1b'));
    folder.run(&format!("{wmma} --operand c --svg c.svg")).ok();
    assert_eq!(folder.read("c.svg").matches("<title>C[").count(), 256);
}

#[test]
fn the_name_of_an_intrinsic_sets_the_immediates_that_it_spells() {
    let folder = Folder::new();
    let layout = |op: &str| folder.run(&format!("layout --target sm_70 --operand A --tsv {op}"));
    let by_name = layout("llvm.nvvm.wmma.m16n16k16.mma.col.row.f32.f32").ok();
    assert_eq!(by_name, layout("__hmma_m16n16k16_mma_f32f32 --imm layout=2").ok());
    assert_ne!(by_name, layout("__hmma_m16n16k16_mma_f32f32").ok());
    assert_eq!(by_name, layout("llvm.nvvm.wmma.m16n16k16.load.a.col.stride.f16").ok());
    layout("llvm.nvvm.wmma.m16n16k16.mma.col.row.f32.f32 --imm layout=0")
        .fails(2, "has `layout` = 2, not 0");
}

#[test]
fn a_new_project_works_and_replaces_nothing() {
    let folder = Folder::new();
    let steps = "lanespec new 'my ops' && cd 'my ops' && lanespec fmt --check && lanespec check && lanespec gen";
    let call = "echo '01020304 | 04030201 | 0' | lanespec run sad_u8 --target gfx942";
    assert_eq!(folder.shell(&format!("{steps} && {call}")).ok(), "00000008\n");
    folder.write("my ops/spec/ops.lane", "// Mine.");
    folder.run("new 'my ops'").fails(2, "exists already");
    assert_eq!(folder.read("my ops/spec/ops.lane"), "// Mine.");
}

#[test]
fn completions_work_in_bash() {
    let script = "source <(lanespec completions bash); COMP_WORDS=(lanespec lay); COMP_CWORD=1; \
        _lanespec lanespec lay lanespec; echo $COMPREPLY";
    assert_eq!(Folder::new().shell(script).ok(), "layout\n");
}
