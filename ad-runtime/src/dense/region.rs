//! Shapes, and strided parts of a flat run.

use crate::tape::Tape;

pub const MOST_AXES: usize = 8;

/// Lengths, the fastest last. A matrix of nalgebra's thus has its columns first.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rank: usize,
    /// Those past `rank` are 1.
    pub lengths: [usize; MOST_AXES],
}

impl Shape {
    pub const SCALAR: Self = Self::new(&[]);

    #[inline]
    pub const fn new(given: &[usize]) -> Self {
        assert!(given.len() <= MOST_AXES, "a differentiated array has at most 8 axes");
        let mut lengths = [1; MOST_AXES];
        match *given {
            [] => {}
            [len] => lengths[0] = len,
            [rows, columns] => (lengths[0], lengths[1]) = (rows, columns),
            _ => lengths.split_at_mut(given.len()).0.copy_from_slice(given),
        }
        Self { rank: given.len(), lengths }
    }

    #[inline]
    pub fn axes(&self) -> &[usize] {
        &self.lengths[..self.rank]
    }

    #[inline]
    pub fn len(&self) -> usize {
        if self.rank <= 2 { self.lengths[0] * self.lengths[1] } else { self.axes().iter().product() }
    }

    /// The same with a new axis of this length.
    pub fn with_axis(mut self, axis: usize, len: usize) -> Self {
        self.lengths[axis..=self.rank].rotate_right(1);
        (self.lengths[axis], self.rank) = (len, self.rank + 1);
        self
    }

    /// How many elements there are in the axes before this one, in it, and after it.
    pub fn around(&self, axis: usize) -> [usize; 3] {
        [self.lengths[..axis].iter().product(), self.lengths[axis], self.axes()[axis + 1..].iter().product()]
    }
}

/// Evenly spaced positions.
#[derive(Clone, Copy)]
pub struct Line {
    pub start: usize,
    pub step: isize,
}

impl Line {
    #[inline(always)]
    pub fn at(self, steps: usize) -> usize {
        self.start.wrapping_add_signed(self.step.wrapping_mul(steps as isize))
    }
}

/// Evenly spaced lines.
#[derive(Clone, Copy)]
pub struct Sheet {
    pub line: Line,
    pub down: isize,
}

impl Sheet {
    #[inline(always)]
    pub fn row(self, at: usize) -> Line {
        Line { start: Line { step: self.down, ..self.line }.at(at), ..self.line }
    }
}

/// A position for each element of a shape: in a flat run, or in memory.
#[derive(Clone, Copy)]
pub struct Region {
    pub shape: Shape,
    pub start: usize,
    pub steps: [isize; MOST_AXES],
}

impl Region {
    pub const POINT: Self = Self { shape: Shape::SCALAR, start: 0, steps: [0; MOST_AXES] };

    #[inline]
    pub fn whole(shape: Shape) -> Self {
        let (mut steps, mut step) = ([0; MOST_AXES], 1);
        for axis in (0..shape.rank).rev() {
            (steps[axis], step) = (step, step * shape.lengths[axis] as isize);
        }
        Self { shape, start: 0, steps }
    }

    /// The step from each element to the next in row-major order, if that is always the same.
    pub fn even_step(&self) -> Option<isize> {
        let long = self.shape.axes().iter().zip(self.steps).rev().filter(|&(&len, _)| len > 1);
        let mut first = None;
        let mut count = 1;
        for (&len, step) in long {
            if step != *first.get_or_insert(step) * count {
                return None;
            }
            count *= len as isize;
        }
        first
    }

    /// The addresses of elements that start at `first`, with these strides.
    #[inline]
    pub fn of_memory<T>(first: *const T, shape: &[usize], strides: &[isize]) -> Self {
        let step = |axis| strides.get(axis).map_or(0, |stride| stride * size_of::<T>() as isize);
        Self { shape: Shape::new(shape), start: first.addr(), steps: std::array::from_fn(step) }
    }

    /// Where each element of `to` is in an array of the shape `from`, whose axes of one are repeated.
    #[inline]
    pub fn broadcast(from: Shape, to: Shape) -> Self {
        let (own, mut steps) = (Self::whole(from).steps, [0; MOST_AXES]);
        for back in 1..=from.rank.min(to.rank) {
            let axis = from.rank - back;
            steps[to.rank - back] = if from.lengths[axis] == 1 { 0 } else { own[axis] };
        }
        Self { shape: to, start: 0, steps }
    }

    /// The same positions, with the axis `order(k)` in place `k`.
    #[inline]
    pub fn permuted(self, order: impl Fn(usize) -> usize) -> Self {
        let mut new = self;
        for axis in 0..self.shape.rank {
            (new.shape.lengths[axis], new.steps[axis]) =
                (self.shape.lengths[order(axis)], self.steps[order(axis)]);
        }
        new
    }

    #[inline]
    pub fn reversed(self) -> Self {
        self.permuted(|axis| self.shape.rank - 1 - axis)
    }

    #[inline]
    pub fn position(&self, coordinates: impl IntoIterator<Item = usize>) -> usize {
        coordinates
            .into_iter()
            .zip(self.steps)
            .fold(self.start, |start, (at, step)| Line { start, step }.at(at))
    }

    /// The position of the element that is `at` in row-major order.
    #[inline]
    pub fn nth(&self, mut at: usize) -> usize {
        let mut start = self.start;
        for axis in (1..self.shape.rank).rev() {
            let len = self.shape.lengths[axis];
            (start, at) = (Line { start, step: self.steps[axis] }.at(at % len), at / len);
        }
        Line { start, step: self.steps[0] }.at(at)
    }

    /// For addresses: the row-major positions of their elements, in the order of memory.
    pub fn in_memory_order(&self) -> Self {
        let mut positions = Self::whole(self.shape);
        let rank = self.shape.rank;
        for axis in (0..rank).filter(|&axis| self.steps[axis] < 0) {
            let line = Line { start: positions.start, step: positions.steps[axis] };
            (positions.start, positions.steps[axis]) =
                (line.at(self.shape.lengths[axis].saturating_sub(1)), -line.step);
        }
        let order = self.axes_by_step();
        positions.permuted(|axis| order[axis])
    }

    /// The axes, from the longest step to the shortest.
    pub fn axes_by_step(&self) -> [usize; MOST_AXES] {
        let mut order = std::array::from_fn(|axis| axis);
        order[..self.shape.rank].sort_by_key(|&axis| std::cmp::Reverse(self.steps[axis].unsigned_abs()));
        order
    }

    /// For addresses: the row-major position in `self` of each element of `part`, which is a view of it.
    ///
    /// So no rule has to know what the arguments of a method that makes a view mean.
    pub fn locate(&self, part: &Self) -> Self {
        let mut found = Self { shape: part.shape, ..Self::POINT };
        if part.shape.len() == 0 {
            return found;
        }
        if let Some(unit) = self.even_step().filter(|&unit| unit != 0) {
            found.start = (part.start.wrapping_sub(self.start) as isize / unit) as usize;
            for axis in (0..part.shape.rank).filter(|&axis| part.shape.lengths[axis] > 1) {
                found.steps[axis] = part.steps[axis] / unit;
            }
            return found;
        }
        let order = self.axes_by_step();
        let positions = self.in_memory_order();
        let mut lowest = self.start;
        let mut extent = 0;
        let long = || (0..self.shape.rank).filter(|&place| positions.shape.lengths[place] > 1);
        for place in long().rev() {
            let step = self.steps[order[place]];
            let last = positions.shape.lengths[place] - 1;
            assert!(
                step.unsigned_abs() > extent,
                "a derivative cannot be followed into a part of a view whose elements overlap; call `to_owned` on that view first"
            );
            extent += step.unsigned_abs() * last;
            lowest = Line { start: lowest, step: step.min(0) }.at(last);
        }
        let position = |address: usize| {
            let mut offset = address - lowest;
            let mut start = positions.start;
            for place in long() {
                let stride = self.steps[order[place]].unsigned_abs();
                (start, offset) =
                    (Line { start, step: positions.steps[place] }.at(offset / stride), offset % stride);
            }
            start
        };
        found.start = position(part.start);
        for axis in (0..part.shape.rank).filter(|&axis| part.shape.lengths[axis] > 1) {
            found.steps[axis] =
                position(part.start.wrapping_add_signed(part.steps[axis])).wrapping_sub(found.start) as isize;
        }
        found
    }
}

/// Walks regions of one shape side by side, in sheets of so many rows of such a length. The rows are as long as
/// they can be.
pub fn each_sheet<const N: usize>(regions: [&Region; N], visit: &mut dyn FnMut([Sheet; N], [usize; 2])) {
    let shape = &regions[0].shape;
    let mut outer = shape.rank;
    let mut merge_axes = || {
        let (mut len, mut steps) = (1, [0; N]);
        while outer > 0 {
            let next = regions.map(|region| region.steps[outer - 1]);
            if len == 1 {
                steps = next;
            } else if shape.lengths[outer - 1] > 1 && next != steps.map(|step| step * len as isize) {
                break;
            }
            len *= shape.lengths[outer - 1];
            outer -= 1;
        }
        (len, steps)
    };
    let (len, steps) = merge_axes();
    let (rows, downs) = merge_axes();
    let count = if shape.len() == 0 { 0 } else { shape.lengths[..outer].iter().product() };
    for sheet in 0..count {
        let start = |region: &Region| if sheet == 0 { region.start } else { region.nth(sheet * rows * len) };
        let sheet = |at| Sheet { line: Line { start: start(regions[at]), step: steps[at] }, down: downs[at] };
        visit(std::array::from_fn(sheet), [rows, len]);
    }
}

/// The same, row by row.
#[inline]
pub fn each_line<const N: usize>(regions: [Region; N], mut visit: impl FnMut([Line; N], usize)) {
    each_sheet(regions.each_ref(), &mut |sheets, [rows, len]| {
        (0..rows).for_each(|row| visit(sheets.map(|sheet| sheet.row(row)), len));
    });
}

/// Copies between regions of one shape.
pub fn copy_region<T: Clone>((target, to): (&mut [T], Region), (source, from): (&[T], Region)) {
    each_line([to, from], |[to, from], len| match (to.step, from.step) {
        (1, 1) => target[to.start..][..len].clone_from_slice(&source[from.start..][..len]),
        _ => (0..len).for_each(|at| target[to.at(at)].clone_from(&source[from.at(at)])),
    });
}

// These work in place, since to move a shape costs as much as to tape it.

impl Shape {
    #[inline]
    pub fn push_on(&self, tape: &mut Tape) {
        self.axes().iter().for_each(|&len| tape.push(len));
        tape.push(self.rank);
    }

    /// It has to be [`Self::SCALAR`] before.
    #[inline]
    pub fn pop_off(&mut self, tape: &mut Tape) {
        self.rank = tape.pop();
        self.lengths[..self.rank].iter_mut().rev().for_each(|len| *len = tape.pop());
    }
}

impl Region {
    pub fn push_on(&self, tape: &mut Tape) {
        self.steps[..self.shape.rank].iter().for_each(|&step| tape.push(step));
        tape.push(self.start);
        self.shape.push_on(tape);
    }

    /// It has to be [`Self::POINT`] before.
    pub fn pop_off(&mut self, tape: &mut Tape) {
        self.shape.pop_off(tape);
        self.start = tape.pop();
        self.steps[..self.shape.rank].iter_mut().rev().for_each(|step| *step = tape.pop());
    }
}

/// A matrix in a flat run.
#[derive(Clone, Copy)]
pub struct Grid {
    pub rows: usize,
    pub columns: usize,
    /// From one row to the next.
    pub down: usize,
    pub across: usize,
}

impl Grid {
    #[inline(always)]
    pub fn by_rows(rows: usize, columns: usize) -> Self {
        Self { rows, columns, down: columns, across: 1 }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, down: self.across, across: self.down }
    }

    #[inline(always)]
    pub fn at(self, row: usize, column: usize) -> usize {
        row * self.down + column * self.across
    }

    /// A column from this element down.
    #[inline(always)]
    pub fn column(self, row: usize, column: usize) -> Line {
        Line { start: self.at(row, column), step: self.down as isize }
    }

    /// A row from this element on.
    #[inline(always)]
    pub fn row(self, row: usize, column: usize) -> Line {
        self.transposed().column(column, row)
    }

    #[inline(always)]
    pub fn diagonal(self) -> Line {
        Line { start: 0, step: (self.down + self.across) as isize }
    }
}
