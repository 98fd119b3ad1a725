//! The calls that are not ops, as host/lower/ defines them. Its common.ll explains the format.

use super::lockstep::Effect;
use crate::cc::ir::{Function, Module};
use regex::Regex;

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Replace,
    Ignore,
    Keep,
    Refuse,
}

pub struct Entry<'a> {
    pattern: Regex,
    pub action: Action,
    pub name: &'a str,
    pub function: Function<'a>,
    pub effect: Effect,
}

pub struct Library<'a>(Vec<Entry<'a>>);

impl<'a> Library<'a> {
    pub fn new(text: &'a str) -> Self {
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
    pub fn find(&self, name: &str, fits: impl Fn(&Function) -> bool) -> Option<&Entry<'a>> {
        let applies = |entry: &&Entry| {
            (entry.action != Action::Replace || fits(&entry.function))
                && entry.pattern.is_match(name)
        };
        self.0.iter().find(applies).filter(|entry| entry.action != Action::Refuse)
    }
}
