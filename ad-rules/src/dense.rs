//! The methods and constructors of ndarray, nalgebra and num-complex that have rules.
//!
//! A call of one of these names asks the type for such a rule. The rules are in the runtime's `dense::rules`,
//! and its lookup is generated from this table. In a rule, `Name` stands for the name.

/// What an operation does with `self`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Reads,
    /// It is never lent uniquely, since the result borrows it or it is worth reading again.
    Shares,
    Consumes,
    Writes,
    /// It is a constructor.
    Makes,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub family: &'static str,
    pub usage: Use,
    pub name: &'static str,
    rule: &'static str,
}

type Row = (&'static [&'static str], &'static str);

macro_rules! table {
    ($($($family:ident)+ { $($usage:ident { $($($name:ident)+ => $rule:ty;)* })* })*) => {
        const TABLE: &[(&[&str], &[(Use, &[Row])])] = &[$(
            (&[$(stringify!($family)),+], &[$((Use::$usage, &[$((&[$(stringify!($name)),+], stringify!($rule))),*])),*])
        ),*];
    };
}

table! {
    Array Matrix {
        Reads {
            sum => Each<Sum>;
            mean => Each<Mean>;
            product => Product;
            abs => Each<float::Name>;
        }
        Writes {
            fill => InPlace<Replaced>;
        }
        Consumes {
            into_owned => Same;
        }
        Makes {
            from from_vec => Same;
            zeros => Fresh;
        }
    }
    Array {
        Shares {
            dot => MatrixProduct<false>;
            view as_standard_layout flatten => Same;
            t => Transposed;
            broadcast => Broadcast;
            to_shape flatten_with_order => Reshaped;
            slice slice_axis index_axis row column diag => Portion;
        }
        Reads {
            sum_axis => Each<Sum>;
            mean_axis => Each<Mean>;
            product_axis => Product;
            var var_axis => Spread<false>;
            std std_axis => Spread<true>;
            select => Selected;
            diff => Differences;
            triu => Triangle<true>;
            tril => Triangle<false>;
            to_shared => Same;
            pow2 => Each<Square>;
            signum floor ceil round trunc fract recip sqrt cbrt exp exp2 exp_m1 ln log2 log10 ln_1p => Each<float::Name>;
            sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh to_degrees to_radians => Each<float::Name>;
            powi powf log hypot clamp => Each<float::Name>;
        }
        Consumes {
            insert_axis into_dyn into_dimensionality into_flat into_shared into_scalar => Same;
            into_shape_with_order into_shape_clone => Reshaped;
            reversed_axes => Transposed;
            permuted_axes => Permuted;
            remove_axis index_axis_move => Selected;
        }
        Writes {
            assign => InPlace<Replaced>;
            scaled_add => InPlace<PlusScaled>;
        }
        Makes {
            from_iter => Same;
            from_shape from_shape_vec => Portion;
            from_elem => Broadcast;
            from_diag from_diag_elem => OnDiagonal;
            linspace => Linspace;
            ones eye => Fresh;
        }
    }
    Matrix Quaternion {
        Shares {
            dot => Each<Dot>;
        }
        Reads {
            norm magnitude => Length;
            norm_squared magnitude_squared => Each<SumOfSquares>;
            normalize => Normalized;
            lerp => Each<Lerp>;
        }
    }
    Matrix {
        Shares {
            row column rows columns view fixed_rows fixed_columns fixed_view => Portion;
            rows_range columns_range view_range rows_with_step columns_with_step view_with_steps => Portion;
            row_part column_part => Portion;
            tr_mul => MatrixProduct<true>;
        }
        Reads {
            clone_owned xy xyz => Same;
            push => Joined;
            transpose adjoint => Transposed;
            diagonal => Diagonal;
            upper_triangle => Triangle<true>;
            lower_triangle => Triangle<false>;
            symmetric_part => Symmetric;
            row_sum column_sum => Each<Sum>;
            row_mean column_mean => Each<Mean>;
            variance => Spread<false>;
            max => Extreme<true, false>;
            min => Extreme<false, false>;
            amax => Extreme<true, true>;
            amin => Extreme<false, true>;
            trace => Trace;
            metric_distance => Length;
            try_normalize => Normalized;
            angle => Angle;
            cross perp => Cross;
            cross_matrix => ByFormula<CrossMatrix>;
            kronecker => Kronecker;
            component_mul scale => Each<Times>;
            component_div unscale => Each<Over>;
            add_scalar => Each<Plus>;
            determinant => Determinant;
            solve_lower_triangular => TriangleSolved<false>;
            solve_upper_triangular => TriangleSolved<true>;
        }
        Consumes {
            into_inner => Same;
            try_inverse => Inverse;
            lu => LuFactors;
            cholesky => CholeskyFactor;
        }
        Writes {
            copy_from => InPlace<Replaced>;
            component_mul_assign scale_mut => InPlace<Times>;
            component_div_assign unscale_mut => InPlace<Over>;
            add_scalar_mut => InPlace<Plus>;
            set_row => SetLine<true>;
            set_column => SetLine<false>;
            set_diagonal fill_diagonal => SetDiagonal;
            axpy => Axpy;
        }
        Makes {
            new from_row_slice from_row_iterator => ByRows;
            from_column_slice from_slice from_iterator new_unchecked => Same;
            from_element repeat => Broadcast;
            from_diagonal from_diagonal_element => OnDiagonal;
            new_normalize try_new => Normalized;
            identity => Fresh;
        }
    }
    Rotation {
        Shares {
            matrix => Same;
        }
        Reads {
            inverse transpose => Transposed;
            transform_vector transform_point => MatrixProduct<false>;
            inverse_transform_vector inverse_transform_point => MatrixProduct<true>;
            angle => AngleOfMatrix;
        }
        Consumes {
            into_inner => Same;
        }
        Makes {
            new from_scaled_axis => ByFormula<MatrixOfScaledAxis>;
            from_axis_angle => ByFormula<MatrixOfAxisAngle>;
            from_euler_angles => ByFormula<MatrixOfEuler>;
            from_matrix_unchecked => Same;
        }
    }
    Quaternion {
        Reads {
            conjugate => ByFormula<Conjugate>;
            imag => Same;
        }
        Makes {
            new from_parts => ByFormula<RealPartFirst>;
            from from_vector from_imag => Same;
        }
    }
    Versor {
        Shares {
            quaternion => Same;
        }
        Reads {
            conjugate inverse => ByFormula<Conjugate>;
            transform_vector transform_point => ByFormula<Rotated>;
            inverse_transform_vector inverse_transform_point => ByFormula<RotatedBack>;
            angle => AngleOfVersor;
        }
        Consumes {
            into_inner => Same;
            to_rotation_matrix => ByFormula<MatrixOfVersor>;
        }
        Makes {
            new from_scaled_axis => ByFormula<VersorOfScaledAxis>;
            from_axis_angle => ByFormula<VersorOfAxisAngle>;
            from_euler_angles => ByFormula<VersorOfEuler>;
            from_quaternion new_normalize try_new => Normalized;
            new_unchecked => Same;
        }
    }
    Lu {
        Shares {
            solve => LuSolved;
        }
        Reads {
            try_inverse => LuSolved;
            determinant => LuDeterminant;
            l => LuTriangle<false>;
            u => LuTriangle<true>;
        }
        Makes {
            new => LuFactors;
        }
    }
    Cholesky {
        Shares {
            solve => Solved;
        }
        Reads {
            inverse => Solved;
            determinant => CholeskyDeterminant;
            l => Triangle<false>;
            ln_determinant => CholeskyLogDeterminant;
        }
        Consumes {
            unpack => Triangle<false>;
        }
        Makes {
            new => CholeskyFactor;
        }
    }
    Complex {
        Reads {
            conj => ComplexConjugate;
            norm_sqr => Each<SumOfSquares>;
            scale => Each<Times>;
            unscale => Each<Over>;
            inv => OnComplex<complex::Name>;
            powi powu => OnComplex<complex::pow>;
        }
        Consumes {
            norm abs => Length;
            re => Same;
            finv recip => OnComplex<complex::inv>;
            fdiv => OnComplex<complex::div>;
            powf powc => OnComplex<complex::pow>;
            im arg exp exp2 expf ln log log2 log10 sqrt cbrt => OnComplex<complex::Name>;
            sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh => OnComplex<complex::Name>;
        }
        Makes {
            new from_polar cis => OnComplex<complex::Name>;
            from => Same;
        }
    }
}

pub fn entries() -> impl Iterator<Item = Entry> {
    TABLE.iter().flat_map(|&(families, groups)| {
        let rows = groups
            .iter()
            .flat_map(|&(usage, rows)| rows.iter().map(move |&(names, rule)| (usage, names, rule)));
        rows.flat_map(move |(usage, names, rule)| {
            names.iter().flat_map(move |&name| {
                families.iter().map(move |&family| Entry { family, usage, name, rule })
            })
        })
    })
}

impl Entry {
    /// What the runtime looks it up by.
    pub fn key(self) -> String {
        key(self.name, self.usage == Use::Makes)
    }

    /// The type of its rule, as Rust source.
    pub fn rule(self) -> String {
        let rule: String = self.rule.split_whitespace().collect();
        rule.replace("::Name", &format!("::{}", self.name))
    }
}

pub fn key(name: &str, is_constructor: bool) -> String {
    if is_constructor { format!("::{name}") } else { name.into() }
}

pub fn is_method(name: &str) -> bool {
    entries().any(|entry| entry.name == name && entry.usage != Use::Makes)
}

/// Whether it is a method that gives a part of an array as a view.
pub fn is_portion(name: &str) -> bool {
    entries().any(|entry| entry.name == name && entry.usage == Use::Shares && entry.rule == "Portion")
}

/// Whether some family has an operation of this name and use.
pub fn has(name: &str, usage: Use) -> bool {
    entries().any(|entry| entry.name == name && entry.usage == usage)
}
