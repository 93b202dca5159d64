//! Prints a loop that runs in packs. The scalar loop follows it, and runs if the packs did not.

mod arithmetic;
mod memory;

use super::*;
use crate::analysis::Polynomial;
use crate::analysis::packs::{Addition, Form, Plan, Summing, WIDTH};

/// A plan, and the variables of its loop.
struct Pack {
    plan: Plan,
    /// The lanes that run the code that is being printed.
    live: Ident,
    /// How many branches that only some lanes take are open.
    divergence: std::cell::Cell<usize>,
    sums: Vec<Ident>,
    /// The name of each product that may yet be fused with a sum.
    products: std::cell::RefCell<HashMap<Value, Ident>>,
    spreads: Vec<Ident>,
    rows: Vec<Ident>,
    tables: Vec<Ident>,
    partials: Vec<Ident>,
    registers: Vec<Ident>,
}

/// Statements around a loop of packs, and at the start and the end of its body.
#[derive(Default)]
struct Brackets {
    before: TokenStream,
    opening: TokenStream,
    closing: TokenStream,
    after: TokenStream,
}

impl Emitter<'_> {
    /// A variable that counts the iterations that are done, and the statements that do them.
    pub(super) fn packed_loop(&mut self, op: &Op, reversed: bool) -> Option<(Ident, TokenStream)> {
        let body = &op.regions[0];
        // A closure would not be compiled with the lanes' instructions.
        let plan = self.packed.take(body.id).filter(|_| self.closures == 0)?;
        let mut names = |stem: &str, count: usize| (0..count).map(|_| self.fresh(stem)).collect::<Vec<_>>();
        let pack = Pack {
            sums: names("terms", plan.sums.len()),
            products: Default::default(),
            spreads: names("spread", plan.spreads.len()),
            rows: names("rows", plan.rows.len()),
            tables: names("table", plan.tables.len()),
            partials: names("partials", plan.partials.len()),
            registers: names("partial", plan.registers.len()),
            live: self.fresh("live"),
            divergence: 0.into(),
            plan,
        };
        let (done, group, limit) = (self.fresh("packed"), self.fresh("group"), self.value(op.args[0]));
        let mut brackets = Brackets::default();
        self.bracket_sums(&pack, body, &mut brackets);
        self.bracket_memory(&pack, op, &mut brackets);
        let statements = self.pack_statements(&pack, body);
        self.at(op.span);

        let (Brackets { before, opening, closing, after }, rt) = (brackets, self.rt.clone());
        let (vectors, lanes) = (pack.plan.vectors, pack.plan.lanes());
        // Fewer iterations run faster one by one.
        let mut conditions = vec![code!(self, #limit >= #lanes / 2)];
        conditions.extend(self.conditions_for_lanes(&pack.plan.reread));
        for distance in &pack.plan.distances {
            let distance = self.polynomial(distance, None);
            conditions.push(code!(self, #rt::are_apart(#distance, usize::min(#limit, #lanes))));
        }
        let again = self.hold_again(&pack.plan.reread);
        let (live, counter, groups) =
            (&pack.live, self.name(body.params[0]), code!(self, 0..usize::div_ceil(#limit, #lanes)));
        let groups = if reversed && pack.plan.is_ordered {
            code!(self, ::core::iter::Iterator::rev(#groups))
        } else {
            groups
        };
        self.wants_packs = true;
        self.report.push(format!(
            "The loop over `{counter}` runs in packs of {lanes} iterations, in an optimised build."
        ));
        let tokens = code!(self,
            let mut #done = 0_usize;
            #[cfg(not(debug_assertions))]
            if #(#conditions)&&* {
                lanes.in_packs::<#vectors>(#[inline(always)] |#live| {
                    #again
                    #before
                    for #group in #groups {
                        let (#live, #counter) = #live.group(#group, #limit);
                        #opening #statements #closing
                    }
                    #after
                    #done = #limit;
                });
            }
        );
        Some((done, tokens))
    }

    /// There has to be one direction, since a batch has its own in the lanes, and no spills.
    pub(super) fn conditions_for_lanes(&mut self, reread: &BTreeSet<Var>) -> Vec<TokenStream> {
        let rt = &self.rt;
        let is_single = self.derivative.is_batched().then(|| code!(self, #rt::is_single(along)));
        is_single.into_iter().chain(reread.iter().map(|&var| self.comes_again(var))).collect()
    }

    /// Takes the parameters that have come again out of their `Option`s.
    pub(super) fn hold_again(&mut self, reread: &BTreeSet<Var>) -> TokenStream {
        let (function, rt, is_replaying) = (self.function, self.rt.clone(), self.is_replaying);
        let held = reread.iter().filter(|&&var| is_replaying && !function.vars[var].shadow);
        let names: Vec<_> = held.map(|&var| self.var_name(var)).collect();
        code!(self, #(let #names = #rt::held(#names);)*)
    }

    fn bracket_sums(&mut self, pack: &Pack, body: &Region, brackets: &mut Brackets) {
        let (live, rt) = (&pack.live, self.rt.clone());
        for ((summing, terms), &param) in pack.plan.sums.iter().zip(&pack.sums).zip(&body.params[1..]) {
            let (sum, empty) = (self.name(param), code!(self, let mut #terms = #live.splat(-0.0);));
            match summing {
                Summing::Freely => {
                    let total = self.float_as(param, code!(self, #terms.sum()));
                    brackets.before.extend(empty);
                    brackets.after.extend(code!(self, #sum = #sum + #total;));
                }
                Summing::InOrder => {
                    brackets.opening.extend(empty);
                    brackets.closing.extend(code!(self, #sum = #terms.added_in_order(#sum);));
                }
                Summing::FromLog => {
                    brackets.before.extend(code!(self, let mut #terms = #rt::Terms::new();));
                    brackets.closing.extend(code!(self, #sum = #terms.added_in_order(#sum);));
                }
            }
        }
    }

    /// In a `plan`, the counter stands for its first lane.
    pub(super) fn polynomial(&mut self, polynomial: &Polynomial, plan: Option<&Plan>) -> TokenStream {
        polynomial.terms().fold(code!(self, 0_usize), |sum, (factors, coefficient)| {
            let size = coefficient.unsigned_abs() as usize;
            let product = factors.iter().fold(quote!(#size), |product, &factor| {
                let first = plan.and_then(|plan| plan.form(factor)).map(|_| code!(self, .first));
                let factor = self.value(factor);
                code!(self, #product.wrapping_mul(#factor #first))
            });
            if coefficient < 0 {
                code!(self, #sum.wrapping_sub(#product))
            } else {
                code!(self, #sum.wrapping_add(#product))
            }
        })
    }

    fn pack_statements(&mut self, pack: &Pack, region: &Region) -> TokenStream {
        let statement = |op: &Op| {
            self.at(op.span);
            self.pack_op(pack, op)
        };
        region.ops.iter().map(statement).collect()
    }

    fn pack_op(&mut self, pack: &Pack, op: &Op) -> TokenStream {
        let plan = &pack.plan;
        if let Some(additions) = plan.additions(op) {
            return additions.iter().map(|addition| self.add_term(pack, addition)).collect();
        }
        match (plan.arithmetic(op), plan.way(op), &op.kind) {
            (Some(arithmetic), _, OpKind::Prim(prim)) => self.pack_prim(pack, op, prim, arithmetic),
            (_, Some(way), _) => self.pack_access(pack, op, way),
            (.., OpKind::Construct(_) | OpKind::Tape(TapeOp::Spill(_))) => TokenStream::new(),
            (.., OpKind::If) => self.pack_branch(pack, op),
            (.., OpKind::Loop(repeat)) => self.pack_repeat(pack, op, repeat.reversed),
            (.., OpKind::Tape(tape)) if let Some(tokens) = self.pack_tape(pack, op, tape) => tokens,
            _ if plan.varies(op) => self.by_lane(pack, op, false),
            _ => self.scalar_op(op),
        }
    }

    /// The operation as it is outside a pack, with every parameter come again.
    fn scalar_op(&mut self, op: &Op) -> TokenStream {
        match &op.kind {
            OpKind::Tape(TapeOp::Reread(read)) => self.op(&Op { kind: (**read).clone(), ..op.clone() }),
            _ => self.op(op),
        }
    }

    fn add_term(&mut self, pack: &Pack, &Addition { sum, term, negated, when }: &Addition) -> TokenStream {
        let (terms, live) = (&pack.sums[sum], &pack.live);
        let term = if pack.plan.sums[sum] == Summing::Freely {
            self.term(pack, term)
        } else {
            self.in_form(pack, term, Form::Floats)
        };
        let term = if negated { code!(self, -#term) } else { term };
        let when = when.map(|(condition, holds)| {
            let (condition, not) = (self.in_form(pack, condition, Form::Flags), (!holds).then(|| quote!(!)));
            code!(self, .when(#not #condition))
        });
        match pack.plan.sums[sum] {
            Summing::FromLog => code!(self, #terms.log(#live #when, #term);),
            Summing::Freely | Summing::InOrder => code!(self, #terms = #live #when.add_to(#terms, #term);),
        }
    }

    /// Each of `values` in the form of its counterpart in `targets`, but for the carried sums.
    fn passed_on(&mut self, pack: &Pack, values: &[Value], targets: &[Value]) -> Vec<TokenStream> {
        let passed =
            values.iter().zip(targets).filter_map(|(&value, &target)| match pack.plan.form(target) {
                Some(Form::Summing) => None,
                Some(form) => Some(self.in_form(pack, value, form)),
                None => Some(self.value(value)),
            });
        passed.collect()
    }

    fn pack_branch(&mut self, pack: &Pack, op: &Op) -> TokenStream {
        let (plan, live, diverges) = (&pack.plan, &pack.live, pack.plan.varies(op));
        pack.divergence.update(|depth| depth + usize::from(diverges));
        let [then, otherwise] = [0, 1].map(|arm| {
            let statements = self.pack_statements(pack, &op.regions[arm]);
            let yields = self.passed_on(pack, &op.regions[arm].yields, &op.results);
            code!(self, { #statements (#(#yields,)*) })
        });
        pack.divergence.update(|depth| depth - usize::from(diverges));
        self.at(op.span);
        let held: Vec<_> =
            op.results.iter().copied().filter(|&result| plan.form(result) != Some(Form::Summing)).collect();
        let (results, condition): (Vec<_>, _) =
            (held.iter().map(|&result| self.name(result)).collect(), self.value(op.args[0]));
        if !diverges {
            return code!(self, let (#(#results,)*) = if #condition #then else #otherwise;);
        }
        let [first, second] = ["then", "otherwise"].map(|stem| self.fresh(stem));
        let unset: Vec<_> = (held.iter())
            .map(|&result| match plan.form(result) {
                Some(Form::Floats) => code!(self, #live.splat(0.0)),
                Some(Form::Flags) => condition.clone(),
                _ => code!(self, #live.unset()),
            })
            .collect();
        let arm = |name: &Ident, taken: TokenStream, block: TokenStream| code!(self, let #name = { let #live = #live.when(#taken); if #live.any() #block else { (#(#unset,)*) } };);
        let arms = [arm(&first, condition.clone(), then), arm(&second, code!(self, !#condition), otherwise)];
        let arms = plan.arm_order(op).map(|arm| &arms[arm]);
        let positions = (0..held.len()).map(syn::Index::from);
        code!(self, #(#arms)* #(let #results = #condition.choose(#first.#positions, #second.#positions);)*)
    }

    fn pack_repeat(&mut self, pack: &Pack, op: &Op, reversed: bool) -> TokenStream {
        let (body, limit) = (&op.regions[0], self.value(op.args[0]));
        let held =
            (1..body.params.len()).filter(|&at| pack.plan.form(body.params[at]) != Some(Form::Summing));
        let (carried, results): (Vec<_>, Vec<_>) =
            held.map(|at| (self.name(body.params[at]), self.name(op.results[at]))).unzip();
        let inits = self.passed_on(pack, op.inits(), &body.params[1..]);
        let statements = self.pack_statements(pack, body);
        self.at(op.span);
        let (next, counter) =
            (self.passed_on(pack, &body.yields[1..], &body.params[1..]), self.name(body.params[0]));
        let range = if reversed {
            code!(self, ::core::iter::Iterator::rev(0..#limit))
        } else {
            code!(self, 0..#limit)
        };
        let advance = (!carried.is_empty()).then(|| code!(self, (#(#carried),*) = (#(#next),*);));
        let trips = self.used.contains(&op.results[0]).then(|| self.name(op.results[0])).into_iter();
        code!(self,
            #(let mut #carried = #inits;)*
            for #counter in #range { #statements #advance }
            #(let #results = #carried;)*
            #(let #trips = #limit;)*
        )
    }

    fn stack(&self, pack: &Pack) -> TokenStream {
        if pack.plan.vectors == 1 { code!(self, tape.packs) } else { code!(self, tape.wide_packs) }
    }

    /// `None` where the ordinary tape serves.
    fn pack_tape(&mut self, pack: &Pack, op: &Op, tape: &TapeOp) -> Option<TokenStream> {
        let (live, argument) = (&pack.live, op.args.first().map(|&arg| self.value(arg)));
        let (stack, vectors) = (self.stack(pack), pack.plan.vectors);
        let result = op.results.first().map(|&result| self.name(result));
        let form = op.args.iter().chain(&op.results).find_map(|&value| pack.plan.form(value));
        Some(match (tape, form) {
            (TapeOp::PushBlock, _) => code!(self, let #result = #stack.push_block(#argument);),
            (TapeOp::PopBlock, _) => code!(self, let #result = #stack.pop_block(#argument);),
            (TapeOp::Push(_), Some(Form::Floats)) => code!(self, #stack.push(#argument.slot());),
            (TapeOp::Pop(_), Some(Form::Floats)) => code!(self, let #result = #live.unslot(#stack.pop());),
            (TapeOp::Push(_), Some(Form::Flags)) => code!(self, tape.push(#argument.bits());),
            (TapeOp::Pop(_), Some(Form::Flags)) => code!(self, let #result = #live.flags_of(tape.pop());),
            (TapeOp::Push(_), Some(_)) => code!(self, tape.push(#argument);),
            (TapeOp::Pop(_), Some(form)) => {
                let (rt, item) = (&self.rt, self.type_name(self.function.ty(op.results[0])));
                let ty = if form == Form::Ramp {
                    code!(self, #rt::Ramp)
                } else {
                    code!(self, #rt::Each<#item, #vectors>)
                };
                code!(self, let #result: #ty = tape.pop();)
            }
            _ => return None,
        })
    }
}
