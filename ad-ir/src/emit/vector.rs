//! Runs an innermost loop in vector lanes, and what is left over in one lane.
//!
//! Each run of memory is sliced once. If one is out of bounds, or overlaps a run that is written, the
//! scalar loop does everything, and panics where the plain function would.

use super::*;
use crate::analysis::vectors::{Runs, VectorLoop, split};

impl Emitter<'_> {
    /// A variable that counts the iterations that are done, and the statements that do them.
    pub(super) fn vector_loop(&mut self, op: &Op) -> Option<(Ident, TokenStream)> {
        // A closure would not be compiled with the lanes' instructions.
        (op.runs_to_its_limit() && self.closures == 0 && self.derivative != Derivative::Tangent)
            .then_some(())?;
        let (plan, body) = (VectorLoop::of(self.function, op)?, &op.regions[0]);
        plan.runs
            .iter()
            .all(|runs| !runs.is_written || !self.frozen.contains(&runs.sequence.root))
            .then_some(())?;
        let (done, limit, counter) =
            (self.fresh("sliced"), self.value(op.args[0]), self.name(body.params[0]));
        let is_spill = |op: &Op| matches!(op.kind, OpKind::Tape(TapeOp::Spill(_)));
        let first_iteration: TokenStream = body
            .ops
            .iter()
            .filter(|op| !plan.is_in_lanes(op) && !is_spill(op))
            .map(|op| self.op(op))
            .collect();
        let names: Vec<Vec<_>> =
            plan.runs.iter().map(|runs| runs.starts.iter().map(|_| self.fresh("run")).collect()).collect();
        let slices: Vec<_> =
            plan.runs.iter().zip(&names).map(|(runs, names)| self.slice(runs, names, &limit)).collect();
        let again: Vec<_> = plan.reread.iter().map(|&var| self.comes_again(var)).collect();
        let sums: Vec<_> = body.params[1..].iter().map(|&param| self.name(param)).collect();
        let partial: Vec<_> = sums.iter().map(|_| self.fresh("partial")).collect();
        let (mut statements, at) = (TokenStream::new(), self.fresh("at"));
        for op in body.ops.iter().filter(|op| plan.is_in_lanes(op)) {
            statements.extend(self.in_lanes(op, &plan, &names, &at));
        }
        let next = self.values(&body.yields[1..]);
        self.wants_lanes = true;
        // Vectors stay aligned with the end that is fixed, so that one trip's stores reach the next trip's loads.
        let is_end_fixed = self.ranges_from_variables.contains(&op.args[0]);
        let (rt, rest) = (self.rt.clone(), self.fresh("rest"));
        let total =
            |(&sum, partial): (&Value, &Ident)| match self.function.types.slope_of(self.function.ty(sum)) {
                Some(_) => code!(self, #rt::only_slope(along, lanes.sum(#partial))),
                None => code!(self, lanes.sum(#partial)),
            };
        let totals: Vec<_> = body.params[1..].iter().zip(&partial).map(total).collect();
        // A batch has its directions in the lanes.
        let is_single = self.derivative.is_batched().then(|| code!(self, && #rt::is_single(along)));
        let (wide, narrow) = if is_end_fixed {
            (quote!(#rest), (quote!(0_usize), quote!(#rest)))
        } else {
            (quote!(0_usize), (quote!(#limit - #rest), limit.clone()))
        };
        let hints = plan.runs.iter().zip(&names).filter_map(|(runs, names)| {
            let (run, is_recording) = (names.first()?, runs.is_written);
            matches!(self.function.vars[runs.sequence.root].storage, Storage::Tape)
                .then(|| code!(self, #rt::expect_next_block(#run, #at, #is_recording);))
        });
        let loops = [((wide, limit.clone()), hints.collect()), (narrow, TokenStream::new())];
        let [wide, narrow] = loops.map(|((from, to), hints)| {
            code!(self,
                let mut #at = #from;
                if #at < #to {
                    #(let mut #partial = lanes.splat(0.0);)*
                    while #at + lanes.width() <= #to {
                        #(let #sums = #partial;)*
                        #hints
                        #statements
                        #(#partial = #next;)*
                        #at += lanes.width();
                    }
                    #(#sums = #sums + #totals;)*
                }
            )
        });
        let tokens = code!(self,
            let mut #done = 0_usize;
            #[cfg(not(debug_assertions))]
            if #limit > 0 #is_single #(&& #again)* {
                let #counter = 0_usize;
                #first_iteration
                if #(#slices)&&* {
                    let #rest = #limit % lanes.width();
                    #wide
                    let lanes = #rt::OneLane;
                    #narrow
                    #done = #limit;
                }
            }
        );
        Some((done, tokens))
    }

    /// A loop that passes over the blocks of iterations that would change nothing.
    pub(super) fn search(
        &mut self,
        search: &Search,
        counter: &Ident,
        limit: &TokenStream,
        statements: &TokenStream,
    ) -> TokenStream {
        let Search { sequence, start, best, is_idle: (comparison, holds) } = search;
        let (sequence, start, best) =
            (self.place(sequence, Mutability::Shared), self.polynomial(start, None), self.name(*best));
        let ([left, block, x], symbol, rt) =
            (["left", "block", "x"].map(|stem| self.fresh(stem)), self.parsed(comparison.symbol()), &self.rt);
        code!(self,
            let mut #left = 0..#limit;
            while #left.start < #left.end {
                let #block = #rt::next_busy_block(&#sequence[..], #start, &mut #left, |#x| (#x #symbol #best) == #holds);
                for #counter in #block { #statements }
            }
        )
    }

    /// A condition that binds `names` to the runs.
    fn slice(&mut self, runs: &Runs, names: &[Ident], len: &TokenStream) -> TokenStream {
        let (starts, rt, data) =
            (self.values(&runs.starts), self.rt.clone(), &self.function.vars[runs.sequence.root]);
        if data.shadow && !runs.is_written {
            let shadow = self.shadow(&runs.sequence);
            return code!(self, #(let ::core::option::Option::Some(#names) = #rt::shadow_run(#shadow, #starts, #len))&&*);
        }
        if data.shadow {
            let (name, shadow) = (self.var_name(runs.sequence.root), self.shadow_mut(&runs.sequence));
            let mut found = code!(self, #rt::shadow_runs_mut(#shadow, [#(#starts),*], #len));
            if self.is_lent(&runs.sequence) {
                let absent = names.iter().map(|_| quote!(::core::option::Option::None));
                found = code!(self, match #name.as_deref_mut() {
                    ::core::option::Option::Some(it) => #found.map(|runs| runs.map(::core::option::Option::Some)),
                    _ => ::core::option::Option::Some([#(#absent),*]),
                });
            }
            return code!(self, let ::core::option::Option::Some([#(mut #names),*]) = #found);
        }
        if runs.is_written {
            let sequence = self.place(&runs.sequence, Mutability::Unique);
            return code!(self, let ::core::option::Option::Some([#(#names),*]) = #rt::runs_mut(::core::option::Option::Some(&mut #sequence[..]), [#(#starts),*], #len));
        }
        let (sequence, name) =
            (self.place(&runs.sequence, Mutability::Shared), self.var_name(runs.sequence.root));
        let is_optional = self.is_replaying && matches!(data.storage, Storage::Param(..));
        let found = starts.iter().map(|start| {
            let run = code!(self, #rt::contiguous(&#sequence, #start, #len));
            if is_optional { code!(self, #name.and_then(|#name| #run)) } else { run }
        });
        code!(self, #(let ::core::option::Option::Some(#names) = #found)&&*)
    }

    fn in_lanes(&mut self, op: &Op, plan: &VectorLoop, names: &[Vec<Ident>], at: &Ident) -> TokenStream {
        let mut args = self.values(&op.args);
        for (arg, value) in args.iter_mut().zip(&op.args) {
            let rt = &self.rt;
            match self.function.types.kind(self.function.ty(*value)) {
                _ if plan.varies(*value) => {}
                Kind::Float(_) => *arg = code!(self, lanes.splat(#arg)),
                Kind::Slope(_) => *arg = code!(self, lanes.splat(#rt::Slope::along(#arg, 0))),
                _ => {}
            }
        }
        let (a, b, c, result) =
            (args.first(), args.get(1), args.get(2), op.results.first().map(|&result| self.name(result)));
        if let OpKind::Prim(prim) = &op.kind {
            let rt = &self.rt;
            let expr = match prim {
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
                Prim::Size => code!(self, lanes.size(#a)),
                Prim::Vanished => code!(self, lanes.vanished(#a, #b)),
                Prim::Doubt(steepness) => {
                    let is_root = *steepness == Steepness::Root;
                    code!(self, lanes.doubt(#a, #b, #c, #is_root))
                }
                Prim::Select => code!(self, if #a { #b } else { #c }),
                _ => code!(self, lanes.sqrt(#a)),
            };
            return code!(self, let #result = #expr;);
        }
        let find = |(sequence, start): (Place, Value)| {
            let (runs, names) =
                plan.runs.iter().zip(names).find(|(runs, _)| runs.sequence.is_same(&sequence))?;
            names.get(runs.starts.iter().position(|&other| other == start)?)
        };
        let run = split(&op.places[0]).and_then(find);
        let change = match op.kind {
            OpKind::Store => code!(self, lanes.store(#run, #at, #a);),
            OpKind::Take | OpKind::Clear => code!(self, lanes.store(#run, #at, lanes.splat(0.0));),
            OpKind::Accumulate => code!(self, lanes.accumulate(#run, #at, #a);),
            _ => TokenStream::new(),
        };
        if self.function.vars[op.places[0].root].shadow && self.is_lent(&op.places[0]) {
            let read = result.map(|result| code!(self, let #result = match &#run { ::core::option::Option::Some(it) => lanes.load(it, #at), _ => lanes.splat(0.0) };));
            let change = (!change.is_empty())
                .then(|| code!(self, if let ::core::option::Option::Some(#run) = &mut #run { #change }));
            return code!(self, #read #change);
        }
        let read = result.map(|result| code!(self, let #result = lanes.load(#run, #at);));
        code!(self, #read #change)
    }
}
