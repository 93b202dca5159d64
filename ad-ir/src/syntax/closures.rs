//! The types of closures as they are written, and the places in which code stores a closure.

use super::visitors::visit::{self, Visit};
use super::{bare, bounds_of, head, is_among, is_floatless, last_name, mentions, plain, single_name};
use quote::quote;
use syn::{Expr, Generics, Ident, Type, TypeParamBound, parse_quote};

/// The pointers that a trait object can be in, beside references.
pub const POINTERS: &str = "Box Rc Arc";
/// The methods of standard containers that keep their last argument.
pub const KEEPERS: &str = "push push_back push_front insert resize or_insert replace get_or_insert";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calling {
    Shared,
    Unique,
    Once,
    /// It is a function pointer.
    Pointer,
}

#[derive(Clone, Debug)]
pub struct ClosureType {
    pub calling: Calling,
    pub inputs: Vec<Type>,
    pub output: Type,
    /// `Send` and `Sync`.
    pub markers: Vec<TypeParamBound>,
}

impl ClosureType {
    /// That of a function pointer, an `impl Fn`, a `dyn Fn`, or a type parameter with such a bound.
    pub fn of(ty: &Type, generics: &[&Generics]) -> Option<Self> {
        match bare(ty) {
            Type::ImplTrait(syn::TypeImplTrait { bounds, .. })
            | Type::TraitObject(syn::TypeTraitObject { bounds, .. }) => Self::of_bounds(bounds),
            Type::FnPtr(pointer) if pointer.abi.is_none() && pointer.unsafety.is_none() => {
                let inputs = pointer.inputs.iter().map(|input| &input.ty);
                Some(Self::new(Calling::Pointer, inputs, &pointer.output))
            }
            other => Self::of_bounds(bounds_of(single_name(other)?, generics)),
        }
    }

    pub fn of_bounds<'a>(bounds: impl IntoIterator<Item = &'a TypeParamBound>) -> Option<Self> {
        let mut found = None;
        let mut markers = Vec::new();
        for bound in bounds {
            let TypeParamBound::Trait(written) = bound else { continue };
            let last = written.path.segments.last()?;
            match &last.arguments {
                syn::PathArguments::Parenthesized(call) => {
                    let calling = match &*last.ident.to_string() {
                        "FnMut" => Calling::Unique,
                        "FnOnce" => Calling::Once,
                        _ => Calling::Shared,
                    };
                    found = Some(Self::new(calling, call.inputs.iter().map(|input| &input.ty), &call.output));
                }
                _ if last.ident == "Send" || last.ident == "Sync" => markers.push(bound.clone()),
                _ => {}
            }
        }
        found.map(|found| Self { markers, ..found })
    }

    pub fn new<'a>(
        calling: Calling,
        inputs: impl Iterator<Item = &'a Type>,
        output: &syn::ReturnType,
    ) -> Self {
        let output =
            if let syn::ReturnType::Type(_, ty) = output { (**ty).clone() } else { parse_quote!(()) };
        Self { calling, inputs: inputs.cloned().collect(), output, markers: Vec::new() }
    }

    /// The bounds of a trait object of it.
    pub fn bounds(&self) -> proc_macro2::TokenStream {
        let Self { inputs, output, markers, .. } = self;
        let name = match self.calling {
            Calling::Unique => quote!(FnMut),
            Calling::Once => quote!(FnOnce),
            Calling::Shared | Calling::Pointer => quote!(Fn),
        };
        quote!(::core::ops::#name(#(#inputs),*) -> #output #(+ #markers)*)
    }

    /// The type in which a derivative stores it, where nothing else is asked for.
    pub fn stored(&self, runtime: &syn::Path) -> Type {
        let Self { inputs, output, .. } = self;
        let bounds = self.bounds();
        match self.calling {
            Calling::Pointer => parse_quote!(fn(#(#inputs),*) -> #output),
            _ => parse_quote!(#runtime::std::boxed::Box<dyn #bounds + '_>),
        }
    }

    /// Whether a float that it is given could come out again.
    pub fn may_pass_floats_on(&self) -> bool {
        let is_output = |ty: &Type| matches!(bare(ty), Type::Reference(to) if to.mutability.is_some());
        let floats = || self.inputs.iter().filter(|ty| !is_floatless(ty));
        let has_a_way_out = !is_floatless(&self.output)
            || matches!(self.calling, Calling::Unique | Calling::Once)
            || floats().any(is_output);
        floats().next().is_some() && has_a_way_out
    }
}

/// Whether a value of this type is or holds a closure, as far as it is written out.
pub fn holds_closures(ty: &Type) -> bool {
    match bare(ty) {
        Type::Reference(syn::TypeReference { elem, .. })
        | Type::Slice(syn::TypeSlice { elem, .. })
        | Type::Array(syn::TypeArray { elem, .. }) => holds_closures(elem),
        Type::Tuple(tuple) => tuple.elems.iter().any(holds_closures),
        Type::Path(_) => head(ty).is_some_and(|(_, held)| held.into_iter().any(holds_closures)),
        other => ClosureType::of(other, &[]).is_some(),
    }
}

/// The expressions that the value of `expr` may be, or may wrap in an `Option`, a tuple or a cast.
pub fn outcomes<'a>(expr: &'a Expr, visit: &mut dyn FnMut(&'a Expr)) {
    fn of_block<'a>(block: &'a syn::Block, visit: &mut dyn FnMut(&'a Expr)) {
        if let Some(syn::Stmt::Expr(tail, None)) = block.stmts.last() {
            outcomes(tail, visit);
        }
    }
    match plain(expr) {
        Expr::Block(block) => of_block(&block.block, visit),
        Expr::If(choice) => {
            of_block(&choice.then_branch, visit);
            choice.else_branch.iter().for_each(|(_, otherwise)| outcomes(otherwise, visit));
        }
        Expr::Match(choice) => choice.arms.iter().for_each(|arm| outcomes(&arm.body, visit)),
        Expr::Cast(syn::ExprCast { expr, .. }) | Expr::Reference(syn::ExprReference { expr, .. }) => {
            outcomes(expr, visit)
        }
        Expr::Tuple(tuple) => tuple.elems.iter().for_each(|part| outcomes(part, visit)),
        Expr::Call(call) if callee_name(call).is_some_and(|name| name == "Some" || name == "Ok") => {
            call.args.iter().for_each(|payload| outcomes(payload, visit))
        }
        other => visit(other),
    }
}

fn callee_name(call: &syn::ExprCall) -> Option<String> {
    if let Expr::Path(path) = plain(&call.func) { Some(last_name(&path.path)) } else { None }
}

/// Whether it is `Box::new(..)`, or the same for another pointer.
pub fn makes_pointer(call: &syn::ExprCall) -> bool {
    let Expr::Path(path) = plain(&call.func) else { return false };
    matches!(super::owner_and_name(&path.path), (Some(owner), name) if name == "new" && is_among(POINTERS, &owner))
}

/// The parts of `expr` that it puts into a struct, a container or a pointer.
pub fn stored_parts(expr: &Expr) -> Vec<&Expr> {
    let is_record = |name: String| name.starts_with(char::is_uppercase) && !is_among("Some Ok Err", &name);
    match expr {
        Expr::Struct(record) => record.fields.iter().map(|field| &field.expr).collect(),
        Expr::Array(array) => array.elems.iter().collect(),
        Expr::Repeat(repeat) => vec![&repeat.expr],
        Expr::Assign(assign) => vec![&assign.right],
        Expr::Call(call) if makes_pointer(call) || callee_name(call).is_some_and(is_record) => {
            call.args.iter().collect()
        }
        Expr::MethodCall(call) if is_among(KEEPERS, &call.method.to_string()) => {
            Vec::from_iter(call.args.last())
        }
        _ => Vec::new(),
    }
}

/// Shows `visit` each expression in a piece of code, also those in a `vec!`.
pub struct EachExpression<F>(pub F);

impl<F: FnMut(&Expr)> Visit<'_> for EachExpression<F> {
    fn visit_expr(&mut self, expr: &Expr) {
        (self.0)(expr);
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let tokens = &call.tokens;
        if last_name(&call.path) == "vec"
            && let Ok(items) = syn::parse2(quote!([#tokens]))
        {
            self.visit_expr(&items);
        }
    }
}

/// Shows `visit` each expression whose value `body` stores, or returns where its result holds closures.
pub fn each_stored(output: &syn::ReturnType, body: &syn::Block, visit: &mut dyn FnMut(&Expr)) {
    let returns_closures = matches!(output, syn::ReturnType::Type(_, result) if holds_closures(result));
    EachExpression(|expr: &Expr| match expr {
        Expr::Return(syn::ExprReturn { expr: Some(result), .. }) if returns_closures => {
            outcomes(result, visit)
        }
        _ => stored_parts(expr).into_iter().for_each(|part| outcomes(part, visit)),
    })
    .visit_block(body);
    if let (true, Some(syn::Stmt::Expr(tail, None))) = (returns_closures, body.stmts.last()) {
        outcomes(tail, visit);
    }
}

/// Whether the closure parameter `name` outlives its call, and so has to be a value.
pub fn is_stored(name: &Ident, output: &syn::ReturnType, body: &syn::Block) -> bool {
    let mut is_stored = false;
    let hides_it = |statement: &syn::Stmt| matches!(statement, syn::Stmt::Local(local) if mentions(&local.pat, |bound| bound == name));
    let mut in_scope = body.clone();
    in_scope.stmts.truncate(body.stmts.iter().position(hides_it).map_or(usize::MAX, |at| at + 1));
    each_stored(output, &in_scope, &mut |expr| {
        is_stored |= match expr {
            Expr::Path(path) => path.path.is_ident(name),
            Expr::Closure(closure) => mentions(closure, |used| used == name),
            _ => false,
        }
    });
    is_stored
}
