//! Past a limit the refusal is clear, and below it all works. Both hold under a 1 GB cap on memory.

use crate::{Folder, PROGRAM, Ran};
use itertools::Itertools;
use lanespec::limits::*;
use rayon::prelude::*;
use std::io::Write;
use std::process::{Command, Stdio};

/// The time limit only turns a hang into a failure.
fn capped(folder: &Folder, script: &str) -> Ran {
    let script = script.replace("lanespec", "timeout 300 lanespec");
    folder.shell(&format!("ulimit -v 1000000; export RAYON_NUM_THREADS=2; {script}"))
}

/// Lines 1 to `count`, in which `#` is the line's number and `@` the one before.
fn lines(count: usize, line: &str) -> String {
    let numbered = |n: usize| line.replace('#', &n.to_string()).replace('@', &(n - 1).to_string());
    (1..=count).map(numbered).join("\n") + "\n"
}

fn op(signature: &str, body: &str) -> String {
    format!("op it{signature} {{\n  on gfx942\n  {body}\n}}\n")
}

/// A body that complements `a` 160 times for each of so many `let`s.
fn complements(count: usize) -> String {
    let lets = lines(count, &format!("let v# = {}v@", "~".repeat(160)));
    format!("let v0 = a\n{lets}ret v{count}")
}

#[test]
fn past_a_limit_a_spec_is_refused() {
    let (integer, matrix) = ("(a: u32) -> u32", "(a: f32[256, 256]) -> a.type");
    let cases = [
        (" ".repeat(FILE_BYTES as usize + 1), "larger than 4 MiB"),
        (format!("let a = [{}]", "1,".repeat(TOKENS)), "words and signs"),
        (format!("let a = [{}]", "(1),".repeat(TOKENS / 4 - 9)), "more than 65536 elements"),
        (format!("let a = {}", "( // )\n".repeat(100_000)), "nests more than 64 deep"),
        (format!("let a = {}", "(\")\",".repeat(100_000)), "nests more than 64 deep"),
        (format!("let a = {} 1", "op if true else\n".repeat(100_000)), "of `else`, `for` and `<`"),
        ("for target in op:\n\n".repeat(100_000), "of `else`, `for` and `<`"),
        (format!("let a = {}1", "-".repeat(100_000)), "256 operands and operators"),
        (format!("fn f() {{ {} }}", lines(50_000, "let v# = 1")), "1000 statements"),
        (format!("fn f({}) {{ ret 1 }}", lines(50_000, "p#,")), "1000 parameters"),
        (format!("for {} x in [1]: example true", lines(50_000, "x in [1],")), "1000 loops"),
        ("fn f(n) { ret f(n + 1) }\nlet a = f(0)".to_owned(), "nests more than 2000 deep"),
        (format!("let v0 = 1\n{}", lines(5_000, "let v# = [v@]")), "nests more than 2000 deep"),
        (format!("let v0 = 1\n{}", lines(99, "let v# = (a: v@, b: v@)")), "elements in all"),
        ("fn f(n) { ret [..0..65000, f(n + 1)] }\nlet a = f(0)".to_owned(), "20000000 steps"),
        (
            "for n in 0..9999: example len([for i in 0..9999, j in 0..9999 if false: 1]) == 0"
                .to_owned(),
            "20000000 steps",
        ),
        (lines(9_999, "let v# = 0..65000"), "more than 384 MiB"),
        (
            format!("let t = \"{}\"\n{}", "x".repeat(60_000), lines(9_999, "let v# = \"{t}#\"")),
            "384 MiB",
        ),
        (lines(9_999, "let v# = u8[#, 65536 / #]"), "more than 384 MiB"),
        (lines(999, "for n in 0..9999: op o#_{n}() { on gfx942 }"), "more than 384 MiB"),
        ("for a in 0..999, b in 0..999: op o{a}_{b}() { on gfx942 }".to_owned(), "10000 members"),
        ("for n in 0..9999: target t{n}: gfx942 {}".to_owned(), "more than 1000 chips"),
        (format!("target t0: gfx942 {{}}\n{}", lines(99, "target t#: t@ {}")), "64 ancestors"),
        (op("(a: f32[9999, 9999])", ""), "more than 65536 elements"),
        (op("(imm a: 0..99, imm b: 0..99)", "asm \"v_{a}_{b}\""), "4096 settings"),
        (op(integer, &complements(7)), "each wait for the last"),
        (
            op("(a: <60000 x u8>) -> u8", "ret max([for i in 0..9: max(a ^ i)])"),
            "values at run time",
        ),
        (op(matrix, "ret mma(mma(a, a, a, dot8, f32), a, a, dot8, f32)"), "1073741824 operations"),
        (
            format!(
                "fn f0(x) {{ ret ~x }}\n{}",
                lines(99, "fn f#(x) { ret f@(f@(x) & 7) & f@(x & 7) & 7 }")
            ) + &op(integer, "ret f99(a)"),
            "1073741824 operations",
        ),
        (lines(9_999, "let v# = unknown_#"), "checking has stopped"),
        ("let = 1\n".repeat(99_999), "checking has stopped"),
    ];
    let failures = cases.into_par_iter().filter_map(|(spec, cause)| {
        let ran = capped(&Folder::with_spec(&spec), "lanespec check");
        let (start, end) = (&spec[..spec.len().min(80)], ran.err.floor_char_boundary(500));

        let is_refused = ran.code == 1 && ran.err.contains(cause) && ran.err.contains("ops.lane");
        (!is_refused).then(|| {
            format!("{start:?} gives {} and not {cause:?}:\n{}", ran.code, &ran.err[..end])
        })
    });
    let failures: Vec<String> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn just_below_the_limits_a_spec_generates_and_runs() {
    let branches = (0..CHAIN / 2).map(|n| format!("{} if a == {n} else ", n + 1)).join("");
    let nested = "fn nest(x, n) { ret x if n == 0 else (nest(x, n - 1) if x > n else 0) }\n";
    let squares = format!("let v0 = a + 0.1\n{}ret round(v60, f32)", lines(60, "let v# = v@ * v@"));
    let cases = [
        (op("(a: u32) -> u32", &format!("ret {branches} 0")), "1f3", "000001f4"),
        (op("(a: u32) -> u32", "ret max([for i in 0..2000: a ^ i])"), "0", "000007cf"),
        (op("(a: u32) -> u32", &complements(6)), "5", "00000005"),
        (nested.to_owned() + &op("(a: u32) -> u32", "ret nest(a, 240)"), "fff", "00000fff"),
        (op("(a: f32) -> f32", &squares), "40000000", "7f800000"),
        (op("() -> u8", &format!("ret 7 {}", "// (((\n".repeat(99))), "|", "07"),
    ];
    cases.into_par_iter().for_each(|(spec, line, result)| {
        let script = format!("lanespec gen && echo '{line}' | lanespec run it --target gfx942");
        assert_eq!(capped(&Folder::with_spec(&spec), &script).ok().trim(), result);
    });
}

#[test]
fn lines_are_answered_in_constant_memory() {
    let cases = [("dot", "1 | 2 | 3"), ("run", "1 | 2 | 3 | 0")];
    for (command, line) in cases {
        let mut program = Command::new(PROGRAM);
        program.args([command, "udot4", "--target", "gfx942"]).env("RAYON_NUM_THREADS", "2");
        let mut child = program.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let (mut input, lines) =
            (child.stdin.take().unwrap(), format!("{line:400}\n").repeat(1_000));
        let mut peak_kilobytes_after = |thousands: usize| {
            (0..thousands).for_each(|_| input.write_all(lines.as_bytes()).unwrap());
            let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
            let mut words = status.split_whitespace().skip_while(|word| *word != "VmHWM:");
            words.nth(1).unwrap().parse::<usize>().unwrap()
        };
        // The later lines take 80 MB.
        let (early, late) = (peak_kilobytes_after(20), peak_kilobytes_after(200));
        assert!(late < early + 10_000, "`{command}` grew from {early} to {late} kB");
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}
