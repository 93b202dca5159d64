pub fn energy(positions: &[f64], charges: &[f64], bonds: &[(usize, usize)], stiffness: f64, cutoff: f64) -> f64 {
    let n = charges.len();
    let mut centre = [0.0; 3];
    for i in 0..n {
        for axis in 0..3 {
            centre[axis] += positions[3 * i + axis] / n as f64;
        }
    }
    let squared_distance = |i: usize, j: usize| {
        let mut sum = 0.0;
        for axis in 0..3 {
            let step = positions[3 * i + axis] - positions[3 * j + axis];
            sum += step * step;
        }
        sum
    };

    let mut density = vec![0.0; n];
    let mut pairs = 0.0;
    for i in 0..n {
        for j in 0..i {
            let r2 = squared_distance(i, j);
            if r2 > cutoff * cutoff {
                continue;
            }
            let r = r2.sqrt();
            let inverse6 = (1.0 / r2).powi(3);
            pairs += 4.0 * (inverse6 * inverse6 - inverse6);
            pairs += charges[i] * charges[j] / r;
            let overlap = (-2.0 * r).exp();
            density[i] += overlap;
            density[j] += overlap;
        }
    }
    let embedding: f64 = density.iter().map(|rho| -(rho + 1e-9).sqrt()).sum();

    let mut springs = 0.0;
    for &(i, j) in bonds {
        let stretch = squared_distance(i, j).sqrt() - 1.0;
        if stretch > 0.0 {
            springs += 0.5 * stiffness * stretch * stretch;
        } else {
            springs += stiffness * stretch.powi(4);
        }
    }

    let drift = centre.iter().map(|c| c * c).sum::<f64>();
    let total = pairs + embedding + springs;
    total + 0.01 * drift
}
