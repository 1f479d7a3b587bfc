//! What the log and traces show of a service's messages. A request carries no data, so only a run that
//! displays its messages gives it any content.

use std::rc::Rc;
use std::sync::Arc;

use super::frame::Frame;
use super::plan::Plan;
use crate::engine::{Core, Engine, Failure, Mail, note};

/// A request's content is its target as the file names it. No answer has any.
pub(super) type ServiceMail = Mail<Arc<str>, Arc<str>>;

pub(super) struct Labels {
    plan: Arc<Plan>,
    pub mail: Rc<ServiceMail>,
}

impl Labels {
    pub fn new(plan: &Arc<Plan>, engine: &Rc<Engine>) -> Self {
        let mail = ServiceMail::of(engine);
        mail.distribute();
        Self {
            plan: Arc::clone(plan),
            mail,
        }
    }

    /// Labels the core's next call as the plan's call with this place.
    #[inline]
    pub fn label_next_call(&self, core: &Core, place: u32) {
        if core.is_observed() {
            let label = Arc::clone(&self.plan.calls[place as usize].label);
            self.mail.keep_request(core.next_call_key(), label);
        }
    }

    pub fn tell_failure(&self, core: &Core, frame: &Frame, place: u32, failure: Failure) {
        let stamp = core.stamp(frame.task);
        note!(
            info,
            stamp,
            origin = frame
                .parent
                .and_then(|parent| stamp.names.origin(parent.attempt.origin, stamp.task)),
            "gives up on {}: {failure}",
            self.plan.calls[place as usize].label
        );
    }
}
