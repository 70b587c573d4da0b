//! The driver, which carries out what the lifecycle decides on real runners, and the handle that the binding holds.

mod compile;
mod config;
mod confinement;
mod copies;
mod dispatch;
mod driver;
mod incoming;
mod launch;
mod mailbox;
mod pace;
mod probe;
mod sentences;
mod settle;
mod tools;
mod waking;
mod watchdog;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

pub use config::Config;
pub use confinement::sandbox_support;
pub use dispatch::{MAX_CELL_BYTES, Request};
use driver::Driver;
pub use launch::Command;
use parking_lot::Mutex;
pub use probe::probe;

use crate::lifecycle::JobId;
use crate::sys::reactor;

/// The driver is run by whichever thread has the lock: the reactor's, or the host's while it expects a quick answer.
#[derive(Clone)]
pub struct Kernel(Arc<Mutex<Driver>>);

impl Kernel {
    /// `notify` is called, from any thread, when `take_events` has something to give.
    pub fn new(config: Config, notify: Box<dyn Fn() + Send>) -> Self {
        let kernel = Kernel(Arc::new_cyclic(|this| Mutex::new(Driver::new(config, this.clone(), notify))));
        let task = kernel.clone();
        reactor().spawn(std::future::poll_fn(move |context| {
            let finished = task.drive(|driver| {
                driver.waking.set_waker(context.waker());
                driver.pump();
                driver.is_finished()
            });
            if finished == Some(false) { Poll::Pending } else { Poll::Ready(()) }
        }));
        kernel
    }

    /// Runs `change` and all that follows from it. `None` if that panicked, which ends the kernel but not the host.
    fn drive<T>(&self, change: impl FnOnce(&mut Driver) -> T) -> Option<T> {
        let mut driver = self.0.lock();
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let outcome = change(&mut driver);
            driver.act();
            driver.arm();
            outcome
        }));
        outcome.map_err(|panic| driver.give_up(&*panic)).ok()
    }

    /// As for `reply`, the caller must go on to call `take_events` until that gives nothing.
    pub fn submit(&self, id: JobId, request: Request) {
        self.drive(|driver| {
            driver.attend();
            driver.submit(id, request)
        });
    }

    /// Answers a tool call with a payload or an error message.
    pub fn reply(&self, call: u32, answer: Result<&str, &str>) {
        self.drive(|driver| {
            driver.attend();
            driver.reply(call, answer)
        });
    }

    /// Sends items of a tool's result ahead of it. `reply` must follow.
    pub fn reply_in_part(&self, call: u32, payload: &str) {
        self.drive(|driver| driver.reply_in_part(call, payload));
    }

    /// Stops the job, or else the one whose turn it is, and gives its id.
    pub fn cancel(&self, id: Option<JobId>) -> Option<JobId> {
        self.drive(|driver| driver.cancel(id))?
    }

    /// Answers a `wrap` event.
    pub fn launch_wrapped(&self, launch: u32, command: Result<Command, String>) {
        self.drive(|driver| driver.launch_wrapped(launch, command));
    }

    /// Makes this new kernel the owner of the copy that `parent`'s job made.
    pub fn adopt(&self, parent: &Kernel, job: JobId) {
        let copy = parent.drive(|driver| driver.copies.take_fork(job)).flatten();
        self.drive(|driver| driver.copies.adopted = copy);
    }

    pub fn release(&self, checkpoint: JobId) {
        self.drive(|driver| driver.release(checkpoint));
    }

    /// Holds the runner's output back while a listener is behind.
    pub fn set_paused(&self, paused: bool) {
        self.drive(|driver| driver.mailbox.paused = paused);
    }

    /// What a polled cell has shown since the last call, as JSON, if it is running.
    pub fn take_unread(&self, id: JobId) -> Option<String> {
        self.drive(|driver| serde_json::to_string(&driver.take_unread(id)?).ok())?
    }

    pub fn names(&self) -> Vec<String> {
        self.0.lock().names.iter().cloned().collect()
    }

    /// The events so far, as a JSON array. Just after something was sent, this waits a moment for the answer, since
    /// being woken through the reactor would take longer than most answers do.
    pub fn take_events(&self) -> Option<String> {
        self.drive(|driver| {
            driver.pump();
            while driver.mailbox.is_empty() && driver.expects_answer(Instant::now()) {
                if driver.link.as_ref().is_some_and(|link| link.has_frames()) {
                    driver.pump();
                } else {
                    std::thread::yield_now();
                }
            }
            let events = driver.mailbox.take();
            driver.waking.attended = events.is_some();
            if events.is_some() {
                driver.waking.note_answer(Instant::now());
            }
            events
        })
        .unwrap_or_else(|| self.0.lock().mailbox.take())
    }

    /// Ends the kernel without waiting, for a host that is going away.
    pub fn abandon(&self) {
        self.drive(|driver| {
            driver.mailbox.disconnect();
            driver.submit(JobId::MAX, Request::Close);
            driver.remove_temporary_files();
        });
    }
}
