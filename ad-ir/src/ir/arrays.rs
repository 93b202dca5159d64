//! What lowering knows of the calls on ndarray's arrays, and the compiler's own constant code around them.

use super::{
    Access, Call, Callee, Capture, Effect, Mutability, Op, OpKind, Opaque, Operand, Pass, Ty, Value,
};
use crate::hash::{HashMap, HashSet};
use quote::format_ident;
use std::rc::Rc;
use syn::{Expr, parse_quote};

#[derive(Clone, Debug, Default)]
pub struct ArrayCalls {
    /// The path of the runtime, if there are any.
    pub runtime: Option<syn::Path>,
    pub by_site: HashMap<u32, ArrayCall>,
    /// The results of the arithmetic that stands for such calls. As in their rules, a slope of zero wins over an
    /// infinite adjoint, and a constant one over an infinite tangent too.
    pub steps: HashSet<Value>,
}

#[derive(Clone, Debug)]
pub enum ArrayCall {
    /// One of ndarray's own operators or methods. `arrays` has a bit for each argument that is an array.
    Own {
        arrays: u32,
        element: Ty,
    },
    /// It gives a shared view of its first argument, whose elements have this type.
    View(Bearing, Ty),
    /// It gives an array whose last axis is likely to have one element.
    Column,
    /// It copies the elements of an array to a `Vec`, in the order of a frame.
    Gather,
    /// It gives a view of an array in the shape of a frame.
    Broadcast,
    /// It makes an array of a `Vec` in the order of a frame.
    Assemble,
    /// It puts such a `Vec` into an array.
    Scatter,
    /// It gives the copy that stands for a mutable view.
    Extract(Bearing),
    PutBack,
}

/// How a view is expected to lie in its array. Generated code tests that.
#[derive(Clone, Debug)]
pub struct Bearing {
    /// Its fastest axis has a step of one.
    pub is_unit: bool,
    pub is_transposed: bool,
    /// For a slice: what is written for its slower axes, and where it starts on the fastest.
    pub shift: Option<(Rc<str>, u8)>,
}

impl ArrayCalls {
    pub fn of(&self, op: &Op) -> Option<&ArrayCall> {
        self.by_site.get(&op.call()?.site)
    }
}

impl OpKind {
    /// The compiler's own code, in which `__0` and so on are these operands.
    pub fn constant_code(expr: Expr, sources: impl Iterator<Item = (Operand, Access)>) -> Self {
        let capture = |(at, (source, access))| Capture { name: format!("__{at}").into(), source, access };
        let captures = sources.enumerate().map(capture).collect();
        Self::Opaque(Rc::new(Opaque {
            expr,
            annotation: None,
            captures,
            may_hide_exit: false,
            effect: Effect::Harmless,
        }))
    }
}

impl Call {
    /// `op`, which is this call and makes a view, with no derivative.
    pub fn as_constant_view(&self, op: &Op) -> Op {
        let args = (1..self.arguments.len()).map(|at| format_ident!("__{at}"));
        let expr = match &self.callee {
            Callee::Dense(_, expr) => Expr::clone(expr),
            Callee::Method(name, turbofish) => parse_quote!(__0.#name #turbofish(#(#args),*)),
            _ => unreachable!("no other call makes a view"),
        };
        let sources = self.arguments.iter().map(|argument| match argument.pass {
            Pass::Value(at) => (Operand::Value(at), Access::Own),
            _ => (Operand::Place(0), Access::Borrow(Mutability::Shared)),
        });
        Op { kind: OpKind::constant_code(expr, sources), ..op.clone() }
    }
}
