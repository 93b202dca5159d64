//! What each kind of operation takes and gives. Every match here is exhaustive, so a new kind has to say.

use super::sorts::Sort::{self, Any, Bits, Bool, Derivative, Factor, Float, I32, Int, Like, Usize};
use super::{Verdict, require};
use crate::ir::{Binary, Const, Constructor, Function, Op, OpKind, Phase, Prim, Query, Reshape, TapeOp};
use std::ops::RangeInclusive;

/// The arguments or the results of an operation.
struct Values {
    /// The sorts of the first few.
    sorts: Vec<Sort>,
    count: RangeInclusive<usize>,
}

pub struct Operands {
    args: Values,
    places: RangeInclusive<usize>,
    regions: RangeInclusive<usize>,
    results: Values,
}

const MANY: usize = usize::MAX;

impl Values {
    fn exactly(sorts: &[Sort]) -> Self {
        Self { sorts: sorts.to_vec(), count: sorts.len()..=sorts.len() }
    }

    fn any(count: RangeInclusive<usize>) -> Self {
        Self { sorts: Vec::new(), count }
    }
}

impl Operands {
    fn new(args: &[Sort], results: &[Sort]) -> Self {
        Self { args: Values::exactly(args), places: 0..=0, regions: 0..=0, results: Values::exactly(results) }
    }

    fn on_place(args: &[Sort], results: &[Sort]) -> Self {
        Self { places: 1..=1, ..Self::new(args, results) }
    }

    /// With no results, as it stands.
    fn taking(count: RangeInclusive<usize>) -> Self {
        Self { args: Values::any(count), ..Self::new(&[], &[]) }
    }

    fn giving(self, count: RangeInclusive<usize>) -> Self {
        Self { results: Values::any(count), ..self }
    }

    pub fn of(kind: &OpKind) -> Result<Self, String> {
        Ok(match kind {
            OpKind::Const(constant) => Self::new(&[], &[constant_sort(constant)]),
            OpKind::Prim(prim) => Self::of_prim(prim)?,
            OpKind::Opaque(_) => Self { places: 0..=MANY, ..Self::taking(0..=MANY).giving(0..=1) },
            OpKind::Call(call) => {
                // A second argument or result is the tangent of the first.
                let width = if call.is_second { 2 } else { 1 };
                let operands = match call.phase {
                    Phase::Plain => Self::taking(0..=MANY).giving(1..=1),
                    Phase::Tangent => Self::taking(0..=MANY).giving(2..=2),
                    Phase::Record => Self::taking(0..=MANY).giving(width..=width),
                    Phase::Replay => Self::taking(0..=width),
                };
                Self { places: 0..=MANY, regions: 0..=MANY, ..operands }
            }
            OpKind::Construct(constructor) => Self::of_constructor(constructor),
            OpKind::Declare => Self { places: 1..=1, ..Self::taking(0..=1) },
            OpKind::Load(_) | OpKind::Take => Self::on_place(&[], &[Any]),
            OpKind::Unpack(_, names) => {
                let count = names.len();
                Self { places: count + 1..=count + 1, ..Self::taking(0..=0).giving(count..=count) }
            }
            OpKind::Store | OpKind::Accumulate => Self::on_place(&[Any], &[]),
            OpKind::Swap => Self { places: 2..=2, ..Self::new(&[], &[]) },
            OpKind::Insert => Self::on_place(&[Usize, Any], &[]),
            OpKind::Remove => Self::on_place(&[Usize], &[Any]),
            OpKind::Truncate => Self::on_place(&[Usize], &[]),
            OpKind::Retire(_) | OpKind::Recycle | OpKind::Clear => Self::on_place(&[], &[]),
            OpKind::Query(query) => Self::of_query(query),
            OpKind::If => Self { regions: 2..=2, ..Self::new(&[Bool], &[]).giving(0..=MANY) },
            OpKind::Loop(repeat) => {
                let fewest = usize::from(repeat.bounded);
                Self { regions: 1..=1, ..Self::taking(fewest..=MANY).giving(1..=MANY) }
            }
            OpKind::Block(_) => Self { regions: 1..=1, ..Self::new(&[], &[]) },
            OpKind::Exit(_) | OpKind::Anchor(_) => Self::new(&[], &[]),
            OpKind::Derive(_) => {
                Self { places: 0..=MANY, regions: 1..=1, ..Self::taking(0..=MANY).giving(1..=MANY) }
            }
            OpKind::Checkpoint(_) => Self::taking(0..=1),
            OpKind::AccumulateScaled => Self { places: 2..=2, ..Self::new(&[Derivative], &[]) },
            OpKind::Rescale | OpKind::Reshape(Reshape::Mark) => Self::on_place(&[Derivative], &[]),
            OpKind::Reshape(Reshape::Lengthen(_)) => Self::on_place(&[Usize], &[]),
            OpKind::Reshape(Reshape::Convert | Reshape::Error) => Self::on_place(&[Any], &[]),
            OpKind::Reshape(Reshape::SumItems | Reshape::RepeatItem | Reshape::Regroup) => {
                Self::on_place(&[Any, Usize], &[])
            }
            OpKind::Tape(TapeOp::Push(_) | TapeOp::Spill(_)) => Self::new(&[Any], &[]),
            OpKind::Tape(TapeOp::Pop(_)) | OpKind::Seed | OpKind::SeedTangent => Self::new(&[], &[Any]),
            OpKind::Tape(TapeOp::PushBlock(_) | TapeOp::PopBlock(_)) => Self::new(&[Usize], &[Usize]),
            OpKind::Tape(TapeOp::Reread(read)) => Self::of(read)?,
            OpKind::Sweeps => Self { regions: 2..=2, ..Self::new(&[], &[]) },
        })
    }

    fn of_prim(prim: &Prim) -> Result<Self, String> {
        const SAME: Sort = Like(0);
        Ok(match prim {
            Prim::Binary(operator) => Self::of_binary(*operator),
            Prim::Neg => Self::new(&[Any], &[SAME]),
            Prim::Not => Self::new(&[Bits], &[SAME]),
            Prim::Float(function) => {
                require(!function.is_operator(), "is an operator, and no method")?;
                let mut args = vec![Float];
                for operand in &function.operands()[1..] {
                    args.push(if operand.is_integer { I32 } else { SAME });
                }
                Self::new(&args, &[SAME])
            }
            Prim::Int(function) => Self::new(&[Int, SAME, SAME][..function.arity()], &[SAME]),
            Prim::Test(_) => Self::new(&[Float], &[Bool]),
            Prim::Cast(_) | Prim::Widen | Prim::Coerce => Self::new(&[Any], &[Any]),
            Prim::Ascribe(_) => Self::new(&[Any], &[SAME]),
            Prim::Alike | Prim::WithTangent => Self::new(&[Derivative, SAME], &[SAME]),
            Prim::Refloat => Self::new(&[Float], &[Float]),
            Prim::Real => Self::new(&[I32], &[Float]),
            Prim::Select => Self::new(&[Bool, Any, Like(1)], &[Like(1)]),
            Prim::Wrapping(_) => Self::new(&[Usize, Usize], &[Usize]),
            Prim::Steps => Self::new(&[Int, SAME], &[Usize]),
            Prim::Forward => Self::new(&[Int, Usize], &[SAME]),
            Prim::Sum | Prim::Vanished => Self::new(&[Derivative, SAME], &[SAME]),
            Prim::Scale | Prim::Curve | Prim::Report(_) => Self::new(&[Derivative, Float], &[SAME]),
            Prim::Chain | Prim::Mark | Prim::Rescaled => Self::new(&[Derivative, Derivative], &[SAME]),
            Prim::Doubt(_) => Self::new(&[Derivative, SAME, Float], &[SAME]),
            Prim::Size | Prim::Marked | Prim::Common(_) | Prim::Tangent => Self::new(&[Derivative], &[SAME]),
        })
    }

    fn of_binary(operator: Binary) -> Self {
        use Binary::{Add, And, Div, Eq, Ge, Gt, Le, Lt, Mul, Ne, Or, Rem, Shl, Shr, Sub, Xor};
        match operator {
            // A derivative may be multiplied by a float that needs no guard.
            Mul => Self::new(&[Any, Factor], &[Like(0)]),
            Add | Sub | Div | Rem => Self::new(&[Any, Like(0)], &[Like(0)]),
            And | Or | Xor => Self::new(&[Bits, Like(0)], &[Like(0)]),
            Shl | Shr => Self::new(&[Int, Int], &[Like(0)]),
            Eq | Ne | Lt | Le | Gt | Ge => Self::new(&[Any, Like(0)], &[Bool]),
        }
    }

    fn of_constructor(constructor: &Constructor) -> Self {
        let operands = match constructor {
            Constructor::Tuple | Constructor::Array | Constructor::Vec => Self::taking(0..=MANY),
            Constructor::Record(_, members, _) => Self::taking(members.len()..=members.len()),
            Constructor::RepeatArray(_) | Constructor::RepeatVec | Constructor::Unmapped => {
                Self::new(&[Any, Usize], &[])
            }
            Constructor::Growable(_) => Self::new(&[Usize], &[]),
            Constructor::Boxed(_) => Self::taking(1..=2),
            Constructor::Closure(_) => Self::taking(2..=2),
            Constructor::Converted | Constructor::Failure | Constructor::Spread => Self::new(&[Any], &[]),
            Constructor::ArrayOf | Constructor::Mapped => Self::new(&[Any, Usize, Any], &[]),
            Constructor::Gathered => Self::new(&[Any, Any], &[]),
        };
        operands.giving(1..=1)
    }

    fn of_query(query: &Query) -> Self {
        match query {
            Query::Len => Self::on_place(&[], &[Usize]),
            Query::OwnLen => Self::on_place(&[], &[Any]),
            Query::InBounds => Self::on_place(&[], &[]),
            Query::HasPayload => Self::on_place(&[], &[Bool]),
            // It tests a place, or else a value.
            Query::Matches(_) => Self { args: Values::any(0..=1), places: 0..=1, ..Self::new(&[], &[Bool]) },
            Query::Locate(_) => Self::on_place(&[Any], &[Any]),
            Query::PartLength => Self::new(&[Usize], &[Usize]),
            Query::Finite => Self::new(&[Any], &[]),
        }
    }

    pub fn check_counts(&self, op: &Op) -> Verdict {
        let counts = [
            (&self.args.count, op.args.len(), "arguments"),
            (&self.places, op.places.len(), "places"),
            (&self.regions, op.regions.len(), "regions"),
            (&self.results.count, op.results.len(), "results"),
        ];
        match counts.into_iter().find(|(allowed, count, _)| !allowed.contains(count)) {
            Some((_, count, what)) => Err(format!("cannot have {count} {what}")),
            None => Ok(()),
        }
    }

    pub fn check_types(&self, function: &Function, op: &Op) -> Verdict {
        let args = self.args.sorts.iter().zip(&op.args);
        let results = self.results.sorts.iter().zip(&op.results);
        args.chain(results).try_for_each(|(sort, &value)| sort.check(function, op, value))
    }
}

fn constant_sort(constant: &Const) -> Sort {
    match constant {
        Const::Bool(_) => Bool,
        Const::Real(_) => Float,
        Const::Zero => Derivative,
        Const::Number(_) | Const::EmptySum | Const::One | Const::Undefined => Any,
    }
}
