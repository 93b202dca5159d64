//! The stacks that each type of float has.

use super::{Stack, Tape, Taped};
use crate::simd::{Element, Stored};

/// What is not on a float's main stack.
#[derive(Clone, Default)]
pub struct Apart<F> {
    /// What the lanes of a pack push. They pop it again before the next pack starts.
    pub packs: Stack<[Stored<F>; 1]>,
    pub wide_packs: Stack<[Stored<F>; 2]>,
    /// Buffers that went out of scope while the reverse sweep still reads them.
    pub(super) kept: Vec<Vec<F>>,
}

impl<F: Element> Apart<F> {
    #[inline]
    pub(super) fn forget_packs(&mut self) {
        self.packs.top = 0;
        self.wide_packs.top = 0;
    }

    pub(super) fn clear(&mut self) {
        self.forget_packs();
        self.kept.clear();
    }

    /// Without the kept buffers, which are gone when the reverse sweep ends.
    #[inline]
    pub(super) fn peak_bytes(&self) -> usize {
        self.packs.peak_bytes() + self.wide_packs.peak_bytes()
    }

    /// The room for the list of those.
    #[inline]
    pub(super) fn list_bytes(&self) -> usize {
        self.kept.capacity() * size_of::<Vec<F>>()
    }
}

/// A float, with its stacks.
pub trait TapedFloat: Element + Taped {
    fn stack_in(tape: &Tape) -> &Stack<Self>;
    fn stack_in_mut(tape: &mut Tape) -> &mut Stack<Self>;
    fn stacks_apart_in(tape: &mut Tape) -> &mut Apart<Self>;
}

macro_rules! floats {
    ($($float:ty: $stack:ident, $apart:ident;)*) => {$(
        impl TapedFloat for $float {
            #[inline(always)]
            fn stack_in(tape: &Tape) -> &Stack<Self> {
                &tape.$stack
            }

            #[inline(always)]
            fn stack_in_mut(tape: &mut Tape) -> &mut Stack<Self> {
                &mut tape.$stack
            }

            #[inline(always)]
            fn stacks_apart_in(tape: &mut Tape) -> &mut Apart<Self> {
                &mut tape.$apart
            }
        }
    )*};
}

floats! {
    f64: reals, reals_apart;
    f32: singles, singles_apart;
}

impl Tape {
    #[inline(always)]
    pub fn floats<F: TapedFloat>(&self) -> &Stack<F> {
        F::stack_in(self)
    }

    #[inline(always)]
    pub fn floats_mut<F: TapedFloat>(&mut self) -> &mut Stack<F> {
        F::stack_in_mut(self)
    }

    #[inline(always)]
    pub fn apart<F: TapedFloat>(&mut self) -> &mut Apart<F> {
        F::stacks_apart_in(self)
    }
}

/// A buffer is moved to the tape, not copied.
impl<F: TapedFloat> Taped for Vec<F> {
    #[inline]
    fn push_on(self, tape: &mut Tape) {
        tape.kept_bytes += size_of_val(&self[..]);
        tape.most_kept_bytes = tape.most_kept_bytes.max(tape.kept_bytes);
        tape.apart().kept.push(self);
    }

    #[inline]
    fn pop_off(tape: &mut Tape) -> Self {
        let buffer = tape.apart().kept.pop().expect("the forward sweep kept this buffer");
        tape.kept_bytes -= size_of_val::<[F]>(&buffer[..]);
        buffer
    }
}
