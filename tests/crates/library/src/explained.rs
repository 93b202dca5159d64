//! Reads what `PULLBACK_EXPLAIN`, which the build script sets, made the macro write.

#[test]
fn the_explanation_is_formatted_code_with_the_users_names() {
    let files = std::fs::read_dir(env!("PULLBACK_EXPLAIN")).unwrap().map(|entry| entry.unwrap().path());
    let mut files = files.filter(|path| path.file_name().unwrap().to_string_lossy().contains("-cascade-"));
    let text = std::fs::read_to_string(files.next().expect("a file is named after the function")).unwrap();
    let (report, code) = text.split_once("\n\n").unwrap();

    assert!(report.starts_with("// The derivatives of `cascade`, from "), "{report}");
    assert!(report.contains("tape"), "{report}");
    let line = 1 + include_str!("lib.rs").lines().position(|line| line.contains("for gain in")).unwrap();
    assert!(report.contains(&format!("The loop at line {line}:\n//     not fused\n")), "{report}");
    assert!(report.contains("because each iteration hands `signal` to the next"), "{report}");
    for expected in ["fn __jvp", "fn __sweep", "fn __fused", "gains_adj", "signal_tan", "signal_adj"] {
        assert!(code.contains(expected), "`{expected}` is missing from:\n{code}");
    }
    for noise in ["__runtime", "#[allow", "::core::option"] {
        assert!(!code.contains(noise), "`{noise}` is left in:\n{code}");
    }
    assert!(code.lines().all(|line| line.trim().len() < 120), "{code}");
}
