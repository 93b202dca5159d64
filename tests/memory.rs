//! What threads keep between calls. It has its own process and one test, since `release` reaches all threads.

use pullback::{autodiff, tape};
use std::hint::black_box;
use std::sync::Barrier;

#[autodiff(reverse)]
fn recurrence(x: &[f64], steps: usize) -> f64 {
    let mut state = x.to_vec();
    for _ in 0..steps {
        state[0] = (state[0] * x[0]).sin() + 0.5;
    }
    state[0]
}

#[autodiff(reverse)]
fn many_rows(x: &[f64], rows: usize) -> f64 {
    let mut grid = vec![vec![x[0]; 64]; rows];
    grid[0][1] *= x[0];
    grid[0][1] * grid[rows - 1][0]
}

fn allocations(call: impl FnOnce()) -> u64 {
    allocation_counter::measure(call).count_total
}

#[test]
fn large_memory_is_reused_until_any_thread_releases_it_or_it_is_no_longer_needed() {
    let long_tape = || _ = black_box(recurrence::grad_into(&[0.9], 100_000, &mut [0.0]));
    let short_tape = || _ = black_box(recurrence::grad_into(&[0.9], 10, &mut [0.0]));
    let wide = vec![0.9; 100_000];
    let mut gradient = vec![0.0; 100_000];
    let mut large_buffer = || _ = black_box(recurrence::grad_into(&wide, 1, &mut gradient));
    let small_buffers = || _ = black_box(many_rows::grad_into(&[0.9], 10_000, &mut [0.0]));

    let calls: [&mut (dyn FnMut() + Send); 3] =
        [&mut { long_tape }, &mut large_buffer, &mut { small_buffers }];
    for call in calls {
        let barrier = Barrier::new(2);
        let [warm, released] = std::thread::scope(|scope| {
            let worker = scope.spawn(|| {
                call();
                let warm = allocation_counter::measure(&mut *call).bytes_total;
                barrier.wait();
                barrier.wait();
                [warm, allocation_counter::measure(&mut *call).bytes_total]
            });
            barrier.wait();
            tape::release();
            barrier.wait();
            worker.join().unwrap()
        });
        assert_eq!(warm, 0);
        assert!(released > 800_000, "{released} bytes");
    }

    long_tape();
    (0..500).for_each(|_| short_tape());
    assert_eq!(allocations(long_tape), 0);
    (0..1000).for_each(|_| short_tape());
    assert!(allocations(long_tape) > 0);
}
