//! The entry points that run a sweep many times: `pullback` and `jacobian`.

use super::bodies::Variables;
use super::entry::{EntryPoint, borrowed};
use super::{Function, is_callback, local};
use crate::options::Mode;
use proc_macro2::TokenStream;
use pullback_ir::ir::Passing;
use pullback_ir::signature::Parameter;
use quote::{ToTokens, quote};

/// `(a, (b, ()))`, which is a tangent however long it is.
fn list(items: impl IntoIterator<Item = impl ToTokens>) -> TokenStream {
    let items: Vec<_> = items.into_iter().collect();
    items.iter().rev().fold(quote!(()), |rest, item| quote!((#item, #rest)))
}

impl Function<'_> {
    pub(super) fn pullback(&self) -> Option<EntryPoint> {
        if !self.has(Mode::Reverse) || self.outputs().next().is_some() {
            return None;
        }
        let (runtime, Variables { seed, result, .. }) = (&self.runtime, Variables::default());
        let (value, gradients_ty) = (&self.signature.result, self.gradients_type());
        let ((zeros, gradients), seed_ty) = (self.zero_gradients(), self.types().tangent(value));
        let (lease, record, pullback) = (self.lease(), self.record(|_| false), local("pullback__"));
        let recording = self.recording(quote!(#runtime::Filled::zeros(&#result)), quote!(#seed), gradients);
        Some(EntryPoint {
            name: "pullback",
            summary: "The value of {}, and a function from a seed to its product with the Jacobian.\n\n\
                      That function borrows nothing and may be called many times. It panics if the seed \
                      does not have the shape of the value.",
            needs_scalar: false,
            extra: Vec::new(),
            result: quote!((#value, #runtime::Pullback<#seed_ty, #gradients_ty>)),
            block: quote! {
                #zeros #lease
                let #result = #record;
                let #pullback = #recording.into_pullback();
                (#result, #pullback)
            },
        })
    }

    pub(super) fn jacobian(&self) -> Option<EntryPoint> {
        // Such a borrow may outlast the call, so it can be neither read afterwards nor made of a copy.
        let may_be_kept = |parameter: &Parameter| {
            parameter.passing == Passing::Unique
                && parameter.lifetime.as_ref().is_some_and(|lifetime| lifetime.ident != "_")
        };
        if self.parameters().iter().any(may_be_kept) {
            return None;
        }
        let has_state =
            |p: &Parameter| is_callback(p) && (self.is_bound_by(p, "FnMut") || self.is_bound_by(p, "FnOnce"));
        let can_rerun = self.has(Mode::Forward) && !self.parameters().iter().any(has_state);
        let (runtime, (zeros, _)) = (&self.runtime, self.zero_gradients());
        let (spares, pass) = self.passes();
        let recording = local("recording__");
        let block = match (self.has(Mode::Reverse), can_rerun) {
            (false, false) => return None,
            (true, false) => {
                let record = self.record_all();
                quote!(let #recording = { #record }; #runtime::jacobian::by_rows(&#recording))
            }
            (true, true) => {
                let record = self.record_all();
                quote!(#spares let #recording = { #record }; #runtime::jacobian::cheaper(&#recording, #pass))
            }
            (false, true) => {
                let (matrix, gradients, tangents) =
                    (local("matrix__"), self.listed("grad"), local("zeros__"));
                // The passes had copies, so one more leaves in each `&mut` what the function would.
                let last = self.parameters().iter().any(|p| p.passing == Passing::Unique).then(|| {
                    let pass =
                        self.column(quote!(&#tangents), quote!(&mut ::core::default::Default::default()));
                    quote!({ #pass })
                });
                quote! {
                    #spares
                    let #tangents = #gradients;
                    let #matrix = #runtime::jacobian::by_columns(&#tangents, #pass);
                    #last
                    #matrix
                }
            }
        };
        Some(EntryPoint {
            name: "jacobian",
            summary: "The Jacobian of {}, with a row for each float of its result and then of its `&mut` \
                      outputs, and a column for each float of its other differentiated parameters.\n\n\
                      In forward mode the function runs once for each column.",
            needs_scalar: false,
            extra: Vec::new(),
            result: quote!(#runtime::jacobian::Matrix),
            block: quote!(#zeros #block),
        })
    }

    /// The inputs' shadows with this suffix.
    fn listed(&self, suffix: &str) -> TokenStream {
        list(self.inputs().map(|parameter| parameter.shadow_name(suffix)))
    }

    /// The lease as a `Recording`. `seeds` is a pattern, and `gradients` both that and an expression.
    fn recording(&self, zero_seeds: TokenStream, seeds: TokenStream, gradients: TokenStream) -> TokenStream {
        let (runtime, Variables { lanes, tape, seed, .. }) = (&self.runtime, Variables::default());
        let lend = self.lend_adjoints(|gradient| quote!(#gradient), |shadow| quote!(&mut #shadow));
        let (lease, replay) = (local("lease__"), self.replay(|_| false));
        quote! {
            #runtime::Recording::new(#lease, #zero_seeds, #gradients, |#tape, #seeds, #gradients| {
                let (#lanes, #seed) = (#runtime::baseline(), #runtime::into_shadow(#seed));
                #lend #replay
            })
        }
    }

    /// Runs the function, and gives a `Recording` that takes seeds for the result and the outputs.
    fn record_all(&self) -> TokenStream {
        let (runtime, Variables { seed, .. }) = (&self.runtime, Variables::default());
        let (lease, record) = (self.lease(), self.record(|_| false));
        let zeros = list(self.outputs().map(borrowed).map(|output| quote!(#runtime::Filled::zeros(#output))));
        let shadows = list(self.outputs().map(|p| p.shadow_name("adj")).map(|shadow| quote!(mut #shadow)));
        let recording =
            self.recording(quote!((#seed, #zeros)), quote!((#seed, #shadows)), self.listed("grad"));
        quote!(#lease let #seed = #runtime::Filled::zeros(&#record); #recording)
    }

    /// Statements that copy the arguments which a run uses up, and an `Option` of a closure that makes
    /// one forward pass on copies of those.
    fn passes(&self) -> (TokenStream, TokenStream) {
        let (runtime, tangents, column) = (&self.runtime, local("tangents__"), local("column__"));
        let used_up = || self.parameters().iter().filter(|p| p.passing != Passing::Shared && !is_callback(p));
        let spares: Vec<_> = used_up().map(|parameter| parameter.shadow_name("spare__")).collect();
        let originals = used_up().map(borrowed);
        let copies = used_up().zip(&spares).map(|(Parameter { name, passing, .. }, spare)| match passing {
            Passing::Unique => quote!(let #name = &mut *#spare.copy();),
            Passing::Owned | Passing::Shared => quote!(let #name = *#spare.copy();),
        });
        let run = self.column(quote!(#tangents), quote!(#column));
        let statements = quote! {
            use #runtime::jacobian::Unique as _;
            #(let #spares = #runtime::jacobian::Argument(#originals).__spare();)*
        };
        let tangents_ty = list(self.inputs().map(|parameter| self.types().owned_tangent(parameter)));
        let pass = quote! {
            match (#(&#spares,)*) {
                (#(::core::option::Option::Some(#spares),)*) => ::core::option::Option::Some(
                    |#tangents: &#tangents_ty, #column: &mut #runtime::jacobian::Column| { #(#copies)* #run }
                ),
                _ => ::core::option::Option::None,
            }
        };
        (statements, pass)
    }

    /// Statements that make one forward pass along `tangents`, into `column`.
    fn column(&self, tangents: TokenStream, column: TokenStream) -> TokenStream {
        let (runtime, Variables { result, .. }) = (&self.runtime, Variables::default());
        let (result_tan, into, inputs) = (local("result_tan__"), local("column__"), self.listed("tan"));
        let outputs: Vec<_> = self.outputs().map(borrowed).collect();
        let shadows: Vec<_> = self.outputs().map(|parameter| parameter.shadow_name("tan")).collect();
        let pass = self.forward_pass();
        quote! {
            let #inputs = #tangents;
            let #into: &mut #runtime::jacobian::Column = #column;
            #(let mut #shadows = #runtime::Filled::zeros(#outputs);)*
            {
                #(let #shadows = &mut #shadows;)*
                let (#result, #result_tan) = #pass;
                #into.push(&#result, #result_tan);
            }
            #(#into.push(#outputs, #runtime::into_shadow(#shadows));)*
        }
    }
}
