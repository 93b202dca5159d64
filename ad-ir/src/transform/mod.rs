//! The passes, and the order that they run in. Each takes the IR and leaves the IR.

mod adjoint;
mod arrays;
mod blocks;
mod carry;
mod checkpoints;
mod dead_code;
mod decisions;
mod elaborate;
mod exits;
mod extremum;
mod fill;
mod fuse;
mod idle;
mod kinks;
mod lengthen;
mod linearize;
mod nested;
mod promote;
mod residuals;
mod retire;
mod shadows;
mod simplify;
mod split;
mod tangent;
mod threads;
mod versions;
mod walks;
mod weights;
mod witness;

pub use decisions::{Decisions, PrimalLoop, Within};
pub(crate) use split::enums::run as split_enums;

use crate::Derivative;
use crate::analysis::{Activity, Terms, refuse_laundering, refuse_mantissas};
use crate::ir::{Function, Op, OpKind, Optimisation, Prim, Stage, Storage, Table, verify};
use adjoint::{Mirrors, Sweeps};
use linearize::Again;
use residuals::Store;
use simplify::Motion;
use std::fmt::Debug;
use std::mem::take;
use std::sync::LazyLock;

/// A pass that runs once, before any derivative is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preparation {
    Exits,
    Elaborate,
    RefuseLaundering,
    SkipWaypoints,
    Promote,
    Simplify,
    Split,
    Fill,
    Arrays,
    Carry,
    Extremum,
    Kinks,
    Nested,
}

impl Preparation {
    /// In the order that they run in.
    pub const ALL: [Self; 13] = [
        Self::Exits,
        Self::Elaborate,
        Self::RefuseLaundering,
        Self::SkipWaypoints,
        Self::Promote,
        Self::Simplify,
        Self::Split,
        Self::Fill,
        Self::Arrays,
        Self::Carry,
        Self::Extremum,
        Self::Kinks,
        Self::Nested,
    ];

    pub fn run(self, function: &mut Function) -> syn::Result<()> {
        match self {
            Self::Exits => exits::run(function),
            Self::Elaborate => elaborate::run(function),
            Self::RefuseLaundering => {
                refuse_mantissas(function)?;
                refuse_laundering(function)?;
            }
            Self::SkipWaypoints => promote::skip_waypoints(function),
            Self::Promote => promote::run(function),
            Self::Simplify => simplify::run(function, Motion::Free),
            Self::Split => split::run(function),
            Self::Fill => fill::run(function),
            Self::Arrays => arrays::run(function),
            Self::Carry => carry::run(function),
            Self::Extremum => extremum::run(function),
            Self::Kinks => kinks::run(function),
            Self::Nested => nested::run(function)?,
        }
        check(function, self, if self == Self::Nested { Stage::Plain } else { Stage::Structured });
        Ok(())
    }
}

/// What lowering leaves, as simplified SSA.
pub fn prepare(function: &mut Function) -> syn::Result<()> {
    check(function, "lower", Stage::Lowered);
    Preparation::ALL.into_iter().try_for_each(|pass| pass.run(function))
}

/// Panics if `pass` has left invalid IR, where the environment asks for that with `PULLBACK_VERIFY=1`.
///
/// Debug assertions cannot decide it, since cargo builds every user's macros with them.
fn check(function: &Function, pass: impl Debug, stage: Stage) {
    static IS_WANTED: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("PULLBACK_VERIFY").is_some_and(|value| value == "1"));
    if *IS_WANTED && let Err(fault) = verify(function, stage) {
        panic!("after {pass:?}, {fault}, in\n{function}");
    }
}

/// The derivative of a prepared function, and what the passes decided on the way.
pub fn differentiate(primal: &Function, derivative: Derivative) -> (Function, Decisions) {
    let mut function = primal.clone();
    function.is_wide = derivative.has_directions();
    if derivative.is_batched() || derivative == Derivative::Fused && !primal.has_loops() {
        function.types.batch();
    }
    let mut pipeline = Pipeline::new(function);
    if derivative == Derivative::Tangent {
        pipeline.forward_mode();
    } else {
        pipeline.reverse_mode(derivative, Sizes::of(primal));
    }
    pipeline.run("number_ops", Function::number_ops);
    pipeline.decisions.mirrors = pipeline.mirrors;
    (pipeline.function, pipeline.decisions)
}

/// Whether fusion reaches the loops that would take the most tape, as far as their nesting shows that.
pub fn fusion_saves_memory(primal: &Function) -> bool {
    if !primal.has_loops() {
        return false;
    }
    let mut pipeline = Pipeline::new(primal.clone());
    let sweeps = pipeline.arrange_loops(Derivative::Fused);
    pipeline.adjoint(sweeps, Again::Never);
    pipeline.decisions.fuse_a_deepest_loop()
}

/// A function on its way through the passes that differentiate it.
struct Pipeline {
    function: Function,
    mirrors: Mirrors,
    decisions: Decisions,
    /// The mirrors name values of the forward sweep, as they do from `adjoint` until `residuals`.
    awaits_residuals: bool,
    /// The body is a region of a larger one, whose values it uses. Only the whole can be verified.
    is_nested: bool,
}

impl Pipeline {
    fn new(function: Function) -> Self {
        Self {
            function,
            mirrors: Mirrors::default(),
            decisions: Decisions::default(),
            awaits_residuals: false,
            is_nested: false,
        }
    }

    fn forward_mode(&mut self) {
        self.function.body.retain(|op| !matches!(op.kind, OpKind::Checkpoint(_)));
        self.function.parallel.clear();
        self.decisions.list_loops(&self.function);
        self.tangent(Again::Never);
        self.run("drop_carriers", drop_carriers);
        self.finish();
        self.run("weights", weights::run);
    }

    /// What reverse mode starts with. It gives the way that the sweeps are to run.
    fn arrange_loops(&mut self, derivative: Derivative) -> Sweeps {
        let sweeps = if derivative.is_split() {
            Sweeps::Apart
        } else if self.function.options.checks_finite || !self.function.allows(Optimisation::Fuse) {
            // A fused loop runs before its adjoint is known, which may then be zero.
            Sweeps::Together
        } else {
            Sweeps::Fused { is_last: !derivative.is_second() }
        };
        self.run("threads::divide", threads::divide);
        if !derivative.is_split() && self.function.allows(Optimisation::Versions) {
            versions::run(&mut self.function, &mut self.decisions);
            self.check("versions");
        }
        self.decisions.list_loops(&self.function);
        sweeps
    }

    fn reverse_mode(&mut self, derivative: Derivative, primal: Sizes) {
        let sweeps = self.arrange_loops(derivative);
        if derivative.is_second() {
            self.adjoint(sweeps, Again::Forward);
            make_primal(&mut self.function, primal);
            self.tangent(Again::Never);
            self.function.body.yields.truncate(1);
        } else {
            self.adjoint(sweeps, Again::Never);
        }
        self.run("drop_carriers", drop_carriers);
        self.residuals(Store::Tape);
        checkpoints::prune(&mut self.function, &mut self.decisions.sentences);
        self.check("checkpoints");
        idle::run(&mut self.function, &self.mirrors);
        self.check("idle");
        self.finish();
        self.run("walks", walks::run);
    }

    fn linearize(&mut self, again: Again) -> (Activity, Terms) {
        let activity = Activity::of(&self.function);
        let terms = linearize::run(&mut self.function, &activity, again);
        self.check("linearize");
        (activity, terms)
    }

    fn tangent(&mut self, again: Again) {
        let (activity, terms) = self.linearize(again);
        self.run("tangent", |function| *function = tangent::run(take(function), &activity, &terms, again));
        self.run("promote", promote::run);
    }

    fn adjoint(&mut self, sweeps: Sweeps, again: Again) {
        let (activity, terms) = self.linearize(again);
        let primal = take(&mut self.function);
        (self.function, self.mirrors) = adjoint::run(primal, &activity, &terms, sweeps, &mut self.decisions);
        self.awaits_residuals = true;
        self.check("adjoint");
        self.run("promote", promote::run);
    }

    fn residuals(&mut self, store: Store) {
        self.run("simplify", |function| simplify::run(function, Motion::Frozen));
        if store == Store::Tape {
            lengthen::run(&mut self.function, &self.mirrors);
        }
        residuals::run(&mut self.function, &self.mirrors, store, &mut self.decisions);
        self.awaits_residuals = false;
        self.check("residuals");
    }

    /// What both modes end with.
    fn finish(&mut self) {
        self.run("simplify", |function| simplify::run(function, Motion::Free));
        self.run("retire", retire::run);
        threads::assign(&mut self.function, &self.mirrors, &mut self.decisions);
        self.check("threads::assign");
    }

    fn run(&mut self, name: &str, pass: impl FnOnce(&mut Function)) {
        pass(&mut self.function);
        self.check(name);
    }

    fn check(&self, pass: &str) {
        if !self.is_nested {
            let stage = if self.awaits_residuals { Stage::Mirrored(&self.mirrors) } else { Stage::Plain };
            check(&self.function, pass, stage);
        }
    }
}

/// After the last derivative, an operation that only gave a value another derivative is that value.
fn drop_carriers(function: &mut Function) {
    let is_carrier = |op: &Op| matches!(op.kind, OpKind::Prim(Prim::Alike | Prim::WithTangent));
    let mut replaced = Table::default();
    function.body.walk(&mut |op| {
        if is_carrier(op) {
            let value = replaced.get(op.args[0]).copied().unwrap_or(op.args[0]);
            replaced.insert(op.results[0], value);
        }
    });
    if !replaced.is_empty() {
        function.body.retain(|op| !is_carrier(op));
        function.body.substitute(&replaced);
    }
}

/// How many values and variables a function had at some point.
#[derive(Clone, Copy)]
struct Sizes {
    values: usize,
    vars: usize,
}

impl Sizes {
    fn of(function: &Function) -> Self {
        Self { values: function.values.len(), vars: function.vars.len() }
    }
}

/// Lets the derivatives that were added since `before` be differentiated in turn.
fn make_primal(function: &mut Function, before: Sizes) {
    function.values.values_mut().skip(before.values).for_each(|value| value.tainted = true);
    for (var, data) in function.vars.iter_mut().skip(before.vars) {
        data.tainted = true;
        function.inputs.extend(matches!(data.storage, Storage::Param(..)).then_some(var));
    }
}
