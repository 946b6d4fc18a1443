//! Where a target is, in terms that survive a recompile: function, name and position.

use crate::translate::module::Function;
use crate::translate::module::decorations::Target;
use crate::translate::source::Module;
use crate::translate::source::place::Place;
use crate::translate::words::Id;
use rustc_hash::FxHashMap;
use smol_str::{SmolStr, format_smolstr};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Address<'m> {
    /// Its symbol, and its position among the functions with that symbol.
    function: Option<(&'m [u8], usize)>,
    kind: std::mem::Discriminant<Place>,
    name: SmolStr,
    pub position: usize,
}

impl Address<'_> {
    pub fn at(&self, position: usize) -> Self {
        Self { position, ..self.clone() }
    }
}

/// Counts how often each key has been seen.
fn counter<K: std::hash::Hash + Eq>() -> impl FnMut(K) -> usize {
    let mut counts = FxHashMap::default();
    move |key| *counts.entry(key).and_modify(|count| *count += 1).or_insert(0)
}

/// LLVM tells globals of one symbol apart by a number, as in `_ZL5table.12`, which any change can shift.
fn without_number(symbol: &str) -> &str {
    symbol.rsplit_once('.').filter(|(_, end)| end.parse::<u32>().is_ok()).map_or(symbol, |(start, _)| start)
}

/// The key of each function. Unnamed ones are counted under the module's first kernel.
pub fn functions<'m>(module: &'m Module) -> Vec<(&'m [u8], usize)> {
    let first_kernel = module.entry_points().first().map_or(&[][..], |entry| entry.symbol);
    let (mut named, mut unnamed) = (counter(), usize::MAX);
    let key = |function: &Function| match module.symbol(function.id) {
        Some(symbol) => (symbol, named(symbol)),
        None => {
            unnamed -= 1;
            (first_kernel, unnamed)
        }
    };
    module.functions().iter().map(key).collect()
}

/// The addresses of `places`, which are all in `function`, or all outside functions.
///
/// A variable is counted among all that have its name, annotated or not, so that moving an
/// attribute from one `tmp` to the next shows. One with no name goes by its shape instead.
pub fn of<'m>(
    module: &'m Module,
    function: Option<(&Function, (&'m [u8], usize))>,
    places: &[Place],
) -> Vec<Address<'m>> {
    let (body, key) = function.unzip();
    let label = |id: Id| {
        let name = if body.is_some() {
            module.variable_name(id)
        } else {
            module.symbol(id).map(|symbol| without_number(&String::from_utf8_lossy(symbol)).into())
        };
        name.unwrap_or_else(|| {
            module
                .derived_shape(Place::Variable(id))
                .map(|shape| format_smolstr!("#{shape}"))
                .unwrap_or_default()
        })
    };
    let mut count = counter();
    let mut declared: FxHashMap<Id, (SmolStr, usize)> = module
        .variables_of(body)
        .map(|id| {
            let name = label(id);
            (id, (name.clone(), count(name)))
        })
        .collect();
    declared.extend(
        body.into_iter()
            .flat_map(|body| module.parameters(body))
            .zip(0..)
            .map(|(id, position)| (id, (SmolStr::default(), position))),
    );

    let mut count = counter();
    let mut positions = FxHashMap::default();
    let mut address = |&place: &Place| {
        let kind = std::mem::discriminant(&place);
        let (name, position) = positions.entry(place).or_insert_with(|| {
            let name = match place {
                Place::Variable(id) | Place::Parameter(id) if declared.contains_key(&id) => {
                    return declared.remove(&id).unwrap_or_default();
                }
                Place::Member(member) => module.member_info(member).name.or_else(|| {
                    Some(format_smolstr!(
                        "{}.{}",
                        module.type_name(member.structure).unwrap_or_default(),
                        member.index
                    ))
                }),
                Place::Type(id) => module.type_name(id),
                Place::Value(id) => module.origin_name(id),
                _ => None,
            };
            let name = name.unwrap_or_default();
            (name.clone(), count((kind, name)))
        });
        Address { function: key, kind, name: name.clone(), position: *position }
    };
    places.iter().map(&mut address).collect()
}

/// In two edits of one build the ids are exact, and tell even two accesses to a member apart.
pub fn by_id(module: &Module, place: Place, target: Target) -> Address<'static> {
    let id = if matches!(place, Place::Value(_)) { target.id } else { module.without_casts(target.id) };
    let function = target.member.map(|member| (&[][..], member as usize));
    Address {
        function,
        kind: std::mem::discriminant(&place),
        name: SmolStr::default(),
        position: id.0 as usize,
    }
}
