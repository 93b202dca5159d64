//! When each variable was made, and whether one from before a loop has changed since the loop began.

use crate::ir::Var;
use crate::syntax::NodeId;
use std::collections::HashMap;
use std::rc::Rc;

/// Counts the variables, cells and generators that have been made.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(usize);

/// Names something that lowering makes, and stays the same when its node is lowered again.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub node: Option<NodeId>,
    /// Tells apart the things that are made for one node.
    pub role: Rc<str>,
}

#[derive(Clone)]
pub(super) struct Birth {
    pub time: Time,
    /// How many regions were open.
    pub depth: usize,
    pub site: Site,
}

#[derive(Default)]
pub(super) struct History {
    now: Time,
    births: HashMap<Var, Birth>,
    /// The earliest birth among the things that have been tainted or reshaped.
    oldest_change: Option<Time>,
}

impl History {
    pub fn now(&self) -> Time {
        self.now
    }

    pub fn tick(&mut self) -> Time {
        self.now.0 += 1;
        self.now
    }

    pub fn note_birth(&mut self, var: Var, birth: Birth) {
        self.births.insert(var, birth);
    }

    pub fn birth(&self, var: Var) -> &Birth {
        &self.births[&var]
    }

    /// Something that was made at this time has changed.
    pub fn note_change(&mut self, born: Time) {
        self.oldest_change = Some(self.oldest_change.map_or(born, |oldest| oldest.min(born)));
    }

    /// The earliest birth among the things that have changed since this was last asked.
    pub fn take_oldest_change(&mut self) -> Option<Time> {
        self.oldest_change.take()
    }
}
