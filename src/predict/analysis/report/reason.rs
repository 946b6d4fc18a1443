//! The sentence that says why a memory has its verdict.

use crate::escape::printable;
use crate::limits::report as limits;
use crate::predict::banking::system::{Build, Ground, System, WorstCycle};
use crate::predict::banking::usage::WIDEST_ACCESS;
use crate::predict::design::system::CycleLine;
use crate::predict::graph::access::{Cause, Doubt, SMALL_BYTES};
use crate::translate::source::{Location, Module, file_name};

/// Lines that a sentence names one by one.
const NAMED_LINES: usize = 4;

const NOT_ACCESSED: &str = "nothing accesses it";

pub const DEFAULT_SIZE: &str = "; the back end gives a local accessor 16 kB, whatever the host asks for";

/// Why a memory may be other than it seems.
#[derive(Clone, Copy)]
pub enum Uncertainty {
    Code(Doubt),
    Merged,
    /// Members with attributes lie in it, and it could not be split.
    Unsplit,
    /// It is an `fpga_mem` in a module for the emulator, where only names tell the properties.
    UnknownProperties,
    /// It is a member of a type that stands for several classes, so its attributes may be another's.
    SeveralClasses,
}

/// What a sentence cites, of which a prediction knows nothing.
pub struct Evidence<'a> {
    /// Those of the worst cycle.
    pub lines: &'a [CycleLine],
    pub uncertainty: Option<Uncertainty>,
    /// Where the memory is declared.
    pub home: Option<&'a Location>,
}

pub fn sentence(module: &Module, system: &System, evidence: &Evidence) -> String {
    let Evidence { lines, uncertainty, home } = *evidence;
    let worst = system.build.as_ref().and_then(|build| Some((build, build.worst.as_ref()?)));
    let ports =
        || worst.map_or(NOT_ACCESSED.to_owned(), |(build, worst)| against_ports(build, worst, lines, home));
    match system.ground {
        Ground::AskedForRegisters => "its attribute asks for registers".to_owned(),
        Ground::ConstantIndexes => "every index is a constant after unrolling".to_owned(),
        Ground::Small => format!("a single task keeps up to {SMALL_BYTES} bytes in registers"),
        Ground::NeverRead => "nothing reads it, so it is not built".to_owned(),
        Ground::ReadOnly if system.build.is_none() => {
            "every read is a constant, so it is not built".to_owned()
        }
        Ground::ReadOnly => "it is never written, so each read gets a copy of its own".to_owned(),
        Ground::Ports => ports(),
        Ground::NoRoom => format!("{}, since no part of the family has room for that", ports()),
        Ground::SlowLoop => {
            format!(
                "{}; but its loop does not start an iteration every cycle, so they may take turns",
                ports()
            )
        }
        Ground::IrregularBanking => "its banking is invalid, or not a run of address bits".to_owned(),
        Ground::TooWide => format!("an access is past the limit of {WIDEST_ACCESS} bytes"),
        Ground::InDoubt => match uncertainty {
            Some(Uncertainty::Code(doubt)) => doubted(module, doubt, home),
            Some(Uncertainty::Merged) => {
                "it is merged with another array, and their accesses are not added up".to_owned()
            }
            Some(Uncertainty::SeveralClasses) => {
                "the link has given its class and another one type, so its attributes may be the other's; \
                compile with `-fno-sycl-early-optimizations`, or report on the object"
                    .to_owned()
            }
            Some(Uncertainty::UnknownProperties) => {
                "the module does not tell the properties of its `fpga_mem`; \
                compile it for hardware, or with debug information"
                    .to_owned()
            }
            _ => "its members have attributes, but it could not be split into them".to_owned(),
        },
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn against_ports(build: &Build, worst: &WorstCycle, lines: &[CycleLine], home: Option<&Location>) -> String {
    let (demand, ports) = (worst.demand, build.ports);
    let bank = |preposition| match worst.bank {
        Some(bank) => format!(" {preposition} bank {bank}"),
        None => format!(", and all may be {preposition} one bank"),
    };
    let write_ports = ports.for_stores(demand.loads > 0);
    if demand.stores > write_ports {
        let storing = subject(lines.iter().filter(|line| line.writes > 0), "store", home);
        let (count, ports) = (demand.stores, counted(write_ports, "write port"));
        return format!(
            "{storing} {count} times a cycle{}, which has {ports}",
            bank(if worst.bank.is_some() { "into" } else { "in" })
        );
    }
    if ports.replicates(demand) == Some(1) {
        let made =
            [(demand.loads, "load"), (demand.stores, "store")].into_iter().filter(|&(count, _)| count > 0);
        let made: Vec<_> = made.map(|(count, noun)| counted(count, noun)).collect();
        if made.is_empty() {
            return NOT_ACCESSED.to_owned();
        }
        return format!("its busiest bank has ports for its {} a cycle", made.join(" and "));
    }
    let loading = subject(lines.iter().filter(|line| line.reads > 0), "load", home);
    let replicates = match (ports.replicates(demand), ports.max_replicates) {
        (None, Some(1)) => " and may not be replicated".to_owned(),
        (None, Some(most)) => format!(" in each of at most {most} replicates"),
        _ => format!(" in each of {} replicates", build.replicates),
    };
    let read_ports = counted(ports.for_loads(demand.stores), "read port");
    format!("{loading} {} times a cycle{}, which has {read_ports}{replicates}", demand.loads, bank("from"))
}

/// `line 42 stores`, or `lines 42 and 44 store`.
fn subject<'a>(lines: impl Iterator<Item = &'a CycleLine>, verb: &str, home: Option<&Location>) -> String {
    let mut locations: Vec<_> = lines.filter_map(|line| line.location.as_ref()).collect();
    locations.sort_unstable();
    locations.dedup();
    match locations.len() {
        0 => format!("the code {verb}s"),
        1 => format!("{} {verb}s", named_lines(&locations, home)),
        _ => format!("{} {verb}", named_lines(&locations, home)),
    }
}

/// `line 42`, or `lines 42 and 44`.
pub fn named_lines(locations: &[&Location], home: Option<&Location>) -> String {
    let mut names: Vec<_> =
        locations.iter().take(NAMED_LINES).map(|location| line_name(location, home)).collect();
    if locations.len() > NAMED_LINES {
        names.push(format!("{} more", locations.len() - NAMED_LINES));
    }
    match names.split_last() {
        None => "an unknown line".to_owned(),
        Some((only, [])) => format!("line {only}"),
        Some((last, others)) => format!("lines {} and {last}", others.join(", ")),
    }
}

fn line_name(location: &Location, home: Option<&Location>) -> String {
    if home.is_some_and(|home| home.file() == location.file()) {
        return location.line().to_string();
    }
    format!("{} of {}", location.line(), printable(file_name(location.file())))
}

fn doubted(module: &Module, Doubt { cause, at }: Doubt, home: Option<&Location>) -> String {
    let at = module
        .users_line(at)
        .map_or(String::new(), |location| format!(" at line {}", line_name(&location, home)));
    let escapes = "so accesses through unresolved pointers may touch it";
    match cause {
        Cause::Unfollowed => {
            format!("its address goes{at} into an operation that is not followed, {escapes}")
        }
        Cause::Stored => format!("its address is stored{at} where it is not followed, {escapes}"),
        Cause::TooManyTargets => {
            format!("a pointer{at} is past the limit of {} targets, {escapes}", limits::TARGETS)
        }
        Cause::UnknownSize => format!("an access{at} covers a number of bytes that is not known"),
        Cause::Unmodelled => {
            format!("an instruction or decoration{at} that touches it has a meaning that is not modelled")
        }
        Cause::External => format!("it is passed{at} to a function whose code is not in this module"),
        Cause::UnknownTrips => {
            format!("the loop{at} is to be fully unrolled, and no constant trip count was found for it")
        }
        Cause::UnrollLimit => format!("the loop{at} is past the limit of unrolling"),
        Cause::Recursion => format!("the call{at} is recursive"),
        Cause::Irreducible => format!("the function{at} has a loop with two entries"),
        Cause::StepLimit => format!("the kernel is past the limit of the analysis{at}"),
    }
}
