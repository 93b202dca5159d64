//! What the form of a constant expression says about its type.

use super::Lowerer;
use super::inference::Component;
use super::val::Val;
use crate::ir::{Container, Kind, Ty};
use crate::names::arguments_of;
use crate::syntax::{last_name, plain, type_arguments};
use syn::Expr;

/// Methods that make an iterator, whatever they are called on.
const ITERATOR_MAKERS: &[&str] = &[
    "iter",
    "into_iter",
    "chars",
    "bytes",
    "lines",
    "split_whitespace",
    "keys",
    "values",
    "windows",
    "chunks",
    "chunks_exact",
    "enumerate",
    "rev",
    "skip",
    "step_by",
    "chain",
    "cycle",
    "filter_map",
    "flat_map",
    "drain",
    "take_while",
    "skip_while",
    "peekable",
    "by_ref",
    "scan",
    "split",
    "rchunks",
    "rchunks_exact",
    "array_windows",
    "chunk_by",
    "tuple_windows",
    "tuples",
    "tuple_combinations",
    "cartesian_product",
];

impl Lowerer<'_> {
    /// What the form of a constant expression says about its type.
    pub(super) fn evident_type(&mut self, expr: &Expr) -> Ty {
        let item = self.types().unknown();
        let kind = match plain(expr) {
            Expr::Cast(cast) => return self.infer().written(&cast.ty),
            Expr::Range(_) => Kind::Iterator,
            Expr::Struct(record) => return self.infer().record(&record.path),
            Expr::Macro(call) if call.mac.path.is_ident("vec") => {
                Kind::Sequence(Container::Vec, self.underived_element(&call.mac).unwrap_or(item))
            }
            Expr::Macro(call)
                if ["array", "vector", "dvector", "matrix", "dmatrix"]
                    .contains(&&*last_name(&call.mac.path)) =>
            {
                return self.infer().array(None);
            }
            // Only what it is used as says what it makes.
            Expr::Call(call)
                if let Expr::Path(it) = plain(&call.func)
                    && last_name(&it.path) == "convert"
                    && self.source.is_of_crate("nalgebra", &it.path) =>
            {
                Kind::Owned
            }
            Expr::Call(call) => return self.result_type(&call.func),
            Expr::MethodCall(call) => {
                let stated = call.turbofish.as_ref().and_then(|list| type_arguments(list).next());
                match (&*call.method.to_string(), stated) {
                    ("sum" | "product" | "collect", Some(stated)) => return self.infer().written(stated),
                    // Only what it is used as says what it makes.
                    ("into", _) => Kind::Owned,
                    ("to_vec", _) => Kind::Sequence(Container::Vec, item),
                    ("as_str", _) => Kind::Ref(item),
                    ("then_some", _) => Kind::Option(item),
                    ("then", _)
                        if let Some(Expr::Closure(make)) = call.args.first()
                            && make.inputs.is_empty() =>
                    {
                        Kind::Option(item)
                    }
                    (name, _)
                        if let Some(ty) = self
                            .evident_array(&call.receiver)
                            .and_then(|ty| self.infer().derived_array(ty, name)) =>
                    {
                        return ty;
                    }
                    (name, _) if ITERATOR_MAKERS.contains(&name) => Kind::Iterator,
                    ("map" | "filter" | "zip" | "take" | "copied" | "cloned" | "flatten" | "clone", _) => {
                        let receiver = self.evident_type(&call.receiver);
                        if self.kind(receiver) == Kind::Iterator { Kind::Iterator } else { Kind::Unknown }
                    }
                    _ => Kind::Unknown,
                }
            }
            Expr::Path(path) => {
                match path.path.get_ident().and_then(|name| self.env.get(&name.to_string())) {
                    Some(Val::Range(_)) => Kind::Iterator,
                    Some(val) if self.kind_of(val) == Kind::Iterator => Kind::Iterator,
                    _ => Kind::Unknown,
                }
            }
            _ => Kind::Unknown,
        };
        self.types().add(kind)
    }

    /// The type of the elements of a `vec!`, if they are evidently of one without the derive. A store into
    /// them can then be refused in those words.
    fn underived_element(&mut self, list: &syn::Macro) -> Option<Ty> {
        let ty = match plain(arguments_of(list).first()?) {
            Expr::Struct(record) => self.infer().record(&record.path),
            Expr::Call(call) if let Expr::Path(path) = plain(&call.func) => {
                self.resolved(path)?;
                self.result_type(&call.func)
            }
            _ => return None,
        };
        self.source.underived(&self.kind(ty)).map(|_| ty)
    }

    /// The type of a constant expression, if that may be a known array.
    fn evident_array(&mut self, expr: &Expr) -> Option<Ty> {
        if let Expr::Field(field) = plain(expr) {
            let whole = self.evident_array(&field.base)?;
            return Some(self.infer().component(whole, Component::Field(field.member.clone())));
        }
        let Expr::Path(path) = plain(expr) else { return Some(self.evident_type(expr)) };
        let mut val = self.env.get(&path.path.get_ident()?.to_string())?;
        while let Val::Ref(target, _) = val {
            val = target;
        }
        self.type_of(val)
    }
}
