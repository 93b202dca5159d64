use pullback::autodiff;

#[autodiff]
fn first_order_only(x: f64) -> f64 {
    (0..2).map(|_| x).sum()
}

#[autodiff(hessian)]
fn helper_lacks_hessian(x: f64) -> f64 {
    first_order_only(x) // error
}

#[autodiff(hessian, vjp = rule)] // error
fn custom_rule_without_jvp(x: f64) -> f64 {
    x
}

fn rule(_: f64, _: &f64, seed: f64) -> f64 {
    seed
}

#[autodiff]
mod nested {
    fn calls_out(x: f64) -> f64 {
        super::first_order_only(x) // error
    }

    pub fn call_in_an_inner_derivative(x: f64) -> f64 {
        calls_out::grad(x)
    }

    fn writes(x: f64, out: &mut f64) -> f64 {
        *out = x;
        x
    }

    pub fn output_in_an_inner_derivative(x: f64) -> f64 {
        writes::grad(x, &mut 0.0) // error
    }
}

#[autodiff]
fn checkpoint_without_a_count(mut x: f64) -> f64 {
    #[checkpoint] // error
    for _ in 0..10 {
        x = x.sin();
    }
    x
}

fn main() {
    nested::call_in_an_inner_derivative::grad(1.0);
    nested::output_in_an_inner_derivative::grad(1.0);
}
