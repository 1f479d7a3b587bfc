//! Folds the ids out of spans' names, so that a million URLs are not a million endpoints.

use std::borrow::Cow;
use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::recording::Recording;
use super::span::NameId;

const ID: &str = "{id}";
const LONGEST_NAME: usize = 80;
/// A service's rarer endpoints become one, named [`OTHER`].
const MOST_ENDPOINTS: usize = 30;
const OTHER: &str = "other";
/// A part of a path that has more values than this is an id, whatever it looks like.
const MOST_VALUES: usize = 20;

/// The name without what looks like data: a query, quoted text, numbers, hashes and UUIDs.
pub(super) fn without_ids(name: &str) -> Cow<'_, str> {
    let may_be_data = |c: char| c.is_ascii_digit() || "?;#'@".contains(c);
    if name.len() <= LONGEST_NAME && !name.contains(may_be_data) {
        return name.into();
    }
    let path = name
        .split_once(['?', ';', '#'])
        .filter(|(path, _)| path.contains('/'));
    let name = path.map_or(name, |(path, _)| path);
    let pieces = Vec::from_iter(name.split('\''));
    let unquoted = match pieces.len() % 2 {
        1 => Vec::from_iter(pieces.into_iter().step_by(2)).join(ID),
        _ => name.to_owned(),
    };
    let fold = |(index, segment): (usize, &str)| match segment {
        _ if index > 0 && (segment.contains('@') || segment.parse::<u64>().is_ok()) => {
            ID.to_owned()
        }
        _ => without_id_words(segment),
    };
    let mut folded = Vec::from_iter(unquoted.split('/').enumerate().map(fold)).join("/");
    folded.truncate(folded.floor_char_boundary(LONGEST_NAME));
    folded.into()
}

fn without_id_words(text: &str) -> String {
    let is_separator = |c: char| !c.is_alphanumeric() && c != '-';
    let mut folded = String::new();
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        let is_uuid = word.len() == 36 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        if is_uuid {
            folded += ID;
        } else {
            let parts = word
                .split('-')
                .map(|part| if is_id(part) { ID } else { part });
            folded += &Vec::from_iter(parts).join("-");
        }
        folded += &piece[word.len()..];
    }
    folded
}

/// Short words with a digit, such as `v2`, `s3` and `404`, are names.
fn is_id(word: &str) -> bool {
    let digits = word.chars().filter(char::is_ascii_digit).count();
    let is_hexadecimal = word.chars().all(|c| c.is_ascii_hexdigit());
    digits >= 4 && digits * 4 >= word.len() || digits > 0 && is_hexadecimal && word.len() >= 8
}

/// Leaves each service with few endpoints, and takes its own name off the front of theirs.
pub(super) fn limit_endpoints(recording: &mut Recording) {
    let mut counts = FxHashMap::<NameId, FxHashMap<NameId, u64>>::default();
    for request in &recording.requests {
        let of_service = counts.entry(request.service).or_default();
        *of_service.entry(request.endpoint).or_default() += 1;
    }
    let mut renamed = FxHashMap::default();
    for (service, counts) in counts {
        let own = recording.names[service].trim_start_matches("services.");
        let mut names = Vec::from_iter(counts.keys().map(|&endpoint| {
            let name = &recording.names[endpoint];
            match name.strip_prefix(own) {
                Some("") => String::new(),
                rest => (rest.and_then(|rest| rest.strip_prefix('.')).unwrap_or(name)).to_owned(),
            }
        }));
        if names.len() > MOST_ENDPOINTS {
            fold_varying_parts(&mut names);
        }
        let common = most_common(
            names
                .iter()
                .map(String::as_str)
                .zip(counts.values().copied()),
        );
        for (&endpoint, name) in counts.keys().zip(&names) {
            let name = if common.contains(name.as_str()) {
                name
            } else {
                OTHER
            };
            renamed.insert((service, endpoint), recording.names.id(name));
        }
    }
    for request in &mut recording.requests {
        request.endpoint = renamed[&(request.service, request.endpoint)];
    }
}

/// Finds the ids that are words, as in `/users/alice`, by how many different ones follow the same beginning.
fn fold_varying_parts(names: &mut [String]) {
    for depth in 0.. {
        let part_of = |name: &str| {
            let start = name.match_indices('/').nth(depth)?.0 + 1;
            Some(
                start
                    ..name[start..]
                        .find('/')
                        .map_or(name.len(), |length| start + length),
            )
        };
        let mut values = FxHashMap::<&str, FxHashSet<&str>>::default();
        for name in &*names {
            if let Some(part) = part_of(name) {
                values
                    .entry(&name[..part.start])
                    .or_default()
                    .insert(&name[part]);
            }
        }
        if values.is_empty() {
            return;
        }
        let varying = values
            .iter()
            .filter(|(_, values)| values.len() > MOST_VALUES);
        let varying = FxHashSet::from_iter(varying.map(|(&beginning, _)| beginning.to_owned()));
        for name in &mut *names {
            if let Some(part) = part_of(name).filter(|part| varying.contains(&name[..part.start])) {
                name.replace_range(part, ID);
            }
        }
    }
}

fn most_common<'a>(counts: impl Iterator<Item = (&'a str, u64)>) -> FxHashSet<&'a str> {
    let mut totals = FxHashMap::<&str, u64>::default();
    for (name, count) in counts {
        *totals.entry(name).or_default() += count;
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_unstable_by_key(|&(name, count)| (Reverse(count), name));
    let common = totals.into_iter().take(MOST_ENDPOINTS);
    common.map(|(name, _)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_is_folded_and_names_are_kept() {
        for (name, folded) in [
            (
                "GET /v2/orders/7/items?token=x",
                "GET /v2/orders/{id}/items",
            ),
            ("GET /u/550e8400-e29b-41d4-a716-446655440000", "GET /u/{id}"),
            ("GET /cart;jsessionid=x", "GET /cart"),
            ("GET /back#access_token=x", "GET /back"),
            ("CartController#show", "CartController#show"),
            ("GET /u/ada@example.com", "GET /u/{id}"),
            ("job-12345 of s3", "job-{id} of s3"),
            ("select * where name = 'Ada'", "select * where name = {id}"),
            ("cache:9f86d081 oauth2 404", "cache:{id} oauth2 404"),
            ("I'm a span", "I'm a span"),
        ] {
            assert_eq!(without_ids(name), folded);
        }
    }

    #[test]
    fn words_are_ids_where_many_follow_the_same_beginning() {
        let mut names = Vec::from_iter(('a'..='z').map(|user| format!("GET /users/{user}/cart")));
        names.push("GET /health/live".to_owned());
        fold_varying_parts(&mut names);
        names.dedup();
        assert_eq!(names, ["GET /users/{id}/cart", "GET /health/live"]);
    }
}
