//! A task's calls and messages to actors.

use std::future::poll_fn;

use super::Actor;
use super::address::{Address, Group};
use super::task::Task;
use super::values::{Failure, MailOf, Message};
use super::waits::{Listed, PendingWait};
use crate::engine::{Core, NewCall, ReplicaChoice, SiteKey};
use crate::value::NEVER;

impl Task {
    /// Sends a request, and waits for the reply.
    ///
    /// `to` is a [`Group`] or the [`Address`] of one replica. The scenario sets the call's timeout,
    /// retries and other policies, in the caller's table. A call to an address retries the same replica.
    /// A call to a group retries a replica that it has not tried.
    ///
    /// # Errors
    ///
    /// A [`Failure`] if no attempt succeeds. The actor may still have handled the request:
    ///
    /// ```
    /// # use parlor::sim::{self, *};
    /// # struct Echo;
    /// # impl Actor for Echo {
    /// #     type Request = u64;
    /// #     type Reply = u64;
    /// #     type Durable = ();
    /// #     fn handle(&mut self, number: u64, responder: Responder<u64>, _: &Context<Self>) {
    /// #         responder.reply(number);
    /// #     }
    /// # }
    /// # #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
    /// # struct Example {}
    /// # impl Model for Example {
    /// # const NAME: &str = "example";
    /// # fn build(&self, builder: &mut Builder) {
    /// # let echo = builder.group("echo", 1);
    /// # builder.actors(echo, |_, _| Echo);
    /// builder.clients("users", async move |task| {
    ///     assert_eq!(task.call(echo, 7).await, Err(Failure::TimedOut));
    ///     Ok(())
    /// });
    /// # }}
    ///
    /// let report = sim::run::<Example>(
    ///     r#"
    ///     actors = [{ name = "echo", service = "50ms" }]
    ///     clients = [{ name = "users", timeout = "10ms", retries = 2 }]
    ///     "#,
    /// )?;
    /// assert!(report.passed());
    /// // The client gave up on all three attempts, but the actor served them.
    /// assert_eq!(report.metric("actors.echo.requests"), Some(3.0));
    /// # Ok::<(), parlor::RunError>(())
    /// ```
    pub async fn call<A: Actor>(
        &self,
        to: impl Into<Address<A>>,
        request: A::Request,
    ) -> Result<A::Reply, Failure> {
        let mut to = to.into();
        let _listed = self
            .links
            .run
            .is_guarded
            .then(|| self.list_call(&mut to, A::is_long_poll(&request)));
        let mut wait = self.job.wait();
        let mut request = Some(request);
        let outcome = poll_fn(|context| {
            wait.poll_call(context.waker(), |wakeup| {
                let request = request.take().expect("a call is made once");
                self.hand_over(to, request, |core, call| core.call(call, wakeup))
            })
        });
        let answered = outcome.await.map_err(Failure::of)?;
        Ok(self.mail(to.group).take_answer(answered).0)
    }

    /// Sends a message without waiting for a reply. It is never retried, so it may be lost.
    pub fn send<A: Actor>(&self, to: impl Into<Address<A>>, request: A::Request) {
        self.hand_over(to.into(), request, |core, message| core.post(message));
    }

    /// Chooses `count` replicas to call, by the `route` that the scenario gives the caller. A replica
    /// is chosen more than once only if the group has fewer than `count`.
    pub fn choose<A: Actor>(
        &self,
        group: Group<A>,
        count: usize,
    ) -> impl ExactSizeIterator<Item = Address<A>> + use<A> {
        let chosen = self
            .job
            .engine()
            .core()
            .choose_many(self.job.task, self.site(group), count);
        chosen
            .into_iter()
            .map(move |number| group.replica(number.into()))
    }

    /// Puts a request's content where its actor will find it, and has `send` give the rest to the core.
    #[inline]
    fn hand_over<A: Actor, T>(
        &self,
        to: Address<A>,
        request: A::Request,
        send: impl FnOnce(&mut Core, NewCall) -> T,
    ) -> T {
        let mail = self.mail(to.group);
        let kind = kind_of::<A>(&request);
        let request = Message(request);
        let call = NewCall {
            task: self.job.task,
            parent: self.job.parent.as_ref(),
            site: self.site(to.group),
            replica: to.replica,
            kind,
            hash: mail.hash(&request),
        };
        let mut core = self.job.engine().core();
        let earlier_content = mail.keep_request(core.next_call_key(), request);
        let sent = send(&mut core, call);
        // Dropping a user's message may use the core.
        drop(core);
        drop(earlier_content);
        sent
    }

    /// Notes whom the task waits for, in case the run stalls. That settles the call's first replica.
    fn list_call<A: Actor>(
        &self,
        to: &mut Address<A>,
        is_long_poll: bool,
    ) -> Listed<'_, PendingWait> {
        let mut core = self.job.engine().core();
        let site = self.site(to.group);
        let first = core.first_replica(self.job.task, site, to.replica);
        if to.replica == ReplicaChoice::Routed {
            to.replica = ReplicaChoice::First(first);
        }
        let wait = PendingWait {
            from: self.job.id(),
            origin: self.job.origin_id(),
            to: core.target_id(site, first),
        };
        let has_deadline = self
            .job
            .parent
            .is_some_and(|parent| parent.deadline != NEVER);
        let gives_up =
            !core.never_gives_up(site) || has_deadline || self.links.run.timeouts.get() > 0;
        // A crowd without a timeout is refused when its scenario is read.
        if !gives_up && !is_long_poll && self.job.is_replica() {
            self.links.run.refuse_if_lossy(wait.from, wait.to);
        }
        Listed::new(&self.links.run.waits.calls, wait, &self.job)
    }

    #[inline]
    fn site<A>(&self, to: Group<A>) -> SiteKey {
        SiteKey::new(self.links.first_site + to.site)
    }

    #[inline]
    fn mail<A: Actor>(&self, to: Group<A>) -> &MailOf<A> {
        self.links.mails[to.index]
            .downcast_ref()
            .expect("a group belongs to its own run")
    }
}

/// Which metrics count a request. A long poll has none.
#[inline]
fn kind_of<A: Actor>(request: &A::Request) -> Option<u16> {
    let kind = (!A::is_long_poll(request)).then(|| A::kind(request))?;
    assert!(
        kind < A::KINDS.len().max(1),
        "`Actor::kind` is past the end of `KINDS`"
    );
    Some(kind as u16)
}
