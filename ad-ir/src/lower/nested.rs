//! A call of a sibling's entry point becomes the sibling's body, marked to be differentiated in place.
//!
//! Each differentiated argument goes into a variable of its own, and only those vary in the inner
//! derivative. So it is not confused with the outer one, even if the same data comes in twice.

use super::val::{UNIT, Val};
use super::{Flow, Lowerer};
use crate::ir::{Const, Constructor, Kind, Mutability, Op, OpKind, Order, Place, Region, Step, Ty, Value};
use crate::syntax::{Passing, Signature, bare, mentions, short_length};
use syn::{Type, parse_quote};

pub(super) const ENTRY_POINTS: [&str; 4] = ["grad", "value_and_grad", "vjp", "jvp"];

enum Argument {
    Whole(Val),
    /// An array, which has to be put together where its elements vary.
    Elements(Vec<Place>),
}

impl Lowerer<'_> {
    /// The result of `function::entry(args)`, if that is a derivative which has to be differentiated.
    pub(super) fn nested(&mut self, function: &str, entry: &str, args: &[Val]) -> Flow<Option<Val>> {
        let is_derivative = ENTRY_POINTS.contains(&entry) && self.source.scope.has_function(None, function);
        if !is_derivative || !args.iter().any(|arg| self.is_tainted(arg)) {
            return Ok(None);
        }
        let signature = self.nested_signature(function)?;
        let inputs: Vec<_> =
            signature.parameters.iter().filter(|parameter| parameter.is_differentiated()).collect();
        let extra = match entry {
            "jvp" => inputs.len(),
            "vjp" => usize::from(!signature.returns_unit()),
            _ => 0,
        };
        if args.len() != signature.parameters.len() + extra {
            return self.refuse(format!(
                "`{function}::{entry}` takes {} arguments",
                signature.parameters.len() + extra
            ));
        }
        let order = if entry == "jvp" { Order::Tangent } else { Order::Adjoint };
        let mut op = Op::new(OpKind::Derive(order), self.b.span);
        let mut passed = Vec::from_iter(args[..args.len() - extra].iter().cloned().map(Argument::Whole));
        let given = &args[args.len() - extra..];
        let mut zeros = Vec::new();
        let mut lengths = Vec::new();
        let differentiated = signature
            .parameters
            .iter()
            .zip(args.iter().zip(&mut passed))
            .filter(|(p, _)| p.is_differentiated());
        for (at, (parameter, (written, arg))) in differentiated.enumerate() {
            let label = parameter.label();
            let len = short_length(&parameter.referent).filter(|_| parameter.passing == Passing::Owned);
            let ascribed = self.ascribe(written.clone(), &parameter.ty())?;
            let whole = self.variable(&label, ascribed, false, None)?;
            // A short array varies by its elements, which can then be SSA values.
            let len = len.filter(|_| {
                self.b.function.types.element(whole.ty).is_some_and(|item| self.b.function.types.is_f64(item))
            });
            let places = self.elements(&label, whole, len)?;
            *arg = match len {
                Some(_) => Argument::Elements(places.clone()),
                None => Argument::Whole(Val::Place(places[0].clone())),
            };
            if order == Order::Adjoint {
                zeros.push(self.zeros(&places[0])?);
            } else {
                let mut tangent = given[at].clone();
                if has_own_tangent(&parameter.referent) {
                    tangent = self.ascribe(tangent, &parameter.ty())?;
                }
                let tangent = self.variable("tangent", tangent, false, None)?;
                for (place, tangent) in places.iter().zip(self.elements("tangent", tangent, len)?) {
                    let (shadow, shape) = self.spread(Val::Place(tangent))?;
                    self.expect_shape(place, shape, "tangent", &label)?;
                    op.args.push(shadow);
                }
            }
            op.places.extend(places);
            lengths.push(len);
        }
        let result_ty = self.infer().written(&signature.result);
        let mut seed_shape = None;
        if entry.ends_with("grad") {
            self.types().presume(result_ty, Kind::Float(None));
            op.args.push(self.b.constant(Const::One, result_ty));
        } else if entry == "vjp" {
            let mut seed = given.first().cloned().unwrap_or(UNIT);
            if has_own_tangent(&signature.result) {
                seed = self.ascribe(seed, &signature.result)?;
            }
            let shadow;
            (shadow, seed_shape) = self.spread(seed)?;
            op.args.push(shadow);
        }
        op.regions.push(self.nested_body(function, passed, result_ty)?);
        let of = if order == Order::Tangent {
            vec![result_ty]
        } else {
            op.places.iter().map(|place| place.ty).collect()
        };
        let types: Vec<_> = of.into_iter().map(|ty| self.types().shadow(ty)).collect();
        op.results = [result_ty].into_iter().chain(types).map(|ty| self.b.function.new_value(ty)).collect();
        let results = op.results.clone();
        self.b.push(op);

        let result = self.variable("value", Val::Ssa(results[0]), false, None)?;
        self.expect_shape(&result, seed_shape, "seed", "result")?;
        let mut derivatives = Vec::new();
        if order == Order::Tangent {
            let zeros = self.zeros(&result)?;
            derivatives.push(self.gathered(results[1], zeros, &signature.result));
        }
        let mut adjoints = &results[1..];
        for ((parameter, len), zeros) in inputs.iter().zip(lengths).zip(zeros) {
            let own;
            (own, adjoints) = adjoints.split_at(len.unwrap_or(1));
            derivatives.push(match len {
                Some(_) => Val::Ssa(self.float_array(own)),
                None => self.gathered(own[0], zeros, &parameter.referent),
            });
        }
        let derivative = if derivatives.len() == 1 { derivatives.remove(0) } else { Val::Tuple(derivatives) };
        Ok(Some(if entry == "grad" {
            derivative
        } else {
            Val::Tuple(vec![self.read(Val::Place(result))?, derivative])
        }))
    }

    /// Variables that may vary: `whole`, or else one for each of its `len` elements.
    fn elements(&mut self, name: &str, whole: Place, len: Option<usize>) -> Flow<Vec<Place>> {
        let element = |at| {
            let index = Step::Index(self.b.usize(at), whole.ty);
            let item = self.b.load(&whole.then(index, Ty::F64));
            self.variable(name, Val::Ssa(item), false, None)
        };
        let places = len.map_or(Ok(vec![whole.clone()]), |len| (0..len).map(element).collect())?;
        places.iter().for_each(|place| self.b.function.vars[place.root].tainted = true);
        Ok(places)
    }

    fn float_array(&mut self, items: &[Value]) -> Value {
        let ty = self.types().array_of(Ty::F64, Some(items.len()));
        self.construct_as(Constructor::Array, items, ty)
    }

    fn nested_signature(&self, function: &str) -> Flow<Signature> {
        let scope = self.source.scope;
        let signature = scope.sibling(None, function).and_then(|sibling| {
            let read = |wrt: Option<&[syn::Ident]>| {
                Signature::read(&sibling.signature, &syn::Generics::default(), wrt).ok()
            };
            let applies = |name: &&syn::Ident| read(Some(std::slice::from_ref(name))).is_some();
            let inherited = scope.wrt.as_ref().map(|names| names.iter().filter(applies).cloned().collect());
            read(sibling.wrt.clone().or(inherited).as_deref())
        });
        let is_plain = |signature: &Signature| {
            !signature.has_callbacks() && signature.parameters.iter().all(|p| p.passing != Passing::Unique)
        };
        signature.filter(is_plain).map_or_else(|| self.refuse(unnestable(function)), Ok)
    }

    fn nested_body(&mut self, function: &str, args: Vec<Argument>, result_ty: Ty) -> Flow<Region> {
        let outer = std::mem::replace(&mut self.enclosing.is_derivative, true);
        let lowered = self.region(|this| {
            let assemble = |arg| match arg {
                Argument::Whole(val) => val,
                Argument::Elements(places) => {
                    let items: Vec<_> = places.iter().map(|place| this.b.load(place)).collect();
                    Val::Ssa(this.float_array(&items))
                }
            };
            let args: Vec<_> = args.into_iter().map(assemble).collect();
            let Some(result) = this.inline(None, function, None, &args)? else {
                return this.refuse(unnestable(function));
            };
            let result = this.materialize(result)?;
            let found = this.ty(result);
            this.types().unify(result_ty, found);
            this.b.current().yields = vec![result];
            Ok(())
        });
        self.enclosing.is_derivative = outer;
        match lowered? {
            (region, true) => Ok(region),
            (_, false) => self.refuse(format!("`{function}` never returns, so it has no derivative")),
        }
    }

    /// A zero tangent of what is in `place`, unless that is a float.
    fn zeros(&mut self, place: &Place) -> Flow<Option<Value>> {
        let runtime = self.source.runtime;
        let ty = self.types().unknown();
        let given = [("value", Val::Place(place.clone()).borrowed(Mutability::Shared))];
        (!self.is_scalar(place.ty))
            .then(|| self.native(parse_quote!(#runtime::Filled::zeros(value)), &given, ty))
            .transpose()
    }

    /// A user's tangent as a shadow, and zeros of its shape.
    fn spread(&mut self, tangent: Val) -> Flow<(Value, Option<Value>)> {
        let place = self.variable("tangent", tangent, false, None)?;
        let shape = self.zeros(&place)?;
        let tangent = self.b.load(&place);
        Ok((
            if shape.is_some() {
                self.construct(Constructor::Spread, &[tangent], Kind::Shadow)
            } else {
                tangent
            },
            shape,
        ))
    }

    fn expect_shape(&mut self, place: &Place, shape: Option<Value>, role: &str, name: &str) -> Flow<()> {
        let Some(shape) = shape else { return Ok(()) };
        let runtime = self.source.runtime;
        let ty = self.types().unknown();
        let given =
            [("value", Val::Place(place.clone()).borrowed(Mutability::Shared)), ("shape", Val::Ssa(shape))];
        self.native(parse_quote!(#runtime::check_shape(value, &shape, #role, #name)), &given, ty).map(drop)
    }

    /// `shadow` as the tangent that a user gets for a `primal`.
    fn gathered(&mut self, shadow: Value, zeros: Option<Value>, primal: &Type) -> Val {
        let Some(zeros) = zeros else { return Val::Ssa(shadow) };
        let ty = match primal {
            _ if !has_own_tangent(primal) => self.types().add(Kind::Owned),
            Type::Slice(syn::TypeSlice { elem, .. }) => self.infer().written(&parse_quote!(Vec<#elem>)),
            _ => self.infer().written(primal),
        };
        Val::Ssa(self.b.compute(OpKind::Construct(Constructor::Gathered), &[shadow, zeros], &[], ty))
    }
}

/// Whether it is written as floats in slices, arrays, tuples and `Vec`s.
fn has_own_tangent(ty: &Type) -> bool {
    match bare(ty) {
        Type::Array(array) => has_own_tangent(&array.elem),
        other => !mentions(other, |name| !["f32", "f64", "Vec"].iter().any(|known| name == known)),
    }
}

fn unnestable(function: &str) -> String {
    format!(
        "this derivative is differentiated again, which needs the body of `{function}` \
         inlined; give that function no generics, closures, `&mut` parameters, custom \
         rules or items, or pass `stop_gradient(..)`"
    )
}
