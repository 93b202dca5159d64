//! What a formula computes, as structured code on floats and tests.

use crate::Form;

/// A float or a test, by the order in which they were made. The operands' floats come first.
pub type Id = u32;

pub struct Graph {
    pub body: Block,
    /// How many ids there are.
    pub len: usize,
    /// The result, or the parts of one that is a tuple. The body yields their floats.
    pub parts: Vec<Form>,
    pub presence: Presence,
    /// Whether what it yields has the crate's bits. If not, it is good only for its derivatives.
    pub is_exact: bool,
}

/// Whether the result is in an `Option`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Always,
    If(Id),
    /// Only the crate can say.
    Perhaps,
}

#[derive(Default)]
pub struct Block {
    pub steps: Vec<Step>,
    pub yields: Vec<Id>,
}

pub enum Step {
    Define(Id, Node),
    /// The first arm runs if the test holds. What it yields gets the ids from `first` on.
    Branch {
        test: Id,
        arms: [Block; 2],
        first: Id,
    },
}

pub enum Node {
    Constant(f64),
    /// The number that the crate's own call gave, without a derivative.
    Value,
    /// A function of one float has it twice.
    Apply(Function, [Id; 2]),
    Compare(Comparison, [Id; 2]),
    /// The first, with the derivative of the second.
    Alike([Id; 2]),
    /// The root of `square`, which is the sum of the squares of `parts`. It has a kink at zero.
    Length {
        square: Id,
        parts: Vec<Id>,
        /// Whether it has to have its slopes where `square` is out of range.
        is_careful: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Unequal,
    /// Of two tests.
    Both,
}

macro_rules! functions {
    ($($function:ident $name:literal $arity:literal,)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Function { $($function,)* }

        impl Function {
            /// That of the method of floats, or of the operator's trait.
            pub fn name(self) -> &'static str {
                match self { $(Self::$function => $name,)* }
            }

            pub fn arity(self) -> usize {
                match self { $(Self::$function => $arity,)* }
            }
        }
    };
}

functions! {
    Add "add" 2,
    Sub "sub" 2,
    Mul "mul" 2,
    Div "div" 2,
    Neg "neg" 1,
    Abs "abs" 1,
    Signum "signum" 1,
    Floor "floor" 1,
    Trunc "trunc" 1,
    Min "min" 2,
    Max "max" 2,
    Sqrt "sqrt" 1,
    Exp "exp" 1,
    Ln "ln" 1,
    Powf "powf" 2,
    Sin "sin" 1,
    Cos "cos" 1,
    Asin "asin" 1,
    Acos "acos" 1,
    Atan2 "atan2" 2,
}
