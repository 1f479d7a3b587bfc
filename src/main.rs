//! The `parlor` program.

// Runs spawn and free tasks by the million, which the system allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    parlor::cli::main()
}
