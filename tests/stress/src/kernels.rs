//! Compares a made-up kernel with its loops as they are written, and its derivatives with those loops on
//! duals.

use crate::dual::Bounded;
use crate::{Dual, Verdict};
use fastrand::Rng;
pub use pullback::ndarray::{Array2, Array3};
pub use pullback::{autodiff, sparse::*, sparse_kernel};
pub use sparse_kernels::sample::Sample;

const ROUNDS: u64 = 24;
const LENGTHS: [usize; 10] = [0, 1, 2, 3, 4, 4, 5, 6, 9, 14];

/// A tensor's elements in row-major order, each if it is stored.
pub type Stored = Vec<Option<f64>>;

pub struct Operand {
    pub value: Stored,
    pub tangent: Stored,
    pub gradient: Stored,
}

/// What a kernel gave for some random operands. The last of those is the scalar.
pub struct Round {
    pub operands: Vec<Operand>,
    /// From the kernel, its `vjp` and its `jvp`.
    pub values: [Stored; 3],
    pub written: Vec<f64>,
    pub seed: Vec<f64>,
    pub tangent: Vec<f64>,
}

/// The loops over flat operands, each with the mask of what it stores.
pub type Oracle = fn(&[(Vec<Dual>, Vec<bool>)], [usize; 3]) -> Vec<Dual>;

/// The judge of the functions `kernel`, `written` and `oracle::dense`.
#[macro_export]
macro_rules! kernel_case {
    ($block:literal; $($len:ident)*; $($name:ident $tangent:ident $gradient:ident: $ty:ty [$($shape:expr),*],)*
     => $result:ty [$($out:expr),*]) => {
        pub fn judge() -> $crate::Verdict {
            let oracle: Oracle = |operands, [$($len),*]| {
                let [$($name,)* alpha] = operands else { unreachable!() };
                oracle::dense($(&$name.0, &$name.1,)* alpha.0[0], $($len),*)
            };
            $crate::kernels::judge($block, oracle, |rng, [$($len),*]| {
                $(let $name = <$ty>::random(&[$($shape),*], rng);)*
                $(let $tangent = $name.alike(&[$($shape),*], rng);)*
                let (alpha, seed) = (rng.f64() + 0.5, <$result>::random(&[$($out),*], rng));
                let (reverse, ($($gradient,)* by_alpha)) = kernel::vjp($(&$name,)* alpha, $($len,)* seed.clone());
                let (forward, tangent) = kernel::jvp($(&$name,)* alpha, $($len,)* $(&$tangent,)* 0.5);
                Round {
                    operands: vec![
                        $(Operand { value: $name.stored(), tangent: $tangent.stored(), gradient: $gradient.stored() },)*
                        Operand { value: alpha.stored(), tangent: 0.5.stored(), gradient: by_alpha.stored() },
                    ],
                    values: [kernel($(&$name,)* alpha, $($len),*).stored(), reverse.stored(), forward.stored()],
                    written: written($(&$name,)* alpha, $($len),*).flat(),
                    seed: seed.flat(),
                    tangent: tangent.flat(),
                }
            })
        }
    };
}

/// Every length is a multiple of `block`.
pub fn judge(block: usize, oracle: Oracle, run: fn(&mut Rng, [usize; 3]) -> Round) -> Verdict {
    let mut compared = 0;
    for seed in 0..ROUNDS {
        pullback::__runtime::limit_lanes(2 << (seed % 3));
        let rng = &mut Rng::with_seed(seed);
        let lengths = [(); 3].map(|()| LENGTHS[rng.usize(..LENGTHS.len())].next_multiple_of(block));
        let fault = |fault| format!("{fault}, for the lengths {lengths:?} in round {seed}");
        compared +=
            usize::from(run(rng, lengths).check(|operands| oracle(operands, lengths)).map_err(fault)?);
    }
    Ok(compared)
}

fn mask(stored: &Stored) -> Vec<bool> {
    stored.iter().map(Option::is_some).collect()
}

fn agree(fault: &str, found: f64, expected: Bounded) -> Result<(), String> {
    let agrees = (found - expected.exact).abs() <= 1e-10 * (1.0 + expected.size) + expected.slack;
    if agrees { Ok(()) } else { Err(format!("{fault}: {found:?} for {:?}", expected.exact)) }
}

impl Round {
    /// Whether the derivatives were finite, and so could be compared.
    fn check(&self, oracle: impl Fn(&[(Vec<Dual>, Vec<bool>)]) -> Vec<Dual>) -> Result<bool, String> {
        let along = |moves: &dyn Fn(usize) -> bool| {
            let operand = |(at, operand): (usize, &Operand)| {
                let dual = |pair| match pair {
                    (&Some(value), &Some(tangent)) if moves(at) => Dual::input(value, tangent, 0.0),
                    (value, _) => Dual::of(Option::unwrap_or_default(*value)),
                };
                (operand.value.iter().zip(&operand.tangent).map(dual).collect(), mask(&operand.value))
            };
            oracle(&Vec::from_iter(self.operands.iter().enumerate().map(operand)))
        };
        let expected = along(&|_| true);
        if !expected.iter().all(|it| it.value.is_finite() && it.first().is_finite()) {
            return Ok(false);
        }
        let [value, reverse, forward] = &self.values;
        if value != reverse || value != forward || value.len() != expected.len() {
            return Err(format!("other values: from the derivatives: {:?}", self.values));
        }
        for (at, expected) in expected.iter().enumerate() {
            agree("value: not as written", value[at].unwrap_or_default(), Bounded::of(self.written[at]))?;
            agree("jvp: wrong tangent", self.tangent[at], expected.first())?;
        }
        for (at, Operand { value, tangent, gradient }) in self.operands.iter().enumerate() {
            if mask(gradient) != mask(value) {
                return Err(format!("vjp: other pattern: in operand {at}"));
            }
            let found = gradient
                .iter()
                .flatten()
                .zip(tangent.iter().flatten())
                .map(|(slope, step)| slope * step)
                .sum();
            let weighted = along(&|moved| moved == at).into_iter().zip(&self.seed);
            let expected =
                weighted.fold(Bounded::default(), |sum, (it, &seed)| sum + it.first() * Bounded::of(seed));
            agree("vjp: wrong gradient", found, expected)?;
        }
        Ok(true)
    }
}
