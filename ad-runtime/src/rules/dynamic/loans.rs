//! Loans of shadows without their types, for a callee whose own type is not known.

use crate::buffers::Deque;
use crate::protocol::{Absent, Lend, Lent, Moved, Unlent};
use crate::tangent::{AnyShadow, Flag, Shadow, Yes};
use std::any::{Any, TypeId, type_name};
use std::marker::PhantomData;

#[derive(Default)]
pub enum AnyLoan<'a> {
    #[default]
    Absent,
    Read(&'a dyn AnyShadow),
    Write(&'a mut dyn AnyShadow),
    Run(Run<'a>),
}

/// A `&'a [S]` or a `&'a mut [S]`, where `S` has the id `item`.
pub struct Run<'a> {
    item: TypeId,
    items: *mut [()],
    is_unique: bool,
    is_inert: bool,
    borrow: PhantomData<&'a mut ()>,
}

impl<'a> Run<'a> {
    fn of<S: Shadow>(items: *mut [S], is_unique: bool) -> Self {
        let is_inert = S::Inert::HOLDS;
        Self { item: TypeId::of::<S>(), items: items as *mut [()], is_unique, is_inert, borrow: PhantomData }
    }

    #[expect(unsafe_code, reason = "see below")]
    fn typed<S: Shadow, const OUTPUT: bool>(self) -> Lent<'a, [S], OUTPUT> {
        if self.item != TypeId::of::<S>() {
            assert!(self.is_inert, "a closure's slice has the tangents of `{}`", type_name::<S::Narrow>());
            return Lent::Absent;
        }
        let items = self.items as *mut [S];
        // SAFETY: it was made from a borrow of such a slice for `'a`, which was unique if it says so.
        if self.is_unique { Lent::Write(unsafe { &mut *items }) } else { Lent::Read(unsafe { &*items }) }
    }
}

impl<'a> AnyLoan<'a> {
    /// Whether a callee that ignored it would lose a derivative.
    pub(super) fn has_room(&self) -> bool {
        match self {
            Self::Absent => false,
            Self::Read(shadow) => shadow.room().is_some(),
            Self::Write(shadow) => shadow.room().is_some(),
            Self::Run(run) => !run.is_inert,
        }
    }

    pub(super) fn whole<S: Shadow, const OUTPUT: bool>(self) -> Lent<'a, S, OUTPUT> {
        match self {
            Self::Absent => Lent::Absent,
            Self::Read(shadow) => shadow.concrete().map_or(Lent::Absent, Lent::Read),
            Self::Write(shadow) => shadow.concrete_mut().map_or(Lent::Absent, Lent::Write),
            Self::Run(_) => panic!("a closure that is given a slice has to state that parameter's type"),
        }
    }

    pub(super) fn erased(self) -> Lent<'a, dyn AnyShadow> {
        match self {
            Self::Absent => Lent::Absent,
            Self::Read(shadow) => Lent::Read(shadow),
            Self::Write(shadow) => Lent::Write(shadow),
            Self::Run(_) => unreachable!("a slice is no object"),
        }
    }

    pub(super) fn slice<S: Shadow, const OUTPUT: bool>(self) -> Lent<'a, [S], OUTPUT> {
        match self {
            Self::Run(run) => run.typed(),
            Self::Write(shadow) if (shadow as &dyn Any).is::<Deque<S>>() => {
                (shadow as &mut dyn Any).downcast_mut().map_or(Lent::Absent, Lent::Short)
            }
            other => other.whole::<Deque<S>, false>().read().map_or(Lent::Absent, |it| Lent::Read(it)),
        }
    }
}

impl Unlent for AnyLoan<'_> {
    #[inline(always)]
    fn unlent() -> Self {
        Self::Absent
    }
}

macro_rules! lenders {
    ($([$($generics:tt)*] $lender:ty: |$this:pat_param| $loan:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<'a, $($generics)*> Lend<AnyLoan<'a>> for $lender {
            type Lossless = Yes;
            #[inline(always)]
            fn lend(self) -> AnyLoan<'a> {
                let $this = self;
                $loan
            }
        }
    )*};
}
lenders! {
    [] Absent: |_| AnyLoan::Absent;
    [S: Shadow] Moved<'a, S>: |moved| AnyLoan::Read(moved.0);
    [S: Shadow] Option<&'a S>: |it| it.map_or(AnyLoan::Absent, |shadow| AnyLoan::Read(shadow));
    [S: Shadow] Option<&'a mut S>: |it| it.map_or(AnyLoan::Absent, |shadow| AnyLoan::Write(shadow));
    [] Option<&'a dyn AnyShadow>: |it| it.map_or(AnyLoan::Absent, AnyLoan::Read);
    [] Option<&'a mut dyn AnyShadow>: |it| it.map_or(AnyLoan::Absent, AnyLoan::Write);
    [S: Shadow] Option<&'a [S]>: |it| {
        it.map_or(AnyLoan::Absent, |items| AnyLoan::Run(Run::of(std::ptr::from_ref(items).cast_mut(), false)))
    };
    [S: Shadow] Option<&'a mut [S]>: |it| it.map_or(AnyLoan::Absent, |items| AnyLoan::Run(Run::of(items, true)));
}
