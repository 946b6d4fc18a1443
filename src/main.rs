//! The `spirv-annotate` command: a thin shell over the library.

mod cli;

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    grow_the_heap_in_large_steps();
    cli::main()
}

/// By default glibc grows a thread's heap a page at a time, and each step stalls the other threads.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn grow_the_heap_in_large_steps() {
    // SAFETY: these only set numbers in the allocator, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 4 << 20);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
    }
}
