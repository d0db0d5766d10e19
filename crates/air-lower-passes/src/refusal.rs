//! Why a module has no translation.

use tir::target::Feature;
use tir::{OriginId, ValueData};

/// A construct that cannot be given Metal's meaning, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Refusal {
    /// What is wrong.
    pub cause: Cause,
    /// Where, in [`tir::Module::origins`].
    pub origin: OriginId,
}

/// What is wrong. Each message continues a sentence that starts with the function's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The compiler has no translation for a construct, named as a noun phrase.
    #[error("uses {0}, which has no translation")]
    Unsupported(String),
    /// The target lacks a feature.
    #[error("needs {what}, which the target lacks")]
    MissingFeature {
        /// What the function uses, as a noun phrase.
        what: &'static str,
        /// What would allow it.
        feature: Feature,
    },
    /// A limit of the compiler, of SPIR-V or of the device is passed.
    #[error("needs {found} {what}, and the limit is {limit}")]
    Limit {
        /// What is counted, as a plural.
        what: &'static str,
        /// How many were counted before stopping.
        found: u64,
        /// How many are allowed.
        limit: u64,
    },
    /// The function breaks a rule of Metal, stated as a clause.
    #[error("is not valid Metal: {0}")]
    Invalid(String),
    /// What the caller asked for does not fit the function, stated as a clause.
    #[error("does not fit the request: {0}")]
    Mismatch(String),
    /// The caller has stopped waiting.
    #[error("was cancelled")]
    Cancelled,
}

impl Cause {
    /// Blames an instruction.
    pub fn at(self, instruction: &ValueData) -> Refusal {
        Refusal { cause: self, origin: instruction.origin }
    }

    /// Fails if `found` is past `limit`.
    pub fn check_limit(what: &'static str, found: u64, limit: u64) -> Result<(), Refusal> {
        if found > limit { Err(Self::Limit { what, found, limit }.into()) } else { Ok(()) }
    }
}

impl From<Cause> for Refusal {
    fn from(cause: Cause) -> Self {
        Self { cause, origin: OriginId::UNKNOWN }
    }
}
