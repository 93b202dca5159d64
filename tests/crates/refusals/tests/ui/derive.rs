use pullback::Differentiable;

#[derive(Differentiable)]
union Bits {
    float: f64,
    integer: u64,
}

#[derive(Differentiable)]
enum Never {}

#[derive(Differentiable)]
enum OptionOnAVariant {
    #[autodiff(skip)]
    Fixed(f64),
}

#[derive(Differentiable)]
#[autodiff(reverse)]
struct OptionOnAType(f64);

#[derive(Differentiable)]
struct OptionOnAField(#[autodiff(constant)] f64);

struct Plain(f64);

#[derive(Differentiable)]
struct PlainField {
    plain: Plain,
}

fn main() {}
