use pullback::{prob::*, probabilistic};

#[probabilistic(no_gradients)]
fn float_address() {
    sample!(("x", 0.5), Flat::new());
}

#[probabilistic(no_gradients)]
fn no_distribution() {
    sample!("x", 1.0);
}

#[probabilistic(no_gradients)]
fn fractional_count(y: f64) {
    observe!("y", Poisson::new(1.0), y);
}

#[probabilistic(no_gradients)]
fn opaque_record() {
    record!("r", 0..3);
}

#[probabilistic(no_gradients)]
fn no_tails() {
    sample!("x", Truncated::new(Flat::new(), 0.0, 1.0));
}

#[probabilistic(no_gradients)]
fn counting_address() {
    let mut count = 0;
    sample!({ count += 1; count }, Flat::new());
}

fn plain(x: f64) -> f64 {
    x
}

#[probabilistic]
fn helper_without_rule() {
    factor!(plain(sample!("x", Flat::new())));
}

mod own {
    struct Gamma;

    impl Gamma {
        fn new(_shape: f64, _scale: f64) -> Self {
            Self
        }
    }

    #[pullback::probabilistic]
    fn lookalike() {
        sample!("x", Gamma::new(1.0, 2.0));
    }
}

fn main() {}
