//! The questions that confirm the types of the operands of an operator that has been inlined.

use super::guess::IsOwner;
use super::{TypeOf, key};

pub fn exactly<Taken, Found: IsOwner<Taken>>(_operand: Found) -> Taken {
    key().any()
}

pub fn place_of<'a, Taken: ?Sized, Found: IsOwner<Taken> + ?Sized>(_place: TypeOf<Found>) -> &'a mut Taken {
    key().any()
}
