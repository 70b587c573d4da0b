//! Tells `runners/js/ownership.js` when async code pauses and goes on, so that a stopped cell's never goes on. `$$a` is
//! the call's activation, or null outside the kernel; awaiting it waits for ever. No edit adds a turn of the microtask
//! queue, so the order of events is that of plain code.

use swc_ecma_ast::{AwaitExpr, Expr, YieldExpr};

use super::Rewriter;
use crate::edits::Slot;
use crate::magic;
use crate::text::{self, end, quoted, start};

pub const RESUME: &str = "if($$a?.resume())await $$a;";
const ENTER: &str = "let $$a=typeof $$cell==\"object\"?$$cell.enter():null,$$v;";
const ENTER_TOP_LEVEL: &str = "let $$a=$$run.enter(),$$v;";
const BEFORE_AWAIT: &str = "(($$v=";
const AFTER_AWAIT: &str = ",$$a?.resume())?await $$a:$$v)";
const BARE_COMMANDS: [&str; 5] = ["ls", "pwd", "whoami", "uname", "nproc"];

impl<'a> Rewriter<'a> {
    /// Wraps a body that awaits. Without `may_nest` it stays out of a block, where its declarations would clash.
    pub(super) fn track_activation(&mut self, opening: Slot, end: usize, may_nest: bool) {
        self.edits.fill(opening, if self.frame.is_function { ENTER } else { ENTER_TOP_LEVEL });
        if may_nest {
            self.edits.fill(opening, "try{");
            self.edits.insert(end, "}finally{if($$a?.leave())await $$a}");
        }
    }

    /// The top level says where it waits, for the report of a timeout.
    fn suspend(&mut self, at: usize) -> String {
        self.frame.awaits += 1;
        self.frame.slow_calls += 1;
        let place = if self.frame.is_function { String::new() } else { self.line_of(at).to_string() };
        format!(",$$a?.suspend({place}),$$v)")
    }

    /// Counts on from the last answer, since the walk asks nearly in the order of the source.
    pub(super) fn line_of(&mut self, at: usize) -> usize {
        let (known, line) = self.top.known_line;
        let breaks = text::count_line_breaks(&self.source[known.min(at)..known.max(at)]);
        self.top.known_line = (at, if at < known { line - breaks } else { line + breaks });
        self.top.known_line.1 + 1
    }

    /// An expression that awaits `code`, for what has no `await` in the source.
    pub(super) fn awaiting(&mut self, code: &str, at: usize) -> String {
        format!("{BEFORE_AWAIT}await($$v={code}{}{AFTER_AWAIT}", self.suspend(at))
    }

    pub(super) fn await_expression(&mut self, node: &'a AwaitExpr) {
        if !self.is_cell() {
            return self.expression(&node.arg);
        }
        self.open(start(node), BEFORE_AWAIT);
        self.edits.insert(start(&node.arg), "($$v=");
        let suspend = self.suspend(start(node));
        self.expression(&node.arg);
        self.edits.insert(end(node), suspend + AFTER_AWAIT);
    }

    pub(super) fn awaited_iterable(&mut self, iterable: &'a Expr) {
        self.frame.awaits += 1;
        let line = if self.frame.is_function { 0 } else { self.line_of(start(iterable)) };
        self.edits.insert(start(iterable), "($$v=");
        self.expression(iterable);
        self.edits.insert(end(iterable), format!(",$$a?$$a.iterate($$v,{line}):$$v)"));
    }

    /// An async generator works for whoever asked for its next value.
    pub(super) fn yield_expression(&mut self, node: &'a YieldExpr) {
        if !self.frame.is_async_generator {
            return self.optional_expression(&node.arg);
        }
        self.frame.awaits += 1;
        self.open(start(node), "($$v=");
        if let Some(value) = &node.arg {
            self.edits.insert(start(value), "($$v=");
            self.expression(value);
            self.edits.insert(end(node), ",$$a?.release(),$$v)");
        } else {
            self.edits.insert(end(node), " $$a?.release()");
        }
        self.edits.insert(end(node), ",$$a?.adopt(),$$v)");
    }

    /// An async generator awaits what it returns.
    pub(super) fn returned(&mut self, value: &'a Expr) {
        if !self.frame.is_async_generator {
            return self.expression(value);
        }
        self.edits.insert(start(value), "($$v=(");
        self.expression(value);
        let suspend = self.suspend(start(value));
        self.edits.insert(end(value), format!("){suspend}"));
    }

    /// Rewrites `expr`, a statement or with `capture` an assigned value, if it is or may be a magic. Returns whether
    /// it was only a placeholder.
    pub(super) fn magic(&mut self, expr: &Expr, capture: bool) -> bool {
        let at = start(expr);
        if !self.is_cell() || self.frame.is_function {
            return false;
        }
        if let Some(magic) = self.magics.get(&at).copied().filter(|magic| magic.capture == capture) {
            self.magics.remove(&at);
            let call = self.magic_call(&magic.text, capture, at);
            self.open(at, call);
            self.erase(magic.range.clone());
            return true;
        }
        if let Some(word) = magic::negated_word(expr)
            && self.scopes.is_top()
            && self.reads_as_command(expr, word, capture)
        {
            let call = self.magic_call(&self.source[text::range(expr)], capture, at);
            self.begin(at, format!(" $$run.isCommand({})?{call}:", quoted(word)));
        }
        false
    }

    /// `x = !ready` is everyday JavaScript, so an assigned command needs an option or a path, or to be a harmless one.
    fn reads_as_command(&self, expr: &Expr, word: &str, capture: bool) -> bool {
        let code = &self.source[text::range(expr)];
        let Some(arguments) = code[1..].strip_prefix(word) else { return false };
        let before = self.source[..start(expr)].trim_end_matches([' ', '\t']);
        let is_placed = if capture {
            let has_argument = arguments.starts_with(" -") || arguments.starts_with(" /");
            has_argument && !arguments[2..].starts_with(' ') || BARE_COMMANDS.contains(&&code[1..])
        } else {
            before.is_empty() || before.ends_with(text::LINE_BREAKS)
        };
        is_placed && !code.contains(text::LINE_BREAKS)
    }

    fn magic_call(&mut self, line: &str, capture: bool, at: usize) -> String {
        self.top.has_magic = true;
        self.awaiting(&format!("$$run.magic({},{capture})", quoted(line)), at)
    }
}
