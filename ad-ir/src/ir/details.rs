//! What is known of a type beyond its kind: a length, generic arguments, or the fields that it is made of.

use super::{Container, Kind, Syntax, Ty, Types};
use pullback_geometry::{Alignment, Form};
use std::rc::Rc;

pub use pullback_geometry::{FIELD_OF_ROTATION, FIELD_OF_UNIT, Family as SmallFamily};

/// The length of an array, or a const generic argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Count {
    Number(usize),
    /// The function's own const parameter with this name.
    Parameter(Rc<str>),
}

#[derive(Clone, Debug)]
pub enum GenericArgument {
    Lifetime,
    Type(Ty),
    Count(Option<Count>),
}

#[derive(Clone, Debug)]
pub enum Detail {
    Length(Count),
    /// One of the crate's structs or enums, with an argument for each of its generic parameters.
    Instance(Vec<GenericArgument>),
    Small(Small),
}

/// One of nalgebra's or glam's types of fixed size, or a complex number, whose operations become arithmetic.
#[derive(Clone, Copy, Debug)]
pub struct Small {
    pub family: SmallFamily,
    pub element: Ty,
    pub rows: usize,
    pub columns: usize,
    /// The path of the module that has it, as the user's crate names that.
    pub home: &'static str,
}

impl Small {
    pub fn form(self) -> Form {
        Form { family: self.family, rows: self.rows, columns: self.columns }
    }

    /// Another type of the same crate, with the same floats. A view is taken for a matrix.
    pub fn with_form(self, Form { family, rows, columns }: Form) -> Self {
        let family = if family == SmallFamily::View { SmallFamily::Matrix } else { family };
        Self { family, rows, columns, ..self }
    }

    pub fn count(self) -> usize {
        self.form().count()
    }

    pub fn is_like(self, other: Self) -> bool {
        (self.family, self.rows, self.columns) == (other.family, other.rows, other.columns)
    }

    /// The only field of a type that wraps another.
    pub fn inner(self) -> Option<(&'static str, Self)> {
        if let [(member, form)] = self.form().fields()[..] {
            Some((member, self.with_form(form)))
        } else {
            None
        }
    }

    /// The path of the struct, unless it is a matrix.
    pub fn path(self, types: &Types) -> Option<syn::Path> {
        let of_glam = |name: &str, alignment| match (types.kind(self.element), alignment) {
            (&Kind::F64, _) => format!("D{name}{}", self.rows),
            (_, Alignment::Aligned) => format!("{name}{}A", self.rows),
            (_, Alignment::Plain) => format!("{name}{}", self.rows),
        };
        let name = match self.family {
            SmallFamily::Point => "Point",
            SmallFamily::Complex => "Complex",
            SmallFamily::Quaternion => "Quaternion",
            SmallFamily::Versor | SmallFamily::Direction | SmallFamily::UnitComplex => "Unit",
            SmallFamily::Rotation => "Rotation",
            SmallFamily::Translation => "Translation",
            SmallFamily::Isometry(_) => "Isometry",
            SmallFamily::Quat if *types.kind(self.element) == Kind::F64 => "DQuat",
            SmallFamily::Quat => "Quat",
            SmallFamily::Vec(alignment) => &of_glam("Vec", alignment),
            SmallFamily::Mat(alignment) => &of_glam("Mat", alignment),
            SmallFamily::Affine(alignment) => &of_glam("Affine", alignment),
            _ => return None,
        };
        syn::parse_str(&format!("{}::{name}", self.home)).ok()
    }

    pub fn members(self) -> Vec<syn::Member> {
        let member = |(name, _)| syn::Ident::new(name, proc_macro2::Span::call_site()).into();
        self.form().fields().into_iter().map(member).collect()
    }

    pub fn matrix(self, rows: usize, columns: usize) -> Self {
        Self { family: SmallFamily::Matrix, rows, columns, ..self }
    }
}

/// A struct that is no more than its fields, so that a variable for each can take its place.
#[derive(Clone, Debug)]
pub struct Layout {
    pub path: Rc<syn::Path>,
    pub syntax: Syntax,
    pub fields: Vec<Field>,
    pub is_copy: bool,
    /// A clone of it is a clone of each field.
    pub has_derived_clone: bool,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub member: syn::Member,
    pub ty: Ty,
    /// What a variable for it has to state, unless it is a number.
    pub annotation: Option<Rc<syn::Type>>,
    /// Generated code cannot name it.
    pub is_private: bool,
}

impl Layout {
    pub fn field(&self, member: &syn::Member) -> Option<&Field> {
        self.fields.iter().find(|field| field.member == *member)
    }
}

impl Types {
    pub fn small(&self, ty: Ty) -> Option<Small> {
        if let Detail::Small(small) = self.detail(ty)? { Some(*small) } else { None }
    }

    /// How many elements an array or a matrix of this type has.
    pub fn length(&self, ty: Ty) -> Option<usize> {
        match self.detail(ty)? {
            Detail::Length(Count::Number(length)) => Some(*length),
            Detail::Small(small) if small.family == SmallFamily::Matrix => Some(small.count()),
            _ => None,
        }
    }

    pub fn generic_arguments(&self, ty: Ty) -> Option<&[GenericArgument]> {
        if let Detail::Instance(arguments) = self.detail(ty)? { Some(arguments) } else { None }
    }

    pub fn add_with(&mut self, kind: Kind, detail: Option<Detail>) -> Ty {
        let ty = self.add(kind);
        self.set_detail(ty, detail);
        ty
    }

    pub fn array_of(&mut self, item: Ty, length: Option<usize>) -> Ty {
        let detail = length.map(|length| Detail::Length(Count::Number(length)));
        self.add_with(Kind::Sequence(Container::Array, item), detail)
    }

    /// Whether it is known to be numbers, or arrays, tuples and `Copy` structs of them.
    pub fn is_plain_data(&self, ty: Ty) -> bool {
        match self.kind(ty) {
            _ if let Some(small) = self.small(ty) => self.is_scalar(small.element),
            Kind::Sequence(Container::Array, item) => self.is_plain_data(*item),
            Kind::Tuple(parts) => !parts.is_empty() && parts.iter().all(|&part| self.is_plain_data(part)),
            Kind::Named(_) => self
                .layout(ty)
                .is_some_and(|it| it.is_copy && it.fields.iter().all(|field| self.is_plain_data(field.ty))),
            _ => self.scalar_name(ty).is_some(),
        }
    }

    /// What two details of one type say together.
    pub(super) fn merged(&mut self, a: Option<Detail>, b: Option<Detail>) -> Option<Detail> {
        match (a, b) {
            (Some(Detail::Instance(mut ours)), Some(Detail::Instance(theirs))) => {
                for pair in ours.iter_mut().zip(theirs) {
                    match pair {
                        (GenericArgument::Type(a), GenericArgument::Type(b)) => self.unify(*a, b),
                        (GenericArgument::Count(a @ None), GenericArgument::Count(b)) => *a = b,
                        _ => {}
                    }
                }
                Some(Detail::Instance(ours))
            }
            (Some(Detail::Small(a)), Some(Detail::Small(b))) => {
                self.unify(a.element, b.element);
                Some(Detail::Small(a))
            }
            (a, b) => a.or(b),
        }
    }
}
