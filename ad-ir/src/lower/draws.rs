//! Samples from rand_distr's distributions, as functions of their parameters.
//!
//! A distribution whose parameters are differentiated exists only here. It is a tuple of the standard member of
//! its family and of those parameters, and is known by the type of that member.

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
        let numbers = ["0.0", "1.0"][2 - parameters.len()..].iter();
        let numbers = numbers.map(|&digits| Val::Ssa(self.b.constant(Const::Number(digits.into()), float)));
        let standard: Vec<_> = numbers.chain(shapes.iter().cloned()).collect();
        // The logarithm of a standard `LogNormal` draw has lost bits of its `z`.
        let of_standard =
            if family == "LogNormal" { parse_quote!(::rand_distr::Normal::new) } else { constructor.clone() };
        let ty = self.types().add(Kind::Owned);
        self.distributions.0.push((ty, family));
        let runtime = self.source.runtime;
        let standard = self.call_constructor(
            &of_standard,
            &standard,
            &|made| quote!(#runtime::StandardMember(#made.ok())),
            ty,
        )?;
        let ty = self.types().unknown();
        let verdict = self.call_constructor(&constructor, &args, &|made| quote!(#made.map(|_| ())), ty)?;
        let verdict = self.as_variant(verdict, Some(Family::Result))?;
        let made = Val::Tuple([&[standard], parameters].concat());
        let payloads = [Some(self.pin("distribution", made, false)?), verdict.payloads[1].clone()];
        Ok(Some(Val::Variant(Rc::new(Variant { payloads, ..(*verdict).clone() }))))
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

    /// `distribution.sample(generator)` or `generator.sample(distribution)`.
    pub(super) fn sample(&mut self, method: &Ident, receiver: &Val, args: &[Val]) -> Flow<Option<Val>> {
        let ([other], true) = (args, method == "sample" && !self.distributions.0.is_empty()) else {
            return Ok(None);
        };
        let member = quote!(standard.0.as_ref().expect("the distribution was valid"));
        let (call, generator, (family, mut parts)) =
            if let Some(found) = self.parts_of_distribution(receiver)? {
                (parse_quote!(#member.#method(generator)), other.clone(), found)
            } else if let Some(found) = self.parts_of_distribution(other)? {
                let generator = self.referent(receiver.clone())?.0.borrowed(Mutability::Unique);
                (parse_quote!(generator.#method(#member)), generator, found)
            } else {
                return Ok(None);
            };
        for part in &mut parts[1..] {
            *part = self.read(part.clone())?;
        }
        let float = self.type_of(&parts[1]).unwrap_or(Ty::F64);
        let given = [("standard", parts[0].clone().borrowed(Mutability::Shared)), ("generator", generator)];
        parts[0] = Val::Ssa(self.native(call, &given, float)?);
        self.try_library(Shelf::Draws, &family, &parts)
    }
}
