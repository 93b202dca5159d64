//! Inlines the functions that stand beside this one in an annotated `mod` or `impl`.

use super::val::{Env, Val};
use super::{Flow, Lowerer, scope};
use crate::ir::Mutability;
use crate::syntax::mentions;
use proc_macro2::Ident;
use syn::FnArg;

const DEEPEST_INLINING: usize = 8;
/// Past this many values in the function, callees stay calls, so that code grows linearly.
const MOST_VALUES_INLINED: usize = 20_000;

impl Lowerer<'_> {
    /// The result of the sibling `owner::name`, unless it is better called. `receiver` is a reference.
    pub(super) fn inline(
        &mut self,
        owner: Option<&str>,
        name: &str,
        receiver: Option<Val>,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let Some(sibling) = self.source.scope.sibling(owner, name) else {
            return Ok(None);
        };
        let signature = &sibling.signature;
        let body = &sibling.body;
        let is_shadowed = self.may_capture(&quote::quote!(#signature #body));
        let is_recursive = self.enclosing.inlined.contains(&sibling.id) || sibling.body == *self.source.body;
        let is_method = receiver.is_some();
        let args: Vec<_> = receiver.into_iter().chain(args.iter().cloned()).collect();
        let is_better_called = sibling.prefers_calls
            || sibling.is_costly_to_inline && self.source.options.is_for_debugging
            || !signature
                .inputs
                .iter()
                .zip(&args)
                .all(|(input, arg)| self.can_inline_with(sibling, input, arg))
            || self.source.scope.is_checkpointed
            || self.enclosing.inlined.len() >= DEEPEST_INLINING;
        if is_shadowed
            || is_recursive
            || is_better_called && !self.enclosing.is_derivative
            || self.b.function.values.len() > MOST_VALUES_INLINED
            || args.len() != sibling.signature.inputs.len()
            || !args.iter().any(|arg| self.is_tainted(arg))
        {
            return Ok(None);
        }
        if sibling.is_checkpointed || self.source.scope.is_checkpointed {
            return self.refuse(format!(
"`{name}` cannot be checkpointed inside a derivative that is differentiated again; take the option \
                 `checkpoint` off it, or use `hessian`"
));
        }
        let function = &sibling.inlined;
        self.enclosing.inlined.push(sibling.id);
        let result = self.within(Env::default(), |this| {
            for (input, arg) in function.sig.inputs.iter().zip(args) {
                match input {
                    FnArg::Typed(typed) if mentions(&typed.ty, |name| name == "impl") => {
                        this.bind(&typed.pat, arg)?
                    }
                    FnArg::Typed(typed) => this.bind(&syn::Pat::Type(typed.clone()), arg)?,
                    FnArg::Receiver(receiver) => {
                        let val = this.inlined_self(receiver, arg, is_method)?;
                        this.env.bind("self", val);
                    }
                }
            }
            let written =
                if let syn::ReturnType::Type(_, ty) = &function.sig.output { Some(&**ty) } else { None };
            this.function_body(written, |this| this.scoped_block(&function.block, written))
        });
        self.enclosing.inlined.pop();
        result.map(Some)
    }

    /// A call has to refuse a differentiated value that `wrt` leaves out, and gives a closure its types.
    fn can_inline_with(&self, sibling: &scope::Sibling, input: &FnArg, arg: &Val) -> bool {
        let FnArg::Typed(typed) = input else {
            return sibling.wrt.as_ref().is_none_or(|wrt| wrt.iter().any(|name| name == "self"));
        };
        if mentions(&typed.ty, |name| name == "impl") {
            let is_typed = |pattern: &syn::Pat| matches!(pattern, syn::Pat::Type(_));
            return matches!(arg, Val::Closure(closure) if closure.syntax.inputs.iter().all(is_typed));
        }
        let is_listed = |wrt: &Vec<Ident>| mentions(&typed.pat, |name| wrt.contains(name));
        sibling.wrt.as_ref().is_none_or(is_listed) || !self.is_tainted(arg)
    }

    fn inlined_self(&mut self, receiver: &syn::Receiver, arg: Val, is_method: bool) -> Flow<Val> {
        let arg = self.pin("self_", arg, true)?;
        let (target, _) = self.referent(arg)?;
        match &receiver.kind {
            syn::ReceiverKind::Reference(.., unique) => {
                Ok(target.borrowed(unique.map_or(Mutability::Shared, |_| Mutability::Unique)))
            }
            _ if is_method || receiver.mutability.is_some() => {
                self.variable("self_", target, receiver.mutability.is_some(), None).map(Val::Place)
            }
            _ => Ok(target),
        }
    }
}
