//! Iterators, which become loops, and the methods whose result type the user has to state.

use super::written::family_of;
use super::*;
use crate::library::Shelf;
use crate::syntax::head;
use std::cell::{Cell, OnceCell};
use syn::{Type, parse_quote};

const OTHER_COLLECTIONS: [&str; 7] =
    ["Box", "String", "HashMap", "HashSet", "BTreeMap", "BTreeSet", "BinaryHeap"];

pub(super) const NOT_COUNTED: &str =
    "the derivative cannot measure or copy this iterator; `collect` it into a `Vec` first";

impl Lowerer<'_> {
    /// Evaluates what a method is called on, or a `for` runs over. A constant chain over a range
    /// or a known sequence is taken apart, so that it becomes a counted loop.
    pub(super) fn receiver(&mut self, expr: &Expr) -> Flow<Val> {
        let (mut root, mut borrows_uniquely) = (plain(expr), false);
        while let Expr::MethodCall(call) = root
            && library::is_lazy(&call.method.to_string())
        {
            borrows_uniquely = call.method.to_string().ends_with("_mut");
            root = plain(&call.receiver);
        }
        let Expr::MethodCall(call) = plain(expr) else { return self.expr(expr, None) };
        if std::ptr::eq(root, plain(expr)) || !self.is_constant(expr) || !self.is_transparent(root) {
            return self.expr(expr, None);
        }
        let mark = self.b.mark();
        let (source, _) = self.expr(root, None).and_then(|val| self.referent(val))?;
        self.b.rewind(mark);
        if borrows_uniquely
            || matches!(source, Val::Range(_))
            || matches!(self.kind_of(&source), Kind::Sequence(..))
        {
            match self.method_call(call, None) {
                Err(Stop::Refused(_)) => self.b.rewind(mark),
                lowered => return lowered,
            }
        }
        self.expr(expr, None)
    }

    /// `val.into_iter()`.
    pub(super) fn iterator(&mut self, val: Val) -> Flow<Rc<Iter>> {
        let pinned = self.pin("items", val, true)?;
        let (target, through) = self.referent(pinned)?;
        let reference = through.map(|mutability| target.clone().borrowed(mutability));
        let made = match (&target, self.kind_of(&target), reference) {
            (Val::Iter(iter), _, None) => return Ok(iter.clone()),
            (Val::Iter(_), ..) => self.try_library(Shelf::Adaptor, "by_ref", &[target])?,
            (Val::Range(range), ..) => Some(self.count_through(range)?),
            (Val::View(_), ..) => {
                self.try_library(Shelf::View, "iter", &[target.borrowed(Mutability::Unique)])?
            }
            (Val::Variant(_), _, reference) | (_, Kind::Option(_) | Kind::Result(..), reference) => {
                let target = if reference.is_some() { target } else { self.read(target)? };
                let variant = Val::Variant(self.as_variant(target, None)?);
                let name = match through {
                    Some(Mutability::Shared) => "iter",
                    Some(Mutability::Unique) => "iter_mut",
                    None => "into_iter",
                };
                self.try_library(Shelf::Variant, name, &[variant])?
            }
            (_, kind, reference)
                if !self.is_tainted(&target)
                    && !matches!(kind, Kind::Sequence(..))
                    && (through != Some(Mutability::Unique) || kind == Kind::Iterator) =>
            {
                let source = reference.map_or_else(|| self.read(target), Ok)?;
                let state = self.runtime_call("foreign", &[source], Kind::Unknown)?;
                let state = self.owned(state, None)?;
                Some(self.part_of_library("foreign", &[state])?)
            }
            (.., Some(reference)) => self.try_library(Shelf::View, "iter", &[reference])?,
            (.., None) => {
                let owned = self.read(target)?;
                let owned = self.pin("items", owned, false)?;
                Some(self.part_of_library("owning", &[owned.borrowed(Mutability::Shared)])?)
            }
        };
        match made {
            Some(Val::Iter(iter)) => Ok(iter),
            _ => self.refuse("the derivative cannot iterate over this; collect it into a `Vec` first"),
        }
    }

    fn count_through(&mut self, range: &Range) -> Flow<Val> {
        let ty = self.types().add(Kind::Int(None));
        let Some(start) = range.start.clone() else {
            return self.refuse("this range has no start to differentiate from");
        };
        let start = self.scalar(start, ty)?;
        let mut len = self.b.usize(usize::MAX);
        if let Some(end) = range.end.clone() {
            let end = self.scalar(end, ty)?;
            len = self.b.prim(Prim::Steps, &[start, end], Ty::USIZE);
            if range.inclusive {
                let (is_ordered, one, none) =
                    (self.b.test(Binary::Le, start, end), self.b.usize(1), self.b.usize(0));
                let with_end = self.b.prim(Prim::Int(IntFn::SaturatingAdd), &[len, one], Ty::USIZE);
                len = self.b.select(is_ordered, with_end, none);
            }
        }
        let is_half_open = range.end.is_some() && !range.inclusive;
        self.part_of_library(
            if is_half_open { "range" } else { "other_range" },
            &[Val::Ssa(start), Val::Ssa(len)],
        )
    }

    /// Calls `emit` with each item that `iter` has left.
    pub(super) fn drive(&mut self, iter: &Iter, emit: Val, is_resumed: bool) -> Flow<()> {
        let folding = self.env.get("folding").filter(|_| self.env.in_library);
        let folding = folding.cloned().unwrap_or(Val::Flag(false));
        match iter {
            Iter::Indexed { end, item, position, .. } => {
                self.check_skipped(iter, matches!(folding, Val::Flag(true)))?;
                let end = self.b.load(&self.b.function.place(*end));
                let position = self.b.function.place(*position);
                let (start, one) = (self.b.load(&position), self.b.usize(1));
                let left = self.b.wrapping(Binary::Sub, end, start);
                self.counted(Some(left), |this, counter| {
                    let index = this.b.wrapping(Binary::Add, start, counter);
                    let next = this.b.wrapping(Binary::Add, index, one);
                    this.b.store(&position, next);
                    let item = this.apply(item.clone(), vec![Val::Ssa(index)])?;
                    this.apply(emit.clone(), vec![item]).map(drop)
                })
            }
            Iter::Generator { run, resumable, born, .. } => {
                // A loop around here may have taken it for untouched.
                if is_resumed && !resumable.replace(true) {
                    self.oldest_change = self.oldest_change.min(*born);
                }
                self.apply(run.clone(), vec![emit, Val::Flag(resumable.get()), folding]).map(drop)
            }
        }
    }

    fn indexed(&mut self, len: Value, item: Val, pure: bool) -> Val {
        let start = self.b.usize(0);
        let position = self.new_var("position", Ty::USIZE, Storage::Local);
        self.b.declare(position, Some(start));
        let end = self.new_var("end", Ty::USIZE, Storage::Local);
        self.b.declare(end, Some(len));
        Val::Iter(Rc::new(Iter::Indexed { end, item, position, pure, extra: None, recipe: OnceCell::new() }))
    }

    pub(super) fn on_iterator(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        Ok(Some(match (name, args) {
            ("iterate", [val]) => Val::Iter(self.iterator(val.clone())?),
            ("endless", []) => Val::Ssa(self.b.usize(usize::MAX)),
            ("forward", &[Val::Ssa(start), Val::Ssa(steps)]) => {
                Val::Ssa(self.b.prim(Prim::Forward, &[start, steps], self.ty(start)))
            }
            ("generator", [run, backwards @ ..]) => Val::Iter(Rc::new(Iter::Generator {
                run: run.clone(),
                backwards: backwards.first().cloned(),
                resumable: Cell::new(false),
                born: self.tick().time,
                size: None,
                extra: None,
                recipe: OnceCell::new(),
            })),
            ("indexed", [len, item, Val::Flag(pure)]) => {
                let len = self.scalar(len.clone(), Ty::USIZE)?;
                self.indexed(len, item.clone(), *pure)
            }
            ("is_pure", [function]) if function.is_callable() => Val::Flag(self.is_pure_function(function)),
            ("fork", [it]) => self.with_own_state(it)?,
            ("restore", [clone, original]) => self.restore(clone, original).map(|()| UNIT)?,
            // Only an iterator with a name can be used after it has been searched.
            ("is_shared", [Val::Iter(iter)]) => {
                Val::Flag(self.named_iterators.iter().any(|named| Rc::ptr_eq(named, iter)))
            }
            ("with_size" | "with_extra", [Val::Iter(iter), function]) => {
                let mut iter = (**iter).clone();
                match &mut iter {
                    Iter::Generator { size, .. } if name == "with_size" => *size = Some(function.clone()),
                    Iter::Generator { extra, .. } | Iter::Indexed { extra, .. } => {
                        *extra = Some(function.clone())
                    }
                }
                Val::Iter(Rc::new(iter))
            }
            (_, [Val::Iter(iter), rest @ ..]) => match (name, &**iter, rest) {
                ("is_indexed", iter, []) => Val::Flag(iter.is_indexed()),
                ("is_pure", iter, []) => Val::Flag(iter.is_pure()),
                ("check_skipped", iter, []) => self.check_skipped(iter, true).map(|()| UNIT)?,
                ("is_skippable", iter, []) => Val::Flag(iter.is_pure() && !purity::checks_bounds(iter)),
                ("backwards", Iter::Generator { backwards: Some(backwards), resumable, .. }, [])
                    if !resumable.get() =>
                {
                    self.apply(backwards.clone(), Vec::new())?
                }
                ("backwards" | "no_way_back", ..) => {
                    return self.refuse("the derivative cannot run this iterator backwards; put `rev` earlier in the chain, or `collect` first");
                }
                (
                    "extra",
                    Iter::Indexed { extra: Some(function), .. }
                    | Iter::Generator { extra: Some(function), .. },
                    [],
                )
                | ("size", Iter::Generator { size: Some(function), .. }, []) => {
                    self.apply(function.clone(), Vec::new())?
                }
                (
                    "count" | "size" | "nth" | "advance" | "shorten",
                    Iter::Indexed { end, item, position, .. },
                    _,
                ) => {
                    let position = self.b.function.place(*position);
                    let end = self.b.function.place(*end);
                    let start = self.b.load(&position);
                    let len = self.b.load(&end);
                    let offset =
                        rest.first().map(|offset| self.scalar(offset.clone(), Ty::USIZE)).transpose()?;
                    match (name, offset.map(|offset| self.b.wrapping(Binary::Add, start, offset))) {
                        ("nth", Some(index)) => self.apply(item.clone(), vec![Val::Ssa(index)])?,
                        ("advance", Some(index)) => {
                            self.b.store(&position, index);
                            UNIT
                        }
                        ("shorten", _) => {
                            let one = self.b.usize(1);
                            let shorter = self.b.wrapping(Binary::Sub, len, one);
                            self.b.store(&end, shorter);
                            UNIT
                        }
                        _ => Val::Ssa(self.b.wrapping(Binary::Sub, len, start)),
                    }
                }
                ("count" | "size", ..) => return self.refuse(NOT_COUNTED),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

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
                if family.is_none() && self.may_sum_objects(stated) && !self.env.in_library {
                    return self.accumulate_anything(name, it, stated);
                }
                self.accumulate(name, it, stated, family)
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
                    return self.reboxed(items, quote::quote!(::std::vec::Vec::into_boxed_slice));
                }
                if self.is_tainted(&items) {
                    return self.refuse("differentiated values can be collected only into a `Vec`, a `VecDeque` or a boxed slice");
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
                let shelf =
                    if library::holds(Shelf::Adaptor, name) { Shelf::Adaptor } else { Shelf::Consumer };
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

    /// `sum` or `product` over numbers, which may be in `Option`s or `Result`s of this family.
    fn accumulate(
        &mut self,
        name: &str,
        it: Val,
        stated: Option<&Type>,
        family: Option<Family>,
    ) -> Flow<Val> {
        let ty = match stated {
            Some(stated) => self.written_type(stated),
            None => self.types().add(Kind::Owned),
        };
        let start = self.b.constant(if name == "sum" { Const::EmptySum } else { Const::One }, ty);
        if let Some(family) = family {
            return self.part_of_library(
                &format!("try_{name}"),
                &[it, Val::Ssa(start), Val::variant(family, true, UNIT)],
            );
        }
        let total = self.part_of_library(name, &[it, Val::Ssa(start)])?;
        self.types().presume(ty, Kind::Float(None));
        stated.map_or(Ok(total.clone()), |stated| self.ascribe(total, stated))
    }

    /// The same where the items may be complex numbers or matrices, unless they turn out to be known numbers.
    fn accumulate_anything(&mut self, name: &str, it: Val, stated: Option<&Type>) -> Flow<Val> {
        let (mark, outer) = (self.b.mark(), std::mem::replace(&mut self.doubts_items, true));
        let numbers = self.accumulate(name, it.clone(), stated, None);
        self.doubts_items = outer;
        let Err(Stop::Refused(_)) = numbers else { return numbers };
        self.b.rewind(mark);
        let (runtime, empty) =
            (self.source.runtime, quote::format_ident!("empty_{name}", span = self.b.span));
        let (turbofish, ty) =
            (stated.map(|stated| quote::quote!(::<#stated>)), self.types().add(Kind::Owned));
        let start = self.native(parse_quote!(#runtime::dense::#empty #turbofish()), &[], ty)?;
        self.part_of_library(&format!("{name}_of_objects"), &[it, Val::Ssa(start)])
    }

    /// `function(sequence)`, which gives the same elements in another kind of sequence.
    pub(super) fn reboxed(&mut self, sequence: Val, function: proc_macro2::TokenStream) -> Flow<Val> {
        let (item, sequence) = (self.item_type(&sequence)?, self.materialize(sequence)?);
        Ok(Val::Ssa(self.construct(
            Constructor::Boxed(function),
            &[sequence],
            Kind::Sequence(Container::Any, item),
        )))
    }

    /// The type of `make(i)`, found by lowering it and throwing the code away.
    fn type_made_by(&mut self, make: Val) -> Flow<Ty> {
        let (mark, index) = (self.b.mark(), self.b.usize(0));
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

    pub(super) fn array_from_fn(&mut self, make: Val, stated: Option<&Type>) -> Flow<Val> {
        if let Some(len) = stated.and_then(crate::syntax::short_length)
            && let item = self.type_made_by(make.clone())?
            && self.types().is_f64(item)
        {
            let args = [self.b.constant(Const::Real("0.0".into()), item), self.b.usize(len)];
            let zeros = self.construct(
                Constructor::RepeatArray(quote::quote!(#len)),
                &args,
                Kind::Sequence(Container::Array, item),
            );
            let out = self.owned(Val::Ssa(zeros), None)?;
            return self.part_of_library("overwrite", &[out, Val::Ssa(args[1]), make]);
        }
        let (runtime, ty) = (self.source.runtime, self.types().unknown());
        let stated =
            stated.filter(|ty| crate::syntax::is_statable(ty)).cloned().unwrap_or(parse_quote!([_; _]));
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
            let key = self.runtime_call("key_of_like_array", &borrowed, Kind::Unknown)?;
            let make = self.part_of_library("mapper", &[borrowed[0].clone(), f])?;
            return self.tabulate(key, make);
        }
        let len = self.runtime_call("mapped_len", &borrowed, Kind::USIZE)?;
        let (args, item) = (
            [self.materialize(borrowed[0].clone())?, self.materialize(len.clone())?],
            self.types().unknown(),
        );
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
