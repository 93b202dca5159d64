//! Subscripts of arrays, and the lengths of their axes.
//!
//! Until `forwarding` has run, an element's place has [`Step::Elements`] and then an index for each coordinate.

use super::positions::{self, Maker, Strided};
use crate::ir::{Kind, Mutability, Step, Ty, Value};
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer};
use crate::syntax::plain;
use syn::Expr;

impl Lowerer<'_> {
    /// The maker of `val` and the type of its elements, if it is known to be an array of a size that varies.
    pub(in crate::lower) fn dynamic_array(&self, val: &Val) -> Option<(Maker, Ty)> {
        match val {
            Val::View(view) => self.dynamic_array(&view.root),
            _ => self.inference.dynamic_array(&self.b.function.types, self.type_of(val)?),
        }
    }

    /// `base[subscript]`, if that is an element of an array. If not, the subscript is not evaluated.
    pub(in crate::lower) fn subscripted(&mut self, base: &Val, subscript: &Expr) -> Flow<Option<Val>> {
        self.type_of(base).into_iter().for_each(|ty| self.infer().note_indexed(ty));
        let (parts, is_list) = match plain(subscript) {
            Expr::Array(list) => (Vec::from_iter(&list.elems), true),
            Expr::Tuple(tuple) => (Vec::from_iter(&tuple.elems), true),
            Expr::Range(_) => return Ok(None),
            single => (vec![single], false),
        };
        let (array, strided) = match base {
            Val::View(view) if view.window.is_some() => (view.root.clone(), view.strided.clone()),
            Val::View(view) => (view.root.clone(), None),
            _ => (base.clone(), None),
        };
        let (Val::Place(array), Some((maker, item))) = (array, self.dynamic_array(base)) else {
            return Ok(None);
        };
        let is_followed = match (&strided, base) {
            (Some(Strided { course, .. }), _) => Strided::admits(*course, maker, parts.len()),
            (None, Val::View(view)) if view.window.is_some() => false,
            // Only ndarray's own types can be asked for an element by its position among more axes.
            _ => matches!(parts.len(), 1 | 2) || parts.len() > 2 && self.is_tainted(base),
        };
        let is_number = self.is_scalar(item) || self.is_tainted(base) && self.may_be_real(item);
        if !is_followed || !is_number {
            return Ok(None);
        }

        let mut coordinates: Vec<Value> = Vec::new();
        for part in parts {
            let key = self.value(part)?;
            if !is_list && !matches!(self.kind_of(&key), Kind::Int(_)) {
                return self.located_by(base, key).map(Some);
            }
            coordinates.push(self.scalar(key, Ty::USIZE)?);
        }
        self.at(syn::spanned::Spanned::span(subscript));
        if let Some(strided) = strided {
            return Ok(Some(Val::Place(strided.element(&mut self.b, &array, &coordinates, item))));
        }
        let mut element = positions::elements(&mut self.b, &array, maker.axes(coordinates.len()), item);
        let ty = element.ty;
        element.path.extend(coordinates.into_iter().map(|coordinate| Step::Index(coordinate, ty)));
        element.ty = item;
        Ok(Some(Val::Place(element)))
    }

    fn located_by(&mut self, base: &Val, key: Val) -> Flow<Val> {
        match base {
            Val::View(view) => self.view_element(view, key, false),
            _ => self.materialize(key).and_then(|key| self.locate(base.clone(), key)),
        }
    }

    /// ndarray's `dim` or nalgebra's `shape`, with a type, so that the loops over those lengths are plain ones.
    fn all_lengths(&mut self, name: &str, target: &Val) -> Flow<Option<Val>> {
        let rank = match (name, self.dynamic_array(target)) {
            ("dim", Some((Maker::Ndarray, _))) => self.rank(target).filter(|&rank| rank > 1),
            ("shape", Some((Maker::Nalgebra, _))) => Some(2),
            _ => None,
        };
        let Some(rank) = rank else { return Ok(None) };
        let method = quote::format_ident!("{name}");
        let types = std::iter::repeat_n(quote::quote!(usize), rank);
        let call = syn::parse_quote!({ let lengths: (#(#types),*) = __0.#method(); lengths });
        let array = target.clone().borrowed(Mutability::Shared);
        self.constant_of(call, &[array], Kind::Tuple(vec![Ty::USIZE; rank])).map(Some)
    }

    /// `nrows`, `ncols`, or a part of a sparse tensor, none of which needs a call.
    pub(super) fn part_of_array(&mut self, name: &str, target: &Val) -> Flow<Option<Val>> {
        let Val::Place(array) = target else { return Ok(None) };
        if let Some(part) = self.part_of_tensor(name, target)? {
            return Ok(Some(part));
        }
        if let Some(lengths) = self.all_lengths(name, target)? {
            return Ok(Some(lengths));
        }
        let axis = ["nrows", "ncols"].iter().position(|&measure| measure == name);
        let Some((axis, (maker, _))) = axis.zip(self.dynamic_array(target)) else { return Ok(None) };
        Ok(Some(Val::Ssa(positions::axis_len(&mut self.b, array, maker.axes(2), axis))))
    }
}
