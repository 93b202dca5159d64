use pullback::autodiff;

#[autodiff(wrt(a))]
fn scale(a: f64, k: f64) -> f64 {
    a * k
}

#[autodiff]
fn reaches_a_constant_parameter(x: &[f64]) -> f64 {
    scale(x[0], x[1]) // error
}

#[autodiff]
fn store(out: &mut f64, x: f64) {
    *out = x;
}

struct Log {
    last: f64,
}

#[autodiff(wrt(x))]
fn written_to_a_constant(x: f64, log: &mut Log) -> f64 {
    log.last = x; // error
    log.last
}

#[autodiff(wrt(x))]
fn constant_lent_as_an_output(x: f64, log: &mut Log) -> f64 {
    store(&mut log.last, x); // error
    log.last
}

fn main() {}
