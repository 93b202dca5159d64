//! Taint: whether a differentiated value may have reached something by now.
//!
//! A loop is lowered again whenever it taints a variable from before it, such as its own sum. In a nest with
//! a sum at each level that would double the work for each level. So a deep loop remembers what it tainted,
//! and taints that in advance when the loop around it is lowered again. Too much taint is never wrong.

use super::history::{History, Site};
use super::val::Val;
use super::{Flow, Lowerer};
use crate::Cause;
use crate::ir::{Function, Place, Var};
use crate::syntax::NodeId;
use std::collections::{HashMap, HashSet};
use syn::Expr;

/// A loop inside fewer loops than this remembers nothing.
const SHALLOWEST_REMEMBERING: usize = 3;

/// A loop, by how many are around it and by its node.
type LoopSite = (usize, Option<NodeId>);

/// What is known of taint beyond the flag of each variable and value.
#[derive(Default)]
pub(super) struct Taint {
    /// Outermost first.
    loops: Vec<OpenLoop>,
    /// The variables that have been tainted, in order.
    tainted: Vec<Var>,
    /// What each loop has tainted of the variables from before it.
    remembered: HashMap<LoopSite, HashSet<Site>>,
}

struct OpenLoop {
    site: LoopSite,
    /// How many variables there were when it began, and how many had been tainted.
    variables: usize,
    tainted: usize,
}

impl Taint {
    fn mark(&mut self, function: &mut Function, history: &mut History, var: Var) {
        if !std::mem::replace(&mut function.vars[var].tainted, true) {
            history.note_change(history.birth(var).time);
            self.tainted.push(var);
        }
    }

    /// Begins a loop, and gives the variables that it tainted when it was last lowered.
    fn enter_loop(&mut self, function: &Function, history: &History, node: Option<NodeId>) -> Vec<Var> {
        let site = (self.loops.len(), node);
        self.loops.push(OpenLoop { site, variables: function.vars.len(), tainted: self.tainted.len() });
        let in_loops = function.vars.len() - self.loops[0].variables;
        let latest = |wanted: &Site| {
            let mut vars = function.vars.iter().rev().take(in_loops).map(|(var, _)| var);
            vars.find(|&var| history.birth(var).site == *wanted)
        };
        self.remembered.get(&site).into_iter().flatten().filter_map(latest).collect()
    }

    fn leave_loop(&mut self, history: &History) {
        let Some(left) = self.loops.pop().filter(|_| self.loops.len() >= SHALLOWEST_REMEMBERING) else {
            return;
        };
        let is_older = |var: &&Var| (var.into_raw().into_u32() as usize) < left.variables;
        let older = self.tainted[left.tainted..].iter().filter(is_older);
        self.remembered
            .entry(left.site)
            .or_default()
            .extend(older.map(|&var| history.birth(var).site.clone()));
    }
}

impl Lowerer<'_> {
    /// Lowers `body` again until nothing from before it changes, since it may run many times.
    pub(super) fn settle<T>(&mut self, body: impl FnMut(&mut Self) -> Flow<T>) -> Flow<T> {
        for var in self.taint.enter_loop(&self.b.function, &self.history, self.enclosing.node) {
            if self.can_taint(var) {
                self.taint.mark(&mut self.b.function, &mut self.history, var);
            }
        }
        let result = self.until_unchanged(body);
        self.taint.leave_loop(&self.history);
        result
    }

    fn until_unchanged<T>(&mut self, mut body: impl FnMut(&mut Self) -> Flow<T>) -> Flow<T> {
        let mark = self.b.mark();
        let start = self.history.now();
        // The loops around this one have to hear of these too.
        let mut changes = Vec::from_iter(self.history.take_oldest_change());
        loop {
            let result = body(self)?;
            let oldest = self.history.take_oldest_change();
            changes.extend(oldest);
            if oldest.is_none_or(|born| born > start) {
                changes.into_iter().for_each(|born| self.history.note_change(born));
                return Ok(result);
            }
            self.b.rewind(mark);
        }
    }

    pub(super) fn is_tainted(&self, val: &Val) -> bool {
        let function = &self.b.function;
        match val {
            Val::Ssa(value) => {
                function.values[*value].tainted && function.types.may_hold_floats(self.ty(*value))
            }
            Val::Place(place) => {
                function.vars[place.root].tainted && function.types.may_hold_floats(place.ty)
            }
            Val::Cell(cell) => self.is_cell_tainted(*cell),
            Val::Either(_, both) => both.iter().any(|val| self.is_tainted(val)),
            Val::Ref(inner, _) => self.is_tainted(inner),
            Val::Tuple(parts) => parts.iter().any(|val| self.is_tainted(val)),
            Val::Variant(variant) => variant.payloads.iter().flatten().any(|val| self.is_tainted(val)),
            Val::Range(range) => range.start.iter().chain(&range.end).any(|val| self.is_tainted(val)),
            Val::Closure(closure) => {
                !self.is_constant_in(&Expr::Closure(closure.syntax.clone()), &closure.env)
            }
            // Opaque code cannot be given a view, since none exists at run time.
            Val::View(_) | Val::Lanes(_) | Val::Iter(_) | Val::Callback(_) | Val::Body(_) => true,
            Val::Bundle(_) | Val::Virtual(_) => true,
            Val::Function(_) | Val::Flag(_) | Val::Target(_) => false,
        }
    }

    /// Whether derivatives can be kept for what is written to `var`.
    pub(super) fn can_taint(&self, var: Var) -> bool {
        let data = &self.b.function.vars[var];
        data.tainted || self.b.function.is_local(var)
    }

    /// Records that a differentiated value is written to `place`.
    pub(super) fn taint(&mut self, place: &Place) -> Flow<()> {
        if !self.types().may_hold_floats(place.ty) {
            return Ok(());
        }
        if !self.can_taint(place.root) {
            let root = &self.b.function.vars[place.root];
            let kind = self.kind(root.ty);
            if let Some((ty, name)) = self.source.own_type(&kind).zip(self.source.underived(&kind)) {
                return self.refuse_for(Cause::Underived(ty), super::underived::advice(name));
            }
            let name = &root.name;
            return self.refuse(format!(
                "a differentiated value is written to `{name}`, which carries no derivative; list it in \
                 `#[autodiff(wrt(..))]` if it is a parameter, or store `stop_gradient(..)`"
            ));
        }
        self.taint.mark(&mut self.b.function, &mut self.history, place.root);
        Ok(())
    }
}
