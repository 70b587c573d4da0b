//! What differs between languages, as data: where the interpreter is, how to start it, and how to interrupt it.

mod discovery;
mod environment;
mod javascript;
mod julia;
mod python;
mod ruby;
mod sources;

use std::path::{Path, PathBuf};

pub use discovery::Interpreter;
pub use environment::{Environment, EnvironmentOptions};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Js,
    Py,
    Rb,
    Jl,
}

impl Language {
    pub fn describe(self) -> &'static Description {
        match self {
            Language::Js => &javascript::DESCRIPTION,
            Language::Py => &python::DESCRIPTION,
            Language::Rb => &ruby::DESCRIPTION,
            Language::Jl => &julia::DESCRIPTION,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Interrupt {
    /// SIGINT, and again if the runner says `started`.
    Signal,
    /// A line on descriptor 5, at any time.
    Control,
}

pub struct Description {
    pub name: &'static str,
    /// The folder in `runners/`, and the ending of its files.
    pub runner: (&'static str, &'static str),
    /// Where to look before `PATH`, given the working folder.
    pub candidates: fn(&Path, &Environment) -> Vec<PathBuf>,
    /// What to look for on `PATH`.
    pub programs: &'static [&'static str],
    /// The oldest major and minor version, given what `--version` printed.
    pub minimum: fn(&str) -> (u32, u32),
    /// The arguments before the bootstrap's source.
    pub flags: &'static [&'static str],
    /// The language's own settings, which a kernel inherits. A name may end in `*`.
    pub inherits: &'static [&'static str],
    /// Variables that a kernel gets unless `env` sets them.
    pub sets: &'static [(&'static str, &'static str)],
    /// Adjusts the environment to the interpreter that was chosen.
    pub activate: fn(&Path, &mut Environment),
    pub interrupt: Interrupt,
    /// Cells go through `src/transform`.
    pub transforms: bool,
    pub forks: bool,
    /// The runner buffers files, so it is asked to exit before it is killed.
    pub flushes_on_exit: bool,
}
