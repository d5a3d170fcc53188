//! `xtask <input.wasm> <out-dir>`: the steps of the build between rustc and wasm-opt. It writes the JS glue, the
//! whole module, and the same module as a core with parts.

mod contents;
mod names;
mod order;
mod panics;
mod parts;
mod references;

use std::error::Error;
use std::path::Path;

use references::References;
use wasm_bindgen_cli_support::Bindgen;

type Fallible<T> = Result<T, Box<dyn Error>>;

/// The linker's notes describe the input, and would be wrong about any output.
const LINKER_SECTIONS: [&str; 3] = ["linking", "reloc.CODE", "reloc.DATA"];

fn main() -> Fallible<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [input, out_dir] = args.as_slice() else {
        return Err("usage: xtask <input.wasm> <out-dir>".into());
    };
    // Binding moves neither data nor table slots, so what this says of them holds afterwards.
    let linked = std::fs::read(input)?;
    let mut references = References::read(&linked)?;
    let all = references.uses(0..references.nodes.len(), |_| false);
    panics::forget_references(&mut references, &linked);
    let used = references.uses(references.exported.clone(), |_| false);

    let mut bindgen = Bindgen::new();
    bindgen.input_path(input).out_name("flyball").bundler(true)?.typescript(true).remove_producers_section(true);
    let mut output = bindgen.generate_output()?;
    panics::make_traps(output.wasm_mut());
    contents::remove(output.wasm_mut(), &all.without(&used));
    for name in LINKER_SECTIONS {
        output.wasm_mut().customs.remove_raw(name);
    }
    drop_unused_support(output.wasm_mut())?;
    let names = names::shorten(output.wasm_mut())?;
    output.emit(out_dir)?;

    let folder = Path::new(out_dir);
    std::fs::write(folder.join("names.txt"), names)?;
    for (name, wasm) in parts::split(&std::fs::read(folder.join("flyball_bg.wasm"))?, &references, &used)? {
        std::fs::write(folder.join(format!("{name}.wasm")), wasm)?;
    }
    Ok(())
}

/// wasm-bindgen's table of JS values, which never cross here, and the flags of an unwinding build.
fn drop_unused_support(module: &mut walrus::Module) -> Fallible<()> {
    for name in ["__wbindgen_externrefs", "__wbindgen_start", "__abort_handler", "__instance_terminated"] {
        let export = module.exports.iter().find(|export| export.name == name).ok_or(format!("no export {name}"))?;
        module.exports.delete(export.id());
    }
    let import = module.imports.iter().find(|import| import.name == "__wbindgen_init_externref_table");
    let import = import.ok_or("no import fills the table of JS values")?.id();
    walrus::passes::gc::run(module);
    if module.imports.iter().any(|other| other.id() == import) {
        Err("the table of JS values is in use".into())
    } else {
        Ok(())
    }
}
