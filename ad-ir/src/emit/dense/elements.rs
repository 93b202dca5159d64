//! The places in an array's [elements](Step::Elements), and the lengths of its axes.

use crate::emit::{Emitter, code};
use crate::hash::HashSet;
use crate::ir::{Axes, Mutability, Op, OpKind, Place, Step, Storage};
use proc_macro2::{Ident, TokenStream};

impl Emitter<'_> {
    pub(in crate::emit) fn axis(&self, array: &TokenStream, axes: Axes, at: usize) -> TokenStream {
        let rt = self.rt();
        match axes {
            Axes::Array(rank) => code!(self, (*#rt::dense::axis(#array.shape(), #at, #rank))),
            Axes::Matrix | Axes::Any => {
                let at = syn::Index::from(at);
                code!(self, (*#rt::dense::extent(#array.shape().#at)))
            }
        }
    }

    /// An `Option` of the elements as a slice.
    fn run_of(&self, array: &TokenStream, axes: Axes, access: Mutability) -> TokenStream {
        let rt = self.rt();
        match (axes, access) {
            (Axes::Array(_), Mutability::Shared) => code!(self, #array.as_slice()),
            (Axes::Array(_), Mutability::Unique) => code!(self, #array.as_slice_mut()),
            (_, Mutability::Shared) => code!(self, #rt::key_of(&#array).__run(&#array)),
            (_, Mutability::Unique) => code!(self, #rt::key_of(&#array).__run_mut(&mut #array)),
        }
    }

    /// Where `path` leads in the elements of `array`. An element is found whatever the layout is. Only lanes
    /// ask for a range, and find it empty if it is no slice.
    pub(in crate::emit) fn in_elements(
        &mut self,
        array: &TokenStream,
        axes: Axes,
        path: &[Step],
        access: Mutability,
    ) -> TokenStream {
        let rt = self.rt();
        let suffix = if access == Mutability::Unique { "_mut" } else { "" };
        let [part, nth] = ["part", "nth"].map(|name| Ident::new(&format!("{name}{suffix}"), self.span()));
        let run = self.run_of(array, axes, access);
        let Some((&Step::Index(index, _), ranges)) = path.split_last() else {
            let run = path.iter().fold(code!(self, #run.unwrap_or_default()), |run, range| {
                let range = self.values(&Vec::from_iter(range.values()));
                code!(self, #rt::dense::#part(#run, #(#range),*))
            });
            return code!(self, (*#run));
        };
        let position = ranges.iter().rev().fold(self.value(index), |position, range| {
            let range = self.values(&Vec::from_iter(range.values()));
            code!(self, #rt::dense::within(#(#range,)* #position))
        });
        let at = self.fresh("at");
        let scattered = match (axes, access) {
            (Axes::Array(1), _) => return code!(self, #array[#position]),
            (Axes::Array(2), _) => {
                let element = self.borrow(code!(self, #array[#at]), access);
                code!(self, { let #at = #rt::dense::row_and_column(#array.shape(), #at); #element })
            }
            (Axes::Matrix, _) => self.borrow(code!(self, #array[#at]), access),
            (_, Mutability::Shared) => return code!(self, (*#rt::Sequence::#nth(&#array, #position))),
            (_, Mutability::Unique) => {
                return code!(self, (*#rt::SequenceMut::#nth(&mut #array, #position)));
            }
        };
        let in_run = self.borrow(code!(self, it[#at]), access);
        code!(self, (*{
            let #at = #position;
            match #run { ::core::option::Option::Some(it) => #in_run, _ => #scattered }
        }))
    }

    /// The conditions that the elements of each array in the loop `op` are a slice.
    pub(in crate::emit) fn arrays_are_runs(&mut self, op: &Op) -> Vec<TokenStream> {
        let body = &op.regions[0];
        let mut arrays: Vec<(Place, Axes)> = Vec::new();
        let mut declared = HashSet::default();
        body.walk(&mut |op| {
            if let OpKind::Declare = op.kind {
                declared.insert(op.places[0].root);
            }
            let primals = op.places.iter().filter(|place| !self.function.vars[place.root].shadow);
            for (array, axes) in primals.filter_map(array_of) {
                if !arrays.iter().any(|(known, _)| known.is_same(&array)) {
                    arrays.push((array, axes));
                }
            }
        });
        let inner = body.definitions();
        let mut conditions = Vec::new();
        for (array, axes) in arrays {
            // Naming it before the loop must not panic where the loop would not.
            let is_always_reached = || {
                let mut places = body.ops.iter().flat_map(|op| &op.places);
                places.any(|place| array_of(place).is_some_and(|(other, _)| other.is_same(&array)))
            };
            let is_safe = !matches!(self.function.vars[array.root].storage, Storage::Deferred)
                && array.path.iter().all(|step| matches!(step, Step::Field(_) | Step::Deref));
            let is_fixed = !declared.contains(&array.root) && array.values().all(|it| !inner.contains(&it));
            if !is_fixed || !is_safe && !is_always_reached() {
                return vec![code!(self, false)];
            }
            let place = self.place(&array, Mutability::Shared);
            let run = self.run_of(&place, axes, Mutability::Shared);
            let name = self.var_name(array.root);
            conditions.push(match self.is_optional(array.root) {
                true => code!(self, #name.is_some_and(|#name| #run.is_some())),
                false => code!(self, #run.is_some()),
            });
        }
        conditions
    }
}

/// The array whose elements `place` is among.
fn array_of(place: &Place) -> Option<(Place, Axes)> {
    place.path.iter().enumerate().find_map(|(at, step)| match *step {
        Step::Elements(axes) => Some((Place { path: place.path[..at].to_vec(), ..*place }, axes)),
        _ => None,
    })
}
