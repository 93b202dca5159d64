//! Finds a function's generic arguments from the types of a call, and checks that they leave its meaning alone.

use super::floats;
use super::instance::{Generic, Instance, Replacement};
use crate::ir::{Container, Detail, FloatType, GenericArgument, Kind, Ty};
use crate::lower::Lowerer;
use crate::lower::method::is_arithmetic;
use crate::lower::val::Val;
use crate::resolve::parameter_names;
use crate::syntax::ids::BodyId;
use crate::syntax::{Abstraction, bare, bounds_of, mentions, single_name, type_arguments};
use proc_macro2::{Ident, Span, TokenStream};
use std::rc::Rc;
use syn::{Type, parse_quote};

type Bindings = Vec<(Ident, GenericArgument)>;

/// What a call says of its types beside its arguments.
#[derive(Clone, Copy, Default)]
pub(super) struct Hints<'a> {
    pub owner: Option<Ty>,
    pub turbofish: Option<&'a syn::AngleBracketedGenericArguments>,
    pub result: Option<&'a Type>,
}

impl Lowerer<'_> {
    /// The instance of `generic` that a call with `args` runs, if all its generic arguments are known.
    pub(super) fn instance(&mut self, generic: &Generic, args: &[Val], hints: Hints) -> Option<Rc<Instance>> {
        let is_needed = self.needs_inlining(generic.function, args);
        // Code for any iterator would call a method that one of the crate's has of its own.
        let has_rivals = || {
            self.joining().is_none_or(|sight| {
                generic.members.iter().any(|name| {
                    crate::library::is_for_iterators(name) && sight.inherent_rival("Iterator", name).is_some()
                })
            })
        };
        let may_blur = is_needed && (generic.blurs.is_empty() || !has_rivals());
        if generic.is_abstract && !may_blur {
            return None;
        }
        let blurs = generic.blurs.iter().filter(|_| may_blur);
        let is_used = |name: &Ident| generic.is_abstract || generic.open.contains(name);
        let mut chosen: Vec<_> = blurs.clone().filter(|it| it.is_certain && is_used(&it.name)).collect();
        let open: Vec<_> =
            generic.open.iter().filter(|&name| chosen.iter().all(|it| it.name != *name)).collect();
        let bindings = if open.is_empty() { Vec::new() } else { self.bindings(generic, args, hints) };
        let mut replacements = Vec::new();
        for name in open {
            let known = bindings.iter().filter(|(it, _)| it == name);
            let mut spelled = known.filter_map(|(_, it)| Some((it, self.spelled_argument(it)?)));
            let found = spelled.next().map(|(argument, tokens)| (argument.clone(), tokens));
            let blur = blurs.clone().find(|it| it.name == *name);
            let presumed = || self.presumed_float(name, generic).filter(|_| is_needed && blur.is_none());
            let Some((argument, tokens)) = found.or_else(presumed) else {
                chosen.push(blur?);
                continue;
            };
            let numeric_crate = match argument {
                GenericArgument::Type(ty) => self.stands_for(ty, name, generic)?,
                _ => None,
            };
            replacements.push(Replacement { name: name.clone(), tokens, numeric_crate });
        }
        let key = replacements.iter().map(|it| format!("{}={};", it.name, it.tokens)).collect();
        let instances = &mut self.demoted.inliner.instances;
        let id = BodyId::of_instance(instances.len());
        let make = || generic.instantiate(id, &replacements, &chosen).map(Rc::new);
        instances.entry((generic.function, key)).or_insert_with(make).clone()
    }

    fn spelled_argument(&mut self, argument: &GenericArgument) -> Option<TokenStream> {
        match *argument {
            GenericArgument::Type(ty) if let Some(object) = self.types().object(ty) => {
                Some(quote::ToTokens::to_token_stream(&object.spelled))
            }
            _ => self.infer().spell_argument(argument),
        }
    }

    /// The float of the function that is being lowered, for a parameter that has to be one. rustc confirms that.
    fn presumed_float(&mut self, name: &Ident, generic: &Generic) -> Option<(GenericArgument, TokenStream)> {
        let sight = self.source.sight?;
        let mut foreign = Vec::new();
        for bound in bounds_of(name, &[&generic.generics[0], &generic.generics[1]]) {
            if let syn::TypeParamBound::Trait(bound) = bound {
                sight.foreign_bounds(&bound.path, &mut foreign)?;
            }
        }
        foreign.iter().find(|path| floats::is_numeric_bound(path))?;
        let signature = self.source.signature;
        let mut types = signature.parameters.iter().map(|it| &it.referent).chain([&signature.result]);
        let float: Type = match signature.floats.first() {
            Some(generic) => parse_quote!(#generic),
            None if types.any(|ty| mentions(ty, |word| word == "f32")) => parse_quote!(f32),
            None => parse_quote!(f64),
        };
        let argument = GenericArgument::Type(self.infer().written(&float));
        self.infer().spell_argument(&argument).map(|tokens| (argument, tokens))
    }

    fn bindings(&mut self, generic: &Generic, args: &[Val], hints: Hints) -> Bindings {
        let mut bindings = Vec::new();
        let stated = hints.turbofish.into_iter().flat_map(|list| &list.args);
        let stated = stated.filter(|it| !matches!(it, syn::GenericArgument::Lifetime(_)));
        let own =
            generic.generics[1].params.iter().filter(|it| !matches!(it, syn::GenericParam::Lifetime(_)));
        for ((name, parameter), argument) in parameter_names(&generic.generics[1]).zip(own).zip(stated) {
            bindings.push((name.clone(), self.infer().generic_argument(parameter, Some(argument))));
        }
        let mut found = Vec::from_iter(generic.self_ty.as_ref().zip(hints.owner));
        found.extend(generic.parameters.iter().zip(args).map(|((_, ty), arg)| (ty, self.type_as_value(arg))));
        for ((_, written), arg) in generic.parameters.iter().zip(args) {
            let written = if let Type::Reference(to) = bare(written) { &to.elem } else { written };
            let blur = generic.blurs.iter().find(|it| single_name(written) == Some(&it.name));
            let held = blur.and_then(|blur| Abstraction::of(&blur.shape));
            found.extend(held.and_then(|held| self.type_inside(held, arg)));
        }
        found.extend(hints.result.map(|written| (&generic.result, self.infer().written(written))));
        for (written, ty) in found {
            let spelled = self.source.sight.map(|sight| sight.spell_out(written, &generic.open));
            self.learn(spelled.as_ref().unwrap_or(written), ty, &generic.open, &mut bindings);
        }
        bindings
    }

    /// What `abstraction` says that its type holds, and what `arg` does hold.
    fn type_inside<'t>(&mut self, abstraction: Abstraction<'t>, arg: &Val) -> Option<(&'t Type, Ty)> {
        if let Abstraction::Lender { slice, .. } = abstraction {
            return Some((slice, self.type_as_value(arg)));
        }
        let mark = self.b.mark();
        let item = self.iterator(arg.clone()).and_then(|items| self.type_of_items(&Val::Iter(items)));
        self.b.rewind(mark);
        abstraction.item().zip(item.ok())
    }

    /// The type that `val` would have at run time, with any reference as a shared one.
    pub(in crate::lower) fn type_as_value(&mut self, val: &Val) -> Ty {
        let kind = match val {
            _ if let Some(ty) = self.type_of(val) => return ty,
            Val::Ref(target, _) => Kind::Ref(self.type_as_value(target)),
            Val::Tuple(parts) => Kind::Tuple(parts.iter().map(|part| self.type_as_value(part)).collect()),
            Val::Cell(cell) if let Some(ty) = self.cell_type(*cell) => return ty,
            _ => Kind::Unknown,
        };
        self.types().add(kind)
    }

    /// Adds what the parameters in `written` are, if it is the type `found`.
    pub(in crate::lower) fn learn(
        &mut self,
        written: &Type,
        found: Ty,
        open: &[Ident],
        bindings: &mut Bindings,
    ) {
        let types = &self.b.function.types;
        let arguments = match (bare(written), types.kind(found).clone()) {
            (ty, kind) if let Some(name) = single_name(ty).filter(|name| open.contains(name)) => {
                let is_value = !matches!(kind, Kind::Ref(_));
                return bindings.extend(is_value.then(|| (name.clone(), GenericArgument::Type(found))));
            }
            (Type::Reference(to), Kind::Ref(target)) => return self.learn(&to.elem, target, open, bindings),
            (_, Kind::Ref(target)) => return self.learn(written, target, open, bindings),
            (Type::Slice(slice), Kind::Sequence(_, item)) => {
                return self.learn(&slice.elem, item, open, bindings);
            }
            (Type::Array(array), Kind::Sequence(Container::Array, item)) => {
                if let (syn::Expr::Path(name), Some(Detail::Length(length))) =
                    (&array.len, types.detail(found))
                {
                    let count = GenericArgument::Count(Some(length.clone()));
                    bindings.extend(name.path.get_ident().map(|name| (name.clone(), count)));
                }
                return self.learn(&array.elem, item, open, bindings);
            }
            (Type::Tuple(tuple), Kind::Tuple(parts)) => {
                return tuple
                    .elems
                    .iter()
                    .zip(parts)
                    .for_each(|(it, part)| self.learn(it, part, open, bindings));
            }
            (Type::Path(_), _) if let Some(small) = types.small(found) => {
                vec![GenericArgument::Type(small.element)]
            }
            (Type::Path(_), Kind::Sequence(Container::Vec, inner) | Kind::Option(inner)) => {
                vec![GenericArgument::Type(inner)]
            }
            (Type::Path(_), _) => types.generic_arguments(found).unwrap_or_default().to_vec(),
            _ => return,
        };
        let Type::Path(path) = bare(written) else { return };
        let Some(syn::PathArguments::AngleBracketed(list)) =
            path.path.segments.last().map(|it| &it.arguments)
        else {
            return;
        };
        let given = arguments.into_iter().filter(|it| !matches!(it, GenericArgument::Lifetime));
        for (written, argument) in type_arguments(list).zip(given) {
            match argument {
                GenericArgument::Type(ty) => self.learn(written, ty, open, bindings),
                count => bindings.extend(single_name(written).map(|name| (name.clone(), count))),
            }
        }
    }

    /// `None` if `generic` might call other functions with `ty` in place of its parameter `name`. Else, if that is a
    /// float with the traits of `num_traits`, the name of their crate.
    fn stands_for(&mut self, ty: Ty, name: &Ident, generic: &Generic) -> Option<Option<Ident>> {
        let sight = self.source.sight?;
        if self.inference.parameter(&self.b.function.types, ty).is_some()
            || self.types().object(ty).is_some()
            || matches!(self.kind(ty), Kind::Float(Some(FloatType::Generic(_))))
        {
            return Some(None);
        }
        let generics = [&generic.generics[0], &generic.generics[1]];
        let mut foreign = Vec::new();
        let mut has_own_members = false;
        for bound in bounds_of(name, &generics) {
            if let syn::TypeParamBound::Trait(bound) = bound {
                has_own_members |= sight.foreign_bounds(&bound.path, &mut foreign)?;
            }
        }
        foreign.retain(|path| !floats::is_plain_bound(path));
        // A bound on anything but a parameter gives methods that are not seen here.
        let predicates = generics.iter().flat_map(|it| &it.where_clause).flat_map(|it| &it.predicates);
        let is_on_other = |it: &syn::WherePredicate| matches!(it, syn::WherePredicate::Type(it) if single_name(&it.bounded_ty).is_none());
        if { predicates }.any(is_on_other) {
            return None;
        }
        if let Some(own) = self.source.own_type(&self.kind(ty)) {
            return (foreign.is_empty() && sight.reads_alike_for(own, &generic.members)).then_some(None);
        }
        let is_float = self.types().is_float(ty);
        let is_hidden = |member: &String| sight.is_declared_in_a_trait(member) && is_arithmetic(member);
        let is_alike = !has_own_members
            && foreign.iter().all(|path| is_float && floats::is_numeric_bound(path))
            && !floats::needs_traits(&generic.members)
            && !generic.members.iter().any(is_hidden);
        is_alike.then(|| foreign.first().map(|path| Ident::new(&path[0], Span::call_site())))
    }

    /// Whether `found` is the type `declared`, as far as both are known. `None` if one of them is not.
    pub(in crate::lower) fn agrees(&self, declared: Ty, found: Ty) -> Option<bool> {
        let types = &self.b.function.types;
        let may_agree = |a: &Ty, b: &Ty| self.agrees(*a, *b) != Some(false);
        if let (Some(a), Some(b)) = (types.small(declared), types.small(found)) {
            return Some(a.is_like(b) && may_agree(&a.element, &b.element));
        }
        if let (Some(a), Some(b)) = (types.object(declared), types.object(found)) {
            return (a.spelled == b.spelled).then_some(true);
        }
        Some(match (types.kind(declared), types.kind(found)) {
            (a, b) if [declared, found].iter().any(|&it| types.small(it).is_some()) => {
                return [a, b]
                    .iter()
                    .any(|it| matches!(it, Kind::Float(_) | Kind::Named(_)))
                    .then_some(false);
            }
            (Kind::Unknown | Kind::Owned, _) | (_, Kind::Unknown | Kind::Owned) => {
                let parameters = [declared, found].map(|ty| self.inference.parameter(types, ty));
                return (parameters[0].is_some() && parameters[0] == parameters[1]).then_some(true);
            }
            (Kind::Float(a), Kind::Float(b)) => a == b || a.is_none() || b.is_none(),
            (Kind::Int(a), Kind::Int(b)) => a == b || a.is_none() || b.is_none(),
            (Kind::Sequence(Container::Any, _), _) | (_, Kind::Sequence(Container::Any, _)) => return None,
            (Kind::Sequence(a, x), Kind::Sequence(b, y)) => {
                let lengths = types.length(declared).zip(types.length(found));
                a == b && may_agree(x, y) && lengths.is_none_or(|(a, b)| a == b)
            }
            (Kind::Tuple(xs), Kind::Tuple(ys)) => {
                xs.len() == ys.len() && xs.iter().zip(ys).all(|(x, y)| may_agree(x, y))
            }
            (Kind::Option(x), Kind::Option(y)) | (Kind::Result(x, _), Kind::Result(y, _)) => may_agree(x, y),
            (Kind::Ref(x), Kind::Ref(y)) => return self.agrees(*x, *y),
            (a @ Kind::Named(_), b @ Kind::Named(_)) => {
                let pairs = types.generic_arguments(declared)?.iter().zip(types.generic_arguments(found)?);
                let is_alike = |pair: (&GenericArgument, &GenericArgument)| match pair {
                    (GenericArgument::Type(a), GenericArgument::Type(b)) => may_agree(a, b),
                    (GenericArgument::Count(Some(a)), GenericArgument::Count(Some(b))) => a == b,
                    _ => true,
                };
                a == b && { pairs }.all(is_alike)
            }
            (a, b) => a == b,
        })
    }
}
