//! Hands a caller's shadow to a callee, in the form that the callee's signature asks for.

use crate::buffers::Deque;
use crate::tangent::{Shadow, Target, Untracked, Yes, Zero, expect_inert, grow};
use std::any::Any;

/// A shadow on loan. `OUTPUT` says that its primal is behind `&mut`.
pub enum Lent<'a, T: Target + ?Sized, const OUTPUT: bool = false> {
    /// The argument is a constant.
    Absent,
    Read(&'a T),
    Write(&'a mut T),
    /// The tangent of an argument that is moved, which the callee may move too.
    Moved(&'a mut T),
    /// A lazy `Vec` for a slice parameter. Only the callee knows how long it has to be.
    Short(&'a mut T::Owned),
}

impl<'a, S: Shadow, const OUTPUT: bool> Lent<'a, [S], OUTPUT> {
    #[inline(always)]
    pub fn sized(self, len: usize) -> Self {
        match self {
            Self::Short(shadow) => {
                grow(shadow, len);
                Self::Write(shadow)
            }
            other => other,
        }
    }
}

impl<'a, T: Target + ?Sized, const OUTPUT: bool> Lent<'a, T, OUTPUT> {
    #[inline(always)]
    pub fn write(self) -> Option<&'a mut T> {
        match self {
            Self::Absent => None,
            Self::Write(shadow) => Some(shadow),
            Self::Read(_) | Self::Moved(_) | Self::Short(_) => unreachable!("written shadows are lent whole"),
        }
    }

    #[inline(always)]
    pub fn read(self) -> Option<&'a T> {
        match self {
            Self::Read(shadow) => Some(shadow),
            Self::Moved(shadow) => Some(shadow),
            other => other.write().map(|shadow| &*shadow),
        }
    }

    /// For a closure's parameter, which its caller may or may not let it write. That caller has made room in
    /// a lazy `Vec`.
    #[inline(always)]
    pub fn peek(&self) -> Option<&T> {
        match self {
            Self::Absent => None,
            Self::Short(shadow) => Some(T::in_owned(shadow)),
            Self::Read(shadow) => Some(shadow),
            Self::Write(shadow) | Self::Moved(shadow) => Some(shadow),
        }
    }

    /// For a parameter that is taken by value, whose tangent a body holds as it was lent.
    #[inline(always)]
    pub fn as_deref(&self) -> Option<&T> {
        self.peek()
    }

    #[inline(always)]
    pub fn is_some(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    #[inline(always)]
    pub fn as_deref_mut(&mut self) -> Option<&mut T> {
        match self {
            Self::Absent | Self::Read(_) | Self::Moved(_) => None,
            Self::Write(shadow) => Some(shadow),
            Self::Short(shadow) => Some(T::in_owned_mut(shadow)),
        }
    }
}

/// What a parameter that is not differentiated takes in place of a shadow.
pub struct Constant;

impl Constant {
    #[inline(always)]
    pub fn peek(&self) -> Option<&Zero> {
        None
    }

    #[inline(always)]
    pub fn as_deref_mut(&mut self) -> Option<&mut Zero> {
        None
    }
}

/// What a caller lends for an argument that is not differentiated.
pub struct Absent;

/// What a caller lends where the sweep uses no shadows.
pub trait Unlent {
    fn unlent() -> Self;
}
impl Unlent for Constant {
    #[inline(always)]
    fn unlent() -> Self {
        Self
    }
}
impl<T: Target + ?Sized, const OUTPUT: bool> Unlent for Lent<'_, T, OUTPUT> {
    #[inline(always)]
    fn unlent() -> Self {
        Self::Absent
    }
}

#[diagnostic::on_unimplemented(
    message = "the callee writes derivatives to this argument, but here it cannot carry them",
    label = "an argument that this writes to is a constant",
    note = "pass a local variable, or a `&mut` parameter that is listed in `#[autodiff(wrt(..))]`"
)]
pub trait Lend<Loan> {
    /// Whether no derivative is dropped. As a bound on an impl, this would make rustc infer another
    /// `Loan` and report a mismatch.
    type Lossless;
    fn lend(self) -> Loan;
}

#[diagnostic::on_unimplemented(
    message = "a differentiated value reaches a parameter that is not differentiated",
    label = "its derivative would be lost here",
    note = "add the parameter to the callee's `#[autodiff(wrt(..))]`, or pass `stop_gradient(..)`"
)]
pub trait LosesNothing {}
#[diagnostic::do_not_recommend]
impl LosesNothing for Yes {}

impl Lend<Constant> for Absent {
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Constant {
        Constant
    }
}
impl<'a, T: Target + ?Sized> Lend<Lent<'a, T>> for Absent {
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Lent<'a, T> {
        Lent::Absent
    }
}

macro_rules! to_constant {
    ($($borrow:ty),*) => {$(
        impl<T: Target + ?Sized> Lend<Constant> for Option<$borrow> {
            type Lossless = <T::Owned as Shadow>::Inert;
            #[inline(always)]
            fn lend(self) -> Constant {
                Constant
            }
        }
    )*};
}
to_constant!(&T, &mut T);

#[inline(always)]
#[track_caller]
fn absent<'a, S: Shadow, T: Target + ?Sized, const OUTPUT: bool>() -> Lent<'a, T, OUTPUT> {
    assert!(
        !(OUTPUT && S::UNTRACKED),
        "derivatives are written through a value whose type is not `Differentiable`"
    );
    expect_inert::<S, T::Owned>();
    Lent::Absent
}

impl<'a, S: Shadow, T: Shadow> Lend<Lent<'a, T>> for Option<&'a S> {
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Lent<'a, T> {
        let Some(shadow) = self else { return Lent::Absent };
        (shadow as &dyn Any).downcast_ref().map_or_else(absent::<S, T, false>, Lent::Read)
    }
}
impl<'a, S: Shadow, T: Shadow, const OUTPUT: bool> Lend<Lent<'a, T, OUTPUT>> for Option<&'a mut S> {
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Lent<'a, T, OUTPUT> {
        let Some(shadow) = self else { return Lent::Absent };
        (shadow as &mut dyn Any).downcast_mut().map_or_else(absent::<S, T, OUTPUT>, Lent::Write)
    }
}

macro_rules! to_slice {
    ($([$($generics:tt)*] $shadow:ty: $read:expr, $write:expr;)*) => {$(
        impl<'a, S: Shadow, $($generics)*> Lend<Lent<'a, [S]>> for Option<&'a $shadow> {
            type Lossless = Yes;
            #[inline(always)]
            fn lend(self) -> Lent<'a, [S]> {
                self.map_or(Lent::Absent, $read)
            }
        }
        impl<'a, S: Shadow, const OUTPUT: bool, $($generics)*> Lend<Lent<'a, [S], OUTPUT>>
            for Option<&'a mut $shadow>
        {
            type Lossless = Yes;
            #[inline(always)]
            fn lend(self) -> Lent<'a, [S], OUTPUT> {
                self.map_or(Lent::Absent, $write)
            }
        }
    )*};
}
to_slice! {
    [] [S]: Lent::Read, Lent::Write;
    [] Deque<S>: |shadow| Lent::Read(shadow), Lent::Short;
    [const N: usize] [S; N]: |shadow| Lent::Read(shadow), |shadow| Lent::Write(shadow);
    [] Zero: |_| Lent::Absent, |_| Lent::Absent;
    [] Untracked: |_| Lent::Absent, |_| absent::<Untracked, [S], OUTPUT>();
}

/// What a caller lends for the tangent of an argument that it moves, and has no further use for.
pub struct Moved<'a, S>(pub &'a mut S);

impl<S: Shadow> Lend<Constant> for Moved<'_, S> {
    type Lossless = S::Inert;
    #[inline(always)]
    fn lend(self) -> Constant {
        Constant
    }
}

impl<'a, S: Shadow, T: Shadow> Lend<Lent<'a, T>> for Moved<'a, S> {
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Lent<'a, T> {
        (self.0 as &mut dyn Any).downcast_mut().map_or_else(absent::<S, T, false>, Lent::Moved)
    }
}

impl<'a, S: Shadow, T: Shadow> Lend<Lent<'a, [T]>> for Moved<'a, S>
where
    Option<&'a S>: Lend<Lent<'a, [T]>>,
{
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Lent<'a, [T]> {
        Some(&*self.0).lend()
    }
}

// A closure lends on what it was lent.
impl<'a, T: Target + ?Sized, Loan> Lend<Loan> for &'a mut Lent<'_, T, true>
where
    Option<&'a mut T>: Lend<Loan>,
{
    type Lossless = <Option<&'a mut T> as Lend<Loan>>::Lossless;
    #[inline(always)]
    fn lend(self) -> Loan {
        self.as_deref_mut().lend()
    }
}
impl<'a, T: Target + ?Sized, Loan> Lend<Loan> for &'a mut Lent<'_, T, false>
where
    Option<&'a mut T>: Lend<Loan>,
    Option<&'a T>: Lend<Loan>,
{
    type Lossless = <Option<&'a T> as Lend<Loan>>::Lossless;
    #[inline(always)]
    fn lend(self) -> Loan {
        match self {
            Lent::Read(shadow) => Some(&**shadow).lend(),
            Lent::Moved(shadow) => Some(&**shadow).lend(),
            other => other.as_deref_mut().lend(),
        }
    }
}
impl<Loan> Lend<Loan> for &mut Constant
where
    Absent: Lend<Loan>,
{
    type Lossless = Yes;
    #[inline(always)]
    fn lend(self) -> Loan {
        Absent.lend()
    }
}

/// The forms in which a body holds a shadow that it was lent.
pub trait Loaned {
    type Target: Target + ?Sized;

    /// The tangent, if the caller has given it away.
    #[inline(always)]
    fn moved(&mut self) -> Option<&mut Self::Target> {
        None
    }
}
impl<T: Target + ?Sized> Loaned for Option<&T> {
    type Target = T;
}
impl<T: Target + ?Sized> Loaned for Option<&mut T> {
    type Target = T;
}
impl<T: Target + ?Sized, const OUTPUT: bool> Loaned for Lent<'_, T, OUTPUT> {
    type Target = T;

    #[inline(always)]
    fn moved(&mut self) -> Option<&mut T> {
        if let Self::Moved(shadow) = self { Some(shadow) } else { None }
    }
}
impl Loaned for Constant {
    type Target = Zero;
}

#[inline(always)]
pub fn target_key<L: Loaned>(_: &L) -> super::Key<L::Target> {
    super::key()
}
#[inline(always)]
pub fn owned_key<L: Loaned>(_: &L) -> super::Key<<L::Target as Target>::Owned> {
    super::key()
}
