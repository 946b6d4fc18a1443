//! Paths that can be sent on: they say nothing of the folders above the project.

use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How the debug information starts the path in `(lambda at /home/ann/fir.cpp:7:3)`.
const PATH_IN_NAME: &str = " at /";

/// The folder that paths are given from in pages, SARIF and profiles. The default is none, so that
/// every absolute path counts as outside the project.
///
/// ```
/// use spirv_annotate::Project;
///
/// let project = Project::at(["/home/ann/radar"]);
/// assert_eq!(project.relative("/home/ann/radar/build/../src/fir.cpp"), "src/fir.cpp");
/// assert_eq!(project.relative("/opt/oneapi/include/sycl/pipes.hpp"), "include/sycl/pipes.hpp");
/// assert_eq!(project.relative("/home/ann/other/taps.h"), "taps.h");
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Project {
    roots: Arc<[PathBuf]>,
}

impl Project {
    /// Takes the absolute paths that lead to the project's top folder: with symbolic links there can
    /// be several. A path is given from the first that it is under.
    pub fn at(roots: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let roots = roots.into_iter().map(path_clean::clean);
        // From the top of the file system, a relative path would hide nothing.
        Self { roots: roots.filter(|root| root.has_root() && root.parent().is_some()).collect() }
    }

    /// The path from the project's folder. Of a file outside it there remains the name, or for a
    /// library's header the part from `include/` on. A relative path stays relative to what it was.
    pub fn relative(&self, path: &str) -> String {
        let is_from_windows = matches!(path.as_bytes(), [_, b':', b'\\' | b'/', ..] | [b'\\', b'\\', ..]);
        let path = path_clean::clean(if is_from_windows { path.replace('\\', "/") } else { path.to_owned() });
        if let Some(inside) = self.roots.iter().find_map(|root| path.strip_prefix(root).ok()) {
            return inside.to_string_lossy().into_owned();
        }
        let text = path.to_string_lossy();
        if !is_from_windows && !path.has_root() {
            return text.into_owned();
        }
        let last_hidden = text.rfind("/include/").or_else(|| text.rfind('/'));
        text[last_hidden.map_or(0, |slash| slash + 1)..].to_owned()
    }

    /// The same for the paths inside a name or a message. A class is named after the lambdas among its
    /// template arguments, and a lambda after its file.
    pub fn relative_in(&self, text: &str) -> String {
        let mut parts = text.split(PATH_IN_NAME);
        let mut result = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (path, rest) = part.split_at(part.find(':').unwrap_or(part.len()));
            result.extend([" at ", &self.relative(&format!("/{path}")), rest]);
        }
        result
    }
}
