//! Calls, by the protocol that `docs/architecture.md` describes.

use super::captures::AroundCall;
use super::cursor::{Nesting, Run};
use super::dense::may_be_dense;
use super::keys::Keyed;
use super::{Emitter, code};
use crate::hash::HashMap;
use crate::ir::{
    Argument, Binary, Call, Callee, Kind, Mutability, Op, Operator, Origin, Pass, Passing, Phase, StandIn,
    Step, Value,
};
use crate::schedule::{callee_key, is_by_name, origin};

use crate::{Callees, Derivative};
use Mutability::{Shared, Unique};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use std::collections::{BTreeMap, BTreeSet};

/// What the calls that have been printed need from the rest of the body.
#[derive(Default)]
pub(super) struct Calls {
    /// The methods whose rules are looked for, each with the generics that its fallback needs.
    pub probes: BTreeMap<String, TokenStream>,
    /// The positions of the parameters that the reverse half has to be passed again.
    pub rereads: BTreeSet<usize>,
    /// The variable that holds the partials of each nearby call, by site.
    partials: HashMap<u32, Ident>,
}

/// Whether it is of a method that is known to take `self` by value. Any other is lent its receiver.
fn moves_receiver(call: &Call) -> bool {
    matches!(call.callee, Callee::Method(..)) && matches!(call.arguments[0].pass, Pass::Value(_))
}

fn mask(call: &Call, test: impl Fn(&Argument) -> bool) -> u64 {
    let chosen = call.arguments.iter().enumerate().filter(|(_, argument)| test(argument));
    chosen.fold(0, |mask, (at, _)| mask | 1 << at.min(63))
}

impl Emitter<'_> {
    pub(super) fn mode_name(&self) -> &'static str {
        match self.derivative {
            Derivative::Tangent => "forward",
            Derivative::Sweep | Derivative::Fused => "reverse",
            Derivative::SecondSweep | Derivative::SecondFused => "hessian",
        }
    }

    pub(super) fn call(&mut self, op: &Op, call: &Call) -> TokenStream {
        let borrowed = |argument: &Argument| match argument.pass {
            Pass::Borrow(at, access) => Some((&op.places[at], access)),
            _ => None,
        };
        let borrowed: Vec<_> = call.arguments.iter().filter_map(borrowed).collect();
        let (split, places) = self.places_together(&borrowed);
        let mut places = places.into_iter();
        // Each argument as a place or a value, without its `&`.
        let mut operands = Vec::new();
        for argument in &call.arguments {
            operands.push(match &argument.pass {
                Pass::Borrow(..) => places.next().unwrap_or_default(),
                Pass::Value(at) => self.value(op.args[*at]),
                Pass::Native(at) => self.place(&op.places[*at], Shared),
                Pass::Function(Callee::Function(path) | Callee::Associated { path, .. }) => quote!(#path),
                Pass::Function(_) | Pass::Closure(..) | Pass::Gone => TokenStream::new(),
            });
        }
        let statement = match call.phase {
            Phase::Plain => {
                let plain = self.plain(call, &operands, None);
                return self.effect(op, split, plain, |this, expr| this.statement(op, expr));
            }
            Phase::Replay => self.replay(op, call, &operands),
            Phase::Record | Phase::Tangent => self.run(op, call, &operands),
        };
        code!(self, #split #statement)
    }

    pub(super) fn passed(&self, argument: &Argument, operand: &TokenStream) -> TokenStream {
        // In `f(Some(&vec))` the parameter's type reaches inside, and coerces the reference.
        if argument.is_optional {
            return code!(self, match #operand {
                ::core::option::Option::Some(it) => ::core::option::Option::Some(it),
                _ => ::core::option::Option::None,
            });
        }
        if let Pass::Borrow(_, access) = argument.pass {
            self.borrow(operand.clone(), access)
        } else {
            operand.clone()
        }
    }

    /// The user's own call. `receiver` stands in for that of a method, or for a free function.
    fn plain(&self, call: &Call, operands: &[TokenStream], receiver: Option<TokenStream>) -> TokenStream {
        let rt = self.rt();
        let plain = self.as_written(call, operands, receiver);
        match &call.stated {
            Some(stated) => code!(self, #rt::key::<#stated>().of(#plain)),
            None => plain,
        }
    }

    fn as_written(
        &self,
        call: &Call,
        operands: &[TokenStream],
        receiver: Option<TokenStream>,
    ) -> TokenStream {
        let rt = self.rt();
        let args: Vec<_> = call
            .arguments
            .iter()
            .zip(operands)
            .map(|(argument, operand)| match argument.viewed {
                None => self.passed(argument, operand),
                Some(Passing::Owned) => code!(self, #rt::dense::viewed(&mut #operand)),
                Some(_) => code!(self, &mut #rt::dense::viewed(&mut #operand)),
            })
            .collect();
        let symbol = |op: Binary, suffix: &str| self.parsed(&format!("{}{suffix}", op.symbol()));
        match &call.callee {
            Callee::Function(_) if let Some(function) = receiver => code!(self, #function(#(#args),*)),
            Callee::Function(path) | Callee::Associated { path, .. } => code!(self, #path(#(#args),*)),
            Callee::Callback(name) => code!(self, #name(#(#args),*)),
            Callee::Stored => {
                let (callee, rest) = (&operands[0], &args[1..]);
                code!(self, (#callee)(#(#rest),*))
            }
            Callee::Exchange => code!(self, #rt::Exchanging::call(#(#args),*)),
            Callee::Conversion(way, target) => self.plain_conversion(*way, target.as_deref(), &args[0]),
            Callee::Dense(_, expr) => {
                let names = (0..args.len()).map(crate::lower::operand);
                code!(self, match (#(#args,)*) { (#(#names,)*) => #expr })
            }
            Callee::Method(name, turbofish) => {
                let receiver = receiver.unwrap_or_else(|| operands[0].clone());
                let rest = &args[1..];
                code!(self, #receiver.#name #turbofish(#(#rest),*))
            }
            Callee::Operator(operator) => {
                let (left, symbol) = match *operator {
                    Operator::Binary(op) => (Some(&args[0]), symbol(op, "")),
                    Operator::Assign(op) => (Some(&operands[0]), symbol(op, "=")),
                    Operator::Neg => (None, symbol(Binary::Sub, "")),
                };
                let right = args.last();
                code!(self, #left #symbol #right)
            }
        }
    }

    /// A closure or a function, in the form that the callee's rule takes.
    fn callback(
        &mut self,
        op: &Op,
        call: &Call,
        pass: &Pass,
        around: &mut AroundCall,
    ) -> Option<TokenStream> {
        let rt = self.rt();
        let (at, parameters) = match pass {
            Pass::Closure(at, parameters) => (*at, parameters),
            Pass::Function(function) => return Some(self.function_as_closure(op, call, function)),
            _ => return None,
        };
        let names: Vec<_> = parameters.iter().map(|&(var, _)| self.var_name(var)).collect();
        let mut loans = Vec::new();
        for &order in self.derivative.orders() {
            let shadows =
                parameters.iter().map(|(_, shadows)| shadows[order as usize].map(|var| self.var_name(var)));
            let patterns: Vec<_> =
                shadows.map(|name| name.map_or(quote!(_), |name| quote!(mut #name))).collect();
            loans.push(code!(self, (#(#patterns,)*)));
        }
        let loans = self.together(&loans);
        let tie = self.tie_closure_result(op, call, at);
        let (mut statements, result) = self.inside(Nesting { is_in_closure: true, ..self.nesting }, |this| {
            let statements = match call.phase {
                Phase::Record => this.recording_closure(op, call, at, around),
                _ => this.statements(&op.regions[at]),
            };
            match call.phase {
                Phase::Replay => (statements, this.rerun_closure(call, at, around)),
                _ => (statements, this.recorded(&op.regions[at])),
            }
        });
        statements.extend(tie);
        self.at(op.span);
        Some(match call.phase {
            Phase::Tangent => {
                code!(self, &mut |(#(mut #names,)*), #loans| { #statements #rt::Done(#result) })
            }
            Phase::Replay => {
                let records = self.fresh("records");
                code!(self, &mut |#records, tape, (#(#names,)*), #loans, seed| {
                    let lanes = lanes.outside();
                    if #records {
                        #(let mut #names = #rt::held(#names);)*
                        return #rt::Done(::core::option::Option::Some({ #result }));
                    }
                    #statements
                    #rt::Done(::core::option::Option::None)
                })
            }
            _ => code!(self, &mut |_, tape, (#(#names,)*), #loans, _| {
                let lanes = lanes.outside();
                #(let mut #names = #rt::held(#names);)*
                #statements
                #rt::Done(::core::option::Option::Some(#result))
            }),
        })
    }

    /// A closure that passes all that it is given on to the rule of `function`.
    fn function_as_closure(&mut self, op: &Op, call: &Call, function: &Callee) -> TokenStream {
        if let Callee::Function(path) | Callee::Associated { path, .. } = function {
            self.at(syn::spanned::Spanned::span(path));
        }
        let rt = self.rt();
        let rule = self.rule_of_passed(function);
        let [records, args, loans] = ["records", "args", "loans"].map(|name| self.fresh(name));
        let along = self.along(self.function.is_wide);
        let half = |records: bool| {
            let half = code!(self, #rt::Half::<#records, { ::core::primitive::u64::MAX }>(0));
            if call.is_second {
                let seed = code!(self, (rule.seed(seed.0), rule.seed(seed.1)));
                code!(self, rule.second(#half, lanes.outside(), tape, #args, #loans, #seed))
            } else {
                code!(self, rule.sweep(#half, lanes.outside(), #along, tape, #args, #loans, rule.seed(seed)))
            }
        };
        let (inputs, body) = if call.phase == Phase::Tangent {
            (code!(self, #args, #loans), code!(self, rule.jvp(lanes.outside(), #along, #args, #loans)))
        } else {
            let [record, replay] = [true, false].map(half);
            let inputs = code!(self, #records, tape, #args, #loans, seed);
            (inputs, code!(self, if #records { #record } else { #replay }))
        };
        let closure = code!(self, &mut |#inputs| {
            let rule = #rule;
            rule.differentiated_call(());
            rule.answer(#body)
        });
        self.at(op.span);
        closure
    }

    /// Gives the type of what the closure in region `at` returns to the key that its stand-in returns.
    fn tie_closure_result(&mut self, op: &Op, call: &Call, at: usize) -> Option<TokenStream> {
        let needs_key = |argument: &Argument| {
            matches!(argument.stand_in, Some(StandIn::Head(_)))
                && matches!(argument.pass, Pass::Closure(own, _) if own == at)
        };
        if call.phase == Phase::Replay
            || !matches!(call.callee, Callee::Function(_))
            || !call.arguments.iter().any(needs_key)
        {
            return None;
        }
        let &result = op.regions[at].yields.first()?;
        let key = self.key(Keyed::Value(result));
        let value = self.value(result);
        let rt = self.rt();
        Some(self.dead(code!(self, #key.is(#rt::key_of(&#value));)))
    }

    /// The user's call of a function with stand-ins for its closures, which never runs.
    fn with_stand_ins(
        &mut self,
        op: &Op,
        call: &Call,
        operands: &[TokenStream],
        callee: TokenStream,
    ) -> TokenStream {
        let mut operands = operands.to_vec();
        for (argument, operand) in call.arguments.iter().zip(&mut operands) {
            match (&argument.stand_in, &argument.pass) {
                (Some(StandIn::Whole(whole)), _) => *operand = whole.clone(),
                (Some(StandIn::Head(head)), Pass::Closure(at, _)) => {
                    let key = op.regions[*at].yields.first().map(|&result| self.key(Keyed::Value(result)));
                    let body = key.map_or(quote!(loop {}), |key| code!(self, #key.any()));
                    *operand = code!(self, #head #body);
                }
                _ => {}
            }
        }
        let plain = self.plain(call, &operands, Some(callee));
        let rt = self.rt();
        if op.results.len() == 1 { plain } else { code!(self, #rt::with_zero(#plain)) }
    }

    /// Names the variable for the partials of each of these calls.
    pub(super) fn name_partials(&mut self, sites: &[u32]) {
        for &site in sites {
            let name = self.fresh("partials");
            self.calls.partials.insert(site, name);
        }
    }

    pub(super) fn declare_partials(&self, op: &Op) -> TokenStream {
        let recording = op.call().filter(|call| call.phase == Phase::Record);
        let name = recording.and_then(|call| self.calls.partials.get(&call.site)).into_iter();
        let rt = self.rt();
        code!(self, #(let #name = #rt::NearbyPartials::default();)*)
    }

    /// Gives the key of `call` the type of its rule. See Note [Calls that may recurse] in the runtime.
    fn name_callee(&self, call: &Call) -> Option<TokenStream> {
        let has_keys = matches!(self.schedule.body.callees, Callees::Keyed(_));
        let key = callee_key(call);
        let rt = self.rt();
        let is_keyed = has_keys && is_by_name(call) && self.nesting.run != Run::Second;
        is_keyed.then(|| self.dead(code!(self, #key.is(#rt::key_of(&rule));)))
    }

    /// Says which half of the callee runs, what is active, and what is passed again if anything `may_return`.
    pub(super) fn half(&mut self, op: &Op, call: &Call, may_return: bool) -> TokenStream {
        let records = call.phase != Phase::Replay;
        let mut again = code!(self, 0_u64);
        for (at, argument) in call.arguments.iter().enumerate() {
            if let Pass::Borrow(place, _) = &argument.pass
                && argument.again
                && may_return
            {
                let flag = self.is_passed_again(op.places[*place].root);
                let bit = 1_u64 << at.min(63);
                again = code!(self, #again | if #flag { #bit } else { 0 });
            }
        }
        let rt = self.rt();
        let active = mask(call, |argument| argument.active);
        code!(self, #rt::Half::<#records, #active>(#again))
    }

    /// The start of a call of one half of the callee.
    fn sweep(&mut self, op: &Op, call: &Call, arguments: TokenStream) -> TokenStream {
        let records = call.phase == Phase::Record;
        if let Callee::Callback(name) = &call.callee {
            return code!(self, #name(#records, tape, #arguments));
        }
        let mut half = self.half(op, call, true);
        let rt = self.rt();
        if let Some(partials) = self.calls.partials.get(&call.site) {
            half = code!(self, #rt::Nearby(#half, &#partials));
        }
        if call.is_second {
            return code!(self, rule.second(#half, lanes, &mut *tape, #arguments));
        }
        let along = self.along(self.function.is_wide);
        code!(self, rule.sweep(#half, lanes, #along, &mut *tape, #arguments))
    }

    /// The seed of a sweep, from `given` or else zero.
    fn seed(&mut self, call: &Call, given: &[Value]) -> TokenStream {
        let mut seeds = self.values(given);
        seeds.resize(1 + usize::from(call.is_second), quote!(()));
        self.together(&seeds.iter().map(|seed| code!(self, rule.seed(#seed))).collect::<Vec<_>>())
    }

    fn run(&mut self, op: &Op, call: &Call, operands: &[TokenStream]) -> TokenStream {
        let mut setup = TokenStream::new();
        let rt = self.rt();
        let mut rule = self.rule(call, operands, &mut setup);
        if moves_receiver(call) {
            rule = code!(self, #rule.given_receiver());
        }
        let mut args = Vec::new();
        let mut around = AroundCall::default();
        for (argument, operand) in call.arguments.iter().zip(operands) {
            args.push(
                self.callback(op, call, &argument.pass, &mut around)
                    .unwrap_or_else(|| self.passed(argument, operand)),
            );
        }
        let (before, loans, after) = self.loans(op, call, false);
        let derivative = if let Callee::Stored = call.callee {
            self.stored_call(op, call, &operands[0], self.plain(call, operands, None), loans)
        } else if call.phase == Phase::Record {
            let site = self.key(Keyed::Rule(call.site));
            let seed = self.seed(call, &[]);
            rule = code!(self, #site.of(#rule));
            let sweep =
                self.sweep(op, call, code!(self, (#(::core::option::Option::Some(#args),)*), #loans, #seed));
            if call.is_second {
                code!(self, rule.recorded_pair(#sweep))
            } else {
                code!(self, rule.value(#sweep))
            }
        } else if let Callee::Callback(name) = &call.callee {
            code!(self, rule.pair(#name((#(#args,)*), #loans)))
        } else {
            code!(self, rule.pair(rule.jvp(lanes, along, (#(#args,)*), #loans)))
        };
        let derivative = if before.is_empty() {
            derivative
        } else {
            code!(self, { #before let it = #derivative; #after it })
        };
        let has_callbacks = call.has_callbacks();
        let mut note = TokenStream::new();
        let identity = match &call.callee {
            _ if call.makes_closures => TokenStream::new(),
            // Through a variable, a closure would not get the lifetimes of its parameters from the callee's
            // bound.
            Callee::Function(_) if has_callbacks => {
                code!(self, let callee__ = #rt::key(); rule.expect_callee_of(callee__);)
            }
            Callee::Function(path) => code!(self, let callee__ = #path; rule.expect_callee(&callee__);),
            _ => TokenStream::new(),
        };
        let expr = if matches!(call.callee, Callee::Stored | Callee::Exchange) {
            derivative
        } else if has_callbacks
            && !call.makes_closures
            && let Callee::Function(path) = &call.callee
        {
            let plain = self.with_stand_ins(op, call, operands, code!(self, callee__.of(#path)));
            let required = self.judgement(call, None);
            let dead_end = crate::syntax::dead_end();
            code!(self, { #required if true { #derivative } else { #dead_end #plain } })
        } else if has_callbacks || call.makes_closures || matches!(call.callee, Callee::Callback(_)) {
            let required = self.judgement(call, None);
            code!(self, { #required #derivative })
        } else if let Callee::Dense(..) = call.callee {
            let plain = self.plain(call, operands, None);
            self.beside_dense_rule(op, call, operands, plain)
        } else if self.cannot_run_plainly(op, call) {
            let refused = self.refused(call, operands);
            let plain = if op.results.len() == 1 { refused } else { code!(self, #rt::with_zero(#refused)) };
            code!(self, if rule.is_plain() { #plain } else { #derivative })
        } else {
            let or_dense = may_be_dense(call).then(|| code!(self, || rule.runs_densely()));
            let mut checked = self.checked(op, call, operands);
            if self.nesting.run != Run::Only && !matches!(call.callee, Callee::Operator(_)) {
                // A second run has the arguments too, and rustc may need the call to infer from.
                let result = op.results[0];
                let either = self.nesting.in_run(Run::Either);
                checked = self.inside(either, |this| this.once(result, checked, or_dense.clone()));
                self.names.need(result);
                let noted = self.note(result);
                note = code!(self, if rule.is_plain() { #noted });
            }
            let plain = match op.results.len() {
                _ if may_be_dense(call) => self.beside_dense_rule(op, call, operands, checked),
                1 => checked,
                _ => code!(self, #rt::with_zero(#checked)),
            };
            code!(self, if rule.is_plain() #or_dense { #plain } else { #derivative })
        };
        let is_boxed = |value| self.function.types.boxed_item(self.function.ty(value)).is_some();
        let statement = match op.results[..] {
            // A pair that has been taken apart would still hold what the closure or the iterator borrows.
            [value, tangent]
                if (call.makes_closures || is_boxed(value)) && !self.function.is_scalar(tangent) =>
            {
                let [made, shadow] = ["made", "shadow"].map(|name| self.fresh(name));
                let parts =
                    [self.define(value, code!(self, #made)), self.define(tangent, code!(self, #shadow))];
                code!(self, let (#made, #shadow) = #expr; #(#parts)*)
            }
            [value, tangent] => {
                let both = self.fresh("pair");
                let tangent_expr = if self.function.is_scalar(tangent) {
                    code!(self, #rt::cast(#both.1))
                } else {
                    code!(self, #both.1)
                };
                let parts = [self.define(value, code!(self, #both.0)), self.define(tangent, tangent_expr)];
                code!(self, let #both = #expr; #(#parts)*)
            }
            _ => self.statement(op, expr),
        };
        let AroundCall { before, after } = around;
        let callee = self.name_callee(call);
        code!(self, #setup let rule = #rule; #identity #callee #before #statement #after #note)
    }

    /// The key of whether an active argument's type has no room for a derivative after all.
    pub(super) fn inertness(&mut self, op: &Op, argument: &Argument) -> Option<TokenStream> {
        let (ty, path) = match argument.pass {
            Pass::Borrow(at, _) | Pass::Native(at) => (op.places[at].ty, &op.places[at].path[..]),
            Pass::Value(at) => (self.function.ty(op.args[at]), &[][..]),
            _ => return None,
        };
        let origin = origin(op, argument)?;
        let rt = self.rt();
        Some(if self.function.types.is_float(ty) {
            code!(self, #rt::key::<#rt::No>())
        } else {
            self.is_inert(origin, path)
        })
    }

    /// The key of whether the part of the shadow of `origin` at `path` has no room for a derivative.
    pub(super) fn is_inert(&mut self, origin: Origin, path: &[Step]) -> TokenStream {
        let rt = self.rt();
        let is_wide = self.function.is_wide;
        let root = match origin {
            Origin::Var(var) if !self.function.is_local(var) => {
                self.lent_shadow(var).map(|lent| code!(self, #rt::target_key(&#lent)))
            }
            origin => Some(self.key(Keyed::ShadowOf(origin, is_wide)).into_token_stream()),
        };
        let reach = self.shadow_steps(code!(self, it), path, Unique, is_wide);
        root.map_or(code!(self, #rt::key::<#rt::No>()), |root| code!(self, #rt::inert(#root, |it| #reach)))
    }

    /// Whether a function or a method takes a differentiated float and gives a float, which nothing excuses.
    fn cannot_run_plainly(&self, op: &Op, call: &Call) -> bool {
        let types = &self.function.types;
        let is_active_float = |argument: &Argument| {
            argument.active
                && matches!(argument.pass, Pass::Value(at) if types.is_float(self.function.ty(op.args[at])))
        };
        let result = self.function.ty(op.results[0]);
        let gives_float = match types.kind(result) {
            Kind::Tuple(parts) => parts.iter().any(|&part| types.is_float(part)),
            _ => types.is_float(result),
        };
        matches!(call.callee, Callee::Function(_) | Callee::Associated { .. } | Callee::Method(..))
            && !may_be_dense(call)
            && call.arguments.iter().any(is_active_float)
            && gives_float
    }

    /// The plain call where it is an error, and so needs neither evidence nor a journal.
    fn refused(&mut self, call: &Call, operands: &[TokenStream]) -> TokenStream {
        let rt = self.rt();
        let no = code!(self, #rt::key::<#rt::No>());
        let plain = self.plain_by_rule(call, operands, &no);
        let judgement = self.judgement(call, Some(code!(self, #no, #no, #no)));
        code!(self, { let it = #plain; #judgement it })
    }

    /// The plain call, of the function or on the receiver that the rule is for.
    fn plain_by_rule(&self, call: &Call, operands: &[TokenStream], inert: &dyn ToTokens) -> TokenStream {
        let Callee::Method(..) = call.callee else {
            return self.plain(call, operands, Some(code!(self, callee__)));
        };
        if moves_receiver(call) {
            return self.plain(call, operands, None);
        }
        let rt = self.rt();
        let plain = self.plain(call, operands, Some(code!(self, it)));
        let receiver = self.passed(&call.arguments[0], &operands[0]);
        code!(self, rule.on(#inert, #rt::key(), #receiver, |it| #plain))
    }

    /// The plain call, with the proof that it loses no derivative, which is asked only of `NoRule`.
    fn checked(&mut self, op: &Op, call: &Call, operands: &[TokenStream]) -> TokenStream {
        // An operator always has a rule. Its plain form is there for rustc to infer from.
        if let Callee::Operator(_) = call.callee {
            return self.plain(call, operands, None);
        }
        let rt = self.rt();
        let is_method = matches!(call.callee, Callee::Method(..));
        let mut inert = code!(self, #rt::key::<#rt::Yes>());
        let mut sealed = code!(self, #rt::key::<#rt::Yes>());
        let mut tested = Vec::new();
        let mut holders = Vec::new();
        let mut outputs = Vec::new();
        let [inert_name, sealed_name] = ["inert", "sealed"].map(|name| self.fresh(name));
        for (at, (argument, operand)) in call.arguments.iter().zip(operands).enumerate() {
            let ty = match argument.pass {
                Pass::Borrow(at, _) | Pass::Native(at) => op.places[at].ty,
                Pass::Value(at) => self.function.ty(op.args[at]),
                _ => continue,
            };
            if let Some(verdict) = self.inertness(op, argument) {
                inert = code!(self, #rt::both(#inert, #verdict));
            }
            let test = match argument.pass {
                _ if !self.function.types.may_hold_floats(ty) => continue,
                Pass::Borrow(_, Unique) if at > 0 || !is_method => {
                    outputs.push((self.fresh("output"), operand));
                    continue;
                }
                _ if self.function.types.is_scalar(ty) || self.function.types.leads_to_map(ty) => continue,
                Pass::Borrow(..) => code!(self, __sealed),
                _ => code!(self, __unborrowed),
            };
            let key = self.fresh("argument");
            tested.push((key.clone(), operand));
            let mut verdict = code!(self, #key.#test());
            if self.is_generic() && !self.function.types.is_transparent(ty) {
                let audited = code!(self, #key.__sealed_by_audit(&rule, #inert_name));
                verdict = code!(self, #rt::either(#audited, #verdict));
            }
            sealed = code!(self, #rt::both(#sealed, #verdict));
            // A variable with a shadow of its own is no lock and no channel.
            let is_field = matches!(argument.pass, Pass::Borrow(at, _) if !op.places[at].path.is_empty());
            if (is_field || !argument.active) && !self.function.types.is_transparent(ty) {
                holders.push((self.fresh("holder"), operand));
            }
        }
        if call.gives_bits {
            sealed = code!(self, #rt::key::<#rt::No>());
        }
        // Their types may be known only after the call.
        let all_sealed = holders.iter().fold(quote!(#sealed_name), |sealed, (holder, _)| {
            code!(self, #rt::both(#sealed, #holder.__pointee().__pointee().__unsynchronised()))
        });
        let all_sealed = outputs
            .iter()
            .fold(all_sealed, |sealed, (output, _)| code!(self, #rt::both(#sealed, #output.__floatless())));
        let holders = holders.iter().chain(&outputs).chain(&tested);
        let holders = holders.map(|(holder, operand)| code!(self, let #holder = #rt::key_of(&#operand);));
        let plain = self.plain_by_rule(call, operands, &inert_name);
        // What a conversion makes may be inferred only later. It lacks a rule only if it gets no derivative.
        let made = match call.callee {
            Callee::Conversion(..) => code!(self, #rt::key::<()>()),
            _ => code!(self, rule.made_plainly(&it)),
        };
        let evidence = code!(self, #inert_name, #made.__discrete(), #all_sealed);
        let judgement = self.judgement(call, Some(evidence));
        code!(self, {
            let #inert_name = #inert;
            #(#holders)*
            let it = #plain;
            let #sealed_name = #sealed;
            #judgement
            it
        })
    }

    fn replay(&mut self, op: &Op, call: &Call, operands: &[TokenStream]) -> TokenStream {
        let mut args = Vec::new();
        let mut around = AroundCall::default();
        for (argument, operand) in call.arguments.iter().zip(operands) {
            args.push(match (self.callback(op, call, &argument.pass, &mut around), &argument.pass) {
                (Some(callback), _) => code!(self, ::core::option::Option::Some(#callback)),
                (None, &Pass::Borrow(at, _)) if self.is_optional(op.places[at].root) => {
                    let name = self.var_name(op.places[at].root);
                    code!(self, match #name {
                        ::core::option::Option::Some(#name) => ::core::option::Option::Some(&#operand),
                        _ => ::core::option::Option::None
                    })
                }
                (None, Pass::Borrow(..)) => code!(self, ::core::option::Option::Some(&#operand)),
                (None, _) => code!(self, rule.gone()),
            });
        }
        let (before, loans, after) = self.loans(op, call, false);
        if let Callee::Stored = call.callee {
            let (rt, replay) = (self.rt(), self.stored_replay(op, call, loans));
            return code!(self, let rule = #rt::Direct; #before #replay; #after);
        }
        let seed = self.seed(call, &op.args);
        let sweep = self.sweep(op, call, code!(self, (#(#args,)*), #loans, #seed));
        let site = self.key(Keyed::Rule(call.site));
        let rt = self.rt();
        let captures = around.before;
        code!(self, let rule = #rt::remake(#site); #captures #before #sweep; #after)
    }
}
