//! Why an equation was not solved.

use std::fmt;

/// Why an equation was not solved.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// The rate has more or fewer numbers than the state.
    #[non_exhaustive]
    WrongShape {
        /// The length of the state.
        expected: usize,
        /// That of the rate.
        found: usize,
    },
    /// An input, or the rate at one of the given times, is infinite or NaN.
    #[non_exhaustive]
    NotFinite {
        /// What holds such a number.
        what: &'static str,
    },
    /// There are no times, or they both rise and fall.
    WrongTimes,
    /// A tolerance is not a positive number.
    WrongTolerance,
    /// No step that floats can tell from zero is exact enough.
    #[non_exhaustive]
    StepUnderflow {
        /// How far the solver came.
        time: f64,
    },
    /// The steps ran out.
    #[non_exhaustive]
    TooManySteps {
        /// How far the solver came.
        time: f64,
    },
    /// The rate jumps between two of the given times. A derivative would miss how the jump moves.
    #[non_exhaustive]
    Jump {
        /// Where it does.
        time: f64,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WrongShape { expected, found } => {
                write!(f, "the rate has the wrong shape: its length is {found}, expected {expected}")
            }
            Self::NotFinite { what } => write!(f, "{what} is not finite"),
            Self::WrongTimes => {
                f.write_str("the times have to start with the initial one, and only rise or only fall")
            }
            Self::WrongTolerance => f.write_str("the tolerances have to be positive and finite"),
            Self::StepUnderflow { time } => write!(
                f,
                "the step size underflows at the time {time}: the solution or its slopes may blow up there, the rate \
                 may jump or be NaN, or the tolerances may be too tight"
            ),
            Self::TooManySteps { time } => {
                write!(
                    f,
                    "the steps ran out at the time {time}; allow more, or use `solve_stiff` if the equation is stiff"
                )
            }
            Self::Jump { time } => write!(
                f,
                "the rate jumps at the time {time}, which a derivative would miss; put that time among the given ones, \
                 or smooth the jump"
            ),
        }
    }
}

impl std::error::Error for Error {}
