//! The order of a module's functions, which decides how long each call is and what stands side by side.

use std::cmp::Reverse;
use walrus::{FunctionInfo, Module, ModuleConfig};

/// An index under this takes one byte.
const SHORT_INDICES: usize = 128;

/// Parses a module that will be written in the order that compresses best.
pub fn parse(wasm: &[u8]) -> walrus::Result<Module> {
    ModuleConfig::new().function_order(sort).parse(wasm)
}

/// The most called come first. Otherwise functions go by name, since neighbours by name are alike and use like data.
fn sort(module: &Module, functions: &mut [FunctionInfo]) {
    functions.sort_by_key(|function| Reverse(function.uses()));
    let (first, rest) = functions.split_at_mut(SHORT_INDICES.min(functions.len()));
    for group in [first, rest] {
        group.sort_by_key(|function| &module.funcs.get(function.id()).name);
    }
}
