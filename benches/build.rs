//! Copies `src/problems` and `src/fields` with one more option in each outermost `#[autodiff]`, so that
//! the same source is also compiled under `fast_math::`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The option that the copy gets. With `None` there is no copy, and `compare` has no columns for it.
const OPTION: Option<&str> = Some("fast_math");

const MODULES: [&str; 2] = ["problems", "fields"];

fn main() -> io::Result<()> {
    MODULES.iter().for_each(|module| println!("cargo::rerun-if-changed=src/{module}"));
    println!("cargo::rustc-check-cfg=cfg(fast_math)");
    if let Some(option) = OPTION {
        let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
        for module in MODULES {
            copy_with_option(&Path::new("src").join(module), &output.join(module), option)?;
        }
        fs::write(
            output.join("fast_math.rs"),
            MODULES.map(|module| format!("pub mod {module};\n")).concat(),
        )?;
        println!("cargo::rustc-cfg=fast_math");
    }
    Ok(())
}

fn copy_with_option(from: &Path, to: &Path, option: &str) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy_with_option(&from.join(&name), &to.join(&name), option)
        });
    }
    // An indented attribute refines its module's, and so inherits the option.
    let source = fs::read_to_string(from)?
        .replace("\n#[autodiff(", &format!("\n#[autodiff({option}, "))
        .replace("\n#[autodiff]", &format!("\n#[autodiff({option})]"));
    fs::write(to, source)
}
