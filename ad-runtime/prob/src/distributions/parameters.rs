//! One tangent type for all built-in families. A derive for each would be a tenth of this crate's code.

use pullback_macros::Differentiable;

/// The layout of every family: a tuple in the order of `new`.
#[derive(Differentiable)]
#[autodiff(crate = crate)]
pub struct Family<P> {
    pub(super) parameters: P,
}

/// Gives a type with that layout the tangent of a [`Family`].
macro_rules! differentiable {
    ($family:ident: $tuple:ty) => {
        impl pullback_runtime::tangent::Differentiable for $family {
            type Tangent = super::parameters::FamilyTangent<pullback_runtime::tangent::Tan<$tuple>>;

            #[inline]
            fn zero_tangent(&self) -> Self::Tangent {
                Self::Tangent { parameters: self.parameters.zero_tangent() }
            }
            #[inline]
            fn __mismatch(&self, tangent: &Self::Tangent) -> Option<pullback_runtime::tangent::Mismatch> {
                self.parameters.__mismatch(&tangent.parameters)
            }
            fn __each_float(&self, visitor: &mut impl FnMut(pullback_runtime::tangent::Leaf)) {
                self.parameters.__each_float(visitor);
            }
            fn __map_floats(&mut self, map: &mut impl FnMut(f64) -> f64) {
                self.parameters.__map_floats(map);
            }
            #[inline]
            fn __save(&self, log: &mut pullback_runtime::tape::Log) {
                self.parameters.__save(log);
            }
            #[inline]
            fn __restore(log: &mut pullback_runtime::tape::Log) -> Self {
                Self { parameters: <$tuple>::__restore(log) }
            }
            #[inline]
            fn __recycle(&mut self) {
                self.parameters.__recycle();
            }
        }
    };
}
pub(super) use differentiable;
