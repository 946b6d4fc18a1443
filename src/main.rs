//! The `spirv-annotate` command: a thin shell over the library.

mod cli;

/// On a large module page faults cost more than the work, and this allocator asks for huge pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
