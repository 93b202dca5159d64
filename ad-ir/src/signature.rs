//! Reads a function's signature: which parameters are differentiated, and how each is passed.

use crate::ir::Passing;
use proc_macro2::{Ident, Span};
use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{Error, Generics, Result, Type, TypeParamBound, parse_quote};

/// The reverse sweep's protocol has one bit for each parameter.
pub const MOST_PARAMETERS: usize = 64;

/// The type parameter of a batched body, which says how many directions it has.
pub const DIRECTIONS: &str = "__Directions";

pub const INTEGERS: [&str; 12] =
    ["u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize"];

#[derive(Clone)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub result: Type,
    /// The type parameters, of the function or its `impl`, that are bound by `Float`.
    pub floats: Vec<Ident>,
    /// Those of them that have a bound which is taken for one of `num_traits`, each with that trait's name.
    pub numeric_bounds: Vec<(Ident, &'static str)>,
    /// All its type and const parameters.
    pub generics: Vec<Ident>,
}

#[derive(Clone)]
pub struct Parameter {
    /// Its name in generated code.
    pub name: Ident,
    /// `None` for `self`.
    pub pattern: Option<syn::Pat>,
    /// The type without its outer reference.
    pub referent: Type,
    /// How generated code takes it. A `self` is always borrowed, since callers cannot tell.
    pub passing: Passing,
    /// It is `self` or `mut self`, and whether the latter.
    pub consumed_self: Option<bool>,
    pub lifetime: Option<syn::Lifetime>,
    pub role: Role,
    /// Its type as written, if that is an `ArrayViewMut`. Generated code takes the `&mut ArrayRef` instead.
    pub view: Option<Type>,
}

#[derive(Clone)]
pub enum Role {
    Constant,
    Input,
    /// Behind `&mut`, with floats in it.
    Output,
    /// A closure, with the signature that its bound gives it.
    Callback(Box<Signature>),
}

/// An identifier that cannot clash with the user's variables, but points at `at` in errors.
pub fn hygienic(name: &str, at: Span) -> Ident {
    let span = Span::mixed_site().located_at(at);
    match name.strip_prefix("r#") {
        Some(raw) => Ident::new_raw(raw, span),
        None => Ident::new(name, span),
    }
}

impl Signature {
    /// `wrt` lists the differentiated parameters, if the user did. `outer` is of the `impl`.
    pub fn read(sig: &syn::Signature, outer: &Generics, wrt: Option<&[Ident]>) -> Result<Self> {
        if let Some(token) = &sig.asyncness {
            let advice = "an `async fn` cannot be differentiated; move the arithmetic into a plain `fn`";
            return Err(Error::new(token.span, advice));
        }
        if let Some(extra) = sig.inputs.iter().nth(MOST_PARAMETERS) {
            let advice =
                format!("`#[autodiff]` takes at most {MOST_PARAMETERS} parameters; group some in a struct");
            return Err(Error::new_spanned(extra, advice));
        }
        let generics = [&sig.generics, outer];
        let mut parameters = Vec::new();
        for (position, input) in sig.inputs.iter().enumerate() {
            let mut parameter = Parameter::read(input, position);
            let listed = wrt.map(|names| names.iter().any(|name| parameter.is_called(name)));
            parameter.role = parameter.decide_role(listed, &generics)?;
            parameters.push(parameter);
        }
        for name in wrt.unwrap_or_default() {
            if !parameters.iter().any(|parameter| parameter.is_called(name)) {
                let names: Vec<_> = parameters.iter().map(|p| format!("`{}`", p.label())).collect();
                let advice = format!("`wrt` names no parameter: choose from {}", names.join(", "));
                return Err(Error::new(name.span(), advice));
            }
        }
        let floats: Vec<_> = (generics.iter().flat_map(|generics| generics.type_params()))
            .map(|param| param.ident.clone())
            .filter(|name| is_generic_float(name, &generics))
            .collect();
        let types = generics.iter().flat_map(|generics| generics.type_params()).map(|param| &param.ident);
        let constants =
            generics.iter().flat_map(|generics| generics.const_params()).map(|param| &param.ident);
        Ok(Self {
            parameters,
            result: result_of(&sig.output),
            numeric_bounds: floats.iter().filter_map(|name| numeric_bound(name, &generics)).collect(),
            floats,
            generics: types.chain(constants).cloned().collect(),
        })
    }

    fn of_closure<'a>(inputs: impl Iterator<Item = &'a Type>, output: &syn::ReturnType) -> Self {
        let parameter = |(position, ty): (usize, &Type)| {
            let mut parameter = Parameter::of_type(hygienic(&format!("arg{position}"), ty.span()), ty);
            parameter.role = parameter.default_role();
            parameter
        };
        let parameters = inputs.enumerate().map(parameter).collect();
        Self {
            parameters,
            result: result_of(output),
            floats: Vec::new(),
            numeric_bounds: Vec::new(),
            generics: Vec::new(),
        }
    }

    /// Makes outputs of the parameters that are ndarray's mutable views, whatever `wrt` says.
    pub fn lend_views(&mut self, runtime: &syn::Path) {
        for parameter in &mut self.parameters {
            let Type::Path(written) = &parameter.referent else { continue };
            let Some(mut last) = written.path.segments.last().cloned() else { continue };
            let (name, syn::PathArguments::AngleBracketed(list)) =
                (last.ident.to_string(), &mut last.arguments)
            else {
                continue;
            };
            let is_output = parameter.passing != Passing::Shared && !is_floatless(&parameter.referent);
            let Some(rank) = name.strip_prefix("ArrayViewMut").filter(|_| is_output) else { continue };
            let arguments =
                list.args.iter().filter(|argument| !matches!(argument, syn::GenericArgument::Lifetime(_)));
            let name = format_ident!("ArrayRef{rank}", span = last.ident.span());
            parameter.view = Some(parameter.ty());
            parameter.referent = parse_quote!(#runtime::dense::functions::#name<#(#arguments),*>);
            (parameter.passing, parameter.role, parameter.lifetime) = (Passing::Unique, Role::Output, None);
        }
    }

    pub fn has_callbacks(&self) -> bool {
        self.parameters.iter().any(|parameter| matches!(parameter.role, Role::Callback(_)))
    }

    pub fn returns_unit(&self) -> bool {
        matches!(bare(&self.result), Type::Tuple(tuple) if tuple.elems.is_empty())
    }
}

fn result_of(output: &syn::ReturnType) -> Type {
    match output {
        syn::ReturnType::Default => parse_quote!(()),
        syn::ReturnType::Type(_, ty) => (**ty).clone(),
    }
}

impl Parameter {
    fn read(input: &syn::FnArg, position: usize) -> Self {
        match input {
            syn::FnArg::Typed(typed) => {
                let name = match &*typed.pat {
                    syn::Pat::Ident(plain) => plain.ident.to_string(),
                    _ => format!("arg{position}"),
                };
                let name = hygienic(&name, typed.pat.span());
                Self { pattern: Some((*typed.pat).clone()), ..Self::of_type(name, &typed.ty) }
            }
            syn::FnArg::Receiver(receiver) => {
                let span = receiver.self_token.span;
                let ty: Type = match &receiver.kind {
                    syn::ReceiverKind::Reference(_, life, unique) => {
                        syn::parse_quote_spanned!(span=> &#life #unique Self)
                    }
                    syn::ReceiverKind::Typed(_, ty) => (**ty).clone(),
                    _ => syn::parse_quote_spanned!(span=> Self),
                };
                let mut this = Self::of_type(hygienic("self_", span), &ty);
                if this.passing == Passing::Owned {
                    this.passing = Passing::Shared;
                    this.consumed_self = Some(receiver.mutability.is_some());
                }
                this
            }
        }
    }

    fn of_type(name: Ident, ty: &Type) -> Self {
        let (passing, lifetime, referent) = match bare(ty) {
            Type::Reference(reference) => {
                let passing = reference.mutability.map_or(Passing::Shared, |_| Passing::Unique);
                (passing, reference.lifetime.clone(), bare(&reference.elem))
            }
            other => (Passing::Owned, None, other),
        };
        let (referent, role) = (referent.clone(), Role::Constant);
        Self { name, pattern: None, referent, passing, consumed_self: None, lifetime, role, view: None }
    }

    fn is_called(&self, name: &Ident) -> bool {
        name.unraw() == self.label()
    }

    fn default_role(&self) -> Role {
        match self.passing {
            _ if is_floatless(&self.referent) => Role::Constant,
            Passing::Unique => Role::Output,
            Passing::Owned | Passing::Shared => Role::Input,
        }
    }

    fn decide_role(&self, listed: Option<bool>, generics: &[&Generics]) -> Result<Role> {
        let closure = closure_signature(&self.referent, generics);
        if listed == Some(true) && (closure.is_some() || is_floatless(&self.referent)) {
            let advice = format!("`{}` holds no float to differentiate; remove it from `wrt`", self.label());
            return Err(Error::new_spanned(&self.referent, advice));
        }
        let is_float = |name: &Ident| name == "f32" || name == "f64" || is_generic_float(name, generics);
        let is_output = self.passing == Passing::Unique && mentions(&self.referent, is_float);
        Ok(match closure {
            Some(signature) => Role::Callback(Box::new(signature)),
            None if listed == Some(false) && !is_output => Role::Constant,
            None => self.default_role(),
        })
    }

    /// What the user calls it.
    pub fn label(&self) -> String {
        if self.name == "self_" { "self".into() } else { self.name.unraw().to_string() }
    }

    pub fn shadow_name(&self, suffix: &str) -> Ident {
        format_ident!("{}_{suffix}", self.label(), span = self.name.span())
    }

    pub fn is_differentiated(&self) -> bool {
        matches!(self.role, Role::Input | Role::Output)
    }

    /// The element type, if it is a slice.
    pub fn slice_element(&self) -> Option<&Type> {
        if let Type::Slice(slice) = &self.referent { Some(&slice.elem) } else { None }
    }

    /// Its type in generated code.
    pub fn ty(&self) -> Type {
        let (referent, lifetime) = (&self.referent, &self.lifetime);
        match self.passing {
            Passing::Owned => referent.clone(),
            Passing::Shared => parse_quote!(&#lifetime #referent),
            Passing::Unique => parse_quote!(&#lifetime mut #referent),
        }
    }
}

/// `ty` without parentheses.
pub fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Paren(inner) => bare(&inner.elem),
        Type::Group(inner) => bare(&inner.elem),
        other => other,
    }
}

/// Whether some identifier in `node` passes `test`.
pub fn mentions(node: &impl ToTokens, test: impl Fn(&Ident) -> bool) -> bool {
    fn search(tokens: proc_macro2::TokenStream, test: &dyn Fn(&Ident) -> bool) -> bool {
        tokens.into_iter().any(|token| match token {
            proc_macro2::TokenTree::Ident(name) => test(&name),
            proc_macro2::TokenTree::Group(group) => search(group.stream(), test),
            _ => false,
        })
    }
    search(node.to_token_stream(), &test)
}

fn has_type_arguments(path: &syn::Path) -> bool {
    let is_type = |argument: &syn::GenericArgument| matches!(argument, syn::GenericArgument::Type(_));
    path.segments.iter().any(|part| matches!(&part.arguments, syn::PathArguments::AngleBracketed(list) if list.args.iter().any(is_type)))
}

/// Whether the written type is ndarray's `ArrayRef`, which is unsized.
pub fn is_array_ref(ty: &Type) -> bool {
    matches!(bare(ty), Type::Path(path) if crate::ir::last_name(&path.path).starts_with("ArrayRef"))
}

/// Whether the written type holds only integers, `bool`, `char` and strings.
pub fn is_floatless(ty: &Type) -> bool {
    const LEAVES: [&str; 5] = ["bool", "char", "str", "String", "Ordering"];
    const HOLDERS: [&str; 17] = [
        "Vec",
        "VecDeque",
        "Option",
        "Result",
        "Box",
        "Rc",
        "Arc",
        "Cell",
        "RefCell",
        "Mutex",
        "Cow",
        "HashMap",
        "HashSet",
        "BTreeMap",
        "BTreeSet",
        "Range",
        "RangeInclusive",
    ];
    struct Floatless(bool);
    impl Visit<'_> for Floatless {
        fn visit_expr(&mut self, _length: &syn::Expr) {}
        fn visit_type(&mut self, ty: &Type) {
            self.0 &= match ty {
                Type::Path(path) => {
                    let name = crate::ir::last_name(&path.path);
                    let is_primitive = |name: &str| INTEGERS.contains(&name) || name == "bool";
                    // Without arguments a `Cell`, a `Range` or an `Arc` is the user's own.
                    let is_holder = HOLDERS.contains(&&*name) || crate::lower::is_array_name(&name);
                    is_primitive(&name)
                        || LEAVES.contains(&&*name)
                        || name.strip_prefix("Atomic").is_some_and(|held| is_primitive(&held.to_lowercase()))
                        || is_holder && has_type_arguments(&path.path)
                        || name == "Result" && path.path.segments.iter().any(|part| part.ident == "fmt")
                }
                Type::ImplTrait(_) | Type::TraitObject(_) | Type::Infer(_) | Type::Macro(_) => false,
                _ => true,
            };
            syn::visit::visit_type(self, ty);
        }
    }
    let mut verdict = Floatless(true);
    verdict.visit_type(ty);
    verdict.0
}

fn bounds_of<'a>(name: &'a Ident, generics: &'a [&Generics]) -> impl Iterator<Item = &'a TypeParamBound> {
    let inline = (generics.iter().flat_map(|generics| generics.type_params()))
        .filter(move |param| param.ident == *name)
        .flat_map(|param| &param.bounds);
    let predicates = generics.iter().flat_map(|g| &g.where_clause).flat_map(|clause| &clause.predicates);
    let later = predicates.filter_map(move |predicate| match predicate {
        syn::WherePredicate::Type(bounded) if single_name(&bounded.bounded_ty) == Some(name) => {
            Some(&bounded.bounds)
        }
        _ => None,
    });
    inline.chain(later.flatten())
}

pub fn single_name(ty: &Type) -> Option<&Ident> {
    if let Type::Path(path) = bare(ty) { path.path.get_ident() } else { None }
}

/// Whether the parameter is bound by `Float`, or by arithmetic and nothing that the user defines.
fn is_generic_float(name: &Ident, generics: &[&Generics]) -> bool {
    const ARITHMETIC: &str = "Num NumAssign NumOps Signed Add Sub Mul Div";
    const HARMLESS: &str = "Copy Clone Debug Display Default PartialEq PartialOrd Send Sync Sized Zero One Neg Sum \
                            AddAssign SubAssign MulAssign DivAssign From FromPrimitive NumCast Differentiable";
    let is_among = |names: &str, bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => {
            let takes_others = names == ARITHMETIC
                && mentions(&bound.path.segments.last().map(|last| &last.arguments), |word| {
                    word != "Output" && word != name && word != "Self"
                });
            !takes_others && names.split_whitespace().any(|known| known == crate::ir::last_name(&bound.path))
        }
        _ => true,
    };
    let is_arithmetic =
        |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(_)) && is_among(ARITHMETIC, bound);
    bounds_of(name, generics).any(is_float_bound)
        || bounds_of(name, generics).any(is_arithmetic)
            && bounds_of(name, generics).all(|bound| is_arithmetic(bound) || is_among(HARMLESS, bound))
}

/// The trait of `num_traits` from which the parameter seems to have the methods of floats.
fn numeric_bound(name: &Ident, generics: &[&Generics]) -> Option<(Ident, &'static str)> {
    let implied = |bound: &TypeParamBound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        match &*crate::ir::last_name(&bound.path) {
            "Float" | "NdFloat" => Some("Float"),
            "FloatCore" => Some("FloatCore"),
            "Signed" => Some("Signed"),
            _ => None,
        }
    };
    bounds_of(name, generics).find_map(implied).map(|bound| (name.clone(), bound))
}

fn is_float_bound(bound: &TypeParamBound) -> bool {
    let is_float = |name: &str| ["Float", "FloatCore", "NdFloat"].contains(&name);
    matches!(bound, TypeParamBound::Trait(bound) if is_float(&crate::ir::last_name(&bound.path)))
}

fn closure_signature(ty: &Type, generics: &[&Generics]) -> Option<Signature> {
    let of_bound = |bound: &TypeParamBound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let syn::PathArguments::Parenthesized(call) = &bound.path.segments.last()?.arguments else {
            return None;
        };
        Some(Signature::of_closure(call.inputs.iter().map(|input| &input.ty), &call.output))
    };
    match bare(ty) {
        Type::ImplTrait(opaque) => opaque.bounds.iter().find_map(of_bound),
        Type::TraitObject(object) => object.bounds.iter().find_map(of_bound),
        Type::FnPtr(pointer) => {
            Some(Signature::of_closure(pointer.inputs.iter().map(|input| &input.ty), &pointer.output))
        }
        other => bounds_of(single_name(other)?, generics).find_map(of_bound),
    }
}
