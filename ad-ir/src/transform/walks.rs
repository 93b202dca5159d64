//! Lets a second run go through the [walks](crate::analysis::walks) again.
//!
//! Comes last. Afterwards a chain captures the fields that it names and not their owners, which often cannot
//! be saved, and a walk's operations count as harmless.

use crate::analysis::walks::{chains, walks};
use crate::hash::HashSet;
use crate::ir::{Access, Capture, Effect, Function, Mutability, Op, OpKind, Operand, Place, Step, Ty};
use crate::names::bindings;
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use std::rc::Rc;
use syn::Expr;

pub fn run(function: &mut Function) {
    let chains = chains(function);
    let unknown = function.types.unknown();
    function.body.walk_mut(&mut |op| {
        if op.results.first().is_some_and(|result| chains.contains(result)) {
            capture_fields(op, unknown);
        }
    });

    let mut harmless = HashSet::default();
    for walk in walks(function) {
        // The steps of a walk that spans a checkpoint may have to go in its journal after all.
        let steps = walk.steps.iter().copied().filter(|_| walk.spans.is_empty());
        harmless.extend(steps.chain(walk.chain).chain([walk.start]).map(|op| op.results[0]));
    }
    function.body.walk_mut(&mut |op| {
        if let OpKind::Opaque(opaque) = &mut op.kind
            && op.results.first().is_some_and(|result| harmless.contains(result))
        {
            Rc::make_mut(opaque).effect = Effect::Harmless;
        }
    });
}

/// Turns `survey.seen.iter()`, with `survey` captured, into `part_0.iter()` with `survey.seen`.
fn capture_fields(op: &mut Op, unknown: Ty) {
    let OpKind::Opaque(opaque) = &mut op.kind else { return };
    let opaque = Rc::make_mut(opaque);
    let (of_places, of_values) =
        opaque.captures.drain(..).partition(|capture| matches!(capture.source, Operand::Place(_)));
    let mut narrowing = Narrowing {
        wholes: of_places,
        whole_places: std::mem::take(&mut op.places),
        captures: of_values,
        places: Vec::new(),
        unknown,
    };
    narrowing.visit_expr_mut(&mut opaque.expr);
    opaque.captures = narrowing.captures;
    op.places = narrowing.places;
}

struct Narrowing {
    wholes: Vec<Capture>,
    whole_places: Vec<Place>,
    captures: Vec<Capture>,
    places: Vec<Place>,
    unknown: Ty,
}

impl Narrowing {
    /// The place that `expr` names, if it is a captured variable or a field of one.
    fn resolve(&self, expr: &Expr) -> Option<(Place, Access)> {
        match expr {
            Expr::Path(path) => {
                let whole = self.wholes.iter().find(|whole| path.path.is_ident(&*whole.name))?;
                let Operand::Place(at) = whole.source else { return None };
                Some((self.whole_places[at].clone(), whole.access))
            }
            Expr::Field(field) => {
                let (owner, access) = self.resolve(&field.base)?;
                let access = match access {
                    Access::Own | Access::Borrow(Mutability::Unique) => Access::Own,
                    Access::Look | Access::Borrow(Mutability::Shared) => Access::Look,
                };
                Some((owner.then(Step::Field(field.member.clone()), self.unknown), access))
            }
            _ => None,
        }
    }
}

impl VisitMut for Narrowing {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let Some((place, access)) = self.resolve(expr) else { return visit_mut::visit_expr_mut(self, expr) };
        let name = format!("__part{}", self.places.len());
        let ident = syn::Ident::new(&name, syn::spanned::Spanned::span(expr));
        self.captures.push(Capture { name: name.into(), source: Operand::Place(self.places.len()), access });
        self.places.push(place);
        *expr = syn::parse_quote!(#ident);
    }

    fn visit_expr_closure_mut(&mut self, closure: &mut syn::ExprClosure) {
        let outer = self.wholes.clone();
        for binding in closure.inputs.iter().flat_map(bindings) {
            self.wholes.retain(|whole| binding.ident != *whole.name);
        }
        self.visit_expr_mut(&mut closure.body);
        self.wholes = outer;
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
}
