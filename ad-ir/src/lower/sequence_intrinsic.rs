//! The intrinsics that the library's methods of sequences are written in.

use super::method::MethodName;
use super::val::{UNIT, Val};
use super::{Flow, Lowerer};
use crate::ir::{Binary, Constructor, Container, Kind, Mutability, OpKind, Origin, Read, Ty, Value};

impl Lowerer<'_> {
    pub(super) fn on_sequence(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        const NAMES: &str =
            "len is_vec at checked_at take_at part bounds to_vec insert remove own_remove truncate";
        let (Some(sequence), true) = (args.first(), NAMES.split(' ').any(|known| known == name)) else {
            return Ok(match (name, args) {
                ("is_range", [val]) => Some(Val::Flag(matches!(val, Val::Range(_)))),
                ("is_inclusive", [val]) => {
                    Some(Val::Flag(matches!(val, Val::Range(range) if range.inclusive)))
                }
                ("is_open_ended", [val]) => {
                    Some(Val::Flag(matches!(val, Val::Range(range) if range.end.is_none())))
                }
                ("is_like_rows", [between, rows]) => {
                    Some(Val::Flag(self.depth_of(between)? + 1 == self.depth_of(rows)?))
                }
                ("empty_vec", [room]) => Some(self.empty(room.clone(), Container::Vec)?),
                _ => None,
            });
        };
        let sequence = self.pin("sequence", sequence.clone(), true)?;
        let sequence = self.referent(sequence)?;
        let (sequence, through) = self.container_behind_derefs(sequence)?;
        let mutability = through.unwrap_or(Mutability::Shared);
        let item = self.item_type(&sequence)?;
        let mut number = |at: usize| self.scalar(args[at].clone(), Ty::USIZE);
        Ok(Some(match (name, &args[1..]) {
            ("len", []) => Val::Ssa(self.len(sequence)?),
            ("is_vec", []) => Val::Flag(matches!(self.kind_of(&sequence), Kind::Sequence(Container::Vec, _))),
            // The rule of the type's own method is called.
            ("own_remove", [_]) => {
                let index = Val::Ssa(number(1)?);
                let method = syn::Ident::new("remove", self.b.span);
                self.method_with_rule(MethodName::made_up(&method), sequence, through, vec![index])?
            }
            ("at" | "checked_at", [_]) => {
                let index = number(1)?;
                let element = self.counted_element(sequence, index, name == "checked_at", mutability)?;
                if let (Val::Place(place), "checked_at") = (&element, name) {
                    self.check_bounds(place);
                }
                element.borrowed(mutability)
            }
            ("take_at", [_]) => {
                let index = number(1)?;
                let is_exact = !matches!(self.kind_of(&sequence), Kind::Sequence(Container::Any, _));
                let element = self.counted_element(sequence, index, false, Mutability::Shared)?;
                self.read_as(element, if is_exact { Read::Duplicate } else { Read::Element })?
            }
            ("part", [_, _]) => {
                let start = number(1)?;
                let len = number(2)?;
                self.window(sequence, start, len, false)?.borrowed(mutability)
            }
            ("bounds", [Val::Range(range)]) => {
                let (start, len) = self.span_of(range, sequence)?;
                Val::Tuple(vec![Val::Ssa(start), Val::Ssa(self.b.wrapping(Binary::Add, start, len))])
            }
            ("to_vec", []) if matches!(sequence, Val::Virtual(_)) => self.copy_of_regrouped(sequence)?,
            ("to_vec", []) => self.on_each(sequence, &mut |this, window| {
                let place = this.in_memory(window)?;
                let ty = this.types().add(Kind::Sequence(Container::Vec, item));
                Ok(Val::Ssa(this.b.compute(OpKind::Load(Read::ToVec), &[], &[&place], ty)))
            })?,
            ("insert" | "remove" | "truncate", [_, new @ ..]) => {
                let index = number(1)?;
                self.on_each(sequence, &mut |this, sequence| {
                    this.splice(name, sequence, index, new.first(), item)
                })?
            }
            _ => return Ok(None),
        }))
    }

    /// How many sequences are inside one another in `val`, which have to be known.
    fn depth_of(&mut self, val: &Val) -> Flow<usize> {
        let mut ty = self.type_as_value(val);
        let mut depth = 0;
        loop {
            match self.kind(ty) {
                Kind::Ref(target) => ty = target,
                Kind::Sequence(_, item) => (ty, depth) = (item, depth + 1),
                Kind::Unknown | Kind::Owned => {
                    return self
                        .refuse("the derivative needs the types of what is joined; state them in a `let`");
                }
                _ => return Ok(depth),
            }
        }
    }

    pub(super) fn splice(
        &mut self,
        name: &str,
        sequence: Val,
        index: Value,
        new: Option<&Val>,
        item: Ty,
    ) -> Flow<Val> {
        let place = self.in_memory(sequence)?;
        if let Some(new) = new {
            let value = if self.is_scalar(item) {
                self.scalar(new.clone(), item)?
            } else {
                self.materialize(new.clone())?
            };
            let found = self.ty(value);
            self.types().unify(item, found);
            self.receive(&place, value)?;
            self.b.function.receivers.insert(Origin::Var(place.root));
            self.b.effect(OpKind::Insert, &[index, value], &[&place]);
        } else if name == "truncate" {
            self.b.effect(OpKind::Truncate, &[index], &[&place]);
        } else {
            return Ok(Val::Ssa(self.b.compute(OpKind::Remove, &[index], &[&place], item)));
        }
        Ok(UNIT)
    }

    /// An empty `Vec`, or whatever sequence rustc infers, with room for so many items.
    pub(super) fn empty(&mut self, room: Val, container: Container) -> Flow<Val> {
        let room = self.scalar(room, Ty::USIZE)?;
        let item = self.types().unknown();
        let constructor = Constructor::Growable(container);
        Ok(Val::Ssa(self.construct(constructor, &[room], Kind::Sequence(container, item))))
    }
}
