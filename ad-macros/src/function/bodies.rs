//! The hidden functions around the blocks that the compiler emits.

use super::reports::Report;
use super::types::{Types, directions, has_fixed_shape};
use super::{Function, Home, explain, is_output, local, promise};
use crate::options::Mode;
use crate::rewrite::trait_arguments;
use proc_macro2::{Ident, TokenStream};
use pullback_ir::ir::Order;
use pullback_ir::resolve::Reach;
use pullback_ir::syntax::{Parameter, Passing, bare, last_name};
use pullback_ir::{Body, Derivative, Optimisation, Program, Refusal, Source};
use quote::{ToTokens, quote};
use syn::{Error, Type};

/// The variables that every body has. Those that the compiler does not know end in `__`.
pub struct Variables {
    pub mode: Ident,
    pub lanes: Ident,
    pub along: Ident,
    pub tape: Ident,
    pub seed: Ident,
    pub args: Ident,
    pub loans: Ident,
    pub result: Ident,
}

impl Default for Variables {
    fn default() -> Self {
        let [mode, lanes, along, tape, seed, args, loans, result] =
            ["mode", "lanes", "along", "tape", "seed", "args__", "loans__", "result__"].map(local);
        Self { mode, lanes, along, tape, seed, args, loans, result }
    }
}

/// The tuples that a body takes, where they are not the usual ones.
pub struct Tuples {
    pub arguments: TokenStream,
    pub loans: TokenStream,
}

#[derive(Clone, Copy, Default)]
pub struct Fused {
    pub takes_batches: bool,
    pub needs_no_tape: bool,
}

/// The hidden functions, and what kept the compiler from writing them.
pub struct Bodies {
    pub functions: Vec<TokenStream>,
    pub error: Option<Error>,
    /// Such an error, if it is reported only where a derivative reaches the function.
    pub deferred: Option<Error>,
    /// Items that the bodies of a helper name.
    pub blames: TokenStream,
}

pub fn mode_of(derivative: Derivative) -> Mode {
    match derivative {
        Derivative::Tangent => Mode::Forward,
        Derivative::Sweep | Derivative::Fused => Mode::Reverse,
        Derivative::SecondSweep | Derivative::SecondFused => Mode::Hessian,
    }
}

pub fn name_of(derivative: Derivative) -> &'static str {
    match derivative {
        Derivative::Tangent => "jvp",
        Derivative::Sweep => "sweep",
        Derivative::Fused => "fused",
        Derivative::SecondSweep => "second",
        Derivative::SecondFused => "second_fused",
    }
}

impl Function<'_> {
    /// With shadows along one direction.
    pub(super) fn types(&self) -> Types<'_> {
        let runtime = &self.runtime;
        Types { runtime, along: quote!(#runtime::One) }
    }

    /// With the shadows of the bodies that callers use in `mode`.
    pub(super) fn types_in(&self, mode: Mode) -> Types<'_> {
        let along = directions().into_token_stream();
        if mode == Mode::Hessian { self.types() } else { Types { runtime: &self.runtime, along } }
    }

    pub(super) fn tuples(&self, mode: Mode) -> Tuples {
        let types = self.types_in(mode);
        let signature = &self.signature;
        let loans = self.parameters().iter().map(|it| types.loan(it, self.shadowed(it), quote!('_)));
        Tuples { arguments: types.arguments(signature, mode), loans: quote!((#(#loans,)*)) }
    }

    /// The type whose shadow `parameter` has. In an `impl Trait<&T>` that is the `&T`: the trait's method
    /// has a bound on it, under which rustc does not see that its shadow is that of `T`.
    fn shadowed<'s>(&'s self, parameter: &'s Parameter) -> &'s Type {
        let is_borrowed = parameter.passing == Passing::Shared && parameter.slice_element().is_none();
        let of_trait = self.owner.declared_in.as_ref().filter(|_| self.owner.home == Home::TraitImpl);
        let mut arguments = of_trait.into_iter().flat_map(trait_arguments);
        arguments.find(|&argument| is_borrowed && *argument == parameter.ty()).unwrap_or(&parameter.referent)
    }

    pub(super) fn has_body(&self, derivative: Derivative) -> bool {
        // The runtime's own impls leave what they lack to their trait's stand-ins, which saves compile time.
        let is_lean = self.owner.home == Home::TraitImpl && self.options.is_internal();
        let is_standalone = is_lean || matches!(self.owner.home, Home::Free | Home::Inherent);
        // Both sweeps in one serve entry points whose seed cannot have a wrong shape.
        let is_called = |entry_point: &str| self.options.offers(entry_point);
        let can_fuse = !self.signature.has_callbacks()
            && self.may_take_any_seed()
            && self.options.nest.is_none()
            && (!is_standalone || ["grad_into", "vjp", "hvp"].into_iter().any(is_called));
        let has_mode = self.has(mode_of(derivative));
        match derivative {
            Derivative::Tangent | Derivative::Sweep => has_mode || !is_standalone,
            Derivative::Fused => can_fuse && (has_mode || !is_standalone),
            Derivative::SecondSweep => {
                self.offers(Mode::Hessian)
                    || !is_lean && matches!(self.owner.home, Home::Trait | Home::TraitImpl)
            }
            Derivative::SecondFused => can_fuse && has_mode && is_standalone && self.options.vjp.is_none(),
        }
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

    /// The bodies of an operator or of `From`, whose trait fixes their tuples: each operand has a type,
    /// and the name of its loan's.
    pub fn operator_bodies(&self, operands: &[(TokenStream, TokenStream)]) -> Bodies {
        self.bodies_taking(|mode| {
            let types = operands.iter().map(|(ty, _)| ty);
            let along = self.types_in(mode).along;
            let loans = operands.iter().map(|(_, loan)| loan);
            Tuples {
                arguments: match mode {
                    Mode::Reverse | Mode::Hessian => quote!((#(::core::option::Option<#types>,)*)),
                    Mode::Forward => quote!((#(#types,)*)),
                },
                loans: quote!((#(Self::#loans<'_, #along>,)*)),
            }
        })
    }

    /// The type of the loan for an operand, with the lifetime `'__loan`.
    pub fn operand_loan(&self, position: usize, operand: &Type) -> TokenStream {
        let runtime = &self.runtime;
        self.parameters().get(position).map_or(quote!(#runtime::Constant), |parameter| {
            let referent = if parameter.slice_element().is_some() { &parameter.referent } else { operand };
            self.types_in(Mode::Reverse).loan(parameter, referent, quote!('__loan))
        })
    }

    fn bodies_taking(&self, tuples: impl Fn(Mode) -> Tuples) -> Bodies {
        let (mut program, refusal) = match self.compile() {
            Ok(program) => (program, None),
            Err(refusal) => (None, Some(refusal)),
        };
        if let Some(program) = &mut program {
            if self.is_second_implied {
                program.imply_second_order();
            }
            self.silence_repeated_calls(program);
        }
        let (error, deferred, unsaid) = match refusal.map(|refusal| self.place(refusal)) {
            None => (None, None, None),
            Some(Report::Now(error)) => (Some(error), None, None),
            Some(Report::AtCalls(error)) => (None, Some(error), None),
            Some(Report::WhenBuilt(error)) => (None, None, Some(error)),
        };
        program.iter().for_each(|program| self.request_helpers(program));
        // An outline calls its custom rules, which would otherwise be dead code.
        let is_tainted = self.options.is_tainted && !crate::lints::is_outline();
        let is_sound = deferred.is_none() && error.is_none() && !is_tainted;
        let mut functions = Vec::new();
        let mut compiled = Vec::new();
        let mut checks = super::checks::Checks::default();
        let at_floats = (program.is_some() && self.is_optimised()).then(|| self.float_bodies()).flatten();
        let is_operator = self.owner.home == Home::Operator;
        // The runtime's own impls are of the methods that the guesses are about.
        let guesses = program
            .as_ref()
            .and_then(|program| program.confirmation.as_ref())
            .filter(|_| !self.options.is_internal());
        let mut apart = guesses.filter(|_| is_operator).map(|body| self.confirmation_apart(body));
        let fuses = std::cell::LazyCell::new(|| program.as_ref().is_some_and(|it| self.is_worth_fusing(it)));
        for derivative in Derivative::ALL.into_iter().filter(|&derivative| self.has_body(derivative)) {
            let mode = mode_of(derivative);
            let mut inline = quote!(#[inline]);
            let block = match (self.options.custom_rule(mode), &program) {
                _ if !self.offers(mode) => self.missing(derivative),
                _ if let Some(error) = deferred.as_ref().or(unsaid.as_ref()) => {
                    self.unbuildable(&mut checks, error)
                }
                _ if let Some(bodies) = &self.options.nest => bodies(self, derivative),
                (Some(rule), _) if is_sound => self.custom(derivative, rule),
                (None, Some(_)) if derivative.is_fused() && !*fuses => {
                    let is_own = matches!(self.owner.home, Home::Free | Home::Inherent);
                    self.fused.set(Fused { takes_batches: is_own, needs_no_tape: false });
                    self.sweeps_apart(derivative)
                }
                (None, Some(program)) => {
                    let mut body = program.body(derivative);
                    let import = self.import_checks(&mut checks, std::mem::take(&mut body.checks));
                    compiled.push(derivative);
                    // An impl may replace the bodies of a trait.
                    if derivative == Derivative::Fused
                        && matches!(self.owner.home, Home::Free | Home::Inherent)
                    {
                        self.fused
                            .set(Fused { takes_batches: body.is_batched, needs_no_tape: !body.uses_tape });
                    }
                    if body.is_small_kernel {
                        inline = quote!(#[inline(always)]);
                    }
                    [import, self.around(derivative, body)].into_iter().collect()
                }
                _ => quote!(::core::unreachable!()),
            };
            let name = self.hidden(name_of(derivative));
            let allow = self.allow_lints();
            let runtime = &self.runtime;
            let directions = directions();
            let mut generics = self.generics.clone();
            generics.params.extend(
                derivative
                    .has_directions()
                    .then(|| -> syn::GenericParam { syn::parse_quote!(#directions: #runtime::Directions) }),
            );
            let bounds = &generics.where_clause;
            let interface = self.interface(derivative, &tuples(mode));
            let inputs = interface.inputs;
            let result = interface.result;
            let apart = apart.take().map(|items| quote!(const _: () = { #items };));
            // See Note [Impls without the attribute].
            let guard =
                self.owner.declared_in.as_ref().filter(|_| self.owner.home == Home::Trait).map(|owner| {
                    let lanes = Variables::default().lanes;
                    quote!(<Self as #owner>::__has_the_attribute(#lanes);)
                });
            let hand_over = self.hand_over(derivative);
            functions.push(quote! {
                #[doc(hidden)]
                #inline
                #allow
                fn #name #generics(#inputs) -> #result #bounds { #apart #guard #hand_over #block }
            });
        }
        self.declare_checks(checks);
        let explained = program.as_ref().map(|program| self.explain(program, &compiled, &functions));
        // It is first so that a wrong guess is reported before what follows from it.
        functions.splice(..0, self.confirmation(guesses).filter(|_| !is_operator));
        functions.extend(self.origin().filter(|_| !self.is_at_floats));
        if let Some((twins, fused)) = at_floats {
            functions.extend(twins);
            self.fused.update(|own| Fused {
                takes_batches: own.takes_batches && fused.takes_batches,
                needs_no_tape: own.needs_no_tape && fused.needs_no_tape,
            });
        }
        let callees = program
            .as_ref()
            .map(Program::doubtful_callees)
            .filter(|_| self.judging.is_helper && self.judging.reach == Reach::Called);
        let blames = self.judging.blames(&callees.unwrap_or_default(), &self.runtime);
        Bodies { functions, error: error.or(explained.and_then(Result::err)), deferred, blames }
    }

    /// Whether its code is to run fast, and not to build fast. An explanation is always of that code.
    fn is_optimised(&self) -> bool {
        !self.options.conditions.has_debug_assertions() || explain::is_wanted()
    }

    /// A fused body is a quarter of what a function costs to build, so a debug build has one only for
    /// memory's sake.
    fn is_worth_fusing(&self, program: &Program) -> bool {
        // The sweeps of a checkpointed function would run it twice.
        self.is_optimised() || self.options.checkpoint || program.fusion_saves_memory()
    }

    /// `None` if no mode needs it.
    pub(super) fn compile(&self) -> Result<Option<Program>, Refusal> {
        if let Some(error) = &self.error {
            return Err(error.clone().into());
        }
        self.options.helper.as_ref().and_then(|helper| helper.obstacle.clone()).map_or(Ok(()), Err)?;
        self.written.body.and_then(crate::unparsed::error_in).map_or(Ok(()), Err)?;
        if self.judging.reach == Reach::Never {
            let advice = "no derivative seemed to reach it; give it an `#[autodiff]` of its own";
            return Err(Error::new(self.sig.ident.span(), advice).into());
        }
        let is_needed = |mode| self.has(mode) && self.options.custom_rule(mode).is_none();
        let is_needed =
            Mode::ALL.into_iter().any(is_needed) && !self.options.is_tainted && self.options.nest.is_none();
        let mut without = self.options.without.clone();
        without.extend(Optimisation::NEED_INLINING.into_iter().filter(|_| !self.is_optimised()));
        // The runtime's own functions have no copy in which rustc could confirm what is inlined.
        let inlines =
            self.is_optimised() && !self.options.is_internal() && !without.contains(&Optimisation::Inline);
        let compile = |body| {
            pullback_ir::compile(&Source {
                signature: &self.signature,
                body,
                self_ty: self.owner.self_ty.as_ref(),
                scope: self.owner.scope,
                sight: self.judging.sight.as_ref(),
                runtime: &self.runtime,
                options: &pullback_ir::Options {
                    is_fast_math: self.options.fast_math,
                    has_strong_zero: self.options.strong_zero,
                    checks_finite: self.options.check_finite,
                    is_second_implied: false,
                    is_judged_late: self.judging.late,
                    is_judged_as_it_runs: false,
                    late_calls: Vec::new(),
                    is_read: self.judging.is_helper,
                    helper_tag: self.helper_tag(),
                    inlines,
                    keeps_private: false,
                    joins_inseparable: !self.options.is_internal(),
                    keeps_calls: false,
                    is_for_debugging: !self.is_optimised(),
                    forbids_unreachable_code: crate::lints::is_forbidden("unreachable_code"),
                    without,
                },
            })
        };
        self.written.body.filter(|_| is_needed).map(compile).transpose()
    }

    /// A trait has all bodies. One of its impls may lack a mode only if the trait does not offer it.
    fn missing(&self, derivative: Derivative) -> TokenStream {
        let is_checked = self.owner.home == Home::TraitImpl && !matches!(derivative, Derivative::Fused);
        let check =
            is_checked.then(|| promise::check(self.owner, &self.sig, mode_of(derivative), &self.runtime));
        let runtime = &self.runtime;
        let Variables { mode, .. } = Variables::default();
        let late_check = derivative
            .is_second()
            .then(|| quote::quote_spanned!(self.sig.ident.span()=> #runtime::lacks_hessian(#mode);));
        quote!(#check #late_check ::core::unreachable!())
    }

    /// Whether it has `mode`, as a type.
    pub fn flag(&self, mode: Mode) -> TokenStream {
        let runtime = &self.runtime;
        if self.has(mode) { quote!(#runtime::Yes) } else { quote!(#runtime::No) }
    }

    pub(super) fn interface(&self, derivative: Derivative, tuples: &Tuples) -> Interface {
        let Variables { mode, lanes, along, tape, seed, args, loans, .. } = Variables::default();
        let runtime = &self.runtime;
        let signature = &self.signature;
        let which = mode_of(derivative);
        let types = self.types_in(which);
        let mut arguments = tuples.arguments.clone();
        let mut lent = types.all_loans(tuples.loans.clone(), which);
        let mut result = types.result(signature, which);
        // Its shadows are not optional, so that no test for them is left in its loops.
        if let Derivative::Fused | Derivative::SecondFused = derivative {
            let value = &signature.result;
            let shadows = self.fused_shadows(derivative).map(|(parameter, order, is_optional)| {
                let shadow = types.shadow(self.shadowed(parameter));
                if is_optional {
                    quote!(::core::option::Option<&mut #shadow>)
                } else if order == Order::Tangent && !is_output(parameter) {
                    quote!(&#shadow)
                } else {
                    quote!(&mut #shadow)
                }
            });
            arguments = types.arguments(signature, Mode::Forward);
            lent = quote!((#(#shadows,)*));
            result = quote!(#runtime::Done<#value>);
        }
        let is_reverse = derivative != Derivative::Tangent;
        let inputs = [
            (derivative.is_split(), mode, quote!(impl #runtime::Sweep)),
            (true, lanes, quote!(impl #runtime::Lanes)),
            (derivative.has_directions(), along, types.along.clone()),
            (is_reverse, tape, quote!(&mut #runtime::Tape)),
            (true, args, arguments),
            (true, loans, lent),
            (is_reverse, seed, types.seed(signature, which)),
        ];
        let (names, types): (Vec<_>, Vec<_>) =
            inputs.into_iter().filter_map(|(is_taken, name, ty)| is_taken.then_some((name, ty))).unzip();
        Interface { inputs: quote!(#(#names: #types),*), passed: quote!(#(#names),*), types, result }
    }

    /// The shadows that a fused body takes, and whether each is optional: in second order the gradient itself
    /// is.
    pub(super) fn fused_shadows(
        &self,
        derivative: Derivative,
    ) -> impl Iterator<Item = (&Parameter, Order, bool)> {
        self.differentiated().flat_map(move |parameter| {
            let is_optional =
                move |order| derivative.is_second() && order == Order::Adjoint && !is_output(parameter);
            derivative.orders().iter().map(move |&order| (parameter, order, is_optional(order)))
        })
    }

    pub(super) fn differentiated(&self) -> impl Iterator<Item = &Parameter> {
        self.parameters().iter().filter(|parameter| parameter.is_differentiated())
    }

    fn around(&self, derivative: Derivative, body: Body) -> TokenStream {
        let runtime = &self.runtime;
        let Variables { lanes, along, .. } = Variables::default();
        let unpack = self.unpack(derivative);
        let rest = self.with_shadows(derivative, &body);
        let whole = quote!(use #runtime::prelude::*; #unpack #rest);
        let itself = self.body_path(derivative);
        let passed = self.interface(derivative, &self.tuples(mode_of(derivative))).passed;
        let outside = (!body.is_small_kernel).then(|| quote!(let #lanes = #lanes.outside();));
        // Without inlining, vectors are no faster, so a debug build has one version of each body.
        let optimised = quote!(#[cfg(not(debug_assertions))]);
        let widen = |wider: TokenStream| {
            quote! {
                #outside
                #optimised
                if let ::core::option::Option::Some(#lanes) = #wider {
                    return #itself(#passed);
                }
            }
        };
        let block = if !self.is_optimised() {
            quote!(#outside #whole)
        } else if body.wants_lanes {
            let widen = widen(quote!(#lanes.wider()));
            quote! {
                #widen #lanes.run(
                    #[inline(always)] move || { #optimised let #lanes = #lanes.inside(); #whole }
                )
            }
        } else if body.has_loops && derivative.is_batched() {
            let widen = widen(quote!(#along.wider(#lanes)));
            quote!(#widen #along.run(#lanes, #[inline(always)] move || { #whole }))
        } else {
            quote!(#outside #whole)
        };
        let checkpoint = derivative.is_split().then(|| self.checkpoint(derivative));
        let deeper = self.deeper(&body.callees, &quote!(#itself(#passed)));
        let apart = body.seeds_calls_provisionally.then(|| self.sweeps_apart_under_mpi(derivative));
        quote!(use #runtime::{Directions as _, Lanes as _}; #deeper #checkpoint #apart #block)
    }
}

pub struct Interface {
    pub inputs: TokenStream,
    /// The inputs as arguments of another call.
    pub passed: TokenStream,
    pub types: Vec<TokenStream>,
    pub result: TokenStream,
}
