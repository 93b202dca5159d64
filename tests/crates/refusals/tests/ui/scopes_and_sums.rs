use pullback::autodiff;

#[autodiff]
fn sum_of_structs(x: &[f64]) -> f64 {
    x.iter().map(|&x| Mass(x)).sum::<Mass>().0 // error
}

#[derive(pullback::Differentiable)]
struct Mass(f64);

macro_rules! unseen { ($item:item) => { $item }; }

#[rustfmt::skip] unseen! {
    impl std::iter::Sum for Mass { fn sum<I: Iterator<Item = Self>>(all: I) -> Self { Self(all.map(|it| it.0).sum()) } }
}

#[autodiff]
fn guarded_alternatives(pair: Option<(f64, f64)>) -> f64 {
    match pair {
        Some((a, _) | (_, a)) if a > 0.0 => a, // error
        _ => 0.0,
    }
}

macro_rules! product {
    ($name:ident) => {
        #[autodiff]
        fn product($name: f64) -> f64 {
            let t = 2.0; // error
            $name * t
        }
    };
}
product!(t);

fn main() {}
