//! A model as a function of one flat vector of unconstrained numbers.

use super::address::Address;
use super::choices::Choices;
use super::cursor::{Cursor, Reading};
use super::error::{ErrorKind, ModelError, Result, caught, failure};
use super::layout::{Extent, Layout, Source, Survey};
use super::model::Model;
use super::run::Handler;
use rand::rngs::StdRng;
use rand::{Rng, RngExt, SeedableRng};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::OnceLock;

/// How many random points are tried for a start, and how many of them are looked into if none will do.
const ATTEMPTS: usize = 100;
const POST_MORTEMS: usize = 5;
/// How many are tried for one at which the model runs to its end.
const SURVEYS: usize = 30;

type Compiled<A> = fn(A, &[f64], &mut Cursor<'_>, &mut [f64]) -> f64;
type HessianTimes<A> = fn(A, &[f64], &mut Cursor<'_>, &[f64]) -> Vec<f64>;

/// The log joint density of a model's unconstrained choices, in the order of sampling.
///
/// It includes the Jacobians of the transforms, and all normalising constants. Making it runs the model
/// at a few points, to find its layout. If that fails, [`check`](Self::check) says why, and [`dim`](Self::dim) and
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
    /// From a run that went to its end.
    layout: OnceLock<Layout>,
    /// What stands for that until there is one, which a given start may yet show.
    guess: Result<Layout>,
}

struct Program<A, R> {
    model: Model<A, R>,
    compiled: Compiled<A>,
    hessian_times: Option<HessianTimes<A>>,
}

/// A model of any type, so that what uses it is compiled once.
pub(super) trait Runnable {
    fn run(&self, handler: &mut dyn Handler) -> Result<()>;
    fn differentiate(&self, q: &[f64], cursor: &mut Cursor, g: &mut [f64]) -> f64;
    /// `None` unless the model has the option `hessian`.
    fn hessian_times(&self, q: &[f64], cursor: &mut Cursor, tangent: &[f64]) -> Option<Vec<f64>>;
}

impl<A: Clone, R> Runnable for Program<A, R> {
    fn run(&self, handler: &mut dyn Handler) -> Result<()> {
        self.model.run_under(handler).map(drop)
    }

    fn differentiate(&self, q: &[f64], cursor: &mut Cursor, g: &mut [f64]) -> f64 {
        (self.compiled)(self.model.arguments.clone(), q, cursor, g)
    }

    fn hessian_times(&self, q: &[f64], cursor: &mut Cursor, tangent: &[f64]) -> Option<Vec<f64>> {
        Some(self.hessian_times?(self.model.arguments.clone(), q, cursor, tangent))
    }
}

impl<A: Clone, R> LogDensity<A, R> {
    #[doc(hidden)]
    pub fn new(model: Model<A, R>, compiled: Compiled<A>) -> Self {
        let program = Program { model, compiled, hessian_times: None };
        let layout = OnceLock::new();
        let guess = find_layout(&program, &Choices::new(), &layout);
        Self { program, layout, guess }
    }

    #[doc(hidden)]
    pub fn with_hessian(mut self, times: HessianTimes<A>) -> Self {
        self.program.hessian_times = Some(times);
        self
    }

    fn target(&self) -> Result<Target<'_>> {
        let layout = self.layout.get().map_or_else(|| self.guess.as_ref().map_err(ModelError::clone), Ok)?;
        Ok(Target { program: &self.program, layout, counts_jacobians: true })
    }

    /// The same, for a model that may run to its end only where it has the values `given`.
    pub(super) fn target_near(&self, given: &Choices) -> Result<Target<'_>> {
        if self.layout.get().is_none() && !given.is_empty() {
            find_layout(&self.program, given, &self.layout)?;
        }
        self.target()
    }

    #[cfg(feature = "nuts")]
    pub(super) fn shared(&self, given: &Choices) -> Result<(&(dyn Runnable + Sync), &Layout)>
    where
        A: Sync,
    {
        Ok((&self.program, self.target_near(given)?.layout))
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

    /// The rows of the exact Hessian at `q`.
    ///
    /// It is an error unless the model has the option `hessian`, and a finite density there.
    pub fn hessian(&self, q: &[f64]) -> Result<Vec<Vec<f64>>> {
        self.target()?.hessian(q)
    }

    /// The values that `q` stands for.
    pub fn constrain(&self, q: &[f64]) -> Result<Choices> {
        self.target()?.constrain(q)
    }

    /// The point that stands for `choices`, all of which have to be given.
    pub fn unconstrain(&self, choices: &Choices) -> Result<Vec<f64>> {
        self.target_near(choices)?.unconstrain(choices)
    }
}

#[track_caller]
fn expect<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

/// Puts the layout in `found`, if it is the same at a random point and at its mirror image. A run of probability
/// zero may have left sites out, so more points are then tried. Gives what stands for it if none will do.
fn find_layout(program: &dyn Runnable, given: &Choices, found: &OnceLock<Layout>) -> Result<Layout> {
    // With whether its point had a problem.
    let mut whole: Option<(Layout, bool)> = None;
    let mut guess = None;
    let mut cause = None;
    for attempt in 0..SURVEYS {
        if attempt >= 2 && whole.is_some() {
            break;
        }
        let mut rng = StdRng::seed_from_u64(attempt as u64 / 2);
        let source = match attempt {
            0 => Source::Uniform(2.0, &mut rng),
            1 => Source::Uniform(-2.0, &mut rng),
            _ if attempt % 2 == 0 => Source::Prior(&mut rng),
            _ => Source::Uniform(0.5 * attempt as f64, &mut rng),
        };
        let Survey { layout, problem, extent, .. } = Survey::of(program, source, given)?;
        match (extent, whole.take()) {
            (Extent::Whole, None) => whole = Some((layout, problem.is_some())),
            (Extent::Whole, Some((first, had_problem))) => {
                if !had_problem && problem.is_none() {
                    first.compare(&layout)?;
                }
                whole = Some(if had_problem { (layout, problem.is_some()) } else { (first, false) });
            }
            (_, first) => {
                whole = first;
                guess = guess.or((extent == Extent::Doubtful).then_some(layout));
                cause = cause.or(problem);
            }
        }
    }
    if let Some((layout, _)) = whole {
        found.get_or_init(|| layout);
        return Ok(Layout::default());
    }
    guess.ok_or_else(|| {
        let explain = |cause: &str| {
            format!(
                "the model ran to its end at none of {SURVEYS} random points, so give it a start: {cause}"
            )
        };
        cause.expect("a survey says why it was cut short").reworded(ErrorKind::NoStartingPoint, explain)
    })
}

/// A log density whose layout is known.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub program: &'a dyn Runnable,
    pub layout: &'a Layout,
    pub counts_jacobians: bool,
}

impl<'t> Target<'t> {
    fn cursor(self) -> Cursor<'t> {
        Cursor::new(&self.layout.sites, Reading::Coordinates).counting_jacobians(self.counts_jacobians)
    }

    fn check_len(self, name: &str, given: usize) -> Result<()> {
        let dim = self.layout.sites.len();
        let message = format_args!("the log density has {dim} coordinates, but `{name}` has length {given}");
        if given == dim { Ok(()) } else { Err(ModelError::new(ErrorKind::WrongType, message)) }
    }

    pub fn evaluate(self, q: &[f64], g: &mut [f64]) -> Result<f64> {
        self.check_len("q", q.len())?;
        self.check_len("g", g.len())?;
        let mut cursor = self.cursor();
        match caught(|| self.program.differentiate(q, &mut cursor, g) + self.layout.constant) {
            Ok(value) if value > f64::NEG_INFINITY && cursor.is_at_end() => return Ok(value),
            // A run of probability zero may have other choices, or none.
            Ok(value) if value.is_nan() || value == f64::NEG_INFINITY => {}
            _ if self.survey(Source::Point(q), &Choices::new())?.extent != Extent::Whole => {}
            _ => {
                let message = "the model made other choices on a second run";
                return Err(ModelError::new(ErrorKind::VaryingLayout, message));
            }
        }
        g.fill(0.0);
        Ok(f64::NEG_INFINITY)
    }

    /// A row of the exact Hessian, if the model has one, at a point where the density is finite.
    pub fn hessian_row(self, q: &[f64], at: usize) -> Result<Option<Vec<f64>>> {
        let mut tangent = vec![0.0; q.len()];
        tangent[at] = 1.0;
        caught(|| self.program.hessian_times(q, &mut self.cursor(), &tangent))
    }

    fn hessian(self, q: &[f64]) -> Result<Vec<Vec<f64>>> {
        let value = self.evaluate(q, &mut q.to_vec())?;
        if !value.is_finite() {
            let message = format_args!("the log density is {value} at `q`, so it has no Hessian there");
            return Err(ModelError::new(ErrorKind::Impossible, message));
        }
        let absent = || failure("the model has no Hessian; write `#[probabilistic(hessian)]`");
        let mut rows = Vec::new();
        for at in 0..q.len() {
            rows.push(self.hessian_row(q, at)?.ok_or_else(absent)?);
        }
        Ok(rows)
    }

    /// A run, which has to have the known layout unless it has a problem. It then counts as a part.
    fn survey<'a>(self, source: Source<'a>, given: &'a Choices) -> Result<Survey<'a>> {
        let mut survey = Survey::of(self.program, source, given)?;
        match self.layout.compare(&survey.layout) {
            Err(error) if survey.problem.is_none() => return Err(error),
            Err(_) => survey.extent = Extent::Part,
            Ok(()) => {}
        }
        let is_unknown = |address: &&Address| !survey.choices.0.contains_key(*address);
        match given.0.keys().find(is_unknown).filter(|_| survey.extent != Extent::Part) {
            Some(address) => Err(ModelError::unknown(address, "given", survey.choices.0.keys())),
            None => Ok(survey),
        }
    }

    /// The same, if it has made every choice.
    fn whole_survey<'a>(self, q: &'a [f64], given: &'a Choices) -> Result<Survey<'a>> {
        let mut survey = self.survey(Source::Point(q), given)?;
        let is_short = survey.extent == Extent::Part && survey.q.len() != self.layout.sites.len();
        survey.problem.take_if(|_| is_short).map_or(Ok(survey), Err)
    }

    pub fn constrain(self, q: &[f64]) -> Result<Choices> {
        self.check_len("q", q.len())?;
        Ok(self.whole_survey(q, &Choices::new())?.choices)
    }

    fn unconstrain(self, choices: &Choices) -> Result<Vec<f64>> {
        let mut owners = (0..self.layout.sites.len()).map(|at| self.layout.owner(at));
        let q = self.whole_survey(&[], choices)?.q;
        match owners.find(|address| !choices.0.contains_key(*address)) {
            Some(address) => Err(ModelError::at(
                ErrorKind::MissingChoice,
                address,
                "is sampled, but no value is given for it",
            )),
            None => Ok(q),
        }
    }

    /// A point where all is finite. What is not `given` is uniform between -2 and 2, unconstrained. Once
    /// that has failed for long, or the model has panicked there, draws from its distributions are tried too.
    pub fn starting_point(self, given: &Choices, rng: &mut dyn Rng) -> Result<Vec<f64>> {
        let dim = self.layout.sites.len();
        let mut g = vec![0.0; dim];
        let mut failures = Vec::new();
        let mut has_panicked = false;
        for attempt in 0..ATTEMPTS {
            let is_from_prior = has_panicked || attempt >= ATTEMPTS / 2 && attempt % 5 == 0;
            let mut q = if given.is_empty() && !is_from_prior {
                (0..dim).map(|_| rng.random_range(-2.0..2.0)).collect()
            } else {
                let source = if is_from_prior { Source::Prior(rng) } else { Source::Uniform(2.0, rng) };
                let survey = self.survey(source, given)?;
                has_panicked = survey.has_panicked;
                survey.q
            };
            q.resize(dim, 0.0);
            let mut steep = None;
            if !has_panicked {
                match catch_unwind(AssertUnwindSafe(|| self.evaluate(&q, &mut g))) {
                    Ok(value) => {
                        steep = g.iter().position(|slope| !slope.is_finite());
                        if value?.is_finite() && steep.is_none() {
                            return Ok(q);
                        }
                    }
                    // A panic that the plain run does not have is no fault of the point.
                    Err(payload) if !self.survey(Source::Point(&q), &Choices::new())?.has_panicked => {
                        resume_unwind(payload)
                    }
                    Err(_) => has_panicked = true,
                }
            }
            has_panicked &= !is_from_prior;
            failures.extend((failures.len() < POST_MORTEMS).then_some((q, steep)));
        }
        // The point with the fewest problems is the likeliest to show the one that they all have.
        let mut causes = Vec::new();
        for (q, steep) in failures {
            let nothing = Choices::new();
            let Survey { problem, problems, .. } = self.survey(Source::Point(&q), &nothing)?;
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
