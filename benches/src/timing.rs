//! Times several contestants in turn, so that a busy spell on the machine slows them all alike.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;

/// Does its work once, and says how long that took.
pub type Contestant<'a> = Box<dyn FnMut() -> Result<Duration> + 'a>;

/// How many turns each contestant gets.
pub const ROUNDS: usize = 25;

/// A turn repeats the work for this long, since its first run finds the caches cold.
const TURN: Duration = Duration::from_millis(40);

/// Runs `work` once, and returns its result and its time.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let start = Instant::now();
    // Hiding the closure hides its captures, so no work is hoisted out of the caller's loop.
    let result = black_box(black_box(work)());
    (result, start.elapsed())
}

/// Makes a contestant of work done in this process.
pub fn contestant<'a, T>(mut work: impl FnMut() -> T + 'a) -> Contestant<'a> {
    Box::new(move || Ok(timed(&mut work).1))
}

/// The shortest run of each contestant. Noise only ever adds time.
pub fn fastest(contestants: &mut [Contestant<'_>]) -> Result<Vec<Duration>> {
    fastest_in(ROUNDS, contestants)
}

/// [`fastest`], with another number of rounds.
pub fn fastest_in(rounds: usize, contestants: &mut [Contestant<'_>]) -> Result<Vec<Duration>> {
    let mut best = vec![Duration::MAX; contestants.len()];
    for _ in 0..rounds {
        for (run, best) in contestants.iter_mut().zip(&mut best) {
            let start = Instant::now();
            loop {
                *best = run()?.min(*best);
                if start.elapsed() >= TURN {
                    break;
                }
            }
        }
    }
    Ok(best)
}

/// A time as the tables show it.
pub fn milliseconds(time: Duration) -> String {
    format!("{:.3} ms", time.as_secs_f64() * 1e3)
}
