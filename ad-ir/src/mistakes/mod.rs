//! Finds the slips that make a function invalid Rust, such as a misspelt name or `x * 2` for a float.
//!
//! rustc reports each in the plain function, and would do so again for every derivative, in terms of
//! generated code. So such a function gets no derivatives, and no error of ours. If rustc accepts it after
//! all, the error comes when a derivative is built.

mod methods;
mod moves;

pub use methods::is_misspelt;

use crate::analysis::Activity;
use crate::hash::HashSet;
use crate::ir::{Call, Callee, FloatType, Function, Kind, Op, OpKind, Pass, Prim, Step, Value};
use crate::resolve::{Meaning, Namespace};
use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::{bare, mentions, plain, single_name};
use crate::{Cause, Refusal, Source};
use proc_macro2::{Ident, Span};
use quote::ToTokens;
use std::cell::LazyCell;
use syn::spanned::Spanned;
use syn::{Expr, Type};

/// The values in lower case that need no declaration.
const PRELUDE: [&str; 6] = ["self", "drop", "size_of", "size_of_val", "align_of", "align_of_val"];

fn mistake(span: Span, what: impl std::fmt::Display) -> Refusal {
    Refusal { error: syn::Error::new(span, what), cause: Cause::Mistake }
}

/// The names in a body, whatever their scopes are.
#[derive(Default)]
struct Names<'a> {
    used: Vec<&'a Ident>,
    bound: Vec<&'a Ident>,
    /// A macro may bind any name that it is given.
    macros: Vec<&'a syn::Macro>,
    /// Expressions that can never stand where they do.
    misplaced: Vec<&'a Expr>,
}

impl<'a> Visit<'a> for Names<'a> {
    fn visit_item(&mut self, _: &'a syn::Item) {}

    fn visit_expr_path(&mut self, path: &'a syn::ExprPath) {
        self.used.extend(path.path.get_ident().filter(|_| path.qself.is_none()));
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        self.misplaced.extend(match expr {
            Expr::Assign(assign) => {
                Some(plain(&assign.left)).filter(|it| matches!(it, Expr::Binary(_) | Expr::MethodCall(_)))
            }
            Expr::ForLoop(each) => Some(plain(&each.expr)).filter(|it| matches!(it, Expr::Closure(_))),
            _ => None,
        });
        visit::visit_expr(self, expr);
    }

    fn visit_pat_ident(&mut self, pattern: &'a syn::PatIdent) {
        self.bound.push(&pattern.ident);
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_macro(&mut self, call: &'a syn::Macro) {
        self.macros.push(call);
    }
}

/// Looks for a variable or a function that nothing declares, and for an expression in the wrong place.
pub fn in_names(source: &Source) -> Result<(), Refusal> {
    let Some(sight) = source.sight else { return Ok(()) };
    let mut names = Names::default();
    let parameters = &source.signature.parameters;
    parameters.iter().flat_map(|it| &it.pattern).for_each(|pattern| names.visit_pat(pattern));
    names.bound.extend(parameters.iter().map(|it| &it.name).chain(&source.signature.generics));
    names.visit_block(source.body);
    if let Some(expr) = names.misplaced.first() {
        return Err(mistake(expr.span(), "this expression cannot stand here"));
    }

    let bound: HashSet<_> = names.bound.iter().map(ToString::to_string).collect();
    let is_undeclared = |name: &&&Ident| {
        let text = name.to_string();
        text.starts_with(char::is_lowercase)
            && !bound.contains(&text)
            && !PRELUDE.contains(&&*text)
            && sight.meaning(&(**name).clone().into(), Namespace::Values) == Meaning::Missing
            && !names.macros.iter().any(|call| mentions(&call.tokens, |word| word == **name))
            // Another macro may have put it there, and its declaration elsewhere.
            && sight.line_of(name.to_token_stream()).is_some()
    };
    let undeclared = names.used.iter().find(is_undeclared);
    undeclared
        .map_or(Ok(()), |name| Err(mistake(name.span(), format!("no declaration of `{name}` was found"))))
}

/// Looks for methods that do not exist, for uses after a move, and for numbers, arguments and results of the
/// wrong kind, in a prepared function.
pub fn in_types(source: &Source, function: &Function) -> Result<(), Refusal> {
    methods::find(source, function)?;
    moves::find(source, function)?;
    let mut first = None;
    function.body.walk(&mut |op| {
        let what = match &op.kind {
            OpKind::Prim(prim) if mixes_numbers(function, prim, &op.args) => {
                "this mixes a float and an integer"
            }
            OpKind::Call(call) if misfits(source, function, op, call) => {
                "these arguments do not fit the function"
            }
            _ => return,
        };
        first.get_or_insert_with(|| mistake(op.span, what));
    });
    let is_unit =
        |&it: &Value| matches!(function.types.kind(function.ty(it)), Kind::Tuple(parts) if parts.is_empty());
    if is_primitive_float(&source.signature.result) && function.body.yields.first().is_some_and(is_unit) {
        return Err(mistake(source.body.brace_token.span.close(), "it ends without a value"));
    }
    first.map_or(Ok(()), Err)
}

/// Looks for a differentiated field that its struct does not have. One behind `Deref` is valid, but has no
/// place in the struct's shadow.
pub fn in_fields(source: &Source, function: &Function) -> Result<(), Refusal> {
    let Some(sight) = source.sight else { return Ok(()) };
    let activity = LazyCell::new(|| Activity::of(function));
    let mut asked = HashSet::default();
    let mut missing = None;
    function.body.walk(&mut |op| {
        for place in &op.places {
            if let Some((ty, Step::Field(member))) = place.outermost_record(function)
                && asked.insert((place.root, member))
                && let Some(record) = source.own_type(function.types.kind(ty))
                && sight.lacks_field(record, member)
                && !sight.is_underived(record)
                && activity.place(function, place)
            {
                missing.get_or_insert((op.span, record));
            }
        }
    });
    let advice = "a derivative cannot follow a field through `Deref`; write out the fields that lead to it";
    match missing {
        None => Ok(()),
        Some((span, record)) if sight.implements(record, "Deref") => {
            Err(syn::Error::new(span, advice).into())
        }
        Some((span, _)) => Err(mistake(span, advice)),
    }
}

fn mixes_numbers(function: &Function, prim: &Prim, args: &[Value]) -> bool {
    let types = &function.types;
    let is_integer = |&arg: &Value| types.is_int(function.ty(arg));
    // The bounds of a generic float may let it meet an integer.
    let is_float = |&arg: &Value| {
        matches!(types.kind(function.ty(arg)), Kind::Float(None | Some(FloatType::F32 | FloatType::F64)))
    };
    match prim {
        Prim::Binary(_) => args.iter().any(is_float) && args.iter().any(is_integer),
        Prim::Float(method) => {
            let mut operands = method.operands().iter().zip(args);
            operands.any(|(operand, arg)| if operand.is_integer { is_float(arg) } else { is_integer(arg) })
        }
        _ => false,
    }
}

/// Whether one of the crate's functions is given too many or too few arguments, or a float with a `&` too
/// many or too few.
fn misfits(source: &Source, function: &Function, op: &Op, call: &Call) -> bool {
    let (Callee::Function(path), Some(sight), Some(_)) = (&call.callee, source.sight, &call.guide) else {
        return false;
    };
    let Some(signature) = source.function(&path.path).and_then(|callee| sight.signature(callee)) else {
        return false;
    };
    let misfits = |(input, pass): (&syn::FnArg, &Pass)| match (input, pass) {
        (syn::FnArg::Typed(input), Pass::Borrow(..)) => is_primitive_float(&input.ty),
        (syn::FnArg::Typed(input), &Pass::Value(at)) => {
            matches!(bare(&input.ty), Type::Reference(_)) && function.is_scalar(op.args[at])
        }
        _ => false,
    };
    let passes = call.arguments.iter().map(|argument| &argument.pass);
    signature.inputs.len() != passes.len() || signature.inputs.iter().zip(passes).any(misfits)
}

fn is_primitive_float(ty: &Type) -> bool {
    single_name(ty).is_some_and(|name| name == "f64" || name == "f32")
}
