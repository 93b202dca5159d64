//! The compiler's modules are layers, and none names a later one.

use std::fs;
use std::path::{Path, PathBuf};

/// In the order of the table in `docs/architecture.md`.
const LAYERS: [&str; 12] = [
    "syntax",
    "library",
    "names",
    "resolve",
    "ir",
    "analysis",
    "transform",
    "guesses",
    "lower",
    "mistakes",
    "schedule",
    "emit",
];

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn each_layer_names_only_those_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for (at, layer) in LAYERS.iter().enumerate() {
        for file in sources(root.join(layer)) {
            let text = fs::read_to_string(&file).unwrap();
            let named = LAYERS[at + 1..].iter().filter(|later| text.contains(&format!("crate::{later}::")));
            faults.extend(named.map(|later| format!("{} names `{later}`", file.display())));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
