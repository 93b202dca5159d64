//! Mutable views of arrays, such as `a.row_mut(0)`, and iterators over lanes.
//!
//! Such a view exists only while lowering runs. It is read through the shared view of the same name. An
//! element of it is an element of the array, and a write to all of it is made to a copy, which is put back.
//! A shared view is a value like any other, until `forwarding` finds that it needs no shadow.

mod calls;
pub(super) mod forwarding;
mod positions;
mod subscripts;
mod tensors;

pub(super) use calls::rank_after;
pub(super) use positions::Maker;

use super::arrays::operand;
use super::expr::Demand;
use super::method::MethodName;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::ir::{ArrayCall, Function, Kind, Mutability, OpKind, Origin, Table, Ty, Value, Var};
use crate::syntax::{NodeId, plain, root_name};
use Mutability::{Shared, Unique};
use positions::{Course, Cut, Strided};
use pullback_rules::dense::{self, Use};
use quote::{format_ident, quote};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use syn::{Expr, parse_quote};

/// Methods that write, and whose names [`dense`] does not list.
const WRITERS: [&str; 6] =
    ["accumulate_axis_inplace", "mapv_inplace", "map_inplace", "apply", "zip_mut_with", "copy_from_slice"];

/// One method on the way from an array to a view.
#[derive(Clone)]
pub struct Hop {
    /// The shared view, of the array and then `args` as its operands.
    expr: Expr,
    args: Vec<Val>,
    cut: Cut,
    /// If it gives a row or a column of a matrix: the axis on which its last argument is the coordinate.
    fixed_axis: Option<usize>,
}

#[derive(Clone)]
pub struct View {
    root: Val,
    hops: Vec<Hop>,
    /// Where it is in `root`, unless it is all of that.
    window: Option<Val>,
    /// The same in numbers, if `root` is one place that holds numbers.
    strided: Option<Strided>,
    /// For lanes: the iterator over them all. The last hop then lacks its last argument.
    lanes: Option<(Hop, Mutability)>,
}

impl View {
    pub(super) fn whole(root: Val) -> Self {
        Self { root, hops: Vec::new(), window: None, strided: None, lanes: None }
    }

    pub(super) fn root(&self) -> &Val {
        &self.root
    }

    fn course(&self) -> Course {
        self.hops.iter().fold(Course::WHOLE, |course, hop| course.after(hop.cut))
    }
}

pub(super) fn is_lanes(name: &str, args: usize) -> bool {
    match name.trim_end_matches("_mut") {
        "rows" | "columns" | "outer_iter" | "row_iter" | "column_iter" => args == 0,
        "lanes" | "axis_iter" | "exact_chunks" => args == 1,
        "axis_chunks_iter" | "axis_windows" | "windows_with_stride" => args == 2,
        _ => false,
    }
}

/// The shared view that has this mutable twin.
fn shared_name(name: &str, args: usize) -> Option<&str> {
    let is_view =
        |name: &&str| dense::has(name, Use::Shares) || is_lanes(name, args) || *name == "multi_slice";
    name.strip_suffix("_mut").filter(is_view)
}

/// What is known of the views that have been made.
#[derive(Default)]
pub(super) struct Views {
    /// The variables that each call of `row_mut` or the like has made a view of.
    mutable: HashMap<NodeId, Vec<Var>>,
    /// The variables of which a shared view may be alive.
    shared: HashSet<Var>,
    pub cuts: Cuts,
}

/// How lowering has cut its own views out of arrays.
#[derive(Default)]
pub struct Cuts {
    /// The way to each shared view that stands for a mutable one or a lane.
    of_shared: crate::hash::HashMap<Value, Vec<Cut>>,
    /// The variables that describe a view whose bounds are checked without them, so that they can go if unused.
    optional: Vec<Var>,
}

impl Cuts {
    /// Removes the optional descriptions that nothing reads.
    fn drop_unread(&self, function: &mut Function) {
        if self.optional.is_empty() {
            return;
        }
        let mut mentions = Table::<Var, usize>::default();
        function.body.walk(&mut |op| op.places.iter().for_each(|place| *mentions.entry(place.root) += 1));
        function.body.each_region_mut(&mut |region| {
            for at in (1..region.ops.len()).rev() {
                if let Some([made, declaration]) = region.ops.get(at - 1..=at)
                    && let (OpKind::Opaque(_), OpKind::Declare) = (&made.kind, &declaration.kind)
                    && let var = declaration.places[0].root
                    && made.results == declaration.args
                    && mentions[var] == 1
                    && self.optional.contains(&var)
                {
                    made.places.iter().for_each(|place| *mentions.entry(place.root) -= 1);
                    region.ops.drain(at - 1..=at);
                }
            }
        });
    }
}

impl Views {
    pub fn note_shared(&mut self, array: Var) {
        self.shared.insert(array);
    }

    pub fn may_be_shared(&self, array: Var) -> bool {
        self.shared.contains(&array)
    }

    /// The calls that have made mutable views only of arrays that no derivative has reached.
    fn of_constants<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = NodeId> + 'a {
        let is_constant = |arrays: &[Var]| arrays.iter().all(|&array| !function.vars[array].tainted);
        self.mutable.iter().filter(move |(_, arrays)| is_constant(arrays)).map(|(&call, _)| call)
    }
}

impl Lowerer<'_> {
    /// Whether `call` makes a view through which derivatives may be written later.
    pub(super) fn is_mutable_view(&self, call: &syn::ExprMethodCall) -> bool {
        let is_variable = |name: String| self.env.get(&name).is_some();
        shared_name(&call.method.to_string(), call.args.len()).is_some()
            && !self.is_left_to_rustc(NodeId::of(&call.attrs))
            && match plain(&call.receiver) {
                Expr::MethodCall(inner) => self.is_mutable_view(inner),
                other => root_name(other).is_some_and(is_variable),
            }
    }

    /// Leaves to rustc the views of arrays that no derivative has reached. If there are any, lowering starts
    /// again.
    pub(super) fn demote_constant_views(&mut self) -> bool {
        let before = self.demoted.views.len();
        self.demoted.views.extend(self.views.of_constants(&self.b.function));
        let escaped = self.escaped_views();
        self.demoted.views.extend(escaped);
        self.demoted.views.len() > before
    }

    fn is_left_to_rustc(&self, call: Option<NodeId>) -> bool {
        call.is_some_and(|call| self.demoted.views.contains(&call))
    }

    /// A method that makes a mutable view or lanes, or that is called on such a view.
    pub(super) fn view_method(
        &mut self,
        method: MethodName,
        target: &Val,
        args: &[Val],
        written: Option<&syn::Type>,
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        if let Some(part) = self.part_of_array(name, target)?.filter(|_| args.is_empty()) {
            return Ok(Some(part));
        }
        if dense::is_portion(name.trim_end_matches("_mut")) || is_lanes(name, args.len()) {
            self.type_of(target).into_iter().for_each(|ty| self.infer().note_indexed(ty));
        }
        let shared = shared_name(name, args.len()).filter(|_| !self.is_left_to_rustc(method.node));
        let root = if let Val::View(view) = target { &view.root } else { target };
        if shared.is_some()
            && let (Some(call), Val::Place(place)) = (method.node, root)
        {
            self.views.mutable.entry(call).or_default().push(place.root);
        }
        let is_known = self.is_array(target) || method.demand == Demand::IntoIterator;
        let has_lanes = match name {
            "windows" => matches!(args, [size] if self.is_array(target) || self.has_coordinates(size)),
            _ => is_lanes(name, args.len()) && (is_known || !["rows", "columns"].contains(&name)),
        };
        if has_lanes && (shared.is_some() || self.is_tainted(target)) {
            let Val::Lanes(lanes) = self.lanes(name, target, args)? else { return Ok(None) };
            let all = self.all_lanes(&lanes)?;
            let runtime = self.source.runtime;
            let count =
                self.constant_of(parse_quote!(#runtime::dense::lane_count(__0)), &[all], Kind::USIZE)?;
            return self.part_of_library("lanes", &[Val::Lanes(lanes), count]).map(Some);
        }
        match (shared, args) {
            (Some("multi_slice"), [Val::Tuple(slices)]) => {
                return self.disjoint_views(target, slices).map(Some);
            }
            (Some(_), _) => return self.view_by(method, target, args).map(Some),
            _ => {}
        }
        let Val::View(view) = target else { return Ok(None) };
        let run = |this: &mut Self, array| this.method(method, array, args.to_vec(), written);
        Ok(Some(match name {
            "len" => Val::Ssa(self.len(target.clone())?),
            "iter" | "iter_mut" | "into_iter" => Val::Iter(self.iterator(target.clone())?),
            _ if dense::has(name, Use::Writes)
                || WRITERS.contains(&name)
                || super::composed::writes(name)
                || name == "indexed_iter_mut" && view.window.is_none() =>
            {
                self.through_copy(view, run)?
            }
            _ => {
                let shared = self.shared_view(view)?;
                run(self, shared)?
            }
        }))
    }

    /// Whether an index or a size is a tuple or an array, which no slice takes.
    pub(super) fn has_coordinates(&self, val: &Val) -> bool {
        matches!(val, Val::Tuple(_)) || matches!(self.kind_of(val), Kind::Tuple(_) | Kind::Sequence(..))
    }

    pub(super) fn mutable_view(&mut self, name: &syn::Ident, target: &Val, args: &[Val]) -> Flow<Val> {
        self.view_by(MethodName::made_up(name), target, args)
    }

    fn view_by(&mut self, method: MethodName, target: &Val, args: &[Val]) -> Flow<Val> {
        let name = method.to_string();
        let shared = name.trim_end_matches("_mut");
        let turbofish = method.turbofish;
        let ident = syn::Ident::new(shared, method.ident.span());
        let operands = (1..=args.len()).map(operand);
        let hop = self.hop(parse_quote!(__0.#ident #turbofish(#(#operands),*)), shared, target, args)?;
        self.view_through(Self::extended(target, hop))
    }

    /// `multi_slice_mut`. It also runs on an array of nothing, and panics there if the slices overlap.
    fn disjoint_views(&mut self, target: &Val, slices: &[Val]) -> Flow<Val> {
        let whole =
            if let Val::View(view) = target { self.follow(&view.root, &view.hops)? } else { target.clone() };
        let mut given = vec![whole.borrowed(Shared)];
        let mut views = Vec::new();
        for slice in slices {
            let view = self.mutable_view(&format_ident!("slice_mut"), target, std::slice::from_ref(slice))?;
            if let Val::View(view) = &view {
                given.extend(view.hops.last().map(|hop| hop.args[0].clone().borrowed(Shared)));
            }
            views.push(view);
        }
        let slices = (1..given.len()).map(operand);
        self.constant_of(
            parse_quote!({ __0.map(|_| ()).multi_slice_mut((#(#slices,)*)); }),
            &given,
            Kind::Owned,
        )?;
        Ok(Val::Tuple(views))
    }

    /// `expr` stands for the method `name` of `target`.
    fn hop(&mut self, expr: Expr, name: &str, target: &Val, args: &[Val]) -> Flow<Hop> {
        let maker = self.dynamic_array(target).map(|(maker, _)| maker);
        let first =
            if let Some(&Val::Ssa(first)) = args.first() { self.tokens_of(first).cloned() } else { None };
        let fixed_axis = match (name, first.as_ref().and_then(calls::axis_number)) {
            _ if self.rank(target) != Some(2) || !matches!(target, Val::Place(_)) => None,
            ("row" | "rows" | "outer_iter", _) => Some(0),
            ("column" | "columns", _) => Some(1),
            ("axis_iter" | "index_axis", axis @ Some(0 | 1)) => axis,
            ("lanes", Some(axis @ (0 | 1))) => Some(1 - axis),
            _ => None,
        };
        let cut = match fixed_axis {
            Some(axis) => Cut::Line { is_fastest: axis == 0 },
            None => Cut::of(name, args.len(), first.as_ref(), maker),
        };
        let args = args.iter().map(|arg| self.pin("argument", arg.clone(), false));
        Ok(Hop { expr, args: args.collect::<Flow<_>>()?, cut, fixed_axis })
    }

    fn extended(target: &Val, hop: Hop) -> View {
        let mut view =
            if let Val::View(view) = target { (**view).clone() } else { View::whole(target.clone()) };
        view.hops.push(hop);
        view
    }

    /// What the hops lead to, as a constant.
    fn follow<'h>(&mut self, root: &Val, hops: impl IntoIterator<Item = &'h Hop>) -> Flow<Val> {
        hops.into_iter().try_fold(root.clone(), |array, Hop { expr, args, .. }| {
            // They are used again, and may be ranges.
            let copies = (1..=args.len())
                .map(operand)
                .map(|name| quote!(let #name = ::core::clone::Clone::clone(#name);));
            let given: Vec<_> =
                [&array].into_iter().chain(args).map(|val| val.clone().borrowed(Shared)).collect();
            let runtime = self.source.runtime;
            self.constant_of(
                parse_quote!(#runtime::stop_gradient({ #(#copies)* #expr })),
                &given,
                Kind::Owned,
            )
        })
    }

    fn view_through(&mut self, mut view: View) -> Flow<Val> {
        let reached = self.follow(&view.root, &view.hops)?;
        let args = [view.root.clone().borrowed(Shared), reached.clone().borrowed(Shared)];
        let window = self.dense_constant("window", &args, Kind::Owned)?;
        view.strided = self.strided(&view, &window)?;
        if self.line(&view).is_some() {
            self.note_optional(&reached);
            self.note_optional(&window);
        }
        view.window = Some(window);
        Ok(Val::View(Rc::new(view)))
    }

    fn strided(&mut self, view: &View, window: &Val) -> Flow<Option<Strided>> {
        let Some((maker, _)) = self.dynamic_array(&view.root) else { return Ok(None) };
        let course = view.course();
        let strides = match (self.line(view), &view.root) {
            (Some((axis, coordinate)), Val::Place(array)) => {
                let ty = self.ty(coordinate);
                self.types().unify(ty, Ty::USIZE);
                Val::Tuple(Strided::of_line(&mut self.b, array, axis, coordinate).map(Val::Ssa).into())
            }
            _ => {
                let args = [window.clone().borrowed(Shared), Val::Flag(course.is_unit)];
                self.dense_constant("strides", &args, Strided::strides_type())?
            }
        };
        self.note_optional(&strides);
        Ok(Some(Strided { strides: self.in_memory(strides)?, course, maker }))
    }

    fn note_optional(&mut self, constant: &Val) {
        if let Val::Place(place) = constant {
            self.views.cuts.optional.push(place.root);
        }
    }

    /// If it is a row or a column of a matrix: the axis that has a fixed coordinate, and that.
    fn line(&self, view: &View) -> Option<(usize, Value)> {
        let [Hop { args, fixed_axis, .. }] = &view.hops[..] else { return None };
        let &Val::Ssa(coordinate) = args.last()? else { return None };
        fixed_axis.zip(self.b.function.types.is_int(self.ty(coordinate)).then_some(coordinate))
    }

    /// The shared view of the same elements.
    pub(super) fn shared_view(&mut self, view: &View) -> Flow<Val> {
        let root = view.root.clone().borrowed(Shared);
        let element = self.element_type(&view.root);
        if let Some((axis, coordinate)) = self.line(view)
            && let name = ["row", "column"][axis]
            && !self.has_namesake(name, 1)
        {
            let name = syn::Ident::new(name, self.b.span);
            let args = vec![Val::Ssa(coordinate)];
            return self.method_with_rule(MethodName::made_up(&name), view.root.clone(), Some(Shared), args);
        }
        let ty = self.infer().array(Some(element));
        if view.hops.is_empty() {
            return self.with_rule("Same", parse_quote!(__0.view()), vec![root], ty);
        }
        let reached = self.follow(&view.root, &view.hops)?;
        let args = vec![root, self.setting(reached)?];
        let portion = self.with_rule("Portion", parse_quote!(__1.0), args, ty)?;
        if let Val::Ssa(value) = portion {
            self.views.cuts.of_shared.insert(value, view.hops.iter().map(|hop| hop.cut).collect());
        }
        Ok(portion)
    }

    pub(super) fn lanes(&mut self, name: &str, target: &Val, args: &[Val]) -> Flow<Val> {
        let runtime = self.source.runtime;
        let shared = name.trim_end_matches("_mut");
        let lane = match shared {
            "rows" => parse_quote!(#runtime::dense::lane(__0, ::core::option::Option::None, __1)),
            "columns" => {
                let axis = quote!(#runtime::dense::functions::Axis(0));
                parse_quote!(#runtime::dense::lane(__0, ::core::option::Option::Some(#axis), __1))
            }
            "lanes" => parse_quote!(#runtime::dense::lane(__0, ::core::option::Option::Some(__1), __2)),
            "windows" => parse_quote!(#runtime::dense::block(__0, __1, ::core::option::Option::None, __2)),
            "exact_chunks" => {
                parse_quote!(#runtime::dense::block(__0, __1.clone(), ::core::option::Option::Some(__1), __2))
            }
            "windows_with_stride" => {
                parse_quote!(#runtime::dense::block(__0, __1, ::core::option::Option::Some(__2), __3))
            }
            "axis_windows" => parse_quote!(#runtime::dense::axis_window(__0, __1, __2, __3)),
            "axis_chunks_iter" => parse_quote!(#runtime::dense::axis_chunk(__0, __1, __2, __3)),
            "axis_iter" => parse_quote!(__0.index_axis(__1, __2)),
            "outer_iter" => parse_quote!(__0.index_axis(#runtime::dense::functions::Axis(0), __1)),
            "row_iter" => parse_quote!(__0.row(__1)),
            _ => parse_quote!(__0.column(__1)),
        };
        // Only a window whose size is one number is a line.
        let is_block =
            shared == "windows" && !args.iter().all(|size| matches!(self.kind_of(size), Kind::Int(_)));
        let lane = self.hop(lane, if is_block { "block" } else { shared }, target, args)?;
        let method = format_ident!("{shared}", span = self.b.span);
        let operands = (1..=args.len()).map(operand);
        let all = Hop { expr: parse_quote!(__0.#method(#(#operands),*)), ..lane.clone() };
        let access = if shared == name { Shared } else { Unique };
        Ok(Val::Lanes(Rc::new(View { lanes: Some((all, access)), ..Self::extended(target, lane) })))
    }

    /// The user's own iterator over shared lanes, as a constant.
    pub(super) fn all_lanes(&mut self, lanes: &View) -> Flow<Val> {
        let before = &lanes.hops[..lanes.hops.len() - 1];
        self.follow(&lanes.root, before.iter().chain(lanes.lanes.as_ref().map(|(all, _)| all)))
    }

    pub(super) fn nth_lane(&mut self, lanes: &View, at: Val) -> Flow<Val> {
        let mut view = View { lanes: None, ..lanes.clone() };
        view.hops.last_mut().into_iter().for_each(|hop| hop.args.push(at.clone()));
        if matches!(lanes.lanes, Some((_, Unique))) {
            self.view_through(view)
        } else {
            self.shared_view(&view)
        }
    }

    pub(super) fn view_len(&mut self, view: &View) -> Flow<Value> {
        let Some(window) = &view.window else { return self.len(view.root.clone()) };
        if let Some(strided) = view.strided.as_ref().filter(|strided| strided.course.is_even()) {
            return Ok(strided.len(&mut self.b));
        }
        let len = self.dense_constant("frame_len", &[window.clone().borrowed(Shared)], Kind::USIZE)?;
        self.scalar(len, Ty::USIZE)
    }

    /// The element of the array that is at `index` in the view: the user's, or else a count of elements.
    pub(super) fn view_element(&mut self, view: &View, index: Val, is_counted: bool) -> Flow<Val> {
        if let (Some(strided), Val::Place(array), Val::Ssa(count)) = (&view.strided, &view.root, &index)
            && let Some((_, item)) = self.dynamic_array(&view.root)
            && is_counted
            && strided.course.is_even()
        {
            return Ok(Val::Place(strided.element(&mut self.b, array, &[*count], item)));
        }
        let position = match &view.window {
            Some(window) => {
                let function = if is_counted { "nth_position" } else { "position_at" };
                self.dense_constant(function, &[window.clone().borrowed(Shared), index], Kind::USIZE)?
            }
            None if is_counted => index,
            None => return self.materialize(index).and_then(|index| self.locate(view.root.clone(), index)),
        };
        let position = self.scalar(position, Ty::USIZE)?;
        self.counted_element(view.root.clone(), position, false, Unique)
    }

    /// An array that stands for the view until [`Self::close`].
    pub(super) fn open(&mut self, view: &View) -> Flow<Val> {
        let Some(window) = &view.window else { return Ok(view.root.clone()) };
        let element = self.element_type(&view.root);
        let args = vec![view.root.clone().borrowed(Shared), window.clone().borrowed(Shared)];
        let ty = self.infer().array(Some(element));
        let copy = self.dense("Gathered", "extract", args, ty)?;
        self.note_call_on(&view.root, ArrayCall::Extract(view.course().bearing(None)));
        self.variable("copy", copy, true, None).map(Val::Place)
    }

    pub(super) fn close(&mut self, view: &View, copy: Val) -> Flow<()> {
        let Some(window) = &view.window else { return Ok(()) };
        let copy = self.read(copy)?;
        let ty = self.types().add(Kind::Tuple(Vec::new()));
        self.expect_derivatives_in(&view.root, &copy);
        let args = vec![view.root.clone().borrowed(Unique), window.clone().borrowed(Shared), copy];
        self.dense("Scattered", "insert", args, ty)?;
        self.note_call_on(&view.root, ArrayCall::PutBack);
        Ok(())
    }

    pub(super) fn through_copy(
        &mut self,
        view: &View,
        change: impl FnOnce(&mut Self, Val) -> Flow<Val>,
    ) -> Flow<Val> {
        let copy = self.open(view)?;
        let result = change(self, copy.clone())?;
        self.close(view, copy).map(|()| result)
    }

    /// `array` may be a view that constant code made, which then fails to have a shadow.
    pub(super) fn expect_derivatives_in(&mut self, array: &Val, written: &Val) {
        if let (Val::Place(place), true) = (array, self.is_tainted(written))
            && self.b.function.is_local(place.root)
        {
            self.b.function.receivers.insert(Origin::Var(place.root));
        }
    }
}
