//! Applies `#[cfg]` and `#[cfg_attr]`, as rustc does only after attribute macros have run.

use super::expressions::change_macro_arguments;
use super::visitors::visit_mut::{self, VisitMut};
use super::{Conditions, mentions};
use proc_macro2::TokenStream;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token};

/// Takes out of `item` what is not compiled, and the attributes that decide it. `false` if that is all of it.
///
/// Only the `#[cfg(test)]` of an item stays, since it also says what the item is for.
pub fn configure(item: &mut syn::Item, conditions: &Conditions) -> bool {
    Configure::new(conditions).keeps(item, Configure::visit_item_mut)
}

/// The same for a function of an `impl`.
pub fn configure_method(method: &mut syn::ImplItemFn, conditions: &Conditions) -> bool {
    Configure::new(conditions).keeps(method, Configure::visit_impl_item_fn_mut)
}

struct Configure<'a> {
    conditions: &'a Conditions,
    /// Whether a false `cfg` has been met in the innermost element of a list.
    is_off: bool,
    /// Whether the next attributes are those of an item.
    is_at_item: bool,
}

impl<'a> Configure<'a> {
    fn new(conditions: &'a Conditions) -> Self {
        Self { conditions, is_off: false, is_at_item: false }
    }

    fn keeps<T>(&mut self, element: &mut T, visit: fn(&mut Self, &mut T)) -> bool {
        if self.is_off {
            return true;
        }
        visit(self, element);
        !std::mem::take(&mut self.is_off)
    }

    fn list<T>(&mut self, list: &mut Vec<T>, visit: fn(&mut Self, &mut T)) {
        list.retain_mut(|element| self.keeps(element, visit));
    }

    fn separated<T, P>(&mut self, list: &mut Punctuated<T, P>, visit: fn(&mut Self, &mut T)) {
        for mut pair in std::mem::take(list).into_pairs() {
            if self.keeps(pair.value_mut(), visit) {
                let (element, separator) = pair.into_tuple();
                list.push_value(element);
                separator.into_iter().for_each(|separator| list.push_punct(separator));
            }
        }
    }

    fn attribute(&mut self, attribute: Attribute, is_on_item: bool, kept: &mut Vec<Attribute>) {
        match &attribute.meta {
            _ if self.is_off => {}
            Meta::List(list) if list.path.is_ident("cfg") => {
                self.is_off = !self.conditions.tokens_hold(list.tokens.clone());
                if is_on_item && list.tokens.to_string() == "test" {
                    kept.push(attribute);
                }
            }
            Meta::List(list)
                if list.path.is_ident("cfg_attr")
                    && let Ok((predicate, metas)) = list.parse_args_with(conditional_attributes) =>
            {
                if self.conditions.tokens_hold(predicate) {
                    for meta in metas {
                        self.attribute(Attribute { meta, ..attribute.clone() }, is_on_item, kept);
                    }
                }
            }
            _ => kept.push(attribute),
        }
    }
}

fn conditional_attributes(input: ParseStream) -> syn::Result<(TokenStream, Punctuated<Meta, Token![,]>)> {
    let mut predicate = TokenStream::new();
    while input.parse::<Option<Token![,]>>()?.is_none() {
        predicate.extend([input.parse::<proc_macro2::TokenTree>()?]);
    }
    Ok((predicate, Punctuated::parse_terminated(input)?))
}

/// Declares the visit of each node that has a list, whose elements may be configured away.
macro_rules! lists {
    ($($method:ident: $node:ident.$list:ident => $how:ident($element:ident),)*) => {$(
        fn $method(&mut self, node: &mut syn::$node) {
            let mut list = std::mem::take(&mut node.$list);
            visit_mut::$method(self, node);
            self.$how(&mut list, Self::$element);
            node.$list = list;
        }
    )*};
}

impl VisitMut for Configure<'_> {
    lists! {
        visit_block_mut: Block.stmts => list(visit_stmt_mut),
        visit_expr_array_mut: ExprArray.elems => separated(visit_expr_mut),
        visit_expr_call_mut: ExprCall.args => separated(visit_expr_mut),
        visit_expr_closure_mut: ExprClosure.inputs => separated(visit_pat_mut),
        visit_expr_match_mut: ExprMatch.arms => list(visit_arm_mut),
        visit_expr_method_call_mut: ExprMethodCall.args => separated(visit_expr_mut),
        visit_expr_struct_mut: ExprStruct.fields => separated(visit_field_value_mut),
        visit_expr_tuple_mut: ExprTuple.elems => separated(visit_expr_mut),
        visit_fields_named_mut: FieldsNamed.named => separated(visit_field_mut),
        visit_fields_unnamed_mut: FieldsUnnamed.unnamed => separated(visit_field_mut),
        visit_generics_mut: Generics.params => separated(visit_generic_param_mut),
        visit_item_enum_mut: ItemEnum.variants => separated(visit_variant_mut),
        visit_item_foreign_mod_mut: ItemForeignMod.items => list(visit_foreign_item_mut),
        visit_item_impl_mut: ItemImpl.items => list(visit_impl_item_mut),
        visit_item_trait_mut: ItemTrait.items => list(visit_trait_item_mut),
        visit_pat_struct_mut: PatStruct.fields => separated(visit_field_pat_mut),
        visit_signature_mut: Signature.inputs => separated(visit_fn_arg_mut),
        visit_type_fn_ptr_mut: TypeFnPtr.inputs => separated(visit_named_arg_mut),
    }

    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        let is_on_item = std::mem::take(&mut self.is_at_item);
        for attribute in std::mem::take(attributes) {
            self.attribute(attribute, is_on_item, attributes);
        }
    }

    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        self.is_at_item = !matches!(item, syn::Item::Verbatim(_));
        let syn::Item::Mod(module) = item else { return visit_mut::visit_item_mut(self, item) };
        self.visit_attributes_mut(&mut module.attrs);
        if let Some((_, items)) = &mut module.content {
            self.list(items, Self::visit_item_mut);
        }
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if mentions(&call.tokens, |name| name == "cfg" || name == "cfg_attr") {
            change_macro_arguments(call, &mut |argument| self.keeps(argument, Self::visit_expr_mut));
        }
    }
}
