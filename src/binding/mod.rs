//! The only code that knows of Node-API. Structured data crosses as JSON text, which is quicker than building objects.
//! `catch_unwind` turns any panic into an exception.

// Registration, which is what uses these items, is left out of test builds.
#![cfg_attr(test, allow(dead_code))]

use std::cell::RefCell;
use std::collections::BTreeMap;

use napi::bindgen_prelude::Function;
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi::{Error, Result};
use napi_derive::napi;
use serde::de::DeserializeOwned;

use crate::kernel::{self, Config, Kernel, MAX_CELL_BYTES, Request};
use crate::language::Language;

fn parse<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::from_reason(error.to_string()))
}

#[napi(catch_unwind)]
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

#[napi(catch_unwind)]
pub fn probe(configs: String) -> Result<String> {
    Ok(serde_json::Value::from(kernel::probe(&parse::<Vec<Config>>(&configs)?)).to_string())
}

/// The JavaScript runner's files by name, for a worker in the host's own process.
#[napi(catch_unwind)]
pub fn worker_sources() -> BTreeMap<String, String> {
    Language::Js.describe().sources()
}

#[napi(object)]
pub struct SandboxSupport {
    pub available: bool,
    pub detail: String,
}

#[napi(catch_unwind)]
pub fn sandbox_support() -> SandboxSupport {
    let support = kernel::sandbox_support();
    SandboxSupport { available: support.is_ok(), detail: support.unwrap_or_else(|cause| cause) }
}

#[napi]
pub struct NativeKernel {
    kernel: Kernel,
    /// The start of the next cell's code.
    staged: RefCell<String>,
}

#[napi]
impl NativeKernel {
    /// `wake` does not keep the host alive.
    #[napi(constructor, catch_unwind)]
    pub fn new(config: String, wake: Function<(), ()>) -> Result<Self> {
        let config: Config = parse(&config)?;
        if let Some(obstacle) = config.fork_obstacle().filter(|_| config.recovers) {
            return Err(Error::from_reason(format!("recovery: \"checkpoint\" cannot be honoured. {obstacle}")));
        }
        let wake = wake.build_threadsafe_function::<()>().weak::<true>().build()?;
        let notify = move || {
            wake.call((), ThreadsafeFunctionCallMode::NonBlocking);
        };
        Ok(Self { kernel: Kernel::new(config, Box::new(notify)), staged: RefCell::default() })
    }

    /// Takes a piece of the next `run`'s code ahead of it. False once there is more than a cell may have.
    #[napi(catch_unwind)]
    pub fn stage(&self, piece: String) -> bool {
        let mut staged = self.staged.borrow_mut();
        if staged.is_empty() {
            // Growing would copy it all at once. Pages cost nothing until they are written.
            staged.reserve(2 * MAX_CELL_BYTES);
        }
        staged.push_str(&piece);
        staged.len() <= MAX_CELL_BYTES
    }

    #[napi(catch_unwind)]
    pub fn run(&self, job: u32, name: String, code: String, options: Option<String>) -> Result<()> {
        let code = self.staged.take() + &code;
        let options = options.as_deref().map(parse).transpose()?.unwrap_or_default();
        self.kernel.submit(job, Request::Cell { name, code, options });
        Ok(())
    }

    /// `subject` is a variable's name, or the id of a cell or a checkpoint.
    #[napi(catch_unwind)]
    pub fn request(&self, job: u32, kind: String, subject: Option<String>, payload: Option<String>) -> Result<()> {
        let (name, payload) = (subject.unwrap_or_default(), payload.unwrap_or_default());
        let request = match kind.as_str() {
            "cancelled" => Request::Cancelled { name },
            "variables" => Request::Variables,
            "get" => Request::Get { name },
            "set" => Request::Set { name, payload },
            "call" => Request::Call { name, payload },
            "start" => Request::Start,
            "fork" => Request::Fork,
            "checkpoint" => Request::Checkpoint,
            "restore" => Request::Restore { checkpoint: parse(&name)? },
            "reset" => Request::Reset,
            "close" => Request::Close,
            _ => return Err(Error::from_reason(format!("unknown request {kind}"))),
        };
        self.kernel.submit(job, request);
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn reply(&self, call: u32, succeeded: bool, answer: String) {
        self.kernel.reply(call, if succeeded { Ok(&answer) } else { Err(&answer) });
    }

    #[napi(catch_unwind)]
    pub fn reply_in_part(&self, call: u32, payload: String) {
        self.kernel.reply_in_part(call, &payload);
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self, job: Option<u32>) -> Option<u32> {
        self.kernel.cancel(job)
    }

    /// `answer` is the command, or else why there is none.
    #[napi(catch_unwind)]
    pub fn launch_wrapped(&self, launch: u32, succeeded: bool, answer: String) {
        let command =
            if succeeded { serde_json::from_str(&answer).map_err(|error| error.to_string()) } else { Err(answer) };
        self.kernel.launch_wrapped(launch, command);
    }

    #[napi(catch_unwind)]
    pub fn adopt(&self, parent: &NativeKernel, job: u32) {
        self.kernel.adopt(&parent.kernel, job);
    }

    #[napi(catch_unwind)]
    pub fn release(&self, checkpoint: u32) {
        self.kernel.release(checkpoint);
    }

    #[napi(catch_unwind)]
    pub fn set_paused(&self, paused: bool) {
        self.kernel.set_paused(paused);
    }

    #[napi(catch_unwind)]
    pub fn take_events(&self) -> Option<String> {
        self.kernel.take_events()
    }

    #[napi(catch_unwind)]
    pub fn take_unread(&self, job: u32) -> Option<String> {
        self.kernel.take_unread(job)
    }

    #[napi(catch_unwind)]
    pub fn names(&self) -> Vec<String> {
        self.kernel.names()
    }

    #[napi(catch_unwind)]
    pub fn abandon(&self) {
        self.kernel.abandon();
    }
}

/// A worker thread that ends takes its kernels with it.
impl Drop for NativeKernel {
    fn drop(&mut self) {
        self.kernel.abandon();
    }
}
