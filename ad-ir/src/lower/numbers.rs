//! The methods and conversions of values that are known to be numbers.

use super::method::operator;
use super::val::{Family, Val};
use super::{Flow, Lowerer};
use crate::ir::{FloatFn, IntFn, Kind, Predicate, Prim, Ty, Value};

impl Lowerer<'_> {
    pub(super) fn scalar_method(&mut self, name: &str, value: Value, args: &[Val]) -> Flow<Option<Val>> {
        let ty = self.ty(value);
        let prim = |this: &mut Self, prim: Prim, args: &[Value], ty| Val::Ssa(this.b.prim(prim, args, ty));

        Ok(Some(match (self.kind(ty), name, args) {
            (_, "clone" | "to_owned", []) => Val::Ssa(value),
            (_, "into", []) => self.widen(Val::Ssa(value), Kind::Owned)?,
            (Kind::Bool, "then" | "then_some", [_]) => {
                self.part_of_library(name, &[Val::Ssa(value), args[0].clone()])?
            }
            (_, _, [right]) if let Some(op) = operator(name) => {
                self.operate(op, Val::Ssa(value), right.clone())?
            }
            (Kind::Float(_), "to_f32", []) => self.refloat(value, Kind::F32),
            (Kind::Float(_), "to_f64", []) => self.refloat(value, Kind::F64),
            (Kind::Float(_), "sin_cos", []) => Val::Tuple(
                [FloatFn::Sin, FloatFn::Cos].map(|part| prim(self, Prim::Float(part), &[value], ty)).into(),
            ),
            (Kind::Float(_), _, []) if let Some(predicate) = Predicate::named(name) => {
                prim(self, Prim::Test(predicate), &[value], Ty::BOOL)
            }
            (Kind::Float(_), ..)
                if let Some(rule) =
                    FloatFn::method(name).filter(|rule| rule.operands().len() == args.len() + 1) =>
            {
                let mut operands = vec![value];
                for (at, arg) in args.iter().enumerate() {
                    let ty =
                        if rule.operands()[at + 1].is_integer { self.types().add(Kind::I32) } else { ty };
                    operands.push(self.scalar(arg.clone(), ty)?);
                }
                let result = prim(self, Prim::Float(rule), &operands, ty);
                self.b.last().traps = rule == FloatFn::Clamp;
                result
            }
            (Kind::Float(_), "to_bits", []) if self.is_tainted(&Val::Ssa(value)) => self.bits_of(value)?,
            (Kind::Float(_), ..)
                if name.starts_with("to_") && name.ends_with('s') && self.is_tainted(&Val::Ssa(value)) =>
            {
                return self.refuse(format!(
                    "the derivative would be lost in `{name}`; call it on \
                     `stop_gradient(..)` if that is meant"
                ));
            }
            (Kind::Int(_), ..)
                if let Some(function) = IntFn::named(name)
                    && function.arity() == args.len() + 1 =>
            {
                let mut operands = vec![value];
                for arg in args {
                    operands.push(self.scalar(arg.clone(), ty)?);
                }
                let result = prim(self, Prim::Int(function), &operands, ty);
                self.b.last().traps = function.may_panic();
                result
            }
            _ => return Ok(None),
        }))
    }

    /// The bits of a differentiated float, of which `analysis::bits` lets only the sign and the exponent be
    /// used.
    fn bits_of(&mut self, value: Value) -> Flow<Val> {
        let runtime = self.source.runtime;
        let ty = self.types().add(Kind::Int(None));
        let bits = syn::parse_quote!(#runtime::FloatBits::bits(float));
        let bits = self.native(bits, &[("float", Val::Ssa(value))], ty)?;
        self.b.function.bits.insert(bits);
        Ok(Val::Ssa(bits))
    }

    /// A conversion between floats by `num_traits`, which gives an `Option` but cannot fail.
    pub(super) fn refloat(&mut self, value: Value, to: Kind) -> Val {
        let ty = self.types().add(to);
        Val::variant(Family::Option, true, Val::Ssa(self.b.prim(Prim::Refloat, &[value], ty)))
    }

    /// `From` or `Into`, which generated code allows only between primitives.
    pub(super) fn widen(&mut self, val: Val, to: Kind) -> Flow<Val> {
        let value = self.materialize(val)?;
        let ty = self.types().add(to);
        // Between primitives it loses nothing, and so is the cast.
        let is_primitive = |ty| matches!(self.kind(ty), Kind::F32 | Kind::F64 | Kind::Int(Some(_)));
        let name = self
            .b
            .function
            .types
            .scalar_name(ty)
            .filter(|_| is_primitive(ty) && is_primitive(self.ty(value)));
        Ok(Val::Ssa(self.b.prim(name.map_or(Prim::Widen, Prim::Cast), &[value], ty)))
    }
}
