//! What an attribute writes for items that are not its own: the derivatives of helpers, and `Differentiable`
//! for types that hold only constants.
//!
//! A crate may have only one of each, so the first expansion that needs one writes it, and says so in the
//! *ledger*. If a compiler ever expanded a crate in several processes, that would be a compile error.

use crate::item::helper;
use crate::lints::local_impl;
use crate::options::Options;
use proc_macro2::{Ident, TokenStream};
use pullback_ir::ByMode;
use pullback_ir::resolve::{Helper, Placement, Sight, Underived};
use quote::{ToTokens, format_ident, quote};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

/// What has been written, each with the root that its crate was read from.
static LEDGER: Mutex<BTreeSet<(PathBuf, String)>> = Mutex::new(BTreeSet::new());

/// The options that a helper takes from its caller.
#[derive(Clone, Copy, Default)]
pub struct Flavour {
    pub modes: ByMode,
    /// The modes in which a callee without a rule is an error only once the derivative is built.
    pub late: ByMode,
    pub fast_math: bool,
    pub strong_zero: bool,
    pub check_finite: bool,
}

impl Flavour {
    /// That of a helper whose callers are not known.
    pub fn for_any_caller(sight: &Sight) -> Self {
        Self {
            modes: ByMode { reverse: true, forward: true, hessian: sight.is_hessian_asked() },
            late: ByMode { reverse: true, forward: true, hessian: true },
            ..Self::default()
        }
    }
}

pub struct Request {
    pub helper: Helper,
    /// What the caller sees.
    pub caller: Sight,
    pub flavour: Flavour,
    /// `None` for a method.
    pub companion: Option<Ident>,
    /// A derive asks for it, on behalf of callers in any module.
    pub is_hosted: bool,
}

/// Those of one expansion.
#[derive(Default)]
pub struct Additions {
    /// They go inside a block, where no other attribute's code can name them.
    pub are_enclosed: Cell<bool>,
    /// The function that they are first needed for, whose number makes their names unique.
    site: Cell<Option<u32>>,
    requests: RefCell<VecDeque<Request>>,
    constants: RefCell<TokenStream>,
    /// The modules that `function/checks.rs` has written since they were last taken.
    checks: RefCell<TokenStream>,
    /// Nothing can stand beside the item.
    pub are_left_out: Cell<bool>,
    /// What goes in the ledger if this expansion is the last stage.
    claims: RefCell<BTreeSet<(PathBuf, String)>>,
}

impl Additions {
    /// Whether `what` is still to be written, which the caller then does.
    fn claim(&self, sight: &Sight, what: String) -> bool {
        let entry = (sight.root().into(), what);
        let ledger = LEDGER.lock().unwrap_or_else(PoisonError::into_inner);
        !ledger.contains(&entry) && self.claims.borrow_mut().insert(entry)
    }

    /// Whether nothing has said yet what `subject` lacks, which the caller then does.
    pub fn claim_error(&self, sight: &Sight, subject: String) -> bool {
        self.claim(sight, format!("the error about {subject}"))
    }

    /// An editor expands one attribute again and again, and would find its own entries.
    pub fn commit(&self) {
        if !crate::sight::is_in_editor() {
            LEDGER.lock().unwrap_or_else(PoisonError::into_inner).append(&mut self.claims.borrow_mut());
        }
    }

    /// What sets apart the companions of the helpers that have this flavour, for a caller with this sight.
    pub fn tag(&self, sight: &Sight, flavour: Flavour) -> String {
        let Flavour { modes, late, fast_math, strong_zero, check_finite } = flavour;
        let by_mode = [modes, late].into_iter().flat_map(|it| [it.reverse, it.forward, it.hessian]);
        let bits = by_mode
            .chain([fast_math, strong_zero, check_finite])
            .fold(0, |bits, bit| 2 * bits + u32::from(bit));
        let site = self.site.get().unwrap_or(sight.number());
        self.site.set(Some(site));
        let is_shared = sight.is_in_module() && !self.are_enclosed.get() && !crate::sight::is_in_editor();
        if is_shared { format!("{bits:x}_in{}", sight.host_number()) } else { format!("{bits:x}_for{site}") }
    }

    /// Whether a module can be added under a name that no other expansion has given out.
    pub fn has_room(&self) -> bool {
        !self.are_left_out.get() && !crate::sight::is_in_editor()
    }

    pub fn name_for_checks(&self, function: &Ident) -> Ident {
        let ledger = LEDGER.lock().unwrap_or_else(PoisonError::into_inner);
        let mut name =
            format_ident!("autodiff_checks_of_{}", function, span = proc_macro2::Span::call_site());
        let stem = name.clone();
        for number in 2_usize.. {
            let entry = (PathBuf::new(), name.to_string());
            if !ledger.contains(&entry) && self.claims.borrow_mut().insert(entry) {
                break;
            }
            name = format_ident!("{stem}_{number}");
        }
        name
    }

    pub fn add_checks(&self, module: TokenStream) {
        self.checks.borrow_mut().extend(module);
    }

    pub fn request(&self, request: Request) {
        self.requests.borrow_mut().push_back(request);
    }

    /// Makes a type `Differentiable`, with no room for a derivative.
    pub fn supply(&self, sight: &Sight, underived: &Underived, runtime: &syn::Path) {
        let Some((generics, ty)) = &underived.header else { return };
        if !self.claim(sight, format!("{:?}", underived.item)) {
            return;
        }
        let tangent = if underived.has_floats { quote!(#runtime::Untracked) } else { quote!(#runtime::Zero) };
        let (generics, _, bounds) = generics.split_for_impl();
        let copy = copy_of_constant(underived, runtime);
        let allow = crate::function::allow_lints();
        self.constants.borrow_mut().extend(local_impl(ty, |ty| quote! {
            #allow
            #[automatically_derived]
            impl #generics #runtime::Differentiable for #ty #bounds {
                #runtime::constant_members!(#tangent);

                fn __duplicate<__Audit: #runtime::Audit>(&self) -> Self {
                    use #runtime::NotClone as _;
                    #copy
                }

                fn check_for_autodiff<__Audit: #runtime::Audit>() {
                    use #runtime::Unsealed as _;
                    const {
                        let is_sealed = <#runtime::Key<Self>>::__IS_SEALED;
                        #runtime::put_autodiff_on_the_function_that_is_given_this_type::<__Audit>(is_sealed)
                    }
                }
            }
        }));
    }

    /// The items for all that has been asked for since the last call. They go beside the annotated item.
    pub fn take(&self, options: &Options) -> TokenStream {
        let mut beside = self.checks.take();
        let mut annexes = TokenStream::new();
        let mut annexed = Vec::new();
        let mut count = 0_usize;
        while let Some(request) = { self.requests.borrow_mut().pop_front() } {
            if !self.claim_for(&request) {
                continue;
            }
            let earlier = self.requests.borrow().len();
            let mut written = helper::expand(&request, options);
            written.items.extend(self.checks.take());
            let (Placement::Annex, Some(imports)) = (request.helper.placement, written.annex) else {
                // A refusal names nothing of the helper's, but other annexes may need it.
                match (&request.companion, request.helper.placement) {
                    (Some(companion), Placement::Annex) => {
                        annexes.extend(written.items);
                        annexed.push(companion.clone());
                    }
                    _ => beside.extend(written.items),
                }
                continue;
            };
            let requests = self.requests.borrow();
            let callees = requests.iter().skip(earlier).filter_map(|callee| callee.companion.as_ref());
            let callees: BTreeSet<_> =
                callees.filter(|&callee| Some(callee) != request.companion.as_ref()).collect();
            let callees = callees.into_iter();
            let module = format_ident!("annex{count}");
            let companion = request.companion.iter();
            let items = written.items;
            count += 1;
            annexes.extend(quote! {
                mod #module { #imports #(use super::#callees;)* #items }
                #(pub(crate) use #module::#companion;)*
            });
            annexed.extend(request.companion.clone());
        }
        let constants = self.constants.take();
        let Some(site) = self.site.take().filter(|_| !annexes.is_empty()) else {
            return quote!(#beside #constants);
        };
        let module = format_ident!("autodiff_helpers_{site}");
        let allow = crate::function::allow_lints();
        quote! {
            #beside
            #constants
            #allow
            mod #module { use super::*; #annexes }
            #allow
            use #module::{#(#annexed),*};
        }
    }

    fn claim_for(&self, request: &Request) -> bool {
        match &request.companion {
            // An item in a function is expanded again in each body of that function's derivatives.
            Some(companion) if !request.caller.is_in_module() => {
                self.claims.borrow_mut().insert((PathBuf::new(), companion.to_string()))
            }
            Some(companion) => self.claim(&request.caller, companion.to_string()),
            None => self.claim(&request.caller, format!("{:?}", request.helper.item)),
        }
    }
}

/// A copy of `self`, for where a function moves it and its derivative cannot.
fn copy_of_constant(underived: &Underived, runtime: &syn::Path) -> TokenStream {
    let cloned = |value: &dyn ToTokens| quote!(#runtime::key_of(#value).__copy_skipped::<__Audit>(#value));
    let Some(parts) = &underived.parts else { return cloned(&quote!(self)) };
    let arm = |(path, members): &(syn::Path, Vec<syn::Member>)| {
        let names: Vec<_> = (0..members.len()).map(|at| format_ident!("__part{at}")).collect();
        let copies = names.iter().map(|name| cloned(name));
        quote!(#path { #(#members: ref #names),* } => #path { #(#members: #copies),* })
    };
    let arms = parts.iter().map(arm);
    quote! {
        const {
            use #runtime::Unproven as _;
            let has_destructor = <#runtime::Key<Self>>::__IMPLEMENTS_DROP;
            #runtime::derive_clone_since_a_derivative_copies_what_is_moved::<__Audit>(has_destructor)
        };
        match *self { #(#arms,)* }
    }
}
