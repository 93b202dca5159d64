//! Tells the names in a pattern that are new variables from those of constants and variants.

use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use proc_macro2::Ident;
use std::collections::HashSet;
use syn::{Expr, Pat};

/// A capital starts the name of a constant or a variant, so such a pattern binds nothing.
pub fn is_variable(name: &Ident) -> bool {
    !name.to_string().trim_start_matches('_').starts_with(char::is_uppercase)
}

pub fn binds(binding: &syn::PatIdent) -> bool {
    is_variable(&binding.ident)
        || binding.subpat.is_some()
        || binding.mutability.is_some()
        || binding.by_ref.is_some()
}

/// Rewrites `A` as `A @ _` where the pattern cannot fail, since there it is a variable after all.
pub struct MarkCapitals {
    pub cannot_fail: bool,
}

/// Does that in all of a body, and then wherever such a variable's name is bound again: no constant of that
/// name can be in scope.
pub fn mark_variables<'a>(parameters: impl Iterator<Item = &'a Pat>, body: &mut syn::Block) {
    #[derive(Default)]
    struct Variables(HashSet<Ident>);
    impl Visit<'_> for Variables {
        fn visit_item(&mut self, _: &syn::Item) {}
        fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
            if binds(binding) && !is_variable(&binding.ident) {
                self.0.insert(binding.ident.clone());
            }
            visit::visit_pat_ident(self, binding);
        }
    }
    impl VisitMut for Variables {
        fn visit_item_mut(&mut self, _: &mut syn::Item) {}
        fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
            visit_mut::visit_pat_ident_mut(self, binding);
            MarkCapitals { cannot_fail: self.0.contains(&binding.ident) }.mark(binding);
        }
    }
    let mut variables = Variables::default();
    for parameter in parameters {
        let mut parameter = parameter.clone();
        MarkCapitals { cannot_fail: true }.visit_pat_mut(&mut parameter);
        variables.visit_pat(&parameter);
    }
    MarkCapitals { cannot_fail: false }.visit_block_mut(body);
    variables.visit_block(body);
    if !variables.0.is_empty() {
        variables.visit_block_mut(body);
    }
}

impl MarkCapitals {
    fn mark(&self, binding: &mut syn::PatIdent) {
        if self.cannot_fail && !binds(binding) {
            binding.subpat = Some((Default::default(), syn::parse_quote!(_)));
        }
    }
}

/// Whether the arms are those of an `Option` or a `Result`, one for each case, so that no payload can fail to
/// match.
fn has_one_arm_for_each_case(choice: &syn::ExprMatch) -> bool {
    // A word, as in `Err(Singular)`, is more likely a unit struct than a variable.
    let is_symbol = |name: &Ident| name.to_string().chars().filter(char::is_ascii_lowercase).count() < 2;
    let may_bind = |payload: &Pat| match payload {
        Pat::Ident(name) => is_variable(&name.ident) || is_symbol(&name.ident),
        _ => false,
    };
    let case = |arm: &syn::Arm| match &arm.pat {
        Pat::TupleStruct(case) if case.elems.first().is_some_and(may_bind) => {
            crate::syntax::last_name(&case.path)
        }
        Pat::Ident(name) => name.ident.to_string(),
        _ => String::new(),
    };
    let mut cases: Vec<_> = choice.arms.iter().map(case).collect();
    cases.sort();
    cases == ["None", "Some"] || cases == ["Err", "Ok"]
}

impl VisitMut for MarkCapitals {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_field_pat_mut(&mut self, field: &mut syn::FieldPat) {
        // The shorthand always binds.
        let cannot_fail = self.cannot_fail || field.colon_token.is_none();
        field.colon_token.get_or_insert_default();
        Self { cannot_fail }.visit_pat_mut(&mut field.pat);
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut syn::PatIdent) {
        visit_mut::visit_pat_ident_mut(self, binding);
        self.mark(binding);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        let has_else = local.init.as_ref().is_some_and(|init| init.diverge.is_some());
        Self { cannot_fail: !has_else }.visit_pat_mut(&mut local.pat);
        local.init.iter_mut().for_each(|init| self.visit_local_init_mut(init));
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let mut certain = Self { cannot_fail: true };
        match expr {
            Expr::Closure(closure) => {
                closure.inputs.iter_mut().for_each(|input| certain.visit_pat_mut(input))
            }
            Expr::Match(choice) if has_one_arm_for_each_case(choice) => {
                let cases = choice.arms.iter_mut().filter(|arm| matches!(arm.pat, Pat::TupleStruct(_)));
                cases.for_each(|arm| certain.visit_pat_mut(&mut arm.pat));
            }
            Expr::ForLoop(each) => certain.visit_pat_mut(&mut each.pat),
            _ => {}
        }
        visit_mut::visit_expr_mut(&mut Self { cannot_fail: false }, expr);
    }
}

pub fn bindings(pattern: &Pat) -> Vec<&syn::PatIdent> {
    struct Bindings<'a>(Vec<&'a syn::PatIdent>);
    impl<'a> Visit<'a> for Bindings<'a> {
        fn visit_expr(&mut self, _: &Expr) {}
        fn visit_pat_ident(&mut self, binding: &'a syn::PatIdent) {
            let is_new = self.0.iter().all(|other| other.ident != binding.ident);
            if is_new && binds(binding) {
                self.0.push(binding);
            }
            visit::visit_pat_ident(self, binding);
        }
    }
    let mut found = Bindings(Vec::new());
    found.visit_pat(pattern);
    found.0
}

/// Statements that use each variable of `patterns`, so that no lint finds it unused or needlessly mutable.
pub fn uses_of_bindings<'a>(patterns: impl IntoIterator<Item = &'a Pat>) -> proc_macro2::TokenStream {
    let used = |binding: &syn::PatIdent| {
        let name = &binding.ident;
        let unique = binding.mutability.filter(|_| binding.by_ref.is_none()).map(|_| quote::quote!(mut));
        quote::quote!(let _ = &#unique #name;)
    };
    patterns.into_iter().flat_map(bindings).map(used).collect()
}
