use pullback::{Differentiable, autodiff};

#[derive(Differentiable)]
struct Metres(f64);

#[autodiff(forward)]
impl From<f64> for Metres {
    fn from(x: f64) -> Self {
        Self(x)
    }
}

macro_rules! unseen { ($item:item) => { $item }; }

#[rustfmt::skip] unseen! {
    impl From<[f64; 2]> for Metres { fn from(x: [f64; 2]) -> Self { Self(x[0]) } }
}

#[autodiff]
fn impl_without_the_attribute(x: [f64; 2]) -> f64 {
    Metres::from(x).0 // error
}

#[autodiff]
fn impl_without_the_mode(x: f64) -> f64 {
    Metres::from(x).0 // error
}

#[autodiff]
fn inferred_impl_without_the_attribute(x: [f64; 2]) -> Option<Metres> {
    Some(x.into()) // error
}

fn main() {}
