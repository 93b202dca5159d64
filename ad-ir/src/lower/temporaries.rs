//! Constant code whose value borrows from a temporary, as in `f(x, make().view())`.
//!
//! Each piece of constant code is a statement of its own in the derivative, at whose end its temporaries die.
//! So one that the value borrows from gets a variable. That outlives the user's statement, which only a
//! destructor can tell: a statement that lends a guard becomes a region, and of any other temporary rustc
//! confirms that it has none.

use super::constant::Licence;
use super::drops::mentions_guard;
use super::val::Val;
use super::{Flow, Lowerer, views};
use crate::ir::{Kind, Mutability, Value};
use crate::library::{self, Shelf};
use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::{located, plain, root_name};
use pullback_rules::dense::{self, Use};
use syn::{Expr, ExprMethodCall, Type, parse_quote};

/// Whether the method's result borrows from its receiver, by the look of its name.
fn borrows_receiver(call: &ExprMethodCall) -> bool {
    const OWNING: &str = "to_vec concat connect join into_flattened repeat is_empty dot tr_mul solve flatten";
    const BORROWING: &str = "borrow deref chars bytes lines split trim keys values shape axis_chunks_iter";
    let name = call.method.to_string();
    let name = name.strip_suffix("_mut").unwrap_or(&name);
    let is_among = |names: &str| names.split(' ').any(|known| known == name);
    let is_view = library::holds(Shelf::View, name) || dense::has(name, Use::Shares);
    is_view && !is_among(OWNING)
        || is_among(BORROWING)
        || views::is_lanes(name, call.args.len())
        || name == "as"
        || name.starts_with("as_")
        || ["_ref", "_view", "_slice", "_iter"].iter().any(|end| name.ends_with(end))
            && !name.starts_with("into_")
}

/// Whether the method's result holds on to whatever its receiver has borrowed.
fn passes_borrow_on(call: &ExprMethodCall) -> bool {
    const NAMES: &str =
        "unwrap expect reversed_axes permuted_axes insert_axis into_dyn into_shape_with_order";
    let name = call.method.to_string();
    library::holds(Shelf::Adaptor, &name) || NAMES.split(' ').any(|known| known == name)
}

/// Whether `expr` is known to give a reference, so that what borrows from it does not need it alive.
fn is_reference(expr: &Expr) -> bool {
    let Expr::MethodCall(call) = plain(expr) else { return matches!(plain(expr), Expr::Reference(_)) };
    match &*call.method.to_string() {
        "unwrap" | "expect" => is_reference(&call.receiver),
        name => ["as_slice", "as_ref", "as_str", "as_bytes", "get", "first", "last"].contains(&name),
    }
}

/// Whether `expr` only sets up an iterator over a place.
fn only_looks(expr: &Expr) -> bool {
    match plain(expr) {
        Expr::MethodCall(call) => {
            library::is_lazy(&call.method.to_string()) && call.args.is_empty() && only_looks(&call.receiver)
        }
        other => root_name(other).is_some(),
    }
}

/// The temporary that the value of `expr` borrows from. `is_borrowed` says that `expr` itself is borrowed.
fn lender(expr: &mut Expr, is_borrowed: bool) -> Option<&mut Expr> {
    let is_made = matches!(
        expr,
        Expr::Call(_)
            | Expr::MethodCall(_)
            | Expr::Macro(_)
            | Expr::Binary(_)
            | Expr::Array(_)
            | Expr::Repeat(_)
    );
    if is_borrowed && is_made && !is_reference(expr) {
        return Some(expr);
    }
    match expr {
        Expr::Paren(syn::ExprParen { expr, .. })
        | Expr::Group(syn::ExprGroup { expr, .. })
        | Expr::Reference(syn::ExprReference { expr, .. }) => lender(expr, is_borrowed),
        Expr::Index(syn::ExprIndex { expr, .. }) | Expr::Field(syn::ExprField { base: expr, .. })
            if is_borrowed =>
        {
            lender(expr, true)
        }
        Expr::MethodCall(call) => {
            if borrows_receiver(call) {
                return lender(&mut call.receiver, true);
            }
            if !passes_borrow_on(call) {
                return None;
            }
            // What is moved out of an argument runs before the receiver.
            let takes_iterator =
                (call.method == "zip" || call.method == "chain") && only_looks(&call.receiver);
            let other = call.args.first_mut().filter(|_| takes_iterator);
            lender(&mut call.receiver, false).or_else(|| lender(other?, false))
        }
        _ => None,
    }
}

/// The first temporary that a call in `expr` is lent, and that its value may thus borrow from.
fn lent_to_call(expr: &mut Expr) -> Option<&mut Expr> {
    let (receiver, args) = match expr {
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            return lent_to_call(expr);
        }
        Expr::Call(call) => (None, &mut call.args),
        Expr::MethodCall(call) => (Some(&mut *call.receiver), &mut call.args),
        _ => return None,
    };
    // The temporary is made before all that is left, so nothing before it may have an effect.
    let first = receiver.into_iter().chain(args).find(|part| !is_inert(part))?;
    match first {
        Expr::Reference(borrow) => lender(&mut borrow.expr, true),
        other => lent_to_call(other),
    }
}

/// Whether it only names a place or is a literal.
fn is_inert(expr: &Expr) -> bool {
    match plain(expr) {
        Expr::Reference(syn::ExprReference { expr, .. }) | Expr::Field(syn::ExprField { base: expr, .. }) => {
            is_inert(expr)
        }
        other => matches!(other, Expr::Path(_) | Expr::Lit(_)),
    }
}

/// Whether a part of `statement`, outside its blocks and closures, borrows from a temporary guard.
fn lends_guard(statement: &Expr) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_block(&mut self, _: &syn::Block) {}
        fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {}
        fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
            self.0 |= borrows_receiver(call) && mentions_guard(&call.receiver);
            visit::visit_expr_method_call(self, call);
        }
    }
    let mut search = Search(false);
    search.visit_expr(statement);
    search.0
}

impl Lowerer<'_> {
    /// Runs the user's constant `expr`, with the temporaries that its value borrows from in variables.
    pub(super) fn constant_code(&mut self, expr: &Expr, written: Option<&Type>) -> Flow<Value> {
        self.with_lenders(
            expr,
            |rest| lender(rest, false),
            |this, rest| this.opaque(rest, written, Licence::Anything),
        )
    }

    /// Lowers an argument or a receiver, whose value is still in use when its own temporaries would die. In
    /// `f(x, trim(&make()))` only rustc knows whether it borrows from one.
    pub(super) fn operand(
        &mut self,
        expr: &Expr,
        lower: impl FnOnce(&mut Self, &Expr) -> Flow<Val>,
    ) -> Flow<Val> {
        let is_call = matches!(plain(expr), Expr::Call(_) | Expr::MethodCall(_));
        if is_call && self.is_opaque(expr) {
            self.with_lenders(expr, lent_to_call, lower)
        } else {
            lower(self, expr)
        }
    }

    /// Gives each temporary in `expr` that `find` finds a variable, and lowers the rest.
    fn with_lenders<T>(
        &mut self,
        expr: &Expr,
        find: fn(&mut Expr) -> Option<&mut Expr>,
        lower: impl FnOnce(&mut Self, &Expr) -> Flow<T>,
    ) -> Flow<T> {
        let mut rest = expr.clone();
        self.scoped(|this| {
            while let Some(lender) = find(&mut rest) {
                let name = quote::format_ident!("__lender{}", this.b.function.vars.len(), span = this.b.span);
                let made = std::mem::replace(lender, parse_quote!(#name));
                let value = this.constant_code(&made, None)?;
                let kept = Val::Place(this.variable("lender", Val::Ssa(value), true, None)?);
                if !mentions_guard(&made) {
                    this.expect_no_destructor(kept.clone())?;
                }
                this.env.bind(name, kept);
            }
            lower(this, &rest)
        })
    }

    fn expect_no_destructor(&mut self, kept: Val) -> Flow<()> {
        let span = self.b.span;
        let runtime = located(self.source.runtime, span);
        let question = syn::parse_quote_spanned! {span=>
            #runtime::guess::expect_lender({
                use #runtime::guess::Doubted as _;
                #runtime::key_of(kept).__unless_steady().__if_destructor()
            })
        };
        let ty = self.types().add(Kind::Tuple(Vec::new()));
        self.native(question, &[("kept", kept.borrowed(Mutability::Shared))], ty).map(drop)
    }

    /// Lowers the expression of a statement, so that a guard which it lends is dropped where it ends.
    pub(super) fn with_temporaries(
        &mut self,
        expr: &Expr,
        mut lower: impl FnMut(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        if self.env.in_library {
            lower(self)
        } else if lends_guard(expr) && !self.is_constant(expr) {
            self.in_own_region(&mut lower)
        } else {
            self.dropping_boxes(lower)
        }
    }
}
