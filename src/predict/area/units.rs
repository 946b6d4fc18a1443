//! The load-store units that reach memory off the chip.
//!
//! Accesses to neighbouring bytes share a unit, unless another that may overlap them lies between. So an unrolled
//! `y[i] = a * x[i]` has two units if the pointers are `restrict`, and else two for each copy.

use super::cells::covers;
use super::{Area, Hardware, Source, Survey};
use crate::predict::banking::habits::Habits;
use crate::predict::device::units::{DEFAULT_CACHE_BYTES, Language, Unit, WORD_BYTES};
use crate::predict::graph::access::{Access, Direction, WHOLE_KERNEL};
use crate::predict::graph::address::Base;
use crate::predict::graph::loops::LoopId;
use crate::predict::graph::node::{NodeId, Operation, Target};
use rustc_hash::{FxHashMap, FxHashSet};

/// A longer copy is a loop around one unit.
const WIDEST_COPY: u64 = 4 * WORD_BYTES;

/// What `ext::intel::lsu` asks for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct UnitControl {
    pub coalesces_bursts: bool,
    pub prefetches: bool,
    pub cache_bytes: Option<u64>,
    /// Whether it may not share a unit with its neighbours.
    pub stays_apart: bool,
}

impl UnitControl {
    fn unit(self, direction: Direction) -> Unit {
        match (direction, self.cache_bytes) {
            (Direction::Store, _) if self.coalesces_bursts => Unit::BurstStore,
            (Direction::Store, _) => Unit::PipelinedStore,
            (Direction::Load, Some(bytes @ 1..)) => Unit::CachedLoad(bytes),
            (Direction::Load, _) if self.prefetches => Unit::PrefetchingLoad,
            (Direction::Load, _) if self.coalesces_bursts => Unit::BurstLoad,
            (Direction::Load, _) => Unit::PipelinedLoad,
        }
    }
}

/// Accesses with the same may share a unit, if they are neighbours.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Company {
    buffer: usize,
    base: Base,
    direction: Direction,
    region: u32,
    /// How many accesses before it may overlap it at a distance that is not known.
    obstacles: u64,
    /// Its own node, if it stays apart.
    alone: Option<NodeId>,
}

struct Request<'g> {
    company: Company,
    access: &'g Access,
    control: Option<UnitControl>,
}

impl Request<'_> {
    fn end(&self) -> i64 {
        let size = self.access.size.filter(|&size| size <= WIDEST_COPY).unwrap_or(WORD_BYTES);
        self.access.address.constant.saturating_add(size as i64)
    }

    /// Whether `bytes` from here are sure to start a word that holds them, or one of the widest.
    fn is_aligned(&self, bytes: u64) -> bool {
        let (number, mask) = (self.access.address.number, bytes.min(WORD_BYTES).next_power_of_two() - 1);
        number.known & mask == mask && number.ones & mask == 0
    }
}

/// What a node is to the units.
#[derive(Clone, Copy, Default)]
pub struct Role {
    /// Whether it gives a unit its address. The other accesses that share the unit need none.
    pub is_first: bool,
    /// Whether the pipeline waits for it: a slow load, or a store that a load must see.
    pub is_slow: bool,
}

/// Gives the role of each node.
pub fn add(survey: &Survey, source: &impl Source, area: &mut Area) -> Vec<Role> {
    let (graph, family) = (survey.graph, survey.kernel.family);
    let mut roles = vec![Role::default(); graph.nodes.len()];
    let mut assign = |node: NodeId, role| node.position().into_iter().for_each(|it| roles[it] = role);
    let mut add = |unit: Unit, first: NodeId, count| {
        let each = unit.cost(survey.platform, Habits::of(family).block);
        area.pieces.push(survey.piece(Hardware::Unit(unit), first, count, each));
    };
    let requests = requests(survey, source);
    let chooser = Chooser { survey, conflicts: Conflicts::of(survey, &requests) };
    let mut rest = &requests[..];
    while let [first, ..] = rest {
        let (group, bytes) = neighbours(rest);
        let direction = first.company.direction;
        let unit =
            first.control.map_or_else(|| chooser.unit(first, bytes), |control| control.unit(direction));
        let lanes = if survey.lanes() > 1 && chooser.is_indirect(first.access) { survey.lanes() } else { 1 };
        // Work-items stream through `x[id]` and `x[id + 1]` apart.
        let is_two_streams = matches!(unit, Unit::BurstLoad | Unit::DependentLoad)
            && !graph.is_single_task
            && !survey.platform.is_standard_edition()
            && first.access.size < Some(bytes)
            && !first.is_aligned(bytes);
        add(unit, first.access.node, bytes.div_ceil(WORD_BYTES).max(1 + u64::from(is_two_streams)) * lanes);
        let is_slow =
            unit.is_slow() || (unit == Unit::BurstStore && chooser.conflicts.meets(first, Direction::Load));
        for (position, request) in group.iter().enumerate() {
            assign(request.access.node, Role { is_first: position == 0, is_slow });
        }
        rest = &rest[group.len()..];
    }
    // Through a pointer that is not followed, accesses at constant offsets from one address are taken to share a unit.
    let mut seen = FxHashSet::default();
    for node in survey.live_nodes() {
        let Operation::Access(direction, Target::Unknown) = graph.nodes[node].operation else { continue };
        let address = graph.nodes.inputs(node)[0];
        // Only a private variable whose address has escaped is at a constant address.
        if address == NodeId::CONSTANT {
            continue;
        }
        let control = source.unit_control(graph.nodes[node].position.at);
        let unit = control
            .unwrap_or(UnitControl { coalesces_bursts: true, ..UnitControl::default() })
            .unit(direction);
        let is_first = seen.insert((address, direction));
        if is_first {
            add(unit, node, 1);
        }
        assign(node, Role { is_first, is_slow: unit.is_slow() });
    }
    roles
}

/// The live accesses to buffers, by company and then by address.
fn requests<'g>(survey: &Survey<'g>, source: &impl Source) -> Vec<Request<'g>> {
    let buffers = &survey.graph.buffers;
    let all = buffers
        .iter()
        .enumerate()
        .flat_map(|(buffer, it)| it.accesses.iter().map(move |access| (buffer, access)));
    let mut live: Vec<_> = all.filter(|(_, access)| survey.liveness.needs(access.node)).collect();
    live.sort_by_key(|(_, access)| access.node);
    drop_forwarded_loads(survey, &mut live);

    // The buffers that are not `restrict` may all overlap. Accesses with one base are a known distance apart.
    let mut may_overlap = FxHashMap::<Option<usize>, Tally>::default();
    let mut related = FxHashMap::<(usize, Base), Tally>::default();
    let request = |(buffer, access): (usize, &'g Access)| {
        let (base, direction, control) =
            (access.address.base, access.site.direction, source.unit_control(access.site.at));
        let all =
            may_overlap.entry(buffers[buffer].is_restrict.then_some(buffer)).or_default().count(direction);
        let obstacles = all - related.entry((buffer, base)).or_default().count(direction);
        let stays_apart =
            base == Base::UNRELATED || access.is_ordered || control.is_some_and(|it| it.stays_apart);
        let (region, alone) = (access.when.region, stays_apart.then_some(access.node));
        Request { company: Company { buffer, base, direction, region, obstacles, alone }, access, control }
    };
    let mut requests: Vec<_> = live.into_iter().map(request).collect();
    requests.sort_by_key(|request| (request.company, request.access.address.constant));
    requests
}

/// In `y[0] = a; y[0] *= b;` the load gets its value from the store, and needs no unit.
fn drop_forwarded_loads(survey: &Survey, accesses: &mut Vec<(usize, &Access)>) {
    let graph = survey.graph;
    let place = |buffer, access: &Access| (buffer, access.address.base, access.address.constant, access.size);
    let mut last_stores = FxHashMap::default();
    accesses.retain(|&(buffer, access)| {
        let class = graph.buffers[buffer].is_restrict.then_some(buffer);
        if access.site.direction == Direction::Store {
            last_stores.insert(class, (buffer, access));
            return true;
        }
        let is_plain = |it: &Access| it.is_certain && !it.is_ordered && it.address.base != Base::UNRELATED;
        !last_stores.get(&class).is_some_and(|&(stored, store)| {
            place(stored, store) == place(buffer, access)
                && is_plain(store)
                && is_plain(access)
                && covers(graph, store.when, access.when)
        })
    });
}

#[derive(Default)]
struct Tally {
    loads: u64,
    stores: u64,
}

impl Tally {
    /// Adds an access, and gives how many so far it could not be moved past. Loads can pass each other.
    fn count(&mut self, direction: Direction) -> u64 {
        if direction == Direction::Load {
            self.loads += 1;
            self.stores
        } else {
            self.stores += 1;
            self.loads + self.stores
        }
    }
}

/// The first requests, as far as they leave no gap, and the bytes that they cover.
fn neighbours<'r, 'g>(requests: &'r [Request<'g>]) -> (&'r [Request<'g>], u64) {
    let first = &requests[0];
    let mut end = first.end();
    let adjoins = |request: &&Request| {
        let adjoins = request.company == first.company && request.access.address.constant <= end;
        end = if adjoins { end.max(request.end()) } else { end };
        adjoins
    };
    let count = requests.iter().take_while(adjoins).count();
    (&requests[..count], end.abs_diff(first.access.address.constant))
}

/// Tells whether an access can meet another to the same bytes while its loop nest runs.
struct Conflicts<'a> {
    survey: &'a Survey<'a>,
    /// By [`Self::class`], direction and outermost loop.
    present: FxHashSet<(Option<usize>, Direction, Option<LoopId>)>,
}

impl<'a> Conflicts<'a> {
    fn of(survey: &'a Survey<'a>, requests: &[Request]) -> Self {
        let mut conflicts = Self { survey, present: FxHashSet::default() };
        for Request { company, access, .. } in requests {
            conflicts.present.insert((
                conflicts.class(company.buffer),
                company.direction,
                conflicts.outermost(access),
            ));
        }
        conflicts
    }

    fn meets(&self, request: &Request, other: Direction) -> bool {
        self.present.contains(&(self.class(request.company.buffer), other, self.outermost(request.access)))
    }

    /// `None` for the buffers that may overlap. Work-items need not see each other's stores, so only a single task
    /// has to fear another pointer.
    fn class(&self, buffer: usize) -> Option<usize> {
        let graph = self.survey.graph;
        (graph.buffers[buffer].is_restrict || !graph.is_single_task).then_some(buffer)
    }

    /// Work-items follow each other through all of a kernel, as through one loop.
    fn outermost(&self, access: &Access) -> Option<LoopId> {
        let graph = self.survey.graph;
        if graph.is_single_task { graph.nest(self.survey.loop_of(access.node)?).last() } else { None }
    }
}

/// Picks the kind of unit where no control does.
struct Chooser<'a> {
    survey: &'a Survey<'a>,
    conflicts: Conflicts<'a>,
}

impl Chooser<'_> {
    fn unit(&self, request: &Request, bytes: u64) -> Unit {
        let (graph, access) = (self.survey.graph, request.access);
        if access.site.direction == Direction::Store {
            return if self.conflicts.meets(request, Direction::Load) {
                Unit::AcknowledgedStore
            } else {
                Unit::BurstStore
            };
        } else if self.conflicts.meets(request, Direction::Store) {
            return Unit::DependentLoad;
        } else if access.is_ordered {
            return Unit::BurstLoad;
        }
        // A load is hoisted out of the loops in which it stands still.
        let nest = self.survey.loop_of(access.node).into_iter().flat_map(|inner| graph.nest(inner));
        let steps: Vec<_> =
            nest.map(|around| graph.step(access, around)).skip_while(|&step| step == Some(0)).collect();
        let can_prefetch =
            self.survey.platform.language == Language::Sycl && !self.survey.kernel.family.is_hyperflex();
        let cached = if request.is_aligned(bytes) {
            Unit::CachedLoad(DEFAULT_CACHE_BYTES)
        } else if self.survey.platform.is_standard_edition() {
            Unit::BurstLoad
        } else {
            Unit::NonAlignedCachedLoad
        };
        let is_shared = || !self.survey.causes().follows_own_id(self.survey, access.node);
        match steps[..] {
            _ if !graph.is_single_task && (!steps.is_empty() || self.is_indirect(access) || is_shared()) => {
                cached
            }
            [] if can_prefetch && self.follows_work_items(access, bytes) => Unit::PrefetchingLoad,
            [_, _, ..] if self.is_indirect(access) => cached,
            [Some(step), ..] if can_prefetch && step == bytes as i64 => Unit::PrefetchingLoad,
            _ if steps.contains(&Some(0)) => cached,
            _ => Unit::BurstLoad,
        }
    }

    /// Whether each work-item reads the `bytes` after those of the one before.
    fn follows_work_items(&self, access: &Access, bytes: u64) -> bool {
        access.when.arm == WHOLE_KERNEL
            && access.address.terms.iter().all(|term| term.factor == bytes as i64)
            && self.survey.causes().is_own_id(self.survey, access.node)
    }

    fn is_indirect(&self, access: &Access) -> bool {
        self.survey.causes().is_indirect(self.survey, access.node)
    }
}
