//! Holds the source to `docs/architecture.md`: layers import one way.

use crate::support::root;
use std::collections::{BTreeMap, BTreeSet};

/// A path from the root of the crate, such as `["words", "splice"]`.
type Name = Vec<String>;

/// Words, `::` and single marks, without comments and unit tests.
fn tokens(source: &str) -> Vec<String> {
    let source = source.split("#[cfg(test)]\nmod tests").next().unwrap();
    let mut spaced = String::new();
    for line in source.lines().map(|line| line.split("//").next().unwrap()) {
        for c in line.chars().chain([' ']) {
            if c.is_alphanumeric() || c == '_' { spaced.push(c) } else { spaced.extend([' ', c, ' ']) }
        }
    }
    spaced.replace(":  :", "::").split_whitespace().map(String::from).collect()
}

/// Adds each path that starts at `tokens`, opening braces as `use` does. Returns the tokens after it.
fn read_paths<'t>(mut tokens: &'t [String], mut path: Name, paths: &mut Vec<Name>) -> &'t [String] {
    while tokens[0] != "{" {
        path.push(tokens[0].clone());
        if tokens[1] != "::" {
            paths.push(path);
            return &tokens[if tokens[1] == "as" { 3 } else { 1 }..];
        }
        tokens = &tokens[2..];
    }
    while tokens[0] != "}" {
        tokens = if tokens[1] == "}" { &tokens[1..] } else { read_paths(&tokens[1..], path.clone(), paths) };
    }
    &tokens[1..]
}

/// Every path of two or more parts in each file, by the file's module.
struct Sources(BTreeMap<Name, Vec<Name>>);

impl Sources {
    fn parse(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let parse = |(file, source): (String, String)| {
            let module = file.trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(String::from);
            let (tokens, mut paths) = (tokens(&source), Vec::new());
            let mut rest = &tokens[..];
            while let [_, second, ..] = rest {
                rest = if second == "::" { read_paths(rest, Name::new(), &mut paths) } else { &rest[1..] };
            }
            (module.collect(), paths)
        };
        Self(files.into_iter().map(parse).collect())
    }

    fn of_the_crate() -> Self {
        let folder = root().join("src");
        let files = glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(&folder.to_string_lossy())));
        let read = |path: std::path::PathBuf| {
            let file = path.strip_prefix(&folder).unwrap().to_string_lossy().replace('\\', "/");
            (file, std::fs::read_to_string(path).unwrap())
        };
        let mut sources = Self::parse(files.unwrap().map(Result::unwrap).map(read));
        // These stand above every layer.
        let library = sources.0.remove(&vec!["lib".to_owned()]).unwrap();
        sources.0.remove(&vec!["main".to_owned()]).unwrap();
        sources.0.insert(Name::new(), library);
        sources
    }

    /// The file that defines what `path` means in `module`, through any re-exports.
    fn definer(&self, module: &Name, path: &[String]) -> Option<Name> {
        let mut at = module.clone();
        for (index, part) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(part)].concat();
            match part.as_str() {
                "crate" => at.clear(),
                "super" => drop(at.pop()),
                "self" => {}
                _ if self.0.contains_key(&child) => at = child,
                _ if index == 0 => return None,
                _ => {
                    let imports = self.0.get(&at)?.iter().filter(|import| import.last() == Some(part));
                    let mut imports = imports.filter(|&import| (&at, &import[..]) != (module, path));
                    return imports.find_map(|import| self.definer(&at, import)).or(Some(at));
                }
            }
        }
        Some(at)
    }

    fn imports(&self) -> BTreeSet<(Name, Name)> {
        let mut imports = BTreeSet::new();
        for (module, paths) in self.0.iter().filter(|(module, _)| !module.is_empty()) {
            let definers = paths.iter().filter_map(|path| self.definer(module, path));
            let others = definers.filter(|definer| definer != module && !definer.is_empty());
            imports.extend(others.map(|definer| (module.clone(), definer)));
        }
        imports
    }
}

#[test]
fn imports_are_found_through_braces_and_re_exports() {
    let files = [
        ("a/mod.rs", "mod inner; pub use inner::Inner;"),
        ("a/inner.rs", "use crate::{c::{self, C as D,}, b::B}; pub struct Inner;"),
        ("b.rs", "pub struct B(super::a::Inner);"),
        ("c.rs", "// use crate::b::B;\npub struct C;"),
    ];
    let sources = Sources::parse(files.map(|(file, source)| (file.to_owned(), source.to_owned())));
    let imports = sources.imports().into_iter().map(|(from, to)| [from.join("/"), to.join("/")].join(" > "));
    assert_eq!(imports.collect::<Vec<_>>(), ["a > a/inner", "a/inner > b", "a/inner > c", "b > a/inner"]);
}

#[test]
fn each_layer_imports_only_from_those_above_it_in_the_manual() {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Layer |"));
    let first_cells =
        table.take_while(|line| line.starts_with('|')).map(|row| row.split('|').nth(1).unwrap());
    let names = first_cells.flat_map(|cell| cell.split('`').skip(1).step_by(2));
    let layers: Vec<_> = names.map(|name| name.trim_end_matches('/')).collect();

    let rank = |module: &Name| {
        let path = module.join("/") + "/";
        layers.iter().position(|layer| path.starts_with(&format!("{layer}/")))
    };

    let sources = Sources::of_the_crate();
    let backward: Vec<_> = (sources.imports().into_iter())
        .filter(|(from, to)| rank(from).is_some() && rank(from) < rank(to))
        .map(|(from, to)| format!("{} imports {}", from.join("/"), to.join("/")))
        .collect();
    assert_eq!(backward, [""; 0]);
    let unlisted = sources.0.keys().filter(|module| rank(module).is_none()).map(|module| module.join("/"));
    assert_eq!(unlisted.collect::<Vec<_>>(), ["", "measure", "predict", "translate"]);
    let listed: BTreeSet<_> = sources.0.keys().filter_map(rank).collect();
    assert_eq!(listed.len(), layers.len(), "the manual names a layer that is not there");
}

#[test]
fn only_the_command_touches_files_processes_or_the_environment() {
    for (module, paths) in Sources::of_the_crate().0 {
        let touches =
            |path: &&Name| path[0] == "std" && ["fs", "process", "env", "net"].contains(&path[1].as_str());
        if module.first().is_none_or(|layer| layer != "cli") {
            assert_eq!(paths.iter().find(touches), None, "{}", module.join("/"));
        }
    }
}
