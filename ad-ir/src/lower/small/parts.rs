//! The fields, the elements and the views of small values.
//!
//! A view of fixed size is lowered as a copy. Its call is left to the dense rule if that could show: if the copy
//! gets anywhere but into variables and formulas.

use super::names;
use crate::ir::{Binary, Count, Kind, Mutability, OpKind, Place, Small, SmallFamily, Step, Ty, Types, Value};
use crate::lower::inference::Component;
use crate::lower::method::MethodName;
use crate::lower::val::{UNIT, Val};
use crate::lower::views::Maker;
use crate::lower::{Flow, Lowerer};
use crate::syntax::NodeId;
use std::rc::Rc;

pub(super) const VIEWS: [&str; 5] = ["row", "column", "fixed_rows", "fixed_columns", "fixed_view"];

/// Whether a `whole` has a `part` in it, as far as that is known.
fn holds(types: &Types, whole: Ty, part: Ty, depth: usize) -> bool {
    let inner = match types.kind(whole) {
        Kind::Ref(inner) | Kind::Option(inner) | Kind::Sequence(_, inner) | Kind::Result(inner, _) => {
            &[*inner][..]
        }
        Kind::Tuple(parts) => parts,
        _ => &[],
    };
    types.class(whole) == types.class(part)
        || depth > 0 && inner.iter().any(|&it| holds(types, it, part, depth - 1))
}

impl Lowerer<'_> {
    fn member_of(&mut self, whole: &Place, name: &str) -> Place {
        let member = syn::Member::Named(syn::Ident::new(name, self.b.span));
        let ty = self.infer().component(whole.ty, Component::Field(member.clone()));
        whole.then(Step::Field(member), ty)
    }

    /// The element of a matrix, or of the one in `whole`, that comes after `index` others.
    fn element_at(&mut self, whole: &Place, shape: Small, index: Value) -> Place {
        if let Some((member, inner)) = shape.inner() {
            let wrapped = self.member_of(whole, member);
            return self.element_at(&wrapped, inner, index);
        }
        self.infer().lay_out(whole.ty);
        whole.then(Step::Index(index, whole.ty), shape.element)
    }

    /// The float of `whole` that comes after `at` others.
    pub(super) fn float_at(&mut self, whole: &Place, shape: Small, mut at: usize) -> Place {
        for (member, form) in shape.form().fields() {
            if at < form.count() {
                let field = self.member_of(whole, member);
                let is_float = form.family == SmallFamily::Number;
                // The field may have been named before the type of the whole was known.
                let ty = if is_float { shape.element } else { self.small_type(shape.with_form(form)) };
                self.types().unify(field.ty, ty);
                return if is_float { field } else { self.float_at(&field, shape.with_form(form), at) };
            }
            at -= form.count();
        }
        let index = self.b.usize(at);
        self.element_at(whole, shape, index)
    }

    /// What `base` wraps that is of this family.
    pub(in crate::lower) fn wrapped(&mut self, base: &Val, family: SmallFamily) -> Flow<Option<Val>> {
        let mut members = Vec::new();
        let mut shape = self.small_of(base);
        while let Some(outer) = shape.filter(|it| it.family != family) {
            members.extend(outer.inner().map(|(member, _)| member));
            shape = outer.inner().map(|(_, inner)| inner);
        }
        let (base, _) = self.referent(base.clone())?;
        let mut descend =
            |this: &mut Self, whole| Ok(members.iter().fold(whole, |whole, it| this.member_of(&whole, it)));
        shape.map(|_| self.project(base, &mut descend)).transpose()
    }

    /// `base.member`, where that is found by way of `Deref`.
    pub(in crate::lower) fn small_field(&mut self, base: &Val, member: &syn::Member) -> Flow<Option<Val>> {
        let (Some(shape), syn::Member::Named(name)) = (self.floats_of(base), member) else { return Ok(None) };
        match (shape.family, names::position(shape, &name.to_string())) {
            (SmallFamily::Versor, _) if name == "coords" => self.wrapped(base, SmallFamily::Matrix),
            (_, Some(at)) => {
                self.project(base.clone(), &mut |this, whole| Ok(this.float_at(&whole, shape, at))).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// `base[key]`, for an index or a pair of them.
    pub(in crate::lower) fn small_index(&mut self, base: &Val, key: &Val) -> Flow<Option<Val>> {
        use SmallFamily::{Direction, Matrix, Point, Quaternion, Rotation, Vec, Versor};
        let Some(shape) = self.floats_of(base) else { return Ok(None) };
        let index = match (shape.family, key) {
            (Vec(_), _) if matches!(self.kind_of(key), Kind::Int(_)) => {
                let element = self.by_cases(key, shape.rows, &mut |this, at| {
                    let element =
                        this.project(base.clone(), &mut |this, whole| Ok(this.float_at(&whole, shape, at)))?;
                    Ok(element.borrowed(Mutability::Unique))
                })?;
                return self.dereference(element).map(Some);
            }
            (Matrix | Direction | Rotation, Val::Tuple(pair)) if let [row, column] = &pair[..] => {
                let row = self.scalar(row.clone(), Ty::USIZE)?;
                let column = self.scalar(column.clone(), Ty::USIZE)?;
                let rows = self.b.usize(shape.rows);
                let before = self.b.wrapping(Binary::Mul, column, rows);
                let index = self.b.wrapping(Binary::Add, before, row);
                // A row that is out of bounds must not run into the next column.
                let is_inside = self.b.test(Binary::Lt, row, rows);
                let outside = self.b.usize(shape.count());
                self.b.select(is_inside, index, outside)
            }
            (Matrix | Point | Direction | Quaternion | Versor | Rotation, _)
                if matches!(self.kind_of(key), Kind::Int(_)) =>
            {
                self.scalar(key.clone(), Ty::USIZE)?
            }
            _ => return Ok(None),
        };
        self.project(base.clone(), &mut |this, whole| Ok(this.element_at(&whole, shape, index))).map(Some)
    }

    /// Lowers `case` for each value below `count` that `index` may have. Any other is a panic.
    pub(super) fn by_cases(
        &mut self,
        index: &Val,
        count: usize,
        case: &mut dyn FnMut(&mut Self, usize) -> Flow<Val>,
    ) -> Flow<Val> {
        if let Some(known) = self.setting_in(index).filter(|&it| it < count) {
            return case(self, known);
        }
        let index = self.scalar(index.clone(), Ty::USIZE)?;
        let limit = self.b.usize(count);
        let is_inside = self.b.test(Binary::Lt, index, limit);
        self.branch(Val::Ssa(is_inside), &mut |this, is_inside| {
            if is_inside { Ok(UNIT) } else { this.panic_with("index out of bounds") }
        })?;
        self.cases_up_to(index, count - 1, case)
    }

    fn cases_up_to(
        &mut self,
        index: Value,
        last: usize,
        case: &mut dyn FnMut(&mut Self, usize) -> Flow<Val>,
    ) -> Flow<Val> {
        if last == 0 {
            return case(self, 0);
        }
        let number = self.b.usize(last);
        let is_it = self.b.test(Binary::Eq, index, number);
        self.branch(Val::Ssa(is_it), &mut |this, is_it| {
            if is_it { case(this, last) } else { this.cases_up_to(index, last - 1, case) }
        })
    }

    /// `matrix.column(..)` or another view whose size is fixed, though the matrix's need not be.
    pub(super) fn small_view(&mut self, method: MethodName, matrix: &Val, args: &[Val]) -> Flow<Option<Val>> {
        if !self.may_copy_view(method.node) {
            return Ok(None);
        }
        let small = self
            .floats_of(matrix)
            .filter(|it| matches!(it.family, SmallFamily::Matrix | SmallFamily::Direction));
        let types = &self.b.function.types;
        let (element, rows, columns) = match (small, self.type_of(matrix)) {
            (Some(small), _) => (small.element, Some(small.rows), Some(small.columns)),
            (_, Some(ty))
                if let Some((Maker::Nalgebra, element)) = self.inference.dynamic_array(types, ty)
                    && types.is_float(element) =>
            {
                (element, None, self.inference.is_column(types, ty).then_some(1))
            }
            _ => return Ok(None),
        };
        let mut sizes = Vec::new();
        for written in method.turbofish.iter().flat_map(|list| &list.args) {
            sizes.push(if let Some(Count::Number(size)) = self.infer().count_argument(written) {
                Some(size)
            } else {
                None
            });
        }
        let (size, start) = match (&*method.to_string(), &sizes[..], args) {
            ("row", [], [row]) => (columns.map(|columns| (1, columns)), [Some(row), None]),
            ("column", [], [column]) => (rows.zip(Some(1)), [None, Some(column)]),
            ("fixed_rows", [rows], [row]) => (rows.zip(columns), [Some(row), None]),
            ("fixed_columns", &[columns], [column]) => (rows.zip(columns), [None, Some(column)]),
            ("fixed_view", &[rows, columns], [row, column]) => (rows.zip(columns), [Some(row), Some(column)]),
            _ => return Ok(None),
        };
        let Some((rows, count)) = size.filter(|size| (1..=names::MOST_ELEMENTS).contains(&(size.0 * size.1)))
        else {
            return Ok(None);
        };
        let mut first = Vec::new();
        for given in start {
            first.push(match given {
                Some(given) => self.scalar(given.clone(), Ty::USIZE)?,
                None => self.b.usize(0),
            });
        }
        let mut list = Vec::new();
        for at in 0..rows * count {
            let [row, column] = [(first[0], at % rows), (first[1], at / rows)].map(|(first, offset)| {
                let offset = self.b.usize(offset);
                Val::Ssa(self.b.wrapping(Binary::Add, first, offset))
            });
            let key =
                if columns == Some(1) && start[1].is_none() { row } else { Val::Tuple(vec![row, column]) };
            let place = match self.small_index(matrix, &key)? {
                Some(place) => place,
                None => self.materialize(key).and_then(|key| self.locate(matrix.clone(), key))?,
            };
            list.push(self.read(place).and_then(|it| self.scalar(it, element))?);
        }
        self.inference.has_small_types = true;
        let shape = Small { family: SmallFamily::Matrix, element, rows, columns: count, home: "::nalgebra" };
        let copy = self.build(shape, list);
        self.note_view(&copy, method.node);
        Ok(Some(copy))
    }

    pub(super) fn may_copy_view(&self, call: Option<NodeId>) -> bool {
        call.is_some_and(|call| !self.demoted.views.contains(&call))
    }

    pub(super) fn note_view(&mut self, copy: &Val, call: Option<NodeId>) {
        self.smalls.views.extend(self.type_of(copy).zip(call));
    }

    pub(super) fn is_view(&self, val: &Val) -> bool {
        let types = &self.b.function.types;
        self.type_of(val)
            .is_some_and(|ty| self.smalls.views.iter().any(|&(view, _)| holds(types, ty, view, 0)))
    }

    /// The calls whose copies may not stand for their views. If lowering has been cut short, that is all of them.
    pub(in crate::lower) fn escaped_views(&mut self) -> Vec<NodeId> {
        let views = Rc::<[_]>::from(std::mem::take(&mut self.smalls.views));
        if views.is_empty() || self.b.depth() != 1 || self.b.current().yields.is_empty() {
            return views.iter().map(|&(_, call)| call).collect();
        }
        let body = self.b.close();
        let function = &self.b.function;
        let mut shown: Vec<_> = body.yields.iter().map(|&it| function.ty(it)).collect();
        body.walk(&mut |op| {
            let is_own = matches!(op.kind, OpKind::Declare | OpKind::Load(_) | OpKind::Query(_))
                || matches!(op.kind, OpKind::Store)
                    && op.places[0].path.is_empty()
                    && function.is_local(op.places[0].root);
            if !is_own {
                shown.extend(
                    op.args.iter().map(|&it| function.ty(it)).chain(op.places.iter().map(|it| it.ty)),
                );
            }
        });
        shown.retain(|&ty| !function.types.is_scalar(ty));
        let has_escaped = |view| shown.iter().any(|&ty| holds(&function.types, ty, view, 4));
        let escaped = views.iter().filter(|it| has_escaped(it.0)).map(|it| it.1).collect();
        self.b.reopen(body);
        escaped
    }
}
