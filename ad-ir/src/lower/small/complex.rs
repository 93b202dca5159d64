//! The operators and methods of complex numbers, whose formulas are in the library.

use crate::ir::{Binary, Small};
use crate::library::{self, Shelf};
use crate::lower::guess::Receiver;
use crate::lower::method::MethodName;
use crate::lower::val::Val;
use crate::lower::{Flow, Lowerer};

/// These give a complex number, but have branches that their dense rules know more of.
const LEFT_TO_RULES: &str =
    "sqrt cbrt ln log10 log2 powi powu powf powc tan asin acos atan tanh asinh acosh atanh";
/// These take `&self`, so a trait's method that takes `self` comes first.
const BORROWING: [&str; 5] = ["conj", "inv", "norm_sqr", "scale", "unscale"];

pub(super) fn is_method(name: &str) -> bool {
    library::holds(Shelf::Complex, name) || LEFT_TO_RULES.split(' ').any(|it| it == name)
}

impl Lowerer<'_> {
    /// The library's formula `name`, as a complex number if it gives two floats.
    pub(super) fn complex_formula(&mut self, name: &str, args: &[Val], shape: Small) -> Flow<Option<Val>> {
        Ok(match self.try_library(Shelf::Complex, name, args)? {
            Some(Val::Tuple(parts)) => {
                let parts =
                    parts.into_iter().map(|part| self.scalar(part, shape.element)).collect::<Flow<_>>()?;
                Some(self.build(shape, parts))
            }
            other => other,
        })
    }

    /// The two parts of a complex number, or a float by itself.
    fn parts_of(&mut self, val: &Val, shape: Small) -> Flow<Option<Vec<Val>>> {
        Ok(match self.floats_of(val) {
            Some(own) if own.is_like(shape) => {
                Some(self.elements_of(val, own)?.into_iter().map(Val::Ssa).collect())
            }
            _ => self.factor(val, shape)?.map(|factor| vec![Val::Ssa(factor)]),
        })
    }

    pub(super) fn complex_operator(
        &mut self,
        op: Binary,
        left: &Val,
        right: &Val,
        shape: Small,
    ) -> Flow<Option<Val>> {
        let mark = self.b.mark();
        // The real operand may be what says that the elements are floats.
        self.factor(right, shape)?;
        let (Some(left), Some(right)) = (self.parts_of(left, shape)?, self.parts_of(right, shape)?) else {
            self.b.rewind(mark);
            return Ok(None);
        };
        let name = format!("{}{}", if left.len() == 1 { "real_" } else { "" }, op.name());
        let result = self.complex_formula(&name, &[left, right].concat(), shape)?;
        if result.is_none() {
            self.b.rewind(mark);
        }
        Ok(result)
    }

    pub(super) fn complex_method(
        &mut self,
        method: MethodName,
        receiver: Receiver,
        args: &[Val],
        is_involved: bool,
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let (target, through) = receiver;
        let Some(shape) = self.floats_of(target) else { return Ok(None) };
        if LEFT_TO_RULES.split(' ').any(|it| it == name) {
            let result = self.method_with_rule(method, target.clone(), through, args.to_vec())?;
            let [found, known] = [self.type_as_value(&result), self.small_type(shape)];
            self.types().unify(found, known);
            return Ok(Some(result));
        }
        let is_formula = library::find(Shelf::Complex, name, 2 + args.len()).is_some()
            && crate::ir::Operator::of_method(name).is_none()
            && (is_involved || !BORROWING.contains(&name) && through.is_none() || name == "norm_sqr");
        if !is_formula {
            return Ok(None);
        }
        let mut given = self.parts_of(target, shape)?.unwrap_or_default();
        for arg in args {
            given.push(Val::Ssa(self.scalar(arg.clone(), shape.element)?));
        }
        self.complex_formula(name, &given, shape)
    }
}
