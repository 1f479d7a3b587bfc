//! The checks on the firm. They trust only what buyers were told and what the ledger holds at the
//! end.

mod audit;
mod buyer_checks;
mod receipts;
mod spots;
#[cfg(test)]
mod tests;

pub(super) use audit::audit;
pub(super) use buyer_checks::{BuyerChecks, Customer};

const UNIQUE_SERIALS: &str = "unique-serials";
const NO_LOST_SALE: &str = "no-lost-sale";
const NO_DOUBLE_SALE: &str = "no-double-sale";
const RIGHT_COMBINATION: &str = "right-combination";
const NO_LEAK: &str = "no-leak";
const EXPECTATIONS: &str = "expectations";

pub(super) const CHECKS: &[&str] = &[
    UNIQUE_SERIALS,
    NO_LOST_SALE,
    NO_DOUBLE_SALE,
    RIGHT_COMBINATION,
    NO_LEAK,
    EXPECTATIONS,
];
