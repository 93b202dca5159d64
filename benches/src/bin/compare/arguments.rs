//! Lays each benchmark input out as the head of its C++ file describes.

use pullback::Flatten;
use pullback_benches::problems::{
    ba::Ba, det::Det, gmm::Gmm, ht::Ht, kmeans::Kmeans, llsq::Llsq, lse::Lse, lstm::Lstm, ode::Ode,
    particle::Particle, saddle::Saddle,
};
use pullback_benches::workload::{Modes, Size};

/// `Input` in `enzyme/problem.h`.
pub struct Arguments {
    pub integers: Vec<usize>,
    pub parameters: Vec<f64>,
    pub constants: Vec<f64>,
}

impl Arguments {
    pub fn generate(size: Size) -> Self {
        match size {
            Size::Gmm { d, k, n } => {
                let Gmm { alpha, mu, q, l, x, gamma, m } = Gmm::generate(d, k, n);
                Self::join(&[d, k, n, m], &[&alpha, &mu, &q, &l], &[&[gamma], &x])
            }
            Size::Ba { n, m, p } => {
                let Ba { cameras, points, weights, features } = Ba::generate(n, m, p);
                Self::join(
                    &[n, m, p],
                    &[&cameras.to_flat(), &points.to_flat(), &weights],
                    &[&features.to_flat()],
                )
            }
            Size::Ht { vertices, triangles, points } => {
                Self::of_hand(&Ht::generate(vertices, triangles, points))
            }
            Size::Lstm { layers, length, width } => {
                let Lstm { main, extra, state, sequence } = Lstm::generate(layers, length, width);
                Self::join(&[layers, length, width], &[&main, &extra], &[&state, &sequence])
            }
            Size::Kmeans { k, n, d } => {
                let Kmeans { centroids, points, d } = Kmeans::generate(k, n, d);
                Self::join(&[k, n, d], &[&centroids], &[&points])
            }
            Size::Llsq { n, m } => Self::join(&[m, n], &[&Llsq::generate(n, m).x], &[]),
            Size::Lse { n } => Self::join(&[n], &[&Lse::generate(n).x], &[]),
            Size::Ode { n, steps } => Self::join(&[n, steps], &[&Ode::generate(n, steps).x], &[]),
            Size::Det { ell } => Self::join(&[ell], &[&Det::generate(ell).a], &[]),
            Size::Particle(modes) => Self::nested(modes, &[Particle::generate(modes).w]),
            Size::Saddle(modes) => Self::nested(modes, &Saddle::generate(modes).start),
        }
    }

    fn nested(Modes { outer, inner }: Modes, start: &[f64]) -> Self {
        Self::join(&[outer as usize, inner as usize], &[start], &[])
    }

    fn of_hand(Ht { theta, us, model, correspondences, points }: &Ht) -> Self {
        let mut integers = vec![model.base_positions.len(), model.triangles.len(), points.len()];
        integers.extend(model.parents.iter().enumerate().map(|(bone, parent)| parent.unwrap_or(bone)));
        integers.extend(model.triangles.as_flattened());
        integers.extend(correspondences);
        let constants = [
            &model.base_relatives.to_flat(),
            &model.inverse_base_absolutes.to_flat(),
            model.base_positions.as_flattened(),
            &model.weights,
            points.as_flattened(),
        ];
        Self::join(&integers, &[theta, us], &constants)
    }

    fn join(integers: &[usize], parameters: &[&[f64]], constants: &[&[f64]]) -> Self {
        Self { integers: integers.to_vec(), parameters: parameters.concat(), constants: constants.concat() }
    }
}
