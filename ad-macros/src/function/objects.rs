//! What one method of a trait needs to be called on an object. See Note [Twins] in the runtime.

use super::bodies::{Tuples, Variables, mode_of, name_of};
use super::generics::Split;
use super::types::directions;
use super::{Function, allow_lints, is_output};
use crate::options::Mode;
use crate::rewrite::{parameter_names, substitute, substitute_associated, with_lifetimes_as};
use proc_macro2::{Ident, TokenStream};
use pullback_ir::Derivative;
use pullback_ir::resolve::Reach;
use pullback_ir::syntax::{Parameter, Passing, Role, is_floatless, mentions, single_name};
use quote::{ToTokens, format_ident, quote};
use syn::{Visibility, WherePredicate};

/// What the methods of one trait share.
pub struct ObjectTrait<'a> {
    pub vis: &'a Visibility,
    /// The type that stands for its twin, with arguments.
    pub marker: TokenStream,
    /// What its parameters have to meet.
    pub bounds: &'a [TokenStream],
    /// Its associated types, which the marker and the bounds name as `Self::Name`.
    pub associated: &'a [&'a Ident],
}

/// The pieces of one method, by the item that they go in.
#[derive(Default)]
pub struct ObjectMethod {
    /// Those of the twin.
    pub declarations: TokenStream,
    /// Those of its `impl` for every type that has the trait.
    pub definitions: TokenStream,
    /// Those of the hidden supertrait.
    pub probes: TokenStream,
    pub rule: TokenStream,
}

impl Function<'_> {
    /// Whether an object has the method, and a call of it may need a derivative.
    pub fn is_of_objects(&self, associated: &[&Ident]) -> bool {
        let Some((this, rest)) = self.parameters().split_first() else { return false };
        let is_borrowed_self = this.pattern.is_none()
            && (this.consumed_self.is_none() || this.is_boxed)
            && single_name(&this.referent).is_some_and(|name| name == "Self");
        let names_self = |ty: &syn::Type| {
            mentions(&substitute_associated(ty.to_token_stream(), associated, &|_| quote!(_)), |name| {
                name == "Self"
            })
        };
        let gives_floats = !is_floatless(&self.signature.result)
            || self.signature.has_callbacks()
            || self.parameters().iter().any(is_output);
        is_borrowed_self
            && parameter_names(&self.sig.generics).next().is_none()
            && !mentions(&self.written.sig.generics.where_clause, |name| name == "Self")
            && !rest.iter().any(|parameter| names_self(&parameter.referent))
            && !names_self(&self.signature.result)
            && self.judging.reach >= if gives_floats { Reach::Possible } else { Reach::Called }
    }

    /// What its derivatives need of the trait's parameters.
    pub fn bounds_on_parameters(&self) -> impl Iterator<Item = WherePredicate> {
        let predicates = self.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
        let is_parameter = |name: &Ident| parameter_names(&self.owner.generics).any(|own| own == name);
        predicates
            .filter(move |it| mentions(it, is_parameter) && !mentions(it, |name| name == "Self"))
            .cloned()
    }

    /// `is_promised` says which modes every `impl` has.
    pub fn for_objects(&self, of: &ObjectTrait, is_promised: &dyn Fn(Mode) -> bool) -> ObjectMethod {
        let mut method = ObjectMethod::default();
        let mut calls = TokenStream::new();
        for derivative in [Derivative::Sweep, Derivative::Tangent, Derivative::SecondSweep] {
            let mode = mode_of(derivative);
            method.probes.extend(self.object_probe(mode, is_promised(mode)));
            if is_promised(mode) {
                self.add_to_twin(derivative, &mut method);
                calls.extend(self.call_of_twin(derivative, of));
            }
        }
        let owner = &self.owner.declared_in;
        let calls = substitute_associated(calls, of.associated, &|name| quote!(<Self::Dyn as #owner>::#name));
        method.rule = self.object_rule(of, &calls);
        method
    }

    fn object_probe(&self, mode: Mode, is_promised: bool) -> TokenStream {
        let runtime = &self.runtime;
        let name = self.hidden(mode.name());
        let rule = self.object_rule_name();
        let arguments = parameter_names(&self.owner.generics);
        let (result, value) = match is_promised {
            true => (quote!(#rule<(), #(#arguments),*>), quote!(#runtime::Rule::RULE)),
            false => (self.lack_of(mode), quote!(::core::default::Default::default())),
        };
        quote!(#[inline(always)] fn #name(self: ::core::pin::Pin<&Self>) -> #result { #value })
    }

    /// The loans of a call on an object, whose shadow has no known type.
    fn object_loans(&self, mode: Mode) -> TokenStream {
        let types = self.types_in(mode);
        let object = syn::parse_quote!(dyn __Object);
        let loan = |(at, parameter): (usize, &Parameter)| {
            types.loan(parameter, if at == 0 { &object } else { &parameter.referent }, quote!('_))
        };
        let loans = self.parameters().iter().enumerate().map(loan);
        quote!((#(#loans,)*))
    }

    /// The arguments after `self`.
    fn other_arguments(&self, mode: Mode) -> TokenStream {
        let mut signature = self.signature.clone();
        signature.parameters.remove(0);
        self.types_in(mode).arguments(&signature, mode)
    }

    /// The type of the function that replays a call when its object is gone.
    fn replay_type(&self, mode: Mode) -> TokenStream {
        let runtime = &self.runtime;
        let types = self.types_in(mode);
        let arguments = with_lifetimes_as("_", self.other_arguments(mode));
        let loans = with_lifetimes_as("static", types.all_loans(self.object_loans(mode), mode));
        let seed = with_lifetimes_as("static", types.seed(&self.signature, mode));
        quote!(fn(::core::primitive::u64, &mut #runtime::Tape, #arguments, #loans, #seed))
    }

    /// Statements that give the loan of `self` its true type.
    fn with_concrete_loans(&self, mode: Mode) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { loans, .. } = Variables::default();
        let concrete = |loans: TokenStream| {
            let rest = (1..self.parameters().len()).map(syn::Index::from);
            quote!((#runtime::objects::concrete(#loans.0), #(#loans.#rest),*))
        };
        let all = match mode {
            _ if matches!(self.parameters()[0].role, Role::Constant) => return TokenStream::new(),
            Mode::Hessian => {
                super::entry::tuple((0..3).map(syn::Index::from).map(|at| concrete(quote!(#loans.#at))))
            }
            Mode::Reverse | Mode::Forward => concrete(quote!(#loans)),
        };
        quote!(let #loans = #all;)
    }

    fn add_to_twin(&self, derivative: Derivative, twin: &mut ObjectMethod) {
        let runtime = &self.runtime;
        let Variables { tape, seed, args, loans, result, .. } = Variables::default();
        let again = super::local("again__");
        let mode = mode_of(derivative);
        let types = self.types_in(mode);
        let this = &self.parameters()[0];
        let (lifetime, unique) = (&this.lifetime, (this.passing == Passing::Unique).then(|| quote!(mut)));
        let lifetimes: Vec<_> = self.sig.generics.lifetimes().collect();
        let mut add = |piece: &str, inputs: TokenStream, output: TokenStream, block: TokenStream| {
            let name = self.hidden(piece);
            let header = quote!(fn #name<#(#lifetimes),*>(&#lifetime #unique self, #inputs) #output);
            twin.declarations.extend(quote!(#header;));
            twin.definitions.extend(quote!(#header { #block }));
        };
        let arguments = self.other_arguments(mode);
        let lent = types.all_loans(self.object_loans(mode), mode);
        let given = types.result(&self.signature, mode);
        let concrete = self.with_concrete_loans(mode);
        let rest: Vec<_> = (0..self.parameters().len() - 1).map(syn::Index::from).collect();
        let body = self.body_path(derivative);
        let directions = directions();
        let along = derivative
            .has_directions()
            .then(|| quote!(<#directions as ::core::default::Default>::default(),));
        let name = name_of(derivative);
        if derivative == Derivative::Tangent {
            let block =
                quote!(#concrete #body(#runtime::baseline(), #along (self, #(#args.#rest),*), #loans));
            return add(
                &format!("twin_{name}"),
                quote!(#args: #arguments, #loans: #lent),
                quote!(-> #given),
                block,
            );
        }
        let active = self.mask(Parameter::is_differentiated);
        let half = |records: bool, this: TokenStream| {
            quote!({
                #concrete
                let half = #runtime::Half::<#records, #active>(#again);
                #body(half, #runtime::baseline(), #along #tape, (#this, #(#args.#rest),*), #loans, #seed)
            })
        };
        let present = quote!(::core::option::Option::Some(self));
        let [record, replay] = [true, false].map(|records| half(records, present.clone()));
        let replay_alone = half(false, quote!(::core::option::Option::None));
        let replay_type = self.replay_type(mode);
        let seed_type = types.seed(&self.signature, mode);
        let inputs = quote! {
            #again: ::core::primitive::u64, #tape: &mut #runtime::Tape, #args: #arguments, #loans: #lent, #seed: #seed_type
        };
        let record = quote! {
            let #result = #record;
            if #again & 1 == 0 {
                #tape.push_callee::<#replay_type>(&const { |#again, #tape, #args, #loans, #seed| { #replay_alone; } });
            }
            #result
        };
        add(&format!("twin_{name}"), inputs.clone(), quote!(-> #given), record);
        add(&format!("twin_{name}_replay"), inputs, TokenStream::new(), quote!(#replay;));
    }

    /// A method of the rule, in which `Self` is the receiver's type.
    fn call_of_twin(&self, derivative: Derivative, of: &ObjectTrait) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { mode: half, tape, seed, args, loans, .. } = Variables::default();
        let mode = mode_of(derivative);
        let types = self.types_in(mode);
        let along = &types.along;
        let ObjectTrait { vis, marker, bounds, .. } = of;
        let owner = &self.owner.declared_in;
        let (access, object, lend, borrowed) = match self.parameters()[0].passing {
            Passing::Unique => {
                (quote!(ObjectMut), quote!(object_mut), quote!(__lend_twins_mut), quote!(unique))
            }
            _ => (quote!(Object), quote!(object), quote!(__lend_twins), quote!(shared)),
        };
        let this = if derivative.is_split() { quote!(#runtime::held(#args.0)) } else { quote!(#args.0) };
        let twin = quote!({
            let object = #runtime::objects::#access::#object(#this);
            #runtime::twin::<#marker, #along>(move |request| <Self::Dyn as #owner>::#lend(object, request)).#borrowed()
        });
        let rest = (1..self.parameters().len()).map(syn::Index::from);
        let rest = quote!((#(#args.#rest,)*));
        let name = name_of(derivative);
        let [call, replay] =
            [format!("twin_{name}"), format!("twin_{name}_replay")].map(|it| self.hidden(&it));
        let replay_type = self.replay_type(mode);
        let block = match derivative {
            Derivative::Tangent => quote!((#twin).#call(#rest, #loans)),
            _ => quote! {
                let again = #runtime::Sweep::masks(#half).1;
                if #runtime::Sweep::records(#half) {
                    return (#twin).#call(again, #tape, #rest, #loans, #seed);
                }
                if again & 1 == 0 {
                    #tape.pop_callee::<#replay_type>()(again, #tape, #rest, #loans, #seed);
                } else {
                    (#twin).#replay(again, #tape, #rest, #loans, #seed);
                }
                #runtime::Done(::core::option::Option::None)
            },
        };
        let tuples =
            Tuples { arguments: types.arguments(&self.signature, mode), loans: self.object_loans(mode) };
        let interface = self.interface(derivative, &tuples);
        let (inputs, result) = (interface.inputs, interface.result);
        let name = format_ident!("{name}");
        let lifetimes = self.sig.generics.lifetimes();
        let directions = self.directions_in(mode);
        let convention =
            crate::lints::convention(if name == "sweep" { super::rule::SWEEP_PARAMETERS } else { 0 });
        crate::lints::with_named_types(quote! {
            #[inline(always)]
            #vis #convention fn #name<#(#lifetimes,)* #directions>(self, #inputs) -> #result
            where
                Self: #runtime::objects::#access,
                Self::Dyn: #owner,
                #(#bounds,)*
            {
                #block
            }
        })
    }

    fn object_rule(&self, of: &ObjectTrait, calls: &TokenStream) -> TokenStream {
        let runtime = &self.runtime;
        let vis = of.vis;
        let name = self.object_rule_name();
        let mut generics = Split::default();
        generics.add(&self.owner.generics);
        let Split { declared, names, types, .. } = &generics;
        let parameters = quote!(__This: ?::core::marker::Sized, #(#declared),*);
        let rule = quote!(#name<__This, #(#names),*>);
        let rank = self.rank_for_callers();
        let writes_self = is_output(&self.parameters()[0]);
        let on = self.receiver_method().declared(vis);
        let methods = substitute(quote!(#calls #on), "Self", &quote!(__This));
        let allow = allow_lints();
        quote! {
            #[doc(hidden)]
            #allow
            #vis struct #name<#parameters>(#runtime::Key<(#runtime::Key<__This>, #(#runtime::Key<#types>,)*)>);
            #allow
            const _: () = {
                impl<#parameters> ::core::marker::Copy for #rule {}
                #[automatically_derived]
                impl<#parameters> ::core::clone::Clone for #rule {
                    #[inline(always)] fn clone(&self) -> Self { *self }
                }
                impl<#parameters> #runtime::Rule for #rule {
                    const RULE: Self = Self(#runtime::key());
                    const WRITES_SELF: ::core::primitive::bool = #writes_self;
                    #rank
                }
                impl<#parameters> #rule {
                    #[inline(always)]
                    #vis fn __through<__Pointer: ?::core::marker::Sized>(
                        self,
                        _: #runtime::Key<__Pointer>,
                    ) -> #name<__Pointer, #(#names),*> {
                        #runtime::Rule::RULE
                    }
                    #methods
                }
            };
        }
    }
}
