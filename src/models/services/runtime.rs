//! All services and their clients on one thread, as the engine sees them.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use slab::Slab;

use super::code::{Code, HandlerCode};
use super::frame::{Frame, Purpose, Waiting};
use super::interpreter::Interpreter;
use super::labels::Labels;
use super::plan::Plan;
use crate::engine::{
    Actors, Engine, Failure, Handling, Process, ProcessKey, RandomStream, ReplicaKey, RequestId,
    TaskKey, Wakeup,
};
use crate::value::Nanos;

pub(super) struct Services {
    engine: Rc<Engine>,
    code: Arc<Code>,
    labels: Labels,
    process: ProcessKey,
    first_site: usize,
    frames: RefCell<Slab<Frame>>,
    /// By replica: the stream that its errors are drawn from, once it has drawn any. It is apart from the
    /// replica's other draws, and goes on through crashes.
    errors: RefCell<Vec<Option<RandomStream>>>,
}

impl Services {
    /// Gives the engine the actors of every service, and the members of every crowd.
    pub fn install(engine: &Rc<Engine>, plan: &Arc<Plan>, code: &Arc<Code>, first_site: usize) {
        let services = engine.add_process(|process| Self {
            engine: Rc::clone(engine),
            code: Arc::clone(code),
            labels: Labels::new(plan, engine),
            process,
            first_site,
            frames: RefCell::default(),
            errors: RefCell::default(),
        });
        for _ in &plan.services {
            engine.add_actors(services.clone(), services.labels.mail.clone());
        }
        for (crowd, script) in (0..).zip(&plan.crowds) {
            let services = Rc::clone(&services);
            // A visit's branches are resumed one by one, so these members are no tokio tasks.
            let join = move |task| services.add_member(task, crowd);
            engine.add_members(&script.origin.name, Box::new(join));
        }
    }

    fn add_member(&self, task: TaskKey, crowd: u32) -> Wakeup {
        let token = self.frames.borrow_mut().insert(Frame {
            task,
            parent: None,
            holds_worker: false,
            remaining: 0..0,
            outer_steps: Vec::new(),
            is_step_optional: false,
            waiting: Waiting::NextVisit,
            purpose: Purpose::Visits { crowd, began: 0 },
        });
        Wakeup {
            process: self.process,
            token: token as u32,
        }
    }

    #[inline]
    fn interpret(&self, act: impl FnOnce(&mut Interpreter)) {
        act(&mut Interpreter {
            core: &mut self.engine.core(),
            frames: &mut self.frames.borrow_mut(),
            code: &self.code,
            labels: &self.labels,
            process: self.process,
            first_site: self.first_site,
        });
    }

    #[inline]
    fn handler(&self, handling: &Handling) -> &HandlerCode {
        &self.code.handlers[handling.site.index() - self.first_site]
    }

    fn draw_error(&self, replica: ReplicaKey, handler: &HandlerCode) -> bool {
        let streams = &mut *self.errors.borrow_mut();
        streams.resize(streams.len().max(replica.index() + 1), None);
        let new = || {
            self.engine
                .setup
                .stream(self.engine.core().task_id(replica.task()), "errors")
        };
        handler
            .errors
            .happens(streams[replica].get_or_insert_with(new))
    }
}

impl Actors for Services {
    fn start(&self, _: ReplicaKey) {}

    fn handle(&self, handling: &Handling) {
        let handler = self.handler(handling);
        let request = handling.request;
        let errs = !handler.errors.is_zero() && self.draw_error(handling.replica, handler);
        if handler.steps.is_empty() {
            return self
                .engine
                .core()
                .reply(request, if errs { Err(Failure::Errored) } else { Ok(0) });
        }
        self.interpret(|interpreter| {
            let key = interpreter.frames.vacant_key() as u32;
            let ticket = interpreter.core.begin_job(
                handling.replica,
                interpreter.wakeup(key),
                handler.is_blocking,
            );
            interpreter.frames.insert(Frame {
                task: handling.replica.task(),
                parent: Some(interpreter.core.as_parent(request)),
                holds_worker: handler.is_blocking,
                remaining: handler.steps.clone(),
                outer_steps: Vec::new(),
                is_step_optional: false,
                waiting: Waiting::Nothing,
                purpose: Purpose::Handler {
                    request,
                    errs,
                    ticket,
                },
            });
            interpreter.run(key);
        });
    }

    /// A service has nothing to lose but its handlers, which have been aborted.
    fn crash(&self, _: ReplicaKey) {}

    fn service_time(
        &self,
        handling: &Handling,
        _: Nanos,
        random: &mut RandomStream,
    ) -> Option<Nanos> {
        Some(self.handler(handling).service.draw(random))
    }

    fn remembers(&self, _: &Handling, _: RequestId, _: Nanos) -> bool {
        false
    }
}

impl Process for Services {
    fn resume(&self, task: TaskKey, token: u32) {
        self.interpret(|interpreter| {
            if interpreter
                .frames
                .get(token as usize)
                .is_some_and(|frame| frame.task == task)
            {
                interpreter.run(token);
            }
        });
    }

    fn abort(&self, token: u32) {
        self.interpret(|interpreter| {
            interpreter.cancel_wait(token);
            interpreter.answer(token, Err(Failure::Crashed));
        });
    }
}
