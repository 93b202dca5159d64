//! Why a loop does without an optimisation. Every analysis that can say no to a loop says it with one of
//! these.

use crate::ir::{Function, Op, Origin, Value, Var};
use proc_macro2::Span;

/// A reason, and the operation that is at fault. That is the loop itself if no single one is.
#[derive(Clone, Copy, Debug)]
pub struct Declined {
    pub reason: Reason,
    pub span: Span,
}

pub type Verdict<T> = Result<T, Declined>;

/// [`Reason::describe`] says what each one means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    // Where the loop is.
    SwitchedOff,
    InClosure,
    InBranch,
    InPacks,
    InUnfusedLoop,
    OnThreads,

    // How it runs, and what it carries.
    StopsEarly,
    Recurrence(Value),
    OrderedSum(Value),
    OtherType(Value),

    // What its body does.
    Call,
    ConstantCode,
    Branch,
    InnerLoop,
    UnevenInnerLoop,
    Aggregate,
    NoVectorInstruction,
    Tape,

    // How it reaches memory.
    Scattered(Var),
    Overlap(Var),
    OtherElements(Var),
    UnknownContainer(Var),
    SharedByThreads(Var),
    NotDivisible(Var),
    Checkpoint,

    // What it would gain.
    FewIterations,
    TooLarge,
    NoFaster,
    VectorsAreFaster,

    // The loops that have a routine of their own.
    NotASearch,
    NotAProduct,
    NeedsFastMath,

    // Fusion.
    ChecksFinite,
    ManyLaterLoops,
    NoSum,
    NeedsNoTape,
    LastingWrite(Var),
    UnknownSlopeOfSums,
    UnknownSlopeOfInnerSum,
    UnknownSlopeOfLongSum,
}

impl Reason {
    pub fn at(self, op: &Op) -> Declined {
        Declined { reason: self, span: op.span }
    }

    /// Declines for this reason, at `op`, unless `holds`.
    pub fn unless(self, holds: bool, op: &Op) -> Verdict<()> {
        if holds { Ok(()) } else { Err(self.at(op)) }
    }

    /// A clause about the loop, for the user, that can follow "because".
    pub fn describe(self, function: &Function) -> String {
        let value = |value| name(function, Origin::Value(value)).unwrap_or_else(|| "a value".into());
        let var = |var| name_of_var(function, var);
        let fixed = match self {
            Self::SwitchedOff => "that is switched off",
            Self::InClosure => "it is in a closure that is passed to another function",
            Self::InBranch => "it is in a branch",
            Self::InPacks => "a loop around it runs in packs",
            Self::InUnfusedLoop => "the loop around it is not",
            Self::OnThreads => "its iterations go to threads",
            Self::StopsEarly => "the number of its iterations is not known when it starts",
            Self::Recurrence(carried) => {
                let carried = value(carried);
                return format!("each iteration hands {carried} to the next, and does more than add to it");
            }
            Self::OrderedSum(sum) => return format!("the terms of {} have to be added in order", value(sum)),
            Self::OtherType(other) => {
                return format!("it needs {} to be known as the float that it mostly works on", value(other));
            }
            Self::Call => "it makes a call that is not inlined",
            Self::ConstantCode => "it runs code that the macro cannot see into",
            Self::Branch => "it branches",
            Self::InnerLoop => "it has a loop inside",
            Self::UnevenInnerLoop => "a loop inside it may not run equally often in each iteration",
            Self::Aggregate => "it makes, moves or resizes something that is not a number",
            Self::NoVectorInstruction => "one of its operations has no vector instruction",
            Self::Tape => "its values go through the tape in an order that lanes cannot keep",
            Self::Scattered(root) => {
                return format!("it does not go through {} one element after another", var(root));
            }
            Self::Overlap(root) => {
                return format!("one iteration may touch a part of {} that another changes", var(root));
            }
            Self::OtherElements(root) => {
                return format!("{} is not known to hold the floats that it mostly works on", var(root));
            }
            Self::UnknownContainer(root) => {
                return format!("{} is not known to be a slice, an array or a `Vec`", var(root));
            }
            Self::SharedByThreads(root) => return format!("threads share {}", var(root)),
            Self::NotDivisible(root) => {
                return format!("each thread cannot be given a part of {} to change", var(root));
            }
            Self::Checkpoint => "it has a checkpoint",
            Self::FewIterations => "it has too few iterations",
            Self::TooLarge => "its body is too large",
            Self::NoFaster => "that is not expected to be faster",
            Self::VectorsAreFaster => "vectors are expected to be faster",
            Self::NotASearch => "it does more than look for the greatest or least of some floats",
            Self::NotAProduct => "it is not a nest of three loops that only multiplies flat matrices",
            Self::NeedsFastMath => "that would add in another order, which needs `fast_math`",
            Self::ChecksFinite => "`check_finite` has to see each true derivative",
            Self::ManyLaterLoops => "too many loops follow it",
            Self::NoSum => "it adds up no differentiated sum",
            Self::NeedsNoTape => "it needs no tape as it is",
            Self::LastingWrite(root) => {
                return format!("what it writes to {} may be read after the iteration", var(root));
            }
            Self::UnknownSlopeOfSums => "it has several sums, whose slopes are not known before it runs",
            Self::UnknownSlopeOfInnerSum => {
                "it is an inner loop, and the slope of its sum is not known before it runs"
            }
            Self::UnknownSlopeOfLongSum => {
                "the slope of its sum is not known before it runs, and fusing would save no memory"
            }
        };
        fixed.into()
    }
}

/// What the user calls a variable that is indexed.
pub fn name_of_var(function: &Function, var: Var) -> String {
    name(function, Origin::Var(var)).unwrap_or_else(|| "a sequence".into())
}

/// What the user calls it, if it has a name.
fn name(function: &Function, origin: Origin) -> Option<String> {
    match origin {
        Origin::Value(value) => function.values[value].name.as_ref().map(|name| format!("`{name}`")),
        Origin::Var(var) => match function.vars[var].origin {
            Some(primal) => name(function, primal).map(|primal| format!("the derivative of {primal}")),
            None => Some(format!("`{}`", function.vars[var].name)),
        },
    }
}
