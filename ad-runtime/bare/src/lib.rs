//! `core` and `alloc` under the paths that `std` gives them.
//!
//! On a target without an operating system, the runtime's crates depend on this under the name `std`. So their
//! code is written once, and only what needs threads or a clock is conditional.

#![no_std]

extern crate alloc as heap;

mod absent;
mod local;

pub use core::*;
pub use heap::{alloc, borrow, boxed, fmt, format, rc, slice, str, string, vec};
pub use local::LocalKey;

pub mod collections {
    pub use hashbrown::{HashMap, HashSet};
    pub use heap::collections::*;
}

pub mod hash {
    pub use core::hash::*;

    #[expect(deprecated, reason = "its successor is only in `std`")]
    pub type DefaultHasher = SipHasher;
}

pub mod io {
    pub use crate::absent::IoError as Error;
}

pub mod panic {
    pub use core::panic::*;

    /// Nothing unwinds.
    pub fn catch_unwind<R>(run: impl FnOnce() -> R) -> Result<R, core::convert::Infallible> {
        Ok(run())
    }
}

pub mod time {
    pub use crate::absent::Instant;
    pub use core::time::*;
}

pub mod sync {
    pub use crate::absent::{Mutex, OnceLock, RwLock};
    pub use core::sync::atomic;
    pub use heap::sync::{Arc, Weak};

    pub mod mpsc {
        pub use crate::absent::{Sender, SyncSender};
    }
}

pub mod prelude {
    pub mod rust_2024 {
        pub use crate::{Maths as _, thread_local};
        pub use core::prelude::rust_2024::*;
        pub use heap::borrow::ToOwned;
        pub use heap::boxed::Box;
        pub use heap::string::{String, ToString};
        pub use heap::vec::Vec;
        pub use heap::{format, vec};
        pub use num_traits::Float as _;
    }
}

/// The methods of floats that neither `core` nor `Float` has.
pub trait Maths: num_traits::Float {
    fn div_euclid(self, divisor: Self) -> Self {
        let quotient = (self / divisor).trunc();
        if self % divisor < Self::zero() { quotient - divisor.signum() } else { quotient }
    }

    fn rem_euclid(self, divisor: Self) -> Self {
        let rest = self % divisor;
        if rest < Self::zero() { rest + divisor.abs() } else { rest }
    }

    fn round_ties_even(self) -> Self {
        let two = Self::one() + Self::one();
        let is_tie = self.fract().abs() == two.recip();
        if is_tie { (self / two).round() * two } else { self.round() }
    }
}

impl Maths for f32 {}
impl Maths for f64 {}
