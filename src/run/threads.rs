//! Performs the parts of a run on threads of this process.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;

use super::limits::Guard;
use super::part::{self, Part};
use super::watch::{ROUND, Watch};
use crate::engine::{Link, Order, Place, Setting, Stopwatch};
use crate::lock::Firm;
use crate::scenario::Scenario;

/// What a part's thread tells its watcher.
enum News {
    ClientsDone,
    Ended,
}

/// Tells that a thread has ended, however it did.
struct Farewell(Sender<News>);

impl Drop for Farewell {
    fn drop(&mut self) {
        let _ = self.0.send(News::Ended);
    }
}

/// The parts of a run that this process performs, each with its way to the others.
pub(crate) type Crew = Vec<(Place, Option<Link<Firm>>)>;

/// All the parts of a run that stays in this process.
pub(super) fn whole_crew(parts: usize, stopwatch: Option<&Stopwatch>) -> Crew {
    let places: Vec<_> = (0..parts)
        .map(|part| Place::new(part, parts, stopwatch.cloned()))
        .collect();
    let bells: Vec<_> = places.iter().map(|place| Arc::clone(&place.bell)).collect();
    let links = Link::mesh(&bells)
        .into_iter()
        .map(|link| (parts > 1).then_some(link));
    places.into_iter().zip(links).collect()
}

/// Performs each part on a thread of its own, and watches them from this one.
///
/// `direct` is called every round, with whether all their clients are done. Parts of a run that has
/// several go on until it orders them to finish, or until they stall. A client that waits for a part
/// outside the crew must have a timeout, or its wait counts as a stall.
pub(crate) fn perform(
    scenario: &Scenario,
    setting: &Arc<Setting>,
    crew: Crew,
    guard: &mut Guard,
    mut direct: impl FnMut(&mut Watch, bool),
) -> io::Result<Vec<Part>> {
    let places: Vec<_> = crew.iter().map(|(place, _)| place.clone()).collect();
    let mut watch = Watch::new(&places);
    let (news, inbox) = mpsc::channel();
    thread::scope(|scope| {
        let spawn = |(place, link): (Place, _)| {
            let (setting, farewell) = (Arc::clone(setting), Farewell(news.clone()));
            thread::Builder::new()
                .name(format!("parlor-{}", place.part))
                .spawn_scoped(scope, move || {
                    let done = || drop(farewell.0.send(News::ClientsDone));
                    part::perform(scenario, setting, place, link, done)
                })
        };
        let threads: io::Result<Vec<_>> = crew.into_iter().map(spawn).collect();
        let threads = threads.inspect_err(|_| watch.order(Order::Halt))?;
        let (mut done, mut ended) = (0, 0);
        loop {
            // A part that is done sleeps like one that has stalled. Only its news tells them apart,
            // so all of that must be in before their sleep is judged.
            let first = inbox.recv_timeout(ROUND);
            for news in first.into_iter().chain(inbox.try_iter()) {
                match news {
                    News::ClientsDone => done += 1,
                    News::Ended => ended += 1,
                }
            }
            if ended == places.len() {
                break;
            }
            // A part that ends before its time has failed, and others may be waiting for it.
            if guard.check().is_some() || (ended > 0 && !watch.is_finishing()) {
                watch.order(Order::Halt);
            }
            let clients_done = done == places.len();
            if !clients_done && watch.is_stalled() {
                watch.order(Order::Stall);
            }
            direct(&mut watch, clients_done);
        }
        threads.into_iter().map(join).collect()
    })
}

/// Waits for a thread, and passes its panic on.
pub(super) fn join<T>(thread: thread::ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::{Check, Ending};
    use crate::run::Limits;
    use crate::run::part::Tally;

    /// Runs six buyers to the end, and calls `each_round` on the watcher's thread.
    fn watched(crew: Crew, mut each_round: impl FnMut()) -> Tally {
        let scenario: Scenario = "clock = 'real'\n[[buyers]]\ncount = 6".parse().unwrap();
        let setting = part::setting(&scenario, 1, false, None);
        let mut guard = Guard::new(Limits::default());
        let direct = |watch: &mut Watch, clients_done| {
            each_round();
            if clients_done {
                watch.order(Order::Finish);
            }
        };
        part::settle(perform(&scenario, &setting, crew, &mut guard, direct).unwrap())
    }

    #[test]
    fn parts_that_finish_while_the_watcher_is_away_have_not_stalled() {
        let crew = whole_crew(6, Some(&Stopwatch::start()));
        let places: Vec<_> = crew.iter().map(|(place, _)| place.clone()).collect();
        let mut onlooker = Some(Watch::new(&places));
        let tally = watched(crew, || {
            // The first round lasts until every part has told its news and fallen asleep.
            if let Some(mut onlooker) = onlooker.take() {
                while !onlooker.is_stalled() {
                    thread::yield_now();
                }
            }
        });
        assert_eq!(tally.ending, Ending::Finished);
    }

    #[test]
    fn requests_that_reach_no_part_stall_the_run() {
        let stopwatch = Stopwatch::start();
        let mut crew = whole_crew(2, Some(&stopwatch));
        // The shard is on the first part. The second has three buyers, and a link to another crew.
        crew[1] = whole_crew(2, Some(&stopwatch)).remove(1);
        let Tally { ending, sheet, .. } = watched(crew, || ());
        assert_eq!(ending, Ending::Stalled);
        assert_eq!(sheet.failures(), [(Check::ALL_ANSWERED, 3)]);
    }
}
