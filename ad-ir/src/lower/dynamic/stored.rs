//! Closures and functions that have to exist at run time. See Note [Stored closures] in the runtime.
//!
//! The body of one is lowered as a region, in terms of two parameters that hold its captures and of its own. When
//! all lowering is done, that region becomes a function.

use super::captures::Captures;
use super::types::without_lifetimes;
use crate::ir::{
    Constructor, Function, Kind, Mutability, OpKind, Passing, Place, Region, Storage, Stored, Ty,
};
use crate::lower::constant::Licence;
use crate::lower::val::{Env, Val};
use crate::lower::{Flow, Lowerer, Stop};
use crate::syntax::visitors::visit::Visit;
use crate::syntax::{Calling, ClosureType, EachExpression, POINTERS, Parameter, Role, Signature};
use crate::syntax::{bare, head, is_among, mentions, outcomes, owner_and_name, plain, stored_parts};
use crate::{Optimisation, Refusal, Source};
use pullback_rules::partials::FloatFn;
use quote::quote;
use std::rc::Rc;
use syn::{Expr, Type, parse_quote};

impl Lowerer<'_> {
    /// Whether `expr` stores a closure, or calls a function that makes one, where those get derivatives.
    pub(in crate::lower) fn stores_callable(&self, expr: &Expr, env: &Env) -> bool {
        let Some(sight) = self.source.sight.filter(|_| self.demoted.stores_closures) else { return false };
        let is_callable = |expr: &Expr| match plain(expr) {
            Expr::Path(path)
                if let Some(val) = path.path.get_ident().and_then(|it| env.get(&it.to_string())) =>
            {
                val.is_callable()
            }
            other => sight.is_callable(other),
        };
        let mut stores = false;
        EachExpression(|expr: &Expr| {
            let (callees, args) = match expr {
                Expr::Call(call) if let Expr::Path(path) = plain(&call.func) => {
                    (Vec::from_iter(self.source.function(&path.path)), Some(&call.args))
                }
                Expr::MethodCall(call) => {
                    (sight.methods_named(&call.method.to_string(), call.args.len(), None), Some(&call.args))
                }
                _ => (Vec::new(), None),
            };
            stores |= self.joining().is_some() && sight.names_table(expr);
            let is_given_one = || args.into_iter().flatten().any(is_callable);
            let keeps = |function| sight.closure_parameters(function).iter().flatten().any(|it| it.is_stored);
            stores |= callees.into_iter().any(|it| sight.makes_closures(it) || is_given_one() && keeps(it));
            let chosen =
                matches!(expr, Expr::If(_) | Expr::Match(_) | Expr::Cast(_) | Expr::Call(_) | Expr::Tuple(_))
                    .then_some(expr);
            for part in stored_parts(expr).into_iter().chain(chosen) {
                outcomes(part, &mut |outcome| stores |= is_callable(outcome));
            }
        })
        .visit_expr(expr);
        stores
    }

    /// The constant at `path` with the derivatives of its functions inside, if it holds some.
    pub(in crate::lower) fn table_at(&mut self, path: &syn::ExprPath) -> Flow<Option<Val>> {
        let is_table = |&(item, _): &_| self.joining().is_some_and(|sight| sight.is_table(item));
        let Some((item, _)) = self.resolved(path).filter(is_table) else { return Ok(None) };
        self.run_member(item, Vec::new(), None)?.map(|table| self.temporary(table)).transpose()
    }

    pub(super) fn names_callable(&self, expr: &Expr) -> bool {
        let local = if let Expr::Path(path) = plain(expr) { path.path.get_ident() } else { None };
        match local.and_then(|name| self.env.get(&name.to_string())) {
            Some(val) => matches!(val, Val::Closure(_) | Val::Function(_)),
            None => self.source.sight.is_some_and(|sight| sight.is_callable(expr)),
        }
    }

    /// Whether `expr` is a closure or a function that would be stored with its derivative.
    pub(super) fn is_stored_callable(&self, expr: &Expr) -> bool {
        self.names_callable(expr) && (self.demoted.stores_closures || !self.is_constant(expr))
    }

    fn needs_derivative(&self, callable: &Val) -> bool {
        callable.is_callable() && (self.demoted.stores_closures || self.is_tainted(callable))
    }

    /// `Box::new` of a closure, or the same for another pointer.
    pub(super) fn boxed_closure(
        &mut self,
        path: &syn::ExprPath,
        args: &[Val],
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let ((Some(pointer), name), [callable]) = (owner_and_name(&path.path), args) else { return Ok(None) };
        if name != "new" || !is_among(POINTERS, &pointer) {
            return Ok(None);
        }
        let callable = &self.boxed_again(callable)?;
        if !self.needs_derivative(callable) {
            return Ok(None);
        }
        let boxing = self.boxing(&pointer);
        self.guess_function(path, boxing.clone());
        let expected = written.map(|written| self.infer().written(written));
        if let Some(ty) =
            expected.filter(|&ty| self.types().object(ty).is_some_and(|it| it.closure.is_some()))
        {
            return self.store_as(callable.clone(), ty).map(Some);
        }
        // Later code may say which type it has, and until then it can be inlined.
        if pointer == "Box" && self.is_tainted(callable) {
            return Ok(Some(callable.clone()));
        }
        let Some(closure) = self.closure_type(callable) else { return Ok(None) };
        let bounds = ClosureType {
            calling: if closure.calling == Calling::Unique { Calling::Unique } else { Calling::Shared },
            ..closure
        }
        .bounds();
        let mut owner = path.path.clone();
        owner.segments = path.path.segments.iter().take(path.path.segments.len() - 1).cloned().collect();
        let ty = self.infer().written(&parse_quote!(#owner<dyn #bounds + '_>));
        self.store_as(callable.clone(), ty).map(Some)
    }

    fn boxing(&self, pointer: &str) -> proc_macro2::TokenStream {
        let runtime = self.source.runtime;
        match pointer {
            "Rc" => quote!(#runtime::std::rc::Rc::new),
            "Arc" => quote!(#runtime::std::sync::Arc::new),
            _ => quote!(#runtime::std::boxed::Box::new),
        }
    }

    /// `val`, as it is at run time if it is a closure of which no type is expected.
    pub(in crate::lower) fn stored_if_callable(&mut self, val: Val) -> Flow<Val> {
        let closure = self.needs_derivative(&val).then(|| self.closure_type(&val)).flatten();
        let Some(closure) = closure.filter(|it| it.may_pass_floats_on() || self.is_tainted(&val)) else {
            return Ok(val);
        };
        let stored = closure.stored(self.source.runtime);
        let ty = self.infer().written(&stored);
        self.store_as(val, ty)
    }

    /// What a closure or a function says of its own type. A parameter without one is taken for an `f64`, unless
    /// nothing suggests that.
    fn closure_type(&mut self, callable: &Val) -> Option<ClosureType> {
        match callable.behind_references() {
            Val::Closure(closure) => {
                let syntax = &closure.syntax;
                let has_floats = self.is_tainted(callable)
                    || mentions(syntax, |word| word == "f64" || FloatFn::method(&word.to_string()).is_some())
                    || has_float_literal(syntax);
                let input = |input: &syn::Pat| match input {
                    syn::Pat::Type(typed) => Some((*typed.ty).clone()),
                    _ => has_floats.then(|| parse_quote!(f64)),
                };
                let inputs = syntax.inputs.iter().map(input).collect::<Option<_>>()?;
                let output = if let syn::ReturnType::Type(_, ty) = &syntax.output {
                    (**ty).clone()
                } else {
                    parse_quote!(_)
                };
                let (free, _) =
                    crate::lower::constant::free_variables(&Expr::Closure(syntax.clone()), &closure.env);
                let calling = match free.iter().map(|(.., usage)| *usage).max() {
                    None => Calling::Pointer,
                    Some(crate::names::Usage::Written) => Calling::Unique,
                    Some(_) => Calling::Shared,
                };
                Some(ClosureType { calling, inputs, output, markers: Vec::new() })
            }
            Val::Function(path) => {
                let (inputs, output) = match (self.source.function(&path.path), owner_and_name(&path.path)) {
                    (Some(function), _) => {
                        let sight = self.source.sight?;
                        sight.signature(function).filter(|it| it.receiver().is_none())?;
                        (
                            sight.parameter_types(function)?,
                            sight.result_type(function).unwrap_or(parse_quote!(())),
                        )
                    }
                    (None, (owner, name)) => {
                        let float: Type =
                            syn::parse_str(&owner.filter(|it| it == "f32" || it == "f64")?).ok()?;
                        let operands = FloatFn::method(&name)?.operands().iter();
                        let input = |is_integer| if is_integer { parse_quote!(i32) } else { float.clone() };
                        (operands.map(|operand| input(operand.is_integer)).collect(), float)
                    }
                };
                Some(ClosureType { calling: Calling::Pointer, inputs, output, markers: Vec::new() })
            }
            _ => None,
        }
    }

    /// `callable` as a `ty`, which is a function pointer, or some pointer to a `dyn Fn`.
    pub(super) fn store_as(&mut self, callable: Val, ty: Ty) -> Flow<Val> {
        let runtime = self.source.runtime;
        if let Kind::Ref(target) = self.kind(ty) {
            let Some(closure) = self.types().object(target).and_then(|it| it.closure.clone()) else {
                return Ok(callable);
            };
            let boxed = self.infer().written(&closure.stored(runtime));
            return self.store_as(callable, boxed).and_then(|stored| self.lend_stored(stored));
        }
        let Some(object) = self.types().object(ty).cloned() else { return Ok(callable) };
        let Some(closure) = &object.closure else { return Ok(callable) };
        let boxing = head(&object.spelled).map(|(pointer, _)| self.boxing(&pointer));
        if self.is_tainted(&callable) || self.demoted.stores_closures && closure.may_pass_floats_on() {
            let mark = self.b.mark();
            match self.with_derivative(&callable, ty, closure, boxing.clone()) {
                // It may only ever be called with constants.
                Err(Stop::Refused(_)) if !self.is_tainted(&callable) => self.b.rewind(mark),
                stored => return stored,
            }
        }
        let (code, env) = match callable.behind_references() {
            Val::Closure(closure) => (Expr::Closure(closure.syntax.clone()), closure.env.clone()),
            Val::Function(path) => (Expr::Path((**path).clone()), self.env.clone()),
            _ => return Ok(callable),
        };
        let code = boxing.map_or(code.clone(), |boxing| parse_quote!(#boxing(#code)));
        let plain = self.within(env, |this| this.opaque(&code, Some(&object.spelled), Licence::Anything))?;
        self.note_effect();
        Ok(Val::Ssa(plain))
    }

    /// A reference to the closure in the box `stored`.
    pub(super) fn lend_stored(&mut self, stored: Val) -> Flow<Val> {
        let stored = self.in_memory(stored)?;
        let pointee = self.pointee(&stored).unwrap_or(stored);
        self.materialize(Val::Place(pointee).borrowed(Mutability::Shared)).map(Val::Ssa)
    }

    fn with_derivative(
        &mut self,
        callable: &Val,
        ty: Ty,
        closure: &ClosureType,
        boxing: Option<proc_macro2::TokenStream>,
    ) -> Flow<Val> {
        let mut captures = Captures::default();
        let captured = self.capture_all(callable, true, &mut captures)?;
        let mut lists = Vec::new();
        for values in &captures.values {
            lists.push(self.materialize(Val::Tuple(values.iter().copied().map(Val::Ssa).collect()))?);
        }
        let list: Type = match closure.calling {
            Calling::Once => parse_quote!(_),
            Calling::Unique if captures.may_change => parse_quote!(&mut _),
            _ => parse_quote!(&_),
        };
        let signature = self.signature_of_stored(callable, closure, &list, !captures.values[0].is_empty());
        let mut parameters = Vec::new();
        self.dynamics.depth += 1;
        let lowered = self.region(|this| {
            let mut places = Vec::new();
            for (at, parameter) in signature.parameters.iter().enumerate() {
                let ty = lists.get(at).map(|&list| this.ty(list));
                places.push(this.parameter_of_stored(at, parameter, ty));
            }
            parameters = places.iter().map(|place| place.root).collect();
            for list in places.iter_mut().take(2).filter(|_| closure.calling == Calling::Once) {
                *list = this.variable("captures", Val::Place(list.clone()), true, None)?;
            }
            let callable = this.recapture(&captured, &[places[0].clone(), places[1].clone()])?;
            let argument = |(place, parameter): (Place, &Parameter)| match parameter.passing {
                Passing::Owned => Val::Place(place),
                Passing::Shared => Val::Place(place).borrowed(Mutability::Shared),
                Passing::Unique => Val::Place(place).borrowed(Mutability::Unique),
            };
            let args = places.into_iter().zip(&signature.parameters).skip(2).map(argument).collect();
            let result =
                this.apply(callable, args).and_then(|result| this.ascribe(result, &signature.result))?;
            let declared = this.infer().written(&signature.result);
            let result = this.coerce(result, declared).and_then(|result| this.materialize(result))?;
            this.b.current().yields = vec![result];
            Ok(())
        });
        self.dynamics.depth -= 1;
        parameters.iter().for_each(|&var| self.b.function.vars[var].storage = Storage::Callback);
        let (region, true) = lowered? else { return self.refuse("this closure never returns; remove it") };
        let spelled = self.infer().coercion_to(ty).unwrap_or(parse_quote!(_));
        let is_constant = captures.values[0].is_empty();
        let stored = Stored { signature, parameters, ty: spelled, boxing, function: None, is_constant };
        let value = self.construct_as(Constructor::Closure(Rc::new(stored)), &lists, ty);
        self.b.last().regions = vec![region];
        self.b.function.values[value].tainted = !is_constant;
        Ok(Val::Ssa(value))
    }

    fn signature_of_stored(
        &self,
        callable: &Val,
        closure: &ClosureType,
        list: &Type,
        varies: bool,
    ) -> Signature {
        let annotated = |at: usize| match callable.behind_references() {
            Val::Closure(own) if let Some(syn::Pat::Type(typed)) = own.syntax.inputs.iter().nth(at) => {
                Some((*typed.ty).clone())
            }
            _ => None,
        };
        let input = |(at, declared): (usize, &Type)| {
            let is_open = mentions(declared, |word| word == "_") || matches!(bare(declared), Type::Infer(_));
            without_lifetimes(&annotated(at).filter(|_| is_open).unwrap_or(declared.clone()))
        };
        let inputs: Vec<_> = closure.inputs.iter().enumerate().map(input).collect();
        let output = without_lifetimes(&closure.output);
        let mut signature =
            Signature::of_closure([list, list].into_iter().chain(&inputs), &parse_quote!(-> #output));
        let is_constant = |ty: &Type| {
            self.source.sight.is_some_and(|it| it.is_constant(ty, &[], &syn::ReturnType::Default))
        };
        for (at, parameter) in signature.parameters.iter_mut().enumerate() {
            parameter.pattern = Some(parse_quote!(_));
            if at == 1 || at == 0 && !varies || at > 1 && is_constant(&parameter.referent) {
                parameter.role = Role::Constant;
            }
        }
        Signature {
            parameters: signature.parameters,
            result: signature.result,
            ..self.source.signature.clone()
        }
    }

    fn parameter_of_stored(&mut self, at: usize, parameter: &Parameter, ty: Option<Ty>) -> Place {
        let ty = ty.unwrap_or_else(|| self.infer().written(&parameter.referent));
        let name = ["a capture", "a constant capture"].get(at).unwrap_or(&"an argument");
        let var = self.new_var(&name.replace(' ', "_"), ty, Storage::Param(at, parameter.passing));
        let data = &mut self.b.function.vars[var];
        data.tainted = parameter.is_differentiated();
        data.mutable = parameter.passing == Passing::Unique;
        self.b.function.place(var)
    }

    /// Whether `function` has to stay a call, since it or the code around here stores closures.
    pub(in crate::lower) fn keeps_call(&self, function: crate::resolve::ItemId) -> bool {
        self.source.sight.is_some_and(|sight| {
            self.dynamics.depth > 0 && (!sight.is_formula(function) || sight.is_hidden(function))
                || sight.words().has_closures
                    && (sight.makes_closures(function)
                        || sight.closure_parameters(function).iter().flatten().any(|it| it.is_stored))
        })
    }
}

fn has_float_literal(closure: &syn::ExprClosure) -> bool {
    let mut is_found = false;
    let is_float = |expr: &Expr| matches!(expr, Expr::Lit(syn::ExprLit { lit: syn::Lit::Float(_), .. }));
    EachExpression(|expr: &Expr| is_found |= is_float(expr)).visit_expr(&closure.body);
    is_found
}

/// Makes a prepared function of the region of each closure that `function` stores.
pub(crate) fn set_closures_apart(source: &Source, function: &mut Function) -> Result<(), Refusal> {
    let is_stored = |kind: &OpKind| matches!(kind, OpKind::Construct(Constructor::Closure(_)));
    if !function.body.any(&mut |op| is_stored(&op.kind)) {
        return Ok(());
    }
    let mut body = std::mem::take(&mut function.body);
    let mut outcome = Ok(());
    body.walk_mut(&mut |op| {
        if let (OpKind::Construct(Constructor::Closure(stored)), Ok(())) = (&mut op.kind, &outcome)
            && let Some(region) = op.regions.pop()
        {
            let stored = Rc::make_mut(stored);
            outcome = function_of(source, function, stored, region).map(|own| stored.function = Some(own));
        }
    });
    function.body = body;
    outcome
}

/// `around` is without its body.
fn function_of(
    source: &Source,
    around: &Function,
    stored: &Stored,
    body: Region,
) -> Result<Function, Refusal> {
    let mut function = Function { body, items: Vec::new(), inputs: Vec::new(), ..around.clone() };
    for data in function.vars.values_mut().filter(|data| matches!(data.storage, Storage::Param(..))) {
        data.storage = Storage::Callback;
    }
    for (at, (&var, parameter)) in stored.parameters.iter().zip(&stored.signature.parameters).enumerate() {
        function.vars[var].storage = Storage::Param(at, parameter.passing);
        function.inputs.extend(parameter.is_differentiated().then_some(var));
    }
    // Nothing chooses wider lanes for it.
    function.options.without.extend(Optimisation::NEED_INLINING);
    function.options.is_judged_as_it_runs = stored.is_constant;
    set_closures_apart(source, &mut function)?;
    crate::transform::prepare(&mut function)?;
    crate::lower::check_underived(source, &function)?;
    Ok(function)
}
