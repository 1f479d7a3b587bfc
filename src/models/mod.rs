//! The models that are built into `parlor`. None knows another.

pub mod bingo;
pub mod lock;
pub mod mastermind;
#[cfg(test)]
mod raffle;
mod services;

use crate::sim::builtin::{ModelType, model_type};

/// The one list of them.
pub(crate) fn all() -> Vec<ModelType> {
    vec![
        model_type::<lock::LockModel>(),
        model_type::<bingo::BingoModel>(),
        model_type::<mastermind::MasterMindModel>(),
        ModelType::of::<services::ServicesModel>(),
        #[cfg(test)]
        model_type::<raffle::Raffle>(),
    ]
}

/// How the metrics of each are shown.
#[cfg(all(test, feature = "cli"))]
pub(crate) fn layouts() -> Vec<&'static crate::sim::builtin::Layout> {
    all().iter().map(|model| &model.info.layout).collect()
}
