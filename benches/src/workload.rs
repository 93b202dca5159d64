//! What the benchmark programs need from a problem, whatever the shape of its derivative.

use std::time::Duration;

use crate::timing::timed;

/// A problem, and the size of its benchmark input.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each problem's `generate` defines its sizes")]
pub enum Size {
    Gmm { d: usize, k: usize, n: usize },
    Ba { n: usize, m: usize, p: usize },
    Ht { vertices: usize, triangles: usize, points: usize },
    Lstm { layers: usize, length: usize, width: usize },
    Kmeans { k: usize, n: usize, d: usize },
    Llsq { n: usize, m: usize },
    Lse { n: usize },
    Ode { n: usize, steps: usize },
    Det { ell: usize },
    Particle(Modes),
    Saddle(Modes),
}

/// A way to take a derivative.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// By `jvp`, a direction at a time.
    Forward,
    /// By `grad`.
    Reverse,
}

/// The ways to take a derivative of a function that itself takes one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the names say which derivative")]
pub struct Modes {
    pub outer: Mode,
    pub inner: Mode,
}

impl Modes {
    /// The four pairs.
    pub const ALL: [Self; 4] = [
        Self { outer: Mode::Forward, inner: Mode::Forward },
        Self { outer: Mode::Forward, inner: Mode::Reverse },
        Self { outer: Mode::Reverse, inner: Mode::Forward },
        Self { outer: Mode::Reverse, inner: Mode::Reverse },
    ];

    /// GradBench's name for the pair, such as `fr`.
    pub fn name(self) -> String {
        let letter = |mode| if mode == Mode::Forward { 'f' } else { 'r' };
        [self.outer, self.inner].map(letter).iter().collect()
    }
}

/// What a task computed, laid out flat so that tools can be compared.
#[derive(Default)]
pub struct Output {
    /// The floats of the objective or of the derivative.
    pub numbers: Vec<f64>,
    /// A sparse Jacobian's row offsets, then its columns.
    pub indices: Vec<usize>,
    /// The objective, where a gradient gives it too.
    pub value: Option<f64>,
}

impl From<Vec<f64>> for Output {
    fn from(numbers: Vec<f64>) -> Self {
        Self { numbers, ..Self::default() }
    }
}

/// Work that can be repeated in the same buffers.
pub trait Task {
    /// Does the work once, and says how long that took.
    fn run(&mut self) -> Duration;

    /// What the last run computed.
    fn output(&self) -> Output;
}

/// Makes a task of `work` on `buffers`. `flatten` is not timed.
pub fn task<'a, B: 'a>(
    buffers: B,
    work: impl Fn(&mut B) + 'a,
    flatten: impl Fn(&B) -> Output + 'a,
) -> Box<dyn Task + 'a> {
    struct Parts<B, W, F>(B, W, F);

    impl<B, W: Fn(&mut B), F: Fn(&B) -> Output> Task for Parts<B, W, F> {
        fn run(&mut self) -> Duration {
            timed(|| self.1(&mut self.0)).1
        }

        fn output(&self) -> Output {
            self.2(&self.0)
        }
    }

    Box::new(Parts(buffers, work, flatten))
}

/// Makes a task of `work` that overwrites `length` floats. They start as NaN, to expose any it skips.
pub fn flat_task<'a>(length: usize, work: impl Fn(&mut [f64]) + 'a) -> Box<dyn Task + 'a> {
    task(vec![f64::NAN; length], move |numbers| work(numbers), |numbers| numbers.clone().into())
}

/// A problem together with its input.
pub trait Workload {
    /// The plain function, unless the objective itself takes a derivative.
    fn plain(&self) -> Option<Box<dyn Task + '_>>;

    /// All that GradBench times as the derivative.
    fn derivative(&self) -> Box<dyn Task + '_>;
}

/// A scalar objective together with its input.
pub trait Objective {
    /// How many numbers it is differentiated by.
    fn parameter_count(&self) -> usize;

    /// Runs the plain function.
    fn value(&self) -> f64;

    /// Writes pullback's gradient, the parameters' entries end to end, and returns the value.
    fn gradient_into(&self, gradient: &mut [f64]) -> f64;
}

impl<T: Objective> Workload for T {
    fn plain(&self) -> Option<Box<dyn Task + '_>> {
        Some(flat_task(1, |value| value[0] = self.value()))
    }

    fn derivative(&self) -> Box<dyn Task + '_> {
        task(
            (f64::NAN, vec![f64::NAN; self.parameter_count()]),
            |(value, gradient)| *value = self.gradient_into(gradient),
            |(value, gradient)| Output { value: Some(*value), ..gradient.clone().into() },
        )
    }
}

/// A scalar function of one flat array, with its data. Unlike an [`Objective`], it runs at any point.
pub trait Program {
    /// The benchmark's point.
    fn parameters(&self) -> &[f64];

    /// Runs the plain function.
    fn value(&self, parameters: &[f64]) -> f64;

    /// Writes pullback's gradient, and returns the value.
    fn gradient_into(&self, parameters: &[f64], gradient: &mut [f64]) -> f64;
}
