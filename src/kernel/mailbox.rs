//! What the driver has to tell the facade.

use std::os::fd::RawFd;

use serde::Serialize;
use serde_json::value::RawValue;

use super::launch::Command;
use super::settle::CellResult;
use crate::language::Language;
use crate::lifecycle::JobId;
use crate::output::{Captured, Display, Stream};

/// Past this many undelivered bytes, the runner is not read until the host catches up.
/// With one more read it stays under 128 KiB, from where V8 maps fresh pages for each string.
const BACKLOG_BYTES: usize = 48 << 10;
const OVERFLOW_BYTES: usize = 4 << 20;

/// Becomes a `KernelError`.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    pub code: &'static str,
    pub message: String,
}

impl Failure {
    pub fn new(code: &'static str, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Result(Box<CellResult>),
    Payload(Option<Box<RawValue>>),
    Info { language: Language, executable: String, version: String, pid: i32 },
    Failure(Failure),
}

/// `job` is absent for what happens between cells.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum HostEvent {
    Output {
        job: Option<JobId>,
        stream: Stream,
        text: String,
    },
    Display {
        job: Option<JobId>,
        display: Display,
    },
    Progress {
        job: Option<JobId>,
        message: String,
    },
    /// With a `problem`, the call is only to be recorded and refused.
    Tool {
        job: Option<JobId>,
        call: u32,
        name: String,
        payload: Box<RawValue>,
        problem: Option<String>,
    },
    /// Nobody waits for these tool calls any more.
    Abandoned {
        calls: Vec<u32>,
    },
    Running {
        job: JobId,
    },
    Settled {
        job: JobId,
        answer: Answer,
        #[serde(skip_serializing_if = "Option::is_none")]
        unread: Option<Captured>,
    },
    /// Asks for `wrapCommand` to be applied.
    Wrap {
        launch: u32,
        command: Command,
    },
    /// The wrapped launch is over.
    Unwrap {
        launch: u32,
    },
    /// Asks for a worker thread, which is to own the descriptors.
    Thread {
        descriptors: Vec<RawFd>,
        init: String,
        env: crate::language::Environment,
    },
    Panicked {
        message: String,
    },
}

pub struct Mailbox {
    events: Vec<HostEvent>,
    bytes: usize,
    /// `None` once the host is gone.
    notify: Option<Box<dyn Fn() + Send>>,
    notified: bool,
    pub paused: bool,
}

impl Mailbox {
    pub fn new(notify: Box<dyn Fn() + Send>) -> Self {
        Self { events: Vec::new(), bytes: 0, notify: Some(notify), notified: false, paused: false }
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.paused || self.bytes > BACKLOG_BYTES
    }

    pub fn is_overflowing(&self) -> bool {
        self.paused || self.bytes > OVERFLOW_BYTES
    }

    pub fn post(&mut self, event: HostEvent) {
        if self.notify.is_none() {
            return;
        }
        self.bytes += size_of::<HostEvent>()
            + match &event {
                HostEvent::Output { text, .. } | HostEvent::Progress { message: text, .. } => text.len(),
                HostEvent::Display { display, .. } => display.data.len(),
                HostEvent::Tool { payload, .. } => payload.get().len(),
                _ => 0,
            };
        match (self.events.last_mut(), event) {
            (
                Some(HostEvent::Output { job, stream, text }),
                HostEvent::Output { job: same_job, stream: same, text: more },
            ) if (*job, *stream) == (same_job, same) => text.push_str(&more),
            (_, event) => self.events.push(event),
        }
    }

    pub fn notify(&mut self) {
        if !self.events.is_empty() {
            self.summon();
        }
    }

    /// Calls the host, even with nothing to tell yet.
    pub fn summon(&mut self) {
        if let (Some(notify), false) = (&self.notify, self.notified) {
            self.notified = true;
            notify();
        }
    }

    pub fn take(&mut self) -> Option<String> {
        (self.bytes, self.notified) = (0, false);
        let json =
            (!self.events.is_empty()).then(|| serde_json::to_string(&self.events).expect("events have string keys"));
        self.events.clear();
        json
    }

    pub fn disconnect(&mut self) {
        (self.notify, self.paused) = (None, false);
        self.take();
    }
}
