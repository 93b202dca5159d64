//! Slices that are seen as arrays or as runs, and references to slices that are moved along.

use crate::comparison::tick;
use std::{mem, slice};

cases! { |x, n|
    chunks_at_the_ends {
        let s = &x[n..];
        let a = s.first_chunk::<2>().map_or(0.5, |[a, b]| a * b * tick());
        let b = s.last_chunk::<3>().map_or(0.25, |last| last[0] * last[2]);
        let c = if let Some(([a, b], rest)) = s.split_first_chunk() { a / b * rest.len() as f64 } else { 0.0 };
        let d = s.split_last_chunk::<1>().map_or(0.0, |(rest, last)| last[0] * rest.iter().sum::<f64>());
        a + b * tick() + c + d * tick() + s.as_array::<2>().map_or(0.0, |both| both[1].sin())
    }
    chunks_are_written_in_place {
        let mut s = x.to_vec();
        if let Some([a, b]) = s[n..].first_chunk_mut() { *a *= *b; }
        if let Some(last) = s.last_chunk_mut::<2>() { *last = [last[1] * tick(), last[0]]; }
        if let Some((head, rest)) = s.split_first_chunk_mut::<2>() { rest[0] += head[1] * head[0]; }
        if let Some((rest, last)) = s.split_last_chunk_mut::<1>() { last[0] *= rest[0]; }
        s.iter().map(|v| v * tick()).sum()
    }
    whole_chunks {
        let (pairs, rest) = x[n..].as_chunks::<2>();
        let (front, triples) = x.as_rchunks::<3>();
        let a: f64 = pairs.iter().map(|&[a, b]| a * b * tick()).sum();
        let b: f64 = x.array_windows().map(|[a, b, c]| (a - 2.0 * b + c).powi(2) * tick()).sum();
        a + b + rest.iter().chain(front).product::<f64>() + triples[n / 2][1] * tick()
    }
    whole_chunks_are_written_in_place {
        let mut s = x.to_vec();
        for [a, b] in s.as_chunks_mut().0 { (*a, *b) = (*a * *b, *a * tick()); }
        s.as_rchunks_mut::<2>().1[n].swap(0, 1);
        s.iter().map(|v| v * tick()).sum()
    }
    flattened {
        let mut rows: Vec<[f64; 2]> = x.iter().map(|&v| [v, v * v]).collect();
        rows.as_flattened_mut()[n] *= tick();
        let a: f64 = rows.as_flattened()[1..].windows(2).map(|w| w[0] * w[1]).sum();
        a + rows.into_flattened().iter().map(|v| v * tick()).sum::<f64>()
    }
    each_element {
        let mut all = [x[0], x[n], x[1]];
        let [a, b, _] = all.each_mut();
        *a *= *b;
        all.each_ref().map(|v| v * tick()).iter().sum()
    }
    disjoint_elements {
        let mut s = x.to_vec();
        if let Ok([a, b]) = s.get_disjoint_mut([n, 2]) { *a *= *b; *b += tick(); }
        let [front, back] = s.get_disjoint_mut([0..1, n + 1..n + 2]).unwrap();
        front[0] *= back[0];
        s.iter().map(|v| v * tick()).sum()
    }
    one_as_a_slice {
        let mut v = x[n];
        slice::from_mut(&mut v)[0] *= x[0];
        slice::from_ref(&v).iter().sum::<f64>()
    }
    exact_chunks_from_the_back {
        let mut chunks = x.rchunks_exact(n);
        let rest: f64 = chunks.remainder().iter().sum();
        rest + chunks.by_ref().map(|s| s[0] * tick()).sum::<f64>()
    }
    halves {
        let mut s = x.to_vec();
        if let Some((a, [b, ..])) = s.split_at_mut_checked(n) { *b *= a.iter().sum::<f64>(); }
        s.iter().map(|v| v * tick()).sum()
    }
    between_separators {
        let a: f64 = x.split(|v| v * tick() < 0.0).map(|s| s.iter().product::<f64>() * tick()).sum();
        let b: f64 = x.rsplit(|v| v * tick() < 0.0).take(n).map(|s| s.iter().sum::<f64>() * tick()).sum();
        a + b + x.split(|v| *v < 0.0).rev().map(|s| s.len() as f64 * tick()).sum::<f64>()
    }
    between_some_separators {
        let a: f64 = x.splitn(n, |v| v * tick() < 0.0).map(|s| s.iter().sum::<f64>() * tick()).sum();
        a + x.rsplitn(n, |v| v * tick() < 0.0).map(|s| s.iter().sum::<f64>() * tick()).sum::<f64>()
    }
    runs {
        let mut s = x.to_vec();
        for run in s.chunk_by_mut(|a, b| a * tick() < *b) { run.reverse(); }
        let a: f64 = s.chunk_by(|a, b| a * b > 0.0).take(n).map(|s| s[0] * tick()).sum();
        a + s.split_inclusive(|v| v * tick() < 0.0).map(|s| s[s.len() - 1] * tick()).sum::<f64>()
    }
    stripped {
        let a = x.strip_prefix(&x[..n]).map_or(0.5, |s| s.iter().sum());
        a * tick() + x.strip_suffix(&x[n..]).map_or(0.25, |s| s.iter().product())
    }
    joined {
        let rows = [x[..n].to_vec(), vec![x[0]], x[n..].to_vec()];
        let a: f64 = rows.join(&(x[0] * x[0])).iter().map(|v| v * tick()).sum();
        #[allow(deprecated)]
        let b = rows.connect(&x[..1]);
        a + b.iter().map(|v| v * tick()).sum::<f64>()
    }
    moved_along {
        let mut rest = x;
        let a = rest.split_off_first().map_or(0.5, |v| v * tick());
        let b = rest.split_off_last().map_or(0.25, |v| v * tick());
        let c = rest.split_off(..n).map_or(0.0, |s| s.iter().product());
        let d = rest.split_off(1..).map_or(0.0, |s| s.iter().sum());
        a * b + c + d * tick() + mem::take(&mut rest).iter().sum::<f64>() + rest.len() as f64
    }
    moved_along_and_written {
        let mut s = x.to_vec();
        let mut rest = &mut s[..];
        while let Some(head) = rest.split_off_mut(..=n) {
            if let Some(next) = rest.split_off_first_mut() { *next *= head[0]; }
        }
        s.iter().map(|v| v * tick()).sum()
    }
}
