//! What made-up programs and kernels are linked with: the oracle, and their judges.

mod dual;
pub mod kernels;
pub mod programs;

pub use dual::{Dual, Precision};

use std::process::ExitCode;
use std::time::Duration;

/// Vector code that is not optimised has huge frames.
const STACK_BYTES: usize = 1 << 30;
/// Of rayon's, so that a program is cut into the same uneven parts on every machine.
const THREADS: usize = 3;

/// The number of points at which derivatives agreed, or the fault.
pub type Verdict = Result<usize, String>;

pub type Judge = fn() -> Verdict;

/// Runs the judge that the first argument names, and prints its verdict.
pub fn main(judges: &[(&str, Judge)]) -> ExitCode {
    let wanted = std::env::args().nth(1).expect("it takes a name");
    let &(_, judge) = judges.iter().find(|(name, _)| *name == wanted).expect("the name is known");
    std::panic::set_hook(Box::new(|_| {}));
    std::thread::spawn(|| {
        std::thread::sleep(Duration::from_secs(120));
        println!("timeout");
        std::process::exit(1);
    });
    let pool = rayon::ThreadPoolBuilder::new().num_threads(THREADS).stack_size(STACK_BYTES);
    pool.build_global().expect("the threads start");
    let judging = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(judge).expect("a thread starts");
    match judging.join().unwrap_or_else(|panic| Err(format!("panic: {}", message(&*panic)))) {
        Ok(points) => println!("{points}"),
        Err(fault) => {
            println!("{fault}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn message(panic: &(dyn std::any::Any + Send)) -> String {
    panic
        .downcast_ref::<String>()
        .cloned()
        .or(panic.downcast_ref::<&str>().map(|&text| text.into()))
        .unwrap_or_default()
}
