//! Turns calls of operators and float methods into arithmetic, where the types are now known.
//!
//! Inference also runs backwards, by a guess: if `a * x` and `x` are floats, so is `a`. Generated
//! code states the guess, so a wrong one is a compile error.
//!
//! Needs scalars still in variables. Each call that it leaves goes through the call protocol.

use crate::hash::HashMap;
use crate::ir::{
    Argument, Binary, Builder, Call, Callee, Conversion, FloatFn, FloatType, Function, Kind, Op, OpKind,
    Operator, Pass, Prim, Read, Storage, Ty, Value,
};

pub fn run(function: &mut Function) {
    let body = std::mem::take(&mut function.body);
    let mut ops = Vec::new();
    body.walk(&mut |op| {
        ops.extend((op.call().is_some() || matches!(op.kind, OpKind::Prim(Prim::Coerce))).then_some(op))
    });
    let mut settled = HashMap::default();
    loop {
        let before = settled.len();
        for op in ops.iter().chain(ops.iter().rev()) {
            if !settled.contains_key(&op.results[0]) {
                settled.extend(infer(function, op).map(|ty| (op.results[0], ty)));
            }
        }
        if settled.len() == before {
            break;
        }
    }
    function.body = body;
    function.rewrite(|b, op| match (op.call(), op.results.first().and_then(|result| settled.get(result))) {
        (Some(call), Some(&ty)) => rewrite(b, &op, call, ty),
        _ => b.push(op),
    });
    if function.options.inlines {
        function.types.merge_named_scalars();
    }
    coerce_in_loads(function);
    for (_, var) in function.vars.iter_mut() {
        if matches!(var.storage, Storage::Deferred) && function.types.is_scalar(var.ty) {
            var.storage = Storage::Local;
        }
    }
}

fn operand_type(function: &Function, op: &Op, argument: &Argument) -> Option<Ty> {
    match argument.pass {
        Pass::Value(at) => Some(function.ty(op.args[at])),
        Pass::Borrow(at, _) | Pass::Native(at) => Some(op.places[at].ty),
        _ => None,
    }
}

/// The number type that `op` works on, if it turns out to be arithmetic.
fn infer(function: &mut Function, op: &Op) -> Option<Ty> {
    let result = function.ty(op.results[0]);
    let Some(call) = op.call() else {
        let operand = function.ty(op.args[0]);
        let is_exact = *function.types.kind(operand) == Kind::Owned || function.types.is_scalar(operand);
        return is_exact.then(|| function.types.unify(result, operand)).map(|()| result);
    };
    let mut operands = call
        .arguments
        .iter()
        .map(|argument| operand_type(function, op, argument))
        .collect::<Option<Vec<_>>>()?;
    let is_mixed = operands.iter().any(|&operand| function.are_mixed(operand, operands[0]));
    let types = &mut function.types;
    let is_tainted = function.values[op.results[0]].tainted;
    let known = operands.iter().copied().find(|&ty| types.is_scalar(ty));
    let all_known = operands.iter().all(|&ty| types.is_scalar(ty));
    let ty = match &call.callee {
        Callee::Conversion(Conversion::From, _) => {
            let is_number = all_known && matches!(call.arguments[0].pass, Pass::Value(_));
            return (is_number && types.is_scalar(result)).then_some(operands[0]);
        }
        Callee::Operator(_) if function.mixes_operands && (!all_known || is_mixed) => return None,
        Callee::Operator(Operator::Assign(_)) => types.is_scalar(operands[0]).then_some(operands[0])?,
        Callee::Operator(_) if all_known || is_tainted && known.is_some_and(|ty| types.is_int(ty)) => known?,
        Callee::Operator(operator) => {
            let is_additive = matches!(operator, Operator::Neg | Operator::Binary(Binary::Add | Binary::Sub));
            let is_likely = known.is_some() || is_tainted && (is_additive || types.is_int(result));
            (types.is_scalar(result) && is_likely).then_some(result)?
        }
        Callee::Method(name, _) => {
            let rule =
                FloatFn::method(&name.to_string()).filter(|rule| rule.operands().len() == operands.len())?;
            let is_primitive =
                matches!(types.kind(operands[0]), Kind::Float(Some(FloatType::F32 | FloatType::F64)));
            if function.foreign_methods.contains(&rule) && !is_primitive {
                return None;
            }
            operands.truncate(rule.operands().iter().take_while(|operand| !operand.is_integer).count());
            // The modulus of a vector or a complex number is a float too.
            let is_likely = types.is_float(result) && rule != FloatFn::Abs && types.is_unknown(operands[0]);
            if types.is_float(operands[0]) { operands[0] } else { is_likely.then_some(result)? }
        }
        _ => return None,
    };
    if !operands.iter().all(|&operand| {
        types.is_scalar(operand) || types.is_unknown(operand) || matches!(types.kind(operand), Kind::Ref(_))
    }) {
        return None;
    }
    if !matches!(call.callee, Callee::Operator(Operator::Assign(_))) {
        types.unify(ty, result);
    }
    for operand in operands {
        if *types.kind(operand) == Kind::Owned || types.is_scalar(operand) {
            types.unify(ty, operand);
        }
    }
    Some(ty)
}

fn rewrite(b: &mut Builder, op: &Op, call: &Call, ty: Ty) {
    let prim = match &call.callee {
        Callee::Operator(Operator::Binary(op) | Operator::Assign(op)) => Prim::Binary(*op),
        Callee::Operator(Operator::Neg) => Prim::Neg,
        Callee::Conversion(..) => Prim::Widen,
        Callee::Method(name, _) if let Some(function) = FloatFn::method(&name.to_string()) => {
            Prim::Float(function)
        }
        _ => unreachable!("no other call is inferred to be arithmetic"),
    };
    let mut operands = Vec::new();
    for (position, argument) in call.arguments.iter().enumerate() {
        let is_integer = matches!(prim, Prim::Float(function) if function.operands()[position].is_integer);
        let ty = if is_integer { b.function.types.add(Kind::I32) } else { ty };
        let operand = match argument.pass {
            Pass::Value(at) => b.prim(Prim::Coerce, &[op.args[at]], ty),
            Pass::Borrow(at, _) | Pass::Native(at) => {
                b.compute(OpKind::Load(Read::Coerce), &[], &[&op.places[at]], ty)
            }
            _ => continue,
        };
        operands.push(operand);
    }
    let result = b.prim(prim, &operands, ty);
    b.last().traps = b.function.types.is_int(ty);
    match call.callee {
        Callee::Operator(Operator::Assign(_)) => b.store(&op.places[0], result),
        _ => b.last().results = op.results.clone(),
    }
}

/// A load that is only coerced gives the number at once, so that it can be repeated.
fn coerce_in_loads(function: &mut Function) {
    let mut uses = HashMap::<Value, usize>::default();
    let mut coerced = HashMap::default();
    function.body.each_use(&mut |value| *uses.entry(value).or_default() += 1);
    function.body.walk(&mut |op| {
        if let OpKind::Prim(Prim::Coerce) = op.kind {
            coerced.insert(op.args[0], function.values[op.results[0]].ty);
        }
    });
    function.body.walk_mut(&mut |op| {
        if let OpKind::Load(how @ (Read::Move | Read::Duplicate | Read::Element | Read::Coerce)) =
            &mut op.kind
        {
            if function.types.is_scalar(op.places[0].ty) && *how != Read::Element {
                *how = Read::Move;
            } else if let Some(&ty) = coerced.get(&op.results[0]).filter(|_| uses[&op.results[0]] == 1) {
                (*how, function.values[op.results[0]].ty) = (Read::Coerce, ty);
            }
        }
    });
}
