use pullback::{prob::*, probabilistic};

#[probabilistic(no_gradients)]
fn float_address() {
    sample!(("x", 0.5), Flat::new()); // error
}

#[probabilistic(no_gradients)] // error
fn no_distribution() {
    sample!("x", 1.0); // error
}

#[probabilistic(no_gradients)]
fn fractional_count(y: f64) {
    observe!("y", Poisson::new(1.0), y); // error
}

#[probabilistic(no_gradients)] // error
fn opaque_record() {
    record!("r", 0..3);
}

#[probabilistic(no_gradients)] // error
fn no_tails() {
    sample!("x", Truncated::new(Flat::new(), 0.0, 1.0));
}

#[probabilistic(no_gradients)]
fn counting_address() {
    let mut count = 0;
    sample!({ count += 1; count }, Flat::new()); // error
}

#[probabilistic]
fn callee_without_rule() {
    factor!(std::hint::select_unpredictable(true, sample!("x", Flat::new()), 0.0)); // error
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
        sample!("x", Gamma::new(1.0, 2.0)); // error
    }
}

fn main() {}
