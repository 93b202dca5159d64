//! Passes arguments to an instance and takes its result, with the coercions and the types that a call gives them.

use super::instance::Instance;
use crate::ir::{Container, Kind, Mutability, Place, Storage};
use crate::lower::cell::Contents;
use crate::lower::val::{Closure, Family, UNIT, Val};
use crate::lower::{Flow, Lowerer};
use crate::syntax::{Abstraction, bare, head, is_statable, mentions, plain};
use std::rc::Rc;
use syn::{Expr, Pat, Type, parse_quote};

/// The signature of a closure parameter, behind any references.
fn closure_type(written: &Type) -> Option<&syn::TypeFnPtr> {
    match bare(written) {
        Type::Reference(to) => closure_type(&to.elem),
        Type::FnPtr(signature) => Some(signature),
        _ => None,
    }
}

fn holds_unique(written: &Type) -> bool {
    mentions(written, |name| name == "mut")
}

fn typed(pattern: &Pat, ty: &Type) -> Pat {
    Pat::Type(syn::PatType {
        attrs: Vec::new(),
        pat: Box::new(pattern.clone()),
        colon_token: Default::default(),
        ty: Box::new(ty.clone()),
    })
}

/// How an argument becomes a parameter that is a reference.
enum Lending {
    /// The place itself, or a window of it.
    InPlace,
    /// A variable that states its type, so that rustc makes the coercion.
    Coerced,
}

impl Lowerer<'_> {
    /// Whether nothing is known against `instance` being what `args` are given to, and each can be passed in line.
    pub(super) fn can_enter(&mut self, instance: &Instance, args: &[Val]) -> bool {
        let is_inseparable = self.needs_inlining(instance.function, args);
        let can_pass = |((_, written), arg): (&(Pat, Type), &Val)| {
            self.can_pass(written, arg)
                || is_inseparable
                    && (closure_type(written).is_some()
                        || self.is_passed_as_it_is(written, arg)
                        || self.may_lend_unseen(written, arg))
        };
        instance.copy.parameters.iter().zip(args).all(can_pass)
    }

    fn can_pass(&mut self, written: &Type, arg: &Val) -> bool {
        let is_view = mentions(written, |name| name.to_string().contains("ViewMut"));
        match (bare(written), arg) {
            _ if closure_type(written).is_some() || arg.is_callable() => {
                closure_type(written).is_some() && arg.is_callable()
            }
            (_, Val::View(_)) => is_view,
            (_, Val::Ref(target, _)) if matches!(**target, Val::View(_)) => is_view,
            (Type::Reference(to), _) => self.lending(to, arg).is_some(),
            (_, Val::Iter(_) | Val::Lanes(_) | Val::Ref(..)) => false,
            (_, Val::Range(_)) => head(written).is_some_and(|(name, _)| name.starts_with("Range")),
            _ => {
                let declared = self.infer().written(written);
                let found = self.type_as_value(arg);

                self.agrees(declared, found) != Some(false)
                    && (self.infer().drops_silently(declared)
                        || holds_unique(written) && matches!(arg, Val::Variant(_)))
            }
        }
    }

    fn lending(&mut self, to: &syn::TypeReference, arg: &Val) -> Option<Lending> {
        let declared = self.infer().written(&to.elem);
        let mut found = self.type_as_value(arg);
        let is_reference = matches!(self.kind(found), Kind::Ref(_));
        while let Kind::Ref(target) = self.kind(found) {
            found = target;
        }
        let is_array = |ty| self.array_element(ty).is_some();
        let is_in_place = match (self.kind(declared), self.kind(found)) {
            (Kind::Ref(_), _) => false,
            (Kind::Sequence(Container::Slice, _), Kind::Sequence(..)) => !is_array(found),
            (Kind::Sequence(Container::Slice, _), Kind::Unknown) => self.is_tainted(arg),
            _ if is_array(declared) && is_array(found) => self.agrees(declared, found) != Some(false),
            _ => self.agrees(declared, found) == Some(true),
        };
        match (to.mutability, arg) {
            (Some(_), Val::Ref(_, Mutability::Unique)) => is_in_place.then_some(Lending::InPlace),
            (Some(_), _) => None,
            _ if is_reference && is_in_place => Some(Lending::InPlace),
            _ => (!self.is_tainted(arg)).then_some(Lending::Coerced),
        }
    }

    pub(super) fn enter(&mut self, instance: &Instance, args: Vec<Val>) -> Flow<Val> {
        let copy = &*instance.copy;
        let is_inseparable = self.needs_inlining(instance.function, &args);
        let must_stay = self.cannot_be_called(instance.function, &args);
        let passed = copy.parameters.iter().zip(args).map(|((_, written), arg)| {
            match is_inseparable && closure_type(written).is_none() {
                true if self.is_passed_as_it_is(written, &arg) => self.passed_as_it_is(written, arg),
                true if !self.can_pass(written, &arg) => self.lend_unseen(written, arg),
                _ => self.passed(written, arg),
            }
        });
        for (val, (pattern, ty)) in passed.collect::<Flow<Vec<_>>>()?.into_iter().zip(&copy.parameters) {
            match val {
                // A `None` does not show that it may come to hold a `&mut`.
                Val::Variant(_) if holds_unique(ty) => self.bind(&typed(pattern, ty), val)?,
                _ => self.bind(pattern, val)?,
            }
        }
        let result = self.function_body(Some(&copy.result), |this| {
            let last = this.inlined_block(&copy.body, &copy.result)?;
            this.stated(last, &copy.result)
        })?;
        if self.item_of_boxed(&result).is_some() && self.is_tainted(&result) && !must_stay {
            return self.refuse("its iterator has to exist at run time");
        }
        self.stated(result, &copy.result)
    }

    fn passed(&mut self, written: &Type, arg: Val) -> Flow<Val> {
        match (bare(written), &arg) {
            _ if let Some(signature) = closure_type(written) => Ok(typed_closure(arg, signature)),
            (_, Val::View(_)) => Ok(arg),
            (_, Val::Ref(target, _)) if matches!(**target, Val::View(_)) => Ok(arg),
            (Type::Reference(to), _) => match self.lending(to, &arg) {
                Some(Lending::InPlace) => self.lend(to, arg),
                _ => self.through_variable(arg, written),
            },

            _ => self.read(arg).and_then(|val| self.stated(val, written)),
        }
    }

    fn lend(&mut self, to: &syn::TypeReference, arg: Val) -> Flow<Val> {
        let mutability = to.mutability.map_or(Mutability::Shared, |_| Mutability::Unique);
        let arg = self.temporary(arg)?;
        let (mut target, _) = self.referent(arg)?;
        let declared = self.infer().written(&to.elem);
        let unstated = self.unstated_root(&target);
        if let Kind::Sequence(Container::Slice, item) = self.kind(declared) {
            let found = self.item_type(&target)?;
            self.types().unify(item, found);
            if !matches!(self.kind_of(&target), Kind::Sequence(Container::Slice, _)) {
                target = self.whole_window(target)?;
            }
        } else if !self.is_array(&target) || self.small_of(&target).is_some() {
            let found = self.type_as_value(&target);
            self.types().unify(declared, found);
        }
        // The call may have been all that told rustc this variable's type.
        if let Some(Place { root, ty, .. }) = unstated {
            self.b.function.vars[root].annotation = self.infer().spelled_type(ty).map(Rc::new);
        }
        Ok(target.borrowed(mutability))
    }

    /// The variable that `target` is in, if its type is neither written nor known.
    fn unstated_root(&mut self, target: &Val) -> Option<Place> {
        let Val::Place(place) = target else { return None };
        let root = self.b.function.place(place.root);
        let data = &self.b.function.vars[root.root];
        let is_open =
            matches!(data.storage, Storage::Local) && data.annotation.is_none() && !self.is_scalar(root.ty);
        (is_open && self.infer().spell(root.ty).is_none()).then_some(root)
    }

    /// `val`, which both lowering and rustc now know to be a `written`.
    pub(super) fn stated(&mut self, val: Val, written: &Type) -> Flow<Val> {
        match (val, bare(written)) {
            (_, Type::Tuple(types)) if types.elems.is_empty() => Ok(UNIT),
            (val, _) if let Some(abstraction) = Abstraction::of(written) => self.abstracted(val, abstraction),
            (val @ Val::Variant(_), _) if holds_unique(written) || !is_statable(written) => {
                self.ascribe(val, written)
            }
            (Val::Range(range), _) => {
                let counter = head(written).and_then(|(_, arguments)| arguments.first().copied());
                for (bound, counter) in range.start.iter().chain(&range.end).zip(counter.into_iter().cycle())
                {
                    self.ascribe(bound.clone(), counter)?;
                }
                Ok(Val::Range(range))
            }
            (Val::Tuple(parts), Type::Tuple(types)) if parts.len() == types.elems.len() => {
                let parts = parts.into_iter().zip(&types.elems).map(|(part, ty)| self.stated(part, ty));
                parts.collect::<Flow<_>>().map(Val::Tuple)
            }
            // A case that cannot occur says nothing of its payload's type.
            (Val::Variant(variant), _)
                if variant.payloads[0].is_none()
                    || variant.payloads[1].is_none() && variant.family != Some(Family::Option) =>
            {
                let is_followed = self.contents(&Val::Variant(variant.clone())) == Contents::Anything
                    && self.is_tainted(&Val::Variant(variant.clone()));
                let val = self.ascribe(Val::Variant(variant), written)?;
                if is_followed { Ok(val) } else { self.through_variable(val, written) }
            }
            (val, _) => match self.ascribe(val, written)? {
                Val::Ssa(value) if !self.is_scalar(self.ty(value)) && !self.is_built(value) => {
                    self.through_variable(Val::Ssa(value), written)
                }
                val => Ok(val),
            },
        }
    }

    /// The body of the function whose code is being lowered.
    pub(in crate::lower) fn body_in_line(&self) -> &syn::Block {
        self.env.frame.as_ref().map_or(self.source.body, |frame| &frame.instance.copy.body)
    }

    fn through_variable(&mut self, val: Val, written: &Type) -> Flow<Val> {
        let place = self.variable("passed", val, false, Some(written))?;
        let value = self.b.load(&place);
        Ok(Val::Ssa(value))
    }
}

/// A closure that states the types which the callee's bound gave it.
fn typed_closure(val: Val, signature: &syn::TypeFnPtr) -> Val {
    let closure = match val {
        Val::Ref(target, mutability) => {
            return typed_closure((*target).clone(), signature).borrowed(mutability);
        }
        Val::Closure(closure) if !closure.env.in_library => closure,
        other => return other,
    };
    let mut syntax = closure.syntax.clone();
    for (input, declared) in syntax.inputs.iter_mut().zip(&signature.inputs) {
        if !matches!(input, Pat::Type(_)) && is_statable(&declared.ty) {
            *input = typed(input, &declared.ty);
        }
    }
    // A closure's stated result cannot borrow from its parameters.
    let is_borrowed = |ty: &Type| quote::quote!(#ty).to_string().contains(['&', '\'']);
    if let (syn::ReturnType::Default, syn::ReturnType::Type(_, result)) = (&syntax.output, &signature.output)
        && !is_borrowed(result)
        && is_statable(result)
    {
        syntax.output = signature.output.clone();
        if !matches!(plain(&syntax.body), Expr::Block(_)) {
            let mut block: syn::ExprBlock = parse_quote!({});
            block.block.stmts.push(syn::Stmt::Expr(*syntax.body, None));
            syntax.body = Box::new(Expr::Block(block));
        }
    }
    Val::Closure(Rc::new(Closure { syntax, env: closure.env.clone() }))
}
