//! A run makes and frees hundreds of small strings and lists, and splitting and merging their blocks took a quarter of
//! its time. So small blocks come from pages of one size each, and only large ones go to talc each time.

use super::growth::Growth;
use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ptr::{copy_nonoverlapping, null_mut};
use talc::{cell::TalcSyncCell, wasm::WasmBinning};

/// Small blocks come in multiples of this size, which is also their alignment.
const STEP: usize = 16;
const SIZES: usize = 33;
/// Also a page's alignment, by which a block finds its page.
const PAGE_BYTES: usize = 4 << 10;
const SLAB_BYTES: usize = 64 << 10;

/// The start of a page. An empty one hands its blocks out in order again: with one list of freed blocks for all pages,
/// runs that go on at once soon have theirs strewn over the whole heap.
#[repr(align(16))]
struct Page {
    /// The block that was freed last. Each free block starts with the one before it.
    freed: *mut u8,
    /// Where the blocks begin that have not been used since the page was empty.
    untouched: u16,
    /// How many blocks are free, and how many there are.
    room: u16,
    blocks: u16,
    /// The next page of this size that has room.
    next: *mut Page,
}

struct Recycler {
    /// For each size, the first page that has room.
    open: [Cell<*mut Page>; SIZES],
    /// The start of what is left of the newest slab, and its length.
    unused: Cell<(*mut u8, usize)>,
}

// SAFETY: the wasm has one thread.
unsafe impl Sync for Recycler {}

/// A run keeps a few blocks up to this size. In one heap with larger ones, each would spoil the gap that a passing request
/// has just left, and the next request would need new memory.
const MEDIUM_BYTES: usize = 8 << 10;

type Heap = TalcSyncCell<Growth, WasmBinning>;

static MEDIUM: Heap = Heap::new_wasm(Growth::START);
static LARGE: Heap = Heap::new_wasm(Growth::START);

fn heap(layout: Layout) -> &'static Heap {
    if layout.size() <= MEDIUM_BYTES { &MEDIUM } else { &LARGE }
}

#[global_allocator]
static RECYCLER: Recycler =
    Recycler { open: [const { Cell::new(null_mut()) }; SIZES], unused: Cell::new((null_mut(), 0)) };

const FIRST_BLOCK: u16 = size_of::<Page>() as u16;

impl Recycler {
    #[inline(always)]
    fn open(&self, layout: Layout) -> Option<&Cell<*mut Page>> {
        let steps = layout.size().div_ceil(STEP);
        if steps < SIZES && layout.align() <= STEP { Some(&self.open[steps]) } else { None }
    }

    #[inline(never)]
    fn new_page(&self, block_bytes: usize) -> *mut Page {
        let (mut start, mut left) = self.unused.get();
        if left == 0 {
            // SAFETY: the size is not zero, and the alignment is a power of two.
            (start, left) =
                (unsafe { MEDIUM.alloc(Layout::from_size_align_unchecked(SLAB_BYTES, PAGE_BYTES)) }, SLAB_BYTES);
        }
        if !start.is_null() {
            self.unused.set((start.wrapping_add(PAGE_BYTES), left - PAGE_BYTES));
            let blocks = ((PAGE_BYTES - size_of::<Page>()) / block_bytes) as u16;
            let page = Page { freed: null_mut(), untouched: FIRST_BLOCK, room: blocks, blocks, next: null_mut() };
            // SAFETY: this part of the slab is aligned, and no one else's.
            unsafe { start.cast::<Page>().write(page) };
        }
        start.cast()
    }
}

// SAFETY: a small block is aligned to `STEP` and holds its whole size class. It is in use, in its page's list, or
// untouched. A page is in the list for its size exactly while it has room.
unsafe impl GlobalAlloc for Recycler {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(open) = self.open(layout) else { return unsafe { heap(layout).alloc(layout) } };
        let bytes = layout.size().next_multiple_of(STEP);
        if open.get().is_null() {
            open.set(self.new_page(bytes));
        }
        let start = open.get();
        let Some(page) = (unsafe { start.as_mut() }) else { return null_mut() };
        page.room -= 1;
        if page.room == 0 {
            open.set(page.next);
        }
        let block = page.freed;
        if block.is_null() {
            let at = page.untouched;
            page.untouched += bytes as u16;
            return start.cast::<u8>().wrapping_add(at.into());
        }
        page.freed = unsafe { block.cast::<*mut u8>().read() };
        block
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Some(open) = self.open(layout) else { return unsafe { heap(layout).dealloc(block, layout) } };
        let start = block.map_addr(|address| address & !(PAGE_BYTES - 1)).cast::<Page>();
        let page = unsafe { &mut *start };
        if page.room == 0 {
            page.next = open.replace(start);
        }
        page.room += 1;
        if page.room == page.blocks {
            (page.freed, page.untouched) = (null_mut(), FIRST_BLOCK);
        } else {
            unsafe { block.cast::<*mut u8>().write(std::mem::replace(&mut page.freed, block)) };
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let resized = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        match (self.open(layout), self.open(resized)) {
            (None, None) if std::ptr::eq(heap(layout), heap(resized)) => unsafe {
                heap(layout).realloc(block, layout, size)
            },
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
