//! Runs a rule on arrays of complex numbers.
//!
//! A holomorphic operation has the rule that it has for floats, with complex coefficients. A real operand has no
//! imaginary derivative, and a real result takes the real part. An adjoint is read and written as its conjugate,
//! since the transpose of a step then has the same coefficients.

use super::linear::{Call, Linear, Locate, OnComplexArrays, Reads, Term};
use super::number::Number;
use super::operand::Family;
use super::region::{Line, Shape};
use super::rules::plane::Z;
use super::track::Track;
use crate::buffers::Buffer;

/// The rule `R`, which has `N` operands. Only its flow is another.
pub struct OverComplex<R, const N: usize>(R);

impl<R: Linear, const N: usize> Linear for OverComplex<R, N> {
    type Writes = R::Writes;
    const READS: Reads = R::READS;
    const HAS_KINKS: bool = R::HAS_KINKS;
    const LOCATE: Option<Locate> = R::LOCATE;

    fn flow<T: Track>(call: &Call<'_, T>) {
        if const { matches!(R::ON_COMPLEX, OnComplexArrays::Own) } {
            R::flow_on_pairs(call);
        } else if const { matches!(R::ON_COMPLEX, OnComplexArrays::AsReals) } {
            let operands: [_; N] = std::array::from_fn(|at| as_reals(call.operands[at]));
            R::flow(&Call { operands: &operands, result: as_reals(call.result), ..*call });
        } else {
            let floats: [_; N] = std::array::from_fn(|at| numbers(&call.operands[at]));
            let operands: [_; N] = std::array::from_fn(|at| planar(&call.operands[at], &floats[at]));
            let floats = numbers(&call.result);
            let scratch = Planar::new(call.scratch, true);
            R::flow(&Call {
                operands: &operands,
                result: planar(&call.result, &floats),
                region: call.region,
                scratch,
            });
        }
    }
}

fn as_reals<T: Track>(term: Term<'_, T>) -> Term<'_, T> {
    if term.is_complex { Term { shape: Shape::new(&[1, 2 * term.len()]), ..term } } else { term }
}

fn has_pairs<T: Track>(term: &Term<'_, T>) -> bool {
    term.is_complex || term.family == Family::Complex
}

fn numbers<T: Track>(term: &Term<'_, T>) -> Buffer<Z<T::Number>> {
    match has_pairs(term) {
        true => Buffer::collect(term.floats.chunks_exact(2).map(|pair| Z(pair[0], pair[1]))),
        false => Buffer::collect(term.floats.iter().map(|&re| Z(re, Number::of(0.0)))),
    }
}

fn planar<'a, T: Track>(term: &Term<'_, T>, floats: &'a [Z<T::Number>]) -> Term<'a, Planar<T>> {
    let term = term.with(floats, Planar::new(term.track, has_pairs(term)));
    if term.family == Family::Complex {
        Term { family: Family::Scalar, shape: Shape::SCALAR, ..term }
    } else {
        term
    }
}

/// Complex derivatives in a track of floats.
#[derive(Clone, Copy)]
struct Planar<T> {
    floats: T,
    line: Line,
    /// Whether each has an imaginary part, which follows the real one.
    has_pairs: bool,
    is_conjugated: bool,
}

impl<T: Track> Planar<T> {
    fn new(floats: T, has_pairs: bool) -> Self {
        Self {
            floats,
            line: Line { start: 0, step: 1 },
            has_pairs,
            is_conjugated: T::IS_REVERSE && !T::IS_PATTERN,
        }
    }

    /// Where the real part is.
    fn position(self, at: usize) -> usize {
        self.line.at(at) * (1 + usize::from(self.has_pairs))
    }

    /// A derivative times a coefficient. Rules write zero for an element that takes no part.
    fn chained(slope: Option<Z<T::Number>>, by: impl FnOnce() -> Z<T::Number>) -> Option<Z<T::Number>> {
        let slope = slope?;
        if T::IS_PATTERN {
            return Some(Z(slope.0 + slope.1, slope.0 + slope.1));
        }
        Some(by()).filter(|by| by.value() != 0.0 || by.tangent() != 0.0).map(|by| slope * by)
    }
}

impl<T: Track> Track for Planar<T> {
    type Number = Z<T::Number>;
    const IS_REVERSE: bool = T::IS_REVERSE;
    const EPSILON: f64 = T::EPSILON;
    const IS_PATTERN: bool = T::IS_PATTERN;

    #[inline]
    fn read(self, at: usize) -> Option<Self::Number> {
        let at = self.position(at);
        let re = self.floats.read(at);
        let im = if self.has_pairs { self.floats.read(at + 1) } else { None };
        let [re, im] = re.or(im).map(|_| [re, im].map(|part| part.unwrap_or(Number::of(0.0))))?;
        Some(Z(re, if self.is_conjugated { -im } else { im }))
    }

    #[inline]
    fn increase(self, at: usize, Z(re, im): Self::Number) {
        let at = self.position(at);
        self.floats.increase(at, re);
        if self.has_pairs {
            self.floats.increase(at + 1, if self.is_conjugated { -im } else { im });
        }
    }

    fn conjugated(self) -> Self {
        Self { is_conjugated: !self.is_conjugated && !T::IS_PATTERN, ..self }
    }

    fn along(self, Line { start, step }: Line) -> Self {
        Self { line: Line { start: self.line.start + start, step }, ..self }
    }

    fn is_absent(self) -> bool {
        self.floats.is_absent()
    }

    fn add(self, from: Self, len: usize, by: impl Fn(usize) -> Self::Number) {
        let (to, from) = if T::IS_REVERSE { (from, self) } else { (self, from) };
        for at in 0..if to.is_absent() || from.is_absent() { 0 } else { len } {
            Self::chained(from.read(at), || by(at)).into_iter().for_each(|term| to.increase(at, term));
        }
    }

    fn pass(self, from: Self, len: usize) {
        let (to, from) = if T::IS_REVERSE { (from, self) } else { (self, from) };
        (0..len).for_each(|at| from.read(at).into_iter().for_each(|term| to.increase(at, term)));
    }

    fn add_unbounded(
        self,
        from: Self,
        len: usize,
        by: &dyn Fn(usize) -> <Self::Number as Number>::Unbounded,
    ) {
        let bounded =
            |part: <T::Number as Number>::Unbounded| T::Number::with_tangent(part.value(), part.tangent());
        self.add(from, len, |at| Z(bounded(by(at).0), bounded(by(at).1)));
    }

    fn scale(self, len: usize, by: impl Fn(usize) -> Self::Number) {
        for at in 0..len {
            let scaled = Self::chained(self.read(at), || by(at));
            self.floats.from(self.position(at)).clear(1 + usize::from(self.has_pairs));
            scaled.into_iter().for_each(|slope| self.increase(at, slope));
        }
    }

    fn clear(self, len: usize) {
        (0..len).for_each(|at| self.floats.from(self.position(at)).clear(1 + usize::from(self.has_pairs)));
    }
}
