//! Finds the innermost loops that can run in vectors of the machine's own width.
//!
//! The loop has to work on `f64`s at indices that step by one, and carry nothing but sums of
//! derivatives. Each lane does the scalar operations, so primal values keep their bits.

use crate::ir::*;
use std::collections::{BTreeSet, HashMap};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// The counter plus something invariant.
    Stepping,
    Vector,
    /// A carried sum on its way through the body.
    Summing,
}

/// The runs of one sequence that the loop touches.
pub struct Runs {
    pub sequence: Place,
    pub starts: Vec<Value>,
    pub is_written: bool,
}

#[derive(Default)]
pub struct VectorLoop {
    /// A value that is not here is invariant.
    forms: HashMap<Value, Form>,
    pub runs: Vec<Runs>,
    /// The parameters that have to have come again.
    pub reread: BTreeSet<Var>,
}

pub fn split(place: &Place) -> Option<(Place, Value)> {
    let (&Step::Index(index, ty), path) = place.path.split_last()? else { return None };
    Some((Place { root: place.root, path: path.to_vec(), ty }, index))
}

impl VectorLoop {
    pub fn of(function: &Function, op: &Op) -> Option<Self> {
        function.allows(Optimisation::Vectors).then_some(())?;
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
                    | Prim::Chain
                    | Prim::Curve
                    | Prim::Size
                    | Prim::Report(_)
                    | Prim::Common(_)
                    | Prim::Vanished
                    | Prim::Doubt(_),
                ),
                _,
            ) if are_floats(0) => Some(Form::Vector),
            (OpKind::Prim(Prim::Float(FloatFn::Sqrt)), _) if are_floats(0) => Some(Form::Vector),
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

    pub fn varies(&self, value: Value) -> bool {
        self.forms.contains_key(&value)
    }

    /// Whether the operation works on lanes, and not once before the loop.
    pub fn is_in_lanes(&self, op: &Op) -> bool {
        !op.places.is_empty() && op.operands().any(|operand| self.forms.contains_key(&operand))
            || op
                .results
                .first()
                .is_some_and(|result| matches!(self.forms.get(result), Some(Form::Vector | Form::Summing)))
    }
}
