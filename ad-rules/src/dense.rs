//! The methods and constructors of ndarray, nalgebra, glam and num-complex that have rules.
//!
//! A call of one of these names asks the type for such a rule. The rules are in the runtime's `dense::rules`,
//! and its lookup is generated from this table. In a rule, `Name` stands for the name.
//!
//! Each formula of `pullback-geometry` is a rule too, unless the table has one for its name.

use pullback_geometry::{Bits, Class};
use std::collections::HashMap;
use std::sync::LazyLock;

pub use pullback_geometry::Use;

#[derive(Clone, Copy)]
pub struct Entry {
    pub family: &'static str,
    pub usage: Use,
    pub name: &'static str,
    /// Whether the method is from a trait of its crate's, and not the type's own.
    pub is_of_trait: bool,
    rule: Rule,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Written(&'static str),
    Formula { is_informed: bool },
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
            push_row => Appended;
            push_column => Widened;
        }
        Makes {
            from_iter => Same;
            from_shape from_shape_vec => Portion;
            from_elem => Broadcast;
            from_diag from_diag_elem => OnDiagonal;
            linspace => Linspace;
            range => Progression;
            logspace => Logspace;
            geomspace => Geomspace;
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
            row_part column_part as_view => Portion;
            as_scalar => Same;
            tr_mul => MatrixProduct<true>;
        }
        Reads {
            clone_owned to_scalar xy xyz => Same;
            select_rows => Picked<true>;
            select_columns => Picked<false>;
            push => Joined;
            transpose => Transposed;
            adjoint => Conjugated<true>;
            conjugate => Conjugated<false>;
            dotc => HermitianDot;
            ad_mul => HermitianProduct;
            exp => Exponential;
            pow => Power;
            eigenvalues complex_eigenvalues => Eigenvalues;
            symmetric_eigenvalues => SpectralValues<true>;
            singular_values singular_values_unordered => SpectralValues<false>;
            diagonal => Diagonal;
            upper_triangle => Triangle<true>;
            lower_triangle => Triangle<false>;
            symmetric_part => Symmetric<false>;
            hermitian_part => Symmetric<true>;
            row_sum column_sum => Each<Sum>;
            fixed_resize => Resized;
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
            kronecker => Kronecker;
            component_mul scale => Each<Times>;
            component_div unscale => Each<Over>;
            add_scalar => Each<Plus>;
            determinant => Determinant;
            solve_lower_triangular solve_lower_triangular_unchecked => TriangleSolved<false, PLAIN>;
            solve_upper_triangular solve_upper_triangular_unchecked => TriangleSolved<true, PLAIN>;
            tr_solve_lower_triangular tr_solve_lower_triangular_unchecked => TriangleSolved<false, TRANSPOSED>;
            tr_solve_upper_triangular tr_solve_upper_triangular_unchecked => TriangleSolved<true, TRANSPOSED>;
            ad_solve_lower_triangular ad_solve_lower_triangular_unchecked => TriangleSolved<false, ADJOINT>;
            ad_solve_upper_triangular ad_solve_upper_triangular_unchecked => TriangleSolved<true, ADJOINT>;
        }
        Consumes {
            into_inner into_scalar => Same;
            resize resize_generic resize_horizontally resize_vertically => Resized;
            remove_row remove_rows remove_fixed_rows remove_rows_generic => Removed<true>;
            remove_column remove_columns remove_fixed_columns remove_columns_generic => Removed<false>;
            remove_rows_at => RemovedAt<true>;
            remove_columns_at => RemovedAt<false>;
            insert_row insert_rows insert_fixed_rows => Inserted<true>;
            insert_column insert_columns insert_fixed_columns => Inserted<false>;
            try_inverse => Inverse;
            lu => LuFactors;
            cholesky => CholeskyFactor;
            qr => QrFactors;
            col_piv_qr full_piv_lu schur try_schur cast reshape_generic => Same;
            symmetric_eigen try_symmetric_eigen => Spectral<true>;
            svd svd_unordered try_svd try_svd_unordered => Spectral<false>;
            polar try_polar => Polar;
            pseudo_inverse => PseudoInverse;
        }
        Writes {
            copy_from => InPlace<Replaced>;
            component_mul_assign scale_mut => InPlace<Times>;
            component_div_assign unscale_mut => InPlace<Over>;
            add_scalar_mut => InPlace<Plus>;
            set_row fill_row => SetLine<true>;
            set_column fill_column => SetLine<false>;
            swap_rows => Swapped<true>;
            swap_columns => Swapped<false>;
            tr_copy_from => SetTransposed;
            fill_with_identity => Cleared;
            set_diagonal fill_diagonal => SetDiagonal;
            axpy => Axpy;
            gemm gemv => Updated<PLAIN, PLAIN>;
            gemm_tr gemv_tr => Updated<TRANSPOSED, PLAIN>;
            gemm_ad gemv_ad => Updated<ADJOINT, PLAIN>;
            ger => Updated<PLAIN, TRANSPOSED>;
            gerc => Updated<PLAIN, ADJOINT>;
        }
        Makes {
            new from_row_slice from_row_slice_generic from_row_iterator => ByRows;
            from_column_slice_generic from_vec_generic => Same;
            from_column_slice from_slice from_iterator new_unchecked => Same;
            from_element from_element_generic repeat repeat_generic => Broadcast;
            from_diagonal from_diagonal_element from_diagonal_element_generic => OnDiagonal;
            from_partial_diagonal => OnDiagonal;
            new_normalize try_new => Normalized;
            identity identity_generic zeros_generic => Fresh;
        }
    }
    Rotation UnitComplex Versor {
        Makes {
            from_matrix from_matrix_eps => NearestRotation;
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
            from_matrix_unchecked => Same;
        }
    }
    Quaternion {
        Reads {
            imag => Same;
        }
        Makes {
            from from_vector from_imag => Same;
        }
    }
    Versor {
        Shares {
            quaternion => Same;
        }
        Reads {
            angle => AngleOfVersor;
        }
        Consumes {
            into_inner => Same;
        }
        Makes {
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
    Qr {
        Shares {
            solve => QrSolved;
        }
        Reads {
            try_inverse => QrSolved;
            q => Piece<0>;
            r => Piece<1>;
        }
        Consumes {
            unpack => Same;
            unpack_r => Piece<1>;
        }
        Makes {
            new => QrFactors;
        }
    }
    Pivoted {
        Shares {
            solve => PivotedSolved;
        }
        Reads {
            try_inverse => Inverse;
            determinant => Determinant;
            eigenvalues complex_eigenvalues => Eigenvalues;
        }
        Makes {
            new try_new => Same;
        }
    }
    Eigen {
        Reads {
            recompose => Recomposed;
        }
        Makes {
            new try_new => Spectral<true>;
        }
    }
    Svd {
        Shares {
            solve => SvdSolved;
        }
        Consumes {
            recompose => Recomposed;
            pseudo_inverse => SvdSolved;
        }
        Makes {
            new new_unordered try_new try_new_unordered => Spectral<false>;
        }
    }
    Rotation Quaternion Versor UnitComplex Translation Scale Isometry Similarity Dual UnitDual {
        Consumes {
            cast => Same;
        }
    }
    Vec {
        Reads {
            as_vec2 as_vec3 as_vec3a as_vec4 as_dvec2 as_dvec3 as_dvec4 => Same;
        }
    }
    Vec Quat {
        Makes {
            from_slice => Same;
        }
    }
    Quat {
        Reads {
            as_quat as_dquat => Same;
        }
    }
    Mat {
        Reads {
            as_mat2 as_mat3 as_mat4 as_dmat2 as_dmat3 as_dmat4 => Same;
        }
    }
    Mat Affine {
        Reads {
            to_cols_array_2d => Same;
        }
        Makes {
            from_cols_slice from_cols_array_2d => Same;
        }
    }
    Affine {
        Reads {
            as_affine2 as_affine3a as_daffine2 as_daffine3 => Same;
        }
    }
    Complex {
        Reads {
            conj => ComplexConjugate;
            l1_norm => SumOfSizes;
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

fn written() -> impl Iterator<Item = Entry> {
    TABLE.iter().flat_map(|&(families, groups)| {
        let rows = groups
            .iter()
            .flat_map(|&(usage, rows)| rows.iter().map(move |&(names, rule)| (usage, names, rule)));
        rows.flat_map(move |(usage, names, rule)| {
            names.iter().flat_map(move |&name| {
                families.iter().map(move |&family| Entry {
                    family,
                    usage,
                    name,
                    is_of_trait: false,
                    rule: Rule::Written(rule),
                })
            })
        })
    })
}

/// The runtime's family for a class of formulas.
fn family_of(class: Class) -> Option<&'static str> {
    Some(match class {
        Class::Free => return None,
        Class::Matrix | Class::Point | Class::Direction => "Matrix",
        Class::Quaternion => "Quaternion",
        Class::Versor => "Versor",
        Class::UnitComplex => "UnitComplex",
        Class::Rotation => "Rotation",
        Class::Translation => "Translation",
        Class::Scale => "Scale",
        Class::Dual => "Dual",
        Class::UnitDual => "UnitDual",
        Class::Isometry => "Isometry",
        Class::Similarity => "Similarity",
        Class::Transform => "Transform",
        Class::Perspective => "Perspective",
        Class::Orthographic => "Orthographic",
        Class::Vec => "Vec",
        Class::Mat => "Mat",
        Class::Quat => "Quat",
        Class::Affine => "Affine",
    })
}

fn by_formulas(name: &str) -> impl Iterator<Item = Entry> {
    pullback_geometry::rows_named(name).iter().filter_map(|row| {
        let rule = Rule::Formula { is_informed: row.bits == Bits::Informed };
        Some(Entry {
            family: family_of(row.class)?,
            usage: row.usage,
            name: row.name,
            is_of_trait: row.is_of_trait,
            rule,
        })
    })
}

/// The table's entries first. A family may have several for the name.
fn named(name: &str) -> impl Iterator<Item = Entry> {
    static NAMED: LazyLock<HashMap<&str, Vec<Entry>>> = LazyLock::new(|| {
        let mut named = HashMap::<_, Vec<_>>::new();
        written().for_each(|entry| named.entry(entry.name).or_default().push(entry));
        named
    });
    NAMED.get(name).into_iter().flatten().copied().chain(by_formulas(name))
}

/// After those, the methods that a unit quaternion has by `Deref`.
fn with_inherited(name: &str) -> impl Iterator<Item = Entry> {
    let reading =
        named(name).filter(|it| it.family == "Quaternion" && matches!(it.usage, Use::Reads | Use::Shares));
    named(name).chain(reading.map(|entry| Entry { family: "Versor", ..entry }))
}

/// One for each method and each constructor of each family.
pub fn entries() -> impl Iterator<Item = Entry> {
    let names = written().map(|entry| entry.name).chain(pullback_geometry::rows().iter().map(|row| row.name));
    let mut seen = std::collections::HashSet::new();
    names.flat_map(with_inherited).filter(move |entry| seen.insert((entry.family, entry.key())))
}

impl Entry {
    /// What the runtime looks it up by.
    pub fn key(self) -> String {
        key(self.name, self.usage == Use::Makes)
    }

    /// The type of its rule, as Rust source.
    pub fn rule(self) -> String {
        match self.rule {
            Rule::Written(rule) => {
                rule.split_whitespace().collect::<String>().replace("::Name", &format!("::{}", self.name))
            }
            Rule::Formula { is_informed } => {
                let formula =
                    format!("ByFormula<{{ crate::tangent::name({:?}) }}, {is_informed}>", self.key());
                if self.usage == Use::Writes { format!("Assigning<{formula}>") } else { formula }
            }
        }
    }
}

pub fn key(name: &str, is_constructor: bool) -> String {
    if is_constructor { format!("::{name}") } else { name.into() }
}

pub fn is_method(name: &str) -> bool {
    named(name).any(|entry| entry.usage != Use::Makes)
}

/// Whether it is a method that gives a part of an array as a view.
pub fn is_portion(name: &str) -> bool {
    named(name).any(|entry| entry.usage == Use::Shares && entry.rule == Rule::Written("Portion"))
}

/// Whether some family has an operation of this name and use.
pub fn has(name: &str, usage: Use) -> bool {
    named(name).any(|entry| entry.usage == usage)
}
