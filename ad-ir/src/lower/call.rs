//! What a call means: a closure is inlined, and a path may be a constructor or a part of `std`.

use super::scope::ELSEWHERE;
use super::*;
use crate::library::Shelf;
use crate::names::is_variable;
use crate::syntax::mentions;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Type, parse_quote};

/// Names that are taken for aliases of a float in `Name::method`. Generated code checks the guess.
pub(super) const FLOAT_ALIASES: [&str; 6] = ["Real", "Scalar", "Num", "Fp", "F", "R"];

/// The name before the last one, and the last.
pub(super) fn owner_and_name(path: &syn::Path) -> (String, String) {
    let owner = path.segments.iter().rev().nth(1).map(|owner| owner.ident.to_string());
    (owner.unwrap_or_default(), last_name(path))
}

fn is_standard(owner: &str, name: &str) -> bool {
    const OF_MEM: [&str; 3] = ["swap", "replace", "take"];
    match owner {
        "mem" => OF_MEM.contains(&name),
        "iter" => library::holds(Shelf::Function, name) && !OF_MEM.contains(&name),
        "" => ["successors", "repeat_n", "repeat_with", "zip"].contains(&name),
        _ => false,
    }
}

impl Lowerer<'_> {
    pub(super) fn is_transparent_call(&self, path: &syn::Path) -> bool {
        let (owner, name) = owner_and_name(path);
        let is_closure =
            owner.is_empty() && self.env.get(&name).is_some_and(|val| matches!(val, Val::Closure(_)));
        is_closure
            || owner == "mem" && name == "swap"
            || written::primitive(&owner).is_some() && method::is_arithmetic(&name)
    }

    /// What the name of a function says about its result.
    pub(super) fn result_type(&mut self, function: &Expr) -> Ty {
        let Expr::Path(function) = plain(function) else { return self.types().unknown() };
        let (owner, name) = owner_and_name(&function.path);
        let declared = self.source.scope.functions.get(&(owner.clone(), name.clone()));
        // A longer path may lead to another item of the same name.
        let is_beside =
            function.qself.is_none() && function.path.segments.len() == 1 + usize::from(!owner.is_empty());
        if let Some(syn::ReturnType::Type(_, result)) =
            declared.filter(|_| is_beside).map(|it| &it.signature.output)
        {
            if owner.is_empty() {
                return self.written_type(result);
            }
            // A constructor may give a builder.
            if !mentions(result, |word| word == "Self" || *word == owner) {
                return self.written_type(result);
            }
        }
        if (&*owner, &*name) == ("Vec", "with_capacity") {
            self.guess_function(&function.path, quote!(::std::vec::Vec::with_capacity));
        }
        if !["from_shape", "from_shape_vec", "geomspace"].contains(&&*name)
            && let Some(ty) =
                function.path.segments.iter().nth_back(1).and_then(|owner| self.named_array(owner))
        {
            return ty;
        }
        let (item, owner_ty) = (self.types().unknown(), self.named_type(&owner));
        let kind = match (&*owner, &*name) {
            ("Vec", "new" | "with_capacity" | "default") => Kind::Sequence(Container::Vec, item),
            ("VecDeque", "new" | "with_capacity" | "default") => Kind::Sequence(Container::Any, item),
            ("iter", "empty" | "once_with" | "chain") => Kind::Iterator,
            ("iter" | "", _) if is_standard(&owner, &name) => Kind::Iterator,
            ("", "Some") => Kind::Option(item),
            (_, "zero" | "one" | "default" | "epsilon" | "infinity" | "neg_infinity")
                if self.is_scalar(owner_ty) =>
            {
                return owner_ty;
            }
            (_, "from") if written::primitive(&owner).is_some() => return owner_ty,
            ("Self", "new") => return owner_ty,
            (_, "new" | "default" | "with_capacity" | "empty")
                if owner.starts_with(char::is_uppercase)
                    && !["Box", "Rc", "Arc", "Default", "Option"].contains(&&*owner) =>
            {
                Kind::Named(if is_beside { owner.into() } else { ELSEWHERE.into() })
            }
            _ => Kind::Unknown,
        };
        self.types().add(kind)
    }

    /// A closure's own parameter stays unread, since it may be a `&mut`.
    pub(super) fn arguments(&mut self, args: &Punctuated<Expr, syn::Token![,]>) -> Flow<Vec<Val>> {
        let argument = |arg| {
            let name = if let Expr::Path(path) = plain(arg) { path.path.get_ident() } else { None };
            match name.and_then(|name| self.env.get(&name.to_string())) {
                Some(Val::Place(place)) if self.is_closure_parameter(place) => Ok(Val::Place(place.clone())),
                _ => self.value(arg),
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
        let is_case = ["Some", "Ok", "Err"].contains(&&*name);
        if self.env.in_library && !is_case && owner != "rt" {
            return self.intrinsic(&name, call);
        }
        let args = match (call.args.first(), written.and_then(crate::syntax::head)) {
            (Some(payload), Some((_, inner))) if is_case && name != "Err" => {
                vec![self.value_as(payload, inner.first().copied())?]
            }
            _ => self.arguments(&call.args)?,
        };
        if self.env.in_library && owner == "rt" {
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
        match self.referent(callee)?.0 {
            Val::Body(body) => self.run_body(&body, args.into_iter().next().unwrap_or(UNIT)),
            Val::Function(path) => self.call_path(&path, args, None),
            Val::Callback(position) => self.call_back(position, args),
            Val::Closure(closure) if !self.stays_native(&closure, &args) => self.within(closure.env.clone(), |this| {
                closure.syntax.inputs.iter().zip(args).try_for_each(|(pattern, arg)| this.bind(pattern, arg))?;
                let written = if let syn::ReturnType::Type(_, ty) = &closure.syntax.output { Some(&**ty) } else { None };
                this.function_body(written, |this| match plain(&closure.syntax.body) {
                    Expr::Block(block) if block.label.is_none() && !this.is_constant(&closure.syntax.body) => this.scoped_block(&block.block, written),
                    body => this.value_as(body, written),
                })
            }),
            callee if self.is_tainted(&callee) || args.iter().any(|arg| self.is_tainted(arg)) => self.refuse(
                "the derivative of a function that is chosen at run time is not known; call each one in a branch of its own, \
                 or take it as an `impl Fn` parameter",
            ),
            callee => {
                let names: Vec<_> = (0..args.len()).map(|at| format!("argument{at}")).collect();
                let operands = names.iter().map(|name| quote::format_ident!("{name}"));
                let given: Vec<_> = names.iter().map(|name| &**name).zip(args).chain([("callee", callee)]).collect();
                let ty = self.types().unknown();
                self.native(parse_quote!((callee)(#(#operands),*)), &given, ty).map(Val::Ssa)
            }
        }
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

    fn call_path(&mut self, path: &syn::ExprPath, mut args: Vec<Val>, written: Option<&Type>) -> Flow<Val> {
        let (owner, name) = owner_and_name(&path.path);
        let Some(last) = path.path.segments.last().map(|last| &last.ident) else { return Ok(UNIT) };
        let is_type = owner.starts_with(char::is_uppercase)
            || written::primitive(&owner).is_some()
            || path.qself.is_some();
        let is_sibling = self.source.scope.has_method(&owner, &name);
        let runtime = self.source.runtime;
        let module =
            quote::format_ident!("{}", if owner.is_empty() { "iter" } else { &owner }, span = last.span());
        match (&*owner, &*name, &args[..]) {
            ("" | "Option", "Some", [payload]) => {
                return Ok(Val::variant(Family::Option, true, payload.clone()));
            }
            ("" | "Result", "Ok" | "Err", [payload]) => {
                return Ok(Val::variant(Family::Result, name == "Ok", payload.clone()));
            }
            (_, "stop_gradient", [val]) if !is_sibling => {
                self.guess_function(&path.path, quote!(#runtime::stop_gradient));
                let value = self.materialize(val.clone())?;
                let ty = self.ty(value);
                return self
                    .native(parse_quote!(#path(value)), &[("value", Val::Ssa(value))], ty)
                    .map(Val::Ssa);
            }
            ("" | "mem", "drop", [val]) if self.is_tainted(val) && !is_sibling => {
                self.guess_function(&path.path, quote!(::core::mem::drop));
                // A type of the user's may have a destructor.
                if matches!(val, Val::Ssa(value) if !self.b.function.types.is_transparent(self.ty(*value))) {
                    let ty = self.types().add(Kind::Tuple(Vec::new()));
                    self.native(parse_quote!(::core::mem::drop(value)), &[("value", val.clone())], ty)?;
                }
                return Ok(UNIT);
            }
            // Its companion could not be imported, since the prelude has the name too.
            ("", "drop", [] | [_, _, ..]) if !is_sibling && args.iter().any(|arg| self.is_tainted(arg)) => {
                return self.refuse("the derivative cannot tell this `drop` from the prelude's; rename it, or write `self::drop`");
            }
            ("Box" | "Rc" | "Arc", "new", [val]) if !is_sibling => {
                let known = match &*owner {
                    "Box" => quote!(::std::boxed::Box::new),
                    "Rc" => quote!(::std::rc::Rc::new),
                    _ => quote!(::std::sync::Arc::new),
                };
                self.guess_function(&path.path, known);
                let value = self.materialize(val.clone())?;
                return Ok(Val::Ssa(self.construct(
                    Constructor::Boxed(quote::quote!(#path)),
                    &[value],
                    Kind::Owned,
                )));
            }
            ("Add" | "Sub" | "Mul" | "Div", _, [a, b])
                if let Some(op) = method::operator(&name)
                    && owner.to_lowercase() == name =>
            {
                self.guess_function(&path.path, quote!(::core::ops::#module::#last));
                return self.operate(op, a.clone(), b.clone());
            }
            ("Vec" | "Option" | "Result" | "Iterator" | "IntoIterator" | "Rc" | "Arc", ..) | ("", ..)
                if (!owner.is_empty() || path.qself.is_some())
                    && library::is_method(&name)
                    && !args.is_empty() =>
            {
                if ["Vec", "Option", "Result"].contains(&&*owner) {
                    self.guess_inherent(&path.path);
                }
                let receiver = args.remove(0);
                return self.method(last, None, receiver, args, written);
            }
            ("array", "from_fn", [make]) => {
                self.guess_function(&path.path, quote!(::core::array::from_fn));
                let stated = array_in_turbofish(&path.path);
                return self.array_from_fn(make.clone(), written.or(stated.as_ref()));
            }
            ("Vec" | "VecDeque", "from" | "from_iter", [items]) => {
                let home = if owner == "Vec" { quote!(vec) } else { quote!(collections) };
                self.guess_function(&path.path, quote!(::std::#home::#module::#last));
                let items = Val::Iter(self.iterator(items.clone())?);
                let items = match (&args[0], &*name) {
                    (Val::Ref(..), "from") => self.iterator_method("cloned", items, Vec::new(), None)?,
                    _ => items,
                };
                let mut stated = path.path.clone();
                stated.segments =
                    path.path.segments.iter().take(path.path.segments.len() - 1).cloned().collect();
                stated
                    .segments
                    .last_mut()
                    .into_iter()
                    .for_each(|last| last.arguments = syn::PathArguments::None);
                return self.iterator_method("collect", items, Vec::new(), Some(&parse_quote!(#stated<_>)));
            }
            (_, "from", &[Val::Ssa(value)])
                if self.source.signature.floats.iter().any(|float| *float == owner)
                    && self.b.function.types.is_float(self.ty(value)) =>
            {
                return Ok(self.refloat(value, Kind::Float(Some(FloatType::Generic(owner.into())))));
            }
            (_, "from", [val]) if let Some(kind) = written::primitive(&owner) => {
                return self.widen(val.clone(), kind);
            }
            _ if !is_sibling
                && is_standard(&owner, &name)
                && let Some(val) = self.try_library(Shelf::Function, &name, &args)? =>
            {
                self.guess_function(&path.path, quote!(::core::#module::#last));
                return Ok(val);
            }
            _ if !is_variable(last) && !is_sibling => {
                let fields =
                    args.into_iter().enumerate().map(|(at, arg)| Ok((position(at), self.materialize(arg)?)));
                let fields = fields.collect::<Flow<_>>()?;
                return Ok(self.build_record(&path.path, fields, Syntax::Parentheses));
            }
            (.., [_, ..]) if is_type && !is_sibling && self.is_standard_method(&owner, &name) => {
                if owner == "f32" || owner == "f64" {
                    self.guess_function(&path.path, quote!(<::core::primitive::#module>::#last));
                }
                let mut receiver = args.remove(0);
                if FLOAT_ALIASES.contains(&&*owner) {
                    let (alias, ty) = (quote::format_ident!("{owner}"), self.types().unknown());
                    receiver = self.pin("receiver", receiver, false)?;
                    let given = [("number", self.referent(receiver.clone())?.0.borrowed(Mutability::Shared))];
                    self.native(parse_quote!(#runtime::scalar::<#alias>(number)), &given, ty)?;
                }
                if let Some(kind) = written::primitive(&owner) {
                    let ty = self.types().add(kind);
                    receiver = Val::Ssa(self.scalar(receiver, ty)?);
                }
                return self.method(last, None, receiver, args, written);
            }
            _ => {}
        }
        if let Some(val) = self.array_function(path, &mut args)? {
            return Ok(val);
        }
        if path.path.segments.len() == 2
            && let Some(val) = self.nested(&owner, &name, &args)?
        {
            return Ok(val);
        }
        let own_name = match self.env.self_ty.map(|ty| self.kind(ty)) {
            Some(Kind::Named(own)) if owner == "Self" => own.to_string(),
            _ => owner.clone(),
        };
        let is_beside = path.qself.is_none() && path.path.segments.len() == 1 + usize::from(is_type);
        if is_beside && let Some(val) = self.inline(&own_name, &name, None, &args)? {
            return Ok(val);
        }
        if is_array_name(&owner)
            && !self.source.scope.declares(&owner)
            && pullback_rules::dense::has(&name, pullback_rules::dense::Use::Makes)
            && args.iter().any(|arg| self.is_tainted(arg))
        {
            self.guess_inherent(&path.path);
        }
        let is_generic =
            self.source.signature.generics.iter().any(|generic| *generic == owner) || path.qself.is_some();
        let callee = if is_type {
            Callee::Associated { path: path.clone(), may_lack_rule: !is_generic }
        } else {
            Callee::Function(path.clone())
        };
        let ty = self.result_type(&Expr::Path(path.clone()));
        self.call_with_rule(callee, args, ty)
    }

    /// Whether `owner::name` is a method of floats or of a standard trait, called by its path.
    fn is_standard_method(&mut self, owner: &str, name: &str) -> bool {
        let ty = self.named_type(owner);
        let is_number =
            self.is_scalar(ty) || FLOAT_ALIASES.contains(&owner) || ["Float", "Ord"].contains(&owner);
        is_number && (method::is_arithmetic(name) || name == "total_cmp")
            || ["partial_cmp", "clone"].contains(&name)
    }
}

/// The `[T; N]` of `from_fn::<T, N, _>`.
fn array_in_turbofish(path: &syn::Path) -> Option<Type> {
    let syn::PathArguments::AngleBracketed(list) = &path.segments.last()?.arguments else { return None };
    let (item, len) = (list.args.get(0)?, list.args.get(1)?);
    syn::parse2(quote::quote!([#item; #len])).ok()
}
