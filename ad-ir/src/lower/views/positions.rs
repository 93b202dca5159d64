//! From the coordinates of an element to its position among an array's elements.
//!
//! `a[[i, j]]` becomes what `elements[i * columns..][..columns][j]` is for a slice, so that it has the same
//! checks, and loops over it are fused and run in lanes alike.

use super::calls::axis_number;
use crate::ir::{Axes, Bearing, Binary, Builder, Container, Kind, Op, OpKind, Place, Query, Step, Ty, Value};
use crate::syntax::plain;
use proc_macro2::TokenTree;
use std::rc::Rc;
use syn::Expr;

/// The crate that an array is of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Maker {
    Ndarray,
    Nalgebra,
}

impl Maker {
    /// That of the type with this name, if its size is chosen at run time.
    pub fn of(name: &str) -> Option<Self> {
        let rank =
            ["ArrayViewMut", "ArrayView", "ArrayRef", "Array"].iter().find_map(|it| name.strip_prefix(it));
        match rank {
            Some(rank) => (rank.len() < 2).then_some(Self::Ndarray),
            None => name.trim_start_matches("Row").starts_with('D').then_some(Self::Nalgebra),
        }
    }

    /// How many axes the type with this name has, if it is one of ndarray's and says so.
    pub fn rank_of(name: &str) -> Option<usize> {
        let rank = name.chars().last()?.to_digit(10).filter(|_| Self::of(name) == Some(Self::Ndarray));
        rank.map(|rank| rank as usize)
    }

    pub fn axes(self, rank: usize) -> Axes {
        if self == Self::Ndarray { Axes::Array(rank) } else { Axes::Matrix }
    }
}

/// What a method that makes a view does to the axes.
#[derive(Clone, Copy)]
pub enum Cut {
    Whole,
    Transposed,
    /// One position of the slowest axis.
    Outer,
    /// All of one axis.
    Line {
        is_fastest: bool,
    },
    Other {
        keeps_fastest: bool,
        is_line: bool,
    },
}

impl Cut {
    pub const UNKNOWN: Self = Self::Other { keeps_fastest: false, is_line: false };

    /// `first` is the first of so many `args`, if it is the user's own tokens.
    pub fn of(name: &str, args: usize, first: Option<&Expr>, maker: Option<Maker>) -> Self {
        let is_axis_zero = first.and_then(axis_number) == Some(0);
        match (name, args) {
            ("view", 0) => Self::Whole,
            ("t", 0) => Self::Transposed,
            ("outer_iter", _) => Self::Outer,
            ("axis_iter" | "index_axis", _) if is_axis_zero => Self::Outer,
            ("row", _) => Self::Line { is_fastest: maker == Some(Maker::Ndarray) },
            ("column", _) => Self::Line { is_fastest: maker == Some(Maker::Nalgebra) },
            ("rows", 0) | ("windows" | "column_iter", _) => Self::Line { is_fastest: true },
            ("columns", 0) | ("lanes" | "row_iter" | "diag", _) => Self::Line { is_fastest: false },
            ("slice", _) => first.and_then(Self::of_slice).unwrap_or(Self::UNKNOWN),
            _ => Self::UNKNOWN,
        }
    }

    /// For `s![..]`. An entry without `..` may be an index, a new axis or a range with a step.
    fn of_slice(info: &Expr) -> Option<Self> {
        let entries = entries(info)?;
        let last = entries.last()?;
        let is_range = last.windows(2).any(|pair| is(&pair[0], '.') && is(&pair[1], '.'));
        let has_step = last.iter().any(|tree| is(tree, ';'));
        Some(Self::Other { keeps_fastest: is_range && !has_step, is_line: is_range && entries.len() == 1 })
    }
}

fn is(tree: &TokenTree, mark: char) -> bool {
    matches!(tree, TokenTree::Punct(it) if it.as_char() == mark)
}

/// What `s![..]` has for each axis.
fn entries(info: &Expr) -> Option<Vec<Vec<TokenTree>>> {
    let Expr::Macro(syn::ExprMacro { mac, .. }) = plain(info) else { return None };
    let trees: Vec<_> = mac.tokens.clone().into_iter().collect();
    let entries = trees.split(|tree| is(tree, ',')).filter(|entry| !entry.is_empty());
    mac.path.is_ident("s").then(|| entries.map(<[_]>::to_vec).collect())
}

/// The [`Bearing::shift`] of a slice by `info`.
pub fn shift_of(info: &Expr) -> Option<(Rc<str>, u8)> {
    let entries = entries(info)?;
    let (last, slower) = entries.split_last()?;
    let start = match &last[..] {
        [dot, ..] if is(dot, '.') => 0,
        [TokenTree::Literal(start), dot, ..] if is(dot, '.') => start.to_string().parse().ok()?,
        _ => return None,
    };
    Some((slower.iter().flatten().map(ToString::to_string).collect::<String>().into(), start))
}

/// What is known of how a view lies among the elements of its array.
#[derive(Clone, Copy)]
pub struct Course {
    /// It has one axis.
    pub is_line: bool,
    /// Its fastest axis has a step of one.
    pub is_unit: bool,
    /// It has no gaps at all.
    is_run: bool,
    is_transposed: bool,
}

impl Course {
    pub const WHOLE: Self = Self { is_line: false, is_unit: true, is_run: true, is_transposed: false };

    pub fn after(self, cut: Cut) -> Self {
        let (is_line, keeps_fastest, keeps_run) = match cut {
            Cut::Whole => return self,
            Cut::Transposed if self.is_line => return self,
            Cut::Transposed => (false, false, false),
            Cut::Outer => (false, true, true),
            Cut::Line { is_fastest } => (true, is_fastest, false),
            Cut::Other { keeps_fastest, is_line } => (is_line, keeps_fastest, false),
        };
        Self {
            is_line,
            is_unit: self.is_unit && keeps_fastest,
            is_run: self.is_run && keeps_run,
            is_transposed: !is_line && self.is_transposed != matches!(cut, Cut::Transposed),
        }
    }

    pub fn bearing(self, shift: Option<(Rc<str>, u8)>) -> Bearing {
        Bearing { is_unit: self.is_unit, is_transposed: self.is_transposed, shift }
    }

    /// Whether its elements are evenly spaced, in the order that `iter` has.
    pub fn is_even(self) -> bool {
        self.is_line || self.is_run
    }
}

/// A view whose place in its array is found at run time.
#[derive(Clone)]
pub struct Strided {
    /// It holds the runtime's `Strides`.
    pub strides: Place,
    pub course: Course,
    pub maker: Maker,
}

impl Strided {
    pub fn strides_type() -> Kind {
        Kind::Tuple(vec![Ty::USIZE; 7])
    }

    /// The parts of the `Strides` of a row or a column of one of ndarray's matrices, which is checked to be there.
    /// `axis` is the one that has the fixed `coordinate`.
    pub fn of_line(b: &mut Builder, array: &Place, axis: usize, coordinate: Value) -> [Value; 7] {
        let axes = Axes::Array(2);
        check_coordinate(b, array, axes, axis, coordinate);
        let columns = axis_len(b, array, axes, 1);
        let [none, one] = [0, 1].map(|number| b.usize(number));
        let [start, len, step] = match axis {
            0 => [b.wrapping(Binary::Mul, coordinate, columns), columns, one],
            _ => [coordinate, axis_len(b, array, axes, 0), columns],
        };
        [start, len, step, none, none, none, none]
    }

    /// Whether a subscript of so many coordinates can be followed into a view like this.
    pub fn admits(course: Course, maker: Maker, coordinates: usize) -> bool {
        coordinates == 2 || coordinates == 1 && (course.is_even() || maker == Maker::Ndarray)
    }

    fn number(&self, b: &mut Builder, at: usize) -> Value {
        b.load(&self.strides.then(Step::Field(syn::Member::Unnamed(at.into())), Ty::USIZE))
    }

    /// How many elements there are, if they are evenly spaced.
    pub fn len(&self, b: &mut Builder) -> Value {
        self.number(b, 1)
    }

    pub fn element(&self, b: &mut Builder, array: &Place, coordinates: &[Value], item: Ty) -> Place {
        let elements = elements(b, array, Axes::Any, item);
        let ty = elements.ty;
        let is_unit = self.course.is_unit && (coordinates.len() == 1 || self.maker == Maker::Ndarray);
        let mut position = self.number(b, 0);
        for (axis, &coordinate) in coordinates.iter().enumerate() {
            let field = 2 * (coordinates.len() + axis) - 1;
            let len = self.number(b, field);
            if is_unit && axis + 1 == coordinates.len() {
                return elements.then(Step::Range(position, len), ty).then(Step::Index(coordinate, ty), item);
            }
            // No axis of a view is longer than its array, unless the view is empty.
            let first = b.usize(0);
            check(b, elements.then(Step::Range(first, len), ty).then(Step::Index(coordinate, ty), item));
            let step = self.number(b, field + 1);
            let offset = b.wrapping(Binary::Mul, coordinate, step);
            position = b.wrapping(Binary::Add, position, offset);
        }
        elements.then(Step::Index(position, ty), item)
    }
}

pub fn elements(b: &mut Builder, array: &Place, axes: Axes, item: Ty) -> Place {
    array.then(Step::Elements(axes), b.function.types.add(Kind::Sequence(Container::Slice, item)))
}

fn axis(b: &mut Builder, array: &Place, axes: Axes, at: usize) -> Place {
    let unit = b.function.types.add(Kind::Tuple(Vec::new()));
    array.then(Step::Axis(axes, at), b.function.types.add(Kind::Sequence(Container::Slice, unit)))
}

pub fn axis_len(b: &mut Builder, array: &Place, axes: Axes, at: usize) -> Value {
    let axis = axis(b, array, axes, at);
    b.compute(OpKind::Query(Query::Len), &[], &[&axis], Ty::USIZE)
}

pub fn check_coordinate(b: &mut Builder, array: &Place, axes: Axes, at: usize, coordinate: Value) {
    let axis = axis(b, array, axes, at);
    let unit = b.function.types.add(Kind::Tuple(Vec::new()));
    check(b, axis.then(Step::Index(coordinate, axis.ty), unit));
}

fn check(b: &mut Builder, place: Place) {
    b.push(Op { places: vec![place], traps: true, ..Op::new(OpKind::Query(Query::InBounds), b.span) });
}

/// The element of `array` at these coordinates, or after so many others if there is only one.
pub fn element(b: &mut Builder, array: &Place, axes: Axes, coordinates: &[Value], item: Ty) -> Place {
    let mut place = elements(b, array, axes, item);
    let ty = place.ty;
    let mut slowest_first: Vec<_> = coordinates.iter().copied().enumerate().collect();
    if axes == Axes::Matrix {
        slowest_first.reverse();
    }
    for (depth, &(at, coordinate)) in slowest_first.iter().enumerate() {
        // Its product with a length could wrap around into the array.
        if depth + 1 < coordinates.len() {
            check_coordinate(b, array, axes, at, coordinate);
        }
        let inner: Vec<_> =
            slowest_first[depth + 1..].iter().map(|&(at, _)| axis_len(b, array, axes, at)).collect();
        place = match inner.into_iter().reduce(|size, len| b.wrapping(Binary::Mul, size, len)) {
            Some(size) => place.then(Step::Range(b.wrapping(Binary::Mul, coordinate, size), size), ty),
            None => place.then(Step::Index(coordinate, ty), item),
        };
    }
    place
}
