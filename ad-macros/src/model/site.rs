//! Reads the macros of a model, and recognises the distributions that can be expanded in place.

use super::families::{self, Domain, Family, Variate, formula, variable};
use proc_macro2::TokenStream;
use pullback_ir::resolve::{Meaning, Namespace, Sight};
use pullback_ir::syntax::{last_name, mentions, plain};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprCall, Macro, Path, Result, Token};

/// Each macro, and how it is written.
const FORMS: [(&str, &str); 6] = [
    ("sample", "address, distribution"),
    ("observe", "address, distribution, value"),
    ("factor", "log_weight"),
    ("reject", ""),
    ("record", "address, value"),
    ("call", "address, model(arguments..)"),
];

#[allow(clippy::large_enum_variant, reason = "a site is parsed, expanded and dropped, one at a time")]
pub enum Site {
    Sample {
        address: Expr,
        distribution: Expr,
    },
    Observe {
        address: Expr,
        distribution: Expr,
        value: Expr,
    },
    /// With an address, it is the likelihood of an observation.
    Factor {
        address: Option<Expr>,
        weight: Expr,
    },
    /// With the result that the model then has, unless that is the default.
    Reject(Option<Expr>),
    Record {
        address: Expr,
        value: Expr,
    },
    Call {
        address: Expr,
        model: Path,
        arguments: Vec<Expr>,
    },
}

pub fn is_site(call: &Macro) -> bool {
    FORMS.iter().any(|(name, _)| last_name(&call.path) == *name)
}

pub fn has_sites(code: &impl ToTokens) -> bool {
    use proc_macro2::TokenTree::{Group, Ident, Punct};
    let trees: Vec<_> = code.to_token_stream().into_iter().collect();
    trees.iter().enumerate().any(|(at, tree)| match (tree, trees.get(at + 1), trees.get(at + 2)) {
        (Group(group), ..) => has_sites(&group.stream()),
        (Ident(name), Some(Punct(mark)), Some(Group(_))) => {
            mark.as_char() == '!' && FORMS.iter().any(|(known, _)| name == known)
        }
        _ => false,
    })
}

/// `expr` without a leading `&`.
pub fn unborrowed(expr: &Expr) -> &Expr {
    if let Expr::Reference(borrow) = plain(expr) { plain(&borrow.expr) } else { plain(expr) }
}

impl Site {
    pub fn read(call: &Macro) -> Result<Self> {
        let name = last_name(&call.path);
        let misspelt = || {
            let (_, form) = FORMS.iter().find(|(known, _)| name == *known).expect("it is a site");
            Error::new_spanned(call, format!("write this as `{name}!({form})`"))
        };
        let parts: Vec<_> =
            call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?.into_iter().collect();
        // Gradients leave these out, so a choice inside one would be lost.
        let inert = |part: &Expr| match has_sites(part) {
            true => Err(Error::new_spanned(
                part,
                "an address or a recorded value cannot make a choice; bind the choice with `let` first",
            )),
            false => Ok(part.clone()),
        };
        Ok(match (&*name, &parts[..]) {
            ("sample", [address, distribution]) => {
                Self::Sample { address: inert(address)?, distribution: distribution.clone() }
            }
            ("observe", [address, distribution, value]) => Self::Observe {
                address: inert(address)?,
                distribution: distribution.clone(),
                value: value.clone(),
            },
            ("factor", [weight]) => Self::Factor { address: None, weight: weight.clone() },
            ("factor", [address, weight]) => {
                Self::Factor { address: Some(inert(address)?), weight: weight.clone() }
            }
            ("reject", [] | [_]) => Self::Reject(parts.first().cloned()),
            ("record", [address, value]) => Self::Record { address: inert(address)?, value: inert(value)? },
            ("call", [address, callee]) => {
                let (call, model) = path_call(callee).ok_or_else(misspelt)?;
                let arguments = call.args.iter().cloned().collect();
                Self::Call { address: inert(address)?, model: model.clone(), arguments }
            }
            _ => return Err(misspelt()),
        })
    }
}

/// A call, if it is of a function with a plain path.
pub fn path_call(expr: &Expr) -> Option<(&ExprCall, &Path)> {
    let Expr::Call(call) = plain(expr) else { return None };
    let Expr::Path(function) = plain(&call.func) else { return None };
    function.qself.is_none().then_some((call, &function.path))
}

/// A number that tells sites apart unless their addresses are written alike (FNV-1a).
pub fn identify(address: &Expr) -> u32 {
    let text = address.to_token_stream().to_string();
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

/// What the names in a model mean.
#[derive(Clone, Copy)]
pub struct Vocabulary<'a> {
    /// The path of the runtime's hidden module for models.
    pub runtime: &'a Path,
    pub sight: Option<&'a Sight>,
}

impl Vocabulary<'_> {
    /// A program may use a type of its own by one of these names, which then goes through the trait.
    const SHARED_NAMES: [&'static str; 13] = [
        "BetaBinomial",
        "Iid",
        "InverseWishart",
        "Logistic",
        "Multinomial",
        "MultivariateNormal",
        "MultivariateNormalCholesky",
        "Ordered",
        "OrderedLogistic",
        "Simplex",
        "VonMises",
        "Wishart",
        "ZeroInflated",
    ];

    /// A call of a type's function, and the name of the type, unless that is known to be someone else's.
    pub fn constructor(self, expr: &Expr) -> Option<(&ExprCall, &Path, String)> {
        let (call, path) = path_call(expr)?;
        let name = path.segments.iter().rev().nth(1)?.ident.to_string();
        let segments = path.segments.iter().take(path.segments.len() - 1).cloned().collect();
        let owner = Path { leading_colon: path.leading_colon, segments };
        let sight = self.sight.filter(|_| Self::SHARED_NAMES.contains(&&*name));
        let is_another = match sight.map(|sight| sight.meaning(&owner, Namespace::Types)) {
            Some(Meaning::Item(_)) => true,
            Some(Meaning::Foreign(names)) => !names.iter().any(|name| name == "prob"),
            Some(Meaning::Root | Meaning::Missing | Meaning::Unknown) | None => false,
        };
        (!is_another).then_some((call, path, name))
    }

    /// Whether `distribution` constructs one of ours that is over a `Vec`, and is not expanded in place.
    pub fn is_over_vectors(self, distribution: &Expr) -> bool {
        let names = ["Iid", "InverseWishart", "Multinomial", "Ordered", "Simplex", "Wishart"];
        self.constructor(distribution).is_some_and(|(_, _, name)| names.contains(&&*name))
    }
}

/// A distribution whose constructor stands at the site. rustc is made to check that its names are ours.
pub struct Visible {
    /// `None` for a flat density.
    pub family: Option<&'static Family>,
    /// In the order of evaluation.
    pub operands: Vec<(&'static str, Domain, Expr)>,
    /// The constructor again, over the operands' variables.
    pub construct: TokenStream,
    /// What the support lies between.
    pub ends: [Option<Expr>; 2],
    /// The conditions under which the value is in the support.
    pub support: Vec<Expr>,
    pub terms: Vec<Expr>,
    /// What stands for the first term in a loop of a log density.
    pub in_loops: Option<Expr>,
}

impl Visible {
    pub fn read(distribution: &Expr, names: Vocabulary) -> Option<Self> {
        Self::read_typed(distribution, names, true).map(|(visible, _)| visible)
    }

    /// Gives its type too.
    pub fn read_typed(distribution: &Expr, names: Vocabulary, may_wrap: bool) -> Option<(Self, TokenStream)> {
        let runtime = names.runtime;
        let (call, path, owner) = names.constructor(distribution)?;
        let arguments: Vec<_> = call.args.iter().collect();
        let from = variable("from");
        let to = variable("to");
        let name = format_ident!("{owner}");
        let flat = |low: Option<Expr>| Self {
            family: None,
            operands: Vec::new(),
            construct: TokenStream::new(),
            support: low.iter().map(|low| syn::parse_quote!(x >= #low)).collect(),
            ends: [low, None],
            terms: Vec::new(),
            in_loops: None,
        };
        let mut ty = quote!(#runtime::#name);
        let (visible, passed) = match (&*owner, &*last_name(path), &arguments[..]) {
            ("Flat", "new", []) => (flat(None), quote!()),
            ("Flat", "positive", []) => (flat(Some(formula("0.0"))), quote!()),
            ("Flat", "between", [low, high]) if may_wrap => (flat(None).cut(low, high), quote!(#from, #to)),
            ("Restricted" | "Truncated", "new", [inner, low, high]) if may_wrap => {
                let (mut inner, inner_ty) = Self::read_typed(inner, names, false)?;
                let family = inner.family.filter(|family| family.variate == Variate::Real)?;
                if owner == "Truncated" {
                    let names: Vec<_> = family.parameters.iter().map(|(name, _)| *name).collect();
                    let whole = format!("rt::{}::new({})", family.name, names.join(", "));
                    inner.terms.push(formula(&format!("rt::truncation(&{whole}, from, to)")));
                }
                let construct = inner.construct.clone();
                ty = quote!(#ty<#inner_ty>);
                (inner.cut(low, high), quote!(#construct, #from, #to))
            }
            ("ZeroInflated", "new", [inner, zero]) if may_wrap => {
                let (mut inner, inner_ty) = Self::read_typed(inner, names, false)?;
                inner.family.filter(|family| family.variate == Variate::Count)?;
                // Such a kernel gives minus infinity for an invalid vector, which would pass for a mass of zero.
                if inner.operands.iter().any(|(_, domain, _)| *domain == Domain::Vector) {
                    return None;
                }
                inner.operands.push(("zero", Domain::Probability, (*zero).clone()));
                let first = &inner.terms[0];
                inner.terms[0] = syn::parse_quote!(rt::zero_inflated(x > 0.0, zero, #first));
                let construct = inner.construct.clone();
                let zero = variable("zero");
                ty = quote!(#ty<#inner_ty>);
                (Self { in_loops: None, ..inner }, quote!(#construct, #zero))
            }
            (_, "new", _) => {
                let family =
                    families::find(&owner).filter(|found| found.parameters.len() == arguments.len())?;
                let operands = family.parameters.iter().zip(arguments);
                let variables = family.parameters.iter().map(|&(name, domain)| {
                    let variable = variable(name);
                    if domain == Domain::Matrix {
                        quote!(&#runtime::rows_of(#variable))
                    } else {
                        quote!(#variable)
                    }
                });
                let visible = Self {
                    family: Some(family),
                    operands: operands
                        .map(|(&(name, domain), given)| (name, domain, given.clone()))
                        .collect(),
                    construct: TokenStream::new(),
                    ends: family.ends(),
                    support: family.support().collect(),
                    terms: family.terms().collect(),
                    in_loops: family.in_loops(),
                };
                (visible, quote!(#(#variables),*))
            }
            _ => return None,
        };
        let made = quote_spanned!(path.span()=> #path(#passed));
        Some((Self { construct: quote!(#runtime::built_in::<#ty>(#made)), ..visible }, ty))
    }

    /// The same on a narrower support.
    fn cut(mut self, low: &Expr, high: &Expr) -> Self {
        self.operands
            .extend([("from", Domain::Extended, low.clone()), ("to", Domain::Extended, high.clone())]);
        self.support.extend(["x >= from", "x <= to"].map(formula));
        self.terms.push(formula("if from < to { 0.0 } else { f64::NEG_INFINITY }"));
        let [low, high] = self.ends;
        self.ends = [
            Some(low.map_or(formula("from"), |low| syn::parse_quote!(from.max(#low)))),
            Some(high.map_or(formula("to"), |high| syn::parse_quote!(to.min(#high)))),
        ];
        self
    }

    /// The ends, infinite where there are none.
    pub fn bounds(&self) -> [Expr; 2] {
        let [low, high] = self.ends.clone();
        [
            low.unwrap_or_else(|| formula("f64::NEG_INFINITY")),
            high.unwrap_or_else(|| formula("f64::INFINITY")),
        ]
    }

    /// Removes the terms that the rounding of a sampled value would make inexact. Gives what stands for them,
    /// and them.
    pub fn take_rounded_terms(&mut self) -> Option<(Expr, Vec<Expr>)> {
        let [low, high] = self.bounds();
        let exact = self.family?.by_gaps(&low, &high)?;
        Some((exact, self.terms.extract_if(.., |term| mentions(term, |name| name == "x")).collect()))
    }

    pub fn variate(&self) -> Variate {
        self.family.map_or(Variate::Real, |family| family.variate)
    }

    /// The conditions on the parameters that the terms do not enforce themselves.
    pub fn requirements(&self) -> impl Iterator<Item = Expr> {
        let guarded = self.operands.iter().filter(|(_, domain, _)| !domain.guards_itself());
        guarded.filter_map(|(name, domain, _)| Some(domain.condition(name)?.0))
    }
}
