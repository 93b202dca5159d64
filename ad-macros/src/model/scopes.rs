//! What is known of a model's variables: which hold data only, and which loops they stay the same in.
//!
//! It errs on one side. A variable is *fixed* only if it is immutable and made from fixed ones, and
//! anything else merely costs speed.

use pullback_ir::names::each_free;
use pullback_ir::syntax::visitors::visit::{self, Visit};
use pullback_ir::syntax::{mentions, plain};
use syn::{Expr, Pat};

struct Binding {
    name: String,
    is_fixed: bool,
    is_immutable: bool,
    /// The number of loops around its declaration.
    depth: usize,
}

#[derive(Default)]
pub struct Scopes(Vec<Binding>);

/// What a pattern is matched against.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Fixed,
    Varying,
    /// Nothing yet: `let x;`.
    Deferred,
}

impl Source {
    pub fn of(is_fixed: bool) -> Self {
        if is_fixed { Self::Fixed } else { Self::Varying }
    }
}

impl Scopes {
    pub fn mark(&self) -> usize {
        self.0.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.0.truncate(mark);
    }

    pub fn bind(&mut self, pattern: &Pat, source: Source, depth: usize) {
        struct Binder<'a>(&'a mut Scopes, Source, usize);
        impl Visit<'_> for Binder<'_> {
            fn visit_expr(&mut self, _guard: &Expr) {}
            fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
                let Self(scopes, source, depth) = self;
                let is_immutable = binding.mutability.is_none() && *source != Source::Deferred;
                let name = binding.ident.to_string();
                let is_fixed = is_immutable && *source == Source::Fixed;
                scopes.0.push(Binding { name, is_fixed, is_immutable, depth: *depth });
                visit::visit_pat_ident(self, binding);
            }
        }
        Binder(self, source, depth).visit_pat(pattern);
    }

    fn find(&self, name: &syn::Ident) -> Option<&Binding> {
        self.0.iter().rev().find(|binding| *name == binding.name)
    }

    /// Whether `expr` depends on the model's arguments alone.
    pub fn is_fixed(&self, expr: &Expr) -> bool {
        let mut is_fixed = !mentions(expr, |word| word == "mut" || word.to_string().contains("_mut"));
        let reach = each_free(&mut expr.clone(), &mut |name, _| {
            is_fixed &= self.find(name).is_none_or(|binding| binding.is_fixed);
            None
        });
        is_fixed && !reach.has_unknown_macro
    }

    /// How many of the loops around here `expr` has to stay in, if it is safe to evaluate early.
    pub fn depth(&self, expr: &Expr) -> Option<usize> {
        match plain(expr) {
            Expr::Lit(_) => Some(0),
            Expr::Unary(syn::ExprUnary { op: syn::UnOp::Neg(_), expr, .. }) => self.depth(expr),
            Expr::Path(path) => match path.path.get_ident().and_then(|name| self.find(name)) {
                Some(binding) => binding.is_immutable.then_some(binding.depth),
                None => Some(0),
            },
            _ => None,
        }
    }
}
