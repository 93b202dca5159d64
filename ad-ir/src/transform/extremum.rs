//! Gives a running maximum or minimum of elements no tape, and no loop in the reverse sweep.
//!
//! A carried float that is only ever replaced by an element has the derivative of the last element
//! that replaced it. So the loop carries that element's index, and the float is a constant in it.
//!
//! Needs simplified SSA, with the choice already a `select`, a `max` or a `min`. Values keep their bits.

use crate::hash::HashSet;
use crate::ir::{
    Binary, Builder, FloatFn, Function, Op, OpKind, Optimisation, Place, Prim, Read, Step, Ty, Value,
};

pub fn run(function: &mut Function) {
    if !function.allows(Optimisation::Extremum) {
        return;
    }
    function.rewrite(|b, mut op| {
        let carried = if let OpKind::Loop(_) = op.kind { op.inits().len() } else { 0 };
        let mut after = Vec::new();
        for at in 1..=carried {
            after.extend(
                find(&b.function, &op, at).into_iter().flat_map(|choice| rewrite(b, &mut op, at, choice)),
            );
        }
        b.push(op);
        b.current().ops.extend(after);
    });
}

struct Choice {
    element: Place,
    index: Value,
    /// The element is taken if this has that value. Without it, if the result is not the earlier value.
    condition: Option<(Value, bool)>,
}

fn find(function: &Function, op: &Op, at: usize) -> Option<Choice> {
    let body = &op.regions[0];
    let earlier = body.params[at];
    let next = body.yields[at];
    let definition = |value: Value| body.ops.iter().find(|op| op.results.contains(&value));
    let choosing = definition(next).filter(|_| function.types.is_float(function.ty(next)))?;
    let (candidate, condition) = match (&choosing.kind, &choosing.args[..]) {
        (OpKind::Prim(Prim::Select), &[condition, a, b]) if a == earlier || b == earlier => {
            (if a == earlier { b } else { a }, Some((condition, b == earlier)))
        }
        (OpKind::Prim(Prim::Float(FloatFn::Max | FloatFn::Min)), &[a, b]) if a == earlier => (b, None),
        _ => return None,
    };
    let load = definition(candidate)
        .filter(|op| matches!(op.kind, OpKind::Load(Read::Move)) && function.values[candidate].tainted)?;
    let element = load.places[0].clone();
    let &Step::Index(index, _) = element.path.last()? else { return None };
    let mut inner: HashSet<_> = body.params.iter().copied().collect();
    let is_entangled = body.any(&mut |op| {
        inner.extend(&op.results);
        let compares = matches!(op.kind, OpKind::Prim(Prim::Binary(op)) if op.is_comparison());
        let mut uses = op.args.iter().chain(op.regions.iter().flat_map(|region| &region.yields));
        op.written(function).any(|place| place.root == element.root)
            || !compares
                && op.results != choosing.results
                && uses.any(|&value| value == earlier || value == next)
    });
    let is_yielded_once = body.yields.iter().filter(|&&value| value == earlier || value == next).count() == 1;
    let is_fixed = element.values().filter(|value| inner.contains(value)).eq([index]);
    let is_position = function.types.is_usize(function.ty(index));
    (!is_entangled && is_yielded_once && is_fixed && is_position).then_some(Choice {
        element,
        index,
        condition,
    })
}

/// Changes the loop, and returns the operations that go after it.
fn rewrite(
    b: &mut Builder,
    op: &mut Op,
    at: usize,
    Choice { mut element, index, condition }: Choice,
) -> Vec<Op> {
    let init = op.inits()[at - 1];
    let result = op.results[at];
    let none = b.usize(usize::MAX);
    let [chosen, last] = [(); 2].map(|()| b.function.new_value(Ty::USIZE));
    let earlier = op.regions[0].params[at];
    let next = op.regions[0].yields[at];
    let constant = b.function.copy_value(result);
    [earlier, next, constant].into_iter().for_each(|value| b.function.values[value].tainted = false);
    b.reopen(op.regions.remove(0));
    let (condition, takes) = condition.unwrap_or_else(|| (b.test(Binary::Eq, next, earlier), false));
    let still = if takes { b.select(condition, index, chosen) } else { b.select(condition, chosen, index) };
    b.current().params.push(chosen);
    b.current().yields.push(still);
    op.regions.push(b.close());
    op.args.push(none);
    op.results[at] = constant;
    op.results.push(last);

    b.open();
    let is_found = b.test(Binary::Ne, last, none);
    element.values_mut(&mut |value| *value = if *value == index { last } else { *value });
    let arms = [Some(element), None].map(|element| {
        b.open();
        b.current().yields = vec![element.map_or(init, |element| b.load(&element))];
        b.close()
    });
    b.nest(OpKind::If, &[is_found], arms.into());
    let source = b.function.copy_value(result);
    b.last().results.push(source);
    b.effect(OpKind::Prim(Prim::Alike), &[constant, source], &[]);
    b.last().results.push(result);
    b.close().ops
}
