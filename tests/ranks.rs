//! Collectives on two ranks. Started alone, it starts itself again under `mpirun`.
#![forbid(unsafe_code)]
#![deny(warnings)]

use approx::assert_relative_eq;
use pullback::{Differentiable, Flatten, Ranks, autodiff, mpi};
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

const ON_A_RANK: &str = "--on-a-rank";

fn main() {
    if std::env::args().any(|argument| argument == ON_A_RANK) {
        return on_a_rank();
    }
    let mut mpirun = Command::new("mpirun");
    // The limit ends a deadlock. Containers often run as root, and may show one core.
    mpirun.args(["-n", "2", "--timeout", "120", "--oversubscribe", "--allow-run-as-root"]);
    let status = mpirun.arg(std::env::current_exe().unwrap()).arg(ON_A_RANK).status();
    assert!(status.expect("Open MPI's `mpirun` should be installed").success());
}

fn on_a_rank() {
    a_sum_of_calls_is_fused_until_mpi_starts();
    let universe = starting_mpi_inside_a_fused_gradient_panics();
    let ranks = Ranks::new(universe.world());
    assert_eq!(ranks.size(), 2);
    macro_rules! run {
        ($($test:ident),* $(,)?) => {$(
            $test(&ranks);
            if ranks.all_reduce(1.0) == 2.0 && ranks.rank() == 0 {
                println!("test {} ... ok", stringify!($test));
            }
        )*};
    }
    run!(
        a_sharded_loss_has_the_gradient_of_the_whole,
        a_rank_with_a_zero_seed_or_tangent_takes_part,
        a_rank_that_ignores_the_result_takes_part,
        a_sum_of_collectives_is_scaled_before_its_seed_is_sent,
        a_sum_of_helpers_is_scaled_before_its_seed_is_sent,
        a_sum_of_calls_has_the_same_derivatives_unfused,
        checkpoints_and_batches_keep_the_ranks_in_step,
        ranks_that_disagree_all_panic,
    );
}

#[derive(Clone, Differentiable)]
struct Line {
    slopes: Vec<f64>,
    offset: Option<f32>,
    degree: i32,
}

#[autodiff(wrt(line))]
fn moments(line: &Line, points: &[[f64; 3]]) -> (f64, [f64; 2]) {
    let mut sums = [0.0; 2];
    for point in points {
        let offset = line.offset.unwrap_or(0.0) as f64;
        let miss =
            line.slopes[0] * point[0] + line.slopes[1] * point[1].powi(line.degree) + offset - point[2];
        sums[0] += miss;
        sums[1] += miss * miss;
    }
    (points.len() as f64, sums)
}

#[autodiff]
fn log_variance((count, sums): (f64, [f64; 2])) -> f64 {
    (sums[1] / count - 0.5 * (sums[0] / count).powi(2)).ln()
}

#[autodiff(wrt(line))]
fn whole(line: &Line, points: &[[f64; 3]]) -> f64 {
    log_variance(moments(line, points))
}

/// Every rank has the whole loss, so each gives an equal share of it.
#[autodiff(wrt(line))]
fn sharded(ranks: &Ranks, line: &Line, shard: &[[f64; 3]]) -> f64 {
    let line = ranks.broadcast(0, line.clone());
    log_variance(ranks.all_reduce(moments(&line, shard))) / ranks.size() as f64
}

fn a_sharded_loss_has_the_gradient_of_the_whole(ranks: &Ranks) {
    let points: Vec<_> = (0..9).map(f64::from).map(|i| [i.sin(), i.cos(), 0.3 * i]).collect();
    let line = Line { slopes: vec![0.7, -1.3], offset: Some(0.5), degree: 2 };
    let mut own = line.clone();
    if ranks.rank() != 0 {
        own.copy_from_flat(&[f64::NAN; 3]);
    }
    let (loss, gradient) = whole::value_and_grad(&line, &points);
    let expected = if ranks.rank() == 0 { gradient.to_flat() } else { vec![0.0; 3] };
    let mut direction = line.zero_tangent();
    direction.copy_from_flat(&[1.0, 2.0, 4.0]);
    for cut in [0, 4, 9] {
        let shard = [&points[..cut], &points[cut..]][ranks.rank()];
        let (share, found) = sharded::value_and_grad(ranks, &own, shard);
        assert_relative_eq!(ranks.all_reduce(share), loss, max_relative = 1e-14);
        assert_relative_eq!(found.to_flat()[..], expected[..], max_relative = 1e-6);
        assert_relative_eq!(found.slopes[..], expected[..2], max_relative = 1e-13);

        let slope = ranks.all_reduce(sharded::jvp(ranks, &own, shard, &direction).1);
        assert_relative_eq!(slope, whole::jvp(&line, &points, &direction).1, max_relative = 1e-13);
    }
}

/// This rank's one of two values.
fn own<T: Copy>(ranks: &Ranks, values: [T; 2]) -> T {
    values[ranks.rank()]
}

#[autodiff(wrt(x))]
fn total(ranks: &Ranks, x: f64) -> f64 {
    ranks.all_reduce(x * x)
}

#[autodiff(wrt(x))]
fn weighted(ranks: &Ranks, x: f64, weight: f64) -> f64 {
    weight * total(ranks, x)
}

#[autodiff(wrt(x))]
fn hinged(ranks: &Ranks, x: &[f64], floor: f64) -> f64 {
    x.iter().map(|&x| ranks.all_reduce(x)).sum::<f64>().max(floor)
}

#[autodiff(wrt(x))]
fn greatest(ranks: &Ranks, x: &[f64], sign: f64) -> f64 {
    x.iter().map(|&x| sign * ranks.all_reduce(x)).fold(f64::NEG_INFINITY, f64::max)
}

fn a_rank_with_a_zero_seed_or_tangent_takes_part(ranks: &Ranks) {
    let x = own(ranks, [3.0, 4.0]);
    assert_eq!(weighted::grad(ranks, x, own(ranks, [5.0, 0.0])), 10.0 * x);
    assert_eq!(weighted::vjp(ranks, x, 1.0, own(ranks, [0.0, 7.0])), (25.0, 14.0 * x));
    assert_eq!(weighted::jvp(ranks, x, 1.0, own(ranks, [0.0, 1.0])), (25.0, 8.0));
    assert_eq!(hinged::grad(ranks, &[x; 20], own(ranks, [1e9, 0.0])), [1.0; 20]);
    assert_eq!(greatest::grad(ranks, &[2.0, 3.0, 1.0], own(ranks, [1.0, -2.0])), [0.0, 1.0, -2.0]);
}

#[autodiff(wrt(x))]
fn read_by_the_root(ranks: &Ranks, x: &[f64]) -> f64 {
    let sums = ranks.all_reduce(x.to_vec());
    if ranks.rank() != 0 {
        return 0.0;
    }
    sums[0] * sums[1]
}

#[autodiff(wrt(x))]
fn dropped(ranks: &Ranks, x: f64) -> f64 {
    if ranks.rank() == 0 {
        3.0 * ranks.all_reduce(x)
    } else {
        ranks.all_reduce(x);
        x
    }
}

#[autodiff(wrt(x))]
fn filled_by_the_root(ranks: &Ranks, x: f64) -> f64 {
    let mut buffer = vec![0.0; 2];
    if ranks.rank() == 0 {
        buffer[1] = x * x;
    }
    ranks.broadcast(0, buffer)[1]
}

fn a_rank_that_ignores_the_result_takes_part(ranks: &Ranks) {
    assert_eq!(read_by_the_root::grad(ranks, &own(ranks, [[1.0, 2.0], [3.0, 5.0]])), [7.0, 4.0]);
    assert_eq!(filled_by_the_root::grad(ranks, 3.0), own(ranks, [12.0, 0.0]));
    assert_eq!(filled_by_the_root::jvp(ranks, 3.0, 1.0), (9.0, 6.0));
    assert_eq!(dropped::grad(ranks, 1.0), own(ranks, [3.0, 4.0]));
}

#[autodiff(wrt(x))]
fn squared_sum(ranks: &Ranks, x: &[f64], shift: f64) -> f64 {
    let mut sum = shift;
    for &x in x {
        sum += ranks.all_reduce(x);
    }
    sum * sum
}

fn a_sum_of_collectives_is_scaled_before_its_seed_is_sent(ranks: &Ranks) {
    // The ranks' sums are 6 and 16.
    assert_eq!(squared_sum::grad(ranks, &[1.0, 2.0], own(ranks, [0.0, 10.0])), [44.0; 2]);
}

#[autodiff]
trait Loss {
    fn loss(&self, x: &[f64]) -> f64;
}

#[derive(Clone, Differentiable)]
struct Shifted {
    ranks: Ranks,
    shift: f64,
}

#[autodiff]
impl Loss for Shifted {
    fn loss(&self, x: &[f64]) -> f64 {
        let mut sum = self.shift;
        for &x in x {
            sum += weighted(&self.ranks, x, 1.0);
        }
        sum * sum
    }
}

fn a_sum_of_helpers_is_scaled_before_its_seed_is_sent(ranks: &Ranks) {
    // The ranks' sums are 10 and 20, so every square has the seed 60.
    let shifted = Shifted { ranks: ranks.clone(), shift: own(ranks, [0.0, 10.0]) };
    assert_eq!(shifted.loss_grad(&[1.0, 2.0]).1, [120.0, 240.0]);
}

#[autodiff(hessian)]
fn cube(x: f64) -> f64 {
    x * x * x
}

#[autodiff(hessian)]
fn squared_cubes(x: &[f64]) -> f64 {
    let mut sum = 0.0;
    for &x in x {
        sum += cube(x);
    }
    sum * sum
}

fn a_sum_of_calls_is_fused_until_mpi_starts() {
    assert_eq!(squared_cubes::grad(&[1.0; 10_000]), [60_000.0; 10_000]);
    assert!(pullback::tape::peak_bytes() < 10_000);
}

fn a_sum_of_calls_has_the_same_derivatives_unfused(_: &Ranks) {
    let x = [1.0, 2.0];
    assert_eq!(squared_cubes::grad(&x), [54.0, 216.0]);
    assert_eq!(squared_cubes::hvp(&x, &[1.0, 0.0]), [126.0, 72.0]);
    assert_eq!(squared_cubes::grad_and_hvp(&x, &[0.0, 1.0]), (vec![54.0, 216.0], vec![72.0, 504.0]));
}

thread_local!(static UNIVERSE: RefCell<Option<mpi::environment::Universe>> = const { RefCell::new(None) });

fn start_mpi() -> Ranks {
    UNIVERSE.with_borrow_mut(|universe| Ranks::new(universe.insert(mpi::initialize().unwrap()).world()))
}

#[autodiff]
fn late(x: &[f64]) -> f64 {
    let ranks = start_mpi();
    let mut sum = 0.0;
    for &x in x {
        sum += total(&ranks, x);
    }
    sum * sum
}

fn starting_mpi_inside_a_fused_gradient_panics() -> mpi::environment::Universe {
    assert_refused("initialised inside a derivative", || late::grad(&[1.0]));
    UNIVERSE.take().unwrap()
}

#[autodiff(wrt(x))]
fn iterated(ranks: &Ranks, mut x: f64) -> f64 {
    #[checkpoint(2)]
    for _ in 0..7 {
        x = ranks.all_reduce(x.sin());
    }
    x
}

fn checkpoints_and_batches_keep_the_ranks_in_step(ranks: &Ranks) {
    let step = |(x, slope): (f64, f64), _| (2.0 * x.sin(), 2.0 * x.cos() * slope);
    let (value, slope) = (0..7).fold((0.3, 1.0), step);
    let (found, gradient) = iterated::value_and_grad(ranks, 0.3);
    assert_relative_eq!([found, gradient][..], [value, slope][..], max_relative = 1e-13);

    let (x, directions) = (own(ranks, [3.0, 4.0]), own(ranks, [[1.0, 0.0], [0.0, 1.0]]));
    assert_eq!(total::jvp_batch(ranks, x, directions), (25.0, [6.0, 8.0]));
    assert_eq!(total::vjp_batch(ranks, x, directions), (25.0, [2.0 * x; 2]));
}

#[autodiff(wrt(x))]
fn constant_on_one_rank(ranks: &Ranks, x: f64) -> f64 {
    if ranks.rank() == 0 { ranks.all_reduce(x) } else { ranks.all_reduce(1.0) * x }
}

#[track_caller]
fn assert_refused<T>(words: &str, action: impl FnOnce() -> T) {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| ()));
    let outcome = catch_unwind(AssertUnwindSafe(action));
    std::panic::set_hook(hook);
    let payload = outcome.err().expect("it should panic");
    let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
    assert!(message.unwrap().contains(words), "{message:?}");
}

fn ranks_that_disagree_all_panic(ranks: &Ranks) {
    let is_root = ranks.rank() == 0;
    assert_refused("between 1 and 2 floats", || ranks.all_reduce(vec![0.0; own(ranks, [1, 2])]));
    assert_refused("different roots", || ranks.broadcast(ranks.rank(), 0.0));
    assert_refused("there are 2 ranks", || ranks.broadcast(2, 0.0));
    assert_refused("same entry point", || if is_root { total::grad(ranks, 1.0) } else { total(ranks, 1.0) });
    assert_refused("same entry point", || constant_on_one_rank::grad(ranks, 1.0));
    assert_refused("a Jacobian cannot", || total::jacobian(ranks, 1.0));
}
