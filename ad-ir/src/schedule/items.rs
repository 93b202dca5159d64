//! Groups the sums into the fields of one item of a shadow, so that the item is found once.

use super::Usage;
use crate::ir::{Function, Op, OpKind, Place, Step};

/// Operations that are printed together.
pub struct Group<'a> {
    /// What they all add to a part of. Without it there is one operation, of any kind.
    pub item: Option<Place>,
    pub ops: Vec<&'a Op>,
}

/// `ops` in their order, but that sums of derivatives may pass each other.
pub fn by_item<'a>(function: &Function, usage: &Usage, ops: &[&'a Op]) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    for &op in ops {
        let item = item_of(function, usage, op);
        let mut sums =
            groups.iter_mut().rev().take_while(|group| matches!(group.ops[0].kind, OpKind::Accumulate));
        let is_same =
            |known: &Option<Place>| known.as_ref().zip(item.as_ref()).is_some_and(|(a, b)| a.is_same(b));
        match sums.find(|group| is_same(&group.item)) {
            Some(group) => group.ops.push(op),
            None => groups.push(Group { item, ops: vec![op] }),
        }
    }
    for group in groups.iter_mut().filter(|group| group.ops.len() == 1) {
        group.item = None;
    }
    groups
}

/// The place of a sum, up to its last index that is not written out.
fn item_of(function: &Function, usage: &Usage, op: &Op) -> Option<Place> {
    let is_sum = matches!(op.kind, OpKind::Accumulate) && function.is_scalar(op.args[0]);
    let place = op.places.first().filter(|_| is_sum)?;
    let is_variable = |step: &Step| step.values().any(|value| !usage.constants.contains_key(&value));
    let last = place.path.iter().rposition(is_variable)?;
    let is_item = matches!(place.path[last], Step::Index(..)) && last + 1 < place.path.len();
    is_item.then(|| Place { path: place.path[..=last].to_vec(), ..*place })
}
