//! Scalar operations, for each lane in turn.

use super::PackPrinter;
use crate::emit::code;
use crate::ir::{Mutability, Op, Place, Value};
use crate::schedule::packs::{Arithmetic, WIDTH};
use crate::schedule::{Group, LaneForm, by_item};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use std::collections::BTreeSet;

/// What lets scalar code name values that differ between lanes.
#[derive(Default)]
struct Unpacked {
    /// Puts each vector in an array, once for all lanes.
    before: TokenStream,
    /// Gives each name one lane's value.
    inside: TokenStream,
}

impl PackPrinter<'_, '_> {
    fn slot(&self, lane: &Ident) -> TokenStream {
        code!(self, [#lane / #WIDTH][#lane % #WIDTH])
    }

    /// For `others` and the operands of `ops`, but for what those make themselves.
    fn unpack(&mut self, ops: &[&Op], others: &[Value], lane: &Ident) -> Unpacked {
        let mut operands = BTreeSet::from_iter(others.iter().copied());
        for op in ops {
            operands.extend(op.operands());
            op.regions.iter().for_each(|arm| arm.each_use(&mut |value| _ = operands.insert(value)));
        }
        for op in ops {
            op.walk(&mut |op| operands.retain(|operand| !op.results.contains(operand)));
        }
        let slot = self.slot(lane);
        let mut unpacked = Unpacked::default();
        for operand in operands {
            let Some(form) = self.form(operand) else { continue };
            let name = self.scalar.name(operand);
            if form == LaneForm::Floats {
                unpacked.before.extend(code!(self, let #name = #name.each();));
            }
            let own = match form {
                LaneForm::Each | LaneForm::Floats => code!(self, #name #slot),
                _ => code!(self, #name.lane(#lane)),
            };
            let own = self.scalar.float_as(operand, own);
            unpacked.inside.extend(code!(self, let #name = #own;));
        }
        unpacked
    }

    /// `result` in its form, from an array.
    fn packed(&self, result: Value, each: TokenStream) -> TokenStream {
        let live = &self.vars.live;
        match self.form(result) {
            Some(LaneForm::Floats) => code!(self, #live.floats(#each)),
            Some(LaneForm::Flags) => code!(self, #live.flags(#each)),
            _ => each,
        }
    }

    /// The scalar operation, for all lanes or for the live ones.
    pub(super) fn by_lane(&mut self, op: &Op, which: Arithmetic) -> TokenStream {
        let live = &self.vars.live;
        let lane = self.scalar.fresh("lane");
        let Unpacked { before, inside } = self.unpack(&[op], &[], &lane);
        let result = op.results.first().copied().filter(|&result| self.plan.forms.varies(result));
        result.into_iter().for_each(|result| self.scalar.names.need(result));
        let scalar = self.scalar_op(op);
        let width = self.plan.lanes();
        let lanes = match which {
            Arithmetic::AllLanes => code!(self, 0..#width),
            _ => code!(self, #live.lanes()),
        };
        let Some(result) = result else {
            return code!(self, { #before for #lane in #lanes { #inside #scalar } });
        };
        let each = self.scalar.fresh("each");
        let slot = self.slot(&lane);
        let name = self.scalar.name(result);
        let own = self.scalar.plain_float(result);
        let ty = self.type_of_each(result);
        let whole = self.packed(result, quote!(#each));
        code!(self, let #name = {
            #before
            let mut #each: #ty = #live.unset();
            for #lane in #lanes { #inside #scalar #each #slot = #own; }
            #whole
        };)
    }

    /// A check, for the first and the last live lane.
    pub(super) fn at_ends(&mut self, op: &Op) -> TokenStream {
        let live = &self.vars.live;
        let lane = self.scalar.fresh("lane");
        let Unpacked { inside, .. } = self.unpack(&[op], &[], &lane);
        let check = self.scalar_op(op);
        code!(self, #live.at_ends(#[inline(always)] |#lane| { #inside #check });)
    }

    /// The scalar operation in every lane, unrolled. A live lane stands in for each of the others, unless it has
    /// done so in the operands already.
    pub(super) fn gather(&mut self, op: &Op) -> TokenStream {
        let lane = self.scalar.fresh("lane");
        let Unpacked { before, inside } = self.unpack(&[op], &[], &lane);
        let result = op.results[0];
        self.scalar.names.need(result);
        let scalar = self.scalar_op(op);
        let name = self.scalar.name(result);
        let own = self.scalar.plain_float(result);
        let lanes = self.gathering_lanes(op);
        // Two gathers under one mask have the same stand-in.
        self.gathered.insert(result);
        let each = code!(self, #lanes.gather(#[inline(always)] |#lane| { #inside #scalar #own }));
        let whole = self.packed(result, each);
        code!(self, let #name = { #before #whole };)
    }

    fn gathering_lanes(&self, op: &Op) -> TokenStream {
        let live = &self.vars.live;
        let is_safe =
            op.operands().all(|operand| self.form(operand).is_none() || self.gathered.contains(&operand));
        if is_safe { code!(self, #live.everywhere()) } else { quote!(#live) }
    }

    /// A read of a part of each lane's item, which the first `depth` steps of its place lead to.
    pub(super) fn read_in_items(&mut self, op: &Op, depth: usize) -> TokenStream {
        let place = &op.places[0];
        let (path, rest) = place.path.split_at(depth);
        let (found, items) = self.find_items(op, Place { path: path.to_vec(), ..*place });
        let live = &self.vars.live;
        let lane = self.scalar.fresh("lane");
        let slot = self.slot(&lane);
        let rt = self.scalar.rt();
        let root = &self.scalar.function.vars[place.root];
        let read = if root.shadow {
            let item = code!(self, ::core::option::Option::Some(#items #slot));
            let part = self.scalar.shadow_steps(item, rest, Mutability::Shared, root.is_wide);
            code!(self, #rt::read(#part))
        } else {
            let part = self.scalar.steps(
                code!(self, (*#items #slot)),
                place.root,
                &place.path,
                depth,
                Mutability::Shared,
            );
            code!(self, #rt::scalar(&#part))
        };
        let result = op.results[0];
        self.scalar.names.need(result);
        self.gathered.insert(result);
        let read = self.scalar.define(result, read);
        let name = self.scalar.name(result);
        let own = self.scalar.plain_float(result);
        let whole = self
            .packed(result, code!(self, #live.everywhere().gather(#[inline(always)] |#lane| { #read #own })));
        code!(self, #found let #name = #whole;)
    }

    /// The name of an array with a reference to each lane's `item`, and the statements that make it if it is new.
    fn find_items(&mut self, op: &Op, item: Place) -> (TokenStream, Ident) {
        if let Some((_, name)) = self.items.iter().find(|(known, _)| known.is_same(&item)) {
            return (TokenStream::new(), name.clone());
        }
        let [items, lane, zero] = ["items", "lane", "zero"].map(|stem| self.scalar.fresh(stem));
        let Unpacked { inside, .. } = self.unpack(&[op], &[], &lane);
        let lanes = self.gathering_lanes(op);
        let rt = self.scalar.rt();
        // With an item of zeros for those that a shadow lacks, no read of a part has to ask. If LLVM
        // saw the zeros, it would branch for each again.
        let (before, found) = if self.scalar.function.vars[item.root].shadow {
            let shadow = self.scalar.shadow(&item);
            (
                code!(self, let #zero = #rt::zero(); let #zero = ::core::hint::black_box(&#zero);),
                code!(self, #shadow.unwrap_or(#zero)),
            )
        } else {
            let primal = self.scalar.place(&item, Mutability::Shared);
            (TokenStream::new(), code!(self, &#primal))
        };
        self.items.push((item, items.clone()));
        (
            code!(self, #before let #items = #lanes.gather(#[inline(always)] |#lane| { #inside #found });),
            items,
        )
    }

    /// All of `ops` for one live lane, and then for the next.
    pub(super) fn section(&mut self, ops: &[&Op], handed_on: &[(Value, Value)]) -> TokenStream {
        let live = &self.vars.live;
        let lane = self.scalar.fresh("lane");
        let (carried, next): (Vec<_>, Vec<_>) = handed_on.iter().copied().unzip();
        let Unpacked { before, mut inside } = self.unpack(ops, &next, &lane);
        for Group { item, ops } in by_item(self.scalar.function, self.scalar.usage(), ops) {
            self.scalar.at(ops[0].span);
            inside.extend(match item {
                Some(item) => self.scalar.add_to_item(&item, &ops),
                None => self.scalar_op(ops[0]),
            });
        }
        if !carried.is_empty() {
            let carried = self.scalar.names_of(&carried);
            let next = self.scalar.values(&next);
            inside.extend(code!(self, (#(#carried),*) = (#(#next),*);));
        }
        let mut lanes = code!(self, #live.lanes());
        if self.is_reversed {
            lanes = code!(self, ::core::iter::Iterator::rev(#lanes));
        }
        code!(self, { #before for #lane in #lanes { #inside } })
    }
}
