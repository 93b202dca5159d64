//! A chain of rayon's is lowered as the sequential chain with the same items, and its loop is marked.

use super::expr::Demand;
use super::method::MethodName;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::ir::OpKind;
use crate::syntax::{mentions, plain};
use syn::{Expr, ExprMethodCall, Ident};

const SOURCES: [&str; 8] = [
    "par_iter",
    "par_iter_mut",
    "into_par_iter",
    "par_windows",
    "par_chunks",
    "par_chunks_mut",
    "par_chunks_exact",
    "par_chunks_exact_mut",
];
/// These mean in rayon what they mean in `std`.
const ADAPTORS: [&str; 8] =
    ["map", "zip", "enumerate", "copied", "cloned", "filter", "filter_map", "flat_map_iter"];
const CONSUMERS: [&str; 4] = ["sum", "product", "for_each", "collect"];

/// Whether `body` may have a parallel sum, whose order is not fixed.
pub fn mentions_rayon(body: &syn::Block) -> bool {
    mentions(body, |name| SOURCES.iter().any(|source| name == source))
}

/// The chain with the methods of `std`. `sources` gets those of rayon's that start it.
fn sequential(expr: &Expr, sources: &mut Vec<ExprMethodCall>) -> Option<Expr> {
    let Expr::MethodCall(call) = plain(expr) else { return None };
    let name = call.method.to_string();
    let mut call = call.clone();
    if name == "with_min_len" || name == "with_max_len" {
        return sequential(&call.receiver, sources);
    }
    if SOURCES.contains(&&*name) {
        sources.push(call.clone());
    } else {
        *call.receiver = sequential(&call.receiver, sources).filter(|_| ADAPTORS.contains(&&*name))?;
    }
    for other in call.args.iter_mut().filter(|_| name == "zip") {
        *other = sequential(other, sources).unwrap_or_else(|| other.clone());
    }
    call.method = Ident::new(&name.replace("par_", "").replace("map_iter", "map"), call.method.span());
    Some(Expr::MethodCall(call))
}

impl Lowerer<'_> {
    /// The result of `call`, if it consumes a chain of rayon's.
    pub(super) fn parallel(
        &mut self,
        call: &ExprMethodCall,
        written: Option<&syn::Type>,
    ) -> Flow<Option<Val>> {
        let mut sources = Vec::new();
        let Some(chain) = CONSUMERS
            .iter()
            .any(|name| call.method == name)
            .then(|| sequential(&call.receiver, &mut sources))
            .flatten()
        else {
            return Ok(None);
        };
        let (_, first) = self.b.mark();
        let result = self.method_call(
            &ExprMethodCall { receiver: chain.into(), ..call.clone() },
            written,
            Demand::Any,
        )?;
        sources.iter().for_each(|source| self.guess_parallel(MethodName::of(source, Demand::Any)));
        let mut ops = self.b.current().ops.get(first..).unwrap_or_default();
        let mut consumer = None;
        while let Some(last) = ops
            .iter()
            .rfind(|op| matches!(op.kind, OpKind::Loop(_) | OpKind::Block(_)))
            .filter(|_| consumer.is_none())
        {
            consumer = matches!(last.kind, OpKind::Loop(_)).then_some(last.regions[0].id);
            ops = &last.regions[0].ops;
        }
        self.b.function.parallel.extend(consumer);
        Ok(Some(result))
    }
}
