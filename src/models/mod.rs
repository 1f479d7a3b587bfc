//! The models that a scenario can use. None knows another.

pub mod bingo;
pub mod lock;
pub mod mastermind;
#[cfg(test)]
mod raffle;
mod services;

use std::sync::LazyLock;

use crate::system::{Layout, ModelType};

/// The one list of them. Reports show their checks and tables in this order.
pub(crate) static MODELS: LazyLock<Vec<ModelType>> = LazyLock::new(|| {
    vec![
        ModelType::of::<lock::LockModel>(),
        ModelType::of::<bingo::BingoModel>(),
        ModelType::of::<mastermind::MasterMindModel>(),
        ModelType::of::<services::ServicesModel>(),
        #[cfg(test)]
        ModelType::of::<raffle::Raffle>(),
    ]
});

/// How the metrics of each are shown.
pub(crate) fn layouts() -> Vec<&'static Layout> {
    MODELS.iter().map(|model| &model.info.layout).collect()
}
