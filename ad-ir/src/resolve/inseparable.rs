//! The functions that are *inseparable* from their callers, and the structs that are *bundles*.
//!
//! The call protocol gives each argument and each result a shadow of its own. An iterator has none, and what is
//! written through a `&mut` inside a value belongs in the shadow of its owner. So such values exist only in
//! lowering, and a function that takes or gives one is inlined in every build.

use super::index::{ItemId, ItemKind};
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use super::types::generics_of;
use crate::syntax::words::{Word, rewrite};
use crate::syntax::{
    Abstraction, bare, bounds_of, boxed_item, head, is_among, is_array_name, is_floatless, lent_item,
    mentions, optional_borrow, single_name,
};
use quote::quote;
use syn::{FnArg, ReturnType, Type};

/// A type that is declared inside itself is followed no deeper.
const DEEPEST_FIELD: usize = 4;
/// The modules of `std` whose types are iterators, and the starts of the names of others that are.
const ITERATOR_MODULES: &str = "iter slice";
const ITERATOR_NAMES: [&str; 3] = ["Iter", "IntoIter", "Drain"];

/// What the call protocol can do with the values of a type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Carriage {
    #[default]
    Carried,
    /// It carries some of them, or carries them at a cost.
    Awkward,
    /// It loses their derivatives.
    Uncarried,
    /// The same, and floats can be written through them.
    Lending,
}

/// What ties a function to its callers.
#[derive(Default)]
pub struct Ties {
    pub parameters: Vec<Carriage>,
    pub result: Carriage,
    /// It is of one of `std`'s traits, a macro has made it, or it is generic and calls an inseparable method of a trait.
    pub has_no_rule: bool,
}

impl Ties {
    pub fn is_inseparable(&self) -> bool {
        self.has_no_rule || self.parameters.iter().chain([&self.result]).any(|&it| it > Carriage::Carried)
    }

    pub(super) fn is_carried_at_all(&self) -> bool {
        !self.has_no_rule && self.parameters.iter().chain([&self.result]).all(|&it| it < Carriage::Uncarried)
    }
}

/// Reads the types in the declaration of `item`.
struct Scrutiny<'a> {
    sight: &'a Sight,
    item: ItemId,
    generics: Vec<syn::Generics>,
    depth: usize,
}

impl<'a> Scrutiny<'a> {
    fn new(sight: &'a Sight, item: ItemId, depth: usize) -> Self {
        let declarations = [Some(item), sight.krate.items[item].owner].map(|it| sight.declaration(it?));
        let generics = declarations.iter().flatten().filter_map(|it| generics_of(it)).cloned().collect();
        Self { sight, item, generics, depth }
    }

    fn spelled(&self, written: &Type) -> Type {
        self.sight.spell_out_in(self.item, written, true)
    }

    fn parameter(&self, input: &FnArg) -> Carriage {
        let spelled = match input {
            FnArg::Typed(typed) => self.spelled(&typed.ty),
            FnArg::Receiver(_) if self.sight.is_extension(self.item) => return Carriage::Uncarried,
            FnArg::Receiver(_) => self.spelled(&syn::parse_quote!(Self)),
        };
        match bare(&spelled) {
            // Its callee may move it along.
            Type::Reference(to)
                if to.mutability.is_some() && matches!(bare(&to.elem), Type::Reference(_)) =>
            {
                let least =
                    if self.may_hold_floats(&to.elem) { Carriage::Awkward } else { Carriage::Carried };
                self.of(&to.elem).max(least)
            }
            Type::Reference(to) if self.may_be_object(&to.elem) => Carriage::Awkward,
            Type::Reference(to) => self.of_whole(&to.elem),
            other => self.of_whole(other),
        }
    }

    /// Whether it is a type parameter that an object may stand for. A rule is only for types that have a size.
    fn may_be_object(&self, spelled: &Type) -> bool {
        let generics: Vec<_> = self.generics.iter().collect();
        let bounds: Vec<_> = match bare(spelled) {
            Type::ImplTrait(opaque) => opaque.bounds.iter().collect(),
            other => single_name(other).into_iter().flat_map(|name| bounds_of(name, &generics)).collect(),
        };
        let sight = self.sight.of(self.item, false);
        bounds.iter().any(|it| matches!(it, syn::TypeParamBound::Trait(it) if it.maybe.is_some()))
            && bounds.iter().filter_map(|it| sight.own_trait(it)).any(|it| sight.is_used_as_object(it))
    }

    fn result(&self, output: &ReturnType) -> Carriage {
        let ReturnType::Type(_, written) = output else { return Carriage::Carried };
        let spelled = self.spelled(written);
        // What it is cast down to would have no derivative.
        if mentions(&spelled, |word| word == "Any") && mentions(&spelled, |word| word == "dyn") {
            return Carriage::Uncarried;
        }
        if boxed_item(&spelled).is_some_and(|item| self.of(item) == Carriage::Carried) {
            return self.of(&spelled).min(Carriage::Awkward);
        }
        let is_view = |name: &syn::Ident| {
            let name = name.to_string();
            is_array_name(&name) && name.contains("ViewMut")
        };
        let least = match () {
            () if mentions(&spelled, is_view) => Carriage::Lending,
            () if mentions(&spelled, |word| word == "mut") => Carriage::Awkward,
            () => Carriage::Carried,
        };
        self.of_whole(&spelled).max(least)
    }

    /// A range of floats is followed only by itself. In a struct it is a constant.
    fn of_whole(&self, spelled: &Type) -> Carriage {
        let is_range = matches!(head(spelled), Some((name, bounds))
            if name.starts_with("Range") && bounds.iter().any(|it| self.may_hold_floats(it)));
        if is_range && self.sight.type_of(spelled).is_none() { Carriage::Awkward } else { self.of(spelled) }
    }

    fn of(&self, spelled: &Type) -> Carriage {
        let most = |types: Vec<&Type>| types.into_iter().map(|ty| self.of(ty)).max().unwrap_or_default();
        let generics: Vec<_> = self.generics.iter().collect();
        match bare(spelled) {
            _ if let Some(abstraction) = Abstraction::of(spelled) => self.of_abstraction(abstraction),
            Type::Reference(to) if to.mutability.is_some() && self.may_hold_floats(&to.elem) => {
                Carriage::Lending
            }
            Type::Reference(syn::TypeReference { elem, .. })
            | Type::Slice(syn::TypeSlice { elem, .. })
            | Type::Array(syn::TypeArray { elem, .. }) => self.of(elem),
            Type::Tuple(tuple) => most(tuple.elems.iter().collect()),
            _ if let Some(name) = single_name(spelled)
                && let Some(abstraction) = Abstraction::of_bounds(bounds_of(name, &generics)) =>
            {
                let item = abstraction.item().map(|item| self.spelled(item));
                match abstraction {
                    Abstraction::Lender { .. } => self.of_abstraction(abstraction),
                    _ => self.of_abstraction(Abstraction::Iterator(item.as_ref())),
                }
            }
            Type::Path(path) if let Some((name, arguments)) = head(spelled) => {
                let own =
                    self.sight.type_of(spelled).map(|ty| self.sight.carriage_within(ty, self.depth + 1));
                let has_floats = || arguments.iter().any(|it| self.may_hold_floats(it));
                let itself = match own {
                    Some(own) => own,
                    None if !is_standard_iterator(&path.path) || !has_floats() => Carriage::Carried,
                    None if name.ends_with("Mut") => Carriage::Lending,
                    None => Carriage::Uncarried,
                };
                itself.max(most(arguments))
            }
            _ => Carriage::Carried,
        }
    }

    fn of_abstraction(&self, abstraction: Abstraction) -> Carriage {
        let held = if let Abstraction::Lender { slice, .. } = abstraction {
            Some(slice)
        } else {
            abstraction.item()
        };
        match held {
            Some(held) if !self.may_hold_floats(held) => Carriage::Carried,
            Some(held) if mentions(held, |name| name == "f32" || name == "f64") => {
                self.of(held).max(Carriage::Uncarried)
            }
            held => held.map(|held| self.of(held)).unwrap_or_default().max(Carriage::Awkward),
        }
    }

    fn may_hold_floats(&self, spelled: &Type) -> bool {
        let generics: Vec<_> = self.generics.iter().collect();
        !is_floatless(spelled)
            && !matches!(bare(spelled), Type::TraitObject(_))
            && !self.sight.is_constant(spelled, &generics, &ReturnType::Default)
    }
}

fn is_standard_iterator(path: &syn::Path) -> bool {
    let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    let [.., module, name] = &names[..] else { return false };
    let is_standard = is_among("std core alloc", &names[0]);
    let is_named_so = ITERATOR_NAMES.iter().any(|start| name.starts_with(start));
    is_standard && (is_among(ITERATOR_MODULES, module) || is_named_so)
        || is_among("btree_map hash_map", module) && !name.ends_with("Entry") && !name.ends_with("Map")
}

impl Sight {
    pub fn ties(&self, function: ItemId) -> Ties {
        let has_no_rule = self.is_of_standard_trait(function)
            || self.indexes_plainly(function)
            || self.is_table(function)
            || self.object_around(function).is_some()
            || self.made_plainly(&self.krate.items[function].name).any(|it| it == function)
            || self.lacks_rule_of_trait(function)
            || self.calls_inseparable_bound(function);
        Ties { has_no_rule, ..self.ties_by_signature(function) }
    }

    /// The functions of this name that a macro has made without the attribute, and that a derivative may reach.
    pub fn made_plainly(&self, name: &str) -> impl Iterator<Item = ItemId> {
        self.made(name).filter(|&function| {
            let ty = self.krate.items[function].owner.and_then(|block| self.type_of_impl(block));
            !self.is_annotated(function) && ty.is_none_or(|ty| !self.is_underived(ty))
        })
    }

    /// Whether it is of an `Index` or an `IndexMut` without the attribute, for a type with derivatives.
    pub fn indexes_plainly(&self, function: ItemId) -> bool {
        let item = &self.krate.items[function];
        let of_trait = match &*item.name {
            "index" => "Index",
            "index_mut" => "IndexMut",
            _ => return false,
        };
        let ty =
            item.owner.filter(|_| !self.is_inherent(function)).and_then(|block| self.type_of_impl(block));
        ty.is_some_and(|ty| !self.is_underived(ty) && self.plain_indexing(ty, of_trait).is_some())
    }

    /// Whether some call of `function` cannot be inlined, since it is recursive or an object's.
    fn is_out_of_line(&self, function: ItemId) -> bool {
        let krate = &*self.krate;
        let name = &krate.items[function].name;
        if self.is_member(function) && self.may_be_of_object(name) {
            return true;
        }
        // Names alone say what is called, so the namesakes in other files would close many a false cycle.
        let file = krate.file_of(function);
        let mut met = vec![function];
        let mut at = 0;
        while let Some(&caller) = met.get(at) {
            at += 1;
            for &callee in
                file.names(krate.code_of(caller)).filter_map(|it| krate.functions.get(it)).flatten()
            {
                if callee == function {
                    return true;
                }
                if std::ptr::eq(krate.file_of(callee), file) && !met.contains(&callee) {
                    met.push(callee);
                }
            }
        }
        false
    }

    /// The positions of the parameters that are an `Option<&mut T>` or a `&mut` to an iterator, if its rule has to take
    /// them in another form. See `lower/dynamic/lodging.rs`.
    pub fn lodged_parameters(&self, function: ItemId) -> Vec<usize> {
        let Some(signature) = self.signature(function) else { return Vec::new() };
        let is_lodged = |(_, input): &(usize, &FnArg)| {
            matches!(input, FnArg::Typed(typed) if optional_borrow(&typed.ty).or(lent_item(&typed.ty)).is_some())
                && Scrutiny::new(self, function, 0).parameter(input) >= Carriage::Uncarried
                && self.is_out_of_line(function)
        };
        signature.inputs.iter().enumerate().filter(is_lodged).map(|(at, _)| at).collect()
    }

    pub fn own_lodged_parameters(&self) -> Vec<usize> {
        self.lodged_parameters(self.item)
    }

    pub fn own_ties(&self) -> Ties {
        self.ties(self.item)
    }

    fn ties_by_signature(&self, function: ItemId) -> Ties {
        let Some(signature) = self.signature(function) else { return Ties::default() };
        let scrutiny = Scrutiny::new(self, function, 0);
        let lodged = self.lodged_parameters(function);
        let parameter =
            |(at, input)| if lodged.contains(&at) { Carriage::Carried } else { scrutiny.parameter(input) };
        Ties {
            parameters: signature.inputs.iter().enumerate().map(parameter).collect(),
            result: scrutiny.result(&signature.output),
            has_no_rule: false,
        }
    }

    /// Whether it is generic, and may call a trait's method that can be inlined only once its type is known.
    fn calls_inseparable_bound(&self, function: ItemId) -> bool {
        let krate = &*self.krate;
        let is_in_trait =
            |it: ItemId| krate.items[it].owner.is_some_and(|it| *self.kind(it) == ItemKind::Trait);
        let is_generic = is_in_trait(function)
            || self.unnamed_types(function) > 0
            || Scrutiny::new(self, function, 0).generics.iter().any(|it| it.type_params().next().is_some());
        let is_inseparable = |it: ItemId| {
            it != function
                && is_in_trait(it)
                && (self.lacks_rule_of_trait(it) || !self.ties_by_signature(it).is_carried_at_all())
        };
        is_generic && krate.run_by(function).any(is_inseparable)
    }

    /// That of one of the crate's structs. Unless it is [`Carriage::Carried`], the struct is a bundle.
    pub fn carriage(&self, ty: ItemId) -> Carriage {
        self.carriage_within(ty, 0)
    }

    pub fn own_carriage(&self) -> Carriage {
        self.carriage(self.item)
    }

    fn carriage_within(&self, ty: ItemId, depth: usize) -> Carriage {
        let declaration = self.declaration(ty).filter(|_| depth < DEEPEST_FIELD);
        let Some(syn::Item::Struct(declared)) = declaration.as_deref() else { return Carriage::Carried };
        let is_iterator = self.implements(ty, "Iterator");
        if declared.generics.params.is_empty() && !is_iterator || self.has_destructor(ty) {
            return Carriage::Carried;
        }
        let scrutiny = Scrutiny::new(self, ty, depth);
        let fields = declared.fields.iter().zip(declared.fields.members());
        let fields = fields.filter(|(_, member)| !self.is_skipped(ty, member));
        let of_field = |(field, _): (&syn::Field, _)| {
            let spelled = scrutiny.spelled(&field.ty);
            let is_awkward = is_iterator && scrutiny.may_hold_floats(&spelled);
            match scrutiny.of(&spelled) {
                Carriage::Carried | Carriage::Awkward if is_awkward => Carriage::Awkward,
                // What only holds an iterator of the crate's is data.
                Carriage::Awkward if scrutiny.sight.type_of(&spelled).is_some() => Carriage::Carried,
                carriage => carriage,
            }
        };
        fields.map(of_field).max().unwrap_or_default()
    }

    /// That of a type which is written in this function.
    pub fn carriage_of_written(&self, written: &Type) -> Carriage {
        let scrutiny = Scrutiny::new(self, self.item, 0);
        scrutiny.of(&scrutiny.spelled(written))
    }

    /// The type of a field, with no named lifetime, and with `_` for each generic parameter or with their names.
    pub fn declared_field(&self, ty: ItemId, member: &syn::Member, keeps_parameters: bool) -> Option<Type> {
        let syn::Item::Struct(declared) = &*self.declaration(ty)? else { return None };
        let (field, _) =
            declared.fields.iter().zip(declared.fields.members()).find(|(_, it)| it == member)?;
        let spelled = self.spell_out_in(ty, &field.ty, keeps_parameters);
        let elided = rewrite(quote!(#spelled), &mut |word| {
            Some(matches!(word, Word::Name(_, around) if around.is_lifetime()).then(|| quote!(_)))
        });
        syn::parse2(elided?).ok()
    }

    /// Whether the struct has such a field, and the host cannot see it.
    pub fn hides_field(&self, ty: ItemId, member: &syn::Member) -> bool {
        let declaration = self.declaration(ty);
        let Some(syn::Item::Struct(declared)) = declaration.as_deref() else { return false };
        let mut fields = declared.fields.iter().zip(declared.fields.members());
        fields.any(|(field, it)| it == *member && !self.is_field_visible(ty, field))
    }

    pub fn derives(&self, ty: ItemId, name: &str) -> bool {
        let file = self.krate.file_of(ty);
        let lists = |it: &super::index::Attribute| {
            it.name() == "derive" && file.names(it.arguments.clone()).any(|it| it == name)
        };
        !self.attributes(ty, lists).is_empty()
    }

    /// Whether inseparable functions can be inlined, which they can in an annex too.
    pub fn can_inline_inseparable(&self) -> bool {
        self.can_inline() || self.is_in_annex
    }

    pub fn has_destructors(&self) -> bool {
        !self.impls_named("Drop").is_empty() || self.made("drop").next().is_some()
    }

    /// Whether the host cannot name `item`.
    pub fn is_hidden(&self, item: ItemId) -> bool {
        !self.krate.is_visible(item, self.host)
    }

    /// Whether some code of the crate's cannot see this item's private fields.
    pub fn is_below_the_root(&self) -> bool {
        self.krate.module_of(self.host) != self.krate.root()
    }

    /// The struct or the enum that `path` makes a value of.
    pub fn type_made_by(&self, path: &syn::Path) -> Option<ItemId> {
        let Meaning::Item(item) = self.meaning(path, Namespace::Types) else { return None };
        self.unaliased(item)
    }
}
