//! The flags for what decides a design's timing, and a module does not say: trip counts, and the clock.

use super::input::Input;
use super::terminal;
use anyhow::{Result, bail};
use spirv_annotate::{Error, ErrorKind, GivenTrips, Module, Profile, TripCounts};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

#[derive(clap::Args)]
pub struct Premises {
    /// The trips of a loop that only a run decides, as in fir.cpp:23=1024
    #[arg(long, value_name = "SOURCE:LINE=N", value_delimiter = ',')]
    trips: Vec<GivenTrips>,

    /// Take such trips from a run of the same code, made by `build --profile`
    #[arg(long, value_name = "PROFILE")]
    profile: Option<PathBuf>,

    /// The clock that the back end is to aim for, as with -Xsclock [default: its own choice, or that of a report]
    #[arg(long, value_name = "MHZ", value_parser = clap::value_parser!(u32).range(1..=2000))]
    pub clock: Option<u32>,
}

/// The flags while modules are read. A loop or a kernel needs to be in only one of them.
pub struct TripSources<'a> {
    flags: &'a Premises,
    profile: Option<Profile>,
    /// For each entry.
    searches: Mutex<Vec<Search>>,
    has_met_profile: AtomicBool,
}

#[derive(Clone)]
enum Search {
    Missed(Option<Error>),
    Found,
}

impl Premises {
    /// `output` is where the command will write.
    pub fn open(&self, output: &Path) -> Result<TripSources<'_>> {
        super::output::ensure_not_an_input(output, self.profile.iter().map(PathBuf::as_path))?;
        let read = |path: &Path| -> Result<Profile> {
            let input = Input::open(path)?;
            Ok(Profile::parse(&input.name, input.bytes())?)
        };
        Ok(TripSources {
            flags: self,
            profile: self.profile.as_deref().map(read).transpose()?,
            searches: Mutex::new(vec![Search::Missed(None); self.trips.len()]),
            has_met_profile: AtomicBool::new(false),
        })
    }
}

impl TripSources<'_> {
    pub fn counts(&self, module: &Module) -> Result<TripCounts> {
        let measured = self.profile.as_ref().map(|profile| profile.trips_for(module)).transpose()?.flatten();
        self.has_met_profile.fetch_or(measured.is_some(), Ordering::Relaxed);
        let (mut counts, mut given) = (measured.unwrap_or_default(), Vec::new());
        for (position, entry) in self.flags.trips.iter().enumerate() {
            let outcome = counts.give(module, entry);
            let mut searches = self.searches.lock().unwrap_or_else(PoisonError::into_inner);
            match (outcome, &mut searches[position]) {
                (Ok(loops), search) => {
                    *search = Search::Found;
                    given.push((entry, loops));
                }
                (Err(error), _) if error.kind() != ErrorKind::NoMatch => return Err(error.into()),
                // Modules are read side by side, so their order must not choose the message.
                (Err(error), Search::Missed(miss)) => {
                    *miss = miss.take().into_iter().chain([error]).max_by_key(Error::to_string)
                }
                (Err(_), Search::Found) => {}
            }
        }
        warn_of_fixed_trips(module, &given);
        Ok(counts)
    }

    /// Fails if an entry or the profile was for none of the modules.
    pub fn finish(self) -> Result<()> {
        for search in self.searches.into_inner().unwrap_or_else(PoisonError::into_inner) {
            if let Search::Missed(Some(error)) = search {
                bail!("--trips: {error}");
            }
        }
        match &self.flags.profile {
            Some(path) if !self.has_met_profile.into_inner() => {
                bail!("{}: it is a profile of other code: it has none of these kernels", path.display())
            }
            _ => Ok(()),
        }
    }
}

/// `given` has each entry with the ids of its loops.
fn warn_of_fixed_trips(module: &Module, given: &[(&GivenTrips, Vec<u32>)]) {
    if given.is_empty() {
        return;
    }
    let controls = module.controls();
    for (entry, ids) in given {
        let loops: Vec<_> = controls.loops().iter().filter(|it| ids.contains(&it.id())).collect();
        let are_fixed = loops.iter().all(|it| it.trip_count().or(it.total_trips()).is_some());
        let other = loops.iter().find(|it| it.trip_count() != Some(entry.trips()));
        if let (true, Some(location)) = (are_fixed, other.and_then(|it| it.location())) {
            terminal::warning(format_args!(
                "the code fixes the trips of {location}, so --trips does not change them"
            ));
        }
    }
}
