//! Handles what a runner sends: output, frames and tool calls.

use serde_json::value::RawValue;

use super::dispatch::check_size;
use super::driver::{Driver, new_decoder};
use super::mailbox::HostEvent;
use crate::lifecycle::{Cause, Event, JobId};
use crate::output::{Capture, Display, Stream, image, shorten};
use crate::protocol::{Done, Frame, MAX_FRAME_BYTES, Outbound, line};
use crate::transport::{Channel, Incoming};

const MAX_PENDING_CALLS: usize = 100_000;

pub struct PendingCall {
    /// The runner's own number for it.
    call: u64,
    pub job: Option<JobId>,
    /// The size of the parts of its result so far.
    parts: usize,
}

impl Driver {
    pub fn take_in(&mut self, incoming: Incoming) {
        match incoming {
            Incoming::Output(stream, bytes) => self.write(stream, &bytes, false),
            Incoming::Frame(frame) => self.handle_frame(frame),
            Incoming::Query(query) => self.answer_query(query),
            Incoming::Broken(reason) => self.fail(shorten(&reason, 400)),
        }
        let capture = self.current.as_mut().and_then(|current| current.capture.as_mut()).or(self.background.as_mut());
        if let Some(write) = capture.and_then(Capture::take_write) {
            self.offload(write, |_, ()| {});
        }
    }

    /// Kills the runner, giving `reason` as the cause.
    pub fn fail(&mut self, reason: String) {
        self.ending.reason.get_or_insert(reason);
        self.tell(Event::Fault(Cause::Died));
    }

    fn handle_frame(&mut self, frame: Frame) {
        match frame {
            Frame::Ready(ready) => self.greet(ready),
            Frame::Started { id } => {
                // The signal that the runner missed may have been for this job.
                if self.lifecycle.is_stopping() && self.current.as_ref().is_some_and(|current| current.id == id) {
                    self.interrupt();
                }
            }
            Frame::Done(done) => self.finish_job(done),
            Frame::Display { mime_type, data } => {
                self.display(Display { mime_type: shorten(&mime_type, 200), data: data.0 })
            }
            Frame::Progress { message } => {
                self.publish(|job| HostEvent::Progress { job, message: shorten(&message, 4096) })
            }
            Frame::Tool { call, name, payload } => self.call_tool(call, name.0, payload),
            Frame::Schema { call, name } => {
                let answer = self.config.tools.schema(name.as_deref());
                self.send_reply(call, answer.as_deref().map_err(String::as_str));
            }
            Frame::Fatal { message } | Frame::Refused { message } => self.fail(shorten(&message, 1000)),
        }
    }

    pub fn finish_job(&mut self, mut done: Done) {
        if self.current.as_ref().is_none_or(|current| current.id != done.id || current.done.is_some()) {
            return;
        }
        if !done.gone.is_empty() {
            let gone: std::collections::HashSet<String> = done.gone.drain(..).map(|name| name.0).collect();
            self.names.retain(|name| !gone.contains(name));
        }
        self.names.extend(done.names.drain(..).map(|name| name.0));
        match &mut self.current {
            Some(current) if !current.is_prelude() => {
                current.done = Some(done);
                self.tell(Event::Done);
            }
            _ => self.finish_prelude(done),
        }
    }

    fn write(&mut self, stream: Stream, bytes: &[u8], last: bool) {
        let decoder = &mut self.decoders[stream as usize];
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let _ = decoder.decode_to_string(bytes, &mut text, last);
        if !bytes.is_empty() || !text.is_empty() {
            self.capture().write(stream, bytes, &text);
        }
        if !text.is_empty() {
            self.publish(|job| HostEvent::Output { job, stream, text });
        }
    }

    /// Ends any character that was left half written, so that it does not turn up in the next cell's output.
    pub fn flush_decoders(&mut self) {
        for stream in [Stream::Stdout, Stream::Stderr] {
            self.write(stream, &[], true);
            self.decoders[stream as usize] = new_decoder();
        }
    }

    fn display(&mut self, display: Display) {
        let show = |driver: &mut Driver, display: Display, label| {
            driver.publish(|job| HostEvent::Display { job, display: display.clone() });
            driver.capture().display(display, label);
        };
        if !image::is_raster(&display.mime_type) {
            return show(self, display, None);
        }
        let limits = self.capture().limits;
        self.offload(
            move || image::check(&display.data, &limits),
            move |driver, checked| match checked {
                Ok((display, label)) => show(driver, display, Some(label)),
                Err(fault) => driver.capture().add_block(&format!("[An image could not be shown: {fault}.]")),
            },
        );
    }

    /// Where output goes now: to the running cell, or else to the background.
    fn capture(&mut self) -> &mut Capture {
        if let Some(capture) = self.current.as_mut().and_then(|current| current.capture.as_mut()) {
            return capture;
        }
        let output = &self.config.output;
        self.background.get_or_insert_with(|| {
            Capture::new(
                "background".into(),
                output.limits.for_background(),
                self.launcher.spill_folder(&self.config, output),
                false,
            )
        })
    }

    /// Posts an event if anyone listens.
    fn publish(&mut self, event: impl FnOnce(Option<JobId>) -> HostEvent) {
        let wanted = self.config.streamed || self.current.as_ref().is_some_and(|current| current.streamed);
        if wanted && !(self.mailbox.is_overflowing() && self.lifecycle.is_stopping()) {
            self.mailbox.post(event(self.current.as_ref().map(|current| current.id)));
        }
    }

    fn call_tool(&mut self, call: u64, name: String, payload: Box<RawValue>) {
        if self.calls.len() >= MAX_PENDING_CALLS {
            let message = format!("{MAX_PENDING_CALLS} tool calls are pending already. Wait for some of them first.");
            return self.send_reply(call, Err(&message));
        }
        let problem = self.config.tools.check(&name, payload.get()).err();
        let job = self.current.as_ref().map(|current| current.id);
        self.call_count = self.call_count.wrapping_add(1);
        self.calls.insert(self.call_count, PendingCall { call, job, parts: 0 });
        self.mailbox.post(HostEvent::Tool { job, call: self.call_count, name, payload, problem });
        self.count_waiting(job, 1);
    }

    /// Past the limit parts are only counted, for `reply` to refuse.
    pub fn reply_in_part(&mut self, call: u32, payload: &str) {
        let Some(pending) = self.calls.get_mut(&call) else { return };
        pending.parts += payload.len();
        if pending.parts < MAX_FRAME_BYTES {
            let frame = Outbound::ReplyPart { call: pending.call, more: true }.with_payload(payload);
            self.send_frame(frame);
        }
    }

    pub fn reply(&mut self, call: u32, answer: Result<&str, &str>) {
        let Some(PendingCall { call, job, parts }) = self.calls.remove(&call) else { return };
        match answer.map(|payload| check_size("The tool's result", parts + payload.len())) {
            Ok(Err(too_large)) => self.send_reply(call, Err(&too_large)),
            _ => self.send_reply(call, answer),
        }
        self.count_waiting(job, -1);
    }

    fn count_waiting(&mut self, job: Option<JobId>, change: isize) {
        let Some(current) = self.current.as_mut().filter(|current| Some(current.id) == job) else { return };
        current.waiting_calls = current.waiting_calls.saturating_add_signed(change);
        let waiting = current.waiting_calls > 0;
        if !waiting {
            self.watchdog.waiting_sample = None;
        }
        self.tell(Event::Waiting(waiting));
    }

    /// Gives up on pending calls: their tools are aborted, and whoever still waits for them in the runner gets an error.
    pub fn abandon_calls(&mut self, chosen: impl Fn(&PendingCall) -> bool) {
        let (calls, pending): (Vec<_>, Vec<_>) = self.calls.extract_if(|_, pending| chosen(pending)).unzip();
        for PendingCall { call, .. } in pending {
            self.send_reply(call, Err("The cell that made this call was stopped."));
        }
        if !calls.is_empty() {
            self.mailbox.post(HostEvent::Abandoned { calls });
        }
    }

    fn send_reply(&mut self, call: u64, answer: Result<&str, &str>) {
        self.send_frame(match answer {
            Ok(payload) => Outbound::Reply { call, error: None }.with_payload(payload),
            Err(message) => line(&Outbound::Reply { call, error: Some(&shorten(message, 1 << 20)) }),
        });
    }

    fn send_frame(&mut self, frame: Vec<u8>) {
        let frame = self.paced(frame);
        if let Some(link) = &mut self.link {
            link.send(Channel::Frames, frame);
        }
    }
}
