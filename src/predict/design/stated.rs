//! What only the back end's own report has.

use serde::{Deserialize, Serialize};

/// Marks a report as the back end's word.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stated {
    /// That of the back end.
    pub release: Option<String>,
    pub part: Option<String>,
    pub board: Option<String>,
}
