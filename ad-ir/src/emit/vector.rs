//! Runs an innermost loop in vector lanes, and what is left over in one lane.
//!
//! The loop has to work on `f64`s at indices that step by one, and carry nothing but sums of
//! derivatives. Each lane does the scalar operations, so primal values keep their bits. Each run
//! of memory is sliced once; if one is out of bounds, or overlaps a run that is written, the
//! scalar loop does everything, and panics where the plain function would.

use super::*;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// The counter plus something invariant.
    Stepping,
    Vector,
    /// A carried sum on its way through the body.
    Summing,
}

/// The runs of one sequence that the loop touches.
struct Runs {
    sequence: Place,
    starts: Vec<Value>,
    is_written: bool,
}

#[derive(Default)]
struct Plan {
    /// A value that is not here is invariant.
    forms: HashMap<Value, Form>,
    runs: Vec<Runs>,
    /// The parameters that have to have come again.
    reread: BTreeSet<Var>,
}

fn split(place: &Place) -> Option<(Place, Value)> {
    let (&Step::Index(index, ty), path) = place.path.split_last()? else { return None };
    Some((Place { root: place.root, path: path.to_vec(), ty }, index))
}

impl Plan {
    fn of(function: &Function, op: &Op) -> Option<Self> {
        let (body, mut plan) = (&op.regions[0], Self::default());
        plan.forms.insert(body.params[0], Form::Stepping);
        plan.forms.extend(body.params[1..].iter().map(|&param| (param, Form::Summing)));
        let mut sums: Vec<_> = body.params[1..].to_vec();
        for op in &body.ops {
            let form = plan.add(function, op, &mut sums)?;
            plan.forms.extend(op.results.first().copied().zip(form));
        }
        // Other accesses to a variable that is written could be to anywhere in it.
        let is_alone = |runs: &Runs| {
            let mut others =
                body.ops.iter().flat_map(|op| &op.places).filter(|place| place.root == runs.sequence.root);
            !runs.is_written
                || others.all(|place| {
                    split(place).is_some_and(|(sequence, index)| {
                        sequence.is_same(&runs.sequence) && runs.starts.contains(&index)
                    })
                })
        };
        let is_worthwhile =
            !plan.runs.is_empty() && (!sums.is_empty() || plan.runs.iter().any(|runs| runs.is_written));
        (is_worthwhile && sums == body.yields[1..] && plan.runs.iter().all(is_alone)).then_some(plan)
    }

    /// The form of the operation's result, or `None` if the loop cannot be run in lanes.
    fn add(&mut self, function: &Function, op: &Op, sums: &mut [Value]) -> Option<Option<Form>> {
        let forms: Vec<_> = op.args.iter().map(|arg| self.forms.get(arg).copied()).collect();
        let is_invariant = op.operands().all(|operand| !self.forms.contains_key(&operand));
        let is_f64 = |&value: &Value| {
            let ty = function.ty(value);
            function.types.is_f64(function.types.slope_of(ty).unwrap_or(ty))
        };
        let are_floats = |from: usize| {
            op.args[from..].iter().all(is_f64)
                && forms[from..].iter().all(|form| matches!(form, None | Some(Form::Vector)))
        };
        let mut kind = &op.kind;
        if let OpKind::Tape(TapeOp::Reread(read)) = kind {
            self.reread.insert(op.places[0].root);
            kind = read;
        }
        Some(match (kind, &forms[..]) {
            (OpKind::Tape(TapeOp::Spill(var)), _) => {
                self.reread.insert(*var);
                None
            }
            (
                OpKind::Const(_)
                | OpKind::Prim(_)
                | OpKind::Load(_)
                | OpKind::Query(Query::Len | Query::InBounds),
                _,
            ) if is_invariant
                && op.args.iter().chain(&op.results).all(|&value| function.is_scalar(value)) =>
            {
                None
            }
            (
                OpKind::Prim(
                    Prim::Binary(Binary::Add | Binary::Sub) | Prim::Wrapping(Binary::Add | Binary::Sub),
                ),
                [Some(Form::Stepping), None],
            )
            | (
                OpKind::Prim(Prim::Binary(Binary::Add) | Prim::Wrapping(Binary::Add)),
                [None, Some(Form::Stepping)],
            ) => Some(Form::Stepping),
            (
                OpKind::Prim(Prim::Sum),
                [Some(Form::Summing), None | Some(Form::Vector)]
                | [None | Some(Form::Vector), Some(Form::Summing)],
            ) if is_f64(&op.results[0]) => {
                *sums.iter_mut().find(|sum| op.args.contains(sum))? = op.results[0];
                Some(Form::Summing)
            }
            (
                OpKind::Prim(
                    Prim::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div)
                    | Prim::Neg
                    | Prim::Sum
                    | Prim::Scale
                    | Prim::Chain,
                ),
                _,
            ) if are_floats(0) => Some(Form::Vector),
            (OpKind::Prim(Prim::Method(name)), _) if &**name == "sqrt" && are_floats(0) => Some(Form::Vector),
            (OpKind::Prim(Prim::Select), [None, ..]) if are_floats(1) => Some(Form::Vector),
            (
                OpKind::Load(Read::Move)
                | OpKind::Store
                | OpKind::Take
                | OpKind::Clear
                | OpKind::Accumulate
                | OpKind::Query(Query::InBounds),
                _,
            ) if are_floats(0) => {
                let (place, data) = (&op.places[0], &function.vars[op.places[0].root]);
                let (sequence, start) = split(place)?;
                // A shadow that may be too short is made longer, if it can be.
                let is_written =
                    data.shadow && !function.is_given_tangent(place.root) || matches!(kind, OpKind::Store);
                let is_sliceable = !is_written
                    || data.shadow
                    || !matches!(function.types.kind(sequence.ty), Kind::Sequence(Container::Any, _));
                let steps = self.forms.get(&start) == Some(&Form::Stepping)
                    && sequence.values().all(|index| !self.forms.contains_key(&index));
                (steps && is_sliceable && function.types.is_f64(place.ty)).then_some(())?;
                let at = self
                    .runs
                    .iter()
                    .position(|runs| runs.sequence.is_same(&sequence))
                    .unwrap_or(self.runs.len());
                self.runs.extend((at == self.runs.len()).then_some(Runs {
                    sequence,
                    starts: Vec::new(),
                    is_written,
                }));
                let runs = &mut self.runs[at];
                runs.is_written |= is_written;
                runs.starts.extend((!runs.starts.contains(&start)).then_some(start));
                Some(Form::Vector)
            }
            _ => return None,
        })
    }

    /// Whether the operation works on lanes, and not once before the loop.
    fn is_in_lanes(&self, op: &Op) -> bool {
        !op.places.is_empty() && op.operands().any(|operand| self.forms.contains_key(&operand))
            || op
                .results
                .first()
                .is_some_and(|result| matches!(self.forms.get(result), Some(Form::Vector | Form::Summing)))
    }
}

impl Emitter<'_> {
    /// A variable that counts the iterations that are done, and the statements that do them.
    pub(super) fn vector_loop(&mut self, op: &Op) -> Option<(Ident, TokenStream)> {
        // A closure would not be compiled with the lanes' instructions.
        (op.runs_to_its_limit() && self.closures == 0 && self.derivative != Derivative::Tangent)
            .then_some(())?;
        let (plan, body) = (Plan::of(self.function, op)?, &op.regions[0]);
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
        let [wide, narrow] = if is_end_fixed {
            [(quote!(#rest), limit.clone()), (quote!(0_usize), quote!(#rest))]
        } else {
            [(quote!(0_usize), quote!(#limit - #rest)), (quote!(#limit - #rest), limit.clone())]
        };
        let [wide, narrow] = [wide, narrow].map(|(from, to)| {
            code!(self,
                let mut #at = #from;
                if #at < #to {
                    #(let mut #partial = lanes.splat(0.0);)*
                    while #at + lanes.width() <= #to {
                        #(let #sums = #partial;)*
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

    fn in_lanes(&mut self, op: &Op, plan: &Plan, names: &[Vec<Ident>], at: &Ident) -> TokenStream {
        let mut args = self.values(&op.args);
        for (arg, value) in args.iter_mut().zip(&op.args) {
            let rt = &self.rt;
            match self.function.types.kind(self.function.ty(*value)) {
                _ if plan.forms.contains_key(value) => {}
                Kind::Float(_) => *arg = code!(self, lanes.splat(#arg)),
                Kind::Slope(_) => *arg = code!(self, lanes.splat(#rt::Slope::along(#arg, 0))),
                _ => {}
            }
        }
        let (a, b, c, result) =
            (args.first(), args.get(1), args.get(2), op.results.first().map(|&result| self.name(result)));
        if let OpKind::Prim(prim) = &op.kind {
            let expr = match prim {
                Prim::Binary(op) => {
                    let symbol = self.parsed(op.symbol());
                    code!(self, #a #symbol #b)
                }
                Prim::Sum => code!(self, #a + #b),
                Prim::Neg => code!(self, -#a),
                Prim::Scale => code!(self, lanes.scale(#a, #b)),
                Prim::Chain => code!(self, lanes.chain(#a, #b)),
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
