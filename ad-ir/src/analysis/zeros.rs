//! Finds the roots whose adjoints may cancel where no witness sees it.
//!
//! # Note [Roots in memory]
//!
//! ```text
//! let noise = Normal { mean, sd: variance.sqrt() };
//! draws.iter().map(|&z| noise.at(z).exp()).sum()
//! ```
//!
//! At a variance of zero, with draws that add up to zero, no slope is zero, and yet the adjoint of `sd` is. It
//! has cancelled in the shadow of `noise`, which looks just as it would if nothing had used it. Only the
//! additions to that shadow could tell, and a test in each of those would slow all code down.
//!
//! So only a float that is known to be a root is *watched*: it is read from where the crate, or this function,
//! keeps one. If it is zero and gets an adjoint, it reports to the common witness (see Note [The common
//! witness]). And where the multiples of one root are *spread* over memory, whatever adjoint comes back counts
//! for its own witness.

use super::Terms;
use super::flows::{Flows, joins, moves};
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Callee, Constructor, Extreme, FloatFn, Function, Op, OpKind, Origin, Place, Prim, Region, Step,
    Value,
};
use crate::syntax::label_of;
use crate::syntax::last_name;

/// A nest of this many loops may be a product of matrices, which a test would break up.
const DEPTH_OF_PRODUCTS: usize = 3;

#[derive(Default)]
pub struct Zeros {
    /// The terms whose operand is watched, by result and operand.
    pub watched: HashSet<(Value, Value)>,
    /// A root is multiplied where it cannot be watched.
    pub has_unwatched: bool,
    /// The floats that are linear in a root which has several uses.
    pub linear: HashSet<Value>,
    /// Those of them that go into memory.
    pub spread: HashSet<Value>,
    /// The roots, and all that holds them as they are.
    pub held: HashSet<Origin>,
    /// What holds a root that the crate's text does not show there, so that no callee would watch it.
    pub untold: HashSet<Origin>,
    /// The roots that are read from memory.
    pub read: Vec<Value>,
    /// What is made of those, and the memory of any that is not watched. See Note [Changed roots].
    pub out_of_sight: Vec<Origin>,
}

struct Survey<'a> {
    function: &'a Function,
    terms: &'a Terms,
    /// How many loops are around each value.
    depths: HashMap<Value, usize>,
    /// The results that each float has a term in.
    uses: HashMap<Value, Vec<Value>>,
    products: HashSet<Value>,
    sums: Flows,
    /// Into memory and out of it, with no arithmetic.
    copies: Flows,
    /// The roots that have witnesses of their own.
    roots: Vec<Value>,
    /// What the crate says holds roots.
    holders: Vec<Origin>,
    loads: Vec<Load>,
    /// The floats that become parts of something.
    stored: HashSet<Value>,
    /// What goes into each field.
    fields: Vec<(Value, String)>,
}

struct Load {
    part: Value,
    whole: Origin,
    field: Option<String>,
}

impl Zeros {
    pub fn of(function: &Function, terms: &Terms) -> Self {
        let mut survey = Survey {
            function,
            terms,
            depths: HashMap::default(),
            uses: HashMap::default(),
            products: HashSet::default(),
            sums: Flows::default(),
            copies: Flows::default(),
            roots: Vec::new(),
            holders: Vec::new(),
            loads: Vec::new(),
            fields: Vec::new(),
            stored: HashSet::default(),
        };
        survey.region(&function.body, 0);
        let mut zeros = Self::default();
        survey.watch(&mut zeros);
        survey.spread(&mut zeros);
        zeros
    }
}

fn value(origin: Origin) -> Option<Value> {
    if let Origin::Value(value) = origin { Some(value) } else { None }
}

/// The name of the innermost field that `place` is in.
pub(super) fn field_of(place: &Place) -> Option<String> {
    place.path.iter().rev().find_map(|step| match step {
        Step::Field(member) | Step::Variant(_, member) => Some(label_of(member)),
        _ => None,
    })
}

/// The name of the field that `op` puts its argument `part` in.
pub(super) fn field_for(op: &Op, part: Value) -> Option<String> {
    match &op.kind {
        OpKind::Construct(Constructor::Record(_, members, _)) => {
            let mut given = members.iter().zip(&op.args).filter(|&(_, &arg)| arg == part);
            given.next().filter(|_| given.next().is_none()).map(|(member, _)| label_of(member))
        }
        OpKind::Construct(Constructor::Tuple) => {
            op.args.iter().position(|&arg| arg == part).map(|at| at.to_string())
        }
        _ => field_of(op.places.first()?),
    }
}

impl Survey<'_> {
    fn is_float(&self, value: Value) -> bool {
        self.function.types.is_float(self.function.ty(value))
    }

    fn region(&mut self, region: &Region, depth: usize) {
        for op in &region.ops {
            let inner = depth + usize::from(matches!(op.kind, OpKind::Loop(_)));
            op.regions.iter().for_each(|region| self.region(region, inner));
            self.depths.extend(op.results.iter().map(|&result| (result, depth)));
            for (from, to) in joins(op).into_iter().filter(|_| matches!(op.kind, OpKind::If)) {
                self.sums.add(Origin::Value(from), Origin::Value(to));
            }
            match &op.kind {
                OpKind::Prim(prim) => self.prim(op, prim),
                OpKind::Call(call) => self.call(&call.callee, op),
                _ => self.memory(op),
            }
        }
    }

    fn prim(&mut self, op: &Op, prim: &Prim) {
        let result = op.results[0];
        if let (Prim::Coerce | Prim::Ascribe(_), &[arg]) = (prim, &op.args[..]) {
            return self.copies.add(Origin::Value(arg), Origin::Value(result));
        }
        let function = prim.float_fn();
        let is_product = matches!(function, Some(FloatFn::Mul | FloatFn::MulAdd | FloatFn::Div));
        self.products.extend(is_product.then_some(result));
        for term in self.terms.get(&result).into_iter().flatten() {
            self.uses.entry(term.operand).or_default().push(result);
            if term.steepness.is_some() {
                let is_root = function.is_some_and(|it| Extreme::given_by(it) == Extreme::Finite);
                self.roots.extend(is_root.then_some(result));
            } else if is_product || matches!(prim, Prim::Neg | Prim::Binary(Binary::Add | Binary::Sub)) {
                self.sums.add(Origin::Value(term.operand), Origin::Value(result));
            }
        }
    }

    fn call(&mut self, callee: &Callee, op: &Op) {
        let name = match callee {
            Callee::Function(path) | Callee::Associated { path, .. } => last_name(&path.path),
            Callee::Method(name, _) => name.to_string(),
            _ => return,
        };
        if let Some(&result) =
            op.results.first().filter(|_| self.function.root_names.functions.contains(&name))
        {
            self.roots.extend(self.is_float(result).then_some(result));
            self.holders.push(Origin::Value(result));
        }
    }

    fn memory(&mut self, op: &Op) {
        let names = &self.function.root_names;
        let place = op.places.first();
        let is_part = matches!(op.kind, OpKind::Construct(_) | OpKind::Insert)
            || place.is_some_and(|place| !place.path.is_empty());
        let field = place.and_then(field_of);
        let is_in_field = field.as_ref().is_some_and(|field| names.fields.contains(field));
        for (from, to) in moves(op) {
            self.copies.add(from, to);
            match (from, to) {
                (Origin::Value(part), _) => {
                    self.stored.extend((is_part && self.is_float(part)).then_some(part));
                    self.fields.extend(field_for(op, part).map(|field| (part, field)));
                }
                (Origin::Var(var), Origin::Value(read)) => {
                    let is_named = names.variables.contains(&*self.function.vars[var].name);
                    self.holders.extend(is_named.then_some(from));
                    self.holders.extend(is_in_field.then_some(to));
                    if is_part {
                        self.loads.push(Load { part: read, whole: from, field: field.clone() });
                    } else if is_named && self.is_float(read) {
                        self.roots.push(read);
                    }
                }
                _ => {}
            }
        }
    }

    /// A sum over a buffer of roots is common, and gives each of them one adjoint, which cannot cancel.
    fn watch(&self, zeros: &mut Zeros) {
        let roots = self.roots.iter().copied().map(Origin::Value);
        let held = self.copies.after(roots.chain(self.holders.iter().copied()));
        let is_held = |value: Value| held.contains(&Origin::Value(value));
        let filled = self.fields.iter().filter(|(part, _)| is_held(*part)).map(|(_, field)| field);
        let fields: HashSet<_> = filled.chain(&self.function.root_names.fields).collect();
        let is_root =
            |load: &&Load| is_held(load.part) && load.field.as_ref().is_none_or(|it| fields.contains(it));
        let mut uses = HashMap::<_, Vec<(Value, Value)>>::default();
        for Load { part, whole, field } in self.loads.iter().filter(is_root) {
            let coerced = self.copies.forward.get(&Origin::Value(*part)).into_iter().flatten();
            for float in coerced.copied().filter_map(value).chain([*part]).filter(|&it| self.is_float(it)) {
                let results = self.uses.get(&float).into_iter().flatten();
                uses.entry((whole, field)).or_default().extend(results.map(|&result| (result, float)));
            }
        }
        for ((whole, field), of_whole) in &uses {
            for &(result, float) in of_whole {
                zeros.read.push(float);
                zeros.out_of_sight.push(Origin::Value(result));
                let is_product = self.products.contains(&result);
                if is_product && self.depths[&result] >= DEPTH_OF_PRODUCTS {
                    zeros.has_unwatched = true;
                } else if is_product || of_whole.len() > 1 || field.is_some() {
                    zeros.watched.insert((result, float));
                } else {
                    zeros.out_of_sight.push(**whole);
                }
            }
        }
        let names = &self.function.root_names;
        let is_named =
            |part: Value| self.fields.iter().any(|(it, field)| *it == part && names.fields.contains(field));
        let unnamed = self.stored.iter().copied().filter(|&part| is_held(part) && !is_named(part));
        let told = self.copies.after(self.holders.iter().copied());
        zeros.untold = &self.copies.after(unnamed.map(Origin::Value)) - &told;
        zeros.held = held;
    }

    fn spread(&self, zeros: &mut Zeros) {
        for &root in &self.roots {
            let linear: Vec<_> =
                self.sums.after([Origin::Value(root)]).into_iter().filter_map(value).collect();
            let stored: Vec<_> = linear.iter().copied().filter(|it| self.stored.contains(it)).collect();
            let is_repeated = |part| self.depths.get(part) > self.depths.get(&root);
            if stored.len() > 1 || stored.iter().any(is_repeated) {
                zeros.spread.extend(stored);
                zeros.linear.extend(linear);
            }
        }
    }
}
