//! The actors of one group as the engine sees them: made, started, handed requests, crashed and made again.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::Actor;
use super::address::Group;
use super::context::{Context, Node};
use super::responder::Responder;
use super::storage::Storage;
use super::task::Links;
use super::values::{MailOf, Message};
use crate::engine::{
    Actors, Handling, JobContext, Jobs, RandomStream, RemarkKind, ReplicaKey, RequestId, note,
};
use crate::report::human::Counted;
use crate::value::{Delay, Nanos};

/// Makes an actor from its replica's number and what it had persisted.
pub(super) type Make<A> = Rc<dyn Fn(usize, Option<<A as Actor>::Durable>) -> A>;

pub(super) struct ActorHost<A: Actor> {
    /// By the replica's number: its context for all that belongs to no request.
    contexts: Vec<Context<A>>,
    first_replica: usize,
    make: Make<A>,
    mail: Rc<MailOf<A>>,
}

impl<A: Actor> ActorHost<A> {
    /// For the engine's next group. Only the replicas that this thread serves are ever started.
    pub fn new(
        group: Group<A>,
        make: Make<A>,
        sync: &Delay,
        jobs: &Rc<Jobs>,
        links: &Rc<Links>,
    ) -> Self {
        let engine = &jobs.engine;
        let first_replica = engine.setup.topology.actors[engine.groups()].first_replica;
        let context = |number| {
            let replica = ReplicaKey::new(first_replica + number);
            let node = Rc::new(Node {
                group,
                number,
                replica,
                actor: RefCell::new(None),
                is_up: Cell::new(false),
                offers_worker: Cell::new(false),
                storage: RefCell::new(Storage::new(sync.clone())),
            });
            Context::new(&node, links, JobContext::new(jobs, replica.task()))
        };
        Self {
            contexts: (0..group.replicas()).map(context).collect(),
            first_replica,
            make,
            mail: MailOf::<A>::of(engine),
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Rc<Node<A>>> {
        self.contexts.iter().map(|context| &context.node)
    }

    #[inline]
    fn context(&self, replica: ReplicaKey) -> &Context<A> {
        &self.contexts[replica.index() - self.first_replica]
    }

    /// A user's handler is an event, and its calls and work go on with its request's deadline and origin.
    fn handle_as_event(&self, handling: &Handling, responder: Responder<A::Reply>) {
        let base = self.context(handling.replica);
        let mut job = base.job.clone();
        job.parent = Some(base.job.engine().core().as_parent(handling.request));
        let context = Context::new(&base.node, &base.links, job);
        base.node.offers_worker.set(handling.has_worker);
        base.links.run.event(&context.job, false, || {
            let Message(request) = self.mail.request(handling.call);
            context.with(|actor| actor.handle(request, responder, &context));
        });
        base.node.offers_worker.set(false);
    }

    /// Asks an actor something that changes nothing, in the middle of one of the core's steps.
    #[inline]
    fn ask<T>(
        &self,
        replica: ReplicaKey,
        now: Nanos,
        question: impl FnOnce(&A) -> Option<T>,
    ) -> Option<T> {
        let context = self.context(replica);
        let actor = context.node.actor.try_borrow().ok()?;
        let actor = actor.as_ref()?;
        context
            .links
            .run
            .catch(&context.job, now, || question(actor))?
    }
}

impl<A: Actor> Actors for ActorHost<A> {
    fn start(&self, replica: ReplicaKey) {
        let context = self.context(replica);
        let node = &context.node;
        context.links.run.event(&context.job, false, || {
            let recovered = || node.storage.borrow().recovered().cloned();
            let actor = node
                .actor
                .take()
                .unwrap_or_else(|| (self.make)(node.number, recovered()));
            node.actor.replace(Some(actor));
            node.is_up.set(true);
            context.with(|actor| actor.start(context));
        });
        context.job.jobs.run_new();
    }

    fn handle(&self, handling: &Handling) {
        let context = self.context(handling.replica);
        let responder = Responder::new(handling.request, &self.mail.replies);
        if context.links.run.is_guarded {
            self.handle_as_event(handling, responder);
        } else if let Some(actor) = &mut *context.node.actor.borrow_mut() {
            // A game makes no calls, so it needs no context of its own for each request.
            actor.handle(self.mail.request(handling.call).0, responder, context);
        }
        context.job.jobs.run_new();
    }

    fn crash(&self, replica: ReplicaKey) {
        let context = self.context(replica);
        let node = &context.node;
        let now = context.job.now();
        context.links.run.catch(&context.job, now, || {
            // An actor that has not been started since its last crash has nothing more to lose.
            if node.is_up.replace(false) {
                node.actor.replace(
                    node.actor
                        .take()
                        .and_then(|actor| actor.survive_crash(context)),
                );
            }
        });
        let lost = node.storage.borrow_mut().crash(now);
        if lost > 0 {
            context.job.remark(
                RemarkKind::LostSync,
                &format_args!("the crash cuts {} short", Counted(lost as u64, "sync")),
            );
            note!(
                info,
                context.job,
                writes = lost,
                "loses what it was persisting"
            );
        }
        let run = &context.links.run;
        run.catch(&context.job, now, || run.look_at_change(&context.job, now));
    }

    fn wipe(&self, replica: ReplicaKey) {
        let context = self.context(replica);
        let node = &context.node;
        let run = &context.links.run;
        let now = context.job.now();
        note!(info, context.job, "loses all that it had persisted");
        run.catch(&context.job, now, || {
            drop(node.actor.take());
            node.storage.borrow_mut().wipe();
            run.look_at_change(&context.job, now);
        });
    }

    fn service_time(
        &self,
        handling: &Handling,
        now: Nanos,
        random: &mut RandomStream,
    ) -> Option<Nanos> {
        self.ask(handling.replica, now, |actor| {
            let draw = |Message(request): &Message<A::Request>| {
                Some(actor.service_time(request)?.0.draw(random))
            };
            self.mail.with_request(handling.call, draw)?
        })
    }

    fn remembers(&self, earlier: &Handling, id: RequestId, now: Nanos) -> bool {
        let remembers =
            |actor: &A| Some(actor.remembers(id, &self.mail.answer_to(earlier.request)?.0));
        self.ask(earlier.replica, now, remembers) == Some(true)
    }
}
