//! Closures over the elements of arrays: `mapv`, `fold`, `Zip` and their like.
//!
//! The elements are gathered into a `Vec` in the order in which the array's own method visits them, which a
//! *frame* tells. The closure is inlined into a loop over that, and what it gives is put in place afterwards.

use super::arrays::operand;
use super::val::{UNIT, Val};
use super::views::View;
use super::{Flow, Lowerer, Stop, views};
use crate::ir::{ArrayCall, Container, Kind, Mutability, Place, Region, Ty};
use crate::syntax::{NodeId, ids, owner_and_name, plain};
use Mutability::{Shared, Unique};
use quote::{format_ident, quote};
use std::rc::Rc;
use syn::parse::ParseStream;
use syn::{Expr, ExprMethodCall, Token, parse_quote};

/// What a `Zip` draws one argument of its closure from.
enum Producer {
    /// The array, its gathered elements, and how the closure gets one.
    Elements(Val, Place, Mutability),
    Indices,
    Lanes(Rc<View>),
}

/// Which of ndarray's ways through several arrays at once is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Traversal {
    Zip,
    IndexedZip,
    ZipMutWith,
}

/// What becomes of the closure's results.
enum Outcome {
    Dropped,
    Collected,
    Folded(Val),
}

impl Lowerer<'_> {
    fn gather(&mut self, array: &Val, frame: &Val) -> Flow<Place> {
        let element = self.element_type(array);
        let ty = self.types().add(Kind::Sequence(Container::Vec, element));
        let items = self.dense(
            "Gathered",
            "gather",
            vec![array.clone().borrowed(Shared), frame.clone().borrowed(Shared)],
            ty,
        )?;
        self.note_call_on(array, ArrayCall::Gather);
        self.variable("elements", items, true, None)
    }

    pub(super) fn scatter(&mut self, array: Val, frame: &Val, items: Val) -> Flow<()> {
        let items = self.read(items)?;
        let ty = self.types().add(Kind::Tuple(Vec::new()));
        self.expect_derivatives_in(&array, &items);
        self.dense(
            "Scattered",
            "scatter",
            vec![array.clone().borrowed(Unique), frame.clone().borrowed(Shared), items],
            ty,
        )?;
        self.note_call_on(&array, ArrayCall::Scatter);
        Ok(())
    }

    /// An array of `items`, from the same crate as `like`.
    fn assemble(&mut self, like: &Val, frame: &Val, items: Val) -> Flow<Val> {
        let element = self.item_type(&items)?;
        let items = self.read(items)?;
        let maker = self.dynamic_array(like).map(|(maker, _)| maker);
        let ty = self.infer().array_by(maker, Some(element));
        let array = self.dense("Assembled", "assemble", vec![frame.clone().borrowed(Shared), items], ty)?;
        self.note_call_on(like, ArrayCall::Assemble);
        Ok(array)
    }

    /// A method of an array that takes a closure.
    pub(super) fn closure_method(&mut self, name: &str, target: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let is_array = self.is_array(target);
        let may_be_array = is_array
            || matches!(
                self.kind_of(target),
                Kind::Unknown | Kind::Owned | Kind::Sequence(Container::Any, _)
            );
        let is_involved = self.is_tainted(target) || args.iter().any(|arg| self.is_tainted(arg));
        let Some((f, rest)) =
            args.split_last().filter(|_| may_be_array && is_involved && self.type_of(target).is_some())
        else {
            return Ok(None);
        };
        let shared = target.clone().borrowed(Shared);
        let f = f.clone();
        let runtime = self.source.runtime;
        let frame = |this: &mut Self, order: &str| {
            this.dense_constant(order, std::slice::from_ref(&shared), Kind::Owned)
        };
        // ndarray lends a closure each element, and a copy of a number does as well.
        let has_numbers = self.is_ndarray(target)
            && (self.is_tainted(target)
                || self.dynamic_array(target).is_some_and(|(_, item)| self.is_scalar(item)));
        Ok(Some(match (name, rest) {
            ("mapv" | "map", []) if name == "mapv" || has_numbers && f.is_callable() => {
                let frame = frame(self, "mapping")?;
                let items = Val::Place(self.gather(target, &frame)?).borrowed(Shared);
                let part = if name == "mapv" { "mapped" } else { "mapped_by_reference" };
                let items = self.part_of_library(part, &[items, f])?;
                let mapped = self.assemble(target, &frame, items)?;
                if let Some(ty) = self.type_of(&mapped) {
                    self.inference.note_rank(ty, self.rank(target));
                }
                mapped
            }
            ("mapv_into", []) => {
                let array = Val::Place(self.variable("array", target.clone(), true, None)?);
                self.closure_method("mapv_inplace", &array, args)?;
                self.read(array)?
            }
            ("mapv_inplace" | "map_inplace" | "apply", []) if name != "apply" || is_array => {
                let frame = frame(self, "folding")?;
                let items = Val::Place(self.gather(target, &frame)?);
                let items = match name {
                    "mapv_inplace" => self.part_of_library("mapped", &[items.borrowed(Shared), f])?,
                    _ => self.part_of_library("changed", &[items.borrowed(Unique), f])?,
                };
                self.scatter(target.clone(), &frame, items).map(|()| UNIT)?
            }
            ("fold", [_]) | ("for_each", []) if f.is_callable() && (is_array || self.is_tainted(target)) => {
                let frame = frame(self, "folding")?;
                let items = if has_numbers {
                    Val::Place(self.gather(target, &frame)?).borrowed(Shared)
                } else {
                    let item = self.types().unknown();
                    let ty = self.types().add(Kind::Sequence(Container::Vec, item));
                    self.dense("Gathered", "gather_folded", vec![shared, frame.borrowed(Shared)], ty)?
                };
                let items = Val::Iter(self.iterator(items)?);
                self.iterator_method(name, items, args.to_vec(), None)?
            }
            ("zip_map", [other]) => {
                let other = self.pin("other", other.clone(), false)?;
                self.constant_of(
                    parse_quote!(__0.zip_map(__1, |_, _| ())),
                    &[shared.clone(), other.clone()],
                    Kind::Owned,
                )?;
                let frame = frame(self, "mapping")?;
                let other = self.referent(other)?.0;
                let [left, right] = [self.gather(target, &frame)?, self.gather(&other, &frame)?]
                    .map(|items| Val::Place(items).borrowed(Shared));
                let items = self.part_of_library("mapped_together", &[left, right, f])?;
                self.assemble(target, &frame, items)?
            }
            ("zip_mut_with", [other]) => {
                let zip = quote!(#runtime::dense::functions::Zip::from);
                let producers =
                    [(zip, target.clone().borrowed(Unique)), (quote!(.and_broadcast), other.clone())];
                self.zip(producers.into(), Traversal::ZipMutWith, f, Outcome::Dropped)?
            }
            ("accumulate_axis_inplace", [axis]) => {
                let pair = self.types().add(Kind::Tuple(vec![Ty::USIZE; 2]));
                let steps = Kind::Sequence(Container::Vec, pair);
                let steps = self.dense_constant("accumulation", &[shared.clone(), axis.clone()], steps)?;
                let by_rows =
                    parse_quote!(#runtime::dense::subviews(__0, #runtime::dense::functions::Axis(0)));
                let frame = self.constant_of(by_rows, &[shared], Kind::Owned)?;
                let items = Val::Place(self.gather(target, &frame)?).borrowed(Unique);
                let items = self.piece_of_library("accumulated", &[items, steps.borrowed(Shared), f])?;
                self.scatter(target.clone(), &frame, items).map(|()| UNIT)?
            }
            ("map_axis", [_]) => {
                let lanes = self.lanes("lanes", target, rest)?;
                self.zip(
                    vec![(quote!(#runtime::dense::functions::Zip::from), lanes)],
                    Traversal::Zip,
                    f,
                    Outcome::Collected,
                )?
            }
            ("fold_axis", [axis, start]) => {
                let operands = [shared, self.pin("axis", axis.clone(), false)?];
                let subviews = self.dense_constant("subviews", &operands, Kind::Owned)?;
                let order = self.dense_constant("folding_axis", &operands, Kind::Owned)?.borrowed(Shared);
                let result = self.dense_constant("folded_axis", &operands, Kind::Owned)?;
                let usize = Kind::USIZE;
                let len = self.dense_constant("frame_len", std::slice::from_ref(&order), usize)?;
                let items = Val::Place(self.gather(target, &subviews)?).borrowed(Shared);
                let folded =
                    self.part_of_library("folded_by_subviews", &[items, len, order, start.clone(), f])?;
                self.assemble(target, &result, folded)?
            }
            _ => return Ok(None),
        }))
    }

    /// The result of `call`, if it ends a chain that starts with `Zip::from` or `Zip::indexed`.
    pub(super) fn zip_chain(&mut self, call: &ExprMethodCall) -> Flow<Option<Val>> {
        let mut links = Vec::new();
        let mut rest = plain(&call.receiver);
        while let Expr::MethodCall(link) = rest
            && (link.method == "and" || link.method == "and_broadcast")
            && let Some(producer) = link.args.first()
        {
            let method = &link.method;
            links.push((quote!(.#method), producer));
            rest = plain(&link.receiver);
        }
        let Expr::Call(syn::ExprCall { func, args, .. }) = rest else { return Ok(None) };
        let (Expr::Path(start), Some(first)) = (plain(func), args.first()) else { return Ok(None) };
        let (owner, name) = owner_and_name(&start.path);
        if owner.as_deref() != Some("Zip") || self.source.scope.declares("Zip") {
            return Ok(None);
        }
        let mut producers = Vec::new();
        for (link, expr) in [(quote!(#start), first)].into_iter().chain(links.into_iter().rev()) {
            let val = match plain(expr) {
                Expr::MethodCall(lanes)
                    if lanes.method == "windows"
                        || views::is_lanes(&lanes.method.to_string(), lanes.args.len()) =>
                {
                    let array =
                        self.expr(&lanes.receiver, None).and_then(|array| self.pin("array", array, true))?;
                    let array = self.referent(array)?.0;
                    let args = self.arguments(&lanes.args)?;
                    self.lanes(&lanes.method.to_string(), &array, &args)?
                }
                _ => self.value(expr)?,
            };
            producers.push((link, val));
        }
        let args = self.arguments(&call.args)?;
        self.at(call.method.span());
        let (outcome, f) = match (call.method.to_string().trim_start_matches("par_"), &args[..]) {
            ("for_each", [f]) => (Outcome::Dropped, f),
            ("map_collect", [f]) => (Outcome::Collected, f),
            ("fold", [start, f]) => (Outcome::Folded(start.clone()), f),
            (other, _) => {
                return self.refuse(format!(
                    "`{other}` on a `Zip` has no derivative; end the chain with \
                     `for_each`, `map_collect` or `fold`"
                ));
            }
        };
        let order = if name == "indexed" { Traversal::IndexedZip } else { Traversal::Zip };
        self.zip(producers, order, f.clone(), outcome).map(Some)
    }

    /// Each producer comes with the part of the chain that adds it.
    fn zip(
        &mut self,
        links: Vec<(proc_macro2::TokenStream, Val)>,
        order: Traversal,
        f: Val,
        outcome: Outcome,
    ) -> Flow<Val> {
        let is_indexed = order == Traversal::IndexedZip;
        let runtime = self.source.runtime;
        let count = links.len() + usize::from(is_indexed);
        if count > 5 {
            return self.refuse("a `Zip` is differentiated over at most five producers; index the others");
        }
        let mut chain = quote!();
        let mut given = Vec::new();
        let mut arrays = Vec::new();
        let mut copies = Vec::new();
        for (link, val) in links {
            let val = self.pin("producer", val, true)?;
            let name = operand(given.len());
            let (mut array, mut through) = self.referent(val)?;
            let (producer, shown) = match array.clone() {
                Val::Lanes(lanes) => (quote!(#name), self.all_lanes(&lanes)?),
                Val::View(view) if through != Some(Shared) => {
                    (array, through) = (self.open(&view)?, Some(Unique));
                    copies.push((view, array.clone()));
                    (quote!(#name), array.clone().borrowed(Shared))
                }
                _ => {
                    array = Val::Place(self.in_memory(array)?);
                    (
                        if through.is_some() { quote!(#name) } else { quote!(#name.view()) },
                        array.clone().borrowed(Shared),
                    )
                }
            };
            arrays.push((array, through.unwrap_or(Shared), link.to_string().ends_with("broadcast")));
            chain.extend(quote!(#link(#producer)));
            given.push(shown);
        }
        let ignored = (0..count).map(|_| quote!(_));
        let frame = match order {
            Traversal::ZipMutWith => parse_quote!(#runtime::dense::zipping_mutably(__0, __1)),
            _ => parse_quote!(#runtime::dense::zipped(#chain.map_collect(|#(#ignored),*| ()))),
        };
        let frame = self.constant_of(frame, &given, Kind::Owned)?;

        let mut producers = Vec::from_iter(is_indexed.then_some(Producer::Indices));
        for (mut array, access, is_broadcast) in arrays {
            if let Val::Lanes(lanes) = array {
                if is_broadcast {
                    return self.refuse("`and_broadcast` is differentiated for arrays only");
                }
                producers.push(Producer::Lanes(lanes));
                continue;
            }
            if is_broadcast {
                let element = self.element_type(&array);
                let args = vec![array.clone().borrowed(Shared), frame.clone().borrowed(Shared)];
                let ty = self.infer().array(Some(element));
                let view = self.dense("Broadcast", "broadcast_like", args, ty)?;
                self.note_call_on(&array, ArrayCall::Broadcast);
                array = self.pin("array", view, false)?;
            }
            let items = self.gather(&array, &frame)?;
            producers.push(Producer::Elements(array, items, access));
        }
        let (_, start) = self.b.mark();
        let result = self.zip_loop(&frame, &producers, f, outcome)?;
        for producer in producers {
            let Producer::Elements(array, items, _) = producer else { continue };
            let ran = Region { ops: self.b.current().ops[start..].to_vec(), ..Region::default() };
            if ran.any(&mut |op| op.written(&self.b.function).any(|place| place.root == items.root)) {
                self.scatter(array, &frame, Val::Place(items))?;
            }
        }
        copies.into_iter().try_for_each(|(view, copy)| self.close(&view, copy))?;
        Ok(result)
    }

    fn zip_loop(&mut self, frame: &Val, producers: &[Producer], f: Val, outcome: Outcome) -> Flow<Val> {
        let shared = frame.clone().borrowed(Shared);
        let usize = Kind::USIZE;
        let len = self.dense_constant("frame_len", std::slice::from_ref(&shared), usize.clone())?;
        let state = match &outcome {
            Outcome::Dropped => UNIT,
            Outcome::Collected => {
                let items = self.empty(len.clone(), Container::Vec)?;
                Val::Place(self.variable("results", items, true, None)?)
            }
            Outcome::Folded(start) => {
                let cell = self.variable_cell("state", None);
                self.assign_cell(cell, start.clone()).map(|()| Val::Cell(cell))?
            }
        };
        let len = self.scalar(len, Ty::USIZE)?;
        self.counted(Some(len), |this, counter| {
            let mut args =
                if let Outcome::Folded(_) = outcome { vec![this.read(state.clone())?] } else { Vec::new() };
            let visit = [shared.clone(), Val::Ssa(counter)];
            for producer in producers {
                args.push(match producer {
                    Producer::Elements(_, items, access) => {
                        this.element(Val::Place(items.clone()), counter, false)?.borrowed(*access)
                    }
                    Producer::Indices => this.dense_constant("nth_index", &visit, Kind::Owned)?,
                    Producer::Lanes(lanes) => {
                        let at = this.dense_constant("nth_position", &visit, usize.clone())?;
                        this.nth_lane(lanes, at)?
                    }
                });
            }
            let result = this.apply(f.clone(), args)?;
            match outcome {
                Outcome::Dropped => Ok(()),
                Outcome::Collected => {
                    let item = this.item_type(&state)?;
                    this.splice("insert", state.clone(), counter, Some(&result), item).map(drop)
                }
                Outcome::Folded(_) => this.assign(state.clone(), result),
            }
        })?;
        let like = producers.iter().find_map(|producer| match producer {
            Producer::Elements(array, ..) => Some(array),
            Producer::Lanes(lanes) => Some(lanes.root()),
            Producer::Indices => None,
        });
        match like.filter(|_| matches!(outcome, Outcome::Collected)) {
            Some(like) => self.assemble(like, frame, state),
            None => self.read(state),
        }
    }

    /// `azip!((index i, a in &mut x, &b in &y) body)`.
    pub(super) fn azip(&mut self, call: &syn::Macro, node: Option<NodeId>) -> Flow<Val> {
        let parts = |input: ParseStream| {
            let (list, mut patterns, mut producers);
            syn::parenthesized!(list in input);
            (patterns, producers) = (Vec::new(), Vec::new());
            let is_indexed =
                list.cursor().ident().is_some_and(|(word, _)| word == "index") && !list.peek2(Token![in]);
            if is_indexed {
                list.parse::<syn::Ident>()?;
                patterns.push(syn::Pat::parse_single(&list)?);
                list.parse::<Token![,]>()?;
            }
            while !list.is_empty() {
                patterns.push(syn::Pat::parse_single(&list)?);
                list.parse::<Token![in]>()?;
                producers.push(list.parse::<Expr>()?);
                list.parse::<Option<Token![,]>>()?;
            }
            Ok((is_indexed, patterns, producers, input.parse::<Expr>()?))
        };
        let (is_indexed, patterns, producers, body) = call.parse_body_with(parts).map_err(Stop::Refused)?;
        let runtime = self.source.runtime;
        let start = format_ident!("{}", if is_indexed { "indexed" } else { "from" });
        let first = producers.first();
        let rest = producers.iter().skip(1);
        let mut chain = syn::parse_quote_spanned! {self.b.span=>
            #runtime::dense::functions::Zip::#start(#first)#(.and(#rest))*.for_each(|#(#patterns),*| #body)
        };
        ids::number_arguments(node, [&mut chain]);
        self.value(&chain)
    }
}
