//! Loops by source line or id.

use super::pattern::Pattern;
use super::selector::Miss;
use crate::escape::printable;
use crate::translate::controls::read::{FoundLoops, Loop};
use crate::translate::source::{Location, file_name};
use rustc_hash::FxHashMap;

/// The lines that a message suggests.
const NEAREST: usize = 4;

/// The letters by which a suggested file may differ from the one that was typed.
const TYPING_SLIPS: usize = 2;

/// The end of a path and a line, as in `src/fir.cpp:23`.
pub struct SourceLine<'p> {
    file: &'p str,
    line: u32,
}

impl<'p> SourceLine<'p> {
    pub fn parse(typed: &'p str) -> Option<Self> {
        let (mut file, mut line) = typed.rsplit_once(':')?;
        // A compiler's message adds the column.
        if let Some(before) = file.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok()) {
            (file, line) = before;
        }
        // `controls` shortens a long path to `…/fir.cpp`.
        let file = file.trim().trim_start_matches("…/").trim_start_matches("./");
        (!file.is_empty()).then_some(Self { file, line: line.trim().parse().ok()? })
    }

    /// The compiler may have recorded more of the path than was typed, or less.
    fn is_in_file(&self, location: &Location) -> bool {
        let folders = |path: &'p str| path.rsplit(['/', '\\']).filter(|folder| !["", "."].contains(folder));
        let recorded = location.file().rsplit(['/', '\\']).filter(|folder| !["", "."].contains(folder));
        folders(self.file)
            .zip(recorded)
            .take_while(|&(typed, recorded)| typed != ".." && recorded != "..")
            .all(|(typed, recorded)| typed == recorded)
    }
}

pub struct LoopTable {
    pub found: FoundLoops,
    by_line: FxHashMap<u32, Vec<usize>>,
}

impl LoopTable {
    pub fn new(found: FoundLoops) -> Self {
        let mut by_line = FxHashMap::<u32, Vec<usize>>::default();
        for (position, location) in found
            .loops
            .iter()
            .enumerate()
            .filter_map(|(position, found)| Some((position, found.location.as_ref()?)))
        {
            by_line.entry(location.line()).or_default().push(position);
        }
        Self { found, by_line }
    }

    /// The positions of the loops that start at the line, or of the one with the id, in order.
    pub fn find(&self, pattern: &Pattern) -> Result<Vec<usize>, Miss> {
        let loops = &self.found.loops;
        let Some(wanted) = SourceLine::parse(&pattern.typed) else {
            let position = loops.iter().position(|found| pattern.target() == Some(found.header.into()));
            return position
                .map(|position| vec![position])
                .ok_or_else(|| format!("no loop has the id {}", printable(&pattern.typed)));
        };
        let is_in_file =
            |found: &Loop| found.location.as_ref().is_some_and(|location| wanted.is_in_file(location));
        let on_line = self.by_line.get(&wanted.line).into_iter().flatten().copied();
        let found: Vec<_> = on_line.filter(|&position| is_in_file(&loops[position])).collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let mut lines: Vec<_> = loops
            .iter()
            .filter(|found| is_in_file(found))
            .filter_map(|found| Some(found.location.as_ref()?.line()))
            .collect();
        lines.sort_unstable_by_key(|&line| (line.abs_diff(wanted.line), line));
        lines.dedup();
        let nearest: Vec<_> = lines.iter().take(NEAREST).map(u32::to_string).collect();
        let advice = if !nearest.is_empty() {
            format!("the nearest are at line {}", nearest.join(", "))
        } else if self.by_line.is_empty() && !loops.is_empty() {
            "the module has no line information, so select by an id that `controls` shows".to_owned()
        } else if let Some(file) = self.file_like(wanted.file) {
            format!("did you mean the file `{}`?", printable(file))
        } else {
            "the module has no loop from that file; `controls` lists them all".to_owned()
        };
        let hidden = if self.found.irreducible.is_empty() {
            ""
        } else {
            " (a `goto` into a loop hides those of its function)"
        };
        Err(format!("no loop starts at `{}`; {advice}{hidden}", printable(&pattern.typed)))
    }

    /// The name of a file with loops that differs little from the end of `typed`.
    fn file_like(&self, typed: &str) -> Option<&str> {
        let typed = file_name(typed).to_lowercase();
        let locations = self.found.loops.iter().filter_map(|found| found.location.as_ref());
        let mut names: Vec<_> = locations.map(|location| file_name(location.file())).collect();
        names.dedup();
        names.into_iter().find(|name| strsim::osa_distance(&name.to_lowercase(), &typed) <= TYPING_SLIPS)
    }
}
