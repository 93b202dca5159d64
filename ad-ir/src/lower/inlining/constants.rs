//! Inlines short functions into constant code too, as the index of a grid or the identity of a matrix. What
//! they give is then arithmetic, which can be recomputed and can run in lanes.

use super::numbers::may_make_numbers;
use crate::lower::expr::Demand;
use crate::lower::method::MethodName;
use crate::lower::small;
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer, Stop};
use crate::syntax::{last_name, plain};
use syn::{Expr, Type};

type Attempt<'a> = fn(&mut Lowerer<'a>, &Expr, Option<&Type>) -> Flow<Option<Val>>;

impl<'a> Lowerer<'a> {
    /// Whether `expr` is a call that its name alone makes worth trying.
    pub(in crate::lower) fn may_be_formula(&self, expr: &Expr) -> bool {
        let Some(sight) = self.source.sight.filter(|_| self.may_inline()) else { return false };
        let is_member = |name: &str| sight.members_named(name).any(|it| sight.is_formula(it));
        match plain(expr) {
            _ if may_make_numbers(expr) => true,
            Expr::Call(call) if let Expr::Path(path) = plain(&call.func) => {
                let name = last_name(&path.path);
                match (path.path.get_ident(), self.source.function(&path.path)) {
                    (Some(_), _) if self.env.get(&name).is_some() => false,
                    (_, Some(function)) => sight.is_formula(function),
                    (_, None) if small::is_short_constructor(&path.path, self.source) => true,
                    (Some(_), None) => false,
                    (None, None) => is_member(&name) || small::may_construct(&path.path, self.source),
                }
            }
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                is_member(&name) || self.inference.has_small_types && small::may_be_method(&name)
            }
            _ => false,
        }
    }

    /// The value of such a call on constants, if it can be lowered in line.
    pub(in crate::lower) fn constant_in_line(
        &mut self,
        expr: &Expr,
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        if !self.may_be_formula(expr) {
            return Ok(None);
        }
        let as_numbers = may_make_numbers(expr).then_some(Self::numbers_in_line as Attempt<'a>);
        for attempt in as_numbers.into_iter().chain([Self::call_in_line as Attempt<'a>]) {
            let mark = self.b.mark();
            match attempt(self, expr, written) {
                Ok(None) | Err(Stop::Refused(_)) => self.b.rewind(mark),
                outcome => return outcome,
            }
        }
        Ok(None)
    }

    fn call_in_line(&mut self, expr: &Expr, written: Option<&Type>) -> Flow<Option<Val>> {
        match expr {
            Expr::Call(call) if let Expr::Path(path) = plain(&call.func) => {
                let args = self.arguments(&call.args)?;
                match self.inline_path(path, &args, written)? {
                    None => self.small_constructor(path, &args, written),
                    inlined => Ok(inlined),
                }
            }
            Expr::MethodCall(call) => {
                let receiver = self.expr(&call.receiver, None).and_then(|it| self.temporary(it))?;
                let (target, through) = self.referent(receiver)?;
                if self.type_of(&target).is_none_or(|ty| self.b.function.types.detail(ty).is_none()) {
                    return Ok(None);
                }
                let args = self.arguments(&call.args)?;
                let method = MethodName::of(call, Demand::Any);
                match self.inline_method(method, (&target, through), &args, written)? {
                    None => self.small_method(method, (&target, through), &args),
                    inlined => Ok(inlined),
                }
            }
            _ => Ok(None),
        }
    }
}
