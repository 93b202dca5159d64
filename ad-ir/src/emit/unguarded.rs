//! Takes a stretch of derivative arithmetic without its guards against zero times infinity.
//!
//! Where a guard would have mattered there is a NaN, which reaches what the stretch gives. Only then is it
//! done again, guarded.

use super::*;

/// Operations that follow each other, in three groups that can run one after the other.
#[derive(Default)]
pub(super) struct Stretch<'a> {
    pub before: Vec<&'a Op>,
    arithmetic: Vec<&'a Op>,
    /// The sums into shadows.
    pub after: Vec<&'a Op>,
}

fn is_guarded(op: &Op) -> bool {
    matches!(op.kind, OpKind::Prim(Prim::Scale | Prim::Chain))
}

impl<'a> Stretch<'a> {
    /// The longest one that `ops` start with. It may be empty.
    pub fn of(function: &Function, ops: &'a [Op]) -> Self {
        let (mut stretch, mut derived) = (Self::default(), HashSet::new());
        for op in ops {
            let is_derived = op.operands().any(|operand| derived.contains(&operand));
            let keeps_nan = match &op.kind {
                OpKind::Prim(Prim::Binary(binary)) => {
                    binary.is_arithmetic() && function.types.is_float(function.ty(op.results[0]))
                        || *binary == Binary::Mul
                }
                OpKind::Prim(prim) => matches!(prim, Prim::Sum | Prim::Neg | Prim::Select),
                _ => false,
            };
            let is_untouched =
                |place: &Place| stretch.after.iter().all(|sum| sum.places[0].root != place.root);
            match op.kind {
                _ if is_guarded(op) || is_derived && keeps_nan => {
                    derived.insert(op.results[0]);
                    stretch.arithmetic.push(op);
                }
                OpKind::Accumulate => stretch.after.push(op),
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

    pub fn len(&self) -> usize {
        self.before.len() + self.arithmetic.len() + self.after.len()
    }

    /// The values that it gives, if checking them costs less than the guards.
    pub fn results(&self, uses: &HashMap<Value, usize>) -> Option<Vec<Value>> {
        let mut inner_uses = HashMap::new();
        self.arithmetic
            .iter()
            .flat_map(|op| &op.args)
            .for_each(|&arg| *inner_uses.entry(arg).or_insert(0) += 1);
        let results = self.arithmetic.iter().map(|op| op.results[0]);
        let results: Vec<_> = results.filter(|result| uses.get(result) != inner_uses.get(result)).collect();
        let guards = self.arithmetic.iter().filter(|op| is_guarded(op)).count();
        (!results.is_empty() && guards >= results.len() + 4).then_some(results)
    }
}

impl Emitter<'_> {
    pub(super) fn unguarded(&mut self, stretch: &Stretch, results: &[Value]) -> TokenStream {
        let (mut quick, mut guarded) = (TokenStream::new(), TokenStream::new());
        for &op in &stretch.arithmetic {
            self.at(op.span);
            let statement = self.op(op);
            quick.extend(if is_guarded(op) {
                let (args, lanes, rt) = (self.values(&op.args), self.enabled_lanes(), self.rt.clone());
                self.statement(op, code!(self, #rt::Slope::times_in(#(#args),*, #lanes)))
            } else {
                statement.clone()
            });
            guarded.extend(statement);
        }
        let (names, rt, lanes): (Vec<_>, _, _) = (
            results.iter().map(|&result| self.name(result)).collect(),
            self.rt.clone(),
            self.enabled_lanes(),
        );
        // A sum has a NaN if a term has. If it has one otherwise, the guards change nothing.
        let mut sums = BTreeMap::new();
        for (&result, name) in results.iter().zip(&names) {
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
