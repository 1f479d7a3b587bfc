//! Performs the parts of a run on threads of this process.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;

use super::part::{self, Part};
use super::watch::{Guard, ROUND, Watch};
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
/// several go on until it orders them to finish.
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
            match inbox.recv_timeout(ROUND) {
                Ok(News::ClientsDone) => done += 1,
                Ok(News::Ended) => ended += 1,
                Err(_) => {}
            }
            if ended == places.len() {
                break;
            }
            // A part that ends before its time has failed, and others may be waiting for it.
            if guard.check().is_some() || (ended > 0 && !watch.is_finishing()) {
                watch.order(Order::Halt);
            }
            direct(&mut watch, done == places.len());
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
