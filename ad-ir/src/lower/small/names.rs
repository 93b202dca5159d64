//! What nalgebra and num-complex call their small types, and the elements of those.

use crate::ir::{Count, Detail, Kind, Small, SmallFamily, Ty};
use crate::lower::inference::Reader;
use crate::syntax::last_name;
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

/// The `Unit` of a vector or a quaternion.
pub(super) fn unit_of(inner: Small) -> Option<Small> {
    let family = match (inner.family, inner.columns) {
        (SmallFamily::Matrix, 1) => SmallFamily::Direction,
        (SmallFamily::Quaternion, _) => SmallFamily::Versor,
        _ => return None,
    };
    Some(Small { family, ..inner })
}

/// How many elements come before the one that is called `member`.
pub(super) fn position(shape: Small, member: &syn::Member) -> Option<usize> {
    let syn::Member::Named(name) = member else { return None };
    match name.to_string().as_bytes() {
        [letter] if matches!(shape.family, SmallFamily::Quaternion | SmallFamily::Versor) => {
            b"ijkw".iter().position(|it| it == letter)
        }
        [letter] if shape.rows == 1 || shape.columns == 1 => b"xyzwab".iter().position(|it| it == letter),
        &[b'm', row @ b'1'..=b'6', column @ b'1'..=b'6'] => {
            Some(usize::from(column - b'1') * shape.rows + usize::from(row - b'1'))
        }
        _ => None,
    }
}

impl Reader<'_, '_> {
    /// The type at `path`, if it is a small one whose elements may be floats.
    pub(in crate::lower) fn small(&mut self, path: &syn::Path) -> Option<Ty> {
        let source = self.known.source;
        let name = last_name(path);
        let (family, rows, columns) = named(&name).filter(|_| source.options.inlines)?;
        let is_parameter = source.signature.generics.contains(&path.segments[0].ident);
        let foreign =
            source.sight.filter(|_| !is_parameter)?.foreign_path(path, &["nalgebra", "num_complex"])?;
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
        if !(is_open || [Kind::F32, Kind::F64].contains(kind))
            || !(1..=MOST_ELEMENTS).contains(&small.count())
        {
            return None;
        }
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
}
