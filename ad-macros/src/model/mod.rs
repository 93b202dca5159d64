//! Turns the body of a `#[probabilistic]` model into ordinary functions.
//!
//! There is one for each [`Target`]. The two with gradients are straight code over a flat vector `q`,
//! with no addresses left, and go through the passes like any other function. In a density,
//!
//! ```text
//! observe!(("y", j), Normal::new(mu, sigma[j]), y[j]);
//! ```
//!
//! becomes `total += -0.5 * z * z`, and the run hands `-sigma[j].ln()` to its handler, which sums such
//! terms once.

mod expand;
pub mod families;
mod random;
mod repeated;
mod scopes;
mod site;
mod walk;

use families::variable;
use proc_macro2::{Ident, TokenStream};
use pullback_ir::syntax::mentions;
use pullback_ir::syntax::visitors::visit_mut::VisitMut;
use quote::quote;
use scopes::Source;
pub use site::Vocabulary;
use syn::{FnArg, ItemFn, Stmt};
use walk::Walker;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// Each site calls the handler `run__`. It gives the model's result.
    Run,
    /// The log density of the unconstrained `q__`, less the terms that depend on data alone.
    Density,
    /// The result and the whole score, for a caller or a trace. `cursor__` says whether `q__` is constrained.
    Score,
}

/// What only the whole body shows.
#[derive(Clone, Copy, Default)]
struct Findings {
    /// A sampled value may decide whether any site is reached.
    may_jump: bool,
    /// The position in `q__` is checked against the layout, or is shared with other functions.
    needs_cursor: bool,
    returns: bool,
}

pub struct Model<'a> {
    function: &'a ItemFn,
    names: Vocabulary<'a>,
    findings: Findings,
}

/// Each top-level statement has a total of its own, so that the result is plainly linear in every
/// loop's sum, which is what fusion asks for.
fn total(statement: usize) -> Ident {
    variable(&format!("total{statement}"))
}

impl<'a> Model<'a> {
    /// Every refusal of the body comes from here.
    pub fn read(function: &'a ItemFn, names: Vocabulary<'a>) -> syn::Result<Self> {
        let changes_unseen = mentions(function, |name| {
            ["Cell", "Mutex", "Lock", "Atomic"].iter().any(|part| name.to_string().contains(part))
        });
        let findings = Findings { may_jump: changes_unseen, ..Findings::default() };
        let mut model = Self { function, names, findings };
        let (_, Walker { found, error, .. }) = model.walk(Target::Run);
        model.findings = Findings { needs_cursor: found.needs_cursor || found.may_jump, ..found };
        error.map_or(Ok(model), Err)
    }

    fn walk(&self, target: Target) -> (Vec<Stmt>, Walker<'a>) {
        let mut walker = Walker::new(target, self.names, self.findings);
        for input in &self.function.sig.inputs {
            if let FnArg::Typed(typed) = input {
                walker.bind(&typed.pat, Source::Fixed);
            }
        }
        let mut statements = self.function.block.stmts.clone();
        for (at, statement) in statements.iter_mut().enumerate() {
            walker.statement = at;
            walker.visit_stmt_mut(statement);
        }
        (statements, walker)
    }

    /// A `Pattern` of the runtime's for each `sample!` and `call!`.
    pub fn patterns(&self) -> Vec<TokenStream> {
        self.walk(Target::Run).1.patterns
    }

    /// Whether the run gives an `Option`, and `None` if the handler has all that it wants.
    pub fn can_stop_early(&self) -> bool {
        self.last_value().is_some()
    }

    /// The last statement to sample or record, if any follows it, and the model has no exits of its own.
    fn last_value(&self) -> Option<usize> {
        let statements = &self.function.block.stmts;
        let has_values = |statement: &Stmt| {
            mentions(statement, |name| name == "sample" || name == "record" || name == "call")
        };
        statements
            .iter()
            .rposition(has_values)
            .filter(|at| at + 1 < statements.len() && !self.findings.returns)
    }

    fn run_body(&self, mut statements: Vec<Stmt>, result: &syn::Type) -> TokenStream {
        let Some(last) = self.last_value() else { return quote!(#(#statements)*) };
        let [run, value] = ["run", "value"].map(variable);
        let tail = statements.split_off(last + 1);
        let (items, tail): (Vec<_>, Vec<_>) = tail.into_iter().partition(|it| matches!(it, Stmt::Item(_)));
        let allow = crate::lints::allow("unreachable_code");
        quote! {
            #(#statements)*
            #(#items)*
            if #run.is_satisfied() { return ::core::option::Option::None; }
            let #value: #result = { #(#tail)* };
            #allow
            ::core::option::Option::Some(#value)
        }
    }

    /// The statements of the function for `target`. `result` is the model's own return type.
    pub fn body(&self, target: Target, result: &syn::Type) -> TokenStream {
        let (mut statements, walker) = self.walk(target);
        if target == Target::Run {
            return self.run_body(statements, result);
        }
        let [value, at, cursor, weight] = ["value", "at", "cursor", "jacobian_weight"].map(variable);
        let mut items = TokenStream::new();
        statements.retain(|statement| {
            let is_item = matches!(statement, Stmt::Item(_));
            items.extend(is_item.then(|| quote!(#statement)));
            !is_item
        });
        let body = if self.findings.returns {
            quote!(let #value: #result = (|| -> #result { #(#statements)* })();)
        } else {
            let tail = statements.pop_if(|last| matches!(last, Stmt::Expr(_, None)));
            let tail = tail.map_or(quote!(()), |tail| quote!(#tail));
            quote!(#(#statements)* let #value: #result = #tail;)
        };
        let totals: Vec<_> = walker.totals.into_iter().map(total).collect();
        let sum = if totals.is_empty() { quote!(0.0) } else { quote!(#(#totals)+*) };
        let body = quote! {
            #items
            let #weight: f64 = #cursor.jacobian_weight();
            #(let mut #totals: f64 = 0.0;)*
            #body
        };
        match target {
            Target::Score => quote!(#body (#value, #sum)),
            _ if self.findings.needs_cursor => quote!(#body #sum),
            _ => quote!(let mut #at: usize = 0; #body #cursor.skip_to(#at); #sum),
        }
    }
}
