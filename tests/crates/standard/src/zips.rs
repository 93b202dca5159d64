//! Whether `zip` draws an item that finds no partner, by what it joins and by what consumes it.

use crate::comparison::tick;
use ndarray::Array1;
use std::collections::VecDeque;
use std::iter;

fn hidden(n: usize) -> impl Iterator<Item = usize> {
    (0..n).map(|i| i + 1)
}

fn constants(n: usize) -> &'static [f64] {
    [0.5; 9].split_at(n).0
}

/// Each pair of sides is run by `for`, by a fold and by `collect`.
macro_rules! pairs {
    (|$x:ident, $n:ident| $($name:ident: $left:expr, $right:expr;)*) => {
        cases! { |$x, $n|
            $($name {
                let mut sum = 0.0;
                for (left, _) in $left.zip($right) {
                    sum += left;
                }
                sum += $left.zip($right).map(|(left, _)| left).sum::<f64>();
                let all: Vec<f64> = $left.zip($right).map(|(left, _)| left).collect();
                sum + all.iter().sum::<f64>() * tick()
            })*
        }
    };
}

mod sides {
    use super::*;

    pairs! { |x, n|
        range: x.iter().map(|v| v * tick()), 0..n;
        inclusive_range: x.iter().map(|v| v * tick()), 1..=n;
        reversed: x.iter().rev().map(|v| v * tick()), 0..n;
        filtered: x.iter().map(|v| v * tick()), (0..n).filter(|i| i % 3 > 0);
        inspected: x.iter().copied().inspect(|_| _ = tick()), 0..n;
        chained: x.iter().map(|v| v * tick()), x.iter().take(n / 2).chain(x.first());
        skipped: x.iter().map(|v| v * tick()).skip(3), 0..n;
        stepped: x.iter().map(|v| v * tick()).step_by(2), 0..n;
        stepped_on_the_right: x.iter().take(n).copied(), x.iter().map(|v| v * tick()).step_by(2);
        endless: iter::repeat_with(|| x[0] * tick()), 0..n;
        nested: x.iter().map(|v| v * tick()).zip(1..=n).map(|(v, _)| v), 0..4;
        arrays: x.iter().flat_map(|v| [v * tick(), *v]), 0..n;
        owned: x.to_vec().into_iter().map(|v| v * tick()), 0..n;
        owned_and_inclusive: x.to_vec().into_iter().map(|v| v * tick()), 1..=n;
        deque: VecDeque::from(x.to_vec()).iter().map(|v| v * tick()), 0..n;
        array: Array1::from(x.to_vec()).iter().map(|v| v * tick()), 0..n;
        constant_slice: x.iter().map(|v| v * tick()), constants(n).iter();
        constant_and_hidden: x.iter().map(|v| v * tick()), hidden(n);
        constant_on_the_left: hidden(n).into_iter().map(|_| x[0] * tick()), x;
    }
}

cases! { |x, n|
    borrowed_left_side {
        let mut it = x.iter();
        let mut sum: f64 = it.by_ref().zip(0..n / 2).map(|(v, _)| v * tick()).sum();
        for (v, _) in it.by_ref().zip(0..n % 2) {
            sum += v * tick();
        }
        sum + it.map(|v| v * tick()).sum::<f64>()
    }
    filtered_then_collected {
        let pairs = x.iter().map(|v| v * tick()).zip(1..=n);
        let all: Vec<f64> = pairs.map(|(v, _)| v).filter(|v| *v > 0.0).collect();
        all.iter().sum()
    }
    folded_through_adaptors {
        let a: f64 = x.iter().map(|v| v * tick()).zip(1..=n).skip(2).peekable().map(|(v, _)| v).sum();
        let b: f64 = x.iter().map(|v| v * tick()).zip(1..=n).take(5).map(|(v, _)| v).sum();
        let c = x.iter().map(|v| v * tick()).zip(1..=n).map(|(v, _)| v).reduce(|a, b| a + b);
        a + b + c.unwrap_or(0.0)
    }
    extending {
        let mut all: Vec<f64> = Vec::new();
        all.extend(x.iter().map(|v| v * tick()).zip(1..=n).map(|(v, _)| v));
        all.iter().sum()
    }
    constant_zip_is_folded {
        let noise = iter::repeat_with(tick).zip(0..n);
        noise.map(|(weight, _)| weight * x[0]).sum::<f64>() * tick()
    }
}
