//! Whether two places can have a part in common, whatever their variable indices are.
//!
//! The borrow checker stops at the first index. Here `bodies[i].mass` is apart from `bodies[j].velocity`, and
//! `p[i][0]` from `p[j][1]`.

use crate::ir::{Function, Place, Step, Value};

/// nalgebra reaches what is in these fields by other names too, through `Deref`.
const ALIASED_FIELDS: [&str; 2] = ["coords", "data"];

/// `number` gives the values that are written out.
pub fn may_overlap(function: &Function, [a, b]: [&Place; 2], number: &dyn Fn(Value) -> Option<i32>) -> bool {
    if a.is_apart_from(b) {
        return false;
    }
    let mut paths = [&a.path[..], &b.path[..]];
    loop {
        let mut is_shifted = false;
        for path in &mut paths {
            while let [Step::Range(..), rest @ ..] = *path {
                *path = rest;
                is_shifted = true;
            }
        }
        let [[first, first_rest @ ..], [second, second_rest @ ..]] = paths else { return true };
        match (first, second) {
            (Step::Field(x), Step::Field(y)) if x != y => return may_be_one_by_deref(paths),
            (&Step::Index(i, ty), &Step::Index(j, other)) => {
                let is_element = |ty, index| {
                    function.types.element(ty).is_some() && function.types.is_int(function.ty(index))
                };
                if !is_element(ty, i) || !is_element(other, j) {
                    return true;
                }
                if !is_shifted && number(i).zip(number(j)).is_some_and(|(i, j)| i != j) {
                    return false;
                }
            }
            (Step::Located(..), _) => return true,
            _ if first.is_like(second) => {}
            _ => return true,
        }
        paths = [first_rest, second_rest];
    }
}

/// Whether two paths that start with different fields may be like `.x` and `.inner.x`.
fn may_be_one_by_deref([a, b]: [&[Step]; 2]) -> bool {
    let is_aliased = |path: &[Step]| matches!(&path[0], Step::Field(syn::Member::Named(name)) if ALIASED_FIELDS.iter().any(|it| name == it));
    let leads_to = |outer: &[Step], inner: &[Step]| {
        outer.iter().take_while(|step| matches!(step, Step::Field(_))).any(|step| step.is_like(&inner[0]))
    };
    is_aliased(a) || is_aliased(b) || leads_to(a, b) || leads_to(b, a)
}
