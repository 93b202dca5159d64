//! The methods of standard types that are no iterators: sequences, `Option`s, and whatever is presumed to be
//! one.

use super::constant::Licence;
use super::method::{MethodName, OBSERVERS};
use super::val::{Env, Family, UNIT, Val};
use super::{Flow, Lowerer};
use crate::ir::{Container, Kind, Mutability, OpKind, Predicate, Query, Read, Step, Storage, Ty, Value};
use crate::library;
use crate::library::Shelf;
use crate::names::CONTESTED;
use crate::syntax::is_among;
use quote::format_ident;
use syn::{Expr, parse_quote};

/// On a type that is not known, these are taken for the crate's own if it has any.
const SELDOM_STANDARD: &str = "chunk_by connect dedup dedup_by ends_with extract_if join pop_if range range_mut \
    shrink_to sort splice split split_mut strip_prefix strip_suffix xor";
/// The stable methods whose results depend on where the elements lie, and that the library therefore lacks.
const LEFT_OUT: &str = "as_mut_ptr as_mut_ptr_range as_mut_slices as_pin_mut as_pin_ref as_ptr as_ptr_range as_slices \
    element_offset get_disjoint_mut into_raw_parts leak spare_capacity_mut try_reserve try_reserve_exact";

/// What only an `Option` or a `Result` is likely to have, and which of them if it is only one.
fn variant_hint(name: &str, args: &[Val]) -> Option<Option<Family>> {
    let takes_error = || matches!(args.first(), Some(Val::Closure(f)) if !f.syntax.inputs.is_empty());
    Some(match name {
        "is_some" | "is_none" | "is_some_and" | "is_none_or" | "ok_or" | "ok_or_else" | "filter" | "zip"
        | "copied" | "cloned" | "as_ref" | "as_mut" | "as_deref" | "xor" => Some(Family::Option),
        "is_ok" | "is_err" | "is_ok_and" | "is_err_and" | "inspect_err" | "unwrap_err" | "expect_err"
        | "map_err" | "ok" | "err" => Some(Family::Result),
        "unwrap_or_else" | "map_or_else" | "or_else" => {
            Some(if takes_error() { Family::Result } else { Family::Option })
        }
        "unwrap" | "expect" | "unwrap_or" | "unwrap_or_default" | "map_or" | "and_then" | "or" => None,
        _ => return None,
    })
}

impl Lowerer<'_> {
    pub(super) fn standard_method(
        &mut self,
        method: &syn::Ident,
        target: &Val,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let kind = self.kind_of(target);
        let with = |receiver: Val| [&[receiver], args].concat();
        let is_unknown = matches!(kind, Kind::Unknown | Kind::Owned) && self.type_of(target).is_some();
        let is_sequence = matches!(kind, Kind::Sequence(..));
        let is_involved = self.is_tainted(target) || args.iter().any(|arg| self.is_tainted(arg));
        let shared = target.clone().borrowed(Mutability::Shared);
        let unique = target.clone().borrowed(Mutability::Unique);

        let is_variant =
            matches!(target, Val::Variant(_)) || matches!(kind, Kind::Option(_) | Kind::Result(..));
        let is_the_crates =
            || self.source.sight.is_some_and(|sight| sight.members_named(name).next().is_some());
        if is_unknown && is_among(SELDOM_STANDARD, name) && is_the_crates() {
            return Ok(None);
        }
        if is_among(LEFT_OUT, name) && (is_sequence || is_variant) && is_involved {
            let advice = if name == "get_disjoint_mut" {
                "write the array of indices in the call"
            } else {
                "use indices or `iter`"
            };
            return self.refuse(format!("`{name}` has no derivative here; {advice}"));
        }
        if name == "borrow"
            && args.is_empty()
            && (is_sequence || self.type_of(target).is_some_and(|ty| self.is_scalar(ty)))
        {
            return Ok(Some(if is_sequence {
                self.whole_window(target.clone())?.borrowed(Mutability::Shared)
            } else {
                shared
            }));
        }
        if name == "capacity" && is_sequence && is_involved {
            return self.refuse(
                "the derivative gives its sequences other capacities; keep \
                 the limit in a variable of its own",
            );
        }
        if OBSERVERS.contains(&name)
            || name == "shape" && self.is_array(target)
            || Predicate::named(name).is_some() && self.known_scalar(target)?.is_none()
        {
            let runtime = self.source.runtime;

            let span = method.span();
            let call =
                |args| syn::parse_quote_spanned!(span=> #runtime::discrete((*__receiver).#method(#args)));
            return self.observe(shared, args, call).map(|value| Some(Val::Ssa(value)));
        }
        if let Some(value) = self.known_scalar(target)? {
            return self.scalar_method(name, value, args);
        }
        match (name, args) {
            ("clone", []) if !matches!(kind, Kind::Sequence(Container::Slice, _)) => {
                let how = if matches!(target, Val::Place(_)) { Read::Clone } else { Read::Duplicate };
                let ty = self.type_of(target);
                let clone = self.with_own_state(target).and_then(|target| self.read_as(target, how))?;
                self.note_clone(ty, &clone);
                return Ok(Some(clone));
            }
            ("as_ref" | "as_mut", [])
                if matches!(target, Val::Place(_) | Val::Either(..)) && self.is_pointer(target) =>
            {
                let access = if name == "as_ref" { Mutability::Shared } else { Mutability::Unique };
                return Ok(Some(self.dereference(target.clone())?.borrowed(access)));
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
                    this.method(
                        MethodName::made_up(&syn::Ident::new(name, method.span())),
                        shared.clone(),
                        Vec::new(),
                        None,
                    )
                };
                return Ok(Some(Val::Tuple(vec![part(self, "norm")?, part(self, "arg")?])));
            }
            ("into_boxed_slice", []) => {
                let runtime = self.source.runtime;
                return self
                    .reboxed(target.clone(), quote::quote!(#runtime::std::vec::Vec::into_boxed_slice))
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
            ("sin_cos" | "to_bits", []) if is_unknown && (is_involved || name == "sin_cos") => {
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
            ("sort" | "sort_unstable", [])
            | (
                "sort_by"
                | "sort_unstable_by"
                | "sort_by_key"
                | "sort_unstable_by_key"
                | "sort_by_cached_key",
                [_],
            ) if !args.is_empty() || is_sequence && is_involved => {
                let is_stable = !name.contains("unstable");
                let swaps =
                    format_ident!("swaps{}", name.trim_start_matches("sort").trim_start_matches("_unstable"));
                return self
                    .rearrange(
                        target,
                        args,
                        |order| quote::quote!(#swaps(&__receiver[..], #is_stable, #order)),
                    )
                    .map(Some);
            }
            ("select_nth_unstable", [_])
            | ("select_nth_unstable_by" | "select_nth_unstable_by_key", [_, _]) => {
                let at = Val::Ssa(self.scalar(args[0].clone(), Ty::USIZE)?);
                let swaps =
                    format_ident!("selecting_swaps{}", name.trim_start_matches("select_nth_unstable"));
                self.rearrange(
                    target,
                    &[std::slice::from_ref(&at), &args[1..]].concat(),
                    |given| quote::quote!(#swaps(&__receiver[..], #given)),
                )?;
                return self.piece_of_library("around", &[unique, at]).map(Some);
            }
            _ => {}
        }
        if matches!((name, args), ("get_or_insert_default", []) | ("take_if", [_]))
            && (is_variant || is_unknown && is_involved)
        {
            return self.piece_of_library(name, &with(unique)).map(Some);
        }
        if name == "insert" && args.len() == 1 && is_variant {
            return self.piece_of_library("insert_into", &with(unique)).map(Some);
        }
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
                let root = &self.b.function.vars[place.root];
                let may_be_slice = matches!(root.storage, Storage::Callback) && !root.mutable
                    || kind != Kind::Owned
                        && !matches!(place.path.last(), Some(Step::Field(syn::Member::Named(_))))
                        && (name == "get" || !root.mutable);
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
            (Some(view), _) if view != "as" && view != "each" => {
                self.try_library(Shelf::View, view, &with(unique))
            }
            _ => self.try_library(
                Shelf::View,
                name,
                &with(if name.contains("_mut") { unique } else { shared }),
            ),
        }
    }

    /// Makes the swaps that the runtime's function finds, whose call `swaps` makes of the arguments.
    fn rearrange(
        &mut self,
        sequence: &Val,
        args: &[Val],
        swaps: impl FnOnce(proc_macro2::TokenStream) -> proc_macro2::TokenStream,
    ) -> Flow<Val> {
        let runtime = self.source.runtime;
        let [compared, rearranged] = self.parts_of_sort(sequence)?;
        let swaps = self.observe(compared, args, |given| {
            let call = swaps(given);
            parse_quote!(#runtime::#call)
        })?;
        let ty = self.ty(swaps);
        self.types().presume(ty, Kind::Sequence(Container::Vec, Ty::USIZE));
        self.part_of_library("permute", &[rearranged, Val::Ssa(swaps)])
    }

    /// Runs the expression that `call` makes of the arguments, which may read derivatives but not keep them.
    pub(super) fn observe(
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
}
