//! Lets a function read the sign and the exponent of a differentiated float from its bits.
//!
//! Those are constant between powers of two, so their derivative is zero. The mantissa varies with the float.
//! It may be compared, and has to be shifted or masked away before anything else is done with the bits.

use crate::hash::HashMap;
use crate::ir::{Binary, Const, Function, Kind, Op, OpKind, Prim, Region, Storage, Value};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use std::rc::Rc;

const F32_MANTISSA: u64 = (1 << (f32::MANTISSA_DIGITS - 1)) - 1;
const F64_MANTISSA: u64 = (1 << (f64::MANTISSA_DIGITS - 1)) - 1;

const ADVICE: &str = "the derivative would be lost in `to_bits`; keep only the sign or the exponent, by a \
                      shift or a mask that is a constant, or call it on `stop_gradient(..)` if that is \
                      meant";

/// A `u64` that is the same in every run. In a narrower type it has no more bits than this.
#[derive(Clone)]
enum Word {
    Known(u64),
    /// It depends on a named constant, so only rustc can compute it.
    Written(TokenStream),
}

impl ToTokens for Word {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Known(number) => number.to_tokens(tokens),
            Self::Written(expr) => tokens.extend(quote!((#expr))),
        }
    }
}

impl Word {
    fn is_zero(&self) -> bool {
        matches!(self, Self::Known(0))
    }

    fn with(&self, op: Binary, other: &Self) -> Option<Self> {
        let (known, written): (fn(u64, u64) -> Option<u64>, _) = match op {
            Binary::Add => (u64::checked_add, quote!(#self + #other)),
            Binary::Sub => (u64::checked_sub, quote!(#self - #other)),
            Binary::And => (|a, b| Some(a & b), quote!(#self & #other)),
            Binary::Or => (|a, b| Some(a | b), quote!(#self | #other)),
            Binary::Shl => (|a, b| a.checked_shl(b.try_into().ok()?), quote!(#self << #other)),
            Binary::Shr => (|a, b| a.checked_shr(b.try_into().ok()?), quote!(#self >> #other)),
            _ => return None,
        };
        match (self, other) {
            (&Self::Known(a), &Self::Known(b)) => known(a, b).map(Self::Known),
            _ => Some(Self::Written(written)),
        }
    }
}

/// Needs the types that `elaborate` finds. A float whose width is still open gets the one that makes this
/// hold.
pub fn refuse_mantissas(function: &mut Function) -> syn::Result<()> {
    if function.bits.is_empty() {
        return Ok(());
    }
    let uses = Uses::of(function);
    let mut singles = Vec::new();
    let mut doubts = HashMap::default();
    for op in uses.ops.iter().filter(|op| op.results.iter().any(|result| function.bits.contains(result))) {
        let float = function.ty(op.args[0]);
        let escaping = |mantissa| uses.escaping(op.results[0], &Word::Known(mantissa));
        let kind = function.types.kind(float);
        match escaping(if *kind == Kind::F32 { F32_MANTISSA } else { F64_MANTISSA }) {
            Word::Known(0) => {}
            Word::Written(lost) => _ = doubts.insert(op.results[0], lost),
            _ if *kind == Kind::Float(None) && escaping(F32_MANTISSA).is_zero() => singles.push(float),
            Word::Known(_) => return Err(syn::Error::new(op.span, ADVICE)),
        }
    }
    singles.into_iter().for_each(|float| function.types.presume(float, Kind::F32));
    function.body.walk_mut(&mut |op| {
        if let (OpKind::Opaque(opaque), [bits]) = (&mut op.kind, &op.results[..])
            && let Some(lost) = doubts.get(bits)
        {
            let expr = &mut Rc::make_mut(opaque).expr;
            *expr = syn::parse_quote_spanned!(op.span=> {
                const { ::core::assert!((#lost) == 0, #ADVICE) };
                #expr
            });
        }
    });
    Ok(())
}

struct Uses<'a> {
    function: &'a Function,
    ops: Vec<&'a Op>,
    /// The integers that are computed from literals and named constants alone.
    words: HashMap<Value, Word>,
}

impl<'a> Uses<'a> {
    fn of(function: &'a Function) -> Self {
        let mut uses = Self { function, ops: Vec::new(), words: HashMap::default() };
        function.body.walk(&mut |op| {
            uses.words.extend(uses.word(op).map(|word| (op.results[0], word)));
            uses.ops.push(op);
        });
        uses
    }

    fn word(&self, op: &Op) -> Option<Word> {
        let operand = |at: usize| self.words.get(&op.args[at]);
        match &op.kind {
            OpKind::Const(Const::Number(digits)) => digits.parse().ok().map(Word::Known),
            OpKind::Load(_)
                if let Storage::Global(path) = &self.function.vars[op.places[0].root].storage
                    && op.places[0].path.is_empty() =>
            {
                Some(Word::Written(quote!(#path as ::core::primitive::u64)))
            }
            OpKind::Prim(Prim::Coerce) => operand(0).cloned(),
            OpKind::Prim(Prim::Not) => Word::Known(u64::MAX).with(Binary::Sub, operand(0)?),
            OpKind::Prim(Prim::Binary(op)) => operand(0)?.with(*op, operand(1)?),
            _ => None,
        }
    }

    /// Zero if none of the bits in `mask` of the value `bits` is used, other than in a comparison.
    fn escaping(&self, bits: Value, mask: &Word) -> Word {
        let yields = |region: &Region| region.yields.contains(&bits);
        if mask.is_zero()
            || yields(&self.function.body)
            || self.ops.iter().any(|op| op.regions.iter().any(yields))
        {
            return mask.clone();
        }
        let users = self.ops.iter().filter(|op| op.operands().any(|operand| operand == bits));
        let through = |op: &&Op| match self.passed_on(op, bits, mask) {
            Some(kept) => self.escaping(op.results[0], &kept),
            None => mask.clone(),
        };
        let escaping = users.map(through).filter(|lost| !lost.is_zero());
        escaping.reduce(|a, b| a.with(Binary::Or, &b).unwrap_or(a)).unwrap_or(Word::Known(0))
    }

    /// Where the bits in `mask` of the operand `bits` are in the result of `op`, if that can be told.
    fn passed_on(&self, op: &Op, bits: Value, mask: &Word) -> Option<Word> {
        // A signed type could have a bit of the mantissa as its sign, which a shift then copies.
        let is_below = |bound: u64| matches!(*mask, Word::Known(mask) if mask < bound);
        match &op.kind {
            OpKind::Prim(Prim::Binary(test)) if test.is_comparison() => Some(Word::Known(0)),
            OpKind::Prim(Prim::Binary(Binary::And)) => {
                mask.with(Binary::And, op.args.iter().find_map(|arg| self.words.get(arg))?)
            }
            &OpKind::Prim(Prim::Binary(shift @ (Binary::Shl | Binary::Shr))) if op.args[0] == bits => {
                mask.with(shift, self.words.get(&op.args[1])?)
            }
            OpKind::Prim(Prim::Binary(Binary::Or | Binary::Xor) | Prim::Not) => Some(mask.clone()),
            OpKind::Prim(Prim::Cast(ty)) => match ty.text() {
                "u32" | "u64" => Some(mask.clone()),
                "i32" => is_below(1 << 31).then(|| mask.clone()),
                "i64" => is_below(1 << 63).then(|| mask.clone()),
                _ => None,
            },
            _ => None,
        }
    }
}
