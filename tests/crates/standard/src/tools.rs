//! itertools' methods and macros.

#![allow(deprecated, reason = "programs still use `tuple_combinations`")]

use crate::comparison::tick;
use itertools::{EitherOrBoth, Itertools, MinMaxResult, iproduct, izip};

#[derive(Clone, Copy, PartialEq, pullback::Differentiable)]
struct Ranked(f64);

impl Eq for Ranked {}

impl PartialOrd for Ranked {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Ranked {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.total_cmp(&other.0)
    }
}

cases! { |x, n|
    windows_as_tuples {
        let a: f64 = x[n..].iter().tuple_windows().map(|(a, b)| a * b * tick()).sum();
        let b: f64 = x.iter().map(|v| v * tick()).tuple_windows().take(n).map(|(a, b, c)| a * b - c).sum();
        a + b + x.iter().circular_tuple_windows().map(|(a, b)| a * b * tick()).sum::<f64>()
    }
    chunks_as_tuples {
        let a: f64 = x[n..].iter().tuples().map(|(a, b)| a * b * tick()).sum();
        let mut it = x.iter().map(|v| v * tick());
        let b = it.next_tuple().map_or(0.5, |(a, b)| a / b);
        let c: f64 = it.tuples::<(_, _, _)>().map(|all| all.0 * all.2).sum();
        a + b + c + x[n..].iter().collect_tuple().map_or(0.25, |(a, b)| a * b)
    }
    combinations {
        let a: f64 = x[n..].iter().tuple_combinations().map(|(a, b)| a * b * tick()).sum();
        a + x.iter().copied().tuple_combinations().map(|(a, b, c)| a * b * c * tick()).sum::<f64>()
    }
    products {
        let a: f64 = x.iter().cartesian_product(&x[n..]).map(|(a, b)| a * b * tick()).sum();
        a + iproduct!(0..n, x, x.iter().rev()).map(|(i, a, b)| i as f64 * a * b * tick()).sum::<f64>()
    }
    zipped {
        let mut out = vec![0.0; n];
        for (to, a, b, i) in izip!(&mut out, x, x.iter().map(|v| v * tick()), 1..) { *to = a * b * f64::from(i); }
        out.iter().zip_eq(&x[..n.min(4)]).map(|(a, b)| a * b * tick()).sum()
    }
    interleaved {
        let it = x.iter().map(|v| v * tick()).interleave(x[n..].iter().copied());
        it.take_while_inclusive(|v| *v < 4.0).pad_using(n, |i| x[0] * i as f64).map(|v| v * tick()).sum()
    }
    positions {
        let a: f64 = x.iter().positions(|v| v * tick() > n as f64).map(|i| x[i] * tick()).sum();
        let b = x.iter().find_position(|v| *v * tick() < 0.0).map_or(0.5, |(i, v)| v * i as f64);
        let most = x.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap();
        a + b + x[most] * x[x.iter().copied().position_min_by(f64::total_cmp).unwrap()]
    }
    extremes {
        let a = match x[n..].iter().copied().minmax() {
            MinMaxResult::NoElements => 0.5,
            MinMaxResult::OneElement(only) => only * 3.0,
            MinMaxResult::MinMax(least, most) => most - 2.0 * least,
        };
        let b = x.iter().minmax_by(|a, b| a.total_cmp(b)).into_option().map_or(0.0, |(a, b)| a * b);
        let c = x.iter().copied().minmax_by_key(|v| v.abs()).into_option().map_or(0.0, |(a, b)| a + b);
        let at = x.iter().position_max_by_key(|v| **v as i64).or(x.iter().position_min_by_key(|v| **v as i64));
        let ties = x.iter().copied().max_set_by(f64::total_cmp).len() + x.iter().copied().min_set_by_key(|v| *v as i64).len();
        a + b + c + at.map_or(0.0, |at| x[at]) * ties as f64
    }
    the_most_extreme {
        let a: f64 = x.iter().copied().k_largest_by(n, f64::total_cmp).map(|v| v * tick()).sum();
        let b: f64 = x.iter().k_smallest_by(2, |a, b| a.total_cmp(b)).map(|v| v * tick()).sum();
        a + b + x.iter().copied().k_largest_by_key(n, |v| *v as i64).map(|v| v * tick()).sum::<f64>()
    }
    ordered_items {
        let ranked = || x.iter().map(|v| Ranked(v * tick()));
        let a: f64 = ranked().k_largest(n).chain(ranked().k_smallest(2)).map(|it| it.0 * tick()).sum();
        let b: f64 = ranked().sorted().chain(ranked().sorted_unstable()).map(|it| it.0 * tick()).sum();
        let whole = |v: &f64| *v as i64;
        let c: f64 = x.iter().copied().sorted_unstable_by_key(whole).k_smallest_by_key(n, whole).map(|v| v * tick()).sum();
        let ties = [x.iter().copied().max_set_by_key(whole), x.iter().copied().min_set_by(f64::total_cmp)];
        a + b + c + ties.iter().flatten().sum::<f64>()
    }
    all_subsets {
        let few = &x[..x.len().min(3)];
        let a: f64 = few.iter().copied().powerset().map(|some| some.iter().product::<f64>() * tick()).sum();
        a + few.iter().combinations_with_replacement(2).map(|pair| pair[0] * pair[1] * tick()).sum::<f64>()
    }
    subsets {
        let a: f64 = x.iter().copied().combinations(2).map(|pair| pair[0] * pair[1] * tick()).sum();
        let b: f64 = x[n..].iter().permutations(2).map(|pair| pair[0] * pair[1].sin() * tick()).sum();
        a + b + x.iter().chunks(n + 1).into_iter().map(|chunk| chunk.sum::<f64>().sin() * tick()).sum::<f64>()
    }
    woven {
        let longest = x.iter().zip_longest(&x[n..]).map(|pair| match pair {
            EitherOrBoth::Both(a, b) => a * b,
            EitherOrBoth::Left(a) | EitherOrBoth::Right(a) => a * tick(),
        });
        let a: f64 = longest.sum();
        let b: f64 = x.iter().copied().merge(x[n..].iter().map(|v| v * 0.5)).map(|v| v * tick()).sum();
        let c = x.iter().map(|v| (*v > -1.0).then(|| v * tick())).fold_options(0.0, |sum, v| sum + v).unwrap_or(0.5);
        let d: f64 = x.iter().merge_by(&x[n..], |a, b| a > b).dedup_by(|a, b| *a - *b > 0.5).map(|v| v * tick()).sum();
        a + b + c + d + x.iter().copied().dropping(n).dedup().map(|v| v * tick()).sum::<f64>()
    }
    gathered {
        let (a, b, c): (Vec<f64>, Vec<usize>, Vec<f64>) = x.iter().map(|v| (v * tick(), n, v.sin())).multiunzip();
        let roots = || x.iter().map(|v| if *v > -1.0 { Ok(v * tick()) } else { Err(n) });
        let all: Result<Vec<f64>, usize> = roots().try_collect();
        let folded = roots().map_ok(f64::sin).fold_ok(0.0, |sum, v| sum + v).unwrap_or(0.25);
        let product = c[n..].iter().product1::<f64>().unwrap_or(0.5);
        a.iter().sum1::<f64>().unwrap_or(b.len() as f64) + all.map_or(0.0, |all| all.iter().sum()) + folded + product
    }
    sorted {
        let a = x.iter().copied().sorted_by(|a, b| a.total_cmp(b)).collect_vec();
        let b: f64 = x.iter().map(|v| v * v).sorted_unstable_by(f64::total_cmp).map(|v| v * tick()).sum();
        a[n] + b + x.iter().copied().sorted_by_key(|v| *v as i64).map(|v| v * tick()).sum::<f64>()
    }
}
