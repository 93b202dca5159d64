use pullback::autodiff;

#[autodiff(backward)] // error
fn unknown(x: f64) -> f64 {
    x
}

#[autodiff(wrt = x)] // error
fn misshapen(x: f64) -> f64 {
    x
}

#[autodiff(name = 3)] // error
fn unparsed(x: f64) -> f64 {
    x
}

#[autodiff(wrt(x), wrt(x))] // error
fn repeated(x: f64) -> f64 {
    x
}

#[autodiff(wrt(y))] // error
fn no_such_parameter(x: f64) -> f64 {
    x
}

#[autodiff(wrt(n))]
fn integer_in_wrt(x: f64, n: i32) -> f64 { // error
    x.powi(n)
}

#[autodiff(wrt(y))] // error
mod no_such_parameter_in_a_block {
    pub fn f(x: f64) -> f64 {
        x
    }
}

#[autodiff(name = other)] // error
mod option_of_one_function {}

#[autodiff]
mod not_a_list {
    #[autodiff = "reverse"] // error
    pub fn f(x: f64) -> f64 {
        x
    }
}

#[autodiff(test(f64::sin, 1.0))] // error
fn test_without_entry_points(f: impl Fn(f64) -> f64, x: f64) -> f64 {
    f(x)
}

// A refused function gives no further errors where it is used.
#[autodiff]
fn caller(x: f64) -> f64 {
    unknown(x)
}

fn user() -> f64 {
    unknown::grad(1.0)
}

fn main() {}
