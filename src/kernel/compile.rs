//! Passes JavaScript through the transform on its way to the runner.

use std::sync::Arc;

use cellhost_transform::{CellOptions, Compiled, Diagnostic};
use serde_json::json;

use super::dispatch::MAX_CELL_BYTES;
use super::driver::Driver;
use crate::lifecycle::JobId;
use crate::protocol::{CellError, Done, Engine, Outbound, Query, Text, line};
use crate::transport::{Channel, Incoming};

/// Larger cells are prepared on the pool, so that they hold up neither the host nor other kernels.
const INLINE_BYTES: usize = 32 << 10;

impl Driver {
    pub fn send_code(&mut self, id: JobId, name: String, code: String) {
        let (transforms, engine) = (self.config.language.describe().transforms, self.engine());
        let is_small = code.len() < INLINE_BYTES;
        let prepare = move || {
            let (name, code) = (name.as_str(), code.strip_prefix('\u{feff}').unwrap_or(&code));
            if !transforms {
                return Ok(line(&Outbound::Run { id, name, code }));
            }
            let compiled = compile(code, name, engine.as_deref())?;
            Ok(line(&Outbound::RunCompiled { id, name, compiled: &compiled }))
        };
        let finish = move |driver: &mut Driver, frame: Result<Vec<u8>, Diagnostic>| match frame {
            _ if driver.current.as_ref().is_none_or(|job| job.id != id || job.sent) => {}
            Ok(frame) => driver.transmit(frame),
            Err(Diagnostic { name, message, stack }) => {
                let error = Some(CellError { name: Text(name), message: Text(message), stack: Text(stack) });
                driver.finish_job(Done { id, error, ..Done::default() });
            }
        };
        if is_small { finish(self, prepare()) } else { self.offload(prepare, finish) }
    }

    pub fn answer_query(&mut self, mut query: Vec<u8>) {
        let answer = |driver: &mut Driver, answer| {
            if let Some(link) = &mut driver.link {
                link.send(Channel::Queries, answer);
            }
        };
        match serde_json::from_slice(&query) {
            Ok(Query::Sync {}) => {
                query.push(b'\n');
                answer(self, query);
            }
            Ok(Query::Strip { id, path, source }) => {
                let strip =
                    move || match within_limit(&source).and_then(|()| cellhost_transform::module(&source, &path)) {
                        Ok(code) => line(&json!({ "id": id, "code": code })),
                        Err(error) => line(&json!({ "id": id, "error": error.stack })),
                    };
                self.offload(strip, answer);
            }
            Ok(Query::Compile { id, name, source }) => {
                let engine = self.engine();
                let work = move || match within_limit(&source).and_then(|()| compile(&source, &name, engine.as_deref()))
                {
                    Ok(compiled) => line(&json!({ "id": id, "compiled": compiled })),
                    Err(error) => line(&json!({ "id": id, "error": error })),
                };
                self.offload(work, answer);
            }
            Err(error) => {
                self.take_in(Incoming::Broken(format!("an invalid query was written to its channel ({error})")))
            }
        }
    }

    fn engine(&self) -> Option<Arc<Engine>> {
        self.link.as_ref()?.ready.as_ref()?.engine.clone()
    }
}

fn compile(source: &str, name: &str, engine: Option<&Engine>) -> Result<Compiled, Diagnostic> {
    let loop_checks = engine.is_some_and(|engine| engine.loop_checks);
    let is_platform = &|name: &str| engine.is_some_and(|engine| engine.globals.contains(name));
    cellhost_transform::cell(source, &CellOptions { name, loop_checks, is_platform })
}

fn within_limit(source: &str) -> Result<(), Diagnostic> {
    if source.len() <= MAX_CELL_BYTES {
        return Ok(());
    }
    let message = format!("The file is larger than {}.", crate::output::units::bytes(MAX_CELL_BYTES as u64));
    Err(Diagnostic { name: "RangeError".into(), stack: format!("RangeError: {message}"), message })
}
