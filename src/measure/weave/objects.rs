//! The variables that a run counts by: those that are memories, and those whose members are.

use super::targets::Home;
use crate::limits;
use crate::measure::profile::map::{MOST_REPEATS, Object, Repeat, View};
use crate::translate::module::Function;
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use crate::translate::words::{Id, numbers};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirv::{Decoration, FunctionParameterAttribute, Op};

/// Members of one variable that are told apart. An array of structs counts as one struct.
pub const MOST_VIEWS: usize = 256;

pub struct Objects<'m> {
    module: &'m Module<'m>,
    /// The type that the code takes a variable for, where the module has only bytes.
    retyped: FxHashMap<Id, Id>,
    memories: FxHashMap<Place, usize>,
    /// Whether a link has given several classes one struct type, which then has the views of them all.
    has_shared_structs: bool,
    /// For each variable, the memories that it is or is split into.
    own_views: FxHashMap<Id, Vec<View>>,
    /// By memory, those variables.
    owners: Vec<SmallVec<[Id; 1]>>,
    /// The variables that are one memory each.
    pub wholes: FxHashSet<Id>,
    /// The parameters that stand for local accessors, whose size the host chooses.
    accessors: FxHashSet<Id>,
    /// For each type, where the members that are memories lie in it.
    views: FxHashMap<Id, Vec<View>>,
    /// The types that some call may copy, to an address that no variable has.
    copied_types: FxHashSet<Id>,
    by_value: FxHashSet<Id>,
    positions: FxHashMap<Id, u32>,
    pub variables: Vec<Id>,
    pub entries: Vec<Object>,
    slots: u32,
    /// Whether a type had more members than are followed.
    pub is_cut: bool,
}

impl<'m> Objects<'m> {
    /// `homes` are those of the map's memories.
    pub fn new(module: &'m Module<'m>, homes: &[Home], retyped: FxHashMap<Id, Id>) -> Self {
        let attributes = module.decorations(|number| number == Decoration::FuncParamAttr as u32);
        let by_value = attributes.iter().filter(|attribute| {
            numbers(module.operands(attribute)).next() == Some(FunctionParameterAttribute::ByVal as u32)
        });
        let by_value: FxHashSet<_> = by_value.map(|attribute| attribute.target.id).collect();
        let mut objects = Self {
            module,
            retyped,
            memories: homes.iter().enumerate().map(|(memory, home)| (home.place, memory)).collect(),
            has_shared_structs: false,
            own_views: FxHashMap::default(),
            owners: Vec::new(),
            wholes: FxHashSet::default(),
            accessors: FxHashSet::default(),
            views: FxHashMap::default(),
            copied_types: by_value.iter().filter_map(|&parameter| module.pointee(parameter)).collect(),
            by_value,
            positions: FxHashMap::default(),
            variables: Vec::new(),
            entries: Vec::new(),
            slots: 0,
            is_cut: false,
        };
        objects.survey_types();
        objects.survey_variables(homes);
        objects
    }

    fn survey_variables(&mut self, homes: &[Home]) {
        let (module, mut receivers) = (self.module, None);
        for (memory, home) in homes.iter().enumerate() {
            let mut owners = SmallVec::new();
            match home.place {
                Place::Parameter(id) => {
                    self.accessors.insert(id);
                    owners.push(id);
                }
                Place::Variable(id) if module.variable(id).is_some() => owners.push(id),
                Place::Variable(slot) => {
                    owners = with_receivers(slot, receivers.get_or_insert_with(|| result_receivers(module)))
                }
                _ => {}
            }
            owners.retain(|&mut owner| {
                let (start, repeats) = match home.field {
                    Some((member, start)) => {
                        (start, repeats_around(module, self.type_of(owner), member, start))
                    }
                    None => (0, Some(Vec::new())),
                };
                let Some(repeats) = repeats else { return false };
                self.own_views.entry(owner).or_default().push(View { memory, start, repeats });
                true
            });
            if home.field.is_none() {
                self.wholes.extend(&owners);
            }
            self.owners.push(owners);
        }
    }

    /// The variables that a memory is or is split off, unless it is a member with attributes.
    pub fn owners(&self, memory: usize) -> &[Id] {
        &self.owners[memory]
    }

    /// A type's parts precede it, so one pass does without recursion.
    fn survey_types(&mut self) {
        let module = self.module;
        for definition in module.each(&module.index.types) {
            let Some((id, layout)) = definition.id(0).and_then(|id| Some((id, module.layout(id)?))) else {
                continue;
            };
            let mut views = Vec::new();
            let mut is_copied = false;
            if definition.is(Op::TypeArray)
                && let Some(element) = definition.id(1)
            {
                is_copied = self.copied_types.contains(&element);
                if layout.size > 0
                    && let Some(stride @ 1..) = module.size_of(element)
                {
                    let outer = Repeat { stride, count: layout.size / stride };
                    for inner in self.views_in(element).iter() {
                        views.push(View { repeats: [&[outer], &inner.repeats[..]].concat(), ..*inner });
                    }
                }
            }
            for ((index, part), &start) in (0..).zip(definition.ids(1)).zip(&layout.offsets) {
                is_copied |= self.copied_types.contains(&part);
                let members = module.members_at(id, index).map(|it| self.memories.get(&Place::Member(it)));
                let members: SmallVec<[_; 1]> = members.collect();
                views.extend(members.iter().flatten().map(|&&memory| View {
                    memory,
                    start,
                    repeats: Vec::new(),
                }));
                self.has_shared_structs |= members.len() > 1;
                // As in the report, a member that is a memory is kept whole.
                if members.iter().all(Option::is_some) {
                    continue;
                }
                let inner = self.views_in(part).iter().take((MOST_VIEWS + 1).saturating_sub(views.len()));
                views.extend(
                    inner.map(|inner| View { start: start.saturating_add(inner.start), ..inner.clone() }),
                );
            }
            let found = views.len();
            views.retain(|view| view.repeats.len() <= MOST_REPEATS);
            views.truncate(MOST_VIEWS);
            self.is_cut |= views.len() < found;
            if !views.is_empty() {
                self.views.insert(id, views);
            }
            if is_copied {
                self.copied_types.insert(id);
            }
        }
    }

    fn type_of(&self, variable: Id) -> Option<Id> {
        self.retyped.get(&variable).copied().or_else(|| self.module.pointee(variable))
    }

    fn views_in(&self, type_id: Id) -> &[View] {
        self.views.get(&type_id).map_or(&[], Vec::as_slice)
    }

    /// The members inside a variable that are memories, unless it is one as a whole.
    pub fn members_of(&self, variable: Id) -> impl Iterator<Item = &View> {
        let views = match self.type_of(variable) {
            Some(type_id) if !self.wholes.contains(&variable) => self.views_in(type_id),
            _ => &[],
        };
        let is_own = move |view: &&View| self.memory_at(variable, view.start) == Some(view.memory);
        views.iter().filter(move |view| !self.has_shared_structs || is_own(view))
    }

    /// The outermost member at `offset` in a variable that is a memory.
    fn memory_at(&self, variable: Id, mut offset: u64) -> Option<usize> {
        let (module, mut holder, mut type_id) =
            (self.module, Place::Variable(variable), self.type_of(variable)?);
        for _ in 0..limits::TRACE_STEPS {
            let structure = module.innermost_element(type_id);
            let offsets = &module.layout(structure)?.offsets;
            let index = offsets.partition_point(|&start| start <= offset).checked_sub(1)?;
            holder = Place::Member(module.member_of(holder, structure, index as u32));
            if let Some(&memory) = self.memories.get(&holder) {
                return Some(memory);
            }
            (offset, type_id) = (offset - offsets[index], module.member_type(structure, index as u32)?);
        }
        None
    }

    /// A function's variables, and the copies that it is passed, that have such members.
    pub fn holders_in(&self, function: &Function) -> Vec<Id> {
        let copies = self.module.parameters(function).filter(|parameter| self.by_value.contains(parameter));
        let variables = self.module.variables_of(Some(function)).chain(copies);
        variables.filter(|&variable| self.members_of(variable).next().is_some()).collect()
    }

    /// The position in the map of the object that `variable` is.
    pub fn position(&mut self, variable: Id) -> u32 {
        if let Some(&known) = self.positions.get(&variable) {
            return known;
        }
        let mut views = self.own_views.get(&variable).cloned().unwrap_or_default();
        let mut bytes = None;
        if !self.accessors.contains(&variable) {
            bytes = self.module.pointee(variable).and_then(|type_id| self.module.size_of(type_id));
            views.extend(self.members_of(variable).cloned());
        }
        self.positions.insert(variable, self.entries.len() as u32);
        self.variables.push(variable);
        self.entries.push(Object { bytes, views, slot: None });
        self.entries.len() as u32 - 1
    }

    /// Has woven code keep an object's address while it lives.
    pub fn give_slot(&mut self, object: u32) {
        self.entries[object as usize].slot.get_or_insert_with(|| {
            self.slots += 1;
            self.slots - 1
        });
    }

    /// Whether a pointer that the analysis follows into this variable may point at what no work-item
    /// keeps: a copy that a call has made, or the place of a result after its function has returned.
    pub fn may_be_elsewhere(&self, variable: Id) -> bool {
        self.module.is_return_slot(variable)
            || self.module.pointee(variable).is_some_and(|type_id| self.copied_types.contains(&type_id))
    }
}

/// A local that a function returns is built in its caller's variable. This gives, for each function's
/// first parameter, the variables that its callers pass whole.
fn result_receivers(module: &Module) -> FxHashMap<Id, Vec<Id>> {
    let mut receivers = FxHashMap::<_, Vec<_>>::default();
    for call in module.each(&module.index.calls) {
        let receiver = call.id(3).map(|argument| module.without_casts(argument));
        let receiver = receiver.filter(|&id| module.variable(id).is_some() || module.is_return_slot(id));
        let slot = || module.parameters(module.function_of(call.id(2)?)?).next();
        if let Some((receiver, slot)) = receiver.and_then(|receiver| Some((receiver, slot()?))) {
            receivers.entry(slot).or_default().push(receiver);
        }
    }
    receivers
}

fn with_receivers(slot: Id, receivers: &FxHashMap<Id, Vec<Id>>) -> SmallVec<[Id; 1]> {
    let (mut found, mut seen, mut pending) = (SmallVec::new(), FxHashSet::default(), vec![slot]);
    while let Some(variable) = pending.pop() {
        if seen.insert(variable) {
            found.push(variable);
            pending.extend(receivers.get(&variable).into_iter().flatten());
        }
    }
    found
}

/// The arrays on the way from a variable's type to the `member` that starts `offset` bytes into it.
fn repeats_around(module: &Module, outer: Option<Id>, member: Place, mut offset: u64) -> Option<Vec<Repeat>> {
    let (mut type_id, mut repeats) = (outer?, Vec::new());
    for _ in 0..limits::TRACE_STEPS {
        let layout = module.layout(type_id)?;
        if let Some(element) = module.element_type(type_id) {
            let stride = module.size_of(element).filter(|&stride| (1..=layout.size).contains(&stride))?;
            repeats.push(Repeat { stride, count: layout.size / stride });
            type_id = element;
            continue;
        }
        let index = layout.offsets.partition_point(|&start| start <= offset).checked_sub(1)?;
        if matches!(member, Place::Member(it) if (it.structure, it.index as usize) == (type_id, index)) {
            return (repeats.len() <= MOST_REPEATS).then_some(repeats);
        }
        offset -= layout.offsets[index];
        type_id = module.member_type(type_id, index as u32)?;
    }
    None
}
