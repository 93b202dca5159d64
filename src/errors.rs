//! The names that show in compile errors. Nothing here is for use in a program, or is stable.
//!
//! Where only rustc knows the types, a refusal is a bound that does not hold. The error's first line and its
//! notes say what to do; implementing the trait is never the answer. rustc gives an item its short name only
//! if a documented module has it, which is why this one exists.

#[doc(no_inline)]
pub use pullback_runtime::__runtime::{
    Absent, Accumulation, AssignOperator, BinaryRule, Constant, Conversion, ConversionRule, Directions,
    Discrete, Fallible, LacksForward, LacksHessian, LacksReverse, Lend, Lent, Locate, LocateMut,
    LosesNothing, Mappable, MethodNeedsAutodiffToWrite, NeedsNoDerivative, NeedsNoForward, NeedsNoHessian,
    NeedsNoReverse, No, NoDerivative, NotPromised, OneFloat, OnlyDiscrete, Operator, PresumedIterator, Real,
    Rule, Sequence, Summing, Tangential, Yes, discrete, len, locate, not_promised, op,
    require_differentiable,
};

#[doc(no_inline)]
pub use pullback_runtime::__runtime::{
    Arguments, Cloning, Duplicating, Lingering, NoRule, Provided, Sealing, These, Unless, Written,
    derive_clone_since_a_derivative_copies_what_is_moved,
    derive_clone_since_a_derivative_takes_it_for_a_plain_copy,
    derive_differentiable_or_take_skip_off_the_field, put_autodiff_on_the_function_that_is_given_this_type,
    put_autodiff_on_the_impl_for, start_the_variables_name_with_an_underscore,
    write_out_the_macros_in_the_impl_for,
};

#[doc(no_inline)]
pub use pullback_runtime::faults::*;

#[doc(no_inline)]
pub use pullback_runtime::protocol::guess::{
    Functions, HiddenByInherent, IsFloat, IsKnownFunction, IsOneVariable, IsOwner, IsVariable, MayLend,
    MayLinger, NotAVariable, NotParallel, NotTheSame, OfRayon, OnlyLooks, Origin, OtherVariable,
    ReadWithoutEffect, StandardAdaptor, StandardOwner, course, expect_adaptor, expect_float, expect_iterator,
    expect_lender, expect_no_destructor, expect_no_effect, expect_owner, expect_sealed,
    expect_standard_owner,
};
