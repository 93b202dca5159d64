//! Checks a loop nest's subscripts against its operands, before it writes anything.

/// An operand's name and shape.
pub type Named<'a> = (&'a str, &'a [usize]);

/// A loop's variable and range, and the operand that its end was taken from.
#[derive(Clone, Copy)]
pub struct Sweep<'a>(pub &'a str, pub usize, pub usize, pub Option<Named<'a>>);

/// Panics unless `len`, a dimension of `operand`, is the whole range of the loop.
#[inline]
#[track_caller]
pub fn check_equal(operand: Named, dimension: usize, sweep: Sweep) {
    if operand.1[dimension] != sweep.2 {
        mismatch(operand, dimension, &[(1, sweep)]);
    }
}

/// Panics unless a subscript stays within a dimension of `operand`. It is `offset` plus a multiple of
/// each loop's variable.
#[inline]
#[track_caller]
pub fn check_within(operand: Named, dimension: usize, offset: i128, terms: &[(i128, Sweep)]) {
    let mut lowest = offset;
    let mut highest = offset;
    for &(factor, Sweep(_, start, end, _)) in terms {
        let first = factor.saturating_mul(start as i128);
        let last = factor.saturating_mul(end as i128 - 1);
        (lowest, highest) = (lowest.saturating_add(first.min(last)), highest.saturating_add(first.max(last)));
    }
    if lowest < 0 || highest >= operand.1[dimension] as i128 {
        mismatch(operand, dimension, terms);
    }
}

#[cold]
#[track_caller]
fn mismatch((name, shape): Named, dimension: usize, terms: &[(i128, Sweep)]) -> ! {
    let mut message =
        format!("mismatched shapes: subscript {dimension} of `{name}`, of shape {shape:?}, does not fit");
    for (_, Sweep(variable, start, end, source)) in terms {
        message += &format!("; `{variable}` runs over {start}..{end}");
        if let Some((name, shape)) = source {
            message += &format!(", from `{name}`, of shape {shape:?}");
        }
    }
    panic!("{message}")
}

/// Panics unless a subscript that could not be checked beforehand is within a dimension of `name`.
#[inline(always)]
pub fn within(subscript: usize, dimension: usize, shape: &[usize], name: &str) -> usize {
    #[cold]
    fn outside(subscript: usize, dimension: usize, shape: &[usize], name: &str) -> ! {
        panic!("subscript {dimension} of `{name}` is {subscript}, outside its shape {shape:?}")
    }
    if subscript >= shape[dimension] {
        outside(subscript, dimension, shape, name);
    }
    subscript
}

/// The same for a whole index.
#[inline(always)]
pub fn inside<const RANK: usize>(index: [usize; RANK], shape: [usize; RANK], name: &str) -> [usize; RANK] {
    std::array::from_fn(|dimension| within(index[dimension], dimension, &shape, name))
}
