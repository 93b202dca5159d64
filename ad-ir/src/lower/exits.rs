//! The limit on early exits, which only the lowered function shows.

use crate::ir::{Label, OpKind, Region};
use crate::syntax::limits::{DEEPEST, refuse};
use std::collections::HashSet;

/// Refuses a region that would be too deep once what follows each early exit is nested in a branch. Gives the
/// blocks around it that it may leave.
pub(crate) fn check_exits(region: &Region, mut depth: usize) -> syn::Result<HashSet<Label>> {
    let mut leaving = HashSet::new();
    for op in &region.ops {
        if depth > DEEPEST {
            let advice = "move some of them to another `#[autodiff]` function";
            return refuse(
                op.span,
                format!("this follows more than {DEEPEST} early exits or `match` arms; {advice}"),
            );
        }
        let mut left = HashSet::new();
        for inner in &op.regions {
            left.extend(check_exits(inner, depth + usize::from(!matches!(op.kind, OpKind::Block(_))))?);
        }
        match op.kind {
            OpKind::Exit(label) => _ = left.insert(label),
            OpKind::Block(label) => _ = left.remove(&label),
            _ => {}
        }
        depth += usize::from(!left.is_empty());
        leaving.extend(left);
    }
    Ok(leaving)
}
