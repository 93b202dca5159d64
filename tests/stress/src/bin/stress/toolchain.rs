//! Calls rustc directly, with the libraries that Cargo has built.

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub struct Toolchain {
    /// Holds links to the libraries, so that a long run outlasts a rebuild. It is removed at the end.
    pub scratch: PathBuf,
    libraries: Vec<String>,
}

impl Toolchain {
    pub fn new(profile: &str) -> Result<Self> {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--lib", "--message-format=json", "--profile", profile]);
        let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "the libraries do not build");
        let scratch = std::env::current_exe()?.with_file_name(format!("stress-{}", std::process::id()));
        std::fs::create_dir_all(&scratch)?;
        let mut libraries = vec![format!("-Ldependency={}", scratch.display())];
        for message in messages(&output.stdout).filter(|message| message["reason"] == "compiler-artifact") {
            let file = Path::new(message["filenames"][0].as_str().context("an artifact has a file")?);
            let link = scratch.join(file.file_name().context("a file has a name")?);
            if file.extension().is_some() {
                std::fs::hard_link(file, &link)?;
            }
            if let Some(name @ ("pullback" | "pullback_stress")) = message["target"]["name"].as_str() {
                libraries.push(format!("--extern={name}={}", link.display()));
            }
        }
        Ok(Self { scratch, libraries })
    }

    /// The command that builds `main.rs` in `folder`, with `source` in it.
    pub fn rustc(&self, folder: &Path, source: &str) -> Result<Command> {
        std::fs::create_dir_all(folder)?;
        std::fs::write(folder.join("main.rs"), source)?;
        let mut rustc = Command::new("rustc");
        rustc
            .args(["main.rs", "--edition=2024", "--error-format=json"])
            .args(&self.libraries)
            .env("PULLBACK_VERIFY", "1")
            .current_dir(folder);
        Ok(rustc)
    }
}

impl Drop for Toolchain {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.scratch);
    }
}

fn messages(output: &[u8]) -> impl Iterator<Item = Value> {
    output.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
}

/// An error from rustc or from a macro.
pub struct Diagnostic {
    /// Empty unless it is one of rustc's.
    pub code: String,
    pub message: String,
    pub rendered: String,
    /// The files that it points into, without their extensions.
    pub modules: Vec<String>,
    /// The line of source at which it starts.
    line: String,
}

impl Diagnostic {
    /// Whether it speaks of differentiation, and points at code and not at the attribute.
    pub fn is_refusal(&self) -> bool {
        let is_on_code = !self.line.is_empty() && !self.line.trim_start().starts_with("#[autodiff");
        let says_why =
            ["derivative", "ifferentia", "autodiff"].iter().any(|word| self.message.contains(word));
        // A guess that rustc refutes is one of its own errors, with the advice in a name that the macro made
        // up.
        let refutes_guess = ["AutodiffT", "autodiff_takes"].iter().any(|name| self.rendered.contains(name));
        is_on_code && (says_why || refutes_guess)
    }
}

pub fn errors(output: &Output) -> impl Iterator<Item = Diagnostic> {
    messages(&output.stderr).filter(|message| message["level"] == "error").map(|error| {
        let text = |field: &Value| field.as_str().unwrap_or_default().to_owned();
        let spans = error["spans"]
            .as_array()
            .into_iter()
            .flatten()
            .flat_map(|span| [span, &span["expansion"]["span"]]);
        let primary = spans.clone().find(|span| span["is_primary"] == true);
        Diagnostic {
            line: primary.map(|span| text(&span["text"][0]["text"])).unwrap_or_default(),
            code: text(&error["code"]["code"]),
            message: text(&error["message"]),
            rendered: text(&error["rendered"]),
            modules: spans
                .filter_map(|span| Some(span["file_name"].as_str()?.strip_suffix(".rs")?.into()))
                .collect(),
        }
    })
}
