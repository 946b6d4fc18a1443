//! A function's name, demangled when it is first read.

use super::demangle;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

/// Demangling is the dearest step of lowering, and output often has no use for the result.
#[derive(Debug, Clone)]
pub struct Signature(Arc<(Box<[u8]>, OnceLock<String>)>);

impl Signature {
    pub fn of(symbol: &[u8]) -> Self {
        Self(Arc::new((symbol.into(), OnceLock::new())))
    }
}

impl Deref for Signature {
    type Target = str;

    fn deref(&self) -> &str {
        let (symbol, demangled) = &*self.0;
        demangled.get_or_init(|| demangle::signature(symbol))
    }
}

impl PartialEq for Signature {
    fn eq(&self, other: &Self) -> bool {
        self.0.0 == other.0.0
    }
}

impl Eq for Signature {}

impl serde::Serialize for Signature {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Signature {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let demangled = String::deserialize(deserializer)?;
        Ok(Self(Arc::new((demangled.as_bytes().into(), demangled.into()))))
    }
}
