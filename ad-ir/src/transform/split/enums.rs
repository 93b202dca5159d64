//! Replaces the variables of an enum by a flag for each variant and a variable for each field that is read.
//!
//! That is done where the values are only made, passed from variable to variable, matched and taken apart, and
//! the fields are plain data. Nothing is put together again. The fields of the other variants are undefined.
//!
//! Needs what lowering leaves, and leaves that.

use super::parts::Parts;
use crate::hash::{HashMap, HashSet};
use crate::ir::{
    Binary, Builder, Const, Constructor, Function, Kind, Op, OpKind, Optimisation, Origin, Place, Query,
    Read, Step, Storage, Ty, Value, Var,
};
use crate::names::binds;
use crate::resolve::{ItemId, Sight};
use crate::syntax::plain;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Member, Pat};

pub fn run(function: &mut Function, sight: &Sight) {
    if !function.allows(Optimisation::Split) || !function.options.inlines {
        return;
    }
    let reader = Reader { sight };
    let shapes = reader.webs(function).shapes(function);
    if shapes.is_empty() {
        return;
    }
    let mut pass = Pass { reader, shapes, vars: HashMap::default(), values: HashMap::default() };
    pass.make_variables(function);
    // A value is used in inner regions too, so this goes from the outside in.
    let mut body = std::mem::take(&mut function.body);
    let mut b = Builder::new(std::mem::take(function));
    body.ops = pass.ops(&mut b, std::mem::take(&mut body.ops));
    *function = Function { body, ..b.function };
}

/// A variant, and one of its fields.
type Field = (ItemId, Member);

/// The type of what each member of a variant is given.
type Arguments = Vec<(Member, Ty)>;

/// What an operation does with an enum as a whole.
enum Deed {
    /// Gives its result this variant, with an argument for each member.
    Make(ItemId, Vec<Member>),
    /// Says whether its place has one of these variants.
    Test(Vec<ItemId>),
    /// Loads, declares or stores a variable.
    Pass,
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    sight: &'a Sight,
}

impl Reader<'_> {
    fn deed(&self, op: &Op) -> Option<Deed> {
        let is_of_variable = matches!(&op.places[..], [place] if place.path.is_empty());
        match &op.kind {
            OpKind::Construct(Constructor::Record(path, members, _)) => {
                Some(Deed::Make(self.sight.open_variant(path)?, members.to_vec()))
            }
            OpKind::Opaque(opaque) if op.results.len() == 1 && op.args.is_empty() => {
                match plain(&opaque.expr) {
                    Expr::Path(path) if path.qself.is_none() && op.places.is_empty() => {
                        let variant = self.sight.open_variant(&path.path)?;
                        self.sight.is_unit(variant).then(|| Deed::Make(variant, Vec::new()))
                    }
                    Expr::Macro(call) if is_of_variable && call.mac.path.is_ident("matches") => {
                        self.matched(&call.mac.parse_body_with(pattern_for_a_name).ok()?).map(Deed::Test)
                    }
                    _ => None,
                }
            }
            OpKind::Query(Query::Matches(pattern)) if is_of_variable => {
                self.matched(&Pat::parse_multi.parse2(pattern.clone()).ok()?).map(Deed::Test)
            }
            OpKind::Load(Read::Move | Read::Duplicate | Read::Clone) | OpKind::Declare | OpKind::Store => {
                is_of_variable.then_some(Deed::Pass)
            }
            _ => None,
        }
    }

    /// The variants that `pattern` matches, if it looks at nothing else.
    fn matched(&self, pattern: &Pat) -> Option<Vec<ItemId>> {
        let is_any = |part: &Pat| matches!(part, Pat::Wild(_) | Pat::Rest(_));
        let path = match pattern {
            Pat::Paren(inner) => return self.matched(&inner.pat),
            Pat::Or(any) => {
                let cases: Option<Vec<_>> = any.cases.iter().map(|case| self.matched(case)).collect();
                return cases.map(|cases| cases.concat());
            }
            Pat::Ident(name) if !binds(name) => &name.ident.clone().into(),
            Pat::Path(unit) if unit.qself.is_none() => &unit.path,
            Pat::TupleStruct(it) if it.qself.is_none() && it.elems.iter().all(is_any) => &it.path,
            Pat::Struct(it) if it.qself.is_none() && it.fields.iter().all(|it| is_any(&it.pat)) => &it.path,
            _ => return None,
        };
        Some(vec![self.sight.open_variant(path)?])
    }

    fn field_of(&self, place: &Place) -> Option<Field> {
        let Step::Variant(path, member) = place.path.first()? else { return None };
        Some((self.sight.open_variant(path)?, member.clone()))
    }

    fn webs(&self, function: &Function) -> Webs {
        let mut webs = Webs::default();
        let mut spoiled = Vec::new();
        function.body.yields.iter().for_each(|&value| spoiled.push(Origin::Value(value)));
        function.body.walk(&mut |op| {
            let inner = op.regions.iter().flat_map(|region| region.params.iter().chain(&region.yields));
            spoiled.extend(inner.copied().map(Origin::Value));
            let mut values: Vec<_> = op.operands().chain(op.results.iter().copied()).collect();
            let variable = op.places.first().map(|place| Origin::Var(place.root));
            match (self.deed(op), variable) {
                (Some(Deed::Make(variant, members)), _) => {
                    // A field with a destructor would be dropped at another time.
                    let is_data = |&arg: &Value| {
                        function.is_scalar(arg) || function.types.is_plain_data(function.ty(arg))
                    };
                    if op.args.iter().all(is_data) {
                        values.pop();
                    }
                    let given = members.into_iter().zip(&op.args);
                    let given = given.map(|(member, &arg)| (member, function.ty(arg))).collect();
                    webs.made.push((op.results[0], variant, given));
                }
                (Some(Deed::Pass), Some(variable)) => {
                    values.drain(..).for_each(|value| webs.join(variable, Origin::Value(value)));
                    let is_copy = matches!(op.kind, OpKind::Load(Read::Duplicate | Read::Clone));
                    webs.cloned.extend(is_copy.then_some(variable));
                    let is_local = matches!(
                        function.vars[op.places[0].root].storage,
                        Storage::Local | Storage::Deferred
                    );
                    spoiled.extend((!is_local).then_some(variable));
                }
                (Some(_), _) => {}
                (None, _) => {
                    let is_unpacking = matches!(op.kind, OpKind::Unpack(..));
                    for (at, place) in op.places.iter().enumerate() {
                        let root = Origin::Var(place.root);
                        match self.field_of(place) {
                            Some(field) => {
                                webs.reached.push((root, field, (place.path.len() == 1).then_some(place.ty)))
                            }
                            None if is_unpacking && at == 0 && place.path.is_empty() => {}
                            None => spoiled.push(root),
                        }
                    }
                }
            }
            spoiled.extend(values.into_iter().map(Origin::Value));
        });
        webs.spoiled = spoiled.into_iter().map(|member| webs.leader(member)).collect();
        for (value, variant, _) in &webs.made {
            let web = webs.leader(Origin::Value(*value));
            if !self.sight.is_cloned_alike(*variant) && webs.cloned.iter().any(|&it| webs.leader(it) == web) {
                webs.spoiled.insert(web);
            }
        }
        webs
    }
}

/// The arguments of a `matches!` that tests a variable, and has no guard.
fn pattern_for_a_name(input: ParseStream) -> syn::Result<Pat> {
    input.call(<syn::Ident as syn::ext::IdentExt>::parse_any)?;
    input.parse::<syn::Token![,]>()?;
    Pat::parse_multi(input)
}

/// The variables and values between which a whole passes.
#[derive(Default)]
struct Webs {
    links: HashMap<Origin, Origin>,
    made: Vec<(Value, ItemId, Arguments)>,
    /// Each with its declared type, if the place is all of the field.
    reached: Vec<(Origin, Field, Option<Ty>)>,
    cloned: Vec<Origin>,
    /// The leaders of those with which anything else is done.
    spoiled: HashSet<Origin>,
}

/// What stands for each member of a web: a flag for each variant, and then the fields.
#[derive(Clone, Default)]
struct Shape {
    variants: Vec<ItemId>,
    fields: Vec<(Field, Ty)>,
}

impl Webs {
    fn leader(&self, mut member: Origin) -> Origin {
        while let Some(&next) = self.links.get(&member) {
            member = next;
        }
        member
    }

    fn join(&mut self, a: Origin, b: Origin) {
        let [a, b] = [a, b].map(|member| self.leader(member));
        if a != b {
            self.links.insert(b, a);
        }
    }

    /// The shape of each member of a web that can be split.
    fn shapes(mut self, function: &mut Function) -> HashMap<Origin, Shape> {
        let mut shapes = HashMap::<Origin, Shape>::default();
        for &(value, variant, _) in &self.made {
            let variants = &mut shapes.entry(self.leader(Origin::Value(value))).or_default().variants;
            variants.extend((!variants.contains(&variant)).then_some(variant));
        }
        for (root, field, declared) in std::mem::take(&mut self.reached) {
            let web = self.leader(root);
            let Some(shape) = shapes.get_mut(&web) else { continue };
            let makers =
                self.made.iter().filter(|it| it.1 == field.0 && self.leader(Origin::Value(it.0)) == web);
            let given = makers.flat_map(|it| &it.2).filter(|(member, _)| *member == field.1).map(|it| it.1);
            let types: Vec<_> = declared.into_iter().chain(given).collect();
            match types.first().filter(|&&ty| types.iter().all(|&other| fits(function, ty, other))) {
                Some(&ty) => {
                    types.iter().for_each(|&other| function.types.unify(ty, other));
                    if shape.fields.iter().all(|(known, _)| *known != field) {
                        shape.fields.push((field, ty));
                    }
                }
                None => _ = self.spoiled.insert(web),
            }
        }
        shapes.retain(|web, _| !self.spoiled.contains(web));
        let members = self.links.keys().chain(shapes.keys());
        members.filter_map(|&member| Some((member, shapes.get(&self.leader(member))?.clone()))).collect()
    }
}

/// Whether `ty` is plain data that can be made from nothing, and `given` is that or a literal of its kind.
fn fits(function: &Function, ty: Ty, given: Ty) -> bool {
    let types = &function.types;
    let is_alike = match (types.kind(ty), types.kind(given)) {
        (Kind::Float(_), Kind::Float(None)) | (Kind::Int(_), Kind::Int(None)) => true,
        (a, b) if types.is_scalar(ty) => a == b,
        _ => types.is_plain_data(given),
    };
    is_alike && types.is_plain_data(ty) && has_only_parts(function, ty)
}

fn has_only_parts(function: &Function, ty: Ty) -> bool {
    let are_all_so = |parts: Parts| {
        parts.are_cloned_alike && parts.list.iter().all(|part| has_only_parts(function, part.ty))
    };
    function.types.is_scalar(ty) || Parts::of(function, ty).is_some_and(are_all_so)
}

struct Pass<'a> {
    reader: Reader<'a>,
    shapes: HashMap<Origin, Shape>,
    vars: HashMap<Var, Vec<Var>>,
    values: HashMap<Value, Vec<Value>>,
}

impl Pass<'_> {
    fn make_variables(&mut self, function: &mut Function) {
        let mut wholes = Vec::new();
        function
            .body
            .walk(&mut |op| wholes.extend(matches!(op.kind, OpKind::Declare).then(|| op.places[0].root)));
        for whole in wholes {
            let Some(shape) = self.shapes.get(&Origin::Var(whole)) else { continue };
            let data = function.vars[whole].clone();
            let flags = shape.variants.iter().map(|_| Ty::BOOL);
            let part = |ty| {
                let var = function.new_var(data.name.clone(), ty, Storage::Local, data.span);
                function.vars[var].tainted = data.tainted && function.types.may_hold_floats(ty);
                if function.vars[var].tainted && !function.types.is_scalar(ty) {
                    function.receivers.insert(Origin::Var(var));
                }
                var
            };
            self.vars.insert(whole, flags.chain(shape.fields.iter().map(|&(_, ty)| ty)).map(part).collect());
        }
    }

    fn ops(&mut self, b: &mut Builder, ops: Vec<Op>) -> Vec<Op> {
        b.open();
        for mut op in ops {
            for region in &mut op.regions {
                region.ops = self.ops(b, std::mem::take(&mut region.ops));
            }
            b.span = op.span;
            self.op(b, op);
        }
        b.close().ops
    }

    fn op(&mut self, b: &mut Builder, mut op: Op) {
        let made = op.results.first().and_then(|&result| self.shapes.get(&Origin::Value(result)));
        let whole = op.places.first().filter(|it| it.path.is_empty() && self.vars.contains_key(&it.root));
        let deed = (made.is_some() || whole.is_some()).then(|| self.reader.deed(&op)).flatten();
        match (deed, made, whole.map(|place| place.root)) {
            (Some(Deed::Make(variant, members)), Some(shape), _) => {
                let mut parts: Vec<_> = shape.variants.iter().map(|&it| b.bool(it == variant)).collect();
                for ((owner, member), ty) in &shape.fields {
                    let given = members.iter().position(|it| it == member).filter(|_| *owner == variant);
                    parts.push(given.map_or_else(|| undefined(b, *ty), |at| op.args[at]));
                }
                self.values.insert(op.results[0], parts);
            }
            (Some(Deed::Test(variants)), _, Some(whole)) => self.test(b, whole, &variants, op.results[0]),
            (Some(Deed::Pass), _, Some(whole)) => self.pass_on(b, &op, whole),
            (_, _, Some(_)) => {
                for (place, &result) in op.places[1..].iter().zip(&op.results) {
                    let part = self.moved(place);
                    let how = read_of(&b.function, part.ty);
                    b.push(Op { places: vec![part], results: vec![result], ..Op::new(how, op.span) });
                }
            }
            _ => {
                op.places.iter_mut().for_each(|place| *place = self.moved(place));
                b.push(op);
            }
        }
    }

    /// `place`, in the variable of its field if its root is split.
    fn moved(&self, place: &Place) -> Place {
        let Some(vars) = self.vars.get(&place.root) else { return place.clone() };
        let shape = &self.shapes[&Origin::Var(place.root)];
        let field = self.reader.field_of(place);
        let at = shape.fields.iter().position(|(known, _)| Some(known) == field.as_ref());
        let root = vars[shape.variants.len() + at.expect("each field that is reached has a variable")];
        Place { root, path: place.path[1..].to_vec(), ty: place.ty }
    }

    fn test(&self, b: &mut Builder, whole: Var, variants: &[ItemId], result: Value) {
        let mut holds = b.bool(false);
        for (variant, &flag) in self.shapes[&Origin::Var(whole)].variants.iter().zip(&self.vars[&whole]) {
            if variants.contains(variant) {
                let flag = b.load(&b.function.place(flag));
                holds = b.test(Binary::Or, holds, flag);
            }
        }
        b.function.types.unify(b.function.ty(result), Ty::BOOL);
        b.last().results = vec![result];
    }

    fn pass_on(&mut self, b: &mut Builder, op: &Op, whole: Var) {
        let places: Vec<_> = self.vars[&whole].iter().map(|&var| b.function.place(var)).collect();
        if let OpKind::Load(_) = op.kind {
            let read = |place: &Place| b.compute(read_of(&b.function, place.ty), &[], &[place], place.ty);
            self.values.insert(op.results[0], places.iter().map(read).collect());
            return;
        }
        for (at, place) in places.iter().enumerate() {
            let part = op.args.first().map_or_else(|| undefined(b, place.ty), |given| self.values[given][at]);
            match op.kind {
                OpKind::Declare => _ = b.declare(place.root, Some(part)),
                _ => b.store(place, part),
            }
        }
    }
}

fn read_of(function: &Function, ty: Ty) -> OpKind {
    OpKind::Load(if function.types.is_scalar(ty) { Read::Move } else { Read::Duplicate })
}

fn undefined(b: &mut Builder, ty: Ty) -> Value {
    let Some(parts) = Parts::of(&b.function, ty) else { return b.constant(Const::Undefined, ty) };
    let values: Vec<_> = parts.list.iter().map(|part| undefined(b, part.ty)).collect();
    let whole = b.compute(OpKind::Construct(parts.constructor), &values, &[], ty);
    b.function.receivers.insert(Origin::Value(whole));
    whole
}
