//! Lists of `&mut`, which exist only while lowering runs.
//!
//! An array or a `vec!` of them is a tuple. One that is collected is a virtual slice: a cell takes each borrow apart
//! into indices, which go into a `Vec` as a row, and puts it together again from there.

use super::val::{CellId, Iter, UNIT, Val};
use super::{Flow, Lowerer, reached};
use crate::ir::{Container, Mutability};
use crate::library::{self, Shelf};
use crate::syntax::{bare, head, plain};
use syn::{Expr, Type};

/// The `Vec` that has the number of each item's row, if `val` is a collected list.
pub(super) fn order_of(val: &Val) -> Option<&Val> {
    if let Val::Virtual(slice) = val { slice.order.as_ref() } else { None }
}

impl Lowerer<'_> {
    pub(super) fn lists_borrows(&self, expr: &Expr) -> bool {
        matches!(plain(expr), Expr::Array(array) if array.elems.iter().any(|it| self.ends_in_borrow_of_floats(it)))
    }

    /// The borrows in `val`, if it is such a list or refers to one.
    pub(super) fn listed_borrows(&mut self, val: &Val) -> Flow<Option<Vec<Val>>> {
        if !matches!(val.behind_references(), Val::Tuple(_) | Val::Cell(_))
            || !self.holds_unique(val.behind_references())
        {
            return Ok(None);
        }
        let Val::Tuple(parts) = self.referent(val.clone())?.0 else { return Ok(None) };
        // The entry of a map is a tuple too.
        if !parts.iter().all(|part| self.holds_unique(part)) {
            return Ok(None);
        }
        parts.into_iter().map(|part| self.read(part)).collect::<Flow<_>>().map(Some)
    }

    /// `items.collect()`, if the items hold a `&mut`.
    pub(super) fn collect_borrows(&mut self, items: &Val, stated: &Type) -> Flow<Option<Val>> {
        let Val::Iter(iter) = items else { return Ok(None) };
        if head(stated).is_none_or(|(name, _)| name != "Vec") || !self.may_give_borrows(iter) {
            return Ok(None);
        }
        let mark = self.b.mark();
        let sample = reached(self.piece_of_library("sample", std::slice::from_ref(items)))?;
        self.b.rewind(mark);
        if !sample.is_some_and(|it| self.holds_unique(&it)) {
            return Ok(None);
        }
        let cursor = Val::Cell(self.variable_cell("borrow", None)).borrowed(Mutability::Unique);
        let [rows, order] = [(); 2].map(|()| self.list_of_indices());
        let order = order?;
        let slice =
            self.piece_of_library("collected_borrows", &[items.clone(), cursor, rows?, order.clone()])?;
        let Val::Virtual(slice) = slice.behind_references() else { return Ok(None) };
        Ok(Some(slice.of_borrows(order)))
    }

    fn list_of_indices(&mut self) -> Flow<Val> {
        let room = Val::Ssa(self.b.usize(0));
        let empty = self.empty(room, Container::Vec)?;
        self.owned(empty, Some(&syn::parse_quote!(Vec<usize>)))
    }

    fn may_give_borrows(&self, iter: &Iter) -> bool {
        iter.recipe().is_some_and(|recipe| {
            recipe.args.iter().any(|arg| self.holds_unique(arg))
                || recipe.sources().any(|it| self.may_give_borrows(it))
        })
    }

    pub(super) fn on_borrow_lists(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        let Some(&Val::Cell(cursor)) = args.first().map(Val::behind_references) else { return Ok(None) };
        match (name, &args[1..]) {
            ("note_borrow", [borrow, rows]) => {
                self.assign_cell(cursor, borrow.clone())?;
                for index in self.indices_in(cursor)? {
                    self.try_library(Shelf::Edit, "push", &[rows.clone(), index])?;
                }
                Ok(Some(UNIT))
            }
            ("noted_borrow", [rows, row]) => {
                let indices = self.indices_in(cursor)?;
                let width = Val::Ssa(self.b.usize(indices.len()));
                for (at, index) in indices.into_iter().enumerate() {
                    let at = Val::Ssa(self.b.usize(at));
                    let noted =
                        self.piece_of_library("in_row", &[rows.clone(), row.clone(), width.clone(), at])?;
                    self.assign(index, noted)?;
                }
                self.read_cell(cursor).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The variables that say where `cursor` points.
    fn indices_in(&mut self, cursor: CellId) -> Flow<Vec<Val>> {
        let places: Vec<_> = self.cells[cursor].vars.iter().map(|&var| self.b.function.place(var)).collect();
        if !places.iter().all(|place| self.b.function.types.is_usize(place.ty)) {
            return self.refuse(
                "the derivative cannot keep these `&mut` in a `Vec`; loop over them, or keep indices",
            );
        }
        Ok(places.into_iter().map(Val::Place).collect())
    }

    /// What a sort of `sequence` compares, and what it rearranges.
    pub(super) fn parts_of_sort(&mut self, sequence: &Val) -> Flow<[Val; 2]> {
        let Some(order) = order_of(sequence) else {
            return Ok(
                [Mutability::Shared, Mutability::Unique].map(|access| sequence.clone().borrowed(access))
            );
        };
        let shared = self.piece_of_library("reborrowed", &[sequence.clone().borrowed(Mutability::Shared)])?;
        Ok([self.temporary(shared)?.borrowed(Mutability::Shared), order.clone()])
    }

    /// A reference to a slice of `borrows`.
    pub(super) fn slice_of_borrows(&mut self, borrows: Vec<Val>) -> Flow<Val> {
        let count = Val::Ssa(self.b.usize(borrows.len()));
        self.piece_of_library("listed_slice", &[Val::Tuple(borrows), count])
    }

    /// `val` as it is `written`, if it is such a list and that is an array, a `Vec` or a reference to a slice.
    pub(super) fn ascribe_to_borrows(&mut self, val: &Val, written: &Type) -> Flow<Option<Val>> {
        let (item, is_slice) = match (bare(written), head(written)) {
            (Type::Reference(to), _) if let Type::Slice(slice) = bare(&to.elem) => (&*slice.elem, true),
            (Type::Array(array), _) => (&*array.elem, false),
            (_, Some((name, items))) if name == "Vec" && items.len() == 1 => (items[0], false),
            _ => return Ok(None),
        };
        let Some(borrows) = self.listed_borrows(val)? else { return Ok(None) };
        let coerced =
            |borrow: Val| self.lent_as_object(&borrow, item)?.map_or_else(|| self.ascribe(borrow, item), Ok);
        let borrows = borrows.into_iter().map(coerced).collect::<Flow<_>>()?;
        if is_slice { self.slice_of_borrows(borrows).map(Some) } else { Ok(Some(Val::Tuple(borrows))) }
    }

    /// `receiver` as a slice, if it is such a list and slices have the method `name`.
    pub(super) fn with_borrows_as_slice(&mut self, receiver: Val, name: &str) -> Flow<Val> {
        let is_of_slices = name == "len" || library::holds(Shelf::View, name.trim_end_matches("_mut"));
        let borrows = if is_of_slices { self.listed_borrows(&receiver)? } else { None };
        borrows.map_or(Ok(receiver), |borrows| self.slice_of_borrows(borrows))
    }
}
