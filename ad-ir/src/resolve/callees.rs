//! Which functions a call may be of, where its spelling alone does not say.

use super::index::{ItemId, ItemKind};
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use crate::syntax::{Passing, last_name};
use crate::syntax::{mentions, single_name};

/// A method of an annotated trait and an inherent one, which have one name and one type.
pub struct Namesakes {
    /// The name of the trait, which is in scope.
    pub of_trait: String,
    pub trait_takes: Passing,
    pub inherent_takes: Passing,
    /// How many parameters the inherent one has beside `self`.
    pub inherent_arity: usize,
}

pub fn receiver_of(signature: &syn::Signature) -> Option<Passing> {
    match signature.receiver()?.kind {
        syn::ReceiverKind::Reference(_, _, Some(_)) => Some(Passing::Unique),
        syn::ReceiverKind::Reference(..) => Some(Passing::Shared),
        syn::ReceiverKind::Typed(..) => None,
        _ => Some(Passing::Owned),
    }
}

impl Sight {
    /// The crate's methods that a call of `name` with so many arguments may be of, on `ty` if that is known.
    pub fn methods_named(&self, name: &str, arity: usize, ty: Option<ItemId>) -> Vec<ItemId> {
        if let Some(method) = ty.and_then(|ty| self.method(ty, name)) {
            return vec![method];
        }
        let fits = |function: &ItemId| {
            let signature = self.signature(*function).filter(|_| self.exists(*function));
            signature.is_some_and(|it| it.receiver().is_some() && it.inputs.len() == arity + 1)
        };
        self.krate.functions.get(name).into_iter().flatten().copied().filter(fits).collect()
    }

    pub fn namesakes(&self, ty: ItemId, name: &str) -> Option<Namesakes> {
        let krate = &*self.krate;
        let inherent = self.associated(ty, name).filter(|&method| krate.is_visible(method, self.scope()))?;
        let is_in_reach = |&owner: &ItemId| {
            let owner_name = &krate.items[owner].name;
            let mut blocks = krate.impls.get(owner_name).into_iter().flatten();
            *self.kind(owner) == ItemKind::Trait
                && self.resolve(std::slice::from_ref(owner_name), Namespace::Types) == Meaning::Item(owner)
                && blocks.any(|&block| self.type_of_impl(block) == Some(ty) && self.exists(block))
        };
        let (declared, owner) = krate.functions.get(name)?.iter().find_map(|&function| {
            let owner = krate.items[function].owner.filter(is_in_reach)?;
            self.is_annotated(function).then_some((function, owner))
        })?;
        let inherent = self.signature(inherent)?;
        Some(Namesakes {
            of_trait: krate.items[owner].name.clone(),
            trait_takes: receiver_of(&self.signature(declared)?)?,
            inherent_takes: receiver_of(&inherent)?,
            inherent_arity: inherent.inputs.len() - 1,
        })
    }

    /// Whether the result of `function` is of a type parameter that none of its arguments decides.
    pub fn gives_what_is_expected(&self, function: ItemId) -> bool {
        let Some(signature) = self.signature(function) else { return false };
        let syn::ReturnType::Type(_, result) = &signature.output else { return false };
        let mut parameters = signature.generics.type_params().map(|parameter| &parameter.ident);
        let is_given = |parameter| mentions(&signature.inputs, |name| name == parameter);
        parameters.any(|parameter| single_name(result) == Some(parameter) && !is_given(parameter))
    }

    /// The number of `impl Trait`s in the parameters of `function`, less the closures.
    pub fn unnamed_types(&self, function: ItemId) -> usize {
        let item = &self.krate.items[function];
        let file = self.krate.file_of(function);
        let header = item.tokens.start..item.body.unwrap_or(item.tokens.end);
        let list =
            file.outermost(header).skip_while(|&at| file.word(at) != "fn").find(|&at| file.word(at) == "(");
        let is_unnamed = |&at: &usize| {
            let bound = file.path(at + 1).0;
            file.word(at) == "impl"
                && !bound.last().is_some_and(|it| ["Fn", "FnMut", "FnOnce"].contains(&&**it))
        };
        list.map_or(0, |list| file.inside(list).filter(is_unnamed).count())
    }

    /// The `Output` of the `Index` that goes with the `IndexMut` that this function is in.
    pub fn index_output(&self) -> Option<syn::Type> {
        let krate = &*self.krate;
        let index_of = |block: ItemId| match &*self.declaration(block)? {
            syn::Item::Impl(block) => Some(block.trait_.as_ref()?.0.segments.last()?.arguments.clone()),
            _ => None,
        };
        let index = index_of(krate.items[self.item].owner?)?;
        let is_its_own =
            |&member: &ItemId| krate.items[member].owner.and_then(index_of).as_ref() == Some(&index);
        let output = self.members(self.self_type()?, "Output").find(is_its_own)?;
        if let syn::Item::Type(alias) = &*self.declaration(output)? {
            Some((*alias.ty).clone())
        } else {
            None
        }
    }

    /// The name that the crate `foreign` has for the function at `path`, if that may be one of its own.
    pub fn name_in_crate(&self, foreign: &str, path: &syn::Path) -> Option<String> {
        let is_its_glob = |&glob: &ItemId| {
            matches!(self.glob_source(glob), Meaning::Foreign(source) if source == [foreign])
                && self.exists(glob)
        };
        match self.meaning(path, Namespace::Values) {
            Meaning::Foreign(names) => match &names[..] {
                [.., owner, name] if owner == foreign => Some(name.clone()),
                _ => None,
            },
            Meaning::Unknown if path.segments.len() == 1 => {
                let krate = &*self.krate;
                let module = krate.module_of(self.scope());
                let scopes =
                    krate.outwards(self.scope()).take_while(|&scope| scope != module).chain([module]);
                scopes.flat_map(|scope| &krate.scopes[scope].globs).any(is_its_glob).then(|| last_name(path))
            }
            _ => None,
        }
    }
}
