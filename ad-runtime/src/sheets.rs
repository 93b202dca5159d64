//! Lays the operands of an expression on ndarray's arrays out for one pair of loops, over rows and along them.
//!
//! The operands *fit* if each lies in an array of standard layout, and in the same order. Then ndarray would visit
//! the elements in row-major order, and give its result the standard layout, as the loops do. If they do not fit,
//! generated code runs the expression's own steps.

use crate::protocol::Key;
use ndarray::{ArrayBase, ArrayRef, ArrayView1, DataOwned, Dimension};

const MOST_AXES: usize = 6;

/// How generated code goes along a row of an operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// From each element of the array to its neighbour.
    Unit,
    /// By any step forwards.
    Stepping,
    /// Not at all: one element is broadcast along the row.
    Still,
    /// As in an earlier operand, so many elements further on.
    Beside(usize, isize),
}

/// An array, or a view of one.
pub struct Operand<'a> {
    shape: &'a [usize],
    strides: &'a [isize],
    /// The position of its first element in the array, if that has the standard layout.
    start: Option<usize>,
    pace: Pace,
    may_broadcast: bool,
}

#[inline(always)]
fn start_of<T, D: Dimension, E: Dimension>(array: &ArrayRef<T, D>, view: &ArrayRef<T, E>) -> Option<usize> {
    let offset = view.as_ptr().addr().wrapping_sub(array.as_ptr().addr());
    offset.checked_div(size_of::<T>()).filter(|_| array.is_standard_layout())
}

#[inline(always)]
pub fn operand<'a, T, D: Dimension, E: Dimension>(
    array: &ArrayRef<T, D>,
    view: &'a ArrayRef<T, E>,
    pace: Pace,
    may_broadcast: bool,
) -> Operand<'a> {
    Operand {
        shape: view.shape(),
        strides: view.strides(),
        start: start_of(array, view),
        pace,
        may_broadcast,
    }
}

impl Operand<'_> {
    /// Its step along the axis that has `back` others after it. That is zero if it is broadcast there.
    #[inline(always)]
    fn step(&self, back: usize) -> Option<usize> {
        match self.shape.len().checked_sub(back + 1) {
            Some(axis) if self.shape[axis] > 1 => self.strides[axis].try_into().ok(),
            _ => Some(0),
        }
    }
}

/// The lengths of the axes, the fastest first.
#[derive(Clone, Copy)]
pub struct Lengths {
    rank: usize,
    backwards: [usize; MOST_AXES],
}

/// Whether the operands fit; how many rows there are, and how long each is; for each operand its start, the step
/// between rows and the step along one; and the shape that they have together.
pub type Sheets<const N: usize> = (bool, usize, usize, [[usize; 3]; N], Lengths);

#[inline(always)]
pub fn sheets<const N: usize>(operands: [Operand<'_>; N]) -> Sheets<N> {
    let mut courses = [[0; 3]; N];
    let mut lengths = Lengths { rank: 0, backwards: [1; MOST_AXES] };
    // Many short rows come here one by one.
    let size = if const { N <= 2 }
        && let Some(len) = lay_out_lines(&operands, &mut courses)
    {
        lengths.rank = 1;
        lengths.backwards[0] = len;
        Some([1, len])
    } else {
        lay_out(&operands, &mut courses, &mut lengths)
    };
    let [rows, columns] = size.unwrap_or_default();
    (size.is_some(), rows, columns, courses, lengths)
}

/// The length of the operands, if all have one axis, and go along it at a step of one.
#[inline(always)]
fn lay_out_lines(operands: &[Operand<'_>], courses: &mut [[usize; 3]]) -> Option<usize> {
    let &[len @ (1..)] = operands[0].shape else { return None };
    for (operand, course) in operands.iter().zip(courses) {
        if operand.pace != Pace::Unit || operand.shape != [len] || operand.strides != [1] {
            return None;
        }
        *course = [operand.start?, 0, 1];
    }
    Some(len)
}

#[inline(never)]
fn lay_out(
    operands: &[Operand<'_>],
    courses: &mut [[usize; 3]],
    lengths: &mut Lengths,
) -> Option<[usize; 2]> {
    *lengths = common_shape(operands)?;
    for (operand, course) in operands.iter().zip(&mut *courses) {
        *course = [operand.start?, 0, 1];
    }
    let mut rows = 1;
    let mut columns = 1;
    for (back, &len) in lengths.backwards[..lengths.rank].iter().enumerate().filter(|&(_, &len)| len > 1) {
        let goes_on = |part: usize, count: usize| {
            operands
                .iter()
                .zip(&*courses)
                .all(|(operand, course)| operand.step(back) == Some(course[part] * count))
        };
        let (part, count) = match (rows, columns) {
            (1, 1) => (Some(2), &mut columns),
            (1, _) if goes_on(2, columns) => (None, &mut columns),
            (1, _) => (Some(1), &mut rows),
            _ if goes_on(1, rows) => (None, &mut rows),
            _ => return None,
        };
        *count = count.checked_mul(len)?;
        if let Some(part) = part {
            for (operand, course) in operands.iter().zip(&mut *courses) {
                course[part] = operand.step(back)?;
            }
        }
    }
    let is_as_assumed = |(operand, &[start, down, along]): (&Operand<'_>, &[usize; 3])| {
        let has_its_pace = match operand.pace {
            Pace::Unit => along == 1,
            Pace::Stepping => along > 0,
            // Beside a last axis of one, ndarray would take such an operand for a sign of column-major order.
            Pace::Still => along == 0 && lengths.backwards[0] > 1,
            Pace::Beside(other, shift) => {
                let [first, other_down, _] = courses[other];
                along == 1 && start == first.wrapping_add_signed(shift) && down == other_down
            }
        };
        has_its_pace && (down == 0 || down > (columns - 1) * along)
    };
    operands.iter().zip(&*courses).all(is_as_assumed).then_some([rows, columns])
}

/// `None` if they have none, or no elements.
fn common_shape(operands: &[Operand<'_>]) -> Option<Lengths> {
    let mut common = Lengths { rank: 0, backwards: [1; MOST_AXES] };
    for Operand { shape, .. } in operands {
        common.rank = common.rank.max(shape.len());
        for (known, &len) in common.backwards.get_mut(..shape.len())?.iter_mut().zip(shape.iter().rev()) {
            if len == 0 || len != 1 && *known != 1 && len != *known {
                return None;
            }
            *known = len.max(*known);
        }
    }
    let is_whole = |operand: &Operand<'_>| operand.shape.iter().rev().eq(&common.backwards[..common.rank]);
    operands.iter().all(|operand| operand.may_broadcast || is_whole(operand)).then_some(common)
}

/// An array of the type that the expression's own steps give, with `items` in row-major order.
#[inline]
pub fn array_of<S: DataOwned, D: Dimension>(
    items: Vec<S::Elem>,
    (lengths, _): (Lengths, Key<ArrayBase<S, D>>),
) -> ArrayBase<S, D> {
    let mut shape = D::zeros(lengths.rank);
    shape.slice_mut().iter_mut().rev().zip(lengths.backwards).for_each(|(len, known)| *len = known);
    ArrayBase::from_shape_vec(shape, items).expect("each position has an item")
}

/// What ndarray reduces in the same order as it would an array of standard layout with these `items`.
#[inline(always)]
pub fn line<T>(items: &[T]) -> ArrayView1<'_, T> {
    items.into()
}

/// What `dense::strides` gives, where `view` is one unbroken line of an array of standard layout.
#[inline(always)]
pub fn strides_of_line<T, D: Dimension, E: Dimension>(
    array: &ArrayRef<T, D>,
    view: &ArrayRef<T, E>,
) -> Option<(usize, usize, usize, usize, usize, usize, usize)> {
    let (&[len @ (1..)], [1]) = (view.shape(), view.strides()) else { return None };
    Some((start_of(array, view)?, len, 1, 0, 0, 0, 0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{Array, Array1, Array2, Array3, ShapeBuilder, s};

    fn plan<const N: usize>(operands: [Operand<'_>; N]) -> Option<([usize; 2], [[usize; 3]; N])> {
        let (fits, rows, columns, courses, _) = sheets(operands);
        fits.then_some(([rows, columns], courses))
    }

    fn whole<D: Dimension>(array: &Array<f64, D>, pace: Pace) -> Operand<'_> {
        operand(array, array, pace, true)
    }

    #[test]
    fn axes_merge_as_far_as_every_operand_allows() {
        let cube = Array3::<f64>::zeros((2, 3, 4));
        let bias = Array1::<f64>::zeros(4);
        let column = Array3::<f64>::zeros((2, 3, 1));
        assert_eq!(plan([whole(&cube, Pace::Unit)]), Some(([1, 24], [[0, 0, 1]])));
        let operands = [whole(&cube, Pace::Unit), whole(&bias, Pace::Unit), whole(&column, Pace::Still)];
        assert_eq!(plan(operands), Some(([6, 4], [[0, 4, 1], [0, 0, 1], [0, 1, 0]])));
        assert_eq!(plan([operand(&cube, &cube.slice(s![.., 1.., 1..]), Pace::Unit, true)]), None);
    }

    #[test]
    fn views_fit_only_in_the_order_of_their_array() {
        let grid = Array2::<f64>::zeros((4, 5));
        let [left, right] = [grid.slice(s![1.., ..-2]), grid.slice(s![1.., 2..])];
        let pair = |shift| [(&left, Pace::Unit), (&right, Pace::Beside(0, shift))];
        let found = |shift| plan(pair(shift).map(|(view, pace)| operand(&grid, view, pace, false)));
        assert_eq!(found(2), Some(([3, 3], [[5, 5, 1], [7, 5, 1]])));
        assert_eq!(found(1), None);
        for view in [grid.t(), grid.slice(s![..;-1, ..]), grid.slice(s![.., ..;-1]), grid.slice(s![..0, ..])]
        {
            assert_eq!(plan([operand(&grid, &view, Pace::Stepping, true)]), None);
        }
        assert_eq!(plan([whole(&Array2::<f64>::zeros((4, 5).f()), Pace::Stepping)]), None);
    }

    #[test]
    fn shapes_have_to_agree() {
        let grid = Array2::<f64>::zeros((4, 5));
        let row = Array1::<f64>::zeros(5);
        assert_eq!(plan([whole(&grid, Pace::Unit), whole(&Array1::<f64>::zeros(4), Pace::Unit)]), None);
        assert_eq!(plan([whole(&grid, Pace::Unit), operand(&row, &row, Pace::Unit, false)]), None);
    }
}
