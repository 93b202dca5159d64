//! Operations. All have the same operand lists, and each kind says what its own mean.

use super::{
    Access, Call, Cost, Function, Identity, Mutability, Opaque, Operand, Order, Pass, Passing, Place, Prim,
    Region, RegionId, Storage, Value, Var,
};
use proc_macro2::{Ident, Span, TokenStream};
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct Op {
    pub identity: Identity,
    pub kind: OpKind,
    pub args: Vec<Value>,
    pub places: Vec<Place>,
    pub regions: Vec<Region>,
    pub results: Vec<Value>,
    pub span: Span,
    /// It may panic where the plain function does, so it stays even if its result is unused.
    pub traps: bool,
}

#[derive(Clone, Debug)]
pub enum OpKind {
    Const(Const),
    /// A pure function of scalars.
    Prim(Prim),
    /// The user's own tokens, run once.
    Opaque(Rc<Opaque>),
    Call(Rc<Call>),
    /// Builds an aggregate from `args`.
    Construct(Constructor),

    /// Starts the life of `places[0]`, with `args[0]` in it if there is one.
    Declare,
    Load(Read),
    /// Matches `places[0]` by value. Each result is one of these bindings, from the next place.
    Unpack(Rc<syn::Pat>, Rc<[Ident]>),
    Store,
    Swap,
    /// Inserts `args[1]` at `args[0]`.
    Insert,
    Remove,
    Truncate,
    /// Drops `places[0]`, a whole variable, and gives its buffers to the pool if that holds.
    Retire(bool),
    /// Gives the buffers in `places[0]` to the pool, just before it is overwritten.
    Recycle,
    /// Reads something that has no derivative.
    Query(Query),

    /// Two regions, chosen by `args[0]`, whose yields are the results.
    If,
    /// Runs its region at least once, or up to `args[0]` times if `bounded`.
    ///
    /// The remaining arguments start the carried values. The region takes a counter and those, and
    /// yields whether to go on and their next values. The results are the trip count and the last.
    Loop(Loop),
    /// A region that [`OpKind::Exit`] can leave. Both are gone once exits have become flags.
    Block(Label),
    Exit(Label),
    /// Differentiates its region by `places`, along the tangents or from the seed in `args`. The results are
    /// what the region yields, and then its tangent or their adjoints. Gone after preparation.
    Derive(Order),
    /// Marks a loop's body, which has this id, as checkpointed with `args[0]` snapshots. It is in the
    /// body's mirror too, without the argument.
    Checkpoint(RegionId),
    /// Where the variables of a lowering-time cell are to be declared. Gone after lowering.
    Anchor(usize),

    /// Reads a shadow and leaves zero in it.
    Take,
    Clear,
    Accumulate,
    /// Adds `places[1]` times `args[0]` to `places[0]`.
    AccumulateScaled,
    /// Multiplies `places[0]`, a run of floats, by `args[0]`.
    Rescale,
    /// Adds the shadow `args[0]`, in another shape, to `places[0]`. `args[1]` is a length.
    Reshape(Reshape),

    Tape(TapeOp),
    /// The forward sweep, which yields the result, and the reverse sweep. One of them runs.
    Sweeps,
    /// The seed of the reverse sweep.
    Seed,
    SeedTangent,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Const {
    /// The digits of a literal, without its suffix.
    Number(Rc<str>),
    /// A float that the compiler made up, whose type may be generic.
    Real(Rc<str>),
    Bool(bool),
    /// The zero derivative. Unlike the literal, it may be dropped from sums and products.
    Zero,
    /// What `sum` starts from: `-0.0` or `0`.
    EmptySum,
    One,
    /// Stands in on a path where a variable has no value.
    Undefined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Read {
    /// Moves or copies, as the user's code does.
    Move,
    /// The `clone` method, which looks through references.
    Clone,
    /// A clone in place of a move that rustc could not follow.
    Duplicate,
    /// The `to_owned` method, which makes an array of a view.
    ToOwned,
    /// Moves or borrows, as the `map` method of its type does.
    Mapped,
    ToVec,
    /// See [`Prim::Coerce`].
    Coerce,
    /// An element as `into_iter` yields it: a reference if the sequence is one.
    Element,
    /// A shared reference. What it points to cannot change, so it is differentiated as a copy.
    Borrow,
}

#[derive(Clone, Debug)]
pub enum Query {
    Len,
    /// The `len` method of a type that may be the user's own.
    OwnLen,
    /// Panics if the place is out of bounds.
    InBounds,
    /// Tests a pattern that binds nothing.
    Matches(TokenStream),
    /// Whether an `Option` or a `Result` holds its value.
    HasPayload,
    /// Where `args[0]` leads in a container of unknown type, by way of `index` or of `index_mut`.
    Locate(Mutability),
    /// How many of `args[0]` iterations go to one thread at a time.
    PartLength,
    /// Panics, at the user's line, unless the derivative `args[0]` is finite.
    Finite,
}

#[derive(Clone, Debug)]
pub enum Constructor {
    Tuple,
    Array,
    Vec,
    /// `[args[0]; len]`. `args[1]` is the length's value.
    RepeatArray(TokenStream),
    RepeatVec,
    /// An empty sequence with room for `args[0]`, of a type that rustc infers.
    Growable(super::Container),
    /// A struct or an enum variant, with the member that each argument goes to.
    Record(Rc<syn::Path>, Rc<[syn::Member]>, Syntax),
    /// What this function makes of `args[0]`: the same floats in another kind of box. It may take a constant too.
    Boxed(TokenStream),
    /// A closure with the captures `args[0]`, which vary, and `args[1]`, which do not.
    Closure(Rc<super::Stored>),
    /// The error `args[0]`, as `?` converts it.
    Converted,
    /// The `Vec` `args[0]`, of `args[1]` items, as the array that `args[2]` keys.
    ArrayOf,
    /// The `Vec` `args[0]`, of `args[1]` items, in place of the items of `args[2]`.
    Mapped,
    /// The `args[1]` items of the array, `Option` or `Result` that `args[0]` borrows, as a `Vec`.
    Unmapped,
    /// The `Option` or `Result` `args[0]`, which has no payload, as another.
    Failure,
    /// A user's tangent as a shadow.
    Spread,
    /// The shadow `args[0]` as a user's tangent, in the shape of the zeros `args[1]`.
    Gathered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Braces,
    Parentheses,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reshape {
    /// Between float widths, or to and from a type that may be an integer.
    Convert,
    SumItems,
    RepeatItem,
    Regroup,
    /// Adds nothing, but the loop with this body finds `args[0]` items in the shadow.
    Lengthen(RegionId),
    /// Only the error in a `Result`.
    Error,
    /// Only a mark, if the sum has vanished by the witness `args[0]`.
    Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop {
    pub bounded: bool,
    /// It may yield false.
    pub stops_early: bool,
    /// The counter runs down.
    pub reversed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

#[derive(Clone, Debug)]
pub enum TapeOp {
    /// Pushes `args[0]`, which stands for this value, or else is a buffer.
    Push(Option<Value>),
    /// Pops the copy of this value, or else a buffer.
    Pop(Option<Value>),
    /// Claims `args[0]` floats of this type and gives the position of the first.
    PushBlock(super::Ty),
    PopBlock(super::Ty),
    /// Pushes `args[0]` unless the replay is given this parameter.
    Spill(Var),
    /// Repeats a read of a parameter if the replay is given it, and pops what was spilled if not.
    Reread(Box<OpKind>),
}

impl Const {
    /// Whether it is written out, and is finite in a float of any width.
    pub fn is_finite(&self) -> bool {
        match self {
            Self::Number(digits) | Self::Real(digits) => digits.parse().is_ok_and(f32::is_finite),
            Self::One => true,
            Self::Bool(_) | Self::Zero | Self::EmptySum | Self::Undefined => false,
        }
    }
}

impl Op {
    pub fn new(kind: OpKind, span: Span) -> Self {
        Self {
            identity: Identity::default(),
            kind,
            args: Vec::new(),
            places: Vec::new(),
            regions: Vec::new(),
            results: Vec::new(),
            span,
            traps: false,
        }
    }

    /// Its arguments and the indices in its places, but nothing in its regions.
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        self.args.iter().copied().chain(self.places.iter().flat_map(Place::values))
    }

    /// Visits the same values, and is the faster way in an unoptimised build.
    pub fn each_operand(&self, visit: &mut dyn FnMut(Value)) {
        for &arg in &self.args {
            visit(arg);
        }
        for place in &self.places {
            for step in &place.path {
                step.each_value(visit);
            }
        }
    }

    pub fn operands_mut(&mut self, visit: &mut dyn FnMut(&mut Value)) {
        for arg in &mut self.args {
            visit(arg);
        }
        for place in &mut self.places {
            place.values_mut(visit);
        }
    }

    /// Visits it, and then the operations inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Op)) {
        visit(self);
        for region in &self.regions {
            region.walk(visit);
        }
    }

    /// Whether it or an operation inside it passes `test`.
    pub fn any(&self, test: &mut dyn FnMut(&Op) -> bool) -> bool {
        test(self) || self.regions.iter().any(|region| region.any(test))
    }

    /// The limit of a loop that has one.
    pub fn limit(&self) -> Option<Value> {
        matches!(self.kind, OpKind::Loop(Loop { bounded: true, .. })).then(|| self.args[0])
    }

    /// Whether it is a loop that does not stop before its limit.
    pub fn runs_to_its_limit(&self) -> bool {
        matches!(self.kind, OpKind::Loop(Loop { bounded: true, stops_early: false, .. }))
    }

    /// The starting values of a loop's carried values.
    pub fn inits(&self) -> &[Value] {
        &self.args[usize::from(self.limit().is_some())..]
    }

    /// The places that it may change or move out of, shadows among them.
    pub fn written<'a>(&'a self, function: &'a Function) -> impl Iterator<Item = &'a Place> {
        let writes = move |&(at, _): &(usize, &Place)| self.writes(function, at);
        self.places.iter().enumerate().filter(writes).map(|(_, place)| place)
    }

    /// Whether the place at this position is among those.
    pub fn writes(&self, function: &Function, at: usize) -> bool {
        let place = &self.places[at];
        let root = &function.vars[place.root];
        if !root.shadow && matches!(root.storage, Storage::Param(_, Passing::Shared) | Storage::Global(_)) {
            return false;
        }
        match &self.kind {
            OpKind::Load(Read::Move | Read::Mapped) => {
                !function.types.is_scalar(place.ty) && place.values().next().is_none()
            }
            OpKind::Unpack(..) | OpKind::AccumulateScaled => at == 0,
            OpKind::Load(_) | OpKind::Query(_) | OpKind::Tape(_) => false,
            OpKind::Opaque(opaque) => opaque.captures.iter().any(|capture| {
                capture.source == Operand::Place(at)
                    && matches!(capture.access, Access::Own | Access::Borrow(Mutability::Unique))
            }),
            OpKind::Call(call) => call.arguments.iter().any(|argument| {
                let written = match argument.pass {
                    Pass::Borrow(place, Mutability::Unique) | Pass::Native(place) => Some(place),
                    _ => None,
                };
                let [tangent, adjoints @ ..] = argument.loans;
                [written, written.and(tangent)].contains(&Some(at)) || adjoints.contains(&Some(at))
            }),
            _ => true,
        }
    }

    pub fn cost(&self) -> Cost {
        match &self.kind {
            OpKind::Const(_) => Cost::Free,
            OpKind::Prim(prim) => prim.cost(),
            _ => Cost::Addition,
        }
    }

    /// Removes the places that no argument of this call names any more.
    pub fn drop_unused_places(&mut self) {
        let OpKind::Call(call) = &mut self.kind else { return };
        let places = std::mem::take(&mut self.places);
        for argument in &mut Rc::make_mut(call).arguments {
            let borrowed =
                if let Pass::Borrow(at, _) | Pass::Native(at) = &mut argument.pass { Some(at) } else { None };
            for at in borrowed.into_iter().chain(argument.loans.iter_mut().flatten()) {
                self.places.push(places[*at].clone());
                *at = self.places.len() - 1;
            }
        }
    }

    /// The marker in the body of a checkpointed loop, or of its mirror.
    pub fn checkpoint(&self) -> Option<(RegionId, &Op)> {
        let body = self.regions.first().filter(|_| matches!(self.kind, OpKind::Loop(_)))?;
        body.ops
            .iter()
            .find_map(|op| if let OpKind::Checkpoint(site) = op.kind { Some((site, op)) } else { None })
    }

    pub fn call(&self) -> Option<&Call> {
        if let OpKind::Call(call) = &self.kind { Some(call) } else { None }
    }
}
