//! Makes an element of a shared view an element of the view's array, and gives each element its position.
//!
//! A view takes no time to make, but a shadow of its own takes as long as the view is. So a view that is only
//! indexed, iterated over and measured needs none: `a.row(i)[j]` is `a[[i, j]]`. The array cannot change while
//! the view is in use. The view itself stays as a constant, unless nothing needs it.
//!
//! Needs lowering done. Afterwards no place has coordinates.

use super::Cuts;
use super::calls::axis_number;
use super::positions::{self, Course, Cut, Maker, Strided};
use crate::Source;
use crate::hash::HashMap;
use crate::ir::{
    Access, ArrayCall, Axes, Bearing, Builder, Call, Callee, Constructor, Function, Kind, Mutability, Op,
    OpKind, Operand, Pass, Place, Query, Read, Step, Storage, Ty, Value, Var,
};
use crate::lower::inference::Inference;
use pullback_rules::dense;
use quote::quote;
use syn::{Expr, parse_quote};

/// How the coordinates in a view lead to those in what it is a view of.
#[derive(Clone, Copy)]
enum Way {
    Same,
    Reversed,
    /// The coordinate on this one of two axes is fixed.
    Line(usize, Value),
    /// Only addresses tell, at run time.
    Strided,
}

/// What is asked of a view beside its elements, in increasing order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    Value,
    Shadow,
    /// Its elements are in that shadow too, since it may change, or they cannot be found in the array.
    Independence,
}

struct SharedView {
    source: Place,
    /// The view that `source` holds, if it is one.
    parent: Option<usize>,
    maker: Maker,
    way: Way,
    course: Course,
    bearing: Bearing,
    need: Need,
    is_read: bool,
    /// For a strided view, once it is in a variable.
    strides: Option<Place>,
}

struct Forwarder<'a> {
    source: &'a Source<'a>,
    inference: &'a Inference<'a>,
    views: Vec<SharedView>,
    of_value: HashMap<Value, usize>,
    of_var: HashMap<Var, usize>,
}

/// The array that `place` is an element of, and the coordinates or the count that it has there.
struct Element {
    array: Place,
    axes: Axes,
    coordinates: Vec<Value>,
}

pub fn run(function: &mut Function, source: &Source, inference: &Inference, cuts: &Cuts) {
    cuts.drop_unread(function);
    let mut pass = Forwarder {
        source,
        inference,
        views: Vec::new(),
        of_value: HashMap::default(),
        of_var: HashMap::default(),
    };
    let mut constants = HashMap::default();
    function.body.walk(&mut |op| {
        if let (OpKind::Opaque(opaque), &[result]) = (&op.kind, &op.results[..]) {
            constants.insert(result, &opaque.expr);
        }
        pass.survey(function, op, &constants, &cuts.of_shared);
    });
    pass.survey_yields(function);
    for at in (0..pass.views.len()).rev() {
        if let SharedView { parent: Some(parent), need, .. } = pass.views[at] {
            pass.require(parent, need.min(Need::Shadow));
        }
    }
    for (&value, &view) in &pass.of_value {
        function.values[value].tainted &= pass.views[view].need >= Need::Shadow;
    }
    for (&var, &view) in &pass.of_var {
        function.vars[var].tainted &= pass.views[view].need >= Need::Shadow;
    }
    let mut body = std::mem::take(&mut function.body);
    let mut b = Builder::new(std::mem::take(function));
    pass.region(&mut b, &mut body);
    *function = Function { body, ..b.function };
}

impl Forwarder<'_> {
    fn require(&mut self, view: usize, need: Need) {
        self.views[view].need = self.views[view].need.max(need);
    }

    fn is_forwarded(&self, view: usize) -> bool {
        self.views[view].need < Need::Independence
    }

    fn held_in(&self, place: &Place) -> Option<usize> {
        self.of_var.get(&place.root).copied().filter(|_| place.path.is_empty())
    }

    fn survey(
        &mut self,
        function: &Function,
        op: &Op,
        constants: &HashMap<Value, &Expr>,
        lanes: &HashMap<Value, Vec<Cut>>,
    ) {
        let copied = op.places.first().and_then(|place| self.held_in(place));
        let given = op.args.first().and_then(|arg| self.of_value.get(arg)).copied();
        match (&op.kind, copied, given) {
            (OpKind::Call(call), ..)
                if let Some(view) = self.made_by(function, op, call, constants, lanes) =>
            {
                self.of_value.insert(op.results[0], self.views.len());
                self.views.push(view);
            }
            (OpKind::Load(Read::Move | Read::Clone | Read::Duplicate), Some(view), _) => {
                self.of_value.insert(op.results[0], view);
            }
            (OpKind::Declare, _, Some(view)) => {
                let var = op.places[0].root;
                self.of_var.insert(var, view);
                // rustc may need the type that the user wrote.
                if function.vars[var].annotation.is_some() {
                    self.require(view, Need::Value);
                }
            }
            _ => {
                for arg in &op.args {
                    self.of_value.get(arg).copied().into_iter().for_each(|it| self.require(it, Need::Shadow));
                }
                for at in 0..op.places.len() {
                    self.survey_place(function, op, at);
                }
            }
        }
    }

    fn survey_yields(&mut self, function: &Function) {
        let mut yields = function.body.yields.clone();
        function.body.walk(&mut |op| yields.extend(op.regions.iter().flat_map(|region| &region.yields)));
        for value in yields {
            self.of_value.get(&value).copied().into_iter().for_each(|it| self.require(it, Need::Shadow));
        }
    }

    fn survey_place(&mut self, function: &Function, op: &Op, at: usize) {
        let place = &op.places[at];
        let Some(&view) = self.of_var.get(&place.root) else { return };
        let need = match (&op.kind, self.access(function, op, place)) {
            (_, Some(access)) if access.array.path.is_empty() && self.admits(view, &access) => {
                self.views[view].is_read = true;
                Need::Nothing
            }
            (OpKind::Query(Query::Len | Query::OwnLen), None) if self.has_known_length(view, place) => {
                Need::Nothing
            }
            (OpKind::Query(Query::Len | Query::OwnLen) | OpKind::Opaque(_), None)
                if !op.writes(function, at) =>
            {
                Need::Value
            }
            (_, None) if !op.writes(function, at) => Need::Shadow,
            _ => Need::Independence,
        };
        self.require(view, need);
    }

    fn has_known_length(&self, view: usize, place: &Place) -> bool {
        place.path.is_empty()
            && matches!(self.views[view].way, Way::Line(..))
            && self.views[view].parent.is_none()
    }

    fn admits(&self, view: usize, access: &Element) -> bool {
        let SharedView { way, course, maker, parent, .. } = self.views[view];
        let count = access.coordinates.len();
        match way {
            Way::Line(..) => count == 1,
            Way::Reversed if access.axes == Axes::Any && !course.is_line => false,
            Way::Same | Way::Reversed => parent.is_none_or(|parent| self.admits(parent, access)),
            Way::Strided if access.axes == Axes::Any => course.is_even(),
            Way::Strided => Strided::admits(course, maker, count),
        }
    }

    /// The view that `op` makes, if it is one of the array's own methods for that.
    fn made_by(
        &self,
        function: &Function,
        op: &Op,
        call: &Call,
        constants: &HashMap<Value, &Expr>,
        lanes: &HashMap<Value, Vec<Cut>>,
    ) -> Option<SharedView> {
        let Pass::Borrow(receiver, Mutability::Shared) = call.arguments.first()?.pass else { return None };
        let source = op.places[receiver].clone();
        let (maker, _) = self.inference.dynamic_array(&function.types, source.ty)?;
        let parent = self.held_in(&source);
        let before = parent.map_or(Course::WHOLE, |parent| self.views[parent].course);
        let first = op.args.first().and_then(|arg| constants.get(arg)).copied();
        let (cuts, way) = match &call.callee {
            Callee::Dense(..) => (lanes.get(&op.results[0])?.clone(), Way::Strided),
            Callee::Method(name, _) => {
                let name = &*name.to_string();
                let args = call.arguments.len() - 1;
                let has_namesake =
                    self.source.sight.is_some_and(|sight| !sight.methods_named(name, args, None).is_empty());
                let are_values = call.arguments[1..].iter().all(|it| matches!(it.pass, Pass::Value(_)));
                let is_view = ["view", "t"].contains(&name) || dense::is_portion(name);
                if !is_view || has_namesake || !are_values {
                    return None;
                }
                let fixed_axis = match (name, self.inference.rank(&function.types, source.ty)) {
                    ("index_axis", Some(2)) => first.and_then(axis_number).filter(|&axis| axis < 2),
                    _ => ["row", "column"].iter().position(|&line| line == name),
                };
                let cut = match fixed_axis.filter(|_| maker == Maker::Ndarray) {
                    Some(axis) => Cut::Line { is_fastest: axis == 0 },
                    None => Cut::of(name, args, first, Some(maker)),
                };
                let way = match (cut, fixed_axis.zip(op.args.last().copied())) {
                    (Cut::Whole, _) => Way::Same,
                    (Cut::Transposed, _) => Way::Reversed,
                    (_, Some((axis, coordinate)))
                        if !before.is_line && function.types.is_int(function.ty(coordinate)) =>
                    {
                        Way::Line(axis, coordinate)
                    }
                    _ => Way::Strided,
                };
                (vec![cut], way)
            }
            _ => return None,
        };
        // The call checks the bounds, unless a check against the array itself does.
        let is_checked =
            matches!(way, Way::Same | Way::Reversed) || matches!(way, Way::Line(..)) && parent.is_none();
        let need = if is_checked { Need::Nothing } else { Need::Value };
        let course = cuts.into_iter().fold(before, Course::after);
        let bearing = course.bearing(first.and_then(positions::shift_of).filter(|_| parent.is_none()));
        let view =
            SharedView { source, parent, maker, way, course, bearing, need, is_read: false, strides: None };
        function.values[op.results[0]].tainted.then_some(view)
    }

    fn access(&self, function: &Function, op: &Op, place: &Place) -> Option<Element> {
        let prefix = |len: usize, ty| Place { root: place.root, path: place.path[..len].to_vec(), ty };
        let has_ranges =
            |steps: &[Step]| steps.iter().any(|step| matches!(step, Step::Range(..) | Step::Run(_)));
        for (at, step) in place.path.iter().enumerate() {
            let rest = &place.path[at + 1..];
            match *step {
                Step::Elements(axes) if !has_ranges(rest) => {
                    let coordinates = rest.iter().flat_map(Step::values).collect();
                    return Some(Element { array: prefix(at, place.ty), axes, coordinates });
                }
                // These two need the sequence that the element is in.
                _ if matches!(op.kind, OpKind::Swap | OpKind::Load(Read::Element)) => {}
                Step::Index(count, ty)
                    if function.counted.contains_key(&ty)
                        && rest.is_empty()
                        && !has_ranges(&place.path)
                        && self.inference.dynamic_array(&function.types, ty).is_some() =>
                {
                    return Some(Element {
                        array: prefix(at, ty),
                        axes: Axes::Any,
                        coordinates: vec![count],
                    });
                }
                _ => {}
            }
        }
        None
    }

    fn region(&mut self, b: &mut Builder, region: &mut crate::ir::Region) {
        b.open();
        for mut op in std::mem::take(&mut region.ops) {
            op.regions.iter_mut().for_each(|inner| self.region(b, inner));
            b.span = op.span;
            self.rewrite(b, op);
        }
        region.ops = b.close().ops;
    }

    fn rewrite(&mut self, b: &mut Builder, mut op: Op) {
        let made = op.results.first().and_then(|result| self.of_value.get(result)).copied();
        let held = op.places.first().and_then(|place| self.held_in(place));
        match (&op.kind, made, held) {
            (OpKind::Call(call), Some(view), _) => self.make(b, &op, call, view),
            (OpKind::Load(_) | OpKind::Declare, _, Some(view)) if self.views[view].need == Need::Nothing => {}
            (OpKind::Declare, _, Some(view)) => {
                let holder = op.places[0].clone();
                b.push(op);
                self.find_strides(b, view, holder);
            }
            (OpKind::Query(Query::Len | Query::OwnLen), _, Some(view))
                if let Way::Line(axis, _) = self.views[view].way
                    && self.is_forwarded(view)
                    && self.has_known_length(view, &op.places[0]) =>
            {
                let SharedView { source, maker, .. } = &self.views[view];
                positions::axis_len(b, source, maker.axes(2), 1 - axis);
                b.last().results = op.results;
            }
            _ => {
                for at in 0..op.places.len() {
                    if let Some(access) = self.access(&b.function, &op, &op.places[at]) {
                        op.places[at] = self.element(b, access, op.places[at].ty);
                    }
                }
                b.push(op);
            }
        }
    }

    fn make(&self, b: &mut Builder, op: &Op, call: &Call, view: usize) {
        let SharedView { ref source, maker, way, ref bearing, need, .. } = self.views[view];
        if let Way::Line(_, coordinate) = way {
            b.function.types.unify(b.function.ty(coordinate), Ty::USIZE);
        }
        let runtime = self.source.runtime;
        match (need, way) {
            (Need::Nothing, Way::Line(axis, coordinate)) => {
                // `index_axis` has been given an `Axis` that is written out.
                let setting = &op.args[..op.args.len() - 1];
                b.current().ops.retain(|made| setting.is_empty() || made.results != setting);
                positions::check_coordinate(b, source, maker.axes(2), axis, coordinate);
            }
            (Need::Nothing, _) => {}
            (Need::Value, _) => b.push(call.as_constant_view(op)),
            // As a borrow, it can be passed to a call along with the array's own shadow.
            (_, Way::Same) => {
                let ty = b.function.types.add(Kind::Ref(source.ty));
                let borrow = b.compute(OpKind::Load(Read::Borrow), &[], &[source], ty);
                b.effect(
                    OpKind::Construct(Constructor::Boxed(quote!(#runtime::dense::view))),
                    &[borrow],
                    &[],
                );
                b.last().results.clone_from(&op.results);
            }
            _ => {
                if let Some((Maker::Ndarray, element)) =
                    self.inference.dynamic_array(&b.function.types, source.ty)
                {
                    let calls = &mut b.function.array_calls;
                    calls.runtime.get_or_insert_with(|| runtime.clone());
                    calls.by_site.insert(call.site, ArrayCall::View(bearing.clone(), element));
                }
                b.push(op.clone());
            }
        }
    }

    /// The array in which the elements of `view` are found.
    fn array_of(&self, view: usize) -> &Place {
        match self.views[view].parent {
            Some(parent) if self.is_forwarded(parent) => self.array_of(parent),
            _ => &self.views[view].source,
        }
    }

    fn is_read(&self, view: usize) -> bool {
        let is_read_through = |(child, it): (usize, &SharedView)| {
            it.parent == Some(view) && !matches!(it.way, Way::Strided) && self.is_read(child)
        };
        self.views[view].is_read || self.views.iter().enumerate().any(is_read_through)
    }

    fn find_strides(&mut self, b: &mut Builder, view: usize, holder: Place) {
        let SharedView { way, course, maker, ref strides, .. } = self.views[view];
        if !matches!(way, Way::Strided)
            || strides.is_some()
            || !self.is_forwarded(view)
            || !self.is_read(view)
        {
            return;
        }
        let runtime = self.source.runtime;
        let is_unit = course.is_unit;
        let mut expr = parse_quote!(#runtime::dense::strides(&#runtime::dense::window(__0, __1), #is_unit));
        if maker == Maker::Ndarray && is_unit && course.is_even() {
            expr = parse_quote!(#runtime::sheets::strides_of_line(__0, __1).unwrap_or_else(|| #expr));
        }
        let sources = (0..2).map(|at| (Operand::Place(at), Access::Borrow(Mutability::Shared)));
        let ty = b.function.types.add(Strided::strides_type());
        let found = b.compute(OpKind::constant_code(expr, sources), &[], &[self.array_of(view), &holder], ty);
        let var = b.function.new_var("strides", ty, Storage::Local, b.span);
        self.views[view].strides = Some(b.declare(var, Some(found)));
    }

    fn element(&self, b: &mut Builder, mut access: Element, item: Ty) -> Place {
        while let Some(view) = self.held_in(&access.array).filter(|&view| self.is_forwarded(view)) {
            let SharedView { ref source, ref strides, maker, way, course, .. } = self.views[view];
            if let Some(strides) = strides {
                let strided = Strided { strides: strides.clone(), course, maker };
                return strided.element(b, self.array_of(view), &access.coordinates, item);
            }
            match way {
                Way::Same | Way::Strided => {}
                Way::Reversed => access.coordinates.reverse(),
                Way::Line(axis, coordinate) => {
                    access.coordinates.insert(axis, coordinate);
                    access.axes = maker.axes(2);
                }
            }
            access.array = source.clone();
        }
        positions::element(b, &access.array, access.axes, &access.coordinates, item)
    }
}
