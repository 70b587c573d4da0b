//! One non-blocking descriptor, which the reactor watches only while that is of use.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::task::{Context, Poll};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::sys::reactor;

/// The capacity of a pipe.
pub const CHUNK: usize = 64 << 10;

pub struct Port {
    /// Declared first, so that it is deregistered before the descriptor closes.
    watch: Option<(AsyncFd<RawFd>, Interest)>,
    descriptor: OwnedFd,
    pub at_end: bool,
    /// Messages not yet sent, and how much of the first has been.
    outbox: (VecDeque<Vec<u8>>, usize),
}

impl Port {
    pub fn new(descriptor: impl Into<OwnedFd>) -> io::Result<Self> {
        let descriptor = descriptor.into();
        fcntl(&descriptor, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self { watch: None, descriptor, at_end: false, outbox: Default::default() })
    }

    /// Reads what is there, stopping past `budget` bytes, and gives the count.
    pub fn read(&mut self, budget: usize, mut each: impl FnMut(&[u8])) -> usize {
        thread_local!(static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; CHUNK]));
        BUFFER.with_borrow_mut(|buffer| {
            let mut total = 0;
            while !self.at_end && total < budget {
                match nix::unistd::read(&self.descriptor, buffer) {
                    Err(Errno::EINTR) => {}
                    Err(Errno::EAGAIN) => break,
                    Ok(0) | Err(_) => self.at_end = true,
                    Ok(count) => {
                        each(&buffer[..count]);
                        total += count;
                        // That was all there was; going on would only chase a live writer.
                        if count < buffer.len() {
                            break;
                        }
                    }
                }
            }
            total
        })
    }

    /// Whether any of these has something to read, or has ended.
    pub fn any_is_readable<const N: usize>(ports: [&Port; N]) -> bool {
        poll(&mut ports.map(|port| PollFd::new(port.as_fd(), PollFlags::POLLIN)), PollTimeout::ZERO) != Ok(0)
    }

    pub fn is(&self, wanted: PollFlags) -> bool {
        let mut polled = [PollFd::new(self.as_fd(), PollFlags::POLLIN)];
        poll(&mut polled, PollTimeout::ZERO).is_ok() && polled[0].revents().is_some_and(|seen| seen.intersects(wanted))
    }

    pub fn send(&mut self, message: Vec<u8>) {
        self.outbox.0.push_back(message);
        self.flush();
    }

    pub fn flush(&mut self) {
        let (messages, sent) = &mut self.outbox;
        let mut budget = 16 * CHUNK;
        while let Some(message) = messages.front().filter(|_| budget > 0) {
            let end = message.len().min(*sent + budget);
            match nix::unistd::write(&self.descriptor, &message[*sent..end]) {
                Ok(count) => (*sent, budget) = (*sent + count, budget - count),
                Err(Errno::EINTR) => {}
                Err(Errno::EAGAIN) => return,
                // The reader is gone, which its exit will report.
                Err(_) => *sent = message.len(),
            }
            if *sent == message.len() {
                messages.pop_front();
                *sent = 0;
            }
        }
        // Stopping short of a full buffer leaves no edge to wait for, so `watch` must register anew.
        if !messages.is_empty() {
            self.watch = None;
        }
    }

    /// Has `context` woken when there is something to read, if `reading`, or room for what is unsent.
    /// True if that is so already.
    pub fn watch(&mut self, context: &mut Context, reading: bool) -> bool {
        let wanted = match (reading && !self.at_end, !self.outbox.0.is_empty()) {
            (true, true) => Some(Interest::READABLE | Interest::WRITABLE),
            (true, false) => Some(Interest::READABLE),
            (false, true) => Some(Interest::WRITABLE),
            (false, false) => None,
        };
        if self.watch.as_ref().map(|&(_, interest)| interest) != wanted {
            self.watch = None;
            let _runtime = reactor().enter();
            self.watch = wanted.and_then(|interest| {
                // SAFETY: `descriptor` is never replaced, and is dropped after `watch`.
                let watched = unsafe { AsyncFd::register_with_interest(self.descriptor.as_raw_fd(), interest) };
                Some((watched.ok()?, interest))
            });
        }
        let Some((watched, interest)) = &self.watch else { return false };
        let cleared = |polled: Poll<io::Result<tokio::io::unix::AsyncFdReadyGuard<RawFd>>>| {
            polled.map_ok(|mut guard| guard.clear_ready()).is_ready()
        };
        (interest.is_readable() && cleared(watched.poll_read_ready(context)))
            | (interest.is_writable() && cleared(watched.poll_write_ready(context)))
    }

    /// The other side reads end of file.
    pub fn hang_up(&mut self) {
        self.outbox = Default::default();
        let _ = nix::sys::socket::shutdown(self.descriptor.as_raw_fd(), nix::sys::socket::Shutdown::Write);
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.descriptor.as_fd()
    }
}
