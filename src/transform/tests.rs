use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{CellOptions, Diagnostic, cell, module};

const OPTIONS: CellOptions = CellOptions { name: "cell-1", loop_checks: true, is_platform: &|name| name == "a" };

/// A prefix, an opening that repeats, a middle, a closing that repeats, and a suffix.
const SHAPES: &[[&str; 5]] = &[
    ["", "(", "1", ")", ""],
    ["", "[", "", "]", ""],
    ["", "{", "", "}", ""],
    ["x=", "{a:", "1", "}", ""],
    ["", "`${", "1", "}`", ""],
    ["", "f(", "", ")", ""],
    ["", "- ", "1", "", ""],
    ["", "await ", "1", "", ""],
    ["", "new ", "A", "", ""],
    ["", "a=", "1", "", ""],
    ["", "a=>", "1", "", ""],
    ["", "async(a=", "1", ")=>1", ""],
    ["", "2**", "1", "", ""],
    ["", "a?1:", "1", "", ""],
    ["", "a?(", "1", "):1", ""],
    ["", "a?(b):", "1", "=>1", ""],
    ["1", "", "", "+1", ""],
    ["a", "", "", ".b", ""],
    ["a", "", "", "?.b", ""],
    ["a", "", "", "()", ""],
    ["a", "", "", "``", ""],
    ["a", "", "", "!", "=1"],
    ["a", "", "", " as T", ""],
    ["x?(a", "", "", "+1", "):1"],
    ["x?(a", "", "", "()", "):b=>1"],
    ["x?(a", "", "", "?.()", "):1"],
    ["x?(a", "", "", "!", "):1"],
    ["(b=a", "", "", ".b", "):T=>1"],
    ["", "if(a);else ", ";", "", ""],
    ["", "a:", "1", "", ""],
    ["", "a:{", "", "}", ""],
    ["", "a:switch(a){case 1:", "", "}", ""],
    ["", "if(a)", ";", "", ""],
    ["", "for(;;)", ";", "", ""],
    ["", "function f(){", "", "}", ""],
    ["", "class A{m(){", "", "}}", ""],
    ["let ", "[", "a", "]", "=1"],
    ["", "[", "a", "]=1", ""],
    ["", "<T>", "1", "", ""],
    ["", "<T>(a=", "1", ")", ""],
    ["", "a<(b=", "1", ")", ""],
    ["", "namespace A{", "a", "}", ""],
    ["namespace A", "", "", ".A", "{a}"],
];

/// These may be accepted at any length, since they are flat or only erased.
const HARMLESS_SHAPES: &[[&str; 5]] = &[
    ["let a:", "A<", "B", ">", ""],
    ["let a:", "()=>", "B", "", ""],
    ["let a:", "keyof ", "B", "", ""],
    ["let a:", "A extends B?C:", "D", "", ""],
    ["let a:A", "", "", "[]", ""],
    ["let a:A", "", "", ".B", ""],
    ["x?(a as A", "", "", "[]", "):1"],
    ["import a=A", "", "", ".B", ""],
    ["", "a<", "1", "", ""],
    ["", "!a b\n", "", "", ""],
    ["", "{a:1,b:2};", "", "", ""],
    ["", "await a;", "", "", ""],
    ["", "a=!b -c;", "", "", ""],
    ["", "namespace A{export const a=1}", "", "", ""],
];

fn repeated([prefix, opening, middle, closing, suffix]: [&str; 5], count: usize) -> String {
    [prefix, &opening.repeat(count), middle, &closing.repeat(count), suffix].concat()
}

fn on_small_stack(source: String) -> Result<(), Diagnostic> {
    let thread = std::thread::Builder::new().stack_size(64 * 1024);
    thread.spawn(move || cell(&source, &OPTIONS).map(drop)).unwrap().join().unwrap()
}

#[test]
fn depth_past_the_limit_is_refused() {
    for shape in SHAPES {
        let refusal = on_small_stack(repeated(*shape, 21_000)).expect_err(&shape.concat());
        assert_eq!(refusal.name, "RangeError", "{shape:?}: {}", refusal.message);
    }
}

#[test]
fn a_broken_or_erased_deep_tree_is_dropped_safely() {
    for shape in SHAPES.iter().chain(HARMLESS_SHAPES) {
        assert!(on_small_stack(repeated(*shape, 5_000) + "\n)").is_err(), "{shape:?}");
    }
    for shape in HARMLESS_SHAPES {
        let failure = on_small_stack(repeated(*shape, 21_000)).err();
        assert!(failure.is_none_or(|failure| !failure.message.contains("parser failed")), "{shape:?}");
    }
}

#[test]
fn depth_up_to_the_limit_is_accepted() {
    for (shape, count) in [
        (["", "(", "1", ")", ""], 1_000),
        (["x=", "{a:", "1", "}", ""], 1_000),
        (["", "{", "", "}", ""], 1_000),
        (["1", "", "", "+1", ""], 20_000),
        (["a", "", "", ".b", ""], 20_000),
        (["", "if(a)b={c:1};else ", ";", "", ""], 20_000),
    ] {
        assert_eq!(on_small_stack(repeated(shape, count)).err().map(|error| error.message), None, "{shape:?}");
    }
}

#[test]
fn a_module_keeps_its_lines_and_columns() {
    let code = module("\u{feff}const a: {\r\n é: '😀' } = f<1>(b as 2);", "a.ts").unwrap();
    assert_eq!(code, "const a   \r\n           = f   (b     );");
    let stack = module("\nlet = = 1", "/a.ts").unwrap_err().stack;
    assert!(stack.contains("at /a.ts:2:7"), "{stack}");
}

const WORDS: &str = "const let var function* async await yield class extends enum namespace export default import type \
    as for of if else try catch return a b é 1 'é' `x${ }` /a/ ( ) [ ] { } < > ! % = => ? : ; , . ... + ++ public \
    constructor abstract declare from //c\n /*c*/ \n \r\n \u{2028} \\";

proptest! {
    #![proptest_config(ProptestConfig { cases: 5_000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_words_give_edits_or_a_diagnosis(
        words in prop::collection::vec(prop::sample::select(Vec::from_iter(WORDS.split(' '))), 0..10),
    ) {
        let source = words.join(" ");
        if let Err(failure) = cell(&source, &OPTIONS) {
            prop_assert!(!failure.message.contains("parser failed"));
        }
        if let Ok(code) = module(&source, "a.ts") {
            prop_assert_eq!(crate::text::count_line_breaks(&code), crate::text::count_line_breaks(&source));
        }
    }
}
