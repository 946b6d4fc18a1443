//! The targets that `make` builds only if they are missing, however old they are.

use std::path::{Path, PathBuf};

/// In the order in which `make` looks for them.
const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// The full paths of the targets that the folder's Makefile spells out, in a rule without prerequisites.
pub fn ageless_targets(folder: &Path) -> Vec<PathBuf> {
    let makefile = NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file());
    let text = makefile.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let names = text.lines().filter_map(targets_without_prerequisites).flat_map(str::split_whitespace);
    names.filter_map(|name| folder.join(name).canonicalize().ok()).collect()
}

fn targets_without_prerequisites(line: &str) -> Option<&str> {
    // What follows is a recipe, a comment, or prerequisites whose age does not count.
    let rule = line.split([';', '#', '|']).next()?;
    let (targets, prerequisites) = rule.split_once(':')?;
    (!line.starts_with('\t') && prerequisites.trim().is_empty()).then_some(targets)
}

#[cfg(test)]
mod tests {
    use super::targets_without_prerequisites;

    #[test]
    fn only_a_rule_whose_age_cannot_count_is_taken() {
        for line in ["a b:", "a b: \r", "a b: ; link", "a b: | folder", "a b: # both"] {
            assert_eq!(targets_without_prerequisites(line), Some("a b"), "{line}");
        }
        for line in ["a: a.o", "a := b", "\techo a:", "# a:", "a::"] {
            assert_eq!(targets_without_prerequisites(line), None, "{line}");
        }
    }
}
