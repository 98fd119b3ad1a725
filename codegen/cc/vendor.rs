//! The two GPU languages, and how Clang is told to compile each without its SDK.

use crate::model::Target;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Amd,
    Nvidia,
}

impl Vendor {
    pub fn of(target: &Target) -> Option<Self> {
        match target.triple.split('-').next()? {
            "amdgcn" => Some(Self::Amd),
            "nvptx64" => Some(Self::Nvidia),
            _ => None,
        }
    }

    /// IR for the calls that are not ops.
    pub fn library(self) -> &'static str {
        match self {
            Self::Amd => concat!(
                include_str!("../../host/lower/hip.ll"),
                include_str!("../../host/lower/common.ll")
            ),
            Self::Nvidia => concat!(
                include_str!("../../host/lower/cuda.ll"),
                include_str!("../../host/lower/common.ll")
            ),
        }
    }

    /// For both sides of a file.
    pub fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Amd => &["-x", "hip", "-include", "hip/hip_runtime.h"],
            // Without an SDK version, Clang emits a launch interface that CUDA dropped long ago.
            Self::Nvidia => {
                &["-x", "cuda", "-include", "cuda_runtime.h", "-Xclang", "-target-sdk-version=12.0"]
            }
        }
    }

    pub fn device_flags(self) -> &'static [&'static str] {
        match self {
            Self::Amd => &[],
            Self::Nvidia => &["--cuda-feature=+ptx88"],
        }
    }
}
