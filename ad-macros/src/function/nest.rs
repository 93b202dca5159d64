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
            Derivative::SecondSweep => {
                let along = Variables::default().along;
                let record = self.nest_second_record(rule);
                let replay = self.nest_second_replay(rule);
                quote!(let #along = #runtime::One; if #mode.records() { #record } else { #replay })
            }
            Derivative::Fused | Derivative::SecondFused => unreachable!("a statement has no entry points"),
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

    /// A slice of slopes for each float parameter, from its loan with this suffix.
    fn slopes(&self, rule: &Rule, suffix: &str) -> Vec<TokenStream> {
        let runtime = &self.runtime;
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
        self.parameters().iter().zip(&rule.views).filter(|(it, _)| it.is_differentiated()).map(lend).collect()
    }

    /// The call of a derivative.
    fn derive(&self, rule: &Rule, function: &syn::Ident, slopes: &[impl quote::ToTokens]) -> TokenStream {
        let Variables { along, .. } = Variables::default();
        let witness = local("witness__");
        let generics = parameter_names(&self.written.sig.generics);
        let operands = self.operands(rule).map(|(_, it, _)| &it.name);
        quote!(Self::#function::<#(#generics,)* _>(#along, #(#operands,)* &#witness, #(#slopes),*);)
    }

    fn nest_tangent(&self, rule: &Rule) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { along, .. } = Variables::default();
        let run = self.witnessed(rule);
        let derive = self.derive(rule, &rule.tangent, &self.slopes(rule, "tan"));
        quote! {
            #run if !#runtime::positions(#along).is_empty() { #derive } #runtime::Done(((), #runtime::zero()))
        }
    }

    /// Statements that run the function, and keep a copy of each operand that the replay is not given.
    fn run_and_keep(&self, rule: &Rule) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { mode, tape, .. } = Variables::default();
        let keep =
            self.operands(rule).map(|(position, Parameter { name, passing, .. }, view)| match passing {
                Passing::Owned => quote!(#tape.stash(&#name);),
                _ => quote!(if !#mode.is_passed_again(#position) { #tape.stash::<#view>(#name); }),
            });
        let names = self.parameters().iter().map(|parameter| &parameter.name);
        let run = self.witnessed(rule);
        let witness = local("witness__");
        quote!(#(let #names = #runtime::held(#names);)* #(#keep)* #run #tape.stash(&#witness);)
    }

    /// Statements that bind the witness and the operands again.
    fn restore(&self, rule: &Rule) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { mode, tape, .. } = Variables::default();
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
        let witness = local("witness__");
        let witness_ty = &rule.witness_ty;
        quote!(let #witness: #witness_ty = #tape.unstash(); #(#restore)*)
    }

    /// Statements that take a sparse target's adjoint out of its shadow. The target was empty before, and a
    /// shadow is never longer than its primal.
    fn take_seed(&self, rule: &Rule, suffix: &str) -> Option<TokenStream> {
        let runtime = &self.runtime;
        let adjoint = self.target().shadow_name(suffix);
        rule.is_witnessed_after.then(|| quote! {
            let mut #adjoint = #adjoint.write().map(#runtime::Target::taken);
            let #adjoint = #adjoint.as_mut().map_or(#runtime::Lent::<_, true>::Absent, #runtime::Lent::Write);
        })
    }

    fn nest_record(&self, rule: &Rule) -> TokenStream {
        let runtime = &self.runtime;
        let run = self.run_and_keep(rule);
        quote!(#run #runtime::Done(::core::option::Option::Some(())))
    }

    fn nest_replay(&self, rule: &Rule) -> TokenStream {
        let runtime = &self.runtime;
        let restore = self.restore(rule);
        let take = self.take_seed(rule, "adj");
        let derive = self.derive(rule, &rule.adjoint, &self.slopes(rule, "adj"));
        quote!(#restore #take #derive #runtime::Done(::core::option::Option::None))
    }

    fn shadow_names(&self, suffix: &str) -> Vec<syn::Ident> {
        self.differentiated().map(|parameter| parameter.shadow_name(suffix)).collect()
    }

    /// Keeps the tangents too: the target's as it was before, if the statement reads that.
    fn nest_second_record(&self, rule: &Rule) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { tape, .. } = Variables::default();
        let run = self.run_and_keep(rule);
        let names = self.shadow_names("tan");
        let (target, operands) = names.split_last().expect("the target holds floats");
        let slopes = self.slopes(rule, "tan");
        let (of_target, of_operands) = slopes.split_last().expect("the target holds floats");
        let (element, elements) = rule.elements.split_last().expect("the target holds floats");
        let before = if rule.refolds { quote!(#target) } else { quote!(&[]) };
        let derive = self.derive(rule, rule.sided_tangent.as_ref().unwrap_or(&rule.tangent), &names);
        quote! {
            #run
            #(let #operands: &[#elements] = #of_operands; #tape.stash::<[#elements]>(#operands);)*
            let #target: &mut [#element] = #of_target;
            #tape.stash::<[#element]>(#before);
            #derive
            #runtime::Done(::core::option::Option::Some(((), #runtime::zero())))
        }
    }

    fn nest_second_replay(&self, rule: &Rule) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { tape, .. } = Variables::default();
        let elements = &rule.elements;
        let tangents = self.shadow_names("tan");
        let (before, of_operands) = tangents.split_last().expect("the target holds floats");
        let last_first = tangents.iter().rev();
        let restore = self.restore(rule);
        let takes = ["adj", "adj_tan"].map(|suffix| self.take_seed(rule, suffix));
        let [adjoints, adjoint_tangents] = ["adj", "adj_tan"].map(|suffix| self.shadow_names(suffix));
        let [lend, lend_tangents] = ["adj", "adj_tan"].map(|suffix| self.slopes(rule, suffix));
        let seeds = adjoints.last();
        let given = of_operands.iter().map(|tangent| quote!(&#tangent));
        let folded = quote!(&mut { #before });
        let sums = adjoint_tangents.iter().map(|sum| quote!(#sum));
        let slopes: Vec<_> = given.chain([folded, quote!(&mut <[_]>::to_vec(#seeds))]).chain(sums).collect();
        let second = self.derive(rule, &rule.curvature, &slopes);
        let first = self.derive(rule, &rule.adjoint, &adjoints);
        let types = elements.iter().rev();
        quote! {
            #(let #last_first = #tape.unstash::<#runtime::std::vec::Vec<#types>>();)*
            #restore #(#takes)*
            #(let #adjoints: &mut [#elements] = #lend;)*
            #(let #adjoint_tangents: &mut [#elements] = #lend_tangents;)*
            #second #first
            #runtime::Done(::core::option::Option::None)
        }
    }
}
