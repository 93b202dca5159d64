//! itertools' methods and macros.

#![allow(deprecated, reason = "programs still use `tuple_combinations`")]

use crate::comparison::tick;
use itertools::{Itertools, iproduct, izip};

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
    sorted {
        let a = x.iter().copied().sorted_by(|a, b| a.total_cmp(b)).collect_vec();
        let b: f64 = x.iter().map(|v| v * v).sorted_unstable_by(f64::total_cmp).map(|v| v * tick()).sum();
        a[n] + b + x.iter().copied().sorted_by_key(|v| *v as i64).map(|v| v * tick()).sum::<f64>()
    }
}
