//! What the bounds on a function's type parameters say about them.
//!
//! Each conclusion follows from a bound being there, and never from one being absent. So a generic function
//! can prove for its callee whatever it could prove in the plain call.

use super::numeric::NumericTrait;
use super::{bare, is_floatless, last_name, single_name, type_arguments};
use proc_macro2::Ident;
use syn::{Generics, Type, TypeParamBound, parse_quote};

const OPERATORS: [&str; 6] = ["Add", "Sub", "Mul", "Div", "Rem", "Neg"];

/// Well-known traits that bring no operator and no conversion.
const INERT: &str = "Copy Clone Debug Display Default PartialEq PartialOrd Eq Ord Send Sync Sized \
    Differentiable Fn FnMut FnOnce";

/// `for<lifetimes> subject: path`.
#[derive(Clone)]
pub struct Bound {
    pub lifetimes: Option<syn::BoundLifetimes>,
    pub subject: Type,
    pub path: syn::Path,
    pub provenance: Provenance,
}

/// Whose trait a bound names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Provenance {
    /// It has not been looked up, so its name is believed.
    Unseen,
    /// The standard library's, or that of a numeric crate which has rules.
    WellKnown,
    /// Another crate's, whose supertraits cannot be seen.
    Foreign,
    /// The crate's own. Its supertraits are bounds too.
    Own { differentiates_self: bool },
}

impl Provenance {
    pub fn is_own(self) -> bool {
        matches!(self, Self::Own { .. })
    }
}

/// What a bound such as `A: Mul<B, Output = C>` lets code do.
pub struct OperatorBound {
    /// The name of its trait.
    pub name: String,
    /// `None` for a negation.
    pub right: Option<Type>,
    pub output: Option<Type>,
}

impl Bound {
    fn is_named(&self, test: impl FnOnce(&str) -> bool) -> bool {
        !self.provenance.is_own() && test(&last_name(&self.path))
    }

    fn is_among(&self, names: &str) -> bool {
        self.is_named(|name| names.split_whitespace().any(|known| known == name))
    }

    /// Whether one of these is the last word of its name, as the `Float` of `BaseFloat` or of `FloatType`.
    fn is_a(&self, words: &[&str]) -> bool {
        let converts =
            self.is_named(|name| ["As", "From", "Into", "To"].iter().any(|to| name.starts_with(to)));
        !converts && self.is_named(|name| words.iter().any(|it| name.trim_end_matches("Type").ends_with(it)))
    }

    pub fn arguments(&self) -> Option<&syn::AngleBracketedGenericArguments> {
        match &self.path.segments.last()?.arguments {
            syn::PathArguments::AngleBracketed(list) => Some(list),
            _ => None,
        }
    }

    fn first_argument(&self) -> Option<&Type> {
        type_arguments(self.arguments()?).next()
    }

    /// Whether it says what its associated type `name` is.
    pub fn equates(&self, name: &Ident) -> bool {
        let mut arguments = self.arguments().into_iter().flat_map(|list| &list.args);
        arguments.any(|it| matches!(it, syn::GenericArgument::AssocType(stated) if stated.ident == *name))
    }

    pub fn operator(&self) -> Option<OperatorBound> {
        let is_operator = |name: &str| OPERATORS.contains(&name.strip_suffix("Assign").unwrap_or(name));
        if !self.is_named(is_operator) {
            return None;
        }
        let name = last_name(&self.path);
        let right = (name != "Neg").then(|| self.first_argument().unwrap_or(&self.subject).clone());
        let mut arguments = self.arguments().into_iter().flat_map(|list| &list.args);
        let output = arguments.find_map(|argument| match argument {
            syn::GenericArgument::AssocType(stated) => Some(stated.ty.clone()),
            _ => None,
        });
        Some(OperatorBound { name, right, output })
    }

    /// Whether it is an operator between two values of its subject's type.
    pub fn is_homogeneous(&self) -> bool {
        self.operator().is_some_and(|operator| operator.right.is_none_or(|right| right == self.subject))
    }

    /// The source and the target, if it is `From` or `Into`.
    pub fn conversion(&self) -> Option<(&Type, &Type)> {
        match self.first_argument()? {
            target if self.is_among("Into") => Some((&self.subject, target)),
            source if self.is_among("From") => Some((source, &self.subject)),
            _ => None,
        }
    }

    /// If it is `Sum` or `Product`, the runtime's name for that, and the type of the items.
    pub fn accumulation(&self) -> Option<(&'static str, &Type)> {
        let (_, how) =
            [("Sum", "Summing"), ("Product", "Multiplying")].into_iter().find(|(it, _)| self.is_among(it))?;
        Some((how, self.first_argument().unwrap_or(&self.subject)))
    }

    /// The operators between values of its subject's type that its name promises.
    pub fn implied_operators(&self) -> &'static [&'static str] {
        const ALL: [&str; 8] =
            ["Add", "Sub", "Mul", "Div", "AddAssign", "SubAssign", "MulAssign", "DivAssign"];
        match () {
            () if self.is_among("NumAssign NumAssignRef ComplexField") => &ALL,
            () if self.is_among("NumAssignOps") => &ALL[4..],
            () if self.is_a(&["Num", "NumRef", "NumOps", "LinalgScalar", "ComplexFloat"]) => &ALL[..4],
            () if self.is_among("Zero ConstZero") && self.provenance != Provenance::Foreign => &ALL[..1],
            () if self.is_among("One ConstOne") && self.provenance != Provenance::Foreign => &ALL[2..3],
            () => &[],
        }
    }

    fn numeric_trait(&self) -> Option<NumericTrait> {
        let name = last_name(&self.path);
        match self.provenance {
            Provenance::WellKnown => NumericTrait::named(&name),
            // Many a crate has a `Real` of its own.
            Provenance::Unseen if name != "Real" => NumericTrait::named(&name),
            _ => None,
        }
    }
}

/// The bounds in `generics` that are written on `name`.
pub fn bounds_of<'a>(name: &'a Ident, generics: &'a [&Generics]) -> impl Iterator<Item = &'a TypeParamBound> {
    let inline = (generics.iter().flat_map(|generics| generics.type_params()))
        .filter(move |param| param.ident == *name)
        .flat_map(|param| &param.bounds);
    let predicates = generics.iter().flat_map(|g| &g.where_clause).flat_map(|clause| &clause.predicates);
    let later = predicates.filter_map(move |predicate| match predicate {
        syn::WherePredicate::Type(bounded) if single_name(&bounded.bounded_ty) == Some(name) => {
            Some(&bounded.bounds)
        }
        _ => None,
    });
    inline.chain(later.flatten())
}

/// The bounds of a function and of the `impl` or trait around it.
#[derive(Clone, Default)]
pub struct Bounds(pub Vec<Bound>);

impl Bounds {
    pub fn written(generics: &[&Generics]) -> Self {
        let mut bounds = Self::default();
        for generics in generics {
            for syn::TypeParam { ident, bounds: list, .. } in generics.type_params() {
                bounds.add(None, &parse_quote!(#ident), list);
            }
            for predicate in generics.where_clause.iter().flat_map(|clause| &clause.predicates) {
                if let syn::WherePredicate::Type(bounded) = predicate {
                    bounds.add(bounded.lifetimes.as_ref(), &bounded.bounded_ty, &bounded.bounds);
                }
            }
        }
        bounds
    }

    pub fn add<'a>(
        &mut self,
        lifetimes: Option<&syn::BoundLifetimes>,
        subject: &Type,
        list: impl IntoIterator<Item = &'a TypeParamBound>,
    ) {
        self.0.extend(list.into_iter().filter_map(|bound| match bound {
            TypeParamBound::Trait(bound) if bound.maybe.is_none() => Some(Bound {
                lifetimes: bound.lifetimes.as_ref().or(lifetimes).cloned(),
                subject: bare(subject).clone(),
                path: bound.path.clone(),
                provenance: Provenance::Unseen,
            }),
            _ => None,
        }));
    }

    pub fn on<'a>(&'a self, name: &'a Ident) -> impl Iterator<Item = &'a Bound> {
        self.0.iter().filter(move |bound| single_name(&bound.subject) == Some(name))
    }

    /// Whether the parameter is differentiated at `f32` and `f64` only.
    pub fn is_float(&self, name: &Ident) -> bool {
        name != "Self"
            && self.on(name).any(|bound| {
                bound.is_among("Signed FloatCore")
                    || bound.is_a(&["Float", "Real", "RealField"]) && !bound.is_among("ComplexFloat")
            })
    }

    /// The associated types that are differentiated at `f32` and `f64` only.
    pub fn associated_floats(&self) -> impl Iterator<Item = &Type> {
        let is_float = |bound: &&Bound| {
            matches!(&bound.subject, Type::Path(path) if path.path.segments.len() > 1)
                && bound.provenance == Provenance::WellKnown
                && bound.numeric_trait() == Some(NumericTrait::Float)
        };
        self.0.iter().filter(is_float).map(|bound| &bound.subject)
    }

    /// Whether the parameter seems to be some kind of number.
    pub fn is_arithmetic(&self, name: &Ident) -> bool {
        let computes = |bound: &Bound| {
            bound.is_homogeneous() || bound.implied_operators().len() > 1 || bound.accumulation().is_some()
        };
        self.is_float(name) || self.on(name).any(computes)
    }

    /// Whether the parameter has arithmetic of its own type, and no method that a float lacks, but need be
    /// none.
    pub fn is_bare_number(&self, name: &Ident) -> bool {
        let is_plain = |bound: &Bound| {
            bound.is_homogeneous()
                || bound.is_among(INERT)
                || bound.is_among("Num NumAssign NumOps Zero One From FromPrimitive NumCast Sum Product")
        };
        self.is_arithmetic(name)
            && !self.is_float(name)
            && !self.mixes_operands()
            && self.on(name).all(is_plain)
    }

    /// The traits from which the parameter seems to have methods of floats.
    pub fn numeric_traits<'a>(&'a self, name: &'a Ident) -> impl Iterator<Item = NumericTrait> {
        self.on(name).filter_map(Bound::numeric_trait)
    }

    /// Whether the parameter's method of this name is the one that floats have.
    pub fn has_float_method(&self, name: &Ident, method: &str) -> bool {
        self.numeric_traits(name).any(|known| known.has_method(method))
    }

    /// Whether the parameter's `from` is that of `NumCast`.
    pub fn has_num_cast(&self, name: &Ident) -> bool {
        self.numeric_traits(name).any(NumericTrait::implies_num_cast)
            || self.on(name).any(|bound| bound.is_among("NumCast PrimInt"))
    }

    /// Whether the parameter has a well-known trait of this name.
    pub fn has(&self, name: &Ident, well_known: &str) -> bool {
        self.on(name).any(|bound| bound.is_among(well_known))
    }

    /// Whether the parameter has the operator whose trait has this name.
    pub fn has_operator(&self, name: &Ident, operator: &str) -> bool {
        self.has(name, operator) || self.on(name).any(|bound| bound.implied_operators().contains(&operator))
    }

    /// Whether the parameter may have methods of sequences or of iterators, and not just those of its traits.
    pub fn may_be_sequence(&self, name: &Ident) -> bool {
        self.on(name).any(|bound| bound.is_a(&["Deref", "DerefMut", "Iterator"]))
    }

    /// Whether all that can be done with the parameter is to make something floatless of it.
    pub fn is_only_for_constants(&self, name: &Ident) -> bool {
        let drops =
            |bound: &Bound| bound.is_among("Into") && bound.first_argument().is_some_and(is_floatless);
        self.on(name).any(drops) && self.on(name).all(|bound| drops(bound) || bound.is_among(INERT))
    }

    /// Whether some trait of the parameter's may have derivatives that need it to be `Differentiable`.
    pub fn may_have_rules(&self, name: &Ident) -> bool {
        let is_plain = |bound: &Bound| {
            matches!(bound.provenance, Provenance::WellKnown | Provenance::Own { differentiates_self: false })
        };
        self.on(name).any(|bound| !is_plain(bound) && !bound.is_among(INERT))
    }

    /// Whether one side of an operator tells nothing about the type of the other.
    pub fn mixes_operands(&self) -> bool {
        let is_mixed = |bound: &Bound| {
            let gives_another = |output: Type| output != bound.subject;
            let operator = bound.operator();
            operator.is_some_and(|it| !bound.is_homogeneous() || it.output.is_some_and(gives_another))
        };
        self.0.iter().any(is_mixed)
    }

    /// Whether a type that is not known to be a float may have operators.
    pub fn has_generic_operators(&self) -> bool {
        let is_on_float = |bound: &Bound| single_name(&bound.subject).is_some_and(|name| self.is_float(name));
        self.mixes_operands() || self.0.iter().any(|bound| !bound.is_among(INERT) && !is_on_float(bound))
    }

    /// The conversions that may be given derivatives, each with its source and its target.
    pub fn conversions(&self) -> impl Iterator<Item = (&Bound, &Type, &Type)> {
        self.0.iter().filter_map(|bound| {
            let (source, target) = bound.conversion()?;
            (!is_floatless(source) && !is_floatless(target)).then_some((bound, source, target))
        })
    }
}
