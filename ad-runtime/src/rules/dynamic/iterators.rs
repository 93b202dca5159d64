//! Boxed iterators that cross a call which cannot be inlined, such as one of an object or of a recursion.
//!
//! A derivative puts the items into a list before it boxes them. The shadow of the box holds that of the list, and each
//! item that is drawn takes its own from the front. A box that plain code has made has an empty shadow, and stays lazy.

use super::exchanges::Exchange;
use crate::buffers::Deque;
use crate::tangent::{AnyShadow, Erased, ObjectTangent, Pointee, Shadow, zero};

impl<T> Pointee for dyn Iterator<Item = T> + '_ {
    type Tangent = ObjectTangent;
    type Boxed = ObjectTangent;
}

pub fn boxed<'a, T: 'a>(items: Vec<T>) -> Box<dyn Iterator<Item = T> + 'a> {
    Box::new(items.into_iter())
}

pub fn lazy<'a, T>(items: impl Iterator<Item = T> + 'a) -> Box<dyn Iterator<Item = T> + 'a> {
    Box::new(items)
}

fn listed<S: Shadow>(shadow: &mut Erased) -> Option<&mut Deque<S>> {
    (shadow as &mut dyn AnyShadow).concrete_mut()
}

/// It only gives items.
impl<T> Exchange for Box<dyn Iterator<Item = T> + '_> {
    type Key = ();
    type Item = T;
    /// Whether it had one.
    type Route = bool;
    type Shadow<S: Shadow> = Erased;

    fn exchange(&mut self, (): (), _: Option<T>) -> (Option<T>, bool) {
        let item = self.next();
        let is_drawn = item.is_some();
        (item, is_drawn)
    }

    fn follow<S: Shadow>(&is_drawn: &bool, shadow: &mut Erased, _: Option<S>) -> Option<S> {
        listed(shadow).filter(|items| is_drawn && !items.is_empty())?.remove(0)
    }

    fn undo<S: Shadow>(&is_drawn: &bool, shadow: &mut Erased, item: Option<S>) -> Option<S> {
        listed(shadow).filter(|_| is_drawn)?.insert(0, item.unwrap_or_else(zero));
        None
    }
}
