//! Calls: a closure is inlined, and a path is looked up in `path.rs`.

use super::val::{Closure, Env, UNIT, Val};
use super::{Flow, Lowerer, constant};
use crate::ir::{Kind, Place, Storage};
use crate::syntax::{head, owner_and_name, plain};
use std::rc::Rc;
use syn::punctuated::Punctuated;
use syn::{Expr, Type, parse_quote};

impl Lowerer<'_> {
    /// A closure's own parameter stays unread, since it may be a `&mut`.
    pub(super) fn arguments(&mut self, args: &Punctuated<Expr, syn::Token![,]>) -> Flow<Vec<Val>> {
        let argument = |arg| {
            let name = if let Expr::Path(path) = plain(arg) { path.path.get_ident() } else { None };
            match name.and_then(|name| self.env.get(&name.to_string())) {
                Some(Val::Place(place)) if self.is_closure_parameter(place) => Ok(Val::Place(place.clone())),
                _ => self.operand(arg, Self::value),
            }
        };
        args.iter().map(argument).collect()
    }

    pub(super) fn is_closure_parameter(&self, place: &Place) -> bool {
        matches!(self.b.function.vars[place.root].storage, Storage::Callback)
            && place.path.is_empty()
            && !self.is_scalar(place.ty)
    }

    pub(super) fn call(&mut self, call: &syn::ExprCall, written: Option<&Type>) -> Flow<Val> {
        let path = if let Expr::Path(path) = plain(&call.func) { Some(path) } else { None };
        let path = path.filter(|path| {
            path.path.get_ident().is_none_or(|name| self.env.get(&name.to_string()).is_none())
        });
        let Some(path) = path else {
            let callee = self.expr(&call.func, None)?;
            let args = self.arguments(&call.args)?;
            self.at(call.paren_token.span.join());
            return self.apply(callee, args);
        };
        let (owner, name) = owner_and_name(&path.path);
        let is_of_runtime = owner.as_deref() == Some("rt");
        let is_case = ["Some", "Ok", "Err"].contains(&&*name);
        if let (true, Some(module @ ("libm" | "special"))) = (self.env.in_library, owner.as_deref()) {
            let args = self.arguments(&call.args)?;
            return self.inside_libm(module, &name, args);
        }
        if self.env.in_library && !is_case && !is_of_runtime {
            return self.intrinsic(&name, call);
        }
        let args = match (call.args.first(), written.and_then(head)) {
            (Some(payload), Some((_, inner))) if is_case && (name != "Err" || self.env.frame.is_some()) => {
                vec![self.value_as(payload, inner.get(usize::from(name == "Err")).copied())?]
            }
            _ => self.arguments(&call.args)?,
        };
        if self.env.in_library && is_of_runtime {
            return self.runtime_call(
                &name,
                &args,
                if name.starts_with("is_") { Kind::Bool } else { Kind::Unknown },
            );
        }
        self.at(path.path.segments.last().map_or(self.b.span, |last| last.ident.span()));
        self.call_path(path, args, written)
    }

    pub(super) fn apply(&mut self, callee: Val, args: Vec<Val>) -> Flow<Val> {
        let (callee, through) = self.referent(callee)?;
        match callee {
            Val::Body(body) => self.run_body(&body, args.into_iter().next().unwrap_or(UNIT)),
            // The path is the user's, even where an adaptor of the library's calls it.
            Val::Function(path) if self.env.in_library => {
                let mut env = Env::default();
                env.self_ty = self.source.self_ty.map(|written| self.infer().written(written));
                self.within(env, |this| this.call_path(&path, args, None))
            }
            Val::Function(path) => self.call_path(&path, args, None),
            Val::Callback(position) => self.call_back(position, args),
            Val::Closure(closure) if !self.stays_native(&closure, &args) => {
                self.inline_closure(&closure, args)
            }
            callee if self.is_tainted(&callee) || args.iter().any(|arg| self.is_tainted(arg)) => {
                self.call_stored((callee, through), args)
            }
            callee => {
                let names: Vec<_> = (0..args.len()).map(|at| format!("argument{at}")).collect();
                let operands = names.iter().map(|name| quote::format_ident!("{name}"));
                let given: Vec<_> =
                    names.iter().map(|name| &**name).zip(args).chain([("callee", callee)]).collect();
                let ty = self.types().unknown();
                self.native(parse_quote!((callee)(#(#operands),*)), &given, ty).map(Val::Ssa)
            }
        }
    }

    fn inline_closure(&mut self, closure: &Closure, args: Vec<Val>) -> Flow<Val> {
        let syn::ExprClosure { inputs, output, body, .. } = &closure.syntax;
        let written = if let syn::ReturnType::Type(_, ty) = output { Some(&**ty) } else { None };
        self.within(closure.env.clone(), |this| {
            inputs.iter().zip(args).try_for_each(|(pattern, arg)| this.bind(pattern, arg))?;
            this.function_body(written, |this| match plain(body) {
                Expr::Block(block) if block.label.is_none() && !this.is_constant(body) => {
                    this.scoped_block(&block.block, written)
                }
                body => this.value_as(body, written),
            })
        })
    }

    /// A constant closure that jumps cannot be spliced in as it is, so rustc is left to call it.
    fn stays_native(&self, closure: &Rc<Closure>, args: &[Val]) -> bool {
        !closure.env.in_library
            && !self.env.in_library
            && args.iter().all(|arg| !self.is_tainted(arg))
            && closure.syntax.inputs.iter().all(|input| matches!(input, syn::Pat::Type(_)))
            && !self.is_tainted(&Val::Closure(closure.clone()))
            && constant::free_variables(&closure.syntax.body, &closure.env).1.exits
    }
}
