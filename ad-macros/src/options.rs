//! The options of `#[autodiff(..)]`, and how an item's own refine those of the block around it.

use crate::additions::{Additions, Flavour, Request};
use crate::function::Function;
use proc_macro2::{Ident, Span, TokenStream};
use pullback_ir::resolve::Sight;
use pullback_ir::syntax::{Conditions, last_name};
use pullback_ir::{ByMode, Derivative, Optimisation};
use std::rc::Rc;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Attribute, Error, Expr, Meta, Path, Result, Token, parse_quote};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Reverse,
    Forward,
    /// Second order. It is asked for by name, and leaves the choice of the other two alone.
    Hessian,
}

impl Mode {
    pub const BOTH: [Self; 2] = [Self::Reverse, Self::Forward];
    pub const ALL: [Self; 3] = [Self::Reverse, Self::Forward, Self::Hessian];

    pub fn name(self) -> &'static str {
        match self {
            Self::Reverse => "reverse",
            Self::Forward => "forward",
            Self::Hessian => "hessian",
        }
    }
}

/// Writes the bodies of one statement of a sparse kernel.
type NestBodies = dyn Fn(&Function, Derivative) -> TokenStream;

#[derive(Clone, Default)]
pub struct Options {
    /// Those that this item names.
    modes: Vec<Mode>,
    inherited_modes: Vec<Mode>,
    has_hessian: bool,
    /// For the runtime's traits: an impl needs `hessian` only where its second derivative is taken.
    pub is_hessian_optional: bool,
    pub checkpoint: bool,
    pub fast_math: bool,
    pub check_finite: bool,
    pub strong_zero: bool,
    pub wrt: Option<Vec<Ident>>,
    /// A block's `wrt` applies to whichever of its functions have such parameters.
    pub inherited_wrt: Option<Vec<Ident>>,
    pub vjp: Option<Expr>,
    pub jvp: Option<Expr>,
    /// The other crate's function whose calls get this one's rule. The resolver reads it from the text.
    pub stands_for: Option<Path>,
    /// For the runtime's collectives: what to record with. Their rules run on zero seeds and tangents too.
    pub collective: Option<Path>,
    pub name: Option<Ident>,
    pub krate: Option<Path>,
    /// The arguments of each `test(..)`.
    pub tests: Vec<(Span, TokenStream)>,
    /// For generated code and the runtime: the only entry points to declare.
    pub only: Option<Vec<Ident>>,
    has_own_eval_into: bool,
    /// For testing the compiler: the optimisations to switch off.
    pub without: Vec<Optimisation>,
    /// Its derivatives, if it is a statement of a sparse kernel.
    pub nest: Option<Rc<NestBodies>>,
    /// What was wrong with this item's options.
    pub error: Option<Error>,
    /// Whether it gets stand-ins for derivatives: in an outline for clippy, or where the options of a block around
    /// it were wrong, so that further errors may be spurious.
    pub is_tainted: bool,
    /// Whether the item has no attribute of its own.
    pub is_inherited: bool,
    pub conditions: Rc<Conditions>,
    pub additions: Rc<Additions>,
    pub helper: Option<AsHelper>,
}

/// What a function without an attribute has from the call that reached it.
#[derive(Clone)]
pub struct AsHelper {
    pub sight: Sight,
    /// A bit for each parameter that may be given a derivative.
    pub differentiated: u64,
    pub late: ByMode,
    /// What keeps its body from being read where its derivatives go.
    pub obstacle: Option<Error>,
    /// That call is an error unless the function can be differentiated.
    pub is_needed: bool,
}

impl Options {
    pub fn under(conditions: Rc<Conditions>) -> Self {
        Self { conditions, is_tainted: crate::lints::is_outline(), ..Self::default() }
    }

    /// The options of an item inside this one. Its `#[autodiff]` attributes are taken off.
    pub fn refined_by(&self, attrs: &mut Vec<Attribute>) -> Self {
        let mut inner = Self {
            inherited_modes: Mode::BOTH.into_iter().filter(|&mode| self.has(mode)).collect(),
            inherited_wrt: self.wrt.clone().or_else(|| self.inherited_wrt.clone()),
            krate: self.krate.clone(),
            has_hessian: self.has_hessian,
            only: self.only.clone(),
            without: self.without.clone(),
            is_hessian_optional: self.is_hessian_optional,
            checkpoint: self.checkpoint,
            fast_math: self.fast_math,
            check_finite: self.check_finite,
            strong_zero: self.strong_zero,
            is_tainted: self.is_tainted || self.error.is_some(),
            is_inherited: true,
            additions: self.additions.clone(),
            helper: self.helper.clone(),
            ..Self::under(self.conditions.clone())
        };
        inner.take_from(attrs);
        inner
    }

    pub fn take_from(&mut self, attrs: &mut Vec<Attribute>) {
        for attr in attrs.extract_if(.., |attr| last_name(attr.path()) == "autodiff") {
            self.is_inherited = false;
            match attr.meta {
                Meta::Path(_) => {}
                Meta::List(list) => self.read(list.tokens),
                Meta::NameValue(pair) => {
                    self.fail(Error::new_spanned(pair, "write the options as `#[autodiff(..)]`"));
                }
            }
        }
    }

    pub fn read(&mut self, tokens: TokenStream) {
        if let Err(error) = syn::meta::parser(|option| self.read_one(&option)).parse2(tokens) {
            let message = error.to_string();
            self.fail(match message.contains("autodiff") {
                true => error,
                false => Error::new(error.span(), format!("{message}, in the options of `#[autodiff]`")),
            });
        }
    }

    fn read_one(&mut self, option: &ParseNestedMeta) -> Result<()> {
        let name = option.path.get_ident().map(Ident::to_string).unwrap_or_default();
        let expect = |is_well_formed: bool, form: &str| match is_well_formed {
            true => Ok(()),
            false => Err(option.error(format!("write this option as `#[autodiff({form})]`"))),
        };
        let has_list = option.input.peek(syn::token::Paren);
        let has_value = option.input.peek(Token![=]);
        let was_set = match &*name {
            "reverse" | "forward" => {
                expect(!has_list && !has_value, &name)?;
                self.modes.extend(Mode::BOTH.into_iter().find(|mode| mode.name() == name));
                false
            }
            "hessian" | "checkpoint" => {
                expect(!has_list && !has_value, &name)?;
                *(if name == "hessian" { &mut self.has_hessian } else { &mut self.checkpoint }) = true;
                false
            }
            "fast_math" | "check_finite" => {
                expect(!has_list && !has_value, &name)?;
                *(if name == "fast_math" { &mut self.fast_math } else { &mut self.check_finite }) = true;
                false
            }
            "__optional_hessian" => {
                self.has_hessian = true;
                self.is_hessian_optional = true;
                false
            }
            "strong_zero" => {
                expect(!has_list && !has_value, &name)?;
                self.strong_zero = true;
                false
            }
            "wrt" => {
                expect(has_list, "wrt(a, b)")?;
                let list;
                syn::parenthesized!(list in option.input);
                let names = list.parse_terminated(Ident::parse_any, Token![,])?;
                expect(!names.is_empty(), "wrt(a, b)")?;
                self.wrt.replace(names.into_iter().collect()).is_some()
            }
            "test" => {
                expect(has_list, "test(arguments..)")?;
                let list;
                let parentheses = syn::parenthesized!(list in option.input);
                self.tests.push((parentheses.span.join(), list.parse()?));
                false
            }
            "vjp" | "jvp" => {
                expect(has_value, &format!("{name} = path"))?;
                let rule = if name == "vjp" { &mut self.vjp } else { &mut self.jvp };
                rule.replace(Expr::Path(option.value()?.parse()?)).is_some()
            }
            "stands_for" => {
                expect(has_value, "stands_for = path")?;
                self.stands_for.replace(option.value()?.call(Path::parse_mod_style)?).is_some()
            }
            "__only" => {
                let list;
                syn::parenthesized!(list in option.input);
                self.only = Some(list.parse_terminated(Ident::parse_any, Token![,])?.into_iter().collect());
                false
            }
            "__without" => {
                option.parse_nested_meta(|inner| {
                    let known = Optimisation::named(&last_name(&inner.path));
                    self.without.push(known.ok_or_else(|| inner.error("there is no such optimisation"))?);
                    Ok(())
                })?;
                false
            }
            "__collective" => self.collective.replace(option.value()?.parse()?).is_some(),
            "__own_eval_into" => std::mem::replace(&mut self.has_own_eval_into, true),
            "name" => {
                expect(has_value, "name = identifier")?;
                self.name.replace(option.value()?.parse()?).is_some()
            }
            "crate" => {
                expect(has_value, "crate = path")?;
                self.krate = Some(option.value()?.call(Path::parse_mod_style)?);
                false
            }
            _ => {
                return Err(option.error(
                    "`#[autodiff]` has no such option; choose from `reverse`, `forward`, `hessian`, \
                     `wrt(..)`, `checkpoint`, `strong_zero`, `fast_math`, `check_finite`, `vjp = ..`, `jvp = \
                     ..`, `stands_for = ..`, `name = ..`, `crate = ..` and `test(..)`",
                ));
            }
        };
        if was_set {
            return Err(Error::new_spanned(&option.path, format!("`#[autodiff]` takes `{name}` only once")));
        }
        Ok(())
    }

    /// Only the first mistake is reported, since parsing stops there.
    pub fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    /// Refuses the options that describe a single function.
    pub fn restrict_to_block(&mut self) {
        let rules = [self.vjp.take(), self.jvp.take()].into_iter().flatten();
        let mut spans = (rules.map(|rule| syn::spanned::Spanned::span(&rule)))
            .chain(self.stands_for.take().map(|path| syn::spanned::Spanned::span(&path)))
            .chain(self.name.take().map(|name| name.span()))
            .chain(std::mem::take(&mut self.tests).into_iter().map(|(span, _)| span));
        if let Some(span) = spans.next() {
            let advice = "this option is for one function; move it to an `#[autodiff(..)]` on that function";
            self.fail(Error::new(span, advice));
        }
    }

    pub fn custom_rule(&self, mode: Mode) -> Option<&Expr> {
        match mode {
            Mode::Reverse | Mode::Hessian => self.vjp.as_ref(),
            Mode::Forward => self.jvp.as_ref(),
        }
    }

    pub fn has(&self, mode: Mode) -> bool {
        let names = |mode| self.modes.contains(&mode) || self.custom_rule(mode).is_some();
        if self.error.is_some() {
            true
        } else if mode == Mode::Hessian {
            self.has_hessian
        } else if Mode::BOTH.into_iter().any(names) {
            names(mode)
        } else {
            self.inherited_modes.is_empty() || self.inherited_modes.contains(&mode)
        }
    }

    /// Whether it has no entry points, as the runtime's functions and traits have not.
    pub fn is_internal(&self) -> bool {
        self.only.as_ref().is_some_and(Vec::is_empty) && self.helper.is_none()
    }

    /// Whether the runtime or another of our macros has written the attribute.
    pub fn is_generated(&self) -> bool {
        self.only.is_some()
    }

    /// The options of a helper that code with these options has reached.
    pub fn for_helper(&self, request: &Request, sight: Sight) -> Self {
        let Flavour { modes, late, fast_math, strong_zero, check_finite } = request.flavour;
        let named = [(Mode::Reverse, modes.reverse), (Mode::Forward, modes.forward)];
        Self {
            modes: named.into_iter().filter(|(_, is_needed)| *is_needed).map(|(mode, _)| mode).collect(),
            has_hessian: modes.hessian,
            fast_math,
            strong_zero,
            check_finite,
            name: request.companion.clone(),
            krate: self.krate.clone(),
            only: Some(Vec::new()),
            without: self.without.clone(),
            additions: self.additions.clone(),
            helper: Some(AsHelper {
                sight,
                differentiated: request.helper.differentiated,
                late,
                obstacle: None,
                is_needed: request.helper.is_needed,
            }),
            ..Self::under(self.conditions.clone())
        }
    }

    /// What the function that has these options and this name sees.
    pub fn sight_of(&self, name: &Ident) -> Option<Sight> {
        self.helper.as_ref().map(|it| it.sight.clone()).or_else(|| crate::sight::of(name, &self.conditions))
    }

    /// Whether to declare this entry point, where the function can have it.
    pub fn offers(&self, entry_point: &str) -> bool {
        self.only.as_ref().is_none_or(|only| only.iter().any(|name| name == entry_point))
            && !(self.has_own_eval_into && entry_point == "eval_into")
    }

    /// The options of one statement of this sparse kernel.
    #[cfg(feature = "sparse")]
    pub fn for_nest(&self, rule: pullback_sparse::Rule) -> Self {
        Self {
            modes: Mode::BOTH.into_iter().filter(|&mode| self.has(mode)).collect(),
            has_hessian: self.has(Mode::Hessian),
            wrt: Some(rule.wrt.clone()),
            krate: self.krate.clone(),
            only: Some(Vec::new()),
            additions: self.additions.clone(),
            nest: Some(Rc::new(move |function: &Function, derivative| function.nest(derivative, &rule))),
            ..Self::under(self.conditions.clone())
        }
    }

    pub fn krate(&self) -> Path {
        self.krate.clone().unwrap_or_else(|| parse_quote!(::pullback))
    }

    /// The path of the hidden module that generated code uses.
    pub fn runtime(&self) -> Path {
        let krate = self.krate();
        parse_quote!(#krate::__runtime)
    }
}
