//! What a stored closure takes with it.

use crate::ir::{Kind, Mutability, Place, Read, Step, Value};
use crate::lower::constant::free_variables;
use crate::lower::val::{Closure, Val};
use crate::lower::{Flow, Lowerer, position};
use crate::names::Usage;
use crate::syntax::visitors::visit::{self, Visit};
use std::rc::Rc;
use syn::Expr;

/// The values that have derivatives, and then those that have none.
#[derive(Default)]
pub(super) struct Captures {
    pub values: [Vec<Value>; 2],
    /// A call may change one.
    pub may_change: bool,
}

/// How the code of a closure finds a name again.
pub(super) enum Captured {
    /// It exists only in lowering, and holds nothing.
    Itself(Val),
    Closure(Rc<Closure>, Vec<(String, Captured)>),
    Borrowed(Box<Captured>, Mutability),
    /// The value at this position of one of the two lists, or what that points to.
    Held {
        list: usize,
        at: usize,
        is_behind: bool,
    },
}

impl Lowerer<'_> {
    /// Takes what `callable` captures into `captures`. It is moved only if `may_move`.
    pub(super) fn capture_all(
        &mut self,
        callable: &Val,
        may_move: bool,
        captures: &mut Captures,
    ) -> Flow<Captured> {
        let closure = match callable {
            Val::Closure(closure) => closure,
            Val::Ref(target, access) => {
                return Ok(Captured::Borrowed(Box::new(self.capture_all(target, false, captures)?), *access));
            }
            Val::Callback(_) => {
                return self.refuse(
                    "the derivative cannot store this closure parameter; take it as a `Box<dyn Fn(..)>`",
                );
            }
            other => return Ok(Captured::Itself(other.clone())),
        };
        let moves = may_move && closure.syntax.capture.is_some();
        let mut names = Vec::new();
        for (name, val, usage) in free_variables(&Expr::Closure(closure.syntax.clone()), &closure.env).0 {
            let val = self.resolve(val)?;
            let captured = match &val {
                _ if val.is_callable() => self.capture_all(&val, moves, captures)?,
                Val::Flag(_) => Captured::Itself(val),
                _ => {
                    // Rust moves only the fields that a closure names.
                    let how = if only_fields(&closure.syntax, &name) { Read::Duplicate } else { Read::Move };
                    self.capture_one(&name, val, usage, moves.then_some(how), captures)?
                }
            };
            names.push((name, captured));
        }
        Ok(Captured::Closure(closure.clone(), names))
    }

    fn capture_one(
        &mut self,
        name: &str,
        val: Val,
        usage: Usage,
        moves: Option<Read>,
        captures: &mut Captures,
    ) -> Flow<Captured> {
        let (target, through) = match &val {
            Val::Ref(target, access) => (self.resolve((**target).clone())?, Some(*access)),
            _ => (val.clone(), None),
        };
        let ty = self.type_of(&target);
        let is_number = ty.is_some_and(|ty| self.is_scalar(ty));
        let is_mutable = match (&target, through) {
            (_, Some(access)) => access == Mutability::Unique,
            (Val::Place(place), None) => self.b.function.vars[place.root].mutable,
            _ => false,
        };
        let is_owned = through.is_none() && (moves.is_some() || is_number && usage != Usage::Written);
        let is_changed = usage == Usage::Written
            || is_mutable && !is_number && (usage == Usage::Receiver && (is_owned || !self.is_tainted(&val)))
            || ty.is_some_and(|ty| self.is_called_uniquely(ty));
        let holds_floats = ty.is_some_and(|ty| {
            let types = &self.b.function.types;
            types.may_hold_floats(ty)
                && (types.is_transparent(ty) || matches!(types.kind(ty), Kind::Sequence(..)))
        });
        captures.may_change |= is_changed;
        let value = match () {
            () if is_owned => {
                self.read_as(val, moves.unwrap_or(Read::Move)).and_then(|it| self.materialize(it))?
            }
            () if !is_changed => self.materialize(target.borrowed(Mutability::Shared))?,
            () if self.is_tainted(&val) || holds_floats && usage == Usage::Written => {
                return self.refuse(format!(
                    "a closure that is stored cannot change `{name}` outside itself where derivatives are taken; \
                     make it a `move` closure, or pass `{name}` as a `&mut` argument"
                ));
            }
            () => self.materialize(target.borrowed(Mutability::Unique))?,
        };
        let list =
            usize::from(!(self.is_tainted(&Val::Ssa(value)) || is_owned && is_changed && holds_floats));
        captures.values[list].push(value);
        let held = Captured::Held { list, at: captures.values[list].len() - 1, is_behind: !is_owned };
        let access = if is_changed { Mutability::Unique } else { Mutability::Shared };
        Ok(if through.is_some() { Captured::Borrowed(Box::new(held), access) } else { held })
    }

    /// What has been captured, as it is inside the closure, whose two lists are in `lists`.
    pub(super) fn recapture(&mut self, captured: &Captured, lists: &[Place; 2]) -> Flow<Val> {
        Ok(match captured {
            Captured::Itself(val) => val.clone(),
            Captured::Borrowed(target, access) => self.recapture(target, lists)?.borrowed(*access),
            Captured::Closure(closure, names) => {
                let mut env = closure.env.clone();
                for (name, captured) in names {
                    env.bind(name, self.recapture(captured, lists)?);
                }
                Val::Closure(Rc::new(Closure { syntax: closure.syntax.clone(), env }))
            }
            &Captured::Held { list, at, is_behind } => {
                let held = self.field(Val::Place(lists[list].clone()), &position(at))?;
                let held = self.in_memory(held)?;
                match self.kind(held.ty) {
                    _ if !is_behind => Val::Place(held),
                    Kind::Ref(target) => Val::Place(held.then(Step::Deref, target)),
                    _ => Val::Place(held.then(Step::Deref, self.types().unknown())),
                }
            }
        })
    }
}

/// Whether `closure` names the variable only for its fields.
fn only_fields(closure: &syn::ExprClosure, name: &str) -> bool {
    struct Search<'a> {
        name: &'a str,
        has_field: bool,
        has_whole: bool,
    }
    impl Visit<'_> for Search<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            let is_it = |expr: &Expr| matches!(expr, Expr::Path(path) if path.path.is_ident(self.name));
            match expr {
                Expr::Field(field) if is_it(&field.base) => self.has_field = true,
                _ if is_it(expr) => self.has_whole = true,
                // A field that is called is a closure, which cannot be copied.
                Expr::Call(call) if matches!(crate::syntax::plain(&call.func), Expr::Field(_)) => {
                    self.has_whole = true
                }
                _ => visit::visit_expr(self, expr),
            }
        }
    }
    let mut search = Search { name, has_field: false, has_whole: false };
    search.visit_expr(&closure.body);
    search.has_field && !search.has_whole
}
