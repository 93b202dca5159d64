//! One statement for each operation.

use super::{Emitter, code};
use crate::ir::{
    Const, Constructor, Container, FIELD_OF_ROTATION, FIELD_OF_UNIT, FloatType, Kind, Mutability, Op, OpKind,
    Origin, Place, Prim, Query, Read, Steepness, Step, Storage, Syntax, Var,
};
use Mutability::{Shared, Unique};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

impl Emitter<'_> {
    pub(super) fn op(&mut self, op: &Op) -> TokenStream {
        if op.call().is_none() && op.places.first().is_some_and(|place| self.function.vars[place.root].shadow)
        {
            return self.shadow_op(op);
        }
        let args = self.values(&op.args);
        let rt = self.rt();
        let expr = match &op.kind {
            OpKind::Const(_) | OpKind::Checkpoint(_) => return TokenStream::new(),
            OpKind::Retire(has_buffers) => {
                let name = self.var_name(op.places[0].root);
                if *has_buffers {
                    code!(self, #rt::key_of(&#name).__retire(#name))
                } else {
                    code!(self, ::core::mem::drop(#name))
                }
            }
            OpKind::Recycle => {
                let place = self.place(&op.places[0], Unique);
                code!(self, #rt::key_of(&#place).__recycle_in(&mut #place))
            }
            OpKind::If => return self.branch(op),
            OpKind::Loop(kind) => return self.planned_loop(op, *kind),
            OpKind::Sweeps => return self.sweeps(op),
            OpKind::Call(call) => return self.call(op, call),
            OpKind::Opaque(opaque) => return self.opaque(op, opaque),
            OpKind::Declare => return self.declare(op, args.first()),
            OpKind::Store => return self.store(op, &args[0]),
            OpKind::Swap => return self.swap(op),
            OpKind::Unpack(pattern, names) => {
                let place = self.place(&op.places[0], Shared);
                let results = self.names_of(&op.results);
                return code!(self, let (#(#results),*) = match #place {
                    #pattern => (#(#names),*),
                    _ => ::core::unreachable!()
                };);
            }
            OpKind::Prim(prim) => self.prim(op, prim, &args),
            OpKind::Construct(constructor) => self.construct(op, constructor, &args),
            OpKind::Load(_) | OpKind::Query(_) => self.read(op, &op.kind),
            OpKind::Insert | OpKind::Remove | OpKind::Truncate => {
                let place = self.place(&op.places[0], Unique);
                match op.kind {
                    OpKind::Insert => code!(self, #rt::Growable::insert_at(&mut #place, #(#args),*)),
                    OpKind::Remove => code!(self, #rt::Growable::remove_at(&mut #place, #(#args),*)),
                    _ => code!(self, #rt::Growable::cut_to(&mut #place, #(#args),*)),
                }
            }
            OpKind::Tape(tape) => self.tape(op, tape, &args),
            OpKind::Seed | OpKind::SeedTangent => {
                let half = syn::Index::from(usize::from(matches!(op.kind, OpKind::SeedTangent)));
                let seed =
                    if self.derivative.is_second() { code!(self, seed.#half) } else { code!(self, seed) };
                if self.function.is_scalar(op.results[0]) { code!(self, #rt::cast(#seed)) } else { seed }
            }
            OpKind::Block(_) | OpKind::Exit(_) | OpKind::Anchor(_) | OpKind::Derive(_) => {
                unreachable!("these are gone after preparation")
            }
            OpKind::Take
            | OpKind::Clear
            | OpKind::Accumulate
            | OpKind::AccumulateScaled
            | OpKind::Rescale
            | OpKind::Reshape(_) => {
                unreachable!("these apply to shadows")
            }
        };
        self.statement(op, expr)
    }

    pub(super) fn statement(&mut self, op: &Op, expr: TokenStream) -> TokenStream {
        match op.results.first() {
            Some(&result) => self.define(result, expr),
            None => code!(self, #expr;),
        }
    }

    fn float_method(&self, name: &str, op: &Op, args: &[TokenStream]) -> TokenStream {
        match self.function.types.kind(self.function.ty(op.args[0])) {
            Kind::Float(Some(float @ (FloatType::F32 | FloatType::F64))) => {
                let float = Ident::new(float.name(), self.span());
                let method = Ident::new(name, self.span());
                code!(self, <#float>::#method(#(#args),*))
            }
            _ => {
                let rt = self.rt();
                let method = Ident::new(&format!("__{name}"), self.span());
                code!(self, #rt::Math::#method(#(#args),*))
            }
        }
    }

    fn prim(&mut self, op: &Op, prim: &Prim, args: &[TokenStream]) -> TokenStream {
        let rt = self.rt();
        let a = &args[0];
        let b = args.get(1);
        let parsed = |text: &str| self.parsed(text);
        let lanes = || self.enabled_lanes();
        // The forms without lanes are quicker to check.
        let may_use_lanes = self.function.allows(crate::ir::Optimisation::Vectors);
        match prim {
            Prim::Binary(op) => {
                let symbol = parsed(op.symbol());
                code!(self, #a #symbol #b)
            }
            Prim::Wrapping(op) => {
                let method = Ident::new(&format!("wrapping_{}", op.name()), self.span());
                code!(self, usize::#method(#a, #b))
            }
            Prim::Float(function) => self.float_method(function.name(), op, args),
            Prim::Test(predicate) => self.float_method(predicate.name(), op, args),
            Prim::Int(function) => {
                let method = Ident::new(function.name(), self.span());
                let rest = &args[1..];
                code!(self, #a.#method(#(#rest),*))
            }
            Prim::Cast(ty) => {
                let ty = parsed(ty.text());
                code!(self, #a as #ty)
            }
            Prim::Ascribe(ty) => {
                let ty = parsed(ty.text());
                code!(self, ::core::convert::identity::<#ty>(#a))
            }
            Prim::Select => {
                let otherwise = &args[2];
                code!(self, if #a { #b } else { #otherwise })
            }
            Prim::Scale if self.is_slope(op.results[0]) && may_use_lanes => {
                let lanes = lanes();
                code!(self, #rt::Slope::scaled_in(#a, #b, #lanes))
            }
            Prim::Sum if self.is_slope(op.results[0]) && may_use_lanes => {
                let lanes = lanes();
                code!(self, #rt::Slope::plus_in(#a, #b, #lanes))
            }
            Prim::Chain => code!(self, #rt::Slope::chained(#a, #b)),
            Prim::Scale => code!(self, #rt::Slope::scaled(#a, #b)),
            Prim::Curve => {
                let lanes = lanes();
                code!(self, #rt::Slope::curved_in(#a, #b, #lanes))
            }
            Prim::Doubt(steepness) => {
                let is_root = *steepness == Steepness::Root;
                code!(self, #rt::doubted(#(#args,)* #is_root))
            }
            Prim::Report(extreme) => code!(self, #rt::reported(#a, #b, #rt::#extreme)),
            Prim::Common(extreme) => code!(self, #rt::common_witness(&#a, #rt::#extreme)),
            Prim::Size => code!(self, #rt::witness_of(#a)),
            Prim::Vanished => code!(self, #rt::where_vanished(#a, #b)),
            Prim::Mark => code!(self, #rt::marked(#a, #b)),
            Prim::Marked => code!(self, #rt::witness_of_marked(#a)),
            Prim::Rescaled => code!(self, #rt::rescaled(#a, #b)),
            Prim::Alike | Prim::Tangent | Prim::WithTangent => unreachable!("differentiation leaves none"),
            Prim::Refloat => code!(self, #rt::lit(#rt::Real::real_into(#a))),
            // The operator needs its operand's type at once, which a key may get only later.
            Prim::Neg if self.is_unnamed_float(op.results[0]) => code!(self, ::core::ops::Neg::neg(#a)),
            Prim::Neg => code!(self, -#a),
            Prim::Not => code!(self, !#a),
            Prim::Sum => code!(self, #a + #b),
            Prim::Widen => code!(self, #rt::widen(#a)),
            Prim::Coerce => code!(self, #rt::scalar(&#a)),
            Prim::Real => code!(self, #rt::lit(f64::from(#a))),
            Prim::Steps => code!(self, #rt::steps(#a, #b)),
            Prim::Forward => code!(self, #rt::forward(#a, #b)),
        }
    }

    fn construct(&mut self, op: &Op, constructor: &Constructor, args: &[TokenStream]) -> TokenStream {
        let rt = self.rt();
        let a = args.first();
        let b = args.get(1);
        let c = args.get(2);
        match constructor {
            Constructor::Tuple => code!(self, (#(#args,)*)),
            Constructor::Array
                if let Some(matrix) = self.function.types.small(self.function.ty(op.results[0])) =>
            {
                let home = self.parsed(matrix.home);
                let columns = args.chunks(matrix.rows).map(|column| quote!([#(#column),*]));
                code!(self, #home::SMatrix::from_array_storage(#home::ArrayStorage([#(#columns),*])))
            }
            Constructor::Array => code!(self, [#(#args),*]),
            Constructor::Vec => code!(self, #rt::vec_of([#(#args),*])),
            Constructor::RepeatArray(len) => code!(self, [#a; #len]),
            Constructor::RepeatVec
                if matches!(
                    self.function.types.kind(self.function.ty(op.args[0])),
                    Kind::Sequence(Container::Vec, _)
                ) =>
            {
                code!(self, #rt::repeated_rows(#a, #b))
            }
            Constructor::RepeatVec => code!(self, #rt::repeated(#a, #b)),
            Constructor::Spread => code!(self, #rt::spread(#a)),
            Constructor::Gathered => code!(self, #rt::gathered(#a, #b)),
            Constructor::Growable(Container::Vec) => code!(self, #rt::vec_with_room(#a)),
            Constructor::Growable(_) => code!(self, #rt::with_room(#a)),
            Constructor::Record(_, members, _)
                if let Some(layout) = self.function.types.layout(self.function.ty(op.results[0]))
                    && layout.fields.iter().any(|field| field.is_private) =>
            {
                let given =
                    |member| members.iter().zip(args).find(|(it, _)| *it == member).map(|(_, arg)| arg);
                let args = layout.fields.iter().map(|field| given(&field.member));
                let path = &layout.path;
                let constructor = crate::names::accessors::constructor();
                code!(self, #path::#constructor(#(#args),*))
            }
            Constructor::Record(path, members, _)
                if let Some(small) = self.function.types.small(self.function.ty(op.results[0]))
                    && let Some(function) = small.family.constructor() =>
            {
                let function = self.parsed(function);
                let given = |field| members.iter().position(|it| *it == field).map(|at| &args[at]);
                let args = small.members().into_iter().map(given);
                code!(self, #path::#function(#(#args),*))
            }
            // The pattern is there to fail for a function whose name has a capital.
            Constructor::Record(path, _, Syntax::Parentheses) => {
                code!(self, { let it = #path(#(#args),*); if let #path(..) = &it {} it })
            }
            Constructor::Record(path, members, _)
                if let [syn::Member::Named(name)] = &members[..]
                    && name == FIELD_OF_UNIT =>
            {
                code!(self, #path::new_unchecked(#a))
            }
            Constructor::Record(path, members, _)
                if let [syn::Member::Named(name)] = &members[..]
                    && name == FIELD_OF_ROTATION =>
            {
                code!(self, #path::from_matrix_unchecked(#a))
            }
            Constructor::Record(path, members, Syntax::Braces) => code!(self, #path { #(#members: #args),* }),
            Constructor::Boxed(function) => code!(self, #function(#(#args),*)),
            Constructor::Closure(stored) => self.stored_closure(stored, args),
            Constructor::Converted => code!(self, ::core::convert::From::from(#a)),
            Constructor::ArrayOf => code!(self, #rt::array_keyed(#c, #a)),
            Constructor::Mapped => code!(self, #rt::WithItems::with_items(#c, #a)),
            Constructor::Unmapped => code!(self, #rt::Mappable::items(&*#a)),
            Constructor::Failure => code!(self, #rt::FailsAs::failure(#a)),
        }
    }

    /// A load or a query.
    pub(super) fn read(&mut self, op: &Op, kind: &OpKind) -> TokenStream {
        let rt = self.rt();
        let argument = op.args.first().map(|&arg| self.value(arg));
        let whole = op.places.first().map(|place| self.place(place, Shared)).or(argument.clone());
        let last = op.places.first().and_then(|place| place.path.last());
        let is_moved = op.results.first().is_some_and(|&result| !self.function.is_scalar(result));
        match (kind, last) {
            (OpKind::Load(Read::Move | Read::Duplicate), _)
                if self.function.types.is_handle(op.places[0].ty) =>
            {
                code!(self, ::core::clone::Clone::clone(&#whole))
            }
            (OpKind::Load(Read::Move), None)
                if matches!(self.function.vars[op.places[0].root].storage, Storage::Deferred) =>
            {
                let name = self.var_name(op.places[0].root);
                match self.usage().last_moves.contains(&op.results[0]) {
                    true => code!(self, #rt::held(#name.take())),
                    false => code!(self, #rt::Slot(&mut #name).__moved()),
                }
            }
            (OpKind::Load(Read::Move), Some(Step::Payload)) if is_moved => {
                let parent = self.parent(&op.places[0], Shared);
                code!(self, #rt::held(#parent.__into_value()))
            }
            (OpKind::Load(Read::Move), Some(Step::Variant(path, member))) if is_moved => {
                let parent = self.parent(&op.places[0], Shared);
                self.variant_field(parent, path, member)
            }
            (OpKind::Load(Read::Element), Some(&(Step::Index(index, _) | Step::Located(index, ..)))) => {
                let parent = self.parent(&op.places[0], Shared);
                let index = self.value(index);
                code!(self, #rt::key_of(&#parent).__element(&#parent, #index))
            }
            (OpKind::Load(how @ (Read::Clone | Read::Duplicate)), _) => {
                let clone = if *how == Read::Clone {
                    code!(self, #whole.clone())
                } else if is_moved && !self.function.types.is_transparent(op.places[0].ty) {
                    code!(self, #rt::key_of(&#whole).__copy(&#whole))
                } else {
                    code!(self, ::core::clone::Clone::clone(&#whole))
                };
                // rustc may not know the type of a duplicate yet, and would take it for a `Vec`.
                match (self.function.types.kind(op.places[0].ty), how) {
                    (Kind::Sequence(Container::Vec, _), _) | (Kind::Unknown | Kind::Owned, Read::Clone)
                        if is_moved =>
                    {
                        code!(self, #rt::or_else(#rt::key_of(&#whole).__pooled_clone(&#whole), || #clone))
                    }
                    _ => clone,
                }
            }
            (OpKind::Load(Read::ToOwned), _) => code!(self, #whole.to_owned()),
            (OpKind::Load(Read::Mapped), _) => code!(self, #whole.__mapped()),
            (OpKind::Load(Read::ToVec), Some(&Step::Range(start, len))) => {
                let parent = self.parent(&op.places[0], Shared);
                let start = self.value(start);
                let len = self.value(len);
                code!(self, #rt::copied_run(&#parent, #start, #len))
            }
            (OpKind::Load(Read::ToVec), _)
                if matches!(self.function.types.kind(op.places[0].ty), Kind::Sequence(..)) =>
            {
                code!(self, #rt::to_vec(&#whole[..]))
            }
            (OpKind::Load(Read::ToVec), _) => code!(self, #whole.to_vec()),
            (OpKind::Load(Read::Coerce), _) => code!(self, #rt::scalar(&#whole)),
            (OpKind::Load(Read::Borrow), _) => code!(self, &#whole),
            (OpKind::Query(Query::Len), _) => code!(self, #rt::len(&#whole)),
            (OpKind::Query(Query::PartLength), _) => code!(self, #rt::threads::part_length(#argument)),
            (OpKind::Query(Query::Finite), _) => {
                // Tokens of the macro's own would report the attribute's line.
                let users = |mut token: proc_macro2::TokenTree| {
                    token.set_span(op.span);
                    token
                };
                let path: TokenStream = quote!(#rt::expect_finite).into_iter().map(users).collect();
                quote_spanned!(op.span=> #path(&#argument))
            }
            (OpKind::Query(Query::OwnLen), _) => code!(self, #whole.len()),
            (OpKind::Query(Query::InBounds), _) => code!(self, let _ = &#whole),
            (OpKind::Query(Query::HasPayload), _) => code!(self, #rt::Fallible::__value(&#whole).is_some()),
            (&OpKind::Query(Query::Locate(access)), _) => {
                let location = match access {
                    Shared => code!(self, #rt::locate(&#whole, #argument)),
                    Unique => code!(self, #rt::LocateMut::locate_mut(&#whole, #argument)),
                };
                match self.function.is_scalar(op.args[0]) {
                    true => location,
                    false => code!(self, (#rt::position(&#argument), #location)),
                }
            }
            (OpKind::Query(Query::Matches(pattern)), _) if pattern.to_string().starts_with('"') => {
                code!(self, &#whole[..] == #pattern)
            }
            (OpKind::Query(Query::Matches(pattern)), _) => {
                code!(self, match #whole { #pattern => true, _ => false })
            }
            _ => quote!(#whole),
        }
    }

    fn declare(&mut self, op: &Op, init: Option<&TokenStream>) -> TokenStream {
        let var = op.places[0].root;
        let name = self.var_name(var);
        let data = &self.function.vars[var];
        let init = match (init, &data.storage) {
            (Some(init), _) => init.clone(),
            (None, Storage::Deferred) => return code!(self, let mut #name = ::core::option::Option::None;),
            (None, _) => self.constant(&Const::Undefined, data.ty),
        };
        let mut tokens = match &data.annotation {
            Some(written) => code!(self, let mut #name: #written = #init;),
            None => self.binding(code!(self, mut #name), init, data.ty),
        };
        tokens.extend(self.bind_shadow_key(Origin::Var(var), &name));
        if matches!(self.function.vars[var].storage, Storage::Deferred) {
            tokens.extend(code!(self, let mut #name = ::core::option::Option::Some(#name);));
        }
        tokens
    }

    fn store(&mut self, op: &Op, value: &TokenStream) -> TokenStream {
        let place = &op.places[0];
        if matches!(self.function.vars[place.root].storage, Storage::Deferred) && place.path.is_empty() {
            let name = self.var_name(place.root);
            let stored = self.fresh("stored");
            let key = self.bind_shadow_key(Origin::Var(place.root), &stored);
            return code!(self, let #stored = #value; #key #name = ::core::option::Option::Some(#stored););
        }
        let place = self.place(place, Unique);
        code!(self, #place = #value;)
    }

    fn swap(&mut self, op: &Op) -> TokenStream {
        let [a, b] = [&op.places[0], &op.places[1]];
        if let (
            Some(&(Step::Index(i, _) | Step::Located(i, ..))),
            Some(&(Step::Index(j, _) | Step::Located(j, ..))),
        ) = (a.path.last(), b.path.last())
            && let [first, second] =
                [a, b].map(|place| Place { path: place.path[..place.path.len() - 1].to_vec(), ..*place })
            && first.is_same(&second)
        {
            let parent = self.place(&first, Unique);
            let i = self.value(i);
            let j = self.value(j);
            return code!(self, #parent.swap(#i, #j););
        }
        let (split, places) = self.places_together(&[(a, Unique), (b, Unique)]);
        code!(self, #split ::core::mem::swap(#(&mut #places),*);)
    }

    /// The flag that says whether the parameter `var` is passed to the reverse half again.
    pub(super) fn is_passed_again(&mut self, var: Var) -> TokenStream {
        match self.function.vars[var].storage {
            Storage::Param(at, _) if self.derivative.is_split() => {
                self.calls.rereads.insert(at);
                self.signature.parameters[at].shadow_name("again").into_token_stream()
            }
            _ => quote!(true),
        }
    }

    /// Whether `var` is a parameter that is in an `Option` here, since it may not have been passed again.
    pub(super) fn is_optional(&self, var: Var) -> bool {
        self.nesting.is_replaying && matches!(self.function.vars[var].storage, Storage::Param(..))
    }
}
