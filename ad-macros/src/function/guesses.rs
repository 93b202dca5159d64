//! The hidden functions by which rustc confirms what the compiler concluded from names.

use super::types::as_written;
use super::{Function, Home, allow_lints, is_callback};
use crate::rewrite::{has_lifetimes, parameter_names};
use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::ir::Passing;
use pullback_ir::syntax::visitors::visit::{self, Visit};
use pullback_ir::syntax::{bare, is_array_name, last_name, mentions, single_name};
use quote::{format_ident, quote};
use std::hash::{DefaultHasher, Hash, Hasher};
use syn::{FnArg, GenericParam, ReturnType, Type};

impl Function<'_> {
    /// A member with the plain function's signature and this body. A trait has one anyway, for its impls to
    /// replace.
    pub(super) fn confirmation(&self, body: Option<&TokenStream>) -> Option<TokenStream> {
        let empty = quote!({ loop {} });
        let body = body.or((self.owner.home == Home::Trait).then_some(&empty))?;
        let mut sig =
            syn::Signature { ident: self.hidden("guesses"), constness: None, ..self.written.sig.clone() };
        sig.generics.make_where_clause().predicates.extend(self.sized_bounds());
        let allow = self.allow_lints();
        if crate::lints::may_allow("unused") {
            return Some(quote!(#[doc(hidden)] #allow #sig #body));
        }
        let patterns = sig.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(&*typed.pat),
            FnArg::Receiver(_) => None,
        });
        let uses = pullback_ir::names::uses_of_bindings(patterns);
        let this = sig
            .receiver()
            .map(|syn::Receiver { mutability, self_token, .. }| quote!(let _ = &#mutability #self_token;));
        // The search for a method learns from a call that diverges.
        let searches = pullback_ir::syntax::mentions(body, |name| name == "__search");
        let diverging = crate::lints::allow_unavoidable("unreachable_code").filter(|_| searches);
        Some(quote!(#[doc(hidden)] #allow #diverging #sig { #this #uses #body }))
    }

    /// The same as items, for an operator or `From`, whose traits have no room for it.
    pub(super) fn confirmation_apart(&self, body: &TokenStream) -> TokenStream {
        let sig = self.written.sig;
        let name = self.hidden("guesses");
        let receiver = sig.receiver().map(|_| match self.parameters()[0].passing {
            Passing::Unique => quote!(&mut self,),
            _ => quote!(self,),
        });
        let typed =
            |input: &FnArg| if let FnArg::Typed(typed) = input { Some(typed.ty.clone()) } else { None };
        let types: Vec<_> = sig.inputs.iter().filter_map(typed).collect();
        let names: Vec<_> = (0..types.len()).map(|at| format_ident!("__Operand{at}")).collect();
        let output = if let ReturnType::Type(_, ty) = &sig.output { quote!(#ty) } else { quote!(()) };
        let generics = &self.owner.generics;
        let self_ty = &self.owner.self_ty;
        let bounds = &generics.where_clause;
        let member = self.confirmation(Some(body));
        quote! {
            trait __Guesses<#(#names),*>: ::core::marker::Sized {
                type Output;
                fn #name(#receiver #(_: #names),*) -> Self::Output;
            }
            impl #generics __Guesses<#(#types),*> for #self_ty #bounds {
                type Output = #output;
                #member
            }
        }
    }

    /// A probe that is found as its rule's are, and says whether the method is inherent or a trait's.
    pub(super) fn origin(&self) -> Option<TokenStream> {
        self.sig.receiver()?;
        let runtime = &self.runtime;
        let course = match &self.parameters()[0] {
            this if this.consumed_self.is_some() => quote!(BeforeValue),
            this if this.passing == Passing::Shared => quote!(BeforeShared),
            _ => quote!(BeforeUnique),
        };
        let in_trait =
            |rival: TokenStream| quote!(#runtime::guess::InTrait<#runtime::guess::#course, #rival>);
        let (origin, value) = match self.owner.home {
            Home::Inherent => (quote!(#runtime::guess::Inherent), quote!(#runtime::key())),
            Home::Trait => {
                let unknown = in_trait(quote!(()));
                (in_trait(quote!(impl ::core::marker::Sized)), quote!(#runtime::key::<#unknown>()))
            }
            Home::TraitImpl if self.has_known_namesake() => {
                (in_trait(quote!(#runtime::guess::Hidden<true>)), quote!(#runtime::key()))
            }
            Home::TraitImpl => {
                let module = self.namesake_module()?;
                (in_trait(quote!(#runtime::guess::Hidden<{ #module::IS_HIDDEN }>)), quote!(#runtime::key()))
            }
            Home::Free | Home::Operator => return None,
        };
        let bounds = (self.owner.home == Home::Trait).then(|| {
            let call = self.choice_of_impl();
            quote!(where Self: ::core::marker::Sized, __Call: #call)
        });
        let vis = self.written.vis;
        let name = self.hidden("origin");
        let allow = allow_lints();
        Some(quote! {
            #[doc(hidden)]
            #allow
            #vis fn #name<__Call>(&self, _: __Call) -> #runtime::Key<#origin> #bounds { #value }
        })
    }

    /// A bound on the types of a call, by which rustc infers the trait's parameters as it does for that call.
    fn choice_of_impl(&self) -> TokenStream {
        let runtime = &self.runtime;
        let is_of_trait = |name: &Ident| parameter_names(&self.owner.generics).any(|it| it == name);
        let is_own =
            |name: &Ident| name == "impl" || parameter_names(&self.sig.generics).any(|it| it == name);
        let stated = |ty: Type| match bare(&ty) {
            Type::Reference(to) if single_name(&to.elem).is_some_and(is_of_trait) => {
                let referent = &to.elem;
                Some(quote!(First: ::core::ops::Deref<Target = #referent>,))
            }
            _ if mentions(&ty, is_own) || has_lifetimes(&ty) => None,
            _ => mentions(&ty, is_of_trait).then(|| quote!(First = #ty,)),
        };
        let arguments =
            self.parameters()[1..].iter().map(|it| stated(as_written(it)).filter(|_| !is_callback(it)));
        let types = [stated(self.signature.result.clone())].into_iter().chain(arguments);
        types
            .rev()
            .fold(None, |rest, first| match (first, rest) {
                (None, None) => None,
                (first, None) => Some(quote!(#runtime::guess::CallTypes<#first>)),
                (first, Some(rest)) => Some(quote!(#runtime::guess::CallTypes<#first Rest: #rest>)),
            })
            .unwrap_or_default()
    }

    /// Whether the resolver has found an inherent method of this name. rustc cannot be asked about a generic one.
    fn has_known_namesake(&self) -> bool {
        self.judging.sight.as_ref().is_some_and(|sight| sight.has_inherent_namesake())
            && !self.written.body.is_some_and(|body| calls_on_self(body, &self.sig.ident))
    }

    /// The name of the module that says whether the type of a trait's impl has an inherent function of this
    /// name.
    ///
    /// `None` where that function might be generic, as it could not be named then, or where it is called from
    /// here.
    fn namesake_module(&self) -> Option<Ident> {
        self.sig.receiver().filter(|_| !crate::lints::is_outline())?;
        let name = &self.sig.ident;
        let self_ty = self.owner.self_ty.as_ref()?;
        let Type::Path(path) = bare(self_ty) else { return None };
        let type_name = last_name(&path.path);
        let is_parameter = self.owner.generics.type_params().any(|param| param.ident == type_name);
        let is_foreign = !type_name.starts_with(char::is_uppercase)
            || is_array_name(&type_name)
            || STANDARD_TYPES.contains(&&*type_name);
        let has_odd_constant = self
            .owner
            .generics
            .const_params()
            .any(|param| single_name(&param.ty).is_none_or(|ty| ty != "usize"));
        let is_bound_by_self = mentions(&self.owner.generics.where_clause, |word| word == "Self")
            || mentions(&self.owner.generics, |word| word == "Self");
        let has_instance = self.owner.generics.params.is_empty() || !has_odd_constant && !is_bound_by_self;
        let is_generic = self.sig.generics.type_params().next().is_some() || !has_instance;
        let may_forward = self.written.body.is_some_and(|body| calls_on_self(body, name));
        if is_parameter || is_foreign || is_generic || may_forward || self.has_known_namesake() {
            return None;
        }
        // A type may have several impls of one generic trait.
        let mut hasher = DefaultHasher::new();
        let declared_in = &self.owner.declared_in;
        quote!(#declared_in #self_ty).to_string().hash(&mut hasher);
        Some(format_ident!("__{}_{}_{:x}", type_name, name, hasher.finish(), span = Span::call_site()))
    }

    /// The items of that module, which stand beside the impl. No other trait is in scope there, so the name
    /// is that of the inherent function or else of the sentinel's.
    ///
    /// The module cannot name the bounds of a generic impl, so it asks about the instance for `f64`, if there
    /// is one.
    pub fn namesake_question(&self) -> Vec<TokenStream> {
        let Some(module) = self.namesake_module() else { return Vec::new() };
        let name = &self.sig.ident;
        let self_ty = &self.owner.self_ty;
        let allow = allow_lints();
        let generics = &self.owner.generics;
        let written = generics
            .where_clause
            .iter()
            .filter(|_| !generics.params.is_empty())
            .flat_map(|clause| &clause.predicates);
        // These take the place of the bounds that the impl's type implies.
        let types = generics.type_params().map(|param| &param.ident);
        let lifetimes = generics.lifetimes().map(|param| &param.lifetime);
        let bounds = quote!(where #(#written,)* #(#types: 'static,)* #(#lifetimes: 'static,)*);
        let (arguments, asked): (Vec<_>, Vec<_>) = generics.params.iter().map(as_type_argument).unzip();
        let instance = quote!(#module::Instance<(#(#arguments,)*)>);
        let question = quote! {
            #allow
            mod #module {
                #![no_implicit_prelude]
                pub(super) struct Instance<Arguments>(Arguments);
                trait Missing {
                    const EXISTS: bool = false;
                }
                impl<Arguments> Missing for Instance<Arguments> {}
                pub(super) trait Subject<const EXISTS: bool> {
                    type Type: ?::core::marker::Sized;
                }
                impl<Arguments> Subject<false> for Instance<Arguments> {
                    type Type = ();
                }
                trait Sentinel {
                    fn #name() {}
                }
                impl<T: ?::core::marker::Sized> Sentinel for T {}
                struct Both<A, B>(A, B);
                impl<F> Both<F, F> {
                    fn differ(self) -> [(); 0] { [] }
                }
                trait Two: ::core::marker::Sized {
                    fn differ(self) -> [(); 1] { [()] }
                }
                impl<A, B> Two for Both<A, B> {}
                const fn holds<const N: usize>(_: &impl ::core::ops::Fn() -> [(); N]) -> bool { N == 1 }
                type Asked = Instance<(#(#asked,)*)>;
                type Type = <Asked as Subject<{ Asked::EXISTS }>>::Type;
                pub(super) const IS_HIDDEN: bool = holds(
                    &|| Both(<Type>::#name, <Type as Sentinel>::#name).differ()
                );
            }
        };
        vec![
            question,
            quote!(#allow impl #generics #instance #bounds { const EXISTS: bool = true; }),
            quote! {
                #allow impl #generics #module::Subject<true> for #instance #bounds { type Type = #self_ty; }
            },
        ]
    }
}

/// Their inherent methods may be generic, and are none of the user's.
const STANDARD_TYPES: [&str; 8] = ["Vec", "VecDeque", "Option", "Result", "Box", "Rc", "Arc", "Complex"];

/// A type that carries the parameter of an impl, and the same for the instance that is asked about.
fn as_type_argument(parameter: &GenericParam) -> (TokenStream, TokenStream) {
    match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => (quote!(*const #ident), quote!(*const f64)),
        GenericParam::Lifetime(syn::LifetimeParam { lifetime, .. }) => {
            (quote!(&#lifetime ()), quote!(&'static ()))
        }
        GenericParam::Const(syn::ConstParam { ident, .. }) => (quote!([(); #ident]), quote!([(); 2])),
    }
}

/// Whether `body` may call the function `name` of its own type, and not just that of a field.
fn calls_on_self(body: &syn::Block, name: &Ident) -> bool {
    struct Search<'a>(&'a Ident, bool);
    impl Visit<'_> for Search<'_> {
        fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
            self.1 |= call.method == *self.0 && !matches!(*call.receiver, syn::Expr::Field(_));
            visit::visit_expr_method_call(self, call);
        }
        fn visit_path(&mut self, path: &syn::Path) {
            self.1 |= path.segments.len() > 1 && *self.0 == last_name(path);
        }
    }
    let mut search = Search(name, false);
    search.visit_block(body);
    search.1
}
