//! Variables whose structure is kept at compile time: the results of branches, the library's
//! accumulators, and the user's references that are assigned again.
//!
//! A cell takes its shape from what is assigned to it. A reference becomes the indices in its
//! path, and a selector if it can point into several variables. If that is not enough, as for a
//! slice that a call returns, the cell is demoted to a variable that holds a real reference.

use super::bundle::Bundle;
use super::history::Birth;
use super::val::{CellId, Family, UNIT, Val, Variant};
use super::{Flow, Lowerer, Stop, position, shared};
use crate::ir::{Binary, Container, Kind, Mutability, Op, OpKind, Place, Read, Storage, Ty, Value, Var};
use std::rc::Rc;

/// Each further target doubles the code at every use.
const MOST_TARGETS: usize = 8;

#[derive(Default)]
pub(super) struct Cells(Vec<Cell>);

pub(super) struct Cell {
    name: Rc<str>,
    /// The outermost cell that it is part of, which declares its variables.
    anchor: CellId,
    birth: Birth,
    shape: Shape,
    pub vars: Vec<Var>,
    /// It has a name, so it may be assigned while what was read from it is still in use.
    is_variable: bool,
    /// It is an `Option` or a tuple of the user's, through which floats may come to be written.
    pub may_lend: bool,
    written: Option<Rc<syn::Type>>,
}

impl Cells {
    /// An empty cell, which is part of `anchor` if there is one.
    fn add(&mut self, name: Rc<str>, anchor: Option<CellId>, birth: Birth) -> CellId {
        let id = CellId(self.0.len());
        let anchor = anchor.unwrap_or(id);
        self.0.push(Cell {
            name,
            anchor,
            birth,
            shape: Shape::Empty,
            vars: Vec::new(),
            is_variable: false,
            may_lend: false,
            written: None,
        });
        id
    }

    fn add_inside(&mut self, outer: CellId) -> CellId {
        let outer = &self[outer];
        self.add(outer.name.clone(), Some(outer.anchor), outer.birth.clone())
    }

    pub fn is_assigned(&self, cell: CellId) -> bool {
        !matches!(self[cell].shape, Shape::Empty)
    }
}

impl std::ops::Index<CellId> for Cells {
    type Output = Cell;

    fn index(&self, cell: CellId) -> &Cell {
        &self.0[cell.0]
    }
}

impl std::ops::IndexMut<CellId> for Cells {
    fn index_mut(&mut self, cell: CellId) -> &mut Cell {
        &mut self.0[cell.0]
    }
}

#[derive(Clone)]
enum Shape {
    Empty,
    Leaf(Var),
    Tuple(Vec<CellId>),
    Bundle(Rc<Bundle>, Vec<CellId>),
    Variant(Option<Family>, Var, [Option<CellId>; 2]),
    /// A list, and where the items that are left start and end.
    Items(CellId, [Var; 2]),
    /// A shared reference to a copy.
    Copy(CellId),
    /// A selector, and each target with a variable for each of its indices.
    Pointer(Mutability, Var, Vec<(Place, Vec<Var>)>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Contents {
    Numbers,
    Data,
    /// References, closures or iterators too.
    Anything,
}

impl Lowerer<'_> {
    pub(super) fn new_cell(&mut self, name: &str) -> CellId {
        let birth = self.birth(name);
        let cell = self.cells.add(name.into(), None, birth);
        self.b.effect(OpKind::Anchor(cell.0), &[], &[]);
        cell
    }

    pub(super) fn variable_cell(&mut self, name: &str, written: Option<&syn::Type>) -> CellId {
        let cell = self.new_cell(name);
        self.cells[cell].is_variable = true;
        self.cells[cell].written = shared(written);
        cell
    }

    fn cell_var(&mut self, cell: CellId, ty: Ty) -> Var {
        let Cell { ref name, anchor, ref birth, .. } = self.cells[cell];
        let var = self.b.function.new_var(name.clone(), ty, Storage::Deferred, self.b.span);
        self.history.note_birth(var, birth.clone());
        self.cells[anchor].vars.push(var);
        var
    }

    fn reshape(&mut self, cell: CellId, shape: Shape) {
        self.history.note_change(self.cells[cell].birth.time);
        self.cells[cell].shape = shape;
    }

    pub(super) fn is_cell_tainted(&self, cell: CellId) -> bool {
        match &self.cells[cell].shape {
            Shape::Empty => false,
            Shape::Leaf(var) => self.b.function.vars[*var].tainted,
            Shape::Tuple(parts) => parts.iter().any(|&part| self.is_cell_tainted(part)),
            Shape::Variant(.., payloads) => payloads.iter().flatten().any(|&part| self.is_cell_tainted(part)),
            Shape::Bundle(..) | Shape::Items(..) => true,
            Shape::Copy(copy) => self.is_cell_tainted(*copy),
            Shape::Pointer(.., targets) => {
                targets.iter().any(|(place, _)| self.is_tainted(&Val::Place(place.clone())))
            }
        }
    }

    /// The type of what is in `cell`, if that is one variable.
    pub(super) fn cell_type(&self, cell: CellId) -> Option<Ty> {
        if let Shape::Leaf(var) = self.cells[cell].shape { Some(self.b.function.vars[var].ty) } else { None }
    }

    pub(super) fn is_temporary_cell(&self, cell: CellId) -> bool {
        !self.cells[self.cells[cell].anchor].is_variable
    }

    /// What `val` is made of.
    pub(super) fn contents(&self, val: &Val) -> Contents {
        let most = |parts: &mut dyn Iterator<Item = Val>| {
            parts.map(|part| self.contents(&part)).max().unwrap_or(Contents::Numbers)
        };
        match val {
            Val::Tuple(parts) => most(&mut parts.iter().cloned()),
            Val::Variant(variant) => most(&mut variant.payloads.iter().flatten().cloned()),
            Val::Cell(cell) => match &self.cells[*cell].shape {
                Shape::Leaf(var) => self.contents(&Val::Place(self.b.function.place(*var))),
                Shape::Tuple(parts) => most(&mut parts.iter().copied().map(Val::Cell)),
                Shape::Variant(.., payloads) => most(&mut payloads.iter().flatten().copied().map(Val::Cell)),
                _ => Contents::Anything,
            },
            Val::Bundle(_) | Val::Virtual(_) => Contents::Anything,
            _ => match self.type_of(val) {
                Some(ty) if self.is_scalar(ty) => Contents::Numbers,
                Some(_) => Contents::Data,
                None => Contents::Anything,
            },
        }
    }

    /// Whether there is a `&mut` in `val`.
    pub(super) fn holds_unique(&self, val: &Val) -> bool {
        let in_cell = |&cell: &CellId| self.holds_unique(&Val::Cell(cell));
        match val {
            Val::Ref(_, access) => *access == Mutability::Unique,
            Val::Tuple(parts) => parts.iter().any(|part| self.holds_unique(part)),
            Val::Variant(variant) => {
                variant.payloads.iter().flatten().any(|payload| self.holds_unique(payload))
            }
            Val::Bundle(bundle) => bundle.fields.iter().any(|(_, field)| self.holds_unique(field)),
            Val::Cell(cell) => match &self.cells[*cell].shape {
                Shape::Pointer(access, ..) => *access == Mutability::Unique,
                Shape::Tuple(parts) | Shape::Bundle(_, parts) => parts.iter().any(in_cell),
                Shape::Variant(.., payloads) => payloads.iter().flatten().any(in_cell),
                Shape::Empty | Shape::Leaf(_) | Shape::Items(..) | Shape::Copy(_) => false,
            },
            _ => false,
        }
    }

    fn set(&mut self, var: Var, value: Value) {
        self.b.store(&self.b.function.place(var), value);
    }

    fn get(&mut self, var: Var) -> Value {
        self.b.load(&self.b.function.place(var))
    }

    fn demote<T>(&mut self, cell: CellId) -> Flow<T> {
        if self.demoted.cells.insert(self.cells[cell].birth.site.clone()) {
            return Err(Stop::Restart);
        }
        self.refuse(
            "the derivative cannot follow a reference that is chosen in \
             this way; choose an index in its place",
        )
    }

    fn first_shape(&mut self, cell: CellId, val: &Val) -> Flow<Shape> {
        let is_demoted = self.demoted.cells.contains(&self.cells[cell].birth.site);
        Ok(match val {
            Val::Tuple(parts) => Shape::Tuple(parts.iter().map(|_| self.cells.add_inside(cell)).collect()),
            Val::Bundle(bundle) => Shape::Bundle(
                bundle.clone(),
                bundle.fields.iter().map(|_| self.cells.add_inside(cell)).collect(),
            ),
            Val::Variant(variant) => Shape::Variant(variant.family, self.cell_var(cell, Ty::BOOL), [None; 2]),
            Val::Iter(iter) if !(is_demoted && iter.notes().is_boxed.get()) => {
                Shape::Items(self.cells.add_inside(cell), [(); 2].map(|()| self.cell_var(cell, Ty::USIZE)))
            }
            Val::Ref(target, mutability) if !is_demoted => {
                let target = self.resolve((**target).clone())?;
                let is_number = self.type_of(&target).is_some_and(|ty| self.is_scalar(ty))
                    && !self.may_be_returned(&target);
                if *mutability == Mutability::Shared
                    && (is_number || !matches!(target, Val::Place(_) | Val::Either(..)))
                {
                    Shape::Copy(self.cells.add_inside(cell))
                } else {
                    Shape::Pointer(*mutability, self.cell_var(cell, Ty::USIZE), Vec::new())
                }
            }
            _ => {
                let ty = self.types().unknown();
                Shape::Leaf(self.cell_var(cell, ty))
            }
        })
    }

    /// Whether the function may return a reference to `target`, for which one to a copy would not do.
    fn may_be_returned(&self, target: &Val) -> bool {
        let result = &self.source.signature.result;
        match target {
            Val::Place(place) => {
                !self.b.function.is_local(place.root) && quote::quote!(#result).to_string().contains('&')
            }
            Val::Either(_, both) => both.iter().all(|target| self.may_be_returned(target)),
            _ => false,
        }
    }

    pub(super) fn assign_cell(&mut self, cell: CellId, val: Val) -> Flow<()> {
        let mut val = self.read(val)?;
        if let Some(written) = self.cells[cell].written.clone() {
            val = self.ascribe(val, &written)?;
        }
        if !self.cells.is_assigned(cell) {
            let shape = self.first_shape(cell, &val)?;
            self.reshape(cell, shape);
        }
        match (self.cells[cell].shape.clone(), val) {
            (Shape::Leaf(var), val) => self.assign(Val::Place(self.b.function.place(var)), val),
            (Shape::Tuple(cells), val) => {
                let val = self.pin("parts", val, false)?;
                cells.iter().enumerate().try_for_each(|(at, &cell)| {
                    let part = self.field(val.clone(), &position(at))?;
                    self.assign_cell(cell, part)
                })
            }
            (Shape::Bundle(shape, cells), val) => {
                self.assign(shape.with(cells.into_iter().map(Val::Cell)), val)
            }
            (Shape::Variant(family, tag, _), val) => {
                let variant = self.as_variant(val, family)?;
                if family.is_none()
                    && let Shape::Variant(unknown, ..) = &mut self.cells[cell].shape
                {
                    *unknown = variant.family;
                }
                let holds = self.materialize(variant.tag.clone())?;
                self.set(tag, holds);
                let mut assign_case = |this: &mut Self, holds: bool| {
                    let case = usize::from(!holds);
                    if let Some(payload) = variant.payloads[case].clone() {
                        let inner = this.payload_cell(cell, case);
                        this.assign_cell(inner, payload)?;
                    }
                    Ok(UNIT)
                };
                self.branch(variant.tag.clone(), &mut assign_case).map(drop)
            }
            (Shape::Items(list, [position, end]), val) => {
                let is_boxed = self.item_of_boxed(&val).is_some()
                    || matches!(&val, Val::Iter(iter) if iter.notes().is_boxed.get());
                let iter = self.iterator(val)?;
                let is_demoted = self.demoted.cells.contains(&self.cells[cell].birth.site);
                if is_boxed
                    && !is_demoted
                    && !super::listing::is_endless(&iter)
                    && (!self.can_list(&iter) || self.returns_boxed_items())
                {
                    return self.demote(cell);
                }
                let items = self.list_of(iter)?;
                self.assign_cell(list, items)?;
                let start = self.b.usize(0);
                let len = self.len(Val::Cell(list))?;
                self.set(position, start);
                self.set(end, len);
                Ok(())
            }
            (Shape::Copy(copy), Val::Ref(target, _)) => {
                let copied = self.read_as((*target).clone(), Read::Duplicate)?;
                self.assign_cell(copy, copied)
            }
            // A constant reference to a number, as in `unwrap_or(&0.0)`.
            (Shape::Copy(copy), val @ Val::Ssa(_))
                if self.contents(&Val::Cell(copy)) == Contents::Numbers =>
            {
                let target = self.dereference(val)?;
                let copied = self.read_as(target, Read::Duplicate)?;
                self.assign_cell(copy, copied)
            }
            (Shape::Pointer(..), Val::Ref(target, _)) => {
                let target = self.resolve((*target).clone())?;
                self.on_each(target, &mut |this, target| this.point(cell, target).map(|()| UNIT)).map(drop)
            }
            _ => self.demote(cell),
        }
    }

    fn payload_cell(&mut self, cell: CellId, case: usize) -> CellId {
        let Shape::Variant(family, tag, mut payloads) = self.cells[cell].shape else { return cell };
        payloads[case].unwrap_or_else(|| {
            let inner = *payloads[case].insert(self.cells.add_inside(cell));
            self.reshape(cell, Shape::Variant(family, tag, payloads));
            inner
        })
    }

    fn point(&mut self, cell: CellId, mut target: Val) -> Flow<()> {
        // So that a slice and its parts are one target.
        if let Kind::Sequence(Container::Slice, _) = self.kind_of(&target) {
            target = self.whole_window(target)?;
        }
        let (Val::Place(place), Shape::Pointer(mutability, selector, mut targets)) =
            (target, self.cells[cell].shape.clone())
        else {
            return self.demote(cell);
        };
        let born = self.history.birth(place.root);
        let home = &self.cells[cell].birth;
        if self.b.function.is_local(place.root) && born.time > home.time && born.depth > home.depth {
            return self.demote(cell);
        }
        let at = match targets.iter().position(|(known, _)| known.is_like(&place)) {
            Some(at) => at,
            None if targets.len() == MOST_TARGETS => return self.demote(cell),
            None => {
                let indices: Vec<_> = place.values().collect();
                let indices = indices.into_iter().map(|index| self.cell_var(cell, self.ty(index))).collect();
                targets.push((place.clone(), indices));
                self.reshape(cell, Shape::Pointer(mutability, selector, targets.clone()));
                targets.len() - 1
            }
        };
        let number = self.b.usize(at);
        self.set(selector, number);
        place.values().zip(&targets[at].1).for_each(|(index, &var)| self.set(var, index));
        Ok(())
    }

    /// One level of `val`, if it is a cell: a place, a reference, or cells side by side.
    pub(super) fn resolve(&mut self, val: Val) -> Flow<Val> {
        let Val::Cell(cell) = val else { return Ok(val) };
        Ok(match self.cells[cell].shape.clone() {
            Shape::Empty => return self.impossible(),
            Shape::Leaf(var) => Val::Place(self.b.function.place(var)),
            Shape::Tuple(parts) => Val::Tuple(parts.into_iter().map(Val::Cell).collect()),
            Shape::Bundle(shape, fields) => shape.with(fields.into_iter().map(Val::Cell)),
            Shape::Variant(family, tag, payloads) => {
                let tag = Val::Ssa(self.get(tag));
                let payloads = payloads.map(|cell| cell.map(Val::Cell));
                Val::Variant(Rc::new(Variant { family, tag, payloads }))
            }
            Shape::Items(list, bounds) => {
                self.resolve(Val::Cell(list)).and_then(|list| self.listed_items(list, bounds))?
            }
            Shape::Copy(copy) => {
                let copied = self.read_cell(copy)?;
                self.pin("copy", copied, false)?.borrowed(Mutability::Shared)
            }
            Shape::Pointer(mutability, selector, targets) => {
                let mut chosen = None;
                for (at, (mut place, indices)) in targets.into_iter().enumerate() {
                    let mut indices = indices.into_iter();
                    place
                        .values_mut(&mut |index| *index = indices.next().map_or(*index, |var| self.get(var)));
                    chosen = Some(match chosen {
                        None => Val::Place(place),
                        Some(earlier) => {
                            let selector = self.get(selector);
                            let number = self.b.usize(at);
                            Val::Either(
                                self.b.test(Binary::Eq, selector, number),
                                Rc::new([Val::Place(place), earlier]),
                            )
                        }
                    });
                }
                chosen.ok_or(Stop::Diverged)?.borrowed(mutability)
            }
        })
    }

    /// The payloads of a variant and the items of a list cannot be read yet, so they stay in a cell that will not change.
    pub(super) fn read_cell(&mut self, cell: CellId) -> Flow<Val> {
        let val = self.resolve(Val::Cell(cell))?;
        if !matches!(val, Val::Variant(_) | Val::Iter(_)) || !self.cells[self.cells[cell].anchor].is_variable
        {
            return self.read(val);
        }
        let copy = self.new_cell("copy");
        self.assign_cell(copy, val)?;
        self.read_cell(copy)
    }

    /// Puts the declarations of the cells' variables where their anchors are.
    pub(super) fn declare_cells(&mut self) {
        let mut body = self.b.close();
        let function = &mut self.b.function;
        body.each_region_mut(&mut |region| {
            for op in std::mem::take(&mut region.ops) {
                let OpKind::Anchor(anchor) = op.kind else {
                    region.ops.push(op);
                    continue;
                };
                for &var in &self.cells[CellId(anchor)].vars {
                    region
                        .ops
                        .push(Op { places: vec![function.place(var)], ..Op::new(OpKind::Declare, op.span) });
                }
            }
        });
        self.b.reopen(body);
    }
}
