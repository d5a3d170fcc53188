//! A panic in wasm ends in a trap, and its message goes nowhere. Trapping at once drops the code that words it.

use walrus::{FunctionKind, Module};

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
        if let (FunctionKind::Local(local), true) = (&mut function.kind, never_returns) {
            let entry = local.entry_block();
            local.block_mut(entry).instrs.clear();
            local.builder_mut().func_body().unreachable();
        }
    }
    walrus::passes::gc::run(module);
}

/// Without the `[hash]` that follows a crate's name in some symbols.
pub fn plain_name(name: Option<&str>) -> String {
    name.unwrap_or("").split(['[', ']']).step_by(2).collect()
}
