//! A chain's own operations, for when its operands do not fit.

use super::chains::{Chain, Holder, Leaf};
use crate::ir::{
    Access, Argument, Builder, Call, Callee, Kind, Mutability, Op, OpKind, Operand, Pass, Phase, Place, Read,
    Region, Storage, Table, Value,
};
use std::rc::Rc;
use syn::{Expr, parse_quote};

/// The compiler's own constant code, which takes the `values` and then borrows the `places`.
pub fn constant(b: &mut Builder, expr: Expr, values: &[Value], places: &[&Place], kind: Kind) -> Value {
    let taken = (0..values.len()).map(|at| (Operand::Value(at), Access::Own));
    let borrowed = (0..places.len()).map(|at| (Operand::Place(at), Access::Borrow(Mutability::Shared)));
    let ty = b.function.types.add(kind);
    let value = b.compute(OpKind::constant_code(expr, taken.chain(borrowed)), values, places, ty);
    b.function.values[value].tainted = false;
    value
}

pub fn variable(b: &mut Builder, name: &str, value: Value) -> Place {
    let var = b.function.new_var(name, b.function.ty(value), Storage::Local, b.span);
    b.function.vars[var].tainted = b.function.values[value].tainted;
    b.declare(var, Some(value))
}

pub fn runtime(b: &Builder) -> syn::Path {
    b.function.array_calls.runtime.clone().expect("lowering has noted a call")
}

/// The arm with the members of `chain`. `held` has the place of each leaf, and `key` learns the type of the array
/// that it makes.
pub fn arm(b: &mut Builder, chain: &Chain, ops: &[Op], held: &[Place], key: Option<Value>) -> Region {
    let mut members =
        Region { ops: chain.members.iter().map(|&at| ops[at].clone()).collect(), ..Region::default() };
    let mut replaced = Table::default();
    b.open();
    for (Leaf { holder, lying, is_written, .. }, held) in chain.leaves.iter().zip(held) {
        match (holder, lying) {
            (Holder::Place(_), Some((array, _))) if !is_written => {
                let view = with_shadow(b, array, held);
                let view = variable(b, "view", view);
                let readers = members.ops.iter_mut().filter(|op| !matches!(op.kind, OpKind::Opaque(_)));
                let places = readers.flat_map(|op| &mut op.places).filter(|place| place.is_same(held));
                places.for_each(|place| place.root = view.root);
            }
            (Holder::Place(_), _) => {}
            (&Holder::Value(value), Some((array, _))) => replaced.insert(value, with_shadow(b, array, held)),
            // The other arm's mirror may read it again, which rustc would not allow after a move here.
            (&Holder::Value(value), None) => {
                replaced.insert(value, b.compute(OpKind::Load(Read::Clone), &[], &[held], held.ty));
            }
        }
    }
    members.substitute(&replaced);
    let mut results: Vec<_> = chain.results.iter().map(|&result| b.function.copy_value(result)).collect();
    for mut op in members.ops {
        for result in &mut op.results {
            *result = chain.results.iter().position(|it| it == result).map_or(*result, |at| results[at]);
        }
        b.push(op);
    }
    if let Some((key, array)) = key.zip(results.last_mut()) {
        let runtime = runtime(b);
        let made = variable(b, "made", *array);
        constant(
            b,
            parse_quote!(#runtime::Key::is(__0, #runtime::key_of(__1))),
            &[key],
            &[&made],
            Kind::Tuple(Vec::new()),
        );
        *array = b.load(&made);
    }
    Region { yields: results, ..b.close() }
}

/// The same as `view`, which is of `array`, but with a shadow of its own.
fn with_shadow(b: &mut Builder, array: &Place, view: &Place) -> Value {
    let runtime = runtime(b);
    let setting = constant(b, parse_quote!(#runtime::dense::Setting(__0.view())), &[], &[view], Kind::Owned);
    let argument = |pass| Argument {
        pass,
        span: b.span,
        loans: [None; 3],
        active: false,
        is_optional: false,
        viewed: None,
        again: false,
        is_spent: false,
        stand_in: None,
    };
    let arguments = vec![argument(Pass::Borrow(0, Mutability::Shared)), argument(Pass::Value(0))];
    let result = b.function.new_value(view.ty);
    let call = Call {
        site: result.into_raw().into(),
        callee: Callee::Dense("Portion".into(), Rc::new(parse_quote!(__1.0))),
        arguments,
        phase: Phase::Plain,
        is_second: false,
        gives_bits: false,
        makes_closures: false,
        stated: None,
        guide: None,
    };
    b.effect(OpKind::Call(Rc::new(call)), &[setting], &[array]);
    b.last().results.push(result);
    result
}
