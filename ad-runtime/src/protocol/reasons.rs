//! Why a callee has no rule, and the errors that say so.
//!
//! A call is judged by a bound, which `cargo check` reports. In a function that no derivative may ever reach it
//! is judged by a constant, which fails only once that function is built.

use super::Key;
use crate::tangent::{Flag, No, Yes};

/// The parameter of [`NoRule`](super::NoRule).
///
/// Each has an inherent method `differentiated_call`, whose one bound has the words for it. rustc adds a note
/// for every step between a call and the bound that fails, so there are none.
pub trait Reason: 'static {
    const ITSELF: &'static Self;
    /// Empty if only the call can say.
    const WHY: &str;
    /// `Blame` if only the call can say, and else itself.
    type Blaming<Blame>;
}

macro_rules! reasons {
    ($($reason:ident => $blaming:ty, $why:literal;)*) => {$(
        impl Reason for $reason {
            const ITSELF: &'static Self = &Self;
            const WHY: &str = $why;
            type Blaming<Blame> = $blaming;
        }
    )*};
}
reasons! {
    NoDerivative => Blame, "";
    LacksReverse => Self, "a function that is called here has no reverse mode; add `reverse` to its `#[autodiff(..)]`";
    LacksForward => Self, "a function that is called here has no forward mode; add `forward` to its `#[autodiff(..)]`";
    LacksHessian => Self, "a function that is called here has no second derivative; add `hessian` to its `#[autodiff(..)]`";
}

/// What is known of a call's arguments and its result.
pub trait Evidence {
    type Harmless: Flag;
}
/// A call loses nothing if it gets no derivative, or if it can put none anywhere.
impl<Inert: Flag, Discrete: Flag, Sealed: Flag> Evidence for (Key<Inert>, Key<Discrete>, Key<Sealed>) {
    type Harmless = <Discrete::And<Sealed> as Flag>::Or<Inert>;
}
/// Nothing is known of a call that is handed a closure.
impl Evidence for () {
    type Harmless = No;
}

/// A reason, and whether the call is harmless all the same.
pub trait Verdict {
    const IS_HARMLESS: bool;
    const WHY: &str;
}
impl<R: Reason, Harmless: Flag> Verdict for (R, Harmless) {
    const IS_HARMLESS: bool = Harmless::HOLDS;
    const WHY: &str = R::WHY;
}

/// Fails as a constant, with the callee's reason or else the words of the call.
#[track_caller]
pub const fn refuse_unless<V: Verdict>(call: &str) {
    if !V::IS_HARMLESS {
        refuse(if V::WHY.is_empty() { call } else { V::WHY });
    }
}

#[track_caller]
pub const fn refuse(why: &str) {
    panic!("{}", why);
}

/// The function has no attribute, and is none of the crate's helpers.
#[derive(Clone, Copy)]
pub struct NoDerivative;
/// The function's attribute leaves out `reverse`.
#[derive(Clone, Copy)]
pub struct LacksReverse;
/// The function's attribute leaves out `forward`.
#[derive(Clone, Copy)]
pub struct LacksForward;
/// The function's attribute leaves out `hessian`.
#[derive(Clone, Copy)]
pub struct LacksHessian;

#[diagnostic::on_unimplemented(
    message = "a differentiated value reaches a function that has no derivative",
    label = "the derivative would be lost in this call",
    note = "put `#[autodiff]` on the function, or on its `impl` or `mod`; a trait's method needs it on the \
            trait and on the `impl`",
    note = "for a function that is not yours, wrap it in one with a custom rule: `#[autodiff(vjp = .., jvp = ..)]`",
    note = "if the argument is meant as a constant, pass `stop_gradient(..)`"
)]
pub trait NeedsNoDerivative {}
#[diagnostic::on_unimplemented(
    message = "this function has no reverse-mode derivative, which its caller needs",
    label = "called here with a differentiated value",
    note = "add `reverse` to its `#[autodiff(..)]`, or limit the caller to `#[autodiff(forward)]`"
)]
pub trait NeedsNoReverse {}
#[diagnostic::on_unimplemented(
    message = "this function has no forward-mode derivative, which its caller needs",
    label = "called here with a differentiated value",
    note = "add `forward` to its `#[autodiff(..)]`, or limit the caller to `#[autodiff(reverse)]`"
)]
pub trait NeedsNoForward {}

#[diagnostic::on_unimplemented(
    message = "this function has no second derivative, which its caller needs",
    label = "called here with a differentiated value",
    note = "add `hessian` to its `#[autodiff(..)]`, or take that off the caller's"
)]
pub trait NeedsNoHessian {}

// No macro writes these, since rustc would quote it in each error.
impl NoDerivative {
    #[inline(always)]
    pub fn differentiated_call<Call: NeedsNoDerivative>(self, _: impl Evidence<Harmless = Call>) {}
}
impl LacksReverse {
    #[inline(always)]
    pub fn differentiated_call<Call: NeedsNoReverse>(self, _: impl Evidence<Harmless = Call>) {}
}
impl LacksForward {
    #[inline(always)]
    pub fn differentiated_call<Call: NeedsNoForward>(self, _: impl Evidence<Harmless = Call>) {}
}
impl LacksHessian {
    #[inline(always)]
    pub fn differentiated_call<Call: NeedsNoHessian>(self, _: impl Evidence<Harmless = Call>) {}
}

#[diagnostic::do_not_recommend]
impl NeedsNoDerivative for Yes {}
#[diagnostic::do_not_recommend]
impl NeedsNoReverse for Yes {}
#[diagnostic::do_not_recommend]
impl NeedsNoForward for Yes {}
#[diagnostic::do_not_recommend]
impl NeedsNoHessian for Yes {}
