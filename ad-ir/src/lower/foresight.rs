//! Types that only later code shows. Lowering goes through a body once, so it starts again with those as hints.

use super::Lowerer;
use super::val::Val;
use crate::hash::HashMap;
use crate::ir::Ty;
use crate::syntax::ids::NodeId;
use crate::syntax::{last_name, plain};
use std::rc::Rc;
use syn::{Expr, Type};

/// With the hints of one round, the next may learn more.
const MOST_ROUNDS: usize = 2;

#[derive(Default)]
pub(super) struct Foresight {
    hints: HashMap<NodeId, Rc<Type>>,
    rounds: usize,
    /// The results of this attempt whose types were not known when they were made.
    open: Vec<(NodeId, Ty)>,
}

impl Foresight {
    pub fn hint(&self, node: Option<NodeId>) -> Option<Rc<Type>> {
        self.hints.get(&node?).cloned()
    }

    pub fn begin_attempt(&mut self) {
        self.open.clear();
    }
}

/// Whether it makes a new value, of a type that its uses may choose.
fn is_constructor(expr: &Expr) -> bool {
    match expr {
        Expr::Call(call) if let Expr::Path(function) = plain(&call.func) => {
            function.path.segments.len() > 1 || last_name(&function.path) == "from_fn"
        }
        Expr::MethodCall(call) => {
            (call.method == "collect" || call.method == "into") && call.turbofish.is_none()
        }
        _ => false,
    }
}

impl Lowerer<'_> {
    pub(super) fn note_open_type(&mut self, node: Option<NodeId>, expr: &Expr, val: &Val) {
        if self.may_inline()
            && let (Some(node), &Val::Ssa(value)) = (node, val)
            && is_constructor(expr)
            && let ty = self.ty(value)
            && !self.is_scalar(ty)
            && self.infer().spell(ty).is_none()
        {
            self.demoted.foresight.open.push((node, ty));
        }
    }

    /// Says whether there are new hints.
    pub(super) fn foresee(&mut self) -> bool {
        if self.demoted.foresight.rounds == MOST_ROUNDS {
            return false;
        }
        let known = self.demoted.foresight.hints.len();
        for (node, ty) in std::mem::take(&mut self.demoted.foresight.open) {
            // A reference may have been coerced on its way.
            let spelled = self.infer().spell(ty).filter(|tokens| !tokens.to_string().contains(['&', '\'']));
            let hint = spelled.and_then(|tokens| syn::parse2(tokens).ok());
            self.demoted.foresight.hints.extend(hint.map(|hint| (node, Rc::new(hint))));
        }
        let has_learnt = self.demoted.foresight.hints.len() > known;
        self.demoted.foresight.rounds += usize::from(has_learnt);
        has_learnt
    }
}
