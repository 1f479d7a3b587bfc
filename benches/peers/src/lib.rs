//! What all peers share, so that they differ only in how a request reaches the ledger.

pub mod delays;
pub mod ledger;
pub mod store;
pub mod tally;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Any failure ends a peer with its message.
pub type Fallible<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Refuses leftover arguments: a misspelled flag would silently measure other work.
pub fn refuse_rest(args: pico_args::Arguments) -> Fallible {
    match args.finish().first() {
        Some(unknown) => Err(format!("unknown argument {}", unknown.display()).into()),
        None => Ok(()),
    }
}
