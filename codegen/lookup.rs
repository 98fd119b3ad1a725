//! Finds the op, and the setting of its immediates, that a user means.

use crate::check;
use crate::diagnostic::nearest;
use crate::eval;
use crate::model::{Instance, Op, Setting};
use crate::source::Sources;
use itertools::Itertools;

/// Those of `ops` that have this name on `target`. An op's own name wins over any spelling.
pub fn named<'a>(ops: &'a [Op], name: &str, target: &str) -> Vec<(&'a Op, &'a Instance)> {
    let on_target = || ops.iter().filter_map(|op| Some((op, &**op.on(target)?)));
    let is_spelt = |instance: &Instance| {
        instance.spelling.names().iter().any(|own| own.eq_ignore_ascii_case(name))
    };
    match on_target().find(|(op, _)| op.name.eq_ignore_ascii_case(name)) {
        Some(own) => vec![own],
        None => on_target().filter(|(_, instance)| is_spelt(instance)).collect(),
    }
}

/// The one op among those that a name fits, after `wave` has narrowed them.
pub fn single<'a>(
    mut found: Vec<(&'a Op, &'a Instance)>,
    name: &str,
    wave: Option<usize>,
) -> Result<(&'a Op, &'a Instance), String> {
    found.retain(|(_, own)| wave.is_none_or(|lanes| lanes == own.lanes || !own.is_wave_op()));
    let all = found.clone();
    found.retain(|(op, _)| !all.iter().any(|(plain, _)| is_variant(&op.name, &plain.name)));
    match (&found[..], wave) {
        ([only], _) => Ok(*only),
        ([], Some(lanes)) => Err(format!("`{name}` has no form for a wave of {lanes}")),
        ([], None) => Err(format!("there is no op `{name}`")),
        _ => {
            let sizes = found.iter().map(|(_, own)| format!("`--wave {}`", own.lanes));
            let fix = match sizes.clone().all_unique() {
                true => format!("add {}", sizes.format(" or ")),
                false => "name one of them".to_owned(),
            };
            let names = found.iter().map(|(op, _)| &op.name).join(", ");
            Err(format!("`{name}` fits several ops: {names}; {fix}"))
        }
    }
}

/// Whether `name` is `plain` with more words. An instruction that both share means the plain op.
fn is_variant(name: &str, plain: &str) -> bool {
    let mut words = name.split('_');
    name != plain && plain.split('_').all(|word| words.contains(word))
}

/// What to say of a name that no op has.
pub fn unknown(sources: &Sources, name: &str) -> String {
    let (names, lower) = (check::op_names(sources), name.to_lowercase());
    let names = || names.iter().map(String::as_str);
    // An overloaded intrinsic is often pasted with its type suffixes.
    let stem =
        || names().filter(|own| lower.starts_with(&format!("{own}."))).max_by_key(|own| own.len());
    let whole = || names().filter(|own| own.contains(&lower)).min_by_key(|own| own.len());
    match stem().or_else(|| nearest(name, names())).or_else(whole) {
        Some(near) => format!("there is no op `{name}`; did you mean `{near}`?"),
        None => format!("there is no op `{name}`; `lanespec list` shows all"),
    }
}

/// The immediates, by position, that `NAME=VALUE` pairs give, and those that the op's `name` fixes
/// by being that of one intrinsic or instruction among several.
pub fn immediates(
    instance: &Instance,
    name: &str,
    pairs: &[String],
) -> Result<Vec<(usize, i64)>, String> {
    let mut given: Vec<_> = pairs.iter().map(|pair| immediate(instance, pair)).try_collect()?;
    if let Some((index, _)) = given.iter().duplicates_by(|own| own.0).next() {
        return Err(format!("`{}` is given twice", instance.params[*index].name));
    }
    for (index, values) in instance.spelt_by(name) {
        match given.iter().find(|own| own.0 == index) {
            None => given.push((index, values[0])),
            Some((_, value)) if !values.contains(value) => {
                let param = &instance.params[index].name;
                return Err(format!("`{name}` has `{param}` = {}, not {value}", values[0]));
            }
            Some(_) => {}
        }
    }
    Ok(given)
}

/// [`immediates`], with each one left out at 0 or else at its lowest legal value.
pub fn setting(instance: &Instance, name: &str, pairs: &[String]) -> Result<Setting, String> {
    let given = immediates(instance, name, pairs)?;
    let is_free = |index: usize| given.iter().all(|own| own.0 != index);
    let zeros = instance.immediates().filter(|own| is_free(own.0) && own.2.range.contains(&0));
    let with_zeros = zeros.map(|own| (own.0, 0)).chain(given.iter().copied()).collect_vec();
    let setting = eval::complete_setting(instance, &with_zeros);
    setting.or_else(|_| eval::complete_setting(instance, &given)).map_err(|error| error.to_string())
}

fn immediate(instance: &Instance, pair: &str) -> Result<(usize, i64), String> {
    let (name, text) = pair.split_once('=').ok_or_else(|| format!("`{pair}` is not NAME=VALUE"))?;
    let (name, text) = (name.trim(), text.trim().to_lowercase());
    let found = instance.param(name).and_then(|at| Some((at, instance.params[at].immediate()?)));
    let (index, immediate) = found.ok_or_else(|| {
        match instance.immediates().map(|own| format!("`{}`", own.1.name)).join(", ") {
            none if none.is_empty() => format!("the op has no immediates, so no `{name}`"),
            known => format!("the op has no immediate `{name}`; it has {known}"),
        }
    })?;
    let number = match text.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    let labelled = || immediate.labels.iter().position(|own| own.eq_ignore_ascii_case(&text));
    let value = number.ok().or_else(|| labelled().map(|code| code as i64));
    let choices = crate::describe::choices(immediate);
    Ok((index, value.ok_or_else(|| format!("`{name}` is {choices}, not `{text}`"))?))
}
