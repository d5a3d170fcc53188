//! A panic in wasm ends in a trap, and its message goes nowhere. Trapping at once drops the code that words it.

use crate::contents::each_segment;
use crate::references::{Node, References};
use walrus::{FunctionKind, Module};

const CALL: u8 = 0x10;
const I32_CONST: u8 = 0x41;

const PANICKING: [&str; 16] = [
    "core::panicking::",
    "std::panicking::",
    "core::cell::panic_already",
    "core::option::expect_failed",
    "core::option::unwrap_failed",
    "core::result::unwrap_failed",
    "core::slice::index::slice_index_fail",
    "core::slice::copy_from_slice_impl::len_mismatch_fail",
    "core::str::slice_error_fail",
    "alloc::alloc::handle_alloc_error",
    "alloc::raw_vec::handle_error",
    "alloc::raw_vec::capacity_overflow",
    "std::thread::local::panic_access_error",
    "wasm_bindgen::__rt::borrow_fail",
    "wasm_bindgen::__rt::throw_null",
    "wasm_bindgen::throw_str",
];

fn is_trap(name: &str) -> bool {
    let never_returns = PANICKING.iter().any(|prefix| name.starts_with(prefix)) && !name.contains("panic_count");
    let is_vec_check = name.contains("alloc::vec::Vec") && name.ends_with("::assert_failed");
    // Only panics format anything, and the function table would keep these alive.
    let formats = (name.contains("core::fmt::Debug") || name.contains("core::fmt::Display")) && name.contains("::fmt");
    never_returns || is_vec_check || formats
}

pub fn make_traps(module: &mut Module) {
    for function in module.funcs.iter_mut() {
        let traps = is_trap(&plain_name(function.name.as_deref()));
        if let (FunctionKind::Local(local), true) = (&mut function.kind, traps) {
            let entry = local.entry_block();
            local.block_mut(entry).instrs.clear();
            local.builder_mut().func_body().unreachable();
        }
    }
    each_segment(module, |base, bytes| blank_locations(bytes, base));
}

/// A function that traps at once uses nothing, and so neither the messages that it is called with.
pub fn forget_references(references: &mut References, wasm: &[u8]) {
    let traps = |node: &Node| !node.names.is_empty() && node.names.iter().all(|name| is_trap(name));
    let traps: Vec<bool> = references.nodes.iter().map(traps).collect();
    for (node, _) in references.nodes.iter_mut().zip(&traps).filter(|(_, traps)| **traps) {
        (node.targets, node.slots) = Default::default();
    }
    for function in references.nodes.iter_mut().filter(|node| node.addresses.is_empty()) {
        let is_trap_call =
            |at: usize| wasm[at] == CALL && function.targets.iter().any(|it| it.0 == at + 1 && traps[it.1]);
        let is_message = |at: usize| wasm[at - 1] == I32_CONST && is_trap_call(past_constants(wasm, at - 1));
        function.targets = function.targets.iter().copied().filter(|(at, _)| !is_message(*at)).collect();
    }
}

fn past_constants(wasm: &[u8], mut at: usize) -> usize {
    while wasm[at] == I32_CONST {
        at += 2 + wasm[at + 1..].iter().take_while(|byte| **byte >= 0x80).count();
    }
    at
}

/// Without the `[hash]` that follows a crate's name in some symbols.
fn plain_name(name: Option<&str>) -> String {
    name.unwrap_or("").split(['[', ']']).step_by(2).collect()
}

/// Blanks the source places that panics would have named: `{ file, length, line, column }` and the file's path.
fn blank_locations(data: &mut [u8], base: usize) {
    let word =
        |data: &[u8], at: usize| u32::from_le_bytes([data[at], data[at + 1], data[at + 2], data[at + 3]]) as usize;
    let mut blanks = Vec::new();
    for at in (0..data.len().saturating_sub(15)).filter(|at| (base + at).is_multiple_of(4)) {
        let start = word(data, at).wrapping_sub(base);
        let file = start..start.saturating_add(word(data, at + 4));
        if data.get(file.clone()).is_some_and(|path| path.ends_with(b".rs") && path.iter().all(u8::is_ascii_graphic)) {
            blanks.extend([file, at..at + 16]);
        }
    }
    blanks.into_iter().for_each(|range| data[range].fill(0));
}
