//! Checks the invariants of the IR. With `PULLBACK_VERIFY=1` that is done after every pass.
//!
//! 1. A value is defined once.
//! 2. A value is used only after its definition, in that region or one inside it. Until `residuals` has run,
//!    a mirror may also use what its forward region defines.
//! 3. A local variable is used only after its declaration, likewise.
//! 4. An operation has as many arguments, places, regions and results as its kind takes.
//! 5. Its arguments and results have the types that its kind takes.
//! 6. Each region of an `if` yields its results, in number and in type.
//! 7. A loop's starting values, parameters, yields and results agree in number and in type.
//! 8. A load or a store of a number has the type of its place, and a range is of `usize`s.
//! 9. A call or opaque code names only the arguments, places and regions that the operation has.
//! 10. An exit is inside its block. No block or exit is left after `exits`, no nested derivative after
//!     `nested`, and no anchor after lowering.
//! 11. Only shadows are taken, cleared, reshaped or accumulated into.
//! 12. No two operations have the same id.
//!
//! Types are known only in part, so a type is at fault only if it is known to be wrong. If inference has met
//! a conflict, the user's program is at fault: rustc will say so, and no type is checked here.

mod operands;
mod sorts;

use super::{
    Function, Label, Op, OpId, OpKind, Operand, Pass, Phase, Place, Read, Region, RegionId, Step, Ty, Value,
    Var, mnemonic,
};
use crate::hash::{HashMap, HashSet};
use operands::Operands;
use sorts::Sort;

/// How far the passes have got, which decides what the IR may hold.
#[derive(Clone, Copy)]
pub enum Stage<'a> {
    /// It may have blocks, exits and nested derivatives.
    Lowered,
    /// It may have nested derivatives.
    Structured,
    Plain,
    /// These forward regions have these mirrors, which name their values and variables.
    Mirrored(&'a HashMap<RegionId, RegionId>),
}

type Verdict = Result<(), String>;

/// Returns what is wrong with `function`, if anything is.
pub fn verify(function: &Function, stage: Stage) -> Verdict {
    let mut forward_of = HashMap::default();
    if let Stage::Mirrored(mirrors) = stage {
        forward_of.extend(mirrors.iter().map(|(&forward, &mirror)| (mirror, forward)));
    }
    let mut verifier = Verifier {
        function,
        stage,
        forward_of,
        closed: HashMap::default(),
        ids: HashSet::default(),
        defined: HashSet::default(),
        values: HashSet::default(),
        vars: HashSet::default(),
        blocks: Vec::new(),
    };
    verifier.region(&function.body)
}

struct Verifier<'a> {
    function: &'a Function,
    stage: Stage<'a>,
    forward_of: HashMap<RegionId, RegionId>,
    /// The regions that have been verified.
    closed: HashMap<RegionId, &'a Region>,
    ids: HashSet<OpId>,
    defined: HashSet<Value>,
    /// The values, variables and blocks that are in scope.
    values: HashSet<Value>,
    vars: HashSet<Var>,
    blocks: Vec<Label>,
}

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.into()) }
}

/// The values and the variables whose scope is `region`.
fn owned_by(region: &Region) -> (Vec<Value>, Vec<Var>) {
    let mut values = region.params.clone();
    let mut vars = Vec::new();
    for op in &region.ops {
        values.extend(&op.results);
        if let OpKind::Declare = op.kind {
            vars.push(op.places[0].root);
        }
    }
    (values, vars)
}

impl<'a> Verifier<'a> {
    fn region(&mut self, region: &'a Region) -> Verdict {
        let forward = self.forward_of.get(&region.id).and_then(|forward| self.closed.get(forward)).copied();
        if let Some(forward) = forward {
            let (values, vars) = owned_by(forward);
            self.values.extend(values);
            self.vars.extend(vars);
        }
        self.define(&region.params)?;
        for op in &region.ops {
            self.op(op).map_err(|fault| format!("`{}` {fault}", mnemonic(&op.kind)))?;
            self.regions_of(op)?;
            self.define(&op.results)?;
        }
        let are_in_scope = region.yields.iter().all(|value| self.values.contains(value));
        require(are_in_scope, "a region yields a value that is out of scope")?;
        self.close(region);
        if let Some(forward) = forward {
            self.close(forward);
        }
        Ok(())
    }

    fn regions_of(&mut self, op: &'a Op) -> Verdict {
        let outer = self.blocks.len();
        if let OpKind::Block(label) = op.kind {
            self.blocks.push(label);
        }
        for region in &op.regions {
            self.region(region)?;
        }
        self.blocks.truncate(outer);
        Ok(())
    }

    fn define(&mut self, values: &[Value]) -> Verdict {
        for &value in values {
            require(self.defined.insert(value), "a value is defined twice")?;
            self.values.insert(value);
        }
        Ok(())
    }

    fn close(&mut self, region: &'a Region) {
        let (values, vars) = owned_by(region);
        for value in values {
            self.values.remove(&value);
        }
        for var in vars {
            self.vars.remove(&var);
        }
        self.closed.insert(region.id, region);
    }

    /// All but what is inside its regions.
    fn op(&mut self, op: &Op) -> Verdict {
        require(op.identity.0.is_none_or(|id| self.ids.insert(id)), "has the id of another operation")?;
        let operands = Operands::of(&op.kind)?;
        operands.check_counts(op)?;
        self.check_kind(op)?;
        self.check_scope(op)?;
        if self.function.types.has_conflict() {
            return Ok(());
        }
        operands.check_types(self.function, op)?;
        self.check_flow_of_types(op)?;
        op.places.iter().try_for_each(|place| self.check_ranges(place))
    }

    fn check_kind(&self, op: &Op) -> Verdict {
        match &op.kind {
            OpKind::If => {
                let agree = op.regions.iter().all(|region| region.yields.len() == op.results.len());
                require(agree, "yields another number of values than it has results")
            }
            OpKind::Loop(_) => {
                let body = &op.regions[0];
                let counts = [body.params.len(), body.yields.len(), op.results.len()];
                require(counts == [op.inits().len() + 1; 3], "carries unequal numbers of values")
            }
            OpKind::Block(_) => require(matches!(self.stage, Stage::Lowered), "is left"),
            OpKind::Exit(label) => require(self.blocks.contains(label), "is outside its block"),
            OpKind::Derive(_) => require(matches!(self.stage, Stage::Lowered | Stage::Structured), "is left"),
            OpKind::Anchor(_) => Err("is left".into()),
            OpKind::Take
            | OpKind::Clear
            | OpKind::Accumulate
            | OpKind::AccumulateScaled
            | OpKind::Rescale
            | OpKind::Reshape(_) => {
                require(self.function.vars[op.places[0].root].shadow, "is applied to a primal")
            }
            OpKind::Opaque(opaque) => {
                let has_sources = opaque.captures.iter().all(|capture| match capture.source {
                    Operand::Value(at) => at < op.args.len(),
                    Operand::Place(at) => at < op.places.len(),
                });
                require(has_sources, "names an operand that it lacks")
            }
            OpKind::Call(call) => call.arguments.iter().try_for_each(|argument| {
                let has_source = match argument.pass {
                    Pass::Value(at) => call.phase != Phase::Replay && at < op.args.len(),
                    Pass::Borrow(at, _) | Pass::Native(at) => at < op.places.len(),
                    Pass::Closure(at, _) => at < op.regions.len(),
                    Pass::Function(_) => true,
                    Pass::Gone => call.phase == Phase::Replay,
                };
                let has_loans = argument.loans.iter().flatten().all(|&at| at < op.places.len());
                require(has_source && has_loans, "names an operand that it lacks")
            }),
            _ => Ok(()),
        }
    }

    fn check_scope(&mut self, op: &Op) -> Verdict {
        let are_in_scope = op.operands().all(|value| self.values.contains(&value));
        require(are_in_scope, "uses a value that is out of scope")?;
        if let OpKind::Declare = op.kind {
            self.vars.insert(op.places[0].root);
        }
        let is_missing =
            |place: &&Place| self.function.is_local(place.root) && !self.vars.contains(&place.root);
        match op.places.iter().find(is_missing) {
            Some(place) => {
                Err(format!("uses `{}`, which is out of scope", self.function.vars[place.root].name))
            }
            None => Ok(()),
        }
    }

    /// What regions and places hand on keeps its type.
    fn check_flow_of_types(&self, op: &Op) -> Verdict {
        let is_of_primal = || !self.function.vars[op.places[0].root].shadow;
        match op.kind {
            OpKind::If => op.regions.iter().try_for_each(|arm| self.check_alike(&arm.yields, &op.results)),
            OpKind::Loop(_) => {
                let body = &op.regions[0];
                for count in op.limit().into_iter().chain([body.params[0], op.results[0]]) {
                    Sort::Usize.check(self.function, op, count)?;
                }
                Sort::Bool.check(self.function, op, body.yields[0])?;
                let carried = &body.params[1..];
                self.check_alike(op.inits(), carried)?;
                self.check_alike(&body.yields[1..], carried)?;
                self.check_alike(&op.results[1..], carried)
            }
            OpKind::Load(Read::Move) if is_of_primal() => self.check_content(op.results[0], op.places[0].ty),
            OpKind::Store if is_of_primal() => self.check_content(op.args[0], op.places[0].ty),
            _ => Ok(()),
        }
    }

    fn check_alike(&self, sources: &[Value], targets: &[Value]) -> Verdict {
        for (&source, &target) in sources.iter().zip(targets) {
            let differ =
                sorts::differ(&self.function.types, self.function.ty(source), self.function.ty(target));
            require(!differ, "hands on a value of another type")?;
        }
        Ok(())
    }

    fn check_content(&self, value: Value, content: Ty) -> Verdict {
        let differ = sorts::differ(&self.function.types, self.function.ty(value), content);
        require(!differ, "has another type than its place")
    }

    fn check_ranges(&self, place: &Place) -> Verdict {
        for step in place.path.iter().filter(|step| matches!(step, Step::Range(..))) {
            let is_usize = |bound| Sort::Usize.admits(self.function.types.kind(self.function.ty(bound)));
            require(step.values().all(is_usize), "has a range that is not of `usize`s")?;
        }
        Ok(())
    }
}
