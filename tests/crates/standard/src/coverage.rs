//! A method cannot be added to the library without a case.

macro_rules! shelf {
    ($file:literal) => {
        ($file, include_str!(concat!("../../../../ad-ir/src/library/", $file, ".rs")))
    };
}

/// Each shelf of the library, with the cases for it. Its parts are no methods.
const SHELVES: [((&str, &str), &[&str]); 10] = [
    (shelf!("views"), &[include_str!("sequences.rs"), include_str!("arrays.rs"), REGROUPED, REMOVALS]),
    (shelf!("chunks"), &[REGROUPED]),
    (shelf!("cursors"), &[REGROUPED]),
    (shelf!("edits"), &[include_str!("sequences.rs"), REMOVALS]),
    (shelf!("adaptors"), &[include_str!("adaptors.rs"), include_str!("zips.rs"), include_str!("clones.rs")]),
    (shelf!("consumers"), &[include_str!("consumers.rs"), include_str!("clones.rs"), COMPARING]),
    (shelf!("variants"), &[include_str!("variants.rs")]),
    (shelf!("functions"), &[include_str!("adaptors.rs"), include_str!("variants.rs"), COMPARING, REGROUPED]),
    (shelf!("itertools"), &[include_str!("tools.rs")]),
    (shelf!("rayon"), &[include_str!("threads.rs")]),
];
const COMPARING: &str = include_str!("comparing.rs");
const REGROUPED: &str = include_str!("regrouped.rs");
const REMOVALS: &str = include_str!("removals.rs");

fn methods_in(text: &str) -> Vec<&str> {
    let definitions = text.lines().filter_map(|line| line.strip_prefix("    "));
    let heads = definitions.filter(|line| line.starts_with(char::is_lowercase));
    heads.filter_map(|line| line.split_once('(')).flat_map(|(names, _)| names.split(" | ")).collect()
}

#[test]
fn each_method_of_the_library_has_a_case() {
    for ((shelf, text), files) in SHELVES {
        let mut methods = methods_in(text);
        assert!(!methods.is_empty(), "the library has no shelf `{shelf}`");
        let before = if shelf == "functions" { "::" } else { "." };
        let calls = |name: &str| {
            ["(", "::<"].map(|after| format!("{before}{}{after}", name.trim_start_matches("par_")))
        };
        methods.retain(|name| !calls(name).iter().any(|call| files.iter().any(|file| file.contains(call))));
        assert_eq!(methods, [""; 0], "these methods of `{shelf}` have no case");
    }
}
