//! Sequences of rows, such as a `Vec<Vec<f64>>`, of which each iteration reads its own.
//!
//! Packs run only if those rows are all there and of one length. A loop along a row then has the same trip
//! count in every lane, and the rows can be transposed like those of a flat matrix.

use super::{Planner, Way};
use crate::analysis::Polynomial;
use crate::ir::{Binary, Op, OpKind, Place, Query, Read, Step};
use crate::schedule::kind_of;

pub struct Table {
    pub sequence: Place,
    /// The row of the first iteration.
    pub start: Polynomial,
}

impl Planner<'_> {
    /// The way for an operation that measures a lane's row, or reads the same column of each.
    pub(super) fn table_way(&mut self, op: &Op) -> Option<Way> {
        let function = self.facts.function;
        let place = op.places.first()?;
        let (row, column) = match kind_of(op) {
            OpKind::Query(Query::Len | Query::InBounds) => (place.clone(), None),
            OpKind::Load(Read::Move | Read::Coerce) => {
                place.float_at(function).map(|(row, at)| (row, Some(at)))?
            }
            _ => return None,
        };
        let (&Step::Index(index, ty), path) = row.path.split_last()? else { return None };
        let sequence = Place { root: row.root, path: path.to_vec(), ty };
        let start = self.polynomial(index).apply(Binary::Sub, &Polynomial::of(self.counter))?;
        let is_table = self.facts.is_element(self.plan.element, self.item_of_run(self.item_of_run(ty)?)?)
            && column.is_none_or(|column| self.form(column).is_none())
            && self.is_invariant(&start)
            && self.is_at_hand(&sequence)
            && !function.vars[row.root].shadow
            && !self.body.any(&mut |op| op.written(function).any(|written| written.root == row.root));
        if !is_table {
            return None;
        }
        let tables = &mut self.plan.tables;
        let known = tables.iter().position(|table| table.sequence.is_same(&sequence) && table.start == start);
        let table = known.unwrap_or_else(|| {
            tables.push(Table { sequence, start });
            tables.len() - 1
        });
        Some(column.map_or(Way::Width(table), |column| Way::Column { table, column }))
    }
}
