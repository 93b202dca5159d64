//! Finds an item in its crate's source.
//!
//! rustc expands all of a crate's macros in one process, whose arguments name the crate's root. So the crate
//! is read once. An editor's process outlives the text and has no such arguments: there each expansion reads
//! its own file.

use proc_macro2::Ident;
use pullback_ir::resolve::{Crate, Position, Sight, Target, method_doubled_by};
use pullback_ir::syntax::Conditions;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use syn::ext::IdentExt;

static TARGET: LazyLock<Option<Target>> = LazyLock::new(target);

/// By the file that each was read from.
static CRATES: LazyLock<Mutex<HashMap<PathBuf, Arc<Crate>>>> = LazyLock::new(Mutex::default);

/// Whether the macro runs in something other than a compiler that was given a file.
pub fn is_in_editor() -> bool {
    TARGET.is_none() && !arguments().iter().any(|argument| argument.starts_with("--crate-type"))
}

pub fn arguments() -> Vec<String> {
    let unfolded = |argument: String| match argument.strip_prefix('@').map(std::fs::read_to_string) {
        Some(Ok(lines)) => lines.lines().map(String::from).collect(),
        _ => vec![argument],
    };
    std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).flat_map(unfolded).collect()
}

/// Whether an `impl Trait` result captures every lifetime in scope, as it does since the edition of 2024.
pub fn opaque_types_borrow() -> bool {
    TARGET.as_ref().is_some_and(|target| target.opaque_types_borrow)
}

fn target() -> Option<Target> {
    let arguments = arguments();
    let root =
        arguments.iter().find(|argument| argument.ends_with(".rs") && Path::new(argument).is_file())?;
    let value = |option: &str| {
        let at = arguments.iter().position(|argument| argument.starts_with(option))?;
        arguments[at].split_once('=').map(|(_, value)| value).or(arguments.get(at + 1).map(String::as_str))
    };
    Some(Target {
        root: root.into(),
        is_edition_2015: value("--edition").is_none_or(|edition| edition == "2015"),
        opaque_types_borrow: value("--edition").is_some_and(|edition| edition >= "2024"),
        is_library: value("--crate-type").is_some_and(|kind| kind != "bin"),
        is_detached: false,
    })
}

fn read_once(target: Target) -> Arc<Crate> {
    let mut crates = CRATES.lock().unwrap_or_else(PoisonError::into_inner);
    crates.entry(target.root.clone()).or_insert_with(|| Arc::new(Crate::read(target))).clone()
}

/// The crate that is being compiled, which an editor does not name.
pub fn whole_crate() -> Option<Arc<Crate>> {
    TARGET.clone().map(read_once)
}

/// The crate that has `file`, or else that file by itself.
fn crate_of(file: &Path) -> Arc<Crate> {
    let detached = |target: Target| Target { root: file.into(), is_detached: true, ..target };
    let Some(target) = TARGET.clone() else { return Arc::new(Crate::read(detached(Target::default()))) };
    Some(read_once(target.clone()))
        .filter(|whole| whole.has_file(file))
        .unwrap_or_else(|| read_once(detached(target)))
}

/// What the function or the type with this name sees. `None` if the name is not written where its span says.
pub fn of(name: &Ident, conditions: &Rc<Conditions>) -> Option<Sight> {
    let span = name.span().unwrap();
    let position = Position { file: span.local_file()?, line: span.line(), column: span.column() };
    let krate = crate_of(&position.file);
    let name = name.unraw().to_string();
    let item = krate.item_at(&position, method_doubled_by(&name).unwrap_or(&name))?;
    Sight::new(krate, item, conditions.clone())
}

/// What the crate's only type or trait with this name sees.
pub fn by_name(name: &Ident, conditions: &Rc<Conditions>) -> Option<Sight> {
    let krate = crate_of(&name.span().unwrap().local_file()?);
    let item = krate.type_or_trait(&name.unraw().to_string())?;
    Sight::new(krate, item, conditions.clone())
}

/// Whether `path`, which an `impl` with these methods names, is taken for an annotated trait of this crate.
pub fn is_own_trait(path: &syn::Path, methods: &[String]) -> bool {
    let (Some(first), Some(last)) = (path.segments.first(), path.segments.last()) else { return false };
    let is_local = path.segments.len() == 1 || ["crate", "self", "super"].iter().any(|n| first.ident == n);
    let declares = |krate: Arc<Crate>| {
        methods.iter().all(|method| krate.has_annotated_method(&last.ident.to_string(), method))
    };
    let file = last.ident.span().unwrap().local_file();
    is_local && !methods.is_empty() && file.is_some_and(|file| declares(crate_of(&file)))
}
