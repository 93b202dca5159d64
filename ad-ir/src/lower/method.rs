//! Method calls: what the receiver is known or presumed to be decides what they mean.

use super::expr::Demand;
use super::guess::Receiver;
use super::inference::primitive;
use super::path::FLOAT_ALIASES;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::ir::{Binary, Container, FloatFn, IntFn, Kind, Mutability, OpKind, Operator, Predicate, Read, Ty};
use crate::library;
use crate::library::Shelf;
use crate::syntax::{NodeId, bare, is_array_name, last_name, plain, type_arguments};
use std::rc::Rc;
use syn::{Expr, parse_quote};

/// Methods that only measure or compare. Generated code checks that the result is discrete.
pub(super) const OBSERVERS: [&str; 31] = [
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
    "ends_with",
    "binary_search",
    "binary_search_by_key",
    "is_sorted_by_key",
    "capacity",
];

fn is_only_for_iterators(name: &str) -> bool {
    const NAMES: &str = "sum product collect fold for_each enumerate rev skip step_by chain \
         take_while skip_while filter_map flat_map scan map_while unzip";
    NAMES.split(' ').any(|known| known == name)
}

fn is_constructor(path: &syn::Path) -> bool {
    let name = last_name(path);
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

/// The operator that the method `name` of `std::ops` stands for.
pub(super) fn operator(name: &str) -> Option<Binary> {
    if let Operator::Binary(op) = Operator::of_method(name)? { Some(op) } else { None }
}

pub(super) fn is_arithmetic(name: &str) -> bool {
    FloatFn::method(name).is_some()
        || Predicate::named(name).is_some()
        || IntFn::named(name).is_some()
        || name == "sin_cos"
}

/// The part of a method call between its receiver and its arguments.
#[derive(Clone, Copy)]
pub(super) struct MethodName<'a> {
    pub ident: &'a syn::Ident,
    pub turbofish: Option<&'a syn::AngleBracketedGenericArguments>,
    /// That of the call, if the user wrote it as one.
    pub node: Option<NodeId>,
    pub demand: Demand,
}

impl<'a> MethodName<'a> {
    pub fn of(call: &'a syn::ExprMethodCall, demand: Demand) -> Self {
        Self {
            ident: &call.method,
            turbofish: call.turbofish.as_ref(),
            node: NodeId::of(&call.attrs),
            demand,
        }
    }

    pub fn made_up(ident: &'a syn::Ident) -> Self {
        Self { ident, turbofish: None, node: None, demand: Demand::Any }
    }
}

impl std::fmt::Display for MethodName<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.ident.fmt(formatter)
    }
}

impl Lowerer<'_> {
    pub(super) fn method_call(
        &mut self,
        call: &syn::ExprMethodCall,
        written: Option<&syn::Type>,
        demand: Demand,
    ) -> Flow<Val> {
        if let Expr::MethodCall(conversion) = plain(&call.receiver)
            && conversion.method == "try_into"
            && (call.method == "unwrap" || call.method == "expect")
            && !self.is_constant(&conversion.receiver)
            && written.is_some_and(|written| self.may_be_array(written))
        {
            return self.slice_as_array(conversion, written);
        }
        if let Some(result) = self.parallel(call, written)? {
            return Ok(result);
        }
        if let Some(result) = self.disjoint_elements(call)? {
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
            return self.method_call(inner, None, Demand::Any);
        }
        let is_iterated = demand == Demand::Iterator || is_only_for_iterators(&name);
        let follows_lazy = match plain(&call.receiver) {
            Expr::MethodCall(inner) => library::is_lazy(&inner.method.to_string()),
            _ => false,
        };
        let of_receiver = match &*name {
            "into_iter" => Demand::IntoIterator,
            _ if is_iterated && follows_lazy && !library::holds(Shelf::View, &name) => Demand::Iterator,
            _ => Demand::Any,
        };
        let mut receiver = self.receiver(&call.receiver, of_receiver)?;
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
            && !self.source.has_own_method(&self.kind_of(&receiver), &name)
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
        self.expect_of_method(call, &receiver);
        self.expect_error(call, written);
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
        if name == "into"
            && let Some(pointer) = self.object_into(&receiver, written)
        {
            return pointer;
        }
        if let ("into", [], Some(syn::Type::Path(to))) = (&*name, &args[..], written)
            && self.is_tainted(&receiver)
            && self.source.signature.bounds.conversions().next().is_none()
            && primitive(&last_name(&to.path)).is_none()
            && to.path.segments.last().is_some_and(|last| {
                let name = last.ident.to_string();
                (last.arguments.is_none() || is_array_name(&name) || name == "Complex")
                    && !FLOAT_ALIASES.contains(&&*name)
            })
        {
            self.at(call.method.span());
            let source = self.read(receiver)?;
            let mut to = to.clone();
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
        self.method(MethodName::of(call, demand), receiver, args, written)
    }

    /// The arguments of `call`. If they change the receiver, it is one that is copied before they run.
    fn arguments_after(&mut self, receiver: &mut Val, call: &syn::ExprMethodCall) -> Flow<Vec<Val>> {
        let (Val::Place(place), false) = (self.referent(receiver.clone())?.0, call.args.is_empty()) else {
            return self.method_arguments(call);
        };
        let mark = self.b.mark();
        self.enclosing.receivers.push(place.clone());
        let args = self.method_arguments(call);
        self.enclosing.receivers.pop();
        let args = args?;
        let ops = self.b.current().ops.split_off(mark.1);
        let mut is_changed = false;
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
        self.method_arguments(call)
    }

    fn method_arguments(&mut self, call: &syn::ExprMethodCall) -> Flow<Vec<Val>> {
        match call.args.first().map(plain) {
            Some(other @ Expr::MethodCall(_)) if call.method == "zip" && call.args.len() == 1 => {
                let other = self.receiver(other, Demand::IntoIterator)?;
                Ok(vec![self.read(other)?])
            }
            // Nothing would say what a generic constructor takes, if it were a value of its own.
            Some(Expr::Path(path))
                if call.method == "map" && call.args.len() == 1 && is_constructor(&path.path) =>
            {
                Ok(vec![Val::Function(Rc::new(path.clone()))])
            }
            _ => self.arguments(&call.args),
        }
    }

    /// A method of what exists only in lowering, or one that is found by way of the crate's `impl`s of `std`'s traits.
    fn method_of_borrows(
        &mut self,
        method: MethodName,
        receiver @ (target, _): Receiver,
        args: &[Val],
        written: Option<&syn::Type>,
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        match (target, name, args) {
            (Val::Bundle(bundle), "clone", []) => self.expect_derived_clone(bundle)?,
            (Val::Tuple(parts), "map", [f]) => return self.map_borrows(parts, f).map(Some),
            _ => {}
        }
        if let Some(val) = self.interval_method(name, target, args)? {
            return Ok(Some(val));
        }
        if let Some(val) = self.inseparable_method(method, receiver, args, written)? {
            return Ok(Some(val));
        }
        if let Some(val) = self.method_of_own_iterator(method, receiver, args, written)? {
            return Ok(Some(val));
        }
        if let Some(val) = self.method_behind_deref(method, receiver, args, written)? {
            return Ok(Some(val));
        }
        if let Some(val) = self.chunk_method(method, receiver, args)? {
            self.guess_standard(method, receiver);
            return Ok(Some(val));
        }
        if let Some(val) = self.composed_method(method, receiver, args)? {
            return Ok(Some(val));
        }
        self.itertools_method(method, receiver, args, written)
    }

    /// Whether the type is an array or a reference to one, as far as can be seen.
    fn may_be_array(&mut self, written: &syn::Type) -> bool {
        let ty = self.infer().written(written);
        matches!(self.kind(ty), Kind::Sequence(Container::Array, _))
            || matches!(bare(written), syn::Type::Reference(_))
    }

    /// `slice.try_into().unwrap()`.
    fn slice_as_array(&mut self, call: &syn::ExprMethodCall, written: Option<&syn::Type>) -> Flow<Val> {
        let source = self.expr(&call.receiver, None)?;
        let source = self.pin("source", source, true)?;
        self.at(call.method.span());
        if let Some(syn::Type::Reference(to)) = written
            && to.mutability.is_some()
        {
            return self.unique_array(source, &to.elem);
        }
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
        method: MethodName,
        receiver: Val,
        args: Vec<Val>,
        written: Option<&syn::Type>,
    ) -> Flow<Val> {
        let name = &*method.to_string();
        if args.is_empty()
            && let Some(val) = self.conversion_method(method, &receiver)?
        {
            return Ok(val);
        }
        if let Some(operator) =
            self.operator_of_bound(name, &receiver).filter(|it| it.arity() == 1 + args.len())
        {
            let operands = [vec![self.read(receiver)?], args].concat();
            return self.operator_by_name(operator, &operands);
        }
        if let Some(val) = self.sample(method.ident, &receiver, &args)? {
            return Ok(val);
        }
        if let Some(val) = self.cursor_method(name, &receiver, &args)? {
            return Ok(val);
        }
        let receiver = self.with_borrows_as_slice(receiver, name).and_then(|it| self.temporary(it))?;
        let (target, through) = self.referent(receiver.clone())?;
        if let Some(val) = self.dynamic_method(method, (&target, through), &args, written)? {
            return Ok(val);
        }
        let kind = self.kind_of(&target);
        let own_methods = |this: &Self| {
            this.joinable(&target).map_or(Vec::new(), |(sight, ty)| sight.functions_on(ty, name, true))
        };
        let args = self.coerced_arguments(own_methods, args)?;
        let stated = method.turbofish.and_then(|list| type_arguments(list).next()).or(written);
        let is_own = self.source.has_own_method(&kind, name);
        if let Some(val) = self.inline_method(method, (&target, through), &args, written)? {
            return Ok(val);
        }
        if let Some(val) = self.method_of_borrows(method, (&target, through), &args, written)? {
            return Ok(val);
        }
        if let Some(val) = self.small_method(method, (&target, through), &args)? {
            return Ok(val);
        }
        if let Some(val) = self.method_by_proxy(method, (&target, through), &args)? {
            return Ok(val);
        }
        if let Some(val) = self.context(method.ident, &target, &args)? {
            return Ok(val);
        }
        let is_for_bools = match (name, &args[..]) {
            ("then", [Val::Closure(make)]) => make.syntax.inputs.is_empty(),
            _ => name == "then_some" && args.len() == 1,
        };
        if is_for_bools
            && matches!(kind, Kind::Unknown | Kind::Owned)
            && (self.is_tainted(&args[0]) || self.holds_unique(&args[0]) || args[0].is_callable() && !is_own)
        {
            let holds = Val::Ssa(self.scalar(target, Ty::BOOL)?);
            return self.part_of_library(name, &[holds, args[0].clone()]);
        }
        if self.is_method_of_bound(name, &target)
            && [&target].into_iter().chain(&args).any(|it| self.is_tainted(it))
        {
            self.guess_ruled(method, (&target, through));
            return self.method_with_rule(method, target, through, args);
        }
        if let Some(val) = self.method_of_slices(method, &target, &args)? {
            return Ok(val);
        }
        let may_be_array = matches!(kind, Kind::Unknown | Kind::Owned | Kind::Sequence(Container::Any, _));
        if may_be_array
            && matches!(target, Val::Place(_) | Val::View(_))
            && !self.env.in_library
            && let Some(val) = self.view_method(method, &target, &args, written)?
        {
            self.guess_view(method, (&target, through));
            return Ok(val);
        }
        let is_for_iterators = library::is_for_iterators(name) || library::holds(Shelf::Rayon, name);
        let is_iterator = match (&target, &kind) {
            (Val::Iter(_), _) => true,
            _ if self.draws_from_box(&target, name, &args) => true,
            (Val::Range(_), _) => is_for_iterators && name != "clone",
            (_, Kind::Iterator) => is_for_iterators && args.iter().any(|arg| self.is_tainted(arg)),
            _ => name == "into_iter" && args.is_empty(),
        };
        if is_iterator {
            self.guess_iterator(method, &target)?;
            let only_looks = super::guess::borrows_iterator(name) || name == "remainder" || name == "clone";
            let it = match target {
                Val::Iter(_) if only_looks => target,
                _ if only_looks && self.draws_from_box(&target, name, &args) => {
                    target.borrowed(Mutability::Unique)
                }
                _ => receiver,
            };
            let it = Val::Iter(self.iterator(it)?);
            let listed: Vec<_> = method.turbofish.into_iter().flat_map(type_arguments).collect();
            let pair: Option<syn::Type> = match (name, &listed[..]) {
                ("partition", [half, _]) => Some(parse_quote!((#half, #half))),
                ("unzip", [_, _, left, right]) => Some(parse_quote!((#left, #right))),
                _ => None,
            };
            let stated = pair.as_ref().or(stated);
            return self.iterator_method(name, it, args, stated);
        }
        if let Some(val) = self.operator_with_dot(method, (&target, through), &args)? {
            return Ok(val);
        }
        if let Some(val) = self.trait_before_inherent(method, (&target, through), &args)? {
            return Ok(val);
        }
        if let Kind::Named(Some(owner)) = &kind {
            let reference = target.clone().borrowed(through.unwrap_or(Mutability::Unique));
            if let Some(val) = self.inline(Some(owner), name, Some(reference), &args)? {
                self.guess_inlined(method, (&target, through), owner);
                return Ok(val);
            }
        }
        if !is_own && let Some(val) = self.closure_method(name, &target, &args)? {
            self.guess_standard(method, (&target, through));
            return Ok(val);
        }
        // These are called as they are written, whichever method they are.
        let is_native = OBSERVERS.contains(&name)
            || name == "shape"
            || !self.type_of(&target).is_some_and(|ty| self.is_scalar(ty))
                && Predicate::named(name).is_some()
            || matches!(kind, Kind::Unknown | Kind::Owned) && ["len", "is_empty"].contains(&name);
        let is_own = is_own || self.may_have_own_method(&target, name);
        if !is_own && let Some(val) = self.standard_method(method.ident, &target, &args)? {
            if !is_native {
                self.guess_standard(method, (&target, through));
            }
            return Ok(val);
        }
        if self.is_tainted(&target) || args.iter().any(|arg| self.is_tainted(arg)) {
            self.guess_ruled(method, (&target, through));
        }
        self.method_with_rule(method, target, through, args)
    }
}
