//! Why checkpointed code cannot run a second time.

use std::fmt;

/// Those that hold a string name a type.
#[derive(Clone, Copy)]
pub enum Obstacle {
    State(&'static str),
    Context(&'static str),
    Answer(&'static str),
    LargeChange(&'static str),
    Iterator(&'static str),
    Destructor,
    BorrowedChange,
    LentConstant,
    ClosureTangent,
    AnswerOnThread,
    Signature,
}

const SAVEABLE: &str = "numbers, standard containers of them and `Differentiable` types can be saved";

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::State(ty) => write!(f, "it changes or takes a `{ty}`, which cannot be saved; {SAVEABLE}"),
            Self::Context(ty) => write!(
                f,
                "it reads a `{ty}`, which does not last until the reverse sweep and cannot be saved; \
                 {SAVEABLE}"
            ),
            Self::Answer(ty) => write!(
                f,
                "code in it that may have an effect, and so runs only once, gives a `{ty}`, which cannot be \
                 saved; \
                 {SAVEABLE}"
            ),
            Self::LargeChange(ty) => write!(
                f,
                "a closure, or code that runs only once, changes a `{ty}` that is too large to save each \
                 time; \
                 change it by indexing in the loop itself"
            ),
            Self::Iterator(ty) => write!(
                f,
                "it iterates over a `{ty}`, which may have effects; collect the items into a `Vec` first"
            ),
            Self::Destructor => f.write_str("it makes a value with a destructor, which would run twice"),
            Self::BorrowedChange => f.write_str(
                "code in it that runs only once changes a variable, and may return a borrow of it; \
                 state the type of that result",
            ),
            Self::LentConstant => f.write_str(
                "it lends a `&mut` constant, such as a generator, to a differentiated function; \
                 use the constant here, and pass on the numbers that it gives",
            ),
            Self::ClosureTangent => f.write_str(
                "in second order, it uses a parameter of a closure around it; copy that into a variable \
                 first",
            ),
            Self::AnswerOnThread => f.write_str(
                "code in a parallel loop in it that runs only once gives something other than numbers",
            ),
            Self::Signature => f.write_str(
                "it is an operator, or a parameter has a lifetime that a copy of the argument would not have",
            ),
        }
    }
}
