//! The cost of a stage by the calls that it makes, so that a network shows which layer takes what.
//!
//! The calls that count are those of the outermost function that makes several with any cost. A kernel that only
//! calls `network()`, which calls `dense()` and `relu()`, is split into those two.

use super::Piece;
use crate::predict::device::resources::Resources;
use crate::predict::graph::access::{CallId, Calls};
use crate::translate::words::Offset;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The innermost call that holds both.
pub fn common(calls: &Calls, mut a: CallId, mut b: CallId) -> CallId {
    while a != b {
        let (earlier, later) = if a.position() < b.position() { (a, b) } else { (b, a) };
        (a, b) = (earlier, calls.get(later).map_or(earlier, |(_, caller)| caller));
    }
    a
}

/// What each call instruction takes, with its unrolled copies, in the order of the code. It is empty unless there are
/// several. `pieces` are those of one stage, and `is_users` tells a call of the user's own function.
pub fn split(
    calls: &Calls,
    pieces: &[Piece],
    is_users: impl Fn(Offset) -> bool,
) -> BTreeMap<Offset, Resources> {
    if pieces.windows(2).all(|pair| pair[0].position.call == pair[1].position.call) {
        return BTreeMap::new();
    }
    let mut pending = BTreeMap::<usize, (CallId, Resources)>::new();
    let add = |pending: &mut BTreeMap<_, _>, call: CallId, more: Resources| {
        let (_, sum) = pending.entry(call.position()).or_insert((call, Resources::NONE));
        *sum = more.plus(*sum);
    };
    pieces.iter().for_each(|piece| add(&mut pending, piece.position.call, piece.resources));

    // A call comes after its caller, so the last is complete. Once one is left, all else lies inside it.
    let mut callees = FxHashMap::<CallId, Vec<(CallId, Offset, Resources)>>::default();
    let mut outer = CallId::default();
    while let Some((_, (call, sum))) = pending.pop_last() {
        outer = call;
        if !pending.is_empty()
            && let Some((at, caller)) = calls.get(call)
        {
            callees.entry(caller).or_default().push((call, at, sum));
            add(&mut pending, caller, sum);
        }
    }
    while let Some(mut made) = callees.remove(&outer) {
        if made.len() > 1 {
            made.retain(|&(_, at, _)| is_users(at));
        }
        if let [(only, ..)] = made[..] {
            outer = only;
            continue;
        }
        let mut by_site = BTreeMap::<Offset, Resources>::new();
        for (_, at, sum) in made {
            by_site.entry(at).and_modify(|known| *known = known.plus(sum)).or_insert(sum);
        }
        if by_site.len() > 1 {
            return by_site;
        }
    }
    BTreeMap::new()
}
