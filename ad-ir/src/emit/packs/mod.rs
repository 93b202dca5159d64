//! Prints a loop that runs in packs. The scalar loop follows it, and runs if the packs did not.

mod arithmetic;
mod by_lane;
mod loops;
mod memory;
mod slices;

use crate::analysis::{Addition, Summing};
use crate::emit::lanes::InLanes;
use crate::emit::{Emitter, code};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Op, OpKind, Place, Region, TapeOp, Value};
use crate::schedule::LaneForm;
use crate::schedule::packs::{Arithmetic, Packs};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

/// Prints the body of one loop, with the variables that its plan calls for.
struct PackPrinter<'p, 'a> {
    /// Prints what is the same as outside a pack.
    scalar: &'p mut Emitter<'a>,
    plan: &'p Packs,
    vars: &'p Variables,
    /// The name of each product that a sum may take in one instruction with itself.
    products: HashMap<Value, Ident>,
    /// In a branch or an iteration that only some lanes take.
    is_divergent: bool,
    /// The values in whose dead lanes a live one has stood in, under the present mask.
    gathered: HashSet<Value>,
    /// The items that each lane has found in the present region, and that nothing has written to since.
    items: Vec<(Place, Ident)>,
    /// The loop runs backwards, and so do its sections.
    is_reversed: bool,
}

/// Each list has a name for each item in the plan's list.
struct Variables {
    sums: Vec<Ident>,
    slices: Vec<Ident>,
    spreads: Vec<Ident>,
    rows: Vec<Ident>,
    tables: Vec<Ident>,
    partials: Vec<Ident>,
    registers: Vec<Ident>,
    /// The lanes that run the code that is being printed.
    live: Ident,
    counter: Ident,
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
    pub(super) fn packed_loop(&mut self, op: &Op, plan: &Packs, reversed: bool) -> InLanes {
        let body = &op.regions[0];
        let vars = Variables {
            sums: self.fresh_names("terms", plan.sums.summing.len()),
            spreads: self.fresh_names("spread", plan.spreads.len()),
            rows: self.fresh_names("rows", plan.rows.len()),
            tables: self.fresh_names("table", plan.tables.len()),
            partials: self.fresh_names("partials", plan.partials.len()),
            registers: self.fresh_names("partial", plan.registers.len()),
            slices: self.fresh_names("runs", plan.slices.len()),
            live: self.fresh("live"),
            counter: self.name(body.params[0]),
        };
        let done = self.fresh("packed");
        let is_reversed = reversed && plan.is_ordered;
        let limit = self.value(op.args[0]);
        let mut printer = PackPrinter {
            scalar: self,
            plan,
            vars: &vars,
            products: HashMap::default(),
            is_divergent: false,
            gathered: HashSet::default(),
            items: Vec::new(),
            is_reversed,
        };
        let mut brackets = Brackets::default();
        printer.bracket_sums(body, &mut brackets);
        printer.bracket_memory(op, &mut brackets);
        let carried = body.params[1..].iter().zip(&body.yields[1..]).zip(&plan.sums.summing);
        let in_turn = carried.filter(|&(_, &summing)| summing == Summing::InTurn);
        let handed_on: Vec<_> = in_turn.map(|((&param, &next), _)| (param, next)).collect();
        let statements = printer.statements_and_turns(body, &handed_on);
        self.at(op.span);

        let rt = self.rt();
        let lanes = plan.lanes();
        // Fewer iterations run faster one by one.
        let mut conditions = vec![code!(self, #limit >= #lanes / 2)];
        conditions.extend(self.conditions_for_lanes(&plan.reread));
        conditions.extend(self.arrays_are_runs(op));
        for distance in &plan.distances {
            let distance = self.polynomial(distance);
            conditions.push(code!(self, #rt::are_apart(#distance, usize::min(#limit, #lanes))));
        }
        let parameters = self.unwrap_parameters(&plan.reread);
        let counter = &vars.counter;
        let element = self.type_name(plan.element);
        let is_twice = plan.is_compiled_twice;
        let Brackets { before, opening, closing, after } = brackets;
        let live = &vars.live;
        let vectors = plan.vectors;
        let statements = code!(self,
            let mut #done = 0_usize;
            #[cfg(not(debug_assertions))]
            if #(#conditions)&&* {
                lanes.in_packs::<#element, #vectors>(#[inline(always)] |#live| {
                    #parameters
                    #before
                    #live.each_pack::<#is_twice, #is_reversed>(#limit, #[inline(always)] |#live, #counter| {
                        #opening #statements #closing
                    });
                    #after
                    #done = #limit;
                });
            }
        );
        InLanes { done, statements }
    }
}

impl PackPrinter<'_, '_> {
    fn span(&self) -> Span {
        self.scalar.span()
    }

    fn form(&self, value: Value) -> Option<LaneForm> {
        self.plan.forms.of(value)
    }

    /// Whether it has a variable, which a carried sum has not.
    fn is_held(&self, value: Value) -> bool {
        self.form(value) != Some(LaneForm::Summing)
    }

    fn result(&mut self, op: &Op) -> Option<Ident> {
        op.results.first().map(|&result| self.scalar.name(result))
    }

    fn bracket_sums(&mut self, body: &Region, brackets: &mut Brackets) {
        let Variables { live, sums, .. } = self.vars;
        let rt = self.scalar.rt();
        for ((summing, terms), &param) in self.plan.sums.summing.iter().zip(sums).zip(&body.params[1..]) {
            let sum = self.scalar.name(param);
            let empty = code!(self, let mut #terms = #live.constant(-0.0););
            match summing {
                Summing::Freely => {
                    let total = self.scalar.float_as(param, code!(self, #terms.sum()));
                    brackets.before.extend(empty);
                    brackets.after.extend(code!(self, #sum = #sum + #total;));
                }
                Summing::InOrder => {
                    brackets.opening.extend(empty);
                    brackets.closing.extend(code!(self, #sum = #terms.added_in_order(#sum);));
                }
                Summing::InTurn => {}
                Summing::FromLog => {
                    brackets.before.extend(code!(self, let mut #terms = #rt::Terms::new();));
                    brackets.closing.extend(code!(self, #sum = #terms.added_in_order(#sum);));
                }
            }
        }
    }

    fn statements(&mut self, region: &Region) -> TokenStream {
        self.statements_and_turns(region, &[])
    }

    /// Each lane ends its turn in the section by giving the carried values in `handed_on` their next ones.
    fn statements_and_turns(&mut self, region: &Region, handed_on: &[(Value, Value)]) -> TokenStream {
        let (serial, together): (Vec<_>, Vec<_>) = region.ops.iter().partition(|op| self.plan.is_serial(op));
        let function = self.scalar.function;
        let outer_items = std::mem::take(&mut self.items);
        let mut statements = TokenStream::new();
        for op in together {
            self.scalar.at(op.span);
            statements.extend(self.op(op));
            let writes = |item: &Place| op.any(&mut |op| op.written(function).any(|it| it.root == item.root));
            self.items.retain(|(item, _)| !writes(item));
        }
        self.items = outer_items;
        if !serial.is_empty() || !handed_on.is_empty() {
            statements.extend(self.section(&serial, handed_on));
        }
        statements
    }

    fn op(&mut self, op: &Op) -> TokenStream {
        let plan = self.plan;
        if let Some(additions) = plan.sums.added_by(op) {
            return additions.iter().map(|addition| self.add_term(addition)).collect();
        }
        if let Some(way) = plan.way(op) {
            return self.access(op, way);
        }
        match &op.kind {
            OpKind::Prim(prim) if let Some(arithmetic) = plan.arithmetic(op) => {
                self.prim(op, prim, arithmetic)
            }
            OpKind::Construct(_) | OpKind::Tape(TapeOp::Spill(_)) => TokenStream::new(),
            OpKind::If => self.branch(op),
            OpKind::Loop(kind) => self.repeat(op, *kind),
            OpKind::Tape(tape) if let Some(tokens) = self.tape(op, tape) => tokens,
            _ if plan.forms.reach(op) => self.by_lane(op, Arithmetic::LiveLanes),
            _ => self.scalar_op(op),
        }
    }

    /// The operation as it is outside a pack, with every parameter passed again.
    fn scalar_op(&mut self, op: &Op) -> TokenStream {
        match &op.kind {
            OpKind::Tape(TapeOp::Reread(read)) => {
                self.scalar.op(&Op { kind: (**read).clone(), ..op.clone() })
            }
            _ => self.scalar.op(op),
        }
    }

    fn add_term(&mut self, &Addition { sum, term, negated, when }: &Addition) -> TokenStream {
        let live = &self.vars.live;
        let terms = &self.vars.sums[sum];
        let summing = self.plan.sums.summing[sum];
        let term = if summing == Summing::Freely { self.term(term) } else { self.floats(term) };
        let term = if negated { code!(self, -#term) } else { term };
        let when = when.map(|(condition, holds)| {
            let condition = self.in_form(condition, LaneForm::Flags);
            let not = (!holds).then(|| quote!(!));
            code!(self, .when(#not #condition))
        });
        match summing {
            Summing::FromLog => code!(self, #terms.log(#live #when, #term);),
            Summing::InTurn => unreachable!("nothing is added to it"),
            Summing::Freely | Summing::InOrder => code!(self, #terms = #live #when.add_to(#terms, #term);),
        }
    }

    /// Each of `values` in the form of its counterpart in `targets`, but for the carried sums.
    fn passed_on(&mut self, values: &[Value], targets: &[Value]) -> Vec<TokenStream> {
        let passed = values.iter().zip(targets).filter_map(|(&value, &target)| match self.form(target) {
            Some(LaneForm::Summing) => None,
            Some(form) => Some(self.in_form(value, form)),
            None => Some(self.scalar.value(value)),
        });
        passed.collect()
    }

    fn branch(&mut self, op: &Op) -> TokenStream {
        let live = &self.vars.live;
        let diverges = self.plan.forms.reach(op);
        let was_divergent = self.is_divergent;
        self.is_divergent |= diverges;
        let gathered = std::mem::take(&mut self.gathered);
        let [then, otherwise] = [0, 1].map(|arm| {
            let statements = self.statements(&op.regions[arm]);
            let yields = self.passed_on(&op.regions[arm].yields, &op.results);
            code!(self, { #statements (#(#yields,)*) })
        });
        self.is_divergent = was_divergent;
        self.gathered = gathered;
        self.scalar.at(op.span);
        let held: Vec<_> = op.results.iter().copied().filter(|&result| self.is_held(result)).collect();
        let results = self.scalar.names_of(&held);
        let condition = self.scalar.value(op.args[0]);
        if !diverges {
            return code!(self, let (#(#results,)*) = if #condition #then else #otherwise;);
        }

        let [first, second] = ["then", "otherwise"].map(|stem| self.scalar.fresh(stem));
        let unset = |&result: &Value| match self.form(result) {
            Some(LaneForm::Floats) => code!(self, #live.constant(0.0)),
            Some(LaneForm::Flags) => condition.clone(),
            _ => code!(self, #live.unset()),
        };
        let unset: Vec<_> = held.iter().map(unset).collect();
        let arm = |name: &Ident, taken: TokenStream, block: TokenStream| {
            code!(self, let #name = {
                let #live = #live.when(#taken);
                if #live.any() #block else { (#(#unset,)*) }
            };)
        };
        let arms = [arm(&first, condition.clone(), then), arm(&second, code!(self, !#condition), otherwise)];
        let arms = self.plan.arm_order(op).map(|arm| &arms[arm]);
        let positions = (0..held.len()).map(syn::Index::from);
        code!(self, #(#arms)* #(let #results = #condition.choose(#first.#positions, #second.#positions);)*)
    }

    /// The tape's stack for vectors of this many lanes.
    fn stack(&self) -> TokenStream {
        let element = self.element();
        let stack = if self.plan.vectors == 1 { code!(self, packs) } else { code!(self, wide_packs) };
        code!(self, tape.apart::<#element>().#stack)
    }

    /// `None` where the ordinary tape serves.
    fn tape(&mut self, op: &Op, tape: &TapeOp) -> Option<TokenStream> {
        use LaneForm::{Flags, Floats, Ramp};
        let live = &self.vars.live;
        let rt = self.scalar.rt();
        let stack = self.stack();
        let argument = op.args.first().map(|&arg| self.scalar.value(arg));
        let result = self.result(op);
        let form = op.args.iter().chain(&op.results).find_map(|&value| self.form(value));
        Some(match (tape, form) {
            (TapeOp::PushBlock(_), _) => {
                let len = self.most(op.args[0]);
                code!(self, let #result = #stack.push_block(#len);)
            }
            (TapeOp::PopBlock(_), _) => {
                let len = self.most(op.args[0]);
                code!(self, let #result = #stack.pop_block(#len);)
            }
            (TapeOp::Push(_), Some(Floats)) => code!(self, #stack.push(#argument.slot());),
            (TapeOp::Pop(_), Some(Floats)) => code!(self, let #result = #live.unslot(#stack.pop());),
            (TapeOp::Push(_), Some(Flags)) => code!(self, tape.push(#argument.bits());),
            (TapeOp::Pop(_), Some(Flags)) => code!(self, let #result = #live.flags_of(tape.pop());),
            (TapeOp::Push(_), Some(_)) => code!(self, tape.push(#argument);),
            (TapeOp::Pop(_), Some(Ramp)) => code!(self, let #result: #rt::Ramp = tape.pop();),
            (TapeOp::Pop(_), Some(_)) => {
                let each = self.type_of_each(op.results[0]);
                code!(self, let #result: #each = tape.pop();)
            }
            _ => return None,
        })
    }
}
