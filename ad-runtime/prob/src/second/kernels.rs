//! The second partial derivatives of the scalar kernels.

use super::{along, times};
use crate::distributions::kernels::{self, LARGE, over, scaled_bessel, series, times_exp};

/// The second derivative of `stirling`, which is `1 / z - trigamma(z)`.
fn stirling_bend(z: f64) -> f64 {
    if z < LARGE {
        return stirling_bend(z + 1.0) - (z * z * (z + 1.0)).recip();
    }
    -(0.5 / z + series(z, |order| order)) / z
}

pub(super) fn trigamma(z: f64) -> f64 {
    z.recip() - stirling_bend(z)
}

/// The second derivative in `z` of `stirling(z + step) - stirling(z)`.
fn rise_bend(z: f64, step: f64) -> f64 {
    stirling_bend(z + step) - stirling_bend(z)
}

/// `trigamma(z + k) - trigamma(z)`.
fn growth_bend(z: f64, k: f64) -> f64 {
    -k / z / (z + k) - rise_bend(z, k)
}

pub(super) fn student_normaliser_bend(df: f64) -> f64 {
    0.5 / (df * df * (df + 1.0)) - 0.25 * rise_bend(0.5 * df, 0.5)
}

/// It is `1 - r / kappa - r²`, for the ratio `r` of the first two Bessel functions.
fn bessel_bend(kappa: f64) -> f64 {
    if kappa < 1e-3 {
        return 0.5 - 0.1875 * kappa * kappa;
    }
    let [_, slope] = scaled_bessel(kappa);
    -slope * (2.0 + slope) - (1.0 + slope) / kappa
}

/// The second derivative in `own` of what a beta kernel has of its shapes alone.
fn shape_bend(own: f64, other: f64) -> f64 {
    -other / (own + other) / own
}

/// The tangent of a `vjp`, given the gradient and the lower triangle of the Hessian.
pub(super) fn gradient_tangent<const N: usize>(
    slopes: [f64; N],
    triangle: [&[f64]; N],
    tangents: [f64; N],
    [seed, seed_tan]: [f64; 2],
) -> [f64; N] {
    std::array::from_fn(|i| {
        let row: [f64; N] = std::array::from_fn(|j| triangle[i.max(j)][i.min(j)]);
        times(seed, along(&tangents, &row)) + times(seed_tan, slopes[i])
    })
}

/// Each row is a kernel with a name for each input's tangent, its rule, and the lower triangle of its Hessian.
macro_rules! hessians {
    ($(
        $name:ident($($input:ident $tangent:ident),*), $rule:ident
        $(, where $($local:ident = $value:expr),*)? => [$([$($entry:expr),*]),*];
    )*) => {$(
        #[allow(unused_parens, clippy::double_parens, clippy::too_many_arguments, clippy::type_complexity)]
        pub mod $name {
            use super::*;

            type Gradient = ($(hessians!(@float $input)),*);

            fn slopes($($input: f64,)* value: &f64) -> [f64; [$(stringify!($input)),*].len()] {
                let ($($tangent),*) = kernels::$rule($($input,)* value, 1.0);
                [$($tangent),*]
            }

            pub fn jvp($($input: f64,)* $($tangent: f64),*) -> (f64, f64) {
                let value = kernels::$name($($input),*);
                (value, along(&[$($tangent),*], &slopes($($input,)* &value)))
            }

            pub fn vjp_jvp(
                $($input: f64,)* value: &f64, seed: f64, $($tangent: f64,)* _: &f64, seed_tan: f64,
            ) -> (Gradient, Gradient) {
                $($(let $local = $value;)*)?
                let slopes = slopes($($input,)* value);
                let [$($tangent),*] =
                    gradient_tangent(slopes, [$(&[$($entry),*]),*], [$($tangent),*], [seed, seed_tan]);
                let [$($input),*] = slopes.map(|slope| times(seed, slope));
                (($($input),*), ($($tangent),*))
            }
        }
    )*};
    (@float $input:ident) => { f64 };
}

hessians! {
    stirling(z z_tan), stirling_vjp => [[stirling_bend(z)]];

    deviance(k k_tan, mean mean_tan), deviance_vjp => [[k.recip()], [-mean.recip(), over(over(k, mean), mean)]];

    gamma_kernel(x x_tan, shape shape_tan, rate rate_tan), gamma_vjp => [
        [over(over(1.0 - shape, x), x)],
        [x.recip(), -shape.recip()],
        [-1.0, rate.recip(), -shape / rate / rate]
    ];

    beta_kernel(x x_tan, a a_tan, b b_tan), beta_vjp, where y = 1.0 - x => [
        [over(over(1.0 - a, x), x) + over(over(1.0 - b, y), y)],
        [x.recip(), shape_bend(a, b)],
        [-y.recip(), (a + b).recip(), shape_bend(b, a)]
    ];

    log_gamma_kernel(u u_tan, x x_tan, shape shape_tan, rate rate_tan), log_gamma_vjp,
    where scaled = times_exp(rate, u, rate * x) => [
        [-scaled],
        [0.0, 0.0],
        [1.0, 0.0, -shape.recip()],
        [-scaled / rate, 0.0, rate.recip(), -shape / rate / rate]
    ];

    log_inverse_gamma_kernel(u u_tan, x x_tan, shape shape_tan, scale scale_tan), log_inverse_gamma_vjp,
    where scaled = times_exp(scale, -u, scale / x) => [
        [-scaled],
        [0.0, 0.0],
        [-1.0, 0.0, -shape.recip()],
        [scaled / scale, 0.0, scale.recip(), -shape / scale / scale]
    ];

    beta_kernel_by_logs(ln_x ln_x_tan, ln_y ln_y_tan, a a_tan, b b_tan), beta_by_logs_vjp =>
        [[0.0], [0.0, 0.0], [1.0, 0.0, shape_bend(a, b)], [0.0, 1.0, (a + b).recip(), shape_bend(b, a)]];

    beta_normaliser(a a_tan, b b_tan), beta_normaliser_vjp =>
        [[-rise_bend(a, b)], [-stirling_bend(a + b), -rise_bend(b, a)]];

    student_kernel(z z_tan, df df_tan), student_vjp,
    where whole = df + z * z, share = (1.0 + df / z / z).recip() => [
        [(df + 1.0) * (2.0 * share - 1.0) / whole],
        [z / whole * (whole.recip() - share), 0.5 * share / df / df * ((df - 1.0) * share - 2.0 * df / whole)]
    ];

    student_normaliser(df df_tan), student_normaliser_vjp => [[student_normaliser_bend(df)]];

    negative_binomial_kernel(k k_tan, mean mean_tan, phi phi_tan), negative_binomial_vjp,
    where whole = mean + phi, excess = (k - mean) / whole => [
        [0.0],
        [0.0, (k + phi) / whole / whole - over(over(k, mean), mean)],
        [0.0, excess / whole, excess * excess / (k + phi) - rise_bend(phi, k)]
    ];

    beta_binomial_kernel(k k_tan, n n_tan, a a_tan, b b_tan), beta_binomial_vjp,
    where both = growth_bend(a + b, n) =>
        [[0.0], [0.0, 0.0], [0.0, 0.0, growth_bend(a, k) - both], [0.0, 0.0, -both, growth_bend(b, n - k) - both]];

    ln_scaled_bessel(kappa kappa_tan), ln_scaled_bessel_vjp => [[bessel_bend(kappa)]];
}
