//! Boxed closures, whose tangent is that of their captures, and function pointers, which have none.
//!
//! `Fn(&T)` is no `Fn(A)` for any one `A`, so each way of passing the parameters has its own impls.

#![allow(coherence_leak_check, reason = "`fn(A)` and `fn(&A)` are two types")]

use super::{Differentiable, ObjectTangent, Pointee, Zero, duplicated_as_clone};

/// The [address](Differentiable::__closure_address) of what captures nothing.
pub const NO_CAPTURES: usize = 0;

macro_rules! closures {
    ($generics:tt $parameters:tt $($call:ident $(+ $marker:ident)*),*) => {$(
        closures!(@one $generics $parameters $call $($marker)*);
    )*};
    (@one [$($generics:tt)*] [$($parameter:ty),*] $call:ident $($marker:ident)*) => {
        impl<$($generics)* R> Pointee for dyn $call($($parameter),*) -> R $(+ $marker)* + '_ {
            type Tangent = ObjectTangent;
            type Boxed = ObjectTangent;
        }
    };
}

/// Goes through each way of passing the parameters that are left: by value, by `&` and by `&mut`.
macro_rules! signatures {
    ([$($generics:tt)*] [$($parameter:ty),*] $next:ident $($rest:ident)*) => {
        signatures!([$($generics)* $next,] [$($parameter,)* $next] $($rest)*);
        signatures!([$($generics)* $next: ?Sized,] [$($parameter,)* &$next] $($rest)*);
        signatures!([$($generics)* $next: ?Sized,] [$($parameter,)* &mut $next] $($rest)*);
    };
    ([$($generics:tt)*] [$($parameter:ty),*]) => {
        closures!([$($generics)*] [$($parameter),*] Fn, Fn + Send, Fn + Sync, Fn + Send + Sync, FnMut, FnMut + Send, FnOnce, FnOnce + Send);

        impl<$($generics)* R> Differentiable for fn($($parameter),*) -> R {
            crate::__constant_members!(Zero);
            duplicated_as_clone!();
            #[inline(always)]
            fn __closure_address(&self) -> usize {
                NO_CAPTURES
            }
        }
    };
}

signatures!([] []);
signatures!([] [] A);
signatures!([] [] A B);
signatures!([] [] A B C);
signatures!([A, B, C, D,] [A, B, C, D]);
signatures!([A, B, C, D, E,] [A, B, C, D, E]);
signatures!([A, B: ?Sized, C: ?Sized, D: ?Sized,] [A, &B, &C, &mut D]);
signatures!([A: ?Sized, B: ?Sized, C, D: ?Sized,] [&A, &B, C, &mut D]);
signatures!([A: ?Sized, B: ?Sized, C: ?Sized, D,] [&mut A, &B, &C, D]);
