//! syn's visitors, with only the methods that we use, and behind trait objects.
//!
//! syn's own are generic, so each visitor compiles a walk of the whole grammar, which is hundreds of
//! functions. Here all share one walk. To stop at another kind of node, add its row below.

/// Declares `Visit`, and for each of its methods a function that visits the children of such a node.
macro_rules! reading {
    ($($method:ident: $node:ident,)*) => {
        pub trait Visit<'ast>: Erase<'ast> {
            $(fn $method(&mut self, node: &'ast syn::$node) {
                $method(self.erased(), node);
            })*
        }

        /// Lets a default method pass `self` on as a trait object.
        pub trait Erase<'ast> {
            fn erased(&mut self) -> &mut dyn Visit<'ast>;
        }

        impl<'ast, V: Visit<'ast>> Erase<'ast> for V {
            fn erased(&mut self) -> &mut dyn Visit<'ast> {
                self
            }
        }

        struct Walk<'a, 'ast>(&'a mut dyn Visit<'ast>);

        impl<'ast> syn::visit::Visit<'ast> for Walk<'_, 'ast> {
            $(fn $method(&mut self, node: &'ast syn::$node) {
                self.0.$method(node);
            })*
        }

        $(pub fn $method<'ast>(visitor: &mut dyn Visit<'ast>, node: &'ast syn::$node) {
            syn::visit::$method(&mut Walk(visitor), node);
        })*
    };
}

/// The same for `VisitMut`.
macro_rules! changing {
    ($($method:ident: $node:ident,)*) => {
        pub trait VisitMut: Erase {
            fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
                for attribute in attributes {
                    self.visit_attribute_mut(attribute);
                }
            }

            $(fn $method(&mut self, node: &mut syn::$node) {
                $method(self.erased(), node);
            })*
        }

        /// Lets a default method pass `self` on as a trait object.
        pub trait Erase {
            fn erased(&mut self) -> &mut dyn VisitMut;
        }

        impl<V: VisitMut> Erase for V {
            fn erased(&mut self) -> &mut dyn VisitMut {
                self
            }
        }

        struct Walk<'a>(&'a mut dyn VisitMut);

        impl syn::visit_mut::VisitMut for Walk<'_> {
            fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
                self.0.visit_attributes_mut(attributes);
            }

            $(fn $method(&mut self, node: &mut syn::$node) {
                self.0.$method(node);
            })*
        }

        $(pub fn $method(visitor: &mut dyn VisitMut, node: &mut syn::$node) {
            syn::visit_mut::$method(&mut Walk(visitor), node);
        })*
    };
}

pub mod visit {
    reading! {
        visit_attribute: Attribute,
        visit_block: Block,
        visit_expr: Expr,
        visit_expr_binary: ExprBinary,
        visit_expr_closure: ExprClosure,
        visit_expr_for_loop: ExprForLoop,
        visit_expr_index: ExprIndex,
        visit_expr_method_call: ExprMethodCall,
        visit_expr_path: ExprPath,
        visit_expr_reference: ExprReference,
        visit_fn_arg: FnArg,
        visit_generic_argument: GenericArgument,
        visit_item: Item,
        visit_local: Local,
        visit_local_init: LocalInit,
        visit_macro: Macro,
        visit_pat: Pat,
        visit_pat_ident: PatIdent,
        visit_pat_or: PatOr,
        visit_path: Path,
        visit_return_type: ReturnType,
        visit_stmt: Stmt,
        visit_stmt_macro: StmtMacro,
        visit_type: Type,
    }
}

pub mod visit_mut {
    changing! {
        visit_arm_mut: Arm,
        visit_attribute_mut: Attribute,
        visit_block_mut: Block,
        visit_expr_array_mut: ExprArray,
        visit_expr_call_mut: ExprCall,
        visit_expr_closure_mut: ExprClosure,
        visit_expr_const_mut: ExprConst,
        visit_expr_for_loop_mut: ExprForLoop,
        visit_expr_macro_mut: ExprMacro,
        visit_expr_match_mut: ExprMatch,
        visit_expr_method_call_mut: ExprMethodCall,
        visit_expr_mut: Expr,
        visit_expr_path_mut: ExprPath,
        visit_expr_reference_mut: ExprReference,
        visit_expr_repeat_mut: ExprRepeat,
        visit_expr_return_mut: ExprReturn,
        visit_expr_struct_mut: ExprStruct,
        visit_expr_tuple_mut: ExprTuple,
        visit_field_mut: Field,
        visit_field_pat_mut: FieldPat,
        visit_field_value_mut: FieldValue,
        visit_fields_named_mut: FieldsNamed,
        visit_fields_unnamed_mut: FieldsUnnamed,
        visit_file_mut: File,
        visit_fn_arg_mut: FnArg,
        visit_foreign_item_mut: ForeignItem,
        visit_generic_argument_mut: GenericArgument,
        visit_generic_param_mut: GenericParam,
        visit_generics_mut: Generics,
        visit_impl_item_fn_mut: ImplItemFn,
        visit_impl_item_mut: ImplItem,
        visit_item_enum_mut: ItemEnum,
        visit_item_fn_mut: ItemFn,
        visit_item_foreign_mod_mut: ItemForeignMod,
        visit_item_impl_mut: ItemImpl,
        visit_item_mut: Item,
        visit_item_trait_mut: ItemTrait,
        visit_lifetime_mut: Lifetime,
        visit_local_init_mut: LocalInit,
        visit_local_mut: Local,
        visit_macro_mut: Macro,
        visit_named_arg_mut: NamedArg,
        visit_parenthesized_generic_arguments_mut: ParenthesizedGenericArguments,
        visit_pat_ident_mut: PatIdent,
        visit_pat_mut: Pat,
        visit_pat_struct_mut: PatStruct,
        visit_path_mut: Path,
        visit_path_segment_mut: PathSegment,
        visit_return_type_mut: ReturnType,
        visit_signature_mut: Signature,
        visit_stmt_macro_mut: StmtMacro,
        visit_stmt_mut: Stmt,
        visit_trait_item_mut: TraitItem,
        visit_type_fn_ptr_mut: TypeFnPtr,
        visit_type_mut: Type,
        visit_type_path_mut: TypePath,
        visit_type_reference_mut: TypeReference,
        visit_variant_mut: Variant,
    }
}
