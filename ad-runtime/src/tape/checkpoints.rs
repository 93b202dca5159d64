//! Trades a loop's tape for a few snapshots of its state, and runs its steps again to reverse them.
//!
//! Each step is recorded as usual, and its tape is then thrown away. Snapshots follow Griewank's
//! binomial schedule. While the number of steps is unknown they follow the online schedule of Wang,
//! Moin and Iaccarino (2009). A checkpointed function is a loop of one step.
//!
//! A loop whose step cannot run again panics. The option on a function also covers whole modules, with small
//! helpers for which it matters little, so such a function keeps its tape for as long as that is small.

use super::journal::Activity;
use super::log::Position;
use super::{Log, Mark, Tape};
use crate::buffers::Buffer;

/// In bytes: the most tape that the checkpointed functions which cannot run again may keep, all together.
const MOST_UNSPARED: usize = 1 << 20;

#[derive(Clone, Copy)]
enum Subject {
    Loop,
    Function {
        name: &'static str,
        /// The tape's bytes before the call, and how many of those are unspared.
        taped: usize,
        unspared: usize,
    },
}

#[derive(Clone)]
struct Snapshot {
    /// It is of the state before this step.
    step: usize,
    /// In the online schedule, how often the steps before it may have to run again.
    level: usize,
    journal: Position,
    state: Log,
}

#[derive(Clone)]
pub struct Checkpoints {
    /// What the steps read and never change.
    pub context: Log,
    snapshots: Buffer<Snapshot>,
    most_snapshots: usize,
    /// The step after the last of this run, if that is known.
    end: Option<usize>,
    next_snapshot: usize,
    subject: Subject,
    /// It is a function that cannot run again, whose tape is kept.
    is_taped: bool,
    /// The tape, and the journal's count of failures, before the current step.
    before: (Mark, usize),
    is_first_run: bool,
    /// What the journal was doing before the loop, and where.
    outer: (Activity, Position),
}

/// How many steps can be reversed with these snapshots, if none runs more than `repeats` times.
fn reach(snapshots: usize, repeats: usize) -> usize {
    let small = snapshots.min(repeats) as u128;
    let large = snapshots.max(repeats) as u128;
    let binomial = (1..=small).try_fold(1_u128, |so_far, at| Some(so_far.checked_mul(large + at)? / at));
    binomial.and_then(|steps| steps.try_into().ok()).unwrap_or(usize::MAX)
}

/// How far from the last snapshot the next should be. `snapshots` counts the last and the free ones.
fn stride(steps: usize, snapshots: usize) -> usize {
    if snapshots == 1 || steps <= 2 {
        return usize::MAX;
    }
    let repeats = (1..).find(|&repeats| reach(snapshots, repeats) >= steps).unwrap_or(1);
    let least = repeats.checked_sub(2).map_or(1, |fewer| reach(snapshots, fewer));
    least.max(steps.saturating_sub(reach(snapshots - 1, repeats)))
}

impl Tape {
    /// Starts the first run of a loop. [`Tape::keep`] ends it.
    #[track_caller]
    pub fn checkpoints(&mut self, most_snapshots: usize, steps: Option<usize>) -> Checkpoints {
        assert!(most_snapshots > 0, "`#[checkpoint(n)]` needs at least one snapshot");
        let outer = (self.journal.activity, self.journal.log.end());
        if self.journal.activity == Activity::Idle {
            self.journal.activity = Activity::Writing;
        }
        self.journal.depth += 1;
        Checkpoints {
            context: Log::default(),
            snapshots: Buffer::default(),
            most_snapshots,
            end: steps,
            next_snapshot: 0,
            subject: Subject::Loop,
            is_taped: false,
            before: (self.mark(), 0),
            is_first_run: true,
            outer,
        }
    }

    /// The same for a call of the function `name`.
    pub fn checkpoint(&mut self, name: &'static str) -> Checkpoints {
        let subject = Subject::Function { name, taped: self.taped_bytes(), unspared: self.unspared };
        Checkpoints { subject, ..self.checkpoints(1, Some(1)) }
    }

    pub fn keep(&mut self, mut checkpoints: Checkpoints) {
        self.journal.depth -= 1;
        self.journal.activity = checkpoints.outer.0;
        checkpoints.is_first_run = false;
        self.checkpoints.push(checkpoints);
    }

    /// Starts to reverse the loop that was kept last. [`Checkpoints::finish`] ends that.
    pub fn resume(&mut self) -> Checkpoints {
        self.checkpoints.pop().expect("the forward sweep kept its checkpoints")
    }
}

impl Checkpoints {
    /// Where to save the state, if this step is to have a snapshot.
    pub fn begin_step(&mut self, tape: &mut Tape, step: usize) -> Option<&mut Log> {
        tape.journal.steps += 1;
        self.before = (tape.mark(), tape.journal.log.failures);
        let level = match self.end {
            Some(_) if step != self.next_snapshot => return None,
            Some(_) => 0,
            None => self.make_room()?,
        };
        let log = &tape.journal.log;
        let journal = if tape.runs_effects() { log.end() } else { log.cursor };
        self.snapshots.push(Snapshot { step, level, journal, state: Log::default() });
        self.plan_from(step);
        self.snapshots.last_mut().map(|snapshot| &mut snapshot.state)
    }

    fn plan_from(&mut self, step: usize) {
        let usable = self.most_snapshots - self.snapshots.len() + 1;
        self.next_snapshot = self.end.map_or(0, |end| step.saturating_add(stride(end - step, usable)));
    }

    /// Frees a slot by the online schedule, and gives the level of the snapshot that takes it.
    fn make_room(&mut self) -> Option<usize> {
        if self.snapshots.len() < self.most_snapshots {
            return Some(0);
        }
        let mut highest = 0;
        let is_outranked = |snapshot: &Snapshot| {
            highest = snapshot.level.max(highest);
            snapshot.level < highest
        };
        match self.snapshots[1..].iter().rposition(is_outranked) {
            Some(at) => Some(0).inspect(|_| drop(self.snapshots.remove(at + 1))),
            None if self.snapshots.len() > 1 => self.snapshots.pop().map(|last| last.level + 1),
            None => None,
        }
    }

    #[track_caller]
    pub fn end_step(&mut self, tape: &mut Tape, step: usize) {
        let bytes = self.snapshots.iter().map(|snapshot| snapshot.state.bytes()).sum::<usize>();
        tape.most_logged = tape.most_logged.max(bytes + self.context.bytes() + tape.journal.log.bytes());
        let in_journal = tape.journal.log.obstacle.filter(|_| tape.journal.log.failures > self.before.1);
        let in_state = self.snapshots.last().and_then(|last| last.state.obstacle);
        match (in_state.or(self.context.obstacle).or(in_journal), self.subject) {
            (Some(obstacle), Subject::Loop) => {
                panic!("the derivative cannot keep to the `#[checkpoint]` on this loop: {obstacle}")
            }
            (Some(obstacle), Subject::Function { name, taped, unspared }) => {
                self.is_taped = true;
                tape.unspared = unspared + (tape.taped_bytes() - taped);
                assert!(
                    tape.unspared <= MOST_UNSPARED,
                    "the derivative cannot keep to the option `checkpoint` of `{name}`: {obstacle}"
                );
            }
            (None, _) if !self.is_first_run && self.end == Some(step + 1) => {
                tape.journal.activity = Activity::Idle;
            }
            (None, _) => tape.discard_to(&self.before.0),
        }
    }

    /// The context, if any step has to run again.
    pub fn context(&mut self) -> Option<&mut Log> {
        (!self.snapshots.is_empty()).then_some(&mut self.context)
    }

    /// Unless `step` is on the tape: the step to run again from, up to that one, and the state before it.
    pub fn rewind(&mut self, tape: &mut Tape, step: usize) -> Option<(usize, &mut Log)> {
        if self.is_taped {
            return None;
        }
        while self.snapshots.pop_if(|last| last.step > step).is_some() {}
        let first = self.snapshots.last()?.step;
        self.end = Some(step + 1);
        self.plan_from(first);
        let last = self.snapshots.last_mut()?;
        (tape.journal.activity, tape.journal.log.cursor) = (Activity::Reading, last.journal);
        last.state.cursor = Position::default();
        Some((first, &mut last.state))
    }

    pub fn finish(self, tape: &mut Tape) {
        if let Subject::Function { unspared, .. } = self.subject {
            tape.unspared = unspared;
        }
        if self.outer.0 == Activity::Idle {
            tape.journal.log.truncate(self.outer.1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Checkpoints, Tape, reach};

    /// How many steps run again to reverse a loop whose state is its step.
    fn repeated_steps(steps: usize, snapshots: usize, is_counted: bool) -> usize {
        let mut tape = Tape::default();
        let run = |plan: &mut Checkpoints, tape: &mut Tape, step: usize| {
            plan.begin_step(tape, step).into_iter().for_each(|log| log.write(step as u64));
            assert!(plan.snapshots.len() <= snapshots);
            tape.push(step);
            plan.end_step(tape, step);
        };
        let mut plan = tape.checkpoints(snapshots, is_counted.then_some(steps));
        (0..steps).for_each(|step| run(&mut plan, &mut tape, step));
        tape.keep(plan);

        let mut plan = tape.resume();
        let mut repeated = 0;
        for step in (0..steps).rev() {
            let (first, state) = plan.rewind(&mut tape, step).unwrap();
            assert_eq!(state.read(), first as u64);
            (first..=step).for_each(|step| run(&mut plan, &mut tape, step));
            assert_eq!(tape.pop::<usize>(), step);
            repeated += step + 1 - first;
        }
        repeated
    }

    #[test]
    fn a_counted_loop_runs_no_more_steps_than_griewanks_optimum() {
        for (steps, snapshots) in [(1, 1), (10, 1), (10, 3), (100, 4), (1000, 7), (20_000, 20), (50, 80)] {
            let repeats = (1..).find(|&repeats| reach(snapshots, repeats) >= steps).unwrap();
            let optimum = repeats * steps - reach(snapshots + 1, repeats - 1);
            assert!(repeated_steps(steps, snapshots, true) <= optimum + steps, "{steps} with {snapshots}");
        }
    }

    #[test]
    fn an_uncounted_loop_runs_each_step_at_most_once_more() {
        for (steps, snapshots) in [(1, 1), (10, 1), (10, 3), (100, 4), (1000, 7), (20_000, 20)] {
            let counted = repeated_steps(steps, snapshots, true);
            assert!(repeated_steps(steps, snapshots, false) <= counted + steps, "{steps} with {snapshots}");
        }
    }
}
