//! itertools' methods and macros, whose iterators are lowered as `std`'s are.

use super::expr::Demand;
use super::guess::Receiver;
use super::method::MethodName;
use super::val::Val;
use super::{Flow, Lowerer, position};
use crate::guesses::Meaning;
use crate::ir::Kind;
use crate::library::{self, Shelf};
use crate::names::arguments_of;
use crate::syntax::{NodeId, ids, last_name};

pub(crate) const MACROS: [&str; 2] = ["izip", "iproduct"];

impl Lowerer<'_> {
    pub(super) fn itertools_method(
        &mut self,
        method: MethodName,
        (target, through): Receiver,
        args: &[Val],
    ) -> Flow<Option<Val>> {
        let name = &*method.to_string();
        let is_iterator = matches!(target, Val::Iter(_))
            || (matches!(target, Val::Range(_)) || self.kind_of(target) == Kind::Iterator)
                && args.iter().any(|arg| self.is_tainted(arg));
        let Some(definition) = library::named(Shelf::Itertools, name).filter(|_| is_iterator) else {
            return Ok(None);
        };
        self.guess_method(method, Meaning::OfTrait("::itertools::Itertools".into()), Vec::new());
        let items = through.map_or(target.clone(), |access| target.clone().borrowed(access));
        let mut args = [&[Val::Iter(self.iterator(items)?)], args].concat();
        if definition.parameters.ends_with(&["shape"]) {
            let shape = self.shape_of_tuples(method);
            if name == "tuple_combinations"
                && matches!(&shape, Val::Tuple(parts) if !matches!(parts.len(), 2 | 3) && !self.is_stand_in(parts.len()))
            {
                return self
                    .refuse("the derivative follows combinations of two or three; write nested loops");
            }
            args.push(shape);
        }
        self.try_library(Shelf::Itertools, name, &args)
    }

    /// `izip!` or `iproduct!`.
    pub(super) fn itertools_macro(&mut self, call: &syn::ExprMacro) -> Flow<Option<Val>> {
        let name = last_name(&call.mac.path);
        let mut arguments = if MACROS.contains(&&*name) { arguments_of(&call.mac) } else { Vec::new() };
        ids::number_arguments(NodeId::of(&call.attrs), &mut arguments);
        let mut joined = None;
        for (at, argument) in arguments.iter().enumerate() {
            let items = self.receiver(argument, Demand::IntoIterator)?;
            let items = Val::Iter(self.iterator(items)?);
            joined = Some(match (joined, &*name, at) {
                (None, "iproduct", _) if arguments.len() == 1 => return Ok(None),
                (None, ..) => items,
                (Some(first), "izip", 1) => self.iterator_method("zip", first, vec![items], None)?,
                (Some(earlier), "izip", _) => self.piece_of_library("zipped_too", &[earlier, items])?,
                (Some(first), _, 1) => self.piece_of_library("product_of", &[first, items])?,
                (Some(earlier), ..) => self.piece_of_library("multiplied_too", &[earlier, items])?,
            });
        }
        Ok(joined)
    }

    /// Whether it is one of those macros, and borrows floats mutably.
    pub(super) fn zips_unique_borrow(&self, call: &syn::ExprMacro) -> bool {
        MACROS.contains(&&*last_name(&call.mac.path))
            && arguments_of(&call.mac).iter().any(|argument| self.ends_in_borrow_of_floats(argument))
    }

    pub(super) fn on_tuples(&mut self, name: &str, args: &[Val]) -> Flow<Option<Val>> {
        Ok(Some(match (name, args) {
            ("arity", [Val::Tuple(shape)]) => Val::Ssa(self.b.usize(shape.len())),
            ("is_pair", [Val::Tuple(shape)]) => Val::Flag(shape.len() == 2),
            ("tuple_of", [Val::Tuple(shape), make]) => {
                let part = |at| {
                    let at = Val::Ssa(self.b.usize(at));
                    self.apply(make.clone(), vec![at]).and_then(|part| self.pin("part", part, false))
                };
                Val::Tuple((0..shape.len()).map(part).collect::<Flow<_>>()?)
            }
            ("without_first", [Val::Tuple(parts)]) => Val::Tuple(parts[1..].to_vec()),
            ("appended", [Val::Tuple(parts), last]) => {
                Val::Tuple([parts, std::slice::from_ref(last)].concat())
            }
            ("appended", [pair, last]) => {
                let pair = self.pin("pair", pair.clone(), false)?;
                let count =
                    if let Kind::Tuple(parts) = self.kind_of(&pair) { parts.len() } else { return Ok(None) };
                let parts =
                    (0..count).map(|at| self.field(pair.clone(), &position(at))).collect::<Flow<Vec<_>>>()?;
                self.read(Val::Tuple([parts, vec![last.clone()]].concat()))?
            }
            _ => return Ok(None),
        }))
    }
}
