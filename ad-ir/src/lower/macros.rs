//! The standard macros. Any other is opaque, so it may not be given a differentiated value.

use super::constant::{Licence, free_variables};
use super::*;
use crate::names::{DIVERGING_MACROS, OBSERVING_MACROS, Usage};
use syn::parse_quote;
use syn::spanned::Spanned;

/// Methods that write through a shared reference, which the borrow checker would let pass.
const INTERIOR_WRITERS: [&str; 5] = ["set", "replace", "store", "borrow_mut", "with_borrow_mut"];

/// The inside of a `vec![..]`, as an array expression.
pub(super) fn vec_parts(call: &syn::Macro) -> Option<Expr> {
    let tokens = &call.tokens;
    (last_name(&call.path) == "vec").then(|| syn::parse2(quote::quote!([#tokens])).ok())?
}

impl Lowerer<'_> {
    pub(super) fn macro_call(&mut self, call: &syn::Macro) -> Flow<Val> {
        let name = last_name(&call.path);
        let whole = Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.clone() });
        self.at(call.path.span());
        self.guess_macro(call);
        if let Some(parts) = vec_parts(call) {
            return self.sequence(&parts, Container::Vec);
        }
        if let ("dbg", Ok(shown)) = (&*name, call.parse_body::<Expr>()) {
            let val = self.value(&shown)?;
            let (val, ty) = (self.pin("shown", val, false)?, self.types().unknown());
            self.native(
                parse_quote!({
                    ::std::dbg!(shown);
                }),
                &[("shown", val.clone().borrowed(Mutability::Shared))],
                ty,
            )?;
            return self.read(val);
        }
        if let Some(val) = self.array_macro(call)? {
            return Ok(val);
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
                "`#[autodiff]` cannot see what `{name}!` does with differentiated values; write its expansion out, or make it \
                 an `#[autodiff]` function"
            ));
        }
        let (free, reach) = free_variables(&whole, &self.env);
        let writes_inside =
            crate::syntax::mentions(call, |name| INTERIOR_WRITERS.iter().any(|writer| name == writer));
        if reach.exits || writes_inside || free.iter().any(|(.., usage)| *usage == Usage::Written) {
            return self.refuse(format!(
                "`{name}!` may read differentiated values, but the derivative cannot follow a change or a jump inside it; \
                 move that to a statement of its own"
            ));
        }
        if let Some((closure, ..)) =
            free.iter().find(|(_, val, _)| matches!(val, Val::Closure(_)) && self.is_tainted(val))
        {
            return self.refuse(format!(
                "`{closure}` captures differentiated values, so it cannot be called inside `{name}!`; call it in a `let` first"
            ));
        }
        if ["format", "write", "writeln"].contains(&&*name)
            && crate::syntax::mentions(self.source.body, |word| word == "parse" || word == "from_str")
        {
            return self.refuse("the derivative would be lost if this text is parsed again; format `stop_gradient(..)` if that is meant");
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
}
