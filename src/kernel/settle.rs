//! Turns the end of a job into its answer.

use serde::Serialize;

use super::config::CellOptions;
use super::confinement;
use super::dispatch::{Current, Request};
use super::driver::Driver;
use super::mailbox::{Answer, Failure, HostEvent};
use super::sentences::{self, Ending, Loss, State};
use crate::lifecycle::{Cause, JobId, Outcome, Stop};
use crate::output::{Capture, Captured, shorten, units};
use crate::protocol::{CellError, Done};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CellResult {
    id: String,
    status: &'static str,
    state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(flatten)]
    output: Captured,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<CellError>,
    duration_ms: f64,
}

impl CellResult {
    fn unrun(id: &str, status: &'static str, state: State, text: &str) -> Self {
        let output = Captured { text: text.into(), ..Captured::default() };
        Self { id: id.into(), status, state, value: None, output, error: None, duration_ms: 0.0 }
    }
}

impl Driver {
    pub fn settle(&mut self, id: JobId, outcome: Outcome) {
        let Some(request) = self.requests.remove(&id) else { return };
        if self.current.as_ref().is_some_and(|current| current.id == id) {
            self.flush_decoders();
        }
        let current = self.current.take_if(|current| current.id == id);
        if matches!(outcome, Outcome::Done(Some(_))) {
            self.abandon_calls(|call| call.job == Some(id));
        }
        let answer = match (request, outcome, current) {
            (_, Outcome::NotStarted, _) => {
                Answer::Failure(self.start_failure.clone().expect("noted when the start ended"))
            }
            (Request::Cell { name, .. }, Outcome::Skipped(stop), _) => return self.skip_cell(id, &name, stop),
            (Request::Cell { name, options, .. }, _, Some(current)) => {
                return self.settle_cell(name, &options, outcome, current);
            }
            (Request::Close, ..) => {
                self.drop_standby();
                self.drop_copies();
                return self.closing = Some(id);
            }
            (request, outcome, current) => {
                self.answer(&request, outcome, current.and_then(|current| current.done)).unwrap_or_else(Answer::Failure)
            }
        };
        self.mailbox.post(HostEvent::Settled { job: id, answer, unread: None });
    }

    /// The answer to anything but a cell.
    fn answer(&mut self, request: &Request, outcome: Outcome, done: Option<Done>) -> Result<Answer, Failure> {
        let failed = |message: &str| Err(Failure::new("REQUEST_FAILED", message.trim_matches(['[', ']'])));
        let stop_words = |stop| sentences::stop(stop, self.config.timeout(None), &self.config);
        match (outcome, done) {
            (Outcome::Skipped(_) | Outcome::Lost(_), _) if self.closed => {
                Err(Failure::new("CLOSED", "The kernel was closed."))
            }
            (Outcome::Skipped(stop), _) => failed(sentences::skipped(stop)),
            (Outcome::Lost(stop), _) => match &self.loss {
                Some(loss) => failed(&loss.during(stop.map(stop_words))),
                None => failed(sentences::skipped(Stop::Reset)),
            },
            (Outcome::Done(Some(stop)), _) => failed(&format!("{}. Variables are kept.", stop_words(stop))),
            (_, Some(Done { error: Some(error), .. })) => {
                Err(Failure::new("REQUEST_FAILED", shorten(&error.stack, 8192)))
            }
            (_, Some(done)) => Ok(Answer::Payload(done.payload)),
            (_, None) => {
                match (request, self.copies.refusal.take(), self.link.as_ref().and_then(|link| link.ready.clone())) {
                    (_, Some(refusal), _) => {
                        Err(Failure::new("FORK_REFUSED", format!("The kernel cannot be copied: {refusal}")))
                    }
                    (Request::Start, _, Some(ready)) => {
                        let language = self.config.language;
                        Ok(Answer::Info {
                            language,
                            executable: ready.executable.0,
                            version: ready.version.0,
                            pid: ready.pid,
                        })
                    }
                    _ => Ok(Answer::Payload(None)),
                }
            }
        }
    }

    fn settle_cell(&mut self, name: String, options: &CellOptions, outcome: Outcome, current: Current) {
        let Current { id, began, capture: Some(mut capture), lead: (lead, lead_unread), done, state, .. } = current
        else {
            unreachable!("a cell has a capture")
        };
        let Done { value, mut error, stopped, at, .. } = done.unwrap_or_default();
        let (Outcome::Done(stop) | Outcome::Lost(stop)) = outcome else { unreachable!("the cell had begun") };
        let stop_words = |stop| sentences::stop(stop, self.config.timeout(options.timeout_ms), &self.config);
        let loss = self.loss.take();
        let note = match (&loss, stop) {
            (Some(loss), _) => loss.during(stop.map(stop_words)),
            (None, Some(stop)) => {
                sentences::stopped(stop, stop_words(stop), at.as_deref(), !stopped && error.is_none())
            }
            (None, None) if stopped => {
                sentences::stopped(Stop::Interrupt, stop_words(Stop::Interrupt), at.as_deref(), false)
            }
            (None, None) => String::new(),
        };
        let status = match stop {
            Some(Stop::Timeout | Stop::WallLimit) => "timeout",
            Some(_) => "interrupted",
            None if loss.is_some() => "crashed",
            None if stopped => "interrupted",
            None if error.is_some() => "error",
            None => "ok",
        };

        let mut value = value.map(|value| value.0);
        for block in value.iter_mut().chain(error.as_mut().map(|error| &mut error.stack.0)) {
            capture.add_block(block);
            capture.bound(block);
        }
        if let Some(error) = &mut error {
            capture.bound(&mut error.name.0);
            capture.bound(&mut error.message.0);
        }
        let stop_name = match status {
            "timeout" => "TimeoutError",
            "interrupted" => "InterruptedError",
            _ => "CrashError",
        };
        let error = (!note.is_empty()).then(|| CellError::plain(stop_name, note.trim_matches(['[', ']']))).or(error);
        let frame = |mut output: Captured, lead: Option<Captured>| {
            output.add_line(&confinement::hint(&self.config, &output.text));
            output.add_line(&note);
            output.after(lead.unwrap_or_default())
        };
        let unread = options.polled.then(|| frame(capture.take_unread(), lead_unread.then(|| lead.clone())));
        let output = frame(capture.finish(), Some(lead));
        let state = loss.map_or(state, |loss| loss.state.max(state));
        let duration_ms = began.elapsed().as_micros() as f64 / 1000.0;
        let result = CellResult { id: name, status, state, value, output, error, duration_ms };
        self.mailbox.post(HostEvent::Settled { job: id, answer: Answer::Result(result.into()), unread });
    }

    pub fn take_unread(&mut self, id: JobId) -> Option<Captured> {
        let current = self.current.as_mut().filter(|current| current.id == id)?;
        let lead = std::mem::take(&mut current.lead.1).then(|| current.lead.0.clone());
        Some(current.capture.as_mut()?.take_unread().after(lead.unwrap_or_default()))
    }

    /// What happened since the last cell, and so the state that the next one starts from.
    pub fn take_background(&mut self) -> (Captured, State) {
        let mut lead = self.background.take().map(Capture::finish).unwrap_or_default();
        if !lead.text.is_empty() {
            lead.text.insert_str(0, "[Background output, from before this cell:]\n");
            lead.add_line("[End of background output]\n");
        }
        let Some(loss) = self.loss.take() else { return (lead, State::Kept) };
        lead.add_line(&(loss.before() + "\n"));
        (lead, loss.state)
    }

    pub fn note_loss(&mut self, cause: Cause, ending: &Ending) {
        if matches!(cause, Cause::Idle | Cause::Requested) {
            self.drop_recovery_checkpoint();
            if cause == Cause::Idle {
                self.drop_standby();
            }
        }
        // A runner that no cell has used since an earlier loss had nothing to add to it.
        if self.loss.as_ref().is_none_or(|earlier| earlier.state == State::Restored) {
            self.loss = Some(Loss::new(ending.describe(cause, &self.config), &self.names, self.copies.can_recover()));
        }
    }

    pub fn note_start_failure(&mut self, cause: Cause, ending: &Ending) {
        let language = self.config.language.describe().name;
        let printed = self.background.take().map(Capture::finish).unwrap_or_default().text;
        let failure = self.start_failure.get_or_insert_with(|| match cause {
            Cause::StartTimeout => {
                let limit = units::time(self.config.limits().start_timeout);
                Failure::new(
                    "START_TIMEOUT",
                    format!("The {language} kernel was not ready within {limit} (startTimeoutMs)."),
                )
            }
            _ => {
                let (subject, event) = (&self.launcher.program, ending.describe(cause, &self.config));
                Failure::new("START_FAILED", format!("The {language} kernel did not start: {subject} {event}."))
            }
        });
        if !printed.trim().is_empty() {
            failure.message = format!("{}\n{}", failure.message, printed.trim_end());
        }
        if self.copies.can_recover().is_some() {
            self.drop_recovery_checkpoint();
            self.loss = Some(Loss::new("could not be restored".into(), &self.names, None));
        }
    }

    pub fn skip_cell(&mut self, id: JobId, name: &str, stop: Stop) {
        let state = if stop == Stop::Interrupt { State::Kept } else { State::Lost };
        self.post_unrun(id, CellResult::unrun(name, "interrupted", state, sentences::skipped(stop)));
    }

    pub fn settle_unrun(&mut self, id: JobId, name: &str, error: CellError) {
        let result = CellResult::unrun(name, "error", State::Kept, &error.stack);
        self.post_unrun(id, CellResult { error: Some(error), ..result });
    }

    fn post_unrun(&mut self, job: JobId, result: CellResult) {
        let unread = Some(result.output.clone());
        self.mailbox.post(HostEvent::Settled { job, answer: Answer::Result(result.into()), unread });
    }

    pub fn reject(&mut self, job: JobId, failure: Failure) {
        self.mailbox.post(HostEvent::Settled { job, answer: Answer::Failure(failure), unread: None });
    }

    pub fn finish_closing(&mut self, job: JobId) {
        self.remove_temporary_files();
        self.mailbox.post(HostEvent::Settled { job, answer: Answer::Payload(None), unread: None });
        self.waking.wake();
    }
}
