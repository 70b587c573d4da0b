//! A runner's descriptors 1 to 5, read so that output and frames keep their order.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::task::Context;
use std::time::{Duration, Instant};

use nix::poll::PollFlags;
use nix::sys::socket::{setsockopt, sockopt};

use super::Incoming;
use super::port::{CHUNK, Port};
use crate::output::Stream;
use crate::protocol::LineDecoder;

/// More than a socket or a pipe can hold, so reading this much takes in all that was written before.
pub const DRAIN: usize = 32 * CHUNK;
/// Waking the host costs a writer more than the write does, so during a flood of small writes the host reads in turns.
const NAP: Duration = Duration::from_millis(1);
const READS_BEFORE_NAP: u32 = 16;

/// The runner's ends, in the order of their numbers from 1.
pub type Descriptors = Vec<OwnedFd>;

/// Numbered as the runner's descriptors are.
#[derive(Clone, Copy)]
pub enum Channel {
    Frames = 3,
    Queries = 4,
    Control = 5,
}

pub struct Wire {
    outputs: [(Stream, Port); 2],
    frames: (Port, LineDecoder),
    queries: (Port, LineDecoder),
    control: Option<Port>,
    /// How many reads of output have come in quick succession, and when the last did.
    streak: (u32, Instant),
    nap_until: Option<Instant>,
    /// The last read stopped with more to come.
    behind: bool,
}

impl Wire {
    pub fn open(with_control: bool) -> io::Result<(Self, Descriptors)> {
        let mut far = Descriptors::new();
        // Pipes, because a shell cannot open /dev/stdout or /dev/stderr when they are sockets.
        let mut pipe = |stream| {
            let (reader, writer) = io::pipe()?;
            far.push(writer.into());
            io::Result::Ok((stream, Port::new(reader)?))
        };
        let outputs = [pipe(Stream::Stdout)?, pipe(Stream::Stderr)?];
        let mut socket = || {
            let (near, other) = UnixStream::pair()?;
            for end in [&near, &other] {
                setsockopt(end, sockopt::SndBuf, &(8 * CHUNK))?;
            }
            far.push(other.into());
            Port::new(near)
        };
        let (frames, queries) = ((socket()?, LineDecoder::default()), (socket()?, LineDecoder::default()));
        let control = with_control.then(socket).transpose()?;
        Ok((
            Self { outputs, frames, queries, control, streak: (0, Instant::now()), nap_until: None, behind: false },
            far,
        ))
    }

    fn port(&mut self, channel: Channel) -> Option<&mut Port> {
        match channel {
            Channel::Frames => Some(&mut self.frames.0),
            Channel::Queries => Some(&mut self.queries.0),
            Channel::Control => self.control.as_mut(),
        }
    }

    pub fn send(&mut self, channel: Channel, message: Vec<u8>) {
        if let Some(port) = self.port(channel) {
            port.send(message);
        }
    }

    pub fn send_descriptors(&self, descriptors: &Descriptors) -> io::Result<()> {
        crate::sys::send_descriptors(
            &self.queries.0.as_fd(),
            &descriptors.iter().map(AsRawFd::as_raw_fd).collect::<Vec<_>>(),
        )
    }

    pub fn hang_up(&mut self, channel: Channel) {
        if let Some(port) = self.port(channel) {
            port.hang_up();
        }
    }

    /// The runner has closed its channel, or has died.
    pub fn is_closed(&self) -> bool {
        self.frames.0.at_end
    }

    pub fn queries_are_closed(&self) -> bool {
        self.queries.0.at_end
    }

    pub fn has_frames(&self) -> bool {
        self.frames.0.is(PollFlags::POLLIN | PollFlags::POLLHUP)
    }

    /// Like `is_closed`, for a wire that is not being read.
    pub fn is_hung_up(&self) -> bool {
        self.frames.0.is(PollFlags::POLLHUP)
    }

    pub fn flush(&mut self) {
        [&mut self.frames.0, &mut self.queries.0].into_iter().chain(&mut self.control).for_each(Port::flush);
    }

    /// Reads in the reverse of the order of handling: whatever was written before a query or a frame is then included.
    pub fn receive(&mut self, everything: bool, now: Instant, inbox: &mut VecDeque<Incoming>) {
        let (mut queries, mut frames) = (Vec::new(), Vec::new());
        // Most frames come alone, which one look at the other descriptors shows.
        self.behind = read_lines(&mut self.frames, &mut frames, Incoming::frame);
        let [(_, stdout), (_, stderr)] = &self.outputs;
        if !everything && self.nap_until.is_none() && !Port::any_is_readable([&self.queries.0, stdout, stderr]) {
            return inbox.extend(frames);
        }
        self.behind |= read_lines(&mut self.queries, &mut queries, Incoming::Query);
        self.behind |= read_lines(&mut self.frames, &mut frames, Incoming::frame);
        let drain = everything || !frames.is_empty() || !queries.is_empty();
        if drain || self.nap_until.is_none_or(|until| until <= now) {
            self.read_output(if drain { DRAIN } else { CHUNK }, now, inbox);
        }
        inbox.extend(frames.into_iter().chain(queries));
    }

    fn read_output(&mut self, budget: usize, now: Instant, inbox: &mut VecDeque<Incoming>) {
        let mut total = 0;
        for (stream, port) in &mut self.outputs {
            total += port.read(budget, |bytes| inbox.push_back(Incoming::Output(*stream, bytes.to_vec())));
        }
        self.behind |= total >= CHUNK;
        let (reads, last) = self.streak;
        if total > 0 {
            self.streak = (if now - last < 4 * NAP { reads.saturating_add(1) } else { 1 }, now);
        }
        let flood = self.streak.0 >= READS_BEFORE_NAP && (1..CHUNK * 3 / 4).contains(&total);
        self.nap_until = flood.then(|| now + NAP);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.nap_until
    }

    /// Has `context` woken for what can be read or written. True if something can be already.
    pub fn watch(&mut self, context: &mut Context, reading: bool, frames_too: bool) -> bool {
        let mut ready = reading && self.behind;
        for (_, port) in &mut self.outputs {
            ready |= port.watch(context, reading && self.nap_until.is_none());
        }
        ready |= self.frames.0.watch(context, reading && frames_too) | self.queries.0.watch(context, reading);
        ready | self.control.as_mut().is_some_and(|port| port.watch(context, false))
    }
}

/// True if there may be more to read.
fn read_lines(
    (port, decoder): &mut (Port, LineDecoder),
    into: &mut Vec<Incoming>,
    wrap: fn(Vec<u8>) -> Incoming,
) -> bool {
    port.read(DRAIN, |bytes| Incoming::decode(decoder, bytes, wrap, into)) >= DRAIN
}
