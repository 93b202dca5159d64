//! The primitives that the library is written in.

use super::val::{Env, Family, Recipe, UNIT, Val, Variant};
use super::{Flow, Lowerer, Stop};
use crate::ir::{Binary, Constructor, Kind, Mutability, OpKind, Origin, Read, Ty};
use crate::library::{self, Shelf};
use quote::ToTokens;
use std::collections::hash_map::Entry;
use std::rc::Rc;
use syn::parse_quote;

impl Lowerer<'_> {
    /// Runs the library's `name`, if it has one that takes `args`.
    pub(super) fn try_library(&mut self, shelf: Shelf, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        let Some(&library::Definition { parameters, body, .. }) = library::find(shelf, name, args.len())
        else {
            return Ok(None);
        };
        let body = match self.parsed.entry(body) {
            Entry::Occupied(parsed) => parsed.get().clone(),
            Entry::Vacant(room) => room.insert(Rc::new(syn::parse_str(body).map_err(Stop::Refused)?)).clone(),
        };
        self.within(Env::library(), |this| {
            let mut pinned = Vec::new();
            for (parameter, arg) in parameters.iter().zip(args) {
                let val = this.pin(parameter, arg.clone(), false)?;
                pinned.push(val.clone());
                this.env.bind(parameter, val);
            }
            let result = this.function_body(None, |this| this.block(&body, None))?;
            if let Val::Iter(iter) = &result {
                iter.notes().recipe.get_or_init(|| Recipe { shelf, name: name.into(), args: pinned });
            }
            Ok(Some(result))
        })
    }

    pub(super) fn part_of_library(&mut self, name: &str, args: &[Val]) -> Flow<Val> {
        Ok(self.try_library(Shelf::Part, name, args)?.expect("the library has the parts that lowering names"))
    }

    pub(super) fn piece_of_library(&mut self, name: &str, args: &[Val]) -> Flow<Val> {
        Ok(self
            .try_library(Shelf::Piece, name, args)?
            .expect("the library has the pieces that lowering names"))
    }

    /// `rt::name(args)`, which gives a constant.
    pub(super) fn runtime_call(&mut self, name: &str, args: &[Val], kind: Kind) -> Flow<Val> {
        let names = ["a", "b", "c"];
        let given: Vec<_> = names.into_iter().zip(args.iter().cloned()).collect();
        let operands = given.iter().map(|(name, _)| quote::format_ident!("{name}"));
        let runtime = self.source.runtime;
        let name = quote::format_ident!("{name}");
        let ty = self.types().add(kind);
        self.native(parse_quote!(#runtime::#name(#(#operands),*)), &given, ty).map(Val::Ssa)
    }

    /// A unique reference to a new variable that holds `val`.
    pub(super) fn owned(&mut self, val: Val, written: Option<&syn::Type>) -> Flow<Val> {
        Ok(Val::Place(self.variable("state", val, true, written)?).borrowed(Mutability::Unique))
    }

    pub(super) fn intrinsic(&mut self, name: &str, call: &syn::ExprCall) -> Flow<Val> {
        if name == "refuse" {
            return self.refuse(call.args.to_token_stream().to_string().trim_matches('"'));
        }
        // What is only looked at must not be moved.
        let mut args = Vec::new();
        for arg in &call.args {
            args.push(if name.starts_with("is_") { self.expr(arg, None)? } else { self.value(arg)? });
        }
        let families = [
            Self::on_sequence,
            Self::on_iterator,
            Self::on_markers,
            Self::on_chunks,
            Self::on_borrows,
            Self::on_borrow_lists,
            Self::on_tuples,
            Self::on_arrays,
            Self::on_own_iterator,
            Self::on_maps,
        ];
        for family in families {
            if let Some(val) = family(self, name, &args)? {
                return Ok(val);
            }
        }
        Ok(match (name, &args[..]) {
            ("index", [val]) => Val::Ssa(self.scalar(val.clone(), Ty::USIZE)?),
            ("number", [val, Val::Ssa(like), doubt @ ..]) => {
                let may_be_object = matches!(doubt, [Val::Flag(true)]);
                let ty = self.ty(*like);
                let (item, _) = self.referent(val.clone())?;
                // The sum is then made again, from a zero of that type.
                if self.small_of(&item).is_some() && self.kind(ty) == Kind::Owned {
                    let found = self.type_as_value(&item);
                    self.types().unify(ty, found);
                }
                if matches!(val, Val::Variant(_))
                    || self.small_of(&item).is_some()
                    || matches!(self.kind_of(&item), Kind::Named(_))
                    || may_be_object && self.known_scalar(val)?.is_none()
                {
                    return self.refuse(
                        "`sum` and `product` are differentiated over numbers only; use `fold` or `try_fold`",
                    );
                }
                if self.known_scalar(val)?.is_none() {
                    self.types().presume(ty, Kind::Float(None));
                }
                Val::Ssa(self.scalar(val.clone(), ty)?)
            }
            ("frozen", [val]) => {
                let ty = self.type_of(val).unwrap_or(Ty::F64);
                let runtime = self.source.runtime;
                Val::Ssa(self.native(
                    parse_quote!(#runtime::stop_gradient(it)),
                    &[("it", val.clone())],
                    ty,
                )?)
            }
            ("cylinder", _) if self.enclosing.is_derivative => {
                return self.refuse(
                    "a Bessel function has no more than two derivatives, so it cannot be inside a derivative \
                     that is differentiated again; use `hessian`",
                );
            }
            ("cylinder", _) => self.part_of_library(name, &args)?,
            ("owned", [val]) => self.owned(val.clone(), None)?,
            ("duplicate", [val]) => {
                let target = self.dereference(val.clone())?;
                let target = self.with_own_state(&target)?;
                self.read_as(target, Read::Duplicate)?
            }
            ("ordering", [a, b, Val::Flag(is_total)]) => self.ordering([a, b], *is_total)?,
            ("exceeds", [a, b]) => self.exceeds(a.clone(), b.clone())?,
            ("copied", [Val::Ref(target, _)]) => self.read_as((**target).clone(), Read::Duplicate)?,
            ("copied", [val]) => val.clone(),
            ("swap", [a, b]) => self.swap(a.clone(), b.clone())?,
            ("is_result", [Val::Variant(variant)]) => Val::Flag(variant.family == Some(Family::Result)),
            ("option", [val]) => Val::Variant(self.as_variant(val.clone(), Some(Family::Option))?),
            ("option", [val, Val::Variant(like)]) => Val::Variant(self.as_variant(val.clone(), like.family)?),
            ("success", [val, like @ ..]) => {
                let family = if let [Val::Variant(like)] = like { like.family } else { None };
                Val::Variant(Rc::new(Variant {
                    family,
                    tag: Val::Flag(true),
                    payloads: [Some(val.clone()), None],
                }))
            }
            ("failure", [Val::Variant(variant)])
                if variant.family.is_none()
                    && let Some(failure) = self.failure_of_unknown(variant)? =>
            {
                failure
            }
            // Beside such a failure, a success has to be a value at run time too.
            ("like_failure", [val, Val::Variant(like)]) if like.family.is_none() => {
                Val::Ssa(self.materialize(val.clone())?)
            }
            ("like_failure", [val, _]) => val.clone(),
            ("failure", [Val::Variant(variant)]) => {
                let Some(error) = variant.payloads[1].clone() else { return self.impossible() };
                Val::variant(variant.family.unwrap_or(Family::Option), false, error)
            }
            ("recover", [Val::Variant(variant), recovery]) => {
                match (variant.family, variant.payloads[1].clone()) {
                    (_, None) => return self.impossible(),
                    (Some(Family::Result), Some(error)) => self.apply(recovery.clone(), vec![error])?,
                    _ => self.apply(recovery.clone(), Vec::new())?,
                }
            }
            ("unwrap_failure", [Val::Variant(variant), text @ ..]) => self.fail(variant, text.first())?,
            _ if let Some(val) = self.try_library(Shelf::Piece, name, &args)? => val,
            _ => {
                return self.refuse(format!(
                    "`#[autodiff]` cannot follow this use of the standard library (`{name}`)"
                ));
            }
        })
    }

    /// The failure in a value that may be an `Option` or a `Result`, with whatever payload type rustc infers.
    pub(super) fn failure_of_unknown(&mut self, variant: &Variant) -> Flow<Option<Val>> {
        let Some(Val::Place(mut whole)) = variant.payloads[0].clone() else { return Ok(None) };
        whole.path.pop();
        whole.ty = self.types().unknown();
        let whole = self.materialize(Val::Place(whole))?;
        Ok(Some(Val::Ssa(self.construct(Constructor::Failure, &[whole], Kind::Owned))))
    }

    /// Panics as `unwrap` or `expect` does.
    fn fail(&mut self, variant: &Variant, text: Option<&Val>) -> Flow<Val> {
        let mut given = vec![];
        let failed = match (variant.family, variant.payloads[1].clone(), variant.payloads[0].clone()) {
            (Some(Family::Result), Some(error), _) => {
                given.push(("error", error.borrowed(Mutability::Shared)));
                quote::quote!(::core::result::Result::<(), _>::Err(error))
            }
            (None, _, Some(Val::Place(mut whole))) => {
                whole.path.pop();
                given.push(("whole", Val::Place(whole).borrowed(Mutability::Shared)));
                quote::quote!(whole.as_ref())
            }
            _ => quote::quote!(::core::option::Option::<()>::None),
        };
        given.extend(text.map(|text| ("text", text.clone())));
        let expr = if text.is_some() {
            parse_quote!({ #failed.expect(text); })
        } else {
            parse_quote!({ #failed.unwrap(); })
        };
        let ty = self.types().unknown();
        self.native(expr, &given, ty).map(|_| UNIT)
    }

    /// Whether `Ord::cmp` finds `*a` greater than `*b`. A type may give `>` another meaning.
    fn exceeds(&mut self, a: Val, b: Val) -> Flow<Val> {
        if let (Some(a), Some(b)) = (self.known_scalar(&a)?, self.known_scalar(&b)?) {
            return self.operate(Binary::Gt, Val::Ssa(a), Val::Ssa(b));
        }
        let comparison = parse_quote!(::core::cmp::Ord::cmp(a, b).is_gt());
        self.native(comparison, &[("a", a), ("b", b)], Ty::BOOL).map(Val::Ssa)
    }

    /// What `partial_cmp` gives, or `cmp` in a `Some`.
    fn ordering(&mut self, operands: [&Val; 2], is_total: bool) -> Flow<Val> {
        let known =
            [self.known_scalar(operands[0])?, self.known_scalar(operands[1])?].into_iter().flatten().next();
        let mut given = Vec::new();
        for (name, operand) in ["a", "b"].into_iter().zip(operands) {
            let operand = match known {
                Some(number) => Val::Ssa(self.scalar(operand.clone(), self.ty(number))?),
                None => self.referent(operand.clone())?.0,
            };
            given.push((name, operand.borrowed(Mutability::Shared)));
        }
        let comparison = match is_total {
            true => parse_quote!(::core::option::Option::Some(::core::cmp::Ord::cmp(a, b))),
            false => parse_quote!(::core::cmp::PartialOrd::partial_cmp(a, b)),
        };
        let ty = self.types().unknown();
        self.native(comparison, &given, ty).map(Val::Ssa)
    }

    fn swap(&mut self, a: Val, b: Val) -> Flow<Val> {
        let a = self.dereference(a)?;
        let b = self.dereference(b)?;
        if self.cursor(&a).is_some() && self.cursor(&b).is_some() {
            return self.exchange(a, b);
        }
        let a = self.resolve(a)?;
        let b = self.resolve(b)?;
        let (Val::Place(p), Val::Place(q)) = (&a, &b) else { return self.exchange(a, b) };
        self.types().unify(p.ty, q.ty);
        if self.is_scalar(p.ty) || self.is_array_window(p) || self.is_array_window(q) {
            return self.exchange(a, b);
        }
        for (to, from) in [(p, &b), (q, &a)] {
            if self.is_tainted(from) {
                self.b.function.receivers.insert(Origin::Var(to.root));
                self.taint(to)?;
            }
        }
        self.b.effect(OpKind::Swap, &[], &[p, q]);
        Ok(UNIT)
    }

    fn exchange(&mut self, a: Val, b: Val) -> Flow<Val> {
        let first = self.read_as(a.clone(), Read::Duplicate)?;
        let second = self.read_as(b.clone(), Read::Duplicate)?;
        self.assign(a, second)?;
        self.assign(b, first).map(|()| UNIT)
    }
}
