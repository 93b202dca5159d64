//! Fields and elements of shadows whose types the macro cannot see.
//!
//! Reads go through `Option`, with `None` for zero. Writes make room: see "Lazy shadows".

use super::{Shadow, Target, Untracked, Zero, cast, zero};
use crate::buffers::Deque;

/// Stands for the name of a field or a variant in [`Part`]. A tuple's fields are their positions.
pub const fn name(text: &str) -> u64 {
    // FNV-1a. A collision is two impls of one trait, so it cannot go unnoticed.
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    let mut at = 0;
    while at < text.len() {
        hash = (hash ^ text.as_bytes()[at] as u64).wrapping_mul(0x100_0000_01b3);
        at += 1;
    }
    hash
}

/// A field of a shadow. A struct answers to any `VARIANT`, since a pattern does not say whether
/// it names one. `Field` is a parameter because an associated type could not be private.
#[diagnostic::on_unimplemented(
    message = "the derivative of this field cannot be found in `{Self}`",
    note = "name the field on the `#[derive(Differentiable)]` type that declares it, not through `Deref` or \
            a renamed variant"
)]
pub trait Part<const VARIANT: u64, const FIELD: u64, Field> {
    fn part(&self) -> Option<&Field>;
    fn part_mut(&mut self) -> &mut Field;
}

#[inline(always)]
pub fn part<const V: u64, const F: u64, Field>(of: Option<&impl Part<V, F, Field>>) -> Option<&Field> {
    of?.part()
}
#[inline(always)]
pub fn part_mut<const V: u64, const F: u64, Field>(of: &mut impl Part<V, F, Field>) -> &mut Field {
    of.part_mut()
}

macro_rules! variants {
    ($([$($param:ident)*] $enum:ty: $name:literal $variant:ident($payload:ident);)*) => {$(
        impl<$($param: Shadow),*> Part<{ name($name) }, 0, $payload::Core> for $enum {
            #[inline(always)]
            fn part(&self) -> Option<&$payload::Core> {
                if let $variant(payload) = self { Some(payload.unboxed()) } else { None }
            }
            #[inline(always)]
            fn part_mut(&mut self) -> &mut $payload::Core {
                if !matches!(self, $variant(..)) {
                    *self = $variant(zero());
                }
                let $variant(payload) = self else { unreachable!() };
                payload.unboxed_mut()
            }
        }
    )*};
}
// The empty name is for code that cannot tell an `Option` from a `Result`.
variants! {
    [T] Option<T>: "Some" Some(T);
    [T] Option<T>: "" Some(T);
    [T E] Result<T, E>: "Ok" Ok(T);
    [T E] Result<T, E>: "" Ok(T);
    [T E] Result<T, E>: "Err" Err(E);
}

/// The shadow of something with numbered elements.
#[diagnostic::on_unimplemented(
    message = "the derivatives of these elements cannot be found in `{Self}`",
    note = "differentiated elements belong in a slice, an array, a `Vec` or a `VecDeque`"
)]
pub trait Items {
    type Item: Shadow;
    fn item(&self, at: usize) -> Option<&Self::Item>;
    fn item_mut(&mut self, at: usize) -> &mut Self::Item;
}

/// The shadow of something that can be sliced.
pub trait Windows: Items {
    type Window: Windows<Item = Self::Item> + Target + ?Sized;
    /// As much of the range as is there.
    fn window(&self, start: usize, len: usize) -> Option<&Self::Window>;
    fn window_mut(&mut self, start: usize, len: usize) -> &mut Self::Window;
    /// The range, if it is a run of `f64`.
    fn floats_mut(&mut self, start: usize, len: usize) -> Option<&mut [f64]>;

    /// As much of it as is there, if that is a run of `f64`.
    #[inline(always)]
    fn floats(&self) -> Option<&[f64]> {
        None
    }
}

#[inline(always)]
pub fn at<S: Items + ?Sized>(of: Option<&S>, at: usize) -> Option<&S::Item> {
    of?.item(at)
}
#[inline(always)]
pub fn at_mut<S: Items + ?Sized>(of: &mut S, at: usize) -> &mut S::Item {
    of.item_mut(at)
}
#[inline(always)]
pub fn window<S: Windows + ?Sized>(of: Option<&S>, start: usize, len: usize) -> Option<&S::Window> {
    of?.window(start, len)
}
#[inline(always)]
pub fn window_mut<S: Windows + ?Sized>(of: &mut S, start: usize, len: usize) -> &mut S::Window {
    of.window_mut(start, len)
}

#[inline(always)]
pub fn grow<S: Shadow>(shadow: &mut Deque<S>, len: usize) {
    #[cold]
    #[inline(never)]
    fn resize<S: Shadow>(shadow: &mut Deque<S>, len: usize) {
        shadow.extend_to(len, zero);
    }
    if shadow.len() < len {
        resize(shadow, len);
    }
}

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty: $make_room:expr;)*) => {$(
        impl<S: Shadow, $($generics)*> Items for $sequence {
            type Item = S::Core;
            #[inline(always)]
            fn item(&self, at: usize) -> Option<&S::Core> {
                self.get(at).map(S::unboxed)
            }
            #[inline(always)]
            fn item_mut(&mut self, at: usize) -> &mut S::Core {
                if at >= self.len() {
                    $make_room(&mut *self, at + 1);
                }
                self[at].unboxed_mut()
            }
        }
        impl<S: Shadow, $($generics)*> Windows for $sequence {
            type Window = [S];
            #[inline(always)]
            fn window(&self, start: usize, len: usize) -> Option<&[S]> {
                self.get(start..self.len().min(start + len))
            }
            #[inline(always)]
            fn window_mut(&mut self, start: usize, len: usize) -> &mut [S] {
                $make_room(&mut *self, start + len);
                &mut self[start..][..len]
            }
            #[inline(always)]
            fn floats_mut(&mut self, start: usize, len: usize) -> Option<&mut [f64]> {
                crate::buffers::same_slice_mut(self.window_mut(start, len))
            }

            #[inline(always)]
            fn floats(&self) -> Option<&[f64]> {
                crate::buffers::same_slice(self)
            }
        }
    )*};
}
sequences! {
    [] Deque<S>: grow;
    [] [S]: (|_, _| ());
    [const N: usize] [S; N]: (|_, _| ());
}

/// `map` cannot tell an `Option` from an array, so an `Option` is a sequence of up to one.
impl<S: Shadow> Items for Option<S> {
    type Item = S::Core;
    fn item(&self, _: usize) -> Option<&S::Core> {
        self.as_ref().map(S::unboxed)
    }
    fn item_mut(&mut self, _: usize) -> &mut S::Core {
        self.get_or_insert_with(zero).unboxed_mut()
    }
}

impl<S: Shadow, E: Shadow> Items for Result<S, E> {
    type Item = S::Core;
    fn item(&self, _: usize) -> Option<&S::Core> {
        part::<{ name("Ok") }, 0, _>(Some(self))
    }
    fn item_mut(&mut self, _: usize) -> &mut S::Core {
        part_mut::<{ name("Ok") }, 0, _>(self)
    }
}

/// The shadow of a `Vec` or a `VecDeque`.
pub trait Splice {
    fn insert_shadow(&mut self, at: usize, item: impl Shadow);
    fn remove_shadow<Item: Shadow>(&mut self, at: usize) -> Item;
    fn truncate_shadow(&mut self, len: usize);
}
impl<S: Shadow> Splice for Deque<S> {
    #[inline(always)]
    fn insert_shadow(&mut self, at: usize, item: impl Shadow) {
        grow(self, at);
        let mut boxed = S::shapeless();
        *boxed.unboxed_mut() = cast(item);
        if at == self.len() { self.push(boxed) } else { self.insert(at, boxed) }
    }
    #[inline(always)]
    fn remove_shadow<Item: Shadow>(&mut self, at: usize) -> Item {
        let item = match self.len().checked_sub(at) {
            None | Some(0) => None,
            Some(1) => self.pop(),
            Some(_) => self.remove(at),
        };
        item.map_or_else(zero, |mut item| cast(item.unboxed_mut().taken()))
    }
    #[inline(always)]
    fn truncate_shadow(&mut self, len: usize) {
        self.truncate(len);
    }
}

#[inline(always)]
pub fn removed<S: Splice + Items>(items: &mut S, at: usize) -> S::Item {
    items.remove_shadow(at)
}

/// Multiplies a run of floats by `scale`, as [`rescaled`](super::rescaled) does.
#[inline(always)]
pub fn rescale<S: Windows + ?Sized>(shadow: &mut S, scale: f64) {
    let len = shadow.floats().map_or(0, <[f64]>::len);
    let slopes = shadow.floats_mut(0, len).expect("a gradient has one direction");
    if super::vanishing::is_doubtful_scale(scale) {
        return slopes.iter_mut().for_each(|slope| *slope = super::rescaled(*slope, scale));
    }
    for slope in slopes {
        *slope = super::Slope::chained(*slope, scale);
    }
}

/// The sum of a sequence's elements: the adjoint of `[x; n]` and `vec![x; n]`.
pub fn sum_items<S: Items, Sum: Shadow>(mut items: S) -> Sum {
    let mut sum = S::Item::shapeless();
    let mut at = 0;
    // An inert shadow has an element at every index.
    while size_of::<S::Item>() > 0 && items.item(at).is_some() {
        sum.add_shadow(items.item_mut(at).taken());
        at += 1;
    }
    cast(sum)
}

/// The tangent of `[x; n]` and `vec![x; n]`.
pub fn repeat_item<S: Items + Shadow>(item: impl Shadow, count: usize) -> S {
    let mut items = S::shapeless();
    let item = cast::<_, S::Item>(item);
    (0..count).rev().for_each(|at| items.item_mut(at).clone_from(&item));
    items
}

/// The shadow of `x as f32` or `x as f64`, or back, where one side may be an integer.
#[inline(always)]
pub fn convert<To: Shadow>(from: impl Shadow) -> To {
    To::from_floats(|at| from.float_along(at))
}

macro_rules! inert {
    ($($inert:ident)*) => {$(
        impl<const V: u64, const F: u64> Part<V, F, $inert> for $inert {
            #[inline(always)]
            fn part(&self) -> Option<&Self> {
                None
            }
            #[inline(always)]
            fn part_mut(&mut self) -> &mut Self {
                self
            }
        }
        impl Items for $inert {
            type Item = Self;
            #[inline(always)]
            fn item(&self, _: usize) -> Option<&Self> {
                None
            }
            #[inline(always)]
            fn item_mut(&mut self, _: usize) -> &mut Self {
                self
            }
        }
        impl Windows for $inert {
            type Window = Self;
            #[inline(always)]
            fn window(&self, _: usize, _: usize) -> Option<&Self> {
                None
            }
            #[inline(always)]
            fn window_mut(&mut self, _: usize, _: usize) -> &mut Self {
                self
            }
            #[inline(always)]
            fn floats_mut(&mut self, _: usize, _: usize) -> Option<&mut [f64]> {
                None
            }
        }
        impl Splice for $inert {
            fn insert_shadow(&mut self, _: usize, _: impl Shadow) {}
            fn remove_shadow<Item: Shadow>(&mut self, _: usize) -> Item {
                zero()
            }
            fn truncate_shadow(&mut self, _: usize) {}
        }
    )*};
}
inert!(Zero Untracked);
