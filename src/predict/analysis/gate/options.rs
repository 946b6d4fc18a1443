//! What a check is asked to hold a design to.

use crate::error::{Error, Result, error};
use crate::escape::printable;
use crate::predict::analysis::report::ReportOptions;
use crate::predict::device::family::DeviceFamily;
use crate::predict::device::part::Part;
use crate::predict::duration::trip_counts::TripCounts;
use crate::translate::check::costs::{ARBITRATED, UNKNOWN};
use crate::translate::check::rule::Rule;
use crate::translate::check::speed::{SLOW_LOOP, UNTIMED};
use std::fmt;
use std::str::FromStr;

/// Choices for [`Module::check_with`](crate::Module::check_with).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckOptions {
    /// Check only the kernels whose name matches this glob, and what they call. The limits are then for those.
    pub kernel: Option<String>,
    /// Check only the functions whose name matches this glob. The limits are still for whole kernels.
    pub inside: Option<String>,
    /// The codes of rules to run besides those that always do, such as `arbitrated-memory` and `slow-loop`.
    pub select: Vec<String>,
    /// The most M20K blocks that the design may be estimated to take.
    pub max_m20k: Option<u64>,
    /// The same for DSP blocks.
    pub max_dsp: Option<u64>,
    /// The part that the design must be estimated to fit. Its family is the one to predict for.
    pub fit: Option<Fit>,
    /// The most cycles that a launch of any kernel may be predicted to take.
    pub max_cycles: Option<u64>,
    /// The trips of loops that only a run decides.
    pub trips: TripCounts,
    /// As [`ReportOptions::clock_mhz`].
    pub clock_mhz: Option<u32>,
    /// The devices to predict for.
    pub family: DeviceFamily,
    /// Whether the module is known to be linked, so that what none of its kernels calls is not built.
    pub is_linked: bool,
}

impl CheckOptions {
    /// Whether they ask for any rule that needs a prediction.
    pub fn needs_prediction(&self) -> bool {
        let selects_any = [&ARBITRATED, &UNKNOWN, &SLOW_LOOP, &UNTIMED].iter().any(|rule| self.selects(rule));
        selects_any || self.has_limit()
    }

    /// Whether they limit what the design takes of the chip.
    pub fn has_budget(&self) -> bool {
        self.limits_ram() || self.limits_dsp()
    }

    pub(super) fn limits_ram(&self) -> bool {
        self.max_m20k.is_some() || self.fit.is_some()
    }

    pub(super) fn limits_dsp(&self) -> bool {
        self.max_dsp.is_some() || self.fit.is_some()
    }

    pub(super) fn has_limit(&self) -> bool {
        self.has_budget() || self.max_cycles.is_some()
    }

    pub(super) fn is_narrowed(&self) -> bool {
        self.kernel.is_some() || self.inside.is_some()
    }

    pub(super) fn for_report(&self) -> ReportOptions {
        ReportOptions { kernel: self.kernel.clone(), trips: self.trips.clone(), ..ReportOptions::default() }
    }

    pub(super) fn selects(&self, rule: &Rule) -> bool {
        self.select.iter().any(|code| code == rule.code)
    }

    pub(super) fn predicted_family(&self) -> DeviceFamily {
        self.fit.map_or(self.family, |fit| fit.part.family())
    }
}

/// A part, and how much of it a design may take: `AGF014`, or `10AS066N3F40E2SG:80` for 80%.
///
/// ```
/// let fit: spirv_annotate::Fit = "10AS066N3F40E2SG:80".parse()?;
/// assert_eq!(fit.to_string(), "80% of 10AS066");
/// # Ok::<(), spirv_annotate::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fit {
    part: Part,
    /// In hundredths of a percent.
    share: u64,
}

const WHOLE: u64 = 10_000;

impl Fit {
    /// The part.
    pub fn part(self) -> Part {
        self.part
    }

    /// The M20K blocks that the design may take.
    pub fn m20k(self) -> u64 {
        self.share_of(self.part.m20k())
    }

    /// The DSP blocks that the design may take.
    pub fn dsp(self) -> u64 {
        self.share_of(self.part.dsp())
    }

    /// What the design may take of something that the part has so much of.
    pub(super) fn share_of(self, all: u64) -> u64 {
        all * self.share / WHOLE
    }
}

impl From<Part> for Fit {
    fn from(part: Part) -> Self {
        Self { part, share: WHOLE }
    }
}

impl FromStr for Fit {
    type Err = Error;

    /// The name of a board can have a colon too, but a word follows that.
    fn from_str(typed: &str) -> Result<Self> {
        let is_name = |end: &str| end.trim().starts_with(char::is_alphabetic);
        let Some((part, percent)) = typed.rsplit_once(':').filter(|(_, end)| !is_name(end)) else {
            return Part::find(typed).map(Self::from);
        };
        let number = percent.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
        let Some(number) = number.filter(|&number| number > 0.0 && number <= 100.0) else {
            return Err(error!(
                Syntax,
                "the percentage must be above 0 and at most 100, not `{}`",
                printable(percent)
            ));
        };
        Ok(Self { part: Part::find(part)?, share: (number * 100.0).round() as u64 })
    }
}

impl fmt::Display for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.share {
            WHOLE => self.part.fmt(f),
            share => write!(f, "{}% of {}", share as f64 / 100.0, self.part),
        }
    }
}
