//! Sequences of rows, such as a `Vec<Vec<f64>>`, of which each iteration reads its own.
//!
//! Packs run only if those rows are all there and of one length. A loop along a row then has the same trip
//! count in every lane, and the rows can be transposed like those of a flat matrix.

use super::*;

pub struct Table {
    pub sequence: Place,
    /// The row of the first iteration.
    pub start: Polynomial,
}

impl Plan {
    /// The way for an operation that measures a lane's row, or reads the same column of each.
    pub(super) fn table_way(&mut self, facts: &Facts, body: &Region, op: &Op) -> Option<Way> {
        let (function, place) = (facts.function, op.places.first()?);
        let (row, column) = match kind_of(op) {
            OpKind::Query(Query::Len | Query::InBounds) => (place.clone(), None),
            OpKind::Load(Read::Move | Read::Coerce) => {
                place.float_at(function).map(|(row, at)| (row, Some(at)))?
            }
            _ => return None,
        };
        let (&Step::Index(index, ty), path) = row.path.split_last()? else { return None };
        let sequence = Place { root: row.root, path: path.to_vec(), ty };
        let item = |ty| match function.types.kind(ty) {
            Kind::Sequence(Container::Vec | Container::Array | Container::Slice, item) => Some(*item),
            _ => None,
        };
        let start = self.polynomial(facts, index).apply(Binary::Sub, &Polynomial::of(body.params[0]))?;
        let is_table = function.types.is_f64(item(item(ty)?)?)
            && column.is_none_or(|column| self.form(column).is_none())
            && self.is_invariant(&start)
            && self.is_at_hand(function, &sequence)
            && !function.vars[row.root].shadow
            && !body.any(&mut |op| op.written(function).any(|written| written.root == row.root));
        is_table.then_some(())?;
        let known =
            self.tables.iter().position(|table| table.sequence.is_same(&sequence) && table.start == start);
        let table = known.unwrap_or_else(|| {
            self.tables.push(Table { sequence, start });
            self.tables.len() - 1
        });
        Some(column.map_or(Way::Width(table), |column| Way::Column { table, column }))
    }
}
