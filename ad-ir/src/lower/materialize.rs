//! Turns what exists only while lowering runs into values, and takes an `Option` or a `Result` apart again.

use super::val::{Family, UNIT, Val, Variant};
use super::{Flow, Lowerer, position};
use crate::ir::{Constructor, Kind, Mutability, OpKind, Origin, Query, Read, Step, Syntax, Ty, Value};
use std::rc::Rc;
use syn::parse_quote;

fn case_path(family: Family, holds: bool) -> Rc<syn::Path> {
    Rc::new(match (family, holds) {
        (Family::Option, _) => parse_quote!(::core::option::Option::Some),
        (Family::Result, true) => parse_quote!(::core::result::Result::Ok),
        (Family::Result, false) => parse_quote!(::core::result::Result::Err),
    })
}

impl Lowerer<'_> {
    pub(super) fn construct(&mut self, constructor: Constructor, args: &[Value], kind: Kind) -> Value {
        let ty = self.types().add(kind);
        self.construct_as(constructor, args, ty)
    }

    pub(super) fn construct_as(&mut self, constructor: Constructor, args: &[Value], ty: Ty) -> Value {
        let value = self.b.compute(OpKind::Construct(constructor), args, &[], ty);
        self.b.function.receivers.insert(Origin::Value(value));
        value
    }

    /// `val` as it is at run time.
    pub(super) fn materialize(&mut self, val: Val) -> Flow<Value> {
        match self.read(val)? {
            Val::Ssa(value) => Ok(value),
            Val::Flag(holds) => Ok(self.b.bool(holds)),
            // Nothing can be written through this, so a write that was not followed is a compile error.
            Val::View(view) => self.shared_view(&view).and_then(|view| self.materialize(view)),
            Val::Iter(iter) if iter.notes().is_boxed.get() => self.box_items(iter),
            Val::Bundle(bundle) => self.demote_bundle(&bundle),
Val::Tuple(parts) => {
                let parts = parts.into_iter().map(|part| self.materialize(part)).collect::<Flow<Vec<_>>>()?;
                let kind = Kind::Tuple(parts.iter().map(|&part| self.ty(part)).collect());
                Ok(self.construct(Constructor::Tuple, &parts, kind))
            }
            Val::Range(ref range)
                if let (Some(start), Some(end), false) = (&range.start, &range.end, range.inclusive)
                    && (self.is_tainted(start) || self.is_tainted(end))
                    && [start, end].iter().any(|it| matches!(self.kind_of(it), Kind::Float(_))) =>
            {
                let ends = [self.materialize(start.clone())?, self.materialize(end.clone())?];
                let members = [parse_quote!(start), parse_quote!(end)].into();
                let record = Constructor::Record(Rc::new(parse_quote!(::core::ops::Range)), members, Syntax::Braces);
                Ok(self.construct(record, &ends, Kind::Owned))
            }
            Val::Variant(variant) => {
                let built =
                    self.branch(variant.tag.clone(), &mut |this, holds| this.build_case(&variant, holds))?;
                self.materialize(built)
            }
            closure @ Val::Closure(_) if self.is_tainted(&closure) => match self.stored_if_callable(closure)? {
                Val::Ssa(stored) => Ok(stored),
                _ => self.refuse("the derivative needs the types of this closure's parameters; state them"),
            },
            Val::Ref(target, Mutability::Shared) => {
                let target = self.resolve((*target).clone())?;
                let borrowed = self.on_each(target, &mut |this, val| {
                    let place = this.borrowable(val).and_then(|val| this.in_memory(val))?;
this.read_as(Val::Place(place), Read::Borrow)
                })?;
                self.materialize(borrowed)
            }
            val if self.is_tainted(&val) => self.refuse(match val {
                Val::Ref(..) => {
                    "a `&mut` to differentiated values cannot be kept in a collection or an enum, or be given to a \
                     function that is not inlined inside another value; keep an index in its place"
                }
                Val::Iter(_) => {
                    "the derivative cannot follow this iterator out of the function, or into a \
                     variable that changes; `collect` it into a `Vec`"
                }
                _ => {
                    "this holds differentiated values, and cannot be stored, returned or \
                     chosen at run time; call it where it is made"
                }
            }),
            val => self.constant_value(val),
        }
    }

    fn build_case(&mut self, variant: &Variant, holds: bool) -> Flow<Val> {
        let Some(payload) = variant.payloads[usize::from(!holds)].clone() else { return self.impossible() };
        let other = self.types().unknown();
        let family = variant.family.unwrap_or(Family::Option);
        if (family, holds) == (Family::Option, false) {
            let ty = self.types().add(Kind::Option(other));
            return self.native(parse_quote!(::core::option::Option::None), &[], ty).map(Val::Ssa);
        }
        let payload = self.materialize(payload)?;
        let ty = self.ty(payload);
        let kind = match (family, holds) {
            (Family::Option, _) => Kind::Option(ty),
            (Family::Result, true) => Kind::Result(ty, other),
            (Family::Result, false) => Kind::Result(other, ty),
        };
        let record = Constructor::Record(case_path(family, holds), [position(0)].into(), Syntax::Parentheses);
        Ok(Val::Ssa(self.construct(record, &[payload], kind)))
    }

    /// `val` taken apart as an `Option` or a `Result`, of the family `hint` if its type does not say.
    pub(super) fn as_variant(&mut self, val: Val, hint: Option<Family>) -> Flow<Rc<Variant>> {
        let place = match self.resolve(val)? {
            Val::Variant(variant) => return Ok(variant),
            val => self.in_memory(val)?,
        };
        let (family, value, error) = match self.kind(place.ty) {
            Kind::Option(value) => (Some(Family::Option), value, value),
            Kind::Result(value, error) => (Some(Family::Result), value, error),
            _ => (hint, self.types().unknown(), self.types().unknown()),
        };
        let tag = Val::Ssa(self.b.compute(OpKind::Query(Query::HasPayload), &[], &[&place], Ty::BOOL));
        let failure = match family {
            Some(Family::Result) => {
                Val::Place(place.then(Step::Variant(case_path(Family::Result, false), position(0)), error))
            }
            _ => UNIT,
        };
        let payloads = [Some(Val::Place(place.then(Step::Payload, value))), Some(failure)];
        Ok(Rc::new(Variant { family, tag, payloads }))
    }
}
