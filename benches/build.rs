//! Copies `src/problems` and `src/fields` with `fast_math` in each outermost `#[autodiff]`, so that
//! the same source is also compiled under `fast_math::`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const MODULES: [&str; 2] = ["problems", "fields"];

fn main() -> io::Result<()> {
    MODULES.iter().for_each(|module| println!("cargo::rerun-if-changed=src/{module}"));
    if env::var_os("CARGO_FEATURE_COMPARE").is_some() {
        let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
        for module in MODULES {
            copy_with_option(&Path::new("src").join(module), &output.join(module))?;
        }
        fs::write(
            output.join("fast_math.rs"),
            MODULES.map(|module| format!("pub mod {module};\n")).concat(),
        )?;
    }
    Ok(())
}

fn copy_with_option(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        fs::create_dir_all(to)?;
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy_with_option(&from.join(&name), &to.join(&name))
        });
    }
    // An indented attribute refines its module's, and so inherits the option.
    let source = fs::read_to_string(from)?
        .replace("\n#[autodiff(", "\n#[autodiff(fast_math, ")
        .replace("\n#[autodiff]", "\n#[autodiff(fast_math)]");
    fs::write(to, source)
}
