//! The models that are built into `parlor`. None knows another.

pub mod bingo;
pub mod lock;
pub mod mastermind;
#[cfg(test)]
mod raffle;
mod services;

use crate::system::ModelType;

/// The one list of them.
pub(crate) fn all() -> Vec<ModelType> {
    vec![
        ModelType::of::<lock::LockModel>(),
        ModelType::of::<bingo::BingoModel>(),
        ModelType::of::<mastermind::MasterMindModel>(),
        ModelType::of::<services::ServicesModel>(),
        #[cfg(test)]
        ModelType::of::<raffle::Raffle>(),
    ]
}

/// How the metrics of each are shown.
#[cfg(all(test, feature = "cli"))]
pub(crate) fn layouts() -> Vec<&'static crate::system::Layout> {
    all().iter().map(|model| &model.info.layout).collect()
}
