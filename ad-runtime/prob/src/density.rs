//! A model as a function of one flat vector of unconstrained numbers.

use super::choices::Choices;
use super::cursor::Cursor;
use super::error::{ErrorKind, ModelError, Result, caught};
use super::layout::{Layout, Survey};
use super::model::Model;
use super::run::Handler;
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};

/// How many random points are tried for a start, and how many of them are looked into if none will do.
const ATTEMPTS: usize = 100;
const POST_MORTEMS: usize = 5;

type Compiled<A> = fn(A, &[f64], &mut Cursor<'_>, &mut [f64]) -> f64;

/// The log joint density of a model's unconstrained choices, in the order of sampling.
///
/// It includes the Jacobians of the transforms, and all normalising constants. Making it runs the model
/// twice, to find its layout. If that fails, [`check`](Self::check) says why, and [`dim`](Self::dim) and
/// [`value_and_grad`](Self::value_and_grad) panic with the same message.
///
/// ```
/// # use pullback::{prob::*, probabilistic};
/// #[probabilistic]
/// fn noisy(y: f64) {
///     let x = sample!("x", Normal::new(0.0, 1.0));
///     observe!("y", Normal::new(x, 1.0), y);
/// }
///
/// let density = noisy::log_density(3.0);
/// let mut gradient = vec![0.0; density.dim()];
/// density.value_and_grad(&[1.0], &mut gradient);
/// assert_eq!(gradient, [1.0]);
/// ```
pub struct LogDensity<A, R> {
    program: Program<A, R>,
    layout: Result<Layout>,
}

struct Program<A, R> {
    model: Model<A, R>,
    compiled: Compiled<A>,
}

/// A model of any type, so that what uses it is compiled once.
pub(super) trait Runnable {
    fn run(&self, handler: &mut dyn Handler) -> Result<()>;
    fn differentiate(&self, q: &[f64], cursor: &mut Cursor, g: &mut [f64]) -> f64;
}

impl<A: Clone, R> Runnable for Program<A, R> {
    fn run(&self, handler: &mut dyn Handler) -> Result<()> {
        self.model.run_under(handler).map(drop)
    }

    fn differentiate(&self, q: &[f64], cursor: &mut Cursor, g: &mut [f64]) -> f64 {
        (self.compiled)(self.model.arguments.clone(), q, cursor, g)
    }
}

impl<A: Clone, R> LogDensity<A, R> {
    #[doc(hidden)]
    pub fn new(model: Model<A, R>, compiled: Compiled<A>) -> Self {
        let program = Program { model, compiled };
        Self { layout: find_layout(&program), program }
    }

    fn target(&self) -> Result<Target<'_>> {
        Ok(Target { program: &self.program, layout: self.layout.as_ref().map_err(ModelError::clone)? })
    }

    #[cfg(feature = "nuts")]
    pub(super) fn shared(&self) -> Result<(&(dyn Runnable + Sync), &Layout)>
    where
        A: Sync,
    {
        Ok((&self.program, self.target()?.layout))
    }

    /// Whether the model has a fixed layout of continuous choices, and is finite at a random point.
    pub fn check(&self) -> Result<()> {
        self.target()?.starting_point(&Choices::new(), &mut StdRng::seed_from_u64(0)).map(drop)
    }

    /// The number of coordinates.
    #[track_caller]
    pub fn dim(&self) -> usize {
        expect(self.target()).layout.sites.len()
    }

    /// The log density at `q`. Its gradient overwrites `g`.
    ///
    /// Where a parameter is invalid, or the density is NaN, it is minus infinity with a zero gradient.
    ///
    /// # Panics
    ///
    /// If `q` or `g` has the wrong length, or the model has other choices at `q` than elsewhere.
    #[track_caller]
    pub fn value_and_grad(&self, q: &[f64], g: &mut [f64]) -> f64 {
        expect(self.target().and_then(|target| target.evaluate(q, g)))
    }

    /// The values that `q` stands for.
    pub fn constrain(&self, q: &[f64]) -> Result<Choices> {
        self.target()?.constrain(q)
    }

    /// The point that stands for `choices`, all of which have to be given.
    pub fn unconstrain(&self, choices: &Choices) -> Result<Vec<f64>> {
        self.target()?.unconstrain(choices)
    }
}

#[track_caller]
fn expect<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// The layout, if it is the same at a random point and at its mirror image.
fn find_layout(program: &dyn Runnable) -> Result<Layout> {
    let [first, second] = [1.0, -1.0].map(|side| {
        let mut rng = StdRng::seed_from_u64(0);
        let nothing = Choices::new();
        let mut source = |_| side * rng.random_range(-2.0..2.0);
        let mut survey = Survey::new(&mut source, &nothing);
        program.run(&mut survey).map(|()| survey.layout)
    });
    let first = first?;
    first.compare(&second?).map(|()| first)
}

/// A log density whose layout is known.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub program: &'a dyn Runnable,
    pub layout: &'a Layout,
}

impl Target<'_> {
    fn check_len(self, name: &str, given: usize) -> Result<()> {
        let dim = self.layout.sites.len();
        let message = format_args!("the log density has {dim} coordinates, but `{name}` has length {given}");
        if given == dim { Ok(()) } else { Err(ModelError::new(ErrorKind::WrongType, message)) }
    }

    pub fn evaluate(self, q: &[f64], g: &mut [f64]) -> Result<f64> {
        self.check_len("q", q.len())?;
        self.check_len("g", g.len())?;
        let mut cursor = Cursor::unconstrained(&self.layout.sites);
        let outcome = caught(|| self.program.differentiate(q, &mut cursor, g));
        let Some(varying) = outcome.ok().filter(|_| cursor.is_at_end()) else {
            self.constrain(q)?;
            return Err(ModelError::new(
                ErrorKind::VaryingLayout,
                "the model made other choices on a second run",
            ));
        };
        let value = varying + self.layout.constant;
        if value > f64::NEG_INFINITY {
            return Ok(value);
        }
        g.fill(0.0);
        Ok(f64::NEG_INFINITY)
    }

    /// A whole run, which has to have the known layout.
    fn survey<'a>(self, source: &'a mut dyn FnMut(usize) -> f64, given: &'a Choices) -> Result<Survey<'a>> {
        let mut survey = Survey::new(source, given);
        self.program.run(&mut survey)?;
        self.layout.compare(&survey.layout)?;
        match given.0.keys().find(|address| !survey.choices.0.contains_key(address)) {
            Some(address) => Err(ModelError::unknown(address, "given", survey.choices.0.keys())),
            None => Ok(survey),
        }
    }

    fn constrain(self, q: &[f64]) -> Result<Choices> {
        self.check_len("q", q.len())?;
        Ok(self.survey(&mut reader(q), &Choices::new())?.choices)
    }

    fn unconstrain(self, choices: &Choices) -> Result<Vec<f64>> {
        let mut owners = (0..self.layout.sites.len()).map(|at| self.layout.owner(at));
        let q = self.survey(&mut |_| 0.0, choices)?.q;
        match owners.find(|address| !choices.0.contains_key(address)) {
            Some(address) => Err(ModelError::at(
                ErrorKind::MissingChoice,
                address,
                "is sampled, but no value is given for it",
            )),
            None => Ok(q),
        }
    }

    /// A point where all is finite. What is not `given` is uniform between -2 and 2, unconstrained.
    pub fn starting_point(self, given: &Choices, rng: &mut dyn Rng) -> Result<Vec<f64>> {
        let dim = self.layout.sites.len();
        let mut g = vec![0.0; dim];
        let mut failures = Vec::new();
        for _ in 0..ATTEMPTS {
            let mut source = |_| rng.random_range(-2.0..2.0);
            let q = if given.is_empty() {
                (0..dim).map(source).collect()
            } else {
                self.survey(&mut source, given)?.q
            };
            let value = self.evaluate(&q, &mut g)?;
            let steep = g.iter().position(|slope| !slope.is_finite());
            if value.is_finite() && steep.is_none() {
                return Ok(q);
            }
            failures.extend((failures.len() < POST_MORTEMS).then_some((q, steep)));
        }
        // The point with the fewest problems is the likeliest to show the one that they all have.
        let mut causes = Vec::new();
        for (q, steep) in failures {
            let mut source = reader(&q);
            let nothing = Choices::new();
            let Survey { problem, problems, .. } = self.survey(&mut source, &nothing)?;
            let kind = ErrorKind::NoStartingPoint;
            let steep = steep.map(|at| ModelError::at(kind, self.layout.owner(at), "has no finite gradient"));
            causes.push((problems, problem.or(steep)));
        }
        let cause = causes.into_iter().min_by_key(|(problems, _)| *problems).and_then(|(_, cause)| cause);
        let cause = cause.unwrap_or_else(|| {
            ModelError::new(ErrorKind::NoStartingPoint, "the sum of the scores overflows")
        });
        let explain = |cause: &str| format!("none of {ATTEMPTS} random points is a finite start: {cause}");
        Err(cause.reworded(ErrorKind::NoStartingPoint, explain))
    }
}

/// Past the end it gives zeros, so that a run with more choices than the layout gets to be compared.
fn reader(q: &[f64]) -> impl FnMut(usize) -> f64 {
    |at| q.get(at).copied().unwrap_or(0.0)
}
