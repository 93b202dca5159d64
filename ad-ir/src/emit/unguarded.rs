//! Takes a stretch of derivative arithmetic without its guards against zero times infinity.
//!
//! Where a guard would have mattered there is a NaN, which reaches what the stretch gives. Only then is it
//! done again, guarded.

use super::*;

/// Operations that follow each other, in three groups that can run one after the other.
#[derive(Default)]
pub(super) struct Stretch<'a> {
    pub ops: &'a [Op],
    before: Vec<&'a Op>,
    arithmetic: Vec<&'a Op>,
    /// The sums into shadows.
    after: Vec<&'a Op>,
}

fn is_guarded(op: &Op) -> bool {
    matches!(op.kind, OpKind::Prim(Prim::Scale | Prim::Chain | Prim::Curve))
}

impl<'a> Stretch<'a> {
    /// `ops` in stretches. An operation that fits in none has one to itself, and is in no group.
    pub fn all(function: &'a Function, mut ops: &'a [Op]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let stretch = Self::of(function, ops);
            let len = stretch.before.len() + stretch.arithmetic.len() + stretch.after.len();
            Some(Self { ops: ops.split_off(..len.max(1))?, ..stretch })
        })
    }

    /// The groups of the longest one that `ops` start with.
    fn of(function: &Function, ops: &'a [Op]) -> Self {
        let (mut stretch, mut derived, mut summed) = (Self::default(), HashSet::new(), HashSet::new());
        for op in ops {
            let is_derived = op.operands().any(|operand| derived.contains(&operand));
            let keeps_nan = match &op.kind {
                OpKind::Prim(Prim::Binary(binary)) => {
                    binary.is_arithmetic() && function.types.is_float(function.ty(op.results[0]))
                        || *binary == Binary::Mul
                }
                OpKind::Prim(
                    Prim::Size | Prim::Doubt(_) | Prim::Report(_) | Prim::Common(_) | Prim::Mark,
                ) => true,
                OpKind::Prim(prim) => matches!(prim, Prim::Sum | Prim::Neg | Prim::Select),
                _ => false,
            };
            let is_untouched = |place: &Place| !summed.contains(&place.root);
            match op.kind {
                _ if is_guarded(op) || is_derived && keeps_nan => {
                    derived.insert(op.results[0]);
                    stretch.arithmetic.push(op);
                }
                OpKind::Accumulate | OpKind::Reshape(Reshape::Mark) => {
                    summed.insert(op.places[0].root);
                    stretch.after.push(op);
                }
                OpKind::Const(_)
                | OpKind::Prim(_)
                | OpKind::Load(_)
                | OpKind::Take
                | OpKind::Tape(TapeOp::Pop(_) | TapeOp::Reread(_))
                    if !is_derived && op.places.iter().all(is_untouched) =>
                {
                    stretch.before.push(op)
                }
                _ => break,
            }
        }
        stretch
    }

    /// The values that it gives, if checking them costs less than the guards.
    fn results(&self, uses: &HashMap<Value, usize>) -> Option<Vec<Value>> {
        let mut inner_uses = HashMap::new();
        self.arithmetic
            .iter()
            .flat_map(|op| &op.args)
            .for_each(|&arg| *inner_uses.entry(arg).or_insert(0) += 1);
        let results = self.arithmetic.iter().map(|op| op.results[0]);
        let results: Vec<_> = results.filter(|result| uses.get(result) != inner_uses.get(result)).collect();
        let guards = self.arithmetic.iter().filter(|op| is_guarded(op)).count();
        let witnesses = self.witnesses();
        let checks = results.iter().filter(|result| !witnesses.contains(result)).count();
        (checks > 0 && guards >= checks + 4).then_some(results)
    }

    /// The witnesses that it computes. They need no check: where one lacks a guard, so does its derivative.
    fn witnesses(&self) -> HashSet<Value> {
        let mut witnesses = HashSet::new();
        for op in &self.arithmetic {
            let is_witness = match op.kind {
                OpKind::Prim(Prim::Size | Prim::Common(_)) => true,
                OpKind::Prim(Prim::Sum | Prim::Select) => op.args.iter().any(|arg| witnesses.contains(arg)),
                _ => false,
            };
            witnesses.extend(is_witness.then_some(op.results[0]));
        }
        witnesses
    }
}

impl Emitter<'_> {
    pub(super) fn stretch(&mut self, stretch: &Stretch) -> TokenStream {
        match stretch.results(&self.uses).filter(|_| self.function.allows(Optimisation::Unguarded)) {
            Some(results) => TokenStream::from_iter([
                self.each(stretch.before.iter().copied()),
                self.unguarded(stretch, &results),
                self.each(stretch.after.iter().copied()),
            ]),
            None => self.each(stretch.ops),
        }
    }

    fn unguarded(&mut self, stretch: &Stretch, results: &[Value]) -> TokenStream {
        let (mut quick, mut guarded) = (TokenStream::new(), TokenStream::new());
        for &op in &stretch.arithmetic {
            self.at(op.span);
            let statement = self.op(op);
            quick.extend(
                if matches!(op.kind, OpKind::Prim(Prim::Doubt(_))) && !results.contains(&op.results[0]) {
                    // The product that follows is NaN whenever there is a doubt.
                    let derivative = self.value(op.args[0]);
                    self.statement(op, derivative)
                } else if is_guarded(op) {
                    let (args, lanes, rt) = (self.values(&op.args), self.enabled_lanes(), self.rt.clone());
                    self.statement(op, code!(self, #rt::Slope::times_in(#(#args),*, #lanes)))
                } else {
                    statement.clone()
                },
            );
            guarded.extend(statement);
        }
        let (names, rt, lanes): (Vec<_>, _, _) = (
            results.iter().map(|&result| self.name(result)).collect(),
            self.rt.clone(),
            self.enabled_lanes(),
        );
        // A sum has a NaN if a term has. If it has one otherwise, the guards change nothing.
        let mut sums = BTreeMap::new();
        let witnesses = stretch.witnesses();
        for (&result, name) in results.iter().zip(&names).filter(|(result, _)| !witnesses.contains(result)) {
            let sum = sums.entry(self.function.types.class(self.function.ty(result)));
            sum.and_modify(|sum| *sum = code!(self, #rt::Slope::plus_in(#sum, #name, #lanes)))
                .or_insert(quote!(#name));
        }
        let sums = sums.values();
        code!(self, let (#(#names,)*) = 'derivatives: {
            #[cfg(not(debug_assertions))]
            {
                #quick
                if !(#(#rt::has_nan(#sums))|*) {
                    break 'derivatives (#(#names,)*);
                }
                ::core::hint::cold_path();
            }
            #guarded
            (#(#names,)*)
        };)
    }
}
