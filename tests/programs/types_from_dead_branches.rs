//! Only a branch that never runs says what a `Vec` or an `Option` holds.

use pullback::autodiff;

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let keeps_history = false;
    let (mut history, mut last, mut total) = (Vec::new(), None, 0.5);
    for x in x {
        total = total * x + x.sin();
        if keeps_history {
            history.push(total);
            last = Some(total);
        }
    }
    let spare = if keeps_history { Some(vec![total]) } else { None };
    total * (1 + history.len() + usize::from(last.is_some()) + usize::from(spare.is_some())) as f64
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3]];
