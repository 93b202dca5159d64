//! The functions, literals and macros that make small matrices, points and complex numbers.

use super::{is_rotation, names};
use crate::Source;
use crate::ir::{Binary, Container, Kind, Small, SmallFamily, Ty, Value};
use crate::library::Shelf;
use crate::lower::val::{UNIT, Val};
use crate::lower::{Flow, Lowerer, Stop};
use crate::syntax::ids::path_without_id;
use crate::syntax::{last_name, owner_and_name};
use syn::{ExprPath, Type, parse_quote};

/// Whether the type that `path` starts with may be a small one, by its name or as an alias.
pub(in crate::lower) fn may_construct(path: &syn::Path, source: &Source) -> bool {
    let mut owner = path.clone();
    owner.segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
    let spelled = source
        .sight
        .filter(|_| !owner.segments.is_empty())
        .map(|sight| sight.spell_out(&parse_quote!(#owner), &[]));
    matches!(spelled, Some(Type::Path(it)) if names::named(&last_name(&it.path)).is_some())
}

/// The elements of a constant that the function `name` gives.
fn constant(name: &str, shape: Small) -> Option<Vec<&'static str>> {
    let is_one: &dyn Fn(usize) -> bool = match (shape.family, name) {
        (SmallFamily::Matrix, "zeros") | (SmallFamily::Point, "origin") => &|_| false,
        (SmallFamily::Quaternion | SmallFamily::Versor, "identity") => &|at| at == 3,
        (SmallFamily::Matrix | SmallFamily::Rotation, "identity") => &|at| at % shape.rows == at / shape.rows,
        (SmallFamily::Matrix, "x" | "x_axis") => &|at| at == 0,
        (SmallFamily::Matrix, "y" | "y_axis") | (SmallFamily::Complex, "i") => &|at| at == 1,
        (SmallFamily::Matrix, "z" | "z_axis") => &|at| at == 2,
        _ => return None,
    };
    Some((0..shape.count()).map(|at| if is_one(at) { "1.0" } else { "0.0" }).collect())
}

/// The elements by columns, of which `list` has them by rows.
fn by_columns(list: &[Value], shape: Small) -> Vec<Value> {
    (0..shape.count()).map(|at| list[at % shape.rows * shape.columns + at / shape.rows]).collect()
}

impl Lowerer<'_> {
    pub(in crate::lower) fn small_constructor(
        &mut self,
        path: &ExprPath,
        args: &[Val],
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        let is_likely =
            self.source.options.inlines && !self.env.in_library && may_construct(&path.path, self.source);
        let owner = is_likely.then(|| self.small_owner(path, args)).flatten();
        let Some((ty, shape)) = owner.and_then(|ty| Some((ty, self.b.function.types.small(ty)?))) else {
            return Ok(None);
        };
        if let Some(stated) =
            written.map(|it| self.infer().written(it)).and_then(|it| self.b.function.types.small(it))
        {
            self.types().unify(shape.element, stated.element);
        }
        let (_, name) = owner_and_name(&path.path);
        let mark = self.b.mark();
        let made = match constant(&name, shape).filter(|_| args.is_empty()) {
            Some(digits) if let Some(axis) = names::unit_of(shape).filter(|_| name.ends_with("_axis")) => {
                let ty = self.small_type(axis);
                Some(self.small_constant(path, ty, axis, digits)?)
            }
            Some(digits) => Some(self.small_constant(path, ty, shape, digits)?),
            None if is_rotation(shape) => self.made_rotation(&name, shape, args)?,
            None => self.made_of(&name, shape, args)?,
        };
        match made {
            Some(_) if name == "from" => self.guess_function(path, parse_quote!(::core::convert::From::from)),
            Some(_) => self.guess_inherent(path),
            None => self.b.rewind(mark),
        }
        Ok(made)
    }

    /// That of `Complex64::ZERO` and its like.
    pub(in crate::lower) fn type_of_complex_constant(&mut self, path: &ExprPath) -> Option<Ty> {
        let is_likely = self.source.options.inlines
            && ["ZERO", "ONE", "I"].contains(&&*last_name(&path.path))
            && may_construct(&path.path, self.source);
        let ty = is_likely.then(|| self.owner_type(path))??;
        let types = &self.b.function.types;
        types
            .small(ty)
            .filter(|it| it.family == SmallFamily::Complex && types.is_float(it.element))
            .map(|_| ty)
    }

    /// The type whose constructor `path` is. That of a bare `Unit` depends on its argument.
    fn small_owner(&mut self, path: &ExprPath, args: &[Val]) -> Option<Ty> {
        let mut path = path.clone();
        let at = path.path.segments.len() - 2;
        let owner = &mut path.path.segments[at];
        if owner.ident == "Unit" && owner.arguments.is_none() {
            let inner = self.type_as_value(args.first()?);
            let inner = self.infer().spell(inner)?;
            owner.arguments = syn::PathArguments::AngleBracketed(parse_quote!(::<#inner>));
        }
        self.owner_type(&path)
    }

    fn small_constant(
        &mut self,
        path: &ExprPath,
        ty: Ty,
        shape: Small,
        digits: Vec<&'static str>,
    ) -> Flow<Val> {
        if self.types().is_float(shape.element) {
            let list = digits.into_iter().map(|digits| self.number(digits, shape)).collect();
            return Ok(self.build(shape, list));
        }
        let path = path_without_id(path);
        let value = self.native(parse_quote!(#path()), &[], ty)?;
        self.smalls.undecided.insert(value, digits);
        Ok(Val::Ssa(value))
    }

    /// `args` as elements, if one of them or `shape` says that those are floats.
    pub(super) fn floats(&mut self, args: &[Val], shape: Small) -> Flow<Option<Vec<Value>>> {
        for arg in args {
            self.factor(arg, shape)?;
        }
        let may_be_float = |arg: &Val| {
            matches!(self.kind_of(arg), Kind::Float(_) | Kind::Unknown | Kind::Owned) && arg.is_data()
        };
        if !self.b.function.types.is_float(shape.element) || !args.iter().all(may_be_float) {
            return Ok(None);
        }
        args.iter().map(|arg| self.scalar(arg.clone(), shape.element)).collect::<Flow<_>>().map(Some)
    }

    fn made_of(&mut self, name: &str, shape: Small, args: &[Val]) -> Flow<Option<Val>> {
        use SmallFamily::{Complex, Matrix, Point};
        let list = match (shape.family, name, args) {
            (_, "new", _) if args.len() == shape.count() => {
                self.floats(args, shape)?.map(|it| by_columns(&it, shape))
            }
            (Complex, "cis" | "from_polar", _) => {
                let Some(args) = self.floats(args, shape)? else { return Ok(None) };
                return self.formula(
                    Shelf::Complex,
                    name,
                    &args.into_iter().map(Val::Ssa).collect::<Vec<_>>(),
                    shape,
                );
            }
            (Complex, "from", [re]) => self.factor(re, shape)?.map(|re| vec![re, self.number("0.0", shape)]),
            (Matrix, "from_element" | "repeat", [_]) => {
                self.floats(args, shape)?.map(|it| it.repeat(shape.count()))
            }
            (Matrix, "from_diagonal", [diagonal])
                if let Some(own) =
                    self.small_of(diagonal).filter(|it| it.is_like(shape.matrix(shape.rows, 1))) =>
            {
                self.types().unify(shape.element, own.element);
                if self.floats_of(diagonal).is_none() {
                    return Ok(None);
                }
                let mut list = vec![self.number("0.0", shape); shape.count()];
                let diagonal = self.elements_of(diagonal, own)?.list;
                list.iter_mut().step_by(shape.rows + 1).zip(diagonal).for_each(|(to, from)| *to = from);
                Some(list)
            }
            (Matrix, "from_column_slice", [slice]) | (Point, "from_slice", [slice]) => {
                self.listed(slice, shape)?
            }
            (Matrix, "from_row_slice", [slice]) => {
                self.listed(slice, shape)?.map(|it| by_columns(&it, shape))
            }
            (Matrix, "from_columns", [parts]) => {
                self.stacked(parts, shape.matrix(shape.rows, 1), shape.columns)?
            }
            (Matrix, "from_rows", [parts]) => self
                .stacked(parts, shape.matrix(1, shape.columns), shape.rows)?
                .map(|it| by_columns(&it, shape)),
            (Point, "from", [vector])
                if let Some(own) =
                    self.floats_of(vector).filter(|it| it.is_like(shape.matrix(shape.rows, 1))) =>
            {
                self.types().unify(shape.element, own.element);
                Some(self.elements_of(vector, own)?.list)
            }
            (Matrix | Point, "from", [array])
                if shape.columns == 1
                    && matches!(self.kind_of(array), Kind::Sequence(Container::Array, _)) =>
            {
                self.listed(array, shape)?
            }
            (Matrix, "from_fn", [make]) if make.is_callable() => {
                let mut results = Vec::new();
                for at in 0..shape.count() {
                    let indices =
                        [at % shape.rows, at / shape.rows].map(|index| Val::Ssa(self.b.usize(index)));
                    results.push(self.apply(make.clone(), indices.into())?);
                }
                self.floats(&results, shape)?
            }
            _ => None,
        };
        Ok(list.map(|list| self.build(shape, list)))
    }

    /// The items of a sequence that has to have exactly `count`.
    fn exactly(&mut self, sequence: &Val, count: usize) -> Flow<Option<Vec<Val>>> {
        let sequence = self.temporary(sequence.clone())?;
        let (sequence, _) = self.referent(sequence)?;
        if !matches!(self.kind_of(&sequence), Kind::Sequence(..)) || self.is_array(&sequence) {
            return Ok(None);
        }
        let len = self.len(sequence.clone())?;
        let wanted = self.b.usize(count);
        let fits = self.b.test(Binary::Eq, len, wanted);
        self.branch(Val::Ssa(fits), &mut |this, fits| if fits { Ok(UNIT) } else { this.panic_for_length() })?;
        let item = |at| {
            let index = self.b.usize(at);
            self.element(sequence.clone(), index, false)
        };
        (0..count).map(item).collect::<Flow<_>>().map(Some)
    }

    fn panic_for_length(&mut self) -> Flow<Val> {
        self.native(
            parse_quote!(::core::panic!("the slice does not have as many items as the matrix takes")),
            &[],
            Ty::BOOL,
        )?;
        self.b.last().results.clear();
        Err(Stop::Diverged)
    }

    fn listed(&mut self, sequence: &Val, shape: Small) -> Flow<Option<Vec<Value>>> {
        self.exactly(sequence, shape.count())?.map_or(Ok(None), |items| self.floats(&items, shape))
    }

    /// The elements of `count` matrices like `part`, one after the other.
    fn stacked(&mut self, parts: &Val, part: Small, count: usize) -> Flow<Option<Vec<Value>>> {
        let Some(items) = self.exactly(parts, count)? else { return Ok(None) };
        let mut list = Vec::new();
        for item in items {
            let Some(own) = self.floats_of(&item).filter(|own| own.is_like(part)) else { return Ok(None) };
            self.types().unify(part.element, own.element);
            list.extend(self.elements_of(&item, own)?.list);
        }
        Ok(Some(list))
    }

    /// `vector![..]`, `point![..]` or `matrix![..]`, whose `elements` are by rows.
    pub(in crate::lower) fn small_macro(
        &mut self,
        name: &str,
        elements: &Val,
        rows: usize,
    ) -> Flow<Option<Val>> {
        let count = self.type_of(elements).and_then(|ty| self.b.function.types.length(ty));
        let (family, rows) = match name {
            "vector" => (SmallFamily::Matrix, count),
            "point" => (SmallFamily::Point, count),
            "matrix" => (SmallFamily::Matrix, Some(rows)),
            _ => return Ok(None),
        };
        let element = self.item_type(elements)?;
        let is_small = self.source.options.inlines && self.types().is_float(element);
        let Some((rows, count)) =
            rows.zip(count).filter(|&(_, count)| is_small && (1..=names::MOST_ELEMENTS).contains(&count))
        else {
            return Ok(None);
        };
        self.inference.has_small_types = true;
        let shape = Small { family, element, rows, columns: count / rows, home: "::nalgebra" };
        Ok(self.listed(elements, shape)?.map(|list| self.build(shape, by_columns(&list, shape))))
    }

    /// What the `sum` or the `product` of the type `total` starts from, if that is a small one.
    pub(in crate::lower) fn empty_small(&mut self, name: &str, total: Ty) -> Option<Val> {
        let types = &self.b.function.types;
        let shape = types.small(total).filter(|it| types.is_float(it.element))?;
        let digits = match (name, shape.family) {
            ("sum", SmallFamily::Matrix | SmallFamily::Complex) => vec!["0.0"; shape.count()],
            ("product", SmallFamily::Complex) => vec!["1.0", "0.0"],
            _ => constant("identity", shape).filter(|_| shape.family == SmallFamily::Matrix)?,
        };
        let list = digits.into_iter().map(|digits| self.number(digits, shape)).collect();
        Some(self.build(shape, list))
    }
}
