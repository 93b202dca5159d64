//! `Option`, `Result` and `mem`.

use crate::comparison::tick;
use std::mem;

cases! { |x, n|
    testing_options {
        let o = x.get(n).copied();
        let tests = [
            o.is_some(),
            o.is_none(),
            o.is_some_and(|v| v * tick() > 0.0),
            o.is_none_or(|v| v * tick() > 0.0),
        ];
        tests.iter().map(|holds| f64::from(*holds) * tick() * x[0]).sum()
    }
    unwrapping { x.get(n).unwrap() * x.get(n + 1).expect("another") }
    unwrapping_is_checked_if_unused { x.get(n).unwrap(); x[0] }
    defaults {
        let o = x.get(n).cloned();
        let a = o.unwrap_or(tick()) + o.unwrap_or_default() + o.unwrap_or_else(|| x[0] * tick());
        a + o.map_or(tick(), |v| v * tick()) + o.map_or_else(|| tick(), |v| v * tick())
    }
    combining_options {
        let o = x.get(n).copied();
        let p = x.get(n / 2 + 2).copied();
        let a =
            o.map(|v| v * tick()).and_then(|v| p.map(|w| v * w)).or_else(|| p.filter(|w| w * tick() > 0.0));
        let b = o.and(p).or(Some(x[0] * tick()));
        let c = o.zip(p).map(|(v, w)| (v > w).then_some(v)).flatten();
        a.unwrap_or(0.5) + b.unwrap_or(0.25) * tick() + c.unwrap_or(0.125)
    }
    results {
        let r: Result<f64, f64> = x.get(n).copied().ok_or(x[0] * tick());
        let q: Result<f64, f64> = x.get(n + 1).copied().ok_or_else(|| x[0] * tick());
        let tests = u8::from(r.is_ok()) + 2 * u8::from(q.is_err()) + 4 * u8::from(r.is_ok_and(|v| v > 0.0));
        let a = r.map_err(|e| e * tick()).unwrap_or_else(|e| e * e);
        f64::from(tests) + a + q.ok().unwrap_or(0.5) + q.err().unwrap_or(0.25) * tick()
    }
    borrowed_results {
        let mut r: Result<f64, f64> = x.get(n).copied().ok_or(x[0]);
        match r.as_mut() {
            Ok(v) => *v *= x[1],
            Err(e) => *e += x[1],
        }
        r.as_ref().map_or_else(|e| e * tick(), |v| v * v)
    }
    borrowed_lists {
        let mut o: Option<Vec<f64>> = x.get(n..).map(|rest| rest.to_vec());
        if let Some(all) = o.as_deref_mut() {
            all.reverse();
        }
        o.as_deref().map_or(0.5, |all| all.iter().map(|v| v * tick()).sum())
    }
    iterating {
        let mut o: Option<f64> = x.get(n).copied();
        let all = &mut o;
        for v in all.into_iter() {
            *v *= x[0];
        }
        o.iter_mut().for_each(|v| *v += x[1]);
        o.iter().sum::<f64>() * tick() + o.into_iter().chain(o).sum::<f64>()
    }
    changing_in_place {
        let mut o: Option<f64> = x.get(n).copied();
        *o.get_or_insert_with(|| x[0] * tick()) *= x[1];
        let a = o.take().unwrap_or(0.5);
        *o.get_or_insert(a * tick()) += x[1];
        o.replace(x[2]).unwrap() * o.unwrap()
    }
    moving {
        let mut all = x.to_vec();
        let mut a = x[0] * x[1];
        mem::swap(&mut a, &mut all[n]);
        let b = mem::replace(&mut all[n / 2], a * a);
        b * tick() + mem::take(&mut all[1]) + mem::take(&mut all).iter().map(|v| v * tick()).sum::<f64>()
    }
    options_as_sequences {
        let mut o = x.get(n).copied();
        o.iter_mut().for_each(|v| *v *= tick());
        o.as_mut_slice().iter_mut().for_each(|v| *v *= x[0]);
        let a: f64 = o.iter().chain(o.as_slice()).map(|v| v * tick()).sum();
        a + o.into_iter().chain(x.get(1).copied()).map(|v| v * tick()).sum::<f64>()
    }
    options_rearranged {
        let o = x.get(n).copied();
        let (a, b) = o.zip(x.get(2).copied()).unzip();
        let r: Result<Option<f64>, f64> = o.map(|v| if v > 0.0 { Ok(v * v) } else { Err(v) }).transpose();
        let c = r.transpose().map_or(0.5, |r| r.unwrap_or_else(|e| e * tick()));
        let d = o.xor(x.get(3).copied()).inspect(|_| _ = tick());
        a.unwrap_or(0.25) * b.unwrap_or(0.75) + c + d.unwrap_or(0.125) * tick()
    }
    options_filled {
        let mut o = x.get(n).copied();
        let a = o.take_if(|v| { *v *= tick(); *v < 0.0 }).unwrap_or(0.5);
        *o.get_or_insert_default() += x[0];
        let b = o.unwrap();
        *o.insert(x[1]) *= b;
        a * o.unwrap()
    }
    errors_unwrapped {
        let r: Result<f64, f64> = x.get(n).copied().ok_or(x[0] * x[0]).inspect_err(|_| _ = tick());
        f64::from(r.is_err_and(|e| e * tick() > 1.0)) + r.unwrap_err() * r.expect_err("none")
    }
    guards_move_nothing {
        let mut slot = (n > 0).then(|| x.to_vec());
        match slot.take() {
            Some(v) if v[0] * tick() > n as f64 => v.into_iter().sum(),
            Some(mut v) => v.pop().unwrap() * x[0],
            None => x[0],
        }
    }
}
