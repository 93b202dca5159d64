use library::{Potential, Spring, cascade as renamed};
use pullback::{assert_gradient, autodiff};

#[autodiff]
fn through_functions(x: &[f64]) -> f64 {
    let mut gains = x.to_vec();
    library::scale(&mut gains, x[0]);
    renamed(&gains) + x.iter().map(|x| library::cascade(&[*x, 2.0])).sum::<f64>()
}

#[autodiff(crate = library::engine)]
fn through_a_type(stiffness: f64, x: f64) -> f64 {
    (Spring::new(stiffness) + Spring::new(1.0)).energy(x)
}

#[test]
fn derivatives_flow_through_another_crates_functions() {
    assert_gradient!(through_functions(&[0.7, -1.2, 0.4]));
}

#[test]
fn derivatives_flow_through_another_crates_methods_operators_and_traits() {
    assert_eq!(through_a_type::value_and_grad(3.0, 2.0), (8.0, (2.0, 8.0)));
    assert_eq!(through_a_type::jvp(3.0, 2.0, 1.0, 1.0), (8.0, 10.0));
}
