//! The memory that a compiler says it holds, beside what the allocator has handed out. The count is for the whole
//! program, so this test has one of its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use air2spv::{Compiler, Library, Options};

static LIVE: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE.fetch_add(layout.size(), Relaxed);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A kernel with about four times `steps` instructions.
fn kernel(steps: u32, seed: u32) -> String {
    let step = |n| {
        format!(
            "%p{n} = getelementptr i32, ptr addrspace(1) %out, i32 %v{n}\n%x{n} = load i32, ptr addrspace(1) %p{n}\n\
             %v{} = add i32 %x{n}, {}\nstore i32 %v{n}, ptr addrspace(1) %p{n}\n",
            n + 1,
            n + seed
        )
    };
    let body = format!("%v0 = load i32, ptr addrspace(1) %out\n{}ret void", (0..steps).map(step).collect::<String>());
    test_support::kernel_text(&["ptr addrspace(1) %out"], &body, "")
}

#[test]
fn the_bound_holds_for_real_memory() {
    const BOUND: usize = 4 << 20;
    for (steps, functions, variants) in [(1, 100, 1), (300, 12, 1), (1, 4, 60)] {
        let (before, compiler) = (LIVE.load(Relaxed), Compiler::with_memory(BOUND));
        for text in (0..functions).map(|seed| kernel(steps, seed)) {
            let library = Library::parse(text.as_bytes()).unwrap();
            for variant in 0..variants {
                compiler.compile(&library.entries()[0], &Options::new().constant(0, variant)).unwrap();
            }
        }
        let (held, said) = (LIVE.load(Relaxed) - before, compiler.statistics());
        assert!(said.modules < functions as usize, "nothing was dropped");
        assert!(held <= BOUND && held > said.bytes / 3, "{held} bytes for {said:?}");
    }
}
