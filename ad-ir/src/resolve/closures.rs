//! The functions that make and keep closures, and those that a function pointer may point to.

use super::index::Attribute;
use super::types::generics_of;
use super::{ItemId, ItemKind, Namespace, Sight};
use crate::hash::HashSet;
use crate::syntax::visitors::visit::Visit;
use crate::syntax::{
    ClosureType, EachExpression, bare, each_stored, holds_closures, is_stored, mentions, plain,
};
use pullback_rules::partials::FloatFn;
use syn::{Expr, FnArg, ReturnType, Type};

/// A struct that is declared inside itself is followed no deeper.
const DEEPEST_FIELD: usize = 4;

/// A parameter of a function that takes a closure.
pub struct ClosureParameter {
    /// Its types are spelled out.
    pub ty: ClosureType,
    /// It is behind a reference, which is unique if this holds.
    pub borrow: Option<bool>,
    pub is_stored: bool,
    /// It is written as a `dyn Fn`.
    pub is_object: bool,
}

/// A function that is named without being called.
pub struct Pointee {
    pub path: syn::ExprPath,
    /// Its derivative is not that of its code.
    pub is_irregular: bool,
}

impl Sight {
    fn whole_function(&self, function: ItemId) -> Option<syn::ItemFn> {
        let item = &self.krate.items[function];
        let text = self.krate.file_of(function).text(item.tokens.clone());
        if let syn::Item::Fn(whole) = self.parse(item.body.and(text.parse().ok())?)? {
            Some(whole)
        } else {
            None
        }
    }

    /// `ty` as a closure's type, if the declaration of `item` writes or bounds it as one.
    fn closure_in(&self, item: ItemId, ty: &Type, bounding: &[ItemId]) -> Option<ClosureType> {
        let declarations: Vec<_> = bounding.iter().filter_map(|&it| self.declaration(it)).collect();
        let generics: Vec<_> = declarations.iter().filter_map(|it| generics_of(it)).collect();
        let mut closure = ClosureType::of(ty, &generics)?;
        for ty in closure.inputs.iter_mut().chain([&mut closure.output]) {
            *ty = self.spell_out_of(item, ty);
        }
        Some(closure)
    }

    /// Something for each parameter, `self` among them.
    pub fn closure_parameters(&self, function: ItemId) -> Vec<Option<ClosureParameter>> {
        let Some(signature) = self.signature(function) else { return Vec::new() };
        let bounding: Vec<_> = [function].into_iter().chain(self.krate.items[function].owner).collect();
        let whole = std::cell::LazyCell::new(|| self.whole_function(function));
        let parameter = |input: &FnArg| {
            let FnArg::Typed(typed) = input else { return None };
            let (referent, borrow) = match bare(&typed.ty) {
                Type::Reference(to) => (&*to.elem, Some(to.mutability.is_some())),
                other => (other, None),
            };
            let ty = self.closure_in(function, referent, &bounding)?;
            // A trait and its impls have to agree, so their methods store nothing.
            let is_stored = !self.krate.is_of_trait(function)
                && matches!((&*typed.pat, &*whole), (syn::Pat::Ident(name), Some(whole))
                    if is_stored(&name.ident, &signature.output, &whole.block));
            Some(ClosureParameter {
                ty,
                borrow,
                is_stored,
                is_object: matches!(bare(referent), Type::TraitObject(_)),
            })
        };
        signature.inputs.iter().map(parameter).collect()
    }

    /// The bound of the type parameter that a field has, from its struct or from one of the `impl`s of that.
    pub fn closure_in_field(&self, ty: ItemId, member: &syn::Member) -> Option<ClosureType> {
        let field = self.declared_field(ty, member, true)?;
        let blocks = self.krate.items.iter().filter(|(_, it)| matches!(it.kind, ItemKind::Impl { .. }));
        let blocks = blocks.map(|(block, _)| block).filter(|&block| self.type_of_impl(block) == Some(ty));
        [ty].into_iter().chain(blocks).find_map(|item| self.closure_in(item, &field, &[item]))
    }

    /// The types of the fields of this name, in all the crate's structs.
    pub fn fields_named(&self, member: &syn::Member) -> Vec<Type> {
        let structs = self.krate.items.iter().filter(|(_, it)| matches!(it.kind, ItemKind::Struct { .. }));
        structs.filter_map(|(ty, _)| self.declared_field(ty, member, false)).collect()
    }

    /// Whether a spelled-out type holds a closure, also in the fields of the crate's types.
    fn holds_closures_within(&self, spelled: &Type, depth: usize) -> bool {
        let in_fields = |ty: ItemId| {
            let fields = self.field_types(ty, false).unwrap_or_default();
            fields.iter().any(|field| self.holds_closures_within(field, depth + 1))
        };
        holds_closures(spelled) || depth < DEEPEST_FIELD && self.types_in(spelled).into_iter().any(in_fields)
    }

    /// Whether the crate has a place in which a closure may wait for a call in another function.
    pub fn keeps_closures(&self) -> bool {
        let keeps = |(id, item): (ItemId, &super::index::Item)| {
            let file = self.krate.file_of(id);
            let header = item.tokens.start..if item.kind == ItemKind::Function {
                item.body.unwrap_or(0)
            } else {
                item.tokens.end
            };
            let is_closure = |&at: &usize| {
                ["Fn", "FnMut", "FnOnce", "fn"].contains(&file.word(at)) && file.word(at + 1) == "("
            };
            let mut closures = header.filter(is_closure);
            match item.kind {
                ItemKind::Struct { .. } | ItemKind::Enum | ItemKind::Alias | ItemKind::Constant => {
                    closures.next().is_some()
                }
                // It is inside another type, as in `Box<dyn Fn(..)>` and `&[fn(..)]`.
                ItemKind::Function => closures.any(|at| {
                    ["<", "["].contains(&file.word(at - 1 - usize::from(file.word(at - 1) == "dyn")))
                }),
                ItemKind::Impl { .. } => closures.any(|at| Some(at) < item.body),
                _ => false,
            }
        };
        self.words().has_closures
            && *self.krate.keeps_closures.get_or_init(|| self.krate.items.iter().any(keeps))
    }

    /// Whether `function` gives or stores a closure that has been made in it, or in a function that it calls.
    pub fn makes_closures(&self, function: ItemId) -> bool {
        let gives = |function: ItemId| {
            let is_changed = self.signature(function).is_some_and(|it| {
                it.receiver().is_some_and(|it| matches!(it.kind, syn::ReceiverKind::Reference(.., Some(_))))
            });
            let changed = is_changed.then(|| self.spell_out_of(function, &syn::parse_quote!(Self)));
            self.result_type(function).into_iter().chain(changed).any(|ty| self.holds_closures_within(&ty, 0))
        };
        let makes = |function: ItemId| {
            let Some(whole) = self.whole_function(function) else { return false };
            let mut makes = false;
            each_stored(&whole.sig.output, &whole.block, &mut |expr| {
                makes |= self.of(function, false).is_callable(expr);
            });
            let sight = self.of(function, false);
            EachExpression(|expr: &Expr| makes |= sight.names_table(expr)).visit_block(&whole.block);
            makes
        };
        self.words().has_closures
            && gives(function)
            && self.krate.run_by(function).any(|it| gives(it) && makes(it))
    }

    /// Whether `item` is a constant that holds functions. A derivative makes it anew, with their derivatives inside.
    pub fn is_table(&self, item: ItemId) -> bool {
        let holds_state = |ty: &Type| {
            let is_static = self.declaration(item).is_some_and(|it| matches!(*it, syn::Item::Static(_)));
            mentions(ty, |name| ["Cell", "Lock", "Mutex"].iter().any(|it| name.to_string().ends_with(it)))
                || is_static && self.words().has_shared_state && !self.types_in(ty).is_empty()
        };
        self.words().has_closures
            && *self.kind(item) == ItemKind::Constant
            && self
                .constant_type(item)
                .is_some_and(|ty| self.holds_closures_within(&ty, 0) && !holds_state(&ty))
    }

    pub fn names_table(&self, expr: &Expr) -> bool {
        matches!(expr, Expr::Path(path) if self.words().has_closures
            && !path.path.segments.last().is_some_and(|it| crate::names::is_variable(&it.ident))
            && matches!(self.meaning(&path.path, Namespace::Values), super::Meaning::Item(it) if self.is_table(it)))
    }

    pub fn makes_closures_itself(&self) -> bool {
        self.makes_closures(self.item)
    }

    /// Whether `expr` is a closure, or the path of one of the crate's functions or of a method of floats.
    pub fn is_callable(&self, expr: &Expr) -> bool {
        match plain(expr) {
            Expr::Closure(_) => true,
            Expr::Path(path) => match self.meaning(&path.path, Namespace::Values) {
                super::Meaning::Item(item) => *self.kind(item) == ItemKind::Function,
                _ => {
                    let names = super::names::names_of(&path.path);
                    is_float_method(&names) || is_sequence_method(&names)
                }
            },
            _ => false,
        }
    }

    /// The functions of this type that plain code may have made a pointer of.
    pub fn pointees(&self, wanted: &ClosureType) -> Vec<Pointee> {
        let mut seen = HashSet::default();
        let mut found = Vec::new();
        for file in self.krate.files.values() {
            for at in file.whole().skip(2).filter(|&at| !["(", ":", "!", "<"].contains(&file.word(at + 1))) {
                let Some(name) = file.name(at).filter(|_| file.word(at - 1) != ".") else { continue };
                let owner = if file.has_separator(at - 2) { file.word(at.saturating_sub(3)) } else { "" };
                let names = [owner.to_owned(), name.to_owned()];
                if is_float_method(&names) && seen.insert(names.clone()) {
                    found.extend(float_method(owner, name, wanted));
                } else if let Some(functions) = self.krate.functions.get(name)
                    && seen.insert([String::new(), name.to_owned()])
                {
                    found.extend(functions.iter().filter_map(|&function| self.pointee(function, wanted)));
                }
            }
        }
        found
    }

    fn pointee(&self, function: ItemId, wanted: &ClosureType) -> Option<Pointee> {
        let signature =
            self.signature(function).filter(|_| !self.is_member(function) && self.exists(function))?;
        let is_alike = signature.generics.params.is_empty()
            && self.parameter_types(function)? == wanted.inputs
            && match &signature.output {
                ReturnType::Type(_, result) => self.spell_out_of(function, result) == wanted.output,
                ReturnType::Default => wanted.output == syn::parse_quote!(()),
            };
        // One without the attribute may have no derivative, and may never be called with one.
        let has_derivative = self.is_annotated(function) || self.is_formula(function);
        let path = self.nameable(function, Namespace::Values).filter(|_| is_alike && has_derivative)?;
        let has_rule = |it: ItemId| {
            let file = self.krate.file_of(it);
            let gives_rule = |attribute: &Attribute| {
                attribute.is_ours()
                    && file.names(attribute.arguments.clone()).any(|it| it == "vjp" || it == "jvp")
            };
            !self.attributes(it, gives_rule).is_empty()
        };
        let is_irregular =
            self.may_call(function, &["stop_gradient"]) || self.krate.run_by(function).any(has_rule);
        Some(Pointee { path: syn::parse_quote!(#path), is_irregular })
    }
}

fn is_sequence_method(names: &[String]) -> bool {
    matches!(names, [owner, name] if (owner == "Vec" || owner == "VecDeque") && crate::library::is_method(name))
}

fn is_float_method(names: &[String]) -> bool {
    matches!(names, [owner, name] if (owner == "f32" || owner == "f64") && FloatFn::method(name).is_some())
}

fn float_method(float: &str, name: &str, wanted: &ClosureType) -> Option<Pointee> {
    let ty: Type = syn::parse_str(float).ok()?;
    let operands = FloatFn::method(name)?.operands();
    let is_alike = operands.len() == wanted.inputs.len()
        && operands.iter().all(|operand| !operand.is_integer)
        && wanted.inputs.iter().chain([&wanted.output]).all(|it| *it == ty);
    let path = syn::parse_str(&format!("{float}::{name}")).ok().filter(|_| is_alike)?;
    Some(Pointee { path, is_irregular: false })
}
