//! The traits that the crate uses as objects, and whether it has maps and heaps.

use super::index::Attribute;
use super::{Crate, ItemId, ItemKind, Meaning, Namespace, Reach, Sight};
use crate::hash::HashSet;
use crate::syntax::Passing;
use crate::syntax::{POINTERS, bare, head, is_among, is_floatless, last_name, mentions};
use pullback_rules::partials::FloatFn;
use syn::{FnArg, ReturnType, Type, TypeParamBound};

/// The traits of `std` whose objects are no business of a derivative's.
const PLAIN_OBJECTS: &str = "Any BufRead Debug Display DoubleEndedIterator Error ExactSizeIterator Future \
     Hasher Iterator Read RngCore Rng Write";

/// How cells, locks, atomics, channels and the thread's random numbers are reached.
const SHARED_ACCESSES: &str = "borrow borrow_mut compare_exchange fetch_add fetch_sub fetch_update get get_or_init load \
    lock random random_range read recv replace rng send set store swap take thread_rng try_recv unsafe update with \
    with_borrow with_borrow_mut write";

/// What the whole text of the crate mentions.
#[derive(Default)]
pub struct Words {
    /// The last names of the traits after a `dyn`.
    objects: HashSet<String>,
    /// The type of a closure or of a function pointer.
    pub has_closures: bool,
    pub has_boxed_iterators: bool,
    /// Something that can be changed with no `&mut`.
    pub(super) has_shared_state: bool,
    pub has_maps: bool,
    /// The words that the types of the keys of maps start with, and whether each is hashed.
    keys: HashSet<(String, bool)>,
    pub has_heaps: bool,
    /// Sparse tensors, which have `values` as maps do.
    pub has_tensors: bool,
    /// The entry points that take eight directions at once, any number, none, and those of a pattern.
    pub has_jacobians: bool,
    pub has_batches: bool,
    pub has_values_alone: bool,
    pub has_patterns: bool,
    /// A check of a gradient, which takes two.
    pub has_checks: bool,
}

impl Words {
    pub fn has_objects(&self) -> bool {
        !self.objects.is_empty()
    }
}

impl Crate {
    /// What a type parameter of this name has to be, if the crate has it as the key of a map.
    pub fn bounds_as_key(&self, name: &str, runtime: &syn::Path) -> Vec<TypeParamBound> {
        let keys = &self.words.get_or_init(|| self.read_words()).keys;
        let mut bounds = Vec::new();
        if keys.contains(&(name.to_owned(), true)) {
            bounds.extend([syn::parse_quote!(::core::hash::Hash), syn::parse_quote!(::core::cmp::Eq)]);
        }
        if keys.contains(&(name.to_owned(), false)) {
            bounds.push(syn::parse_quote!(::core::cmp::Ord));
        }
        bounds.extend((!bounds.is_empty()).then(|| syn::parse_quote!(#runtime::MapKey)));
        bounds
    }

    pub fn has_closures(&self) -> bool {
        self.words.get_or_init(|| self.read_words()).has_closures
    }

    fn read_words(&self) -> Words {
        let mut words = Words::default();
        for file in self.files.values() {
            for at in file.whole() {
                let word = file.word(at);
                match word {
                    "dyn" => {
                        let name = file.path(at + 1).0.pop();
                        words.has_boxed_iterators |= name.as_deref() == Some("Iterator");
                        words.objects.extend(name.filter(|name| !is_among(PLAIN_OBJECTS, name)));
                    }
                    "Cell" | "OnceCell" | "RefCell" | "OnceLock" | "Mutex" | "RwLock" | "atomic" | "mpsc"
                    | "rand" | "unsafe" => words.has_shared_state = true,
                    "Fn" | "FnMut" | "FnOnce" | "fn" => words.has_closures |= file.word(at + 1) == "(",
                    "HashMap" | "BTreeMap" => {
                        words.has_maps = true;
                        let key = file.name(at + 2).filter(|_| file.word(at + 1) == "<");
                        words.keys.extend(key.map(|key| (key.to_owned(), word == "HashMap")));
                    }
                    "Bsr" | "Coo" | "Csc" | "Csf" | "Csr" | "Dcsr" | "sparse" => words.has_tensors = true,
                    "BinaryHeap" => words.has_heaps = true,
                    "assert_gradient" => words.has_checks = true,
                    "test" => words.has_checks |= file.word(at + 1) == "(",
                    _ => {
                        let is_problem = word.ends_with("problem");
                        words.has_patterns |=
                            word.ends_with("jacobian_pattern") || word.ends_with("sparse_jacobian");
                        words.has_jacobians |= is_problem || word.contains("jacobian");
                        words.has_batches |= word.ends_with("jvp_batch") || word.ends_with("vjp_batch");
                        words.has_values_alone |= is_problem || word.ends_with("eval_into");
                    }
                }
            }
        }
        words
    }
}

/// Whether objects of the trait with this bound may be differentiated.
pub fn is_followed(bound: &TypeParamBound) -> bool {
    matches!(bound, TypeParamBound::Trait(bound)
        if !is_among(PLAIN_OBJECTS, &last_name(&bound.path)) && !is_among("Send Sync", &last_name(&bound.path)))
}

impl Sight {
    pub fn words(&self) -> &Words {
        self.krate.words.get_or_init(|| self.krate.read_words())
    }

    /// Whether this function may read or change something that needs no `&mut`, going by the names of its calls.
    pub fn may_use_shared_state(&self) -> bool {
        let accesses: Vec<_> = SHARED_ACCESSES.split_whitespace().collect();
        self.words().has_shared_state && self.may_call(self.item, &accesses)
    }

    /// The crate's trait that `bound` names.
    pub fn own_trait(&self, bound: &TypeParamBound) -> Option<ItemId> {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let Meaning::Item(item) = self.meaning(&bound.path, Namespace::Types) else { return None };
        (*self.kind(item) == ItemKind::Trait).then_some(item)
    }

    /// `declared`, and the crate's traits that it has above it.
    pub fn with_supertraits(&self, declared: ItemId) -> Vec<ItemId> {
        let mut all = vec![declared];
        let mut at = 0;
        while let Some(&item) = all.get(at) {
            at += 1;
            let Some(syn::Item::Trait(header)) = self.declaration(item).as_deref().cloned() else { continue };
            for above in header.supertraits.iter().filter_map(|bound| self.of(item, false).own_trait(bound)) {
                all.extend((!all.contains(&above)).then_some(above));
            }
        }
        all
    }

    /// Whether the crate has a `dyn` of the trait, or of one below it.
    pub fn is_used_as_object(&self, declared: ItemId) -> bool {
        let items = &self.krate.items;
        let named = items
            .iter()
            .filter(|(_, it)| it.kind == ItemKind::Trait && self.words().objects.contains(&it.name));
        named.map(|(item, _)| item).any(|item| self.with_supertraits(item).contains(&declared))
    }

    /// The trait, if `function` is in an `impl dyn Trait`.
    pub fn object_around(&self, function: ItemId) -> Option<ItemId> {
        let block = self.krate.items[function].owner.filter(|_| self.words().has_objects())?;
        let syn::Item::Impl(header) = &*self.declaration(block)? else { return None };
        let (Type::TraitObject(object), None) = (bare(&header.self_ty), &header.trait_) else { return None };
        object.bounds.iter().find_map(|bound| self.of(block, false).own_trait(bound))
    }

    /// Whether that field of a variant is a `Box`, an `Rc` or an `Arc` of one of the crate's types.
    pub fn is_pointer_in_variant(&self, variant: ItemId, member: &syn::Member) -> bool {
        let data = &self.krate.items[variant];
        let declaration = data.owner.and_then(|owner| self.declaration(owner));
        let Some(syn::Item::Enum(declared)) = declaration.as_deref() else { return false };
        let is_own = |held: &Type| {
            let is_named =
                |name: &str| self.types_in(held).iter().any(|&it| self.krate.items[it].name == name);
            head(held).is_some_and(|(name, _)| name == "Self" || is_named(&name))
        };
        let fields = declared.variants.iter().filter(|it| it.ident == data.name).map(|it| &it.fields);
        let field = fields.flat_map(|it| it.iter().zip(it.members())).find(|(_, name)| name == member);
        field.and_then(|(field, _)| head(&field.ty)).is_some_and(|(pointer, held)| {
            is_among(POINTERS, &pointer) && matches!(held[..], [held] if is_own(held))
        })
    }

    /// Whether one of the crate's types has a trait object in its fields, to some depth.
    pub fn holds_objects(&self, ty: ItemId) -> bool {
        let mut met = vec![ty];
        let mut at = 0;
        while let Some(&ty) = met.get(at).filter(|_| self.words().has_objects()) {
            at += 1;
            for field in self.field_types(ty, false).unwrap_or_default() {
                if mentions(&field, |word| word == "dyn") {
                    return true;
                }
                let inner: Vec<_> =
                    self.types_in(&field).into_iter().filter(|it| !met.contains(it)).collect();
                met.extend(inner);
            }
        }
        false
    }

    /// The same for the type whose `impl` has this function.
    pub fn self_holds_objects(&self) -> bool {
        self.self_type().is_some_and(|ty| self.holds_objects(ty))
    }

    /// Whether the `Clone` of the trait's boxes only calls a method, and each of that name boxes a clone of `self`.
    pub fn clones_plainly(&self, declared: ItemId) -> bool {
        let krate = &*self.krate;
        let words_of = |function: ItemId| {
            let file = krate.file_of(function);
            let words = krate.code_of(function).map(|at| file.word(at));
            words.filter(|word| !is_among("{ } ( ) * & . : self Self as_ref", word)).collect::<Vec<_>>()
        };
        let is_for_boxes = |&&block: &&ItemId| {
            let item = &krate.items[block];
            let header = || krate.file_of(block).names(item.tokens.start..item.body.unwrap_or(0));
            header().any(|it| it == "Box") && header().any(|it| it == krate.items[declared].name)
        };
        let copies = |name: &str| {
            let all = krate.functions.get(name).into_iter().flatten().copied();
            let written: Vec<_> = all.filter(|&it| krate.items[it].body.is_some()).collect();
            let is_for_all =
                |&it: &ItemId| krate.items[it].owner.is_some_and(|it| self.type_of_impl(it).is_none());
            let boxes_self =
                |&it: &ItemId| matches!(words_of(it)[..], ["Box", "new"] | ["Box", "new", "clone"]);
            !written.is_empty()
                && written.iter().all(boxes_self)
                && self.made(name).next().is_none()
                && (!self.is_exported(declared) || written.iter().all(is_for_all))
        };
        let delegates = |&member: &ItemId| matches!(words_of(member)[..], [name] if copies(name));
        let mut blocks = self.impls_named("Clone").iter().filter(is_for_boxes).peekable();
        blocks.peek().is_some()
            && blocks.all(|&block| krate.items[block].members.iter().all(delegates))
            && !self.members_named("clone").any(|it| self.is_inherent(it))
    }

    /// Whether other crates can name it.
    pub fn is_exported(&self, item: ItemId) -> bool {
        self.krate.target.is_detached
            || self.krate.target.is_library && self.krate.items[item].visible_in.is_none()
    }

    /// The trait that this method is in.
    pub fn trait_around(&self) -> Option<ItemId> {
        self.krate.items[self.item].owner.filter(|&owner| *self.kind(owner) == ItemKind::Trait)
    }

    /// Whether a call of `method` may be on an object: a trait that is used as one has it, or it is another crate's.
    pub fn may_be_of_object(&self, method: &str) -> bool {
        let Some(functions) = self.krate.functions.get(method) else { return true };
        let is_of_object =
            |&function: &ItemId| match self.krate.items[function].owner.map(|it| (it, self.kind(it))) {
                Some((owner, ItemKind::Trait)) => self.is_used_as_object(owner),
                Some((block, ItemKind::Impl { of_trait: Some(path), .. })) => {
                    self.trait_of_impl(block).is_none()
                        && path.last().is_some_and(|it| self.words().objects.contains(it))
                }
                _ => false,
            };
        self.words().has_objects() && functions.iter().any(is_of_object)
    }

    /// Whether the `wrt` lists of the trait, and of those above it, leave `self` out of every method.
    pub fn takes_self_for_constant(&self, declared: ItemId) -> bool {
        let lists_self = |item: ItemId| {
            let file = self.krate.file_of(item);
            let list = |it: &Attribute| {
                it.arguments.clone().find(|&at| file.word(at) == "wrt" && file.is_group(at + 1))
            };
            let wrt = self.attributes(item, Attribute::is_ours).iter().find_map(list)?;
            Some(file.inside(wrt + 1).any(|at| file.word(at) == "self"))
        };
        self.with_supertraits(declared).into_iter().filter(|&item| self.is_annotated(item)).all(|item| {
            let mut methods = self.krate.items[item].members.iter().filter(|&&it| self.krate.is_function(it));
            methods.all(|&method| lists_self(method).or(lists_self(item)) == Some(false))
        })
    }

    /// Why the objects of the trait cannot be differentiated, if that is so.
    pub fn obstacle_to_objects(&self, declared: ItemId) -> Option<String> {
        let is_type = |&member: &ItemId| *self.kind(member) == ItemKind::Alias;
        let has_types =
            |&item: &ItemId| self.is_annotated(item) && self.krate.items[item].members.iter().any(is_type);
        let with_types =
            self.with_supertraits(declared).into_iter().filter(|&it| it != declared).find(has_types)?;
        Some(format!(
            "these objects cannot be differentiated, since their supertrait {} has an associated type; make that a \
             parameter of the trait",
            self.describe(with_types)
        ))
    }

    /// A method of the trait for which the type `ty`, or else any type, has an inherent namesake.
    pub fn hidden_method(&self, declared: ItemId, ty: Option<ItemId>) -> Option<ItemId> {
        let methods =
            self.with_supertraits(declared).into_iter().flat_map(|it| self.krate.items[it].members.clone());
        let namesakes =
            methods.flat_map(|it| self.krate.functions.get(&self.krate.items[it].name).into_iter().flatten());
        namesakes.copied().filter(|&it| self.is_member(it) && self.is_inherent(it)).find(|&it| {
            ty.is_none() || self.krate.items[it].owner.and_then(|block| self.type_of_impl(block)) == ty
        })
    }

    /// Whether the trait has no attribute, and no float that its methods are given can reach a derivative again.
    pub fn only_watches(&self, declared: ItemId) -> bool {
        let is_output =
            |input: &FnArg| matches!(input, FnArg::Typed(typed) if mentions(&typed.ty, |it| it == "mut"));
        let gives_no_floats = |&method: &ItemId| {
            self.signature(method).is_some_and(|signature| {
                let is_discrete =
                    |ty: &Type| is_floatless(ty) && !mentions(ty, |it| it == "String" || it == "str");
                !signature.inputs.iter().any(is_output)
                    && (matches!(&signature.output, ReturnType::Type(_, result) if is_discrete(result))
                        || signature.output == ReturnType::Default)
            })
        };
        let is_watcher = |&item: &ItemId| {
            let data = &self.krate.items[item];
            self.is_plain(item)
                && data.members.iter().all(|it| self.krate.is_function(*it) && gives_no_floats(it))
                && self.impls_named(&data.name).iter().all(|&block| self.keeps_to_itself(block))
        };
        self.with_supertraits(declared).iter().all(is_watcher)
    }

    /// Whether no other code that a derivative runs can read a float that the methods of this `impl` may write.
    fn keeps_to_itself(&self, block: ItemId) -> bool {
        let krate = &*self.krate;
        let file = krate.file_of(block);
        let tokens = krate.items[block].tokens.clone();
        let is_assigned = |at: usize| {
            let is_operator = |at: usize| ["+", "-", "*", "/"].contains(&file.word(at));
            let at = at + usize::from(is_operator(at));
            file.word(at) == "=" && !["=", ">"].contains(&file.word(at + 1))
        };
        let only_reads = |method: &str| {
            let writes = |&it: &ItemId| {
                self.signature(it).as_ref().and_then(super::receiver_of) == Some(Passing::Unique)
            };
            FloatFn::method(method).is_some()
                && !krate.functions.get(method).into_iter().flatten().any(writes)
        };
        let mut written = HashSet::default();
        for at in tokens.filter(|&at| file.word(at) == "self") {
            let is_lent = file.word(at - 1) == "mut" && ![",", ")"].contains(&file.word(at + 1));
            match file.word(at + 1) {
                "." if file.word(at + 3) == "(" => {
                    // It may be any method of the type's, unless it is the trait's own or a float's.
                    let is_own = krate.items[block]
                        .members
                        .iter()
                        .any(|&it| krate.items[it].name == file.word(at + 2));
                    if !is_own && self.type_of_impl(block).is_some() {
                        return false;
                    }
                }
                "." if !is_lent
                    && file.word(at + 3) == "."
                    && only_reads(file.word(at + 4))
                    && file.word(at + 5) == "(" => {}
                "." if is_lent || is_assigned(at + 3) || [".", "["].contains(&file.word(at + 3)) => {
                    written.insert(file.word(at + 2));
                }
                _ if is_lent || is_assigned(at + 1) => return false,
                _ => {}
            }
        }
        let holds_floats = |field: &str| {
            let member = syn::parse_str(field).ok();
            let ty =
                self.type_of_impl(block).zip(member).and_then(|(ty, it)| self.declared_field(ty, &it, true));
            ty.is_none_or(|ty| !is_floatless(bare(&ty)))
        };
        written.retain(|field| holds_floats(field));
        let reads = |&function: &ItemId| {
            let (item, file) = (&krate.items[function], krate.file_of(function));
            let is_read = |at: usize| {
                written.contains(file.word(at))
                    && (file.word(at - 1) == "."
                        || [",", "}"].contains(&file.word(at + 1)) && file.word(at - 1) != ":")
            };
            item.owner != Some(block)
                && self.of(function, false).reach() > Reach::Never
                && krate.may_run_in_derivative(function)
                && item.tokens.clone().skip(1).any(is_read)
        };
        written.is_empty() || !krate.functions.values().flatten().any(reads)
    }

    /// Whether some pointer has a method `name` from an `impl`, and each such only calls that of its pointee.
    pub fn is_only_passed_on(&self, name: &str) -> bool {
        let krate = &*self.krate;
        let is_of_pointer = |&&function: &&ItemId| {
            let owner = krate.items[function].owner.map(|block| self.kind(block));
            matches!(owner, Some(ItemKind::Impl { of_trait: Some(_), of_type })
                if of_type.last().is_some_and(|ty| is_among(crate::syntax::POINTERS, ty)))
        };
        let passes_on = |&function: &ItemId| {
            let (item, file) = (&krate.items[function], krate.file_of(function));
            let body = item.body.map_or(0..0, |body| file.inside(body));
            let call = file
                .outermost(body.clone())
                .last()
                .filter(|&at| file.word(at) == "(" && file.word(at - 1) == name);
            call.is_some_and(|call| {
                (body.start..call - 1)
                    .all(|at| is_among("( ) * . self as_ref as_mut deref deref_mut", file.word(at)))
                    && file.inside(call).all(|at| file.name(at).is_some() || file.word(at) == ",")
            })
        };
        let mut of_pointers =
            krate.functions.get(name).into_iter().flatten().filter(is_of_pointer).peekable();
        of_pointers.peek().is_some() && of_pointers.all(passes_on)
    }
}
