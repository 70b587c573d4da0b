//! The driver's state, and the loop that joins the lifecycle to a runner.

use std::any::Any;
use std::collections::{HashMap, VecDeque};
use std::sync::Weak;
use std::time::Instant;

use indexmap::IndexSet;
use parking_lot::Mutex;

use super::copies::Copies;
use super::dispatch::{Current, Request};
use super::incoming::PendingCall;
use super::launch::Launcher;
use super::mailbox::{Failure, HostEvent, Mailbox};
use super::pace::Pace;
use super::sentences::{Ending, Loss};
use super::waking::Waking;
use super::watchdog::Watchdog;
use super::{Config, Kernel};
use crate::lifecycle::{Action, Cause, Event, JobId, Lifecycle, Step};
use crate::output::Capture;
use crate::sys::reactor;
use crate::transport::{Incoming, Link};

pub struct Driver {
    pub config: Config,
    pub lifecycle: Lifecycle,
    pub mailbox: Mailbox,
    pub waking: Waking,
    pub pace: Pace,
    pub watchdog: Watchdog,
    pub launcher: Launcher,
    pub copies: Copies,
    pub this: Weak<Mutex<Driver>>,

    /// Jobs not yet settled.
    pub requests: HashMap<JobId, Request>,
    /// The job that the runner has, which may be the prelude.
    pub current: Option<Current>,
    pub calls: HashMap<u32, PendingCall>,
    pub call_count: u32,

    pub link: Option<Link>,
    /// Other runners that are on their way out.
    pub retired: Vec<Link>,
    pub inbox: VecDeque<Incoming>,
    pub decoders: [encoding_rs::Decoder; 2],
    /// Work on the pool that must finish before more of the inbox is handled.
    offloaded: usize,
    /// What is known so far of how the runner ended.
    pub ending: Ending,
    /// The runner is gone; the lifecycle is told once the inbox is empty.
    exited: bool,

    /// The variables that exist, oldest first.
    pub names: IndexSet<String>,
    /// Output that belongs to no cell.
    pub background: Option<Capture>,
    /// A loss of state that no cell's result has told of yet.
    pub loss: Option<Loss>,
    pub start_failure: Option<Failure>,
    /// The closing job; it settles once `retired` is empty.
    pub closing: Option<JobId>,
    pub closed: bool,
}

impl Driver {
    pub fn new(config: Config, this: Weak<Mutex<Driver>>, notify: Box<dyn Fn() + Send>) -> Self {
        Self {
            lifecycle: Lifecycle::new(config.limits()),
            config,
            mailbox: Mailbox::new(notify),
            waking: Waking::new(),
            pace: Pace::default(),
            watchdog: Watchdog::new(),
            launcher: Launcher::default(),
            copies: Copies::default(),
            this,
            requests: HashMap::new(),
            current: None,
            calls: HashMap::new(),
            call_count: 0,
            link: None,
            retired: Vec::new(),
            inbox: VecDeque::new(),
            decoders: [new_decoder(), new_decoder()],
            offloaded: 0,
            ending: Ending::default(),
            exited: false,
            names: IndexSet::new(),
            background: None,
            loss: None,
            start_failure: None,
            closing: None,
            closed: false,
        }
    }

    pub fn is_finished(&self) -> bool {
        self.closed && self.closing.is_none() && self.requests.is_empty()
    }

    /// A stop must not wait for a slow listener; the events that it has no room for are dropped instead.
    pub fn is_reading(&self) -> bool {
        self.offloaded == 0 && (!self.mailbox.is_full() || self.lifecycle.is_stopping())
    }

    pub fn tell(&mut self, event: Event) {
        self.lifecycle.handle(event, Instant::now());
    }

    /// Does all that can be done now, without blocking.
    pub fn pump(&mut self) {
        let (now, reading) = (Instant::now(), self.is_reading());
        if let Some(exit) = self.link.as_mut().and_then(|link| link.advance(reading, now, &mut self.inbox)) {
            self.ending.exit = Some(exit);
            self.runner_is_gone();
        }
        while self.offloaded == 0
            && let Some(incoming) = self.inbox.pop_front()
        {
            self.take_in(incoming);
            self.act();
        }
        if self.inbox.is_empty() && self.offloaded == 0 && std::mem::take(&mut self.exited) {
            self.tell(Event::Exited);
        }
        self.advance_copy(now);
        self.watch_resources(now);
        self.prepare_standby(now);
        self.tell(Event::Tick);
        self.act();
        self.drop_released();
        self.retired.retain_mut(|link| link.advance(false, now, &mut VecDeque::new()).is_none());
        if let Some(job) = self.closing.take_if(|_| self.retired.is_empty()) {
            self.finish_closing(job);
        }
    }

    pub fn runner_is_gone(&mut self) {
        (self.link, self.exited) = (None, true);
        self.waking.wake();
    }

    /// Carries out the lifecycle's decisions.
    pub fn act(&mut self) {
        while let Some(action) = self.lifecycle.next_action() {
            match action {
                Action::Launch(job) => self.launch(job),
                Action::Send(job) => self.send(job),
                Action::Fork(job) => self.begin_copy(job),
                Action::Signal(step) => self.signal(step),
                Action::Ended(cause) => self.ended(cause),
                Action::Forget => self.forget(),
                Action::Settle(job, outcome) => self.settle(job, outcome),
            }
        }
    }

    fn signal(&mut self, step: Step) {
        match (step, &mut self.link) {
            (Step::Interrupt, _) => self.interrupt(),
            (Step::HangUp, Some(_)) if !self.config.language.describe().flushes_on_exit => self.signal(Step::Kill),
            (_, Some(link)) => link.signal(step, 0, Instant::now()),
            (Step::Kill | Step::HangUp, None) => self.runner_is_gone(),
            (_, None) => {}
        }
    }

    fn ended(&mut self, cause: Cause) {
        self.flush_decoders();
        self.abandon_calls(|_| true);
        self.end_launch();
        self.drop_pending_copy();
        let ending = std::mem::take(&mut self.ending);
        match cause {
            Cause::StartFailed | Cause::StartTimeout => self.note_start_failure(cause, &ending),
            Cause::Requested if self.current.is_none() => {}
            _ => self.note_loss(cause, &ending),
        }
        self.current.take_if(|current| current.is_prelude());
        self.launcher.standby.wanted |= cause == Cause::Requested;
        self.names.clear();
    }

    fn forget(&mut self) {
        (self.loss, self.background) = (None, None);
        self.drop_recovery_checkpoint();
    }

    /// Kills a runner that is not the current one, and keeps track of it until it is gone.
    pub fn retire(&mut self, mut link: Link) {
        link.signal(Step::Kill, 0, Instant::now());
        self.retired.push(link);
    }

    /// Runs `work` on the pool and then `finish`. Nothing from the runner is handled in between, which keeps the order.
    pub fn offload<T>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        finish: impl FnOnce(&mut Driver, T) + Send + 'static,
    ) {
        self.offloaded += 1;
        let this = self.this.clone();
        reactor().spawn_blocking(move || {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            let kernel = Kernel(this.upgrade()?);
            kernel.drive(|driver| {
                driver.offloaded -= 1;
                finish(driver, outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
                driver.waking.wake();
            })
        });
    }

    /// After a panic no state can be trusted, so drop it all, which kills the processes.
    pub fn give_up(&mut self, panic: &(dyn Any + Send)) {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        self.mailbox.post(HostEvent::Panicked { message: message.unwrap_or("unknown").into() });
        self.mailbox.notify();
        (self.exited, self.ending) = Default::default();
        self.lifecycle = Lifecycle::new(self.config.limits());
        (self.link, self.current, self.closing, self.closed) = (None, None, None, true);
        (self.requests, self.copies, self.launcher, self.retired, self.inbox) = Default::default();
        self.waking.wake();
    }
}

pub fn new_decoder() -> encoding_rs::Decoder {
    encoding_rs::UTF_8.new_decoder_without_bom_handling()
}
