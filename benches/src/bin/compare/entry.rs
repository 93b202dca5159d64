//! One tool's answer to a problem, and the means to time it.

use std::alloc::System;
use std::thread;

use cap::Cap;
use pullback_benches::timing::{Contestant, contestant};
use pullback_benches::workload::{Output, Workload};

use crate::taped::Taped;
use crate::toolchain::Math;

/// echidna does not report the size of its tape, so the heap is counted.
#[global_allocator]
static HEAP: Cap<System> = Cap::new(System, usize::MAX);

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    Pullback(Math),
    Enzyme(Math),
    Jax,
    Echidna,
}

pub struct Answer {
    /// Empty where there is no plain function.
    pub objective: Vec<f64>,
    pub derivative: Output,
    pub tape_bytes: usize,
}

pub struct Entry<'a> {
    pub name: String,
    pub tool: Tool,
    pub answer: Answer,
    pub run: Contestant<'a>,
}

impl<'a> Entry<'a> {
    pub fn pullback(workload: &'a dyn Workload, math: Math) -> Self {
        let objective = workload.plain().map_or(Vec::new(), |mut plain| {
            plain.run();
            plain.output().numbers
        });
        let mut task = workload.derivative();
        pullback::tape::release();
        // The second run is the one like those that are timed: it finds its buffers used.
        task.run();
        task.run();
        let answer =
            Answer { objective, derivative: task.output(), tape_bytes: pullback::tape::peak_bytes() };
        let name = match math {
            Math::Strict => "pullback",
            Math::Fast => "pullback, fast_math",
        };
        Self { name: name.into(), tool: Tool::Pullback(math), answer, run: Box::new(move || Ok(task.run())) }
    }

    pub fn echidna(problem: &'a dyn Taped) -> Self {
        // echidna keeps its tape for the thread's next call, so on a new thread the tape is what
        // stays allocated besides the gradient.
        let measure = || {
            let before = HEAP.allocated();
            let mut value_and_grad = problem.value_and_grad();
            let (value, gradient) = value_and_grad();
            let tape_bytes = HEAP.allocated() - before - gradient.capacity() * size_of::<f64>();
            Answer { objective: vec![value], derivative: gradient.into(), tape_bytes }
        };
        let answer = thread::scope(|scope| scope.spawn(measure).join()).expect("echidna panicked");
        Self {
            name: "echidna".into(),
            tool: Tool::Echidna,
            answer,
            run: contestant(problem.value_and_grad()),
        }
    }
}
