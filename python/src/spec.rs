//! What only the spec knows: which immediates a name fixes, an op's sources, and a sum's steps.

use lanespec::check::{self, Selection};
use lanespec::lookup;
use lanespec::model::{Catalogue, Instance, Op, Rating};
use lanespec::source::Sources;
use lanespec::vectors::{self, Dot, Notation};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// The built-in ops that have this name.
fn named(name: &str, target: Option<&str>) -> Result<Catalogue, String> {
    let (name, target) = (Some(name.to_owned()), target.map(str::to_owned));
    let selection = Selection { name, target, ..Selection::default() };
    check::check(&Sources::built_in(), &selection)
        .map_err(|_| "the built-in spec has errors".to_owned())
}

fn with_op<T: Send>(
    py: Python,
    (name, target, wave): (&str, &str, Option<usize>),
    work: impl Send + FnOnce(&Op, &Instance) -> Result<T, String>,
) -> PyResult<T> {
    let run = || {
        let catalogue = named(name, Some(target))?;
        let found = lookup::named(&catalogue.ops, name, target);
        if found.is_empty() {
            return Err(missing(name, target)?);
        }
        let (op, instance) =
            lookup::single(found, name, wave).map_err(|cause| cause.replace("--wave ", "wave="))?;
        work(op, instance)
    };
    py.detach(run).map_err(PyValueError::new_err)
}

fn missing(name: &str, target: &str) -> Result<String, String> {
    let catalogue = named(name, None)?;
    let chips = catalogue.targets.iter().map(|own| own.name.as_str());
    let others: Vec<_> =
        chips.filter(|own| !lookup::named(&catalogue.ops, name, own).is_empty()).collect();
    Ok(if others.is_empty() {
        lookup::unknown(&Sources::built_in(), name).replace("`lanespec list`", "`lanespec.ops()`")
    } else {
        format!("`{name}` is not on {target}; it is on {}", others.join(", "))
    })
}

/// The op's own name, and the immediates that `name` fixes.
#[pyfunction]
pub fn resolve(
    py: Python,
    name: &str,
    target: &str,
    wave: Option<usize>,
) -> PyResult<(String, Vec<(String, i64)>)> {
    with_op(py, (name, target, wave), |op, instance| {
        let fixed = lookup::immediates(instance, name, &[])?;
        let fixed = fixed.iter().map(|(at, value)| (instance.params[*at].name.clone(), *value));
        Ok((op.name.clone(), fixed.collect()))
    })
}

/// A level of evidence, and its source.
type Cited = Vec<(String, String)>;

/// An op's doc comment, and the sources of its arithmetic and of its layouts.
#[pyfunction]
pub fn describe(py: Python, name: &str, target: &str) -> PyResult<(String, Cited, Cited)> {
    let cited = |rating: &Rating| -> Cited {
        rating.sources().iter().map(|own| (own.level.to_string(), own.source.to_string())).collect()
    };
    with_op(py, (name, target, None), |op, instance| {
        Ok((op.doc.clone(), cited(&instance.evidence), cited(&instance.layout_evidence)))
    })
}

/// The steps of each dot product, which is given as the bits of a row, a column and an addend.
#[pyfunction]
pub fn explain(
    py: Python,
    name: &str,
    target: &str,
    setting: Vec<i64>,
    lines: Vec<(Vec<u64>, Vec<u64>, u64)>,
) -> PyResult<Vec<String>> {
    with_op(py, (name, target, None), |_, instance| {
        if setting.len() != instance.params.len() {
            return Err(format!("the emulator's `{name}` is not the built-in spec's"));
        }
        let dots = [(target, Dot::new(instance, &setting)?)];
        let steps = |(a, b, c): &(Vec<u64>, Vec<u64>, u64)| {
            let line = dots[0].1.write(a, b, *c, Notation::Hex);
            vectors::explain(&dots, &line.split(" | ").collect::<Vec<_>>(), Notation::Hex)
        };
        lines.iter().map(steps).collect()
    })
}
