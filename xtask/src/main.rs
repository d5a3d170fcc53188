//! `xtask <input.wasm> <out-dir>`: the part of the wasm-bindgen CLI that the build needs, at a fraction of its
//! compile time.

use std::error::Error;

use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [input, out_dir] = args.as_slice() else {
        return Err("usage: xtask <input.wasm> <out-dir>".into());
    };
    Bindgen::new()
        .input_path(input)
        .out_name("flyball")
        .bundler(true)?
        .typescript(true)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(out_dir)?;
    Ok(())
}
