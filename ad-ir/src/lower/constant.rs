//! Keeps code that no differentiated value reaches as the user's own tokens.

use super::val::{Env, Val};
use super::{Flow, Lowerer, shared};
use crate::ir::{Access, Capture, Effect, Kind, Mutability, Op, OpKind, Opaque, Operand, Read, Ty, Value};
use crate::names::{DIVERGING_MACROS, Usage, each_free};
use crate::syntax::ids::without_ids;
use crate::syntax::{is_statable, last_name, mentions, owner_and_name, plain};
use std::rc::Rc;
use syn::{Expr, parse_quote};

/// Stands for what `write!` writes to.
pub(super) const SINK: &str = "__sink";

/// What opaque code may do to the variables that it names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Licence {
    Anything,
    /// It reads differentiated values, so it must not write anywhere.
    Reading,
}

/// The variables of `env` that `expr` names, each with its strongest use.
pub(super) fn free_variables(expr: &Expr, env: &Env) -> (Vec<(String, Val, Usage)>, crate::names::Reach) {
    let mut found: Vec<(String, Val, Usage)> = Vec::new();
    let reach = each_free(&mut expr.clone(), &mut |name, usage| {
        let name = name.to_string();
        match found.iter_mut().find(|(known, ..)| *known == name) {
            Some((.., strongest)) => *strongest = usage.max(*strongest),
            None => found.extend(env.get(&name).map(|val| (name, val.clone(), usage))),
        }
        None
    });
    (found, reach)
}

pub(super) fn diverges(expr: &Expr) -> bool {
    let is_panic = |call: &syn::Macro| DIVERGING_MACROS.contains(&&*last_name(&call.path));
    match plain(expr) {
        Expr::Macro(call) => is_panic(&call.mac),
        Expr::Block(block) => match block.block.stmts.last() {
            Some(syn::Stmt::Macro(call)) => is_panic(&call.mac),
            Some(syn::Stmt::Expr(last, _)) => diverges(last),
            _ => false,
        },
        _ => false,
    }
}

impl Lowerer<'_> {
    pub(super) fn is_constant(&self, expr: &Expr) -> bool {
        self.is_constant_in(expr, &self.env)
    }

    pub(super) fn is_constant_in(&self, expr: &Expr, env: &Env) -> bool {
        let (free, reach) = free_variables(expr, env);
        let is_lending = env.frame.as_ref().is_some_and(|frame| frame.instance.lends);
        let is_usable = |(_, val, usage): &(String, Val, Usage)| match (val, usage) {
            (Val::Cell(_), Usage::Written) => false,
            (Val::Cell(cell), _) if !self.cells.is_assigned(*cell) => false,
            (Val::Ref(target, Mutability::Unique), _)
                if !matches!(**target, Val::Place(_) | Val::Closure(_)) =>
            {
                false
            }
            (Val::Ref(target, _), _) if matches!(**target, Val::Virtual(_)) => false,
            // The caller may write derivatives through what is borrowed from it.
            (Val::Ref(target, Mutability::Unique), _)
                if is_lending
                    && self.type_of(target).is_some_and(|ty| self.b.function.types.may_hold_floats(ty)) =>
            {
                false
            }
            (Val::Tuple(_) | Val::Variant(_), _) if holds_unique_borrow(val) => false,
            (Val::Cell(cell), _) if self.cells[*cell].may_lend => false,
            // Only a parameter that may hold a `&mut` is bound to a `None` with no type.
            (Val::Variant(variant), _) if env.frame.is_some() && variant.payloads[0].is_none() => false,
            (_, Usage::Measured) if self.is_sequence(val) => true,
            _ => !self.is_tainted(val),
        };
        !env.in_library && !reach.exits && free.iter().all(is_usable) && !self.stores_callable(expr, env)
    }

    pub(super) fn is_sequence(&self, val: &Val) -> bool {
        match val {
            Val::Ref(target, _) => self.is_sequence(target),
            _ => matches!(self.kind_of(val), Kind::Sequence(..)),
        }
    }

    fn is_list_of_numbers(&self, val: &Val) -> bool {
        match val {
            Val::Ref(target, _) => self.is_list_of_numbers(target),
            _ => matches!(self.kind_of(val), Kind::Sequence(_, item) if self.is_scalar(item)),
        }
    }

    /// Runs `expr` as it is written.
    pub(super) fn opaque(
        &mut self,
        expr: &Expr,
        written: Option<&syn::Type>,
        licence: Licence,
    ) -> Flow<Value> {
        let named = self.with_fields_named(expr)?;
        let expr = named.as_ref().unwrap_or(expr);
        self.keep_private(expr)?;
        let (free, reach) = free_variables(expr, &self.env);
        let mut op = Op::new(OpKind::Seed, self.b.span);
        let mut captures = Vec::new();
        for (name, val, usage) in free {
            let may_write = (licence == Licence::Anything || name == SINK) && !self.is_tainted(&val);
            let (source, access) = self.capture(&mut op, val, usage, may_write)?;
            captures.push(Capture { name: name.into(), source, access });
        }
        let written = written.filter(|ty| is_statable(ty));
        let ty = match written {
            Some(written) => self.infer().written(written),
            None => self.evident_type(expr),
        };
        let result = self.b.function.new_value(ty);
        self.b.function.values[result].tainted = false;
        let opaque = Opaque {
            expr: without_ids(expr),
            annotation: shared(written),
            captures,
            may_hide_exit: reach.has_unknown_macro,
            effect: self.effect_of(expr),
        };
        self.b.push(Op { kind: OpKind::Opaque(Rc::new(opaque)), results: vec![result], ..op });
        Ok(result)
    }

    fn effect_of(&self, expr: &Expr) -> Effect {
        let is_name = |expr: &Expr| matches!(plain(expr), Expr::Path(_) | Expr::Lit(_));
        let is_harmless = match plain(expr) {
            _ if diverges(expr) => return Effect::Diverges,
            Expr::Closure(_) => true,
            Expr::Reference(borrow) => is_name(&borrow.expr),
            Expr::Range(range) => range.start.iter().chain(&range.end).all(|bound| is_name(bound)),
            Expr::MethodCall(call) => call.method == "is" && self.env.in_library,
            Expr::Call(call) if let Expr::Path(function) = plain(&call.func) => {
                let (owner, name) = owner_and_name(&function.path);
                let runs_users_code = ["foreign", "next", "items_left", "iterator_has", "swaps"]
                    .contains(&&*name)
                    || name.starts_with("swaps_by")
                    || name.starts_with("selecting_swaps");
                let is_ours = mentions(function, |word| word == "__runtime") && !runs_users_code;
                is_ours
                    || (name == "stop_gradient"
                        || owner.as_deref() == Some("Vec") && ["new", "with_capacity"].contains(&&*name))
                        && call.args.iter().all(is_name)
            }
            other => is_name(other),
        };
        if is_harmless { Effect::Harmless } else { Effect::Unknown }
    }

    fn capture(&mut self, op: &mut Op, val: Val, usage: Usage, may_write: bool) -> Flow<(Operand, Access)> {
        let only_looks = usage == Usage::Measured || usage == Usage::Viewed && self.is_list_of_numbers(&val);
        let (place, access) = match self.resolve(val)? {
            Val::Place(place)
                if usage == Usage::Written
                    || !self.is_scalar(place.ty)
                    || usage == Usage::Receiver && may_write && self.b.function.vars[place.root].mutable =>
            {
                let is_own = may_write && !only_looks;
                (place, if is_own { Access::Own } else { Access::Look })
            }
            Val::Ref(target, mutability) => {
                let target = self.resolve((*target).clone())?;
                let mutability = if may_write && !only_looks { mutability } else { Mutability::Shared };
                match target {
                    Val::Either(..) => {
                        let borrowed = target.borrowed(mutability);
                        (self.variable("chosen", borrowed, false, None)?, Access::Own)
                    }
                    target if mutability == Mutability::Shared => {
                        let target = self.borrowable(target)?;
                        (self.in_memory(target)?, Access::Borrow(mutability))
                    }
                    target => (self.in_memory(target)?, Access::Borrow(mutability)),
                }
            }
            val @ Val::Closure(_) => (self.in_memory(val)?, Access::Own),
            val => {
                let val = if may_write { val } else { self.read_as(val, Read::Duplicate)? };
                op.args.push(self.materialize(val)?);
                return Ok((Operand::Value(op.args.len() - 1), Access::Own));
            }
        };
        op.places.push(place);
        Ok((Operand::Place(op.places.len() - 1), access))
    }

    /// Runs the compiler's own `expr`, whose free variables are `given`. The result is a constant.
    pub(super) fn native(&mut self, expr: Expr, given: &[(&str, Val)], ty: Ty) -> Flow<Value> {
        let mut env = Env::library();
        given.iter().for_each(|(name, val)| env.bind(name, val.clone()));
        let value = self.within(env, |this| this.opaque(&expr, None, Licence::Anything))?;
        self.b.function.values[value].ty = ty;
        Ok(value)
    }

    /// A constant closure, range, function or `&mut`, as it is at run time.
    pub(super) fn constant_value(&mut self, val: Val) -> Flow<Value> {
        let ty = self.types().unknown();
        match val {
            // What it moved is in its environment already, where it keeps its state between uses.
            Val::Closure(closure) => self.within(closure.env.clone(), |this| {
                let borrowing = syn::ExprClosure { capture: None, ..closure.syntax.clone() };
                this.opaque(&Expr::Closure(borrowing), None, Licence::Anything)
            }),
            Val::Function(path) => self.native(Expr::Path((*path).clone()), &[], ty),
            Val::Range(range) => {
                let start = range.start.as_ref().map(|_| quote::quote!(start));
                let end = range.end.as_ref().map(|_| quote::quote!(end));
                let expr =
                    if range.inclusive { parse_quote!(#start..=#end) } else { parse_quote!(#start..#end) };
                let given = [("start", &range.start), ("end", &range.end)];
                let given: Vec<_> =
                    given.into_iter().filter_map(|(name, val)| Some((name, val.clone()?))).collect();
                self.native(expr, &given, ty)
            }
            val @ Val::Ref(..) => self.native(parse_quote!(borrowed), &[("borrowed", val)], ty),
            _ => self.refuse("this cannot be used as a value where derivatives are taken"),
        }
    }
}

fn holds_unique_borrow(val: &Val) -> bool {
    match val {
        Val::Tuple(parts) => parts.iter().any(holds_unique_borrow),
        Val::Variant(variant) => variant
            .payloads
            .iter()
            .flatten()
            .any(|val| holds_unique_borrow(val) || matches!(val, Val::Cell(_))),
        _ => matches!(val, Val::Ref(_, Mutability::Unique)),
    }
}
