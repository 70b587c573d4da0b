//! No source may make the transform panic, overflow or hang, and a module keeps its lines.

#![no_main]

use cellhost_transform::{CellOptions, cell, module};

fn line_feeds(text: &str) -> usize {
    text.matches('\n').count()
}

libfuzzer_sys::fuzz_target!(|source: &str| {
    for loop_checks in [false, true] {
        let _ = cell(source, &CellOptions { name: "cell-1", loop_checks, is_platform: &|name| name.len() == 1 });
    }
    if let Ok(code) = module(source, "module.ts") {
        assert_eq!(line_feeds(&code), line_feeds(source));
    }
});
