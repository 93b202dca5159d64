//! The orders of Euler angles.

use crate::object::Object;
use crate::trace::epsilon;

/// The axes of the intrinsic variants of `EulerRot`. The extrinsic ones follow in the same order.
const INTRINSIC: [&str; 12] =
    ["zyx", "zxy", "yxz", "yzx", "xyz", "xzy", "zyz", "zxz", "yxy", "yzy", "xyx", "xzx"];

/// The position of the variant with this name.
pub fn euler_order(variant: &str) -> Option<usize> {
    let (axes, before) = variant.strip_suffix("Ex").map_or((variant, 0), |axes| (axes, INTRINSIC.len()));
    INTRINSIC.iter().position(|it| it.eq_ignore_ascii_case(axes)).map(|at| before + at)
}

#[derive(Clone, Copy)]
pub struct Order {
    /// Those of the factors of the rotation, from the left.
    axes: [usize; 3],
    /// The angles are then given from the right.
    is_extrinsic: bool,
}

impl Order {
    pub fn of(setting: Object) -> Option<Self> {
        let variant = setting.index(2 * INTRINSIC.len())?;
        let letters = INTRINSIC[variant % INTRINSIC.len()].as_bytes();
        let order = Self {
            axes: [0, 1, 2].map(|at| usize::from(letters[at] - b'x')),
            is_extrinsic: variant >= INTRINSIC.len(),
        };
        Some(Self { axes: order.arranged(order.axes), ..order })
    }

    fn arranged<T>(self, [a, b, c]: [T; 3]) -> [T; 3] {
        if self.is_extrinsic { [c, b, a] } else { [a, b, c] }
    }

    /// The axis and the angle of each factor.
    pub fn turns(self, angles: [Object; 3]) -> [(usize, Object); 3] {
        let angles = self.arranged(angles);
        [0, 1, 2].map(|at| (self.axes[at], angles[at]))
    }

    /// Those of the rotation at the top left of `m`. At gimbal lock they jump.
    pub fn angles(self, m: Object) -> [Object; 3] {
        let [i, j, last] = self.axes;
        let k = 3 - i - j;
        let at = |column, row| m.element(row, column);
        let (first, third, [a, b]) = match last == i {
            true => (at(i, j).atan2(at(i, k)), at(j, i).atan2(-at(k, i)), [at(i, j), at(i, k)]),
            false => (at(k, j).atan2(at(k, k)), at(j, i).atan2(at(i, i)), [at(i, i), at(j, i)]),
        };
        let radius = (a * a + b * b).sqrt();
        let second = if last == i { radius.atan2(at(i, i)) } else { (-at(k, i)).atan2(radius) };
        let is_locked = radius.at_most(16.0 * epsilon());
        let signed = [first, second, third].map(|angle| if j == (i + 1) % 3 { -angle } else { angle });
        self.arranged(signed).map(|angle| angle.undefined_if(is_locked).into())
    }
}
