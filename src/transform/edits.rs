//! Changes to a source. Text is inserted or blanked, never moved, so lines hold and only insertions shift columns.

use std::borrow::Cow;
use std::ops::Range;

use serde::Serialize;
use serde::ser::{Error, Serializer};
use swc_atoms::Atom;

use crate::text::LINE_BREAKS;

type Text = Cow<'static, str>;

/// The first field is the offset.
enum Edit {
    Insert(usize, Text),
    InsertIfShadow(usize, Text, Atom),
    /// Overwrites with spaces, but for line breaks.
    Blank(Range<usize>),
}

/// A source with its edits applied. Offsets and lengths are as JavaScript counts them.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edited {
    pub code: String,
    /// The offset in the source, and the length, of each insertion.
    #[serde(serialize_with = "as_json_text")]
    shifts: Vec<[usize; 2]>,
    /// The offset in the code, and the length, of each insertion that holds only if the name shadows one of the
    /// platform's globals. The runner alone knows that, and blanks the others.
    shadow_writes: Vec<(usize, usize, Atom)>,
}

/// A place in the order of insertions, for text that is known only later.
#[derive(Clone, Copy)]
pub struct Slot(usize);

/// Insertions at one offset come out in the order in which they were made or reserved.
#[derive(Default)]
pub struct Edits(Vec<Edit>);

impl Edits {
    pub fn insert(&mut self, at: usize, text: impl Into<Text>) {
        self.0.push(Edit::Insert(at, text.into()));
    }

    pub fn insert_if_shadow(&mut self, at: usize, text: impl Into<Text>, name: &Atom) {
        self.0.push(Edit::InsertIfShadow(at, text.into(), name.clone()));
    }

    pub fn blank(&mut self, range: Range<usize>) {
        self.0.push(Edit::Blank(range));
    }

    pub fn reserve(&mut self, at: usize) -> Slot {
        self.insert(at, "");
        Slot(self.0.len() - 1)
    }

    /// Adds to what the slot holds.
    pub fn fill(&mut self, slot: Slot, text: &str) {
        if let Edit::Insert(_, held) = &mut self.0[slot.0] {
            held.to_mut().push_str(text);
        }
    }

    /// Drops the edits for names that can never shadow anything, which is nearly all of them.
    pub fn keep_shadows(&mut self, is_platform: impl Fn(&str) -> bool) {
        self.0.retain(|edit| !matches!(edit, Edit::InsertIfShadow(.., name) if !is_platform(name)));
    }

    /// Where an edit starts inside a blank, it moves to the blank's end.
    pub fn apply(mut self, source: &str) -> Edited {
        self.0.retain(|edit| !matches!(edit, Edit::Insert(_, text) if text.is_empty()));
        self.0.sort_by_key(|edit| (edit.start(), matches!(edit, Edit::Blank(_))));
        let mut edited = Edited { code: String::with_capacity(source.len() * 5 / 4), ..Edited::default() };
        // How much of the source is done, in bytes and as JavaScript counts, and how much has been inserted.
        let (mut done, mut units, mut inserted) = (0, 0, 0);
        for edit in self.0 {
            let kept = &source[done..edit.start().max(done)];
            edited.code += kept;
            (done, units) = (done + kept.len(), units + utf16_length(kept));
            match &edit {
                Edit::Blank(range) => {
                    let blanked = &source[done..range.end.max(done)];
                    for c in blanked.chars() {
                        let blank = if LINE_BREAKS.contains(&c) { c } else { ' ' };
                        edited.code.extend(std::iter::repeat_n(blank, c.len_utf16()));
                    }
                    (done, units) = (done + blanked.len(), units + utf16_length(blanked));
                }
                Edit::Insert(_, text) | Edit::InsertIfShadow(_, text, _) => {
                    let length = utf16_length(text);
                    if let Edit::InsertIfShadow(.., name) = &edit {
                        edited.shadow_writes.push((units + inserted, length, name.clone()));
                    }
                    edited.code += text;
                    edited.shifts.push([units, length]);
                    inserted += length;
                }
            }
        }
        edited.code += &source[done..];
        edited
    }
}

impl Edit {
    fn start(&self) -> usize {
        match self {
            Edit::Insert(at, _) | Edit::InsertIfShadow(at, ..) => *at,
            Edit::Blank(range) => range.start,
        }
    }
}

fn utf16_length(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.encode_utf16().count() }
}

/// The runner parses such a list only when it has a stack to correct.
fn as_json_text<S: Serializer>(shifts: &[[usize; 2]], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&serde_json::to_string(shifts.as_flattened()).map_err(S::Error::custom)?)
}
