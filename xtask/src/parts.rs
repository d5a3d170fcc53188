//! Splits off the code that only some imports of the package can reach, so that a page which does not import them
//! does not download it.
//!
//! The core reaches such code only through a vtable. A part shares the core's memory, globals and table, imports the
//! core's functions, and fills in its own data and table slots when it is instantiated.

use crate::Fallible;
use crate::contents::{self, each_segment, each_slot};
use crate::order;
use crate::references::{References, Uses};
use std::collections::BTreeMap;
use walrus::ir::Value;
use walrus::{
    ConstExpr, DataKind, ElementItems, ElementKind, FunctionId, FunctionKind, GlobalKind, ImportKind, ImportedFunction,
    Module,
};

/// Each part, and the Rust path whose vtables it takes. `scripts/build/parts.mjs` ties them to exports.
const PARTS: [(&str, &str); 4] = [
    ("responses", "flyball::wire::responses::"),
    ("anthropic", "flyball::wire::anthropic::"),
    ("gemini", "flyball::wire::gemini::"),
    ("flows", "flyball::flow::"),
];

/// LLVM folds identical functions into one with either name, so a tiny one may serve the core too.
const FEWEST_BYTES: usize = 300;

/// A part has its own copy of a function this small. Exporting it would cost the core more.
const COPIED_INSTRUCTIONS: u64 = 40;

/// The core and each part, by name. `used` is all that the whole module uses.
pub fn split(whole: &[u8], references: &References, used: &Uses) -> Fallible<Vec<(&'static str, Vec<u8>)>> {
    let vtables = PARTS.map(|(_, path)| vtables_of(references, path));
    let is_vtable = |node: usize| vtables.iter().any(|nodes| nodes.contains(&node));
    let in_core = references.uses(references.exported.clone(), is_vtable);
    let mut core = order::parse(whole)?;
    core.exports.add("table", core.tables.main_function_table()?.ok_or("the module has no function table")?);
    for id in core.globals.iter().map(|global| global.id()).collect::<Vec<_>>() {
        core.exports.add(&format!("g{}", id.index()), id);
    }
    contents::remove(&mut core, &used.without(&in_core));

    // Ids are places in the input, so they match from one parse of it to the next.
    let is_tiny =
        |kind: &FunctionKind| matches!(kind, FunctionKind::Local(local) if local.size() <= COPIED_INSTRUCTIONS);
    let lent = core.funcs.iter().filter(|function| !is_tiny(&function.kind));
    let kept: BTreeMap<usize, FunctionId> = lent.map(|it| (it.id().index(), it.id())).collect();
    let (mut modules, mut shared) = (Vec::new(), Vec::new());
    for ((name, path), roots) in PARTS.into_iter().zip(&vtables) {
        if roots.is_empty() {
            return Err(format!("no function of {path} is in a vtable").into());
        }
        let mut part = part(whole, &references.uses(roots.clone(), is_vtable).without(&in_core), &kept)?;
        for import in part.imports.iter_mut() {
            if let ImportKind::Function(id) = import.kind {
                let id = kept[&id.index()];
                let number = shared.iter().position(|other| *other == id).unwrap_or(shared.len());
                if number == shared.len() {
                    shared.push(id);
                    core.exports.add(&number.to_string(), id);
                }
                import.name = number.to_string();
            }
        }
        modules.push((name, part.emit_wasm()));
    }
    modules.push(("core", core.emit_wasm()));
    Ok(modules)
}

/// The pieces of data that point to a function of `path`.
fn vtables_of(References { nodes, .. }: &References, path: &str) -> Vec<usize> {
    let is_moved = |(_, target): &(usize, usize)| {
        let function = &nodes[*target];
        function.place.len() >= FEWEST_BYTES && function.names.iter().any(|name| name.contains(path))
    };
    let is_vtable = |index: &usize| !nodes[*index].addresses.is_empty() && nodes[*index].targets.iter().any(is_moved);
    (0..nodes.len()).filter(is_vtable).collect()
}

/// Joins items whose places follow each other, and gives each run with the place of its first.
fn runs<T: Copy>(items: &[(usize, T)]) -> impl Iterator<Item = (ConstExpr, Vec<T>)> {
    let run = |run: &[(usize, T)]| (ConstExpr::Value(Value::I32(run[0].0 as i32)), run.iter().map(|it| it.1).collect());
    items.chunk_by(|one, next| one.0 + 1 == next.0).map(run)
}

fn part(whole: &[u8], own: &Uses, kept: &BTreeMap<usize, FunctionId>) -> Fallible<Module> {
    let mut part = Module::from_buffer(whole)?;
    let (mut slots, mut data) = (Vec::new(), Vec::new());
    each_slot(&mut part, |slot, id| slots.extend(own.slots.contains(&slot).then_some((slot, *id))));
    each_segment(&mut part, |base, bytes| {
        data.extend(own.addresses.range(base..base + bytes.len()).map(|address| (*address, bytes[address - base])));
    });
    let table = part.tables.main_function_table()?.ok_or("the module has no function table")?;
    (part.exports, part.imports, part.data, part.elements, part.start) = Default::default();
    for function in part.funcs.iter_mut().filter(|function| kept.contains_key(&function.id().index())) {
        let import = part.imports.add("core", "", function.id());
        function.kind = FunctionKind::Import(ImportedFunction { import, ty: function.ty() });
    }
    for memory in part.memories.iter_mut() {
        memory.data_segments.clear();
        memory.import = Some(part.imports.add("core", "memory", memory.id()));
        for (offset, bytes) in runs(&data) {
            memory.data_segments.insert(part.data.add(DataKind::Active { memory: memory.id(), offset }, bytes));
        }
    }
    for id in part.globals.iter().map(|global| global.id()).collect::<Vec<_>>() {
        part.globals.get_mut(id).kind = GlobalKind::Import(part.imports.add("core", &format!("g{}", id.index()), id));
    }
    part.tables.iter_mut().for_each(|table| table.elem_segments.clear());
    part.tables.get_mut(table).import = Some(part.imports.add("core", "table", table));
    for (offset, functions) in runs(&slots) {
        let element = part.elements.add(ElementKind::Active { table, offset }, ElementItems::Functions(functions));
        part.tables.get_mut(table).elem_segments.insert(element);
    }
    // Only so that the sweep below starts from the table.
    part.exports.add("table", table);
    walrus::passes::gc::run(&mut part);
    Ok(part)
}
