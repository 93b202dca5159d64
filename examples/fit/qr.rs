//! Linear least squares by Givens rotations, one equation at a time. Forming `JᵀJ` instead would
//! square the condition number, and lose half the digits on the harder problems.

/// The system `J s ≈ r`, reduced to the triangular `R s = Qᵀr`.
#[derive(Clone)]
pub struct Qr {
    /// Each row of `R`, followed by its entry of `Qᵀr`.
    rows: Vec<Vec<f64>>,
}

impl Qr {
    pub fn new(unknowns: usize) -> Self {
        Self { rows: vec![vec![0.0; unknowns + 1]; unknowns] }
    }

    /// Adds the equation `coefficients · s ≈ target`.
    pub fn push(&mut self, coefficients: &[f64], target: f64) {
        let mut new = [coefficients, &[target]].concat();
        for (i, row) in self.rows.iter_mut().enumerate() {
            if new[i] != 0.0 {
                let length = row[i].hypot(new[i]);
                let (cos, sin) = (row[i] / length, new[i] / length);
                for (a, b) in row[i..].iter_mut().zip(&mut new[i..]) {
                    (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
                }
            }
        }
    }

    /// The least-squares solution. It is not finite if `J` is singular.
    pub fn solve(&self) -> Vec<f64> {
        self.back_substitute(self.column(self.rows.len()).collect())
    }

    /// How much the solution takes off the sum of squares: `‖Qᵀr‖²`.
    pub fn reduction(&self) -> f64 {
        self.column_norm(self.rows.len()).powi(2)
    }

    /// The length of a column of `J`, which rotations preserve.
    pub fn column_norm(&self, j: usize) -> f64 {
        self.column(j).fold(0.0, f64::hypot)
    }

    /// The diagonal of `(JᵀJ)⁻¹`, which is `R⁻¹R⁻ᵀ`.
    pub fn variances(&self) -> Vec<f64> {
        let n = self.rows.len();
        let mut variances = vec![0.0; n];
        for j in 0..n {
            let unit = (0..n).map(|i| f64::from(i == j)).collect();
            for (variance, entry) in variances.iter_mut().zip(self.back_substitute(unit)) {
                *variance += entry * entry;
            }
        }
        variances
    }

    fn column(&self, j: usize) -> impl Iterator<Item = f64> {
        self.rows.iter().map(move |row| row[j])
    }

    fn back_substitute(&self, mut s: Vec<f64>) -> Vec<f64> {
        for (i, row) in self.rows.iter().enumerate().rev() {
            let known: f64 = (i + 1..s.len()).map(|j| row[j] * s[j]).sum();
            s[i] = (s[i] - known) / row[i];
        }
        s
    }
}
