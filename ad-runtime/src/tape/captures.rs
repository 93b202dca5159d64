//! Lets a closure run again for a checkpoint in the function that it was passed to.
//!
//! Its maker cannot know whether there is one, so the closure finds out when it is called. It then saves
//! what it only reads, once, and what it changes, at its first call in each step. The closure of the reverse
//! sweep records again from those.

use super::{Log, Tape};

pub struct Captures {
    /// How many checkpoints were open where the closure was made. Those make it afresh.
    depth: usize,
    /// The step of its last call.
    step: u64,
    context: Option<Log>,
}

impl Tape {
    /// Comes before a call that takes the closure, and [`Tape::keep_captures`] after it.
    #[inline(always)]
    pub fn captures(&self) -> Captures {
        Captures { depth: self.journal.depth, step: self.journal.steps, context: None }
    }

    #[inline(always)]
    pub fn keep_captures(&mut self, captures: Captures) {
        self.push(captures.context.is_some());
        if let Some(context) = captures.context {
            self.captures.push(context);
        }
    }

    #[inline(always)]
    pub fn resume_captures(&mut self) -> Captures {
        let context = if self.pop() { self.captures.pop() } else { None };
        Captures { context, ..self.captures() }
    }
}

impl Captures {
    /// Whether the closure may have to run again from this call on. It takes the tape as `vouch` does, since
    /// a closure whose callee has no rule infers that type from here.
    #[inline(always)]
    pub fn is_checkpointed(&mut self, tape: &mut Tape) -> bool {
        tape.journal.depth > self.depth && self.begins_step(tape)
    }

    #[inline(always)]
    pub fn begins_step(&mut self, tape: &Tape) -> bool {
        std::mem::replace(&mut self.step, tape.journal.steps) != tape.journal.steps
    }

    /// Where to save the context, if that has not been done.
    pub fn unsaved(&mut self) -> Option<&mut Log> {
        self.context.is_none().then(|| self.context.insert(Log::default()))
    }

    /// Keeps this step from a second run if the context could not be saved.
    pub fn vouch(&self, tape: &mut Tape) {
        if let Some(obstacle) = self.context.as_ref().and_then(|context| context.obstacle) {
            tape.obstruct(obstacle);
        }
    }

    /// The context, if the closure may have to run again.
    #[inline(always)]
    pub fn context(&mut self) -> Option<&mut Log> {
        self.context.as_mut().filter(|context| context.failures == 0)
    }
}
