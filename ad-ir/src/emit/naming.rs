//! Names, types and constants. A name is the user's own where that is free, with a number where not.

use super::keys::Keyed;
use super::{Emitter, code};
use crate::hash::{HashMap, HashSet};
use crate::ir::{Const, FloatType, Kind, Origin, Storage, Table, Ty, TypeName, Value, Var};
use crate::syntax::{DIRECTIONS, Signature, hygienic};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

/// The stem for values that the user has not named.
const UNNAMED: &str = "v";

pub(super) struct Names {
    given: Table<Origin, Ident>,
    taken: HashSet<String>,
    counts: HashMap<String, usize>,
    /// The values that generated code mentions although the IR may not.
    needed: HashSet<Value>,
}

impl Names {
    pub fn new(signature: &Signature) -> Self {
        let fixed =
            "along lanes mode seed tape rule maker done it self crate super".split(' ').map(String::from);
        let parameters = signature.parameters.iter().flat_map(|parameter| {
            let shadows = ["tan", "adj", "adj_tan", "again"].map(|suffix| parameter.shadow_name(suffix));
            shadows.into_iter().chain([parameter.name.clone()]).map(|name| name.unraw().to_string())
        });
        Self {
            given: Table::default(),
            taken: fixed.chain(parameters).collect(),
            counts: HashMap::default(),
            needed: HashSet::default(),
        }
    }

    pub fn alias(&mut self, value: Value, name: Ident) {
        self.given.insert(Origin::Value(value), name);
    }

    pub fn need(&mut self, value: Value) {
        self.needed.insert(value);
    }

    fn fresh(&mut self, wanted: &str) -> String {
        let stem = wanted.trim_start_matches("r#").to_lowercase();
        let stem = stem.trim_end_matches('_');
        let count = self.counts.entry(stem.into()).or_default();
        loop {
            *count += 1;
            // `gen` is a keyword that syn does not know.
            let is_bare =
                *count == 1 && stem != UNNAMED && stem != "gen" && syn::parse_str::<Ident>(stem).is_ok();
            let name = if is_bare { stem.into() } else { format!("{stem}_{count}") };
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }
}

impl Emitter<'_> {
    pub(super) fn fresh(&mut self, wanted: &str) -> Ident {
        hygienic(&self.names.fresh(wanted), self.span())
    }

    pub(super) fn fresh_names(&mut self, wanted: &str, count: usize) -> Vec<Ident> {
        (0..count).map(|_| self.fresh(wanted)).collect()
    }

    fn named(&mut self, origin: Origin, wanted: &str) -> Ident {
        if !self.names.given.contains(origin) {
            let name = self.fresh(wanted);
            self.names.given.insert(origin, name);
        }
        // It has the hygiene of the current span already.
        let mut name = self.names.given[origin].clone();
        name.set_span(self.span());
        name
    }

    /// So that an error points at this use, and not at the first.
    pub(super) fn located(&self, name: &Ident) -> Ident {
        let mut name = name.clone();
        name.set_span(name.span().located_at(self.span()));
        name
    }

    pub(super) fn name(&mut self, value: Value) -> Ident {
        self.named(Origin::Value(value), self.function.values[value].name.as_deref().unwrap_or(UNNAMED))
    }

    pub(super) fn names_of(&mut self, values: &[Value]) -> Vec<Ident> {
        values.iter().map(|&value| self.name(value)).collect()
    }

    pub(super) fn var_name(&mut self, var: Var) -> Ident {
        let data = &self.function.vars[var];
        match data.storage {
            _ if let Some(view) = self.views.get(&var) => self.located(view),
            Storage::Param(at, _) if data.shadow => {
                self.located(&self.signature.parameters[at].shadow_name(data.order.suffix()))
            }
            Storage::Param(at, _) => self.located(&self.signature.parameters[at].name),
            _ => self.named(Origin::Var(var), &data.name),
        }
    }

    /// The written form of a number type, if its name is known.
    pub(super) fn type_name(&self, ty: Ty) -> Option<Ident> {
        let name = self.function.types.scalar_name(ty)?;
        let generic = self.signature.floats.iter().find(|float| *float == name.text());
        Some(generic.cloned().unwrap_or_else(|| Ident::new(name.text(), self.span())))
    }

    /// Whether `value` is a float, or its derivative, whose type only a key carries.
    pub(super) fn is_unnamed_float(&self, value: Value) -> bool {
        let types = &self.function.types;
        let ty = self.function.ty(value);
        *types.kind(types.slope_of(ty).unwrap_or(ty)) == Kind::Float(None)
    }

    /// `expr`, with rustc told that it has the number type `ty`.
    pub(super) fn typed(&mut self, expr: TokenStream, ty: Ty) -> TokenStream {
        if let Some(written) = self.written_type(ty) {
            return code!(self, ::core::convert::identity::<#written>(#expr));
        }
        if let Some(float) = self.function.types.slope_of(ty) {
            let rt = self.rt();
            let key = self.key(Keyed::Class(float));
            return code!(self, #rt::slope_key(along, #key).of(#expr));
        }
        let key = self.key(Keyed::Class(self.function.types.class(ty)));
        code!(self, #key.of(#expr))
    }

    /// The written form of a number type or of its derivatives, if its name is known.
    pub(super) fn written_type(&self, ty: Ty) -> Option<TokenStream> {
        let Some(float) = self.function.types.slope_of(ty) else {
            return self.type_name(ty).map(|name| quote!(#name));
        };
        let float = self.type_name(float)?;
        let directions = Ident::new(DIRECTIONS, Span::call_site());
        Some(code!(self, #directions::Of<#float>))
    }

    /// `let name = expr`, which states the type if it is a number's.
    pub(super) fn binding(&mut self, name: TokenStream, expr: TokenStream, ty: Ty) -> TokenStream {
        if let Some(ty) = self.written_type(ty) {
            return code!(self, let #name: #ty = #expr;);
        }
        let expr = if self.function.types.is_scalar(ty) { self.typed(expr, ty) } else { expr };
        code!(self, let #name = #expr;)
    }

    pub(super) fn is_named(&self, value: Value) -> bool {
        self.usage().is_used(value)
            || self.names.needed.contains(&value)
            || self.usage().is_shadowed(Origin::Value(value))
    }

    pub(super) fn define(&mut self, value: Value, expr: TokenStream) -> TokenStream {
        let name = if self.is_named(value) { self.name(value).into_token_stream() } else { code!(self, _) };
        self.binding(name, expr, self.function.ty(value))
    }

    pub(super) fn value(&mut self, value: Value) -> TokenStream {
        match self.usage().constants.get(&value) {
            Some(constant) => self.constant(constant, self.function.ty(value)),
            None if self.function.types.is_handle(self.function.ty(value)) => {
                let name = self.name(value);
                code!(self, ::core::clone::Clone::clone(&#name))
            }
            None => self.name(value).into_token_stream(),
        }
    }

    pub(super) fn values(&mut self, values: &[Value]) -> Vec<TokenStream> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    /// `text` as tokens that point at the current operation.
    pub(super) fn parsed(&self, text: &str) -> TokenStream {
        let relocate = |mut token: proc_macro2::TokenTree| {
            token.set_span(self.span());
            token
        };
        text.parse::<TokenStream>().unwrap_or_default().into_iter().map(relocate).collect()
    }

    pub(super) fn constant(&mut self, constant: &Const, ty: Ty) -> TokenStream {
        let types = &self.function.types;
        let rt = self.rt();
        let digits = match (constant, types.kind(ty)) {
            (Const::Bool(holds), _) => return code!(self, #holds),
            (_, Kind::Bool) => return code!(self, false),
            (_, Kind::Slope(_)) if let Some(slope) = self.written_type(ty) => {
                return code!(self, #rt::zero::<#slope>());
            }
            (_, Kind::Slope(_)) => return self.typed(code!(self, #rt::zero()), ty),
            (Const::Number(digits) | Const::Real(digits), _) => digits,
            (Const::One, Kind::Int(_)) => "1",
            (_, Kind::Int(_)) => "0",
            (Const::One, _) => "1.0",
            (Const::EmptySum, _) => "-0.0",
            (_, Kind::Float(_)) => "0.0",
            _ => return code!(self, #rt::Zero),
        };
        if let Some(name) = types.scalar_name(ty)
            && !matches!(name, TypeName::Float(FloatType::Generic(_)))
        {
            let name = name.text();
            // `1._f64` would be a field of an integer.
            let number =
                self.parsed(&format!("{digits}{}_{name}", if digits.ends_with('.') { "0" } else { "" }));
            return if digits.starts_with('-') { code!(self, (#number)) } else { number };
        }
        let number = self.parsed(digits);
        let is_users = matches!(constant, Const::Number(_)) || types.is_int(ty);
        self.typed(if is_users { number } else { code!(self, #rt::lit(#number)) }, ty)
    }
}
