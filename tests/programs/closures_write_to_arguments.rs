//! Right-hand sides that write to a slice or another `&mut`, taken in each way and passed on.

use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Body {
    speed: f64,
}

#[autodiff]
impl Body {
    fn push(&mut self, by: f64) {
        self.speed = self.speed.sin() + by;
    }
}

#[autodiff]
fn euler<F: FnMut(f64, &[f64], &mut [f64])>(mut rhs: F, y: &mut [f64]) {
    let mut k = vec![0.0; y.len()];
    rhs(0.5, y, &mut k);
    y.iter_mut().zip(&k).for_each(|(y, k)| *y += 0.1 * k);
}

#[autodiff]
fn by_unique(rhs: &mut dyn FnMut(f64, &[f64], &mut [f64]), y: &mut [f64]) {
    euler(&mut *rhs, y);
    let mut k = [0.0; 2];
    (*rhs)(y[0], halves(y), &mut k);
    let mut both = [k[0], k[1], 0.0, 0.0];
    let (first, second) = both.split_at_mut(2);
    rhs(0.0, first, second);
    y[1] += 0.1 * both[2] * both[3];
    euler(rhs, y);
}

#[autodiff]
fn by_shared<F>(rhs: &F, y: &mut [f64])
where
    F: Fn(f64, &[f64], &mut [f64]),
{
    euler(rhs, y);
    by_unique(&mut |t, y, dy| rhs(t, y, dy), y);
}

#[autodiff]
fn by_object(rhs: &dyn Fn(f64, &[f64], &mut [f64]), y: &mut [f64]) {
    by_shared(&rhs, y);
}

#[autodiff]
fn halves(y: &[f64]) -> &[f64] {
    &y[..2]
}

#[autodiff]
fn pendulum(t: f64, y: &[f64], dy: &mut [f64]) {
    dy[0] = y[1];
    dy[1] = t - y[0].sin();
}

#[autodiff]
fn others(start: f64, mut update: impl FnMut(&mut f64, &mut Vec<f64>, &mut Body, &mut usize)) -> f64 {
    let (mut total, mut log, mut body, mut count) = (start, vec![start], Body { speed: start }, 0);
    while count < 2 {
        update(&mut total, &mut log, &mut body, &mut count);
    }
    total * log[2] * body.speed
}

#[autodiff]
pub fn f(x: &[f64]) -> f64 {
    let mut y = vec![x[0], x[1]];
    let mut work = 0.0;
    let mut damped = |t: f64, y: &[f64], dy: &mut [f64]| {
        dy.fill(t);
        for (dy, y) in dy.iter_mut().zip(y) {
            *dy -= x[2] * y * y;
        }
        work += dy[1];
    };
    euler(&mut damped, &mut y);
    by_unique(&mut damped, &mut y);
    by_object(&pendulum, &mut y);
    by_shared(&|_, y, dy| dy.copy_from_slice(&[y[1] * x[2], -y[0]]), &mut y);
    euler(|t, y, dy| pendulum(t * x[0], y, dy), &mut y);
    let typed = others(y[0], |total: &mut f64, log: &mut Vec<f64>, body: &mut Body, count: &mut usize| {
        *total *= x[1];
        log.push(*total + body.speed);
        body.push(x[2]);
        *count += 1;
    });
    let untyped = others(y[1], |total, log, body, count| {
        *total += x[1] * log[0];
        log.push(total.cos());
        body.speed *= *total;
        body.push(x[0]);
        *count += 1;
    });
    typed + untyped * work
}

pub const POINTS: &[&[f64]] = &[&[0.7, 1.3, 0.4], &[1.1, -0.6, 1.7]];
