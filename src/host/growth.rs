//! How a heap gets more memory. V8 counts the whole of a memory as new each time that it grows, so past 64 MB every
//! step costs a full collection. talc's own source takes the smallest steps, and these are an eighth of the heap.

use std::alloc::Layout;
use std::arch::wasm32::memory_grow;
use std::ptr::NonNull;
use talc::base::{CHUNK_UNIT, Talc, binning::Binning};
use talc::source::Source;

const WASM_PAGE_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub struct Growth {
    /// Of the memory that this heap got last.
    end: Option<NonNull<u8>>,
    pages: usize,
}

impl Growth {
    pub const START: Self = Self { end: None, pages: 0 };
}

// SAFETY: it allocates nothing, and hands talc only memory that has just been added.
unsafe impl Source for Growth {
    fn acquire<B: Binning>(talc: &mut Talc<Self, B>, layout: Layout) -> Result<(), ()> {
        // If talc's own bookkeeping leaves too little, it asks again.
        let needed = (layout.size() + layout.align() + 2 * CHUNK_UNIT).div_ceil(WASM_PAGE_BYTES);
        let grow = |pages: usize| Some((memory_grow::<0>(pages), pages)).filter(|(first, _)| *first != usize::MAX);
        let (first, pages) = grow(needed.max(talc.source.pages / 8)).or_else(|| grow(needed)).ok_or(())?;
        talc.source.pages += pages;
        let start = first * WASM_PAGE_BYTES;
        // The last byte of all has no address after it.
        let bytes = (pages * WASM_PAGE_BYTES).min(usize::MAX - start);
        let start = start as *mut u8;
        talc.source.end = match talc.source.end.filter(|end| end.as_ptr() == start) {
            Some(end) => Some(unsafe { talc.extend(end, start.wrapping_add(bytes)) }),
            None => unsafe { talc.claim(start, bytes) },
        };
        Ok(())
    }
}
