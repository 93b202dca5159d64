//! A row of the table: one tool's answer to a problem, and the means to time it.

use std::alloc::System;
use std::thread;

use cap::Cap;
use pullback_benches::timing::{Contestant, contestant};
use pullback_benches::workload::Objective;

use crate::peers::Peers;

/// echidna does not report the size of its tape, so the heap is counted.
#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

pub struct Answer {
    pub value: f64,
    pub gradient: Vec<f64>,
    pub tape_bytes: usize,
}

pub struct Entry<'a> {
    pub name: &'static str,
    /// The plain function has no gradient to check.
    pub answer: Option<Answer>,
    pub run: Contestant<'a>,
}

impl<'a> Entry<'a> {
    pub fn plain(problem: &'a dyn Objective) -> Self {
        Self { name: "plain function", answer: None, run: contestant(|| problem.value()) }
    }

    pub fn pullback(problem: &'a dyn Objective) -> Self {
        // Starting from NaN exposes any entry that is not overwritten.
        let mut gradient = vec![f64::NAN; problem.parameter_count()];
        pullback::tape::release();
        let value = problem.gradient_into(&mut gradient);
        let answer = Answer { value, gradient: gradient.clone(), tape_bytes: pullback::tape::peak_bytes() };
        let run = contestant(move || problem.gradient_into(&mut gradient));
        Self { name: "pullback", answer: Some(answer), run }
    }

    pub fn echidna(problem: &'a dyn Peers) -> Self {
        // echidna keeps its tape for the thread's next call, so on a new thread the tape is what
        // stays allocated besides the gradient.
        let measure = || {
            let before = HEAP.allocated();
            let mut value_and_grad = problem.echidna();
            let (value, gradient) = value_and_grad();
            let tape_bytes = HEAP.allocated() - before - gradient.capacity() * size_of::<f64>();
            Answer { value, gradient, tape_bytes }
        };
        let answer = thread::scope(|scope| scope.spawn(measure).join()).expect("echidna panicked");
        Self { name: "echidna", answer: Some(answer), run: contestant(problem.echidna()) }
    }
}
