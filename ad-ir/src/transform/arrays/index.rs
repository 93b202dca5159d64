//! Where the values and variables of one region are made and used, and which of its operations can run later.

use super::views::{Views, whole};
use crate::analysis::Lenders;
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    ArrayCall, Callee, Effect, Function, Op, OpKind, Origin, Place, Read, Region, Table, Value, Var,
};
use crate::syntax::{last_name, plain};
use pullback_rules::dense;
use syn::Expr;

/// Positions count the region's own operations, each with all that is inside it.
pub struct Index<'a> {
    pub function: &'a Function,
    pub ops: &'a [Op],
    pub views: &'a Views,
    lenders: &'a Table<Origin, Lenders>,
    made_at: HashMap<Origin, usize>,
    /// A variable's declaration is not among them. A yield is past the last operation.
    users: HashMap<Origin, Vec<usize>>,
}

impl<'a> Index<'a> {
    pub fn of(
        function: &'a Function,
        region: &'a Region,
        views: &'a Views,
        lenders: &'a Table<Origin, Lenders>,
    ) -> Self {
        let mut made_at = HashMap::default();
        let mut users = HashMap::<Origin, Vec<usize>>::default();
        let mut note = |used: Origin, at: usize| {
            let known = users.entry(used).or_default();
            known.extend((known.last() != Some(&at)).then_some(at));
        };
        for (at, op) in region.ops.iter().enumerate() {
            made_at.extend(made_by(op).map(|made| (made, at)));
            op.each_operand(&mut |value| note(Origin::Value(value), at));
            op.regions.iter().for_each(|inner| inner.each_use(&mut |value| note(Origin::Value(value), at)));
            if !matches!(op.kind, OpKind::Declare) {
                op.walk(&mut |op| op.places.iter().for_each(|place| note(Origin::Var(place.root), at)));
            }
        }
        region.yields.iter().for_each(|&value| note(Origin::Value(value), region.ops.len()));
        Self { function, ops: &region.ops, views, lenders, made_at, users }
    }

    pub fn call_at(&self, at: usize) -> Option<&'a ArrayCall> {
        self.function.array_calls.of(self.ops.get(at)?)
    }

    pub fn made_at(&self, made: Origin) -> Option<usize> {
        self.made_at.get(&made).copied()
    }

    pub fn users(&self, used: Origin) -> &[usize] {
        self.users.get(&used).map_or(&[], Vec::as_slice)
    }

    /// The positions of the operation that makes the first value of `var`, and of its declaration.
    pub fn initialisation(&self, var: Var) -> Option<[usize; 2]> {
        let declaration = self.made_at(Origin::Var(var))?;
        Some([self.made_at(Origin::Value(*self.ops[declaration].args.first()?))?, declaration])
    }

    /// The variable that the result of the operation `at` goes to, and the position of its declaration.
    pub fn declared_from(&self, at: usize) -> Option<(Var, usize)> {
        let &[user] = self.users(Origin::Value(*self.ops[at].results.first()?)) else { return None };
        let declaration = self.ops.get(user).filter(|op| matches!(op.kind, OpKind::Declare))?;
        Some((declaration.places[0].root, user))
    }

    /// The variable that `value` has been moved out of, and the position of that move.
    pub fn moved_from(&self, value: Value) -> Option<(Var, usize)> {
        let at = self.made_at(Origin::Value(value))?;
        let op = &self.ops[at];
        (matches!(op.kind, OpKind::Load(Read::Move)) && op.places[0].path.is_empty())
            .then(|| (op.places[0].root, at))
    }

    /// The operation that makes what is in `holder`, and the moves on its way there, if only the `consumers`
    /// ever see it.
    pub fn trace(&self, mut holder: Origin, consumers: &[usize]) -> Option<(usize, Vec<usize>)> {
        let mut way = Vec::new();
        loop {
            let is_consumer = |user: &usize| way.last().map_or(consumers.contains(user), |last| last == user);
            let at = self.made_at(holder).filter(|_| self.users(holder).iter().all(is_consumer))?;
            let op = &self.ops[at];
            holder = match op.kind {
                OpKind::Declare => Origin::Value(*op.args.first()?),
                OpKind::Load(Read::Move) => whole(&op.places[0])?,
                _ => return Some((at, way)),
            };
            way.push(at);
        }
    }

    /// Whether nothing else uses what the `members` make, but for the `results`.
    pub fn is_closed(&self, members: &[usize], results: &[Value]) -> bool {
        let is_result = |made: Origin| matches!(made, Origin::Value(value) if results.contains(&value));
        let mut made = members.iter().flat_map(|&at| made_by(&self.ops[at]));
        made.all(|made| is_result(made) || self.users(made).iter().all(|user| members.contains(user)))
    }

    /// Whether the operation `at` finds the same after the `others`, and can still borrow it.
    pub fn is_undisturbed(&self, at: usize, mut others: impl Iterator<Item = usize>) -> bool {
        let mut read = HashSet::default();
        let mut held_uniquely = HashSet::default();
        self.ops[at].walk(&mut |op| {
            let roots = op.places.iter().map(|place| Origin::Var(place.root));
            for holder in roots.chain(op.args.iter().copied().map(Origin::Value)) {
                read.extend(if let Origin::Var(var) = holder { Some(var) } else { None });
                if let Some(lenders) = self.lenders.get(holder) {
                    let borrowed = if lenders.contains(&None) { &mut held_uniquely } else { &mut read };
                    borrowed.extend(lenders.iter().flatten());
                }
            }
        });
        // To move a shared view is to copy it.
        let is_read =
            |place: &Place| read.contains(&place.root) && self.views.lying(Origin::Var(place.root)).is_none();
        let mut disturbs = |op: &Op| {
            !matches!(op.kind, OpKind::Declare)
                && (op.written(self.function).any(is_read)
                    || op.places.iter().any(|place| held_uniquely.contains(&place.root)))
        };
        others.all(|other| !self.ops[other].any(&mut disturbs))
    }

    /// Whether nobody could tell if a panic came after the operation `at`, and not before it.
    pub fn is_quiet(&self, at: usize) -> bool {
        !self.ops[at].any(&mut |op| match &op.kind {
            OpKind::Opaque(opaque) => {
                opaque.effect == Effect::Unknown && !is_setting(&opaque.expr) && !opaque.only_checks()
            }
            OpKind::Call(call) => match &call.callee {
                Callee::Dense(..) => false,
                Callee::Method(name, _) => call.guide.is_some() || !dense::is_method(&name.to_string()),
                _ => self.function.array_calls.of(op).is_none(),
            },
            _ => false,
        })
    }
}

fn made_by(op: &Op) -> impl Iterator<Item = Origin> {
    let declared = matches!(op.kind, OpKind::Declare).then(|| Origin::Var(op.places[0].root));
    op.results.iter().copied().map(Origin::Value).chain(declared)
}

/// Whether it is `s![..]` or `Axis(..)`.
fn is_setting(expr: &Expr) -> bool {
    match plain(expr) {
        Expr::Macro(call) => last_name(&call.mac.path) == "s",
        Expr::Call(call) => matches!(plain(&call.func), Expr::Path(it) if last_name(&it.path) == "Axis"),
        _ => false,
    }
}
