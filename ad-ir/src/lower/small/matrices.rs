//! The operators and methods of small matrices and points. Each sum has its terms in nalgebra's order.

use super::{Elements, names};
use crate::ir::Binary::{self, Add, Div, Eq, Mul, Sub};
use crate::ir::{Const, FloatFn, Kind, Prim, Small, SmallFamily, Value};
use crate::lower::val::{Family, UNIT, Val};
use crate::lower::{Flow, Lowerer};

/// From this many rows on, nalgebra's `dot` keeps eight sums.
const ROWS_OF_LONG_COLUMN: usize = 8;

const METHODS: &str = "dot cross perp norm magnitude norm_squared magnitude_squared normalize transpose trace \
    determinant try_inverse component_mul component_div scale unscale add_scalar sum clone_owned into_owned xy xyz \
    diagonal metric_distance";

pub(super) fn is_method(name: &str) -> bool {
    METHODS.split_whitespace().any(|it| it == name)
}

impl Lowerer<'_> {
    pub(super) fn matrix_operator(&mut self, op: Binary, left: &Val, right: &Val) -> Flow<Option<Val>> {
        use SmallFamily::{Matrix, Point};
        let (shape, list) = match (self.small_of(left), op, self.small_of(right)) {
            (Some(shape), Mul | Div, None) if let Some(factor) = self.factor(right, shape)? => {
                let elements = self.elements_of(left, shape)?;
                (shape, self.each_with(op, &elements.list, factor))
            }
            (None, Mul, Some(shape)) if let Some(factor) = self.factor(left, shape)? => {
                let elements = self.elements_of(right, shape)?;
                (shape, self.each_with(op, &elements.list, factor))
            }
            (Some(a), _, Some(b)) if self.floats_of(left).is_some() => {
                let is_alike = (a.rows, a.columns) == (b.rows, b.columns);
                let shape = match (a.family, op, b.family) {
                    (Matrix | Point, Add | Sub, Matrix) if is_alike => a,
                    (Point, Sub, Point) => a.matrix(a.rows, 1),
                    (Matrix, Mul, Matrix | Point) if a.columns == b.rows => Small { rows: a.rows, ..b },
                    _ => return Ok(None),
                };
                let left = self.elements_of(left, a)?;
                let right = self.elements_of(right, b)?;
                (
                    shape,
                    if op == Mul {
                        self.product(&left, &right)
                    } else {
                        self.pairwise(op, &left.list, &right.list)
                    },
                )
            }
            _ => return Ok(None),
        };
        Ok(Some(self.build(shape, list)))
    }

    pub(super) fn matrix_method(&mut self, name: &str, own: Elements, args: &[Val]) -> Flow<Option<Val>> {
        let shape = own.shape;
        // A unit vector is coerced to the vector in it.
        let is_like = |other: &Small| {
            other.is_like(shape) || names::unit_of(shape).is_some_and(|it| it.is_like(*other))
        };
        let other = args.first().and_then(|arg| self.small_of(arg)).filter(is_like);
        Ok(match (args, other) {
            ([], _) => self.of_one_matrix(name, &own)?,
            ([arg], Some(other)) => {
                self.elements_of(arg, other).and_then(|other| self.of_two_matrices(name, &own, &other))?
            }
            ([f], _) if name == "map" && f.is_callable() => self.mapped(&own, f)?,
            ([arg], _) if let Some(factor) = self.factor(arg, shape)? => {
                let ops = [("scale", Mul), ("unscale", Div), ("add_scalar", Add)];
                let list = ops
                    .iter()
                    .find(|(it, _)| *it == name)
                    .map(|&(_, op)| self.each_with(op, &own.list, factor));
                list.map(|list| self.build(shape, list))
            }
            _ => None,
        })
    }

    fn of_one_matrix(&mut self, name: &str, own: &Elements) -> Flow<Option<Val>> {
        let shape @ Small { rows, columns, .. } = own.shape;
        let has_short_columns = rows < ROWS_OF_LONG_COLUMN;
        Ok(Some(match (name, rows) {
            ("norm_squared" | "magnitude_squared", _) if has_short_columns => {
                Val::Ssa(self.squared_length(own))
            }
            ("norm" | "magnitude", _) if has_short_columns => {
                let square = self.squared_length(own);
                self.root_of(square, &own.list)?
            }
            ("normalize", _) if has_short_columns => {
                let length = self.length(own);
                let list = self.each_with(Div, &own.list, length);
                self.build(shape, list)
            }
            ("transpose", _) => self.build(shape.matrix(columns, rows), own.transposed()),
            ("clone_owned" | "into_owned", _) => self.build(shape, own.list.clone()),
            ("xy", 2..) if columns == 1 => self.build(shape.matrix(2, 1), own.list[..2].into()),
            ("xyz", 3..) if columns == 1 => self.build(shape.matrix(3, 1), own.list[..3].into()),
            ("diagonal", _) if rows == columns => {
                self.build(shape.matrix(rows, 1), (0..rows).map(|at| own.at(at, at)).collect())
            }
            ("sum", _) => Val::Ssa(self.sum_from_zero(own.list.clone(), shape)),
            ("trace", _) if rows == columns => {
                Val::Ssa(self.sum_from_zero((0..rows).map(|at| own.at(at, at)).collect(), shape))
            }
            ("determinant", 2 | 3) if rows == columns => Val::Ssa(self.determinant(own)),
            ("try_inverse", 2 | 3) if rows == columns => self.inverse(own)?,
            _ => return Ok(None),
        }))
    }

    fn of_two_matrices(&mut self, name: &str, a: &Elements, b: &Elements) -> Flow<Option<Val>> {
        let shape = a.shape;
        let crossed =
            |this: &mut Self, i: usize, j: usize| this.minor([a.list[i], b.list[j], a.list[j], b.list[i]]);
        let list = match (name, shape.count()) {
            ("dot", _) if shape.rows < ROWS_OF_LONG_COLUMN => {
                return Ok(Some(Val::Ssa(self.dot(&a.list, &b.list, shape))));
            }
            ("metric_distance", _) => {
                let gaps = self.pairwise(Sub, &a.list, &b.list);
                let squares = self.pairwise(Mul, &gaps, &gaps);
                let square = self.sum(squares);
                return self.root_of(square, &gaps).map(Some);
            }
            ("perp", 2) => return Ok(Some(Val::Ssa(crossed(self, 0, 1)))),
            ("cross", 3) => [(1, 2), (2, 0), (0, 1)].map(|(i, j)| crossed(self, i, j)).into(),
            ("component_mul", _) => self.pairwise(Mul, &a.list, &b.list),
            ("component_div", _) => self.pairwise(Div, &a.list, &b.list),
            _ => return Ok(None),
        };
        Ok(Some(self.build(shape, list)))
    }

    /// `None` unless `f` gives floats.
    fn mapped(&mut self, own: &Elements, f: &Val) -> Flow<Option<Val>> {
        let shape = Small { element: self.types().unknown(), ..own.shape };
        let mut list = Vec::new();
        for &element in &own.list {
            let result = self.apply(f.clone(), vec![Val::Ssa(element)])?;
            let is_number = matches!(result, Val::Ssa(value) if self.is_scalar(self.ty(value)));
            let Some(result) = self.factor(&result, shape)?.filter(|_| is_number) else { return Ok(None) };
            list.push(result);
        }
        Ok(Some(self.build(shape, list)))
    }

    pub(super) fn each_with(&mut self, op: Binary, list: &[Value], factor: Value) -> Vec<Value> {
        list.iter().map(|&element| self.float(op, element, factor)).collect()
    }

    pub(super) fn pairwise(&mut self, op: Binary, a: &[Value], b: &[Value]) -> Vec<Value> {
        a.iter().zip(b).map(|(&a, &b)| self.float(op, a, b)).collect()
    }

    fn sum(&mut self, terms: Vec<Value>) -> Value {
        terms.into_iter().reduce(|sum, term| self.float(Add, sum, term)).expect("a matrix has elements")
    }

    /// Unlike [`Self::sum`], it is never `-0.0`.
    fn sum_from_zero(&mut self, terms: Vec<Value>, shape: Small) -> Value {
        let zero = self.number("0.0", shape);
        self.sum([vec![zero], terms].concat())
    }

    pub(super) fn dot(&mut self, a: &[Value], b: &[Value], shape: Small) -> Value {
        let terms = self.pairwise(Mul, a, b);
        match (shape.rows, shape.columns) {
            (2 | 3, 1) => self.sum(terms),
            (4, 1) => {
                let halves = self.pairwise(Add, &terms[..2], &terms[2..]);
                self.sum(halves)
            }
            _ => self.sum_from_zero(terms, shape),
        }
    }

    fn squared_length(&mut self, own: &Elements) -> Value {
        let column = own.shape.matrix(own.shape.rows, 1);
        let squares =
            (0..own.shape.columns).map(|at| self.dot(own.column(at), own.column(at), column)).collect();
        self.sum(squares)
    }

    pub(super) fn length(&mut self, own: &Elements) -> Value {
        let square = self.squared_length(own);
        self.b.prim(Prim::Float(FloatFn::Sqrt), &[square], own.shape.element)
    }

    /// The root of `square`, the sum of the squares of `list`. Where that is out of range, its slopes are those of
    /// `hypot`.
    fn root_of(&mut self, square: Value, list: &[Value]) -> Flow<Val> {
        let ty = self.ty(square);
        let range = if self.kind(ty) == Kind::F64 { ["1e-300", "1e300"] } else { ["1e-35", "1e35"] };
        let [least, most] = range.map(|digits| self.b.constant(Const::Real(digits.into()), ty));
        let is_tiny = self.b.test(Binary::Lt, square, least);
        let is_huge = self.b.test(Binary::Gt, square, most);
        let is_extreme = self.b.test(Binary::Or, is_tiny, is_huge);
        self.branch(Val::Ssa(is_extreme), &mut |this, is_extreme| {
            let root = this.b.prim(Prim::Float(FloatFn::Sqrt), &[square], ty);
            if !is_extreme {
                return Ok(Val::Ssa(root));
            }
            let zero = this.b.constant(Const::Real("0.0".into()), ty);
            let length = list
                .iter()
                .fold(zero, |so_far, &it| this.b.prim(Prim::Float(FloatFn::Hypot), &[so_far, it], ty));
            Ok(Val::Ssa(this.b.prim(Prim::Alike, &[root, length], ty)))
        })
    }

    pub(super) fn product(&mut self, a: &Elements, b: &Elements) -> Vec<Value> {
        let element = |at: usize| {
            let row: Vec<_> = (0..a.shape.columns).map(|column| a.at(at % a.shape.rows, column)).collect();
            let terms = self.pairwise(Mul, &row, b.column(at / a.shape.rows));
            self.sum(terms)
        };
        (0..a.shape.rows * b.shape.columns).map(element).collect()
    }

    /// `a * b - c * d`.
    fn minor(&mut self, [a, b, c, d]: [Value; 4]) -> Value {
        let first = self.float(Mul, a, b);
        let second = self.float(Mul, c, d);
        self.float(Sub, first, second)
    }

    /// The determinant of two rows and two columns, in these orders.
    fn minor_of(&mut self, own: &Elements, [i, j]: [usize; 2], [k, l]: [usize; 2]) -> Value {
        self.minor([own.at(i, k), own.at(j, l), own.at(j, k), own.at(i, l)])
    }

    fn determinant(&mut self, own: &Elements) -> Value {
        if own.shape.rows == 2 {
            return self.minor_of(own, [0, 1], [0, 1]);
        }
        let minors = [[1, 2], [0, 2], [0, 1]].map(|columns| self.minor_of(own, [1, 2], columns));
        let terms = self.pairwise(Mul, &[0, 1, 2].map(|column| own.at(0, column)), &minors);
        let first = self.float(Sub, terms[0], terms[1]);
        self.float(Add, first, terms[2])
    }

    /// The transposed cofactors, by columns.
    fn adjugate(&mut self, own: &Elements) -> Vec<Value> {
        let negated = |this: &mut Self, value| this.b.prim(Prim::Neg, &[value], own.shape.element);
        if own.shape.rows == 2 {
            return vec![
                own.at(1, 1),
                negated(self, own.at(1, 0)),
                negated(self, own.at(0, 1)),
                own.at(0, 0),
            ];
        }
        let mut list = Vec::new();
        for (rows, columns) in [
            ([1, 2], [[1, 2], [0, 2], [0, 1]]),
            ([0, 2], [[2, 1], [0, 2], [1, 0]]),
            ([0, 1], [[1, 2], [2, 0], [0, 1]]),
        ] {
            list.extend(columns.map(|columns| self.minor_of(own, rows, columns)));
        }
        list[1] = negated(self, list[1]);
        list
    }

    fn inverse(&mut self, own: &Elements) -> Flow<Val> {
        let determinant = self.determinant(own);
        let zero = self.number("0.0", own.shape);
        let is_singular = self.b.test(Eq, determinant, zero);
        self.branch(Val::Ssa(is_singular), &mut |this, is_singular| {
            if is_singular {
                return Ok(Val::variant(Family::Option, false, UNIT));
            }
            let adjugate = this.adjugate(own);
            let list = this.each_with(Div, &adjugate, determinant);
            Ok(Val::variant(Family::Option, true, this.build(own.shape, list)))
        })
    }
}
