//! Prints the IR as one Rust block.
//!
//! A type that lowering knows by name is written out, so a wrong guess is a compile error. Any
//! other is carried by a *key*: a zero-sized value whose type rustc infers.

mod call;
mod captures;
mod checkpoint;
mod dense;
mod journal;
mod keys;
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
mod recursion;
mod regions;
mod rerun;
mod shadows;
mod threads;
mod unguarded;
mod vector;
mod walks;

pub(crate) use probe::generics_like;

use crate::analysis::packs::Packed;
use crate::analysis::walks::Walk;
use crate::analysis::{Followed, Polynomials, Search, Stores};
use crate::ir::*;
use crate::signature::{DIRECTIONS, Role, Signature, hygienic};
use crate::{Body, Callees, Derivative};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

/// The most operations, in both sweeps together, of a body that is inlined into its callers.
const LARGEST_INLINED: usize = 200;

struct Emitter<'a> {
    function: &'a Function,
    derivative: Derivative,
    signature: &'a Signature,
    runtime: &'a syn::Path,
    /// The runtime's path, and a span, at the operation that is being printed.
    rt: TokenStream,
    span: Span,
    names: naming::Names,
    constants: HashMap<Value, Const>,
    used: HashSet<Value>,
    /// How often the IR uses each value.
    uses: HashMap<Value, usize>,
    /// The lengths of the ranges that do not start at a constant.
    ranges_from_variables: HashSet<Value>,
    keys: keys::Keys,
    /// What needs the key of its shadow's type, and whether that is wide.
    shadowed: HashSet<(Origin, bool)>,
    stores: Rc<Stores>,
    /// The types whose clones have been asked to be copies.
    cloned: HashSet<Ty>,
    /// The values of unknown type that are popped.
    popped: HashSet<Value>,
    /// The methods whose rules are looked for, each with the generics that its fallback needs.
    probes: BTreeMap<String, TokenStream>,
    rereads: BTreeSet<usize>,
    /// The pocket of each operation on possible floats that has both its halves in one region.
    pockets: HashMap<u32, Ident>,
    followed: Followed,
    /// What is written down in a way that is still to be found.
    kept: Vec<journal::Kept>,
    run: journal::Run,
    /// The variables that a second run has only a reference to.
    borrowed: HashSet<Var>,
    reruns: rerun::Reruns,
    walks: Vec<Walk<'a>>,
    callees: Callees,
    /// How many loops and closures are open.
    loops: usize,
    closures: usize,
    has_many_loops: bool,
    /// The shadows that the threads of the open fork share, which cannot be made longer.
    frozen: HashSet<Var>,
    /// In the reverse half of a split sweep, where parameters are `Option`s.
    is_replaying: bool,
    wants_lanes: bool,
    polynomials: Polynomials,
    packed: Packed,
    wants_packs: bool,
    report: Vec<String>,
}

pub fn emit(
    function: &Function,
    derivative: Derivative,
    signature: &Signature,
    runtime: &syn::Path,
    report: Vec<String>,
) -> Body {
    let (constants, used, keys, shadowed, popped, probes, rereads) = Default::default();
    let (rt, span, names) = (quote!(#runtime), Span::mixed_site(), naming::Names::new(signature));
    let polynomials = Polynomials::of(function);
    let mut loop_count = 0;
    function.body.walk(&mut |op| loop_count += usize::from(matches!(op.kind, OpKind::Loop(_))));
    let mut emitter = Emitter {
        function,
        derivative,
        signature,
        runtime,
        rt,
        span,
        names,
        constants,
        used,
        uses: HashMap::new(),
        keys,
        shadowed,
        stores: Rc::default(),
        cloned: HashSet::new(),
        popped,
        probes,
        rereads,
        followed: crate::analysis::followed(function),
        kept: Vec::new(),
        borrowed: HashSet::new(),
        reruns: rerun::Reruns::default(),
        walks: crate::analysis::walks::walks(function),
        callees: recursion::callees(function, derivative),
        run: if derivative.is_split() { journal::Run::Either } else { journal::Run::Only },
        loops: 0,
        closures: 0,
        has_many_loops: loop_count > loops::MOST_FOR_LOOPS || !function.allows(Optimisation::ShortForms),
        frozen: HashSet::new(),
        ranges_from_variables: HashSet::new(),
        pockets: HashMap::new(),
        is_replaying: false,
        wants_lanes: false,
        packed: if derivative == Derivative::Tangent || !function.allows(Optimisation::Packs) {
            Packed::default()
        } else {
            Packed::of(function, &polynomials)
        },
        polynomials,
        wants_packs: false,
        report,
    };
    emitter.survey();
    let tokens = emitter.body();
    let mut size = 0;
    let calls = function.body.any(&mut |op| {
        size += 1;
        op.call().is_some_and(|call| call.phase != Phase::Plain)
    });
    let is_small_kernel = derivative.is_split()
        && emitter.wants_lanes
        && !emitter.wants_packs
        && !calls
        && size <= LARGEST_INLINED;
    Body {
        tokens,
        is_small_kernel,
        seeds_calls_provisionally: function.seeds_calls_provisionally,
        callees: emitter.callees,
        wants_lanes: emitter.wants_lanes || emitter.wants_packs,
        has_loops: function.has_loops(),
        is_batched: function.types.is_batched(),
        uses_tape: calls || function.body.any(&mut |op| matches!(op.kind, OpKind::Loop(_) | OpKind::Tape(_))),
        rereads: emitter.rereads.into_iter().collect(),
        report: emitter.report,
    }
}

/// `quote!` at the current operation.
macro_rules! code {
    ($emitter:expr, $($tokens:tt)*) => { quote::quote_spanned!($emitter.span=> $($tokens)*) };
}
use code;

impl Emitter<'_> {
    fn survey(&mut self) {
        let function = self.function;
        function.body.each_use(&mut |value| *self.uses.entry(value).or_default() += 1);
        self.used.extend(self.uses.keys());
        self.used
            .extend(function.forks.values().flat_map(|fork| &fork.windows).flat_map(|(_, window)| window));
        function.body.walk(&mut |op| match &op.kind {
            OpKind::Const(constant) => _ = self.constants.insert(op.results[0], constant.clone()),
            OpKind::Declare => {
                let data = &function.vars[op.places[0].root];
                self.shadowed.extend(data.origin.map(|origin| (origin, data.is_wide)));
            }
            OpKind::Prim(Prim::Steps) if !self.constants.contains_key(&op.args[0]) => {
                _ = self.ranges_from_variables.insert(op.results[0])
            }
            OpKind::Tape(TapeOp::Pop(Some(value))) if !function.is_scalar(*value) => {
                _ = self.popped.insert(*value)
            }
            OpKind::Call(call) if call.phase != Phase::Replay => {
                let origins = call.arguments.iter().filter_map(|argument| call::origin(op, argument));
                self.shadowed.extend(origins.map(|origin| (origin, function.is_wide)));
            }
            _ => {}
        });
        self.shadowed.retain(|&(origin, _)| {
            !function.types.is_float(match origin {
                Origin::Var(var) => function.vars[var].ty,
                Origin::Value(value) => function.ty(value),
            })
        });
        let with_shadows: HashSet<_> = function.vars.values().filter_map(|data| data.origin).collect();
        let is_active = |origin| match origin {
            Origin::Var(var) if !function.is_local(var) => with_shadows.contains(&origin),
            _ => self.shadowed.contains(&(origin, function.is_wide)),
        };
        self.stores = Rc::new(Stores::of(function, &is_active));
    }

    fn body(&mut self) -> TokenStream {
        let body = &self.function.body;
        let statements = self.statements(body);
        self.at(Span::call_site());
        let keepers = self.find_keepers(self.kept.len());
        let (result, rt) = (self.recorded(body), self.rt.clone());
        let result = (!result.is_empty()).then(|| quote!(#rt::Done(#result)));
        let rebound = self.signature.parameters.iter().map(|parameter| {
            let orders = self.derivative.orders().iter().filter(|_| parameter.is_differentiated());
            let names =
                orders.map(|order| parameter.shadow_name(order.suffix())).chain([parameter.name.clone()]);
            names.map(|name| quote!(let mut #name = #name;)).collect::<TokenStream>()
        });

        let keys = self.keys.take_declarations();
        let (items, fallbacks) = (&self.function.items, self.fallbacks());
        let differentiated = self.differentiated_parameters();
        let done = hygienic("done", Span::call_site());
        quote_spanned!(self.span=> {
            use #rt::prelude::*;
            #(#items)*
            #fallbacks
            #(#rebound)*
            #differentiated
            #keys
            // rustc would see these in branches that are never taken, once constants are folded.
            #[allow(arithmetic_overflow, unconditional_panic)]
            let #done = { #statements #result };
            #keepers
            #done
        })
    }

    /// The directions of a shadow.
    fn along(&self, is_wide: bool) -> TokenStream {
        let rt = &self.rt;
        if is_wide { code!(self, along) } else { code!(self, #rt::One) }
    }

    fn at(&mut self, span: Span) {
        self.span = Span::mixed_site().located_at(span);
        let relocate = |mut token: proc_macro2::TokenTree| {
            token.set_span(token.span().located_at(span));
            token
        };
        self.rt = quote::ToTokens::to_token_stream(self.runtime).into_iter().map(relocate).collect();
    }

    /// A body is compiled for its lanes only if it has loops, and a closure never is.
    fn enabled_lanes(&self) -> TokenStream {
        let rt = &self.rt;
        if self.loops > 0 && self.closures == 0 { code!(self, lanes) } else { code!(self, #rt::baseline()) }
    }

    /// What a forward region gives its caller: the value, with its tangent if it has one.
    fn recorded(&mut self, region: &Region) -> TokenStream {
        let (yields, rt) = (self.values(&region.yields), &self.rt);
        match &yields[..] {
            [value, tangent] => code!(self, (#value, #rt::cast(#tangent))),
            _ => quote!(#(#yields)*),
        }
    }

    fn sweeps(&mut self, op: &Op) -> TokenStream {
        let (forward, result) = (self.statements(&op.regions[0]), self.recorded(&op.regions[0]));
        self.is_replaying = true;
        let reverse = self.statements(&op.regions[1]);
        self.at(Span::call_site());
        let passed =
            self.signature.parameters.iter().filter(|parameter| !matches!(parameter.role, Role::Callback(_)));
        let (passed, rt) = (passed.map(|parameter| &parameter.name), &self.rt);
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
