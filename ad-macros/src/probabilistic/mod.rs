//! Expands `#[probabilistic]`: a companion type whose functions run the model.

pub mod distributions;
mod signature;

use crate::function::allow_lints;
use crate::model::families::variable;
use crate::model::{Model, Target, Vocabulary};
use crate::rewrite::{parameter_names, show_view_lifetimes};
use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::syntax::{Conditions, last_name, mentions};
use quote::{ToTokens, quote};
use signature::{Options, Signature};
use std::rc::Rc;
use syn::ext::IdentExt;
use syn::{Error, FnArg, Item, ItemFn, Path, Result, parse_quote};

pub fn expand(arguments: TokenStream, tokens: TokenStream, conditions: &Rc<Conditions>) -> TokenStream {
    let mut item = syn::parse2::<Item>(tokens.clone()).ok();
    item.iter_mut().for_each(show_view_lifetimes);
    let Some(Item::Fn(function)) = item else {
        let error = Error::new(Span::call_site(), "`#[probabilistic]` goes on a free function with a body");
        return [tokens, error.into_compile_error()].into_iter().collect();
    };
    companion(arguments, &function, conditions).unwrap_or_else(|error| poisoned(&function, error))
}

/// Expands the models among the items of an `#[autodiff] mod`, so that its helpers are inlined in them.
pub fn expand_among(items: &mut Vec<Item>, conditions: &Rc<Conditions>) {
    let expand_one = |mut item: Item| {
        let Item::Fn(function) = &mut item else { return vec![item] };
        let is_ours = |attr: &mut syn::Attribute| last_name(attr.path()) == "probabilistic";
        let Some(attribute) = function.attrs.extract_if(.., is_ours).next() else { return vec![item] };
        let arguments = attribute.meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default();
        let expanded: syn::File =
            syn::parse2(expand(arguments, function.to_token_stream(), conditions)).expect("they are items");
        let path = attribute.path();
        let is_autodiff = |attr: &syn::Attribute| last_name(attr.path()) == "autodiff";
        let is_differentiated =
            |item: &Item| matches!(item, Item::Impl(block) if block.attrs.iter().any(is_autodiff));
        let hide = |item: Item| {
            if is_differentiated(&item) { item } else { Item::Verbatim(item.into_token_stream()) }
        };
        // The import of the attribute still counts as used.
        let allow = allow_lints();
        let mention = Item::Verbatim(quote!(const _: () = { #allow use #path as _; };));
        expanded.items.into_iter().map(hide).chain([mention]).collect()
    };
    *items = std::mem::take(items).into_iter().flat_map(expand_one).collect();
}

/// Lints pass over a name that a macro made.
fn companion_name(function: &ItemFn) -> Ident {
    let mut name = function.sig.ident.clone();
    name.set_span(Span::call_site());
    name
}

/// A companion that swallows every use, so that one mistake gives one error.
fn poisoned(function: &ItemFn, error: Error) -> TokenStream {
    let vis = &function.vis;
    let name = companion_name(function);
    let allow = allow_lints();
    let error = error.into_compile_error();
    if function.sig.receiver().is_some() {
        return error;
    }
    // rustc says nothing more about a type with an error inside.
    quote!(#allow #vis type #name = [(); { #error }];)
}

fn companion(arguments: TokenStream, function: &ItemFn, conditions: &Rc<Conditions>) -> Result<TokenStream> {
    let options = Options::read(arguments)?;
    let signature = Signature::read(&function.sig, &options)?;
    let krate = &options.krate;
    let runtime: Path = parse_quote!(#krate::__runtime::prob);
    let sight = crate::sight::of(&function.sig.ident, conditions);
    let model = Model::read(function, Vocabulary { runtime: &runtime, sight: sight.as_ref() })?;
    let parts =
        Parts { function, signature: &signature, model: &model, krate, runtime: &runtime, conditions };

    let vis = &function.vis;
    let name = companion_name(function);
    let allow = allow_lints();
    let docs = function.attrs.iter().filter(|attr| attr.path().is_ident("doc"));
    let lints =
        function.attrs.iter().filter(|attr| ["allow", "warn", "deny"].contains(&&*last_name(attr.path())));
    let body = parts.run_body()?;
    let operations = parts.operations();
    let gradients = options.has_gradients.then(|| {
        let differentiated = parts.differentiated();
        let entry_points = parts.gradient_operations(options.has_hessian);
        let (hessian, hvp) = options.has_hessian.then(|| (quote!(hessian,), quote!(hvp))).unzip();
        let gate = options.has_hessian.then(|| quote!(#runtime::needs_hessians!();));
        quote! {
            #gate
            #[#krate::autodiff(reverse, #hessian crate = #krate, __only(grad_into, vjp, #hvp))]
            #allow
            impl #name { #differentiated }
            #allow
            impl #name { #entry_points }
        }
    });
    Ok(quote! {
        #(#docs)*
        #allow
        #vis enum #name {}
        #(#lints)*
        impl #name { #body }
        #allow
        impl #name { #operations }
        #gradients
    })
}

struct Parts<'a> {
    function: &'a ItemFn,
    signature: &'a Signature,
    model: &'a Model<'a>,
    krate: &'a Path,
    runtime: &'a Path,
    #[cfg_attr(not(feature = "sparse"), expect(dead_code, reason = "only kernels need them"))]
    conditions: &'a Rc<Conditions>,
}

impl Parts<'_> {
    fn names(&self) -> Vec<&Ident> {
        self.signature.parameters.iter().map(|parameter| &parameter.name).collect()
    }

    fn turbofish(&self) -> TokenStream {
        let names = parameter_names(&self.signature.generics);
        quote!(::<#(#names),*>)
    }

    /// The parameters with the user's patterns. Lifetimes are named only where the result needs it.
    fn own_inputs(&self) -> (TokenStream, &syn::Generics) {
        let is_borrowing = crate::rewrite::has_lifetimes(&self.signature.result);
        let inputs = self.function.sig.inputs.iter().zip(&self.signature.parameters).map(|pair| match pair {
            (FnArg::Typed(syn::PatType { pat, .. }), parameter) if is_borrowing => {
                let ty = &parameter.ty;
                quote!(#pat: #ty)
            }
            (input, _) => input.to_token_stream(),
        });
        let generics = if is_borrowing { &self.signature.generics } else { &self.function.sig.generics };
        (quote!(#(#inputs,)*), generics)
    }

    /// The one copy of the user's code that lints look at.
    fn run_body(&self) -> Result<TokenStream> {
        let (inputs, generics) = self.own_inputs();
        let runtime = self.runtime;
        let run = variable("run");
        let result = &self.signature.result;
        let bounds = &generics.where_clause;
        let body = self.with_kernels(self.model.body(Target::Run, result))?;
        let result = if self.model.can_stop_early() {
            quote!(::core::option::Option<#result>)
        } else {
            quote!(#result)
        };
        let excused = [
            "dead_code",
            "clippy::too_many_arguments",
            "clippy::unused_unit",
            "clippy::let_unit_value",
            "clippy::approx_constant",
            "clippy::manual_range_contains",
            "clippy::manual_memcpy",
            "clippy::needless_range_loop",
        ];
        let allowed = excused.into_iter().filter_map(crate::lints::allow);
        Ok(quote! {
            #(#allowed)*
            fn __body #generics(#inputs #run: &#runtime::Run<'_>) -> #result #bounds {
                let _ = #run;
                #body
            }
        })
    }

    /// The statements of a run, with its sparse nests compiled. `#[autodiff]` does that for the other bodies.
    fn with_kernels(&self, statements: TokenStream) -> Result<TokenStream> {
        if !mentions(&statements, |name| name == "sparse_kernel") {
            return Ok(statements);
        }
        let function = ItemFn { block: parse_quote!({ #statements }), ..self.function.clone() };
        #[cfg(feature = "sparse")]
        return crate::sparse::plain_nests(&function, self.krate, self.conditions);
        #[cfg(not(feature = "sparse"))]
        {
            let mut item = Item::Fn(function);
            let refusals = crate::absent::loop_nests(&mut item);
            let Item::Fn(ItemFn { block, .. }) = item else { unreachable!("it was a function") };
            Ok(quote!(#refusals #block))
        }
    }

    /// A function that takes the model's arguments, and then `extra`.
    fn function(
        &self,
        doc: &str,
        name: &str,
        extra: TokenStream,
        result: TokenStream,
        body: TokenStream,
    ) -> TokenStream {
        let inputs =
            self.signature.parameters.iter().map(|signature::Parameter { name, ty, .. }| quote!(#name: #ty));
        let vis = &self.function.vis;
        let name = Ident::new(name, Span::call_site());
        let generics = &self.signature.generics;
        let doc = if doc.is_empty() { quote!(#[doc(hidden)]) } else { quote!(#[doc = #doc]) };
        let bounds = &generics.where_clause;
        quote!(#doc #[inline] #vis fn #name #generics(#(#inputs,)* #extra) -> #result #bounds { #body })
    }

    /// A variable for a parameter of ours, under a name that the model's own leave free.
    fn extra(&self, name: &str) -> Ident {
        let is_taken = mentions(&self.function.sig.inputs, |taken| taken == name);
        if is_taken { variable(name) } else { Ident::new(name, Span::mixed_site()) }
    }

    /// A function that binds the arguments and calls the method of the same name.
    fn operation(
        &self,
        doc: &str,
        name: &str,
        extra: &[(&str, TokenStream)],
        result: TokenStream,
    ) -> TokenStream {
        let runtime = self.runtime;
        let names = self.names();
        let turbofish = self.turbofish();
        let (passed, types): (Vec<_>, Vec<_>) = extra.iter().map(|(name, ty)| (self.extra(name), ty)).unzip();
        let method = Ident::new(name, Span::call_site());
        let body = quote!(Self::bind #turbofish(#(#names),*).#method(#(#passed),*));
        let result = quote!(::core::result::Result<#result, #runtime::ModelError>);
        self.function(doc, name, quote!(#(#passed: #types),*), result, body)
    }

    fn operations(&self) -> TokenStream {
        let runtime = self.runtime;
        let names = self.names();
        let turbofish = self.turbofish();
        let result = &self.signature.result;
        let tuple = self.signature.tuple();
        let [run, at, value] = ["run", "at", "value"].map(variable);
        let labels = self.signature.parameters.iter().map(|parameter| &parameter.label);
        let label = self.function.sig.ident.unraw().to_string();
        let stop = self.model.can_stop_early().then(|| quote!(?));
        let callee = variable("callee");
        let patterns = self.model.patterns();
        // Equal values of the arguments do not make two instances of a generic model the same.
        let is_concrete = parameter_names(&self.signature.generics).next().is_none();
        let enter = quote! {
            use #runtime::{Described as _, Undescribed as _, Exactly as _, Inexactly as _};
            use #runtime::{Restorable as _, Unrestorable as _};
            let #callee = #runtime::Callee {
                name: #label,
                patterns: &[#(#patterns),*],
                identity: (#is_concrete #(&& (&#runtime::Probe(&#names)).is_exact())*)
                    .then(::core::any::TypeId::of::<Self>),
                arguments: &|| #runtime::std::vec![#((#labels, (&#runtime::Probe(&#names)).describe())),*],
            };
            let #value = (&#runtime::Probe(&::core::marker::PhantomData::<#result>)).restorer();
            if let ::core::option::Option::Some(#value) = #run.skip(#at, &#callee, #value) {
                return ::core::option::Option::Some(#value);
            }
            #run.enter(#at, &#callee);
            let #value = Self::__body #turbofish(#(#names,)* #run) #stop;
            #run.leave(&|| (&#runtime::Probe(&#value)).describe());
            ::core::option::Option::Some(#value)
        };
        let bind = quote! {
            #runtime::Model::new(
                (#(#names,)*), |(#(#names,)*), #run| Self::__run #turbofish(#(#names,)* #run, &|_| ())
            )
        };
        let rng = ("rng", quote!(&mut (impl #runtime::Rng + ?::core::marker::Sized)));
        let trace = ("trace", quote!(&dyn #runtime::Trace));
        let choices = quote!(&#runtime::Choices);
        let constraints = ("constraints", choices.clone());
        let tree = quote!(#runtime::TreeTrace);
        [
            self.function(
                "",
                "__run",
                quote! {
                    #run: &#runtime::Run<'_>, #at: #runtime::Locate<'_>
                },
                quote!(::core::option::Option<#result>),
                enter,
            ),
            self.function(
                "The model with its arguments, for inference and for traces of other types.",
                "bind",
                quote!(),
                quote!(#runtime::Model<#tuple, #result>),
                bind,
            ),
            self.operation(
                "Draws every choice. Observations keep the values that they are given.",
                "simulate",
                std::slice::from_ref(&rng),
                tree.clone(),
            ),
            self.operation(
                "Draws every choice, and a new value for every observation.",
                "simulate_data",
                std::slice::from_ref(&rng),
                tree.clone(),
            ),
            self.operation(
                "Draws the choices that are not constrained. Gives the trace and its log weight.",
                "generate",
                &[constraints.clone(), rng.clone()],
                quote!((#tree, f64)),
            ),
            self.operation(
                "The log joint density and the result, given every choice.",
                "assess",
                &[("choices", choices)],
                quote!((f64, #result)),
            ),
            self.operation(
                "Moves a trace to these arguments and constraints. Gives it, the log weight and the \
                 discarded choices.",
                "update",
                &[trace.clone(), constraints, rng.clone()],
                quote!((#tree, f64, #runtime::Choices)),
            ),
            self.operation(
                "Draws the selected choices again. Gives the trace and the Metropolis-Hastings log ratio.",
                "regenerate",
                &[trace, ("selection", quote!(&#runtime::Selection)), rng],
                quote!((#tree, f64)),
            ),
        ]
        .into_iter()
        .collect()
    }

    fn differentiated(&self) -> TokenStream {
        let (inputs, generics) = self.own_inputs();
        let runtime = self.runtime;
        let vis = &self.function.vis;
        let result = &self.signature.result;
        let bounds = &generics.where_clause;
        let [q, cursor] = ["q", "cursor"].map(variable);
        let inputs = quote!(#inputs #q: &[f64], #cursor: &mut #runtime::Cursor<'_>);
        let wrt = self.signature.parameters.iter().flat_map(|parameter| &parameter.differentiated);
        let [score, density] = [Target::Score, Target::Density].map(|target| self.model.body(target, result));
        let span = Span::call_site().located_at(self.function.sig.ident.span());
        let [score_name, density_name] = ["__score", "__density"].map(|name| Ident::new(name, span));
        quote! {
            #[doc(hidden)]
            #[autodiff(wrt(#(#wrt,)* #q))]
            #vis fn #score_name #generics(#inputs) -> (#result, f64) #bounds { #score }
            #[autodiff(wrt(#q), fast_math)]
            fn #density_name #generics(#inputs) -> f64 #bounds { #density }
        }
    }

    fn gradient_operations(&self, has_hessian: bool) -> TokenStream {
        let krate = self.krate;
        let runtime = self.runtime;
        let names = self.names();
        let turbofish = self.turbofish();
        let [q, cursor, g, value] = ["q", "cursor", "g", "value"].map(variable);
        let trace = self.extra("trace");
        let selection = self.extra("selection");
        let leapfrog = self.extra("leapfrog");
        let rng = self.extra("rng");
        let tuple = self.signature.tuple();
        let result = &self.signature.result;
        let is_differentiated = |at: &usize| self.signature.parameters[*at].differentiated.is_some();
        let positions: Vec<_> = (0..names.len()).filter(is_differentiated).collect();
        let slopes: Vec<_> = positions.iter().map(|at| variable(&format!("slope{at}"))).collect();
        let pull_back = quote! {
            |(#(#names,)*), #value, #q, #cursor| {
                use #runtime::{Described as _, Undescribed as _};
                let #value = (#krate::Differentiable::zero_tangent(&#value), 1.0);
                let ((_, #value), (#(#slopes,)* #g)) = Self::__score_vjp #turbofish(#(#names,)* #q, #cursor, #value);
                (#value, #g, #runtime::std::vec![#((#positions, (&#runtime::Probe(&#slopes)).describe())),*])
            }
        };
        let tangent = variable("tangent");
        let with_hessian = has_hessian.then(|| {
            quote!(.with_hessian(|(#(#names,)*), #q, #cursor, #tangent| {
                Self::__density_hvp #turbofish(#(#names,)* #q, #cursor, #tangent)
            }))
        });
        let done = quote!(::core::result::Result<(), #runtime::ModelError>);
        let traced = quote!(#trace: &mut dyn #runtime::Trace);
        [
            self.function(
                "Stores the gradient of the score by each continuous choice and each argument in the trace.",
                "gradients",
                traced.clone(),
                done.clone(),
                quote!(Self::gradients_of #turbofish(#(#names,)* #trace, &#runtime::Selection::all())),
            ),
            self.function(
                "Stores the gradient of the score by the selected choices and each argument in the trace.",
                "gradients_of",
                quote!(#traced, #selection: &#runtime::Selection),
                done,
                quote!(Self::bind #turbofish(#(#names),*).store_gradients(#trace, #selection, #pull_back)),
            ),
            self.function(
                "One step of Hamiltonian Monte Carlo on the selected choices, unconstrained. Gives whether it moved.",
                "hamiltonian_monte_carlo",
                quote! {
                    #traced, #selection: &#runtime::Selection, #leapfrog: #runtime::Leapfrog,
                    #rng: &mut (impl #runtime::Rng + ?::core::marker::Sized)
                },
                quote!(::core::result::Result<bool, #runtime::ModelError>),
                quote! {
                    Self::bind #turbofish(#(#names),*).hamiltonian_step(#trace, #selection, #leapfrog, #rng, #pull_back)
                },
            ),
            self.function(
                "The log density over the unconstrained choices, with its gradient.",
                "log_density",
                quote!(),
                quote!(#runtime::LogDensity<#tuple, #result>),
                quote! {
                    #runtime::LogDensity::new(
                        Self::bind #turbofish(#(#names),*),
                        |(#(#names,)*), #q, #cursor, #g| {
                            Self::__density_grad_into #turbofish(#(#names,)* #q, #cursor, #g)
                        }
                    ) #with_hessian
                },
            ),
        ]
        .into_iter()
        .collect()
    }
}
