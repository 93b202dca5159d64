//! Gives buffers back to the pool where Rust would free them, so that a warm derivative does not allocate.
//!
//! A callee's result thus lands in storage that an earlier pass of its caller's loop has given up. A
//! variable that may have been moved from is left to Rust. The rest go in Rust's order, last first.
//!
//! To retire a variable is to use it, which would stretch any borrow that it holds. One that might hold a
//! borrow is emptied before its lender changes, or else left alone.
//!
//! Needs the last `simplify` done. It only adds `Retire` and `Recycle` operations.

use crate::analysis::{Layout, Lenders};
use crate::hash::HashMap;
use crate::ir::{
    Access, Container, Function, Kind, Op, OpKind, Operand, Optimisation, Origin, Passing, Place, Region,
    Step, Storage, Table, Ty, Types, Var,
};

pub fn run(function: &mut Function) {
    if !function.allows(Optimisation::Retire) {
        return;
    }
    let lenders = Layout::of(function, &HashMap::default()).into_lenders();
    let mut body = std::mem::take(&mut function.body);
    let owned = function
        .vars
        .iter()
        .filter(|(_, data)| matches!(data.storage, Storage::Param(_, Passing::Owned)) && !data.shadow);
    let owned: Vec<_> = owned.map(|(var, _)| var).collect();
    let pass = || Retire { function, lenders: &lenders, moved: HashMap::default() };
    match body.ops.iter_mut().find(|op| matches!(op.kind, OpKind::Sweeps)) {
        Some(sweeps) => {
            pass().region(&mut sweeps.regions[0], owned);
            pass().region(&mut sweeps.regions[1], Vec::new());
        }
        None => pass().region(&mut body, owned),
    }
    function.body = body;
}

struct Retire<'a> {
    function: &'a Function,
    lenders: &'a Table<Origin, Lenders>,
    /// What may have been moved from, here.
    moved: HashMap<Var, Vec<Place>>,
}

/// How long after its last use a variable can still be used.
enum Usable {
    Throughout,
    /// Up to the operation at this position.
    Before(usize),
    NoLonger,
}

/// Whether `inner` is `outer` or a part of it.
fn is_within(inner: &Place, outer: &Place) -> bool {
    inner.root == outer.root
        && inner.path.len() >= outer.path.len()
        && inner.path.iter().zip(&outer.path).all(|(a, b)| a.is_like(b))
}

impl Retire<'_> {
    /// `declared` starts with the variables that end with `region` and come from outside it.
    fn region(&mut self, region: &mut Region, mut declared: Vec<Var>) {
        for mut op in std::mem::take(&mut region.ops) {
            match &op.kind {
                OpKind::Declare => declared.push(op.places[0].root),
                OpKind::Store => {
                    let place = &op.places[0];
                    let is_slot = matches!(
                        self.function.vars[place.root].storage,
                        Storage::Deferred | Storage::Callback
                    );
                    let is_plain = !place.path.iter().any(|step| matches!(step, Step::Located(..)));
                    let is_whole = self.moved_of(place.root).iter().all(|moved| moved.is_apart_from(place));
                    if self.has_buffers(place)
                        && !is_slot
                        && is_plain
                        && is_whole
                        && (!place.path.is_empty()
                            || matches!(self.usable(place.root, &region.ops), Usable::Throughout))
                    {
                        region
                            .ops
                            .push(Op { places: vec![place.clone()], ..Op::new(OpKind::Recycle, op.span) });
                    }
                    self.moved.entry(place.root).or_default().retain(|moved| !is_within(moved, place));
                }
                _ => self.note_moves(&op),
            }
            self.inner_regions(&mut op);
            region.ops.push(op);
        }
        let function = self.function;
        let is_whole = |place: &Place| {
            let data = &function.vars[place.root];
            !data.shadow && !function.types.is_scalar(data.ty) && self.moved_of(place.root).is_empty()
        };
        let places = declared.iter().map(|&var| function.place(var)).filter(is_whole);
        for place in places.skip_while(|place| !self.has_buffers(place)).collect::<Vec<_>>().into_iter().rev()
        {
            let var = place.root;
            let has_buffers = self.has_buffers(&place);
            let (kind, at) = match self.usable(var, &region.ops) {
                Usable::Throughout => (OpKind::Retire(has_buffers), region.ops.len()),
                Usable::Before(at) if has_buffers && self.can_empty(var, region, at) => (OpKind::Recycle, at),
                _ => continue,
            };
            region.ops.insert(at, Op { places: vec![place], ..Op::new(kind, function.vars[var].span) });
        }
        declared.iter().for_each(|var| _ = self.moved.remove(var));
    }

    fn moved_of(&self, var: Var) -> &[Place] {
        self.moved.get(&var).map_or(&[], Vec::as_slice)
    }

    /// Afterwards, what any path through `op` moves counts as moved.
    fn inner_regions(&mut self, op: &mut Op) {
        if op.regions.is_empty() {
            return;
        }
        let roots = op.regions.iter().flat_map(Region::roots);
        let before: HashMap<_, _> = roots.map(|root| (root, self.moved_of(root).to_vec())).collect();
        let mut after =
            Vec::from_iter(before.values().flatten().filter(|_| !matches!(op.kind, OpKind::If)).cloned());
        for inner in &mut op.regions {
            self.moved.extend(before.clone());
            self.region(inner, Vec::new());
            after.extend(before.keys().filter_map(|root| self.moved.remove(root)).flatten());
        }
        after.iter().for_each(|place| self.note_move(place));
    }

    fn note_move(&mut self, place: &Place) {
        let moved = self.moved.entry(place.root).or_default();
        moved.extend((!moved.iter().any(|known| known.is_like(place))).then(|| place.clone()));
    }

    fn usable(&self, var: Var, ops: &[Op]) -> Usable {
        let function = self.function;
        let lenders = self.lenders.get(Origin::Var(var));
        let is_unique = lenders.is_some_and(|lenders| lenders.contains(&None));
        let can_change = |&lender: &Var| {
            let data = &function.vars[lender];
            lender != var
                && !data.shadow
                && !matches!(data.storage, Storage::Param(_, Passing::Shared) | Storage::Global(_))
        };
        let lenders: Vec<_> = lenders.into_iter().flatten().flatten().copied().filter(can_change).collect();
        if lenders.is_empty() {
            return Usable::Throughout;
        }
        let is_lender = |place: &Place| lenders.contains(&place.root);
        let disturbs = |op: &Op| {
            op.any(&mut |op| {
                op.written(function).any(is_lender) || is_unique && op.places.iter().any(is_lender)
            })
        };
        let Some(last) =
            ops.iter().rposition(|op| op.any(&mut |op| op.places.iter().any(|place| place.root == var)))
        else {
            return Usable::NoLonger;
        };
        // What a loop reads and does not assign is live all through it.
        let mut assigns = |op: &Op| {
            matches!(op.kind, OpKind::Store) && op.places[0].root == var && op.places[0].path.is_empty()
        };
        let is_live_throughout = ops[last].regions.is_empty()
            || matches!(ops[last].kind, OpKind::Loop(_)) && !ops[last].any(&mut assigns);
        match ops[last + 1..].iter().position(disturbs) {
            _ if !is_live_throughout && disturbs(&ops[last]) => Usable::NoLonger,
            Some(after) => Usable::Before(last + 1 + after),
            None => Usable::Throughout,
        }
    }

    /// Whether nothing that may borrow from `var` is used from position `at` on.
    fn can_empty(&self, var: Var, region: &Region, at: usize) -> bool {
        let borrows = |holder| self.lenders.get(holder).is_some_and(|lenders| lenders.contains(&Some(var)));
        let mut uses_a_borrow = |op: &Op| {
            op.args.iter().any(|&arg| borrows(Origin::Value(arg)))
                || op.places.iter().any(|place| borrows(Origin::Var(place.root)))
        };
        matches!(self.function.vars[var].storage, Storage::Local)
            && !region.ops[at..].iter().any(|op| op.any(&mut uses_a_borrow))
    }

    fn note_moves(&mut self, op: &Op) {
        let function = self.function;
        let moved: Vec<_> = match &op.kind {
            OpKind::Load(_) | OpKind::Unpack(..) => op.written(function).collect(),
            OpKind::Opaque(opaque) => (opaque.captures.iter())
                .filter_map(|capture| match (capture.source, capture.access) {
                    (Operand::Place(at), Access::Own) => Some(&op.places[at]),
                    _ => None,
                })
                .collect(),
            _ => Vec::new(),
        };
        // A slot is emptied, and what is behind a reference is only copied.
        let can_move = |place: &&Place| {
            let data = &function.vars[place.root];
            let consumes_parent = matches!(place.path.last(), Some(Step::Payload | Step::Variant(..)))
                && !function.types.is_scalar(place.ty);
            matches!(data.storage, Storage::Local | Storage::Param(_, Passing::Owned))
                && !data.shadow
                && (consumes_parent || !is_copy(&function.types, place.ty))
        };
        moved.into_iter().filter(can_move).for_each(|place| self.note_move(place));
    }

    /// Whether it may own storage that came from the pool.
    fn has_buffers(&self, place: &Place) -> bool {
        let data = &self.function.vars[place.root];
        let types = &self.function.types;
        let mut item = place.ty;
        while let Some(inner) = types.element(item) {
            item = inner;
        }
        !data.shadow
            && types.map(place.ty).is_none()
            && !is_copy(types, place.ty)
            && (data.tainted || types.is_scalar(item))
    }
}

fn is_copy(types: &Types, ty: Ty) -> bool {
    match types.kind(ty) {
        Kind::Sequence(Container::Array, item) | Kind::Option(item) => is_copy(types, *item),
        Kind::Tuple(parts) => parts.iter().all(|&part| is_copy(types, part)),
        Kind::Ref(_) => true,
        _ => types.is_scalar(ty) || types.is_plain_data(ty),
    }
}
