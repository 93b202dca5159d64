//! A method cannot be added to the library without a case.

const LIBRARY: &str = include_str!("../../../../ad-ir/src/lower/library.rs");

/// Each shelf of the library, with the cases for it. Its parts are no methods.
const SHELVES: [(&str, &[&str]); 6] = [
    ("View", &[include_str!("sequences.rs"), include_str!("arrays.rs")]),
    ("Edit", &[include_str!("sequences.rs")]),
    ("Adaptor", &[include_str!("adaptors.rs"), include_str!("zips.rs"), include_str!("clones.rs")]),
    ("Consumer", &[include_str!("consumers.rs"), include_str!("clones.rs")]),
    ("Variant", &[include_str!("variants.rs")]),
    ("Function", &[include_str!("adaptors.rs"), include_str!("variants.rs")]),
];

fn methods_on(shelf: &str) -> Vec<&'static str> {
    let opening = format!("    {shelf} {{");
    let lines = LIBRARY.lines().skip_while(|line| *line != opening).take_while(|line| *line != "    }");
    let definitions = lines.filter_map(|line| line.strip_prefix("        "));
    let heads = definitions.filter(|line| line.starts_with(char::is_lowercase));
    heads.filter_map(|line| line.split_once('(')).flat_map(|(names, _)| names.split(" | ")).collect()
}

#[test]
fn each_method_of_the_library_has_a_case() {
    for (shelf, files) in SHELVES {
        let mut methods = methods_on(shelf);
        assert!(!methods.is_empty(), "the library has no shelf `{shelf}`");
        let before = if shelf == "Function" { "::" } else { "." };
        methods.retain(|name| !files.iter().any(|file| file.contains(&format!("{before}{name}("))));
        assert_eq!(methods, [""; 0], "these methods of `{shelf}` have no case");
    }
}
