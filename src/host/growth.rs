//! How a heap gets more memory. V8 counts the whole of a memory as new each time that it grows, so past 64 MB every
//! step costs a full collection. It therefore grows by an eighth, and the heaps share what is spare. Each takes only
//! what it needs, since talc would rather cut up a large free block than look for a gap that fits.

use std::alloc::Layout;
use std::arch::wasm32::{memory_grow, memory_size};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use talc::base::{CHUNK_UNIT, Talc, binning::Binning};
use talc::source::Source;

const WASM_PAGE_BYTES: usize = 64 << 10;

/// How many of the memory's last pages no heap has.
static SPARE_PAGES: AtomicUsize = AtomicUsize::new(0);

/// Gives the first of them.
fn take_pages(count: usize) -> Option<usize> {
    let (size, spare) = (memory_size::<0>(), SPARE_PAGES.load(Relaxed));
    let lacking = count.saturating_sub(spare);
    let grow = |pages: usize| (memory_grow::<0>(pages) != usize::MAX).then_some(pages);
    let added = if lacking == 0 { 0 } else { grow(lacking.max(size / 8)).or_else(|| grow(lacking))? };
    SPARE_PAGES.store(spare + added - count, Relaxed);
    Some(size - spare)
}

#[derive(Debug)]
pub struct Growth {
    /// Of the memory that this heap got last.
    end: Option<NonNull<u8>>,
}

impl Growth {
    pub const START: Self = Self { end: None };
}

// SAFETY: it allocates nothing, and hands talc only memory that nothing else has.
unsafe impl Source for Growth {
    fn acquire<B: Binning>(talc: &mut Talc<Self, B>, layout: Layout) -> Result<(), ()> {
        // If talc's own bookkeeping leaves too little, it asks again.
        let pages = (layout.size() + layout.align() + 2 * CHUNK_UNIT).div_ceil(WASM_PAGE_BYTES);
        let start = take_pages(pages).ok_or(())? * WASM_PAGE_BYTES;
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
