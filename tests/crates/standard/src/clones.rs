//! A clone has its own copy of each closure's state, and so has each round of a cycle.

use crate::comparison::tick;
use std::cell::Cell;
use std::iter;

cases! { |x, n|
    clone_of_a_started_iterator {
        let mut k = 0.0;
        let mut it = x.iter().map(move |v| { k += v; v * k }).enumerate().rev();
        it.nth(n / 2);
        let a: f64 = it.clone().map(|(i, v)| v * i as f64).sum();
        a * tick() + it.map(|(_, v)| v).sum::<f64>()
    }
    clone_with_a_cell {
        let count = Cell::new(0.0);
        let it = x.iter().map(move |v| { count.set(count.get() + 1.0); v * count.get() });
        it.clone().take(n).sum::<f64>() * tick() + it.sum::<f64>()
    }
    clone_shares_what_is_borrowed {
        let count = Cell::new(0.0);
        let it = x.iter().map(|v| { count.set(count.get() + 1.0); v * count.get() });
        it.clone().take(n).sum::<f64>() * tick() + it.sum::<f64>()
    }
    clone_with_a_buffer {
        let mut seen: Vec<f64> = Vec::new();
        let it = x.iter().map(move |v| { seen.push(*v); seen[seen.len() / 2] * v });
        (0..n).map(|_| it.clone().sum::<f64>() * tick()).sum()
    }
    clone_of_a_closure {
        let mut k = x[0];
        let mut step = move |v: f64| { k += v; k };
        step(x[1]);
        let mut other = step.clone();
        other(x[2]) * tick() + step(x[1])
    }
    clone_of_a_closure_in_a_closure {
        let mut k = 1.0;
        let mut step = move |v: f64| { k += v; k };
        let it = x.iter().map(move |v| step(*v));
        it.clone().sum::<f64>() * tick() + it.sum::<f64>()
    }
    copy_of_a_closure_in_a_closure {
        let mut k = 1.0;
        let mut step = move |v: f64| { k += v; k };
        x.iter().map(move |v| step(*v)).sum::<f64>() * tick() + step(x[0])
    }
    repeated_iterator { iter::repeat_n(x.iter(), n).flatten().map(|v| v * tick()).sum() }
    cycle_starts_afresh {
        let mut k = 0.0;
        x.iter().map(move |v| { k += v; k * tick() }).cycle().take(n).sum()
    }
    clone_of_a_cycle {
        let mut k = 0.0;
        let mut it = x.iter().map(move |v| { k += v; k }).cycle();
        it.nth(n);
        it.clone().take(5).map(|v| v * tick()).sum::<f64>() + it.take(4).sum::<f64>()
    }
}
