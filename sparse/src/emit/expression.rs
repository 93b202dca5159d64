//! Prints expressions, and the positions of elements.

use super::{Kernel, Presence, State, either};
use crate::ir::{Expr, Kind, Storage};
use crate::support::NOWHERE;
use proc_macro2::{Ident, TokenStream};
use syn::BinOp;

/// What becomes of a dense index that is out of bounds.
#[derive(Clone, Copy, PartialEq)]
pub enum Outside {
    Panics,
    /// For code that evaluates operands which the statement may not reach. If it did, its value has panicked.
    ReadsZero,
}

impl Kernel<'_> {
    pub(super) fn expr(&self, expr: &Expr, state: &State) -> TokenStream {
        self.print(expr, state, Outside::Panics)
    }

    pub(super) fn print(&self, expr: &Expr, state: &State, outside: Outside) -> TokenStream {
        if let Some((_, name)) = state.hoisted.iter().find(|(known, _)| known == expr) {
            return code!(#name);
        }
        let is_zero = |expr: &Expr| {
            expr.accesses().next().is_some() && self.remaining(&self.nest.nonzero(expr), state) == NOWHERE
        };
        let print = |expr: &Expr| self.print(expr, state, outside);
        let zero = || print(&Expr::zero(&expr.ty));
        let ty = &expr.ty;
        match (&expr.kind, expr.operands()) {
            (Kind::Constant(written, _), _) => match **written {
                syn::Expr::Lit(_) => code!(#written),
                _ => code!((#written)),
            },
            _ if is_zero(expr) => zero(),
            (Kind::Variable(variable), _) => {
                let name = self.nest.counter(*variable, "now");
                code!(#name)
            }
            (Kind::Current, _) => code!(current),
            (Kind::Stored(access), _) => state.progress[self.place_of(access)].presence.test(),
            (Kind::Read(access), _) => {
                let access = self.place_of(access);
                if *self.storage(access) == Storage::Scalar {
                    let name = self.of_operand(access, "in");
                    return code!(#name);
                }
                self.load(&self.array(access, "values"), access, state, outside, zero())
            }
            (Kind::Unary(op, operand), _) => {
                let operand = print(operand);
                code!((#op #operand))
            }
            (Kind::Binary(BinOp::Add(_) | BinOp::Sub(_), _), [only, absent])
            | (Kind::Binary(BinOp::Add(_), _), [absent, only])
                if is_zero(absent) =>
            {
                print(only)
            }
            (Kind::Binary(op, both), _) => {
                let [left, right] = both.each_ref().map(print);
                match op {
                    BinOp::Mul(_) | BinOp::Div(_) if ty.is_float() && expr.accesses().next().is_some() => {
                        either(&self.test(&self.nest.nonzero(expr), state), code!((#left #op #right)), zero())
                    }
                    _ => code!((#left #op #right)),
                }
            }
            (Kind::Cast(operand), _) => {
                let operand = print(operand);
                code!((#operand as #ty))
            }
            (Kind::Method(name, operands), _) => {
                // What is left of the receiver may be a literal, which has no methods until it has a type.
                let owner = &operands[0].ty;
                let operands = operands.iter().map(print);
                code!(#owner::#name(#(#operands),*))
            }
            (Kind::Call(function, arguments), _) => {
                let arguments = arguments.iter().map(print);
                code!(#function(#(#arguments),*))
            }
            (Kind::If(parts), _) => {
                let [condition, then, otherwise] = parts.each_ref().map(print);
                either(&condition, then, otherwise)
            }
        }
    }

    /// A subscript may be computed where a guard would have kept it from overflowing, so it wraps.
    pub(super) fn subscript(&self, expr: &Expr, state: &State, outside: Outside) -> TokenStream {
        let operation = match expr.kind {
            Kind::Binary(BinOp::Add(_), _) => code!(wrapping_add),
            Kind::Binary(BinOp::Sub(_), _) => code!(wrapping_sub),
            Kind::Binary(BinOp::Mul(_), _) => code!(wrapping_mul),
            _ => return self.print(expr, state, outside),
        };
        let operands = expr.operands().iter().map(|operand| self.subscript(operand, state, outside));
        code!(usize::#operation(#(#operands),*))
    }

    /// The whole index of an access, which is checked here unless it has been already.
    pub(super) fn index(&self, access: usize, state: &State, outside: Outside) -> TokenStream {
        let subscripts = self.accesses[access]
            .subscripts
            .iter()
            .map(|subscript| self.subscript(subscript, state, outside));
        let runtime = &self.runtime;
        let shape = self.of_operand(access, "shape");
        let label = &self.nest[self.accesses[access].operand].label;
        match self.is_proven(access) || outside == Outside::ReadsZero {
            true => code!([#(#subscripts),*]),
            false => code!(#runtime::inside([#(#subscripts),*], #shape, #label)),
        }
    }

    /// Where an element is among the values that the access goes through.
    pub(super) fn position(&self, access: usize, state: &State, outside: Outside) -> TokenStream {
        let runtime = &self.runtime;
        let shape = self.of_operand(access, "shape");
        if self.walk(access).is_some() {
            return state.progress[access].at.start.clone();
        }
        if !self.is_proven(access) {
            let index = self.index(access, state, outside);
            return code!(#runtime::flat(#index, #shape));
        }
        let subscripts = self.accesses[access]
            .subscripts
            .iter()
            .map(|subscript| self.subscript(subscript, state, outside));
        let nested = subscripts
            .enumerate()
            .reduce(|(_, outer), (at, inner)| (at, code!((#outer * #shape[#at] + #inner))));
        nested.map_or(code!(0usize), |(_, position)| position)
    }

    /// Where the run starts, if the innermost loop steps through the elements of an access one by one.
    pub(super) fn run_start(&self, access: usize, state: &State) -> Option<TokenStream> {
        match &state.runs.as_ref()?.cursor {
            Some((cursor, start)) => {
                let walk = self.walk(access).filter(|_| *cursor == access)?;
                let is_last =
                    walk.depths.iter().filter(|&&depth| depth == self.schedule.order.len()).count() == 1;
                is_last.then(|| start.clone())
            }
            None => {
                let is_run = self.walk(access).is_none()
                    && self.accesses[access].is_run_along(*self.schedule.order.last()?);
                (is_run && self.is_proven(access)).then(|| self.position(access, state, Outside::Panics))
            }
        }
    }

    /// The element of `array`, which is laid out like the values of an access, or `zero` if it has none.
    pub(super) fn load(
        &self,
        array: &Ident,
        access: usize,
        state: &State,
        outside: Outside,
        zero: TokenStream,
    ) -> TokenStream {
        if let (Some(start), Some(runs)) = (self.run_start(access, state), &state.runs) {
            return runs.element(array, access, start, false);
        }
        let runtime = &self.runtime;
        let position = self.position(access, state, outside);
        if outside == Outside::ReadsZero && self.walk(access).is_none() && !self.is_proven(access) {
            return code!(#runtime::get_or(#array, #position, #zero));
        }
        either(&state.progress[access].presence.test(), code!(#array[#position]), zero)
    }

    /// Whether everything in `expr` has its value once the loops of `state` are open.
    pub(super) fn is_ready(&self, expr: &Expr, state: &State) -> bool {
        self.schedule.depth(&expr.variables()) <= state.depth && !expr.reads_current()
    }

    /// Whether evaluating `expr` can neither panic nor be noticed.
    pub(super) fn is_total(&self, expr: &Expr) -> bool {
        expr.terms().into_iter().all(|term| match &term.kind {
            Kind::Read(access) => self.nest.is_sparse(access) || self.is_proven(self.place_of(access)),
            Kind::Call(..) => false,
            Kind::Method(name, _) => name != "clamp" && !term.operands()[0].ty.is_integer(),
            Kind::Binary(..) | Kind::Unary(..) => !term.ty.is_integer(),
            _ => true,
        })
    }

    /// Computes the largest parts of `expr` that the inner loops do not change.
    pub(super) fn hoist(&self, expr: &Expr, state: &mut State) -> TokenStream {
        let is_absent = |access| state.progress[self.place_of(access)].presence == Presence::Absent;
        let is_trivial = expr.accesses().all(is_absent)
            || expr.as_scalar().is_some()
            || matches!(expr.kind, Kind::Stored(_));
        if is_trivial || state.hoisted.iter().any(|(known, _)| known == expr) {
            return TokenStream::new();
        }
        if !self.is_ready(expr, state) || !self.is_total(expr) {
            return expr.operands().iter().map(|operand| self.hoist(operand, state)).collect();
        }
        let name = crate::local(&format!("fixed{}", state.hoisted.len()));
        let ty = &expr.ty;
        let value = self.expr(expr, state);
        state.hoisted.push((expr.clone(), name.clone()));
        code!(let #name: #ty = #value;)
    }
}
