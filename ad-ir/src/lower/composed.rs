//! Operations of nalgebra, ndarray and glam that have no rule under their own name, and are put together here.

use super::arrays::operand;
use super::guess::Receiver;
use super::method::MethodName;
use super::val::{UNIT, Val};
use super::{Flow, Lowerer};
use crate::guesses::Meaning;
use crate::ir::{Binary, Container, Kind, Mutability, SmallFamily, Ty};
use crate::library::{self, Shelf};
use crate::names::CONTESTED;
use crate::syntax::{NodeId, is_among, owner_and_name, plain};
use Mutability::{Shared, Unique};
use pullback_rules::dense;
use quote::{format_ident, quote};
use std::collections::HashSet;
use syn::{Expr, ExprPath, parse_quote};

/// ndarray's methods that change which elements an array shows, in place or by taking it.
const REARRANGE: &str = "swap_axes invert_axis slice_collapse slice_axis_inplace collapse_axis";
const NARROW: &str = "slice_move slice_axis_move into_diag";

/// What tells the `as_ref` of nalgebra's `Unit` from that of an `Option`.
#[derive(Default)]
pub(super) struct Units {
    types: Vec<Ty>,
    /// The calls of it whose results are computed with.
    operands: HashSet<NodeId>,
}

impl Units {
    pub fn note_operands(&mut self, expr: &Expr) {
        let operands = match expr {
            Expr::Binary(it) if Binary::of(&it.op).is_some_and(|(op, _)| op.is_arithmetic()) => {
                [Some(&*it.left), Some(&*it.right)]
            }
            Expr::Unary(it) => [Some(&*it.expr), None],
            Expr::MethodCall(call) => [Some(&*call.receiver), call.args.first()],
            _ => return,
        };
        let is_of_vectors =
            |name: &str| dense::is_method(name) && !library::is_method(name) && !CONTESTED.contains(&name);
        for operand in operands.into_iter().flatten() {
            if let Expr::MethodCall(inner) = plain(operand)
                && inner.method == "as_ref"
                && !matches!(expr, Expr::MethodCall(call) if !is_of_vectors(&call.method.to_string()))
            {
                self.operands.extend(NodeId::of(&inner.attrs));
            }
        }
    }
}

/// Whether it is one of the library's methods that change an array.
pub(super) fn writes(name: &str) -> bool {
    library::named(Shelf::Arrays, name).is_some_and(|it| it.parameters[0] == "target")
}

impl Lowerer<'_> {
    fn crate_names(&self, test: impl Fn(&str) -> bool) -> bool {
        self.source.sight.is_some_and(|sight| sight.has_word(|word, _| test(word)))
    }

    pub(super) fn has_member_named(&self, name: &str) -> bool {
        self.source.sight.is_some_and(|sight| sight.members_named(name).next().is_some())
    }

    /// Whether the method `name` of `target` is taken for one of those crates'.
    fn is_method_of_arrays(&self, name: &str, target: &Val) -> bool {
        let is_open =
            matches!(self.kind_of(target), Kind::Unknown | Kind::Owned | Kind::Sequence(Container::Any, _));
        let is_of_a_trait = || self.source.sight.is_some_and(|sight| sight.is_declared_in_a_trait(name));
        (self.is_array(target) || self.small_of(target).is_some()) && !is_of_a_trait()
            || is_open
                && self.type_of(target).is_some()
                && !self.has_member_named(name)
                && self.crate_names(|word| is_among("nalgebra ndarray glam", word))
    }

    pub(super) fn composed_method(
        &mut self,
        method: MethodName,
        receiver @ (target, _): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let definition = library::find(Shelf::Arrays, name, args.len() + 1);
        let is_listed = definition.is_some()
            || [REARRANGE, NARROW, "renormalize as_ref split_at"].iter().any(|names| is_among(names, name));
        if !is_listed || !args.iter().chain([target]).any(|it| self.is_tainted(it)) {
            return Ok(None);
        }
        if definition.is_some_and(|it| it.parameters[0] == "x") {
            return self.float_extension(method, target, args);
        }
        let has_its_form = match name {
            "swap" => args.iter().all(|arg| self.has_coordinates(arg)),
            "split_at" => args.len() == 2,
            // ndarray-stats has others of these names.
            "argmax" | "argmin" => !self.is_ndarray(target) && self.crate_names(|word| word == "nalgebra"),
            "as_ref" => args.is_empty() && self.is_of_unit_type(method, target),
            _ => true,
        };
        if !has_its_form || name != "as_ref" && !self.is_method_of_arrays(name, target) {
            return Ok(None);
        }
        let is_view = matches!(target, Val::View(_));
        let result = match (name, args) {
            ("as_ref", _) => self.inside_unit(target)?,
            ("split_at", [axis, at]) => self.halves(target, axis, at)?,
            ("slice_move" | "slice_axis_move" | "into_diag", _) if is_view => {
                let name =
                    format_ident!("{}_mut", name.trim_end_matches("_move").trim_start_matches("into_"));
                self.mutable_view(&name, target, args)?
            }
            _ if is_view && is_among(REARRANGE, name) => {
                return self
                    .refuse(format!("`{name}` has no derivative on a mutable view; call it on the array"));
            }
            // It comes here again, with an array in place of the view.
            _ if is_view => return Ok(None),
            ("renormalize", _) => self.renormalized(target)?,
            _ if definition.is_none() => self.rearranged(method, target, args)?,
            _ => {
                let receiver = target.clone().borrowed(if writes(name) { Unique } else { Shared });
                self.with_views_opened(name, [&[receiver], args].concat())?
            }
        };
        self.guess_standard(method, receiver);
        Ok(Some(result))
    }

    /// Runs the library's method, with a copy for each mutable view that it is lent.
    fn with_views_opened(&mut self, name: &str, mut args: Vec<Val>) -> Flow<Val> {
        let mut copies = Vec::new();
        for arg in &mut args {
            match self.referent(arg.clone())? {
                (Val::View(view), Some(Unique)) => {
                    let copy = self.open(&view)?;
                    *arg = copy.clone().borrowed(Unique);
                    copies.push((view, copy));
                }
                (Val::View(view), _) => {
                    let shared = self.shared_view(&view)?;
                    *arg = self.pin("view", shared, false)?.borrowed(Shared);
                }
                _ => {}
            }
        }
        let result = self.try_library(Shelf::Arrays, name, &args)?.expect("its definition has been found");
        copies.into_iter().try_for_each(|(view, copy)| self.close(&view, copy)).map(|()| result)
    }

    /// A method of glam's `FloatExt`. Its vectors have all but `remap` too.
    fn float_extension(&mut self, method: MethodName, target: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let is_float = match self.kind_of(target) {
            Kind::Float(_) => true,
            Kind::Unknown | Kind::Owned => name == "remap" && self.small_of(target).is_none(),
            _ => false,
        };
        let is_declared = self.source.sight.is_none_or(|sight| sight.is_declared_in_a_trait(name));
        let is_own = is_declared || name == "remap" && self.has_member_named(name);
        if !is_float || is_own || !self.crate_names(|word| word == "glam") {
            return Ok(None);
        }
        self.guess_method(method, Meaning::OfTrait("::glam::FloatExt".into()), Vec::new());
        let float = self.types().add(Kind::Float(None));
        let floats = [target].into_iter().chain(args).map(|it| self.scalar(it.clone(), float).map(Val::Ssa));
        let floats = floats.collect::<Flow<Vec<_>>>()?;
        self.try_library(Shelf::Arrays, name, &floats)
    }

    fn is_of_unit_type(&self, method: MethodName, target: &Val) -> bool {
        use SmallFamily::{Direction, UnitComplex, Versor};
        if let Some(shape) = self.small_of(target) {
            return matches!(shape.family, Direction | Versor | UnitComplex);
        }
        let types = &self.b.function.types;
        let Some(ty) = self.type_of(target) else { return false };
        self.units.types.iter().any(|&it| types.class(it) == types.class(ty))
            || matches!(self.kind(ty), Kind::Unknown | Kind::Owned)
                && method.node.is_some_and(|call| self.units.operands.contains(&call))
                && self.crate_names(|word| word.starts_with("Unit"))
    }

    fn inside_unit(&mut self, unit: &Val) -> Flow<Val> {
        let inner = self.small_of(unit).and_then(|shape| shape.inner());
        let ty = match inner {
            Some((_, inner)) => self.small_type(inner),
            None => self.types().add(Kind::Owned),
        };
        let copy = parse_quote!(::nalgebra::Unit::into_inner(::core::clone::Clone::clone(__0)));
        let inside = match inner.map(|(_, inner)| self.wrapped(unit, inner.family)).transpose()?.flatten() {
            Some(inside) => inside,
            None => self.with_rule("Same", copy, vec![unit.clone().borrowed(Shared)], ty)?,
        };
        Ok(self.pin("unit", inside, false)?.borrowed(Shared))
    }

    fn renormalized(&mut self, target: &Val) -> Flow<Val> {
        let old = vec![target.clone().borrowed(Shared)];
        let copy = quote!(::core::clone::Clone::clone(__0));
        let unknown = self.types().add(Kind::Owned);
        let length =
            self.with_rule("FormerLength", parse_quote!(#copy.renormalize()), old.clone(), unknown)?;
        let ty = self.type_of(target).unwrap_or(unknown);
        let new = self.with_rule(
            "Renormalized",
            parse_quote!({ let mut it = #copy; it.renormalize(); it }),
            old,
            ty,
        )?;
        self.assign(target.clone(), new).map(|()| length)
    }

    /// One of [`REARRANGE`] or [`NARROW`]. It runs on a view too, which shows where each element comes from.
    fn rearranged(&mut self, method: MethodName, target: &Val, args: &[Val]) -> Flow<Val> {
        let name = method.ident;
        let is_in_place = is_among(REARRANGE, &name.to_string());
        let run = |array, operands: &[_]| match is_in_place {
            true => quote!({ let mut it = #array; it.#name(#(#operands),*); it }),
            false => quote!(#array.#name(#(#operands),*)),
        };
        let mut given = vec![target.clone().borrowed(Shared)];
        for arg in args {
            given.push(self.pin("argument", arg.clone(), false)?.borrowed(Shared));
        }
        let runtime = self.source.runtime;
        let copies: Vec<_> =
            (1..given.len()).map(operand).map(|it| quote!(::core::clone::Clone::clone(#it))).collect();
        let view = run(quote!(__0.view()), &copies);
        let window =
            self.constant_of(parse_quote!(#runtime::dense::window(__0, &#view)), &given, Kind::Owned)?;
        let result = run(quote!(::core::clone::Clone::clone(__0)), &copies);
        let result =
            self.constant_of(parse_quote!(#runtime::dense::Setting(#result)), &given, Kind::Owned)?;
        let operands = vec![given[0].clone(), window.borrowed(Shared), self.read(result)?];
        let element = self.element_type(target);
        let ty = self.infer().array(Some(element));
        let result = self.with_rule("Gathered", parse_quote!(__2.0), operands, ty)?;
        if is_in_place { self.assign(target.clone(), result).map(|()| UNIT) } else { Ok(result) }
    }

    /// The `split_at` of one of ndarray's views.
    fn halves(&mut self, view: &Val, axis: &Val, at: &Val) -> Flow<Val> {
        let axis = self.pin("axis", axis.clone(), false)?;
        let slices = [(); 2].map(|()| self.types().add(Kind::Owned));
        let slices = self.dense_constant("halves", std::slice::from_ref(at), Kind::Tuple(slices.into()))?;
        let mut halves = Vec::new();
        for half in 0..2 {
            let slice = self.field(slices.clone(), &super::position(half))?;
            let args = [self.read(axis.clone())?, self.read(slice)?];
            halves.push(match view {
                Val::View(_) => self.mutable_view(&format_ident!("slice_axis_mut"), view, &args)?,
                _ => self.rearranged(MethodName::made_up(&format_ident!("slice_axis_move")), view, &args)?,
            });
        }
        Ok(Val::Tuple(halves))
    }

    /// A free function of ndarray's or nalgebra's, or a constructor that gives two things.
    pub(super) fn composed_function(&mut self, path: &ExprPath, args: &[Val]) -> Flow<Option<Val>> {
        let (owner, name) = owner_and_name(&path.path);
        let runtime = self.source.runtime;
        let function = format_ident!("{name}");
        let function = quote!(#runtime::dense::functions::same(#path, #runtime::dense::functions::#function));
        let is_of_linalg = matches!(owner.as_deref(), None | Some("linalg"));
        Ok(Some(match (&*name, args) {
            ("kron", [_, _]) if is_of_linalg && self.crate_names(|word| word == "linalg") => {
                let ty = self.infer().array(None);
                self.with_rule("Kronecker", parse_quote!(#function(__0, __1)), args.into(), ty)?
            }
            ("general_mat_mul" | "general_mat_vec_mul", [scaled @ .., sum])
                if is_of_linalg && args.len() == 5 =>
            {
                let ty = self.types().add(Kind::Tuple(Vec::new()));
                let operands = [std::slice::from_ref(sum), scaled].concat();
                self.with_rule("Gemm", parse_quote!(#function(__1, __2, __3, __4, __0)), operands, ty)?
            }
            ("convert", [_]) if self.source.is_of_crate("nalgebra", &path.path) => {
                self.guess_function(path, quote!(::nalgebra::convert));
                let ty = self.types().add(Kind::Owned);
                self.with_rule("Recast", parse_quote!(#path(__0)), args.into(), ty)?
            }
            ("new_and_get" | "try_new_and_get", [vector, least @ ..]) if !self.has_member_named(&name) => {
                let vector = self.pin("vector", vector.clone(), false)?;
                let norm = format_ident!("norm");
                let length = self.method(
                    MethodName::made_up(&norm),
                    vector.clone().borrowed(Shared),
                    Vec::new(),
                    None,
                )?;
                let float = self.types().add(Kind::Float(None));
                let length = Val::Ssa(self.scalar(length, float)?);
                let mut plain = crate::syntax::ids::path_without_id(path);
                let constructor = if least.is_empty() { "new_normalize" } else { "try_new" };
                plain
                    .path
                    .segments
                    .last_mut()
                    .into_iter()
                    .for_each(|it| it.ident = syn::Ident::new(constructor, it.ident.span()));
                let args = [&[self.read(vector)?], least].concat();
                let unit = self.call_path(&plain, args, None)?;
                self.guess_inherent(path);
                if !least.is_empty() {
                    return self.part_of_library("with_length", &[unit, length]).map(Some);
                }
                self.units.types.extend(self.type_of(&unit));
                Val::Tuple(vec![unit, length])
            }
            _ => return Ok(None),
        }))
    }

    /// The intrinsics of the library's methods of arrays.
    pub(super) fn on_arrays(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        Ok(Some(match (name, args) {
            ("nth_lane", [Val::Lanes(lanes), at]) => self.nth_lane(lanes, at.clone())?,
            ("coordinates" | "verdict", _) => self.dense_constant(name, args, Kind::Owned)?,
            ("visited", _) => self.dense_constant("nth_position", args, Kind::USIZE)?,
            ("append", _) => {
                let ty = self.types().add(Kind::Tuple(Vec::new()));
                self.dense("Appended", name, args.into(), ty)?
            }
            ("if_solved", _) => {
                let ty = self.types().unknown();
                self.dense("Same", name, args.into(), ty)?
            }
            ("float", [number]) => {
                let float = self.types().add(Kind::Float(None));
                Val::Ssa(self.scalar(number.clone(), float)?)
            }
            _ => return Ok(None),
        }))
    }
}
