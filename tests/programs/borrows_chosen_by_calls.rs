//! A `&mut` is chosen by a function with no rule, while all that it may point to is still constant.

use pullback::autodiff;

fn is_odd(count: usize) -> bool {
    count % 2 == 1
}

fn first(floats: &mut [f64]) -> &mut f64 {
    &mut floats[0]
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let (mut scalar, mut list) = (0.25_f64, [0.5, 1.5].to_vec());
    *(if is_odd(x.len()) { &mut list[1] } else { &mut scalar }) += x[0].sin();

    let (mut left, mut right) = (1.0_f64, 2.0_f64);
    let matched = match is_odd(x.len() + 1) {
        true => &mut left,
        false => {
            let _ = is_odd(0);
            &mut right
        }
    };
    *matched *= x[1];

    let (mut offset, mut weights) = (3.0_f64, [4.0_f64, 5.0]);
    let stays_constant = if is_odd(x.len()) { first(&mut weights) } else { &mut offset };
    *stays_constant += 1.0;

    let (mut lazy, mut eager) = (is_odd(x.len()).then(|| offset.sqrt()), is_odd(x.len()).then_some(offset));
    if let (Some(lazy), Some(eager)) = (lazy.as_mut(), eager.as_mut()) {
        *lazy *= x[1];
        *eager += x[0] * *lazy;
    }

    lazy.unwrap_or(0.0) * eager.unwrap_or(1.0)
        + (scalar + 2.0 * list[1]) * (left + 3.0 * right)
        + (offset + 2.0 * weights[0]) * x[0]
}

pub const POINTS: &[&[f64]] = &[&[0.7, -0.4, 1.3], &[0.7, -0.4]];
