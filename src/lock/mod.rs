//! The lock module.
