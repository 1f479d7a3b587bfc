//! What a model has declared: its groups, its call sites and its crowds.
//!
//! When a file is read, they are added to its topology. On each thread of a run the model declares the
//! same again, and their code is given to the engine.

use std::pin::pin;
use std::rc::Rc;

use super::groups::Groups;
use super::model_keys::{Description, Installation};
use super::model_run::ModelRun;
use super::task::{Links, Task};
use super::values::Failure;
use super::waits::Listed;
use crate::engine::{
    CallPolicy, CrowdConfig, GroupKind, JobContext, Members, MergeEvidence, Stats, VisitorsSpec,
};
use crate::value::Delay;

/// A call site that any task of the model can use.
pub(super) struct SharedSite {
    pub policy: CallPolicy,
    /// The target's place among the model's groups.
    pub group: usize,
}

/// Makes the code of a crowd's members, once the engine is there.
pub(super) type MakeMembers = Box<dyn FnOnce(&Installation, Rc<Links>) -> Members>;

#[allow(
    clippy::large_enum_variant,
    reason = "there is only one for each crowd, so boxing would save nothing"
)]
pub(super) enum CrowdSpec {
    /// The spec's `actor` is a place among the model's groups.
    Visitors(VisitorsSpec),
    Players {
        game: usize,
        count: u64,
        config: CrowdConfig,
    },
}

pub(super) struct CrowdDeclaration {
    pub spec: CrowdSpec,
    /// The policy by which it calls every group, if it does.
    pub policy: Option<CallPolicy>,
    pub members: MakeMembers,
}

/// A check of some shards against what their clients were told.
pub(super) struct AuditDeclaration {
    pub name: String,
    pub merge: MergeEvidence,
    pub install: Box<dyn FnOnce(&mut Installation)>,
}

/// Writes a model's own checks and metrics.
type Writer = Box<dyn Fn(&mut Stats)>;

#[derive(Default)]
pub(super) struct Declarations {
    pub groups: Groups,
    /// For the groups and crowds that have no policy of their own. These are the model's first sites.
    /// Each caller with a policy then has one for every group.
    pub shared_sites: Vec<SharedSite>,
    pub crowds: Vec<CrowdDeclaration>,
    pub writers: Vec<Writer>,
    pub audits: Vec<AuditDeclaration>,
}

impl Declarations {
    pub fn describe(self, description: &mut Description) {
        let topology = &mut description.topology;
        let groups = self.groups.all();
        let first_group = topology.actors.len();
        for group in groups {
            topology.add_group(group.spec().clone());
            if group.spec().kind != GroupKind::Game && !group.is_distributed() {
                topology.keep_to_one_thread("a group is not distributed");
            }
        }
        for site in &self.shared_sites {
            topology.add_site(&site.policy, first_group + site.group, None);
        }
        let of_crowds = self.crowds.iter().map(|crowd| crowd.policy.as_ref());
        for policy in groups
            .iter()
            .map(|group| group.policy())
            .chain(of_crowds)
            .flatten()
        {
            for target in first_group..first_group + groups.len() {
                topology.add_site(policy, target, None);
            }
        }
        for crowd in self.crowds {
            match crowd.spec {
                CrowdSpec::Visitors(mut spec) => {
                    spec.actor = spec.actor.map(|group| first_group + group);
                    topology.visitors.push(spec);
                }
                CrowdSpec::Players {
                    game,
                    count,
                    config,
                } => {
                    topology.actors[first_group + game].players = Some((count, config));
                }
            }
        }
        self.writers
            .iter()
            .for_each(|write| write(&mut description.blank));
        (description.mergers).extend(
            self.audits
                .into_iter()
                .map(|audit| (audit.name, audit.merge)),
        );
    }

    pub fn install(self, installation: &mut Installation, run: &Rc<ModelRun>) {
        let groups = self.groups.all();
        let shared = Rc::new(Links {
            run: Rc::clone(run),
            first_site: installation.first_site,
            mails: groups
                .iter()
                .map(|group| group.mail(&installation.engine))
                .collect(),
            blames_last_call: false,
        });
        let mut next_site = installation.first_site + self.shared_sites.len();
        let mut links_of = |policy: Option<&CallPolicy>| {
            let mut links = Rc::clone(&shared);
            if policy.is_some() {
                Rc::make_mut(&mut links).first_site = next_site;
                next_site += groups.len();
            }
            links
        };
        for group in groups {
            group.install(installation, links_of(group.policy()));
        }
        for crowd in self.crowds {
            let name = match &crowd.spec {
                CrowdSpec::Visitors(spec) => &spec.origin.name,
                CrowdSpec::Players { game, .. } => &groups[*game].spec().origin.name,
            };
            let members = (crowd.members)(installation, links_of(crowd.policy.as_ref()));
            installation.engine.add_members(name, members);
        }
        for write in self.writers {
            installation.engine.add_writer(write);
        }
        for audit in self.audits {
            (audit.install)(installation);
        }
    }
}

/// Members that each are one job, which makes visit after visit. `visit` tells whether one went well.
pub(super) fn async_members(visit: impl AsyncFn(&Task) -> bool + 'static) -> MakeMembers {
    Box::new(|installation, links| {
        let jobs = Rc::clone(&installation.jobs);
        let visit = Rc::new(visit);
        let join = move |member| {
            let task = Task::new(JobContext::new(&jobs, member), &links);
            let visit = Rc::clone(&visit);
            jobs.add_member(member, async move {
                while task.job.begin_visit().await {
                    let went_well = visit(&task).await;
                    task.job.engine().core().end_visit(member, went_well);
                }
            })
        };
        Box::new(join)
    })
}

/// The members of a user's crowd. They `think` before each visit, and their mistakes become findings.
pub(super) fn clients(
    think: Delay,
    visit: impl AsyncFn(&Task) -> Result<(), Failure> + 'static,
) -> MakeMembers {
    async_members(async move |task| {
        let job = &task.job;
        let run = &task.links.run;
        job.sleep(job.draw(&think)).await;
        let _listed = Listed::new(&run.waits.visits, job.id(), job);
        // Calling `visit` is the model's own code too.
        let visit = pin!(async { visit(task).await });
        let outcome = run.events(job, true, visit).await;
        run.watchdog.visit_ended(job.now());
        outcome.is_ok()
    })
}
