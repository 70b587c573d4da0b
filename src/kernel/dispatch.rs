//! Takes jobs from the facade, and hands them to the runner when their turn comes.

use std::time::Instant;

use super::config::CellOptions;
use super::driver::Driver;
use super::mailbox::{Failure, HostEvent};
use super::sentences::State;
use crate::lifecycle::{Event, Job, JobId, Kind, Step, Stop};
use crate::output::{Capture, Captured, units};
use crate::protocol::{CellError, Done, MAX_FRAME_BYTES, Outbound, line, with_field};

pub const MAX_CELL_BYTES: usize = 8 << 20;
const MAX_VARIABLES: usize = 10_000;

pub enum Request {
    Cell {
        name: String,
        code: String,
        options: CellOptions,
    },
    /// A cell whose signal was aborted before it was queued.
    Cancelled {
        name: String,
    },
    Variables,
    Get {
        name: String,
    },
    Set {
        name: String,
        payload: String,
    },
    Call {
        name: String,
        payload: String,
    },
    Start,
    Fork,
    Checkpoint,
    Restore {
        checkpoint: JobId,
    },
    Reset,
    Close,
}

/// The job that has the runner.
pub struct Current {
    pub id: JobId,
    pub began: Instant,
    pub sent: bool,
    /// Only cells have their own; other jobs' output is background.
    pub capture: Option<Capture>,
    /// What the result says before the cell's own output, and whether a poll has yet to.
    pub lead: (Captured, bool),
    /// What became of the variables between the last cell and this one.
    pub state: State,
    pub streamed: bool,
    pub waiting_calls: usize,
    pub done: Option<Done>,
}

impl Current {
    /// The facade numbers jobs from 1.
    pub const PRELUDE: JobId = 0;

    fn new(id: JobId) -> Self {
        let (began, lead) = (Instant::now(), Default::default());
        Self {
            id,
            began,
            sent: false,
            capture: None,
            lead,
            state: State::Kept,
            streamed: false,
            waiting_calls: 0,
            done: None,
        }
    }

    pub fn is_prelude(&self) -> bool {
        self.id == Self::PRELUDE
    }
}

impl Driver {
    pub fn submit(&mut self, id: JobId, request: Request) {
        if self.closed {
            return self.reject(id, Failure::new("CLOSED", "The kernel is closed. Create a new one."));
        }
        let work = |timeout, changes_state| Kind::Work { timeout: self.config.timeout(timeout), changes_state };
        let (kind, fresh) = match &request {
            Request::Cell { name, code, .. } if code.len() > MAX_CELL_BYTES => return self.refuse_cell(id, name),
            Request::Cancelled { name } => return self.skip_cell(id, name, Stop::Interrupt),
            Request::Cell { options, .. } => (work(options.timeout_ms, true), options.reset),
            Request::Variables | Request::Get { .. } => (work(None, false), false),
            Request::Set { payload, .. } | Request::Call { payload, .. } => {
                match check_size("The value", payload.len()) {
                    Ok(()) => (work(None, true), false),
                    Err(message) => return self.reject(id, Failure::new("LIMIT_REACHED", message)),
                }
            }
            Request::Start => (Kind::Start, false),
            Request::Fork | Request::Checkpoint | Request::Restore { .. } => match self.check_copy(&request) {
                Err(failure) => return self.reject(id, failure),
                Ok(()) if matches!(request, Request::Restore { .. }) => (Kind::Restore, true),
                Ok(()) => (Kind::Fork, false),
            },
            Request::Reset | Request::Close => {
                self.closed = matches!(request, Request::Close);
                self.tell(Event::Abort(if self.closed { Stop::Close } else { Stop::Reset }));
                (Kind::End, true)
            }
        };
        self.requests.insert(id, request);
        self.tell(Event::Submit(Job { id, kind, fresh }));
    }

    pub fn cancel(&mut self, id: Option<JobId>) -> Option<JobId> {
        let stoppable = |request: &Request| matches!(request, Request::Cell { .. } | Request::Call { .. });
        let first = || self.requests.iter().filter(|(_, request)| stoppable(request)).map(|(&id, _)| id).min();
        let id = id.or_else(first)?;
        self.tell(Event::Cancel(id));
        Some(id)
    }

    pub fn send(&mut self, id: JobId) {
        let Some(mut request) = self.requests.remove(&id) else { return };
        self.current = Some(Current::new(id));
        match &mut request {
            Request::Cell { name, code, options } => {
                self.begin_cell(id, name, options);
                self.send_code(id, name.clone(), std::mem::take(code));
            }
            Request::Variables => self.transmit(line(&Outbound::Variables { id, limit: MAX_VARIABLES })),
            Request::Get { name } => self.transmit(line(&Outbound::Get { id, name })),
            Request::Set { name, payload } => {
                self.transmit(Outbound::Set { id, name }.with_payload(&std::mem::take(payload)))
            }
            Request::Call { name, payload } => {
                self.transmit(Outbound::Call { id, name }.with_payload(&std::mem::take(payload)))
            }
            _ => unreachable!("only work is sent"),
        }
        self.requests.insert(id, request);
    }

    pub fn send_prelude(&mut self, code: String) {
        self.current = Some(Current::new(Current::PRELUDE));
        self.send_code(Current::PRELUDE, "prelude".into(), code);
    }

    fn begin_cell(&mut self, id: JobId, name: &str, options: &CellOptions) {
        let (lead, state) = self.take_background();
        let output = options.output.as_ref().unwrap_or(&self.config.output);
        let capture =
            Capture::new(name.into(), output.limits, self.launcher.spill_folder(&self.config, output), options.polled);
        let streamed = options.streamed;
        self.current =
            Some(Current { capture: Some(capture), lead: (lead, true), state, streamed, ..Current::new(id) });
        if options.polled {
            self.mailbox.post(HostEvent::Running { job: id });
        }
    }

    pub fn transmit(&mut self, frame: Vec<u8>) {
        let frame = self.paced(frame);
        if let (Some(link), Some(current)) = (&mut self.link, &mut self.current) {
            current.sent = true;
            link.send_job(frame);
            self.watchdog.expect_work(self.waking.last_sent);
        }
    }

    /// Notes that a job or a reply goes out now, and marks it if it is one of a burst.
    pub fn paced(&mut self, frame: Vec<u8>) -> Vec<u8> {
        self.waking.last_sent = Instant::now();
        if self.pace.is_burst(self.waking.last_sent) && !self.config.wrapped {
            with_field(frame, "burst", "true")
        } else {
            frame
        }
    }

    pub fn interrupt(&mut self) {
        let Some(Current { id, sent, .. }) = self.current else { return };
        match (sent, &mut self.link) {
            (false, _) => self.finish_job(Done { id, stopped: true, ..Done::default() }),
            (_, Some(link)) => {
                link.signal(Step::Interrupt, id, Instant::now());
                self.summon_host();
            }
            (_, None) => {}
        }
    }

    fn refuse_cell(&mut self, id: JobId, name: &str) {
        let limit = units::bytes(MAX_CELL_BYTES as u64);
        let message = format!("The cell is larger than {limit} and was not run. Put its data in a file and read that.");
        self.settle_unrun(id, name, CellError::plain("RangeError", &message));
    }
}

/// Leaves room for the rest of the frame.
pub fn check_size(what: &str, size: usize) -> Result<(), String> {
    if size < MAX_FRAME_BYTES - 4096 {
        return Ok(());
    }
    let (size, limit) = (units::bytes(size as u64), units::bytes(MAX_FRAME_BYTES as u64));
    Err(format!("{what} takes {size} as JSON, and the limit is {limit}. Pass it in parts or through a file."))
}
