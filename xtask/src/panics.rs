//! A panic in wasm ends in a trap, and its message goes nowhere. Trapping at once drops the code that words it.

use walrus::ir::Value;
use walrus::{ConstExpr, DataKind, FunctionKind, Module};

const PANICKING: [&str; 10] = [
    "core::panicking::",
    "std::panicking::",
    "core::cell::panic_already",
    "core::option::expect_failed",
    "core::option::unwrap_failed",
    "core::result::unwrap_failed",
    "core::slice::index::slice_index_fail",
    "core::str::slice_error_fail",
    "alloc::alloc::handle_alloc_error",
    "alloc::raw_vec::handle_error",
];

pub fn make_traps(module: &mut Module) {
    for function in module.funcs.iter_mut() {
        let name = plain_name(function.name.as_deref());
        let never_returns = PANICKING.iter().any(|prefix| name.starts_with(prefix)) && !name.contains("panic_count");
        // The crate formats nothing with `{:?}`, and the function table would keep these alive.
        let only_words_panics = name.contains("core::fmt::Debug") && name.contains("::fmt");
        if let (FunctionKind::Local(local), true) = (&mut function.kind, never_returns || only_words_panics) {
            let entry = local.entry_block();
            local.block_mut(entry).instrs.clear();
            local.builder_mut().func_body().unreachable();
        }
    }
    for id in module.data.iter().map(|data| data.id()).collect::<Vec<_>>() {
        let data = module.data.get_mut(id);
        if let DataKind::Active { offset: ConstExpr::Value(Value::I32(base)), .. } = data.kind {
            blank_locations(&mut data.value, base as usize);
        }
    }
    walrus::passes::gc::run(module);
}

/// Without the `[hash]` that follows a crate's name in some symbols.
pub fn plain_name(name: Option<&str>) -> String {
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
