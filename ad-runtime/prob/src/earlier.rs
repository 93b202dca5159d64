//! The run that an update starts from. Its calls are opened only when they are needed, so one that stays the same
//! costs nothing for its size.

use super::address::{Address, Key};
use super::model::sampled;
use super::trace::{Choice, Role, Trace};
use super::tree::TreeTrace;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What is kept is taken out, so what is left in the end is discarded.
#[derive(Default)]
pub(super) struct Earlier<'a> {
    /// What was sampled in the calls that are open, by full address.
    pub choices: BTreeMap<Address, Choice>,
    unopened: BTreeMap<Address, &'a Arc<TreeTrace>>,
}

impl<'a> Earlier<'a> {
    pub fn of(trace: &'a dyn Trace) -> Self {
        let mut earlier = Self::default();
        match trace.__as_tree() {
            Some(tree) => earlier.open(&Address::default(), tree),
            None => earlier.choices = sampled(trace),
        }
        earlier
    }

    fn open(&mut self, prefix: &Address, call: &'a TreeTrace) {
        let full = |own: &Address| Address([&prefix.0[..], &own.0].concat());
        for (own, choice) in call.choices.iter().filter(|(_, choice)| choice.role == Role::Sampled) {
            self.choices.insert(full(own), choice.clone());
        }
        self.unopened.extend(call.calls.iter().map(|(own, call)| (full(own), call)));
    }

    /// Opens each call whose address is `keys` or a start of it.
    pub fn open_down_to(&mut self, keys: &[Key<'static>]) {
        for len in 0..=keys.len() {
            while let Some((prefix, call)) = self.unopened.remove_entry(&keys[..len]) {
                self.open(&prefix, call);
            }
        }
    }

    pub fn has_calls(&self) -> bool {
        !self.unopened.is_empty()
    }

    /// The call at `address`, unless it has been opened.
    pub fn call(&mut self, address: &Address) -> Option<&'a Arc<TreeTrace>> {
        self.open_down_to(address.0.split_last()?.1);
        self.unopened.get(address).copied()
    }

    pub fn keep_call(&mut self, address: &Address) {
        self.unopened.remove(address);
    }

    /// Every choice that has not been kept.
    pub fn remainder(&mut self) -> &mut BTreeMap<Address, Choice> {
        while let Some((prefix, call)) = self.unopened.pop_first() {
            self.open(&prefix, call);
        }
        &mut self.choices
    }
}
