//! Code that the IR cannot see into: the user's own tokens, and calls.

use super::{ByOrder, Mutability, Operator, Passing, Predicate, Var};
use crate::resolve::Helper;
use crate::syntax::last_name;
use proc_macro2::{Ident, Span};
use std::rc::Rc;
use syn::punctuated::Punctuated;
use syn::{Expr, Token};

#[derive(Clone, Debug)]
pub struct Opaque {
    pub expr: syn::Expr,
    /// The type that the user gave the result.
    pub annotation: Option<Rc<syn::Type>>,
    pub captures: Vec<Capture>,
    /// It holds a macro that might expand to `break` or `continue`.
    pub may_hide_exit: bool,
    pub effect: Effect,
}

/// What it would do to run code a second time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Harmless,
    /// It never returns, so a second run never gets to it.
    Diverges,
    Unknown,
}

/// What a name in opaque code stands for.
#[derive(Clone, Debug)]
pub struct Capture {
    pub name: Rc<str>,
    pub source: Operand,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The name is the source, which the code may change or move out of.
    Own,
    /// The name is the source, which the code can only read.
    Look,
    /// The name is a reference to the source.
    Borrow(Mutability),
}

/// A position in an operation's `args` or `places`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Value(usize),
    Place(usize),
}

#[derive(Clone, Debug)]
pub struct Call {
    /// Tells the two sweeps of one call from all others.
    pub site: u32,
    pub callee: Callee,
    pub arguments: Vec<Argument>,
    pub phase: Phase,
    /// A record or a replay that carries tangents too: of the result, and of the seed.
    pub is_second: bool,
    /// What it gives may be the bits of a float, in a type that holds none.
    pub gives_bits: bool,
    /// The callee makes or keeps closures, which get their derivatives only from its own.
    pub makes_closures: bool,
    /// The type that the user gave its result, where no variable keeps that. It may choose the callee.
    pub stated: Option<Rc<syn::Type>>,
    pub guide: Option<Rc<Guide>>,
}

/// What the resolver knows of a callee's rule.
#[derive(Debug)]
pub struct Guide {
    /// The companion of a free function, where the function's own path does not lead to it.
    pub companion: Option<syn::Path>,
    /// The functions without an attribute that the callee may be.
    pub helpers: Vec<Helper>,
    /// How many `impl Trait`s of its parameters are type parameters of its probes.
    pub unnamed_types: usize,
}

impl Call {
    /// `path`, with a turbofish that fits the callee's probes.
    pub fn with_unnamed_types(&self, path: &syn::ExprPath) -> syn::ExprPath {
        let mut path = path.clone();
        let count = self.guide.as_ref().map_or(0, |guide| guide.unnamed_types);
        if let Some(syn::PathArguments::AngleBracketed(list)) =
            path.path.segments.last_mut().map(|it| &mut it.arguments)
        {
            list.args.extend((0..count).map(|_| -> syn::GenericArgument { syn::parse_quote!(_) }));
        }
        path
    }

    pub fn companion(&self) -> Option<&syn::Path> {
        self.guide.as_ref()?.companion.as_ref()
    }

    pub fn has_callbacks(&self) -> bool {
        self.arguments.iter().any(|argument| matches!(argument.pass, Pass::Closure(..) | Pass::Function(_)))
    }

    /// The callee's name, unless it is certain to have a rule or a reason of its own for lacking one.
    pub fn doubtful_name(&self) -> Option<&Ident> {
        match &self.callee {
            _ if self.companion().is_some() => None,
            Callee::Function(path) | Callee::Associated { path, .. } => {
                Some(&path.path.segments.last()?.ident)
            }
            Callee::Method(name, _) => Some(name),
            Callee::Operator(_) | Callee::Conversion(..) | Callee::Callback(_) | Callee::Dense(..) => None,
            Callee::Stored | Callee::Exchange => None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Callee {
    Function(syn::ExprPath),
    /// `Type::function` or `Trait::function`. A generic type or a named trait has no fallback.
    Associated {
        path: syn::ExprPath,
        may_lack_rule: bool,
    },
    Method(Ident, Option<syn::AngleBracketedGenericArguments>),
    Operator(Operator),
    /// With the type that it makes, if that is written.
    Conversion(Conversion, Option<Rc<syn::Type>>),
    /// The closure parameter with this name.
    Callback(Ident),
    /// The closure that the first argument borrows.
    Stored,
    /// Puts an item into a map or a heap, or takes one out.
    Exchange,
    /// The compiler's own expression of the arguments, and the name of its rule in the runtime's `dense`.
    Dense(Rc<str>, Rc<Expr>),
}

/// A way of converting a value, by its name in the runtime's `via`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    From,
    TryFrom,
    NumCast,
    FromF32,
    FromF64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The user's call, with no derivative.
    Plain,
    /// Forward mode. The second result is the tangent.
    Tangent,
    Record,
    /// `args` holds the seed, if there is one, and no arguments.
    Replay,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub pass: Pass,
    pub span: Span,
    /// The positions in `places` of its shadows.
    pub loans: ByOrder<usize>,
    pub active: bool,
    /// It is an `Option`, passed by value.
    pub is_optional: bool,
    /// It is an array that stands for a mutable view, which the user's call takes in this way.
    pub viewed: Option<Passing>,
    /// The reverse sweep is handed this argument too.
    pub again: bool,
    /// Nothing reads its tangent after the call, so the callee may move that.
    pub is_spent: bool,
    /// For a closure: what is passed in its place in a call that never runs, from which rustc infers the
    /// callee.
    pub stand_in: Option<StandIn>,
}

#[derive(Clone, Debug)]
pub enum StandIn {
    Whole(proc_macro2::TokenStream),
    /// A closure without its body, which has to give the type that the true one does.
    Head(proc_macro2::TokenStream),
}

#[derive(Clone, Debug)]
pub enum Pass {
    Value(usize),
    Borrow(usize, Mutability),
    /// A closure's parameter, which may be a reference, passed on as it is.
    Native(usize),
    /// The region at this position, as a closure with these parameters and their shadows.
    Closure(usize, Vec<(Var, ByOrder<Var>)>),
    /// A function, passed where a closure is expected.
    Function(Callee),
    /// An argument that the reverse sweep does without.
    Gone,
}

impl Opaque {
    /// Whether it does nothing but panic, or not, by the values that it is given.
    pub fn only_checks(&self) -> bool {
        fn is_pure(expr: &Expr) -> bool {
            match expr {
                Expr::Lit(_) | Expr::Path(_) => true,
                Expr::Paren(syn::ExprParen { expr, .. })
                | Expr::Group(syn::ExprGroup { expr, .. })
                | Expr::Unary(syn::ExprUnary { expr, .. }) => is_pure(expr),
                Expr::Binary(binary) => is_pure(&binary.left) && is_pure(&binary.right),
                Expr::MethodCall(call) => {
                    Predicate::named(&call.method.to_string()).is_some() && is_pure(&call.receiver)
                }
                _ => false,
            }
        }
        let Expr::Macro(syn::ExprMacro { mac, .. }) = &self.expr else { return false };
        let name = last_name(&mac.path);
        let is_assertion = ["assert", "assert_eq", "assert_ne"].contains(&name.trim_start_matches("debug_"));
        let arguments = mac.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        (is_assertion || self.effect == Effect::Diverges)
            && arguments.is_ok_and(|arguments| arguments.iter().all(is_pure))
    }
}
