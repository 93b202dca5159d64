//! itertools' methods and macros, whose iterators are lowered as `std`'s are.

use super::expr::Demand;
use super::guess::Receiver;
use super::inference::family_of;
use super::method::MethodName;
use super::val::{Closure, Env, Val};
use super::{Flow, Lowerer, position};
use crate::guesses::Meaning;
use crate::ir::{Container, Kind, Mutability, Ty};
use crate::library::{self, Shelf};
use crate::names::{ITERTOOLS_MACROS, arguments_of};
use crate::syntax::{NodeId, head, ids, last_name, type_arguments};
use quote::quote;
use std::rc::Rc;
use syn::{Pat, Type, parse_quote};

/// Which of its two `Option`s hold something, if `pattern` is a case of `MinMaxResult` or of `EitherOrBoth`.
fn sides_of(pattern: &Pat) -> Option<[bool; 2]> {
    let name = match pattern {
        Pat::TupleStruct(case) => last_name(&case.path),
        Pat::Path(case) => last_name(&case.path),
        Pat::Ident(case) => case.ident.to_string(),
        _ => return None,
    };
    Some(match &*name {
        "NoElements" => [false, false],
        "OneElement" | "Left" => [true, false],
        "Right" => [false, true],
        "MinMax" | "Both" => [true, true],
        _ => return None,
    })
}

/// Whether a pattern matches, and the patterns in it with their payloads.
type Case<'p> = (Val, Vec<(&'p Pat, Option<Val>)>);

impl Lowerer<'_> {
    pub(super) fn itertools_method(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        if name == "into_option" && self.is_pair(target) {
            return self.part_of_library("both_extremes", std::slice::from_ref(target)).map(Some);
        }
        let is_iterator = matches!(target, Val::Iter(_))
            || (matches!(target, Val::Range(_)) || self.kind_of(target) == Kind::Iterator)
                && args.iter().any(|arg| self.is_tainted(arg));
        // rayon has a `chunks` too.
        let is_meant = is_iterator && !(name == "chunks" && self.mentions_rayon);
        let Some(definition) = library::named(Shelf::Itertools, name).filter(|_| is_meant) else {
            return Ok(None);
        };
        self.guess_method(method, Meaning::OfTrait("::itertools::Itertools".into()), Vec::new());
        let items = through.map_or(target.clone(), |access| target.clone().borrowed(access));
        let mut args = [&[Val::Iter(self.iterator(items)?)], args].concat();
        let listed: Vec<_> = method.turbofish.into_iter().flat_map(type_arguments).collect();
        let inside = |family: &Type| head(family).and_then(|(_, inner)| inner.first().copied().cloned());
        match name {
            _ if definition.parameters == ["all", "chosen"] => {
                args = self.chosen_by_positions(method, &args)?
            }
            "sum1" | "product1" => {
                let no = Val::Ssa(self.b.bool(false));
                let has_items = self.owned(no, None)?;
                let items = self.piece_of_library("noting", &[args[0].clone(), has_items.clone()])?;
                let stated = listed.first().copied().cloned().or(written.and_then(inside));
                let total =
                    self.iterator_method(name.trim_end_matches('1'), items, Vec::new(), stated.as_ref())?;
                args = vec![has_items, total];
            }
            "try_collect" => {
                let collection = listed.get(1).copied().filter(|it| !matches!(it, Type::Infer(_))).cloned();
                let collection = collection.or(written.filter(|it| family_of(it).is_some()).and_then(inside));
                let collection = collection.unwrap_or(parse_quote!(Vec<_>));
                let stated = parse_quote!(Result<#collection, _>);
                args = vec![self.iterator_method("collect", args[0].clone(), Vec::new(), Some(&stated))?];
            }
            "multiunzip" => {
                args = vec![self.unzipped(method, args[0].clone(), listed.first().copied().or(written))?]
            }
            _ => {}
        }
        if definition.parameters.ends_with(&["shape"]) {
            let shape = self.shape_of_tuples(method);
            if name == "tuple_combinations"
                && matches!(&shape, Val::Tuple(parts) if !matches!(parts.len(), 2 | 3) && !self.is_stand_in(parts.len()))
            {
                return self
                    .refuse("the derivative follows combinations of two or three; write nested loops");
            }
            args.push(shape);
        }
        self.try_library(Shelf::Itertools, name, &args)
    }

    /// The items of the iterator that is the first of `args`, and what `method` makes of their positions.
    fn chosen_by_positions(&mut self, method: MethodName, args: &[Val]) -> Flow<Vec<Val>> {
        let name = &*method.to_string();
        let only_counts = name.starts_with("combinations") || name == "permutations" || name == "powerset";
        if only_counts {
            self.piece_of_library("expect_repeatable", &args[..1])?;
        }
        let all =
            self.iterator_method("collect", args[0].clone(), Vec::new(), Some(&parse_quote!(Vec<_>)))?;
        let all = self.pin("items", all, false)?.borrowed(Mutability::Shared);
        let runtime = self.source.runtime;
        let has_closure = name.contains("_by");
        let (counts, closure) = args[1..].split_at(args.len() - 1 - usize::from(has_closure));
        let count = counts.first().map(|count| self.scalar(count.clone(), Ty::USIZE)).transpose()?;
        let receiver = Val::Tuple([all.clone()].into_iter().chain(count.map(Val::Ssa)).collect());
        let function =
            quote::format_ident!("{name}{}", if has_closure || only_counts { "" } else { "_by_key" });
        let is_list = !name.starts_with("position") && !name.starts_with("minmax");
        let chosen = self.observe(receiver, closure, |closure| {
            let count = count.map(|_| quote!(__receiver.1,));
            let order = match has_closure {
                _ if only_counts => quote!(),
                true if name.ends_with("key") => quote!(#runtime::dense::by_key(__receiver.0, #closure)),
                true => quote!(#runtime::dense::by_order(__receiver.0, #closure)),
                false => quote!(|&at| &__receiver.0[at]),
            };

            let chosen = quote!(::itertools::Itertools::#function(0..__receiver.0.len(), #count #order));
            match name.starts_with("minmax") {
                true => parse_quote!(#chosen.into_option()),
                false if is_list => parse_quote!(#runtime::std::vec::Vec::from_iter(#chosen)),
                false => parse_quote!(#chosen),
            }
        })?;
        if is_list {
            let some = self.types().add(Kind::Sequence(Container::Vec, Ty::USIZE));
            let ty = self.ty(chosen);
            self.types()
                .presume(ty, Kind::Sequence(Container::Vec, if only_counts { some } else { Ty::USIZE }));
        }
        Ok(vec![all, Val::Ssa(chosen)])
    }

    /// A collection for each part of the tuples that `it` gives.
    fn unzipped(&mut self, method: MethodName, it: Val, stated: Option<&Type>) -> Flow<Val> {
        let types: Vec<_> = match stated {
            Some(Type::Tuple(types)) => types.elems.iter().map(Some).collect(),
            _ if let Val::Tuple(shape) = self.shape_of_tuples(method) => vec![None; shape.len()],
            _ => Vec::new(),
        };
        let all = self.iterator_method("collect", it, Vec::new(), Some(&parse_quote!(Vec<_>)))?;
        let all = self.pin("items", all, false)?.borrowed(Mutability::Shared);
        let mut collections = Vec::new();
        for (at, stated) in types.into_iter().enumerate() {
            let at = position(at);
            let part = Closure { syntax: parse_quote!(|parts| duplicate(&parts.#at)), env: Env::library() };
            let items = Val::Iter(self.iterator(all.clone())?);
            let items = self.iterator_method("map", items, vec![Val::Closure(Rc::new(part))], None)?;
            collections.push(self.iterator_method("collect", items, Vec::new(), stated)?);
        }
        Ok(Val::Tuple(collections))
    }

    fn is_pair(&self, val: &Val) -> bool {
        matches!(val, Val::Tuple(parts) if parts.len() == 2)
            || matches!(self.kind_of(val), Kind::Tuple(parts) if parts.len() == 2)
    }

    /// A pattern of one of itertools' enums, against the pair that stands for it.
    pub(super) fn case_of_pair<'p>(&mut self, pattern: &'p Pat, pair: &Val) -> Flow<Option<Case<'p>>> {
        let Some(sides) = sides_of(pattern).filter(|_| self.is_pair(pair)) else { return Ok(None) };
        let mut inner =
            if let Pat::TupleStruct(case) = pattern { case.elems.iter().collect() } else { Vec::new() }
                .into_iter();
        let mut halves = Vec::new();
        let mut payloads = Vec::new();
        for (at, holds) in sides.into_iter().enumerate() {
            let half = self.field(pair.clone(), &position(at))?;
            let half = self.as_variant(half, None)?;
            payloads.extend(holds.then(|| inner.next()).flatten().map(|it| (it, half.payloads[0].clone())));
            halves.extend([half.tag.clone(), Val::Flag(holds)]);
        }
        Ok(Some((self.part_of_library("has_sides", &halves)?, payloads)))
    }

    /// `izip!` or `iproduct!`.
    pub(super) fn itertools_macro(&mut self, call: &syn::ExprMacro) -> Flow<Option<Val>> {
        let name = last_name(&call.mac.path);
        let mut arguments =
            if ITERTOOLS_MACROS.contains(&&*name) { arguments_of(&call.mac) } else { Vec::new() };
        ids::number_arguments(NodeId::of(&call.attrs), &mut arguments);
        let mut joined = None;
        for (at, argument) in arguments.iter().enumerate() {
            let items = self.receiver(argument, Demand::IntoIterator)?;
            let items = Val::Iter(self.iterator(items)?);
            joined = Some(match (joined, &*name, at) {
                (None, "iproduct", _) if arguments.len() == 1 => return Ok(None),
                (None, ..) => items,
                (Some(first), "izip", 1) => self.iterator_method("zip", first, vec![items], None)?,
                (Some(earlier), "izip", _) => self.piece_of_library("zipped_too", &[earlier, items])?,
                (Some(first), _, 1) => self.piece_of_library("product_of", &[first, items])?,
                (Some(earlier), ..) => self.piece_of_library("multiplied_too", &[earlier, items])?,
            });
        }
        Ok(joined)
    }

    /// Whether it is one of those macros, and borrows floats mutably.
    pub(super) fn zips_unique_borrow(&self, call: &syn::ExprMacro) -> bool {
        ITERTOOLS_MACROS.contains(&&*last_name(&call.mac.path))
            && arguments_of(&call.mac).iter().any(|argument| self.ends_in_borrow_of_floats(argument))
    }

    pub(super) fn on_tuples(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        Ok(Some(match (name, args) {
            ("arity", [Val::Tuple(shape)]) => Val::Ssa(self.b.usize(shape.len())),
            ("is_pair", [Val::Tuple(shape)]) => Val::Flag(shape.len() == 2),
            ("tuple_of", [Val::Tuple(shape), make]) => {
                let part = |at| {
                    let at = Val::Ssa(self.b.usize(at));
                    self.apply(make.clone(), vec![at]).and_then(|part| self.pin("part", part, false))
                };
                Val::Tuple((0..shape.len()).map(part).collect::<Flow<_>>()?)
            }
            ("without_first", [Val::Tuple(parts)]) => Val::Tuple(parts[1..].to_vec()),
            ("appended", [Val::Tuple(parts), last]) => {
                Val::Tuple([parts, std::slice::from_ref(last)].concat())
            }
            ("appended", [pair, last]) => {
                let pair = self.pin("pair", pair.clone(), false)?;
                let count =
                    if let Kind::Tuple(parts) = self.kind_of(&pair) { parts.len() } else { return Ok(None) };
                let parts =
                    (0..count).map(|at| self.field(pair.clone(), &position(at))).collect::<Flow<Vec<_>>>()?;
                self.read(Val::Tuple([parts, vec![last.clone()]].concat()))?
            }
            _ => return Ok(None),
        }))
    }
}
