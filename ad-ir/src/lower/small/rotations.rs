//! Quaternions, rotations and unit vectors. Each wraps a matrix, and most of their formulas are in the library.

use super::Elements;
use crate::ir::Binary::{self, Add, Div, Eq, Mul, Sub};
use crate::ir::SmallFamily::{Direction, Matrix, Point, Quaternion, Rotation, Versor};
use crate::ir::{Prim, Small, Value};
use crate::library::Shelf;
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer};

const METHODS: &str = "conjugate inverse imag into_inner matrix quaternion to_rotation_matrix transform_vector \
    transform_point inverse_transform_vector inverse_transform_point";

pub(super) fn is_method(name: &str) -> bool {
    METHODS.split_whitespace().any(|it| it == name)
}

impl Lowerer<'_> {
    fn rotation_formula(&mut self, name: &str, args: &[Value], shape: Small) -> Flow<Option<Val>> {
        self.formula(Shelf::Rotations, name, &args.iter().copied().map(Val::Ssa).collect::<Vec<_>>(), shape)
    }

    /// An operator of which one operand is a quaternion, a rotation or a unit vector.
    pub(super) fn rotation_operator(&mut self, op: Binary, left: &Val, right: &Val) -> Flow<Option<Val>> {
        let (a, b) = match (self.floats_of(left), self.floats_of(right)) {
            (Some(a), Some(b)) => (a, b),
            (Some(it), None) | (None, Some(it)) if it.family == Quaternion => {
                return self.matrix_operator(op, left, right);
            }
            _ => return Ok(None),
        };
        let is_vector = matches!(b.family, Matrix | Point | Direction) && (b.rows, b.columns) == (3, 1);
        let formula = match (a.family, op, b.family) {
            (Quaternion, Mul, Quaternion) | (Versor, Mul, Versor) => Some("product"),
            (Versor, Mul, _) if is_vector => Some("rotated"),
            (Rotation, Mul, Rotation | Matrix | Point | Direction) | (Matrix, Mul, Rotation)
                if a.columns == b.rows =>
            {
                None
            }
            (Quaternion, Add | Sub, Quaternion) => None,
            _ => return Ok(None),
        };
        let left = self.elements_of(left, a)?;
        let right = self.elements_of(right, b)?;
        let (shape, list) = match formula {
            Some(name) => return self.rotation_formula(name, &[left.list, right.list].concat(), b),
            None if op != Mul => (a, self.pairwise(op, &left.list, &right.list)),
            None => (if a.family == Matrix { a } else { b }, self.product(&left, &right)),
        };
        Ok(Some(self.build(shape, list)))
    }

    pub(super) fn rotation_method(&mut self, name: &str, own: Elements, args: &[Val]) -> Flow<Option<Val>> {
        let shape = own.shape;
        let inner = shape.inner().map_or(shape, |(_, inner)| inner);
        Ok(Some(match (shape.family, name, args) {
            (Direction | Rotation | Versor, "into_inner", []) => self.build(inner, own.list),
            (Rotation, "matrix", []) | (Versor, "quaternion", []) => {
                let inner = self.build(inner, own.list);
                self.temporary(inner)?.borrowed(crate::ir::Mutability::Shared)
            }
            (Quaternion | Versor, "conjugate", []) | (Versor, "inverse", []) => {
                return self.rotation_formula("conjugate", &own.list, shape);
            }
            (Rotation, "inverse" | "transpose", []) => self.build(shape, own.transposed()),
            (Quaternion | Versor, "imag", []) => self.build(shape.matrix(3, 1), own.list[..3].into()),
            (Versor, "to_rotation_matrix", []) => {
                let matrix = Small { family: Rotation, rows: 3, columns: 3, ..shape };
                return self.rotation_formula("matrix_of_versor", &own.list, matrix);
            }
            (Rotation | Versor, _, [arg]) if name.contains("transform_") => {
                return self.transformed(own, name.starts_with("inverse"), arg);
            }
            (Quaternion, "norm" | "magnitude" | "norm_squared" | "magnitude_squared" | "normalize", [])
            | (Direction, ..) => {
                let result = if shape.family == Quaternion { shape } else { inner };
                return self.matrix_method(name, Elements { shape: result, ..own }, args);
            }
            _ => return Ok(None),
        }))
    }

    fn transformed(&mut self, by: Elements, is_inverse: bool, arg: &Val) -> Flow<Option<Val>> {
        let Some(shape) = self.small_of(arg).filter(|it| matches!(it.family, Matrix | Point)) else {
            return Ok(None);
        };
        self.types().unify(shape.element, by.shape.element);
        let vector = self.elements_of(arg, shape)?;
        let list = match (by.shape.family, is_inverse) {
            (Rotation, false) => self.product(&by, &vector),
            (Rotation, true) => {
                (0..shape.rows).map(|at| self.dot(by.column(at), &vector.list, shape)).collect()
            }
            _ => {
                let mut versor = by.list;
                for part in versor.iter_mut().take(if is_inverse { 3 } else { 0 }) {
                    *part = self.b.prim(Prim::Neg, &[*part], shape.element);
                }
                return self.rotation_formula("rotated", &[versor, vector.list].concat(), shape);
            }
        };
        Ok(Some(self.build(shape, list)))
    }

    /// The constructor `name` of a quaternion, a rotation or a unit vector.
    pub(super) fn made_rotation(&mut self, name: &str, shape: Small, args: &[Val]) -> Flow<Option<Val>> {
        let mut list = Vec::new();
        let mut given = Vec::new();
        // Any of them may be what says that the elements are floats.
        for arg in args {
            match self.small_of(arg) {
                Some(small) => self.types().unify(shape.element, small.element),
                None => _ = self.factor(arg, shape)?,
            }
        }
        for arg in args {
            let small = self.small_of(arg);
            given.push(small.map(|it| (it.family, it.count())));
            let elements = match small {
                Some(_) if let Some(small) = self.floats_of(arg) => Some(self.elements_of(arg, small)?.list),
                Some(_) => None,
                None => self.floats(std::slice::from_ref(arg), shape)?,
            };
            let Some(elements) = elements else { return Ok(None) };
            list.extend(elements);
        }
        let inner = shape.inner().map(|(_, inner)| (inner.family, inner.count()));
        match (shape.family, name, &given[..]) {
            (_, "new_unchecked" | "from_matrix_unchecked" | "from_vector" | "from", &[it]) if it == inner => {
            }
            (Quaternion, "new", [None, None, None, None])
            | (Quaternion, "from_parts", [None, Some((Matrix, 3))]) => list.rotate_left(1),
            (Quaternion, "from_imag", [Some((Matrix, 3))]) => list.push(self.number("0.0", shape)),
            (Direction | Versor, "new_normalize" | "from_quaternion", &[it])
                if it == inner && shape.rows <= 4 =>
            {
                let length = self.length(&Elements { shape, list: list.clone() });
                list = self.each_with(Div, &list, length);
            }
            (Rotation, "from_axis_angle", [Some((Direction, 3)), None]) => return self.turned(&list, shape),
            (Versor, "from_axis_angle", [Some((Direction, 3)), None])
            | (Versor | Rotation, "from_euler_angles", [None, None, None])
            | (Rotation, "new", [None]) => {
                let kind = if shape.family == Versor { "versor" } else { "matrix" };
                return self.rotation_formula(&format!("{kind}_{name}"), &list, shape);
            }
            _ => return Ok(None),
        }
        Ok(Some(self.build(shape, list)))
    }

    /// nalgebra gives the identity for an angle of zero, whatever the axis. Its slopes are the formula's.
    fn turned(&mut self, axis_and_angle: &[Value], shape: Small) -> Flow<Option<Val>> {
        let Some(matrix) = self.rotation_formula("matrix_from_axis_angle", axis_and_angle, shape)? else {
            return Ok(None);
        };
        let mut list = self.elements_of(&matrix, shape)?.list;
        let zero = self.number("0.0", shape);
        let one = self.number("1.0", shape);
        let is_still = self.b.test(Eq, axis_and_angle[3], zero);
        for (at, element) in list.iter_mut().enumerate() {
            let value = self.b.select(is_still, if at % 4 == 0 { one } else { zero }, *element);
            *element = self.b.prim(Prim::Alike, &[value, *element], shape.element);
        }
        Ok(Some(self.build(shape, list)))
    }
}
