//! Compiles a function with as many of its callees in line as the build wants, and as it needs.

use crate::resolve::Sight;
use crate::{Cause, Optimisation, Options, Program, Refusal, Source, compile_as_asked};

/// Which callees are inlined.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Inlined {
    /// An inseparable one is called like any other, which rustc refuses if a derivative would be lost.
    None,
    /// An inseparable one ends the attempt.
    NoneYet,
    Inseparable,
    /// Those too that use nothing private.
    Public,
    All,
}

/// Every refusal comes from here. What cannot be compiled with its callees in line is judged with them as calls,
/// as a debug build judges it. And a debug build inlines as a release build does, if it has to inline at all.
pub fn compile(source: &Source) -> Result<Program, Refusal> {
    let can_inline = source.sight.is_some_and(Sight::can_inline);
    let is_eager = can_inline && source.options.inlines;
    let reason = match is_eager.then(|| with_all_in_line(source)) {
        Some(Ok(program)) => return Ok(program),
        failed => failed.and_then(Result::err),
    };
    let mut program = match attempt(source, Inlined::NoneYet) {
        Err(refusal) if refusal.cause == Cause::Inseparable => {
            let is_untried =
                can_inline && !is_eager && !source.options.without.contains(&Optimisation::Inline);
            match is_untried.then(|| with_all_in_line(source)) {
                Some(Ok(program)) => program,
                _ => with_inseparable_in_line(source)?,
            }
        }
        called => called?,
    };
    program.function.reasons_for_calls.extend(reason);
    Ok(program)
}

fn attempt(source: &Source, inlined: Inlined) -> Result<Program, Refusal> {
    let can_join =
        source.options.joins_inseparable && source.sight.is_some_and(Sight::can_inline_inseparable);
    let options = Options {
        inlines: !matches!(inlined, Inlined::None | Inlined::NoneYet),
        joins_inseparable: can_join && inlined != Inlined::None,
        keeps_calls: inlined == Inlined::Inseparable,
        keeps_private: inlined != Inlined::All,
        ..source.options.clone()
    };
    compile_as_asked(&Source { options: &options, ..*source })
}

/// The error is a sentence for the user.
fn with_all_in_line(source: &Source) -> Result<Program, String> {
    let inlined = |which| match attempt(source, which) {
        Ok(program) if program.function.types.has_conflict() => {
            Err("Nothing is inlined: two of the types that were read disagree.".into())
        }
        compiled => compiled.map_err(|refusal| format!("Nothing is inlined: {}.", refusal.error)),
    };
    let program = inlined(Inlined::All)?;
    if program.function.respects_privacy() {
        return Ok(program);
    }
    let mut program = (inlined(Inlined::Public).ok().and_then(through_accessors))
        .ok_or("Nothing is inlined: accessors would not do for a private field.")?;
    let reason = "No function that uses a private field is inlined unless it has to be: accessors would not do for one.";
    program.function.reasons_for_calls.push(reason.into());
    Ok(program)
}

fn with_inseparable_in_line(source: &Source) -> Result<Program, Refusal> {
    let program = attempt(source, Inlined::Inseparable)?;
    let usable = Some(program).filter(|it| !it.function.types.has_conflict()).and_then(through_accessors);
    usable.map_or_else(|| attempt(source, Inlined::None), Ok)
}

/// `program`, with only scalar loops if accessors would not do for others.
fn through_accessors(mut program: Program) -> Option<Program> {
    let function = &mut program.function;
    if !function.respects_privacy() {
        function.options.without.extend(Optimisation::NEED_INLINING);
        function.reasons_for_calls.push("No loop runs in lanes: one writes beside a private field.".into());
    }
    function.respects_privacy_in_scalar_code().then_some(program)
}
