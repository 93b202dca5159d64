//! Sorts leave ties where the real ones do, whatever the size of an item.

use crate::comparison::tick;
use crate::consumers::Contrary;
use pullback::{Differentiable, stop_gradient};
use std::cmp::Ordering;

#[derive(Clone, Differentiable)]
struct Uncopied(f64);

/// So many that `std` does not sort by insertion.
fn length(n: usize) -> usize {
    15 + 13 * n
}

/// The item at `i` is near `i * 7 % 5`, which is its key.
macro_rules! unstable_sorts {
    ($($name:ident: $item:ty = |$v:ident| $make:expr, |$e:ident| $read:expr;)*) => {
        cases! { |x, n|
            $($name {
                let mut all: Vec<$item> = Vec::new();
                for i in 0..length(n) {
                    let $v = (i * 7 % 5) as f64 + 0.5 + 0.1 * (x[i % 2] * i as f64).sin();
                    all.push($make);
                }
                all.sort_unstable_by(|a, b| {
                    let key = |$e: &$item| $read as i64;
                    tick();
                    key(a).cmp(&key(b))
                });
                all.iter().enumerate().map(|(i, $e)| $read * i as f64).sum()
            })*
        }
    };
}

mod by_size {
    use super::*;

    unstable_sorts! {
        one_word: f64 = |v| v, |e| *e;
        one_word_that_is_not_copy: Uncopied = |v| Uncopied(v), |e| e.0;
        two_words: [f64; 2] = |v| [v; 2], |e| e[0];
        three_words: [f64; 3] = |v| [v; 3], |e| e[0];
        eleven_words: [f64; 11] = |v| [v; 11], |e| e[0];
        thirteen_words: [f64; 13] = |v| [v; 13], |e| e[0];
    }
}

cases! { |x, n|
    stable_with_nan_and_zeros {
        let mut all = x.to_vec();
        all.sort_by(|a, b| { tick(); a.partial_cmp(b).unwrap_or(Ordering::Equal) });
        all[n]
    }
    keys_are_compared_by_less_than {
        let mut all = x.to_vec();
        all.sort_by_key(|v| Contrary(stop_gradient(*v) as i64));
        all[n..].sort_unstable_by_key(|v| Contrary(-stop_gradient(*v) as i64));
        all.iter().map(|v| v * tick()).sum()
    }
}
