//! Closures that have their derivatives inside, and the calls of those. See Note [Stored closures] in the runtime.

use super::cursor::code;
use super::{Emitter, emit_inner};
use crate::ir::{Call, Op, Order, Pass, Passing, Phase, Stored};
use crate::schedule::Schedule;
use crate::syntax::{DIRECTIONS, Parameter, Role, hygienic};
use crate::{Callees, Derivative, transform};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

impl Emitter<'_> {
    /// `lists` are its captures.
    pub(super) fn stored_closure(&mut self, stored: &Stored, lists: &[TokenStream]) -> TokenStream {
        let rt = self.rt();
        let parameters = &stored.signature.parameters;
        let given: Vec<_> =
            (2..parameters.len()).map(|at| hygienic(&format!("given{at}__"), self.span())).collect();
        let types = parameters[2..].iter().map(Parameter::ty);
        let borrow = if parameters[0].passing == Passing::Unique { quote!(&mut) } else { quote!(&) };
        let is_consumed = parameters[0].passing == Passing::Owned;
        let (held, address, captures) = match stored.boxing {
            Some(_) if is_consumed => (
                code!(self, let held__ = held__;),
                code!(self, home__.address()),
                [code!(self, held__.0), code!(self, held__.1)],
            ),
            Some(_) => (
                code!(self, let held__ = #borrow held__;),
                code!(self, held__.address()),
                [code!(self, #borrow held__.0), code!(self, #borrow held__.1)],
            ),
            None => (quote!(), code!(self, #rt::closures::NO_CAPTURES), [quote!(&()), quote!(&())]),
        };
        let arguments = captures.into_iter().chain(given.iter().map(|name| quote!(#name)));
        let directions = Ident::new(DIRECTIONS, Span::call_site());
        let (derivative, answer) = match self.derivative {
            Derivative::Tangent => (Derivative::Tangent, code!(self, answer_jvp::<#directions, _, _>)),
            Derivative::Sweep | Derivative::Fused => {
                (Derivative::Sweep, code!(self, answer_record::<#directions, _, _, _>))
            }
            Derivative::SecondSweep | Derivative::SecondFused => {
                (Derivative::SecondSweep, code!(self, answer_second))
            }
        };
        let arguments: Vec<_> = match derivative {
            Derivative::Tangent => arguments.collect(),
            _ => arguments.map(|argument| code!(self, ::core::option::Option::Some(#argument))).collect(),
        };
        let body = self.body_of_stored(stored, derivative);
        let result = &stored.signature.result;
        let result = (!quote!(#result).to_string().contains(['&', '\''])).then(|| quote!(-> #result));
        let closure = code!(self, move |#(#given: #types),*| #result {
            #held
            #rt::closures::#answer(#address, (#(#arguments,)*), #body)
        });
        let ty = &stored.ty;
        let pointer = match &stored.boxing {
            Some(boxing) if is_consumed => {
                code!(self, #rt::closures::Home::around(|home__| ::core::convert::identity::<#ty>(#boxing(#closure))))
            }
            Some(boxing) => code!(self, ::core::convert::identity::<#ty>(#boxing(#closure))),
            None => code!(self, ::core::convert::identity::<#ty>(#closure)),
        };
        code!(self, { let mut held__ = #rt::closures::Captures(#(#lists),*); #pointer })
    }

    /// A closure that captures nothing, and binds all that the block of a body names.
    fn body_of_stored(&mut self, stored: &Stored, derivative: Derivative) -> TokenStream {
        let primal = stored.function.as_ref().expect("a stored closure has become a function");
        let (function, _) = transform::differentiate(primal, derivative);
        let schedule = Schedule::of(&function, derivative);
        let (block, probes) = emit_inner(&schedule, &stored.signature, self.cursor.runtime);
        // The traits of the body around it are in scope there.
        self.calls.probes.extend(probes);
        let rt = self.rt();
        let parameters = &stored.signature.parameters;
        let names = parameters.iter().map(|parameter| &parameter.name);
        let keys = if let Callees::Keyed(keys) = &schedule.body.callees { &keys[..] } else { &[] };
        let loans = parameters.iter().enumerate().filter(|(_, parameter)| parameter.is_differentiated());
        let (before, after): (Vec<_>, Vec<_>) = loans
            .map(|(at, parameter)| {
                self.loans_of_stored(parameter, at.saturating_sub(1), parameters.len() - 1, derivative)
            })
            .unzip();
        let start = code!(self,
            let lanes = #rt::baseline();
            let is_answering__ = loans__.are_given();
            #(let #keys = #rt::key();)*
            #(#before)*
        );
        if derivative == Derivative::Tangent {
            return code!(self, |along, (#(#names,)*), mut loans__| { #start #block });
        }
        let flags = parameters.iter().map(|parameter| parameter.shadow_name("again"));
        let after = after.iter().rev();
        code!(self, |mode, along, tape, (#(#names,)*), mut loans__, seed| {
            #(let #flags = false;)*
            #start
            let result__ = { let tape = &mut *tape; #block };
            #(#after)*
            result__
        })
    }

    /// Statements for before the block and after it. There are `count` loans of each order, and this one is `at`.
    fn loans_of_stored(
        &self,
        parameter: &Parameter,
        at: usize,
        count: usize,
        derivative: Derivative,
    ) -> (TokenStream, TokenStream) {
        let name = &parameter.name;
        let is_slice = parameter.slice_element().is_some();
        let is_object = matches!(parameter.referent, syn::Type::TraitObject(_));
        let taker = match parameter.passing {
            _ if is_slice => code!(self, of_slice),
            _ if is_object => code!(self, of_object),
            Passing::Owned => code!(self, of_value),
            _ => code!(self, of_referent),
        };
        let is_split = derivative.is_split();
        let held = if is_split {
            code!(self, #name.as_ref())
        } else {
            code!(self, ::core::option::Option::Some(&#name))
        };
        let len = parameter.shadow_name("len__");
        let (mut before, after) = match (is_slice, is_split) {
            (false, _) => (quote!(), quote!()),
            (true, false) => (code!(self, let #len = #name.len();), quote!()),
            (true, true) => (
                code!(self, let #len: usize = #name.as_ref().map_or_else(|| tape.pop(), |it| it.len());),
                code!(self, if mode.records() { tape.push(#len); }),
            ),
        };
        let sized = is_slice.then(|| code!(self, .sized(#len)));
        for (position, &order) in derivative.orders().iter().enumerate() {
            let shadow = parameter.shadow_name(order.suffix());
            let at = position * count + at;
            let loan = code!(self, loans__.#taker(#at, along, #held) #sized);
            let lent = match (order, &parameter.role) {
                (_, Role::Output) => code!(self, { let it = #loan; loans__.written(it) }),
                (Order::Tangent, _) => code!(self, #loan.read()),
                _ => code!(self, #loan.write()),
            };
            let is_used = match order {
                _ if !is_split => code!(self, true),
                Order::Tangent => code!(self, mode.records()),
                _ => code!(self, !mode.records()),
            };
            before.extend(
                code!(self, let #shadow = if #is_used { #lent } else { ::core::option::Option::None };),
            );
        }
        (before, after)
    }

    /// The call of a stored closure in any phase but the plain one. `plain` calls it, and `callee` is its place.
    pub(super) fn stored_call(
        &mut self,
        op: &Op,
        call: &Call,
        callee: &TokenStream,
        plain: TokenStream,
        loans: TokenStream,
    ) -> TokenStream {
        let rt = self.rt();
        let (pattern, listed) = self.listed_loans(call);
        // No `impl` could cover the pointers that take a `&dyn`.
        let object = matches!(call.arguments[0].pass, Pass::Borrow(..))
            .then(|| self.function.types.object(op.places[0].ty));
        let address = match object.flatten().map(|it| &it.spelled) {
            Some(syn::Type::FnPtr(_)) => code!(self, #rt::closures::NO_CAPTURES),
            _ => code!(self, #rt::closures::address(&#callee)),
        };
        let run = match call.phase {
            Phase::Record if !call.is_second => {
                let along = self.along(self.function.is_wide);
                return code!(self, #rt::closures::record(#along, &mut *tape, #address, || #plain));
            }
            Phase::Record => {
                code!(self, #rt::closures::record_second(&mut *tape, #address, #listed, || #plain))
            }
            _ => code!(self, #rt::closures::jvp(along, #address, #listed, || #plain)),
        };
        code!(self, match #loans { #pattern => #run })
    }

    pub(super) fn stored_replay(&mut self, op: &Op, call: &Call, loans: TokenStream) -> TokenStream {
        let rt = self.rt();
        let (pattern, listed) = self.listed_loans(call);
        let mut seeds = self.values(&op.args);
        seeds.resize(1 + usize::from(call.is_second), quote!(()));
        let seeds = self.together(&seeds);
        let replay = if call.is_second { code!(self, replay_second) } else { code!(self, replay) };
        code!(self, match #loans { #pattern => #rt::closures::#replay(&mut *tape, #listed, #seeds) })
    }

    /// A pattern for the tuples of a call's loans, and one list of all that it binds.
    fn listed_loans(&self, call: &Call) -> (TokenStream, TokenStream) {
        let of_order = |order: &Order| -> Vec<_> {
            (0..call.arguments.len())
                .map(|at| hygienic(&format!("{}{at}__", order.suffix()), self.span()))
                .collect()
        };
        let names: Vec<_> = self.derivative.orders().iter().map(of_order).collect();
        let tuples: Vec<_> = names.iter().map(|names| quote!((#(#names,)*))).collect();
        let names = names.concat();
        (self.together(&tuples), code!(self, &mut [#(#names),*]))
    }
}
