//! Prints an innermost loop in vector lanes, and then again for the iterations that are left over.
//!
//! Each run of memory is sliced once. If one is out of bounds, or overlaps a run that is written, the
//! scalar loop does everything, and panics where the plain function would.

use super::lanes::InLanes;
use super::{Emitter, code};
use crate::ir::{Mutability, Op, OpKind, Prim, Steepness, Storage, TapeOp, Ty, Value};
use crate::schedule::vectors::{Runs, VectorLoop};
use proc_macro2::{Ident, TokenStream};
use quote::quote;

/// A vector loop's plan, and the variables of its body.
struct Sliced<'p> {
    plan: &'p VectorLoop,
    /// For each start of each of the plan's runs.
    runs: Vec<Vec<Ident>>,
    /// The position of the first lane in every run.
    at: Ident,
}

impl Emitter<'_> {
    pub(super) fn vector_loop(&mut self, op: &Op, plan: &VectorLoop) -> InLanes {
        let body = &op.regions[0];
        let carried = &body.params[1..];
        let done = self.fresh("sliced");
        let limit = self.value(op.args[0]);
        let counter = self.name(body.params[0]);
        let (in_lanes, once): (Vec<_>, Vec<_>) = body.ops.iter().partition(|op| plan.is_in_lanes(op));
        let once = once.into_iter().filter(|op| !matches!(op.kind, OpKind::Tape(TapeOp::Spill(_))));
        let first_iteration: TokenStream = once.map(|op| self.op(op)).collect();
        let runs: Vec<_> = plan.runs.iter().map(|runs| self.fresh_names("run", runs.starts.len())).collect();
        let slices: Vec<_> = plan
            .runs
            .iter()
            .zip(&runs)
            .map(|(runs, names)| self.slice(runs, names, &limit, plan.element))
            .collect();
        let conditions = self.conditions_for_lanes(&plan.reread);
        let sums = self.names_of(carried);
        let partials = self.fresh_names("partial", sums.len());
        let sliced = Sliced { plan, runs, at: self.fresh("at") };
        let statements: TokenStream = in_lanes.into_iter().map(|op| self.vector_op(op, &sliced)).collect();
        let next = self.values(&body.yields[1..]);
        let rest = self.fresh("rest");

        let at = &sliced.at;
        let total = |(&sum, partial)| self.float_as(sum, code!(self, lanes.sum(#partial)));
        let totals: Vec<_> = carried.iter().zip::<&[Ident]>(&partials).map(total).collect();
        let between = |from: TokenStream, to: &TokenStream, prefetches: TokenStream| {
            code!(self,
                let mut #at = #from;
                if #at < #to {
                    #(let mut #partials = lanes.zero();)*
                    while #at + lanes.width() <= #to {
                        #(let #sums = #partials;)*
                        #prefetches
                        #statements
                        #(#partials = #next;)*
                        #at += lanes.width();
                        if lanes.is_masked() { break; }
                    }
                    #(#sums = #sums + #totals;)*
                }
            )
        };
        let wide_start = if plan.is_end_fixed { quote!(#rest) } else { quote!(0_usize) };
        let wide = between(wide_start, &limit, self.prefetches(&sliced));
        let narrow = if plan.is_end_fixed {
            between(quote!(0_usize), &quote!(#rest), TokenStream::new())
        } else {
            between(quote!(#limit - #rest), &limit, TokenStream::new())
        };
        let element = self.type_name(plan.element);
        let statements = code!(self,
            let mut #done = 0_usize;
            #[cfg(not(debug_assertions))]
            if #limit > 0 #(&& #conditions)* {
                let #counter = 0_usize;
                #first_iteration
                if #(#slices)&&* {
                    let lanes = lanes.vectors::<#element>();
                    let #rest = #limit % lanes.width();
                    #wide
                    let lanes = lanes.rest_of(#limit);
                    #narrow
                    #done = #limit;
                }
            }
        );
        InLanes { done, statements }
    }

    /// Statements that fetch the next block of the tape, for each block that the loop goes through.
    fn prefetches(&self, Sliced { plan, runs, at }: &Sliced) -> TokenStream {
        let rt = self.rt();
        let mut tokens = TokenStream::new();
        for (Runs { sequence, is_written, .. }, names) in plan.runs.iter().zip(runs) {
            if let Storage::Tape = self.function.vars[sequence.root].storage {
                let run = &names[0];
                tokens.extend(code!(self, #rt::expect_next_block(#run, #at, #is_written);));
            }
        }
        tokens
    }

    /// A condition that binds `names` to the runs.
    fn slice(&mut self, runs: &Runs, names: &[Ident], len: &TokenStream, element: Ty) -> TokenStream {
        let Runs { sequence, is_written, is_only_read, .. } = runs;
        let starts = self.values(&runs.starts);
        let element = self.type_name(element);
        let rt = self.rt();
        let data = &self.function.vars[sequence.root];
        let some = code!(self, ::core::option::Option::Some);
        match (data.shadow, is_written) {
            (true, false) => {
                let shadow = self.shadow(sequence);
                code!(self, #(let #some(#names) = #rt::shadow_run::<#element>(#shadow, #starts, #len))&&*)
            }
            (true, true) => {
                let name = self.var_name(sequence.root);
                let shadow = self.shadow_mut(sequence);
                let mut found = if *is_only_read {
                    code!(self, lanes.vectors::<#element>().runs_to_read(#shadow, [#(#starts),*], #len))
                } else {
                    code!(self, #rt::shadow_runs_mut::<#element, _>(#shadow, [#(#starts),*], #len))
                };
                if self.is_lent(sequence) {
                    let absent = names.iter().map(|_| quote!(::core::option::Option::None));
                    found = code!(self, match #name.as_deref_mut() {
                        #some(it) => #found.map(|runs| runs.map(#some)),
                        _ => #some([#(#absent),*]),
                    });
                }
                code!(self, let #some([#(mut #names),*]) = #found)
            }
            (false, true) => {
                let whole = self.place(sequence, Mutability::Unique);
                let found = code!(self, #rt::runs_mut(#some(&mut #whole[..]), [#(#starts),*], #len));
                code!(self, let #some([#(#names),*]) = #found)
            }
            (false, false) => {
                let whole = self.place(sequence, Mutability::Shared);
                let name = self.var_name(sequence.root);
                let is_optional = self.is_optional(sequence.root);
                let found = starts.iter().map(|start| {
                    let run = code!(self, #rt::contiguous(&#whole, #start, #len));
                    if is_optional { code!(self, #name.and_then(|#name| #run)) } else { run }
                });
                code!(self, #(let #some(#names) = #found)&&*)
            }
        }
    }

    fn vector_op(&mut self, op: &Op, Sliced { plan, runs, at }: &Sliced) -> TokenStream {
        let args: Vec<_> = op.args.iter().map(|&arg| self.vector_operand(arg, plan)).collect();
        let result = op.results.first().map(|&result| self.name(result));
        let Some((sequence, start)) = plan.access(op) else {
            let expr = self.vector_prim(op, &args);
            return code!(self, let #result = #expr;);
        };
        let run = &runs[sequence][start];
        let value = args.first();
        let change = match op.kind {
            OpKind::Store => Some(code!(self, lanes.store(#run, #at, #value);)),
            OpKind::Take | OpKind::Clear => Some(code!(self, lanes.store(#run, #at, lanes.zero());)),
            OpKind::Accumulate => Some(code!(self, lanes.accumulate(#run, #at, #value);)),
            _ => None,
        };
        let place = &op.places[0];
        if !self.function.vars[place.root].shadow || !self.is_lent(place) {
            let read = result.map(|result| code!(self, let #result = lanes.load(#run, #at);));
            return code!(self, #read #change);
        }
        let some = code!(self, ::core::option::Option::Some);
        let load = code!(self, match &#run { #some(it) => lanes.load(it, #at), _ => lanes.zero() });
        let read = result.map(|result| code!(self, let #result = #load;));
        let change = change.map(|change| code!(self, if let #some(#run) = &mut #run { #change }));
        code!(self, #read #change)
    }

    /// A float in every lane, and anything else as it is.
    fn vector_operand(&mut self, value: Value, plan: &VectorLoop) -> TokenStream {
        let is_float = self.is_slope(value) || self.function.types.is_float(self.function.ty(value));
        if plan.forms.varies(value) || !is_float {
            return self.value(value);
        }
        let float = self.plain_float(value);
        code!(self, lanes.splat(#float))
    }

    fn vector_prim(&self, op: &Op, args: &[TokenStream]) -> TokenStream {
        let OpKind::Prim(prim) = &op.kind else { unreachable!("a vector loop has accesses and arithmetic") };
        let [a, b, c] = [0, 1, 2].map(|at| args.get(at));
        let rt = self.rt();
        match prim {
            Prim::Binary(op) => {
                let symbol = self.parsed(op.symbol());
                code!(self, #a #symbol #b)
            }
            Prim::Sum => code!(self, #a + #b),
            Prim::Neg => code!(self, -#a),
            Prim::Scale => code!(self, lanes.scale(#a, #b)),
            Prim::Chain => code!(self, lanes.chain(#a, #b)),
            Prim::Curve => code!(self, lanes.curve(#a, #b)),
            Prim::Report(extreme) => code!(self, lanes.report(#a, #b, #rt::#extreme)),
            Prim::Common(extreme) => code!(self, lanes.common(#rt::#extreme)),
            Prim::Size => code!(self, lanes.abs(#a)),
            Prim::Vanished => code!(self, lanes.vanished(#a, #b)),
            Prim::Doubt(steepness) => {
                let is_root = *steepness == Steepness::Root;
                code!(self, lanes.doubt(#a, #b, #c, #is_root))
            }
            Prim::Select => code!(self, if #a { #b } else { #c }),
            Prim::Float(function) => {
                let function = Ident::new(function.name(), self.span());
                code!(self, lanes.#function(#(#args),*))
            }
            _ => unreachable!("no vector loop is planned with {prim:?}"),
        }
    }
}
