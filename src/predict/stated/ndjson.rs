//! Nests the rows of release 2025, a node on each line, as earlier releases nest theirs.

use super::limits;
use super::node::Node;
use crate::error::{Result, error};
use rustc_hash::FxHashMap;
use serde_json::Value;

/// How a table's rows make a tree.
#[derive(Clone, Copy)]
pub enum Nesting {
    /// The first row is the root, and each other names its `parent`, or else is a child of the root.
    ByParent,
    /// The first row lists the ids of the `nodes`, and each of those lists the ids of its `children`.
    ByIds,
    /// The rows are all `nodes`.
    Flat,
}

pub fn nested(mut rows: Vec<Value>, nesting: Nesting) -> Result<Value> {
    if !rows.iter().all(Value::is_object) {
        return Err(error!(Malformed, "it has a row that is no JSON object"));
    }
    match nesting {
        Nesting::Flat => Ok(Value::from_iter([("nodes", rows)])),
        _ if rows.is_empty() => Err(error!(Malformed, "it is empty")),
        Nesting::ByParent => by_parent(rows),
        Nesting::ByIds => by_ids(rows.remove(0), rows),
    }
}

fn by_parent(mut rows: Vec<Value>) -> Result<Value> {
    // Only an earlier row can be a parent, so there is no cycle.
    let (mut positions, mut parents, mut depths) = (FxHashMap::default(), Vec::new(), Vec::new());
    for (position, row) in rows.iter().enumerate() {
        let parent = match Node::new(row).get("parent").id() {
            None => 0,
            Some(id) => *positions.get(&id).ok_or_else(|| missing(id))?,
        };
        let depth = depths.get(parent).map_or(0, |depth| depth + 1);
        ensure_shallow(depth)?;
        parents.push(parent);
        depths.push(depth);
        positions.extend(Node::new(row).get("id").id().map(|id| (id, position)));
    }
    let mut children = vec![Vec::new(); rows.len()];
    while let Some(mut row) = rows.pop() {
        let position = rows.len();
        if !children[position].is_empty() {
            row["children"] = children[position].drain(..).rev().collect();
        }
        if position == 0 {
            return Ok(row);
        }
        children[parents[position]].push(row);
    }
    Ok(Value::Null)
}

fn by_ids(mut root: Value, rows: Vec<Value>) -> Result<Value> {
    let mut rows = rows.into_iter().filter_map(|row| Some((Node::new(&row).get("id").id()?, row))).collect();
    adopt(root.get_mut("nodes"), &mut rows, 0)?;
    Ok(root)
}

/// Puts the rows in place of a list of their ids. A row is taken out of `rows`, so there is no cycle.
fn adopt(ids: Option<&mut Value>, rows: &mut FxHashMap<i64, Value>, depth: usize) -> Result<()> {
    ensure_shallow(depth)?;
    for child in ids.and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(id) = Node::new(child).id() {
            *child = rows.remove(&id).ok_or_else(|| missing(id))?;
            adopt(child.get_mut("children"), rows, depth + 1)?;
        }
    }
    Ok(())
}

fn missing(id: i64) -> crate::error::Error {
    error!(Malformed, "it is cut short or damaged: node {id} is not where it should be")
}

fn ensure_shallow(depth: usize) -> Result<()> {
    if depth > limits::DEPTH {
        return Err(error!(Limit, "its nodes nest more than {} deep", limits::DEPTH));
    }
    Ok(())
}
