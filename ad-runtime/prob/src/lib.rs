//! What the `#[probabilistic]` models of `pullback` run on. Use it through that crate.

mod address;
#[cfg(feature = "nuts")]
mod approximate;
#[cfg(feature = "nuts")]
mod checking;
mod choices;
mod cursor;
mod density;
mod distributions;
mod draws;
mod earlier;
mod error;
mod exact;
#[cfg(feature = "nuts")]
mod expansion;
mod failure;
mod filter;
mod gp;
mod hamiltonian;
mod inference;
mod law;
mod layout;
mod linear;
mod macros;
mod model;
#[cfg(feature = "nuts")]
mod nuts;
mod pattern;
mod run;
#[cfg(feature = "hessian")]
mod second;
mod shape;
#[cfg(feature = "serde")]
mod stored;
mod subspaces;
mod trace;
mod tracer;
mod transform;
mod tree;
mod value;

// The attribute's second stage is found here, as it would be in `pullback`.
use pullback_macros::autodiff;

/// The attribute of this crate's own code. Only a program that asks for second derivatives waits for them.
mod attribute {
    #[cfg(not(feature = "hessian"))]
    pub use pullback_macros::autodiff;
    #[cfg(feature = "hessian")]
    pub use pullback_macros::autodiff_twice as autodiff;
}

/// What a model with the option `hessian` has among its items.
#[cfg(feature = "hessian")]
#[doc(hidden)]
#[macro_export]
macro_rules! __needs_hessians {
    () => {};
}

#[cfg(not(feature = "hessian"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __needs_hessians {
    () => {
        ::core::compile_error!(
            "a model's `hessian` needs the feature `prob-hessian` of `pullback`; add it to `features` in `Cargo.toml`"
        );
    };
}

/// Probabilistic models: distributions, traces, inference and its results.
///
/// ```
/// use pullback::rand::{SeedableRng, rngs::StdRng};
/// use pullback::{prob::*, probabilistic};
///
/// #[probabilistic]
/// fn coin(flips: &[bool]) {
///     let bias = sample!("bias", Beta::new(2.0, 2.0));
///     for (i, flip) in flips.iter().enumerate() {
///         observe!(("flip", i), Bernoulli::new(bias), flip);
///     }
/// }
///
/// let model = coin::bind(&[true, true, false, true]);
/// let particles = importance_sampling(&model, &Choices::new(), 2000, &mut StdRng::seed_from_u64(1))?;
/// assert!((particles.mean("bias")? - 5.0 / 8.0).abs() < 0.02);
/// # Ok::<(), ModelError>(())
/// ```
pub mod public {
    pub use super::address::{Address, Key, ToAddress};
    #[cfg(feature = "nuts")]
    pub use super::approximate::{Approximation, Mode, Optimiser};
    #[cfg(feature = "nuts")]
    pub use super::checking::{Loo, LooComparison, LooRank};
    pub use super::choices::{Choices, Selection};
    pub use super::density::LogDensity;
    pub use super::distributions::public::*;
    pub use super::draws::{Draws, Statistics, Summary};
    pub use super::error::{ErrorKind as ModelErrorKind, ModelError};
    pub use super::filter::ParticleFilter;
    pub use super::gp::{CovarianceKernel, correlate, distances, distances_around, kernel_matrix};
    pub use super::hamiltonian::Leapfrog;
    pub use super::inference::{
        Particles, importance_sampling, importance_sampling_with, metropolis_hastings,
        metropolis_hastings_with,
    };
    pub use super::model::Model;
    #[cfg(feature = "nuts")]
    pub use super::nuts::Nuts;
    pub use super::trace::{Choice, Role, Trace, TraceExt};
    pub use super::tree::TreeTrace;
    pub use super::value::{FromValue, ToValue, Value};
    pub use crate::{call, draw, factor, observe, record, reject, sample};
}

/// All that generated code names in this crate.
pub mod plumbing {
    pub use super::cursor::{Cursor, read_choice, read_vector, score};
    pub use super::distributions::plumbing::*;
    pub use super::exact::{Exactly, Inexactly, Restorable, Unrestorable};
    pub use super::pattern::Pattern;
    pub use super::public::*;
    pub use super::run::{Callee, Locate, Origin, Run, built_in, count, finished, same};
    pub use super::transform::{constrain, gaps, simplex_logs, widened};
    pub use super::value::{Described, Probe, Undescribed};
    pub use crate::__needs_hessians as needs_hessians;
    pub use pullback_runtime::__runtime::std;
    pub use pullback_runtime::buffers::repeated;
    pub use rand::Rng;
}

/// The same for this crate's own annotated code, under the paths that it has in `pullback`.
mod __runtime {
    pub use crate::plumbing as prob;
    pub use pullback_runtime::__runtime::*;
}
