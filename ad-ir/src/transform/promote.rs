//! Turns scalar variables into SSA values, with results on `if`s and carried values on loops.
//!
//! A variable stays in memory if it is borrowed, or written by a closure that crosses a call.
//!
//! Needs exits removed. It runs again after each derivative, for the shadows of floats.

use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Builder, Const, Constructor, Function, Op, OpKind, Origin, Prim, Read, Region, Set, Table, Value,
    ValueData, Var,
};
use std::collections::BTreeSet;

pub fn run(function: &mut Function) {
    let body = std::mem::take(&mut function.body);
    let mut pinned = Set::default();
    body.walk(&mut |op| {
        let is_plain = matches!(
            op.kind,
            OpKind::Declare | OpKind::Store | OpKind::Take | OpKind::Clear | OpKind::Accumulate
        ) || matches!(op.kind, OpKind::Load(how) if how != Read::Borrow);
        for place in &op.places {
            if !is_plain || !place.path.is_empty() {
                pinned.insert(place.root);
            }
        }
        if op.call().is_some() {
            pinned.extend(assigned(op));
        }
    });
    let mut pass = Promote {
        b: Builder::new(std::mem::take(function)),
        pinned,
        current: Table::default(),
        replaced: Table::default(),
    };
    let body = pass.region(body, &[]);
    pass.b.reopen(body);
    *function = pass.b.finish();
    function.body.substitute(&pass.replaced);
}

/// Removes the variables that a new `Vec` only passes through, as in `let (a, b) = (vec![..], vec![..])`, so
/// that later passes see where it was made.
pub fn skip_waypoints(function: &mut Function) {
    let mut uses = HashMap::<Var, usize>::default();
    function.body.walk(&mut |op| {
        for place in &op.places {
            *uses.entry(place.root).or_default() += 1;
            // A nested derivative's shadow takes its type from the variable.
            if let Some(Origin::Var(primal)) = function.vars[place.root].origin {
                *uses.entry(primal).or_default() += 1;
            }
        }
    });
    let mut body = std::mem::take(&mut function.body);
    let mut replaced = Table::default();
    let mut skipped = HashSet::default();
    body.each_region_mut(&mut |region| {
        let mut made = HashSet::default();
        let mut held = HashMap::default();
        for op in &region.ops {
            let whole = op.places.first().filter(|place| place.path.is_empty()).map(|place| place.root);
            match (&op.kind, whole, &op.args[..]) {
                (OpKind::Construct(Constructor::RepeatVec), ..) => _ = made.insert(op.results[0]),
                (OpKind::Declare, Some(var), &[init]) if made.contains(&init) && uses[&var] == 2 => {
                    let data = &function.vars[var];
                    if data.annotation.is_none() && !data.shadow && function.types.is_vec_of_f64(data.ty) {
                        held.insert(var, init);
                    }
                }
                (OpKind::Load(Read::Move), Some(var), _) if let Some(&init) = held.get(&var) => {
                    replaced.insert(op.results[0], init);
                    skipped.insert(var);
                }
                _ => {}
            }
        }
        region.ops.retain(|op| !op.places.iter().any(|place| skipped.contains(&place.root)));
    });
    body.substitute(&replaced);
    function.body = body;
}

/// The variables from around `op` that its regions may assign.
fn assigned(op: &Op) -> BTreeSet<Var> {
    let mut assigned = BTreeSet::new();
    let mut inner = Set::default();
    let mut visit = |op: &Op| match op.kind {
        OpKind::Declare => _ = inner.insert(op.places[0].root),
        OpKind::Store | OpKind::Take | OpKind::Clear | OpKind::Accumulate
            if !inner.contains(op.places[0].root) =>
        {
            assigned.insert(op.places[0].root);
        }
        _ => {}
    };
    op.regions.iter().for_each(|region| region.walk(&mut visit));
    assigned
}

struct Promote {
    b: Builder,
    pinned: Set<Var>,
    current: Table<Var, Value>,
    replaced: Table<Value, Value>,
}

impl Promote {
    /// `region`, which also yields the last values of `vars`.
    fn region(&mut self, mut region: Region, vars: &[Var]) -> Region {
        let ops = std::mem::take(&mut region.ops);
        self.b.reopen(region);
        ops.into_iter().for_each(|op| self.op(op));
        let mut region = self.b.close();
        region.yields.extend(vars.iter().map(|&var| self.current[var]));
        region
    }

    fn fresh(&mut self, var: Var) -> Value {
        let ty = self.b.function.content(var);
        let name = Some(self.b.function.vars[var].name.clone());
        let value = self.b.function.values.alloc(ValueData { ty, name, tainted: true });
        self.current.insert(var, value);
        value
    }

    fn op(&mut self, mut op: Op) {
        self.b.span = op.span;
        if let Some(var) = op.places.first().map(|place| place.root)
            && (matches!(op.kind, OpKind::Declare) || self.current.contains(var))
            && self.b.function.types.is_scalar(self.b.function.vars[var].ty)
            && !self.pinned.contains(var)
        {
            return self.access(&op, var);
        }
        if op.regions.is_empty() {
            return self.b.push(op);
        }
        let vars: Vec<_> = assigned(&op).into_iter().filter(|&var| self.current.contains(var)).collect();
        let before: Vec<_> = vars.iter().map(|&var| self.current[var]).collect();
        for mut region in std::mem::take(&mut op.regions) {
            self.current.extend(vars.iter().copied().zip(before.iter().copied()));
            if let OpKind::Loop(_) = op.kind {
                op.args.extend(&before);
                region.params.extend(vars.iter().map(|&var| self.fresh(var)));
            }
            op.regions.push(self.region(region, &vars));
        }
        op.results.extend(vars.iter().map(|&var| self.fresh(var)));
        self.b.push(op);
    }

    fn access(&mut self, op: &Op, var: Var) {
        let ty = self.b.function.content(var);
        let shadow = self.b.function.vars[var].shadow;
        let arg = op.args.first().map(|&arg| self.replaced.get(arg).copied().unwrap_or(arg));
        if let Some(&result) = op.results.first() {
            self.replaced.insert(result, self.current[var]);
        }
        let value = match (&op.kind, arg) {
            (OpKind::Load(_), _) => return,
            (OpKind::Accumulate, Some(term)) => self.b.prim(Prim::Sum, &[self.current[var], term], ty),
            (_, Some(value)) => value,
            (_, None) => self.b.constant(if shadow { Const::Zero } else { Const::Undefined }, ty),
        };
        let name = self.b.function.vars[var].name.clone();
        self.b.function.values[value].name.get_or_insert(name);
        self.current.insert(var, value);
    }
}
