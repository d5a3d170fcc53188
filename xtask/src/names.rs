//! A letter in place of each name that the module and its glue share, since every page downloads both.

use crate::Fallible;
use walrus::{ExportItem, Module};

/// Renames the imports and the exported functions, and gives a line `old new` for each. Letters go by alphabetical order,
/// so builds with the same names agree.
pub fn shorten(module: &mut Module) -> Fallible<String> {
    let exports = module.exports.iter_mut().filter(|export| matches!(export.item, ExportItem::Function(_)));
    let imports = module.imports.iter_mut().map(|import| {
        import.module = "host".into();
        &mut import.name
    });
    let mut names: Vec<&mut String> = exports.map(|export| &mut export.name).chain(imports).collect();
    names.sort();
    let (mut letters, mut lines) = (('a'..='z').chain('A'..='Z'), String::new());
    for name in names {
        let letter = letters.next().ok_or("there are more names than letters")?;
        lines += &format!("{} {letter}\n", std::mem::replace(name, letter.into()));
    }
    Ok(lines)
}
