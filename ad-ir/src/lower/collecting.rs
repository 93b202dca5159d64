//! The methods of iterators whose result type the user has to state, and the other ways of filling a
//! sequence.

use super::arrays::operand;
use super::inference::family_of;
use super::val::{Family, Iter, UNIT, Val};
use super::{Flow, Lowerer, Stop, reached};
use crate::ir::{Callee, Const, Constructor, Container, Kind, Mutability, Origin, Read, Ty, Value};
use crate::library;
use crate::library::Shelf;
use crate::resolve::Sight;
use crate::syntax::{Signature, head, is_array_name, is_statable, last_name, located, short_length};
use syn::{Type, parse_quote};

const MOST_UNROLLED_ITEMS: usize = 8;
const MOST_OPERATIONS_TO_UNROLL: usize = 4000;

const OTHER_COLLECTIONS: [&str; 7] =
    ["Box", "String", "HashMap", "HashSet", "BTreeMap", "BTreeSet", "BinaryHeap"];

/// What the items of a sum or a product may be, where their type is not known.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Items {
    Numbers,
    Anything,
}

impl Lowerer<'_> {
    /// A method of the iterator `it`. `stated` is its result type, from a turbofish or the context.
    pub(super) fn iterator_method(
        &mut self,
        name: &str,
        it: Val,
        args: Vec<Val>,
        stated: Option<&Type>,
    ) -> Flow<Val> {
        let halves: Vec<_> = match stated {
            Some(Type::Tuple(pair)) => pair.elems.iter().collect(),
            _ => Vec::new(),
        };
        match name {
            "sum" | "product" => {
                let family = stated.and_then(family_of);
                let stated = if family.is_some() {
                    stated.and_then(head).and_then(|(_, inner)| inner.first().copied())
                } else {
                    stated
                };
                let total = match stated {
                    Some(stated) => self.infer().written(stated),
                    None => self.types().add(Kind::Owned),
                };
                if family.is_some() || self.env.in_library {
                    return self.accumulate(name, it, (stated, total), family, Items::Numbers);
                }
                if matches!(self.kind(total), Kind::Named(_))
                    || stated.is_none() && self.has_own_items(&it)
                    || self.may_sum_by_bound(stated.map(|_| total))
                {
                    return self.accumulate_by_impl(name, it, stated);
                }
                let items = if self.may_sum_objects(stated) { Items::Anything } else { Items::Numbers };
                if self.types().small(total).is_none() {
                    let mark = self.b.mark();
                    let numbers = self.accumulate(name, it.clone(), (stated, total), None, items);
                    let Err(Stop::Refused(_)) = numbers else { return numbers };
                    self.b.rewind(mark);
                }
                match self.empty_small(name, total) {
                    Some(start) => self.part_of_library(&format!("{name}_of_objects"), &[it, start]),
                    None if items == Items::Anything || self.types().small(total).is_some() => {
                        self.accumulate_objects(name, it, stated)
                    }
                    None => self.accumulate_by_impl(name, it, stated),
                }
            }
            "collect"
                if let Some(stated) = stated
                    && let Some(made) = self.collect_by_impl(&it, stated)? =>
            {
                Ok(made)
            }
            "collect"
                if let Some(stated) = stated
                    && let Some(made) = self.collect_keyed(&it, stated)? =>
            {
                Ok(made)
            }
            "collect"
                if let Some((family, (_, inner))) = stated.and_then(|ty| family_of(ty).zip(head(ty))) =>
            {
                let out = self.buffer(&it, inner.first().copied())?;
                self.part_of_library("try_collect", &[it, out, Val::variant(family, true, UNIT)])
            }
            "collect"
                if let Some(stated) = stated
                    .filter(|ty| head(ty).is_some_and(|(name, _)| OTHER_COLLECTIONS.contains(&&*name))) =>
            {
                let items = self.iterator_method(name, it, args, Some(&parse_quote!(Vec<_>)))?;
                if head(stated).is_some_and(|(name, _)| name == "Box") {
                    let runtime = self.source.runtime;
                    return self.reboxed(items, quote::quote!(#runtime::std::vec::Vec::into_boxed_slice));
                }
                if self.is_tainted(&items) {
                    return self.refuse(
                        "differentiated values can be collected only into a \
                         `Vec`, a `VecDeque`, a boxed slice, a map or a `BinaryHeap`",
                    );
                }
                let ty = self.types().unknown();
                self.native(parse_quote!(items.into_iter().collect::<#stated>()), &[("items", items)], ty)
                    .map(Val::Ssa)
            }
            "collect"
                if let Some(stated) =
                    stated.filter(|ty| head(ty).is_some_and(|(name, _)| is_array_name(&name))) =>
            {
                let items = self.iterator_method(name, it, args, Some(&parse_quote!(Vec<_>)))?;
                self.collect_array(items, stated)
            }
            "collect" if let Some(out) = self.zeroed_buffer(&it, stated)? => {
                self.part_of_library("refill", &[it, out])
            }
            "collect" => {
                let out = self.buffer(&it, stated)?;
                self.part_of_library(name, &[it, out])
            }
            "partition" | "unzip" => {
                let buffers =
                    [self.buffer(&it, halves.first().copied())?, self.buffer(&it, halves.get(1).copied())?];
                self.part_of_library(name, &[&[it], &args[..], &buffers].concat())
            }
            _ => {
                let mut args = [vec![it], args].concat();
                if let ("zip" | "chain", [_, other]) = (name, &mut args[..]) {
                    *other = Val::Iter(self.iterator(other.clone())?);
                }
                let shelves = [Shelf::Adaptor, Shelf::Rayon];
                let shelf =
                    shelves.into_iter().find(|&it| library::holds(it, name)).unwrap_or(Shelf::Consumer);
                self.try_library(shelf, name, &args)?.map_or_else(
                    || {
                        self.refuse(format!(
                            "`{name}` on an iterator has no derivative; write a `for` loop in its place"
                        ))
                    },
                    Ok,
                )
            }
        }
    }

    /// Whether the items of `it` are known to be of one of the crate's types, or to refer to one.
    fn has_own_items(&mut self, it: &Val) -> bool {
        if !self.source.sight.is_some_and(Sight::has_accumulations) {
            return false;
        }
        let mark = self.b.mark();
        let item = self.type_of_items(it);
        self.b.rewind(mark);
        let kind = item
            .map(|item| self.kind(item))
            .map(|kind| if let Kind::Ref(to) = kind { self.kind(to) } else { kind });
        kind.is_ok_and(|kind| self.source.own_type(&kind).is_some())
    }

    /// Whether a `total`, if that is stated, may be of a type parameter that is no float and has `Sum` or `Product`.
    fn may_sum_by_bound(&self, total: Option<Ty>) -> bool {
        let Signature { bounds, generics, floats, .. } = self.source.signature;
        let is_it = |name: &syn::Ident| {
            total.is_none_or(|total| self.inference.parameter(&self.b.function.types, total) == Some(name))
        };
        generics.iter().any(|name| !floats.contains(name) && bounds.has(name, "Sum Product") && is_it(name))
    }

    /// `sum` or `product` over numbers, which may be in `Option`s or `Result`s of this family.
    fn accumulate(
        &mut self,
        name: &str,
        it: Val,
        (stated, ty): (Option<&Type>, Ty),
        family: Option<Family>,
        items: Items,
    ) -> Flow<Val> {
        let start = self.b.constant(if name == "sum" { Const::EmptySum } else { Const::One }, ty);
        if let Some(family) = family {
            return self.part_of_library(
                &format!("try_{name}"),
                &[it, Val::Ssa(start), Val::variant(family, true, UNIT)],
            );
        }
        let total =
            self.part_of_library(name, &[it, Val::Ssa(start), Val::Flag(items == Items::Anything)])?;
        self.types().presume(ty, Kind::Float(None));
        stated.map_or(Ok(total.clone()), |stated| self.ascribe(total, stated))
    }

    /// The same where the items may be complex numbers or matrices.
    fn accumulate_objects(&mut self, name: &str, it: Val, stated: Option<&Type>) -> Flow<Val> {
        let runtime = self.source.runtime;
        let empty = quote::format_ident!("empty_{name}", span = self.b.span);
        let turbofish = stated.map(|stated| quote::quote!(::<#stated>));
        let ty = self.types().add(Kind::Owned);
        let start = self.native(parse_quote!(#runtime::dense::#empty #turbofish()), &[], ty)?;
        self.part_of_library(&format!("{name}_of_objects"), &[it, Val::Ssa(start)])
    }

    /// The same by the user's own `impl`, which draws each item through a closure.
    fn accumulate_by_impl(&mut self, name: &str, it: Val, stated: Option<&Type>) -> Flow<Val> {
        let span = self.b.span;
        let runtime = located(self.source.runtime, span);
        let how = syn::Ident::new(if name == "sum" { "Summing" } else { "Multiplying" }, span);
        let total = stated.cloned().unwrap_or(parse_quote!(_));
        let ty = self.infer().written(&total);
        let generic =
            syn::Ident::new(if self.may_sum_by_bound(stated.map(|_| ty)) { "Yes" } else { "No" }, span);
        let path = syn::parse_quote_spanned! {span=>
            #runtime::Accumulating::<#runtime::#how, #total, _, #runtime::#generic>::items
        };
        let of_trait = if name == "sum" { "Sum" } else { "Product" };
        if self.may_inline()
            && let Some(total) = self.accumulate_in_line(of_trait, &it, &total)?
        {
            return Ok(total);
        }
        let mark = self.b.mark();
        let next = self.part_of_library("drawer", std::slice::from_ref(&it))?;
        let called = self.call_with_rule(Callee::Associated { path, may_lack_rule: false }, vec![next], ty);
        let Err(Stop::Refused(_)) = called else { return called };
        // An iterator that cannot be drawn from item by item can still be folded.
        self.b.rewind(mark);
        self.accumulate_in_line(of_trait, &it, &total)?.map_or(called, Ok)
    }

    /// `function(sequence)`, which gives the same elements in another kind of sequence.
    pub(super) fn reboxed(&mut self, sequence: Val, function: proc_macro2::TokenStream) -> Flow<Val> {
        let item = self.item_type(&sequence)?;
        let sequence = self.materialize(sequence)?;
        Ok(Val::Ssa(self.construct(
            Constructor::Boxed(function),
            &[sequence],
            Kind::Sequence(Container::Any, item),
        )))
    }

    /// The type of `make(i)`, found by lowering it and throwing the code away.
    fn type_made_by(&mut self, make: Val) -> Flow<Ty> {
        let mark = self.b.mark();
        let index = self.b.usize(0);
        let sample = reached(self.apply(make, vec![Val::Ssa(index)]))?;
        self.b.rewind(mark);
        Ok(sample.and_then(|val| self.type_of(&val)).unwrap_or_else(|| self.types().unknown()))
    }

    /// A `Vec` of floats is made at its full length, so that the loop that fills it can run in lanes.
    fn zeroed_buffer(&mut self, it: &Val, stated: Option<&Type>) -> Flow<Option<Val>> {
        let (Val::Iter(iter), Some((name, _))) = (it, stated.and_then(head)) else { return Ok(None) };
        let (Iter::Indexed { item, .. }, "Vec") = (&**iter, &*name) else { return Ok(None) };
        let item = self.type_made_by(item.clone())?;
        if !self.types().is_float(item) {
            return Ok(None);
        }
        let len = self.part_of_library("room", std::slice::from_ref(it))?;
        let args = [self.b.constant(Const::Real("0.0".into()), item), self.materialize(len)?];
        let zeros = self.construct(Constructor::RepeatVec, &args, Kind::Sequence(Container::Vec, item));
        self.owned(Val::Ssa(zeros), stated).map(Some)
    }

    fn buffer(&mut self, it: &Val, stated: Option<&Type>) -> Flow<Val> {
        let room = self.part_of_library("room", std::slice::from_ref(it))?;
        let is_vec = stated.and_then(head).is_some_and(|(name, _)| name == "Vec");
        let empty = self.empty(room, if is_vec { Container::Vec } else { Container::Any })?;
        self.owned(empty, stated)
    }

    /// The items that nalgebra's constructor at `path` draws from the last of `args`, in place of that.
    pub(super) fn draw_elements(&mut self, path: &syn::ExprPath, args: &mut [Val]) -> Flow<()> {
        let Some((items, lengths)) = args.split_last_mut() else { return Ok(()) };
        let it = Val::Iter(self.iterator(items.clone())?);
        // Only this one looks for items that are left over.
        if last_name(&path.path) == "from_iterator" && !lengths.is_empty() {
            *items = self.iterator_method("collect", it, Vec::new(), Some(&parse_quote!(Vec<_>)))?;
            return Ok(());
        }
        // It tells rustc the type of the items before there are any.
        let room = Val::Ssa(self.b.usize(0));
        let out = self.empty(room, Container::Vec).and_then(|empty| self.owned(empty, None))?;
        let mut given = vec![self.referent(out.clone())?.0.borrowed(Mutability::Shared)];
        for length in lengths {
            *length = Val::Ssa(self.scalar(length.clone(), Ty::USIZE)?);
            given.push(length.clone());
        }
        let runtime = self.source.runtime;
        let lengths: Vec<_> = (1..given.len()).map(operand).collect();
        let wanted = parse_quote! {
            #runtime::dense::elements_wanted(__0, &[#(#lengths),*], |__items| #path(#(#lengths,)* __items))
        };
        let wanted = self.constant_of(wanted, &given, Kind::USIZE)?;
        *items = self.part_of_library("collect_first", &[it, wanted, out])?;
        Ok(())
    }

    /// The array whose elements are `make(i)`, and whose type `key` stands for.
    pub(super) fn tabulate(&mut self, key: Val, make: Val) -> Flow<Val> {
        let key = self.pin("key", key, false)?;
        let len = self.runtime_call("array_len", std::slice::from_ref(&key), Kind::USIZE)?;
        let item = self.type_made_by(make.clone())?;
        let kind = Kind::Sequence(Container::Array, item);
        if self.types().is_float(item) {
            let zeros = self.runtime_call("zeroed_array", &[key], kind)?;
            let out = self.owned(zeros, None)?;
            return self.part_of_library("overwrite", &[out, len, make]);
        }
        let items = self.tabulate_vec(len.clone(), make)?;
        let args = [items, self.materialize(len)?, self.materialize(key)?];
        Ok(Val::Ssa(self.construct(Constructor::ArrayOf, &args, kind)))
    }

    fn tabulate_vec(&mut self, len: Val, make: Val) -> Flow<Value> {
        let out = self.empty(len.clone(), Container::Vec).and_then(|empty| self.owned(empty, None))?;
        self.part_of_library("tabulate", &[out, len, make]).and_then(|items| self.materialize(items))
    }

    /// The length of the array `ty`, if it is short enough for each item to be made by code of its own.
    fn unrolled_length(&self, ty: Ty) -> Option<usize> {
        let is_array = matches!(self.kind(ty), Kind::Sequence(Container::Array, _));
        let length = self.b.function.types.length(ty).filter(|_| is_array && self.source.options.inlines)?;
        ((1..=MOST_UNROLLED_ITEMS).contains(&length) && self.b.size() < MOST_OPERATIONS_TO_UNROLL)
            .then_some(length)
    }

    /// The array of `make(i)`, with no loop.
    fn unrolled(&mut self, length: usize, make: &Val) -> Flow<Val> {
        let item = self.types().unknown();
        let mut items = Vec::new();
        for at in 0..length {
            let index = Val::Ssa(self.b.usize(at));
            let value = self.apply(make.clone(), vec![index]).and_then(|val| self.materialize(val))?;
            let found = self.ty(value);
            self.types().unify(item, found);
            items.push(value);
        }
        let ty = self.types().array_of(item, Some(length));
        Ok(Val::Ssa(self.construct_as(Constructor::Array, &items, ty)))
    }

    pub(super) fn array_from_fn(&mut self, make: Val, stated: Option<&Type>) -> Flow<Val> {
        if let Some(length) =
            stated.map(|it| self.infer().written(it)).and_then(|ty| self.unrolled_length(ty))
        {
            return self.unrolled(length, &make);
        }
        if let Some(len) = stated.and_then(short_length)
            && let item = self.type_made_by(make.clone())?
            && self.types().is_f64(item)
        {
            let args = [self.b.constant(Const::Real("0.0".into()), item), self.b.usize(len)];
            let ty = self.types().array_of(item, Some(len));
            let zeros = self.construct_as(Constructor::RepeatArray(quote::quote!(#len)), &args, ty);
            let out = self.owned(Val::Ssa(zeros), None)?;
            return self.part_of_library("overwrite", &[out, Val::Ssa(args[1]), make]);
        }
        let runtime = self.source.runtime;
        let ty = self.types().unknown();
        let stated = stated.filter(|ty| is_statable(ty)).cloned().unwrap_or(parse_quote!([_; _]));
        let key = self.native(parse_quote!(#runtime::key::<#stated>()), &[], ty)?;
        self.tabulate(Val::Ssa(key), make)
    }

    /// `map` on an array, or on something that is an array or an `Option`.
    pub(super) fn map_in_place(&mut self, source: Val, f: Val) -> Flow<Val> {
        let is_array =
            matches!(self.kind_of(&source), Kind::Sequence(container, _) if container != Container::Any);
        let how = match &source {
            _ if is_array => Read::Duplicate,
            _ if self.is_array(&source) => Read::Borrow,
            Val::Place(place) if self.is_read_in_place(place) => Read::Mapped,
            _ => Read::Move,
        };
        // `f` may change the array that was copied.
        let source = self.read_as(source, how)?;
        let source = Val::Place(self.in_memory(source)?);
        let borrowed = [source.clone().borrowed(Mutability::Shared)];
        if is_array {
            let make = self.part_of_library("mapper", &[borrowed[0].clone(), f])?;
            if let Some(length) = self.type_of(&source).and_then(|ty| self.unrolled_length(ty)) {
                return self.unrolled(length, &make);
            }
            let key = self.runtime_call("key_of_like_array", &borrowed, Kind::Unknown)?;
            return self.tabulate(key, make);
        }
        let len = self.runtime_call("mapped_len", &borrowed, Kind::USIZE)?;
        let args = [self.materialize(borrowed[0].clone())?, self.materialize(len.clone())?];
        let item = self.types().unknown();
        let items =
            Val::Ssa(self.construct(Constructor::Unmapped, &args, Kind::Sequence(Container::Vec, item)));
        let results = if self.is_pure_function(&f) {
            let items = self.pin("items", items, false)?.borrowed(Mutability::Shared);
            let make = self.part_of_library("mapper", &[items, f])?;
            self.tabulate_vec(len, make)?
        } else {
            let swaps =
                self.runtime_call("mapping_swaps", &borrowed, Kind::Sequence(Container::Vec, Ty::USIZE))?;
            let items = self.owned(items, None)?;
            let results = self.part_of_library("mapped_in_order", &[items, len, swaps, f])?;
            self.materialize(results)?
        };
        let args = [results, args[1], self.materialize(source)?];
        let mapped = self.construct(Constructor::Mapped, &args, Kind::Owned);
        if !self.b.function.types.may_hold_floats(self.ty(args[0])) {
            // An array of anything else is not `Differentiable`, and need not be.
            self.b.function.receivers.remove(&Origin::Value(mapped));
            self.b.function.values[mapped].tainted &= how != Read::Borrow;
        }
        Ok(Val::Ssa(mapped))
    }
}
