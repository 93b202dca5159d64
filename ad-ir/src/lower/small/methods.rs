//! The methods of small values.

use super::formulas::Operation;
use super::{complex, names, parts};
use crate::ir::{Binary, Kind, Mutability, Prim, Small, SmallFamily, TypeName};
use crate::lower::guess::Receiver;
use crate::lower::method::{MethodName, is_arithmetic};
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer};
use crate::syntax::owner_and_name;
use pullback_geometry::{Class, Row, Use, rows_named};
use pullback_rules::dense;
use quote::quote;
use syn::parse_quote;

fn rows_of_method(name: &str) -> impl Iterator<Item = Row> {
    rows_named(name).iter().copied().filter(|row| row.usage != Use::Makes && row.class != Class::Free)
}

pub(in crate::lower) fn may_be_method(name: &str) -> bool {
    complex::is_method(name) || parts::VIEWS.contains(&name) || rows_of_method(name).next().is_some()
}

impl Lowerer<'_> {
    pub(in crate::lower) fn small_method(
        &mut self,
        method: MethodName,
        receiver: Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let (target, _) = receiver;
        let shape = self.small_of(target);
        if shape.is_none() && name == "extend" && self.lengthens_a_copy(receiver, args) {
            self.guess_ruled(method, receiver);
            return self.method_with_rule(method, target.clone(), receiver.1, args.into()).map(Some);
        }
        if let ("map", [f], Kind::Named(Some(owner))) = (name, args, self.kind_of(target))
            && syn::parse_str(&owner).is_ok_and(|owner| names::is_of_glam(&owner, self.source))
        {
            return self.map_in_place(target.clone(), f.clone()).map(Some);
        }
        if name == "normalize_mut" && args.is_empty() && self.is_tainted(target) {
            return self.normalized_in_place(method, receiver);
        }
        let is_view = self.source.options.inlines
            && parts::VIEWS.contains(&name)
            && shape.is_none_or(|it| !it.family.is_of_glam());
        if shape.is_none() && !is_view
            || self.source.sight.is_some_and(|sight| sight.is_declared_in_a_trait(name))
        {
            return Ok(None);
        }
        let is_involved = self.is_tainted(target) || args.iter().any(|arg| self.is_tainted(arg));
        let result = match (shape, args) {
            (Some(shape), [])
                if name == "clone" && self.floats_of(target).is_some() && !self.is_view(target) =>
            {
                let elements = self.elements_of(target, shape)?;
                return Ok(Some(self.build(shape, elements)));
            }
            (Some(Small { family: SmallFamily::Complex, .. }), _) => {
                self.complex_method(method, receiver, args, is_involved)?
            }
            (Some(shape), _) if !is_view => self.method_of_floats(method, target, args, shape)?,
            _ => self.small_view(method, target, args)?,
        };
        let is_inherent = shape.is_none_or(|it| it.family != SmallFamily::Complex && !it.family.is_of_glam());
        match result {
            Some(_) if is_involved && name != "map" => self.guess_ruled(method, receiver),
            Some(_) if is_inherent => self.guess_standard(method, receiver),
            _ => {}
        }
        Ok(result)
    }

    /// `Vec3::length(v)` and its like, as the call of a method.
    pub(super) fn method_by_path(&mut self, path: &syn::ExprPath, args: &[Val]) -> Flow<Option<Val>> {
        let (Some(last), [receiver, rest @ ..]) = (path.path.segments.last(), args) else { return Ok(None) };
        let name = &*last.ident.to_string();
        if let (Some(owner), _) = owner_and_name(&path.path)
            && ["RealField", "ComplexField"].contains(&&*owner)
            && is_arithmetic(name)
            && self.resolved(path).is_none()
        {
            let float = self.types().add(Kind::Float(None));
            let number = Val::Ssa(self.scalar(receiver.clone(), float)?);
            return self.method(MethodName::made_up(&last.ident), number, rest.into(), None).map(Some);
        }
        let is_meant = path.qself.is_none()
            && args.iter().any(|arg| self.is_tainted(arg))
            && dense::is_method(name)
            && !dense::has(name, Use::Makes)
            && super::may_construct(&path.path, self.source)
            && self.owner_type(path).is_some_and(|ty| self.kind(ty) == Kind::Owned)
            && self.source.sight.is_none_or(|sight| !sight.is_declared_in_a_trait(name));
        if !is_meant {
            return Ok(None);
        }
        self.guess_inherent(path);
        self.method(MethodName::made_up(&last.ident), receiver.clone(), rest.into(), None).map(Some)
    }

    /// nalgebra's `normalize_mut`, which gives the length that it divides by.
    fn normalized_in_place(
        &mut self,
        method: MethodName,
        receiver @ (target, _): Receiver,
    ) -> Flow<Option<Val>> {
        if self.source.sight.is_some_and(|sight| sight.members_named("normalize_mut").next().is_some()) {
            return Ok(None);
        }
        let shared = target.clone().borrowed(Mutability::Shared);
        if self.small_of(target).is_none() {
            // Only an array has a frame.
            self.dense_constant("folding", std::slice::from_ref(&shared), Kind::Owned)?;
        }
        self.guess_standard(method, receiver);
        let norm = syn::Ident::new("norm", method.ident.span());
        let length = self.method(MethodName::made_up(&norm), shared, Vec::new(), None)?;
        let float = self.types().add(Kind::Float(None));
        let length = Val::Ssa(self.scalar(length, float)?);
        self.compound_assign(Binary::Div, target.clone(), length.clone())?;
        Ok(Some(length))
    }

    /// Whether an `extend` can only be that of glam's vectors, and not a collection's.
    fn lengthens_a_copy(&self, (target, through): Receiver, args: &[Val]) -> bool {
        let ([last], Val::Place(place)) = (args, target) else { return false };
        let is_changeable =
            self.b.function.vars[place.root].mutable && !self.variables.is_temporary(place.root);
        let is_read_only = through.map_or(!is_changeable, |it| it == Mutability::Shared);
        matches!(self.kind_of(last), Kind::Float(_)) || is_read_only && self.is_tainted(target)
    }

    fn method_of_floats(
        &mut self,
        method: MethodName,
        target: &Val,
        args: &[Val],
        shape: Small,
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let mut by_formula = |this: &mut Self, args: &[Val]| {
            let ident = method.ident;
            let operation = Operation {
                rows: rows_of_method(name).collect(),
                shape,
                operands: &[std::slice::from_ref(target), args].concat(),
                call: &|operands| {
                    let (receiver, args) = (&operands[0], &operands[1..]);
                    quote!(#receiver.#ident(#(#args),*))
                },
            };
            this.by_formula(&operation)
        };
        let is_known = self.floats_of(target).is_some();
        match (shape.family, name, args) {
            (SmallFamily::Matrix | SmallFamily::Vec(_), "map", [f]) if is_known && f.is_callable() => {
                self.mapped(target, shape, f)
            }
            (SmallFamily::Mat(_), "col" | "row", [index]) => {
                self.for_each_line(index, shape.rows, &[], &mut by_formula)
            }
            (SmallFamily::Matrix, "set_row" | "set_column", [index, line])
                if is_known && self.floats_of(line).is_some() =>
            {
                let count = if name == "set_row" { shape.rows } else { shape.columns };
                let line = self.temporary(line.clone())?;
                self.for_each_line(index, count, &[line], &mut by_formula)
            }
            (SmallFamily::Quaternion | SmallFamily::Versor, "vector", [])
                if self.may_copy_view(method.node) =>
            {
                Ok(by_formula(self, args)?.inspect(|copy| self.note_view(copy, method.node)))
            }
            (_, "vector", _) => Ok(None),
            (family, _, [])
                if family.is_of_glam()
                    && let Some((form, kind)) = names::converted_by(name) =>
            {
                let shape = Small { element: self.types().add(kind), ..shape.with_form(form) };
                self.converted(target, shape).map(Some)
            }
            _ => by_formula(self, args),
        }
    }

    /// A method whose first argument is the index of one of `count` lines, which its formula has to know.
    fn for_each_line(
        &mut self,
        index: &Val,
        count: usize,
        others: &[Val],
        by_formula: &mut impl FnMut(&mut Self, &[Val]) -> Flow<Option<Val>>,
    ) -> Flow<Option<Val>> {
        let result = self.by_cases(index, count, &mut |this, at| {
            let index = Val::Ssa(this.b.usize(at));
            Ok(by_formula(this, &[&[index], others].concat())?.expect("it has a formula for each line"))
        });
        result.map(Some)
    }

    /// `None` unless `f` gives floats.
    fn mapped(&mut self, source: &Val, shape: Small, f: &Val) -> Flow<Option<Val>> {
        let mark = self.b.mark();
        let elements = self.elements_of(source, shape)?;
        let shape = if shape.family.is_of_glam() {
            shape
        } else {
            Small { element: self.types().unknown(), ..shape }
        };
        let mut list = Vec::new();
        for element in elements {
            let result = self.apply(f.clone(), vec![Val::Ssa(element)])?;
            let is_number = matches!(result, Val::Ssa(value) if self.is_scalar(self.ty(value)));
            list.push(match self.factor(&result, shape)?.filter(|_| is_number) {
                Some(result) => result,
                None if shape.family.is_of_glam() => self.scalar(result, shape.element)?,
                None => {
                    self.b.rewind(mark);
                    return Ok(None);
                }
            });
        }
        Ok(Some(self.build(shape, list)))
    }

    /// `source` with floats of another width.
    fn converted(&mut self, source: &Val, shape: Small) -> Flow<Val> {
        let own = self.small_of(source).expect("it is a small value");
        let name = if self.kind(shape.element) == Kind::F32 { parse_quote!(f32) } else { parse_quote!(f64) };
        let floats = self.elements_of(source, own)?;
        let list = floats
            .iter()
            .map(|&it| self.b.prim(Prim::Cast(TypeName::written(&name)), &[it], shape.element))
            .collect();
        Ok(self.build(shape, list))
    }
}
