//! The clone of an `Rc` or an `Arc` takes constant time, and a copy of its shadow does not. So what is read through
//! a clone is read through the original, for as long as that stays what it is.

use super::Lowerer;
use super::val::Val;
use crate::ir::{Dynamic, Function, Kind, Op, OpKind, Place, Read, Ty, Value, Var};
use crate::resolve::Namespace;
use crate::syntax::head;
use std::collections::HashMap;

#[derive(Default)]
pub(super) struct Pointers {
    /// Each with whether it is known not to point to a number.
    types: Vec<(Ty, bool)>,
    /// The same for the clones.
    clones: HashMap<Value, bool>,
}

impl Lowerer<'_> {
    pub(super) fn note_pointer(&mut self, ty: Ty, target: Option<Ty>) {
        let is_large = target.is_some_and(|it| matches!(self.kind(it), Kind::Sequence(..) | Kind::Named(_)));
        self.pointers.types.push((ty, is_large));
    }

    pub(super) fn note_if_pointer(&mut self, ty: Ty, written: &syn::Type) {
        if let Some((name, held)) = head(written)
            && (name == "Rc" || name == "Arc")
        {
            let target = held.first().map(|held| self.infer().written(held));
            self.note_pointer(ty, target);
        }
    }

    /// Whether `val` is known to be a `Box`, an `Rc` or an `Arc` of an object or of one of the crate's types.
    pub(super) fn is_pointer(&self, val: &Val) -> bool {
        let types = &self.b.function.types;
        self.type_of(val).is_some_and(|ty| {
            types.object(ty).is_some_and(|it| it.pointee.is_some())
                || matches!(types.dynamic(ty), Some(Dynamic::Pointer))
        })
    }

    /// A type for a variant's field, if that is declared as a pointer.
    pub(super) fn pointer_in_variant(&mut self, path: &syn::Path, member: &syn::Member) -> Option<Ty> {
        let (variant, _) = self.source.item(path, Namespace::Values)?;
        self.source
            .sight?
            .is_pointer_in_variant(variant, member)
            .then(|| self.types().add_dynamic(Dynamic::Pointer))
    }

    /// `clone` has been made of a value of this type.
    pub(super) fn note_clone(&mut self, ty: Option<Ty>, clone: &Val) {
        let types = &self.b.function.types;
        let known =
            self.pointers.types.iter().filter(|it| ty.is_some_and(|ty| types.class(it.0) == types.class(ty)));
        if let (Some(is_large), &Val::Ssa(clone)) = (known.map(|it| it.1).max(), clone) {
            self.pointers.clones.insert(clone, is_large);
        }
    }

    pub(super) fn read_through_originals(&mut self) {
        if self.pointers.clones.is_empty() {
            return;
        }
        let mut body = self.b.close();
        let function = &mut self.b.function;
        body.each_region_mut(&mut |region| {
            for at in 0..region.ops.len() {
                let (op, later) = region.ops[at..].split_first_mut().expect("it is in bounds");
                let (OpKind::Load(Read::Clone), &[clone]) = (&op.kind, &op.results[..]) else { continue };
                let Some(&is_large) = self.pointers.clones.get(&clone) else { continue };
                if !is_written(function, later, &op.places[0]) {
                    follow(function, later, clone, &op.places[0]);
                }
                // A call can then be lent the original's shadow.
                if is_large && later.iter().any(|op| op.call().is_some() && op.args.contains(&clone)) {
                    function.values[clone].ty = function.types.add(Kind::Named(None));
                }
            }
        });
        self.b.reopen(body);
    }
}

fn is_written(function: &Function, ops: &[Op], place: &Place) -> bool {
    ops.iter().any(|op| op.any(&mut |op| op.written(function).any(|it| !it.is_apart_from(place))))
}

/// Follows `clone` from variable to variable.
fn follow(function: &Function, ops: &mut [Op], mut clone: Value, original: &Place) {
    let mut holder: Option<Var> = None;
    for op in ops {
        let is_whole = |place: &Place| Some(place.root) == holder && place.path.is_empty();
        match op.kind {
            OpKind::Declare if op.args == [clone] => holder = Some(op.places[0].root),
            OpKind::Load(Read::Move) if is_whole(&op.places[0]) => clone = op.results[0],
            _ if holder
                .is_some_and(|it| is_written(function, std::slice::from_ref(op), &function.place(it))) =>
            {
                return;
            }
            _ => {
                let mut reroot = |op: &mut Op| {
                    let only_reads = matches!(op.kind, OpKind::Load(_) | OpKind::Query(_) | OpKind::Call(_));
                    for place in op.places.iter_mut().filter(|it| only_reads && Some(it.root) == holder) {
                        place.root = original.root;
                        place.path.splice(..0, original.path.iter().cloned());
                    }
                };
                reroot(op);
                op.regions.iter_mut().for_each(|inner| inner.walk_mut(&mut reroot));
            }
        }
    }
}
