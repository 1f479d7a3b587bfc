//! Workers in processes of their own, against a real `nats-server` on a loopback port.

mod access;
mod rig;
mod stress;
mod sweep;
