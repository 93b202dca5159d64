//! Iterators that exist at run time, as a `Box<dyn Iterator>`. The runtime's `iterators` says how.

use crate::ir::{Callee, Constructor, Dynamic, Kind, Mutability, Op, OpKind, Passing, Ty, Value};
use crate::library::{self, Shelf};
use crate::lower::constant::free_variables;
use crate::lower::guess::Receiver;
use crate::lower::listing::is_endless;
use crate::lower::val::{Iter, Val};
use crate::lower::{Flow, Lowerer};
use crate::syntax::visitors::visit::Visit;
use crate::syntax::{EachExpression, boxed_item, is_among, mentions, root_name};
use quote::quote;
use std::rc::Rc;
use syn::{Expr, Local, Pat, Stmt};

impl Lowerer<'_> {
    /// The type of the items, if `val` is such a box.
    pub(in crate::lower) fn item_of_boxed(&self, val: &Val) -> Option<Ty> {
        self.b.function.types.boxed_item(self.type_of(val)?)
    }

    /// Whether the method `name` draws from such a box, whose items may have derivatives.
    pub(in crate::lower) fn draws_from_box(&self, target: &Val, name: &str, args: &[Val]) -> bool {
        self.item_of_boxed(target).is_some()
            && library::is_for_iterators(name)
            && [target].into_iter().chain(args).any(|it| self.is_tainted(it))
    }

    /// `target.into_iter()`, if it is such a box.
    pub(super) fn items_of_box(&mut self, (target, through): Receiver) -> Flow<Option<Val>> {
        if self.item_of_boxed(target).is_none() || !self.is_tainted(target) {
            return Ok(None);
        }
        let state = match through {
            Some(_) => target.clone().borrowed(Mutability::Unique),
            None => {
                let state = self.variable("state", target.clone(), true, None)?;
                self.dynamics.boxes.push(state.clone());
                Val::Place(state).borrowed(Mutability::Unique)
            }
        };
        self.try_library(Shelf::Keyed, "drawn", &[state])
    }

    /// Lowers a statement, and drops the boxes that it has used up. Their borrows would last to the end of the region.
    pub(in crate::lower) fn dropping_boxes(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Flow<Val>,
    ) -> Flow<Val> {
        let (earlier, (_, start)) = (self.dynamics.boxes.len(), self.b.mark());
        let result = lower(self);
        let boxes = self.dynamics.boxes.split_off(earlier);
        let val = result?;
        for state in boxes.into_iter().filter(|_| val.is_data()) {
            let declares = |op: &Op| matches!(op.kind, OpKind::Declare) && op.places[0].root == state.root;
            if self.b.current().ops.iter().skip(start).any(declares) {
                let runtime = self.source.runtime;
                let unit = self.types().add(Kind::Tuple(Vec::new()));
                let state = self.read(Val::Place(state))?;
                self.native(
                    syn::parse_quote!(#runtime::closures::used_up(state)),
                    &[("state", state)],
                    unit,
                )?;
            }
        }
        Ok(val)
    }

    /// Whether the variable `name`, which starts as `iter`, has to hold a box since it is assigned to or lent.
    pub(in crate::lower) fn is_reboxed(&self, name: &str, iter: &Iter) -> bool {
        let mut is_assigned = false;
        let assigns = |expr: &Expr| match expr {
            Expr::Assign(syn::ExprAssign { left: place, .. })
            | Expr::Reference(syn::ExprReference { mutability: Some(_), expr: place, .. }) => {
                root_name(place).is_some_and(|it| it == name)
            }
            _ => false,
        };
        if iter.notes().is_boxed.get() {
            EachExpression(|expr: &Expr| is_assigned |= assigns(expr)).visit_block(self.body_in_line());
        }
        is_assigned
    }

    /// Gives the result `ty` of a call its type, if each function that it may be of returns such a box.
    pub(in crate::lower) fn note_boxed_result(&mut self, callee: &Callee, args: &[Val], ty: Ty) {
        let Some(sight) = self.source.sight.filter(|it| it.words().has_boxed_iterators) else { return };
        let gives_one = |function| sight.result_type(function).is_some_and(|it| boxed_item(&it).is_some());
        let candidates = self.candidates(callee, args);
        if !candidates.is_empty()
            && candidates.into_iter().all(gives_one)
            && self.types().dynamic(ty).is_none()
        {
            let item = self.types().unknown();
            self.types().presume(ty, Kind::Owned);
            self.types().set_dynamic(ty, Dynamic::Iterator(item));
        }
    }

    pub(in crate::lower) fn returns_boxed_items(&self) -> bool {
        let signature = self.source.signature;
        let spelled = self.source.sight.map(|sight| sight.spell_out(&signature.result, &signature.generics));
        boxed_item(spelled.as_ref().unwrap_or(&signature.result)).is_some()
    }

    /// A box of the items that `iter` has left, which are all made now.
    pub(in crate::lower) fn box_items(&mut self, iter: Rc<Iter>) -> Flow<Value> {
        if is_endless(&iter) || !self.may_run_early(&iter) {
            return self.refuse(
                "the derivative makes all the items of this iterator when it is boxed, so it has to end, and to \
                 change nothing outside itself; `collect` it into a `Vec`",
            );
        }
        let runtime = self.source.runtime;
        let items = self.keyed_part("all_items", &[Val::Iter(iter)])?;
        let item = self.item_type(&items)?;
        let items = self.materialize(items)?;
        let ty = self.types().add_dynamic(Dynamic::Iterator(item));
        Ok(self.construct_as(Constructor::Boxed(quote!(#runtime::iterators::boxed)), &[items], ty))
    }

    /// Whether no other code could tell when the items are made.
    fn may_run_early(&self, iter: &Iter) -> bool {
        let has_shared_state = self.source.sight.is_none_or(crate::resolve::Sight::may_use_shared_state);
        self.is_quiet(iter) || !has_shared_state && self.changes_only_itself(iter)
    }

    fn changes_only_itself(&self, iter: &Iter) -> bool {
        let Some(recipe) = iter.recipe() else { return iter.is_pure() };
        if is_among("by_ref drawn foreign own_items", &recipe.name) {
            return !self.may_lend_uniquely();
        }
        recipe.args.iter().all(|arg| match arg {
            Val::Iter(source) => self.changes_only_itself(source),
            _ => !arg.is_callable() || self.captures_nothing_to_change(arg),
        })
    }

    fn captures_nothing_to_change(&self, callable: &Val) -> bool {
        let Val::Closure(closure) = callable.behind_references() else {
            return matches!(callable.behind_references(), Val::Function(_));
        };
        let owns = closure.syntax.capture.is_some();
        let (captured, _) = free_variables(&Expr::Closure(closure.syntax.clone()), &closure.env);
        closure.env.in_library
            || captured.iter().all(|(_, val, _)| match val {
                _ if val.is_callable() => self.captures_nothing_to_change(val),
                Val::Place(place) if owns && self.b.function.types.is_transparent(place.ty) => true,
                Val::Ref(_, Mutability::Shared) | Val::Ssa(_) => true,
                _ => !self.may_lend_uniquely(),
            })
    }

    /// Whether this code has a `&mut`, or anything to make one of.
    fn may_lend_uniquely(&self) -> bool {
        let signature = self.source.signature;
        let mut parameters = signature.parameters.iter();
        signature.has_callbacks()
            || parameters.any(|it| it.passing == Passing::Unique || mentions(&it.pattern, is_mut))
            || has_mutable_state(self.source.body)
            || self.enclosing.instances.iter().any(|it| has_mutable_state(&it.copy.body))
    }
}

fn is_mut(word: &syn::Ident) -> bool {
    word == "mut"
}

/// A box that is only built up in a variable does not count.
fn has_mutable_state(body: &syn::Block) -> bool {
    let is_state = |statement: &Stmt| match statement {
        Stmt::Local(Local { pat: Pat::Type(typed), init, .. }) if boxed_item(&typed.ty).is_some() => {
            init.iter().any(|init| mentions(&init.expr, is_mut))
        }
        other => mentions(other, is_mut),
    };
    body.stmts.iter().any(is_state)
}
