//! Bodies that call the derivatives which the sparsifier wrote for one statement of a loop nest.

use super::bodies::Variables;
use super::{Function, local};
use crate::rewrite::parameter_names;
use proc_macro2::TokenStream;
use pullback_ir::Derivative;
use pullback_ir::ir::Passing;
use pullback_ir::syntax::Parameter;
use pullback_sparse::Rule;
use quote::quote;

impl Function<'_> {
    pub fn nest(&self, derivative: Derivative, rule: &Rule) -> TokenStream {
        let runtime = &self.runtime;
        let unpack = self.unpack(derivative);
        let Variables { mode, .. } = Variables::default();
        let rest = match derivative {
            Derivative::Tangent => self.nest_tangent(rule),
            Derivative::Sweep => {
                let record = self.nest_record(rule);
                let replay = self.nest_replay(rule);
                quote!(if #mode.records() { #record } else { #replay })
            }
            _ => unreachable!("a statement has no entry points and no second derivatives"),
        };
        quote!(use #runtime::prelude::*; #unpack #rest)
    }

    /// The parameters before the target, each with its position and its view.
    fn operands<'r>(
        &self,
        rule: &'r Rule,
    ) -> impl DoubleEndedIterator<Item = (u32, &Parameter, &'r TokenStream)> {
        let all = self.parameters().iter().zip(&rule.views).enumerate();
        all.map(|(at, (parameter, view))| (at as u32, parameter, view))
            .filter(|(_, it, _)| it.passing != Passing::Unique)
    }

    fn target(&self) -> &Parameter {
        self.parameters().last().expect("a statement has a target")
    }

    /// Statements that run the function, and bind `witness__`.
    fn witnessed(&self, rule: &Rule) -> TokenStream {
        let plain = self.plain_path();
        let target = &self.target().name;
        let witness = local("witness__");
        let take = &rule.witness;
        let generics = parameter_names(&self.written.sig.generics);
        let operands = self.operands(rule).map(|(_, parameter, _)| &parameter.name);
        let run = quote!(#plain(#(#operands,)* &mut *#target););
        let take = quote!(let #witness = Self::#take::<#(#generics),*>(&*#target););
        if rule.is_witnessed_after { quote!(#run #take) } else { quote!(#take #run) }
    }

    /// The call of a derivative, given the loans with this suffix.
    fn derive(&self, rule: &Rule, function: &syn::Ident, suffix: &str) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let witness = local("witness__");
        let lend = |(parameter, view): (&Parameter, &TokenStream)| {
            let name = &parameter.name;
            let loan = parameter.shadow_name(suffix);
            let is_scalar = pullback_ir::syntax::single_name(&parameter.referent).is_some();
            let len = match parameter.passing {
                Passing::Unique => quote!(#witness.len),
                Passing::Owned => quote!(1),
                Passing::Shared => quote!(<#view as #runtime::sparse::Counted>::count(#name)),
            };
            let sized = parameter.slice_element().map(|_| quote!(.sized(#len)));
            if suffix == "tan" && parameter.passing != Passing::Unique {
                let run = is_scalar.then(|| quote!(.map(::core::slice::from_ref)));
                quote!(&#runtime::sparse::padded(#loan #sized.read() #run, #len))
            } else {
                let run = is_scalar.then(|| quote!(.map(::core::slice::from_mut)));
                quote!(#runtime::sparse::grown(#loan #sized.write() #run, #len))
            }
        };
        let shadows =
            self.parameters().iter().zip(&rule.views).filter(|(it, _)| it.is_differentiated()).map(lend);
        let generics = parameter_names(&self.written.sig.generics);
        let operands = self.operands(rule).map(|(_, it, _)| &it.name);
        quote!(Self::#function::<#(#generics,)* _>(#along, #(#operands,)* &#witness, #(#shadows),*);)
    }

    fn nest_tangent(&self, rule: &Rule) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let run = self.witnessed(rule);
        let derive = self.derive(rule, &rule.tangent, "tan");
        quote! {
            #run if !#runtime::positions(#along).is_empty() { #derive } #runtime::Done(((), #runtime::zero()))
        }
    }

    /// Keeps the witness, and a copy of each operand that the replay is not given.
    fn nest_record(&self, rule: &Rule) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { mode, tape, .. } = Variables::default();
        let witness = local("witness__");
        let keep =
            self.operands(rule).map(|(position, Parameter { name, passing, .. }, view)| match passing {
                Passing::Owned => quote!(#tape.stash(&#name);),
                _ => quote!(if !#mode.is_passed_again(#position) { #tape.stash::<#view>(#name); }),
            });
        let names = self.parameters().iter().map(|parameter| &parameter.name);
        let run = self.witnessed(rule);
        quote! {
            #(let #names = #runtime::held(#names);)*
            #(#keep)* #run
            #tape.stash(&#witness);
            #runtime::Done(::core::option::Option::Some(()))
        }
    }

    fn nest_replay(&self, rule: &Rule) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { mode, tape, .. } = Variables::default();
        let witness = local("witness__");
        let restore = self.operands(rule).rev().map(|(position, parameter, view)| {
            let name = &parameter.name;
            let copy = parameter.shadow_name("copy__");
            if parameter.passing == Passing::Owned {
                return quote!(let #name: #view = #tape.unstash(););
            }
            quote! {
                let #copy = (!#mode.is_passed_again(#position)).then(
                    || #tape.unstash::<<#view as #runtime::std::borrow::ToOwned>::Owned>()
                );
                let #name: &#view = match &#copy {
                    ::core::option::Option::Some(#copy) => #copy,
                    ::core::option::Option::None => { let #name = #runtime::held(#name); #name },
                };
            }
        });
        let derive = self.derive(rule, &rule.adjoint, "adj");
        let witness_ty = &rule.witness_ty;
        // A sparse target was empty before, and a shadow is never longer than its primal.
        let adjoint = self.target().shadow_name("adj");
        let take = rule.is_witnessed_after.then(|| quote! {
            let mut #adjoint = #adjoint.write().map(#runtime::Target::taken);
            let #adjoint = #adjoint.as_mut().map_or(#runtime::Lent::<_, true>::Absent, #runtime::Lent::Write);
        });
        quote! {
            let #witness: #witness_ty = #tape.unstash();
            #(#restore)* #take #derive
            #runtime::Done(::core::option::Option::None)
        }
    }
}
