//! The NaN that stands for a doubt. The compiler's Note [Vanished derivatives] explains it.

/// A quiet NaN whose payload survives in an `f32`. If a processor drops the payload, a NaN merely stays one.
const DOUBT: u64 = 0x7FFA << 48;

#[inline(always)]
pub(crate) fn nan_for(is_root: bool) -> f64 {
    if is_root { f64::from_bits(DOUBT) } else { f64::NAN }
}

#[inline(always)]
pub(crate) fn is_doubt(derivative: f64) -> bool {
    derivative.abs().to_bits() == DOUBT
}
