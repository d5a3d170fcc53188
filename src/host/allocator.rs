//! A run makes and frees hundreds of small strings and lists, and splitting and merging their blocks took a quarter of
//! its time. So small blocks are kept by size and used again, and only large ones go to talc each time.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::{copy_nonoverlapping, null_mut};
use talc::wasm::{WasmDynamicTalc, new_wasm_dynamic_allocator};

/// Small blocks come in multiples of this size, which is also their alignment.
const STEP: usize = 16;
const SIZES: usize = 33;
const SLAB_BYTES: usize = 32 << 10;

struct Recycler {
    /// For each size, the block that was freed last. Each free block starts with the one before it.
    freed: [Cell<*mut u8>; SIZES],
    /// The start of what is left of the newest slab, and its length.
    unused: Cell<(*mut u8, usize)>,
}

// SAFETY: the wasm has one thread.
unsafe impl Sync for Recycler {}

static LARGE: WasmDynamicTalc = new_wasm_dynamic_allocator();

#[global_allocator]
static RECYCLER: Recycler =
    Recycler { freed: [const { Cell::new(null_mut()) }; SIZES], unused: Cell::new((null_mut(), 0)) };

impl Recycler {
    #[inline(always)]
    fn freed(&self, layout: Layout) -> Option<&Cell<*mut u8>> {
        let steps = layout.size().div_ceil(STEP);
        if steps < SIZES && layout.align() <= STEP { Some(&self.freed[steps]) } else { None }
    }

    #[inline(never)]
    fn carve(&self, bytes: usize) -> *mut u8 {
        let (bytes, (mut start, mut left)) = (bytes.next_multiple_of(STEP), self.unused.get());
        if left < bytes {
            // SAFETY: the size is not zero, and the alignment is a power of two.
            (start, left) = (unsafe { LARGE.alloc(Layout::from_size_align_unchecked(SLAB_BYTES, STEP)) }, SLAB_BYTES);
        }
        if !start.is_null() {
            self.unused.set((start.wrapping_add(bytes), left - bytes));
        }
        start
    }
}

// SAFETY: a small block is aligned to `STEP`, holds its whole size class, and is either in use or in that class's list.
unsafe impl GlobalAlloc for Recycler {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(freed) = self.freed(layout) else { return unsafe { LARGE.alloc(layout) } };
        let block = freed.get();
        if block.is_null() {
            return self.carve(layout.size());
        }
        freed.set(unsafe { block.cast::<*mut u8>().read() });
        block
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.freed(layout) {
            Some(freed) => unsafe { block.cast::<*mut u8>().write(freed.replace(block)) },
            None => unsafe { LARGE.dealloc(block, layout) },
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let resized = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        match (self.freed(layout), self.freed(resized)) {
            (None, None) => unsafe { LARGE.realloc(block, layout, size) },
            (Some(old), Some(new)) if std::ptr::eq(old, new) => block,
            _ => unsafe {
                let moved = self.alloc(resized);
                if !moved.is_null() {
                    copy_nonoverlapping(block, moved, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}
