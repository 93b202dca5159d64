//! Gives the nodes of a body ids, by which tables refer to them.
//!
//! An id comes from the node's position in its body, and not from a span, which many tokens may share. It has
//! to stay with the node through every clone, so the node carries it, as an inner attribute. `syn` prints
//! only the outer attributes of the nodes that get one, so a numbered body has the tokens that it had. But it
//! is no longer equal to them, so syntax that leaves lowering goes through [`without_ids`].

use crate::syntax::visitors::visit::{self, Visit};
use crate::syntax::visitors::visit_mut::{self, VisitMut};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use syn::{AttrStyle, Attribute, Expr, ExprMacro, Meta, PatIdent, StmtMacro};

/// Names a body among those that are lowered together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BodyId(u32);

impl BodyId {
    /// That of the function which is being differentiated.
    pub const OWN: Self = Self(0);

    pub fn of_sibling(position: usize) -> Self {
        Self(2 * position as u32 + 1)
    }

    pub fn of_instance(position: usize) -> Self {
        Self(2 * position as u32 + 2)
    }
}

/// An expression, a macro call or a name in a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId {
    body: BodyId,
    /// Parents are counted before their children.
    number: u32,
}

impl NodeId {
    /// The id of the node with these attributes. The compiler's own code has none.
    pub fn of(attributes: &[Attribute]) -> Option<Self> {
        attributes.iter().find_map(Self::read)
    }

    /// The id of any expression. One that carries none, such as a block, is counted back from its first part
    /// that does.
    pub fn of_expr(expr: &Expr) -> Option<Self> {
        let mut search = FirstCarried { found: None, passed: 0 };
        search.visit_expr(expr);
        let found = search.found?;
        Some(Self { number: found.number.checked_sub(search.passed)?, ..found })
    }

    fn read(attribute: &Attribute) -> Option<Self> {
        let (AttrStyle::Inner(_), Meta::Path(path)) = (&attribute.style, &attribute.meta) else {
            return None;
        };
        let text = path.get_ident()?.to_string();
        let (body, number) = text.strip_prefix("node_")?.split_once('_')?;
        Some(Self { body: BodyId(body.parse().ok()?), number: number.parse().ok()? })
    }

    fn attribute(self) -> Attribute {
        let name = Ident::new(&format!("node_{}_{}", self.body.0, self.number), Span::call_site());
        Attribute {
            pound_token: Default::default(),
            style: AttrStyle::Inner(Default::default()),
            bracket_token: Default::default(),
            meta: Meta::Path(name.into()),
        }
    }
}

/// Numbers `block`. The same block always gets the same ids.
pub fn number(block: &mut syn::Block, body: BodyId) {
    Numbering { next: NodeId { body, number: 0 } }.visit_block_mut(block);
}

/// Numbers what has been parsed from the tokens of a macro call, with the ids that were set aside for that.
pub fn number_arguments<'a>(call: Option<NodeId>, arguments: impl IntoIterator<Item = &'a mut Expr>) {
    let Some(call) = call else { return };
    let mut numbering = Numbering { next: NodeId { number: call.number + 1, ..call } };
    arguments.into_iter().for_each(|argument| numbering.visit_expr_mut(argument));
}

pub fn without_ids(expr: &Expr) -> Expr {
    struct Eraser;
    impl VisitMut for Eraser {
        fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
            erase(attributes);
        }
    }
    let mut expr = expr.clone();
    Eraser.visit_expr_mut(&mut expr);
    expr
}

pub fn path_without_id(path: &syn::ExprPath) -> syn::ExprPath {
    let mut path = path.clone();
    erase(&mut path.attrs);
    path
}

/// The attributes for a node that takes the place of the one with these.
pub fn only_id(attributes: &[Attribute]) -> Vec<Attribute> {
    NodeId::of(attributes).map(NodeId::attribute).into_iter().collect()
}

/// Takes the id off the node with these attributes.
pub fn erase(attributes: &mut Vec<Attribute>) {
    attributes.retain(|attribute| NodeId::read(attribute).is_none());
}

/// The attributes of an expression of a kind that carries its id.
macro_rules! carried {
    ($expr:expr) => {
        match $expr {
            Expr::Field(syn::ExprField { attrs, .. })
            | Expr::Index(syn::ExprIndex { attrs, .. })
            | Expr::Macro(ExprMacro { attrs, .. })
            | Expr::MethodCall(syn::ExprMethodCall { attrs, .. })
            | Expr::Path(syn::ExprPath { attrs, .. })
            | Expr::Unary(syn::ExprUnary { attrs, .. }) => Some(attrs),
            _ => None,
        }
    };
}

struct Numbering {
    next: NodeId,
}

impl Numbering {
    fn take(&mut self) -> NodeId {
        let id = self.next;
        self.next.number += 1;
        id
    }
}

/// More nodes than the arguments of a macro call can have, also once they are put into calls of our own.
fn room_for(tokens: TokenStream) -> u32 {
    const FOR_A_TOKEN: u32 = 4;
    let inside = |tree| if let TokenTree::Group(group) = tree { room_for(group.stream()) } else { 0 };
    tokens.into_iter().map(|tree| FOR_A_TOKEN + inside(tree)).sum()
}

impl VisitMut for Numbering {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
    fn visit_type_mut(&mut self, _: &mut syn::Type) {}
    fn visit_generic_argument_mut(&mut self, _: &mut syn::GenericArgument) {}
    fn visit_attribute_mut(&mut self, _: &mut Attribute) {}

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let id = self.take();
        if let Some(attributes) = carried!(&mut *expr) {
            attributes.push(id.attribute());
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        binding.attrs.push(self.take().attribute());
        visit_mut::visit_pat_ident_mut(self, binding);
    }

    fn visit_stmt_macro_mut(&mut self, call: &mut StmtMacro) {
        call.attrs.push(self.take().attribute());
        self.visit_macro_mut(&mut call.mac);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        self.next.number += room_for(call.tokens.clone());
    }
}

/// Visits nodes in the order of [`Numbering`], up to the first that can carry an id.
struct FirstCarried {
    found: Option<NodeId>,
    passed: u32,
}

impl FirstCarried {
    fn meet(&mut self, attributes: &[Attribute]) {
        self.found = self.found.or_else(|| NodeId::of(attributes));
    }
}

impl Visit<'_> for FirstCarried {
    fn visit_item(&mut self, _: &syn::Item) {}
    fn visit_type(&mut self, _: &syn::Type) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_attribute(&mut self, _: &Attribute) {}

    fn visit_expr(&mut self, expr: &Expr) {
        match carried!(expr) {
            Some(attributes) => self.meet(attributes),
            None if self.found.is_none() => {
                self.passed += 1;
                visit::visit_expr(self, expr);
            }
            None => {}
        }
    }

    fn visit_pat_ident(&mut self, binding: &PatIdent) {
        self.meet(&binding.attrs);
    }

    fn visit_stmt_macro(&mut self, call: &StmtMacro) {
        self.meet(&call.attrs);
    }
}
