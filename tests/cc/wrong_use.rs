//! Wrong command lines and broken tools get a message that says what to do.

use crate::{Workshop, finish};
use std::fs;
use std::os::unix::fs::PermissionsExt;

#[test]
fn a_wrong_command_line_names_the_cause() {
    let Some(workshop) = Workshop::open() else { return };
    fs::write(workshop.path("a.hip"), "int main() {}").unwrap();
    for (arguments, cause) in [
        ("a.hip", "--offload-arch=CPU"),
        ("--offload-arch=gfx924 a.hip", "did you mean `gfx942`"),
        ("--offload-arch=gfx942 --offload-arch=gfx950 a.hip", "one chip"),
        ("--offload-arch=gfx942 b.hip", "cannot read b.hip"),
        ("--offload-arch=gfx942 a.hip -I", "`-I` needs a value"),
        ("--offload-arch=gfx942 a.hip --frobnicate", "unknown flag `--frobnicate`"),
        ("--offload-arch=gfx942 a.hip -o ./a.hip", "would overwrite"),
    ] {
        let refused = finish(&mut workshop.cc(workshop.0.path(), arguments));
        assert!(
            refused.code == Some(2) && refused.stderr.contains(cause),
            "{arguments}: {}",
            refused.stderr
        );
    }
}

#[test]
fn a_clang_that_is_missing_old_or_hanging_is_told() {
    let Some(workshop) = Workshop::open() else { return };
    fs::write(workshop.path("a.hip"), "int main() {}").unwrap();
    for (name, version, clang, advice) in [
        ("none", None, None, "name an install prefix or a build directory with --llvm"),
        ("partial", Some(22), None, "has no `clang`; build it there, or install"),
        ("old", Some(19), Some("exit 1"), "too old to run kernels: install Clang 22"),
        ("slow", Some(22), Some("exec sleep 100"), "clang was stopped after 3 s"),
    ] {
        let bin = workshop.path(name).join("bin");
        fs::create_dir_all(&bin).unwrap();
        let llc = version.map(|version| format!("echo LLVM version {version}.1.0"));
        for (tool, script) in [("llc", llc.as_deref()), ("clang", clang)] {
            let Some(script) = script else { continue };
            fs::write(bin.join(tool), format!("#!/bin/sh\n{script}\n")).unwrap();
            fs::set_permissions(bin.join(tool), PermissionsExt::from_mode(0o755)).unwrap();
        }
        let mut cc = workshop.cc(workshop.0.path(), &format!("-arch gfx942 a.hip --llvm {name}"));
        let refused = finish(cc.env("LANESPEC_TIMEOUT", "3"));
        assert!(refused.code == Some(1) && refused.stderr.contains(advice), "{}", refused.stderr);
    }
}

#[test]
fn a_missing_cargo_is_told() {
    let Some(workshop) = Workshop::open() else { return };
    fs::write(workshop.path("a.c"), "int main(void) {}").unwrap();
    let mut cc = workshop.cc(workshop.0.path(), "-arch gfx906 a.c");
    cc.env("LANESPEC_CACHE", workshop.path("cache")).env("CARGO", workshop.path("no cargo"));
    let refused = finish(&mut cc);
    assert!(
        refused.code == Some(1) && refused.stderr.contains("install Rust"),
        "{}",
        refused.stderr
    );
}
