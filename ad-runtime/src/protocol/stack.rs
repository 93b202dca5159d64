//! More stack for deep recursion, since a derivative's frame is many times its function's.
//!
//! Note [Calls that may recurse]. Only a body that may be part of a cycle of calls should pay for a look at
//! the stack, but a macro cannot see the cycles. So each function has a *rank*, and a body looks if it calls
//! a function whose rank is no lower than its own: no cycle can go down all the way round. The rank is the
//! function's line, since helpers tend to stand before their callers. It is 0 if the function calls nothing
//! by name, and 1 for the methods of traits, whose callers do not know which `impl` they reach.

use super::{Key, NoRule, Rule};
use std::cell::Cell;

/// How much of a thread's own stack derivatives take before they move on. Its size is not known, and the
/// rest is left for what they call.
const FIRST_SHARE: usize = 16 << 10;
/// The same for a stack that they have moved to.
const SHARE: usize = 1 << 20;
const MOST_STACKS: usize = 4096;

/// The rules of the calls in a body, as `(first, (second, ()))`.
pub trait Callees {
    const HIGHEST_RANK: u32;
}

impl Callees for () {
    const HIGHEST_RANK: u32 = 0;
}

impl<R: Rule> Callees for R {
    const HIGHEST_RANK: u32 = R::RANK;
}

impl<Reason> Callees for NoRule<Reason> {
    const HIGHEST_RANK: u32 = 0;
}

/// Stands for calls that are not listed.
pub enum AnyCallee {}

impl Callees for AnyCallee {
    const HIGHEST_RANK: u32 = u32::MAX;
}

/// Stands for the operators that an operator on a `T` uses. Those have no ranks, but to go deep they need an
/// operand that owns what it is made of.
pub struct OperatorOn<T: ?Sized>(Key<T>);

impl<T: ?Sized> Callees for OperatorOn<T> {
    const HIGHEST_RANK: u32 = if std::mem::needs_drop::<T>() { u32::MAX } else { 0 };
}

impl<A: Callees, B: Callees> Callees for (Key<A>, B) {
    const HIGHEST_RANK: u32 =
        if A::HIGHEST_RANK > B::HIGHEST_RANK { A::HIGHEST_RANK } else { B::HIGHEST_RANK };
}

/// The addresses at which derivatives may run on the current stack.
#[derive(Clone, Copy)]
struct Room {
    lowest: usize,
    share: usize,
    /// How many other stacks are in use.
    under: usize,
}

thread_local! {
    static ROOM: Cell<Room> = const { Cell::new(Room { lowest: 0, share: FIRST_SHARE, under: 0 }) };
}

/// Whether a body of this rank should go on by [`on_new_stack`]. See Note [Calls that may recurse].
#[inline(always)]
pub fn is_stack_low<const RANK: u32, C: Callees>(_: &C) -> bool {
    if const { C::HIGHEST_RANK < RANK } {
        return false;
    }
    let probe = std::mem::MaybeUninit::<u8>::uninit();
    let here = probe.as_ptr().addr();
    let room = ROOM.get();
    here.wrapping_sub(room.lowest) > room.share && is_below_room(here)
}

/// The room starts at the highest address at which a derivative has run.
#[cold]
fn is_below_room(here: usize) -> bool {
    let room = ROOM.get();
    ROOM.set(Room { lowest: room.lowest.max(here.saturating_sub(room.share)), ..room });
    here < room.lowest
}

#[cold]
#[inline(never)]
pub fn on_new_stack<const RANK: u32, C: Callees, R>(_: C, call: impl FnOnce() -> R) -> R {
    // Then `call` is not even compiled, so it does not count against inlining the body that it calls.
    if const { C::HIGHEST_RANK < RANK } {
        unreachable!("such a body never finds the stack low")
    } else {
        let mut call = Some(call);
        let mut result = None;
        switch(&mut || result = call.take().map(|call| call()));
        result.expect("the call has run")
    }
}

fn switch(call: &mut dyn FnMut()) {
    struct Restore(Room);
    impl Drop for Restore {
        fn drop(&mut self) {
            ROOM.set(self.0);
        }
    }
    let outer = Restore(ROOM.get());
    assert!(outer.0.under < MOST_STACKS, "this derivative recurses through more than 4 GiB of stack");
    ROOM.set(Room { lowest: 0, share: SHARE, under: outer.0.under + 1 });
    run_on_spare(call);
}

std::cfg_select! {
    all(unix, not(bare), any(target_arch = "x86_64", target_arch = "aarch64")) => {
        use corosensei::stack::DefaultStack;

        // A loop may cross from one stack to the next on each of its passes.
        thread_local!(static SPARE: Cell<Option<DefaultStack>> = const { Cell::new(None) });

        fn run_on_spare(call: &mut dyn FnMut()) {
            let spare = SPARE.try_with(Cell::take).ok().flatten();
            let mut stack =
                spare.unwrap_or_else(|| DefaultStack::new(9 * SHARE).expect("there is memory for a stack"));
            corosensei::on_stack(&mut stack, call);
            let _ = SPARE.try_with(|spare| spare.set(Some(stack)));
        }

        pub(crate) fn release_stack() {
            SPARE.take();
        }
    }
    _ => {
        fn run_on_spare(call: &mut dyn FnMut()) {
            call();
        }

        pub(crate) fn release_stack() {}
    }
}
