//! Taint: whether a differentiated value may have reached something by now.
//!
//! A loop is lowered again whenever it taints a variable from before it, such as its own sum. In a nest with a
//! sum at each level that would double the work for each level. So a deep loop remembers what it tainted, and
//! taints that in advance when the loop around it is lowered again. Too much taint is never wrong.

use super::*;

/// A loop inside fewer loops than this remembers nothing.
const SHALLOWEST_REMEMBERING: usize = 3;

/// A variable's name and place in the source, which stay the same when it is lowered again.
type Site = (Rc<str>, String);

#[derive(Default)]
pub(super) struct Settling {
    /// How many variables there were when each open loop began.
    open: Vec<usize>,
    /// The variables that have been tainted, in order.
    tainted: Vec<Var>,
    /// What each loop, by its depth and place in the source, has tainted of the variables from before it.
    remembered: HashMap<(usize, String), HashSet<Site>>,
}

impl Lowerer<'_> {
    /// Lowers `body` again until nothing from before it changes, since it may run many times.
    pub(super) fn settle<T>(&mut self, body: impl FnMut(&mut Self) -> Flow<T>) -> Flow<T> {
        let depth = self.settling.open.len();
        let key = (depth >= SHALLOWEST_REMEMBERING).then(|| (depth, format!("{:?}", self.b.span)));
        let (before, tainted) = (self.b.function.vars.len(), self.settling.tainted.len());
        key.iter().for_each(|key| self.taint_as_before(key));
        self.settling.open.push(before);
        let result = self.until_unchanged(body);
        self.settling.open.pop();
        if let Some(key) = key {
            let older = self.settling.tainted[tainted..]
                .iter()
                .filter(|var| (var.into_raw().into_u32() as usize) < before);
            let sites: Vec<_> = older.map(|&var| site(&self.b.function.vars[var])).collect();
            self.settling.remembered.entry(key).or_default().extend(sites);
        }
        result
    }

    fn taint_as_before(&mut self, key: &(usize, String)) {
        let vars = &self.b.function.vars;
        let latest = |wanted: &Site| {
            let mut inside = vars.iter().rev().take(vars.len() - self.settling.open[0]);
            inside.find(|(_, data)| data.name == wanted.0 && site(data) == *wanted).map(|(var, _)| var)
        };
        let found = self.settling.remembered.get(key).into_iter().flatten().filter_map(latest);
        let found: Vec<_> = found.filter(|&var| self.can_taint(var)).collect();
        found.into_iter().for_each(|var| self.mark_tainted(var));
    }

    fn until_unchanged<T>(&mut self, mut body: impl FnMut(&mut Self) -> Flow<T>) -> Flow<T> {
        let (mark, start) = (self.b.mark(), self.clock);
        let mut oldest = self.oldest_change;
        loop {
            self.oldest_change = usize::MAX;
            let result = body(self)?;
            oldest = oldest.min(self.oldest_change);
            if self.oldest_change > start {
                self.oldest_change = oldest;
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
            let name = &self.b.function.vars[place.root].name;
            return self.refuse(format!(
                "a differentiated value is written to `{name}`, which carries no derivative; list it in \
                 `#[autodiff(wrt(..))]` if it is a parameter, or store `stop_gradient(..)`"
            ));
        }
        self.mark_tainted(place.root);
        Ok(())
    }

    fn mark_tainted(&mut self, var: Var) {
        if !std::mem::replace(&mut self.b.function.vars[var].tainted, true) {
            self.oldest_change = self.oldest_change.min(self.births[&var].time);
            self.settling.tainted.push(var);
        }
    }
}

fn site(data: &VarData) -> Site {
    (data.name.clone(), format!("{:?}", data.span))
}
