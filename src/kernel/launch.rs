//! The one path by which a runner is started: interpreter, environment, wrapper and sandbox, then the prelude.

mod command;
mod script;
mod standby;
mod wrapped;

use std::io;
use std::os::fd::IntoRawFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use command::{Command, Workspace, find_interpreter};

use super::config::{Config, OutputOptions};
use super::confinement;
use super::driver::Driver;
use super::mailbox::{Failure, HostEvent};
use crate::language::Description;
use crate::lifecycle::{Cause, Event, JobId};
use crate::output::{SpillFolder, shorten};
use crate::protocol::{Done, Outbound, Ready, line};
use crate::transport::{Channel, Link};

#[derive(Default)]
pub struct Launcher {
    /// Declared before the workspace, which holds the temporary one.
    spill_folders: Vec<Arc<SpillFolder>>,
    pub workspace: Option<Arc<Workspace>>,
    /// How many launches went through the wrapper, and whether the last is still on.
    wrapped: (u32, bool),
    /// The runner is a copy, so it needs no prelude.
    is_copy: bool,
    /// What was last run, for the message if it does not start.
    pub program: String,
    pub standby: standby::Standby,
}

impl Launcher {
    pub fn spill_folder(&mut self, config: &Config, output: &OutputOptions) -> Arc<SpillFolder> {
        let own = || self.workspace.as_ref().map(|workspace| workspace.path().join("output")).unwrap_or_default();
        let path = output.spill_dir.clone().unwrap_or_else(own);
        if let Some(known) = self.spill_folders.iter().find(|folder| folder.path() == path && folder.is_usable()) {
            return known.clone();
        }
        // Only the temporary folder is held for good; a caller may name another for every cell.
        self.spill_folders.retain(|folder| folder.is_temporary() && folder.is_usable());
        let folder = SpillFolder::open(&path, confinement::open_folder(config, &path), output.spill_dir.is_none());
        self.spill_folders.push(folder.clone());
        folder
    }
}

fn failed(what: &str, error: &io::Error) -> Failure {
    confinement::refusal(error).unwrap_or_else(|| Failure::new("START_FAILED", format!("{what}: {error}.")))
}

impl Driver {
    pub fn launch(&mut self, job: JobId) {
        self.start_failure = None;
        self.launcher.program = "it".into();
        self.watchdog.due = Instant::now() + Duration::from_secs(1);
        let copy = self.launch_copy(job);
        self.launcher.is_copy = copy.is_some();
        let launched = copy.unwrap_or_else(|| self.launch_fresh());
        self.note_launch(launched);
    }

    /// `Ok(None)` while the facade applies the wrapper.
    fn launch_fresh(&mut self) -> Result<Option<Link>, Failure> {
        let (config, language) = (&self.config, self.config.language.describe());
        if self.launcher.workspace.as_ref().is_none_or(|workspace| !workspace.path().is_dir()) {
            self.launcher.workspace = Some(Workspace::create(config)?);
        }
        if config.in_thread {
            let (link, descriptors) =
                Link::to_thread().map_err(|error| failed("The worker could not be started", &error))?;
            let descriptors = descriptors.into_iter().map(IntoRawFd::into_raw_fd).collect();
            self.mailbox.post(HostEvent::Thread {
                descriptors,
                init: String::from_utf8_lossy(&self.init_frame()).into(),
                // What a language sets is for the start of a process, and would only reach the cells' children.
                env: config.environment.build(&Description { sets: &[], ..*language }),
            });
            return Ok(Some(link));
        }
        if config.wrapped {
            self.ask_wrapper();
            return Ok(None);
        }
        let command = Command::for_runner(config)?;
        self.take_standby(&command).map_or_else(|| self.spawn_runner(command), Ok).map(Some)
    }

    fn spawn_runner(&mut self, command: Command) -> Result<Link, Failure> {
        self.launcher.program.clone_from(&command.command);
        let link = command.spawn(&self.config, self.launcher.workspace.as_ref().expect("made at launch"))?;
        Ok(self.load_runner(link))
    }

    fn load_runner(&self, mut link: Link) -> Link {
        link.send(Channel::Frames, self.config.language.describe().bundle());
        link.send(Channel::Frames, self.init_frame());
        link
    }

    fn init_frame(&self) -> Vec<u8> {
        let memory_limit_mb = self.config.memory_limit().map(|bytes| bytes >> 20);
        line(&Outbound::Init { tools: self.config.tools.names(), memory_limit_mb })
    }

    fn note_launch(&mut self, launched: Result<Option<Link>, Failure>) {
        match launched {
            Ok(link) => self.link = link,
            Err(failure) => self.fail_start(failure),
        }
        if self.link.as_ref().is_some_and(|link| link.ready.is_some()) {
            self.tell(Event::Ready);
        }
    }

    fn fail_start(&mut self, failure: Failure) {
        self.start_failure = Some(failure);
        self.tell(Event::Fault(Cause::StartFailed));
    }

    pub fn greet(&mut self, ready: Ready) {
        let Some(link) = self.link.as_mut().filter(|link| link.ready.is_none()) else { return };
        let read_at_start = ready.read_at_start.iter().take(16).map(|path| path.0.clone().into()).collect();
        if !link.identify(ready) && self.launcher.is_copy {
            return self.fail("the copy is not a process of this kernel".into());
        }
        self.plan_standby(read_at_start);
        match self.config.prelude.clone().filter(|_| !self.launcher.is_copy) {
            Some(code) => self.send_prelude(code),
            None => self.tell(Event::Ready),
        }
    }

    pub fn finish_prelude(&mut self, done: Done) {
        self.current = None;
        match done.error {
            Some(error) => {
                let report = shorten(&error.stack, 8192);
                self.fail_start(Failure::new("START_FAILED", format!("The prelude failed:\n{report}")));
            }
            None => self.tell(Event::Ready),
        }
    }

    pub fn remove_temporary_files(&mut self) {
        (self.background, self.launcher.spill_folders, self.launcher.workspace) = Default::default();
    }
}
