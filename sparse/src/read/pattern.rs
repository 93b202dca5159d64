//! Patterns and conditions. The only `Option` in a nest is what `get` gives.

use super::syntax::{name_of, ungrouped};
use super::{Meaning, Reader, refuse};
use crate::ir::{Access, Expr, Ty};
use pullback_ir::syntax::last_name;
use syn::{BinOp, Pat, Result, parse_quote};

/// The chain of `if let` that a `match` stands for.
pub fn as_if(choice: &syn::ExprMatch) -> Result<syn::Expr> {
    let scrutinee = &choice.expr;
    let mut chain = None::<syn::Expr>;
    let alternatives = choice.arms.iter().flat_map(|arm| {
        let (pattern, guard) = match &arm.pat {
            Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
            pattern => (pattern, None),
        };
        let cases = if let Pat::Or(any) = pattern { any.cases.iter().collect() } else { vec![pattern] };
        cases.into_iter().map(move |case| (case, guard.into_iter(), &arm.body))
    });
    for (pattern, guard, body) in alternatives.rev() {
        chain = Some(match chain {
            Some(rest) => {
                parse_quote!(if let #pattern = (#scrutinee) #(&& (#guard))* { #body } else { #rest })
            }
            None if super::syntax::names_in(pattern).iter().all(|name| name == "None") => (**body).clone(),
            // The last arm has to match, so its test serves only to bind.
            None => parse_quote!({ let #pattern = #scrutinee; #body }),
        });
    }
    chain.map_or_else(|| refuse(choice, PATTERNS), Ok)
}

const PATTERNS: &str = "a pattern in a `#[sparse_kernel]` loop is a name, a tuple, or `Some(v)` or `None` \
                        for a sparse tensor's `get`; write other tests with `if`";

impl Reader<'_> {
    /// Reads the condition of an `if`, and defines the variables of its `let`s.
    pub(super) fn condition(&mut self, condition: &syn::Expr) -> Result<Expr> {
        match condition {
            syn::Expr::Let(test) => self.matches(&test.pat, &test.expr),
            syn::Expr::Binary(syn::ExprBinary { left, op: op @ BinOp::And(_), right, .. }) => {
                Ok(Expr::binary(*op, self.condition(left)?, self.condition(right)?))
            }
            _ => self.expr(condition, Some(&Ty::named("bool"))),
        }
    }

    /// Whether `value` matches `pattern`, whose variables it defines.
    pub(super) fn matches(&mut self, pattern: &Pat, value: &syn::Expr) -> Result<Expr> {
        let mut tests = Vec::new();
        let mut bound = Vec::new();
        self.take_apart(pattern, value, &mut tests, &mut bound)?;
        bound.into_iter().for_each(|(name, value)| self.define(&name, value));
        let all = tests.into_iter().reduce(|all, test| Expr::binary(parse_quote!(&&), all, test));
        Ok(all.unwrap_or_else(|| Expr::constant(parse_quote!(true), 1.0, "bool")))
    }

    /// Defines the variables of a pattern that cannot fail.
    pub(super) fn bind(&mut self, pattern: &Pat, value: &syn::Expr) -> Result<()> {
        self.matches(pattern, value).map(drop)
    }

    pub(super) fn typed<'p>(&self, pattern: &'p Pat) -> (&'p Pat, Option<Ty>) {
        if let Pat::Type(typed) = pattern {
            (&typed.pat, self.scope.element(&typed.ty))
        } else {
            (pattern, None)
        }
    }

    fn take_apart(
        &mut self,
        pattern: &Pat,
        value: &syn::Expr,
        tests: &mut Vec<Expr>,
        bound: &mut Vec<(syn::Ident, Expr)>,
    ) -> Result<()> {
        let (pattern, written) = self.typed(pattern);
        match (pattern, ungrouped(value)) {
            (Pat::Wild(_), _) => {}
            (Pat::Tuple(parts), syn::Expr::Tuple(values)) if parts.elems.len() == values.elems.len() => {
                for (part, value) in parts.elems.iter().zip(&values.elems) {
                    self.take_apart(part, value, tests, bound)?;
                }
            }
            (Pat::Ident(plain), value) if plain.ident == "None" => {
                tests.push(Expr::stored(self.entry(value, pattern)?).negated())
            }
            (Pat::Ident(plain), value) if plain.by_ref.is_none() && plain.subpat.is_none() => {
                let value = self.expr(value, written.as_ref())?;
                // The cast keeps the type of a literal.
                let is_literal =
                    value.terms().iter().all(|term| term.access().is_none() && term.as_variable().is_none());
                bound.push((
                    plain.ident.clone(),
                    written
                        .filter(|ty| is_literal && ty.is_float() && self.is_primitive(ty))
                        .into_iter()
                        .fold(value, Expr::cast),
                ));
            }
            (Pat::TupleStruct(some), value) if last_name(&some.path) == "Some" && some.elems.len() == 1 => {
                let access = self.entry(value, pattern)?;
                match &some.elems[0] {
                    Pat::Ident(plain) if plain.by_ref.is_none() && plain.subpat.is_none() => {
                        bound.push((plain.ident.clone(), self.nest.read(access.clone())));
                    }
                    Pat::Wild(_) => {}
                    other => return refuse(other, PATTERNS),
                }
                tests.push(Expr::stored(access));
            }
            _ => return refuse(pattern, PATTERNS),
        }
        Ok(())
    }

    fn is_primitive(&self, ty: &Ty) -> bool {
        ty.0 == "f32" || ty.0 == "f64"
    }

    fn entry(&mut self, value: &syn::Expr, pattern: &Pat) -> Result<Access> {
        self.lookup(value)?.map_or_else(|| refuse(pattern, PATTERNS), Ok)
    }

    /// The entry that `expr` asks for, if it is `tensor.get(index)`.
    pub(super) fn lookup(&mut self, expr: &syn::Expr) -> Result<Option<Access>> {
        match ungrouped(expr) {
            syn::Expr::MethodCall(call) if call.method == "get" && call.args.len() == 1 => {
                let access = self.access(&call.receiver, &call.args[0], None)?;
                Ok(self.nest.is_sparse(&access).then_some(access))
            }
            _ if let Some(Meaning::Lookup(held)) =
                name_of(expr).and_then(|name| Some(&self.find(name)?.meaning)) =>
            {
                Ok(self.recall(held.clone(), expr)?.access().cloned())
            }
            _ => Ok(None),
        }
    }

    /// A method of the `Option` that `get` gives.
    pub(super) fn option_method(
        &mut self,
        access: Access,
        call: &syn::ExprMethodCall,
        expected: Option<&Ty>,
    ) -> Result<Expr> {
        let stored = Expr::stored(access.clone());
        let entry = self.nest.read(access);
        let apply = |this: &mut Self, closure: &syn::ExprClosure, expected: Option<&Ty>| {
            this.scoped(|this| {
                for name in closure.inputs.iter().flat_map(super::syntax::names_in) {
                    this.define(&name, entry.clone());
                }
                this.expr(&closure.body, expected)
            })
        };
        Ok(match (&*call.method.to_string(), &call.args.iter().collect::<Vec<_>>()[..]) {
            ("is_some", []) => stored,
            ("is_none", []) => stored.negated(),
            ("unwrap_or_default", []) => entry,
            ("unwrap" | "expect", _) if self.guards.iter().any(|guard| guard.value == stored) => entry,
            ("is_none_or", [syn::Expr::Closure(test)]) => {
                Expr::binary(parse_quote!(||), stored.negated(), apply(self, test, None)?)
            }
            ("unwrap_or", [absent]) => {
                Expr::choice(stored, entry.clone(), self.expr(absent, Some(&entry.ty))?)
            }
            ("is_some_and", [syn::Expr::Closure(test)]) => {
                Expr::binary(parse_quote!(&&), stored, apply(self, test, None)?)
            }
            ("map_or", [absent, syn::Expr::Closure(change)]) => {
                let changed = apply(self, change, expected)?;
                let absent = self.expr(absent, Some(&changed.ty))?;
                Expr::choice(stored, changed, absent)
            }
            _ => {
                return refuse(
                    &call.method,
                    "`#[sparse_kernel]` does not know this method of `Option`; write `if let Some(v) = \
                     a.get([i, j])`",
                );
            }
        })
    }
}
