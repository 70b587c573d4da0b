//! Turns a JavaScript or TypeScript cell into the body of a function, which `runners/js/execution.js` runs.
//!
//! Both entry points may be called on any thread: they move to a larger stack when the source needs one.

mod diagnostic;
mod edits;
mod guard;
mod magic;
mod parse;
mod rewrite;
mod scope;
#[cfg(test)]
mod tests;
mod text;
mod variables;

use serde::Serialize;

pub use diagnostic::Diagnostic;
use edits::Edited;
use rewrite::{Import, Target};
use variables::Variables;

pub struct CellOptions<'a> {
    /// The cell's file name in stacks, such as `cell-3`.
    pub name: &'a str,
    /// Whether loops and calls poll the stop flag, for a runtime that cannot be interrupted from outside.
    pub loop_checks: bool,
    /// Whether the name is a global of the runtime, which a cell can only shadow.
    pub is_platform: &'a dyn Fn(&str) -> bool,
}

/// The edited code is the body of a function, with the lines of `source`.
#[derive(Debug, Serialize)]
pub struct Compiled {
    name: String,
    source: String,
    #[serde(flatten)]
    edited: Edited,
    imports: Vec<Import>,
    awaits: bool,
    strict: bool,
    #[serde(flatten)]
    variables: Variables,
}

/// Compiles a cell.
pub fn cell(source: &str, options: &CellOptions) -> Result<Compiled, Diagnostic> {
    let source = text::without_bom(source);
    let mut rewritten = transform(source, options.name, Target::Cell { checks: options.loop_checks })?;
    rewritten.edits.keep_shadows(options.is_platform);
    Ok(Compiled {
        name: options.name.to_owned(),
        source: source.to_owned(),
        edited: rewritten.edits.apply(source),
        imports: rewritten.imports,
        awaits: rewritten.awaits,
        strict: rewritten.strict,
        variables: rewritten.variables,
    })
}

/// Turns a TypeScript module into JavaScript with the same lines.
pub fn module(source: &str, path: &str) -> Result<String, Diagnostic> {
    let source = text::without_bom(source);
    Ok(transform(source, path, Target::Module)?.edits.apply(source).code)
}

fn transform(source: &str, name: &str, target: Target) -> Result<rewrite::Rewritten, Diagnostic> {
    guard::bounded(source.len(), |budget| {
        let parsed = match target {
            Target::Cell { .. } => parse::cell(source, budget)?,
            Target::Module => parse::module(source, budget)?,
        };
        rewrite::rewrite(&parsed, target)
    })
    .map_err(|fault| fault.report(source, name))
}
