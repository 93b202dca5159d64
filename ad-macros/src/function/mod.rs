//! One annotated function, and the pieces of code that it gets wherever it is declared.
//!
//! Its *bodies* hold the derivatives. A call site reaches them through a *rule*, which a *probe*
//! hands out; users reach them through *entry points*.

mod arguments;
mod bodies;
mod checkpoint;
mod checks;
mod closures;
mod constants;
mod custom;
mod custom_outputs;
mod entry;
pub mod explain;
mod floats;
mod generics;
mod guesses;
mod helpers;
mod inseparable;
mod integers;
mod judging;
mod makers;
#[cfg(feature = "sparse")]
mod nest;
mod objects;
mod problem;
pub mod promise;
mod recursion;
mod repeated;
mod reports;
mod rule;
mod second;
mod sweeps;
mod twins;
mod types;

pub use crate::lints::allow_lints;
pub use explain::dependency as explain_dependency;
#[cfg(feature = "sparse")]
pub use explain::write as write_explanation;
pub use generics::Split;
pub use objects::ObjectTrait;
pub use rule::Poison;
pub use types::directions;

use crate::options::{Mode, Options};
use crate::rewrite::{self, parameter_names};
use judging::Judging;
use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::ir::Passing;
use pullback_ir::resolve::Reach;
use pullback_ir::syntax::visitors::visit::{self, Visit};
use pullback_ir::syntax::{
    Parameter, Role, Signature, gives_constant_items, is_floatless, mentions, owner_and_name,
};
use pullback_ir::{Derivative, Scope};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, FnArg, Generics, Path, Result, Type, Visibility};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Free,
    Inherent,
    Trait,
    TraitImpl,
    /// The `impl` of an operator or of `From`. Its bodies go in an `impl` of one of the runtime's traits.
    Operator,
}

/// What a function is declared in.
pub struct Owner<'a> {
    pub home: Home,
    pub generics: Generics,
    pub self_ty: Option<Type>,
    /// The trait that has the function.
    pub declared_in: Option<Path>,
    /// The trait that has its bodies.
    pub bodies_in: Option<Path>,
    pub scope: &'a Scope,
    pub implementor: Implementor,
}

/// What a trait's own methods know of `Self`.
#[derive(Default)]
pub struct Implementor {
    pub supertraits: Vec<syn::TypeParamBound>,
    /// Some method of the trait differentiates it.
    pub is_differentiated: bool,
}

impl<'a> Owner<'a> {
    /// With no generics, type or trait.
    pub fn bare(home: Home, scope: &'a Scope) -> Self {
        Self {
            home,
            generics: Generics::default(),
            self_ty: None,
            declared_in: None,
            bodies_in: None,
            implementor: Implementor::default(),
            scope,
        }
    }
}

/// A function as the user wrote it.
pub struct Written<'a> {
    pub vis: &'a Visibility,
    pub sig: &'a syn::Signature,
    pub body: Option<&'a syn::Block>,
}

pub struct Function<'a> {
    owner: &'a Owner<'a>,
    written: Written<'a>,
    options: &'a Options,
    /// With names for the types and lifetimes that the written one leaves without.
    sig: syn::Signature,
    pub signature: Signature,
    /// Its own, less closure types, with the bounds that derivatives need.
    generics: Generics,
    runtime: Path,
    judging: Judging,
    /// A mistake in its options, after which it gets stand-ins for bodies.
    error: Option<Error>,
    /// It is a formula, whose second derivative callers get without asking.
    is_second_implied: bool,
    /// It is the twin of another, and has bodies only. See Note [Bodies for floats].
    is_at_floats: bool,
    /// Whether such a twin's bodies have been written.
    has_float_bodies: std::cell::Cell<bool>,
    /// What entry points may count on, once its fused body has been written.
    fused: std::cell::Cell<bodies::Fused>,
    /// Whether one of the bodies that have been written calls another derivative by name.
    calls_by_name: std::cell::Cell<bool>,
}

impl<'a> Function<'a> {
    /// `None` if there is nothing to differentiate. An error means that not even its derivatives'
    /// signatures can be written.
    pub fn read(written: Written<'a>, owner: &'a Owner, options: &'a Options) -> Result<Option<Self>> {
        let mut sig = written.sig.clone();
        let stored = makers::stored_parameters(&written, owner);
        makers::name_stored(&mut sig, &stored);
        let judging = Judging::of(&sig.ident, options);
        makers::take_lodged(&mut sig, judging.sight.as_ref(), &options.runtime());
        rewrite::name_opaque_types(&mut sig);
        if owner.home != Home::Operator {
            rewrite::name_lifetimes(&mut sig);
        }
        makers::box_made(&mut sig, owner, &options.runtime());
        let bounds = owner.bounds(&sig.generics, written.body.is_some(), judging.sight.as_ref());
        let read = |wrt: Option<&[Ident]>| Signature::read_bounded(&sig, &owner.generics, wrt, &bounds);
        let valid = |names: &Vec<Ident>| -> Vec<Ident> {
            names.iter().filter(|&name| read(Some(std::slice::from_ref(name))).is_ok()).cloned().collect()
        };
        let wrt = options.wrt.clone().or_else(|| options.inherited_wrt.as_ref().map(valid));
        let mut error = options.error.clone();
        let mut signature = read(wrt.as_deref()).or_else(|mistake| {
            error.get_or_insert(mistake);
            read(wrt.as_ref().map(valid).filter(|names| !names.is_empty()).as_deref())
        })?;

        makers::unbox_receiver(&mut signature, owner);
        if owner.home == Home::TraitImpl && !options.is_internal() {
            integers::promote(&mut signature, owner, judging.sight.as_ref(), wrt.as_deref());
        }
        if let Some(helper) = &options.helper {
            let is_given = |at: usize| helper.differentiated >> at & 1 == 1;
            let constant = signature
                .parameters
                .iter_mut()
                .enumerate()
                .filter(|(at, it)| !is_given(*at) && it.is_differentiated());
            constant.for_each(|(_, parameter)| parameter.role = Role::Constant);
        }
        if let Some(sight) = &judging.sight {
            let ranges =
                helpers::ranges_of_floats(&signature).filter(|_| judging.is_helper).collect::<Vec<_>>();
            constants::demote(&mut signature, &sig, owner, sight, wrt.as_deref())?;
            ranges.into_iter().for_each(|(at, role)| signature.parameters[at].role = role);
        }
        makers::take_as_values(&mut signature, &stored);
        if !signature.has_callbacks()
            && !signature.parameters.iter().any(Parameter::is_differentiated)
            && !makers::makes_closures(&signature, owner, judging.sight.as_ref())
        {
            return error.map_or(Ok(None), Err);
        }
        // Its callers run it as it is.
        if gives_constant_items(&sig) {
            return error.map_or(Ok(None), Err);
        }
        judging.sight.iter().try_for_each(|sight| inseparable::refuse_rule(&signature, sight))?;
        refuse_unsupported(&sig)?;
        let runtime = options.runtime();
        signature.lend_views(&runtime);
        own_receiver(&mut signature, owner, options, &judging);
        refuse_unique_views(&signature)?;
        if let Some(sight) = &judging.sight {
            constants::supply(&signature, &sig.generics, owner, sight, options)?;
        }
        if let Err(mistake) = custom::validate(options, &signature) {
            error.get_or_insert(mistake);
        }
        rename_clashing(&mut signature.parameters);
        let generics = generics::for_derivatives(&sig, &signature, owner, options);
        let mut function = Self {
            owner,
            written,
            options,
            sig,
            signature,
            generics,
            runtime,
            judging,
            error,
            is_second_implied: false,
            is_at_floats: false,
            has_float_bodies: Default::default(),
            fused: Default::default(),
            calls_by_name: Default::default(),
        };
        function.is_second_implied = function.may_imply_second_order()
            && matches!(
                function.compile().map(|program| program.map(|mut it| it.imply_second_order())),
                Ok(Some(true))
            );
        Ok(Some(function))
    }

    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    pub fn has(&self, mode: Mode) -> bool {
        self.options.has(mode)
    }

    /// Whether callers can have `mode`, which may be without its entry points.
    fn offers(&self, mode: Mode) -> bool {
        self.has(mode) || mode == Mode::Hessian && self.is_second_implied
    }

    fn may_imply_second_order(&self) -> bool {
        let takes_a_number = |parameter: &Parameter| {
            parameter.passing == Passing::Owned
                && (types::is_primitive_float(&parameter.referent)
                    || !parameter.is_differentiated() && is_floatless(&parameter.referent))
        };
        self.owner.home == Home::Free
            && !self.judging.is_helper
            && Mode::ALL.map(|mode| self.has(mode) && self.options.custom_rule(mode).is_none())
                == [true, true, false]
            && self.options.vjp.is_none()
            && self.parameters().iter().all(takes_a_number)
            && types::is_primitive_float(&self.signature.result)
    }

    fn parameters(&self) -> &[Parameter] {
        &self.signature.parameters
    }

    /// The name of a piece of plumbing.
    fn hidden(&self, piece: &str) -> Ident {
        let piece = if self.is_at_floats { &format!("float_{piece}") } else { piece };
        hidden(self.owner.home, &self.sig.ident, piece)
    }

    /// The path of one of its bodies.
    fn body_path(&self, derivative: Derivative) -> TokenStream {
        let owner = qualified_self(self.owner.bodies_in.as_ref());
        let name = self.hidden(bodies::name_of(derivative));
        let names = parameter_names(&self.generics);
        let directions = derivative.has_directions().then(|| quote!(_));
        quote!(#owner::#name::<#(#names,)* #directions>)
    }

    /// The path of the function itself.
    fn plain_path(&self) -> TokenStream {
        let name = &self.sig.ident;
        let arguments = parameter_names(&self.written.sig.generics);
        let owner = qualified_self(self.owner.declared_in.as_ref());
        match self.owner.home {
            Home::Free => quote!(#name::<#(#arguments),*>),
            _ => quote!(#owner::#name::<#(#arguments),*>),
        }
    }

    /// What a free function or an inherent method gets: members of an `impl` of `self_ty`, and items
    /// beside that.
    pub fn standalone(&self, self_ty: &dyn ToTokens) -> (Vec<TokenStream>, TokenStream) {
        if self.judging.reach == Reach::Never {
            return (vec![self.mention()], TokenStream::new());
        }
        let bodies = self.bodies();
        let Written { vis, sig, .. } = self.written;
        let (probes, rules) = match bodies.deferred {
            Some(error) => {
                let Poison { declaration, probes, .. } =
                    Poison::new(self.owner, vis, sig, self.options, error);
                (probes, vec![declaration])
            }
            None => (self.probes(), self.rules(vis, self_ty)),
        };
        // The mention is first so that a missing derive is reported before what follows from it.
        let members = [vec![self.mention()], self.entry_points(), probes, bodies.functions];
        let items =
            rules.into_iter().chain([bodies.blames]).chain(bodies.error.map(Error::into_compile_error));
        (members.concat(), items.collect())
    }

    /// The members of a free function's companion are in a block that allows them all at once.
    fn allow_lints(&self) -> Option<TokenStream> {
        (self.owner.home != Home::Free).then(allow_lints)
    }

    /// Calls the function, which may otherwise be reported as unused where only its derivatives are.
    /// It is also the one place that checks the types which the derivatives take on trust.
    pub fn mention(&self) -> TokenStream {
        let name = self.hidden("plain");
        let plain = self.plain_path();
        let allow = self.allow_lints();
        let mut generics = self.written.sig.generics.clone();
        if self.owner.home == Home::Trait {
            generics.make_where_clause().predicates.push(syn::parse_quote!(Self: ::core::marker::Sized));
        }
        let input = |(input, Parameter { name, .. }): (&FnArg, &Parameter)| match input {
            FnArg::Typed(syn::PatType { ty, .. }) => (quote!(#name: #ty), name.to_token_stream()),
            FnArg::Receiver(receiver) => (receiver.to_token_stream(), receiver.self_token.to_token_stream()),
        };
        let (inputs, names): (Vec<_>, Vec<_>) =
            self.written.sig.inputs.iter().zip(self.parameters()).map(input).unzip();
        let bounds = &generics.where_clause;
        let runtime = &self.runtime;
        let mut trusted = generics::concrete_types(&self.sig, &self.signature, self.owner);
        trusted.retain(|_| self.judging.reach >= Reach::Called);
        // It has to be a function that takes what this one does.
        let original =
            self.options.stands_for.as_ref().map(|path| quote!(else { let _ = #path(#(#names),*); }));
        let call = match original {
            Some(original) => quote!(if true { let _ = #plain(#(#names),*); } #original),
            None => quote!(let _ = #plain(#(#names),*);),
        };
        quote! {
            #[doc(hidden)]
            #[inline]
            #allow
            fn #name #generics(#(#inputs),*) #bounds {
                #(#runtime::require_differentiable::<#trusted>();)*
                #call
            }
        }
    }
}

fn hidden(home: Home, function: &Ident, piece: &str) -> Ident {
    match home {
        Home::Free | Home::Operator => format_ident!("__{piece}"),
        _ => format_ident!("__{}_{piece}", function.unraw().to_string()),
    }
}

fn qualified_self(as_trait: Option<&Path>) -> TokenStream {
    as_trait.map_or_else(|| quote!(Self), |path| quote!(<Self as #path>))
}

/// A variable of generated code.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Lets the bodies of a method such as a builder's take `self` by value, since they would have to copy it. A
/// trait's keep the form that its declaration gives them.
fn own_receiver(signature: &mut Signature, owner: &Owner, options: &Options, judging: &Judging) {
    let is_unique = || judging.sight.as_ref().is_some_and(|sight| sight.self_holds_objects());
    let own_name = owner.self_ty.as_ref().and_then(pullback_ir::syntax::head).map(|(name, _)| name);
    let is_own = |name: &Ident| name == "Self" || own_name.as_ref().is_some_and(|own| name == own);
    let gives_it_back =
        owner.home == Home::Inherent && pullback_ir::syntax::mentions(&signature.result, is_own);
    if let Some(this) = signature.parameters.first_mut()
        && this.consumed_self.is_some_and(|is_changed| is_changed || gives_it_back || is_unique())
        && this.is_differentiated()
        && matches!(owner.home, Home::Inherent | Home::Operator)
        && options.vjp.is_none()
        && options.jvp.is_none()
    {
        this.passing = Passing::Owned;
    }
}

/// Whether it is a `self` that the user's function takes by value, and its bodies by reference.
fn is_lent_self(parameter: &Parameter) -> bool {
    parameter.consumed_self.is_some() && parameter.passing == Passing::Shared
}

/// Whether the user's function takes it by value.
fn is_consumed(parameter: &Parameter) -> bool {
    parameter.passing == Passing::Owned || parameter.consumed_self.is_some()
}

fn is_callback(parameter: &Parameter) -> bool {
    matches!(parameter.role, Role::Callback(_))
}

fn is_output(parameter: &Parameter) -> bool {
    matches!(parameter.role, Role::Output)
}

/// What to call a parameter in messages, even if it had to be renamed.
fn label(parameter: &Parameter) -> String {
    match &parameter.pattern {
        Some(syn::Pat::Ident(plain)) => plain.ident.unraw().to_string(),
        _ => parameter.label(),
    }
}

/// Parameters have the same hygiene as the variables that stand beside them, such as `seed`.
fn rename_clashing(parameters: &mut [Parameter]) {
    for at in 0..parameters.len() {
        let clashes = |parameters: &[Parameter]| {
            let name = &parameters[at].name;
            let mut others = parameters.iter().enumerate().filter(|&(other, _)| other != at);
            ["along", "lanes", "mode", "seed", "tape"].iter().any(|taken| name == taken)
                || others.any(|(_, other)| {
                    other.name == *name
                        || ["tan", "adj", "adj_tan", "again", "grad"]
                            .iter()
                            .any(|end| other.shadow_name(end) == *name)
                })
        };
        while parameters[at].pattern.is_some() && clashes(parameters) {
            let name = &mut parameters[at].name;
            *name = format_ident!("{}_", name, span = name.span());
        }
    }
}

fn is_standard_iterator(path: &Path) -> bool {
    let (owner, name) = owner_and_name(path);
    owner.is_some_and(|owner| owner == "slice" || owner == "vec") && name.contains("Iter")
}

fn refuse_unsupported(sig: &syn::Signature) -> Result<()> {
    struct Refusal(Option<Error>);
    impl Visit<'_> for Refusal {
        fn visit_type(&mut self, ty: &Type) {
            let advice = match ty {
                Type::ImplTrait(_) => {
                    "`#[autodiff]` cannot follow derivatives through an `impl Trait` result; \
                     return a type with a name, such as a `Vec`"
                }
                Type::Path(path) if is_standard_iterator(&path.path) => {
                    "`#[autodiff]` cannot follow derivatives through an iterator that is returned; \
                     `collect` it into a `Vec`"
                }
                Type::Reference(reference) if reference.mutability.is_some() => {
                    "`#[autodiff]` cannot follow what is written through a returned `&mut`; \
                     return an index, or do the writing in this function"
                }
                _ => return visit::visit_type(self, ty),
            };
            self.0.get_or_insert(Error::new_spanned(ty, advice));
        }
    }
    if let syn::Safety::Unsafe(token) = &sig.safety {
        let advice = "an `unsafe fn` cannot be differentiated; wrap it in a safe function with a custom \
                      rule: `#[autodiff(vjp = .., jvp = ..)]`";
        return Err(Error::new(token.span, advice));
    }
    let mut refusal = Refusal(None);
    refusal.visit_return_type(&sig.output);
    refusal.0.map_or(Ok(()), Err)
}

/// It would be taken for an input, and what is written through it would lose its derivative.
fn refuse_unique_views(signature: &Signature) -> Result<()> {
    let is_view = |it: &&Parameter| {
        mentions(&it.referent, |name| {
            pullback_ir::syntax::is_array_name(&name.to_string()) && name.to_string().contains("ViewMut")
        })
    };
    let advice = "this mutable view cannot carry derivatives; take a `&mut` to an owned matrix or a slice, \
                  or an `ArrayViewMut` by itself";
    let view = signature.parameters.iter().filter(|it| it.is_differentiated()).find(is_view);
    view.map_or(Ok(()), |view| Err(Error::new_spanned(&view.referent, advice)))
}
