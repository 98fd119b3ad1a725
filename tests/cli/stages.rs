//! The stages depend one way only.

use crate::common::root;
use regex::Regex;

/// A module may use only those before it.
const ORDER: &str = "limits number source diagnostic syntax model eval check describe places \
    picture lookup vectors editor emit load output build llvm mutate probe cc";

#[test]
fn no_module_uses_a_later_one() {
    let rank = |module: &str| ORDER.split_whitespace().position(|own| own == module);
    let (folder, path) = (root().join("codegen"), Regex::new(r"crate::(\{[^;]*|\w+)").unwrap());
    let entries = walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap);
    for entry in entries.filter(|entry| entry.path().extension() == Some("rs".as_ref())) {
        let file = entry.path().strip_prefix(&folder).unwrap().to_str().unwrap();
        let module = file.split(['/', '.']).next().unwrap();
        if ["cli", "lib"].contains(&module) {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("give `{module}` a place in the order"));
        for found in path.captures_iter(&std::fs::read_to_string(entry.path()).unwrap()) {
            let mut words = found[1].split(|c: char| !c.is_alphanumeric() && c != '_');
            assert_eq!(words.find(|used| rank(used) > Some(own)), None, "in {file}");
        }
    }
}
