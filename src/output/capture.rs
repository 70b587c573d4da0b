//! Everything that one cell shows, gathered for its result and its polls.

use std::sync::Arc;

use serde::Serialize;

use super::excerpt::Excerpt;
use super::spill::Spill;
use super::transcript::Transcript;
use super::{OutputLimits, SpillFolder, units};

const MAX_DISPLAYS: usize = 100;
const MAX_DISPLAY_BYTES: usize = 32 << 20;
/// Displays of these types are also part of the text.
const READABLE: [&str; 4] = ["text/plain", "text/markdown", "text/latex", "application/json"];

/// HTML usually repeats the value, so a note on it would only make a model think that it had missed something.
const HTML: &str = "text/html";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Display {
    pub mime_type: String,
    pub data: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Truncated {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    pub total_bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Captured {
    pub text: String,
    pub stdout: String,
    pub stderr: String,
    pub displays: Vec<Display>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated: Option<Truncated>,
}

impl Captured {
    /// Puts the text and displays of `lead` in front. Its streams are not this cell's, so they stay out.
    pub fn after(mut self, lead: Captured) -> Self {
        self.text.insert_str(0, &lead.text);
        self.displays.splice(..0, lead.displays);
        self.truncated = self.truncated.or(lead.truncated);
        self
    }

    /// Adds a line that no limit applies to.
    pub fn add_line(&mut self, line: &str) {
        if !self.text.is_empty() && !self.text.ends_with('\n') && !line.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(line);
    }
}

pub struct Capture {
    pub limits: OutputLimits,
    whole: Transcript,
    /// What no poll has taken yet, and how many displays polls have taken.
    unread: Option<(Transcript, usize)>,
    streams: [Excerpt; 2],
    spill: Spill,
    displays: Vec<Display>,
    display_bytes: usize,
    field_was_cut: bool,
    at_line_start: bool,
}

impl Capture {
    pub fn new(name: String, limits: OutputLimits, folder: Arc<SpillFolder>, polled: bool) -> Self {
        Self {
            limits,
            whole: Transcript::new(&limits),
            unread: polled.then(|| (Transcript::new(&limits), 0)),
            streams: [(); 2].map(|()| Excerpt::new(limits.head_bytes, limits.tail_bytes)),
            spill: Spill::new(folder, name, limits.max_spill_bytes),
            displays: Vec::new(),
            display_bytes: 0,
            field_was_cut: false,
            at_line_start: true,
        }
    }

    /// Takes output as it was written, for the spill file, and as text.
    pub fn write(&mut self, stream: Stream, bytes: &[u8], text: &str) {
        self.spill.push(bytes);
        self.at_line_start = bytes.last().map_or(self.at_line_start, |&last| last == b'\n');
        self.streams[stream as usize].push(text);
        self.transcripts().for_each(|transcript| transcript.push(stream, text));
    }

    /// What is to be done, off the host's thread, to move output from memory to disk.
    pub fn take_write(&mut self) -> Option<impl FnOnce() + Send + use<>> {
        self.spill.take_write()
    }

    /// Adds a value, an error or a note, on lines of its own.
    pub fn add_block(&mut self, text: &str) {
        if !self.at_line_start {
            self.spill.push(b"\n");
        }
        self.spill.push(text.as_bytes());
        if !text.ends_with('\n') {
            self.spill.push(b"\n");
        }
        self.at_line_start = true;
        self.transcripts().for_each(|transcript| transcript.push_block(text));
    }

    /// Bounds a text that the result also gives apart, and that `add_block` has seen.
    pub fn bound(&mut self, text: &mut String) {
        if text.len() > self.limits.head_bytes + self.limits.tail_bytes {
            let mut excerpt = Excerpt::new(self.limits.head_bytes, self.limits.tail_bytes);
            excerpt.push(text);
            *text = excerpt.take();
            self.field_was_cut = true;
        }
    }

    /// `label` stands for the display in the text, unless it is text itself.
    pub fn display(&mut self, display: Display, label: Option<String>) {
        self.display_bytes += display.data.len();
        let fits = self.displays.len() < MAX_DISPLAYS && self.display_bytes <= MAX_DISPLAY_BYTES;
        if READABLE.contains(&display.mime_type.as_str()) {
            self.add_block(&display.data);
        } else if display.mime_type != HTML {
            let label =
                label.unwrap_or_else(|| format!("{}, {}", display.mime_type, units::bytes(display.data.len() as u64)));
            self.add_block(&if fits {
                format!("[Displayed {label}]")
            } else {
                let size = units::bytes(MAX_DISPLAY_BYTES as u64);
                format!("[Left out {label}: one result holds at most {MAX_DISPLAYS} displays and {size}.]")
            });
        }
        if fits {
            self.displays.push(display);
        }
    }

    /// What has come since the last call.
    pub fn take_unread(&mut self) -> Captured {
        let Some((transcript, seen)) = &mut self.unread else { return Captured::default() };
        let (text, cut) = transcript.take();
        let displays = self.displays[std::mem::replace(seen, self.displays.len())..].to_vec();
        self.note_cut(Captured { text, displays, ..Captured::default() }, cut)
    }

    pub fn finish(mut self) -> Captured {
        let (mut text, cut) = self.whole.take();
        if text.is_empty() && self.displays.iter().any(|display| display.mime_type == HTML) {
            text = format!("[Displayed {HTML}]");
        }
        let cut = cut || self.field_was_cut || self.streams.iter().any(Excerpt::is_cut);
        let [stdout, stderr] = self.streams.each_mut().map(Excerpt::take);
        let displays = std::mem::take(&mut self.displays);
        self.note_cut(Captured { text, stdout, stderr, displays, truncated: None }, cut)
    }

    fn note_cut(&mut self, mut captured: Captured, cut: bool) -> Captured {
        if cut {
            let (path, sentence) = self.spill.save();
            captured.add_line(&sentence);
            captured.truncated = Some(Truncated { path, total_bytes: self.spill.total });
        }
        captured
    }

    fn transcripts(&mut self) -> impl Iterator<Item = &mut Transcript> {
        std::iter::once(&mut self.whole).chain(self.unread.as_mut().map(|(transcript, _)| transcript))
    }
}
