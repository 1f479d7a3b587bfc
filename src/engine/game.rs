//! What the rest of the program needs to know about a game.

use std::rc::Rc;

use super::{Measurement, Plan, Role, Sheet, Stage};
use crate::value::{KeyPath, Problem};

/// Writes a game's tallies to the sheet once its tasks are gone.
pub(crate) type Closer = Box<dyn FnOnce(&mut Sheet)>;

/// One table of the scenario file that stands for an actor and its players, such as a Bingo hall.
/// It stays whole on one part. Its actor is its role's host, and its players are the members.
pub(crate) trait Game: Send + Sync {
    /// The name of the crowd, if the file gives one.
    fn given_name(&self) -> Option<&str>;

    fn role(&self) -> Role;

    /// Refuses settings that cannot work. `at` is the game's table in the file.
    fn check(&self, at: &KeyPath, plan: &Plan) -> Result<(), Problem>;

    /// Writes an empty tally, which tells what metrics the game has.
    fn declare(&self, measurement: &Measurement, sheet: &mut Sheet);

    /// Spawns the actor and the players.
    fn open(&self, stage: &Rc<Stage>) -> Closer;
}
