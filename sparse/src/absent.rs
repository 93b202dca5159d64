//! Sums to which absent entries contribute, such as that of `a[[i, j]].exp()`.
//!
//! Where all absent entries that go into one element give the same term, they are counted and not visited.
//! Otherwise the user is told that every coordinate is.

use crate::ir::{Expr, Kind, Nest, Statement, Step, Update, VariableId};
use crate::support::{EVERYWHERE, Formula, NOWHERE};
use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::spanned::Spanned;

/// The variables that a statement reduces over.
fn reduced(statement: &Statement) -> Vec<VariableId> {
    let kept = statement.target.variables();
    statement.variables.iter().copied().filter(|variable| !kept.contains(variable)).collect()
}

/// Where a sum's term may be another, and what it is everywhere else, if that is not zero.
pub fn common_term(nest: &Nest, statement: &Statement) -> Option<(Formula, Expr)> {
    let value = &statement.value;
    // A count cannot be cast to a type parameter.
    let is_concrete = value.ty.0 == "f64" || value.ty.0 == "f32";
    if statement.update != Update::Sum || !is_concrete || nest.nonzero(value) != EVERYWHERE {
        return None;
    }
    let reduced = reduced(statement);
    let varies = |expr: &Expr| expr.variables().iter().any(|variable| reduced.contains(variable));
    let stored = std::cell::RefCell::new(NOWHERE);
    let term = value.replaced(&|part| {
        let nonzero = nest.nonzero(part);
        if !varies(part) || matches!(part.kind, Kind::Read(_)) && nonzero == EVERYWHERE {
            return Some(part.clone());
        }
        (nonzero != EVERYWHERE).then(|| {
            stored.replace_with(|any| any.clone().or(nonzero));
            Expr::zero(&part.ty)
        })
    });
    let stored = stored.into_inner();
    (!varies(&term) && stored != NOWHERE).then_some((stored, term))
}

/// A warning for each reduction that visits every coordinate of a sparse matrix.
pub fn warnings(nest: &Nest, steps: &[Step]) -> TokenStream {
    const NOTE: &str = "absent entries contribute to this too, so it visits every coordinate of a sparse tensor. \
         To follow the stored entries, take only those with `if let Some(v) = a.get([i, j])`, and add the rest \
         by a formula; if every coordinate is meant, write `#[sparse_kernel(every_coordinate)]`";
    let warn = |step: &Step| {
        let Step::Run(statement) = step else { return None };
        let reduced = reduced(statement);
        let is_swept = |access: &&crate::ir::Access| {
            let variables = crate::ir::distinct(access.variables());
            nest.is_sparse(access) && variables.len() > 1 && variables.iter().any(|it| reduced.contains(it))
        };
        let is_dense = statement.guards.is_empty()
            && nest.support(statement) == EVERYWHERE
            && statement.reads(nest).iter().any(is_swept);
        // Stable Rust gives a macro no other way to warn.
        is_dense.then(|| {
            quote_spanned! {statement.written.span()=>
                const _: () = { #[deprecated = #NOTE] const DENSE_SUM: () = (); DENSE_SUM };
            }
        })
    };
    steps.iter().filter_map(warn).collect()
}
