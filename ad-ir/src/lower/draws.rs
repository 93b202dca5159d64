//! Samples from rand_distr's distributions, as functions of their parameters.
//!
//! A distribution whose parameters are differentiated need exist only here. It is a tuple of the standard member of
//! its family and of those parameters, and is known by the type of that member.
//!
//! If the crate writes the family's type anywhere, its members may be passed or *stored*. They are then real
//! values, whose tangents are by their location and their scale.

use super::arrays::operand;
use super::val::{Family, Val, Variant};
use super::{Flow, Lowerer};
use crate::ir::{Const, Kind, Mutability, Ty};
use crate::library::{self, Shelf};
use crate::syntax::ids::path_without_id;
use crate::syntax::owner_and_name;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use std::rc::Rc;
use syn::{ExprPath, Ident, parse_quote};

/// The types of the standard members that have been made, each with the name of its family.
#[derive(Default)]
pub(super) struct Distributions(Vec<(Ty, String)>);

enum Drawn {
    /// The family and the tuple.
    Parts(String, Vec<Val>),
    Stored(Val),
}

impl Lowerer<'_> {
    /// `Normal::new(..)` or its like, if it is given a differentiated value.
    pub(super) fn distribution(&mut self, path: &ExprPath, args: &[Val]) -> Flow<Option<Val>> {
        let (Some(family), name) = owner_and_name(&path.path) else { return Ok(None) };
        let is_involved = name == "new" && args.iter().any(|arg| self.is_tainted(arg));
        let Some(definition) = library::named(Shelf::Draws, &family).filter(|_| is_involved) else {
            return Ok(None);
        };
        let type_name = format_ident!("{family}");
        match self.source.sight.and_then(|sight| sight.crate_of(&path.path)).as_deref() {
            Some("rand_distr") => self.guess_function(path, quote!(::rand_distr::#type_name::new)),
            Some("rand") => self.guess_function(path, quote!(::rand::distr::#type_name::new)),
            _ => return Ok(None),
        }
        let float = self.types().add(Kind::Float(None));
        let args = args.iter().map(|arg| self.scalar(arg.clone(), float).map(Val::Ssa));
        let args = args.collect::<Flow<Vec<_>>>()?;
        let Some((parameters, shapes)) = args.split_at_checked(definition.parameters.len() - 1) else {
            return Ok(None);
        };
        if shapes.iter().any(|shape| self.is_tainted(shape)) {
            return self.refuse(
                "a sample has a derivative by its location and its scale, and not by its shape; pass \
                 `stop_gradient(..)` for that",
            );
        }
        let constructor = path_without_id(path);
        let made = match self.is_stored(|written| written == family) {
            true => self.stored_member(&constructor, &family, parameters, &args)?,
            false => self.member_as_tuple(&constructor, family, parameters, shapes)?,
        };
        let ty = self.types().unknown();
        let verdict = self.call_constructor(&constructor, &args, &|made| quote!(#made.map(|_| ())), ty)?;
        let verdict = self.as_variant(verdict, Some(Family::Result))?;
        let payloads = [Some(made), verdict.payloads[1].clone()];
        Ok(Some(Val::Variant(Rc::new(Variant { payloads, ..(*verdict).clone() }))))
    }

    /// What the constructor gives, which may be read only if it succeeds.
    fn stored_member(
        &mut self,
        constructor: &ExprPath,
        family: &str,
        parameters: &[Val],
        args: &[Val],
    ) -> Flow<Val> {
        let piece = match (family, parameters.len()) {
            ("Uniform", _) => "by_bounds",
            ("Exp", _) => "by_rate",
            (_, 1) => "by_scale",
            _ => "by_location",
        };
        let operands = [&[self.piece_of_library(piece, parameters)?], args].concat();
        let given = (1..operands.len()).map(operand);
        let member = self.types().add(Kind::Owned);
        let ty = self.types().add(Kind::Option(member));
        let made = self.with_rule("Same", parse_quote!(#constructor(#(#given),*).ok()), operands, ty)?;
        Ok(self.as_variant(made, Some(Family::Option))?.payloads[0].clone().expect("it may succeed"))
    }

    fn member_as_tuple(
        &mut self,
        constructor: &ExprPath,
        family: String,
        parameters: &[Val],
        shapes: &[Val],
    ) -> Flow<Val> {
        let float = self.type_of(&parameters[0]).unwrap_or(Ty::F64);
        let numbers = ["0.0", "1.0"][2 - parameters.len()..].iter();
        let numbers = numbers.map(|&digits| Val::Ssa(self.b.constant(Const::Number(digits.into()), float)));
        let standard: Vec<_> = numbers.chain(shapes.iter().cloned()).collect();
        // The logarithm of a standard `LogNormal` draw has lost bits of its `z`.
        let of_standard =
            if family == "LogNormal" { parse_quote!(::rand_distr::Normal::new) } else { constructor.clone() };
        let ty = self.types().add(Kind::Owned);
        self.distributions.0.push((ty, family));
        let runtime = self.source.runtime;
        let wrap = |made| quote!(#runtime::StandardMember(#made.ok()));
        let standard = self.call_constructor(&of_standard, &standard, &wrap, ty)?;
        self.pin("distribution", Val::Tuple([&[standard], parameters].concat()), false)
    }

    /// Whether the crate writes the type of a family that passes `test`.
    fn is_stored(&self, test: impl Fn(&str) -> bool) -> bool {
        let is_type =
            |word: &str, next: &str| next == "<" && test(word) && library::holds(Shelf::Draws, word);
        self.source.sight.is_some_and(|sight| sight.has_word(is_type))
    }

    /// The distribution that `val` is or refers to, if it is taken for a stored one that is differentiated.
    fn stored_distribution(&mut self, val: &Val) -> Flow<Option<Val>> {
        let (target, _) = self.referent(val.clone())?;
        let is_one = self.is_tainted(&target)
            && self.type_of(&target).is_some()
            && matches!(self.kind_of(&target), Kind::Unknown | Kind::Owned | Kind::Named(_))
            && self.source.own_type(&self.kind_of(&target)).is_none()
            && !matches!(&target, Val::Place(place) if self.is_in_skipped_field(place))
            && !self.has_member_named("sample")
            && self.is_stored(|_| true);
        is_one.then(|| self.pin("distribution", target, false)).transpose()
    }

    /// `constructor(args..)`, inside `wrap`, as a constant.
    fn call_constructor(
        &mut self,
        constructor: &ExprPath,
        args: &[Val],
        wrap: &dyn Fn(TokenStream) -> TokenStream,
        ty: Ty,
    ) -> Flow<Val> {
        let given: Vec<_> = ["a", "b", "c"].into_iter().zip(args.iter().cloned()).collect();
        let names = given.iter().map(|(name, _)| format_ident!("{name}"));
        let call = wrap(quote!(#constructor(#(#names),*)));
        self.native(parse_quote!(#call), &given, ty).map(Val::Ssa)
    }

    /// The family and the parts of a distribution that [`Self::distribution`] has made.
    fn parts_of_distribution(&mut self, val: &Val) -> Flow<Option<(String, Vec<Val>)>> {
        let (target, _) = self.referent(val.clone())?;
        let (first, count) = match (&target, self.kind_of(&target)) {
            (Val::Tuple(parts), _) => (parts.first().and_then(|first| self.type_of(first)), parts.len()),
            (_, Kind::Tuple(parts)) => (parts.first().copied(), parts.len()),
            _ => return Ok(None),
        };
        let types = &self.b.function.types;
        let is_first = |ty: Ty| first.is_some_and(|first| types.class(first) == types.class(ty));
        let Some((_, family)) = self.distributions.0.iter().find(|(ty, _)| is_first(*ty)).cloned() else {
            return Ok(None);
        };
        let target = self.pin("distribution", target, false)?;
        let parts = (0..count).map(|at| self.field(target.clone(), &super::position(at)));
        Ok(Some((family, parts.collect::<Flow<_>>()?)))
    }

    /// `distribution.sample(generator)` or `generator.sample(distribution)`, or the same with `sample_iter`.
    pub(super) fn sample(&mut self, method: &Ident, receiver: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let ([other], true) = (args, method == "sample" || method == "sample_iter") else { return Ok(None) };
        // A generator that a helper is given may seem differentiated too, but is borrowed mutably.
        let is_of_generator = !matches!(other, Val::Ref(_, Mutability::Unique))
            && matches!(receiver, Val::Ref(_, Mutability::Unique))
            || !self.is_tainted(receiver);
        let (distribution, generator) = if is_of_generator { (other, receiver) } else { (receiver, other) };
        if !self.is_tainted(distribution) {
            return Ok(None);
        }
        // A call with a rule would take the generator for one that carries derivatives.
        if let (Val::Place(place), _) = self.referent(distribution.clone())?
            && self.is_in_skipped_field(&place)
            && !self.has_member_named("sample")
            && !self.is_tainted(generator)
            && method == "sample"
        {
            let ty = self.types().unknown();
            let access = if is_of_generator { Mutability::Unique } else { Mutability::Shared };
            let given =
                [("receiver", self.referent(receiver.clone())?.0.borrowed(access)), ("other", other.clone())];
            return Ok(Some(Val::Ssa(self.native(parse_quote!(receiver.#method(other)), &given, ty)?)));
        }
        let drawn = match self.parts_of_distribution(distribution)? {
            Some((family, parts)) => Drawn::Parts(family, parts),
            None if let Some(stored) = self.stored_distribution(distribution)? => Drawn::Stored(stored),
            None => return Ok(None),
        };
        if method == "sample_iter" {
            let generator = match generator {
                Val::Ref(..) => generator.clone(),
                _ => self.owned(generator.clone(), None)?,
            };
            let distribution = match drawn {
                Drawn::Parts(_, parts) => Val::Tuple(parts),
                Drawn::Stored(stored) => stored,
            };
            let piece = if is_of_generator { "draws_by" } else { "draws" };
            let draw =
                self.piece_of_library(piece, &[distribution.borrowed(Mutability::Shared), generator])?;
            return self.piece_of_library("endless_draws", &[draw]).map(Some);
        }
        let runtime = self.source.runtime;
        let (member, standard, float) = match &drawn {
            Drawn::Parts(_, parts) => {
                let member = quote!(standard.0.as_ref().expect("the distribution was valid"));
                (member, &parts[0], self.type_of(&parts[1]).unwrap_or(Ty::F64))
            }
            Drawn::Stored(stored) => (
                quote!(#runtime::dense::standard_member(standard)),
                stored,
                self.types().add(Kind::Float(None)),
            ),
        };
        let standard = standard.clone().borrowed(Mutability::Shared);
        let (call, generator) = match is_of_generator {
            true => {
                let generator = self.referent(generator.clone())?.0.borrowed(Mutability::Unique);
                (parse_quote!(generator.#method(#member)), generator)
            }
            false => (parse_quote!(#member.#method(generator)), generator.clone()),
        };
        let z = Val::Ssa(self.native(
            call,
            &[("standard", standard.clone()), ("generator", generator)],
            float,
        )?);
        match drawn {
            Drawn::Parts(family, parts) => {
                let parameters = parts[1..].iter().map(|part| self.read(part.clone()));
                let args = [Ok(z)].into_iter().chain(parameters).collect::<Flow<Vec<_>>>()?;
                self.try_library(Shelf::Draws, &family, &args)
            }
            Drawn::Stored(_) => {
                let ty = self.types().array_of(float, Some(2));
                let parameters = self.dense("Same", "parameters", vec![standard.clone()], ty)?;
                let is_exponentiated = self.dense_constant("is_exponentiated", &[standard], Kind::Bool)?;
                self.piece_of_library("stored_draw", &[z, parameters, is_exponentiated]).map(Some)
            }
        }
    }
}
