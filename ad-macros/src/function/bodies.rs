//! The hidden functions around the blocks that the compiler emits.

use super::types::{Types, has_fixed_shape, is_f64_slice};
use super::{Function, Home, allow_lints, is_callback, is_output, local, promise};
use crate::options::Mode;
use proc_macro2::{Ident, TokenStream};
use pullback_ir::ir::{Passing, last_name};
use pullback_ir::signature::{Parameter, bare};
use pullback_ir::{Body, Derivative, Program, Source};
use quote::quote;
use syn::{Error, Type};

/// The variables that every body has. Those that the compiler does not know end in `__`.
pub struct Variables {
    pub mode: Ident,
    pub lanes: Ident,
    pub tape: Ident,
    pub seed: Ident,
    pub args: Ident,
    pub loans: Ident,
    pub result: Ident,
}

impl Default for Variables {
    fn default() -> Self {
        let [mode, lanes, tape, seed, args, loans, result] =
            ["mode", "lanes", "tape", "seed", "args__", "loans__", "result__"].map(local);
        Self { mode, lanes, tape, seed, args, loans, result }
    }
}

/// The tuples that a body takes, where they are not the usual ones.
pub struct Tuples {
    pub arguments: TokenStream,
    pub loans: TokenStream,
}

/// The hidden functions, and what kept the compiler from writing them.
pub struct Bodies {
    pub functions: Vec<TokenStream>,
    pub error: Option<Error>,
}

pub fn mode_of(derivative: Derivative) -> Mode {
    match derivative {
        Derivative::Tangent => Mode::Forward,
        Derivative::Sweep | Derivative::Fused => Mode::Reverse,
    }
}

pub fn name_of(derivative: Derivative) -> &'static str {
    match derivative {
        Derivative::Tangent => "jvp",
        Derivative::Sweep => "sweep",
        Derivative::Fused => "fused",
    }
}

impl Function<'_> {
    pub(super) fn types(&self) -> Types<'_> {
        Types(&self.runtime)
    }

    pub(super) fn tuples(&self, mode: Mode) -> Tuples {
        let (types, signature) = (self.types(), &self.signature);
        Tuples { arguments: types.arguments(signature, mode), loans: types.loans(signature) }
    }

    /// Both sweeps in one serve entry points whose seed cannot have a wrong shape.
    pub(super) fn has_fused(&self) -> bool {
        !self.signature.has_callbacks() && self.may_take_any_seed()
    }

    /// Whether its result may be of a type that has one shape only.
    pub(super) fn may_take_any_seed(&self) -> bool {
        let may_be_float = matches!(bare(&self.signature.result), Type::Path(path)
            if !["Vec", "Option", "Result", "Box", "bool", "usize"].contains(&&*last_name(&path.path)));
        match self.owner.home {
            Home::Operator => false,
            // A trait and its impls have to agree, however each writes the result.
            Home::Trait | Home::TraitImpl => true,
            Home::Free | Home::Inherent => may_be_float || has_fixed_shape(&self.signature.result),
        }
    }

    pub fn bodies(&self) -> Bodies {
        self.bodies_taking(|mode| self.tuples(mode))
    }

    /// The bodies of an operator, whose trait fixes their tuples.
    pub fn operator_bodies(&self, left: TokenStream, right: &Type) -> Bodies {
        self.bodies_taking(|mode| Tuples {
            arguments: match mode {
                Mode::Reverse => quote!((::core::option::Option<#left>, ::core::option::Option<#right>)),
                Mode::Forward => quote!((#left, #right)),
            },
            loans: quote!((Self::LeftLoan<'_>, Self::RightLoan<'_>)),
        })
    }

    /// The bodies of `From<source>`, likewise.
    pub fn conversion_bodies(&self, source: &Type) -> Bodies {
        self.bodies_taking(|mode| Tuples {
            arguments: match mode {
                Mode::Reverse => quote!((::core::option::Option<#source>,)),
                Mode::Forward => quote!((#source,)),
            },
            loans: quote!((Self::Loan<'_>,)),
        })
    }

    /// The type of the loan for an operand, with the lifetime `'__loan`.
    pub fn operand_loan(&self, position: usize, operand: &Type) -> TokenStream {
        let runtime = &self.runtime;
        self.parameters().get(position).map_or(quote!(#runtime::Constant), |parameter| {
            let referent = if parameter.slice_element().is_some() { &parameter.referent } else { operand };
            self.types().loan(parameter, referent, quote!('__loan))
        })
    }

    fn bodies_taking(&self, tuples: impl Fn(Mode) -> Tuples) -> Bodies {
        let (program, error) = match self.compile() {
            Ok(program) => (program, None),
            Err(error) => (None, Some(error)),
        };
        let is_sound = error.is_none() && !self.options.is_tainted;
        let (mut functions, mut reports) = (Vec::new(), Vec::new());
        for derivative in [Derivative::Tangent, Derivative::Sweep, Derivative::Fused] {
            let mode = mode_of(derivative);
            let is_optional = matches!(self.owner.home, Home::Free | Home::Inherent);
            if matches!(derivative, Derivative::Fused) && !self.has_fused() || is_optional && !self.has(mode)
            {
                continue;
            }
            let mut inline = quote!(#[inline]);
            let block = match (self.options.custom_rule(mode), &program) {
                _ if !self.has(mode) => self.missing(derivative),
                (Some(rule), _) if is_sound => self.custom(derivative, rule),
                (None, Some(program)) => {
                    let mut body = program.body(derivative);
                    reports.push((name_of(derivative), std::mem::take(&mut body.report)));
                    if body.is_small_kernel {
                        inline = quote!(#[inline(always)]);
                    }
                    self.around(derivative, body)
                }
                _ => quote!(::core::unreachable!()),
            };
            let (name, allow) = (self.hidden(name_of(derivative)), allow_lints());
            let (generics, bounds) = (&self.generics, &self.generics.where_clause);
            let interface = self.interface(derivative, &tuples(mode));
            let (inputs, result) = (interface.inputs, interface.result);
            functions.push(quote! {
                #[doc(hidden)]
                #inline
                #allow
                fn #name #generics(#inputs) -> #result #bounds { #block }
            });
        }
        let explained = (!reports.is_empty()).then(|| self.explain(&functions, &reports));
        Bodies { functions, error: error.or(explained.and_then(Result::err)) }
    }

    /// `None` if no mode needs it.
    fn compile(&self) -> syn::Result<Option<Program>> {
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        let is_needed = |mode| self.has(mode) && self.options.custom_rule(mode).is_none();
        let is_needed = Mode::BOTH.into_iter().any(is_needed) && !self.options.is_tainted;
        let compile = |body| {
            pullback_ir::compile(&Source {
                signature: &self.signature,
                body,
                self_ty: self.owner.self_ty.as_ref(),
                scope: self.owner.scope,
                runtime: &self.runtime,
            })
        };
        self.written.body.filter(|_| is_needed).map(compile).transpose()
    }

    /// A trait has all bodies. One of its impls may lack a mode only if the trait does not offer it.
    fn missing(&self, derivative: Derivative) -> TokenStream {
        let is_checked = self.owner.home == Home::TraitImpl && !matches!(derivative, Derivative::Fused);
        let check =
            is_checked.then(|| promise::check(self.owner, &self.sig, mode_of(derivative), &self.runtime));
        quote!(#check ::core::unreachable!())
    }

    /// Whether it has `mode`, as a type.
    pub fn flag(&self, mode: Mode) -> TokenStream {
        let runtime = &self.runtime;
        if self.has(mode) { quote!(#runtime::Yes) } else { quote!(#runtime::No) }
    }

    pub(super) fn interface(&self, derivative: Derivative, tuples: &Tuples) -> Interface {
        let Variables { mode, lanes, tape, seed, args, loans, .. } = Variables::default();
        let (runtime, types, signature) = (&self.runtime, self.types(), &self.signature);
        let Tuples { arguments, loans: lent } = tuples;
        let (result, seed_ty) =
            (types.result(signature, mode_of(derivative)), types.shadow(&signature.result));
        match derivative {
            Derivative::Tangent => Interface {
                inputs: quote!(#lanes: impl #runtime::Lanes, #args: #arguments, #loans: #lent),
                passed: quote!(#lanes, #args, #loans),
                result,
            },
            Derivative::Sweep => Interface {
                inputs: quote! {
                    #mode: impl #runtime::Sweep, #lanes: impl #runtime::Lanes, #tape: &mut #runtime::Tape,
                    #args: #arguments, #loans: #lent, #seed: #seed_ty
                },
                passed: quote!(#mode, #lanes, #tape, #args, #loans, #seed),
                result,
            },
            // Its shadows are not optional, so that no test for them is left in its loops.
            Derivative::Fused => {
                let (arguments, result) = (types.arguments(signature, Mode::Forward), &signature.result);
                let shadows = self.differentiated().map(|parameter| types.shadow(&parameter.referent));
                Interface {
                    inputs: quote! {
                        #lanes: impl #runtime::Lanes, #tape: &mut #runtime::Tape,
                        #args: #arguments, #loans: (#(&mut #shadows,)*), #seed: #seed_ty
                    },
                    passed: quote!(#lanes, #tape, #args, #loans, #seed),
                    result: quote!(#runtime::Done<#result>),
                }
            }
        }
    }

    pub(super) fn differentiated(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters().iter().filter(|parameter| parameter.is_differentiated())
    }

    /// Gives each argument and each loan its name.
    pub(super) fn unpack(&self, derivative: Derivative) -> TokenStream {
        let Variables { args, loans, .. } = Variables::default();
        let names = self.parameters().iter().map(|parameter| &parameter.name);
        let shadows = self.parameters().iter().filter_map(|parameter| match derivative {
            Derivative::Tangent => Some(parameter.shadow_name("tan")),
            Derivative::Fused if !parameter.is_differentiated() => None,
            Derivative::Sweep | Derivative::Fused => Some(parameter.shadow_name("adj")),
        });
        let this = self.parameters().first().filter(|this| this.consumed_self.is_some());
        let borrow_operand =
            this.filter(|_| self.owner.home == Home::Operator).map(|Parameter { name, .. }| {
                match mode_of(derivative) {
                    Mode::Reverse => quote!(let #name = #name.as_ref();),
                    Mode::Forward => quote!(let #name = &#name;),
                }
            });
        quote! {
            let (#(#names,)* ..) = #args;
            let (#(#shadows,)* ..) = #loans;
            #borrow_operand
        }
    }

    fn around(&self, derivative: Derivative, body: Body) -> TokenStream {
        let (runtime, Variables { lanes, .. }) = (&self.runtime, Variables::default());
        let (unpack, block) = (self.unpack(derivative), &body.tokens);
        let rest = match derivative {
            Derivative::Tangent => {
                let shadows = self.differentiated().map(tangent_from_loan);
                quote!(#(#shadows)* #block)
            }
            Derivative::Sweep => self.around_sweep(&body),
            Derivative::Fused => {
                let shadows = self.differentiated().map(|parameter| parameter.shadow_name("adj"));
                quote!(#(let #shadows = ::core::option::Option::Some(#shadows);)* #block)
            }
        };
        let whole = quote!(use #runtime::prelude::*; #unpack #rest);
        let outside = (!body.is_small_kernel).then(|| quote!(let #lanes = #lanes.outside();));
        if !body.wants_lanes {
            return quote!(let #lanes = #runtime::Lanes::outside(#lanes); #whole);
        }
        let itself = self.body_path(name_of(derivative));
        let passed = self.interface(derivative, &self.tuples(mode_of(derivative))).passed;
        quote! {
            use #runtime::Lanes as _;
            #outside
            if let ::core::option::Option::Some(#lanes) = #lanes.wider() {
                return #itself(#passed);
            }
            #lanes.run(#[inline(always)] move || {
                let #lanes = #lanes.inside();
                #whole
            })
        }
    }

    /// What the replay needs of the arguments is pushed after the block, so that it is popped first.
    fn around_sweep(&self, body: &Body) -> TokenStream {
        let Variables { tape, result, .. } = Variables::default();
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for (position, parameter) in self.parameters().iter().enumerate() {
            let (name, position) = (&parameter.name, position as u32);
            if is_callback(parameter) {
                before.push(quote!(let #name = #name.expect("both sweeps are given a callback");));
                continue;
            }
            let shared = (parameter.passing == Passing::Shared).then(|| {
                self.shared_argument(parameter, position, body.rereads.contains(&(position as usize)))
            });
            let adjoint = parameter.is_differentiated().then(|| adjoint_from_loan(parameter, position));
            for (prologue, epilogue) in shared.into_iter().chain(adjoint) {
                before.push(prologue);
                after.push(epilogue);
            }
        }
        let (after, block) = (after.iter().rev(), &body.tokens);
        quote! {
            #(#before)*
            let #result = { let #tape = &mut *#tape; #block };
            #(#after)*
            #result
        }
    }

    /// Decides whether the replay has this argument: from the caller, or as a short snapshot.
    fn shared_argument(&self, parameter: &Parameter, position: u32, is_reread: bool) -> Bracket {
        let (runtime, Variables { mode, tape, .. }) = (&self.runtime, Variables::default());
        let (name, again) = (&parameter.name, parameter.shadow_name("again"));
        let given = quote! {
            let #again = #mode.comes_again(#position);
            let #name = if #mode.records() || #again { #name } else { ::core::option::Option::None };
        };
        // A copy could not stand for a borrow that has to last as long as a named lifetime.
        if !is_reread || !is_f64_slice(parameter) || parameter.lifetime.is_some() {
            return (given, TokenStream::new());
        }
        let [copy, short] = ["copy__", "short__"].map(|suffix| parameter.shadow_name(suffix));
        let prologue = quote! {
            #given
            let #copy = if #mode.records() || #again { ::core::option::Option::None } else { #tape.pop_snapshot() };
            let #name = #name.or(#copy.as_deref());
            let #short = #name.filter(|#name| #name.len() <= #runtime::LONGEST_SNAPSHOT);
            let #again = #again || #short.is_some();
        };
        let epilogue = quote! {
            if #mode.records() && !#mode.comes_again(#position) {
                #tape.push_snapshot(#short);
            }
            if let ::core::option::Option::Some(#copy) = #copy {
                #tape.recycle(#copy);
            }
        };
        (prologue, epilogue)
    }
}

pub struct Interface {
    pub inputs: TokenStream,
    /// The inputs as arguments of another call.
    pub passed: TokenStream,
    pub result: TokenStream,
}

/// Statements before and after a block.
type Bracket = (TokenStream, TokenStream);

pub fn tangent_from_loan(parameter: &Parameter) -> TokenStream {
    let (name, tangent) = (&parameter.name, parameter.shadow_name("tan"));
    let sized = parameter.slice_element().map(|_| quote!(.sized(#name.len())));
    let access = if is_output(parameter) { quote!(write) } else { quote!(read) };
    quote!(let #tangent = #tangent #sized.#access();)
}

/// A slice's adjoint has to have its full length, which goes on the tape if the slice will be gone.
fn adjoint_from_loan(parameter: &Parameter, position: u32) -> Bracket {
    let Variables { mode, tape, .. } = Variables::default();
    let (name, adjoint) = (&parameter.name, parameter.shadow_name("adj"));
    let is_active = if is_output(parameter) { quote!(true) } else { quote!(#mode.is_active(#position)) };
    let take = |sized: TokenStream| {
        quote! {
            let #adjoint =
                if !#mode.records() && #is_active { #adjoint #sized.write() } else { ::core::option::Option::None };
        }
    };
    if parameter.slice_element().is_none() {
        return (take(TokenStream::new()), TokenStream::new());
    }
    let (len, again) = (parameter.shadow_name("len__"), parameter.shadow_name("again"));
    let is_taped =
        if parameter.passing == Passing::Shared { quote!(#is_active && !#again) } else { is_active.clone() };
    let take = take(quote!(.sized(#len)));
    let prologue = quote! {
        let #len: usize =
            if !#mode.records() && #is_taped { #tape.pop() } else { #name.as_ref().map_or(0, |#name| #name.len()) };
        #take
    };
    (prologue, quote!(if #mode.records() && #is_taped { #tape.push(#len); }))
}
