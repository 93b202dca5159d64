//! Slices, `Vec` and `VecDeque`, in and out of bounds.

use crate::comparison::tick;
use std::collections::VecDeque;

/// Each case changes a sequence `s`, and gives a number. What is then left in `s` is added to that.
macro_rules! edits {
    (|$s:ident: $sequence:ty, $x:ident, $n:ident| $($name:ident $body:block)*) => {
        cases! { |$x, $n|
            $($name {
                let mut $s: $sequence = $x.iter().copied().collect();
                let result: f64 = $body;
                result + $s.iter().map(|item| item * tick()).sum::<f64>()
            })*
        }
    };
}

/// What the two have in common.
macro_rules! shared_edits {
    ($sequence:ty) => {
        edits! { |s: $sequence, x, n|
            inserting { s.reserve(n); s.reserve_exact(n); s.insert(n, x[0] * x[0]); s.shrink_to_fit(); 0.0 }
            shortening { s.truncate(n); if n == 5 { s.clear(); } f64::from(s.is_empty()) }
            resizing { s.resize(n, x[0]); s.resize_with(4, || x[1] * tick()); 0.0 }
            swapping { s.swap(n, 1); 0.0 }
            rotating_left { s.rotate_left(n); 0.0 }
            rotating_right { s.rotate_right(n); 0.0 }
            appending {
                let mut other = s.clone();
                other.extend(&x[n..]);
                s.append(&mut other);
                other.len() as f64
            }
            splitting_off { let tail: $sequence = s.split_off(n); tail.iter().map(|v| v * tick()).sum() }
            draining { s.drain(2..n).rev().take(2).map(|v| v * tick()).sum() }
            retaining {
                s.retain(|v| v * tick() < n as f64);
                s.retain_mut(|v| { *v *= tick(); *v > -5.0 });
                0.0
            }
            getting { if let Some(v) = s.get_mut(n) { *v *= x[0]; } s.get(n / 2).copied().unwrap_or(0.5) }
        }
    };
}

mod both_as_vec {
    use super::*;
    shared_edits!(Vec<f64>);
}

mod both_as_deque {
    use super::*;
    shared_edits!(VecDeque<f64>);
}

mod vec {
    use super::*;

    edits! { |s: Vec<f64>, x, n|
        stacking { let top = s.pop().unwrap_or(0.5); s.push(top * top); top }
        removing { s.remove(n) }
        removing_by_swap { s.swap_remove(n) }
        filling { s[n..].fill(x[0]); s[..n / 2].fill_with(|| x[1] * tick()); 0.0 }
        copying { s[..n].copy_from_slice(&x[2..]); s[..2].clone_from_slice(&x[n - 2..n]); 0.0 }
        copying_within { s.copy_within(1..4, n); 0.0 }
        exchanging { let (a, b) = s.split_at_mut(n); a.swap_with_slice(&mut b[1..]); 0.0 }
        reversing { s.as_mut_slice()[n..].reverse(); 0.0 }
        extending { s.extend_from_slice(&x[n / 2..]); s.extend_from_within(3..n); 0.0 }
        writing_through_views {
            let all: &mut [f64] = s.as_mut();
            for pair in all.chunks_mut(n) { pair[0] *= tick(); }
            0.0
        }
    }
}

mod deque {
    use super::*;

    edits! { |s: VecDeque<f64>, x, n|
        queueing {
            let ends = s.front().copied().unwrap_or(0.5) * s.back().copied().unwrap_or(0.25);
            for _ in 0..n {
                let front = s.pop_front().unwrap_or(0.5);
                let back = s.pop_back().unwrap_or(0.25);
                s.push_back(front * tick());
                s.push_front(back);
            }
            ends
        }
        removing { s.remove(n).unwrap_or(0.5) }
        removing_unseen { s.remove(n); 0.0 }
        removing_by_swap { s.swap_remove_back(n).unwrap_or(0.5) * s.swap_remove_front(n / 2).unwrap_or(0.25) }
    }
}

cases! { |x, n|
    swap_is_checked_if_unused { let mut s = x.to_vec(); s.swap(0, n); x[0] }
    removal_is_checked_if_unused { let mut s = x.to_vec(); s.remove(n); x[0] }
    ends {
        let s = &x[n..];
        let (first, rest) = s.split_first().unwrap();
        let (last, _) = rest.split_last().unwrap();
        first * last + s.first().unwrap() * tick() + s.last().unwrap()
    }
    ranges {
        let a = x.get(2..n).map_or(0.5, |s| s.iter().sum::<f64>());
        a + x.get(..=n.wrapping_sub(1)).map_or(0.25, |s| s.iter().sum::<f64>())
    }
    splitting {
        let a = x.split_at_checked(n).map_or(0.5, |(a, b)| a.iter().sum::<f64>() * b.len() as f64);
        a + x.split_at(n / 2).1.iter().sum::<f64>()
    }
    windows { x.windows(n).map(|s| s[n - 1] * tick()).sum() }
    chunks { x.chunks(n).rev().map(|s| s[s.len() - 1] * tick()).sum() }
    exact_chunks { x.chunks_exact(n).rev().map(|s| s[0] * tick()).sum() }
    chunks_from_the_back { x.rchunks(n).map(|s| s[0] * tick() * s.len() as f64).sum() }
    joining {
        let rows = vec![x.repeat(n % 3), x.to_vec()];
        let all = rows.concat();
        let all: &[f64] = all.as_slice().as_ref();
        all.iter().map(|v| v * tick()).sum()
    }
    arrays {
        let three: [f64; 3] = x[n..].try_into().unwrap();
        let made: [f64; 3] = std::array::from_fn(|i| three[i] * tick());
        made.map(|v| v * tick()).iter().sum()
    }
}
