//! Prints the IR as one Rust block, in the forms that its [`Schedule`] has chosen. Nothing here weighs a cost
//! or runs an analysis.
//!
//! A type that lowering knows by name is written out, so a wrong guess is a compile error. Any
//! other is carried by a *key*: a zero-sized value whose type rustc infers.

mod call;
mod captures;
mod checkpoint;
mod cursor;
mod dense;
mod generic;
mod items;
mod journal;
mod judgement;
mod keys;
mod lanes;
mod loans;
mod loops;
mod losses;
mod naming;
mod opaque;
mod ops;
mod packs;
mod place;
mod probe;
mod products;
mod regions;
mod rerun;
mod shadows;
mod stored;
mod tape;
mod threads;
mod unguarded;
mod vector;
mod views;
mod walks;

use crate::Derivative;
use crate::hash::{HashMap, HashSet};
use crate::ir::{Function, Op, Region, Ty, Var};
use crate::schedule::{Schedule, Usage};
use crate::syntax::{Role, Signature, hygienic};
use call::Calls;
use cursor::{Cursor, Nesting, code};
use journal::Journal;
use keys::Keys;
use naming::Names;
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use rerun::StandIns;

pub(crate) struct Printed {
    pub tokens: TokenStream,
    /// The shared parameters that the reverse half reads or passes on.
    pub rereads: Vec<usize>,
    /// See [`Body::checks`](crate::Body::checks).
    pub checks: Checks,
}

pub type Checks = std::collections::BTreeMap<String, TokenStream>;

pub(crate) fn emit(schedule: &Schedule, signature: &Signature, runtime: &syn::Path) -> Printed {
    let mut emitter = Emitter::new(schedule, signature, runtime);
    let tokens = emitter.body(true);
    Printed { tokens, rereads: emitter.calls.rereads.into_iter().collect(), checks: emitter.checks.take() }
}

/// The block of a closure inside another body, and the methods whose fallbacks that body has to declare.
fn emit_inner(
    schedule: &Schedule,
    signature: &Signature,
    runtime: &syn::Path,
) -> (TokenStream, std::collections::BTreeMap<String, TokenStream>) {
    let mut emitter = Emitter::new(schedule, signature, runtime);
    let body = emitter.body(false);
    let checks = emitter.checks.take().into_values();
    (quote!({ #(#checks)* #body }), emitter.calls.probes)
}

struct Emitter<'a> {
    // What is printed.
    function: &'a Function,
    derivative: Derivative,
    schedule: &'a Schedule<'a>,
    signature: &'a Signature,

    // Where the printing is.
    cursor: Cursor<'a>,
    nesting: Nesting,
    stand_ins: StandIns,
    /// The slices that stand for variables in the loops around.
    views: HashMap<Var, Ident>,

    // What it has declared, or still has to.
    names: Names,
    keys: Keys,
    calls: Calls,
    journal: Journal<'a>,
    /// The types whose clones rustc has been asked about.
    checked_clones: HashSet<Ty>,
    checks: std::cell::RefCell<Checks>,
}

impl<'a> Emitter<'a> {
    fn new(schedule: &'a Schedule<'a>, signature: &'a Signature, runtime: &'a syn::Path) -> Self {
        Self {
            function: schedule.function,
            derivative: schedule.derivative,
            schedule,
            signature,
            cursor: Cursor::new(runtime),
            nesting: Nesting::of_body(schedule.derivative),
            names: Names::new(signature),
            keys: Keys::default(),
            calls: Calls::default(),
            journal: Journal::default(),
            stand_ins: StandIns::default(),
            views: HashMap::default(),
            checked_clones: HashSet::default(),
            checks: Default::default(),
        }
    }

    fn usage(&self) -> &'a Usage {
        &self.schedule.usage
    }

    fn body(&mut self, is_outermost: bool) -> TokenStream {
        let body = &self.function.body;
        let statements = self.statements(body);
        self.at(Span::call_site());
        let keepers = self.find_all_keepers();
        let result = self.recorded(body);
        let rt = self.rt();
        let result = (!result.is_empty()).then(|| quote!(#rt::Done(#result)));
        let rebound = self.signature.parameters.iter().map(|parameter| {
            let orders = self.derivative.orders().iter().filter(|_| parameter.is_differentiated());
            let shadows = orders.map(|order| parameter.shadow_name(order.suffix()));
            let names = shadows.chain([parameter.name.clone()]);
            names.map(|name| quote!(let mut #name = #name;)).collect::<TokenStream>()
        });

        let keys = self.keys.take_declarations();
        let runtime = self.cursor.runtime;
        let items = &self.function.items;
        let fallbacks = is_outermost.then(|| self.fallbacks());
        let differentiated = self.differentiated_parameters();
        let done = hygienic("done", Span::call_site());
        code!(self, {
            use #runtime as #rt;
            use #runtime::prelude::*;
            #(#items)*
            #fallbacks
            #(#rebound)*
            #differentiated
            #keys
            let #done = { #statements #result };
            #keepers
            #done
        })
    }

    /// The directions of a shadow.
    fn along(&self, is_wide: bool) -> TokenStream {
        let rt = self.rt();
        if is_wide { code!(self, along) } else { code!(self, #rt::One) }
    }

    /// What a forward region gives its caller: the value, with its tangent if it has one.
    fn recorded(&mut self, region: &Region) -> TokenStream {
        let yields = self.values(&region.yields);
        let rt = self.rt();
        match &yields[..] {
            [value, tangent] => code!(self, (#value, #rt::cast(#tangent))),
            _ => quote!(#(#yields)*),
        }
    }

    fn sweeps(&mut self, op: &Op) -> TokenStream {
        let forward = self.statements(&op.regions[0]);
        let result = self.recorded(&op.regions[0]);
        let replaying = Nesting { is_replaying: true, ..self.nesting };
        let reverse = self.inside(replaying, |this| this.statements(&op.regions[1]));
        self.at(Span::call_site());
        let parameters = self.signature.parameters.iter();
        let passed = parameters.filter(|parameter| !matches!(parameter.role, Role::Callback(_)));
        let passed = passed.map(|parameter| &parameter.name);
        let rt = self.rt();
        code!(self, if mode.records() {
            #(let mut #passed = #rt::held(#passed);)*
            #forward
            #rt::Done(::core::option::Option::Some(#result))
        } else {
            #reverse
            #rt::Done(::core::option::Option::None)
        })
    }
}
