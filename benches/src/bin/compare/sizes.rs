//! Names sizes, and grows them.

use pullback_benches::workload::Size;

/// The problem and its size, in GradBench's letters.
pub fn title(size: Size) -> String {
    match size {
        Size::Gmm { d, k, n } => format!("gmm d={d} k={k} n={n}"),
        Size::Ba { n, m, p } => format!("ba n={n} m={m} p={p}"),
        Size::Ht { vertices, triangles, points } => format!("ht V={vertices} T={triangles} N={points}"),
        Size::Lstm { layers, length, width } => format!("lstm L={layers} c={length} b={width}"),
        Size::Kmeans { k, n, d } => format!("kmeans k={k} n={n} d={d}"),
        Size::Llsq { n, m } => format!("llsq n={n} m={m}"),
        Size::Lse { n } => format!("lse n={n}"),
        Size::Ode { n, steps } => format!("ode n={n} s={steps}"),
        Size::Det { ell } => format!("det ell={ell}"),
        Size::Particle(modes) => format!("particle {}", modes.name()),
        Size::Saddle(modes) => format!("saddle {}", modes.name()),
    }
}

/// A size that is about `factor` times the work. particle and saddle have nothing to grow.
pub fn scaled(mut size: Size, mut factor: usize) -> Size {
    match &mut size {
        Size::Gmm { n, .. }
        | Size::Kmeans { n, .. }
        | Size::Llsq { n, .. }
        | Size::Lse { n }
        | Size::Ode { n, .. }
        | Size::Lstm { length: n, .. } => *n *= factor,
        Size::Ba { n, m, p } => [*n, *m, *p] = [*n, *m, *p].map(|count| count * factor),
        Size::Ht { vertices, points, .. } => (*vertices, *points) = (*vertices * factor, *points * factor),
        Size::Particle(_) | Size::Saddle(_) => {}
        // The work goes as the factorial.
        Size::Det { ell } => {
            while factor > *ell {
                *ell += 1;
                factor /= *ell;
            }
        }
    }
    size
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_more_row_makes_a_determinant_ten_times_the_work() {
        let grown = [1, 10, 110].map(|factor| scaled(Size::Det { ell: 9 }, factor));
        assert_eq!(grown, [9, 10, 11].map(|ell| Size::Det { ell }));
    }
}
