//! What a path that is called is taken to name: a constructor, a part of `std`, a sibling, or a function with
//! a rule.

use super::inference::primitive;
use super::method::{MethodName, is_arithmetic};
use super::val::{Family, UNIT, Val};
use super::{Flow, Lowerer, position};
use crate::ir::{Callee, Constructor, Container, FloatFn, IntFn, Kind, Mutability, Operator, Syntax, Ty};
use crate::library;
use crate::library::Shelf;
use crate::names::is_variable;
use crate::resolve::{ItemKind, Namespace};
use crate::syntax::ids::path_without_id;
use crate::syntax::{is_among, is_array_name, last_name, mentions, owner_and_name, plain, single_name};
use proc_macro2::Ident;
use pullback_rules::dense::{self, Use};
use quote::{format_ident, quote};
use syn::{Expr, ExprPath, Type, parse_quote};

/// Names that are taken for aliases of a float in `Name::method`. Generated code checks the guess.
pub(super) const FLOAT_ALIASES: [&str; 6] = ["Real", "Scalar", "Num", "Fp", "F", "R"];

/// The module of `core` in which the library has a function of this name.
fn standard_module(owner: Option<&str>, name: &str) -> Option<&'static str> {
    let module = match name {
        _ if !library::holds(Shelf::Function, name) => return None,
        "swap" | "replace" | "take" => "mem",
        "black_box" => "hint",
        "identity" => "convert",
        "from_ref" | "from_mut" => "slice",
        "max_by" | "min_by" => "cmp",
        _ => "iter",
    };
    let is_plain_by_itself = ["black_box", "successors", "repeat_n", "repeat_with", "zip"].contains(&name);
    owner.map_or(is_plain_by_itself, |owner| owner == module).then_some(module)
}

fn is_type_name(owner: &str) -> bool {
    owner.starts_with(char::is_uppercase) || primitive(owner).is_some()
}

/// The last two names of `path`, which are the same for `<f64>::sin` as for `f64::sin`.
fn owner_of(path: &ExprPath) -> (Option<String>, String) {
    let (owner, name) = owner_and_name(&path.path);
    let bracketed = path.qself.as_ref().and_then(|qualified| single_name(&qualified.ty));
    (owner.or(bracketed.map(Ident::to_string)), name)
}

impl Lowerer<'_> {
    /// Whether the path is that of a type's or a trait's function.
    fn is_associated(&self, path: &ExprPath) -> bool {
        let seems_type = || owner_and_name(&path.path).0.is_some_and(|owner| is_type_name(&owner));
        path.qself.is_some() || self.is_owned_by_type(path).unwrap_or_else(seems_type)
    }

    pub(super) fn is_transparent_call(&self, path: &syn::Path) -> bool {
        match owner_and_name(path) {
            (None, name) => matches!(self.env.get(&name), Some(Val::Closure(_))),
            (Some(owner), name) => {
                owner == "mem" && name == "swap" || primitive(&owner).is_some() && is_arithmetic(&name)
            }
        }
    }

    /// What the name of a function says about its result.
    pub(super) fn result_type(&mut self, function: &Expr) -> Ty {
        let Expr::Path(function) = plain(function) else { return self.types().unknown() };
        match self.resolved(function) {
            Some((item, ItemKind::Function)) => {
                let is_generic = self.source.options.inlines && self.is_associated(function);
                let owner = is_generic.then(|| self.owner_type(function)).flatten();
                return self.declared_result_on(item, owner).unwrap_or_else(|| self.types().unknown());
            }
            Some((_, ItemKind::Variant | ItemKind::Struct { .. })) => {
                return self.infer().record(&function.path);
            }
            _ => {}
        }
        let (owner, name) = owner_and_name(&function.path);
        let owner = owner.as_deref();
        // A longer path may lead to another item of the same name.
        let is_beside = function.qself.is_none() && function.path.segments.len() <= 2;
        let sibling = self.source.scope.sibling(owner, &name).filter(|_| is_beside);
        // A constructor may give a builder.
        if let Some(syn::ReturnType::Type(_, result)) = sibling.map(|it| &it.signature.output)
            && owner.is_none_or(|owner| !mentions(result, |word| word == "Self" || word == owner))
        {
            return self.infer().written(result);
        }
        if owner == Some("Vec") && name == "with_capacity" {
            let runtime = self.source.runtime;
            self.guess_function(function, quote!(#runtime::std::vec::Vec::with_capacity));
        }
        if is_among("new default with_capacity with_hasher from from_iter", &name)
            && let Some(owner) = function.path.segments.iter().nth_back(1)
            && let Some(ty) =
                self.infer().collection_named(owner).or_else(|| self.aliased_collection(function))
        {
            return ty;
        }
        if name != "geomspace"
            && let Some(segment) = function.path.segments.iter().nth_back(1)
            && let Some(ty) = self.infer().named_array(segment)
        {
            let error = self.types().unknown();
            let may_fail = ["from_shape", "from_shape_vec"].contains(&&*name);
            return if may_fail { self.types().add(Kind::Result(ty, error)) } else { ty };
        }
        let item = self.types().unknown();
        let owner_ty = match owner {
            Some(owner) => self.infer().named(owner),
            None => self.types().add(Kind::Owned),
        };
        let kind = match (owner, &*name) {
            (Some("Vec"), "new" | "with_capacity" | "default") => Kind::Sequence(Container::Vec, item),
            (Some("VecDeque"), "new" | "with_capacity" | "default") => Kind::Sequence(Container::Any, item),
            (Some("iter"), "empty" | "once_with" | "chain") => Kind::Iterator,
            _ if standard_module(owner, &name) == Some("iter") => Kind::Iterator,
            (None, "Some") => Kind::Option(item),
            (_, "zero" | "one" | "default" | "epsilon" | "infinity" | "neg_infinity")
                if self.is_scalar(owner_ty) =>
            {
                return owner_ty;
            }
            (Some(owner), "from") if primitive(owner).is_some() => return owner_ty,
            (Some("Self"), "new") => return owner_ty,
            (_, "default") if is_beside && self.types().detail(owner_ty).is_some() => return owner_ty,
            (Some("Box" | "Rc" | "Arc" | "Default" | "Option"), _) => Kind::Unknown,
            (Some(owner), "new" | "default" | "with_capacity" | "empty")
                if owner.starts_with(char::is_uppercase) =>
            {
                Kind::Named(is_beside.then(|| owner.into()))
            }
            _ => Kind::Unknown,
        };
        self.types().add(kind)
    }

    pub(super) fn call_path(
        &mut self,
        path: &ExprPath,
        mut args: Vec<Val>,
        written: Option<&Type>,
    ) -> Flow<Val> {
        let resolved = self.resolved(path);
        let is_own = matches!(resolved, Some((_, ItemKind::Function)));
        if let Some((_, ItemKind::Variant | ItemKind::Struct { .. })) = resolved {
            return self.construct_by_call(path, &args);
        }
        args = self.coerced_arguments(|_| Vec::from_iter(resolved.as_ref().map(|(item, _)| *item)), args)?;
        if let Some(val) = self.inline_path(path, &args, written)? {
            return Ok(val);
        }
        if let Some(val) = self.object_method_by_path(path, &args)? {
            return Ok(val);
        }
        if let Some(val) = self.collect_by_path(path, &args)? {
            return Ok(val);
        }
        if !is_own && let Some(val) = self.dynamic_function(path, &args, written)? {
            return Ok(val);
        }
        if !is_own && let Some(val) = self.function_by_proxy(path, &args)? {
            return Ok(val);
        }
        if !is_own && let Some(val) = self.distribution(path, &args)? {
            return Ok(val);
        }
        if !is_own && let Some(val) = self.small_constructor(path, &args, written)? {
            return Ok(val);
        }
        if !is_own && let Some(val) = self.standard_function(path, &args, written)? {
            return Ok(val);
        }
        if !is_own && let Some(val) = self.array_function(path, &mut args)? {
            return Ok(val);
        }
        let (owner, name) = owner_and_name(&path.path);
        let owner = owner.as_deref();
        if path.path.segments.len() == 2
            && let Some(function) = owner
            && let Some(val) = self.nested(function, &name, &args)?
        {
            return Ok(val);
        }
        let is_type = self.is_associated(path);
        let own_name = match self.env.self_ty.map(|ty| self.kind(ty)) {
            Some(Kind::Named(Some(own))) if owner == Some("Self") => Some(own),
            _ => owner.map(Into::into),
        };
        let is_beside = path.qself.is_none() && path.path.segments.len() == 1 + usize::from(is_type);
        if is_beside && let Some(val) = self.inline(own_name.as_deref(), &name, None, &args)? {
            return Ok(val);
        }
        if owner.is_some_and(|owner| is_array_name(owner) && !self.source.scope.declares(owner))
            && !is_own
            && dense::has(&name, Use::Makes)
            && args.iter().any(|arg| self.is_tainted(arg))
        {
            self.guess_inherent(path);
        }
        let callee = self.callee_at(path);
        if !is_type {
            self.guess_resolved(path, &args);
        }
        let ty = self.result_type(&Expr::Path(path.clone()));
        self.call_with_rule(callee, args, ty)
    }

    /// How the rule of the function at `path` is found.
    pub(super) fn callee_at(&self, path: &ExprPath) -> Callee {
        if !self.is_associated(path) {
            return Callee::Function(path_without_id(path));
        }
        let (owner, _) = owner_and_name(&path.path);
        let generics = &self.source.signature.generics;
        let is_generic =
            path.qself.is_some() || owner.is_some_and(|owner| generics.iter().any(|it| *it == owner));
        // A trait's rule and the fallback would be two candidates.
        let is_of_trait = self.source.sight.is_some_and(|sight| {
            let mut owner = path.path.clone();
            owner.segments.pop();
            let ty = self.source.item(&owner, Namespace::Types).map(|(ty, _)| ty);
            let ty = ty.or_else(|| sight.own_associated_type(&owner));
            ty.is_some_and(|ty| sight.is_of_annotated_trait(ty, &last_name(&path.path)))
        });
        Callee::Associated { path: path_without_id(path), may_lack_rule: !is_generic && !is_of_trait }
    }

    /// How many arguments the function at `path` takes, if lowering has its own copy of it.
    pub(super) fn arity_of_standard(&mut self, path: &ExprPath) -> Option<usize> {
        let (owner, name) = owner_of(path);
        let owner = owner.as_deref();
        if let Some(operator) = Operator::of_method(&name) {
            return owner.map(|_| operator.arity());
        }
        if let Some(proxy) = self.proxy_at(path) {
            return Some(self.source.sight?.signature(proxy.item)?.inputs.len());
        }
        if let Some(function) = self.libm_function(path) {
            return Some(function.arity());
        }
        let is_conversion = ["Some", "Ok", "Err"].contains(&&*name)
            || name == "from" && owner.is_some_and(|owner| primitive(owner).is_some());
        if !is_conversion && !self.is_standard_method(owner, &name) {
            return None;
        }
        let of_floats = FloatFn::method(&name).map(|function| function.operands().len());
        let of_integers = IntFn::named(&name).map(IntFn::arity);
        Some(of_floats.or(of_integers).unwrap_or(if name.ends_with("_cmp") { 2 } else { 1 }))
    }

    /// An operator that is called by the name of its method.
    pub(super) fn operator_by_name(&mut self, operator: Operator, args: &[Val]) -> Flow<Val> {
        match operator {
            Operator::Neg => self.negate(args[0].clone()),
            Operator::Binary(op) => self.operate(op, args[0].clone(), args[1].clone()),
            Operator::Assign(op) => {
                let target = self.dereference(args[0].clone())?;
                self.compound_assign(op, target, args[1].clone())
            }
        }
    }

    /// The result of a constructor, or of a function that lowering has its own copy of.
    fn standard_function(
        &mut self,
        path: &ExprPath,
        args: &[Val],
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let Some(last) = path.path.segments.last().map(|last| &last.ident) else { return Ok(Some(UNIT)) };
        let (owner, name) = owner_of(path);
        let owner = owner.as_deref();
        let is_sibling = self.source.scope.has_function(owner, &name);
        let runtime = self.source.runtime;
        let word = |text: &str| Ident::new(text, last.span());
        let is_standard_type = match owner {
            Some(owner) => ["Vec", "VecDeque", "Option", "Result", "Iterator", "IntoIterator", "Rc", "Arc"]
                .contains(&owner),
            None => path.qself.is_some(),
        };
        Ok(Some(match (owner, &*name, args) {
            (None | Some("Option"), "Some", [payload]) => Val::variant(Family::Option, true, payload.clone()),
            (None | Some("Result"), "Ok" | "Err", [payload]) => {
                Val::variant(Family::Result, name == "Ok", payload.clone())
            }
            (_, "stop_gradient", [val]) if !is_sibling => {
                self.guess_function(path, quote!(#runtime::stop_gradient));
                let value = self.materialize(val.clone())?;
                Val::Ssa(self.native(
                    parse_quote!(#path(value)),
                    &[("value", Val::Ssa(value))],
                    self.ty(value),
                )?)
            }
            (None | Some("mem"), "drop", [val]) if self.is_tainted(val) && !is_sibling => {
                self.guess_function(path, quote!(::core::mem::drop));
                self.drop_value(val)?
            }
            // Its companion could not be imported, since the prelude has the name too.
            (None, "drop", [] | [_, _, ..]) if !is_sibling && args.iter().any(|arg| self.is_tainted(arg)) => {
                return self.refuse(
                    "the derivative cannot tell this `drop` from the \
                     prelude's; rename it, or write `self::drop`",
                );
            }
            (Some("Box"), "new", [items @ Val::Iter(iter)]) if !is_sibling => {
                self.guess_function(path, quote!(#runtime::std::boxed::Box::new));
                iter.notes().is_boxed.set(true);
                items.clone()
            }
            (Some(pointer @ ("Box" | "Rc" | "Arc")), "new", [val]) if !is_sibling => {
                let runtime = self.source.runtime;
                let known = match pointer {
                    "Box" => quote!(#runtime::std::boxed::Box::new),
                    "Rc" => quote!(#runtime::std::rc::Rc::new),
                    _ => quote!(#runtime::std::sync::Arc::new),
                };
                self.guess_function(path, known);
                let value = self.materialize(val.clone())?;
                let boxed = self.construct(Constructor::Boxed(quote!(#path)), &[value], Kind::Owned);
                if pointer != "Box" {
                    self.note_pointer(self.ty(boxed), Some(self.ty(value)));
                }
                Val::Ssa(boxed)
            }
            (Some(owner), ..)
                if let Some(operator) = Operator::of_method(&name)
                    && operator.arity() == args.len()
                    && (owner == operator.trait_name() || self.is_number(owner)) =>
            {
                let declared_in = word(&operator.trait_name());
                self.guess_function(path, quote!(::core::ops::#declared_in::#last));
                self.operator_by_name(operator, args)?
            }
            _ if let Some(function) = self.libm_function(path)
                && function.arity() == args.len() =>
            {
                self.call_libm(path, function, args)?
            }
            (.., [receiver, rest @ ..]) if is_standard_type && library::is_method(&name) => {
                if matches!(owner, Some("Vec" | "VecDeque" | "Option" | "Result")) {
                    self.guess_inherent(path);
                }
                if let (Some("Rc" | "Arc"), "clone", Some(ty)) =
                    (owner, &*name, self.type_of(receiver.behind_references()))
                {
                    self.note_pointer(ty, None);
                }
                self.method(MethodName::made_up(last), receiver.clone(), rest.to_vec(), written)?
            }
            (Some(owner), "sum" | "product", [items @ Val::Iter(_)])
                if path.qself.is_none() && !is_standard_type =>
            {
                let declared_in = word(if name == "sum" { "Sum" } else { "Product" });
                self.guess_function(path, quote!(::core::iter::#declared_in::#last));
                let mut total = path.path.clone();
                total.segments = path.path.segments.iter().take(total.segments.len() - 1).cloned().collect();
                let total: Type = parse_quote!(#total);
                let stated = if declared_in == owner { written } else { Some(&total) };
                self.iterator_method(&name, items.clone(), Vec::new(), stated)?
            }
            (Some("array"), "from_fn", [make]) => {
                self.guess_function(path, quote!(::core::array::from_fn));
                let stated = array_in_turbofish(&path.path);
                self.array_from_fn(make.clone(), written.or(stated.as_ref()))?
            }
            (Some(owner @ ("Vec" | "VecDeque")), "from" | "from_iter", [items]) => {
                let module = if owner == "Vec" { quote!(vec) } else { quote!(collections) };
                let owner = word(owner);
                let runtime = self.source.runtime;
                self.guess_function(path, quote!(#runtime::std::#module::#owner::#last));
                self.sequence_from(&path.path, items)?
            }
            (.., [source]) if !is_sibling && let Some(val) = self.conversion_function(path, source)? => val,
            _ if is_sibling => return Ok(None),
            _ if let Some(module) =
                standard_module(self.module_of_import(path).as_deref().or(owner), &name)
                && let Some(val) = self.try_library(Shelf::Function, &name, args)? =>
            {
                let module = word(module);
                self.guess_function(path, quote!(::core::#module::#last));
                val
            }
            _ if !is_variable(last) => self.construct_by_call(path, args)?,
            (.., [receiver, rest @ ..])
                if (owner.is_some_and(is_type_name) || path.qself.is_some())
                    && self.is_standard_method(owner, &name) =>
            {
                if let Some(float @ ("f32" | "f64")) = owner {
                    let float = word(float);
                    self.guess_function(path, quote!(<::core::primitive::#float>::#last));
                }
                let receiver = match owner {
                    Some(owner) => self.receiver_of_type(owner, receiver.clone())?,
                    None => receiver.clone(),
                };
                self.method(MethodName::made_up(last), receiver, rest.to_vec(), written)?
            }
            _ => return Ok(None),
        }))
    }

    fn construct_by_call(&mut self, path: &ExprPath, args: &[Val]) -> Flow<Val> {
        if let Some(bundle) = self.bundle_by_call(&path.path, args)? {
            return Ok(bundle);
        }
        let field = |(at, arg): (usize, &Val)| Ok((position(at), self.materialize(arg.clone())?));
        let fields = args.iter().enumerate().map(field).collect::<Flow<_>>()?;
        let ty = self.infer().record(&path.path);
        Ok(self.build_record(&path.path, ty, fields, Syntax::Parentheses))
    }

    fn drop_value(&mut self, val: &Val) -> Flow<Val> {
        // A type of the user's may have a destructor.
        if matches!(val, Val::Ssa(value) if !self.b.function.types.is_transparent(self.ty(*value))) {
            let ty = self.types().add(Kind::Tuple(Vec::new()));
            self.native(parse_quote!(::core::mem::drop(value)), &[("value", val.clone())], ty)?;
        }
        Ok(UNIT)
    }

    /// `Vec::from(source)` and its like, as a `collect`.
    fn sequence_from(&mut self, path: &syn::Path, source: &Val) -> Flow<Val> {
        let mut items = Val::Iter(self.iterator(source.clone())?);
        if matches!(source, Val::Ref(..)) && last_name(path) == "from" {
            items = self.iterator_method("cloned", items, Vec::new(), None)?;
        }
        let mut stated = path.clone();
        stated.segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
        if let Some(last) = stated.segments.last_mut() {
            last.arguments = syn::PathArguments::None;
        }
        self.iterator_method("collect", items, Vec::new(), Some(&parse_quote!(#stated<_>)))
    }

    /// The first argument of `owner::method`, as a number if `owner` is taken to be one.
    fn receiver_of_type(&mut self, owner: &str, mut receiver: Val) -> Flow<Val> {
        if FLOAT_ALIASES.contains(&owner) {
            let runtime = self.source.runtime;
            let alias = format_ident!("{owner}");
            let ty = self.types().unknown();
            receiver = self.pin("receiver", receiver, false)?;
            let given = [("number", self.referent(receiver.clone())?.0.borrowed(Mutability::Shared))];
            self.native(parse_quote!(#runtime::scalar::<#alias>(number)), &given, ty)?;
        }
        let Some(kind) = primitive(owner) else { return Ok(receiver) };
        let ty = self.types().add(kind);
        self.scalar(receiver, ty).map(Val::Ssa)
    }

    /// Whether `owner::name` is a method of floats or of a standard trait, called by its path.
    fn is_standard_method(&mut self, owner: Option<&str>, name: &str) -> bool {
        if is_arithmetic(name) && owner.is_some_and(|owner| self.source.signature.may_declare(owner, name)) {
            return false;
        }
        let is_number = owner.is_some_and(|owner| {
            self.is_number(owner) || FLOAT_ALIASES.contains(&owner) || ["Float", "Ord"].contains(&owner)
        });
        is_number && (is_arithmetic(name) || ["total_cmp", "to_bits"].contains(&name))
            || ["partial_cmp", "clone"].contains(&name)
    }

    /// The module of `std` that the function at `path` has been imported from.
    fn module_of_import(&self, path: &ExprPath) -> Option<String> {
        let sight = self.source.sight.filter(|_| library::holds(Shelf::Function, &last_name(&path.path)))?;
        let crate::resolve::Meaning::Foreign(names) = sight.meaning(&path.path, Namespace::Values) else {
            return None;
        };
        matches!(&*names[0], "std" | "core").then(|| names.get(1).cloned())?
    }

    fn is_number(&mut self, type_name: &str) -> bool {
        let ty = self.infer().named(type_name);
        self.is_scalar(ty)
    }
}

/// The `[T; N]` of `from_fn::<T, N, _>`.
fn array_in_turbofish(path: &syn::Path) -> Option<Type> {
    let syn::PathArguments::AngleBracketed(list) = &path.segments.last()?.arguments else { return None };
    let item = list.args.get(0)?;
    let len = list.args.get(1)?;
    syn::parse2(quote::quote!([#item; #len])).ok()
}
