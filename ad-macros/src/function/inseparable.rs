//! A function whose signature the call protocol cannot carry has no rule, since its callers inline it.

use pullback_ir::resolve::{Carriage, Reach, Sight};
use pullback_ir::syntax::Signature;
use syn::{Error, Result};

const ADVICE: &str = "is differentiated only where it is inlined: in its own crate, and without recursion";

/// How far a function with an attribute of its own is taken to be reached.
pub fn reach(sight: Option<&Sight>, by_attribute: Reach) -> Reach {
    match sight.filter(|sight| by_attribute > Reach::Possible && sight.own_ties().is_inseparable()) {
        Some(sight) if sight.reach() < Reach::Asked => Reach::Possible,
        _ => by_attribute,
    }
}

pub fn refuse_rule(signature: &Signature, sight: &Sight) -> Result<()> {
    let ties = sight.own_ties();
    let mut parameters = signature.parameters.iter().zip(&ties.parameters);
    if let Some((parameter, _)) =
        parameters.find(|(it, carriage)| it.is_differentiated() && **carriage >= Carriage::Uncarried)
    {
        let advice = format!("a function that takes this type {ADVICE}; take a slice or a `&mut`");
        return Err(Error::new_spanned(&parameter.referent, advice));
    }
    if ties.result >= Carriage::Uncarried && !sight.gives_own_self_back() {
        let advice = format!("a function that returns this type {ADVICE}; return a `Vec` or an index");
        return Err(Error::new_spanned(&signature.result, advice));
    }
    Ok(())
}
