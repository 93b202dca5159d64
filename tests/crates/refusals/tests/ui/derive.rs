use pullback::Differentiable;

#[derive(Differentiable)]
union Bits { // error
    float: f64,
    integer: u64,
}

#[derive(Differentiable)]
enum Never {} // error

#[derive(Differentiable)]
enum OptionOnAVariant {
    #[autodiff(skip)] // error
    Fixed(f64),
}

#[derive(Differentiable)]
#[autodiff(reverse)] // error
struct OptionOnAType(f64);

#[derive(Differentiable)]
struct OptionOnAField(#[autodiff(constant)] f64); // error

struct Plain(f64);

#[derive(Differentiable)]
struct PlainField {
    plain: Plain,
}

#[pullback::autodiff]
fn whole_gradient(holder: &PlainField) -> f64 { // error
    holder.plain.0
}

fn main() {
    whole_gradient::grad(&PlainField { plain: Plain(1.0) });
}
