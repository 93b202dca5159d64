//! Turns a `Vec` of floats that a nest of counted loops pushes to, once in each iteration, into one that it stores to.
//!
//! `xs.iter().map(f).collect()` becomes `let mut out = vec![0.0; xs.len()]` and `out[i] = f(xs[i])`. The
//! iterations of that loop, and of its mirror, can run side by side.
//!
//! Needs simplified SSA, and leaves that.

use crate::ir::{
    Binary, Builder, Const, Constructor, Container, Function, Kind, Loop, Op, OpKind, Optimisation, Place,
    Query, Read, Step, Storage, Table, Value, Var,
};

pub fn run(function: &mut Function) {
    if !function.allows(Optimisation::Fill) || !function.body.any(&mut |op| matches!(op.kind, OpKind::Insert))
    {
        return;
    }
    let mut uses = Table::<Value, usize>::default();
    function.body.each_use(&mut |value| *uses.entry(value) += 1);
    let mut body = std::mem::take(&mut function.body);
    let mut b = Builder::new(std::mem::take(function));
    body.each_region_mut(&mut |region| {
        // From the end, since a rewrite changes only what follows the empty `Vec`.
        for at in (0..region.ops.len()).rev() {
            if let Some(filling) = Filling::find(&b.function, &uses, &region.ops[at..]) {
                let rest = region.ops.split_off(at);
                b.reopen(std::mem::take(region));
                filling.rewrite(&mut b, rest);
                *region = b.close();
            }
        }
    });
    *function = Function { body, ..b.function };
}

/// Positions count from the operation that makes the empty `Vec`.
struct Filling {
    var: Var,
    declaration: usize,
    repeat: usize,
    /// Where the full `Vec` is moved to another variable, which is declared next and can have it from the start.
    handover: Option<usize>,
}

fn touches(op: &Op, var: Var) -> bool {
    op.any(&mut |op| op.places.iter().any(|place| place.root == var))
}

fn declares(op: &Op, init: Value) -> bool {
    matches!(op.kind, OpKind::Declare) && op.args == [init]
}

impl Filling {
    fn find(function: &Function, uses: &Table<Value, usize>, ops: &[Op]) -> Option<Self> {
        let OpKind::Construct(Constructor::Growable(_)) = ops[0].kind else { return None };
        let empty = ops[0].results[0];
        let declaration = ops.iter().position(|op| declares(op, empty)).filter(|_| uses[empty] == 1)?;
        let var = ops[declaration].places[0].root;
        let is_buffer = |var: Var| {
            let data = &function.vars[var];
            matches!(data.storage, Storage::Local)
                && matches!(function.types.kind(data.ty), Kind::Sequence(Container::Vec, item)
                    if function.types.is_named_float(*item))
        };
        let next_use = |after: usize| (after + 1..ops.len()).find(|&at| touches(&ops[at], var));
        let repeat = next_use(declaration)
            .filter(|&at| is_buffer(var) && only_pushes(function, uses, &ops[at], var))?;
        let handover = next_use(repeat).filter(|&at| match &ops[at..] {
            [load @ Op { kind: OpKind::Load(Read::Move), .. }, next, ..] => {
                load.places[0].path.is_empty()
                    && declares(next, load.results[0])
                    && uses[load.results[0]] == 1
                    && is_buffer(next.places[0].root)
                    && next_use(at).is_none()
            }
            _ => false,
        });
        Some(Self { var, declaration, repeat, handover })
    }

    fn rewrite(&self, b: &mut Builder, ops: Vec<Op>) {
        let var = self.handover.map_or(self.var, |at| ops[at + 1].places[0].root);
        for (at, mut op) in ops.into_iter().enumerate().skip(1) {
            if at == self.declaration || self.handover.is_some_and(|load| at == load || at == load + 1) {
                continue;
            }
            if at == self.repeat {
                b.span = op.span;
                let ty = b.function.vars[var].ty;
                let item = b.function.types.element(ty).expect("it is a `Vec`");
                let zero = b.constant(Const::Real("0.0".into()), item);
                let limits: Vec<_> = nest(&op, self.var).map(|inner| inner.args[0]).collect();
                let len = limits.into_iter().reduce(|outer, inner| b.wrapping(Binary::Mul, outer, inner));
                let len = len.expect("there is a loop");
                let zeros = b.compute(OpKind::Construct(Constructor::RepeatVec), &[zero, len], &[], ty);
                let whole = b.declare(var, Some(zeros));
                self.store_in(b, &mut op, &whole, None);
            }
            b.push(op);
        }
    }

    /// Makes a store of the push in the loop `op`. `row` counts the iterations of the loops around that.
    fn store_in(&self, b: &mut Builder, op: &mut Op, whole: &Place, row: Option<Value>) {
        let limit = op.args[0];
        let body = &mut op.regions[0];
        b.open();
        let position = row.map_or(body.params[0], |row| {
            let start = b.wrapping(Binary::Mul, row, limit);
            b.wrapping(Binary::Add, start, body.params[0])
        });
        body.ops.splice(..0, b.close().ops);
        body.ops.retain(|op| !matches!(op.kind, OpKind::Query(_)) || !touches(op, self.var));
        for user in body.ops.iter_mut().filter(|op| touches(op, self.var)) {
            if let OpKind::Loop(_) = user.kind {
                self.store_in(b, user, whole, Some(position));
            } else {
                user.kind = OpKind::Store;
                user.args.remove(0);
                let item = b.function.types.element(whole.ty).expect("it is a `Vec`");
                user.places = vec![whole.then(Step::Index(position, whole.ty), item)];
            }
        }
    }
}

/// `op`, and each loop that is all that the one before does with `var`.
fn nest(op: &Op, var: Var) -> impl Iterator<Item = &Op> {
    std::iter::successors(Some(op), move |outer| {
        let mut users = outer.regions[0].ops.iter().filter(|op| touches(op, var));
        users.next().filter(|inner| matches!(inner.kind, OpKind::Loop(_)) && users.next().is_none())
    })
}

/// Whether `op` is a nest that puts one item at the end of the empty `var` in each iteration of its innermost loop,
/// and does nothing else with it.
fn only_pushes(function: &Function, uses: &Table<Value, usize>, op: &Op, var: Var) -> bool {
    if !matches!(op.kind, OpKind::Loop(_)) {
        return false;
    }
    let loops: Vec<_> = nest(op, var).collect();
    let is_plain = |op: &&Op| {
        matches!(op.kind, OpKind::Loop(Loop { bounded: true, stops_early: false, reversed: false }))
            && op.checkpoint().is_none()
            && !function.parallel.contains(&op.regions[0].id)
    };
    let is_made_inside = |inner: &&Op| {
        let limit = inner.args[0];
        op.regions[0].definitions().contains(&limit) || op.any(&mut |op| op.results.contains(&limit))
    };
    if !loops.iter().all(is_plain) || loops[1..].iter().any(is_made_inside) {
        return false;
    }
    let body = &loops[loops.len() - 1].regions[0];
    let users: Vec<_> = body.ops.iter().filter(|op| touches(op, var)).collect();
    let (end, push) = match users[..] {
        [push] if loops.len() == 1 => (body.params[0], push),
        [len @ Op { kind: OpKind::Query(Query::Len), .. }, push] if uses.get(len.results[0]) == Some(&1) => {
            (len.results[0], push)
        }
        _ => return false,
    };
    matches!(push.kind, OpKind::Insert) && push.args[0] == end && function.is_scalar(push.args[1])
}
