//! Constant calls that only make numbers: conversions between primitives, and a derived `Default`.

use crate::ir::{Const, Constructor, Kind, Prim, Ty, TypeName, Value};
use crate::lower::inference::primitive;
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer};
use crate::syntax::{owner_and_name, plain};
use syn::{Expr, Type, parse_quote};

/// A longer array stays whole anyway.
const MOST_DEFAULT_ITEMS: usize = 36;

/// The argument and the target of `<f64 as NumCast>::from(argument).unwrap()`, as generic code comes to be written.
fn numeric_cast(call: &syn::ExprMethodCall) -> Option<(&Expr, &Type)> {
    let Expr::Call(cast) = plain(&call.receiver) else { return None };
    let Expr::Path(syn::ExprPath { qself: Some(target), path, .. }) = plain(&cast.func) else { return None };
    let is_cast = owner_and_name(path) == (Some("NumCast".into()), "from".into())
        && path.leading_colon.is_some()
        && call.method == "unwrap";
    cast.args.first().filter(|_| is_cast).map(|argument| (argument, &*target.ty))
}

pub(super) fn may_make_numbers(expr: &Expr) -> bool {
    match plain(expr) {
        Expr::Call(call) if let Expr::Path(path) = plain(&call.func) => match owner_and_name(&path.path) {
            (Some(owner), name) if name == "from" => {
                primitive(&owner).is_some() && path.path.segments.len() == 2
            }
            (owner, name) => owner.is_some() && name == "default" && call.args.is_empty(),
        },
        Expr::MethodCall(call) => {
            call.method == "into" && call.args.is_empty() || numeric_cast(call).is_some()
        }
        _ => false,
    }
}

impl Lowerer<'_> {
    pub(super) fn numbers_in_line(&mut self, expr: &Expr, written: Option<&Type>) -> Flow<Option<Val>> {
        let stated = written.map(|written| self.infer().written(written));
        let (source, target) = match expr {
            Expr::MethodCall(call) if let Some((argument, target)) = numeric_cast(call) => {
                let ty = self.infer().written(target);
                let number = self.number_of(argument)?.filter(|_| self.b.function.types.is_float(ty));
                return Ok(
                    number.map(|it| Val::Ssa(self.b.prim(Prim::Cast(TypeName::written(target)), &[it], ty)))
                );
            }
            Expr::MethodCall(call) => (&*call.receiver, stated),
            Expr::Call(call) if let Expr::Path(path) = plain(&call.func) => {
                let owner = self.owner_type(path);
                let Some(argument) = call.args.first() else {
                    let is_of_trait = owner_and_name(&path.path).0.is_some_and(|it| it == "Default");
                    let zeros = if is_of_trait { stated } else { owner }.and_then(|ty| self.default_of(ty));
                    if zeros.is_some() {
                        self.guess_function(path, parse_quote!(::core::default::Default::default));
                    }
                    return Ok(zeros.map(Val::Ssa));
                };
                (argument, owner)
            }
            _ => return Ok(None),
        };
        let target =
            target.filter(|&ty| self.b.function.types.scalar_name(ty).is_some()).map(|ty| self.kind(ty));
        match (target, self.number_of(source)?) {
            (Some(kind @ (Kind::F32 | Kind::F64 | Kind::Int(_))), Some(number)) => {
                self.widen(Val::Ssa(number), kind).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The value of `expr`, if it is a number whose type is known.
    fn number_of(&mut self, expr: &Expr) -> Flow<Option<Value>> {
        let Val::Ssa(value) = self.value(expr)? else { return Ok(None) };
        let is_number = matches!(self.kind(self.ty(value)), Kind::F32 | Kind::F64 | Kind::Int(Some(_)));
        Ok(is_number.then_some(value))
    }

    fn default_of(&mut self, ty: Ty) -> Option<Value> {
        self.infer().lay_out(ty);
        let (constructor, parts) = match self.kind(ty) {
            Kind::F32 | Kind::F64 => return Some(self.b.constant(Const::Real("0.0".into()), ty)),
            Kind::Int(Some(_)) => return Some(self.b.constant(Const::Number("0".into()), ty)),
            Kind::Bool => return Some(self.b.bool(false)),
            Kind::Sequence(_, item) if self.types().small(ty).is_none() => {
                let length = self.types().length(ty).filter(|it| (1..=MOST_DEFAULT_ITEMS).contains(it))?;
                (Constructor::Array, vec![item; length])
            }
            kind => {
                let record = self.source.sight?.record(self.source.own_type(&kind)?)?;
                let layout = self
                    .types()
                    .layout(ty)
                    .filter(|_| record.has_derived_default && record.private.is_empty())?
                    .clone();
                let constructor =
                    Constructor::Record(layout.path.clone(), record.members.into(), layout.syntax);
                (constructor, layout.fields.iter().map(|field| field.ty).collect())
            }
        };
        let parts = parts.into_iter().map(|part| self.default_of(part)).collect::<Option<Vec<_>>>()?;
        Some(self.construct_as(constructor, &parts, ty))
    }
}
