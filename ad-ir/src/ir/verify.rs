//! Checks the invariants that hold after every pass from the removal of exits on.
//!
//! 1. A value is defined once.
//! 2. A value is used only after its definition, in that region or one inside it.
//! 3. A local variable is used only after its declaration, likewise.
//! 4. Each region of an `if` yields as many values as the `if` has results.
//! 5. A loop's starting values, parameters, yields and results agree in number.
//! 6. No block, exit, anchor or nested derivative is left.
//! 7. Only shadows are taken, cleared or accumulated into.
//! 8. No two operations have the same id.

use super::*;

/// Returns what is wrong with `function`, if anything is.
pub fn verify(function: &Function) -> Result<(), String> {
    let (ids, defined, values, vars) = Default::default();
    Verifier { function, ids, defined, values, vars }.region(&function.body)
}

struct Verifier<'a> {
    function: &'a Function,
    ids: HashSet<OpId>,
    defined: HashSet<Value>,
    values: HashSet<Value>,
    vars: HashSet<Var>,
}

fn require(holds: bool, op: &Op, fault: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| format!("`{}` {fault}", mnemonic(&op.kind)))
}

impl Verifier<'_> {
    fn define(&mut self, values: &[Value]) -> Result<(), String> {
        self.values.extend(values);
        let fresh = values.iter().all(|&value| self.defined.insert(value));
        fresh.then_some(()).ok_or_else(|| "a value is defined twice".into())
    }

    fn region(&mut self, region: &Region) -> Result<(), String> {
        self.define(&region.params)?;
        for op in &region.ops {
            self.op(op)?;
            self.define(&op.results)?;
        }
        if !region.yields.iter().all(|value| self.values.contains(value)) {
            return Err("a region yields a value that is out of scope".into());
        }
        for value in region.params.iter().chain(region.ops.iter().flat_map(|op| &op.results)) {
            self.values.remove(value);
        }
        for op in region.ops.iter().filter(|op| matches!(op.kind, OpKind::Declare)) {
            self.vars.remove(&op.places[0].root);
        }
        Ok(())
    }

    fn op(&mut self, op: &Op) -> Result<(), String> {
        let vars = &self.function.vars;
        require(op.identity.0.is_none_or(|id| self.ids.insert(id)), op, "has the id of another operation")?;
        match op.kind {
            OpKind::Declare => _ = self.vars.insert(op.places[0].root),
            OpKind::If => {
                let agree = op.regions.iter().all(|region| region.yields.len() == op.results.len());
                require(agree, op, "yields another number of values than it has results")?;
            }
            OpKind::Loop(_) => {
                let counts = [op.regions[0].params.len(), op.regions[0].yields.len(), op.results.len()];
                require(counts == [op.inits().len() + 1; 3], op, "carries unequal numbers of values")?;
            }
            OpKind::Block(_) | OpKind::Exit(_) | OpKind::Anchor(_) | OpKind::Derive(_) => {
                require(false, op, "is left")?
            }
            OpKind::Take
            | OpKind::Clear
            | OpKind::Accumulate
            | OpKind::AccumulateScaled
            | OpKind::Rescale => {
                require(vars[op.places[0].root].shadow, op, "is applied to a primal")?;
            }
            _ => {}
        }
        let in_scope = op.operands().all(|value| self.values.contains(&value));
        require(in_scope, op, "uses a value that is out of scope")?;
        for Place { root, .. } in &op.places {
            let fault = format!("uses `{}`, which is out of scope", vars[*root].name);
            require(!self.function.is_local(*root) || self.vars.contains(root), op, &fault)?;
        }
        op.regions.iter().try_for_each(|region| self.region(region))
    }
}
