//! Adaptors and sources, over closures with effects and over iterators that go on after `None`.

use crate::comparison::tick;
use std::iter;

cases! { |x, n|
    skipping_and_stepping {
        let a: f64 = x.iter().map(|v| v * tick()).skip(n).sum();
        let b: f64 = x.iter().map(|v| v * tick()).step_by(n + 1).sum();
        let c: f64 = x.iter().map(|v| v * tick()).take(n).sum();
        a + b * tick() + c * tick()
    }
    skipping_then_taking { x.iter().map(|v| v * tick()).skip(n).take(2).sum() }
    skipping_backwards {
        let a: f64 = x.iter().map(|v| v * tick()).skip(n).rev().sum();
        a + x.iter().map(|v| v * tick()).step_by(n + 1).rev().sum::<f64>()
    }
    stepping_by_zero { x.iter().step_by(n).rev().enumerate().map(|(i, v)| v * i as f64).sum() }
    skipped_items_are_checked { (0..n).map(|i| x[i.wrapping_sub(n / 4)]).skip(2).sum() }
    skipped_items_are_not_checked_backwards { (0..n).map(|i| x[i.wrapping_sub(1)]).skip(1).rev().sum() }
    items_between_steps_are_checked { (0..n).map(|i| x[i]).step_by(3).sum() }
    counted_items_are_checked { (0..n).map(|i| x[i]).count() as f64 * x[0] }
    filtering {
        let a: f64 = x.iter().filter(|v| **v * tick() > 1.0).inspect(|_| _ = tick()).copied().sum();
        a + x.iter().filter_map(|v| (*v > 0.0).then(|| v * tick())).rev().fuse().take(n).sum::<f64>()
    }
    whiles_leave_the_rest {
        let mut it = x.iter().cloned().map(|v| v * tick());
        let a: f64 = it.by_ref().skip_while(|v| *v < n as f64).take_while(|v| *v > 0.0).sum();
        a * tick() + it.sum::<f64>()
    }
    scanning_goes_on_after_none {
        let mut it = x.iter().scan(0.0, |sum, v| { *sum += v; (*v > 0.0).then_some(*sum) }).enumerate();
        (0..n).map(|_| it.next().map_or(0.0, |(i, v)| v * i as f64 * tick())).sum()
    }
    fusing_ends_at_none {
        let mut it = x.iter().map_while(|v| (*v > 0.0).then(|| v * tick())).fuse();
        (0..n).map(|_| it.next().unwrap_or(0.0) * tick()).sum()
    }
    chaining_fuses_its_first {
        let positive = |v: &f64| (*v > 0.0).then(|| v * tick());
        let mut it = x.iter().map_while(positive).chain(x.iter().map_while(positive));
        (0..n).map(|_| it.next().unwrap_or(0.0) * tick()).sum()
    }
    skipping_ends_at_none {
        let mut it = x.iter().map_while(|v| (*v > 0.0).then_some(*v)).skip(n);
        (0..6).map(|_| it.next().unwrap_or(0.0) * tick()).sum()
    }
    taking_counts_none {
        let mut it = x.iter().map_while(|v| (*v > 0.0).then_some(*v)).take(n);
        (0..6).map(|_| it.next().unwrap_or(0.0) * tick()).sum()
    }
    stepping_starts_again_at_none {
        let mut it = x.iter().map_while(|v| (*v > 0.0).then_some(*v)).step_by(n + 1);
        (0..6).map(|_| it.next().unwrap_or(0.0) * tick()).sum()
    }
    peeking_remembers_none {
        let mut it = x.iter().map_while(|v| (*v > 0.0).then(|| v * tick())).peekable();
        let mut sum = 0.0;
        for _ in 0..n {
            sum += it.peek().copied().unwrap_or(0.5) * tick();
            sum += it.next().unwrap_or(0.25) * tick();
        }
        sum
    }
    chaining_backwards {
        x.iter().map(|v| v * tick()).chain(x.iter().map(|v| v * v * tick())).rev().take(n).sum()
    }
    flattening {
        let a: f64 = x.chunks(2).flat_map(|pair| pair.iter().map(|v| v * tick())).take(n).sum();
        a + x.chunks(3).flatten().rev().map(|v| v * tick()).sum::<f64>()
    }
    flattening_resumes_in_a_loop {
        let mut it = x.chunks(3).flatten();
        for round in 0.. {
            if round == n {
                return it.map(|v| v * tick()).sum();
            }
            it.next();
        }
        0.0
    }
    owning { x.to_vec().into_iter().rev().skip(n).map(|v| v * tick()).sum() }
    sources {
        let a: f64 = iter::once(x[0]).chain(iter::repeat(x[1]).take(n)).chain(iter::repeat_n(x[2], n)).sum();
        let b: f64 = iter::repeat_with(|| x[0] * tick()).take(n).sum();
        let c: f64 = iter::successors(Some(x[1]), |v| Some(v * tick() * 0.1)).take(n).sum();
        a + b + c + iter::zip(x, 0..n).map(|(v, _)| v * tick()).sum::<f64>()
    }
    function_goes_on_after_none {
        let mut at = 0;
        let mut it = iter::from_fn(|| { at += 1; x.get(at - 1).copied().filter(|v| *v > 0.0) });
        (0..n).map(|_| it.next().unwrap_or(0.0) * tick()).sum()
    }
    taking_an_option_is_an_effect {
        let mut slot = Some(x[0]);
        x.iter().map(|v| match slot.take() { Some(first) => first * v, None => *v }).skip(n).sum()
    }
    drawing_from_another_is_an_effect {
        let mut it = x.iter();
        (0..3).map(|_| (&mut it).take(2).sum::<f64>()).skip(n).sum()
    }
    calling_by_name_is_an_effect {
        let weighted = |v: &f64| v * tick();
        x.chunks(2).map(|pair| pair.iter().map(weighted).sum::<f64>()).skip(n).sum()
    }
}
