//! The consumers that compare or look ahead.

use crate::comparison::tick;

cases! { |x, n|
    equal_iterators {
        let ticking = || x.iter().map(|v| v * f64::from(tick() > 0.0));
        let a = ticking().eq(x[n..].iter().copied());
        let b = ticking().ne(x.iter().copied().filter(|v| *v < n as f64));
        x[0] * (f64::from(a) + 2.0 * f64::from(b))
    }
    ordered_iterators {
        let a = || x.iter().map(|v| v * f64::from(tick() > 0.0));
        let b = || x[..n].iter().copied();
        let tests = [a().lt(b()), a().le(b()), b().gt(a()), b().ge(a()), a().partial_cmp(b()).is_none()];
        let order = x.iter().map(|v| (v * tick()) as i64).cmp(1..n as i64);
        tests.iter().map(|holds| f64::from(*holds) * tick() * x[0]).sum::<f64>() + f64::from(order as i8)
    }
    sorted_iterators {
        let a = x[..n].iter().map(|v| v * tick()).is_sorted();
        let b = x.iter().is_sorted_by(|a, b| *a - 0.9 * tick() < **b);
        let c = x.iter().take(n).is_sorted_by_key(|v| v.abs() * tick());
        x[0] * (f64::from(a) + 2.0 * f64::from(b) + 4.0 * f64::from(c))
    }
    from_the_back {
        let mut it = x.iter().map(|v| v * tick());
        let a = it.nth_back(n).unwrap_or(0.5) * it.size_hint().0 as f64;
        let b = it.try_rfold(0.0, |sum, v| (v > -2.0).then_some(0.5 * sum + v)).unwrap_or(0.25);
        a + b + it.sum::<f64>() + x.iter().nth_back(n).unwrap_or(&0.0)
    }
    looking_ahead {
        let mut it = x.iter().map(|v| v * tick()).peekable();
        if let Some(v) = it.peek_mut() { *v *= x[0]; }
        let a = it.next_if(|v| *v < n as f64).unwrap_or(0.5);
        let b = it.next_if_eq(&0.0).unwrap_or(0.25);
        let c = it.next_if_map(|v| if v < 0.0 { Ok(v * v) } else { Err(v * 2.0) }).unwrap_or(0.0);
        let d = it.next_if_map_mut(|v| { *v *= 3.0; (*v > 9.0).then_some(*v) }).unwrap_or(0.0);
        a * b + c + d * tick() + it.sum::<f64>()
    }
    filters_repeat {
        let it = x.iter().filter(|v| **v * tick() > 0.0);
        it.clone().cycle().take(n).map(|v| v * tick()).sum::<f64>() + it.sum::<f64>()
    }
    free_functions {
        let both = std::iter::chain(x.iter().copied(), std::iter::once_with(|| x[0] * tick()));
        let a: f64 = both.take(n).map(|v| std::hint::black_box(v) * tick()).sum();
        let b = std::cmp::max_by(x[0], x[1], |a, b| (a * tick()).total_cmp(b));
        a + b * std::cmp::min_by(x[0], std::convert::identity(x[n]), f64::total_cmp)
    }
}
