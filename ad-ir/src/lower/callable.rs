//! Closures and functions as the arguments of a call that goes through its callee's rule.

use super::val::Val;
use super::{Flow, Lowerer, constant};
use crate::ir::{Mutability, Op, Pass, StandIn, Step, Storage, Var};
use crate::syntax::{Parameter, Passing, Role, Signature, bare};
use quote::quote;
use syn::{Expr, Type, parse_quote};

impl Lowerer<'_> {
    /// A closure that captures nothing stands for itself, since the callee may take a function pointer.
    pub(super) fn stand_in(&self, arg: &Val) -> Option<StandIn> {
        Some(match arg {
            Val::Ref(target, mutability) => {
                let borrow = if *mutability == Mutability::Unique { quote!(&mut) } else { quote!(&) };
                match self.stand_in(target)? {
                    StandIn::Whole(whole) => StandIn::Whole(quote!(#borrow #whole)),
                    StandIn::Head(head) => StandIn::Head(quote!(#borrow #head)),
                }
            }
            Val::Function(path) => StandIn::Whole(quote!(#path)),
            Val::Callback(position) => {
                let signature = self.callback_signature(*position);
                let types = signature.parameters.iter().map(Parameter::ty);
                let result = &signature.result;
                StandIn::Whole(quote!(|#(_: #types),*| -> #result { loop {} }))
            }
            Val::Closure(closure)
                if closure.env.get(super::dynamic::FORWARDED).is_some() && closure.env.in_library =>
            {
                let types = closure.syntax.inputs.iter().map(stated_type);
                StandIn::Whole(quote!(|#(_: #types),*| loop {}))
            }
            Val::Closure(closure) => {
                let whole = Expr::Closure(closure.syntax.clone());
                if constant::free_variables(&whole, &closure.env).0.is_empty() {
                    return Some(StandIn::Whole(quote!(#whole)));
                }
                let inputs = closure.syntax.inputs.iter().map(|input| match input {
                    syn::Pat::Type(syn::PatType { ty, .. }) => quote!(_: #ty),
                    _ => quote!(_),
                });
                StandIn::Head(quote!(|#(#inputs),*|))
            }
            _ => return None,
        })
    }

    /// A closure crosses a call as a region, which the callee may run any number of times. So does a function
    /// that lowering knows, or whose rule only the resolver can find. `outputs` stand in for the types
    /// that it does not state.
    pub(super) fn pass_callable(&mut self, op: &mut Op, arg: Val, outputs: &[Option<Type>]) -> Flow<Pass> {
        let (callable, _) = self.referent(arg)?;
        match &callable {
            Val::Closure(closure) => self.keep_private(&closure.syntax)?,
            Val::Function(path) => self.keep_private(path)?,
            _ => {}
        }
        let stated: Vec<Option<Type>> = match &callable {
            Val::Closure(closure) => closure.syntax.inputs.iter().map(stated_type).collect(),
            Val::Callback(position) => {
                self.callback_signature(*position).parameters.iter().map(|it| Some(it.ty())).collect()
            }
            Val::Function(path) => {
                match self.guided_parameters(path).or_else(|| self.arity_of_standard(path)) {
                    Some(arity) => vec![None; arity],
                    None => return Ok(Pass::Function(self.callee_at(path))),
                }
            }
            _ => Vec::new(),
        };
        let (region, parameters) = self.settle(|this| {
            let mut parameters = Vec::new();
            let (region, _) = this.region(|this| {
                let mut args = Vec::new();
                for (at, stated) in stated.iter().enumerate() {
                    let output = outputs.get(at).and_then(Option::as_ref);
                    let (var, arg) = this.closure_parameter(stated.as_ref().or(output));
                    parameters.push((var, [None; 3]));
                    args.push(arg);
                }
                let result = this.apply(callable.clone(), args).and_then(|val| this.materialize(val))?;
                this.b.current().yields = vec![result];
                Ok(())
            })?;
            Ok((region, parameters))
        })?;
        op.regions.push(region);
        Ok(Pass::Closure(op.regions.len() - 1, parameters))
    }

    /// The variable in which such a region gets an argument, and that argument.
    fn closure_parameter(&mut self, stated: Option<&Type>) -> (Var, Val) {
        let ty = match stated {
            Some(stated) => self.infer().written(stated),
            None => self.types().unknown(),
        };
        let output = match stated.map(bare) {
            Some(Type::Reference(to)) if to.mutability.is_some() => Some(self.infer().written(&to.elem)),
            _ => None,
        };
        let var = self.new_var("argument", ty, Storage::Callback);
        let data = &mut self.b.function.vars[var];
        data.tainted = true;
        data.mutable = output.is_some();
        let place = self.b.function.place(var);
        let arg = match output {
            Some(ty) => Val::Place(place.then(Step::Deref, ty)).borrowed(Mutability::Unique),
            None => Val::Place(place),
        };
        (var, arg)
    }
}

fn stated_type(pattern: &syn::Pat) -> Option<Type> {
    if let syn::Pat::Type(typed) = pattern { Some((*typed.ty).clone()) } else { None }
}

/// For each parameter of the closure at `position`, its type if all these declarations make it a `&mut`.
pub(super) fn outputs_of_closure(declarations: &[syn::Signature], position: usize) -> Vec<Option<Type>> {
    // The names in a declaration belong to another scope.
    let output = |parameter: &Parameter| {
        let referent = if parameter.slice_element().is_some() { quote!([_]) } else { quote!(_) };
        (parameter.passing == Passing::Unique).then(|| parse_quote!(&mut #referent))
    };
    let outputs = |declaration: &syn::Signature| {
        let signature = Signature::read(declaration, &syn::Generics::default(), None).ok()?;
        let Role::Callback(closure) = &signature.parameters.get(position)?.role else { return None };
        Some(closure.parameters.iter().map(output).collect::<Vec<_>>())
    };
    let mut each = declarations.iter().map(outputs);
    let first = each.next().flatten();
    first.clone().filter(|_| each.all(|other| other == first)).unwrap_or_default()
}
