//! The lengths of arrays and tuples that a method makes, and that only the uses of its result show.
//!
//! An attempt goes on with a stand-in until one of those uses is met, and then lowering starts again.

use super::method::MethodName;
use super::val::{UNIT, Val};
use super::{Flow, Lowerer, Stop};
use crate::ir::{Count, Detail, Ty, Value};
use crate::syntax::{NodeId, bare};
use std::collections::HashMap;
use syn::{Expr, Ident, Type};

/// No tuple that a library makes is so long, so a stand-in is known by its length.
const SHORTEST_STAND_IN: usize = 13;

/// Those of one attempt.
#[derive(Default)]
pub(super) struct Sizes {
    /// The type of the arrays, by the value that is their length.
    pub arrays: HashMap<Value, Ty>,
    open: Vec<Open>,
}

struct Open {
    method: Ident,
    node: Option<NodeId>,
    /// That of its arrays, unless it makes tuples.
    ty: Option<Ty>,
}

impl Lowerer<'_> {
    /// The value of a length, which rustc confirms.
    pub(super) fn count_of(&mut self, length: &Expr) -> Option<Count> {
        self.infer().count(length).or_else(|| {
            let count = Count::Number(self.source.sight?.count(length)?);
            self.inference.claim(quote::quote!(let _: [(); #count] = [(); #length];));
            Some(count)
        })
    }

    pub(super) fn learnt_size(&self, node: Option<NodeId>) -> Option<Count> {
        self.demoted.sizes.get(&node?).cloned()
    }

    pub(super) fn note_open_length(&mut self, method: MethodName, ty: Ty) {
        self.sizes.open.push(Open { method: method.ident.clone(), node: method.node, ty: Some(ty) });
    }

    /// A tuple as long as those that `method` makes.
    pub(super) fn shape_of_tuples(&mut self, method: MethodName) -> Val {
        let stated = method.turbofish.and_then(|list| list.args.first());
        let length = match (stated, self.learnt_size(method.node)) {
            (Some(syn::GenericArgument::Type(Type::Tuple(tuple))), _) => tuple.elems.len(),
            (_, Some(Count::Number(length))) => length,
            _ => {
                self.sizes.open.push(Open { method: method.ident.clone(), node: method.node, ty: None });
                SHORTEST_STAND_IN + self.sizes.open.len() - 1
            }
        };
        Val::Tuple(vec![UNIT; length])
    }

    pub(super) fn is_stand_in(&self, length: usize) -> bool {
        length.checked_sub(SHORTEST_STAND_IN).is_some_and(|at| at < self.sizes.open.len())
    }

    fn learn_size(&mut self, at: Option<usize>, size: Count) -> Flow<()> {
        let node = at.and_then(|at| self.sizes.open.get(at)?.node);
        if node.is_some_and(|node| self.demoted.sizes.insert(node, size).is_none()) {
            Err(Stop::Restart)
        } else {
            Ok(())
        }
    }

    /// A tuple of `found` parts is used as one of `wanted`.
    pub(super) fn learn_arity(&mut self, found: usize, wanted: usize) -> Flow<()> {
        self.learn_size(
            found.checked_sub(SHORTEST_STAND_IN).filter(|_| found != wanted),
            Count::Number(wanted),
        )
    }

    pub(super) fn learn_length(&mut self, ty: Ty, length: Count) -> Flow<()> {
        let types = &self.b.function.types;
        let is_it = |open: &Open| open.ty.is_some_and(|it| types.class(it) == types.class(ty));
        self.learn_size(self.sizes.open.iter().position(is_it), length)
    }

    /// A value of the type `found` is used as a `written`.
    pub(super) fn learn_lengths(&mut self, found: Ty, written: &Type) -> Flow<()> {
        match (bare(written), self.types().element(found)) {
            _ if self.sizes.open.is_empty() => Ok(()),
            (Type::Array(array), _) if let Some(length) = self.count_of(&array.len) => {
                self.learn_length(found, length)
            }
            (Type::Slice(slice), Some(item)) => self.learn_lengths(item, &slice.elem),
            _ => Ok(()),
        }
    }

    /// The end of an attempt that has gone on with a stand-in.
    pub(super) fn expect_known_sizes(&mut self) -> Flow<()> {
        for ty in self.sizes.open.iter().filter_map(|open| open.ty).collect::<Vec<_>>() {
            if let Some(Detail::Length(length)) = self.types().detail(ty).cloned() {
                self.learn_length(ty, length)?;
            }
        }
        let Some(Open { method, ty, .. }) = self.sizes.open.first() else { return Ok(()) };
        let example = if ty.is_some() { "2" } else { "(_, _)" };
        let advice = format!(
            "the derivative cannot tell how long these are; write it as in `{method}::<{example}>()`"
        );
        self.b.span = method.span();
        self.refuse(advice)
    }
}
