//! The whole of an output, on disk once it outgrows memory.

use std::collections::VecDeque;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nix::fcntl::{OFlag, openat};
use nix::sys::stat::Mode;
use nix::unistd::{UnlinkatFlags, unlinkat};
use parking_lot::Mutex;

use super::units;

/// Output stays in memory up to this size, since most is never cut.
const MEMORY_BYTES: usize = 256 << 10;
/// A temporary folder loses its oldest files past this size.
const TEMPORARY_FOLDER_BYTES: u64 = 1 << 30;

/// A folder held open, so that a cell which swaps its path for a link cannot redirect the host's writes.
pub struct SpillFolder {
    path: PathBuf,
    /// A folder that cannot be opened is no harm until something is cut, and is reported then.
    handle: Result<File, String>,
    /// The files to remove in the end, with their sizes; `None` where the caller chose the folder.
    temporary_files: Option<Mutex<VecDeque<(String, u64)>>>,
}

impl SpillFolder {
    /// `opened` is given where a sandbox decides which links may be followed.
    pub fn open(path: &Path, opened: Option<io::Result<File>>, temporary: bool) -> Arc<Self> {
        let create = || DirBuilder::new().recursive(true).mode(0o700).create(path).and_then(|()| File::open(path));
        let handle = opened.unwrap_or_else(create).map_err(|error| format!("{}: {error}", path.display()));
        Arc::new(Self { path: path.into(), handle, temporary_files: temporary.then(Mutex::default) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn is_usable(&self) -> bool {
        self.handle.is_ok()
    }

    pub fn is_temporary(&self) -> bool {
        self.temporary_files.is_some()
    }

    fn create(&self, stem: &str) -> io::Result<(String, File)> {
        let name = format!("{stem}-{:08x}.txt", crate::sys::random() as u32);
        let flags = OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_CLOEXEC;
        let folder = self.handle.as_ref().map_err(|error| io::Error::other(error.clone()))?;
        let file = openat(folder, name.as_str(), flags, Mode::S_IRUSR | Mode::S_IWUSR)?;
        Ok((name, file.into()))
    }

    fn remove(&self, name: &str) {
        if let Ok(folder) = &self.handle {
            let _ = unlinkat(folder, name, UnlinkatFlags::NoRemoveDir);
        }
    }

    fn keep(&self, name: String, size: u64) {
        let Some(mut files) = self.temporary_files.as_ref().map(Mutex::lock) else { return };
        // Each entry holds the running total, so that the size of any suffix is one subtraction.
        let total = files.back().map_or(0, |(_, total)| *total) + size;
        while let Some((oldest, _)) = files.pop_front_if(|(_, after)| total - *after > TEMPORARY_FOLDER_BYTES) {
            self.remove(&oldest);
        }
        files.push_back((name, total));
    }
}

impl Drop for SpillFolder {
    fn drop(&mut self) {
        for (name, _) in self.temporary_files.take().map(Mutex::into_inner).unwrap_or_default() {
            self.remove(&name);
        }
    }
}

pub struct Spill {
    cap: u64,
    pub total: u64,
    in_memory: Vec<u8>,
    disk: Arc<Mutex<SpillFile>>,
}

impl Spill {
    pub fn new(folder: Arc<SpillFolder>, stem: String, cap: u64) -> Self {
        let file = SpillFile { folder, stem, unwritten: Vec::new(), size: 0, file: None, failure: None, named: false };
        Self { cap, total: 0, in_memory: Vec::new(), disk: Arc::new(Mutex::new(file)) }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let room = self.cap.saturating_sub(self.total).min(bytes.len() as u64);
        self.total += bytes.len() as u64;
        self.in_memory.extend_from_slice(&bytes[..room as usize]);
    }

    /// Once memory is outgrown, the work of writing it out. A disk can be slow, so that is for another thread.
    pub fn take_write(&mut self) -> Option<impl FnOnce() + Send + use<>> {
        (self.in_memory.len() > MEMORY_BYTES).then(|| {
            let mut disk = self.disk.lock();
            // This makes the file now, so that it cannot turn up in a folder that is being removed.
            disk.flush();
            disk.unwritten.append(&mut self.in_memory);
            let disk = self.disk.clone();
            move || disk.lock().flush()
        })
    }

    /// Writes all out, giving the file's path and a sentence on what it holds.
    pub fn save(&mut self) -> (Option<String>, String) {
        let mut disk = self.disk.lock();
        disk.unwritten.append(&mut self.in_memory);
        disk.flush();
        disk.named = true;
        let total = units::bytes(self.total);
        let path = disk.file.as_ref().map(|(name, _)| disk.folder.path.join(name).to_string_lossy().into_owned());
        let whereabouts = match (&path, &disk.failure) {
            (Some(path), None) if self.total > self.cap => {
                format!("The first {} of {total}, the cap for one file, are in {path}", units::bytes(self.cap))
            }
            (Some(path), None) => format!("All {total} are in {path}"),
            (Some(path), Some(error)) => format!("Only the start of {total} is in {path} ({error})"),
            (None, error) => {
                let cause = error.as_ref().map(io::Error::to_string).unwrap_or_default();
                format!("The {total} could not be saved ({cause}); print less")
            }
        };
        (path, format!("[Output was cut. {whereabouts}]"))
    }
}

struct SpillFile {
    folder: Arc<SpillFolder>,
    stem: String,
    unwritten: Vec<u8>,
    size: u64,
    file: Option<(String, File)>,
    failure: Option<io::Error>,
    /// Someone was told of the file.
    named: bool,
}

impl SpillFile {
    fn flush(&mut self) {
        if self.failure.is_none() {
            self.failure = self.write().err();
        }
        self.size += self.unwritten.len() as u64;
        self.unwritten.clear();
    }

    fn write(&mut self) -> io::Result<()> {
        let (_, file) = match &mut self.file {
            Some(open) => open,
            closed => closed.insert(self.folder.create(&self.stem)?),
        };
        file.write_all(&self.unwritten)
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        match self.file.take() {
            Some((name, _)) if self.named => self.folder.keep(name, self.size),
            Some((name, _)) => self.folder.remove(&name),
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_is_overtaken_loses_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let mut spill = Spill::new(SpillFolder::open(folder.path(), None, false), "cell".into(), u64::MAX);
        let first = vec![b'a'; MEMORY_BYTES + 1];
        spill.push(&first);
        let late = spill.take_write().unwrap();
        spill.push(b"end");
        assert!(spill.take_write().is_none());
        let path = spill.save().0.unwrap();
        drop(spill);
        late();
        assert!(std::fs::read(path).unwrap() == [&first[..], b"end"].concat());
    }
}
