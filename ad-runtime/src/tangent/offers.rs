//! Gets at the true type behind a trait object, through one method of its vtable.
//!
//! Note [Twins]. The derivatives of a trait's methods are generic, so no vtable can hold them. A trait that is
//! used as an object therefore gets a *twin*: a trait over one kind of [`Directions`], which has each derivative
//! as a plain method. An `impl` cannot name the twin, so it only passes a [`Request`] on to a method of the
//! trait, which offers `self` as an object of the twin for each of a few [`Widths`].

use super::Directions;
use std::any::TypeId;
use std::cell::Cell;
use std::marker::PhantomData;

/// Names what can be asked for. The answer may borrow, which one that went through `Any` could not.
pub trait Tag: 'static {
    type Offered<'a>;
}

/// A question for an object that is borrowed for `'a`.
pub struct Request<'a> {
    tag: TypeId,
    /// Points to the `Cell<Option<T::Offered<'a>>>` of the tag `T`, which outlives the request.
    answer: *const (),
    unannotated: Cell<Option<&'static str>>,
    invariant: PhantomData<fn(&'a ()) -> &'a ()>,
}

/// What an object offers for `T`. The error has the name of its type, if its `impl` has no attribute.
#[inline(always)]
pub fn requested<'a, T: Tag>(ask: impl FnOnce(&Request<'a>)) -> Result<T::Offered<'a>, Option<&'static str>> {
    let answer = Cell::new(None);
    let request = Request {
        tag: TypeId::of::<T>(),
        answer: (&raw const answer).cast(),
        unannotated: Cell::new(None),
        invariant: PhantomData,
    };
    ask(&request);
    answer.into_inner().ok_or(request.unannotated.get())
}

impl<'a> Request<'a> {
    /// Answers with what `make` makes of `given`, if `T` is asked for. Otherwise it gives that back.
    #[inline(always)]
    #[expect(unsafe_code, reason = "see below")]
    pub fn offer<T: Tag, Given>(
        &self,
        given: Given,
        make: impl FnOnce(Given) -> T::Offered<'a>,
    ) -> Option<Given> {
        if self.tag != TypeId::of::<T>() {
            return Some(given);
        }
        // SAFETY: `requested` has made the cell for this tag and this lifetime, and lends the request out only
        // while the cell lives.
        unsafe { &*self.answer.cast::<Cell<Option<T::Offered<'a>>>>() }.set(Some(make(given)));
        None
    }

    /// The answer of an `impl` without the attribute.
    pub fn decline<T: ?Sized>(&self) {
        self.unannotated.set(Some(std::any::type_name::<T>()));
    }
}

/// A `&self` or a `&mut self`.
pub enum Receiver<'a, T: ?Sized> {
    Shared(&'a T),
    Unique(&'a mut T),
}

impl<'a, T: ?Sized> Receiver<'a, T> {
    #[inline(always)]
    pub fn shared(self) -> &'a T {
        match self {
            Self::Shared(object) => object,
            Self::Unique(object) => object,
        }
    }

    #[inline(always)]
    pub fn unique(self) -> &'a mut T {
        let Self::Unique(object) = self else { unreachable!("an object is offered as it was borrowed") };
        object
    }
}

/// The directions that a trait's objects can be differentiated along, as a list.
pub trait Widths: 'static {
    /// Hands `given` from one direction to the next, until one keeps it.
    fn each<Visitor: ForWidth>(given: Visitor) -> Option<Visitor>;
}

pub trait ForWidth: Sized {
    fn visit<D: Directions>(self) -> Option<Self>;
}

impl Widths for () {
    #[inline(always)]
    fn each<Visitor: ForWidth>(given: Visitor) -> Option<Visitor> {
        Some(given)
    }
}

impl<D: Directions, Rest: Widths> Widths for (D, Rest) {
    #[inline(always)]
    fn each<Visitor: ForWidth>(given: Visitor) -> Option<Visitor> {
        Rest::each(given.visit::<D>()?)
    }
}

/// Stands for the twin of one trait.
pub trait Twin: 'static {
    type Object<'a, D: Directions>: ?Sized + 'a;
}

/// The same, where `T` implements the trait.
pub trait TwinOf<T>: Twin {
    fn erased<'a, D: Directions>(this: Receiver<'a, T>) -> Receiver<'a, Self::Object<'a, D>>;
}

struct Along<W, D>(PhantomData<(W, D)>);

impl<W: Twin, D: Directions> Tag for Along<W, D> {
    type Offered<'a> = Receiver<'a, W::Object<'a, D>>;
}

/// Offers `this` as an object of the twin `W`, and gives it back if that is not asked for.
#[inline(always)]
pub fn offer_twin<'a, W: TwinOf<T>, All: Widths, T>(
    this: Receiver<'a, T>,
    request: &Request<'a>,
) -> Option<Receiver<'a, T>> {
    struct Offering<'r, 'a, W, T>(Receiver<'a, T>, &'r Request<'a>, PhantomData<W>);
    impl<W: TwinOf<T>, T> ForWidth for Offering<'_, '_, W, T> {
        #[inline(always)]
        fn visit<D: Directions>(self) -> Option<Self> {
            let this = self.1.offer::<Along<W, D>, _>(self.0, W::erased::<D>)?;
            Some(Self(this, self.1, PhantomData))
        }
    }
    All::each(Offering::<W, T>(this, request, PhantomData)).map(|unwanted| unwanted.0)
}

/// The object that `ask` asks, as one of the twin `W`.
#[inline(always)]
pub fn twin<'a, W: Twin, D: Directions>(ask: impl FnOnce(&Request<'a>)) -> Receiver<'a, W::Object<'a, D>> {
    requested::<Along<W, D>>(ask).unwrap_or_else(|unannotated| unanswered(unannotated, D::WIDTH))
}

#[cold]
pub(super) fn unanswered(unannotated: Option<&str>, width: usize) -> ! {
    match unannotated {
        Some(name) => panic!(
            "a derivative reaches a `{name}` through a trait object; put `#[autodiff]` on its `impl` of that trait"
        ),
        None => panic!(
            "a trait object cannot be differentiated along these {width} directions at once; it takes one \
             direction and batches of 8, and in its trait's own crate also batches of up to 4 and patterns"
        ),
    }
}
