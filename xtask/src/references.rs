//! Which function or piece of data refers to which, read from the relocations that the linker kept. In the code alone,
//! an address or a table slot looks like any other number.

use crate::Fallible;
use std::collections::BTreeSet;
use std::ops::Range;
use wasmparser::{
    BinaryReader, DataKind, ExternalKind, KnownCustom, Linking, Parser, Payload, RelocationType, SymbolInfo, TypeRef,
};

/// A function or a piece of data.
#[derive(Default)]
pub struct Node {
    /// A function has several if LLVM folded identical ones into it.
    pub names: Vec<String>,
    /// Where its bytes are in the input.
    pub place: Range<usize>,
    /// Where data is in memory.
    pub addresses: Range<usize>,
    /// Where in the input it refers to another, and to which.
    pub targets: Vec<(usize, usize)>,
    /// The table slots that it names.
    pub slots: Vec<usize>,
}

/// Functions come first, so a function's index is its node's.
#[derive(Default)]
pub struct References {
    pub nodes: Vec<Node>,
    pub exported: Vec<usize>,
}

/// The bytes of memory and the table slots that some nodes use.
#[derive(Default)]
pub struct Uses {
    pub addresses: BTreeSet<usize>,
    pub slots: BTreeSet<usize>,
}

impl Uses {
    pub fn without(&self, other: &Uses) -> Uses {
        Uses { addresses: &self.addresses - &other.addresses, slots: &self.slots - &other.slots }
    }
}

impl References {
    pub fn read(wasm: &[u8]) -> Fallible<Self> {
        let mut this = Self::default();
        let (mut section_starts, mut segments, mut symbols) = (Vec::new(), Vec::new(), Vec::new());
        for payload in Parser::new(0).parse_all(wasm) {
            let payload = payload?;
            section_starts.extend(payload.as_section().map(|(_, range)| range.start));
            match payload {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        this.nodes.extend(matches!(import?.ty, TypeRef::Func(_)).then(Node::default));
                    }
                }
                Payload::ExportSection(exports) => {
                    for export in exports {
                        let export = export?;
                        this.exported.extend((export.kind == ExternalKind::Func).then_some(export.index as usize));
                    }
                }
                Payload::CodeSectionEntry(body) => this.nodes.push(Node { place: body.range(), ..Node::default() }),
                Payload::DataSection(section) => {
                    for data in section {
                        let data = data?;
                        let DataKind::Active { offset_expr, .. } = data.kind else { return Err("passive data".into()) };
                        let mut offset = offset_expr.get_binary_reader();
                        offset.read_u8()?;
                        segments.push((data.range.end - data.data.len(), offset.read_var_i32()? as usize));
                    }
                }
                Payload::CustomSection(section) => match section.as_known() {
                    KnownCustom::Linking(linking) => {
                        for subsection in linking.subsections() {
                            let Linking::SymbolTable(table) = subsection? else { continue };
                            for symbol in table {
                                symbols.push(this.node_of(symbol?, &segments));
                            }
                        }
                    }
                    KnownCustom::Reloc(relocations) if ["reloc.CODE", "reloc.DATA"].contains(&section.name()) => {
                        for entry in relocations.entries() {
                            let entry = entry?;
                            let at = section_starts[relocations.section_index() as usize] + entry.offset as usize;
                            if entry.ty != RelocationType::TypeIndexLeb {
                                this.refer(at, symbols[entry.index as usize], slot_at(wasm, at, entry.ty)?);
                            }
                        }
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        if symbols.is_empty() {
            return Err("the input has no relocations. Link it with the flags in .cargo/config.toml".into());
        }
        Ok(this)
    }

    /// `segments` has the place in the input and the address of each one. Zeroed data has none.
    fn node_of(&mut self, symbol: SymbolInfo, segments: &[(usize, usize)]) -> Option<usize> {
        match symbol {
            SymbolInfo::Func { index, name, .. } => {
                self.nodes[index as usize]
                    .names
                    .extend(name.map(|name| format!("{:#}", rustc_demangle::demangle(name))));
                Some(index as usize)
            }
            SymbolInfo::Data { symbol: Some(data), .. } => {
                let (place, address) = segments.get(data.index as usize)?;
                let from = |start: usize| start + data.offset as usize..start + (data.offset + data.size) as usize;
                self.nodes.push(Node { place: from(*place), addresses: from(*address), ..Node::default() });
                Some(self.nodes.len() - 1)
            }
            _ => None,
        }
    }

    fn refer(&mut self, at: usize, target: Option<usize>, slot: Option<usize>) {
        for node in self.nodes.iter_mut().filter(|node| node.place.contains(&at)) {
            node.targets.extend(target.map(|target| (at, target)));
            node.slots.extend(slot);
        }
    }

    /// What `roots` use, and all that they lead to without passing through a node that `is_barred`.
    pub fn uses(&self, roots: impl IntoIterator<Item = usize>, is_barred: impl Fn(usize) -> bool) -> Uses {
        let mut waiting: Vec<usize> = roots.into_iter().collect();
        let (mut seen, mut uses) = (BTreeSet::from_iter(waiting.clone()), Uses::default());
        while let Some(node) = waiting.pop().map(|index| &self.nodes[index]) {
            uses.addresses.extend(node.addresses.clone());
            uses.slots.extend(&node.slots);
            let targets = node.targets.iter().map(|(_, target)| *target);
            waiting.extend(targets.filter(|target| seen.insert(*target) && !is_barred(*target)));
        }
        uses
    }
}

fn slot_at(wasm: &[u8], at: usize, kind: RelocationType) -> Fallible<Option<usize>> {
    let mut reader = BinaryReader::new(&wasm[at..], at);
    Ok(match kind {
        RelocationType::TableIndexSleb => Some(reader.read_var_i32()? as usize),
        RelocationType::TableIndexI32 => Some(reader.read_u32()? as usize),
        _ => None,
    })
}
