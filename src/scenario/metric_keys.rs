//! Lets `--set` reach a step or an endpoint by the name that its metrics have.
//!
//! The metrics of a call are under `services.api.calls.db`, but its keys are in a list of steps, as in
//! `services.api.steps.2`. An endpoint's metrics are under `services.api.search`, and its keys under
//! `services.api.endpoints.search`.

use toml_edit::Item;

use super::entries::{entries, name};
use crate::value::ValueError;
use crate::value::decode::choices;

const CALLS: &str = "calls";
const ENDPOINTS: &str = "endpoints";

/// The keys in the file that `parts` stands for. Any other key stands for itself.
pub(super) fn resolve(root: &Item, parts: Vec<String>) -> Result<Vec<Vec<String>>, ValueError> {
    let Some((owner, [part, rest @ ..])) =
        find_owner(root, &parts).map(|owner| (owner, &parts[2..]))
    else {
        return Ok(vec![parts]);
    };
    if rest.is_empty() || owner.get(part).is_some() {
        return Ok(vec![parts]);
    }
    if part == CALLS && rest.len() > 1 {
        let keys = keys_of_calls(owner, &parts[..2].join("."), rest)?;
        return Ok(keys.iter().map(|key| [&parts[..2], key].concat()).collect());
    }
    let endpoint = owner
        .get(ENDPOINTS)
        .and_then(|list| entries(list).find(|&endpoint| name(endpoint) == Some(part)));
    let Some(endpoint) = endpoint else {
        return Ok(vec![parts]);
    };
    let path = [&parts[..2], &[ENDPOINTS.to_owned(), part.clone()]].concat();
    let keys = match rest {
        [calls, rest @ ..] if calls == CALLS && rest.len() > 1 => {
            keys_of_calls(endpoint, &parts[..3].join("."), rest)?
        }
        _ => vec![rest.to_vec()],
    };
    Ok(keys.iter().map(|key| [&path[..], key].concat()).collect())
}

/// The service or the crowd of clients that a key begins with.
fn find_owner<'a>(root: &'a Item, parts: &[String]) -> Option<&'a Item> {
    let [list, wanted, ..] = parts else {
        return None;
    };
    let list = root
        .get(list)
        .filter(|_| matches!(list.as_str(), "services" | "clients"))?;
    if list.is_table_like() {
        return Some(list).filter(|&only| name(only) == Some(wanted));
    }
    entries(list)
        .find(|&entry| name(entry) == Some(wanted))
        .or_else(|| list.get(wanted.parse::<usize>().ok()?))
}

/// The key within `owner` for each step that calls the target which `parts` begins with.
fn keys_of_calls(
    owner: &Item,
    owner_name: &str,
    parts: &[String],
) -> Result<Vec<Vec<String>>, ValueError> {
    let mut calls = Vec::new();
    collect_calls(owner, &mut Vec::new(), &mut calls);
    // A target may name an endpoint, so the longest one that is called is the one that is meant.
    for length in (1..parts.len()).rev() {
        let wanted = parts[..length].join(".");
        let key = &parts[length..];
        let is_meant = |target: &str| {
            target
                .strip_prefix(&wanted)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let meant = calls.iter().filter(|(_, target)| is_meant(target));
        let keys = Vec::from_iter(meant.map(|(step, _)| [step, key].concat()));
        if !keys.is_empty() {
            return Ok(keys);
        }
    }
    let mut targets = Vec::from_iter(calls.iter().map(|&(_, target)| target));
    targets.sort_unstable();
    targets.dedup();
    let help = match targets[..] {
        [] => "it makes no calls".to_owned(),
        _ => choices(&parts[0], &targets, "targets of its calls"),
    };
    Err(ValueError::new(
        format!("`{owner_name}` has no step that calls `{}`", parts[0]),
        help,
    ))
}

/// Finds each step within `item` that calls or sends, at any depth, with its path and its target.
fn collect_calls<'a>(
    item: &'a Item,
    path: &mut Vec<String>,
    calls: &mut Vec<(Vec<String>, &'a str)>,
) {
    let target = ["call", "send"]
        .into_iter()
        .find_map(|verb| item.get(verb)?.as_str());
    calls.extend(target.map(|target| (path.clone(), target)));
    let keyed = item
        .as_table_like()
        .into_iter()
        .flat_map(|table| table.iter());
    let keyed = keyed.map(|(key, child)| (key.to_owned(), child));
    let numbered = entries(item)
        .enumerate()
        .map(|(index, child)| (index.to_string(), child));
    for (part, child) in keyed.chain(numbered) {
        path.push(part);
        collect_calls(child, path, calls);
        path.pop();
    }
}
