//! Variables whose structure is kept at compile time: the results of branches, the library's
//! accumulators, and the user's references that are assigned again.
//!
//! A cell takes its shape from what is assigned to it. A reference becomes the indices in its
//! path, and a selector if it can point into several variables. If that is not enough, as for a
//! slice that a call returns, the cell is demoted to a variable that holds a real reference.

use super::*;

/// Each further target doubles the code at every use.
const MOST_TARGETS: usize = 8;

pub(super) struct Cell {
    name: Rc<str>,
    /// Names the outermost cell that it is part of, across restarts.
    site: Rc<str>,
    anchor: usize,
    birth: Birth,
    shape: Shape,
    vars: Vec<Var>,
    /// It has a name, so it may be assigned while what was read from it is still in use.
    is_variable: bool,
    written: Option<Rc<syn::Type>>,
}

impl Cell {
    fn empty(name: Rc<str>, site: Rc<str>, anchor: usize, birth: Birth) -> Self {
        Self {
            name,
            site,
            anchor,
            birth,
            shape: Shape::Empty,
            vars: Vec::new(),
            is_variable: false,
            written: None,
        }
    }
}

#[derive(Clone)]
enum Shape {
    Empty,
    Leaf(Var),
    Tuple(Vec<CellId>),
    Variant(Option<Family>, Var, [Option<CellId>; 2]),
    /// A shared reference to a copy.
    Copy(CellId),
    /// A selector, and each target with a variable for each of its indices.
    Pointer(Mutability, Var, Vec<(Place, Vec<Var>)>),
}

impl Lowerer<'_> {
    pub(super) fn new_cell(&mut self, name: &str) -> CellId {
        let (anchor, birth) = (self.cells.len(), self.tick());
        self.b.effect(OpKind::Anchor(anchor), &[], &[]);
        let site = format!("{name} {:?}", self.b.span).into();
        self.cells.push(Cell::empty(name.into(), site, anchor, birth));
        CellId(anchor)
    }

    pub(super) fn variable_cell(&mut self, name: &str, written: Option<&syn::Type>) -> CellId {
        let cell = self.new_cell(name);
        (self.cells[cell.0].is_variable, self.cells[cell.0].written) = (true, shared(written));
        cell
    }

    fn inner_cell(&mut self, outer: CellId) -> CellId {
        let Cell { ref name, ref site, anchor, birth, .. } = self.cells[outer.0];
        let (name, site) = (name.clone(), site.clone());
        self.cells.push(Cell::empty(name, site, anchor, birth));
        CellId(self.cells.len() - 1)
    }

    fn cell_var(&mut self, cell: CellId, ty: Ty) -> Var {
        let Cell { ref name, anchor, birth, .. } = self.cells[cell.0];
        let var = self.b.function.new_var(name.clone(), ty, Storage::Deferred, self.b.span);
        self.births.insert(var, birth);
        self.cells[anchor].vars.push(var);
        var
    }

    fn reshape(&mut self, cell: CellId, shape: Shape) {
        self.oldest_change = self.oldest_change.min(self.cells[cell.0].birth.time);
        self.cells[cell.0].shape = shape;
    }

    pub(super) fn is_assigned(&self, cell: CellId) -> bool {
        !matches!(self.cells[cell.0].shape, Shape::Empty)
    }

    pub(super) fn is_cell_tainted(&self, cell: CellId) -> bool {
        match &self.cells[cell.0].shape {
            Shape::Empty => false,
            Shape::Leaf(var) => self.b.function.vars[*var].tainted,
            Shape::Tuple(parts) => parts.iter().any(|&part| self.is_cell_tainted(part)),
            Shape::Variant(.., payloads) => payloads.iter().flatten().any(|&part| self.is_cell_tainted(part)),
            Shape::Copy(copy) => self.is_cell_tainted(*copy),
            Shape::Pointer(.., targets) => {
                targets.iter().any(|(place, _)| self.is_tainted(&Val::Place(place.clone())))
            }
        }
    }

    /// Whether `val` holds no reference, closure or iterator, and whether it holds more than numbers.
    pub(super) fn survey(&self, val: &Val) -> (bool, bool) {
        let all = |parts: &mut dyn Iterator<Item = Val>| {
            parts
                .map(|part| self.survey(&part))
                .fold((true, false), |sum, part| (sum.0 && part.0, sum.1 || part.1))
        };
        match val {
            Val::Tuple(parts) => all(&mut parts.iter().cloned()),
            Val::Variant(variant) => all(&mut variant.payloads.iter().flatten().cloned()),
            Val::Cell(cell) => match &self.cells[cell.0].shape {
                Shape::Leaf(var) => self.survey(&Val::Place(self.b.function.place(*var))),
                Shape::Tuple(parts) => all(&mut parts.iter().copied().map(Val::Cell)),
                Shape::Variant(.., payloads) => all(&mut payloads.iter().flatten().copied().map(Val::Cell)),
                Shape::Empty | Shape::Copy(_) | Shape::Pointer(..) => (false, false),
            },
            _ => self.type_of(val).map_or((false, false), |ty| (true, !self.is_scalar(ty))),
        }
    }

    fn set(&mut self, var: Var, value: Value) {
        self.b.store(&self.b.function.place(var), value);
    }

    fn get(&mut self, var: Var) -> Value {
        self.b.load(&self.b.function.place(var))
    }

    fn demote<T>(&mut self, cell: CellId) -> Flow<T> {
        if self.demoted.insert(self.cells[cell.0].site.to_string()) {
            return Err(Stop::Restart);
        }
        self.refuse("the derivative cannot follow a reference that is chosen in this way; choose an index in its place")
    }

    fn first_shape(&mut self, cell: CellId, val: &Val) -> Flow<Shape> {
        let is_demoted = self.demoted.contains(&*self.cells[cell.0].site);
        Ok(match val {
            Val::Tuple(parts) => Shape::Tuple(parts.iter().map(|_| self.inner_cell(cell)).collect()),
            Val::Variant(variant) => Shape::Variant(variant.family, self.cell_var(cell, Ty::BOOL), [None; 2]),
            Val::Ref(target, mutability) if !is_demoted => {
                let target = self.resolve((**target).clone())?;
                let is_number = self.type_of(&target).is_some_and(|ty| self.is_scalar(ty));
                if *mutability == Mutability::Shared
                    && (is_number || !matches!(target, Val::Place(_) | Val::Either(..)))
                {
                    Shape::Copy(self.inner_cell(cell))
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

    pub(super) fn assign_cell(&mut self, cell: CellId, val: Val) -> Flow<()> {
        let mut val = self.read(val)?;
        if let Some(written) = self.cells[cell.0].written.clone() {
            val = self.ascribe(val, &written)?;
        }
        if !self.is_assigned(cell) {
            let shape = self.first_shape(cell, &val)?;
            self.reshape(cell, shape);
        }
        match (self.cells[cell.0].shape.clone(), val) {
            (Shape::Leaf(var), val) => self.assign(Val::Place(self.b.function.place(var)), val),
            (Shape::Tuple(cells), val) => {
                let val = self.pin("parts", val, false)?;
                cells.iter().enumerate().try_for_each(|(at, &cell)| {
                    let part = self.field(val.clone(), &position(at))?;
                    self.assign_cell(cell, part)
                })
            }
            (Shape::Variant(family, tag, _), val) => {
                let variant = self.as_variant(val, family)?;
                if family.is_none()
                    && let Shape::Variant(unknown, ..) = &mut self.cells[cell.0].shape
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
            (Shape::Copy(copy), Val::Ref(target, _)) => {
                let copied = self.read_as((*target).clone(), Read::Duplicate)?;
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
        let Shape::Variant(family, tag, mut payloads) = self.cells[cell.0].shape else { return cell };
        payloads[case].unwrap_or_else(|| {
            let inner = *payloads[case].insert(self.inner_cell(cell));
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
            (target, self.cells[cell.0].shape.clone())
        else {
            return self.demote(cell);
        };
        let (born, home) = (self.births[&place.root], self.cells[cell.0].birth);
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
        Ok(match self.cells[cell.0].shape.clone() {
            Shape::Empty => return self.impossible(),
            Shape::Leaf(var) => Val::Place(self.b.function.place(var)),
            Shape::Tuple(parts) => Val::Tuple(parts.into_iter().map(Val::Cell).collect()),
            Shape::Variant(family, tag, payloads) => {
                let (tag, payloads) = (Val::Ssa(self.get(tag)), payloads.map(|cell| cell.map(Val::Cell)));
                Val::Variant(Rc::new(Variant { family, tag, payloads }))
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
                            let (selector, number) = (self.get(selector), self.b.usize(at));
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

    /// The payloads of a variant cannot be read yet, so they stay in a cell that will not change.
    pub(super) fn read_cell(&mut self, cell: CellId) -> Flow<Val> {
        let val = self.resolve(Val::Cell(cell))?;
        if !matches!(val, Val::Variant(_)) || !self.cells[self.cells[cell.0].anchor].is_variable {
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
                for &var in &self.cells[anchor].vars {
                    region
                        .ops
                        .push(Op { places: vec![function.place(var)], ..Op::new(OpKind::Declare, op.span) });
                }
            }
        });
        self.b.reopen(body);
    }
}
