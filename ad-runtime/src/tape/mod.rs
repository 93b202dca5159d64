//! What a forward sweep leaves for its reverse sweep.

mod branches;
mod captures;
mod checkpoints;
mod copies;
mod floats;
mod journal;
mod log;
pub(crate) mod names;
mod obstacle;
mod packs;
mod pool;
mod stack;

pub(crate) use branches::Branch;
pub use checkpoints::Checkpoints;
pub use copies::LONGEST_SNAPSHOT;
pub use floats::TapedFloat;
pub(crate) use journal::{Activity, Journal};
pub use log::Log;
pub use names::{MapKey, Name};
pub use obstacle::Obstacle;
pub(crate) use pool::release;
pub use pool::{Lease, peak_bytes};
pub use stack::Stack;
use std::any::Any;

use crate::buffers::{recycle, to_vec};
use floats::Apart;

/// The heights of a tape's stacks, and of those of its spill.
#[derive(Clone, Copy)]
struct Mark([[usize; HEIGHTS]; 2]);

const HEIGHTS: usize = 13;

/// One stack for each kind of residual, shared by all the calls under one entry point.
#[derive(Default)]
pub struct Tape {
    pub reals: Stack<f64>,
    singles: Stack<f32>,
    reals_apart: Apart<f64>,
    singles_apart: Apart<f32>,
    words: Stack<u64>,
    flags: Stack<bool>,
    /// The bytes of the buffers that it keeps.
    kept_bytes: usize,
    most_kept_bytes: usize,
    /// What custom rules keep, of any type.
    stashed: Vec<copies::Stashed>,
    /// The reverse sweeps of the callees that were chosen at run time.
    callees: Vec<&'static (dyn Any + Sync)>,
    /// The keys of maps that are more than a few words.
    pub(crate) names: Vec<Name>,
    spill: Option<Box<Tape>>,
    pub(crate) branches: branches::Branches,
    pub(crate) journal: Journal,
    checkpoints: Vec<Checkpoints>,
    /// What the closures that may run again only read.
    captures: Vec<Log>,
    /// How many of its bytes are of checkpointed functions that cannot run again.
    unspared: usize,
    history: pool::History,
    /// The most bytes that one loop's snapshots and the journal have held.
    most_logged: usize,
    /// The most bytes in one run of partial gradients.
    most_scratch: usize,
}

impl Tape {
    /// For code that has to be given a tape, but puts nothing on it.
    #[inline(always)]
    pub fn unused() -> std::mem::ManuallyDrop<Self> {
        std::mem::ManuallyDrop::default()
    }

    #[inline(always)]
    pub fn push(&mut self, residual: impl Taped) {
        residual.push_on(self);
    }

    #[inline(always)]
    pub fn pop<T: Taped>(&mut self) -> T {
        T::pop_off(self)
    }

    #[inline(always)]
    pub fn push_callee<Replay: Any + Sync>(&mut self, replay: &'static Replay) {
        self.callees.push(replay);
    }

    #[inline(always)]
    pub fn pop_callee<Replay: Any + Copy>(&mut self) -> Replay {
        let replay = self.callees.pop().and_then(|replay| (replay as &dyn Any).downcast_ref());
        *replay.expect("the recording sweep has left its replay")
    }

    /// A second tape, for residuals that are not popped in step with the others.
    #[inline]
    pub fn spill(&mut self) -> &mut Tape {
        self.spill.get_or_insert_default()
    }

    /// Makes an empty tape hold what `other` does.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        self.reals.copy_from(&other.reals);
        self.singles.copy_from(&other.singles);
        self.words.copy_from(&other.words);
        self.flags.copy_from(&other.flags);
        other.reals_apart.kept.iter().for_each(|buffer| self.push(to_vec(buffer)));
        other.singles_apart.kept.iter().for_each(|buffer| self.push(to_vec(buffer)));
        self.stashed.clone_from(&other.stashed);
        self.callees.clone_from(&other.callees);
        self.names.clone_from(&other.names);
        self.branches.copy_from(&other.branches);
        self.journal.clone_from(&other.journal);
        self.checkpoints.clone_from(&other.checkpoints);
        self.captures.clone_from(&other.captures);
        self.unspared = other.unspared;
        if let Some(spill) = &other.spill {
            self.spill().copy_from(spill);
        }
    }

    fn mark(&self) -> Mark {
        let heights = |tape: &Self| {
            [
                tape.reals.top,
                tape.singles.top,
                tape.words.top,
                tape.flags.top,
                tape.branches.top,
                tape.unspared,
                tape.reals_apart.kept.len(),
                tape.singles_apart.kept.len(),
                tape.stashed.len(),
                tape.checkpoints.len(),
                tape.captures.len(),
                tape.callees.len(),
                tape.names.len(),
            ]
        };
        Mark([heights(self), self.spill.as_deref().map_or([0; HEIGHTS], heights)])
    }

    #[inline]
    fn discard_to(&mut self, &Mark([own, spilled]): &Mark) {
        let [
            reals,
            singles,
            words,
            flags,
            branches,
            unspared,
            kept,
            kept_singles,
            stashed,
            checkpoints,
            captures,
            callees,
            names,
        ] = own;
        (self.reals.top, self.singles.top, self.words.top, self.flags.top) = (reals, singles, words, flags);
        self.branches.top = branches;
        self.unspared = unspared;
        while self.singles_apart.kept.len() > kept_singles {
            recycle(self.pop::<Vec<f32>>());
        }
        while self.reals_apart.kept.len() > kept {
            recycle(self.pop::<Vec<f64>>());
        }
        self.stashed.truncate(stashed);
        self.checkpoints.truncate(checkpoints);
        self.captures.truncate(captures);
        self.callees.truncate(callees);
        self.names.truncate(names);
        if let Some(spill) = &mut self.spill {
            spill.discard_to(&Mark([spilled, [0; HEIGHTS]]));
        }
    }

    #[inline]
    fn rewind(&mut self) {
        self.discard_to(&Mark([[0; HEIGHTS]; 2]));
        self.reals_apart.forget_packs();
        self.singles_apart.forget_packs();
        // Most calls have no checkpoints, and should not pay for clearing up after them.
        if self.journal.is_used() {
            self.journal = Journal::default();
        }
    }

    /// The bytes of the numbers that are on it now.
    fn taped_bytes(&self) -> usize {
        (self.reals.top + self.words.top) * size_of::<f64>()
            + self.kept_bytes
            + self.singles.top * size_of::<f32>()
            + self.flags.top
            + self.spill.as_deref().map_or(0, Self::taped_bytes)
    }

    /// The bytes of storage that its stacks have.
    #[inline]
    fn stacked_bytes(&self) -> usize {
        self.reals.peak_bytes()
            + self.singles.peak_bytes()
            + self.words.peak_bytes()
            + self.flags.peak_bytes()
            + self.reals_apart.peak_bytes()
            + self.singles_apart.peak_bytes()
            + self.branches.peak_bytes()
            + self.spill.as_deref().map_or(0, Self::stacked_bytes)
    }

    fn peak_bytes(&self) -> usize {
        self.stacked_bytes().max(self.history.most_stacked)
            + self.most_kept_bytes
            + self.most_logged
            + self.most_scratch
    }
}

/// A type that can be put on the tape.
#[diagnostic::on_unimplemented(
    message = "the reverse sweep of the derivative needs this `{Self}`, which cannot be stored",
    note = "numbers and tuples of them can be; compute one of those first"
)]
pub trait Taped: Sized {
    fn push_on(self, tape: &mut Tape);
    fn pop_off(tape: &mut Tape) -> Self;
}

macro_rules! primitives {
    ($($stack:ident: $($primitive:ty)*;)*) => {$($(
        impl Taped for $primitive {
            #[inline(always)]
            fn push_on(self, tape: &mut Tape) {
                tape.$stack.push(self as _);
            }
            #[inline(always)]
            fn pop_off(tape: &mut Tape) -> Self {
                tape.$stack.pop() as _
            }
        }
    )*)*};
}
primitives! {
    reals: f64;
    singles: f32;
    flags: bool;
    words: u8 u16 u32 u64 usize i8 i16 i32 i64 isize;
}

macro_rules! composites {
    ($(
        [$($generics:tt)*] $composite:ty: |$this:ident| $parts:expr, |$popped:pat_param| -> $as:ty $whole:block
    )*) => {$(
        impl<$($generics)*> Taped for $composite {
            #[inline(always)]
            fn push_on(self, tape: &mut Tape) {
                let $this = self;
                tape.push($parts);
            }
            #[inline(always)]
            fn pop_off(tape: &mut Tape) -> Self {
                let $popped: $as = tape.pop();
                $whole
            }
        }
    )*};
}
composites! {
    [] u128: |x| ((x >> 64) as u64, x as u64), |(high, low)| -> (u64, u64) {
        u128::from(high) << 64 | u128::from(low)
    }
    [] i128: |x| x as u128, |bits| -> u128 { bits as i128 }
    [] char: |x| u32::from(x), |code| -> u32 { char::from_u32(code).unwrap_or_default() }
    [A: Taped] (A,): |x| x.0, |a| -> A { (a,) }
    [A: Taped, B: Taped, C: Taped] (A, B, C): |x| (x.0, (x.1, x.2)), |(a, (b, c))| -> (A, (B, C)) {
        (a, b, c)
    }
    [A: Taped, B: Taped, C: Taped, D: Taped] (A, B, C, D):
        |x| (x.0, (x.1, x.2, x.3)), |(a, (b, c, d))| -> (A, (B, C, D)) { (a, b, c, d) }
}

impl Taped for () {
    #[inline(always)]
    fn push_on(self, _: &mut Tape) {}
    #[inline(always)]
    fn pop_off(_: &mut Tape) {}
}

impl<A: Taped, B: Taped> Taped for (A, B) {
    #[inline(always)]
    fn push_on(self, tape: &mut Tape) {
        tape.push(self.0);
        tape.push(self.1);
    }
    #[inline(always)]
    fn pop_off(tape: &mut Tape) -> Self {
        let second = tape.pop();
        (tape.pop(), second)
    }
}

impl<T: Taped, const N: usize> Taped for [T; N] {
    #[inline(always)]
    fn push_on(self, tape: &mut Tape) {
        self.into_iter().rev().for_each(|item| tape.push(item));
    }
    #[inline(always)]
    fn pop_off(tape: &mut Tape) -> Self {
        std::array::from_fn(|_| tape.pop())
    }
}
