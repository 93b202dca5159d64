//! The rules that give a path's states their derivatives. See Note [Derivatives of a path].

use super::Ode;
use super::field::{Field, pace, tangent_of, weighted_pace};
use super::path::{Path, Position};
use super::step::{Call, Passed, Point, Step};
use crate::implicit::vectors::add_scaled;
use pullback_macros::autodiff;
use pullback_runtime::tangent::{Differentiable, Flatten, Tan};

/// How many snapshots a range of runs is divided by. The memory is this times the logarithm of their number to
/// this base, and that logarithm is how often each is taken again.
const SNAPSHOTS: usize = 32;

type States = Vec<Vec<f64>>;

#[autodiff(crate = crate, __only(), hessian, wrt(_equation, _initial, _times), vjp = states_vjp, jvp = states_jvp)]
pub(super) fn states<E: Ode>(_equation: &E, _initial: &[f64], _times: &[f64], path: &Path) -> Vec<Vec<f64>> {
    path.states().to_vec()
}

/// An equation, with tangents for its parameters and its times.
struct Moving<'a, E: Ode> {
    equation: &'a E,
    field: &'a dyn Field,
    equation_tan: &'a Tan<E>,
    times_tan: &'a [f64],
}

impl<E: Ode> Moving<'_, E> {
    fn span_tan(&self, interval: usize) -> [f64; 2] {
        [self.times_tan[interval], self.times_tan[interval + 1]]
    }

    /// Takes the state's tangent to the step's end, and returns those of its stages.
    fn push(&self, step: &Step, tangent: &mut Vec<f64>) -> States {
        let Passed { stages, end } = step.forwards(self.field, tangent, |stage, state_tan| {
            let Point { interval, share, state } = step.point(stage);
            let span = self.field.span(interval);
            pace::jvp(
                self.equation,
                span,
                share,
                state,
                self.equation_tan,
                self.span_tan(interval),
                state_tan,
            )
            .1
        });
        *tangent = end;
        stages
    }
}

fn states_jvp<E: Ode>(
    equation: &E,
    _: &[f64],
    times: &[f64],
    path: &Path,
    equation_tan: &Tan<E>,
    initial_tan: &[f64],
    times_tan: &[f64],
) -> (States, States) {
    let field = &path.field(equation, times);
    let moving = Moving { equation, field, equation_tan, times_tan };
    let mut tangent = initial_tan.to_vec();
    let mut tangents = vec![tangent.clone()];
    let mut position = path.start();
    for _ in 0..path.runs() {
        for step in path.run(field, &mut position).iter() {
            moving.push(step, &mut tangent);
            tangents.extend(step.ends_interval.then(|| tangent.clone()));
        }
    }
    (path.states().to_vec(), tangents)
}

/// The adjoints that the reverse sweep adds up, or their tangents.
struct Sums {
    parameters: Vec<f64>,
    times: Vec<f64>,
    state: Vec<f64>,
    /// One for each time.
    seeds: States,
}

impl Sums {
    fn new(equation: &impl Ode, seeds: States) -> Self {
        let parameters = vec![0.0; equation.flat_len()];
        Self { parameters, times: vec![0.0; seeds.len()], state: vec![0.0; seeds[0].len()], seeds }
    }

    /// Takes the state's adjoint to the step's start, and returns those of its paces. `pull` gives the adjoints
    /// of what a stage's pace is made of.
    fn pull<T: Flatten>(
        &mut self,
        field: &dyn Field,
        step: &Step,
        pull: impl Fn(usize, &[f64]) -> (T, [f64; 2], Vec<f64>),
    ) -> States {
        if step.ends_interval {
            add_scaled(&mut self.state, 1.0, &self.seeds[step.interval + 1]);
        }
        let Passed { stages, end } = step.backwards(field, &self.state, |stage, seed, call| {
            let (by_parameters, by_span, by_state) = pull(stage, seed);
            if call == Call::Final {
                let mut sums = self.parameters.iter_mut();
                by_parameters.__read_floats(&mut |term| sums.next().into_iter().for_each(|sum| *sum += term));
                add_scaled(&mut self.times[step.interval..], 1.0, &by_span);
            }
            by_state
        });
        self.state = end;
        stages
    }

    fn pull_adjoint<E: Ode>(&mut self, equation: &E, field: &dyn Field, step: &Step) -> States {
        self.pull(field, step, |stage, seed| {
            let Point { interval, share, state } = step.point(stage);
            pace::vjp(equation, field.span(interval), share, state, seed.to_vec()).1
        })
    }

    fn finish<E: Ode>(mut self, equation: &E) -> Gradients<E> {
        add_scaled(&mut self.state, 1.0, &self.seeds[0]);
        (tangent_of(equation, &self.parameters), self.state, self.times)
    }
}

/// By the equation, the initial state and the times.
type Gradients<E> = (Tan<E>, Vec<f64>, Vec<f64>);

/// Visits the starts of `count` runs, the last first. `advance` goes from each to the next.
fn in_reverse<P: Clone>(mut start: P, count: usize, advance: &impl Fn(&mut P), visit: &mut impl FnMut(P)) {
    if count <= 1 {
        return (count == 1).then_some(start).into_iter().for_each(visit);
    }
    let part = count.div_ceil(SNAPSHOTS);
    let mut snapshots = vec![(0, start.clone())];
    for first in (part..count).step_by(part) {
        (0..part).for_each(|_| advance(&mut start));
        snapshots.push((first, start.clone()));
    }
    while let Some((first, snapshot)) = snapshots.pop() {
        in_reverse(snapshot, part.min(count - first), advance, visit);
    }
}

#[autodiff(crate = crate, __only(), wrt(equation, _initial, times, _states, seeds), jvp = states_vjp_jvp)]
fn states_vjp<E: Ode>(
    equation: &E,
    _initial: &[f64],
    times: &[f64],
    path: &Path,
    _states: &Vec<Vec<f64>>,
    seeds: Vec<Vec<f64>>,
) -> (<E as Differentiable>::Tangent, Vec<f64>, Vec<f64>) {
    let field = &path.field(equation, times);
    let mut sums = Sums::new(equation, seeds);
    let advance = |position: &mut Position| _ = path.run(field, position);
    in_reverse(path.start(), path.runs(), &advance, &mut |mut position| {
        path.run(field, &mut position)
            .iter()
            .rev()
            .for_each(|step| _ = sums.pull_adjoint(equation, field, step));
    });
    sums.finish(equation)
}

#[expect(clippy::too_many_arguments, reason = "a rule is given a tangent for each argument")]
fn states_vjp_jvp<E: Ode>(
    equation: &E,
    _: &[f64],
    times: &[f64],
    path: &Path,
    _: &[Vec<f64>],
    seeds: States,
    equation_tan: &Tan<E>,
    initial_tan: &[f64],
    times_tan: &[f64],
    _: &[Vec<f64>],
    seeds_tan: States,
) -> (Gradients<E>, Gradients<E>) {
    let field = &path.field(equation, times);
    let moving = Moving { equation, field, equation_tan, times_tan };
    let mut sums = Sums::new(equation, seeds);
    let mut sums_tan = Sums::new(equation, seeds_tan);
    let advance = |(position, tangent): &mut (Position, Vec<f64>)| {
        path.run(field, position).iter().for_each(|step| _ = moving.push(step, tangent));
    };
    let start = (path.start(), initial_tan.to_vec());
    in_reverse(start, path.runs(), &advance, &mut |(mut position, mut tangent)| {
        let steps = path.run(field, &mut position);
        let tangents: Vec<_> = steps.iter().map(|step| moving.push(step, &mut tangent)).collect();
        for (step, tangents) in steps.iter().zip(tangents).rev() {
            let adjoints = sums.pull_adjoint(equation, field, step);
            sums_tan.pull(field, step, |stage, adjoint_tan| {
                let Point { interval, share, state } = step.point(stage);
                let (by_parameters, by_span, by_state, _) = weighted_pace::hvp(
                    equation,
                    field.span(interval),
                    share,
                    state,
                    &adjoints[stage],
                    equation_tan,
                    moving.span_tan(interval),
                    &tangents[stage],
                    adjoint_tan,
                );
                (by_parameters, by_span, by_state)
            });
        }
    });
    (sums.finish(equation), sums_tan.finish(equation))
}
