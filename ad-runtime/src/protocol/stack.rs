//! More stack for deep recursion in a debug build, where a derivative's frame is some fifty times its function's.

use std::cell::Cell;

/// How much of a stack derivatives take before they move on. The rest is left for what they call.
const SHARE: usize = 512 << 10;
const MOST_STACKS: usize = 2048;

#[derive(Clone, Copy)]
struct Stack {
    /// The highest address at which a derivative has run on it.
    top: usize,
    /// How many others are in use under it.
    under: usize,
}

thread_local!(static CURRENT: Cell<Stack> = const { Cell::new(Stack { top: 0, under: 0 }) });

/// Whether the caller should go on by [`on_new_stack`].
pub fn is_stack_low() -> bool {
    let stack = CURRENT.get();
    let here = (&raw const stack).addr();
    CURRENT.set(Stack { top: stack.top.max(here), ..stack });
    stack.top.saturating_sub(here) > SHARE
}

pub fn on_new_stack<R>(call: impl FnOnce() -> R) -> R {
    let (mut call, mut result) = (Some(call), None);
    switch(&mut || result = call.take().map(|call| call()));
    result.expect("the call has run")
}

fn switch(call: &mut dyn FnMut()) {
    struct Restore(Stack);
    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }
    let outer = Restore(CURRENT.get());
    assert!(outer.0.under < MOST_STACKS, "this derivative recurses through more than 1 GiB of stack");
    CURRENT.set(Stack { top: 0, under: outer.0.under + 1 });
    std::cfg_select! {
        all(unix, any(target_arch = "x86_64", target_arch = "aarch64")) => {
            let stack = corosensei::stack::DefaultStack::new(16 * SHARE).expect("there is memory for a stack");
            corosensei::on_stack(stack, call)
        }
        _ => call(),
    }
}
