//! `parlor worker`: lends this machine to sweeps and stress runs.

use super::machine::MachineArgs;
use super::nats::NatsArgs;
use super::{Error, Exit, console};
use crate::scenario::Program;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  parlor worker --nats nats://hub:4222
  NATS_USER=parlor NATS_PASSWORD=... parlor worker --nats tls://hub:4222 --threads 8")]
pub(super) struct WorkerCommand {
    /// What reports and errors call this worker [default: HOST:PID]
    #[arg(long)]
    name: Option<String>,
    /// Say nothing about the work it takes
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    nats: NatsArgs,
    #[command(flatten)]
    machine: MachineArgs,
}

pub(super) fn execute(program: &'static Program, args: &WorkerCommand) -> Result<Exit, Error> {
    let Some(cluster) = args.nats.connect(program)? else {
        return Err(Error::Usage(format!(
            "a worker needs a server, as in `{} worker --nats nats://HOST:4222`",
            program.name
        )));
    };
    let name = args.name.clone().unwrap_or_else(|| {
        let host = sysinfo::System::host_name().unwrap_or_default();
        format!("{host}:{}", std::process::id())
    });
    let say = |text: &str| {
        if !args.quiet {
            console::tell(text);
        }
    };
    cluster.work(&name, &args.machine.engage()?, &say)?;
    Ok(Exit::Interrupted)
}
