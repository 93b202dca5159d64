//! A matrix's elements, one at a time.

use crate::buffers::{collected, recycle};
use crate::dense::frame::{Accumulates, Copyable, Elementwise, Fills, Frame};
use crate::dense::region::{Region, Shape, copy_region};
use crate::protocol::{
    Locate, LocateMut, Mappable, MappedInPlace, Position, Sequence, SequenceMut, WithItems,
};
use nalgebra::allocator::Allocator;
use nalgebra::{
    DefaultAllocator, Dim, Matrix, OMatrix, Point, RawStorage, RawStorageMut, Rotation, SMatrix, Scalar, Unit,
};
use std::ops::Index;

pub(super) fn memory<T, R: Dim, C: Dim, S: RawStorage<T, R, C>>(matrix: &Matrix<T, R, C, S>) -> Region {
    let (down, across) = matrix.strides();
    Region::of_memory(matrix.as_ptr(), &[matrix.ncols(), matrix.nrows()], &[across as isize, down as isize])
}

#[inline]
fn is_contiguous<T, R: Dim, C: Dim, S: RawStorage<T, R, C>>(matrix: &Matrix<T, R, C, S>) -> bool {
    let ((rows, columns), (down, across)) = (matrix.shape(), matrix.strides());
    (rows < 2 || down == 1) && (columns < 2 || across == rows)
}

impl<T, R: Dim, C: Dim, S: RawStorage<T, R, C>> Sequence for Matrix<T, R, C, S> {
    type Item = T;

    #[inline]
    fn count(&self) -> usize {
        self.len()
    }

    #[inline]
    #[allow(unsafe_code)]
    fn contiguous(&self) -> Option<&[T]> {
        // SAFETY: the storage has no gaps, so the slice holds its elements and nothing else.
        is_contiguous(self).then(|| unsafe { self.data.as_slice_unchecked() })
    }

    #[inline]
    fn nth(&self, at: usize) -> &T {
        &self[at]
    }
}

impl<T, R: Dim, C: Dim, S: RawStorageMut<T, R, C>> SequenceMut for Matrix<T, R, C, S> {
    #[inline]
    #[allow(unsafe_code)]
    fn contiguous_mut(&mut self) -> Option<&mut [T]> {
        // SAFETY: as in `contiguous`.
        is_contiguous(self).then(|| unsafe { self.data.as_mut_slice_unchecked() })
    }

    #[inline]
    fn nth_mut(&mut self, at: usize) -> &mut T {
        &mut self[at]
    }
}

macro_rules! vectors {
    ($([$($generics:tt)*] $vector:ty: |$this:ident| $matrix:expr;)*) => {$(
        impl<$($generics)*> Sequence for $vector {
            type Item = T;

            #[inline]
            fn count(&self) -> usize {
                let $this = self;
                $matrix.len()
            }

            #[inline]
            fn contiguous(&self) -> Option<&[T]> {
                let $this = self;
                $matrix.contiguous()
            }

            #[inline]
            fn nth(&self, at: usize) -> &T {
                let $this = self;
                &$matrix[at]
            }
        }
    )*};
}

vectors! {
    [T: Scalar, const D: usize] Point<T, D>: |point| point.coords;
    [T, R: Dim, C: Dim, S: RawStorage<T, R, C>] Unit<Matrix<T, R, C, S>>: |unit| unit.as_ref();
}

impl<T: Scalar, const D: usize> SequenceMut for Point<T, D> {
    #[inline]
    fn contiguous_mut(&mut self) -> Option<&mut [T]> {
        self.coords.contiguous_mut()
    }

    #[inline]
    fn nth_mut(&mut self, at: usize) -> &mut T {
        &mut self[at]
    }
}

/// An index of a matrix.
pub trait Subscript: Copy {
    fn position(self, rows: usize) -> usize;
}

impl Subscript for usize {
    #[inline(always)]
    fn position(self, _: usize) -> usize {
        self
    }
}

impl Subscript for (usize, usize) {
    #[inline(always)]
    fn position(self, rows: usize) -> usize {
        self.0 + self.1 * rows
    }
}

macro_rules! indexed {
    ($([$($generics:tt)*] $indexed:ty => $matrix:ty: |$this:ident| $inner:expr;)*) => {$(
        impl<I: Subscript, $($generics)*> Locate<I> for $indexed
        where
            $matrix: Index<I>,
        {
            type Location = Position;
            type Element = T;

            #[inline]
            #[track_caller]
            fn locate(&self, index: I) -> Position {
                let $this = self;
                // Panics as indexing does.
                let _ = &$inner[index];
                Position(index.position($inner.nrows()))
            }
        }

        #[diagnostic::do_not_recommend]
        impl<I: Subscript, $($generics)*> LocateMut<I> for $indexed
        where
            $matrix: Index<I, Output = T>,
        {
            type Location = Position;
            type Element = T;

            #[inline]
            #[track_caller]
            fn locate_mut(&self, index: I) -> Position {
                self.locate(index)
            }

            #[inline]
            #[track_caller]
            fn element(&self, index: I) -> &T {
                let $this = self;
                &$inner[index]
            }
        }
    )*};
}

indexed! {
    [T, R: Dim, C: Dim, S: RawStorage<T, R, C>] Matrix<T, R, C, S> => Self: |matrix| matrix;
    [T, R: Dim, C: Dim, S: RawStorage<T, R, C>] Unit<Matrix<T, R, C, S>> => Matrix<T, R, C, S>: |unit| unit.as_ref();
    [T: Scalar, const D: usize] Point<T, D> => SMatrix<T, D, 1>: |point| point.coords;
    [T: Scalar, const D: usize] Rotation<T, D> => SMatrix<T, D, D>: |rotation| rotation.matrix();
}

/// The dimensions of a matrix that is yet to be filled.
pub struct Blank<R, C>(R, C);

impl<U: Scalar, R: Dim, C: Dim> Fills<U> for Blank<R, C>
where
    DefaultAllocator: Allocator<R, C>,
{
    type Filled = OMatrix<U, R, C>;

    #[inline]
    fn filled(&self, mut items: Vec<U>) -> Self::Filled {
        let matrix = OMatrix::from_iterator_generic(self.0, self.1, items.drain(..));
        recycle(items);
        matrix
    }
}

impl<T: Clone, R: Dim, C: Dim, S: RawStorage<T, R, C>> Elementwise for Matrix<T, R, C, S> {
    type Like = Blank<R, C>;
    type Folded<'a>
        = T
    where
        Self: 'a;

    #[inline]
    fn mapping(&self) -> Frame<Self::Like> {
        let (rows, columns) = self.shape_generic();
        Frame { positions: self.folding().positions, like: Blank(rows, columns) }
    }

    #[inline]
    fn folding(&self) -> Frame<()> {
        Frame { positions: Region::whole(Shape::new(&[self.len()])), like: () }
    }

    #[inline]
    fn folded(&self, at: usize) -> T {
        self[at].clone()
    }

    #[inline]
    fn memory(&self) -> Region {
        memory(self)
    }
}

impl<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>> Copyable for Matrix<T, R, C, S>
where
    DefaultAllocator: Allocator<R, C>,
{
    type Copy = OMatrix<T, R, C>;
    const IS_BY_COLUMNS: bool = true;

    fn copy((items, positions): (&[T], Region), memory: &Region) -> Self::Copy {
        let [columns, rows, ..] = memory.shape.lengths;
        OMatrix::from_fn_generic(R::from_usize(rows), C::from_usize(columns), |row, column| {
            items[positions.position([column, row])].clone()
        })
    }

    fn put_back(copy: Self::Copy, target: (&mut [T], Region)) {
        let positions = Region::whole(target.1.shape);
        copy_region(target, (copy.as_slice(), positions));
    }
}

impl<T, R, C, S> MappedInPlace for Matrix<T, R, C, S> {}

macro_rules! mappable {
    ($($matrix:ty),*) => {$(
        impl<T: Clone, R: Dim, C: Dim, S: RawStorage<T, R, C>> Mappable for $matrix {
            type Item = T;

            #[inline]
            fn mapped_len(&self) -> usize {
                self.len()
            }

            #[inline]
            fn items(&self) -> Vec<T> {
                collected(self.iter().cloned())
            }
        }

        impl<T: Clone, U: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>> WithItems<U> for $matrix
        where
            DefaultAllocator: Allocator<R, C>,
        {
            type Mapped = OMatrix<U, R, C>;

            #[inline]
            fn with_items(self, items: Vec<U>) -> Self::Mapped {
                self.mapping().like.filled(items)
            }
        }
    )*};
}

mappable!(&Matrix<T, R, C, S>);

impl<T, const R: usize, const C: usize> Accumulates for SMatrix<T, R, C> {}
