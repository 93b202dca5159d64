//! Trait objects, stored closures, maps and heaps. Most functions have none, and then nothing here runs.

mod calls;
mod captures;
mod coercion;
mod entries;
mod heaps;
mod iterators;
mod lodging;
mod maps;
mod objects;
mod stored;
mod types;

pub(super) use calls::FORWARDED;
pub(crate) use stored::set_closures_apart;

use super::guess::Receiver;
use super::method::MethodName;
use super::val::Val;
use super::{Flow, Lowerer};
use crate::Source;
use crate::ir::{Place, Var};
use crate::syntax::{NodeId, holds_closures, mentions};
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use syn::Type;

#[derive(Default)]
pub(super) struct Dynamics {
    /// Whether the crate, or else the function, mentions such a type.
    has_objects: bool,
    has_maps: bool,
    has_heaps: bool,
    /// The types that the code around these expressions coerces them to.
    expected: HashMap<NodeId, Rc<Type>>,
    /// What the code around these calls of `collect` and `into` asks them to make.
    collected: HashMap<NodeId, Rc<Type>>,
    /// The expressions whose values are stored or chosen, in case they are closures.
    stored: HashSet<NodeId>,
    /// The variables that have been borrowed as a `&mut dyn Trait`, which lowering follows to their own types.
    disguised: HashSet<Var>,
    /// Those with a map in them that a search or an iterator may still borrow.
    searched: HashSet<Var>,
    /// The boxed iterators and closures that end with the open statements.
    boxes: Vec<Place>,
    /// How many stored closures are around the code that is being lowered.
    depth: usize,
}

impl Dynamics {
    pub fn of(source: &Source) -> Self {
        let words = source.sight.map(crate::resolve::Sight::words);
        let types =
            source.signature.parameters.iter().map(|it| &it.referent).chain([&source.signature.result]);
        let has = |names: &[&str]| {
            let is_one = |word: &syn::Ident| names.iter().any(|name| word == name);
            mentions(source.body, is_one) || types.clone().any(|ty| mentions(ty, is_one))
        };
        Self {
            has_objects: words.map_or_else(|| has(&["dyn", "fn"]), |it| it.has_objects() || it.has_closures),
            has_maps: words.map_or_else(|| has(&["HashMap", "BTreeMap"]), |it| it.has_maps),
            has_heaps: words.map_or_else(|| has(&["BinaryHeap"]), |it| it.has_heaps),
            ..Self::default()
        }
    }

    fn has_any(&self) -> bool {
        self.has_objects || self.has_maps || self.has_heaps
    }

    pub fn has_maps(&self) -> bool {
        self.has_maps
    }
}

/// Whether constant closures get their derivatives from the start, since some other function may call them.
pub(super) fn stores_closures(source: &Source) -> bool {
    holds_closures(&source.signature.result) || source.sight.is_some_and(|sight| sight.keeps_closures())
}

impl Lowerer<'_> {
    /// A method of an object, a map, one of its entries, or a heap.
    pub(super) fn dynamic_method(
        &mut self,
        method: MethodName,
        receiver: Receiver,
        args: &[Val],
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        if self.dynamics.has_maps
            && let Some(val) = self.map_method(method, receiver, args, written)?
        {
            return Ok(Some(val));
        }
        if self.dynamics.has_heaps
            && let Some(val) = self.heap_method(method, receiver, args)?
        {
            return Ok(Some(val));
        }
        self.object_method(method, receiver, args)
    }

    /// A function that makes a map or a heap of differentiated items, or boxes a closure.
    pub(super) fn dynamic_function(
        &mut self,
        path: &syn::ExprPath,
        args: &[Val],
        written: Option<&Type>,
    ) -> Flow<Option<Val>> {
        match self.boxed_closure(path, args, written)? {
            Some(val) => Ok(Some(val)),
            None if let Some(shared) = self.shared_from_box(path, args) => shared.map(Some),
            None => self.collection_from(path, args, written),
        }
    }
}
