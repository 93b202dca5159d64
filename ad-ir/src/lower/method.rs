//! Method calls: what the receiver is known or presumed to be decides what they mean.

use super::constant::Licence;
use super::*;
use crate::library::Shelf;
use quote::format_ident;
use syn::parse_quote;

/// Methods that only measure or compare. Generated code checks that the result is discrete.
pub(super) const OBSERVERS: [&str; 27] = [
    "nrows",
    "ncols",
    "ndim",
    "dim",
    "raw_dim",
    "len_of",
    "shape_generic",
    "is_square",
    "imax",
    "imin",
    "iamax",
    "iamin",
    "partial_cmp",
    "total_cmp",
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "contains",
    "partition_point",
    "binary_search_by",
    "is_sorted",
    "is_sorted_by",
    "starts_with",
    "capacity",
];

/// Methods of sequences that are often a user's own too. The runtime has rules for the standard
/// ones, so on a type that is not known they are calls like any other.
pub const CONTESTED: [&str; 8] = ["push", "pop", "remove", "insert", "clear", "fill", "swap", "get"];

/// What only an `Option` or a `Result` is likely to have, and which of them if it is only one.
fn variant_hint(name: &str, args: &[Val]) -> Option<Option<Family>> {
    let takes_error = || matches!(args.first(), Some(Val::Closure(f)) if !f.syntax.inputs.is_empty());
    Some(match name {
        "is_some" | "is_none" | "is_some_and" | "is_none_or" | "ok_or" | "ok_or_else" | "filter" | "zip"
        | "copied" | "cloned" | "as_ref" | "as_mut" | "as_deref" => Some(Family::Option),
        "is_ok" | "is_err" | "is_ok_and" | "map_err" | "ok" | "err" => Some(Family::Result),
        "unwrap_or_else" | "map_or_else" | "or_else" => {
            Some(if takes_error() { Family::Result } else { Family::Option })
        }
        "unwrap" | "expect" | "unwrap_or" | "unwrap_or_default" | "map_or" | "and_then" | "or" => None,
        _ => return None,
    })
}

fn is_only_for_iterators(name: &str) -> bool {
    const NAMES: &str = "sum product collect fold for_each enumerate rev skip step_by chain take_while skip_while filter_map flat_map scan map_while unzip";
    NAMES.split(' ').any(|known| known == name)
}

/// The operator that the method `name` of `std::ops` stands for.
pub(super) fn operator(name: &str) -> Option<Binary> {
    [Binary::Add, Binary::Sub, Binary::Mul, Binary::Div, Binary::Rem].into_iter().find(|op| op.name() == name)
}

pub(super) fn is_arithmetic(name: &str) -> bool {
    FloatFn::method(name).is_some()
        || Predicate::named(name).is_some()
        || IntFn::named(name).is_some()
        || name == "sin_cos"
}

impl Lowerer<'_> {
    pub(super) fn method_call(
        &mut self,
        call: &syn::ExprMethodCall,
        written: Option<&syn::Type>,
    ) -> Flow<Val> {
        if let Expr::MethodCall(conversion) = plain(&call.receiver)
            && conversion.method == "try_into"
            && (call.method == "unwrap" || call.method == "expect")
            && !self.is_constant(&conversion.receiver)
        {
            return self.slice_as_array(conversion, written);
        }
        if let Some(result) = self.parallel(call, written)? {
            return Ok(result);
        }
        if let Some(result) = self.zip_chain(call)? {
            return Ok(result);
        }
        let name = call.method.to_string();
        // ndarray's `as_slice` gives an `Option`, and ours panics where that is `None`.
        if let ("unwrap" | "expect", Expr::MethodCall(inner)) = (&*name, plain(&call.receiver))
            && (inner.method == "as_slice" || inner.method == "as_slice_mut")
        {
            return self.method_call(inner, None);
        }
        match &*name {
            "into_iter" => self.note_iterated(&call.receiver),
            "zip" => call.args.iter().for_each(|other| self.note_iterated(other)),
            _ => {}
        }
        let is_iterated = std::mem::take(&mut self.is_iterated) || is_only_for_iterators(&name);
        self.is_iterated = is_iterated
            && name != "into_iter"
            && !library::holds(Shelf::View, &name)
            && matches!(plain(&call.receiver), Expr::MethodCall(inner) if library::is_lazy(&inner.method.to_string()));
        let receiver = self.receiver(&call.receiver);
        self.is_iterated = false;
        let mut receiver = receiver?;
        // A constant of unknown type is an iterator if the chain goes on as only an iterator's can.
        if is_iterated
            && [Shelf::Adaptor, Shelf::Consumer]
                .into_iter()
                .any(|shelf| library::find(shelf, &name, call.args.len() + 1).is_some())
            && !self.is_tainted(&receiver)
            && self.type_of(&receiver).is_some()
            && (name == "map" || name == "filter" || name == "zip" || is_only_for_iterators(&name))
            && matches!(self.kind_of(&receiver), Kind::Unknown | Kind::Owned | Kind::Named(_))
            && !self.is_array(&receiver)
            && call.args.iter().any(|arg| !self.is_constant(arg))
        {
            receiver = self.pin("items", receiver, true)?;
            self.runtime_call(
                "expect_iterator",
                &[receiver.clone().borrowed(Mutability::Shared)],
                Kind::Unknown,
            )?;
            receiver = Val::Iter(self.iterator(receiver)?);
        }
        // A number is read before the arguments run, and they may change it.
        if matches!(receiver, Val::Place(_)) && is_arithmetic(&call.method.to_string()) {
            let is_reference = matches!(self.kind_of(&receiver), Kind::Ref(_));
            receiver = match self.known_scalar(&receiver)?.map(Val::Ssa) {
                Some(number) if is_reference => number.borrowed(Mutability::Shared),
                number => number.unwrap_or(receiver),
            };
        }
        let mut args = self.arguments_after(&mut receiver, call)?;
        // Here a name with a capital is a constructor, and no constant.
        if let (true, Some(Expr::Path(path)), Some(last)) =
            (name.starts_with("map") || name == "and_then", call.args.last(), args.last_mut())
            && !last.is_callable()
            && path.path.get_ident().is_none_or(|name| self.env.get(&name.to_string()).is_none())
            && (name != "map_or" || call.args.len() == 2)
        {
            *last = Val::Function(Rc::new(path.clone()));
        }
        if let ("into", [], Some(syn::Type::Path(to))) = (&*name, &args[..], written)
            && self.is_tainted(&receiver)
            && written::primitive(&last_name(&to.path)).is_none()
            && to.path.segments.last().is_some_and(|last| {
                let name = last.ident.to_string();
                (last.arguments.is_none() || is_array_name(&name) || name == "Complex")
                    && !call::FLOAT_ALIASES.contains(&&*name)
            })
        {
            self.at(call.method.span());
            let (source, mut to) = (self.read(receiver)?, to.clone());
            for segment in &mut to.path.segments {
                if let syn::PathArguments::AngleBracketed(list) = &mut segment.arguments {
                    list.colon2_token.get_or_insert_default();
                }
            }
            return self.apply(
                Val::Function(Rc::new(syn::parse_quote_spanned!(call.method.span()=> #to::from))),
                vec![source],
            );
        }
        self.at(call.method.span());
        self.method(&call.method, call.turbofish.as_ref(), receiver, args, written)
    }

    /// The arguments of `call`. If they change the receiver, it is one that is copied before they run.
    fn arguments_after(&mut self, receiver: &mut Val, call: &syn::ExprMethodCall) -> Flow<Vec<Val>> {
        let (Val::Place(place), false) = (self.referent(receiver.clone())?.0, call.args.is_empty()) else {
            return self.arguments(&call.args);
        };
        let mark = self.b.mark();
        self.pending_receivers.push(place.clone());
        let args = self.arguments(&call.args);
        self.pending_receivers.pop();
        let (args, ops, mut is_changed) = (args?, self.b.current().ops.split_off(mark.1), false);
        ops.iter().for_each(|op| {
            op.walk(&mut |op| {
                let changes = !matches!(op.kind, OpKind::Load(_) | OpKind::Unpack(..) | OpKind::Opaque(_));
                is_changed |=
                    changes && op.written(&self.b.function).any(|written| !written.is_apart_from(&place));
            })
        });
        if !is_changed {
            self.b.current().ops.extend(ops);
            return Ok(args);
        }
        *receiver = self.read_as(Val::Place(place), Read::Duplicate)?;
        self.arguments(&call.args)
    }

    /// `slice.try_into().unwrap()`.
    fn slice_as_array(&mut self, call: &syn::ExprMethodCall, written: Option<&syn::Type>) -> Flow<Val> {
        let source = self.expr(&call.receiver, None)?;
        let source = self.pin("source", source, true)?;
        self.at(call.method.span());
        let (array, is_borrowed) = match written {
            Some(syn::Type::Reference(to)) if to.mutability.is_none() => (Some(&*to.elem), true),
            _ => (written, false),
        };
        let source = self.referent(source)?.0.borrowed(Mutability::Shared);
        let make = self.part_of_library("cloner", std::slice::from_ref(&source))?;
        let array = self.array_from_fn(make, array)?;
        let array = self.pin("array", array, false)?;
        self.part_of_library("same_length", &[source, array.clone().borrowed(Mutability::Shared)])?;
        if is_borrowed { Ok(array.borrowed(Mutability::Shared)) } else { self.read(array) }
    }

    pub(super) fn method(
        &mut self,
        method: &syn::Ident,
        turbofish: Option<&syn::AngleBracketedGenericArguments>,
        receiver: Val,
        args: Vec<Val>,
        written: Option<&syn::Type>,
    ) -> Flow<Val> {
        let name = &*method.to_string();
        let receiver = self.pin("temporary", receiver, true)?;
        let (target, through) = self.referent(receiver.clone())?;
        let kind = self.kind_of(&target);
        let stated = turbofish.and_then(|list| crate::syntax::type_arguments(list).next()).or(written);
        let is_own = matches!(&kind, Kind::Named(owner) if self.source.scope.has_method(owner, name));
        let is_for_bools = match (name, &args[..]) {
            ("then", [Val::Closure(make)]) => make.syntax.inputs.is_empty(),
            _ => name == "then_some" && args.len() == 1,
        };
        if is_for_bools && matches!(kind, Kind::Unknown | Kind::Owned) && self.is_tainted(&args[0]) {
            let holds = Val::Ssa(self.scalar(target, Ty::BOOL)?);
            return self.part_of_library(name, &[holds, args[0].clone()]);
        }
        let may_be_array = matches!(kind, Kind::Unknown | Kind::Owned | Kind::Sequence(Container::Any, _));
        if may_be_array
            && matches!(target, Val::Place(_) | Val::View(_))
            && !self.env.in_library
            && let Some(val) = self.view_method(method, turbofish, &target, &args, written)?
        {
            self.guess_view(method, (&target, through));
            return Ok(val);
        }
        let is_for_iterators = library::holds(Shelf::Adaptor, name)
            || library::holds(Shelf::Consumer, name)
            || ["sum", "product", "collect", "partition", "unzip"].contains(&name);
        let is_iterator = match (&target, &kind) {
            (Val::Iter(_), _) => true,
            (Val::Range(_), _) => is_for_iterators && name != "clone",
            (_, Kind::Iterator) => is_for_iterators && args.iter().any(|arg| self.is_tainted(arg)),
            _ => name == "into_iter" && args.is_empty(),
        };
        if is_iterator {
            self.guess_iterator(method, &target);
            let only_looks =
                ["next", "next_back", "nth", "peek", "remainder", "clone", "len", "by_ref"].contains(&name);
            let it = if matches!(target, Val::Iter(_)) && only_looks { target } else { receiver };
            let it = Val::Iter(self.iterator(it)?);
            let listed: Vec<_> = turbofish.into_iter().flat_map(crate::syntax::type_arguments).collect();
            let pair: Option<syn::Type> = match (name, &listed[..]) {
                ("partition", [half, _]) => Some(parse_quote!((#half, #half))),
                ("unzip", [_, _, left, right]) => Some(parse_quote!((#left, #right))),
                _ => None,
            };
            let stated = pair.as_ref().or(stated);
            return self.iterator_method(name, it, args, stated);
        }
        if let Kind::Named(owner) = &kind {
            let reference = target.clone().borrowed(through.unwrap_or(Mutability::Unique));
            if let Some(val) = self.inline(owner, name, Some(reference), &args)? {
                self.guess_inlined(method, (&target, through), owner);
                return Ok(val);
            }
        }
        if let Some(val) = self.closure_method(name, &target, &args)? {
            self.guess_standard(method, (&target, through));
            return Ok(val);
        }
        // These are called as they are written, whichever method they are.
        let is_native = OBSERVERS.contains(&name)
            || name == "shape"
            || !self.type_of(&target).is_some_and(|ty| self.is_scalar(ty))
                && Predicate::named(name).is_some()
            || matches!(kind, Kind::Unknown | Kind::Owned) && ["len", "is_empty"].contains(&name);
        if !is_own && let Some(val) = self.standard_method(method, &target, &args)? {
            if !is_native {
                self.guess_standard(method, (&target, through));
            }
            return Ok(val);
        }
        if self.is_tainted(&target) || args.iter().any(|arg| self.is_tainted(arg)) {
            self.guess_ruled(method, (&target, through));
        }
        self.method_with_rule(method, turbofish, target, through, args)
    }

    fn standard_method(&mut self, method: &syn::Ident, target: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let (name, kind) = (&*method.to_string(), self.kind_of(target));
        let with = |receiver: Val| [&[receiver], args].concat();
        let is_unknown = matches!(kind, Kind::Unknown | Kind::Owned) && self.type_of(target).is_some();
        let is_sequence = matches!(kind, Kind::Sequence(..));
        let is_involved = self.is_tainted(target) || args.iter().any(|arg| self.is_tainted(arg));
        let (shared, unique) =
            (target.clone().borrowed(Mutability::Shared), target.clone().borrowed(Mutability::Unique));

        if name == "capacity" && is_sequence && is_involved {
            return self.refuse(
                "the derivative gives its sequences other capacities; keep the limit in a variable of its own",
            );
        }
        if OBSERVERS.contains(&name)
            || name == "shape" && self.is_array(target)
            || Predicate::named(name).is_some() && self.known_scalar(target)?.is_none()
        {
            let runtime = self.source.runtime;

            let call = |args| syn::parse_quote_spanned!(method.span()=> #runtime::discrete((*__receiver).#method(#args)));
            return self.observe(shared, args, call).map(|value| Some(Val::Ssa(value)));
        }
        if let Some(value) = self.known_scalar(target)? {
            return self.scalar_method(name, value, args);
        }
        match (name, args) {
            ("clone", []) if !matches!(kind, Kind::Sequence(Container::Slice, _)) => {
                let how = if matches!(target, Val::Place(_)) { Read::Clone } else { Read::Duplicate };
                let target = self.with_own_state(target)?;
                return self.read_as(target, how).map(Some);
            }
            ("clone_from", [source]) => {
                let (source, _) = self.referent(source.clone())?;
                let copy = self.read_as(source, Read::Clone)?;
                return self.assign(target.clone(), copy).map(|()| Some(UNIT));
            }
            ("to_owned", []) if matches!(kind, Kind::Sequence(Container::Slice, _)) => {
                return self.try_library(Shelf::View, "to_vec", &[shared]);
            }
            ("to_owned", []) => {
                let may_be_view = is_unknown || matches!(kind, Kind::Sequence(Container::Any, _));
                return self
                    .read_as(target.clone(), if may_be_view { Read::ToOwned } else { Read::Clone })
                    .map(Some);
            }
            ("as_slice" | "as_mut_slice" | "as_slice_mut", [])
                if is_unknown && is_involved || matches!(kind, Kind::Sequence(Container::Any, _)) =>
            {
                let access = if name == "as_slice" { Mutability::Shared } else { Mutability::Unique };
                return self.run_of(target.clone(), access).map(Some);
            }
            ("to_polar", []) if is_involved => {
                let part = |this: &mut Self, name| {
                    this.method(&syn::Ident::new(name, method.span()), None, shared.clone(), Vec::new(), None)
                };
                return Ok(Some(Val::Tuple(vec![part(self, "norm")?, part(self, "arg")?])));
            }
            ("into_boxed_slice", []) => {
                return self
                    .reboxed(target.clone(), quote::quote!(::std::vec::Vec::into_boxed_slice))
                    .map(Some);
            }
            ("into_vec", []) if is_sequence => {
                return self.reboxed(target.clone(), quote::quote!(<[_]>::into_vec)).map(Some);
            }
            ("len", []) if is_sequence => return self.len(shared).map(|len| Some(Val::Ssa(len))),
            ("len", []) if is_unknown => {
                let place = self.in_memory(target.clone())?;
                return Ok(Some(Val::Ssa(self.b.compute(
                    OpKind::Query(Query::OwnLen),
                    &[],
                    &[&place],
                    Ty::USIZE,
                ))));
            }
            ("sin_cos", []) if is_unknown => {
                let ty = self.types().add(Kind::Float(None));
                let value = self.scalar(target.clone(), ty)?;
                return self.scalar_method(name, value, args);
            }
            ("map", [f]) if is_sequence || is_unknown => {
                return self.map_in_place(target.clone(), f.clone()).map(Some);
            }
            ("is_empty", []) if is_unknown => {
                let runtime = self.source.runtime;
                let is_empty =
                    self.observe(shared, args, |_| parse_quote!(#runtime::discrete(__receiver.is_empty())))?;
                return Ok(Some(Val::Ssa(is_empty)));
            }
            ("sort_by" | "sort_unstable_by" | "sort_by_key" | "sort_unstable_by_key", [_]) => {
                let runtime = self.source.runtime;
                let is_stable = !name.contains("unstable");
                let swaps = format_ident!("swaps_{}", if name.ends_with("key") { "by_key" } else { "by" });
                let swaps = self.observe(
                    shared,
                    args,
                    |order| parse_quote!(#runtime::#swaps(&__receiver[..], #is_stable, #order)),
                )?;
                let ty = self.ty(swaps);
                self.types().presume(ty, Kind::Sequence(Container::Vec, Ty::USIZE));
                return self.part_of_library("permute", &[unique, Val::Ssa(swaps)]).map(Some);
            }
            _ => {}
        }
        let is_variant =
            matches!(target, Val::Variant(_)) || matches!(kind, Kind::Option(_) | Kind::Result(..));
        if matches!((name, args), ("take", []) | ("replace" | "get_or_insert" | "get_or_insert_with", [_]))
            && (is_variant || is_unknown && is_involved)
        {
            return self.part_of_library(name, &with(unique)).map(Some);
        }
        // `Type::new` is taken to return a `Type`, but may return an `Option` of one.
        let may_be_variant = is_unknown
            || matches!(kind, Kind::Named(_)) && !["filter", "zip", "as_ref", "as_mut", "or"].contains(&name);
        let hint = variant_hint(name, args).filter(|_| may_be_variant && is_involved);
        if (is_variant || hint.is_some()) && library::holds(Shelf::Variant, name) {
            let rebuilds = name == "or";
            let family = hint
                .flatten()
                .or_else(|| self.returned_family().or(Some(Family::Option)).filter(|_| rebuilds));
            let variant = Val::Variant(self.as_variant(target.clone(), family)?);
            return self.try_library(Shelf::Variant, name, &with(variant));
        }
        let is_presumed =
            is_unknown && (is_involved || name.ends_with("_mut")) || name == "iter" || name == "iter_mut";
        // Those rules are not for slices, which a reference or a closure's parameter may be.
        let is_call = match target {
            Val::Place(place)
                if is_unknown && CONTESTED.contains(&name) && !matches!(args, [Val::Range(_)]) =>
            {
                let may_be_slice = matches!(self.b.function.vars[place.root].storage, Storage::Callback)
                    || kind != Kind::Owned
                        && !matches!(place.path.last(), Some(Step::Field(syn::Member::Named(_))))
                        && (name == "get" || !self.b.function.vars[place.root].mutable);
                !may_be_slice
            }
            _ => false,
        };
        if is_call
            || !(is_sequence || is_presumed)
            || self.is_array(target) && pullback_rules::dense::is_method(name)
        {
            return Ok(None);
        }
        match (name.strip_suffix("_mut"), library::holds(Shelf::Edit, name)) {
            (_, true) => self.try_library(Shelf::Edit, name, &with(unique)),
            (Some(view), _) if view != "as" => self.try_library(Shelf::View, view, &with(unique)),
            _ => self.try_library(
                Shelf::View,
                name,
                &with(if name.contains("_mut") { unique } else { shared }),
            ),
        }
    }

    /// Runs the expression that `call` makes of the arguments, which may read derivatives but not keep them.
    fn observe(
        &mut self,
        receiver: Val,
        args: &[Val],
        call: impl FnOnce(proc_macro2::TokenStream) -> Expr,
    ) -> Flow<Value> {
        let closure = |arg: &Val| if let Val::Closure(closure) = arg { Some(closure.clone()) } else { None };
        let mut env = args.iter().find_map(closure).map_or_else(Env::default, |closure| closure.env.clone());
        env.bind("__receiver", receiver);
        let mut tokens = proc_macro2::TokenStream::new();
        for (at, arg) in args.iter().enumerate() {
            let name = format_ident!("__argument{at}");
            env.bind(&name, arg.clone());
            // A closure stays in the call, which is where its parameters get their types.
            tokens.extend(closure(arg).map_or(quote::quote!(#name,), |closure| {
                let syntax = &closure.syntax;
                quote::quote!(#syntax,)
            }));
        }
        let expr = call(tokens);
        self.within(env, |this| {
            for closure in args.iter().filter_map(closure) {
                this.expect_no_stores(&Expr::Closure(closure.syntax.clone()))?;
            }
            this.opaque(&expr, None, Licence::Reading)
        })
    }

    fn scalar_method(&mut self, name: &str, value: Value, args: &[Val]) -> Flow<Option<Val>> {
        let ty = self.ty(value);
        let prim = |this: &mut Self, prim: Prim, args: &[Value], ty| Val::Ssa(this.b.prim(prim, args, ty));

        Ok(Some(match (self.kind(ty), name, args) {
            (_, "clone" | "to_owned", []) => Val::Ssa(value),
            (_, "into", []) => self.widen(Val::Ssa(value), Kind::Owned)?,
            (Kind::Bool, "then" | "then_some", [_]) => {
                self.part_of_library(name, &[Val::Ssa(value), args[0].clone()])?
            }
            (_, _, [right]) if let Some(op) = operator(name) => {
                self.operate(op, Val::Ssa(value), right.clone())?
            }
            (Kind::Float(_), "to_f32", []) => self.refloat(value, Kind::F32),
            (Kind::Float(_), "to_f64", []) => self.refloat(value, Kind::F64),
            (Kind::Float(_), "sin_cos", []) => Val::Tuple(
                [FloatFn::Sin, FloatFn::Cos].map(|part| prim(self, Prim::Float(part), &[value], ty)).into(),
            ),
            (Kind::Float(_), _, []) if let Some(predicate) = Predicate::named(name) => {
                prim(self, Prim::Test(predicate), &[value], Ty::BOOL)
            }
            (Kind::Float(_), ..)
                if let Some(rule) =
                    FloatFn::method(name).filter(|rule| rule.operands().len() == args.len() + 1) =>
            {
                let mut operands = vec![value];
                for (at, arg) in args.iter().enumerate() {
                    let ty =
                        if rule.operands()[at + 1].is_integer { self.types().add(Kind::I32) } else { ty };
                    operands.push(self.scalar(arg.clone(), ty)?);
                }
                let result = prim(self, Prim::Float(rule), &operands, ty);
                self.b.last().traps = rule == FloatFn::Clamp;
                result
            }
            (Kind::Float(_), ..)
                if name.starts_with("to_") && name.ends_with('s') && self.is_tainted(&Val::Ssa(value)) =>
            {
                return self.refuse(format!("the derivative would be lost in `{name}`; call it on `stop_gradient(..)` if that is meant"));
            }
            (Kind::Int(_), ..)
                if let Some(function) = IntFn::named(name)
                    && function.arity() == args.len() + 1 =>
            {
                let mut operands = vec![value];
                for arg in args {
                    operands.push(self.scalar(arg.clone(), ty)?);
                }
                let result = prim(self, Prim::Int(function), &operands, ty);
                self.b.last().traps = function.may_panic();
                result
            }
            _ => return Ok(None),
        }))
    }

    /// A conversion between floats by `num_traits`, which gives an `Option` but cannot fail.
    pub(super) fn refloat(&mut self, value: Value, to: Kind) -> Val {
        let ty = self.types().add(to);
        Val::variant(Family::Option, true, Val::Ssa(self.b.prim(Prim::Refloat, &[value], ty)))
    }

    /// `From` or `Into`, which generated code allows only between primitives.
    pub(super) fn widen(&mut self, val: Val, to: Kind) -> Flow<Val> {
        let (value, ty) = (self.materialize(val)?, self.types().add(to));
        Ok(Val::Ssa(self.b.prim(Prim::Widen, &[value], ty)))
    }
}
