//! Runs the parts of a parallel loop on rayon's threads. Without the feature `rayon` there is one part.

use crate::buffers::{Buffer, Deque};
use crate::rerun::PartJournal;
use crate::simd::CommonWitness;
use crate::tangent::{Differentiable, Leaf, Shadow, Target, Windows, zero};
use crate::tape::{Branch, Lease, Tape};

/// Past this many iterations for each thread, it gets several parts, which evens out their loads.
const SHORTEST_SHARED: usize = 1024;
const MOST_PARTS_PER_THREAD: usize = 4;

/// How many iterations a part has. It is never zero.
pub fn part_length(iterations: usize) -> usize {
    #[cfg(feature = "rayon")]
    let threads = rayon::current_num_threads();
    #[cfg(not(feature = "rayon"))]
    let threads = 1;
    let each = if threads == 1 {
        1
    } else {
        (iterations / threads / SHORTEST_SHARED).clamp(1, MOST_PARTS_PER_THREAD)
    };
    iterations.div_ceil(threads * each).max(1)
}

fn map<Part: Send, R: Send>(parts: Vec<Part>, work: impl Fn(Part) -> R + Sync) -> Vec<R> {
    #[cfg(feature = "rayon")]
    use rayon::prelude::*;
    #[cfg(feature = "rayon")]
    let parts = parts.into_par_iter();
    #[cfg(not(feature = "rayon"))]
    let parts = parts.into_iter();
    // A part reads and adds to the common witness as it would on this thread.
    let witness = CommonWitness::current();
    let run = |part| {
        let _scope = witness.enter();
        (work(part), CommonWitness::current())
    };
    let (results, witnesses): (Vec<_>, Vec<_>) = parts.map(run).unzip();
    witnesses.into_iter().for_each(CommonWitness::join);
    results
}

/// Gives each part its share of the journal, so that a checkpoint around them can run them again.
fn map_with_journals<Part: Send, R: Send>(
    tape: &mut Tape,
    parts: Vec<Part>,
    work: impl Fn(&mut PartJournal, Part) -> R + Sync,
) -> Vec<R> {
    let parts = tape.split_journal(parts.len()).zip(parts).collect();
    let done = map(parts, |(mut journal, part)| (work(&mut journal, part), journal));
    let join = |(result, journal)| {
        tape.join_journal(&journal);
        result
    };
    done.into_iter().map(join).collect()
}

/// Each part pops all that it pushes.
pub fn scratch<Part: Send, R: Send>(
    tape: &mut Tape,
    parts: impl Iterator<Item = Part>,
    work: impl Fn(&mut Tape, Part) -> R + Sync,
) -> Vec<R> {
    map_with_journals(tape, parts.collect(), |journal, part| {
        Lease::default().tape().with_journal(journal, |tape| work(tape, part))
    })
}

/// Each part leaves what it pushes on a branch of `tape`.
pub fn left<Part: Send, R: Send>(
    tape: &mut Tape,
    parts: impl Iterator<Item = Part>,
    work: impl Fn(&mut Tape, Part) -> R + Sync,
) -> Vec<R> {
    let parts: Vec<_> = parts.collect();
    let mut branches = std::mem::take(&mut tape.branches);
    let parts = branches.push(parts.len()).iter_mut().zip(parts).collect();
    let results = map_with_journals(tape, parts, |journal, (branch, part)| {
        on_branch(branch, |tape| tape.with_journal(journal, |tape| work(tape, part)))
    });
    tape.branches = branches;
    results
}

/// Each part pops from its branch.
pub fn resumed<Part: Send, R: Send>(
    tape: &mut Tape,
    parts: impl Iterator<Item = Part>,
    work: impl Fn(&mut Tape, Part) -> R + Sync,
) -> Vec<R> {
    let parts: Vec<_> = parts.collect();
    let parts = tape.branches.pop(parts.len()).iter_mut().zip(parts).collect();
    map(parts, |(branch, part)| on_branch(branch, |tape| work(tape, part)))
}

fn on_branch<R>(branch: &mut Branch, work: impl FnOnce(&mut Tape) -> R) -> R {
    let mut lease = Lease::default();
    branch.swap_with(lease.tape());
    let result = work(lease.tape());
    branch.swap_with(lease.tape());
    result
}

/// Panics unless the `total` of a `reduce` is the same `again`, with the identity before it and after it.
///
/// A derivative takes the items in one run, and rayon in several. They agree only if the operation is associative.
#[track_caller]
pub fn expect_same_total<T: Differentiable>(total: &T, again: &(T, T)) {
    let [total, before, after] = [total, &again.0, &again.1].map(|it| {
        let mut floats = Buffer::default();
        it.__each_float(&mut |leaf| floats.push(leaf));
        floats
    });
    let size = total.iter().filter(|it| it.value.is_finite()).fold(0.0, |most, it| it.value.abs().max(most));
    let differ = |(a, b): (&Leaf, &Leaf)| (a.value - b.value).abs() > 1024.0 * a.epsilon * size;
    assert!(
        !total.iter().zip(before.iter()).chain(total.iter().zip(after.iter())).any(differ),
        "the result of this `reduce` depends on how rayon splits the items, so it has no derivative; its identity \
         has to change nothing, and whatever is done to each item belongs in a `map` before it"
    );
}

#[inline(always)]
pub fn blank<T: Target + ?Sized>(_: Option<&T>) -> T::Owned {
    zero()
}

/// Overwrites a shadow from `first` on.
pub fn put_back<S: Shadow, W: Windows<Window = [S]> + ?Sized>(
    shadow: &mut W,
    first: usize,
    mut own: Deque<S>,
) {
    if !own.is_empty() {
        shadow.window_mut(first, own.len()).swap_with_slice(&mut own);
    }
}
