//! Walks a model's body, and keeps track of whether control depends on more than data.

use super::scopes::{Scopes, Source};
use super::site::{Site, Vocabulary, has_sites, is_site};
use super::{Findings, Target};
use proc_macro2::TokenStream;
use pullback_ir::names::{DIVERGING_MACROS, OBSERVING_MACROS};
use pullback_ir::syntax::last_name;
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use quote::{ToTokens, quote};
use syn::{Error, Expr, Path, Stmt, parse_quote};

pub struct Loop {
    /// Statements that are hoisted to just before it.
    pub preheader: TokenStream,
    is_uncertain: bool,
}

pub struct Walker<'a> {
    pub target: Target,
    pub runtime: &'a Path,
    pub names: Vocabulary<'a>,
    /// What an earlier walk found, and what this one does.
    pub known: Findings,
    pub found: Findings,
    pub scopes: Scopes,
    pub loops: Vec<Loop>,
    /// Whether a sampled value may decide if, or how often, the code here runs.
    pub is_uncertain: bool,
    pub in_closure: bool,
    /// The top-level statement that this is in. Each has a total of its own.
    pub statement: usize,
    pub totals: Vec<usize>,
    pub hoisted: usize,
    /// How the address of each `sample!` and `call!` is written, for the runtime.
    pub patterns: Vec<TokenStream>,
    pub error: Option<Error>,
}

impl<'a> Walker<'a> {
    pub fn new(target: Target, names: Vocabulary<'a>, known: Findings) -> Self {
        Self {
            target,
            runtime: names.runtime,
            names,
            known,
            found: known,
            scopes: Scopes::default(),
            loops: Vec::new(),
            is_uncertain: known.may_jump,
            in_closure: false,
            statement: 0,
            totals: Vec::new(),
            hoisted: 0,
            patterns: Vec::new(),
            error: None,
        }
    }

    /// Runs `walk` in a scope of its own, which is uncertain unless `is_fixed`.
    pub fn under(&mut self, is_fixed: bool, walk: impl FnOnce(&mut Self)) {
        let mark = self.scopes.mark();
        let outer = self.is_uncertain;
        self.is_uncertain |= !is_fixed;
        walk(self);
        self.is_uncertain = outer;
        self.scopes.forget_since(mark);
    }

    pub fn bind(&mut self, pattern: &syn::Pat, source: Source) {
        self.scopes.bind(pattern, source, self.loops.len());
    }

    pub fn enter_loop(&mut self) {
        self.loops.push(Loop { preheader: TokenStream::new(), is_uncertain: self.is_uncertain });
    }

    fn repeat(&mut self, expr: &mut Expr) {
        let mut source = Source::Varying;
        if let Expr::ForLoop(each) = expr {
            source = Source::of(self.scopes.is_fixed(&each.expr));
            self.visit_expr_mut(&mut each.expr);
        }
        // No exit from a loop without sites can skip one.
        self.under(source == Source::Fixed && has_sites(expr), |this| {
            this.enter_loop();
            match expr {
                Expr::ForLoop(each) => {
                    this.bind(&each.pat, source);
                    this.visit_block_mut(&mut each.body);
                }
                _ => visit_mut::visit_expr_mut(this, expr),
            }
        });
        if let Some(Loop { preheader, .. }) = self.loops.pop().filter(|done| !done.preheader.is_empty()) {
            *expr = parse_quote!({ #preheader #expr });
        }
    }

    fn leave_loop(&mut self, label: Option<&syn::Lifetime>) {
        let is_contained = label.is_none() && self.loops.last().is_some_and(|inner| inner.is_uncertain);
        self.found.may_jump |= self.is_uncertain && !is_contained;
    }

    fn leave_model(&mut self, is_fixed: bool) {
        self.found.returns |= !self.in_closure;
        self.found.may_jump |= !self.in_closure && (self.is_uncertain || !is_fixed);
    }

    /// Rewrites the sites in the arguments of a macro that is not ours.
    fn other_macro(&mut self, call: &mut syn::Macro) -> syn::Result<()> {
        let name = last_name(&call.path);
        if name != "vec" && name != "dbg" && !OBSERVING_MACROS.contains(&&*name) {
            // It may hide a `return`.
            if !DIVERGING_MACROS.contains(&&*name) {
                self.leave_model(false);
            }
        } else if pullback_ir::syntax::mentions(call, |word| {
            word == "return" || word == "break" || word == "continue"
        }) {
            self.leave_model(false);
        }
        if !has_sites(&call.tokens) {
            return Ok(());
        }
        let tokens = &call.tokens;
        let parts = syn::parse2::<Expr>(quote!([#tokens])).ok().filter(|_| name == "vec");
        let Some(mut parts) = parts else {
            let advice = format!("`{name}!` hides this choice from the model; bind it with `let` first");
            return Err(Error::new_spanned(tokens, advice));
        };
        self.visit_expr_mut(&mut parts);
        if let Some(proc_macro2::TokenTree::Group(inside)) = parts.into_token_stream().into_iter().next() {
            call.tokens = inside.stream();
        }
        Ok(())
    }

    fn macro_call(&mut self, expr: &mut Expr) -> syn::Result<()> {
        let Expr::Macro(syn::ExprMacro { mac, attrs }) = expr else { return Ok(()) };
        if !is_site(mac) {
            return self.other_macro(mac);
        }
        let code = self.site(Site::read(mac)?, &mac.path);
        *expr = syn::parse2(quote!(#(#attrs)* { #code }))?;
        Ok(())
    }
}

impl VisitMut for Walker<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.under(true, |this| visit_mut::visit_block_mut(this, block));
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token }) = statement {
            if !is_site(mac) {
                let failure = self.other_macro(mac).err();
                self.error = self.error.take().or(failure);
                return;
            }
            let call = syn::ExprMacro { attrs: attrs.clone(), mac: mac.clone() };
            *statement = Stmt::Expr(Expr::Macro(call), *semi_token);
        }
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        let mut source = Source::Deferred;
        if let Some(init) = &mut local.init {
            let is_fixed = self.scopes.is_fixed(&init.expr);
            source = Source::of(is_fixed);
            // Where gradients are taken, a closure with sites writes to the total.
            if let (syn::Pat::Ident(name), Expr::Closure(closure)) = (&mut local.pat, &*init.expr)
                && self.target != Target::Run
                && has_sites(closure)
            {
                name.mutability.get_or_insert_default();
            }
            self.visit_expr_mut(&mut init.expr);
            if let Some((_, otherwise)) = &mut init.diverge {
                self.under(is_fixed, |this| this.visit_expr_mut(otherwise));
            }
        }
        self.bind(&local.pat, source);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if let Some(code) = self.density_call(expr).or_else(|| self.mixture(expr)) {
            *expr = parse_quote!({ #code });
            return;
        }
        match expr {
            Expr::Macro(_) => {
                let failure = self.macro_call(expr).err();
                self.error = self.error.take().or(failure);
            }
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => self.repeat(expr),
            Expr::If(choice) => {
                let is_fixed = self.scopes.is_fixed(&choice.cond);
                self.under(true, |this| {
                    this.visit_expr_mut(&mut choice.cond);
                    this.under(is_fixed, |this| this.visit_block_mut(&mut choice.then_branch));
                });
                if let Some((_, otherwise)) = &mut choice.else_branch {
                    self.under(is_fixed, |this| this.visit_expr_mut(otherwise));
                }
            }
            Expr::Let(test) => {
                let source = Source::of(self.scopes.is_fixed(&test.expr));
                self.visit_expr_mut(&mut test.expr);
                self.bind(&test.pat, source);
            }
            Expr::Binary(both) if matches!(both.op, syn::BinOp::And(_) | syn::BinOp::Or(_)) => {
                let is_fixed = self.scopes.is_fixed(&both.left);
                let outer = self.is_uncertain;
                self.visit_expr_mut(&mut both.left);
                // Not `under`, since the bindings of a `let` chain live on.
                self.is_uncertain |= !is_fixed;
                self.visit_expr_mut(&mut both.right);
                self.is_uncertain = outer;
            }
            Expr::Match(choice) => {
                let is_fixed = self.scopes.is_fixed(&choice.expr)
                    && !choice.arms.iter().any(|arm| matches!(arm.pat, syn::Pat::Guard(_)));
                self.visit_expr_mut(&mut choice.expr);
                for arm in &mut choice.arms {
                    self.under(is_fixed, |this| {
                        this.bind(&arm.pat, Source::of(is_fixed));
                        this.visit_arm_mut(arm);
                    });
                }
            }
            Expr::Closure(closure) => self.under(false, |this| {
                let outer = std::mem::replace(&mut this.in_closure, true);
                closure.inputs.iter().for_each(|input| this.bind(input, Source::Varying));
                this.visit_expr_mut(&mut closure.body);
                this.in_closure = outer;
            }),
            _ => {
                match expr {
                    Expr::Return(_) => self.leave_model(true),
                    Expr::Try(exit) => self.leave_model(self.scopes.is_fixed(&exit.expr)),
                    Expr::Break(exit) => self.leave_loop(exit.label.as_ref()),
                    Expr::Continue(exit) => self.leave_loop(exit.label.as_ref()),
                    _ => {}
                }
                visit_mut::visit_expr_mut(self, expr);
                self.convert_matrix(expr);
            }
        }
    }
}
