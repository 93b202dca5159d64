//! Removes the variables that only give memory a second name: those that hold a borrow, and those that a
//! value is moved into.
//!
//! A borrow is differentiated as a copy, and what has been moved cannot be read again in the reverse sweep.
//! Without the second name, neither costs anything.

use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Builder, Container, Function, Kind, Op, OpKind, Origin, Place, Prim, Query, Read, Region, Step,
    Storage, Table, Ty, Value, Var,
};

/// Says whether anything has changed.
pub(super) fn run(function: &mut Function) -> bool {
    function.options.inlines && forward_borrows(function) | coalesce(function)
}

/// The variables that hold one borrow all their lives, each with that borrow.
fn borrows(function: &Function) -> HashMap<Var, Value> {
    let mut borrowed = HashMap::<Value, Ty>::default();
    let mut holders = HashMap::default();
    let mut others = HashSet::default();
    function.body.walk(&mut |op| {
        let types = &function.types;
        match (&op.kind, &op.places[..], &op.args[..]) {
            (OpKind::Load(Read::Borrow), [place], _) => _ = borrowed.insert(op.results[0], place.ty),
            // A coercion is left to rustc.
            (OpKind::Declare, [place], [init])
                if let (Kind::Ref(target), Some(&found)) = (types.kind(place.ty), borrowed.get(init))
                    && is_same_kind(function, *target, found) =>
            {
                holders.insert(place.root, *init);
                return;
            }
            _ => {}
        }
        let only_reads = |place: &Place| match place.path.first() {
            Some(step) => matches!(step, Step::Deref),
            None => matches!(op.kind, OpKind::Load(Read::Move | Read::Duplicate)),
        };
        others.extend(op.places.iter().filter(|place| !only_reads(place)).map(|place| place.root));
    });
    holders.retain(|var, _| !others.contains(var));
    holders
}

fn is_same_kind(function: &Function, a: Ty, b: Ty) -> bool {
    let types = &function.types;
    match (types.kind(a), types.kind(b)) {
        _ if types.class(a) == types.class(b) => true,
        (Kind::Sequence(a, _), Kind::Sequence(b, _)) => a == b,
        (a @ (Kind::Named(Some(_)) | Kind::Float(Some(_))), b) => a == b,
        _ => false,
    }
}

fn forward_borrows(function: &mut Function) -> bool {
    let holders = borrows(function);
    if holders.is_empty() {
        return false;
    }
    let mut uses = HashMap::<Value, usize>::default();
    function.body.each_use(&mut |value| *uses.entry(value).or_default() += 1);
    holders.values().for_each(|borrow| *uses.entry(*borrow).or_default() -= 1);
    let mut body = std::mem::take(&mut function.body);
    let mut pass = Forwarding {
        b: Builder::new(std::mem::take(function)),
        holders,
        uses,
        borrowed: HashMap::default(),
        replaced: Table::default(),
    };
    pass.region(&mut body);
    body.substitute(&pass.replaced);
    *function = Function { body, ..pass.b.function };
    true
}

struct Forwarding {
    b: Builder,
    holders: HashMap<Var, Value>,
    /// How often each value is used once the holders are gone.
    uses: HashMap<Value, usize>,
    borrowed: HashMap<Value, Place>,
    replaced: Table<Value, Value>,
}

impl Forwarding {
    fn region(&mut self, region: &mut Region) {
        self.b.open();
        for mut op in std::mem::take(&mut region.ops) {
            self.b.span = op.span;
            let holds =
                op.places.first().is_some_and(|it| it.path.is_empty() && self.holders.contains_key(&it.root));
            match op.kind {
                OpKind::Declare if holds => continue,
                OpKind::Load(_) if holds => op.kind = OpKind::Load(Read::Borrow),
                _ => {}
            }
            for place in &mut op.places {
                self.forward(place);
            }
            op.regions.iter_mut().for_each(|inner| self.region(inner));
            self.push(op);
        }
        region.ops = self.b.close().ops;
    }

    fn push(&mut self, op: Op) {
        match (&op.kind, op.places.first().and_then(|place| place.path.last())) {
            (OpKind::Query(Query::Len), Some(&Step::Range(_, len))) => {
                return self.replaced.insert(op.results[0], self.replaced.get(len).copied().unwrap_or(len));
            }
            (OpKind::Load(Read::Borrow), _) => {
                self.borrowed.insert(op.results[0], op.places[0].clone());
                // Its bounds were checked where the user borrowed it.
                if self.uses.get(&op.results[0]) == Some(&0) {
                    return;
                }
            }
            _ => {}
        }
        self.b.push(op);
    }

    fn forward(&mut self, place: &mut Place) {
        let Some(borrow) = self.holders.get(&place.root) else { return };
        let mut whole = self.borrowed[borrow].clone();
        let mut rest = place.path.iter().skip(1).cloned().peekable();
        if let (Some(&Step::Range(start, _)), Some(Step::Index(index, ty))) =
            (whole.path.last(), rest.peek_mut())
            && self.b.function.within_bounds.contains(ty)
        {
            whole.path.pop();
            *index = self.b.prim(Prim::Wrapping(Binary::Add), &[start, *index], Ty::USIZE);
        }
        whole.path.extend(rest);
        if !place.path.is_empty() {
            whole.ty = place.ty;
        }
        *place = whole;
    }
}

/// Lets a variable live on as the one that it is moved into, where both are declared in one region.
fn coalesce(function: &mut Function) -> bool {
    let mut left = HashMap::<Var, usize>::default();
    function
        .body
        .walk(&mut |op| op.places.iter().for_each(|place| *left.entry(place.root).or_default() += 1));
    let mut uses = HashMap::<Value, usize>::default();
    function.body.each_use(&mut |value| *uses.entry(value).or_default() += 1);
    let mut body = std::mem::take(&mut function.body);
    let mut heirs = HashMap::default();
    let mut pass = Coalescing { function, left, uses, heirs: &mut heirs };
    pass.region(&mut body);
    function.body = body;
    !heirs.is_empty()
}

struct Coalescing<'a> {
    function: &'a mut Function,
    /// How many uses of each variable are still to come.
    left: HashMap<Var, usize>,
    uses: HashMap<Value, usize>,
    /// The variable that takes the place of each that is gone.
    heirs: &'a mut HashMap<Var, Var>,
}

impl Coalescing<'_> {
    fn region(&mut self, region: &mut Region) {
        let mut declared = HashSet::default();
        let mut moved = HashMap::default();
        let mut gone = HashSet::default();
        for (at, op) in region.ops.iter_mut().enumerate() {
            let mut is_last = false;
            for place in &mut op.places {
                let left = self.left.entry(place.root).or_default();
                *left -= 1;
                is_last = *left == 0;
                place.root = self.heirs.get(&place.root).copied().unwrap_or(place.root);
            }
            op.regions.iter_mut().for_each(|inner| self.region(inner));
            let [Place { root, path, ty }] = &op.places[..] else { continue };
            match (&op.kind, &op.args[..]) {
                (OpKind::Declare, [init]) if let Some(&(load, source)) = moved.get(init) => {
                    self.inherit(source, *root);
                    gone.extend([load, at]);
                }
                (OpKind::Declare, [_]) if matches!(self.function.vars[*root].storage, Storage::Local) => {
                    declared.insert(*root);
                }
                (OpKind::Load(Read::Move), _)
                    if is_last
                        && path.is_empty()
                        && declared.contains(root)
                        && self.uses.get(&op.results[0]) == Some(&1)
                        && self.is_owner(*ty) =>
                {
                    moved.insert(op.results[0], (at, *root));
                }
                _ => {}
            }
        }
        let mut positions = 0..;
        region.ops.retain(|_| !positions.next().is_some_and(|at| gone.contains(&at)));
    }

    /// Whether a `ty` is never copied or coerced, so that nothing else can see the variable after its move.
    fn is_owner(&self, ty: Ty) -> bool {
        let types = &self.function.types;
        types.layout(ty).is_some_and(|it| !it.is_copy)
            || matches!(types.kind(ty), Kind::Sequence(Container::Vec, _))
    }

    fn inherit(&mut self, heir: Var, gone: Var) {
        let function = &mut *self.function;
        let last = function.vars[gone].clone();
        let data = &mut function.vars[heir];
        data.tainted |= last.tainted;
        data.mutable |= last.mutable;
        data.annotation = data.annotation.take().or(last.annotation);
        if function.receivers.contains(&Origin::Var(gone)) {
            function.receivers.insert(Origin::Var(heir));
        }
        self.heirs.insert(gone, heir);
    }
}
