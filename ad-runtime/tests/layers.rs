//! The core's modules are layers, and none names a higher one or another of its own layer.

use std::fs;
use std::path::{Path, PathBuf};

/// From the bottom up.
const LAYERS: [&[&str]; 7] = [
    &["buffers", "faults"],
    &["simd"],
    &["tape"],
    &["tangent"],
    &["protocol"],
    &["products", "rerun", "rules", "sheets"],
    &["check", "dense", "jacobian", "release", "threads"],
];

fn layer(module: &str) -> usize {
    let layer = LAYERS.iter().position(|modules| modules.contains(&module));
    layer.unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The modules that `line` names from the crate's root, to which `to_root` also leads.
fn named_modules<'a>(line: &'a str, to_root: &str) -> Vec<&'a str> {
    let code = line.split("//").next().unwrap();
    let paths = code.split("crate::").skip(1).chain(code.split(to_root).skip(1));
    let mut modules = Vec::new();
    for path in paths {
        assert!(!path.starts_with('{'), "give each module a `use` of its own: {line}");
        let name = path.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap();
        // Exported macros are at the root, whichever module declares them.
        if !name.starts_with("__") {
            modules.push(name);
        }
    }
    modules
}

#[test]
fn each_module_names_only_lower_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for file in files(&root) {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let modules: Vec<_> =
            path.iter().map(|name| name.to_str().unwrap()).filter(|&name| name != "mod").collect();
        let own = modules[0];
        if own == "lib" {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap();
        // In a file's own tests, `super` is the file.
        let code = text.split("#[cfg(test)]").next().unwrap();
        for (number, line) in (1..).zip(code.lines()) {
            for named in named_modules(line, &"super::".repeat(modules.len())) {
                if named != own && layer(named) >= layer(own) {
                    faults.push(format!("{}:{number} names `{named}`", file.display()));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
