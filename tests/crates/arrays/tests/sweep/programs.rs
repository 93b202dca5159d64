//! One function for each family of rules, in each precision. A name chooses the operation, so few functions
//! are compiled. `reference.py` has the same mathematics.

macro_rules! programs {
    ($($module:ident $float:ident)*) => {$(
        pub mod $module {
            use nalgebra::{
                DMatrix, DVector, Quaternion, Rotation2, Rotation3, Unit, UnitQuaternion, Vector2, Vector3,
            };
            use ndarray::{Array1, Array2, Axis};
            use num_complex::Complex;
            use pullback::autodiff;
            use std::$float::consts::PI;

            type Float = $float;

            /// A function of the operation `name` of a family.
            #[autodiff(hessian, wrt(x))]
            pub fn program(family: &str, name: &str, outer: &str, x: &[$float]) -> $float {
                let y: $float = match family {
                    "vector" => vector(name, x),
                    "rotation" => rotation(name, x),
                    "matrix" => matrix(name, x),
                    "reduction" => reduction(name, x),
                    "elementwise" => elementwise(name, x),
                    _ => complex(name, x),
                };
                match outer {
                    "plain" => y,
                    "square" => y * y,
                    "bend" => (y - PI) * (y - PI),
                    "cos" => y.cos(),
                    "ln" => y.ln(),
                    _ => panic!("no function {outer}"),
                }
            }

            /// One number that depends on every element in its own way.
            #[autodiff(hessian)]
            fn weighted(elements: &[$float]) -> $float {
                let mut sum = 0.0;
                for at in 0..elements.len() {
                    sum += elements[at] * [1.0, -2.0, 0.5, 3.0, -0.75][at % 5];
                }
                sum
            }

            #[autodiff(hessian, wrt(x))]
            fn vector(name: &str, x: &[$float]) -> $float {
                let whole = DVector::from_column_slice(x);
                let a = DVector::from_column_slice(&x[..x.len() / 2]);
                let b = DVector::from_column_slice(&x[x.len() / 2..]);
                match name {
                    "norm" => whole.norm(),
                    "normalize" => weighted(whole.normalize().as_slice()),
                    "cosine" => whole.normalize()[0],
                    "distance" => a.metric_distance(&b),
                    "angle" => a.angle(&b),
                    "dot" => a.dot(&b),
                    "lerp" => weighted(a.lerp(&b, x[0]).as_slice()),
                    "cross" => weighted(a.cross(&b).as_slice()),
                    "max" => whole.max(),
                    "amax" => whole.amax(),
                    "max_min" => whole.max() * whole.min(),
                    "amax_amin" => whole.amax().powi(2) + whole.amin().powi(2),
                    "variance" => whole.variance(),
                    _ => panic!("no operation {name}"),
                }
            }

            #[autodiff(hessian, wrt(x))]
            fn rotation(name: &str, x: &[$float]) -> $float {
                let w = Vector3::new(x[0], x[1], x[2]);
                let point: Vector3<Float> = Vector3::new(1.0, 2.0, -0.5);
                let offset: Vector3<Float> = Vector3::new(0.5, -0.25, 0.75);
                let turned = match name {
                    "versor_angle" => return UnitQuaternion::from_scaled_axis(w).angle(),
                    "raw_angle" => return UnitQuaternion::from_quaternion(Quaternion::new(x[3], x[0], x[1], x[2])).angle(),
                    "matrix_angle" => return Rotation3::new(w).angle(),
                    "matrix_error" => return (Rotation3::new(offset).inverse() * Rotation3::new(w)).angle(),
                    "versor_error" => return (UnitQuaternion::new(offset).inverse() * UnitQuaternion::new(w)).angle(),
                    "plane" => return (Rotation2::new(x[0]) * Vector2::new(x[1], x[2])).y * Rotation2::new(x[0]).angle(),
                    "versor" => UnitQuaternion::from_scaled_axis(w) * point,
                    "matrix" => Rotation3::new(w) * point,
                    "versor_axis" => UnitQuaternion::from_axis_angle(&Unit::new_normalize(w), x[3]) * point,
                    "matrix_axis" => Rotation3::from_axis_angle(&Unit::new_normalize(w), x[3]) * point,
                    "versor_euler" => UnitQuaternion::from_euler_angles(x[0], x[1], x[2]).to_rotation_matrix() * point,
                    "matrix_euler" => Rotation3::from_euler_angles(x[0], x[1], x[2]) * point,
                    _ => panic!("no operation {name}"),
                };
                weighted(turned.as_slice())
            }

            #[autodiff(hessian, wrt(x))]
            fn matrix(name: &str, x: &[$float]) -> $float {
                let rows = match name {
                    "tall" => 3,
                    "wide" => 2,
                    _ => x.len().isqrt(),
                };
                let a = DMatrix::from_row_slice(rows, x.len() / rows, x);
                let b = DVector::<Float>::repeat(rows, 1.0);
                match name {
                    "determinant" => a.determinant(),
                    "lu_determinant" => a.lu().determinant(),
                    "inverse" => weighted(a.try_inverse().unwrap().as_slice()),
                    "lu_solve" => weighted(a.lu().solve(&b).unwrap().as_slice()),
                    "lower_solve" => weighted(a.solve_lower_triangular(&b).unwrap().as_slice()),
                    "cholesky_solve" => weighted(a.cholesky().unwrap().solve(&b).as_slice()),
                    "cholesky_determinant" => a.cholesky().unwrap().determinant(),
                    "ln_determinant" => a.cholesky().unwrap().ln_determinant(),
                    "tall" | "wide" => {
                        let lu = a.lu();
                        weighted(lu.l().as_slice()) * weighted(lu.u().as_slice())
                    }
                    _ => panic!("no operation {name}"),
                }
            }

            #[autodiff(hessian, wrt(x))]
            fn reduction(name: &str, x: &[$float]) -> $float {
                let a = Array1::from_vec(x.to_vec());
                match name {
                    "std" => a.std(1.0),
                    "var" => a.var(1.0),
                    "mean" => a.mean().unwrap(),
                    "product" => a.product(),
                    "std_axis" => {
                        let table = Array2::from_shape_vec((x.len() / 2, 2), x.to_vec()).unwrap();
                        table.std_axis(Axis(0), 0.0).pow2().sum()
                    }
                    _ => panic!("no operation {name}"),
                }
            }

            #[autodiff(hessian, wrt(x))]
            fn elementwise(name: &str, x: &[$float]) -> $float {
                let a = Array1::from_elem(1, x[0]);
                let last = x[x.len() - 1];
                let y = match name {
                    "div" => &a / &Array1::from_elem(1, last),
                    "abs" => a.abs(),
                    "hypot" => a.hypot(last),
                    "clamp" => a.clamp(-1.0, 1.0),
                    "halves" => a.clamp(0.0, 9.0).pow2() + a.clamp(-9.0, 0.0).pow2(),
                    "entropy" => &a * &a.ln(),
                    "powi" => a.powi(3),
                    "powf" => a.powf(last),
                    "log" => a.log(last),
                    "recip" => a.recip(),
                    "sqrt" => a.sqrt(),
                    "cbrt" => a.cbrt(),
                    "exp" => a.exp(),
                    "exp2" => a.exp2(),
                    "exp_m1" => a.exp_m1(),
                    "ln" => a.ln(),
                    "log2" => a.log2(),
                    "log10" => a.log10(),
                    "ln_1p" => a.ln_1p(),
                    "sin" => a.sin(),
                    "cos" => a.cos(),
                    "tan" => a.tan(),
                    "asin" => a.asin(),
                    "acos" => a.acos(),
                    "atan" => a.atan(),
                    "sinh" => a.sinh(),
                    "cosh" => a.cosh(),
                    "tanh" => a.tanh(),
                    "asinh" => a.asinh(),
                    "acosh" => a.acosh(),
                    "atanh" => a.atanh(),
                    _ => panic!("no operation {name}"),
                };
                y[0]
            }

            #[autodiff(hessian, wrt(x))]
            fn complex(name: &str, x: &[$float]) -> $float {
                let z = Complex::new(x[0], x[1]);
                let last = x[x.len() - 1];
                let w = Complex::new(x[x.len() - 2], last);
                let y = match name {
                    "norm" => return z.norm(),
                    "arg" => return z.arg(),
                    "mul" => z * w,
                    "div" => z.fdiv(w),
                    "unscale" => z.unscale(last),
                    "from_polar" => Complex::from_polar(x[0], x[1]),
                    "inv" => z.finv(),
                    "pow1" => z.powi(1),
                    "pow2" => z.powi(2),
                    "pow7" => z.powu(7),
                    "pow-2" => z.powi(-2),
                    "powf" => z.powf(last),
                    "powc" => z.powc(w),
                    "expf" => z.expf(last),
                    "log" => z.log(last),
                    "sqrt" => z.sqrt(),
                    "cbrt" => z.cbrt(),
                    "exp" => z.exp(),
                    "exp2" => z.exp2(),
                    "ln" => z.ln(),
                    "log2" => z.log2(),
                    "log10" => z.log10(),
                    "sin" => z.sin(),
                    "cos" => z.cos(),
                    "tan" => z.tan(),
                    "asin" => z.asin(),
                    "acos" => z.acos(),
                    "atan" => z.atan(),
                    "sinh" => z.sinh(),
                    "cosh" => z.cosh(),
                    "tanh" => z.tanh(),
                    "asinh" => z.asinh(),
                    "acosh" => z.acosh(),
                    "atanh" => z.atanh(),
                    _ => panic!("no operation {name}"),
                };
                y.re - 2.0 * y.im
            }
        }
    )*};
}

programs!(double f64 single f32);
