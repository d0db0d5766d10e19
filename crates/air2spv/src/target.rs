//! The device that code is compiled for.

use serde::{Deserialize, Serialize};

use crate::{Error, ErrorCode, Feature, stored};

const FILE_VERSION: u32 = 1;
/// The group counts that every Vulkan device allows.
const LEAST_GROUP_COUNT: [u32; 3] = [65_535; 3];

/// The features and limits of a Vulkan 1.3 device, as plain data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub(crate) code: tir::target::Target,
    max_group_count: [u32; 3],
}

/// The JSON form of a [`Target`].
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    features: Vec<Feature>,
    subgroup_sizes: Option<(u32, u32)>,
    max_threadgroup_memory: Option<u32>,
    max_threads: Option<u32>,
    max_group_count: Option<[u32; 3]>,
}

impl Default for Target {
    fn default() -> Self {
        Self::desktop()
    }
}

impl Target {
    /// Any widely shipped feature, and subgroups of 32.
    pub fn desktop() -> Self {
        Self { code: tir::target::Target::desktop(), max_group_count: LEAST_GROUP_COUNT }
    }

    /// No assumption about subgroups, and no float atomics.
    pub fn portable() -> Self {
        Self { code: tir::target::Target::portable(), max_group_count: LEAST_GROUP_COUNT }
    }

    /// Offers exactly these features.
    pub fn with_features(mut self, features: impl IntoIterator<Item = Feature>) -> Self {
        self.code.features = features.into_iter().collect();
        self
    }

    /// Offers or withdraws one feature.
    pub fn with_feature(mut self, feature: Feature, offered: bool) -> Self {
        if offered {
            self.code.features.insert(feature)
        } else {
            self.code.features.remove(feature)
        }
        self
    }

    /// Sets the smallest and largest subgroup size, or says that they are unknown.
    pub fn with_subgroup_sizes(mut self, sizes: Option<(u32, u32)>) -> Self {
        self.code.subgroup_sizes = sizes;
        self
    }

    /// Sets `maxComputeSharedMemorySize`, or lifts the limit.
    pub fn with_max_threadgroup_memory(mut self, bytes: Option<u32>) -> Self {
        self.code.max_threadgroup_memory = bytes;
        self
    }

    /// Sets `maxComputeWorkGroupInvocations`.
    pub fn with_max_threads(mut self, threads: u32) -> Self {
        self.code.max_threads = threads;
        self
    }

    /// Sets `maxComputeWorkGroupCount`. Only the planning of dispatches reads it.
    pub fn with_max_group_count(mut self, counts: [u32; 3]) -> Self {
        self.max_group_count = counts;
        self
    }

    /// Whether modules may use `feature`.
    pub fn has(&self, feature: Feature) -> bool {
        self.code.has(feature)
    }

    /// What modules may use.
    pub fn features(&self) -> impl Iterator<Item = Feature> + use<> {
        self.code.features.iter()
    }

    /// The smallest and largest subgroup size, if they are known.
    pub fn subgroup_sizes(&self) -> Option<(u32, u32)> {
        self.code.subgroup_sizes
    }

    /// The bytes of threadgroup memory, if they are limited.
    pub fn max_threadgroup_memory(&self) -> Option<u32> {
        self.code.max_threadgroup_memory
    }

    /// The most invocations in a workgroup.
    pub fn max_threads(&self) -> u32 {
        self.code.max_threads
    }

    /// The most workgroups in one Vulkan dispatch.
    pub fn max_group_count(&self) -> [u32; 3] {
        self.max_group_count
    }

    /// Reads a target file.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let file: File = stored::from_json(text, FILE_VERSION).map_err(|error| invalid(format_args!("{error}")))?;
        let defaults = Self::portable();
        let target = Self::portable()
            .with_features(file.features)
            .with_subgroup_sizes(file.subgroup_sizes)
            .with_max_threadgroup_memory(file.max_threadgroup_memory)
            .with_max_threads(file.max_threads.unwrap_or(defaults.max_threads()))
            .with_max_group_count(file.max_group_count.unwrap_or(defaults.max_group_count));
        target.check()?;
        Ok(target)
    }

    /// Writes a target file.
    pub fn to_json(&self) -> String {
        stored::to_json(&File {
            version: FILE_VERSION,
            features: self.features().collect(),
            subgroup_sizes: self.subgroup_sizes(),
            max_threadgroup_memory: self.max_threadgroup_memory(),
            max_threads: Some(self.max_threads()),
            max_group_count: Some(self.max_group_count),
        })
    }

    /// Fails if no device could be like this.
    pub(crate) fn check(&self) -> Result<(), Error> {
        if let Some((least, most)) = self.subgroup_sizes()
            && !(least.is_power_of_two() && most.is_power_of_two() && least <= most && most <= 128)
        {
            return Err(invalid(format_args!(
                "subgroup sizes {least} and {most} are not rising powers of two up to 128"
            )));
        }
        if !(1..=1 << 16).contains(&self.max_threads()) || self.max_group_count.contains(&0) {
            return Err(invalid(format_args!("a limit on threads or groups is out of range")));
        }
        Ok(())
    }
}

fn invalid(reason: std::fmt::Arguments) -> Error {
    Error::new(ErrorCode::BadRequest, format_args!("the target is not valid: {reason}"))
        .with_help("`air2spv target` prints a target file to start from")
}
