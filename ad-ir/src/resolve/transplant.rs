//! The source of one of the crate's functions, in words that mean the same inside the function that inlines it.
//!
//! A name that means something else there is replaced by its path. Where that cannot be done, or where a
//! method could resolve differently, there is no [`Template`], and the call stays one.

use super::index::{Attribute, ItemId, ItemKind};
use super::names::{Meaning, Namespace, path_of};
use super::reading::Private;
use super::sight::Sight;
use super::splitter::is_standard_macro;
use super::types::parameter_names;
use crate::hash::HashSet;
use crate::names::binds;
use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::words::{Word, rewrite};
use crate::syntax::{TypeName, is_among, mentions, respanned};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};

const KEYWORDS: &str = "as break const continue crate dyn else false fn for if impl in let loop match move mut pub \
    ref return Self true type where while _";

/// A function with one of these needs its own frame, or means something by where it stands.
const OBSTACLES: &str = "async await checkpoint parse from_str unsafe";
/// The same at the end of a path.
const DERIVATIVES: &str = "grad value_and_grad vjp jvp";

/// A function without these, and of few words, is worth inlining even into constant code.
const NOT_IN_FORMULAS: &str = "for while loop | ? mut dyn impl";
const LONGEST_FORMULA: usize = 160;

/// A function whose names the host can read.
pub struct Template {
    pub function: syn::ItemFn,
    /// The `impl` around it, with only its types. A trait's own method has one for a type parameter.
    pub header: Option<syn::ItemImpl>,
    /// The names that stand after a `.` or a `::`.
    pub members: HashSet<String>,
    /// The names in it that are private to its module.
    pub private: HashSet<String>,
    pub words: usize,
}

/// The options that an attribute gives the function's own arithmetic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Arithmetic {
    pub is_fast_math: bool,
    pub has_strong_zero: bool,
    pub checks_finite: bool,
}

impl Sight {
    /// Whether generated code stands where this function's names mean what they do in the source.
    pub fn can_inline(&self) -> bool {
        let scope = self.krate.items[self.item].scope;
        !self.is_in_annex && scope == self.host
    }

    pub fn is_formula(&self, function: ItemId) -> bool {
        let item = &self.krate.items[function];
        let file = self.krate.file_of(function);
        let is_excluded = |at| NOT_IN_FORMULAS.split(' ').any(|word| word == file.word(at));
        // It is inlined only as the twin of an `index`.
        let is_twin = item.name == "index_mut";
        item.tokens.len() <= LONGEST_FORMULA && (is_twin || !item.tokens.clone().any(is_excluded))
    }

    /// `taken` are the host's parameters and generic parameters. All tokens get `span`.
    pub fn template(
        &self,
        function: ItemId,
        host: Arithmetic,
        taken: &[Ident],
        span: Span,
    ) -> Option<Template> {
        let krate = &*self.krate;
        let item = &krate.items[function];
        let file = krate.file_of(function);
        let is_obstacle = |name: &str| OBSTACLES.split(' ').any(|it| it == name) || name.contains("par_");
        if function == self.item
            || item.body.is_none() && !self.is_table(function)
            || krate.scopes[item.scope].is_block && item.scope != self.host
            || file.names(item.tokens.clone()).any(is_obstacle)
            || !self.has_only_own_constants(function)
            || !self.may_be_inlined_into(function, host)
            || !self.confirm_origin(function)
        {
            return None;
        }
        let callee = self.of(function, false);
        let tokens = respanned(file.text(item.tokens.clone()).parse().ok()?, span);
        let mut written = match self.parse(tokens)? {
            syn::Item::Fn(written) => written,
            syn::Item::Const(syn::ItemConst { ty, expr, .. })
            | syn::Item::Static(syn::ItemStatic {
                ty, expr, mutability: syn::StaticMutability::None, ..
            }) => {
                syn::parse_quote_spanned!(span=> fn table() -> #ty { #expr })
            }
            _ => return None,
        };
        let declared = count_items(&written.block);
        callee.expand_macros_of(&mut written);
        if count_items(&written.block) != declared {
            return None;
        }
        // What they import is named by its path.
        written.block.stmts.retain(|statement| !matches!(statement, syn::Stmt::Item(syn::Item::Use(_))));
        callee.spell_out_patterns(&mut written.block);
        if mentions(&written, |name| is_obstacle(&name.to_string())) {
            return None;
        }
        rewrite(written.to_token_stream(), &mut |word| {
            let is_in_the_way = matches!(word, Word::Name(name, around)
    if name == "static" && !around.is_lifetime() || around.ends_path() && is_among(DERIVATIVES, &name.to_string()));
            (!is_in_the_way).then_some(None)
        })?;
        let header = match item.owner {
            Some(owner) => Some(callee.header_around(owner, span)?),
            None => None,
        };
        let mut mover = Mover::new(self, callee, &written, header.as_ref(), taken, span);
        let function = syn::ItemFn { vis: syn::Visibility::Inherited, ..written };
        let function = syn::parse2(mover.tokens(function.into_token_stream())?).ok()?;
        let header = header.map(|header| syn::parse2(mover.tokens(header.into_token_stream())?).ok());
        let header = header.map_or(Some(None), |header| header.map(Some))?;
        let Mover { callee, members, used: private, .. } = mover;
        // No copy of it can stand in the host, so its own derivative has to confirm the guesses about it.
        if !private.is_empty() {
            let ties = self.ties(callee.item);
            let is_hidden = !krate.is_visible(callee.item, self.host);
            let has_derivative = || is_hidden && !self.serves_an_inseparable(callee.item);
            let is_confirmed = ties.is_carried_at_all() && self.is_annotated(callee.item)
                || (ties.is_inseparable() || is_hidden) && callee.has_no_rivals(members.iter())
                || ties.is_carried_at_all() && has_derivative();
            if !is_confirmed {
                return None;
            }
        }
        self.finds_methods_alike(&callee, &members, &function, header.as_ref()).then(|| Template {
            function,
            header,
            members,
            private,
            words: item.tokens.len(),
        })
    }

    fn header_around(&self, owner: ItemId, span: Span) -> Option<syn::ItemImpl> {
        let declaration = self.declaration(owner)?;
        let syn::Item::Trait(declared) = &*declaration else {
            let mut header = self.impl_header(span)?;
            let has_output =
                header.items.iter().any(|it| matches!(it, syn::ImplItem::Type(it) if it.ident == "Output"));
            if let Some(output) = self.index_output().filter(|_| !has_output) {
                let output = respanned(output.into_token_stream(), span);
                header.items.push(syn::parse_quote!(type Output = #output;));
            }
            if let Some((name, ty)) = self.inherited_type() {
                let name = Ident::new(name, span);
                let ty = respanned(ty.into_token_stream(), span);
                header.items.push(syn::parse_quote!(type #name = #ty;));
            }
            return Some(header);
        };
        let name = Ident::new(&declared.ident.to_string(), span);
        declared
            .generics
            .params
            .is_empty()
            .then(|| syn::parse_quote!(impl<__Self: #name> #name for __Self {}))
    }

    /// Whether its body declares nothing but constants and imports, at its top. A macro's call may prove to be no item.
    fn has_only_own_constants(&self, function: ItemId) -> bool {
        let krate = &*self.krate;
        let item = &krate.items[function];
        item.blocks.iter().all(|&scope| {
            krate.scopes[scope].items.iter().all(|&it| match self.kind(it) {
                ItemKind::Constant | ItemKind::Import(_) | ItemKind::Glob(_) => Some(scope) == item.inside,
                kind => *kind == ItemKind::Opaque,
            })
        })
    }

    /// Whether its attributes, and those around it, leave it the plain function that its text is.
    fn may_be_inlined_into(&self, function: ItemId, host: Arithmetic) -> bool {
        let krate = &*self.krate;
        let declared =
            self.declared_in_traits(&krate.items[function].name).filter(|_| self.is_member(function));
        let items = krate
            .enclosing(function)
            .take_while(|&it| it == function || *self.kind(it) != ItemKind::Function);
        let items: Vec<_> = items.chain(declared).collect();
        let has = |word: &str, next: &[&str]| {
            items.iter().any(|&item| {
                let file = krate.file_of(item);
                let is_there =
                    |at| file.word(at) == word && (next.is_empty() || next.contains(&file.word(at + 1)));
                let says_it = |it: &Attribute| {
                    (it.is_ours() || it.name() == "inline") && it.arguments.clone().any(is_there)
                };
                !self.attributes(item, says_it).is_empty()
            })
        };
        let is_model = !self.attributes(function, |it| it.name() == "probabilistic").is_empty();
        let has_rule = ["vjp", "jvp", "hvp"].iter().any(|rule| has(rule, &["="]));
        let takes_hosts = !self.is_member(function) && !self.is_annotated(function);
        let agrees = |word, is_on| takes_hosts || has(word, &[]) == is_on;
        let is_rewritten =
            is_model || self.has_foreign_attribute(function) || self.is_in_foreign_block(function);
        // These are wishes, which a function that has no derivative of its own cannot be granted.
        let wants_its_own = ["never", "checkpoint", "__without"].iter().any(|word| has(word, &[]))
            || !host.is_fast_math && has("fast_math", &[]);
        let is_kept_apart =
            has_rule || has("skip", &[]) || wants_its_own && !self.ties(function).is_inseparable();
        !(is_rewritten || is_kept_apart)
            && agrees("strong_zero", host.has_strong_zero)
            && agrees("check_finite", host.checks_finite)
    }
}

/// Rewrites the names of one function.
struct Mover<'a> {
    host: &'a Sight,
    callee: Sight,
    taken: &'a [Ident],
    variables: HashSet<String>,
    generics: HashSet<String>,
    private: Private,
    /// The usable ones among those that have been met.
    used: HashSet<String>,
    members: HashSet<String>,
    span: Span,
}

impl<'a> Mover<'a> {
    fn new(
        host: &'a Sight,
        callee: Sight,
        function: &syn::ItemFn,
        header: Option<&syn::ItemImpl>,
        taken: &'a [Ident],
        span: Span,
    ) -> Self {
        struct Variables(HashSet<String>);
        impl Visit<'_> for Variables {
            fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
                self.0.extend(binds(binding).then(|| binding.ident.to_string()));
                visit::visit_pat_ident(self, binding);
            }
        }
        let mut variables = Variables(HashSet::default());
        function.sig.inputs.iter().for_each(|input| variables.visit_fn_arg(input));
        variables.visit_block(&function.block);
        let generics = header.into_iter().map(|it| &it.generics).chain([&function.sig.generics]);
        Self {
            private: host.private_to(&callee),
            used: HashSet::default(),
            host,
            callee,
            taken,
            variables: variables.0,
            generics: generics.flat_map(parameter_names).map(Ident::to_string).collect(),
            members: HashSet::default(),
            span,
        }
    }

    fn tokens(&mut self, tokens: TokenStream) -> Option<TokenStream> {
        let tokens = self.renamed(tokens)?;
        rewrite(tokens.clone(), &mut |word| {
            let names = match word {
                Word::Name(_, around) if around.is_declared() => String::new(),
                Word::Name(name, _) => name.to_string(),
                Word::Literal(digits, around) if around.is_member() => digits,
                Word::Literal(..) => String::new(),
            };
            self.used.extend(names.split('.').filter_map(|name| self.private.usable.get(name)).cloned());
            Some(None)
        });
        Some(tokens)
    }

    fn renamed(&mut self, tokens: TokenStream) -> Option<TokenStream> {
        rewrite(tokens, &mut |word| match word {
            Word::Name(name, around) if around.is_macro() => self.knows_macro(name).then_some(None),
            Word::Name(name, around) if around.is_member() || around.is_key() => {
                let text = name.to_string();
                let is_usable = !self.private.closed.contains(&text) && text != "super";
                self.members.extend(around.is_member().then_some(text));
                is_usable.then_some(None)
            }
            Word::Name(_, around) if around.is_declared() => Some(None),
            Word::Name(name, around) => self.name(name, around.next_in_path()),
            // A format string may name what is renamed, and `.0` may be a private field.
            Word::Literal(text, around) => {
                let is_renamed =
                    |rest: &str| rest.starts_with("self") || rest.starts_with(char::is_uppercase);
                let is_private =
                    around.is_member() && text.split('.').any(|it| self.private.closed.contains(it));
                (!text.split('{').skip(1).any(is_renamed) && !is_private).then_some(None)
            }
        })
    }

    fn knows_macro(&self, name: &Ident) -> bool {
        let name = name.to_string();
        let is_imported_alike = self.host.is_near(self.callee.item)
            && ["vector", "point", "matrix", "s", "array", "izip", "iproduct"].contains(&&*name);
        (is_standard_macro(&name) || is_imported_alike) && !self.host.krate.macros.contains_key(&name)
    }

    /// What takes the place of `name`, which starts a path or is a variable. `None` if nothing can.
    fn name(&self, name: &Ident, next: Option<String>) -> Option<Option<TokenStream>> {
        let text = name.to_string();
        let is_primitive = TypeName::primitive(&text).is_some() && next.as_deref() != Some("consts");
        if text == "self" && next.is_none() || is_primitive || self.generics.contains(&text) {
            return Some(None);
        }
        if KEYWORDS.split_whitespace().any(|keyword| keyword == text) {
            return Some(None);
        }
        let path: syn::Path = name.clone().into();
        let namespaces =
            if next.is_some() { &[Namespace::Types][..] } else { &[Namespace::Values, Namespace::Types] };
        let theirs: Vec<_> =
            namespaces.iter().map(|&namespace| self.callee.meaning(&path, namespace)).collect();
        let ours: Vec<_> = namespaces.iter().map(|&namespace| self.host.meaning(&path, namespace)).collect();
        let is_hidden = self.taken.contains(name) || self.host.is_declared_in_inner_block(&text);
        let found =
            theirs.iter().zip(namespaces).find(|(it, _)| !matches!(it, Meaning::Missing | Meaning::Unknown));
        if self.variables.contains(&text) && next.is_none() {
            let is_constant =
                matches!(ours[0], Meaning::Item(it) if *self.host.kind(it) != ItemKind::Function);
            let is_alike = found.is_none() || theirs == ours && !is_hidden;
            return (is_alike && !is_constant && !self.private.closed.contains(&text)).then_some(None);
        }
        match found {
            Some((&Meaning::Item(item), _)) if self.is_own_constant(item) => {
                let renamed =
                    format_ident!("{}_{}", text.to_uppercase(), item.into_raw().into_u32(), span = self.span);
                Some(Some(quote!(#renamed)))
            }
            // An annex has only the names that its own helper uses.
            Some(_) if theirs == ours && !is_hidden && !self.host.is_in_annex => Some(None),
            Some((meaning, &namespace)) => {
                self.path_for(meaning, namespace).map(|path| Some(respanned(path, self.span)))
            }
            // It is the prelude's, a crate's, or what a macro or a glob has declared.
            None => {
                let is_free = ours.iter().all(|it| matches!(it, Meaning::Missing | Meaning::Unknown));
                let is_alike = is_of_prelude(&text) || self.host.finds_unseen_alike(&self.callee, &text);
                (is_free && !is_hidden && is_alike).then_some(None)
            }
        }
    }

    fn is_own_constant(&self, item: ItemId) -> bool {
        let krate = &*self.host.krate;
        krate.items[self.callee.item].inside == Some(krate.items[item].scope)
    }

    fn path_for(&self, meaning: &Meaning, namespace: Namespace) -> Option<TokenStream> {
        let host = self.host;
        let names = match meaning {
            Meaning::Foreign(names) => [vec![String::new()], names.clone()].concat(),
            _ if let Some(module) = host.module(meaning) => host.visible_module_path(module)?,
            &Meaning::Item(item) => match host.path_to(item, namespace).filter(|path| path.len() > 1) {
                Some(path) => path,
                None if *host.kind(item) == ItemKind::Function => {
                    let data = &host.krate.items[item];
                    let is_private = self.private.usable.contains(&data.name);
                    [host.module_path(data.scope).filter(|_| is_private)?, vec![data.name.clone()]].concat()
                }
                None => return self.value_of(item),
            },
            _ => return None,
        };
        Some(path_of(&names, self.span).into_token_stream())
    }

    /// The value of a private constant, if it is a number that is made of literals.
    fn value_of(&self, item: ItemId) -> Option<TokenStream> {
        let krate = &*self.host.krate;
        let text = krate.file_of(item).text(krate.items[item].tokens.clone());
        let syn::ItemConst { ty, expr, .. } = syn::parse_str(text).ok()?;
        let ty =
            crate::syntax::single_name(&ty).filter(|ty| TypeName::primitive(&ty.to_string()).is_some())?;
        let typed = rewrite(expr.into_token_stream(), &mut |word| match word {
            Word::Literal(digits, _) => {
                syn::parse_str::<syn::Lit>(&format!("{digits}{ty}")).ok().and_then(|number| {
                    let suffix = match &number {
                        syn::Lit::Int(number) => number.suffix(),
                        syn::Lit::Float(number) => number.suffix(),
                        _ => "",
                    };
                    (ty == suffix).then(|| Some(number.to_token_stream()))
                })
            }
            Word::Name(..) => None,
        })?;
        Some(quote!((#typed)))
    }
}

fn count_items(body: &syn::Block) -> usize {
    struct Counter(usize);
    impl Visit<'_> for Counter {
        fn visit_item(&mut self, _: &syn::Item) {
            self.0 += 1;
        }
    }
    let mut counter = Counter(0);
    counter.visit_block(body);
    counter.0
}

fn is_of_prelude(name: &str) -> bool {
    const NAMES: &str = "std core Vec Option Some None Result Ok Err Box String Fn FnMut FnOnce Copy Clone Default From Into \
        Iterator IntoIterator DoubleEndedIterator ExactSizeIterator FromIterator Extend Item AsRef AsMut";
    NAMES.split(' ').any(|known| known == name)
}
