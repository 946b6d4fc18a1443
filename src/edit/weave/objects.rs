//! The variables that a run counts by: those that are memories, and those whose members are.

use crate::module::Function;
use crate::profile::map::{MOST_REPEATS, Object, Repeat, View};
use crate::source::Module;
use crate::source::place::{Member, Place};
use crate::words::{Id, numbers};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, FunctionParameterAttribute, Op};

/// Members of one variable that are told apart. An array of structs counts as one struct.
pub const MOST_VIEWS: usize = 256;

pub struct Objects<'m> {
    module: &'m Module<'m>,
    /// The memories that are not members, with their positions in the map.
    whole: FxHashMap<Id, (usize, Place)>,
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
    pub fn new(module: &'m Module<'m>, memories: &FxHashMap<Place, usize>) -> Self {
        let whole = memories.iter().filter_map(|(&place, &memory)| match place {
            Place::Variable(id) | Place::Parameter(id) => Some((id, (memory, place))),
            _ => None,
        });
        let attributes = module.decorations(|number| number == Decoration::FuncParamAttr as u32);
        let by_value = attributes.iter().filter(|attribute| {
            numbers(module.operands(attribute)).next() == Some(FunctionParameterAttribute::ByVal as u32)
        });
        let by_value: FxHashSet<_> = by_value.map(|attribute| attribute.target.id).collect();
        let mut objects = Self {
            module,
            whole: whole.collect(),
            views: FxHashMap::default(),
            copied_types: by_value.iter().filter_map(|&parameter| module.pointee(parameter)).collect(),
            by_value,
            positions: FxHashMap::default(),
            variables: Vec::new(),
            entries: Vec::new(),
            slots: 0,
            is_cut: false,
        };
        objects.survey_types(memories);
        objects
    }

    /// A type's parts precede it, so one pass does without recursion.
    fn survey_types(&mut self, memories: &FxHashMap<Place, usize>) {
        let module = self.module;
        for definition in module.each(&module.index.types) {
            let Some((id, layout)) = definition.id(0).and_then(|id| Some((id, module.layout(id)?))) else {
                continue;
            };
            let mut views = Vec::new();
            let mut is_copied = false;
            if let Some(element) = definition.id(1).filter(|_| definition.is(Op::TypeArray)) {
                is_copied = self.copied_types.contains(&element);
                let stride = module.size_of(element).unwrap_or(0);
                for inner in self.views_in(element).iter().filter(|_| layout.size > 0 && stride > 0) {
                    let outer = Repeat { stride, count: layout.size / stride };
                    views.push(View { repeats: [&[outer], &inner.repeats[..]].concat(), ..*inner });
                }
            }
            for ((index, part), &start) in (0..).zip(definition.ids(1)).zip(&layout.offsets) {
                is_copied |= self.copied_types.contains(&part);
                let member = memories.get(&Place::Member(Member { structure: id, index, through: None }));
                views.extend(member.map(|&memory| View { memory, start, repeats: Vec::new() }));
                let inner = self.views_in(part).iter().take((MOST_VIEWS + 1).saturating_sub(views.len()));
                views.extend(
                    inner.map(|inner| View { start: start.saturating_add(inner.start), ..inner.clone() }),
                );
            }
            let found = views.len();
            views.retain(|view| view.repeats.len() <= MOST_REPEATS);
            views.truncate(MOST_VIEWS);
            self.is_cut |= views.len() < found;
            self.views.extend((!views.is_empty()).then_some((id, views)));
            self.copied_types.extend(is_copied.then_some(id));
        }
    }

    fn views_in(&self, type_id: Id) -> &[View] {
        self.views.get(&type_id).map_or(&[], Vec::as_slice)
    }

    /// The members inside a variable that are memories.
    pub fn members_of(&self, variable: Id) -> &[View] {
        self.module.pointee(variable).map_or(&[], |type_id| self.views_in(type_id))
    }

    /// A function's variables, and the copies that it is passed, that have such members.
    pub fn holders_in(&self, function: &Function) -> Vec<Id> {
        let copies = self.module.parameters(function).filter(|parameter| self.by_value.contains(parameter));
        let variables = self.module.variables_of(Some(function)).chain(copies);
        variables.filter(|&variable| !self.members_of(variable).is_empty()).collect()
    }

    /// The position in the map of the object that `variable` is.
    pub fn position(&mut self, variable: Id) -> u32 {
        if let Some(&known) = self.positions.get(&variable) {
            return known;
        }
        let whole = self.whole.get(&variable);
        let mut views =
            Vec::from_iter(whole.map(|&(memory, _)| View { memory, start: 0, repeats: Vec::new() }));
        let mut bytes = None;
        // The host chooses the size of a local accessor.
        if !matches!(whole, Some((_, Place::Parameter(_)))) {
            bytes = self.module.pointee(variable).and_then(|type_id| self.module.size_of(type_id));
            views.extend_from_slice(self.members_of(variable));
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

    /// Whether a pointer that the analysis follows into this variable may aim at a copy of it.
    pub fn may_be_copied(&self, variable: Id) -> bool {
        self.module.pointee(variable).is_some_and(|type_id| self.copied_types.contains(&type_id))
    }
}
