//! The format of a profile, and reading it.

pub mod fingerprint;
pub mod heat;
pub mod layout;
pub mod map;
mod narrow;
pub mod progress;
mod records;
pub mod run;
mod trips;

use crate::error::{Result, error};
use crate::escape::printable;
use crate::predict::design::Document;
use crate::translate::cpp::Project;
use map::{Site, Table};
use records::{Kind, Record, damaged};
use run::{Accesses, Budget, Launches, Run, Stage, Task, Traffic, Trips};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The C source that a woven program is linked with.
pub const HOST_SOURCE: &str = include_str!("host.c");

/// Steps that reading a profile may take: a number to start with, and more for each of its bytes.
const FREE_STEPS: u64 = 1 << 20;
const STEPS_PER_BYTE: u64 = 256;

/// What one or more runs of a woven program measured. [`Profile::write`] shows it.
///
/// ```
/// use spirv_annotate::{Format, Profile};
///
/// let bytes = std::fs::read("fixtures/profile/stored/counts.profile")?;
/// let twice = Profile::parse("first", &bytes)?.plus("second", &bytes)?;
/// let mut text = Vec::new();
/// twice.write(Format::Text, &mut text)?;
/// assert!(String::from_utf8(text)?.contains("2 launches"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Profile {
    pub(crate) sources: Vec<String>,
    pub(crate) runs: Vec<Run>,
    /// Positions in `runs`, by the id of the map.
    positions: FxHashMap<u64, usize>,
    pub(crate) events: Vec<Event>,
    is_complete: bool,
}

/// A launch or a call that the trace kept. Times are nanoseconds on the machine's steady clock.
#[derive(Debug, Clone, Copy)]
pub struct Event {
    /// A position in [`Profile::sources`].
    pub source: usize,
    pub process: u64,
    pub run: usize,
    pub subject: Subject,
    pub start: u64,
    /// `None` if it never returned.
    pub end: Option<u64>,
}

#[derive(Debug, Clone, Copy)]
pub enum Subject {
    Kernel(usize),
    /// Calls in one lane nest. Work-items that take turns on a thread each have their own.
    Function {
        function: usize,
        lane: u64,
    },
}

/// What was counted, but came after the trace was full.
pub struct Dropped {
    pub launches: u64,
    pub calls: u64,
}

impl Profile {
    /// Reads the file that a woven program wrote. `source` names it in output and in errors.
    ///
    /// # Errors
    ///
    /// If the bytes are not a profile, or it is cut short, damaged or of a later format.
    pub fn parse(source: &str, bytes: &[u8]) -> Result<Self> {
        let empty = Self {
            sources: Vec::new(),
            runs: Vec::new(),
            positions: FxHashMap::default(),
            events: Vec::new(),
            is_complete: true,
        };
        empty.plus(source, bytes)
    }

    /// Adds another file. The counts of a module that both hold are summed, and other modules are appended.
    ///
    /// # Errors
    ///
    /// As for [`Profile::parse`].
    pub fn plus(mut self, source: &str, bytes: &[u8]) -> Result<Self> {
        self.read(bytes).map_err(|error| error.at(printable(source)))?;
        self.sources.push(source.to_owned());
        if !self.is_complete {
            self.runs.iter_mut().for_each(Run::note_lost_counts);
        }
        Ok(self)
    }

    /// Gives the names of the files, and any absolute paths that an earlier release stored, from a
    /// project's folder.
    #[must_use]
    pub fn relative_to(mut self, project: &Project) -> Self {
        self.sources.iter_mut().for_each(|source| *source = project.relative(source));
        for run in &mut self.runs {
            run.map.make_relative(project);
            run.report.make_relative(project);
        }
        self
    }

    /// False if a run could not grow its file, as on a full disk. Its counts are then too low.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Each traced function with its calls. One that several modules hold is listed once.
    pub(crate) fn calls(&self) -> Vec<(&map::Function, u64)> {
        let mut sums = BTreeMap::new();
        for (function, &calls) in self.runs.iter().flat_map(|run| run.map.functions.iter().zip(&run.calls)) {
            let (_, sum) = sums.entry((&function.name, &function.location)).or_insert((function, 0u64));
            *sum = sum.saturating_add(calls);
        }
        sums.into_values().collect()
    }

    pub(crate) fn dropped(&self) -> Dropped {
        let launches = self.runs.iter().flat_map(|run| &run.launches).map(|launches| launches.begun);
        let calls = self.runs.iter().flat_map(|run| run.calls.iter().copied());
        let kept_launches =
            self.events.iter().filter(|event| matches!(event.subject, Subject::Kernel(_))).count();
        Dropped {
            launches: launches.fold(0, u64::saturating_add).saturating_sub(kept_launches as u64),
            calls: calls
                .fold(0, u64::saturating_add)
                .saturating_sub((self.events.len() - kept_launches) as u64),
        }
    }

    fn read(&mut self, bytes: &[u8]) -> Result<()> {
        let records = records::read(bytes)?;
        self.is_complete &= records.is_complete;
        let (maps, rest): (Vec<_>, Vec<_>) = records.all.iter().partition(|record| record.kind == Kind::Map);
        if maps.is_empty() {
            return Err(error!(
                Malformed,
                "the profile holds no module: its program stopped, or its disk was full, as it started"
            ));
        }
        for record in maps {
            self.read_map(record.bytes).map_err(|error| damaged(record.at, error))?;
        }
        let mut budget = Budget(FREE_STEPS + STEPS_PER_BYTE * bytes.len() as u64);
        for record in rest {
            let read = match record.kind {
                Kind::Totals => self.read_totals(record.bytes).map(Ok),
                Kind::Counts => self.read_counts(record.bytes, &mut budget),
                Kind::Tally => self.read_tally(record.bytes, &mut budget),
                _ => self.read_event(record).map(Ok),
            };
            read.ok_or_else(|| damaged(record.at, "this record does not fit its module's map"))??;
        }
        Ok(())
    }

    fn read_map(&mut self, record: &[u8]) -> Result<()> {
        let stored = map::Stored::new(record)?;
        if !self.positions.contains_key(&stored.id) {
            let Document { modules: [report], .. } =
                serde_json::from_slice(stored.report).map_err(|why| {
                    error!(Malformed, "a module's map holds no report: {}", printable(&why.to_string()))
                })?;
            self.runs.push(Run::new(stored.id, stored.parse()?, report));
            self.positions.insert(stored.id, self.runs.len() - 1);
        }
        let holders = &mut self.runs[self.positions[&stored.id]].sources;
        if holders.last() != Some(&self.sources.len()) {
            holders.push(self.sources.len());
        }
        Ok(())
    }

    fn read_totals(&mut self, record: &[u8]) -> Option<()> {
        let [_, _, id, stage, begun, finished, total, min, max] = records::words(record)?;
        let run = &mut self.runs[*self.positions.get(&id)?];
        let stage = stage_in(stage, &run.map)?;
        if stage.task.is_some() {
            let calls = &mut run.stages.entry(stage).or_default().calls;
            *calls = calls.saturating_add(begun);
        } else {
            let time = |time| (finished > 0).then_some(time);
            run.launches[stage.kernel].add(Launches {
                begun,
                finished,
                total,
                min: time(min),
                max: time(max),
            });
        }
        let calls = records::words_after(record, 9);
        if calls.len() != run.calls.len() {
            return None;
        }
        run.calls.iter_mut().zip(calls).for_each(|(sum, calls)| *sum = sum.saturating_add(calls));
        Some(())
    }

    fn read_counts(&mut self, record: &[u8], budget: &mut Budget) -> Option<Result<()>> {
        let [_, _, id, stage, probe, object, size, first, step] = records::words(record)?;
        let run = &mut self.runs[*self.positions.get(&id)?];
        let stage = stage_in(stage, &run.map)?;
        let probe = site_in(probe, &run.map).filter(|probe| probe.position < run.map.probes.len())?;
        let object = position(object, &run.map.objects)?;
        let cells = records::words_after(record, 9);
        let is_one_offset = step == 0 && cells.len() == 1;
        let is_table = first == 0 && size.trailing_zeros() == step.trailing_zeros() && step.is_power_of_two();
        if size == 0 || !(is_one_offset || is_table) {
            return None;
        }
        let first = Accesses { stage, probe, object, offset: Some(first as i64), size, count: 0 };
        Some(run.add_cells(first, step, cells, budget))
    }

    /// Tallies are numbered on from the probes.
    fn read_tally(&mut self, record: &[u8], budget: &mut Budget) -> Option<Result<()>> {
        let [_, _, id, stage, site] = records::words(record)?;
        let run = &mut self.runs[*self.positions.get(&id)?];
        let (stage, Site { position, caller }) = (stage_in(stage, &run.map)?, site_in(site, &run.map)?);
        let tally = run.map.tallies.as_ref()?.get(position.checked_sub(run.map.probes.len())?)?.clone();
        let mut counters = records::words_after(record, 9);
        if counters.len() != tally.counters() {
            return None;
        }
        let progress = run.stages.entry(stage).or_default();
        for position in tally.loops {
            let trips = Trips { runs: counters.next()?, iterations: counters.next()? };
            progress.loops.entry(Site { position, caller }).or_default().add(trips);
        }
        for position in tally.exchanges {
            let traffic = Traffic { done: counters.next()?, waiting: counters.next()? };
            progress.exchanges.entry(Site { position, caller }).or_default().add(traffic);
        }
        Some(tally.tables.into_iter().try_for_each(|Table { probe, object, size, cells }| {
            let (probe, object) = (Site { position: probe as usize, caller }, object as usize);
            let first = Accesses { stage, probe, object, offset: Some(0), size: size.get(), count: 0 };
            run.add_cells(first, 1 << size.trailing_zeros(), counters.by_ref().take(cells.into()), budget)
        }))
    }

    fn read_event(&mut self, record: &Record) -> Option<()> {
        let [_, _, id, index, lane, start, end] = records::words(record.bytes)?;
        let run = *self.positions.get(&id)?;
        let subject = match record.kind {
            Kind::Launch => Subject::Kernel(position(index, &self.runs[run].map.kernels)?),
            _ => Subject::Function { function: position(index, &self.runs[run].map.functions)?, lane },
        };
        let end = (end != 0).then_some(end);
        if end.is_some_and(|end| end < start) {
            return None;
        }
        self.events.push(Event {
            source: self.sources.len(),
            process: record.process,
            run,
            subject,
            start,
            end,
        });
        Some(())
    }
}

fn position<T>(number: u64, list: &[T]) -> Option<usize> {
    usize::try_from(number).ok().filter(|&position| position < list.len())
}

/// A caller's number counts from 1, so that 0 is none. The outer `None` is for one that the map lacks.
fn caller_in(number: u64, map: &map::Map) -> Option<Option<usize>> {
    number.checked_sub(1).map_or(Some(None), |number| position(number, &map.callers).map(Some))
}

/// From the top, the word has a caller in 32 bits and a position in 32.
fn site_in(word: u64, map: &map::Map) -> Option<Site> {
    Some(Site { position: word as u32 as usize, caller: caller_in(word >> 32, map)? })
}

/// From the top, the word has a task's caller in 24 bits, its number in 8, and a kernel in 32.
fn stage_in(word: u64, map: &map::Map) -> Option<Stage> {
    let task = Task { caller: caller_in(word >> 40, map)?, number: (word >> 32) as u8 };
    Some(Stage {
        kernel: position(u64::from(word as u32), &map.kernels)?,
        task: (task.number > 0).then_some(task),
    })
}
