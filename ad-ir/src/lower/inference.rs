//! What the types that the user wrote say about values.
//!
//! It reads declarations and names, and adds what they say to a function's [`Types`]. It knows nothing of
//! values, operations or taint. A type that it does not recognise is [`Kind::Unknown`] or [`Kind::Owned`],
//! which is never wrong.

use super::val::Family;
use super::views::Maker;
use crate::Source;
use crate::ir::{
    Container, Count, Detail, FloatType, GenericArgument, Kind, SmallFamily, Ty, TypeName, Types,
};
use crate::resolve::{ItemId, ItemKind, Meaning, Namespace};
use crate::syntax::limits::DEEPEST;
use crate::syntax::{bare, head, is_array_name, last_name, mentions, plain, single_name, type_arguments};
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::{BTreeMap, HashMap};
use syn::{Ident, Type};

/// Constants of `std::f64::consts` that are imported so often that their names are enough.
const FLOAT_CONSTANTS: [&str; 9] =
    ["PI", "TAU", "SQRT_2", "LN_2", "LN_10", "FRAC_PI_2", "FRAC_PI_4", "FRAC_1_PI", "FRAC_1_SQRT_2"];

/// Methods whose result is an array with the receiver's elements, unless a vector has become a number.
const KEEP_ELEMENTS: &str = "t view slice slice_axis index_axis row column diag to_owned into_owned clone \
    clone_owned transpose select_rows select_columns sum_axis insert_axis reversed_axes normalize cross component_mul";

const TENSORS: [&str; 7] = ["Csr", "Csc", "Dcsr", "Coo", "Bsr", "Csf", "SparseVec"];

pub(super) fn family_of(ty: &Type) -> Option<Family> {
    match &*head(ty)?.0 {
        "Option" => Some(Family::Option),
        name => name.ends_with("Result").then_some(Family::Result),
    }
}

pub(super) fn primitive(name: &str) -> Option<Kind> {
    TypeName::primitive(name).map(Kind::from)
}

fn element_among(containers: &[(Ty, Ty)], types: &Types, ty: Ty) -> Option<Ty> {
    let class = types.class(ty);
    containers.iter().find(|(container, _)| types.class(*container) == class).map(|&(_, element)| element)
}

/// A part of a value, which has one type wherever it is named.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Component {
    Field(syn::Member),
    /// What an `Index` gives.
    Element,
}

pub(super) struct Inference<'a> {
    pub source: &'a Source<'a>,
    /// The aliases and constants that the function declares itself.
    aliases: HashMap<String, Type>,
    constants: HashMap<String, Type>,
    components: HashMap<(Ty, Component), Ty>,
    /// The types that are known to be ndarray's or nalgebra's arrays, each with that of its elements.
    arrays: Vec<(Ty, Ty)>,
    /// The makers of the arrays whose sizes vary. Each goes by a name of its own for the elements' type, which
    /// the arrays that are derived from it share.
    makers: HashMap<Ty, Maker>,
    /// How many axes some of ndarray's arrays have.
    ranks: Vec<(Ty, usize)>,
    /// The results of `dot`, which are arrays if they are indexed, and sparse tensors. Each has its elements.
    products: Vec<(Ty, Ty)>,
    tensors: Vec<(Ty, Ty)>,
    /// The types that are written as nalgebra's `DVector` or a view of one.
    columns: Vec<Ty>,
    /// The types that are known to be type parameters other than floats.
    parameters: Vec<(Ty, &'a Ident)>,
    /// The one type that stands for each of the crate's that has no generic parameters.
    concrete: HashMap<String, Ty>,
    /// Statements that compile only if the types and the lengths which have been read are right, by their text.
    claims: BTreeMap<String, TokenStream>,
    pub has_small_types: bool,
}

impl<'a> Inference<'a> {
    pub fn new(source: &'a Source<'a>) -> Self {
        Self {
            source,
            aliases: HashMap::new(),
            constants: HashMap::new(),
            components: HashMap::new(),
            arrays: Vec::new(),
            makers: HashMap::new(),
            ranks: Vec::new(),
            products: Vec::new(),
            tensors: Vec::new(),
            columns: Vec::new(),
            parameters: Vec::new(),
            concrete: HashMap::new(),
            claims: BTreeMap::new(),
            has_small_types: false,
        }
    }

    pub fn claim(&mut self, statement: TokenStream) {
        self.claims.insert(statement.to_string(), statement);
    }

    pub fn take_claims(&mut self) -> Vec<TokenStream> {
        std::mem::take(&mut self.claims).into_values().collect()
    }

    /// Takes note of an item in the function's body.
    pub fn declare(&mut self, item: &syn::Item) {
        let (declared, name, ty) = match item {
            syn::Item::Type(alias) => (&mut self.aliases, &alias.ident, &*alias.ty),
            syn::Item::Const(constant) => (&mut self.constants, &constant.ident, &*constant.ty),
            _ => return,
        };
        declared.entry(name.to_string()).or_insert_with(|| ty.clone());
    }

    /// The type of the elements, if `ty` is known to be an array.
    pub fn array_element(&self, types: &Types, ty: Ty) -> Option<Ty> {
        if let Some(small) = types.small(ty) {
            return (small.family == SmallFamily::Matrix).then_some(small.element);
        }
        element_among(&self.arrays, types, ty)
    }

    /// The same with its maker, if its size varies.
    pub fn dynamic_array(&self, types: &Types, ty: Ty) -> Option<(Maker, Ty)> {
        let element = self.array_element(types, ty)?;
        Some((*self.makers.get(&element)?, element))
    }

    pub fn is_column(&self, types: &Types, ty: Ty) -> bool {
        self.columns.iter().any(|&column| types.class(column) == types.class(ty))
    }

    pub fn has_dynamic_arrays(&self) -> bool {
        !self.makers.is_empty()
    }

    pub fn rank(&self, types: &Types, ty: Ty) -> Option<usize> {
        self.ranks.iter().find(|(array, _)| types.class(*array) == types.class(ty)).map(|&(_, rank)| rank)
    }

    pub fn note_rank(&mut self, array: Ty, rank: Option<usize>) {
        self.ranks.extend(rank.map(|rank| (array, rank)));
    }

    pub fn tensor_element(&self, types: &Types, ty: Ty) -> Option<Ty> {
        element_among(&self.tensors, types, ty)
    }

    /// The type parameter that `ty` is known to be.
    pub fn parameter(&self, types: &Types, ty: Ty) -> Option<&'a Ident> {
        let class = types.class(ty);
        self.parameters.iter().find(|(known, _)| types.class(*known) == class).map(|&(_, name)| name)
    }

    /// Takes note that `ty` is whichever type parameter `like` is.
    pub fn note_alike(&mut self, types: &Types, ty: Ty, like: Ty) {
        self.parameters.extend(self.parameter(types, like).map(|name| (ty, name)));
    }

    /// The type of a field that has been named before.
    pub fn known_field(&self, types: &Types, whole: Ty, member: &syn::Member) -> Option<Ty> {
        self.components.get(&(types.class(whole), Component::Field(member.clone()))).copied()
    }

    /// Adds to `types`, for code in which `Self` is `self_ty`.
    pub fn reader<'r>(&'r mut self, types: &'r mut Types, self_ty: Option<Ty>) -> Reader<'r, 'a> {
        Reader { known: self, types, self_ty, aliases_followed: 0, bindings: Vec::new() }
    }
}

/// Turns written types into [`Ty`]s.
pub(super) struct Reader<'r, 'a> {
    pub(super) known: &'r mut Inference<'a>,
    pub(super) types: &'r mut Types,
    /// What the generic parameters of the struct stand for whose field is being read.
    pub(super) bindings: Vec<(Ident, GenericArgument)>,
    self_ty: Option<Ty>,
    /// An alias may name itself.
    aliases_followed: usize,
}

impl Reader<'_, '_> {
    pub fn written(&mut self, written: &Type) -> Ty {
        let kind = match bare(written) {
            _ if let Some(ty) = self.dynamic(written) => return ty,
            Type::Slice(slice) => Kind::Sequence(Container::Slice, self.written(&slice.elem)),
            Type::Array(array) => {
                let kind = Kind::Sequence(Container::Array, self.written(&array.elem));
                let length = self.count(&array.len).map(Detail::Length);
                return self.types.add_with(kind, length);
            }
            ty if let Some(GenericArgument::Type(ty)) = single_name(ty).and_then(|it| self.bound(it)) => {
                return *ty;
            }
            Type::Path(syn::TypePath { qself: None, path, .. }) if let Some(ty) = self.small(path) => {
                return ty;
            }
            Type::Tuple(tuple) => Kind::Tuple(tuple.elems.iter().map(|ty| self.written(ty)).collect()),
            Type::Reference(to) if to.mutability.is_none() => Kind::Ref(self.written(&to.elem)),
            Type::Path(path)
                if path.path.get_ident().is_none()
                    && let Some(ty) = self.declared(path) =>
            {
                return ty;
            }
            Type::Path(path)
                if let Some(ty) = path.path.segments.last().and_then(|last| self.named_array(last)) =>
            {
                return ty;
            }
            Type::Path(_) if let Some(ty) = self.tensor(written) => return ty,
            Type::Path(path) if path.qself.is_none() => match (path.path.get_ident(), head(written)) {
                (Some(name), _) => return self.named(&name.to_string()),
                (None, Some((name, arguments))) => self.container(&name, &arguments),
                (None, None) => Kind::Unknown,
            },
            _ => Kind::Unknown,
        };
        self.types.add(kind)
    }

    /// A type that the crate declares, or imports under another name.
    fn declared(&mut self, path: &syn::TypePath) -> Option<Ty> {
        let Source { sight, signature, .. } = *self.known.source;
        let first = &path.path.segments.first()?.ident;
        let sight = sight.filter(|_| path.qself.is_none() && !signature.generics.contains(first))?;
        match sight.meaning(&path.path, Namespace::Types) {
            Meaning::Item(_) => {}
            Meaning::Foreign(names) if names.last() != Some(&last_name(&path.path)) => {}
            _ => return None,
        }
        let spelled = sight.spell_out(&Type::Path(path.clone()), &signature.generics);
        Some(match sight.name_of_type(&spelled) {
            Some(name) => {
                // Only its own arguments can have the parameters of a struct in them.
                let is_alias = sight.type_named(&name).map(Meaning::Item)
                    != Some(sight.meaning(&path.path, Namespace::Types));
                let written =
                    if let (Type::Path(spelled), true) = (&spelled, is_alias) { spelled } else { path };
                self.own(name, &written.path.segments.last()?.arguments)
            }
            None if self.aliases_followed < DEEPEST => self.inside_alias(&spelled),
            None => self.types.unknown(),
        })
    }

    /// The crate's type that is spelled out as `name`.
    fn own(&mut self, name: String, arguments: &syn::PathArguments) -> Ty {
        let source = self.known.source;
        let kind = Kind::Named(Some(name.as_str().into()));
        let declared = source.sight.filter(|_| source.options.inlines).zip(source.own_type(&kind));
        let Some(parameters) = declared.and_then(|(sight, item)| sight.generic_parameters(item)) else {
            return self.types.add(kind);
        };
        if parameters.is_empty() {
            let made = || self.types.add_with(kind, Some(Detail::Instance(Vec::new())));
            return *self.known.concrete.entry(name).or_insert_with(made);
        }
        let list =
            if let syn::PathArguments::AngleBracketed(list) = arguments { Some(&list.args) } else { None };
        let mut given =
            list.into_iter().flatten().filter(|it| !matches!(it, syn::GenericArgument::Lifetime(_)));
        let argument = |parameter| match parameter {
            &syn::GenericParam::Lifetime(_) => GenericArgument::Lifetime,
            _ => self.generic_argument(parameter, given.next()),
        };
        let arguments = parameters.iter().map(argument).collect();
        self.types.add_with(kind, Some(Detail::Instance(arguments)))
    }

    /// What is written for a type or const parameter, if anything is.
    pub fn generic_argument(
        &mut self,
        parameter: &syn::GenericParam,
        written: Option<&syn::GenericArgument>,
    ) -> GenericArgument {
        match (parameter, written) {
            (syn::GenericParam::Const(_), _) => {
                GenericArgument::Count(written.and_then(|it| self.count_argument(it)))
            }
            (_, Some(syn::GenericArgument::Type(ty))) => GenericArgument::Type(self.written(ty)),
            _ => GenericArgument::Type(self.types.unknown()),
        }
    }

    fn bound(&self, name: &Ident) -> Option<&GenericArgument> {
        self.bindings.iter().find(|(bound, _)| bound == name).map(|(_, argument)| argument)
    }

    pub(super) fn count_argument(&mut self, written: &syn::GenericArgument) -> Option<Count> {
        match written {
            syn::GenericArgument::Const(count) => self.count(count),
            syn::GenericArgument::Type(Type::Path(path)) => self.count(&syn::parse_quote!(#path)),
            _ => None,
        }
    }

    /// The value of a length, or of another constant that counts.
    pub fn count(&mut self, written: &syn::Expr) -> Option<Count> {
        let Source { sight, signature, options, .. } = *self.known.source;
        let name = if let syn::Expr::Path(path) = plain(written) { path.path.get_ident() } else { None };
        let is_open = |name: &Ident| signature.generics.contains(name) || self.bound(name).is_some();
        match (plain(written), name) {
            (syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Int(it), .. }), _) => {
                it.base10_parse().ok().map(Count::Number)
            }
            (_, Some(name)) if let Some(GenericArgument::Count(count)) = self.bound(name) => count.clone(),
            (_, Some(name)) if is_open(name) => Some(Count::Parameter(name.to_string().into())),
            _ if !options.inlines || mentions(written, is_open) => None,
            _ => {
                let count = Count::Number(sight?.count(written)?);
                self.known.claim(quote!(let _: [(); #count] = [(); #written];));
                Some(count)
            }
        }
    }

    fn inside_alias(&mut self, written: &Type) -> Ty {
        self.aliases_followed += 1;
        let ty = self.written(written);
        self.aliases_followed -= 1;
        ty
    }

    fn container(&mut self, name: &str, arguments: &[&Type]) -> Kind {
        match (name, arguments) {
            ("Vec", [item]) => Kind::Sequence(Container::Vec, self.written(item)),
            ("VecDeque", [item]) => Kind::Sequence(Container::Any, self.written(item)),
            ("Option", [value]) => Kind::Option(self.written(value)),
            ("Result", [value, ..]) => Kind::Result(self.written(value), self.types.unknown()),
            _ => Kind::Owned,
        }
    }

    /// The type that is written as one word.
    pub fn named(&mut self, name: &str) -> Ty {
        let Source { scope, signature, .. } = *self.known.source;
        let alias = self.known.aliases.get(name).or(scope.aliases.get(name)).cloned();
        let kind = match (primitive(name), alias, self.self_ty) {
            (Some(kind), ..) => kind,
            (.., Some(self_ty)) if name == "Self" && self.types.detail(self_ty).is_some() => return self_ty,
            (.., Some(self_ty)) if name == "Self" => self.types.kind(self_ty).clone(),
            _ if signature.floats.iter().any(|float| float == name) => {
                Kind::Float(Some(FloatType::Generic(name.into())))
            }
            _ if let Some(generic) = signature.generics.iter().find(|generic| *generic == name) => {
                let ty = self.types.unknown();
                self.known.parameters.push((ty, generic));
                return ty;
            }
            (_, Some(alias), _) if self.aliases_followed < DEEPEST => return self.inside_alias(&alias),
            _ if scope.declares(name) && !self.known.source.options.inlines => Kind::Named(Some(name.into())),
            _ if let Some(ty) = syn::parse_str(name).ok().and_then(|path| self.declared(&path)) => return ty,
            _ if scope.declares(name) => Kind::Named(Some(name.into())),
            _ => Kind::Owned,
        };
        self.types.add(kind)
    }

    /// The type of a struct or a variant that is made by this path.
    pub fn record(&mut self, path: &syn::Path) -> Ty {
        if let Some(name) = self.known.source.sight.and_then(|sight| sight.name_of_record(path)) {
            let is_own = |&ty: &Ty| self.types.detail(ty).is_some();
            let stated = path.segments.iter().map(|it| &it.arguments).find(|it| !it.is_none());
            let itself = self.self_ty.filter(is_own).filter(|_| path.segments[0].ident == "Self");
            return itself.unwrap_or_else(|| self.own(name, stated.unwrap_or(&syn::PathArguments::None)));
        }
        if let Some(ty) = self.small(path) {
            return ty;
        }
        let name = (path.segments.len() == 1).then(|| last_name(path));
        let ty = match &name {
            Some(name) => self.named(name),
            None => self.types.unknown(),
        };
        // Whatever it is, it is no number.
        self.types.presume(ty, Kind::Named(name.map(Into::into)));
        ty
    }

    /// The type of the constant or the static at `path`.
    pub fn constant(&mut self, path: &syn::Path) -> Ty {
        let source = self.known.source;
        if let Some((item, ItemKind::Constant)) = source.item(path, Namespace::Values)
            && let Some(declared) = source.sight.and_then(|sight| sight.constant_type(item))
        {
            return self.written(&declared);
        }
        let name = &*last_name(path);
        let is_word = path.segments.len() == 1;
        let declared = self.known.constants.get(name).or(self.known.source.scope.constants.get(name));
        let owner = path.segments.iter().find_map(|part| primitive(&part.ident.to_string()));
        let is_count = ["BITS", "RADIX", "DIGITS", "_EXP"].iter().any(|end| name.ends_with(end));
        let kind = match (declared.filter(|_| is_word).cloned(), owner) {
            (Some(declared), _) => return self.written(&declared),
            (None, Some(_)) if is_count => Kind::Int(None),
            (None, Some(kind)) => kind,
            (None, None) if is_word && FLOAT_CONSTANTS.contains(&name) => Kind::Float(None),
            (None, None) => Kind::Unknown,
        };
        self.types.add(kind)
    }

    pub fn component(&mut self, whole: Ty, component: Component) -> Ty {
        if let (Kind::Tuple(parts), Component::Field(syn::Member::Unnamed(at))) =
            (self.types.kind(whole), &component)
            && let Some(&part) = parts.get(at.index as usize)
        {
            return part;
        }
        let key = (self.types.class(whole), component);
        if let Some(&ty) = self.known.components.get(&key) {
            return ty;
        }
        let ty = match &key.1 {
            Component::Field(member) => self.field(whole, member),
            Component::Element => None,
        };
        let ty = ty.unwrap_or_else(|| self.types.unknown());
        self.known.components.insert(key, ty);
        ty
    }

    /// The declared type of a field.
    fn field(&mut self, whole: Ty, member: &syn::Member) -> Option<Ty> {
        let source = self.known.source;
        let declared = match (self.types.small(whole), self.types.kind(whole)) {
            (Some(small), _) => {
                let (_, form) = small.form().fields()[small.members().iter().position(|it| it == member)?];
                let detail = Detail::Small(small.with_form(form));
                let is_float = form.family == SmallFamily::Number;
                return Some(if is_float {
                    small.element
                } else {
                    self.types.add_with(Kind::Owned, Some(detail))
                });
            }
            (_, kind) if let Some(own) = source.own_type(kind) => {
                return self.field_of_own(whole, own, member);
            }
            (_, Kind::Named(Some(name))) => source.scope.field_type(name, member)?,
            _ => return None,
        };
        (!mentions(declared, |name| name == "Self")).then(|| self.written(declared))
    }

    fn field_of_own(&mut self, whole: Ty, own: ItemId, member: &syn::Member) -> Option<Ty> {
        let source = self.known.source;
        let sight = source.sight?;
        let declared = sight.field_type(own, member)?;
        let given = self.types.generic_arguments(whole).unwrap_or_default().to_vec();
        let mut bindings = Vec::new();
        for (at, parameter) in sight.generic_parameters(own)?.iter().enumerate() {
            let (syn::GenericParam::Type(syn::TypeParam { ident, .. })
            | syn::GenericParam::Const(syn::ConstParam { ident, .. })) = parameter
            else {
                continue;
            };
            // The floats in a type without the derive are constants, which only their shadow's type can say.
            let is_hidden = |it: &GenericArgument| {
                matches!(*it, GenericArgument::Type(ty) if source.underived(self.types.kind(ty)).is_some())
                    && !sight.is_underived(own)
            };
            let argument = given.get(at).filter(|it| !is_hidden(it)).cloned();
            bindings
                .push((ident.clone(), argument.unwrap_or_else(|| self.generic_argument(parameter, None))));
        }
        let outer = std::mem::replace(&mut self.bindings, bindings);
        let ty = self.written(&declared);
        self.bindings = outer;
        self.claim_field(whole, member, ty);
        Some(ty)
    }

    /// A new type that is one of ndarray's or nalgebra's arrays.
    pub fn array(&mut self, element: Option<Ty>) -> Ty {
        let ty = self.types.add(Kind::Owned);
        let element = element.unwrap_or_else(|| self.types.unknown());
        self.known.arrays.push((ty, element));
        ty
    }

    pub fn array_by(&mut self, maker: Option<Maker>, element: Option<Ty>) -> Ty {
        let Some(maker) = maker else { return self.array(element) };
        let alias = self.types.unknown();
        self.types.unify(element.unwrap_or(alias), alias);
        self.known.makers.insert(alias, maker);
        self.array(Some(alias))
    }

    /// Takes note that a value of the type `ty` has elements.
    pub fn note_indexed(&mut self, ty: Ty) {
        if self.known.array_element(self.types, ty).is_none() {
            self.known.arrays.extend(element_among(&self.known.products, self.types, ty).map(|it| (ty, it)));
        }
    }

    /// The written type, if it has the name of one of the runtime's sparse tensors.
    fn tensor(&mut self, written: &Type) -> Option<Ty> {
        let (name, arguments) = head(written).filter(|(name, _)| TENSORS.contains(&&**name))?;
        let element = self.written(arguments.first().filter(|_| !self.known.source.scope.declares(&name))?);
        let ty = self.types.add(Kind::Owned);
        self.known.tensors.push((ty, element));
        Some(ty)
    }

    /// The type that this part of a path names, if that is an array.
    pub fn named_array(&mut self, segment: &syn::PathSegment) -> Option<Ty> {
        let name = segment.ident.to_string();
        let source = self.known.source;
        let is_own = || source.item(&segment.ident.clone().into(), Namespace::Types).is_some();
        if !is_array_name(&name) || source.scope.declares(&name) || is_own() {
            return None;
        }
        let element = match &segment.arguments {
            syn::PathArguments::AngleBracketed(list) => type_arguments(list).next(),
            _ => None,
        };
        let element = element.map(|element| self.written(element)).filter(|&ty| self.types.is_scalar(ty));
        let array = self.array_by(Maker::of(&name), element);
        self.known.note_rank(array, Maker::rank_of(&name));
        self.known.columns.extend(name.starts_with("DVector").then_some(array));
        Some(array)
    }

    /// The type of `receiver.name(..)`, where that is an array like the receiver.
    pub fn derived_array(&mut self, receiver: Ty, name: &str) -> Option<Ty> {
        let element = self.known.array_element(self.types, receiver)?;
        if name == "dot" {
            let product = self.types.unknown();
            self.known.products.push((product, element));
            return Some(product);
        }
        let array = KEEP_ELEMENTS.split(' ').any(|known| known == name).then(|| self.array(Some(element)))?;
        if self.known.makers.get(&element) == Some(&Maker::Ndarray) {
            self.known
                .note_rank(array, super::views::rank_after(name, self.known.rank(self.types, receiver)));
        }
        Some(array)
    }
}
