//! An array of structs as one array for each member.
//!
//! In `struct { int key; short count; } table[256]`, the stores to `table[i].key` and `table[j].count` are
//! at `8·i` and `8·j + 4`. Split, they are at `4·i` in `int key[256]` and at `2·j` in `short count[256]`, and
//! no longer compete. Compilers call this structure peeling.

use super::workload::{Request, Setting, Workload};
use crate::predict::graph::access::Access;
use crate::predict::graph::address::Address;
use crate::translate::module::types::Shape;

/// The members of an element that an access touches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    /// A position in [`Setting::members`].
    One(u32),
    /// A loop that copies or fills the array, and so each member's.
    Each,
    /// It takes several members at once, or may, which keeps the struct whole.
    Several,
}

pub fn reached(setting: &Setting, access: &Access, is_loop: bool) -> Reach {
    match only_member(setting, access) {
        _ if is_loop => Reach::Each,
        Some(member) => Reach::One(member as u32),
        None => Reach::Several,
    }
}

fn only_member(setting: &Setting, access: &Access) -> Option<usize> {
    let (members, address) = (&setting.members, &access.address);
    members.first()?;
    let element = i64::try_from(setting.shape.as_ref()?.element).ok().filter(|&bytes| bytes > 0)?;
    let inner_steps = address.terms.iter().map(|term| (term.factor % element).unsigned_abs());
    let widest_inner_step = inner_steps.max().unwrap_or(0);
    // With an index into the member, only the anchor says where the member is.
    let offset = if widest_inner_step == 0 { address.constant } else { access.anchor?.into() };
    let offset = offset.rem_euclid(element) as u64;
    let position = members.partition_point(|member| member.end <= offset);
    let member = members.get(position)?;
    let fits = member.start <= offset && offset.saturating_add(access.size?) <= member.end;
    (fits && widest_inner_step < member.end - member.start).then_some(position)
}

/// A workload for each member that is accessed. `None` if the struct has to stay whole.
pub fn split(whole: &Workload) -> Option<Vec<Workload>> {
    let (shape, members) = (whole.setting.shape.as_ref()?, &whole.setting.members);
    if members.len() < 2 || whole.requests.iter().any(|request| request.member == Reach::Several) {
        return None;
    }
    let stride = i64::try_from(shape.element).ok().filter(|&bytes| bytes > 0)?;
    let workload = |(position, member): (u32, &std::ops::Range<u64>)| {
        let size = member.end - member.start;
        let element = size.next_power_of_two();
        let moved =
            |offset: i64| (offset / stride).wrapping_mul(element as i64).wrapping_add(offset % stride);
        let share = |request: &Request| match request.member {
            Reach::Each => Some(Request { address: Address::anywhere(element), size, ..request.clone() }),
            Reach::One(own) if own == position => {
                let address = request.address.offset_by(-(member.start as i64)).relaid(moved);
                Some(Request { address, ..request.clone() })
            }
            _ => None,
        };
        let shape = Some(Shape { element, dimensions: shape.dimensions.clone() });
        Workload {
            setting: Setting { shape, members: Vec::new(), ..whole.setting },
            arms: whole.arms.clone(),
            requests: whole.requests.iter().filter_map(share).collect(),
            ..*whole
        }
    };
    Some((0..).zip(members).map(workload).filter(|workload| !workload.requests.is_empty()).collect())
}
