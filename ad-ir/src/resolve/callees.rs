//! Which functions a call may be of, where its spelling alone does not say.

use super::index::{ItemId, ItemKind};
use super::names::{Meaning, Namespace};
use super::sight::Sight;
use super::{Carriage, parameter_names};
use crate::syntax::words::{Word, rewrite};
use crate::syntax::{Passing, is_among, last_name, mentions, single_name};
use proc_macro2::Ident;
use quote::{ToTokens, quote};

/// A method of an annotated trait and an inherent one, which have one name and one type.
pub struct Namesakes {
    /// The name of the trait, which is in scope.
    pub of_trait: String,
    pub trait_takes: Passing,
    pub inherent_takes: Passing,
    /// How many parameters the inherent one has beside `self`.
    pub inherent_arity: usize,
}

/// The types of a member of a generic `impl`, spelled out with the names of that `impl`'s parameters.
pub struct GenericMember {
    pub generics: syn::Generics,
    pub self_ty: syn::Type,
    pub result: syn::Type,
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

    pub fn generic_member(&self, function: ItemId) -> Option<GenericMember> {
        let block = self.krate.items[function].owner?;
        let syn::Item::Impl(header) = &*self.declaration(block)? else { return None };
        let signature = self.signature(function).filter(|_| !header.generics.params.is_empty())?;
        let syn::ReturnType::Type(_, result) = &signature.output else { return None };
        let is_own = |name: &Ident| parameter_names(&signature.generics).any(|it| it == name);
        let result = rewrite(result.to_token_stream(), &mut |word| match word {
            Word::Name(name, around) if name == "Self" || is_own(name) => {
                let ty = if name == "Self" { header.self_ty.to_token_stream() } else { quote!(_) };
                around.next_in_path().is_none().then_some(Some(ty))
            }
            _ => Some(None),
        })?;
        Some(GenericMember {
            generics: header.generics.clone(),
            self_ty: self.spell_out_in(block, &header.self_ty, true),
            result: self.spell_out_in(block, &syn::parse2(result).ok()?, true),
        })
    }

    /// Whether it is an inherent method that takes `&mut self`, and can only return that.
    pub fn gives_self_back(&self, function: ItemId) -> bool {
        let krate = &*self.krate;
        let file = krate.file_of(function);
        let end = krate.items[function].tokens.end;
        let result = krate.header_of(function).1;
        let is_own = |name: &str| name == "Self" || krate.owner_name(function) == Some(name);
        let has_rule = |it: &super::index::Attribute| {
            it.is_ours() && file.names(it.arguments.clone()).any(|it| is_among("vjp jvp checkpoint", it))
        };
        self.is_inherent(function)
            && file.word(end - 2) == "self"
            && [";", "{", "}"].contains(&file.word(end - 3))
            && matches!(file.names(result).take(2).collect::<Vec<_>>()[..], ["mut", name] if is_own(name))
            && !krate.mentions(function, &["return"])
            && file.macros(krate.code_of(function)).all(|(name, _)| super::splitter::is_standard_macro(name))
            && krate.enclosing(function).all(|it| self.attributes(it, has_rule).is_empty())
            && self.signature(function).is_some_and(|it| receiver_of(&it) == Some(Passing::Unique))
            && self.ties(function).parameters.iter().all(|&it| it == Carriage::Carried)
    }

    /// The same for this function, unless the user asks for its entry points.
    pub fn gives_own_self_back(&self) -> bool {
        self.gives_self_back(self.item) && self.reach() < super::Reach::Asked
    }

    /// Whether the result of `function` is of a type parameter that none of its arguments decides.
    pub fn gives_what_is_expected(&self, function: ItemId) -> bool {
        let Some(signature) = self.signature(function) else { return false };
        let syn::ReturnType::Type(_, result) = &signature.output else { return false };
        let mut parameters = signature.generics.type_params().map(|parameter| &parameter.ident);
        let is_given = |parameter| mentions(&signature.inputs, |name| name == parameter);
        parameters.any(|parameter| single_name(result) == Some(parameter) && !is_given(parameter))
    }

    /// Whether this function has generic parameters, which only a turbofish can decide.
    pub fn needs_turbofish(&self) -> bool {
        self.signature(self.item).is_some_and(|it| {
            let is_given = |parameter| {
                mentions(&it.inputs, |name| name == parameter)
                    || mentions(&it.output, |name| name == parameter)
            };
            let mut names = parameter_names(&it.generics).peekable();
            names.peek().is_some() && !names.any(is_given)
        })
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
        match self.meaning(path, Namespace::Values) {
            Meaning::Foreign(names) => match &names[..] {
                [.., owner, name] if owner == foreign => Some(name.clone()),
                _ => None,
            },
            Meaning::Unknown if path.segments.len() == 1 => {
                self.sees_glob_of(foreign).then(|| last_name(path))
            }
            _ => None,
        }
    }

    /// Whether all of the crate `foreign` is imported here, perhaps by way of the crate's own modules.
    fn sees_glob_of(&self, foreign: &str) -> bool {
        let mut scopes: Vec<_> = self.scopes().collect();
        let mut at = 0;
        while let Some(&scope) = scopes.get(at) {
            at += 1;
            let is_seen = |&&glob: &&ItemId| self.exists(glob) && self.krate.is_visible(glob, self.scope());
            for &glob in self.krate.scopes[scope].globs.iter().filter(is_seen) {
                match self.glob_source(glob) {
                    Meaning::Foreign(source) if source == [foreign] => return true,
                    source => scopes.extend(self.module(&source).filter(|module| !scopes.contains(module))),
                }
            }
        }
        false
    }
}
