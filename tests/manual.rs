//! What has to hold of the pages that users read. Their Rust blocks run as doctests, by `src/manual.rs`.

use std::fs;
use std::path::Path;

const DOCTESTS: [&str; 2] = [include_str!("../src/manual.rs"), include_str!("crates/manual/src/lib.rs")];

/// Each page's path from the repository's root, with its text.
fn pages() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let names = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let paths = names.map(|name| format!("docs/{}", name.display())).chain(["README.md".into()]);
    let with_text = |path: String| {
        let text = fs::read_to_string(root.join(&path)).unwrap();
        (path, text)
    };
    paths.filter(|path| path.ends_with(".md") && path != "docs/architecture.md").map(with_text).collect()
}

#[test]
fn every_rust_block_is_run() {
    for (path, text) in pages() {
        for fence in text.lines().map(str::trim).filter(|line| line.starts_with("```rust")) {
            assert!(["```rust", "```rust,should_panic"].contains(&fence), "{path} has {fence}");
            assert!(DOCTESTS.iter().any(|list| list.contains(&path)), "src/manual.rs lacks {path}");
        }
    }
}

#[test]
fn no_page_sends_its_reader_to_outside_data_or_to_the_compilers_source() {
    for (path, text) in pages() {
        for place in ["../shared", "../ad-", "../sparse"] {
            assert!(!text.contains(place), "{path} names {place}");
        }
    }
}
