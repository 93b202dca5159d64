//! The functions, literals and macros that make small values.

use super::formulas::Operation;
use super::names;
use crate::Source;
use crate::ir::{Binary, Container, Kind, Small, SmallFamily, Ty, Value};
use crate::lower::val::{UNIT, Val};
use crate::lower::{Flow, Lowerer};
use crate::syntax::ids::path_without_id;
use crate::syntax::{last_name, owner_and_name};
use pullback_geometry::{Class, Form, Use, rows_named};
use quote::quote;
use syn::{ExprPath, Type, parse_quote};

/// Whether the type that `path` starts with may be a small one, by its name or as an alias.
pub(in crate::lower) fn may_construct(path: &syn::Path, source: &Source) -> bool {
    let mut owner = path.clone();
    owner.segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
    let spelled = source
        .sight
        .filter(|_| !owner.segments.is_empty())
        .map(|sight| sight.spell_out(&parse_quote!(#owner), &[]));
    matches!(spelled, Some(Type::Path(it)) if names::named(&last_name(&it.path)).is_some() || names::is_of_glam(&it.path, source))
}

/// The floats of what leaves a product as it is.
fn identity(form: Form) -> Vec<f64> {
    use SmallFamily::{Complex, Isometry, Quat, Quaternion, Translation, UnitComplex, Versor};
    let is_one = |at: usize| match form.family {
        Quaternion | Versor | Quat => at == 3,
        Complex | UnitComplex => at == 0,
        Translation => false,
        _ => at % form.rows == at / form.rows,
    };
    match form.family {
        Isometry(_) => form.fields().into_iter().flat_map(|(_, field)| identity(field)).collect(),
        _ => (0..form.count()).map(|at| is_one(at).into()).collect(),
    }
}

/// The floats of a constant that the function `name` gives.
fn constant(name: &str, shape: Small) -> Option<Vec<f64>> {
    let one_at = match (shape.family, name) {
        (SmallFamily::Matrix, "zeros") | (SmallFamily::Point, "origin") => None,
        (SmallFamily::Complex | SmallFamily::Point | SmallFamily::Direction, "identity") => return None,
        (family, "identity") if !family.is_of_glam() => return Some(identity(shape.form())),
        (SmallFamily::Matrix, "x" | "x_axis") => Some(0),
        (SmallFamily::Matrix, "y" | "y_axis") | (SmallFamily::Complex, "i") => Some(1),
        (SmallFamily::Matrix, "z" | "z_axis") => Some(2),
        _ => return None,
    };
    Some((0..shape.count()).map(|at| (Some(at) == one_at).into()).collect())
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
        if let Some(made) = self.free_function(path, args)? {
            return Ok(Some(made));
        }
        if let Some(result) = self.method_by_path(path, args)? {
            return Ok(Some(result));
        }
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
            Some(numbers) if let Some(axis) = names::unit_of(shape).filter(|_| name.ends_with("_axis")) => {
                let ty = self.small_type(axis);
                Some(self.small_constant(path, ty, axis, numbers)?)
            }
            Some(numbers) => Some(self.small_constant(path, ty, shape, numbers)?),
            None if let Some(made) = self.made_of(&name, shape, args)? => Some(made),
            None => {
                self.b.rewind(mark);
                let function = path_without_id(path);
                let rows = rows_named(&name).iter().copied().filter(|row| row.usage == Use::Makes).collect();
                let call = &|operands: &[_]| quote!(#function(#(#operands),*));
                self.by_formula(&Operation { rows, shape, operands: args, call })?
            }
        };
        match made {
            Some(_) if name == "from" => self.guess_function(path, parse_quote!(::core::convert::From::from)),
            Some(_) => self.guess_inherent(path),
            None => self.b.rewind(mark),
        }
        Ok(made)
    }

    /// One of glam's short names for a constructor, or one of nalgebra's functions of two points.
    fn free_function(&mut self, path: &ExprPath, args: &[Val]) -> Flow<Option<Val>> {
        let name = &*last_name(&path.path);
        let function = quote::format_ident!("{name}");
        if let Some(constructor) =
            names::constructor_for(name).filter(|_| self.source.is_of_crate("glam", &path.path))
        {
            self.guess_function(path, quote!(::glam::#function));
            return self.call_path(&constructor, args.into(), None).map(Some);
        }
        let rule = match name {
            "distance" => "Distance",
            "distance_squared" => "SquaredDistance",
            "center" => "Center",
            _ => return Ok(None),
        };
        if args.len() != 2 || !self.source.is_of_crate("nalgebra", &path.path) {
            return Ok(None);
        }
        self.guess_function(path, quote!(::nalgebra::#function));
        let call = &|operands: &[_]| quote!(::nalgebra::#function(#(#operands),*));
        let rows = rows_named(name).iter().copied().filter(|row| row.class == Class::Free).collect();
        if let Some(shape) = self.small_of(&args[0])
            && let Some(result) = self.by_formula(&Operation { rows, shape, operands: args, call })?
        {
            return Ok(Some(result));
        }
        let ty = self.types().unknown();
        self.with_rule(rule, parse_quote!(::nalgebra::#function(__0, __1)), args.into(), ty).map(Some)
    }

    /// That of `Complex64::ZERO`, `Vec3::X` and their like.
    pub(in crate::lower) fn type_of_small_constant(&mut self, path: &ExprPath) -> Option<Ty> {
        const NAMES: &str = "ZERO ONE I X Y Z W IDENTITY MIN MAX NAN INFINITY";
        let name = last_name(&path.path);
        let is_likely = self.source.options.inlines
            && crate::syntax::is_among(NAMES, name.trim_start_matches("NEG_"))
            && may_construct(&path.path, self.source);
        let ty = is_likely.then(|| self.owner_type(path))??;
        let types = &self.b.function.types;
        let has_it = |family| match family {
            SmallFamily::Complex => ["ZERO", "ONE", "I"].contains(&&*name),
            SmallFamily::Vec(_) => name != "I" && name != "IDENTITY",
            family => family.is_of_glam() && ["ZERO", "IDENTITY", "NAN"].contains(&&*name),
        };
        types.small(ty).filter(|it| has_it(it.family) && types.is_float(it.element)).map(|_| ty)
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

    fn small_constant(&mut self, path: &ExprPath, ty: Ty, shape: Small, numbers: Vec<f64>) -> Flow<Val> {
        if self.types().is_float(shape.element) {
            return Ok(self.constant_small(shape, numbers));
        }
        let path = path_without_id(path);
        let value = self.native(parse_quote!(#path()), &[], ty)?;
        self.smalls.undecided.insert(value, numbers);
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
            (Matrix | Point | Complex, "new", _) if args.len() == shape.count() => {
                self.floats(args, shape)?.map(|it| by_columns(&it, shape))
            }
            (Complex, "cis" | "from_polar", _) => {
                let Some(args) = self.floats(args, shape)? else { return Ok(None) };
                return self.complex_formula(
                    name,
                    &args.into_iter().map(Val::Ssa).collect::<Vec<_>>(),
                    shape,
                );
            }
            (Complex, "from", [re]) => {
                self.factor(re, shape)?.map(|re| vec![re, self.real(0.0, shape.element)])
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
            (SmallFamily::Vec(_) | SmallFamily::Quat, "from_slice", [slice]) => self
                .leading(slice, shape.count(), Binary::Ge)?
                .map_or(Ok(None), |items| self.floats(&items, shape))?,
            (Matrix | Point | SmallFamily::Vec(_), "from" | "from_array", [array])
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

    /// The first `count` items of a sequence, whose length has to compare so with that.
    fn leading(&mut self, sequence: &Val, count: usize, comparison: Binary) -> Flow<Option<Vec<Val>>> {
        let sequence = self.temporary(sequence.clone())?;
        let (sequence, _) = self.referent(sequence)?;
        if !matches!(self.kind_of(&sequence), Kind::Sequence(..)) || self.is_array(&sequence) {
            return Ok(None);
        }
        let len = self.len(sequence.clone())?;
        let wanted = self.b.usize(count);
        let fits = self.b.test(comparison, len, wanted);
        self.branch(Val::Ssa(fits), &mut |this, fits| {
            if fits {
                Ok(UNIT)
            } else {
                this.panic_with("the slice does not have as many items as are taken")
            }
        })?;
        let item = |at| {
            let index = self.b.usize(at);
            self.element(sequence.clone(), index, false)
        };
        (0..count).map(item).collect::<Flow<_>>().map(Some)
    }

    fn listed(&mut self, sequence: &Val, shape: Small) -> Flow<Option<Vec<Value>>> {
        self.leading(sequence, shape.count(), Binary::Eq)?
            .map_or(Ok(None), |items| self.floats(&items, shape))
    }

    /// The elements of `count` matrices like `part`, one after the other.
    fn stacked(&mut self, parts: &Val, part: Small, count: usize) -> Flow<Option<Vec<Value>>> {
        let Some(items) = self.leading(parts, count, Binary::Eq)? else { return Ok(None) };
        let mut list = Vec::new();
        for item in items {
            let Some(own) = self.floats_of(&item).filter(|own| own.is_like(part)) else { return Ok(None) };
            self.types().unify(part.element, own.element);
            list.extend(self.elements_of(&item, own)?);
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
        let numbers = match (name, shape.family) {
            ("sum", _) => vec![0.0; shape.count()],
            (_, SmallFamily::Vec(_)) => vec![1.0; shape.count()],
            _ => identity(shape.form()),
        };
        let is_ring =
            matches!(shape.family, SmallFamily::Matrix | SmallFamily::Complex) || shape.family.is_of_glam();
        is_ring.then(|| self.constant_small(shape, numbers))
    }
}
