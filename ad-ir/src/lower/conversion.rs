//! `From`, `TryFrom` and the casts of `num_traits`, however they are spelled.
//!
//! Each becomes a call whose rule rustc chooses by the two types. `transform::elaborate` makes arithmetic of
//! those that turn out to be between numbers.

use super::inference::primitive;
use super::method::MethodName;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::guesses::Meaning;
use crate::ir::{Callee, Container, Conversion, FloatType, Kind, Mutability};
use crate::syntax::{owner_and_name, single_name, type_arguments};
use quote::quote;
use syn::{ExprPath, Type, parse_quote};

impl Lowerer<'_> {
    /// `receiver.into()` or `receiver.try_into()`, unless the method is another.
    pub(super) fn conversion_method(&mut self, method: MethodName, receiver: &Val) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let way = match name {
            "into" => Conversion::From,
            "try_into" => Conversion::TryFrom,
            _ => return Ok(None),
        };
        let kind = self.kind_of(receiver);
        let is_own =
            matches!(&kind, Kind::Named(Some(owner)) if self.source.scope.has_function(Some(owner), name));
        if is_own || !self.is_tainted(receiver) {
            return Ok(None);
        }
        let source = match (self.known_scalar(receiver)?, receiver, kind) {
            (Some(number), ..) => Val::Ssa(number),
            (_, Val::Place(_), Kind::Sequence(Container::Slice, _)) => {
                receiver.clone().borrowed(Mutability::Shared)
            }
            _ => {
                self.guess_method(method, Meaning::Conversion(way), Vec::new());
                self.read(receiver.clone())?
            }
        };
        self.convert(way, source, None).map(Some)
    }

    /// `path(source)`, if that is a conversion whose rule its path alone does not lead to.
    pub(super) fn conversion_function(&mut self, path: &ExprPath, source: &Val) -> Flow<Option<Val>> {
        let (owner, name) = owner_and_name(&path.path);
        let Some(owner) = owner.as_deref() else { return Ok(None) };
        let Some((way, target)) = self.conversion_named(path, owner, &name) else { return Ok(None) };
        let runtime = self.source.runtime;
        let known = match (way, &*name) {
            (_, "into") => quote!(::core::convert::Into::into),
            (_, "try_into") => quote!(::core::convert::TryInto::try_into),
            (_, "cast") => quote!(#runtime::via::cast),
            (Conversion::From, _) => quote!(::core::convert::From::from),
            (Conversion::TryFrom, _) => quote!(::core::convert::TryFrom::try_from),
            (Conversion::NumCast, _) => quote!(#runtime::via::NumCasting::from),
            (Conversion::FromF32, _) => quote!(#runtime::via::FromPrimitive::from_f32),
            (Conversion::FromF64, _) => quote!(#runtime::via::FromPrimitive::from_f64),
        };
        // A primitive has no `from` of its own, and another trait's would be ambiguous.
        if primitive(owner).is_none() || way != Conversion::From {
            self.guess_function(path, known);
        }
        self.convert(way, source.clone(), target).map(Some)
    }

    /// The conversion that `owner::name` is taken to be, and its target if the path tells that.
    fn conversion_named(
        &mut self,
        path: &ExprPath,
        owner: &str,
        name: &str,
    ) -> Option<(Conversion, Option<Type>)> {
        let by_name = match name {
            "from" | "into" => Conversion::From,
            "try_from" | "try_into" => Conversion::TryFrom,
            "from_f32" => Conversion::FromF32,
            "from_f64" => Conversion::FromF64,
            "cast" => Conversion::NumCast,
            _ => return None,
        };
        let segment = path.path.segments.iter().nth_back(1)?;
        let qualified = path.qself.as_ref().map(|qself| (*qself.ty).clone());
        let argument = match &segment.arguments {
            syn::PathArguments::AngleBracketed(list) => type_arguments(list).next().cloned(),
            _ => None,
        };
        let ident = &segment.ident;
        let bounds = &self.source.signature.bounds;
        let is_parameter = self.source.signature.generics.contains(ident);
        let is_generic = is_parameter || owner == "Self" && self.source.self_ty.is_none();
        let has_twin = bounds.conversions().any(|(_, _, target)| single_name(target) == Some(ident));
        let owner_ty = self.infer().named(owner);
        let is_primitive = !is_generic && self.is_scalar(owner_ty);
        let way = match (owner, name) {
            ("From", "from") | ("TryFrom", "try_from") | ("FromPrimitive", "from_f32" | "from_f64") => {
                return Some((by_name, qualified));
            }
            ("Into", "into") | ("TryInto", "try_into") => return Some((by_name, argument)),
            ("NumCast", "from") => return Some((Conversion::NumCast, qualified)),
            ("num_traits" | "num" | "cast", "cast") => {
                let syn::PathArguments::AngleBracketed(list) = &path.path.segments.last()?.arguments else {
                    return Some((by_name, None));
                };
                return Some((by_name, type_arguments(list).nth(1).cloned()));
            }
            _ if path.path.segments.len() > 2 => return None,
            (_, "from") if is_generic && bounds.has_num_cast(ident) => Conversion::NumCast,
            (_, "from") if is_primitive || has_twin || is_generic && bounds.has(ident, "From") => by_name,
            (_, "from_f32" | "from_f64") if is_generic && bounds.has(ident, "FromPrimitive RealField") => {
                by_name
            }
            _ => return None,
        };
        Some((way, Some(parse_quote!(#segment))))
    }

    fn convert(&mut self, way: Conversion, source: Val, target: Option<Type>) -> Flow<Val> {
        let made = match &target {
            Some(target) => self.infer().written(target),
            None => self.types().unknown(),
        };
        if let Val::Ssa(number) = source
            && self.is_scalar(self.ty(number))
        {
            let is_float = self.b.function.types.is_float(self.ty(number));
            match (way, self.kind(made)) {
                (Conversion::From, Kind::Float(Some(FloatType::Generic(_)))) | (Conversion::TryFrom, _) => {}
                (Conversion::From, kind) if self.is_scalar(made) => return self.widen(source, kind),
                (_, kind @ Kind::Float(_)) if is_float => return Ok(self.refloat(number, kind)),
                _ => {}
            }
        }
        let may_be_error = matches!(self.kind_of(&source), Kind::Unknown | Kind::Owned | Kind::Named(_));
        self.refuse_downcast(may_be_error && self.is_tainted(&source))?;
        let ty = match way {
            Conversion::From => {
                self.types().presume(made, Kind::Owned);
                made
            }
            Conversion::TryFrom => {
                let error = self.types().unknown();
                self.types().add(Kind::Result(made, error))
            }
            Conversion::NumCast | Conversion::FromF32 | Conversion::FromF64 => {
                self.types().add(Kind::Option(made))
            }
        };
        self.call_with_rule(Callee::Conversion(way, target.map(Into::into)), vec![source], ty)
    }
}
