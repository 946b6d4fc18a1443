//! Rewrites the tables of release 17.0 as those of later releases.
//!
//! There, `functions` stands for `children`, a detail is a bare text, loops are a flat list with levels, and a
//! kernel has no total of its own.

use super::ndjson::{self, Nesting};
use super::node::{Node, number_before};
use crate::error::Result;
use serde_json::{Value, json};

/// Any other table stays as it is.
pub fn upgraded(table: Value) -> Result<Value> {
    let root = Node::new(&table);
    match (root.get("functions").is_list(), root.get("total").is_list()) {
        (false, _) => Ok(table),
        (true, true) => Ok(area(root)),
        (true, false) => loops(root),
    }
}

fn columns(root: Node) -> Value {
    [""].into_iter().chain(root.get("columns").items().map(Node::as_str)).collect()
}

fn area(root: Node) -> Value {
    let of_board = root.get("partitions").items().flat_map(|partition| partition.get("resources").items());
    let shared = of_board.chain(root.get("resources").items()).chain(root.get("channels").items());
    let children: Value = shared.map(resource).chain(root.get("functions").items().map(kernel)).collect();
    let mut area = json!({ "columns": columns(root), "total": root.get("total").json() });
    area["children"] = children;
    area
}

fn kernel(function: Node) -> Value {
    let blocks = function.get("basicblocks").items();
    let in_blocks = blocks.flat_map(|it| it.get("resources").items().chain(it.get("computation").items()));
    let mut total = Vec::new();
    for entry in function.get("resources").items().chain(in_blocks) {
        for (column, figure) in entry.get("data").items().enumerate() {
            total.resize(total.len().max(column + 1), 0.0);
            total[column] += figure.amount().unwrap_or(0.0);
        }
    }
    let children: Value = function.get("resources").items().map(resource).collect();
    json!({ "name": function.name(), "type": "function", "total_kernel_resources": total, "children": children })
}

/// A memory has sentences in place of a table.
fn resource(entry: Node) -> Value {
    let sentences: Vec<_> = entry.details().flat_map(|detail| detail.text().lines()).collect();
    let size = sentences.iter().find_map(|it| number_before(it.strip_prefix("Requested size")?, " bytes"));
    let details = match size {
        Some(size) => {
            json!([{ "Requested size": format!("{size} bytes"), "Additional information": sentences }])
        }
        None => json!(sentences),
    };
    let (data, debug) = (entry.get("data").json(), entry.get("debug").json());
    json!({ "name": entry.get("name").as_str(), "type": "resource", "data": data, "debug": debug, "details": details })
}

fn loops(root: Node) -> Result<Value> {
    let mut rows = vec![json!({ "columns": columns(root), "id": 0 })];
    // The ids of the rows around the next, from the root inwards.
    let mut around = vec![0];
    for row in root.get("functions").items() {
        // The loop's own line comes first, and then those of its branches.
        let place = row.get("debug").at(0).at(0);
        let is_kernel = row.get("data").at(0).as_str().is_empty();
        let level = if is_kernel { 0 } else { place.get("level").number().unwrap_or(1).max(1) };
        around.truncate(usize::try_from(level).unwrap_or(usize::MAX).saturating_add(1));
        let briefs = row.details().map(|brief| json!({ "type": "brief", "text": brief.text() }));
        let details: Value = briefs.chain(row.get("resources").items().map(sentence)).collect();
        let id = rows.len();
        rows.push(json!({
            "id": id, "parent": around.last(), "name": row.name(), "data": row.get("data").json(),
            "debug": [[place.json()]], "details": details,
        }));
        around.push(id);
    }
    ndjson::nested(rows, Nesting::ByParent)
}

fn sentence(resource: Node) -> Value {
    let detail = |info: Node| json!({ "text": info.name(), "links": info.get("debug").at(0).json() });
    let details: Value = resource.get("subinfos").items().map(|it| detail(it.get("info"))).collect();
    json!({ "text": resource.name(), "details": details })
}
