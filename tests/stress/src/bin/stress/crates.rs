//! Puts the attribute on the functions of other people's crates. Each has to give code or a refusal.
//!
//! They are taken out of their crates, so the code is parsed but not checked.

use crate::toolchain::{Toolchain, errors};
use anyhow::{Result, ensure};
use quote::quote;
use std::collections::BTreeMap;
use std::ffi::OsString;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{ImplItem, Item, ItemImpl, TraitItem, parse_quote};

/// How many functions share a call of rustc.
const BATCH: usize = 100;

/// Each function, with the block that it needs around it.
#[derive(Default)]
struct Functions(Vec<Item>);

impl Visit<'_> for Functions {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Fn(_) => self.0.push(item.clone()),
            Item::Impl(block) => {
                let (methods, rest): (Vec<_>, Vec<_>) =
                    block.items.iter().cloned().partition(|it| matches!(it, ImplItem::Fn(_)));
                let alone = |method| {
                    Item::Impl(ItemImpl { items: [rest.clone(), vec![method]].concat(), ..block.clone() })
                };
                self.0.extend(methods.into_iter().map(alone));
            }
            Item::Trait(declaration) if declaration.items.iter().any(|it| matches!(it, TraitItem::Fn(_))) => {
                self.0.push(item.clone())
            }
            _ => {}
        }
        syn::visit::visit_item(self, item);
    }
}

/// Removes attributes, which could hide a function. It may also make the usual names of scalars `f64`, so
/// that the compiler gets further into generic code.
struct Bare {
    is_concrete: bool,
}

fn is_scalar(name: &syn::Ident) -> bool {
    ["T", "F", "A", "N", "E"].iter().any(|usual| name == usual)
}

impl VisitMut for Bare {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<syn::Attribute>) {
        attributes.clear();
    }

    fn visit_generics_mut(&mut self, generics: &mut syn::Generics) {
        let stays = |it: &syn::GenericParam| !matches!(it, syn::GenericParam::Type(it) if self.is_concrete && is_scalar(&it.ident));
        generics.params = std::mem::take(&mut generics.params).into_iter().filter(stays).collect();
        visit_mut::visit_generics_mut(self, generics);
    }

    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        if self.is_concrete && is_scalar(&path.segments[0].ident) {
            path.segments[0] = parse_quote!(f64);
        }
        visit_mut::visit_path_mut(self, path);
    }
}

fn sources(folder: &OsString) -> Result<Vec<String>> {
    let mut functions = Functions::default();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        // What an older edition allows may not parse.
        if path.extension() == Some("rs".as_ref())
            && let Ok(file) = syn::parse_file(&std::fs::read_to_string(path)?)
        {
            functions.visit_file(&file);
        }
    }
    let variants = |item: &Item| {
        [false, true].map(|is_concrete| {
            let mut item = item.clone();
            Bare { is_concrete }.visit_item_mut(&mut item);
            quote!(#[pullback::autodiff(hessian)] #item).to_string()
        })
    };
    let mut sources: Vec<_> = functions.0.iter().flat_map(variants).collect();
    sources.dedup();
    // This edition reserves the word.
    sources.retain(|source| !source.contains(" gen "));
    Ok(sources)
}

pub fn run(folders: &[OsString], toolchain: &Toolchain) -> Result<()> {
    let (place, mut messages, mut faults) =
        (toolchain.scratch.join("crates"), BTreeMap::<_, usize>::new(), 0);
    for folder in folders {
        let (sources, mut refused) = (sources(folder)?, 0);
        for batch in sources.chunks(BATCH) {
            // An import that fails makes rustc stop once the macros are expanded.
            let modules: String = (0..batch.len()).map(|at| format!("mod f{at};")).collect();
            let mut rustc = toolchain.rustc(&place, &format!("use nowhere::*; {modules}"))?;
            for (at, source) in batch.iter().enumerate() {
                std::fs::write(place.join(format!("f{at}.rs")), source)?;
            }
            let output = rustc.args(["--emit=metadata", "--crate-type=lib"]).output()?;
            ensure!(
                output.status.code() == Some(1),
                "rustc crashes: {}",
                String::from_utf8_lossy(&output.stderr)
            );
            let mut firsts = BTreeMap::new();
            for error in errors(&output)
                .filter(|error| error.code.is_empty() && !error.message.starts_with("cannot find"))
            {
                let Some(module) = error.modules.first() else { continue };
                if ["panicked", "expected ", "unexpected ", "unparsable"]
                    .iter()
                    .any(|word| error.message.contains(word))
                {
                    faults += 1;
                    println!("FAIL {}\n{}", error.rendered, batch[module[1..].parse::<usize>()?]);
                }
                firsts.entry(module.clone()).or_insert(error.message);
            }
            refused += firsts.len();
            // Messages differ in what they quote.
            let kind = |message: String| message.split('`').step_by(2).collect::<Vec<_>>().join("…");
            firsts.into_values().for_each(|message| *messages.entry(kind(message)).or_default() += 1);
        }
        println!("{}: {} give code, and {refused} a refusal", folder.display(), sources.len() - refused);
    }
    messages.iter().for_each(|(message, count)| println!("{count:6} {message}"));
    ensure!(faults == 0, "{faults} panics or malformed expansions");
    Ok(())
}
