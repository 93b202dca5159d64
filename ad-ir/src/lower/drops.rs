//! Where the variables of a block are dropped.
//!
//! A block that is lowered in line leaves them alive until the region around it ends. That is faster, and is
//! seen only by a destructor.

use super::val::Val;
use super::{Flow, Lowerer, Stop, reached};
use crate::ir::{Op, OpKind, Place, Read};
use crate::names::bindings;
use crate::resolve::Sight;
use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::{NodeId, mentions, plain};
use syn::{Expr, PatIdent, Type};

impl Lowerer<'_> {
    /// A block that is no region already. It becomes one, so that its variables are dropped where it
    /// ends, unless it has a value that might need them and no sign of a guard.
    pub(super) fn scoped_block(&mut self, block: &syn::Block, written: Option<&Type>) -> Flow<Val> {
        let has_tail = matches!(block.stmts.last(), Some(syn::Stmt::Expr(_, None)));
        let declares = block.stmts.iter().any(|statement| matches!(statement, syn::Stmt::Local(_)));
        if self.env.in_library || !declares {
            return self.block(block, written);
        }
        if has_tail && !holds_guard(block) {
            return self.block_with_value(block, written);
        }
        self.in_own_region(&mut |this| this.block(block, written))
    }

    /// The body of an inlined function, which needs no region for the sake of a missing value.
    pub(super) fn inlined_block(&mut self, block: &syn::Block, written: &Type) -> Flow<Val> {
        if holds_guard(block) || self.source.sight.is_some_and(Sight::has_differentiable_destructor) {
            return self.in_own_region(&mut |this| this.block(block, Some(written)));
        }
        self.block_with_value(block, Some(written))
    }

    /// Lowers `body` in a region, at whose end its variables are dropped.
    pub(super) fn in_own_region(&mut self, body: &mut dyn FnMut(&mut Self) -> Flow<Val>) -> Flow<Val> {
        let always = Val::Ssa(self.b.bool(true));
        self.branch(always, &mut |this, holds| if holds { body(this) } else { this.impossible() })
    }

    /// Such a block becomes a region too if it turns out to hold a constant that may have a destructor.
    fn block_with_value(&mut self, block: &syn::Block, written: Option<&Type>) -> Flow<Val> {
        let objects: Vec<_> =
            objects_of(block).into_iter().filter_map(|object| NodeId::of(&object.attrs)).collect();
        if objects.is_empty() {
            return self.block(block, written);
        }
        let cell = self.new_cell("chosen");
        self.b.open();
        let last = reached(self.block(block, written))?;
        let declared = self.b.current().ops.iter().filter(|op| matches!(op.kind, OpKind::Declare));
        let mut declared: Vec<_> = declared.map(|op| op.places[0].clone()).collect();
        declared.retain(|place| {
            let is_object =
                self.history.birth(place.root).site.node.is_some_and(|node| objects.contains(&node));
            let is_silent = self.source.options.inlines && self.infer().drops_silently(place.ty);
            is_object && !self.b.function.types.is_transparent(place.ty) && !is_silent
        });
        let may_have_destructor = |place: &Place| {
            !self.b.function.vars[place.root].tainted && self.array_element(place.ty).is_none()
        };
        let Some(val) = last.clone().filter(|val| val.is_data() && declared.iter().any(may_have_destructor))
        else {
            self.guess_no_destructors(&declared);
            let region = self.b.close();
            self.b.current().ops.extend(region.ops);
            return last.ok_or(Stop::Diverged);
        };
        self.assign_cell(cell, val)?;
        let region = self.b.close();
        let (never, _) = self.region(Self::impossible)?;
        let always = self.b.bool(true);
        self.b.nest(OpKind::If, &[always], vec![region, never]);
        self.read_cell(cell)
    }

    /// The variables of the open region outlive it, unless they have been moved.
    fn guess_no_destructors(&mut self, declared: &[Place]) {
        for place in declared {
            let moves_it = |op: &Op| {
                matches!(op.kind, OpKind::Load(Read::Move))
                    && op.places[0].root == place.root
                    && op.places[0].path.is_empty()
            };
            if !self.b.current().ops.iter().any(moves_it) {
                self.guesses.lingering.extend(self.history.birth(place.root).site.node);
                self.b.function.lingering.insert(place.root);
            }
        }
    }
}

/// Whether `code` seems to make something for the sake of what dropping it does.
pub(super) fn mentions_guard(code: &impl quote::ToTokens) -> bool {
    const MAKERS: [&str; 7] = ["borrow", "borrow_mut", "lock", "read", "write", "guard", "entered"];
    mentions(code, |name| MAKERS.iter().any(|maker| name == maker))
}

fn holds_guard(block: &syn::Block) -> bool {
    block.stmts.iter().any(|statement| match statement {
        syn::Stmt::Local(local) => {
            bindings(&local.pat).iter().any(|binding| binding.ident.to_string().starts_with('_'))
                || mentions_guard(local)
        }
        _ => false,
    })
}

/// The variables of `block` that a call or a literal makes, and that are not used as numbers are.
fn objects_of(block: &syn::Block) -> Vec<PatIdent> {
    struct Operands(Vec<PatIdent>);
    impl Visit<'_> for Operands {
        fn visit_expr_binary(&mut self, binary: &syn::ExprBinary) {
            for operand in [&binary.left, &binary.right] {
                if let Expr::Path(path) = plain(operand) {
                    self.0.retain(|object| !path.path.is_ident(&object.ident));
                }
            }
            visit::visit_expr_binary(self, binary);
        }
    }
    let mut objects = Operands(Vec::new());
    for statement in &block.stmts {
        if let syn::Stmt::Local(syn::Local { pat, init: Some(init), .. }) = statement
            && matches!(
                plain(&init.expr),
                Expr::Call(_) | Expr::MethodCall(_) | Expr::Struct(_) | Expr::Macro(_) | Expr::Try(_)
            )
        {
            objects.0.extend(bindings(pat).into_iter().cloned());
        }
    }
    if !objects.0.is_empty() {
        objects.visit_block(block);
    }
    objects.0
}
