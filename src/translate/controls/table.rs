//! Every control, once. Reading, printing, parsing and writing all work from this table.

use crate::translate::patch::extensions::Need;
use spirv::{Capability, Decoration, ExecutionMode, LoopControl};

/// What a control is on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Loop,
    Kernel,
}

impl Holder {
    pub const ALL: [Self; 2] = [Self::Loop, Self::Kernel];
}

/// Where a module stores a control.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// A bit of a loop's mask. Operands follow the mask in the order of their bits.
    Bit(u32),
    /// An execution mode of the entry point.
    Mode(u32),
    /// A decoration on the entry point and on the function that it wraps.
    Decoration(u32),
    /// One that is on the kernel's call operator too, and only in code for hardware.
    HardwareDecoration(u32),
}

/// What follows the key, and so the operands.
#[derive(Debug, Clone, Copy)]
pub enum Value {
    /// Nothing; the operands are always these.
    Fixed(&'static [u32]),
    Number {
        least: u32,
        most: u32,
        /// What is stored if the number is left out.
        default: Option<u32>,
        /// The operands after it.
        then: &'static [u32],
    },
    /// One of three 64-bit numbers that share a slot, each negative if it is not given.
    Count(usize),
    /// Up to three sizes, stored with the last dimension first.
    Sizes { least: usize },
}

#[derive(Debug)]
pub struct Row {
    /// As in C++.
    pub name: &'static str,
    pub slot: Slot,
    pub value: Value,
}

/// Its operands name the ids of arrays, so it has no row; see `ivdep.rs`.
pub const IVDEP: &str = "ivdep";

const fn bit(name: &'static str, bit: LoopControl, value: Value) -> Row {
    Row { name, slot: Slot::Bit(bit.bits()), value }
}

const fn mode(name: &'static str, mode: ExecutionMode, value: Value) -> Row {
    Row { name, slot: Slot::Mode(mode as u32), value }
}

const fn decoration(name: &'static str, decoration: Decoration, value: Value) -> Row {
    Row { name, slot: Slot::Decoration(decoration as u32), value }
}

const fn hardware(name: &'static str, decoration: Decoration, value: Value) -> Row {
    Row { name, slot: Slot::HardwareDecoration(decoration as u32), value }
}

/// The compiler reads each as an `int`.
const MOST: u32 = i32::MAX as u32;

const fn between(least: u32, most: u32) -> Value {
    Value::Number { least, most, default: None, then: &[] }
}

const fn fusion(is_independent: &'static [u32]) -> Value {
    Value::Number { least: 0, most: MOST, default: Some(1), then: is_independent }
}

const FLAG: Value = Value::Fixed(&[]);
const POSITIVE: Value = between(1, MOST);
const NATURAL: Value = between(0, MOST);
const LEVELS: Value = Value::Number { least: 1, most: MOST, default: Some(0), then: &[] };

/// In the order in which controls are shown.
pub const ROWS: &[Row] = &[
    bit("unroll", LoopControl::UNROLL, FLAG),
    bit("unroll", LoopControl::PARTIAL_COUNT, POSITIVE),
    bit("nounroll", LoopControl::DONT_UNROLL, FLAG),
    bit("initiation_interval", LoopControl::INITIATION_INTERVAL_ALTERA, POSITIVE),
    bit("max_concurrency", LoopControl::MAX_CONCURRENCY_ALTERA, NATURAL),
    bit("disable_loop_pipelining", LoopControl::PIPELINE_ENABLE_ALTERA, Value::Fixed(&[0])),
    bit("enable_loop_pipelining", LoopControl::PIPELINE_ENABLE_ALTERA, Value::Fixed(&[1])),
    bit("loop_coalesce", LoopControl::LOOP_COALESCE_ALTERA, LEVELS),
    bit("max_interleaving", LoopControl::MAX_INTERLEAVING_ALTERA, between(0, 1)),
    bit("speculated_iterations", LoopControl::SPECULATED_ITERATIONS_ALTERA, NATURAL),
    bit("nofusion", LoopControl::NO_FUSION_ALTERA, FLAG),
    bit("loop_count_min", LoopControl::LOOP_COUNT_ALTERA, Value::Count(0)),
    bit("loop_count_max", LoopControl::LOOP_COUNT_ALTERA, Value::Count(1)),
    bit("loop_count_avg", LoopControl::LOOP_COUNT_ALTERA, Value::Count(2)),
    bit("max_reinvocation_delay", LoopControl::MAX_REINVOCATION_DELAY_ALTERA, POSITIVE),
    mode("reqd_work_group_size", ExecutionMode::LocalSize, Value::Sizes { least: 1 }),
    mode("max_work_group_size", ExecutionMode::MaxWorkgroupSizeINTEL, Value::Sizes { least: 3 }),
    mode("max_global_work_dim", ExecutionMode::MaxWorkDimINTEL, between(1, 3)),
    mode("no_global_work_offset", ExecutionMode::NoGlobalOffsetINTEL, FLAG),
    mode("num_simd_work_items", ExecutionMode::NumSIMDWorkitemsINTEL, POSITIVE),
    mode("scheduler_target_fmax_mhz", ExecutionMode::SchedulerTargetFmaxMhzINTEL, NATURAL),
    decoration("initiation_interval", Decoration::InitiationIntervalALTERA, POSITIVE),
    decoration("max_concurrency", Decoration::MaxConcurrencyALTERA, NATURAL),
    decoration("disable_loop_pipelining", Decoration::PipelineEnableALTERA, Value::Fixed(&[0])),
    decoration("pipelined", Decoration::PipelineEnableALTERA, Value::Fixed(&[1])),
    hardware("stall_free_clusters", Decoration::StallFreeALTERA, FLAG),
    hardware("use_stall_enable_clusters", Decoration::StallEnableALTERA, FLAG),
    hardware("loop_fuse", Decoration::FuseLoopsInFunctionALTERA, fusion(&[0])),
    hardware("loop_fuse_independent", Decoration::FuseLoopsInFunctionALTERA, fusion(&[1])),
];

/// The compiler refuses each of these beside `disable_loop_pipelining`.
pub const NEED_PIPELINING: [&str; 5] =
    ["initiation_interval", "max_concurrency", "speculated_iterations", "max_reinvocation_delay", IVDEP];

/// Every single task has this mode with the operand 0, which is no choice of the user's.
pub const WORK_DIMENSIONS: Slot = Slot::Mode(ExecutionMode::MaxWorkDimINTEL as u32);

impl Row {
    pub fn holder(&self) -> Holder {
        if matches!(self.slot, Slot::Bit(_)) { Holder::Loop } else { Holder::Kernel }
    }

    /// Whether setting this takes `other` away, though it has another slot.
    pub fn replaces(&self, other: &Row) -> bool {
        ["unroll", "_clusters"].iter().any(|kind| self.name.ends_with(kind) && other.name.ends_with(kind))
    }
}

pub fn named(name: &str, holder: Holder) -> impl Iterator<Item = &'static Row> {
    ROWS.iter().filter(move |row| row.name == name && row.holder() == holder)
}

/// The name of the control that the compiler also takes under `name`, or else `name`.
pub fn usual_name(name: &str) -> &str {
    match name {
        "ii" => "initiation_interval",
        "loop_unroll" => "unroll",
        _ => name,
    }
}

pub fn is_control(name: &str, holder: Holder) -> bool {
    named(name, holder).next().is_some() || (name == IVDEP && holder == Holder::Loop)
}

pub fn names(holder: Holder) -> impl Iterator<Item = &'static str> {
    let rows = ROWS.iter().filter(move |row| row.holder() == holder);
    rows.map(|row| row.name).chain((holder == Holder::Loop).then_some(IVDEP))
}

/// The slot of a kernel's control that is stored as this decoration.
pub fn decorated(number: u32) -> Option<Slot> {
    let mut slots = ROWS.iter().map(|row| row.slot);
    slots.find(|&slot| slot == Slot::Decoration(number) || slot == Slot::HardwareDecoration(number))
}

/// What `OpLoopControlINTEL` itself needs.
pub const UNSTRUCTURED: Need = (Capability::UnstructuredLoopControlsINTEL, "unstructured_loop_controls");

impl Slot {
    pub fn need(self) -> Option<Need> {
        let is_mode = |mode: ExecutionMode| self == Self::Mode(mode as u32);
        Some(match self {
            Self::Bit(bit) if bit < LoopControl::INITIATION_INTERVAL_ALTERA.bits() => return None,
            Self::Bit(_) => (Capability::FPGALoopControlsALTERA, "fpga_loop_controls"),
            Self::Mode(_) if is_mode(ExecutionMode::LocalSize) => return None,
            Self::Mode(_)
                if is_mode(ExecutionMode::MaxWorkgroupSizeINTEL)
                    || is_mode(ExecutionMode::MaxWorkDimINTEL)
                    || is_mode(ExecutionMode::NoGlobalOffsetINTEL) =>
            {
                (Capability::KernelAttributesINTEL, "kernel_attributes")
            }
            Self::Mode(_) => (Capability::FPGAKernelAttributesINTEL, "kernel_attributes"),
            Self::Decoration(_) => (
                Capability::FPGAInvocationPipeliningAttributesALTERA,
                "fpga_invocation_pipelining_attributes",
            ),
            Self::HardwareDecoration(number) if number == Decoration::StallEnableALTERA as u32 => {
                (Capability::FPGAClusterAttributesALTERA, "fpga_cluster_attributes")
            }
            Self::HardwareDecoration(number) if number == Decoration::StallFreeALTERA as u32 => {
                (Capability::FPGAClusterAttributesV2ALTERA, "fpga_cluster_attributes")
            }
            Self::HardwareDecoration(_) => (Capability::LoopFuseALTERA, "loop_fuse"),
        })
    }
}

/// How many of the operands in `rest` belong to a bit of a loop's mask; `None` for an unknown bit.
pub fn operand_count(bit: u32, rest: &[u32]) -> Option<usize> {
    let flags = LoopControl::UNROLL
        | LoopControl::DONT_UNROLL
        | LoopControl::DEPENDENCY_INFINITE
        | LoopControl::NO_FUSION_ALTERA;
    Some(match LoopControl::from_bits(bit)? {
        LoopControl::DEPENDENCY_ARRAY_ALTERA => (*rest.first()? as usize).checked_mul(2)?.checked_add(1)?,
        LoopControl::LOOP_COUNT_ALTERA => 6,
        known => usize::from(!flags.contains(known)),
    })
}

/// The operands of each slot that a loop or kernel has.
pub type Stored = std::collections::BTreeMap<Slot, Vec<u32>>;
