//! nalgebra's vectors and matrices.

use nalgebra::{
    DMatrix, DVector, DVectorView, Matrix2, Matrix2x3, Matrix3, Matrix4, Point3, SVector, Vector2, Vector3,
    dvector, matrix, point, vector,
};
use pullback::{Differentiable, assert_gradient, autodiff};

check!(geometry, fixed, dynamic, blocks, closures, sums);

#[autodiff(hessian)]
fn geometry(x: &[f64]) -> f64 {
    let (p, q) = (Point3::new(x[0], x[1], x[2]), point![x[3], x[4], x[5]]);
    let (u, v) = (q - p, p.coords.normalize());
    let middle = p + u / 2.0;
    u.angle(&v)
        + u.cross(&v).norm() * middle.z
        + u.xy().perp(&v.xy())
        + u.lerp(&v, x[0]).metric_distance(&q.coords)
}

#[autodiff]
fn fixed(x: &[f64]) -> f64 {
    let a = Matrix2x3::from_row_slice(x);
    let mut b = matrix![x[0], 1.0; x[2], x[3]] + a * a.transpose();
    b *= Matrix2::from_diagonal(&Vector2::repeat(x[1]));
    b[(0, 1)] += b.m21;
    let v: Vector3<f64> = [x[1], x[4], 2.0].into();
    let c = Matrix3::from_columns(&[v, v.cross_matrix() * a.row(0).transpose(), -v.component_mul(&v)]);
    b.determinant() * c.symmetric_part().upper_triangle().sum()
        + a.tr_mul(&b).amax()
        + b.kronecker(&a).column_sum()[2]
}

#[autodiff]
fn dynamic(x: &[f64]) -> f64 {
    let a = DMatrix::from_row_slice(2, 3, x);
    let (rows, columns) = a.shape();
    let mut y = DVector::from_iterator(columns, x.iter().skip(3).map(|v| v.sin()));
    y.axpy(x[0], &dvector![x[1], 1.0, x[2]], x[3]);
    let residual = &a * &y - DVector::from_element(rows, x[5]) + DVector::zeros(rows);
    let gram = a.transpose() * &a + DMatrix::identity(columns, columns) * x[4];
    residual.norm_squared()
        + gram.diagonal().dot(&DVectorView::from_slice(&x[1..4], 3))
        + gram.row_mean().variance()
}

#[autodiff]
fn blocks(x: &[f64]) -> f64 {
    let mut m = Matrix4::<f64>::identity();
    m.fixed_view_mut::<2, 3>(1, 0).copy_from(&Matrix2x3::from_column_slice(x));
    m.set_column(3, &vector![x[0], x[1], 0.0, x[2]]);
    for (k, mut column) in m.column_iter_mut().enumerate() {
        column *= x[k];
        column[k] += 1.0;
    }
    m.view_mut((0, 1), (2, 2))[(0, 1)] -= x[5];
    m.row_iter().map(|row| row.norm()).sum::<f64>()
        + m.columns(1, 2).fixed_rows::<2>(0).sum()
        + m.determinant()
}

#[autodiff]
fn squares(v: &[f64]) -> f64 {
    v.iter().enumerate().map(|(k, v)| k as f64 * v * v).sum()
}

#[autodiff]
fn closures(x: &[f64]) -> f64 {
    let a = Matrix2x3::from_fn(|i, j| x[i] * x[j + 2]);
    let mut b = a.zip_map(&a.map(f64::cos), |a, b| a * b);
    b.apply(|v| *v += x[5]);
    for v in b.iter_mut() {
        *v = v.tanh();
    }
    b.fold(0.0, |sum, v| 0.5 * sum + v) + squares(b.as_slice()) + squares((a * 2.0).as_slice())
}

#[autodiff]
fn sums(x: &[f64]) -> f64 {
    let points: Vec<_> = x.windows(3).map(Vector3::from_column_slice).collect();
    let centre = points.iter().sum::<Vector3<f64>>() / points.len() as f64;
    let scatter: Matrix3<f64> = points.iter().map(|p| (p - centre) * (p - centre).transpose()).sum();
    scatter.determinant()
}

#[derive(Clone, Differentiable)]
struct Body {
    position: Point3<f64>,
    velocity: Vector3<f64>,
    mass: f64,
}

#[autodiff]
fn step(bodies: &mut [Body], dt: f64) {
    for i in 0..bodies.len() {
        let towards = bodies[1 - i].position - bodies[i].position;
        let pull = bodies[1 - i].mass * towards / towards.norm().powi(3);
        bodies[i].velocity += pull * dt;
    }
    for body in bodies {
        body.position += body.velocity * dt;
    }
}

#[test]
fn fields_and_outputs_differentiate() {
    let body =
        |at: f64| Body { position: point![at, 1.0, -at], velocity: vector![0.1, at, 0.3], mass: 2.0 + at };
    assert_gradient!(step(&mut [body(0.5), body(-0.7)], 0.1));
}

#[test]
fn a_gradient_is_a_matrix_of_the_same_size() {
    #[autodiff]
    fn bilinear<const N: usize>(u: SVector<f64, N>, a: &DMatrix<f64>, v: DVectorView<f64>) -> f64 {
        u.dot(&(a * v))
    }
    let (a, v) = (DMatrix::from_row_slice(2, 2, &[1.0, 2.0, 3.0, 4.0]), dvector![5.0, 6.0]);
    let gradients = bilinear::grad(vector![1.0, 10.0], &a, v.as_view());
    assert_eq!(
        gradients,
        (vector![17.0, 39.0], DMatrix::from_row_slice(2, 2, &[5.0, 6.0, 50.0, 60.0]), dvector![31.0, 42.0])
    );
}

#[test]
fn a_norm_has_slope_zero_at_zero() {
    #[autodiff]
    fn length(v: Vector3<f64>) -> f64 {
        v.norm()
    }
    assert_eq!(length::grad(Vector3::zeros()), Vector3::zeros());
}
