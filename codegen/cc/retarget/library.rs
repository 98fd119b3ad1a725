//! The calls that are not ops, as host/lower/ defines them. Its common.ll explains the format.

use super::lockstep::Effect;
use crate::cc::ir::{Function, Module};
use crate::cc::vendor::Vendor;
use regex::Regex;
use std::sync::OnceLock;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Replace,
    Ignore,
    Keep,
    Refuse,
}

pub struct Entry {
    pattern: Regex,
    pub action: Action,
    pub name: &'static str,
    pub function: Function<'static>,
    pub effect: Effect,
}

pub struct Library(Vec<Entry>);

impl Library {
    pub fn of(vendor: Vendor) -> &'static Self {
        static EACH: [OnceLock<Library>; 2] = [const { OnceLock::new() }; 2];
        EACH[vendor as usize].get_or_init(|| Self::new(vendor.library()))
    }

    fn new(text: &'static str) -> Self {
        let actions = [
            ("for", Action::Replace),
            ("ignores", Action::Ignore),
            ("keeps", Action::Keep),
            ("refuses", Action::Refuse),
        ];
        let module = Module::parse(text).expect("the embedded library is well formed");
        let entries = module.functions.into_iter().filter_map(|(name, function)| {
            let (pattern, action) = actions
                .iter()
                .find_map(|&(key, action)| Some((function.attribute(key)?, action)))?;
            let pattern = Regex::new(&format!("^(?:{})$", pattern.replace('.', r"\.")))
                .expect("a valid pattern");
            let effect = match function.attribute("waits").as_deref() {
                None => Effect::None,
                Some("all") => Effect::Gathers,
                Some(_) => Effect::Unknown,
            };
            Some(Entry { pattern, action, name, function, effect })
        });
        Library(entries.collect())
    }

    /// `fits` says whether a replacement takes the operands at hand.
    pub fn find(&self, name: &str, fits: impl Fn(&Function) -> bool) -> Option<&Entry> {
        let applies = |entry: &&Entry| {
            (entry.action != Action::Replace || fits(&entry.function))
                && entry.pattern.is_match(name)
        };
        self.0.iter().find(applies).filter(|entry| entry.action != Action::Refuse)
    }
}
