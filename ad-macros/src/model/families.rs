//! The log density of every built-in distribution, each written once.
//!
//! Models get the terms in place, and the runtime's types are generated from the same rows. A density
//! is split into terms by what they depend on, so that each can be hoisted as far as it will go. `x`
//! is the value, as a float even if it is a count, and `rt` holds the kernels that need rules of their own.
//!
//! The mass of a count at 0 is all in its first term, which is what zero inflation changes.
//!
//! A sampled `x` may have rounded to an end of its support. Where that matters, a row goes on with `by_logs`:
//! what stands for the terms with `x` in them, given the unrounded `ln_x`, and `ln_y` for `ln(1 - x)`.
//!
//! A kernel is a call, which keeps a loop out of vector lanes. So a row may go on with `in_loops`: its first term
//! in plain arithmetic, for a log density. That is as exact, but for slopes that cancel to nearly nothing.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, Path, parse_quote};

pub struct Family {
    pub name: &'static str,
    pub doc: &'static [&'static str],
    pub parameters: &'static [(&'static str, Domain)],
    pub variate: Variate,
    /// The closed ends of the support, or `_`.
    ends: [&'static str; 2],
    terms: &'static [&'static str],
    by_logs: &'static [&'static str],
    in_loops: &'static [&'static str],
}

/// What a parameter may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    Finite,
    Positive,
    NonNegative,
    Probability,
    /// Any number, even an infinite one.
    Extended,
    AboveLow,
    Count,
    /// The family's kernel checks this and the next.
    Vector,
    Matrix,
}

/// What a distribution is over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variate {
    Real,
    Count,
    Flag,
    Vector,
}

macro_rules! families {
    ($($(#[doc = $doc:literal])* $name:ident($($parameter:ident: $domain:ident),*)
        -> $variate:ident in [$low:tt, $high:tt] = [$($term:expr),*]
        $(by_logs $by_logs:expr)? $(, in_loops $in_loops:expr)?;)*) => {
        pub const FAMILIES: &[Family] = &[$(Family {
            name: stringify!($name),
            doc: &[$($doc),*],
            parameters: &[$((stringify!($parameter), Domain::$domain)),*],
            variate: Variate::$variate,
            ends: [stringify!($low), stringify!($high)],
            terms: &[$(stringify!($term)),*],
            by_logs: &[$(stringify!($by_logs))?],
            in_loops: &[$(stringify!($in_loops))?],
        }),*];
    };
}

/// The variables that formulas declare, and the gaps that [`Family::by_gaps`] reads.
const LOCALS: [&str; 6] = ["z", "near", "ln_x", "ln_y", "below", "above"];

// The literals are π, and the logarithms of √(2π), π, √(2/π), 2/π, 2 and 2π.
families! {
    /// The normal distribution with a mean and a standard deviation.
    Normal(mean: Finite, sd: Positive) -> Real in [_, _] =
        [{ let z = (x - mean) / sd; -0.5 * z * z }, -sd.ln() - 0.9189385332046728];
    /// The distribution of `exp(Normal(mu, sigma))`.
    LogNormal(mu: Finite, sigma: Positive) -> Real in [0.0, _] =
        [{ let z = (x.ln() - mu) / sigma; -0.5 * z * z }, -x.ln(), -sigma.ln() - 0.9189385332046728]
        by_logs { let z = (ln_x - mu) / sigma; -0.5 * z * z - ln_x };
    /// Student's t distribution with `df` degrees of freedom, moved and scaled.
    StudentT(df: Positive, loc: Finite, scale: Positive) -> Real in [_, _] =
        [rt::student_kernel((x - loc) / scale, df), rt::student_normaliser(df), -scale.ln()],
        in_loops {
            let z = (x - loc) / scale;
            let near = z * z / df;
            -0.5 * (df + 1.0) * if near < 1e200 { near.ln_1p() } else { 2.0 * z.abs().ln() - df.ln() }
        };
    /// The Cauchy distribution.
    Cauchy(loc: Finite, scale: Positive) -> Real in [_, _] = [
        { let z = (x - loc) / scale; if z.abs() < 1e150 { -(z * z).ln_1p() } else { -2.0 * z.abs().ln() } },
        -scale.ln() - 1.1447298858494002
    ];
    /// The absolute value of `Normal(0, scale)`.
    HalfNormal(scale: Positive) -> Real in [0.0, _] =
        [{ let z = x / scale; -0.5 * z * z }, -scale.ln() - 0.22579135264472744];
    /// The absolute value of `Cauchy(0, scale)`.
    HalfCauchy(scale: Positive) -> Real in [0.0, _] = [
        { let z = x / scale; if z < 1e150 { -(z * z).ln_1p() } else { -2.0 * z.ln() } },
        -scale.ln() - 0.4515827052894549
    ] by_logs { let z = x / scale; if z < 1e150 { -(z * z).ln_1p() } else { -2.0 * (ln_x - scale.ln()) } };
    /// The exponential distribution, whose mean is `1 / rate`.
    Exponential(rate: Positive) -> Real in [0.0, _] = [-rate * x, rate.ln()];
    /// The gamma distribution, whose mean is `shape / rate`.
    Gamma(shape: Positive, rate: Positive) -> Real in [0.0, _] =
        [rt::gamma_kernel(x, shape, rate), rt::stirling(shape)]
        by_logs rt::log_gamma_kernel(ln_x, x, shape, rate) - ln_x,
        in_loops {
            let z = (rate * x - shape) / shape;
            let ln_x = if (shape == 1.0) & (x == 0.0) { 0.0 } else { x.ln() };
            (shape - rate * x)
                + if z.abs() < 0.5 {
                    shape * z.ln_1p() - ln_x
                } else {
                    shape * (rate.ln() - shape.ln()) + (shape - 1.0) * ln_x
                }
        };
    /// The distribution of `1 / Gamma(shape, scale)`.
    InverseGamma(shape: Positive, scale: Positive) -> Real in [0.0, _] =
        [-rt::deviance(shape, scale / x), -x.ln(), rt::stirling(shape)]
        by_logs rt::log_inverse_gamma_kernel(ln_x, x, shape, scale) - ln_x,
        in_loops {
            let z = (scale / x - shape) / shape;
            (shape - scale / x) + shape * if z.abs() < 0.5 { z.ln_1p() } else { scale.ln() - shape.ln() - x.ln() }
        };
    /// The beta distribution, whose mean is `a / (a + b)`.
    Beta(a: Positive, b: Positive) -> Real in [0.0, 1.0] =
        [rt::beta_kernel(x, a, b), rt::beta_normaliser(a, b)]
        by_logs rt::beta_kernel_by_logs(ln_x, ln_y, a, b);
    /// The uniform distribution on a closed interval.
    Uniform(low: Finite, high: AboveLow) -> Real in [low, high] = [-(high - low).ln()];
    /// The Laplace, or double exponential, distribution.
    Laplace(loc: Finite, scale: Positive) -> Real in [_, _] =
        [-(x - loc).abs() / scale, -scale.ln() - 0.6931471805599453];
    /// The Weibull distribution.
    Weibull(shape: Positive, scale: Positive) -> Real in [0.0, _] = [
        {
            let z = x / scale;
            (if (shape == 1.0) & (z == 0.0) { 0.0 } else { (shape - 1.0) * z.ln() }) - z.powf(shape)
        },
        shape.ln() - scale.ln()
    ] by_logs { let z = ln_x - scale.ln(); (shape - 1.0) * z - (shape * z).exp() };
    /// The logistic distribution, whose lower tail is `1 / (1 + exp(-(x - loc) / scale))`.
    Logistic(loc: Finite, scale: Positive) -> Real in [_, _] = [
        { let z = (x - loc) / scale; let near = if z < 0.0 { z } else { -z }; near - 2.0 * near.exp().ln_1p() },
        -scale.ln()
    ];
    /// Angles between -π and π, with a density in proportion to `exp(kappa · cos(x - loc))`.
    VonMises(loc: Finite, kappa: NonNegative) -> Real in [(-3.141592653589793), 3.141592653589793] = [
        { let z = (0.5 * (x - loc)).sin(); -2.0 * kappa * z * z },
        -rt::ln_scaled_bessel(kappa) - 1.8378770664093456
    ];
    /// A `bool` that is true with probability `p`.
    Bernoulli(p: Probability) -> Flag in [0.0, 1.0] = [if x > 0.0 { p.ln() } else { (-p).ln_1p() }];
    /// A `bool` that is true with probability `1 / (1 + exp(-logit))`.
    BernoulliLogit(logit: Extended) -> Flag in [0.0, 1.0] = [{
        let z = (2.0 * x - 1.0) * logit;
        let near = if z < 0.0 { z } else { -z };
        (if z < 0.0 { z } else { 0.0 }) - near.exp().ln_1p()
    }];
    /// The number of successes in `n` trials of probability `p`.
    Binomial(n: Count, p: Probability) -> Count in [0.0, (n as f64)] = [
        (if x > 0.0 { x * p.ln() } else { 0.0 })
            + (if x < (n as f64) { (n as f64 - x) * (-p).ln_1p() } else { 0.0 }),
        rt::ln_choose(n as f64, x)
    ];
    /// The number of successes in `n` trials of probability `1 / (1 + exp(-logit))`.
    BinomialLogit(n: Count, logit: Extended) -> Count in [0.0, (n as f64)] = [
        {
            let z = if logit < 0.0 { x } else { x - n as f64 };
            let near = if logit < 0.0 { logit } else { -logit };
            (if z == 0.0 { 0.0 } else { z * logit }) - n as f64 * near.exp().ln_1p()
        },
        rt::ln_choose(n as f64, x)
    ];
    /// The number of successes in `n` trials whose one probability is from `Beta(a, b)`.
    BetaBinomial(n: Count, a: Positive, b: Positive) -> Count in [0.0, (n as f64)] =
        [rt::beta_binomial_kernel(x, n as f64, a, b), rt::ln_choose(n as f64, x)];
    /// The Poisson distribution.
    Poisson(rate: NonNegative) -> Count in [0.0, _] = [-rt::deviance(x, rate), rt::poisson_peak(x)],
        in_loops if x > 0.0 {
            let z = (rate - x) / x;
            (x - rate) + x * if z.abs() < 0.5 { z.ln_1p() } else { rate.ln() - x.ln() }
        } else {
            -rate
        };
    /// The Poisson distribution with rate `exp(log_rate)`.
    PoissonLog(log_rate: Extended) -> Count in [0.0, _] =
        [(if x > 0.0 { x * log_rate } else { 0.0 }) - log_rate.exp(), -rt::ln_factorial(x)];
    /// Counts with the variance `mean + mean² / phi`.
    NegativeBinomial(mean: NonNegative, phi: Positive) -> Count in [0.0, _] =
        [rt::negative_binomial_kernel(x, mean, phi), rt::poisson_peak(x)];
    /// An index from 0, with probabilities that sum to 1.
    Categorical(probs: Vector) -> Count in [0.0, _] = [rt::categorical(x as usize, probs)];
    /// An index from 0, with probabilities in proportion to `exp(logits[k])`.
    CategoricalLogit(logits: Vector) -> Count in [0.0, _] = [rt::categorical_logit(x as usize, logits)];
    /// The number of the increasing `cutpoints` that lie below a draw from `Logistic(loc, 1)`.
    OrderedLogistic(loc: Extended, cutpoints: Vector) -> Count in [0.0, _] =
        [rt::ordered_logistic(x as usize, loc, cutpoints)];
    /// The Dirichlet distribution, on the simplex.
    Dirichlet(alpha: Vector) -> Vector in [_, _] = [rt::dirichlet(x, alpha)]
        by_logs rt::dirichlet_by_logs(ln_x, alpha);
    /// The multivariate normal distribution. In a model the covariance may be any [`ToRows`](super::square::ToRows).
    MultivariateNormal(mean: Vector, cov: Matrix) -> Vector in [_, _] =
        [rt::multivariate_normal(x, mean, cov)];
    /// The multivariate normal distribution with covariance `chol · cholᵀ`, for a lower triangle `chol`.
    MultivariateNormalCholesky(mean: Vector, chol: Matrix) -> Vector in [_, _] =
        [rt::multivariate_normal_cholesky(x, mean, chol)];
}

pub fn find(name: &str) -> Option<&'static Family> {
    let name = if name == "Lognormal" { "LogNormal" } else { name };
    FAMILIES.iter().find(|family| family.name == name)
}

pub(super) fn formula(text: &str) -> Expr {
    syn::parse_str(text).expect("formulas are expressions")
}

/// What a formula's variable is called in generated code.
pub fn variable(name: &str) -> Ident {
    Ident::new(&format!("{name}__"), Span::mixed_site())
}

/// `formula` as generated code, given the names of its operands and the path that `rt` stands for.
pub fn instantiate(formula: &impl ToTokens, operands: &[&str], runtime: &Path) -> TokenStream {
    let replace = |tree| match tree {
        TokenTree::Ident(name) if name == "rt" => runtime.to_token_stream(),
        TokenTree::Ident(name) if operands.iter().chain(&LOCALS).chain(&["x"]).any(|known| name == known) => {
            variable(&name.to_string()).into_token_stream()
        }
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), instantiate(&group.stream(), operands, runtime)).into_token_stream()
        }
        other => other.into_token_stream(),
    };
    formula.to_token_stream().into_iter().map(replace).collect()
}

impl Family {
    pub fn terms(&self) -> impl Iterator<Item = Expr> {
        self.terms.iter().map(|term| formula(term))
    }

    /// What stands for the terms with `x` in them, if rounding makes those inexact. It reads the gaps `below`
    /// and `above`: the logarithms of the distances to `low` and `high`, which are within the support.
    pub fn by_gaps(&self, low: &Expr, high: &Expr) -> Option<Expr> {
        let density = formula(self.by_logs.first()?);
        if self.variate == Variate::Vector {
            return Some(parse_quote!({ let ln_x: &[f64] = below; #density }));
        }
        let [own_low, own_high] = self.ends();
        let ln_x =
            if own_low.as_ref() == Some(low) { quote!(below) } else { quote!(rt::widened(below, #low)) };
        let ln_y = own_high.map(|end| match end == *high {
            true => quote!(let ln_y: f64 = above;),
            false => quote!(let ln_y: f64 = rt::widened(above, #end - #high);),
        });
        Some(parse_quote!({ let ln_x: f64 = #ln_x; #ln_y #density }))
    }

    /// What stands for the first term in a loop of a log density.
    pub fn in_loops(&self) -> Option<Expr> {
        self.in_loops.first().map(|term| formula(term))
    }

    /// The ends of the support, where it has any.
    pub fn ends(&self) -> [Option<Expr>; 2] {
        self.ends.map(|end| (end != "_").then(|| formula(end)))
    }

    /// The conditions under which `x` is in the support.
    pub fn support(&self) -> impl Iterator<Item = Expr> {
        let sides = self.ends.into_iter().zip([">=", "<="]).filter(|(end, _)| *end != "_");
        sides.map(|(end, comparison)| formula(&format!("x {comparison} {end}")))
    }
}

impl Domain {
    /// The type that formulas take. A matrix is flat by rows.
    pub fn ty(self) -> TokenStream {
        match self {
            Self::Count => quote!(usize),
            Self::Vector | Self::Matrix => quote!(&[f64]),
            _ => quote!(f64),
        }
    }

    /// The condition on the parameter `name`, and the same in words.
    pub fn condition(self, name: &str) -> Option<(Expr, &'static str)> {
        let (test, words) = match self {
            Self::Finite => ("@.abs() < f64::INFINITY", "finite"),
            Self::Positive => ("(@ > 0.0) & (@ < f64::INFINITY)", "positive and finite"),
            Self::NonNegative => ("(@ >= 0.0) & (@ < f64::INFINITY)", "finite and not negative"),
            Self::Probability => ("(@ >= 0.0) & (@ <= 1.0)", "between 0 and 1"),
            Self::Extended => ("!@.is_nan()", "a number"),
            Self::AboveLow => ("(@ > low) & (@ < f64::INFINITY)", "finite and above `low`"),
            Self::Count | Self::Vector | Self::Matrix => return None,
        };
        Some((formula(&test.replace('@', name)), words))
    }

    /// Whether breaking the condition makes the terms NaN or minus infinity without a test for it.
    pub fn guards_itself(self) -> bool {
        matches!(self, Self::Finite | Self::Extended)
    }
}

impl Variate {
    pub fn ty(self) -> TokenStream {
        match self {
            Self::Real => quote!(f64),
            Self::Count => quote!(usize),
            Self::Flag => quote!(bool),
            Self::Vector => quote!(Vec<f64>),
        }
    }
}
