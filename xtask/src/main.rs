//! `xtask <input.wasm> <out-dir>`: the steps of the build between rustc and wasm-opt. It writes the JS glue, the
//! whole module, and the same module as a core with parts.

mod panics;
mod parts;

use std::error::Error;
use std::path::Path;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [input, out_dir] = args.as_slice() else {
        return Err("usage: xtask <input.wasm> <out-dir>".into());
    };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(input).out_name("flyball").bundler(true)?.typescript(true).remove_producers_section(true);
    let mut output = bindgen.generate_output()?;
    panics::make_traps(output.wasm_mut());
    output.emit(out_dir)?;

    let folder = Path::new(out_dir);
    for (name, wasm) in parts::split(&std::fs::read(folder.join("flyball_bg.wasm"))?)? {
        std::fs::write(folder.join(format!("{name}.wasm")), wasm)?;
    }
    Ok(())
}
