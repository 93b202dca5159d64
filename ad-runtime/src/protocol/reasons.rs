//! Why a callee has no rule, and the errors that say so.
//!
//! A call is judged by a bound, which `cargo check` reports. In a function that no derivative may ever reach it
//! is judged by a constant, which fails only once that function is built.

use crate::tangent::{Flag, Yes};

/// The parameter of [`NoRule`](super::NoRule).
pub trait Reason {
    /// Empty if only the call can say.
    const WHY: &str;
    /// `Blame` if only the call can say, and else itself.
    type Blaming<Blame>;
}

macro_rules! reasons {
    ($($reason:ident => $blaming:ty, $why:literal;)*) => {$(
        impl Reason for $reason {
            const WHY: &str = $why;
            type Blaming<Blame> = $blaming;
        }
    )*};
}
reasons! {
    Unannotated => Blame, "";
    LacksReverse => Self, "a function that is called here has no reverse mode; add `reverse` to its `#[autodiff(..)]`";
    LacksForward => Self, "a function that is called here has no forward mode; add `forward` to its `#[autodiff(..)]`";
    LacksHessian => Self, "a function that is called here has no second derivative; add `hessian` to its `#[autodiff(..)]`";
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

/// The reason for [`NoRule`]: no attribute at all.
#[derive(Clone, Copy)]
pub enum Unannotated {}
/// The reason for [`NoRule`]: the attribute leaves out `reverse`.
#[derive(Clone, Copy)]
pub enum LacksReverse {}
/// The reason for [`NoRule`]: the attribute leaves out `forward`.
#[derive(Clone, Copy)]
pub enum LacksForward {}

/// The reason for [`NoRule`]: the attribute leaves out `hessian`.
#[derive(Clone, Copy)]
pub enum LacksHessian {}

#[diagnostic::on_unimplemented(
    message = "a differentiated value reaches a function that has no derivative",
    label = "the derivative would be lost in this call",
    note = "put `#[autodiff]` on the function, or on its `impl` or `mod`",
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

/// Holds if `Harmless` is `Yes`; if not, the error gives the reason why the rule is missing.
pub trait Excuses<Harmless> {}
// No macro writes these, since rustc would quote it in each error.
impl<Harmless: NeedsNoDerivative> Excuses<Harmless> for Unannotated {}
impl<Harmless: NeedsNoReverse> Excuses<Harmless> for LacksReverse {}
impl<Harmless: NeedsNoForward> Excuses<Harmless> for LacksForward {}
impl<Harmless: NeedsNoHessian> Excuses<Harmless> for LacksHessian {}
#[diagnostic::do_not_recommend]
impl NeedsNoDerivative for Yes {}
#[diagnostic::do_not_recommend]
impl NeedsNoReverse for Yes {}
#[diagnostic::do_not_recommend]
impl NeedsNoForward for Yes {}
#[diagnostic::do_not_recommend]
impl NeedsNoHessian for Yes {}
