//! Lets a function read the sign and the exponent of a differentiated float from its bits.
//!
//! Those are constant between powers of two, so their derivative is zero. The mantissa varies with the float.
//! It may be compared, and has to be shifted or masked away before anything else is done with the bits.

use crate::hash::HashMap;
use crate::ir::{Binary, Const, FloatType, Function, Kind, Op, OpKind, Prim, Region, Value};

const F32_MANTISSA: u64 = (1 << (f32::MANTISSA_DIGITS - 1)) - 1;
const F64_MANTISSA: u64 = (1 << (f64::MANTISSA_DIGITS - 1)) - 1;

/// Needs the types that `elaborate` finds. A float whose width is still open gets the one that makes this hold.
pub fn refuse_mantissas(function: &mut Function) -> syn::Result<()> {
    if function.bits.is_empty() {
        return Ok(());
    }
    let mut ops = Vec::new();
    function.body.walk(&mut |op| ops.push(op));
    let numbers = numbers(&ops);
    let mut singles = Vec::new();
    for op in ops.iter().filter(|op| op.results.iter().any(|result| function.bits.contains(result))) {
        let float = function.ty(op.args[0]);
        let escapes = |mantissa| escapes(function, &ops, &numbers, op.results[0], mantissa);
        match function.types.kind(float) {
            _ if !escapes(F64_MANTISSA) => {}
            Kind::Float(Some(FloatType::F32) | None) if !escapes(F32_MANTISSA) => singles.push(float),
            _ => {
                let advice = "the derivative would be lost in `to_bits`; keep only the sign or the exponent, \
                              by a shift or a mask that is written as a number, or call it on \
                              `stop_gradient(..)` if that is meant";
                return Err(syn::Error::new(op.span, advice));
            }
        }
    }
    singles.into_iter().for_each(|float| function.types.presume(float, Kind::F32));
    Ok(())
}

/// The integers that are computed from literals alone.
fn numbers(ops: &[&Op]) -> HashMap<Value, u64> {
    let mut numbers = HashMap::<Value, u64>::default();
    for op in ops {
        let operands: Option<Vec<u64>> = op.args.iter().map(|arg| numbers.get(arg).copied()).collect();
        // What may wrap round or lose bits in a narrower type is left out.
        let number = match (&op.kind, operands.as_deref()) {
            (OpKind::Const(Const::Number(digits)), _) => digits.parse().ok(),
            (OpKind::Prim(Prim::Binary(op)), Some(&[a, b])) => match op {
                Binary::Add => a.checked_add(b),
                Binary::Sub => a.checked_sub(b),
                Binary::Shl if b < u64::BITS.into() => a.checked_mul(1 << b),
                Binary::Or => Some(a | b),
                _ => None,
            },
            _ => None,
        };
        numbers.extend(number.map(|number| (op.results[0], number)));
    }
    numbers
}

/// Whether any of the bits in `mask` of the value `bits` is used, other than in a comparison.
fn escapes(function: &Function, ops: &[&Op], numbers: &HashMap<Value, u64>, bits: Value, mask: u64) -> bool {
    let is_yielded = |region: &Region| region.yields.contains(&bits);
    let escapes_through = |op: &&Op| {
        let number = op.args.iter().find_map(|arg| numbers.get(arg).copied());
        let distance = number.filter(|&distance| distance < u64::BITS.into() && op.args[0] == bits);
        let kept = match (&op.kind, number, distance) {
            (OpKind::Prim(Prim::Binary(op)), ..) if op.is_comparison() => 0,
            (OpKind::Prim(Prim::Binary(Binary::And)), Some(number), _) => mask & number,
            (OpKind::Prim(Prim::Binary(Binary::Shr)), _, Some(distance)) => mask >> distance,
            (OpKind::Prim(Prim::Binary(Binary::Xor | Binary::Or) | Prim::Not), ..) => mask,
            // A narrower type could move a bit of the mantissa into its sign, which a shift then copies.
            (OpKind::Prim(Prim::Cast(ty)), ..) if ["u32", "u64", "i64"].contains(&ty.text()) => mask,
            (OpKind::Prim(Prim::Cast(ty)), ..) if ty.text() == "i32" && i32::try_from(mask).is_ok() => mask,
            _ => return true,
        };
        escapes(function, ops, numbers, op.results[0], kept)
    };
    mask != 0
        && (is_yielded(&function.body)
            || ops.iter().any(|op| op.regions.iter().any(is_yielded))
            || ops.iter().filter(|op| op.operands().any(|operand| operand == bits)).any(escapes_through))
}
