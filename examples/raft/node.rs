//! One node of Raft. Places in the log count from 0, so a log's length is the place of its next entry.

use std::collections::BTreeMap;
use std::time::Duration;

use parlor::sim::{Actor, Context, Responder, Specification, Timer};

use super::Raft;

const HEARTBEAT: Duration = Duration::from_millis(50);

pub type Term = u64;
pub type Value = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Read,
    Write(Value),
}

/// The state machine that the nodes replicate. It is also what they must look like to clients.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Register(Value);

impl Specification for Register {
    type Operation = Operation;
    type Outcome = Value;

    fn apply(&mut self, operation: &Operation) -> Value {
        if let Operation::Write(value) = *operation {
            self.0 = value;
        }
        self.0
    }
}

/// A client may submit a command twice. Its `id` keeps it from being applied twice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Command {
    pub id: u64,
    pub operation: Operation,
}

impl std::fmt::Debug for Command {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.operation.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub term: Term,
    pub command: Command,
}

/// Nodes `send` each other these. Only a client's `Submit` is a call, and gets an [`Answer`].
#[derive(Clone, Debug, Hash)]
pub enum Message {
    RequestVote {
        term: Term,
        last_term: Term,
        length: usize,
    },
    Vote {
        term: Term,
        is_granted: bool,
    },
    /// The `entries` belong at the place `start`, after an entry of `previous_term`.
    Append {
        term: Term,
        start: usize,
        previous_term: Term,
        entries: Vec<Entry>,
        committed: usize,
    },
    /// The follower's log is the leader's up to this `length`.
    Appended {
        term: Term,
        length: usize,
    },
    /// The follower's log does not fit, so the leader must go back to this `start`.
    Refused {
        term: Term,
        start: usize,
    },
    Submit(Command),
}

#[derive(Clone, Debug, Hash)]
pub enum Answer {
    Done(Value),
    /// With the leader's number, if the node knows it.
    AskLeader(Option<usize>),
}

/// What a node must remember through a crash.
#[derive(Clone, Default)]
pub struct Disk {
    term: Term,
    vote: Option<usize>,
    pub log: Vec<Entry>,
}

enum Role {
    Follower {
        leader: Option<usize>,
    },
    /// For each node: whether it has voted for this one.
    Candidate {
        votes: Vec<bool>,
    },
    Leader {
        followers: Vec<Progress>,
    },
}

/// What a leader knows of one node's log, its own included.
#[derive(Clone, Copy)]
struct Progress {
    /// The place of the next entry to send.
    next: usize,
    /// How much of the leader's log is known to be on that node's disk.
    stored: usize,
}

pub struct Node {
    settings: Raft,
    /// It may be ahead of what is really on disk, while a write is under way.
    disk: Disk,
    role: Role,
    election_timer: Option<Timer>,
    /// How many entries are committed. They are applied at once.
    committed: usize,
    register: Register,
    /// The outcome of each command that has been applied, by its id.
    outcomes: BTreeMap<u64, Value>,
    /// The clients that wait, by the ids of their commands.
    clients: BTreeMap<u64, Responder<Answer>>,
}

impl Actor for Node {
    type Request = Message;
    type Reply = Answer;
    type Durable = Disk;

    fn start(&mut self, context: &Context<Self>) {
        self.postpone_election(context);
    }

    fn handle(&mut self, message: Message, responder: Responder<Answer>, context: &Context<Self>) {
        let sender = responder.caller();
        let term = match message {
            Message::Submit(command) => return self.submit(command, responder, context),
            Message::RequestVote { term, .. }
            | Message::Vote { term, .. }
            | Message::Append { term, .. }
            | Message::Appended { term, .. }
            | Message::Refused { term, .. } => term,
        };
        if term > self.term() {
            self.enter_term(term, context);
        }
        match message {
            // The sender is behind, and learns of the newer term from the answer.
            Message::RequestVote { .. } | Message::Append { .. } if term < self.term() => {
                self.promise(
                    sender,
                    Message::Vote {
                        term: self.term(),
                        is_granted: false,
                    },
                    context,
                );
            }
            _ if term < self.term() => {}
            Message::RequestVote {
                last_term, length, ..
            } => self.consider_vote(sender, (last_term, length), context),
            Message::Vote {
                is_granted: true, ..
            } => self.count_vote(sender, context),
            Message::Append {
                start,
                previous_term,
                entries,
                committed,
                ..
            } => {
                self.role = Role::Follower {
                    leader: Some(sender),
                };
                self.postpone_election(context);
                let answer = self.append(start, previous_term, &entries, committed);
                self.promise(sender, answer, context);
            }
            Message::Appended { length, .. } => self.note_stored(sender, length, context),
            Message::Refused { start, .. } => self.go_back(sender, start, context),
            Message::Vote { .. } | Message::Submit(_) => {}
        }
    }
}

impl Node {
    pub fn new(settings: Raft, disk: Disk) -> Self {
        Self {
            settings,
            disk,
            role: Role::Follower { leader: None },
            election_timer: None,
            committed: 0,
            register: Register::default(),
            outcomes: BTreeMap::new(),
            clients: BTreeMap::new(),
        }
    }

    pub fn term(&self) -> Term {
        self.disk.term
    }

    pub fn is_leader(&self) -> bool {
        matches!(self.role, Role::Leader { .. })
    }

    pub fn committed_entries(&self) -> &[Entry] {
        &self.disk.log[..self.committed.min(self.disk.log.len())]
    }

    /// The term of the entry before this place, or 0 at the start of the log.
    fn term_before(&self, place: usize) -> Term {
        self.disk.log[..place].last().map_or(0, |entry| entry.term)
    }

    /// Writes the disk, and then does `act`, unless a newer term has begun by then.
    fn once_saved(
        &self,
        context: &Context<Self>,
        act: impl FnOnce(&mut Self, &Context<Self>) + 'static,
    ) {
        let (term, saved) = (self.term(), context.persist(self.disk.clone()));
        context.spawn(async move |context| {
            saved.await;
            context.with(|node| {
                if node.term() == term {
                    act(node, context);
                }
            });
        });
    }

    /// Sends a message that the receiver will rely on, and that must therefore wait for the disk.
    fn promise(&self, receiver: usize, message: Message, context: &Context<Self>) {
        self.once_saved(context, move |_, context| {
            context.send(context.group().replica(receiver), message)
        });
    }

    fn enter_term(&mut self, term: Term, context: &Context<Self>) {
        if self.is_leader() {
            self.postpone_election(context);
        }
        self.disk.term = term;
        self.disk.vote = None;
        self.role = Role::Follower { leader: None };
        for client in std::mem::take(&mut self.clients).into_values() {
            client.reply(Answer::AskLeader(None));
        }
    }
}

/// Elections.
impl Node {
    fn postpone_election(&mut self, context: &Context<Self>) {
        let timer = context.after(context.draw(&self.settings.election_timeout), Self::stand);
        if let Some(earlier) = self.election_timer.replace(timer) {
            earlier.cancel();
        }
    }

    fn stand(&mut self, context: &Context<Self>) {
        if self.is_leader() {
            return;
        }
        self.enter_term(self.term() + 1, context);
        self.disk.vote = Some(context.number());
        self.role = Role::Candidate {
            votes: vec![false; context.group().replicas()],
        };
        self.postpone_election(context);
        self.once_saved(context, |node, context| {
            let (term, length) = (node.term(), node.disk.log.len());
            for peer in context.peers() {
                context.send(
                    peer,
                    Message::RequestVote {
                        term,
                        last_term: node.term_before(length),
                        length,
                    },
                );
            }
            node.count_vote(context.number(), context);
        });
    }

    /// A node votes once in a term, and only for a log that is at least as new as its own.
    fn consider_vote(
        &mut self,
        candidate: usize,
        candidates_log: (Term, usize),
        context: &Context<Self>,
    ) {
        let own_log = (self.term_before(self.disk.log.len()), self.disk.log.len());
        let is_granted =
            candidates_log >= own_log && *self.disk.vote.get_or_insert(candidate) == candidate;
        if is_granted {
            self.postpone_election(context);
        }
        self.promise(
            candidate,
            Message::Vote {
                term: self.term(),
                is_granted,
            },
            context,
        );
    }

    fn count_vote(&mut self, voter: usize, context: &Context<Self>) {
        let Role::Candidate { votes } = &mut self.role else {
            return;
        };
        votes[voter] = true;
        if votes.iter().filter(|&&has_voted| has_voted).count() > votes.len() / 2 {
            let mut followers = vec![
                Progress {
                    next: self.disk.log.len(),
                    stored: 0
                };
                votes.len()
            ];
            followers[context.number()].stored = self.disk.log.len();
            self.role = Role::Leader { followers };
            tracing::info!(
                term = self.term(),
                entries = self.disk.log.len(),
                "is elected"
            );
            self.beat(self.term(), context);
        }
    }
}

/// Replication.
impl Node {
    fn submit(&mut self, command: Command, client: Responder<Answer>, context: &Context<Self>) {
        match self.role {
            Role::Follower { leader } => return client.reply(Answer::AskLeader(leader)),
            Role::Candidate { .. } => return client.reply(Answer::AskLeader(None)),
            Role::Leader { .. } => {}
        }
        self.clients.insert(command.id, client);
        self.disk.log.push(Entry {
            term: self.term(),
            command,
        });
        let length = self.disk.log.len();
        self.once_saved(context, move |node, context| {
            node.note_stored(context.number(), length, context)
        });
        self.replicate_to_all(context);
    }

    fn beat(&mut self, term: Term, context: &Context<Self>) {
        if self.term() == term {
            self.replicate_to_all(context);
            context.after(HEARTBEAT, move |node, context| node.beat(term, context));
        }
    }

    fn replicate_to_all(&self, context: &Context<Self>) {
        for follower in (0..context.group().replicas()).filter(|&number| number != context.number())
        {
            self.replicate(follower, context);
        }
    }

    fn replicate(&self, follower: usize, context: &Context<Self>) {
        let Role::Leader { followers } = &self.role else {
            return;
        };
        let start = followers[follower].next;
        let append = Message::Append {
            term: self.term(),
            start,
            previous_term: self.term_before(start),
            entries: self.disk.log[start..]
                .iter()
                .take(self.settings.batch)
                .copied()
                .collect(),
            committed: self.committed,
        };
        context.send(context.group().replica(follower), append);
    }

    /// Takes a leader's entries if they follow on this node's log, and gives the answer.
    fn append(
        &mut self,
        start: usize,
        previous_term: Term,
        entries: &[Entry],
        committed: usize,
    ) -> Message {
        let term = self.term();
        if start > self.disk.log.len() {
            return Message::Refused {
                term,
                start: self.disk.log.len(),
            };
        }
        if self.term_before(start) != previous_term {
            // All entries of the term that does not fit are skipped at once.
            let start = self
                .disk
                .log
                .partition_point(|entry| entry.term < self.term_before(start));
            return Message::Refused { term, start };
        }
        for (place, &entry) in (start..).zip(entries) {
            // A late message must not cut off what a newer one has added, so only an entry that differs does.
            if self.disk.log.get(place) != Some(&entry) {
                self.disk.log.truncate(place);
                self.disk.log.push(entry);
            }
        }
        let length = start + entries.len();
        self.commit(committed.min(length));
        Message::Appended { term, length }
    }

    fn go_back(&mut self, follower: usize, start: usize, context: &Context<Self>) {
        if let Role::Leader { followers } = &mut self.role
            && (followers[follower].stored..followers[follower].next).contains(&start)
        {
            followers[follower].next = start;
            self.replicate(follower, context);
        }
    }

    /// Notes that a node has this `length` of the log on its disk, and commits what a majority now has.
    fn note_stored(&mut self, node: usize, length: usize, context: &Context<Self>) {
        let Role::Leader { followers } = &mut self.role else {
            return;
        };
        if length <= followers[node].stored {
            return;
        }
        followers[node] = Progress {
            next: length,
            stored: length,
        };
        let mut lengths = Vec::from_iter(followers.iter().map(|follower| follower.stored));
        lengths.sort_unstable();
        let on_majority = lengths[(lengths.len() - 1) / 2];
        // An entry of an earlier term may yet be overwritten, though a majority has it. It is safe only once an
        // entry of this term follows it there.
        if self.term_before(on_majority) == self.term() || self.settings.commit_old_terms {
            self.commit(on_majority);
        }
        if length < self.disk.log.len() && node != context.number() {
            self.replicate(node, context);
        }
    }

    /// Applies the entries up to this `length`, and answers their clients.
    fn commit(&mut self, length: usize) {
        for Entry { command, .. } in self
            .disk
            .log
            .get(self.committed..length)
            .unwrap_or_default()
        {
            let outcome = self
                .outcomes
                .entry(command.id)
                .or_insert_with(|| self.register.apply(&command.operation));
            if let Some(client) = self.clients.remove(&command.id) {
                client.reply(Answer::Done(*outcome));
            }
        }
        self.committed = self.committed.max(length);
    }
}
