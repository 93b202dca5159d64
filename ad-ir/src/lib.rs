//! The compiler behind `pullback`. Nothing here is a stable interface.
//!
//! `docs/architecture.md` follows a function through the passes.

pub mod analysis;
mod attempts;
mod emit;
mod guesses;
mod hash;
pub mod ir;
mod library;
mod lower;
mod mistakes;
pub mod names;
mod options;
mod refusal;
pub mod resolve;
mod schedule;
pub mod syntax;
pub mod transform;

pub use attempts::compile;
pub use library::catalogue;
pub use lower::{Entrance, Scope, lower, mentions_rayon};
pub use mistakes::is_misspelt;
pub use options::{ByMode, Optimisation, Options, blame_of};
pub use refusal::{Cause, Refusal};
pub use schedule::explain;

use analysis::Activity;
use ir::{Function, OpKind, Order};
use proc_macro2::TokenStream;
use resolve::{Helper, Sight};
use schedule::Schedule;
use std::cell::LazyCell;
use syntax::Signature;

/// What a body calls the runtime. One token is cheaper than a path, both to write and for rustc to resolve.
pub const RUNTIME_ALIAS: &str = "__rt";

/// A function as the user wrote it.
pub struct Source<'a> {
    pub signature: &'a Signature,
    pub body: &'a syn::Block,
    pub self_ty: Option<&'a syn::Type>,
    pub scope: &'a Scope,
    /// The crate around it, if its file can be read.
    pub sight: Option<&'a Sight>,
    /// The path of the runtime's hidden module.
    pub runtime: &'a syn::Path,
    pub options: &'a Options,
}

impl Source<'_> {
    /// Whether it has type parameters, or the `self` of a trait.
    fn is_generic(&self) -> bool {
        let has_self = self.signature.parameters.iter().any(|parameter| parameter.pattern.is_none());
        !self.signature.generics.is_empty() || has_self && self.self_ty.is_none()
    }
}

/// A function that is ready to be differentiated.
pub struct Program {
    pub function: Function,
    /// A body for a copy of the plain function, in which rustc confirms what was concluded from names.
    pub confirmation: Option<TokenStream>,
    pub entrances: Vec<Entrance>,
    /// The types without the derive that its body has shadows of.
    pub constants: Vec<resolve::ItemId>,
    signature: Signature,
    runtime: syn::Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derivative {
    /// Forward mode.
    Tangent,
    /// Reverse mode as two halves, for a caller that runs other code between them.
    Sweep,
    /// Both halves together, for an entry point.
    Fused,
    /// Forward mode over [`Derivative::Sweep`].
    SecondSweep,
    /// Forward mode over [`Derivative::Fused`].
    SecondFused,
}

impl Derivative {
    pub const ALL: [Self; 5] =
        [Self::Tangent, Self::Sweep, Self::Fused, Self::SecondSweep, Self::SecondFused];

    /// Whether it always takes any number of directions, and not just one.
    pub fn is_batched(self) -> bool {
        matches!(self, Self::Tangent | Self::Sweep)
    }

    /// Whether it is generic over its directions. [`Self::Fused`] may take only one, but has the same
    /// types as the others, so that rustc reports an error in all of them once.
    pub fn has_directions(self) -> bool {
        !self.is_second()
    }

    pub fn is_split(self) -> bool {
        matches!(self, Self::Sweep | Self::SecondSweep)
    }

    pub fn is_fused(self) -> bool {
        matches!(self, Self::Fused | Self::SecondFused)
    }

    pub fn is_second(self) -> bool {
        matches!(self, Self::SecondSweep | Self::SecondFused)
    }

    /// The shadows that each differentiated parameter has.
    pub fn orders(self) -> &'static [Order] {
        match self {
            Self::Tangent => &[Order::Tangent],
            Self::Sweep | Self::Fused => &[Order::Adjoint],
            Self::SecondSweep | Self::SecondFused => &Order::ALL,
        }
    }
}

/// The derivatives that a body calls, as far as they might call it in turn.
pub enum Callees {
    None,
    Operators,
    /// The function around it declares these keys, and the body gives each the type of a callee's rule.
    Keyed(Vec<proc_macro2::Ident>),
    Any,
}

pub struct Body {
    /// One block, whose free variables `docs/architecture.md` lists.
    pub tokens: TokenStream,
    /// The function around it should choose the widest lanes.
    pub wants_lanes: bool,
    pub has_loops: bool,
    /// It takes any number of directions, as a fused body does if it has no loops.
    pub is_batched: bool,
    pub uses_tape: bool,
    pub callees: Callees,
    /// It has vector loops, calls nothing, and is short enough to inline into every caller.
    pub is_small_kernel: bool,
    /// A fused loop gives its callees seeds that are scaled only afterwards, which is wrong for a collective.
    pub seeds_calls_provisionally: bool,
    /// The shared parameters that the reverse half reads or passes on.
    pub rereads: Vec<usize>,
    /// By their names, the functions that it calls so that a mistake is an error once it is built. rustc's message
    /// has their paths, so they should not stand in a hidden function.
    pub checks: emit::Checks,
}

/// The crate's own macros are expanded. One that meets only constants may also run as it stands.
fn compile_as_asked(source: &Source) -> Result<Program, Refusal> {
    let mut body = source.body.clone();
    let parameters = source.signature.parameters.iter().flat_map(|parameter| &parameter.pattern);
    let Some(expanded) = resolve::expand_macros(&mut body, parameters.collect(), source.sight)? else {
        return compile_body(source, body, Default::default());
    };
    compile_body(source, body, expanded.proofs)
        .or_else(|refusal| compile_body(source, source.body.clone(), Default::default()).map_err(|_| refusal))
}

/// `proofs` are those of the macros that have been expanded in `body`.
fn compile_body(
    source: &Source,
    mut body: syn::Block,
    mut proofs: std::collections::BTreeMap<String, TokenStream>,
) -> Result<Program, Refusal> {
    source.sight.iter().for_each(|sight| sight.spell_out_patterns(&mut body));
    let source = &Source { body: &body, ..*source };
    mistakes::in_names(source)?;
    let (mut function, mut guesses) = lower::lower_with_guesses(source)?;
    source.sight.iter().for_each(|sight| sight.ask_for_own_origin());
    proofs.extend(source.sight.map(Sight::take_macro_proofs).unwrap_or_default());
    guesses.claims.extend(proofs.into_values().map(|proof| quote::quote!(#proof;)));
    lower::check_exits(&function.body, 0)?;
    function.options = source.options.clone();
    source.sight.iter().for_each(|sight| transform::split_enums(&mut function, sight));
    let confirmation = guesses::confirmation(source, &guesses);
    let confirmation = names::confirm_namesakes(source, confirmation);
    function.root_names = source.sight.map(Sight::root_names).unwrap_or_default();
    lower::set_closures_apart(source, &mut function)?;
    transform::prepare(&mut function)?;
    mistakes::in_types(source, &function)?;
    mistakes::in_fields(source, &function)?;
    let (entrances, in_tuples) = lower::check_underived(source, &function)?;
    Ok(Program {
        constants: [in_tuples, guesses.underived].concat(),
        function,
        entrances,
        confirmation,
        signature: source.signature.clone(),
        runtime: source.runtime.clone(),
    })
}

impl Program {
    /// Gives it second order unasked, if it only computes with numbers and passes them to functions. Those
    /// need a second derivative only if its own is taken.
    pub fn imply_second_order(&mut self) -> bool {
        let function = &mut self.function;
        let is_formula = !function.body.any(&mut |op| match &op.kind {
            OpKind::Call(call) => {
                !matches!(call.callee, ir::Callee::Function(_))
                    || !call.arguments.iter().all(|argument| match argument.pass {
                        ir::Pass::Value(at) => function.is_scalar(op.args[at]),
                        _ => false,
                    })
            }
            kind => matches!(kind, OpKind::Loop(_) | OpKind::Construct(_) | OpKind::Declare),
        });
        function.options.is_second_implied = is_formula;
        is_formula
    }

    /// The functions without an attribute that it may give a derivative to.
    pub fn helpers(&self) -> Vec<Helper> {
        self.function.with_stored().into_iter().flat_map(Self::helpers_of).collect()
    }

    fn helpers_of(function: &Function) -> Vec<Helper> {
        let activity = LazyCell::new(|| Activity::of(function));
        let mut helpers = Vec::new();
        function.body.walk(&mut |op| {
            let Some(call) = op.call() else { return };
            let is_live = |&result: &ir::Value| activity.value(result);
            let is_float = |&result: &ir::Value| function.types.is_float(function.ty(result));
            // No operator is taken for harmless, and no call that is handed a closure.
            let is_operator = matches!(call.callee, ir::Callee::Operator(_)) && activity.call(call);
            let passes_derivative = || {
                call.has_callbacks() && activity.call(call)
                    || is_operator
                    || op.results.iter().any(|it| is_float(it) && is_live(it))
                        && activity.is_given_floats(function, op)
            };
            for helper in call.guide.iter().flat_map(|guide| &guide.helpers) {
                helpers.push(Helper {
                    is_needed: helper.is_needed
                        && !function.options.is_judged_as_it_runs
                        && passes_derivative(),
                    ..helper.clone()
                });
            }
        });
        helpers
    }

    /// The functions that it calls by name, and that may turn out to have no rule.
    pub fn doubtful_callees(&self) -> Vec<proc_macro2::Ident> {
        let mut names = Vec::new();
        for function in self.function.with_stored() {
            function.body.walk(&mut |op| {
                let name = op.call().and_then(ir::Call::doubtful_name);
                names.extend(name.filter(|name| !names.contains(*name)).cloned());
            });
        }
        names
    }

    /// Whether its fused bodies may need far less tape than its sweeps.
    pub fn fusion_saves_memory(&self) -> bool {
        transform::fusion_saves_memory(&self.function)
    }

    pub fn body(&self, derivative: Derivative) -> Body {
        let (function, _) = transform::differentiate(&self.function, derivative);
        let schedule = Schedule::of(&function, derivative);
        let printed = emit::emit(&schedule, &self.signature, &self.runtime);
        let plan = schedule.body;
        Body {
            tokens: printed.tokens,
            wants_lanes: plan.wants_lanes,
            has_loops: function.has_loops(),
            is_batched: function.types.is_batched(),
            uses_tape: plan.uses_tape,
            callees: plan.callees,
            is_small_kernel: plan.is_small_kernel,
            seeds_calls_provisionally: function.seeds_calls_provisionally,
            rereads: printed.rereads,
            checks: printed.checks,
        }
    }

    /// The calls that are left in it, and what is known of the reasons. `line` gives the line that a span starts in.
    pub fn explain_calls(&self, line: impl Fn(proc_macro2::Span) -> usize) -> Vec<String> {
        explain::calls(&self.function, line)
    }

    /// What becomes of each loop in [`Self::body`], and what is taped.
    pub fn explain(&self, derivative: Derivative) -> explain::Explanation {
        let (function, decisions) = transform::differentiate(&self.function, derivative);
        explain::Explanation::of(&Schedule::of(&function, derivative), decisions)
    }
}
