//! The standard macros. Any other is opaque, so it may not be given a differentiated value.

use super::constant::{Licence, free_variables};
use super::val::{UNIT, Val};
use super::{Flow, Lowerer, Stop, constant};
use crate::ir::{Container, Mutability};
use crate::names::{DIVERGING_MACROS, OBSERVING_MACROS, REPORTING_MACROS, Usage, arguments_of};
use crate::syntax::{NodeId, ids, last_name, mentions};
use syn::spanned::Spanned;
use syn::{Expr, parse_quote};

/// Methods that write through a shared reference, which the borrow checker would let pass.
const INTERIOR_WRITERS: [&str; 5] = ["set", "replace", "store", "borrow_mut", "with_borrow_mut"];

/// The inside of a `vec![..]`, as an array expression.
pub(super) fn vec_parts(call: &syn::ExprMacro) -> Option<Expr> {
    if last_name(&call.mac.path) != "vec" {
        return None;
    }
    let tokens = &call.mac.tokens;
    let mut parts = syn::parse2(quote::quote!([#tokens])).ok()?;
    let node = NodeId::of(&call.attrs);
    match &mut parts {
        Expr::Array(array) => ids::number_arguments(node, &mut array.elems),
        Expr::Repeat(repeat) => ids::number_arguments(node, [&mut *repeat.expr, &mut *repeat.len]),
        _ => {}
    }
    Some(parts)
}

impl Lowerer<'_> {
    pub(super) fn macro_call(&mut self, expr: &syn::ExprMacro) -> Flow<Val> {
        let call = &expr.mac;
        let node = NodeId::of(&expr.attrs);
        let name = last_name(&call.path);
        let whole = Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.clone() });
        self.at(call.path.span());
        if REPORTING_MACROS.contains(&&*name) {
            return self.reporting_macro(call);
        }
        self.guesses.macros.extend(node);
        if let Some(parts) = vec_parts(expr) {
            let container = if self.lists_borrows(&parts) { Container::Array } else { Container::Vec };
            return self.sequence(&parts, container);
        }
        if let ("dbg", Ok(mut shown)) = (&*name, call.parse_body::<Expr>()) {
            ids::number_arguments(node, [&mut shown]);
            let val = self.value(&shown)?;
            let val = self.pin("shown", val, false)?;
            let ty = self.types().unknown();
            let runtime = self.source.runtime;
            self.native(
                parse_quote!({
                    #runtime::std::dbg!(shown);
                }),
                &[("shown", val.clone().borrowed(Mutability::Shared))],
                ty,
            )?;
            return self.read(val);
        }
        if let Some(items) = self.itertools_macro(expr)? {
            return Ok(items);
        }
        if let Some(val) = self.array_macro(call, node)? {
            return Ok(val);
        }
        if name == "assert"
            && let Some(done) = self.assertion_that_writes(expr)?
        {
            return Ok(done);
        }
        let diverges = DIVERGING_MACROS.contains(&&*name);
        if name == "s" && !free_variables(&whole, &self.env).1.exits {
            // Its bounds may come from the shape of a differentiated array.
            let runtime = self.source.runtime;
            return self
                .opaque(&parse_quote!(#runtime::discrete(#whole)), None, Licence::Reading)
                .map(Val::Ssa);
        }
        if !diverges && !OBSERVING_MACROS.contains(&&*name) {
            return self.refuse(format!(
                "`#[autodiff]` cannot see what `{name}!` does with differentiated values; write \
                 its expansion out, or make it an `#[autodiff]` function"
            ));
        }
        self.refuse_hidden_changes(&name, call)?;
        if ["format", "write", "writeln"].contains(&&*name)
            && mentions(self.source.body, |word| word == "parse" || word == "from_str")
        {
            return self.refuse(
                "the derivative would be lost if this text is parsed again; \
                 format `stop_gradient(..)` if that is meant",
            );
        }
        self.expect_no_stores(&whole)?;
        let value = self.scoped(|this| {
            let mut call = call.clone();
            let mut sink = None;
            if name.starts_with("write") {
                let mut parts = call
                    .parse_body_with(syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated)
                    .map_err(Stop::Refused)?;
                if let Some(first) = parts.first_mut() {
                    ids::number_arguments(node, [&mut *first]);
                    sink = Some(std::mem::replace(first, parse_quote!(__sink)));
                }
                call.tokens = quote::quote!(#parts);
            }
            if let Some(sink) = sink {
                let sink = this.expr(&sink, None)?;
                let sink = this.pin("sink", sink, true)?;
                this.env.bind(constant::SINK, sink);
            }
            this.opaque(&Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call }), None, Licence::Reading)
        })?;
        if diverges {
            self.b.last().results.clear();
            return Err(Stop::Diverged);
        }
        if name.contains("assert") || name.contains("print") {
            self.b.last().results.clear();
            return Ok(UNIT);
        }
        Ok(Val::Ssa(value))
    }

    /// `assert!(lu.solve_mut(&mut b))` and its like, whose condition runs first.
    fn assertion_that_writes(&mut self, call: &syn::ExprMacro) -> Flow<Option<Val>> {
        let mut arguments = arguments_of(&call.mac);
        ids::number_arguments(NodeId::of(&call.attrs), arguments.iter_mut().take(1));
        let writes = |condition: &Expr| mentions(condition, |word| word.to_string().ends_with("_mut"));
        let Some((condition, message)) = arguments.split_first().filter(|it| writes(it.0)) else {
            return Ok(None);
        };
        let holds = self.condition(condition)?;
        let mut call = call.clone();
        let shown = quote::ToTokens::to_token_stream(&ids::without_ids(condition)).to_string();
        call.mac.tokens = match message {
            [] => quote::quote!(__holds, "assertion failed: {}", #shown),
            _ => quote::quote!(__holds, #(#message),*),
        };
        self.scoped(|this| {
            this.env.bind("__holds", holds);
            this.macro_call(&call).map(Some)
        })
    }

    /// Refuses what a macro that runs as it is written may not do with differentiated values.
    pub(super) fn refuse_hidden_changes(&self, name: &str, call: &syn::Macro) -> Flow<()> {
        let whole = Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.clone() });
        let (free, reach) = free_variables(&whole, &self.env);
        let jumps = match REPORTING_MACROS.contains(&name) {
            true => arguments_of(call).iter().any(|argument| free_variables(argument, &self.env).1.exits),
            false => reach.exits,
        };
        let writes_inside = mentions(call, |name| INTERIOR_WRITERS.iter().any(|writer| name == writer));
        if jumps || writes_inside || free.iter().any(|(.., usage)| *usage == Usage::Written) {
            return self.refuse(format!(
                "`{name}!` may read differentiated values, but the derivative cannot follow a \
                 change or a jump inside it; move that to a statement of its own"
            ));
        }
        if let Some((closure, ..)) =
            free.iter().find(|(_, val, _)| matches!(val, Val::Closure(_)) && self.is_tainted(val))
        {
            return self.refuse(format!(
                "`{closure}` captures differentiated values, so it cannot be called \
                 inside `{name}!`; call it in a `let` first"
            ));
        }
        Ok(())
    }
}
