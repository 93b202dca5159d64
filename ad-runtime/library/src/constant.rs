//! Lets the library's settings and errors stand among differentiated values.

/// Makes types `Differentiable` with no room for a derivative. A checkpoint saves a clone of one.
macro_rules! constant {
    ($($ty:ty),*) => {$(
        impl pullback_runtime::tangent::Differentiable for $ty {
            type Tangent = pullback_runtime::tangent::Zero;

            fn zero_tangent(&self) -> Self::Tangent {
                pullback_runtime::tangent::Zero
            }

            fn __mismatch(&self, _: &Self::Tangent) -> Option<pullback_runtime::tangent::Mismatch> {
                None
            }

            fn __each_float(&self, _: &mut impl FnMut(pullback_runtime::tangent::Leaf)) {}
            fn __map_floats(&mut self, _: &mut impl FnMut(f64) -> f64) {}

            fn __duplicate<A: pullback_runtime::tangent::Audit>(&self) -> Self {
                self.clone()
            }

            fn __save(&self, log: &mut pullback_runtime::tape::Log) {
                log.save_clone(self);
            }

            fn __restore(log: &mut pullback_runtime::tape::Log) -> Self {
                log.restore_clone()
            }
        }
    )*};
}
pub(crate) use constant;
