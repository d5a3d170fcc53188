//! What a module puts in its memory and its function table at the start.

use crate::references::Uses;
use walrus::ir::Value;
use walrus::{ConstExpr, DataKind, ElementItems, ElementKind, FunctionBuilder, FunctionId, Module};

/// Visits each data segment with its address.
pub fn each_segment(module: &mut Module, mut visit: impl FnMut(usize, &mut [u8])) {
    for id in module.data.iter().map(|data| data.id()).collect::<Vec<_>>() {
        let data = module.data.get_mut(id);
        if let DataKind::Active { offset: ConstExpr::Value(Value::I32(base)), .. } = data.kind {
            visit(base as usize, &mut data.value);
        }
    }
}

/// Visits each filled table slot.
pub fn each_slot(module: &mut Module, mut visit: impl FnMut(usize, &mut FunctionId)) {
    for element in module.elements.iter_mut() {
        if let (ElementKind::Active { offset: ConstExpr::Value(Value::I32(start)), .. }, ElementItems::Functions(ids)) =
            (&element.kind, &mut element.items)
        {
            (*start as usize..).zip(ids).for_each(|(slot, id)| visit(slot, id));
        }
    }
}

/// Zeroes those bytes and makes those slots trap, and drops the functions that this leaves unused.
pub fn remove(module: &mut Module, unused: &Uses) {
    each_segment(module, |base, bytes| {
        unused.addresses.range(base..base + bytes.len()).for_each(|address| bytes[address - base] = 0);
    });
    let mut missing = FunctionBuilder::new(&mut module.types, &[], &[]);
    missing.func_body().unreachable();
    let missing = missing.finish(Vec::new(), &mut module.funcs);
    each_slot(module, |slot, id| {
        if unused.slots.contains(&slot) {
            *id = missing;
        }
    });
    walrus::passes::gc::run(module);
}
