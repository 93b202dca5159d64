//! Makes the body of `index_mut` one that only reads, and refuses an effect in that or in `index`.

use proc_macro2::{Ident, Span};
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::syntax::{last_name, plain, root_name};
use quote::{format_ident, quote};
use syn::spanned::Spanned;
use syn::{Error, Expr, Path, parse_quote};

/// `body` as that of a method which takes `&self`, so that rustc confirms that it writes to no field.
///
/// The derivative runs it to find an element's shadow, and may read an element again or not at all.
pub fn only_reading(body: &syn::Block) -> syn::Result<syn::Block> {
    let mut reading = Reading { effect: None, written: Vec::new(), marks: 0 };
    let mut body = body.clone();
    reading.visit_block_mut(&mut body);
    let advice = "the derivative may index more or less often than the function does, so `#[autodiff]` takes \
                  no effect here; move it to an ordinary method";
    reading.effect.map_or(Ok(body), |span| Err(Error::new(span, advice)))
}

const MARK: &str = "__written";

struct Reading {
    effect: Option<Span>,
    /// The body's own `mut` variables, which it may write to.
    written: Vec<String>,
    marks: usize,
}

impl Reading {
    /// Marks the indices on the way to `place`, which is borrowed uniquely.
    fn mark(&mut self, place: &mut Expr) {
        match place {
            Expr::Index(index) => {
                self.marks += 1;
                let mark = format_ident!("{MARK}{}", self.marks);
                let inner = &index.index;
                // On the whole, it would go to whatever expression that begins if it is parsed again.
                *index.index = parse_quote!(#[#mark] (#inner));
                self.mark(&mut index.expr);
            }
            Expr::Field(syn::ExprField { base: inner, .. })
            | Expr::Paren(syn::ExprParen { expr: inner, .. })
            | Expr::Unary(syn::ExprUnary { expr: inner, .. }) => self.mark(inner),
            _ => {}
        }
    }

    fn is_own(&self, place: &Expr) -> bool {
        root_name(place).is_some_and(|name| self.written.contains(&name))
    }
}

impl VisitMut for Reading {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        if binding.by_ref.is_some() {
            binding.mutability = None;
        }
        self.written.extend(binding.mutability.map(|_| binding.ident.to_string()));
        visit_mut::visit_pat_ident_mut(self, binding);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if ["print", "println", "eprint", "eprintln", "dbg"].contains(&&*last_name(&call.path)) {
            self.effect.get_or_insert(call.path.span());
        }
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.mutability = None;
        visit_mut::visit_type_reference_mut(self, reference);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        const WRITERS: &str =
            "set replace update store fetch_add fetch_sub borrow_mut with_borrow_mut lock write send";
        const EDITS: &str = "swap push insert resize resize_with entry extend clear";
        const READERS: [&str; 5] = ["get", "get_unchecked", "index", "as_ref", "as_slice"];

        let is_on_self = |place: &Expr| root_name(place).is_some_and(|name| name == "self");
        if let Expr::MethodCall(syn::ExprMethodCall { receiver, method, args, .. }) = expr
            && method == "index_mut"
        {
            *expr = parse_quote!((&mut (#receiver)[#args]));
        }
        match expr {
            Expr::Reference(borrow) if borrow.mutability.is_some() && !self.is_own(&borrow.expr) => {
                borrow.mutability = None;
                self.mark(&mut borrow.expr);
            }
            Expr::Assign(assign) if is_on_self(&assign.left) => {
                _ = self.effect.get_or_insert(assign.eq_token.span)
            }
            Expr::Binary(binary)
                if matches!(pullback_ir::ir::Binary::of(&binary.op), Some((_, true)))
                    && is_on_self(&binary.left) =>
            {
                self.effect.get_or_insert(binary.op.span());
            }
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                let is_among = |names: &str| names.split(' ').any(|known| known == name);
                if is_among(WRITERS) || is_among(EDITS) && !self.is_own(&call.receiver) {
                    self.effect.get_or_insert(call.method.span());
                }
                let shared = if name == "as_mut" { "as_ref".into() } else { name.replace("_mut", "") };
                if READERS.contains(&&*shared) {
                    call.method = Ident::new(&shared, call.method.span());
                }
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}

/// The mark of an index that was a call of `index_mut` before the body was made to read.
pub fn mark_of(index: &Expr) -> Option<&Ident> {
    let Expr::Paren(index) = index else { return None };
    index.attrs.last()?.path().get_ident().filter(|name| name.to_string().starts_with(MARK))
}

/// Takes the marks off. The indices with those that are `nested` go on to pick what `index_mut` does.
pub fn unmark(body: &mut syn::Block, nested: &[Ident], runtime: &Path) {
    struct Unmarking<'a>(&'a [Ident], &'a Path);
    impl VisitMut for Unmarking<'_> {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            let Self(nested, runtime) = *self;
            if let Expr::Index(syn::ExprIndex { expr: container, index, .. }) = expr
                && mark_of(index).is_some_and(|mark| nested.contains(mark))
            {
                // A variable refers to the container, and the element has to outlive it.
                let through = matches!(plain(container), Expr::Path(_)).then(|| quote!(*));
                *expr = parse_quote!((*#runtime::LocateMut::element(&#through #container, #index)));
            }
            while let (true, Expr::Paren(marked)) = (mark_of(expr).is_some(), &*expr) {
                *expr = (*marked.expr).clone();
            }
            visit_mut::visit_expr_mut(self, expr);
        }
    }
    Unmarking(nested, runtime).visit_block_mut(body);
}
