//! Splits off the code that only some imports of the package can reach, so that a page which does not import them
//! does not download it.
//!
//! The core calls such code only through its function table. A part shares the core's memory, globals and table,
//! imports the core's functions, and fills in its own table slots when it is instantiated.

use crate::panics::plain_name;
use std::collections::{BTreeMap, HashSet};
use std::error::Error;
use walrus::ir::Value;
use walrus::{
    ConstExpr, ElementItems, ElementKind, FunctionBuilder, FunctionId, FunctionKind, GlobalKind, ImportKind,
    ImportedFunction, Module,
};

/// Each part, and the Rust path whose functions it takes. `scripts/build/parts.mjs` ties them to exports.
const PARTS: [(&str, &str); 3] =
    [("anthropic", "flyball::wire::anthropic::"), ("gemini", "flyball::wire::gemini::"), ("flows", "flyball::flow::")];

/// LLVM folds identical functions into one with either name, so a tiny one may serve the core too.
const FEWEST_INSTRUCTIONS: u64 = 100;

type Fallible<T> = Result<T, Box<dyn Error>>;

/// The core and each part, by name.
pub fn split(whole: &[u8]) -> Fallible<Vec<(&'static str, Vec<u8>)>> {
    let mut core = Module::from_buffer(whole)?;
    let mut missing = FunctionBuilder::new(&mut core.types, &[], &[]);
    missing.func_body().unreachable();
    let missing = missing.finish(Vec::new(), &mut core.funcs);
    let moved: HashSet<_> = PARTS.iter().flat_map(|(_, path)| slots(&core, path)).map(|(_, id)| id).collect();
    for element in core.elements.iter_mut() {
        if let ElementItems::Functions(functions) = &mut element.items {
            functions.iter_mut().filter(|id| moved.contains(id)).for_each(|id| *id = missing);
        }
    }
    core.exports.add("table", core.tables.main_function_table()?.ok_or("the module has no function table")?);
    for id in core.globals.iter().map(|global| global.id()).collect::<Vec<_>>() {
        core.exports.add(&format!("g{}", id.index()), id);
    }
    walrus::passes::gc::run(&mut core);

    // Ids are places in the input, so they match from one parse of it to the next.
    let kept: BTreeMap<usize, FunctionId> = core.funcs.iter().map(|it| (it.id().index(), it.id())).collect();
    let (mut modules, mut shared) = (Vec::new(), Vec::new());
    for (name, path) in PARTS {
        let mut part = part(whole, path, &kept)?;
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

/// The table slots that hold functions of `path`.
fn slots(module: &Module, path: &str) -> Vec<(i32, FunctionId)> {
    let is_moved = |id: FunctionId| {
        let function = module.funcs.get(id);
        let is_large = matches!(&function.kind, FunctionKind::Local(local) if local.size() >= FEWEST_INSTRUCTIONS);
        is_large && plain_name(function.name.as_deref()).contains(path)
    };
    let mut slots = Vec::new();
    for element in module.elements.iter() {
        if let (ElementKind::Active { offset: ConstExpr::Value(Value::I32(start)), .. }, ElementItems::Functions(ids)) =
            (&element.kind, &element.items)
        {
            slots.extend((*start..).zip(ids.iter().copied()).filter(|(_, id)| is_moved(*id)));
        }
    }
    slots
}

fn part(whole: &[u8], path: &str, kept: &BTreeMap<usize, FunctionId>) -> Fallible<Module> {
    let mut part = Module::from_buffer(whole)?;
    let slots = slots(&part, path);
    if slots.is_empty() {
        return Err(format!("no function of {path} is called through the table").into());
    }
    let table = part.tables.main_function_table()?.ok_or("the module has no function table")?;
    (part.exports, part.imports, part.data, part.elements, part.start) = Default::default();
    for function in part.funcs.iter_mut().filter(|function| kept.contains_key(&function.id().index())) {
        let import = part.imports.add("core", "", function.id());
        function.kind = FunctionKind::Import(ImportedFunction { import, ty: function.ty() });
    }
    for memory in part.memories.iter_mut() {
        memory.data_segments.clear();
        memory.import = Some(part.imports.add("core", "memory", memory.id()));
    }
    for id in part.globals.iter().map(|global| global.id()).collect::<Vec<_>>() {
        part.globals.get_mut(id).kind = GlobalKind::Import(part.imports.add("core", &format!("g{}", id.index()), id));
    }
    part.tables.iter_mut().for_each(|table| table.elem_segments.clear());
    part.tables.get_mut(table).import = Some(part.imports.add("core", "table", table));
    for (slot, function) in slots {
        let kind = ElementKind::Active { table, offset: ConstExpr::Value(Value::I32(slot)) };
        let element = part.elements.add(kind, ElementItems::Functions(vec![function]));
        part.tables.get_mut(table).elem_segments.insert(element);
    }
    // Only so that the sweep below starts from the table.
    part.exports.add("table", table);
    walrus::passes::gc::run(&mut part);
    Ok(part)
}
