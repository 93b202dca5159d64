//! Follows each shared view through the variables that it is copied to.

use crate::hash::{HashMap, HashSet};
use crate::ir::{ArrayCall, Bearing, Function, Op, OpKind, Origin, Place, Query, Read, Ty};

struct View {
    source: Place,
    /// The view that `source` holds, if it is one.
    parent: Option<usize>,
    bearing: Bearing,
    element: Ty,
    /// A variable that holds it may come to hold another.
    may_change: bool,
    needs_shadow: bool,
}

#[derive(Default)]
pub struct Views {
    all: Vec<View>,
    held_by: HashMap<Origin, usize>,
    /// What holds an [`ArrayCall::Column`].
    columns: HashSet<Origin>,
}

/// The variable that is all of `place`.
pub fn whole(place: &Place) -> Option<Origin> {
    place.path.is_empty().then_some(Origin::Var(place.root))
}

/// What `op` only hands a value on from, and to.
fn handover(op: &Op) -> Option<(Origin, Origin)> {
    match op.kind {
        OpKind::Load(Read::Move | Read::Clone | Read::Duplicate) => {
            Some((whole(&op.places[0])?, Origin::Value(op.results[0])))
        }
        OpKind::Declare => Some((Origin::Value(*op.args.first()?), Origin::Var(op.places[0].root))),
        _ => None,
    }
}

impl Views {
    pub fn of(function: &Function) -> Self {
        let mut views = Self::default();
        function.body.walk(&mut |op| views.add(function, op));
        let mut yields = function.body.yields.clone();
        function.body.walk(&mut |op| yields.extend(op.regions.iter().flat_map(|region| &region.yields)));
        for value in yields {
            views.change(Origin::Value(value), |view| view.needs_shadow = true);
        }
        for at in (0..views.all.len()).rev() {
            if let View { parent: Some(parent), needs_shadow: true, .. } = views.all[at] {
                views.all[parent].needs_shadow = true;
            }
        }
        views
    }

    fn change(&mut self, holder: Origin, change: impl FnOnce(&mut View)) {
        if let Some(&view) = self.held_by.get(&holder) {
            change(&mut self.all[view]);
        }
    }

    fn add(&mut self, function: &Function, op: &Op) {
        if let Some((from, to)) = handover(op) {
            if self.columns.contains(&from) {
                self.columns.insert(to);
            }
            if let Some(&view) = self.held_by.get(&from) {
                self.held_by.insert(to, view);
            }
            return;
        }
        match function.array_calls.of(op) {
            Some(&ArrayCall::View(ref bearing, element)) => {
                let source = op.places[0].clone();
                let parent = whole(&source).and_then(|source| self.held_by.get(&source)).copied();
                self.held_by.insert(Origin::Value(op.results[0]), self.all.len());
                let bearing = bearing.clone();
                return self.all.push(View {
                    source,
                    parent,
                    bearing,
                    element,
                    may_change: false,
                    needs_shadow: false,
                });
            }
            Some(ArrayCall::Column) => _ = self.columns.insert(Origin::Value(op.results[0])),
            _ => {}
        }
        let only_looks = matches!(op.kind, OpKind::Opaque(_) | OpKind::Query(Query::Len | Query::OwnLen));
        for &arg in &op.args {
            self.change(Origin::Value(arg), |view| view.needs_shadow = true);
        }
        for (at, place) in op.places.iter().enumerate() {
            let writes = op.writes(function, at);
            self.change(Origin::Var(place.root), |view| {
                view.may_change |= writes;
                view.needs_shadow |= writes || !only_looks;
            });
        }
    }

    fn fixed(&self, view: usize) -> Option<&View> {
        Some(&self.all[view]).filter(|view| !view.may_change)
    }

    /// The array that the view in `holder` is of, how it lies there, and the type of its elements.
    pub fn lying(&self, holder: Origin) -> Option<(&Place, &Bearing, Ty)> {
        let view = self.fixed(*self.held_by.get(&holder)?)?;
        let outermost = std::iter::successors(Some(view), |view| self.fixed(view.parent?)).last()?;
        Some((&outermost.source, &view.bearing, view.element))
    }

    pub fn is_column(&self, holder: Origin) -> bool {
        self.columns.contains(&holder)
    }

    /// Whether `op` is `to_owned` of a view.
    pub fn is_copied_by(&self, op: &Op) -> bool {
        matches!(op.kind, OpKind::Load(Read::ToOwned))
            && whole(&op.places[0]).is_some_and(|holder| self.lying(holder).is_some())
    }
}

/// Makes a constant of each view that is now only looked at.
pub fn make_constant(function: &mut Function) {
    let views = Views::of(function);
    let is_constant =
        |holder: &Origin| views.held_by.get(holder).is_some_and(|&it| !views.all[it].needs_shadow);
    for &holder in views.held_by.keys().filter(|holder| is_constant(holder)) {
        match holder {
            Origin::Value(value) => function.values[value].tainted = false,
            Origin::Var(var) => function.vars[var].tainted = false,
        }
    }
    function.body.walk_mut(&mut |op| {
        if let Some(call) = op.call().filter(|_| is_constant(&Origin::Value(op.results[0]))) {
            *op = call.as_constant_view(op);
        }
    });
}
