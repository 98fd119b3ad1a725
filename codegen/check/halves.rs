//! Checks a whole spec on two threads, each with a checker of its own.
//!
//! Promise: it gives what one checker would, or nothing. Errors are left to a run on one thread,
//! because which member of a family meets one first must not depend on timing.

use super::{Checker, Selection, with_checker};
use crate::model::{Catalogue, Op};
use crate::source::Sources;
use itertools::Itertools;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Both threads parse every file, and a larger one takes too much memory for that.
const LARGEST_FILE: usize = 256 << 10;
/// A smaller spec is not worth a second thread.
const SMALLEST_SPEC: usize = 32 << 10;

pub fn check(sources: &Sources, selection: &Selection) -> Option<Catalogue> {
    let own_bytes: usize =
        sources.files().filter(|own| !own.1.is_library).map(|own| own.1.text.len()).sum();
    let is_worth_it = selection.name.is_none()
        && selection.only.is_none()
        && selection.ops.is_none()
        && own_bytes > SMALLEST_SPEC
        && sources.files().all(|(_, file)| file.text.len() <= LARGEST_FILE)
        && rayon::current_num_threads() > 1;
    if !is_worth_it {
        return None;
    }
    let next_file = AtomicUsize::new(0);
    let half =
        |is_first| with_checker(sources, |own| own.half(selection, &next_file, is_first)).ok();
    let (Some(first), Some(second)) = rayon::join(|| half(true), || half(false)) else {
        return None;
    };
    let in_order = |left: &Op, right: &Op| left.origin.span.file < right.origin.span.file;
    let ops = first.ops.into_iter().merge_by(second.ops, in_order).collect();
    Some(Catalogue { ops, ..first })
}

impl Checker<'_> {
    /// Takes files until none is left. The ops of one file stay together, to share their functions.
    fn half(
        &mut self,
        selection: &Selection,
        next_file: &AtomicUsize,
        is_first: bool,
    ) -> Catalogue {
        self.budget.halve();
        let (mut catalogue, members) = (self.declarations(selection), self.select(selection));
        let files = members
            .chunk_by(|left, right| left.family.span.file == right.family.span.file)
            .collect_vec();
        let taken = std::iter::from_fn(|| files.get(next_file.fetch_add(1, Ordering::Relaxed)));
        catalogue.ops = self.ops(taken.copied().flatten(), selection);
        if is_first {
            self.check_the_rest(selection);
        }
        catalogue
    }
}
