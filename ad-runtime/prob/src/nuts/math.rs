//! The arithmetic of nuts-rs, less the limits that it has no settings for. It refuses a slope of zero when it
//! looks for a step size, learns no scale from a constant slope, and keeps every scale between 1e-10 and
//! 1e10.

use super::start::DEEPEST_START;
use nuts_rs::{HasDims, Math};
use rand::Rng;
use std::collections::HashMap;

pub(super) struct AnyScale<M>(pub M);

impl<M: Math> HasDims for AnyScale<M> {
    fn dim_sizes(&self) -> HashMap<String, u64> {
        self.0.dim_sizes()
    }
}

/// The first variance of a coordinate in the metric: the reciprocal of its slope, as in nuts-rs.
fn first_variance(slope: f64, most: f64) -> f64 {
    // A slope of zero says nothing of the scale.
    if slope == 0.0 {
        return 1.0;
    }
    // A normal that is this steep, no deeper than a start can be, has at most the second variance. nuts-rs
    // measures positions from a point one variance times one slope away, so a larger one rounds them away.
    slope.abs().recip().min(DEEPEST_START / slope / slope).clamp(f64::MIN_POSITIVE, most)
}

/// The next one, given the sums of squared deviations of its `draws` and of its `slopes`.
fn next_variance(old: f64, draws: f64, slopes: f64) -> f64 {
    if draws == 0.0 {
        // Only draws that moved are counted, so its own steps are lost in rounding.
        return (100.0 * old).min(f64::MAX);
    }
    // Where the slope hardly varies, as in an exponential tail, the ratio knows no bounds. So it grows only
    // as far as the draws bear out.
    let estimate = draws.sqrt() / slopes.sqrt();
    if estimate.is_normal() || estimate == f64::INFINITY { estimate.min(old.max(draws)) } else { old }
}

/// Methods that are the inner arithmetic's own.
macro_rules! inherited {
    ($($name:ident $([$($generics:tt)*])? ($($input:ident: $ty:ty),*) $(-> $output:ty)?;)*) => {$(
        #[inline]
        fn $name $(<$($generics)*>)? (&mut self, $($input: $ty),*) $(-> $output)? {
            self.0.$name($($input),*)
        }
    )*};
}

impl<M: Math> Math for AnyScale<M> {
    type Vector = M::Vector;
    type EigVectors = M::EigVectors;
    type EigValues = M::EigValues;
    type LogpErr = M::LogpErr;
    type Err = M::Err;
    type FlowParameters = M::FlowParameters;
    type ExpandedVector = Vec<f64>;

    fn array_all_finite_and_nonzero(&mut self, array: &M::Vector) -> bool {
        self.0.array_all_finite(array)
    }

    fn array_update_var_inv_std_grad(
        &mut self,
        inv_std: &mut M::Vector,
        std: &mut M::Vector,
        gradient: &M::Vector,
        _: f64,
        usual: (f64, f64),
    ) {
        let slopes = self.box_array(gradient);
        self.set_scales(inv_std, std, slopes.iter().map(|&slope| first_variance(slope, usual.1)));
    }

    fn array_update_var_inv_std_draw_grad(
        &mut self,
        inv_std: &mut M::Vector,
        std: &mut M::Vector,
        draw_var: &M::Vector,
        grad_var: &M::Vector,
        _: Option<f64>,
        _: (f64, f64),
    ) {
        let [old, draws, slopes] = [&*std, draw_var, grad_var].map(|array| self.0.box_array(array));
        let variance = |at: usize| next_variance(old[at] * old[at], draws[at], slopes[at]);
        self.set_scales(inv_std, std, (0..old.len()).map(variance));
    }

    /// Rows of draws are made by running the model instead.
    fn expand_vector<R: Rng + ?Sized>(&mut self, _: &mut R, _: &M::Vector) -> Result<Vec<f64>, M::Err> {
        Ok(Vec::new())
    }

    fn dim(&self) -> usize {
        self.0.dim()
    }

    fn transformation_id(&self, params: &M::FlowParameters) -> Result<i64, M::LogpErr> {
        self.0.transformation_id(params)
    }

    fn new_eig_vectors<'a>(&'a mut self, vals: impl ExactSizeIterator<Item = &'a [f64]>) -> M::EigVectors {
        self.0.new_eig_vectors(vals)
    }

    fn update_transformation<'a, R: Rng + ?Sized>(
        &'a mut self,
        rng: &mut R,
        positions: impl ExactSizeIterator<Item = &'a M::Vector>,
        gradients: impl ExactSizeIterator<Item = &'a M::Vector>,
        logps: impl ExactSizeIterator<Item = &'a f64>,
        params: &'a mut M::FlowParameters,
    ) -> Result<(), M::LogpErr> {
        self.0.update_transformation(rng, positions, gradients, logps, params)
    }

    inherited! {
        new_array() -> M::Vector;
        new_eig_values(values: &[f64]) -> M::EigValues;
        logp_array(q: &M::Vector, g: &mut M::Vector) -> Result<f64, M::LogpErr>;
        logp(q: &[f64], g: &mut [f64]) -> Result<f64, M::LogpErr>;
        init_position[R: Rng + ?Sized](
            rng: &mut R, q: &mut M::Vector, g: &mut M::Vector
        ) -> Result<f64, M::LogpErr>;
        scalar_prods3(
            a: &M::Vector, b: &M::Vector, c: &M::Vector, x: &M::Vector, y: &M::Vector
        ) -> (f64, f64);
        scalar_prods2(a: &M::Vector, b: &M::Vector, x: &M::Vector, y: &M::Vector) -> (f64, f64);
        sq_norm_sum(x: &M::Vector, y: &M::Vector) -> f64;
        read_from_slice(out: &mut M::Vector, x: &[f64]);
        write_to_slice(x: &M::Vector, out: &mut [f64]);
        eigs_as_array(values: &M::EigValues) -> Box<[f64]>;
        copy_into(x: &M::Vector, out: &mut M::Vector);
        axpy_out(x: &M::Vector, y: &M::Vector, a: f64, out: &mut M::Vector);
        axpy(x: &M::Vector, y: &mut M::Vector, a: f64);
        array_sum_ln(x: &M::Vector) -> f64;
        fill_array(out: &mut M::Vector, value: f64);
        array_all_finite(x: &M::Vector) -> bool;
        array_mult(x: &M::Vector, y: &M::Vector, out: &mut M::Vector);
        array_mult_inplace(x: &mut M::Vector, y: &M::Vector);
        array_recip(x: &M::Vector, out: &mut M::Vector);
        array_softclip(x: &mut M::Vector, clip: f64);
        apply_lowrank_transform(
            vectors: &M::EigVectors, values: &M::EigValues, x: &M::Vector, out: &mut M::Vector
        );
        apply_lowrank_transform_inplace(vectors: &M::EigVectors, values: &M::EigValues, x: &mut M::Vector);
        array_mult_eigs(
            scales: &M::Vector, x: &M::Vector, out: &mut M::Vector,
            vectors: &M::EigVectors, values: &M::EigValues
        );
        std_norm_flow(q: &M::Vector, out: &mut M::Vector, velocity: &mut M::Vector, step: f64);
        std_norm_grad_flow(
            q: &M::Vector, g: &M::Vector, velocity: &M::Vector, out: &mut M::Vector, step: f64
        );
        std_norm_grad_flow_inplace(q: &M::Vector, g: &M::Vector, velocity: &mut M::Vector, step: f64);
        array_normalize(x: &mut M::Vector);
        esh_momentum_update(g: &M::Vector, momentum: &mut M::Vector, step: f64) -> f64;
        array_vector_dot(x: &M::Vector, y: &M::Vector) -> f64;
        array_gaussian[R: Rng + ?Sized](rng: &mut R, out: &mut M::Vector, scales: &M::Vector);
        array_gaussian_eigs[R: Rng + ?Sized](
            rng: &mut R, out: &mut M::Vector, scales: &M::Vector,
            values: &M::EigValues, vectors: &M::EigVectors
        );
        array_update_variance(mean: &mut M::Vector, variance: &mut M::Vector, x: &M::Vector, weight: f64);
        array_update_var_inv_std_draw(
            inv_std: &mut M::Vector, std: &mut M::Vector, variance: &M::Vector, scale: f64, fill: Option<f64>,
            range: (f64, f64)
        );
        inv_transform_normalize(
            params: &M::FlowParameters, q: &M::Vector, g: &M::Vector,
            flow_q: &mut M::Vector, flow_g: &mut M::Vector
        ) -> Result<f64, M::LogpErr>;
        init_from_untransformed_position(
            params: &M::FlowParameters, q: &M::Vector, g: &mut M::Vector, flow_q: &mut M::Vector,
            flow_g: &mut M::Vector, clip: Option<f64>
        ) -> Result<(f64, f64), M::LogpErr>;
        init_from_transformed_position(
            params: &M::FlowParameters, q: &mut M::Vector, g: &mut M::Vector, flow_q: &M::Vector,
            flow_g: &mut M::Vector, clip: Option<f64>
        ) -> Result<(f64, f64), M::LogpErr>;
        new_transformation[R: Rng + ?Sized](rng: &mut R, dim: usize, chain: u64)
            -> Result<M::FlowParameters, M::LogpErr>;
        init_transformation[R: Rng + ?Sized](rng: &mut R, q: &M::Vector, g: &M::Vector, chain: u64)
            -> Result<M::FlowParameters, M::LogpErr>;
    }
}

impl<M: Math> AnyScale<M> {
    fn set_scales(
        &mut self,
        inv_std: &mut M::Vector,
        std: &mut M::Vector,
        variances: impl Iterator<Item = f64>,
    ) {
        self.0.read_from_slice(std, &variances.map(f64::sqrt).collect::<Vec<_>>());
        self.0.array_recip(std, inv_std);
    }
}
