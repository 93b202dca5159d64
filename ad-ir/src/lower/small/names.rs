//! What nalgebra, glam and num-complex call their small types, and the elements of those.

use crate::Source;
use crate::ir::{Count, Detail, FloatType, Kind, Small, SmallFamily, Ty};
use crate::lower::inference::Reader;
use crate::syntax::last_name;
use pullback_geometry::{Alignment, Form, Rotor};
use quote::quote;

pub(super) const MOST_ELEMENTS: usize = 36;

/// The family, the rows and the columns that a name stands for. A size that is `None` is a generic argument.
type Named = (SmallFamily, Option<usize>, Option<usize>);

pub(super) fn named(name: &str) -> Option<Named> {
    let size = |digits: &str| digits.parse().ok();
    Some(match name {
        "Complex" | "Complex32" | "Complex64" => (SmallFamily::Complex, Some(2), Some(1)),
        "Quaternion" => (SmallFamily::Quaternion, Some(4), Some(1)),
        "UnitQuaternion" => (SmallFamily::Versor, Some(4), Some(1)),
        "UnitComplex" => (SmallFamily::UnitComplex, Some(2), Some(1)),
        "Isometry2" | "Isometry3" => (SmallFamily::Isometry(Rotor::Unit), size(&name[8..]), Some(1)),
        "IsometryMatrix2" | "IsometryMatrix3" => {
            (SmallFamily::Isometry(Rotor::Matrix), size(&name[14..]), Some(1))
        }
        "Translation" => (SmallFamily::Translation, None, Some(1)),
        _ if let Some(rows) = name.strip_prefix("Translation") => {
            (SmallFamily::Translation, Some(size(rows)?), Some(1))
        }
        "Unit" => (SmallFamily::Direction, None, Some(1)),
        "SMatrix" => (SmallFamily::Matrix, None, None),
        "SVector" => (SmallFamily::Matrix, None, Some(1)),
        "RowSVector" => (SmallFamily::Matrix, Some(1), None),
        "Point" => (SmallFamily::Point, None, Some(1)),
        _ if let Some(rows) = name.strip_prefix("Point") => (SmallFamily::Point, Some(size(rows)?), Some(1)),
        _ if let Some(rows) = name.strip_prefix("UnitVector") => {
            (SmallFamily::Direction, Some(size(rows)?), Some(1))
        }
        _ if let Some(side) = name.strip_prefix("Rotation") => {
            (SmallFamily::Rotation, Some(size(side)?), Some(size(side)?))
        }
        _ if let Some(rows) = name.strip_prefix("Vector") => {
            (SmallFamily::Matrix, Some(size(rows)?), Some(1))
        }
        _ if let Some(columns) = name.strip_prefix("RowVector") => {
            (SmallFamily::Matrix, Some(1), Some(size(columns)?))
        }
        _ => {
            let sizes = name.strip_prefix("Matrix")?;
            let (rows, columns) = sizes.split_once('x').unwrap_or((sizes, sizes));
            (SmallFamily::Matrix, Some(size(rows)?), Some(size(columns)?))
        }
    })
}

/// glam's types of `f32`. The name of each has a `D` in place of its `A` for `f64`.
const OF_GLAM: [(&str, SmallFamily, usize, usize); 11] = {
    use Alignment::{Aligned, Plain};
    use SmallFamily::{Affine, Mat, Quat, Vec};
    [
        ("Vec2", Vec(Plain), 2, 1),
        ("Vec3", Vec(Plain), 3, 1),
        ("Vec3A", Vec(Aligned), 3, 1),
        ("Vec4", Vec(Plain), 4, 1),
        ("Mat2", Mat(Plain), 2, 2),
        ("Mat3", Mat(Plain), 3, 3),
        ("Mat3A", Mat(Aligned), 3, 3),
        ("Mat4", Mat(Plain), 4, 4),
        ("Quat", Quat, 4, 1),
        ("Affine2", Affine(Plain), 2, 3),
        ("Affine3A", Affine(Aligned), 3, 4),
    ]
};

/// The type of glam's whose name passes `test`, with that name and the kind of its floats.
fn of_glam(test: impl Fn(&str) -> bool) -> Option<(String, Form, Kind)> {
    OF_GLAM.iter().find_map(|&(name, family, rows, columns)| {
        let form = Form { family, rows, columns };
        let double = format!("D{}", name.trim_end_matches('A'));
        let plain =
            if rows == 3 && columns == 4 { form.of(SmallFamily::Affine(Alignment::Plain)) } else { form };
        let both = [(name.to_string(), form, Kind::F32), (double, plain, Kind::F64)];
        both.into_iter().find(|(name, ..)| test(name))
    })
}

/// The type that `path` names, if it is one of glam's.
fn glam_type(path: &syn::Path, source: &Source) -> Option<(Form, Kind)> {
    let name = last_name(path);
    ["Vec", "Mat", "Quat", "Affine"]
        .iter()
        .find(|start| name.trim_start_matches('D').starts_with(*start) && name != "Vec")?;
    let (_, form, kind) = of_glam(|it| it == name)?;
    let foreign = source.sight?.foreign_path(path, &["glam"])?;
    (foreign[0] == "glam" && foreign.last() == Some(&name)).then_some((form, kind))
}

pub(in crate::lower) fn is_of_glam(path: &syn::Path, source: &Source) -> bool {
    glam_type(path, source).is_some()
}

/// What a method such as `as_dvec3` gives.
pub(super) fn converted_by(method: &str) -> Option<(Form, Kind)> {
    let name = method.strip_prefix("as_")?;
    of_glam(|it| it.eq_ignore_ascii_case(name)).map(|(_, form, kind)| (form, kind))
}

/// The constructor that a function such as `vec3` is short for.
pub(super) fn constructor_for(function: &str) -> Option<syn::ExprPath> {
    ["vec", "mat", "quat"].iter().find(|start| function.trim_start_matches('d').starts_with(*start))?;
    let (name, form, _) = of_glam(|it| it.eq_ignore_ascii_case(function))?;
    syn::parse_str(&format!("::glam::{name}::{}", form.family.constructor()?)).ok()
}

pub(in crate::lower) fn is_short_constructor(path: &syn::Path, source: &Source) -> bool {
    constructor_for(&last_name(path)).is_some() && source.is_of_crate("glam", path)
}

/// The position of the variant of glam's `EulerRot` that `path` names.
pub(super) fn euler_order(path: &syn::Path) -> Option<usize> {
    let (owner, name) = crate::syntax::owner_and_name(path);
    owner.filter(|owner| owner == "EulerRot").and_then(|_| pullback_geometry::euler_order(&name))
}

/// The `Unit` of a vector or a quaternion.
pub(super) fn unit_of(inner: Small) -> Option<Small> {
    let family = match (inner.family, inner.columns) {
        (SmallFamily::Matrix, 1) => SmallFamily::Direction,
        (SmallFamily::Quaternion, _) => SmallFamily::Versor,
        (SmallFamily::Complex, _) if inner.home == "::nalgebra" => SmallFamily::UnitComplex,
        _ => return None,
    };
    Some(Small { family, ..inner })
}

/// How many floats come before the one that `Deref` gives the name `member`.
pub(super) fn position(shape: Small, member: &str) -> Option<usize> {
    use SmallFamily::{Direction, Matrix, Point, Quaternion, Translation, UnitComplex, Versor};
    let at = match (shape.family, member.as_bytes()) {
        (Quaternion | Versor, [letter]) => b"ijkw".iter().position(|it| it == letter),
        (UnitComplex, _) => ["re", "im"].iter().position(|&it| it == member),
        (Matrix | Point | Direction | Translation, [letter]) if shape.rows == 1 || shape.columns == 1 => {
            b"xyzwab".iter().position(|it| it == letter)
        }
        (Matrix, &[b'm', row @ b'1'..=b'6', column @ b'1'..=b'6']) => {
            Some(usize::from(column - b'1') * shape.rows + usize::from(row - b'1'))
        }
        _ => None,
    };
    at.filter(|&at| at < shape.count())
}

impl Source<'_> {
    /// Whether `path` may name the function or the macro that another crate has under that name.
    pub(crate) fn is_of_crate(&self, krate: &str, path: &syn::Path) -> bool {
        self.sight
            .and_then(|sight| sight.name_in_crate(krate, path))
            .is_some_and(|name| name == last_name(path))
    }
}

impl Reader<'_, '_> {
    /// The type at `path`, if it is a small one whose elements may be floats.
    pub(in crate::lower) fn small(&mut self, path: &syn::Path) -> Option<Ty> {
        let source = self.known.source;
        if !source.options.inlines || source.signature.generics.contains(&path.segments.first()?.ident) {
            return None;
        }
        let small = match glam_type(path, source) {
            Some((Form { family, rows, columns }, kind)) => {
                Small { family, element: self.types.add(kind), rows, columns, home: "::glam" }
            }
            None => self.small_with_arguments(path)?,
        };
        let ty = self.types.add_with(Kind::Owned, Some(Detail::Small(small)));
        self.known.has_small_types = true;
        // A glob is only taken to have brought the name.
        if let Some(spelled) = self.spell(ty).filter(|_| path.segments.len() == 1 && self.bindings.is_empty())
        {
            let runtime = source.runtime;
            self.known.claim(quote!(#runtime::key::<#path>().is(#runtime::key::<#spelled>());));
        }
        Some(ty)
    }

    /// One of nalgebra's or num-complex's.
    fn small_with_arguments(&mut self, path: &syn::Path) -> Option<Small> {
        let name = last_name(path);
        let (family, rows, columns) = named(&name)?;
        let foreign = self.known.source.sight?.foreign_path(path, &["nalgebra", "num_complex"])?;
        let home = match (&*foreign[0], family) {
            _ if foreign.last() != Some(&name) => return None,
            ("nalgebra", _) => "::nalgebra",
            ("num_complex", SmallFamily::Complex) => "::num_complex",
            ("num", SmallFamily::Complex) => "::num::complex",
            _ => return None,
        };
        let mut arguments = match &path.segments.last()?.arguments {
            syn::PathArguments::AngleBracketed(list) => list.args.iter().collect(),
            _ => Vec::new(),
        }
        .into_iter();
        let mut unit = None;
        let element = match (&*name, arguments.next()) {
            ("Unit", Some(syn::GenericArgument::Type(inner))) => {
                let inner = self.written(inner);
                unit.insert(unit_of(self.types.small(inner)?)?).element
            }
            ("Complex32", _) => self.types.add(Kind::F32),
            ("Complex64", _) => Ty::F64,
            (_, Some(syn::GenericArgument::Type(element))) => self.written(element),
            _ => self.types.unknown(),
        };
        let mut size = |named: Option<usize>| {
            named.or_else(|| {
                if let Count::Number(size) = self.count_argument(arguments.next()?)? {
                    Some(size)
                } else {
                    None
                }
            })
        };
        let small = unit
            .or_else(|| Some(Small { family, element, rows: size(rows)?, columns: size(columns)?, home }))?;
        let kind = self.types.kind(element);
        let is_open = *kind == Kind::Unknown && self.known.parameter(self.types, element).is_none();
        let signature = self.known.source.signature;
        let is_field = |name: &str| {
            signature.floats.iter().any(|it| it == name && signature.bounds.has(it, "RealField"))
        };
        let may_be_float = match kind {
            Kind::Float(Some(FloatType::Generic(name))) => is_field(name),
            _ => is_open || [Kind::F32, Kind::F64].contains(kind),
        };
        (may_be_float && (1..=MOST_ELEMENTS).contains(&small.count())).then_some(small)
    }
}
