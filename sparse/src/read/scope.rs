//! What the macro can tell of a function's variables, from their written types and their constructors.
//!
//! Generated code states all of it, so a wrong guess is a compile error.

use super::syntax::{SHAPE_QUERIES, constant, name_of, names_in, repetition};
use crate::Types;
use crate::format::Format;
use crate::ir::{Extent, Storage, Ty};
use proc_macro2::{Ident, TokenStream};
use pullback_ir::syntax::mentions;
use pullback_ir::syntax::visitors::visit::{self, Visit};
use pullback_ir::syntax::visitors::visit_mut::VisitMut;
use pullback_ir::syntax::{INTEGERS, bare, last_name, single_name};
use quote::quote;
use std::rc::Rc;
use syn::{GenericArgument, Pat, PathArguments, Type};

#[derive(Clone, Default)]
pub struct Sort {
    pub storage: Option<Storage>,
    pub element: Option<Ty>,
    pub is_reference: bool,
    /// It is a `&mut` to something whose shape or value can change.
    can_reshape: bool,
    /// Its type, if that is written and is no operand's.
    written: Option<Type>,
}

#[derive(Clone)]
pub struct Binding {
    pub name: Ident,
    pub id: usize,
    pub sort: Sort,
    pub is_parameter: bool,
    /// One for each dimension, or for a number that of its value. Empty if they may change.
    pub extents: Vec<Extent>,
}

impl Binding {
    /// Itself, or what it refers to.
    pub fn place(&self, name: &Ident) -> TokenStream {
        if self.sort.is_reference { quote!((*#name)) } else { quote!(#name) }
    }
}

pub struct Scope {
    pub bindings: Vec<Binding>,
    declared: usize,
    /// The function's type parameters, which are taken for floats.
    generics: Vec<Ident>,
    /// The element type of what gives no other hint.
    pub float: Ty,
    /// Variables whose shape or value may change, if they are mutable.
    exposed: Vec<Ident>,
    /// The variables that the function returns, with their part of its result type.
    returned: Vec<(Ident, Type)>,
    /// The names of the functions and modules that the body declares, and its imports.
    pub items: TokenStream,
    pub types: Option<Rc<dyn Types>>,
    /// Whether the function has a `self`, and whether it can change that.
    receiver: Option<bool>,
}

/// How a variable was made, as far as that is plain to see.
pub struct Constructor<'a> {
    pub sort: Sort,
    pub shape: &'a syn::Expr,
    /// What its elements are; `None` for zeros.
    pub item: Option<&'a syn::Expr>,
}

impl Scope {
    pub fn new(sig: &syn::Signature, body: &syn::Block, types: Option<Rc<dyn Types>>) -> Self {
        let mut survey = Survey::default();
        // Returning a variable changes nothing.
        let is_result =
            |it: &&syn::Stmt| matches!(it, syn::Stmt::Expr(tail, None) if name_of(tail).is_some());
        body.stmts.iter().filter(|it| !is_result(it)).for_each(|statement| survey.visit_stmt(statement));
        let generics = sig.generics.type_params().map(|param| param.ident.clone()).collect();
        let Survey { exposed, items } = survey;
        let mut scope = Self {
            bindings: Vec::new(),
            declared: 0,
            generics,
            float: Ty::named("f64"),
            exposed,
            returned: Vec::new(),
            items,
            types,
            receiver: sig.receiver().map(|it| mentions(it, |word| word == "mut")),
        };
        for input in &sig.inputs {
            if let syn::FnArg::Typed(typed) = input {
                scope.declare(&typed.pat, scope.sort_of(&typed.ty), Vec::new(), true);
            }
        }
        let floats = scope.bindings.iter().filter_map(|binding| binding.sort.element.clone());
        scope.float = floats.into_iter().find(Ty::is_float).unwrap_or(scope.float);
        if let (Some(syn::Stmt::Expr(tail, None)), syn::ReturnType::Type(_, ty)) =
            (body.stmts.last(), &sig.output)
        {
            let pairs: Vec<_> = match (tail, bare(ty)) {
                (syn::Expr::Tuple(values), Type::Tuple(types)) => {
                    values.elems.iter().zip(&types.elems).collect()
                }
                pair => vec![pair],
            };
            scope.returned = pairs
                .into_iter()
                .filter_map(|(value, ty)| Some((name_of(value)?.clone(), ty.clone())))
                .collect();
        }
        scope
    }

    pub fn find(&self, name: &Ident) -> Option<&Binding> {
        self.bindings.iter().rev().find(|binding| binding.name == *name)
    }

    pub fn binding_of(&self, expr: &syn::Expr) -> Option<&Binding> {
        self.find(name_of(expr)?)
    }

    /// The type of a variable whose fields may be operands.
    pub fn written_type(&self, name: &Ident) -> Option<Type> {
        if name == "self" {
            return self.receiver.map(|_| syn::parse_quote!(Self));
        }
        self.find(name)?.sort.written.clone()
    }

    pub fn may_change(&self, name: &Ident) -> bool {
        match self.find(name) {
            Some(binding) => !binding.sort.is_reference || binding.sort.can_reshape,
            None => self.receiver != Some(false),
        }
    }

    fn unaliased(&self, ty: &Type) -> Option<Type> {
        // The formats' own names are aliases in the crate that declares them.
        let is_format =
            matches!(bare(ty), Type::Path(it) if Format::ALIASES.contains(&&*last_name(&it.path)));
        self.types.as_ref().filter(|_| !is_format)?.unaliased(ty)
    }

    /// The sort of the type whose function `path` is.
    fn sort_of_owner(&self, path: &syn::Path, rank: Option<usize>) -> Option<Sort> {
        let owners = path.segments.iter().take(path.segments.len() - 1);
        let owner = path.segments.iter().nth_back(1)?;
        Some(match self.unaliased(&syn::parse_quote!(#(#owners)::*)) {
            Some(Type::Path(meant)) => self.sort_named(meant.path.segments.last()?, rank),
            _ => self.sort_named(owner, rank),
        })
    }

    pub fn element(&self, ty: &Type) -> Option<Ty> {
        if let Some(meant) = self.unaliased(ty) {
            return self.element(&meant);
        }
        let name = single_name(ty)?;
        let is_known = ["f32", "f64", "bool"].iter().chain(&INTEGERS).any(|known| name == known);
        (is_known || self.generics.contains(name)).then(|| Ty(name.clone()))
    }

    pub fn sort_of(&self, ty: &Type) -> Sort {
        if let Some(meant) = self.unaliased(ty) {
            return self.sort_of(&meant);
        }
        let slice = |element| Sort {
            storage: Some(Storage::Slice),
            element: self.element(element),
            ..Sort::default()
        };
        match bare(ty) {
            Type::Reference(reference) => {
                let can_reshape =
                    reference.mutability.is_some() && !matches!(bare(&reference.elem), Type::Slice(_));
                Sort { is_reference: true, can_reshape, ..self.sort_of(&reference.elem) }
            }
            Type::Slice(items) => slice(&items.elem),
            Type::Array(items) => slice(&items.elem),
            Type::Path(path) => match (self.element(ty), path.path.segments.last()) {
                (None, Some(last)) => {
                    let mut sort = self.sort_named(last, None);
                    if let Some(Storage::Array(_, written)) = &mut sort.storage {
                        let mut ty = bare(ty).clone();
                        Anonymous.visit_type_mut(&mut ty);
                        *written = sort.element.is_some().then(|| Box::new(ty));
                    }
                    sort.written = sort.storage.is_none().then(|| ty.clone());
                    sort
                }
                (element, _) => Sort { storage: Some(Storage::Scalar), element, ..Sort::default() },
            },
            _ => Sort::default(),
        }
    }

    /// The sort of a type with this last segment. `rank` serves where that does not give one.
    fn sort_named(&self, segment: &syn::PathSegment, rank: Option<usize>) -> Sort {
        let arguments: Vec<_> = match &segment.arguments {
            PathArguments::AngleBracketed(list) => {
                list.args.iter().filter(|it| !matches!(it, GenericArgument::Lifetime(_))).cloned().collect()
            }
            _ => Vec::new(),
        };
        let element =
            if let Some(GenericArgument::Type(ty)) = arguments.first() { self.element(ty) } else { None };
        let name = segment.ident.to_string();
        let rest = arguments.get(1..).unwrap_or_default();
        let digits = |text: &str| text.trim_start_matches(char::is_alphabetic).parse().ok();
        let rank = digits(&name).or_else(|| digits(&quote!(#(#rest)*).to_string())).or(rank);
        let arrays = ["Array", "ArrayView", "ArrayViewMut", "ArrayRef"];
        let storage = match name.trim_end_matches(char::is_numeric) {
            "Vec" => Some(Storage::Slice),
            stem if arrays.contains(&stem) => {
                rank.filter(|&rank| rank > 0).map(|rank| Storage::Array(rank, None))
            }
            _ => Format::named(&name, rest, rank).map(Storage::Sparse),
        };
        Sort { element: element.filter(|_| storage.is_some()), storage, ..Sort::default() }
    }

    /// Reads `Csr::zeros(..)`, `Array2::zeros(..)` or `Array2::from_elem(..)`.
    pub fn constructor<'a>(&self, expr: &'a syn::Expr) -> Option<Constructor<'a>> {
        let syn::Expr::Call(call) = expr else { return None };
        let syn::Expr::Path(function) = &*call.func else { return None };
        let owner = function.path.segments.iter().nth_back(1)?;
        let shape = call.args.first()?;
        let item = match (&*last_name(&function.path), call.args.len()) {
            ("zeros", 1) => None,
            ("from_elem", 2) => call.args.last(),
            _ => return None,
        };
        let rank = lengths_of(shape)
            .map(|lengths| lengths.len())
            .or_else(|| self.whole_shape(shape)?.sort.storage.as_ref().map(Storage::rank));
        let sort = self.sort_of_owner(&function.path, rank)?;
        let is_known = sort.storage.is_some() || Format::ALIASES.iter().any(|alias| owner.ident == alias);
        is_known.then_some(Constructor { sort, shape, item })
    }

    /// Declares the variables of a `let`. If it makes a tensor of one constant, returns its id and that.
    pub fn bind(&mut self, local: &syn::Local) -> Option<(usize, Option<syn::Expr>)> {
        let (pattern, written) = match &local.pat {
            Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
            pattern => (pattern, None),
        };
        let value = local.init.as_ref().map(|init| &*init.expr);
        if let (Pat::Tuple(parts), Some(syn::Expr::Tuple(values)), None) = (pattern, value, written)
            && parts.elems.len() == values.elems.len()
        {
            let described: Vec<_> = values.elems.iter().map(|value| self.describe(value)).collect();
            for (part, (sort, extents)) in parts.elems.iter().zip(described) {
                let sort = self.as_returned(part, sort);
                self.declare(part, sort, extents, false);
            }
            return None;
        }
        if let Some(parts) = parts_of(pattern) {
            let extents = value.map_or_else(Vec::new, |value| self.shape_extents(value));
            let is_shape =
                extents.len() == parts.len() && !parts.iter().any(|part| matches!(part, Pat::Rest(_)));
            for (at, part) in parts.into_iter().enumerate() {
                let extent = extents.get(at).cloned().flatten().filter(|_| is_shape);
                let sort = extent.as_ref().map_or_else(Sort::default, |_| length_sort());
                self.declare(part, sort, vec![extent], false);
            }
            return None;
        }
        let repeated = value.and_then(repetition);
        let constructor = match &repeated {
            Some([item, shape]) => {
                let element = constant(item).and_then(|(_, ty)| ty);
                Some(Constructor {
                    sort: Sort { storage: Some(Storage::Slice), element, ..Sort::default() },
                    shape,
                    item: Some(item),
                })
            }
            None => value.and_then(|value| self.constructor(value)),
        };
        let (mut sort, extents) = match (&constructor, value) {
            (Some(made), _) => (made.sort.clone(), self.shape_extents(made.shape)),
            (None, Some(value)) => self.describe(value),
            (None, None) => (Sort::default(), Vec::new()),
        };
        if let Some(written) = written.map(|ty| self.sort_of(ty)) {
            sort = Sort {
                storage: written.storage.or(sort.storage),
                element: written.element.or(sort.element),
                ..written
            };
        }
        self.declare(pattern, self.as_returned(pattern, sort), extents, false);
        let made = constructor.filter(|_| matches!(pattern, Pat::Ident(_)))?;
        Some((self.declared, made.item.cloned()))
    }

    /// `sort`, with what the function's result type adds to it if the variable is returned.
    fn as_returned(&self, pattern: &Pat, mut sort: Sort) -> Sort {
        if let (Pat::Ident(plain), false) = (pattern, sort.is_reference)
            && let Some((_, ty)) = self.returned.iter().find(|(name, _)| *name == plain.ident)
            && let result = self.sort_of(ty)
        {
            sort.storage = sort.storage.or(result.storage);
            sort.element = sort.element.or(result.element);
        }
        sort
    }

    /// The sort of what a conversion or a view of `source` gives.
    fn converted(&self, source: &Sort, method: &str) -> Option<Sort> {
        let storage = match (source.storage.as_ref()?, method) {
            (sparse @ Storage::Sparse(_), "transpose") => sparse.clone(),
            (Storage::Sparse(format), "to_dense") => Storage::Array(format.rank(), None),
            (Storage::Sparse(format), _) => {
                let is_named = |alias: &&str| method.strip_prefix("to_") == Some(&alias.to_lowercase());
                Storage::Sparse(Format::named(
                    Format::ALIASES.into_iter().find(is_named)?,
                    &[],
                    Some(format.rank()),
                )?)
            }
            (&Storage::Array(rank, _), "t" | "view" | "view_mut") => Storage::Array(rank, None),
            _ => return None,
        };
        Some(Sort { storage: Some(storage), element: source.element.clone(), ..Sort::default() })
    }

    fn describe(&self, value: &syn::Expr) -> (Sort, Vec<Option<Extent>>) {
        let scalar =
            |element| (Sort { storage: Some(Storage::Scalar), element, ..Sort::default() }, Vec::new());
        let like = |expr, is_reference| {
            let binding = self.binding_of(expr)?;
            Some((
                Sort { is_reference, ..binding.sort.clone() },
                binding.extents.iter().cloned().map(Some).collect(),
            ))
        };
        let found = match value {
            _ if self.length_query(value).is_some() => Some((length_sort(), vec![self.extent(value)])),
            syn::Expr::Cast(cast) => Some(scalar(self.element(&cast.ty))),
            syn::Expr::Reference(reference) => like(&reference.expr, true).map(|(sort, extents)| {
                (Sort { can_reshape: reference.mutability.is_some(), ..sort }, extents)
            }),
            syn::Expr::Path(_) if let Some(binding) = self.binding_of(value) => {
                like(value, binding.sort.is_reference)
            }
            syn::Expr::MethodCall(call) if call.method == "clone" => like(&call.receiver, false),
            syn::Expr::MethodCall(call) if call.method == "to_vec" || call.method == "to_owned" => {
                like(&call.receiver, false).map(|(mut sort, extents)| {
                    if let Some(Storage::Array(rank, _)) = sort.storage {
                        sort.storage = Some(if call.method == "to_vec" {
                            Storage::Slice
                        } else {
                            Storage::Array(rank, None)
                        });
                    }
                    (sort, extents)
                })
            }
            syn::Expr::Try(syn::ExprTry { expr, .. }) => Some(self.describe(expr)),
            syn::Expr::MethodCall(call) if call.method == "unwrap" || call.method == "expect" => {
                Some(self.describe(&call.receiver))
            }
            syn::Expr::MethodCall(call) => self
                .converted(&self.describe(&call.receiver).0, &call.method.to_string())
                .map(|sort| (sort, Vec::new())),
            // Any function of a tensor type, such as `Csr::from_entries`, is taken to make one.
            syn::Expr::Call(call)
                if let syn::Expr::Path(function) = &*call.func
                    && let Some(sort @ Sort { storage: Some(_), .. }) =
                        self.sort_of_owner(&function.path, None) =>
            {
                Some((sort, Vec::new()))
            }
            _ => constant(value).map(|(_, ty)| scalar(ty)),
        };
        found.unwrap_or_default()
    }

    /// Declares every variable in `pattern`. Only a plain one gets the sort and the extents.
    pub fn declare(&mut self, pattern: &Pat, sort: Sort, known: Vec<Option<Extent>>, is_parameter: bool) {
        let is_plain = matches!(pattern, Pat::Ident(plain) if plain.by_ref.is_none());
        for name in names_in(pattern) {
            self.declared += 1;
            let id = self.declared;
            let sort = if is_plain { sort.clone() } else { Sort::default() };
            let rank = sort.storage.as_ref().map_or(0, Storage::rank);
            let extent = |at: usize| {
                let known = known.get(at).cloned().flatten().filter(|_| is_plain);
                known.unwrap_or(Extent::Binding(id, (rank > 0).then_some(at)))
            };
            let is_mutable =
                sort.can_reshape || !matches!(pattern, Pat::Ident(plain) if plain.mutability.is_none());
            let extents = if is_mutable && self.exposed.contains(&name) {
                Vec::new()
            } else {
                (0..rank.max(1)).map(extent).collect()
            };
            self.bindings.push(Binding { name, id, sort, is_parameter, extents });
        }
    }

    /// The tensor whose whole shape `expr` asks for.
    fn whole_shape(&self, expr: &syn::Expr) -> Option<&Binding> {
        let syn::Expr::MethodCall(call) = expr else { return None };
        self.binding_of(&call.receiver)
            .filter(|_| ["shape", "dim", "raw_dim"].iter().any(|name| call.method == name))
    }

    /// The tensor and the dimension whose length `expr` asks for.
    pub fn length_query(&self, expr: &syn::Expr) -> Option<(&Binding, usize)> {
        let (binding, dimension) = match expr {
            syn::Expr::Index(index) => (self.whole_shape(&index.expr)?, constant(&index.index)?.0 as usize),
            syn::Expr::Field(syn::ExprField { base, member: syn::Member::Unnamed(at), .. }) => {
                (self.whole_shape(base)?, at.index as usize)
            }
            syn::Expr::MethodCall(call) => {
                let binding = self.binding_of(&call.receiver)?;
                match (&*call.method.to_string(), binding.sort.storage.as_ref()?.rank()) {
                    ("len", 1) | ("nrows", 2) => (binding, 0),
                    ("ncols", 2) => (binding, 1),
                    _ => return None,
                }
            }
            _ => return None,
        };
        (dimension < binding.sort.storage.as_ref()?.rank()).then_some((binding, dimension))
    }

    pub fn extent(&self, length: &syn::Expr) -> Option<Extent> {
        let number =
            || self.binding_of(length).filter(|it| it.sort.storage.as_ref().is_none_or(|it| it.rank() == 0));
        let (binding, dimension) = self.length_query(length).or_else(|| Some((number()?, 0)))?;
        binding.extents.get(dimension).cloned()
    }

    fn shape_extents(&self, shape: &syn::Expr) -> Vec<Option<Extent>> {
        match (lengths_of(shape), self.whole_shape(shape)) {
            (Some(lengths), _) => lengths.into_iter().map(|length| self.extent(length)).collect(),
            (None, Some(tensor)) => tensor.extents.iter().cloned().map(Some).collect(),
            (None, None) => vec![self.extent(shape)],
        }
    }
}

fn length_sort() -> Sort {
    Sort { storage: Some(Storage::Scalar), element: Some(Ty::named("usize")), ..Sort::default() }
}

fn lengths_of(shape: &syn::Expr) -> Option<Vec<&syn::Expr>> {
    match shape {
        syn::Expr::Array(syn::ExprArray { elems, .. }) | syn::Expr::Tuple(syn::ExprTuple { elems, .. }) => {
            Some(elems.iter().collect())
        }
        _ => None,
    }
}

fn parts_of(pattern: &Pat) -> Option<Vec<&Pat>> {
    match pattern {
        Pat::Slice(syn::PatSlice { elems, .. }) | Pat::Tuple(syn::PatTuple { elems, .. }) => {
            Some(elems.iter().collect())
        }
        _ => None,
    }
}

#[derive(Default)]
struct Survey {
    /// The variables that are used in some way other than to be indexed or measured.
    exposed: Vec<Ident>,
    items: TokenStream,
}

impl Visit<'_> for Survey {
    fn visit_expr(&mut self, expr: &syn::Expr) {
        let is_harmless = |method: &Ident| method == "get" || SHAPE_QUERIES.iter().any(|name| method == name);
        match expr {
            syn::Expr::Index(index) if name_of(&index.expr).is_some() => self.visit_expr(&index.index),
            syn::Expr::MethodCall(call) if name_of(&call.receiver).is_some() && is_harmless(&call.method) => {
                call.args.iter().for_each(|argument| self.visit_expr(argument));
            }
            syn::Expr::Reference(reference)
                if reference.mutability.is_none() && name_of(&reference.expr).is_some() => {}
            syn::Expr::Path(path) => self.exposed.extend(path.path.get_ident().cloned()),
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let tokens = &call.tokens;
        match (syn::parse2(quote!([#tokens])), syn::parse2(quote!({ #tokens }))) {
            (Ok(list), _) | (_, Ok(list)) => self.visit_expr(&list),
            _ => self
                .exposed
                .extend(tokens.clone().into_iter().filter_map(|tree| syn::parse2(tree.into()).ok())),
        }
    }

    fn visit_item(&mut self, item: &syn::Item) {
        self.items.extend(match item {
            syn::Item::Fn(syn::ItemFn { sig: syn::Signature { ident, .. }, .. })
            | syn::Item::Mod(syn::ItemMod { ident, .. }) => quote!(#ident),
            syn::Item::Use(_) => quote!(#item),
            _ => TokenStream::new(),
        });
    }
}

struct Anonymous;

impl VisitMut for Anonymous {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        *lifetime = syn::Lifetime::new("'_", lifetime.span());
    }
}
