//! What the rest of the program needs to know about a game.

use std::rc::Rc;

use super::{Group, Measurement, RunConfig, Stats, ThreadState};
use crate::value::{KeyPath, Problem};

/// Writes a game's stats to the stats once its tasks are gone.
pub(crate) type Closer = Box<dyn FnOnce(&mut Stats)>;

/// One table of the scenario file that stands for an actor and its players, such as a Bingo hall.
/// It stays whole on one thread. Its actor is its group's host, and its players are the members.
pub(crate) trait Game: Send + Sync {
    /// The name of the crowd, if the file gives one.
    fn given_name(&self) -> Option<&str>;

    fn group(&self) -> Group;

    /// Refuses settings that cannot work. `at` is the game's table in the file.
    fn check(&self, at: &KeyPath, run: &RunConfig) -> Result<(), Problem>;

    /// Writes an empty tally, which tells what metrics the game has.
    fn declare(&self, measurement: &Measurement, stats: &mut Stats);

    /// Spawns the actor and the players.
    fn open(&self, thread: &Rc<ThreadState>) -> Closer;
}
