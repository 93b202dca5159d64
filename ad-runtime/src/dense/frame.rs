//! What lowering builds closures over arrays and mutable views from: elements are gathered into a `Vec` or a
//! copy, ordinary code runs on that, and the outcome is put back.

use super::floats::Floats;
use super::operand::{Open, Operand, family};
use super::region::{Line, Region, Shape, each_line};
use crate::buffers::{collected, recycle, vec_with_room};
use crate::protocol::{Sequence, SequenceMut};
use ndarray::{Dimension, IntoDimension};

/// Positions in an array, in the order in which they are visited, with an array of their shape.
pub struct Frame<Like> {
    pub(super) positions: Region,
    pub(super) like: Like,
}

impl<Like> Operand for Frame<Like> {
    type Form = Open<family::Unread, f64>;
    type Core = Self;

    fn outline(&self) -> Option<Shape> {
        Some(Shape::SCALAR)
    }

    fn floats(&self) -> Floats<'_> {
        Floats::NONE
    }

    #[inline]
    fn region(&self) -> Region {
        self.positions
    }
}

#[diagnostic::on_unimplemented(
    message = "this method is differentiated on ndarray's and nalgebra's arrays, and `{Self}` is not one",
    note = "for a method of your own with such a name, call it as `Type::method(..)`"
)]
pub trait Elementwise: Sequence {
    /// An array of `()`.
    type Like;

    /// An element as `fold` hands it to its closure.
    type Folded<'a>
    where
        Self: 'a;

    /// The order of `map`, and the layout of its result.
    fn mapping(&self) -> Frame<Self::Like>;

    /// The order of `fold`, and of what changes elements in place.
    fn folding(&self) -> Frame<()>;

    fn folded(&self, at: usize) -> Self::Folded<'_>;

    /// The addresses of its elements.
    fn memory(&self) -> Region;
}

/// An array of `()` that can be filled with elements of the type `U`.
pub trait Fills<U> {
    type Filled;

    /// `items` are in the order of memory.
    fn filled(&self, items: Vec<U>) -> Self::Filled;
}

/// A view that can be copied, so that a sum over the copy is taken in the same order.
pub trait Copyable: Elementwise {
    type Copy;

    /// Whether its index has the axes of its `Region` in reverse.
    const IS_BY_COLUMNS: bool;

    /// A copy of the view that is at `memory`, whose elements are those at some positions in a slice.
    fn copy(source: (&[Self::Item], Region), memory: &Region) -> Self::Copy;

    fn put_back(copy: Self::Copy, target: (&mut [Self::Item], Region));
}

/// What a mutable view is of the array that it comes from. `Copy` is the type of a copy of it.
pub type Window<T, Copy> = Frame<Layout<T, Copy>>;

pub struct Layout<T, Copy> {
    memory: Region,
    is_by_columns: bool,
    copy: fn((&[T], Region), &Region) -> Copy,
    put_back: fn(Copy, (&mut [T], Region)),
}

impl<T, Copy> Window<T, Copy> {
    pub(super) fn is_by_columns(&self) -> bool {
        self.like.is_by_columns
    }
}

pub fn mapping<A: Elementwise + ?Sized>(array: &A) -> Frame<A::Like> {
    array.mapping()
}

pub fn folding<A: Elementwise + ?Sized>(array: &A) -> Frame<()> {
    array.folding()
}

pub fn window<View: Copyable>(
    whole: &(impl Elementwise + ?Sized),
    view: &View,
) -> Window<View::Item, View::Copy> {
    let memory = view.memory();
    Frame {
        positions: whole.memory().locate(&memory),
        like: Layout {
            memory,
            is_by_columns: View::IS_BY_COLUMNS,
            copy: |source, memory| View::copy(source, memory),
            put_back: |copy, target| View::put_back(copy, target),
        },
    }
}

#[inline]
pub fn frame_len<Like>(frame: &Frame<Like>) -> usize {
    frame.positions.shape.len()
}

#[inline]
pub fn nth_position<Like>(frame: &Frame<Like>, at: usize) -> usize {
    frame.positions.nth(at)
}

/// The position of the element that has this index in the view. One number may count the elements of a
/// matrix.
#[inline]
#[track_caller]
pub fn position_at<T, Copy>(window: &Window<T, Copy>, index: impl IntoDimension) -> usize {
    let index = index.into_dimension();
    let positions = &window.positions;
    let rank = positions.shape.rank;
    let coordinate = |axis| index[if window.like.is_by_columns { rank - 1 - axis } else { axis }];
    let is_inside = match index.ndim() == rank {
        true => (0..rank).all(|axis| coordinate(axis) < positions.shape.lengths[axis]),
        false => window.like.is_by_columns && index[0] < positions.shape.len(),
    };
    assert!(is_inside, "index {index:?} is out of bounds for the view");
    if index.ndim() == rank { positions.position((0..rank).map(coordinate)) } else { positions.nth(index[0]) }
}

pub fn lane_count(lanes: impl IntoIterator) -> usize {
    let lanes = lanes.into_iter();
    let (least, most) = lanes.size_hint();
    if most == Some(least) { least } else { lanes.count() }
}

/// How many elements each of some arrays has.
pub fn counts<List: Sequence<Item: Sequence> + ?Sized>(arrays: &List) -> Vec<usize> {
    (0..arrays.count()).map(|at| arrays.nth(at).count()).collect()
}

/// The items that `add` finds along each line.
fn items_at<U>(positions: Region, mut add: impl FnMut(&mut Vec<U>, Line, usize)) -> Vec<U> {
    let mut items = vec_with_room(positions.shape.len());
    each_line([positions], |[line], len| add(&mut items, line, len));
    items
}

pub fn gather<A: Sequence<Item: Clone> + ?Sized, Like>(array: &A, frame: &Frame<Like>) -> Vec<A::Item> {
    let run = array.contiguous();
    items_at(frame.positions, |items, line, len| match run {
        Some(run) if line.step == 1 => items.extend_from_slice(&run[line.start..][..len]),
        Some(run) => items.extend((0..len).map(|at| run[line.at(at)].clone())),
        None => items.extend((0..len).map(|at| array.nth(line.at(at)).clone())),
    })
}

pub fn gather_folded<'a, A: Elementwise + ?Sized>(array: &'a A, frame: &Frame<()>) -> Vec<A::Folded<'a>> {
    items_at(frame.positions, |items, line, len| items.extend((0..len).map(|at| array.folded(line.at(at)))))
}

pub fn scatter<A: SequenceMut + ?Sized, Like>(array: &mut A, frame: &Frame<Like>, mut items: Vec<A::Item>) {
    let mut done = 0;
    each_line([frame.positions], |[line], len| {
        let new = &mut items[done..][..len];
        done += len;
        match array.contiguous_mut() {
            Some(run) if line.step == 1 => run[line.start..][..len].swap_with_slice(new),
            _ => (0..len).for_each(|at| std::mem::swap(array.nth_mut(line.at(at)), &mut new[at])),
        }
    });
    recycle(items);
}

pub fn assemble<U, Like: Fills<U>>(frame: &Frame<Like>, items: Vec<U>) -> Like::Filled {
    frame.like.filled(items)
}

pub fn extract<A: Sequence<Item: Clone> + ?Sized, Copy>(array: &A, window: &Window<A::Item, Copy>) -> Copy {
    let Layout { memory, copy, .. } = &window.like;
    if let Some(run) = array.contiguous() {
        return copy((run, window.positions), memory);
    }
    let items = gather(array, window);
    let copy = copy((&items, Region::whole(memory.shape)), memory);
    recycle(items);
    copy
}

pub fn insert<A: SequenceMut<Item: Clone> + ?Sized, Copy: Sequence<Item = A::Item>>(
    array: &mut A,
    window: &Window<A::Item, Copy>,
    copy: Copy,
) {
    match array.contiguous_mut() {
        Some(run) => (window.like.put_back)(copy, (run, window.positions)),
        None => scatter(array, window, collected((0..copy.count()).map(|at| copy.nth(at).clone()))),
    }
}

/// Adds the elements of `array` to `items`.
pub fn append<A: Sequence<Item: Clone> + ?Sized>(items: &mut Vec<A::Item>, array: &A) {
    items.extend((0..array.count()).map(|at| array.nth(at).clone()));
}

/// What `make` builds, with default elements, and the indices that it asks its closure for.
pub fn tabulated<Index, T: Default, A>(
    make: impl FnOnce(&mut dyn FnMut(Index) -> T) -> A,
) -> (A, Vec<Index>) {
    let mut indices = Vec::new();
    let array = make(&mut |index| {
        indices.push(index);
        T::default()
    });
    (array, indices)
}

/// What a sum or a product of these starts from. The crate's own then goes from left to right, as a fold
/// does.
#[diagnostic::on_unimplemented(
    message = "`sum` and `product` are not differentiated over `{Self}`",
    note = "use `fold` or `reduce`"
)]
pub trait Accumulates: Sized {}

macro_rules! accumulates {
    ($($number:ty)*) => {$(impl Accumulates for $number {})*};
}

accumulates!(f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

#[inline]
pub fn empty_sum<T: Accumulates + std::iter::Sum>() -> T {
    std::iter::empty::<T>().sum()
}

#[inline]
pub fn empty_product<T: Accumulates + std::iter::Product>() -> T {
    std::iter::empty::<T>().product()
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<A: Elementwise + ?Sized> Elementwise for $pointer {
            type Like = A::Like;
            type Folded<'a> = A::Folded<'a> where Self: 'a;

            fn mapping(&self) -> Frame<A::Like> {
                A::mapping(self)
            }

            fn folding(&self) -> Frame<()> {
                A::folding(self)
            }

            #[inline]
            fn folded(&self, at: usize) -> A::Folded<'_> {
                A::folded(self, at)
            }

            fn memory(&self) -> Region {
                A::memory(self)
            }
        }
    )*};
}

pointers!(&A, &mut A);
