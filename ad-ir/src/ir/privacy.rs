//! The fields that generated code cannot name, and reaches through accessors of the derive's.
//!
//! An accessor borrows the whole struct and cannot move out of it, so it does not suit every use of a field.

use super::{Function, Kind, OpKind, Place, Read, Step, Ty, Var};
use crate::hash::HashSet;
use crate::syntax::label_of;

impl Function {
    /// For each step, the type that it goes into, as far as that is known.
    pub fn wholes(&self, root: Var, path: &[Step]) -> impl Iterator<Item = Option<Ty>> {
        let types = &self.types;
        let behind_references = |mut ty: Ty| {
            while let Kind::Ref(target) = types.kind(ty) {
                ty = *target;
            }
            ty
        };
        path.iter().scan(Some(self.vars[root].ty), move |next, step| {
            let whole = next.map(behind_references);
            *next = match (step, whole.map(|ty| types.kind(ty))) {
                (Step::Index(_, ty), _) if let Some(element) = types.element(*ty) => Some(element),
                (Step::Index(..), Some(Kind::Sequence(_, inner)))
                | (Step::Payload, Some(Kind::Option(inner))) => Some(*inner),
                (Step::Field(syn::Member::Unnamed(at)), Some(Kind::Tuple(parts))) => {
                    parts.get(at.index as usize).copied()
                }
                (Step::Field(member), _) => whole.and_then(|ty| Some(types.layout(ty)?.field(member)?.ty)),
                (Step::Deref, _) => whole.filter(|_| whole != *next),
                (Step::Range(..) | Step::Run(_), _) => whole,
                _ => None,
            };
            Some(whole)
        })
    }

    /// For each step, whether it goes into a private field.
    pub fn private_steps(&self, root: Var, path: &[Step]) -> Vec<bool> {
        let is_private = |(step, whole): (&Step, Option<Ty>)| {
            let Step::Field(member) = step else { return false };
            let field = whole.and_then(|ty| self.types.layout(ty)?.field(member));
            field.is_some_and(|field| field.is_private)
        };
        match self.private_names.is_empty() {
            true => vec![false; path.len()],
            false => path.iter().zip(self.wholes(root, path)).map(is_private).collect(),
        }
    }

    /// Whether every field that may be private is known to be or not to be, and accessors will do for the first.
    pub fn respects_privacy(&self) -> bool {
        self.accessors_will_do(false)
    }

    /// The same, where no loop holds a borrow from one iteration to the next.
    pub fn respects_privacy_in_scalar_code(&self) -> bool {
        self.accessors_will_do(true)
    }

    fn accessors_will_do(&self, is_scalar_code: bool) -> bool {
        if self.private_names.is_empty() {
            return true;
        }
        let may_be_private = |member: &syn::Member| self.private_names.contains(&label_of(member));
        let is_known =
            |ty: Ty| self.types.layout(ty).is_some() || matches!(self.types.kind(ty), Kind::Tuple(_));
        let is_in_doubt = |place: &Place| {
            place.path.iter().zip(self.wholes(place.root, &place.path)).any(|step| match step {
                (Step::Field(member), whole) => may_be_private(member) && !whole.is_some_and(is_known),
                (Step::Variant(path, _), _) => self.private_names.contains(&crate::syntax::last_name(path)),
                _ => false,
            })
        };
        let mut written = HashSet::default();
        self.body.walk(&mut |op| {
            let is_change = !matches!(op.kind, OpKind::Declare | OpKind::Load(_));
            written.extend(op.written(self).filter(|_| is_change).map(|place| place.root));
        });
        !self.body.any(&mut |op| {
            let is_awkward = |place: &Place| {
                let Some(first) = self.private_steps(place.root, &place.path).iter().position(|&it| it)
                else {
                    return false;
                };
                let is_plain = self.types.is_plain_data(place.ty);
                // Vector code holds a borrow for as long as a loop runs.
                let is_indexed = place.path[first..].iter().any(|step| {
                    matches!(*step, Step::Index(_, ty) if self.types.length(ty).is_none())
                        || matches!(step, Step::Range(..) | Step::Run(_) | Step::Located(..))
                });
                match op.kind {
                    OpKind::Load(Read::Move | Read::Mapped) | OpKind::Unpack(..) if !is_plain => true,
                    _ if is_scalar_code => {
                        let is_beside =
                            |other: &&Place| other.root == place.root && !std::ptr::eq(*other, place);
                        let is_written = op.written(self).any(|it| it.root == place.root);
                        is_written && op.places.iter().filter(is_beside).any(|it| it.is_apart_from(place))
                    }
                    OpKind::Load(Read::Borrow) => written.contains(&place.root),
                    OpKind::Load(_) | OpKind::Store | OpKind::Query(_) if is_plain && !is_indexed => false,
                    _ => written.contains(&place.root),
                }
            };
            let is_unknown_record = match &op.kind {
                OpKind::Construct(super::Constructor::Record(path, ..)) => {
                    self.private_names.contains(&crate::syntax::last_name(path))
                        && !is_known(self.ty(op.results[0]))
                }
                _ => false,
            };
            is_unknown_record || op.places.iter().any(|place| is_in_doubt(place) || is_awkward(place))
        })
    }
}
