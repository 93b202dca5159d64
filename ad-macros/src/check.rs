//! The generated half of `assert_gradient!`.
//!
//! Each function with entry points gets one hidden function that takes the same arguments and
//! knows how to run it once, in any mode, on copies of them. The runtime's `check` module decides
//! what to run and judges the answers.

use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::ir::Passing;
use pullback_ir::syntax::visitors::visit_mut::{self, VisitMut};
use pullback_ir::syntax::{Parameter, Role, Signature, hygienic, mentions};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, Expr, Generics, Type, parse_quote};

/// Where a function is declared.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    /// The checker is `__check`, in the companion's `impl`.
    Free,
    /// The checker is `__m_check`, in an inherent `impl` with these generics.
    Impl(&'a Generics),
    /// The checker is `__m_check`, a provided method of a trait with these generics.
    Trait(&'a Generics),
}

/// An annotated function or method.
pub struct Subject<'a> {
    /// As the user wrote it.
    pub sig: &'a syn::Signature,
    /// The generics of its entry points, with every bound that those need.
    pub generics: &'a Generics,
    pub owner: Owner<'a>,
    pub signature: &'a Signature,
    /// The path of the plain function, with any turbofish. A receiver is passed first.
    pub plain: TokenStream,
    /// The paths of `vjp` and `vjp_batch`, likewise, if reverse mode is generated.
    pub vjp: Option<[TokenStream; 2]>,
    /// The paths of `jvp` and `jvp_batch`, if forward mode is generated.
    pub jvp: Option<[TokenStream; 2]>,
    /// The path of `hvp`, if the function has it.
    pub hvp: Option<TokenStream>,
    /// Whether the value is promised bit for bit, which under `fast_math` it is not.
    pub exact: bool,
    pub vis: &'a syn::Visibility,
    /// The path of the hidden runtime module.
    pub runtime: &'a syn::Path,
}

/// The associated function that `assert_gradient!` calls.
pub fn checker(subject: &Subject) -> TokenStream {
    let Subject { sig, signature, vis, runtime, exact, .. } = subject;
    let name = match subject.owner {
        Owner::Free => format_ident!("__check"),
        Owner::Impl(_) | Owner::Trait(_) => method_checker(&sig.ident),
    };
    let label = sig.ident.unraw().to_string();
    let generics = with_clone_bounds(subject);
    let where_clause = &generics.where_clause;
    let inputs = sig.inputs.iter().zip(&signature.parameters).map(|(input, parameter)| match input {
        syn::FnArg::Receiver(receiver) => receiver.to_token_stream(),
        syn::FnArg::Typed(typed) => {
            let name = &parameter.name;
            let mut ty = (*typed.ty).clone();
            if is_copied(parameter) {
                RequireClone.visit_type_mut(&mut ty);
            }
            quote!(#name: #ty)
        }
    });
    let body = match obstacle(subject) {
        Some(obstacle) => quote!(#runtime::check::refuse(#label, #obstacle)),
        None => {
            let trial = local("trial");
            let run = one_trial(subject);
            let forward = subject.jvp.is_some();
            let reverse = subject.vjp.is_some();
            let hessian = subject.hvp.is_some();
            quote! {
                use #runtime::check::{Cloneable as _, NotCloneable as _};
                #runtime::check::Check {
                    name: #label, forward: #forward, reverse: #reverse, hessian: #hessian, exact: #exact
                }
                    .run(&mut |#trial| { #run });
            }
        }
    };
    let allow = crate::lints::allow_lints();
    quote! {
        #[doc(hidden)]
        #[inline]
        #[track_caller]
        #allow
        #vis fn #name #generics(#(#inputs),*) #where_clause { #body }
    }
}

/// Turns a call into the same call of its checker.
pub fn assert_gradient(input: TokenStream) -> syn::Result<TokenStream> {
    const ADVICE: &str = "`assert_gradient!` takes one call of an `#[autodiff]` function or method, \
                          such as `assert_gradient!(f(&x, 2.0))`";
    let parser = syn::punctuated::Punctuated::<Expr, syn::Token![,]>::parse_terminated;
    let mut arguments = syn::parse::Parser::parse2(parser, input)?.into_iter();
    let mut call = arguments.next().ok_or_else(|| Error::new(Span::call_site(), ADVICE))?;
    if let Some(extra) = arguments.next() {
        return Err(Error::new_spanned(extra, ADVICE));
    }
    match ungrouped(&mut call) {
        Expr::MethodCall(call) => call.method = method_checker(&call.method),
        Expr::Call(call) => match ungrouped(&mut call.func) {
            Expr::Path(callee) => redirect(callee),
            other => return Err(Error::new_spanned(other, ADVICE)),
        },
        other => return Err(Error::new_spanned(other, ADVICE)),
    }
    Ok(call.into_token_stream())
}

fn ungrouped(expr: &mut Expr) -> &mut Expr {
    match expr {
        Expr::Group(group) => ungrouped(&mut group.expr),
        Expr::Paren(paren) => ungrouped(&mut paren.expr),
        other => other,
    }
}

/// Only its capital letter tells the type in `Type::m` from the module in `module::f`.
fn redirect(callee: &mut syn::ExprPath) {
    let segments = &mut callee.path.segments;
    let is_type = |segment: &syn::PathSegment| {
        let name = segment.ident.unraw().to_string();
        name.starts_with(char::is_uppercase) || name == "f32" || name == "f64"
    };
    let is_method = callee.qself.is_some() || segments.iter().nth_back(1).is_some_and(is_type);
    let Some(last) = segments.last_mut() else { return };
    if is_method {
        last.ident = method_checker(&last.ident);
    } else {
        let ident = Ident::new("__check", last.ident.span());
        let arguments = std::mem::take(&mut last.arguments);
        segments.push(syn::PathSegment { ident, arguments });
    }
}

fn method_checker(method: &Ident) -> Ident {
    format_ident!("__{}_check", method, span = method.span())
}

/// The suffix keeps it apart from the parameters, which have the same hygiene.
fn local(name: &str) -> Ident {
    hygienic(&format!("{name}__"), Span::call_site())
}

/// Whether each trial needs a copy of its own, to perturb, consume or overwrite.
fn is_copied(parameter: &Parameter) -> bool {
    parameter.is_differentiated() || parameter.passing != Passing::Shared || parameter.consumed_self.is_some()
}

/// Why the function cannot be run on copies of its arguments, where its signature shows that.
fn obstacle(subject: &Subject) -> Option<&'static str> {
    let parameters = &subject.signature.parameters;
    let is_free = |lifetime: &syn::Lifetime| {
        let name = &lifetime.ident;
        let is_unbounded = |own: &syn::LifetimeParam| own.lifetime == *lifetime && own.bounds.is_empty();
        name == "_"
            || subject.generics.lifetimes().any(is_unbounded)
                && !mentions(&subject.generics.where_clause, |used| used == name)
                && !parameters.iter().any(|parameter| mentions(&parameter.referent, |used| used == name))
    };
    let outlives_copy = |p: &Parameter| is_copied(p) && !p.lifetime.as_ref().is_none_or(is_free);
    if parameters.iter().any(outlives_copy) {
        Some("it borrows an argument for longer than a copy of it would live")
    } else if matches!(subject.sig.safety, syn::Safety::Unsafe(_)) {
        Some("it is `unsafe`")
    } else if parameters
        .iter()
        .any(|it| it.is_differentiated() && matches!(it.referent, Type::TraitObject(_)))
    {
        Some("it takes a trait object, which cannot be copied")
    } else {
        None
    }
}

/// Only type parameters are bounded. A concrete type may not be nameable in a `where` clause, for
/// its elided lifetimes, so the runtime's `Original` finds out whether that is `Clone`.
fn with_clone_bounds(subject: &Subject) -> Generics {
    let copied = || subject.signature.parameters.iter().filter(|parameter| is_copied(parameter));
    let is_in_copy =
        |name: &str| copied().any(|parameter| mentions(&parameter.referent, |used| used == name));
    let mut generics = subject.generics.clone();
    let predicates = &mut generics.make_where_clause().predicates;
    let own = subject.generics.type_params().map(|param| (param, false));
    let outer = match subject.owner {
        Owner::Free => None,
        Owner::Impl(outer) | Owner::Trait(outer) => Some(outer),
    };
    let outer = outer.into_iter().flat_map(Generics::type_params).map(|param| (param, is_in_copy("Self")));
    for (syn::TypeParam { ident, .. }, is_in_self) in own.chain(outer) {
        if is_in_self || is_in_copy(&ident.to_string()) {
            predicates.push(parse_quote!(#ident: ::core::clone::Clone));
        }
    }
    if let Owner::Trait(_) = subject.owner {
        predicates.push(parse_quote!(Self: ::core::marker::Sized));
        if is_in_copy("Self") {
            predicates.push(parse_quote!(Self: ::core::clone::Clone));
        }
    }
    generics
}

/// Adds `Clone` to each `impl Trait`.
struct RequireClone;

impl VisitMut for RequireClone {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(opaque) => {
                opaque.bounds.push(parse_quote!(::core::clone::Clone));
                *ty = parse_quote!((#opaque));
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// Copies the arguments, makes the call that the trial asks for, and shows it what came out.
fn one_trial(subject: &Subject) -> TokenStream {
    let Subject { sig, signature, plain, runtime, .. } = subject;
    let [trial, result, result_tan] = ["trial", "result", "result_tan"].map(local);
    let mut copies = Vec::new();
    let mut arguments = Vec::new();
    for (input, parameter) in sig.inputs.iter().zip(&signature.parameters) {
        let name = &parameter.name;
        let label = parameter.label();
        let (given, is_borrowed) = match input {
            syn::FnArg::Receiver(receiver) => (
                receiver.self_token.to_token_stream(),
                parameter.consumed_self.is_none() || parameter.is_boxed,
            ),
            syn::FnArg::Typed(_) => (name.to_token_stream(), parameter.passing != Passing::Owned),
        };
        if !is_copied(parameter) {
            arguments.push(given);
            continue;
        }
        let original = if is_borrowed { quote!(&*#given) } else { quote!(&#given) };
        copies.push(match pullback_ir::syntax::is_array_ref(&parameter.referent) {
            true => quote!(let mut #name = #runtime::std::boxed::Box::new(#given.to_owned());),
            false => quote!(let mut #name = (&#runtime::check::Original(#original)).copy_or_panic(#label);),
        });
        if parameter.is_differentiated() {
            copies.push(quote!(#trial.argument(#label, &mut *#name);));
        }
        arguments.push(match &parameter.view {
            Some(syn::Type::Reference(_)) => quote!(&mut #name.view_mut()),
            Some(_) => quote!(#name.view_mut()),
            None if parameter.is_boxed => quote!(#name),
            None => passed(parameter, quote!(*#name)),
        });
    }

    let with_role = |is_output| {
        let differentiated = signature.parameters.iter().filter(|parameter| parameter.is_differentiated());
        differentiated.filter(move |parameter| matches!(parameter.role, Role::Output) == is_output)
    };
    let inputs: Vec<_> = with_role(false).collect();
    let outputs: Vec<_> = with_role(true).collect();
    let names = |of: &[&Parameter]| of.iter().map(|p| p.name.clone()).collect::<Vec<_>>();
    let labels = |of: &[&Parameter]| of.iter().map(|p| p.label()).collect::<Vec<_>>();
    let shadows = |of: &[&Parameter]| of.iter().map(|p| p.shadow_name("shadow__")).collect::<Vec<_>>();
    let input = names(&inputs);
    let input_label = labels(&inputs);
    let input_shadow = shadows(&inputs);
    let output = names(&outputs);
    let output_label = labels(&outputs);
    let output_shadow = shadows(&outputs);

    let stills = |of: &[&Parameter]| of.iter().map(|p| p.shadow_name("still__")).collect::<Vec<_>>();
    let input_still = stills(&inputs);
    let output_still = stills(&outputs);
    let result_still = local("result_still");
    let passed_all = |names: &[Ident]| -> Vec<_> {
        inputs.iter().zip(names).map(|(p, name)| passed(p, quote!(#name))).collect()
    };
    let tangents = passed_all(&input_shadow);
    let zero_tangents = passed_all(&input_still);
    let zeros = quote!(#runtime::check::Floats::zero_shadow);

    let forward = subject.jvp.iter().map(|[jvp, batch]| {
        quote! {
            if #trial.is_forward() {
                #(let #input_shadow = #trial.tangent(#input_label, &*#input);)*
                #(let mut #output_shadow = #trial.tangent(#output_label, &*#output);)*
                let (#result, #result_tan) = if #trial.is_batched() {
                    #(let #input_still = #zeros(&*#input);)*
                    #(let mut #output_still = #zeros(&*#output);)*
                    let (#result, [#result_still, #result_tan]) =
                        #batch(
                            #(#arguments,)*
                            #([#zero_tangents, #tangents],)*
                            #([&mut #output_still, &mut #output_shadow],)*
                        );
                    #trial.still(&#result_still);
                    #(#trial.still(&#output_still);)*
                    (#result, #result_tan)
                } else {
                    #jvp(#(#arguments,)* #(#tangents,)* #(&mut #output_shadow,)*)
                };
                #trial.result(&#result);
                #trial.result_tangent(&#result_tan);
                #(#trial.derivative(#output_label, &#output_shadow);)*
            } else
        }
    });
    let reverse = subject.vjp.iter().map(|[vjp, batch]| {
        let seed = (!signature.returns_unit()).then(|| quote!(#trial.result_seed(),));
        let seeds = (!signature.returns_unit()).then(|| quote!([#trial.zero_seed(), #trial.result_seed()],));
        quote! {
            if #trial.is_reverse() {
                #(let mut #output_shadow = #trial.seed(#output_label, &*#output);)*
                let (#result, (#(#input_shadow),*)) = if #trial.is_batched() {
                    #(let mut #output_still = #zeros(&*#output);)*
                    let (#result, [(#(#input_still),*), #result_tan]) =
                        #batch(#(#arguments,)* #seeds #([&mut #output_still, &mut #output_shadow],)*);
                    #(#trial.still(&#input_still);)*
                    #(#trial.still(&#output_still);)*
                    (#result, #result_tan)
                } else {
                    #vjp(#(#arguments,)* #seed #(&mut #output_shadow,)*)
                };
                #trial.result(&#result);
                #(#trial.derivative(#input_label, &#input_shadow);)*
                #(#trial.derivative(#output_label, &#output_shadow);)*
            } else
        }
    });
    let second = subject.hvp.iter().map(|hvp| {
        quote! {
            if #trial.is_second() {
                #(let #input_shadow = #trial.tangent(#input_label, &*#input);)*
                let (#(#input_shadow),*) = #hvp(#(#arguments,)* #(#tangents,)*);
                #(#trial.derivative(#input_label, &#input_shadow);)*
            } else
        }
    });
    quote! {
        #(#copies)*
        #(#forward)* #(#reverse)* #(#second)* {
            #trial.result(&#plain(#(#arguments),*));
        }
        #(#trial.output(#output_label, &*#output);)*
    }
}

/// `place`, passed the way that the user's function takes `parameter`.
fn passed(parameter: &Parameter, place: TokenStream) -> TokenStream {
    match parameter.passing {
        Passing::Shared if parameter.consumed_self.is_none() => quote!(&#place),
        Passing::Unique => quote!(&mut #place),
        Passing::Shared | Passing::Owned => place,
    }
}
