//! Checks that each statement of a nest may run to its end before the next starts, in any loop order.

use crate::ir::{Access, Nest, Statement};
use crate::normalize::summand;
use syn::Result;

pub fn check(nest: &Nest, statements: &[Statement]) -> Result<()> {
    for (at, writer) in statements.iter().enumerate() {
        let written = &writer.target;
        for (other_at, other) in statements.iter().enumerate() {
            let is_apart = |access: &Access| match at == other_at {
                // Its reads of its own element have become `Current`, so this asks whether that is stored.
                true => access == written && nest.is_injective(writer),
                false => stays_in_iteration(writer, other, access),
            };
            let reads = other.reads(nest);
            let reads_across =
                reads.into_iter().any(|read| read.operand == written.operand && !is_apart(read));
            let commutes = summand(&writer.value).is_some() && summand(&other.value).is_some();
            let writes_across = at < other_at
                && other.target.operand == written.operand
                && !commutes
                && !is_apart(&other.target);
            if reads_across || writes_across {
                return other.refuse(carried(&nest[written.operand].label));
            }
        }
    }
    Ok(())
}

pub fn carried(label: &str) -> String {
    format!(
        "this depends on what another iteration or statement writes to `{label}`, so `#[sparse_kernel]` \
         cannot skip or reorder iterations; write to a second variable, or use `{label}` in a loop nest of \
         its own"
    )
}

/// Whether `access` can meet the writer's element only in the same iteration of the loops they share.
fn stays_in_iteration(writer: &Statement, other: &Statement, access: &Access) -> bool {
    let mut shared = writer.variables.iter().filter(|variable| other.variables.contains(variable));
    shared.all(|&variable| {
        let mut pairs = writer.target.subscripts.iter().zip(&access.subscripts);
        pairs.any(|(one, other)| one == other && one.is_unit_in(variable) && one.variables() == [variable])
    })
}
