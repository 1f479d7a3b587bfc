//! Finds the place in a file that a key path stands for.

use std::ops::Range;

use toml_edit::Item;

use crate::value::{KeyPath, Segment};

/// The bytes of the value at `path` or of its key, or else of the nearest parent in the file.
pub(super) fn locate(root: &Item, path: &KeyPath, at_key: bool) -> Option<Range<usize>> {
    descend(root, &undotted(path), at_key).map(|(_, span)| span)
}

/// Whether `path` is `parent` or lies inside it.
pub(super) fn is_inside(path: &KeyPath, parent: &KeyPath) -> bool {
    let mut path = undotted(path).into_iter().peekable();
    undotted(parent).into_iter().all(|segment| {
        if matches!(segment, Segment::Key(_)) {
            // The index that a single table gets when it stands for a list of one.
            path.next_if_eq(&Segment::Index(0));
        }
        path.next() == Some(segment)
    })
}

/// Splits keys at their dots, since a metric's name may be written as one key or as several.
fn undotted(path: &KeyPath) -> Vec<Segment> {
    let split = |segment: &Segment| match segment {
        Segment::Key(key) => split_key(key),
        Segment::Index(index) => vec![Segment::Index(*index)],
    };
    path.segments().iter().flat_map(split).collect()
}

fn split_key(key: &str) -> Vec<Segment> {
    key.split('.')
        .map(|part| Segment::Key(part.to_owned()))
        .collect()
}

/// The deepest place below `item` on `path`, and how many segments were left over there.
fn descend(item: &Item, path: &[Segment], at_key: bool) -> Option<(usize, Range<usize>)> {
    if let (Segment::Index(index), rest) = path.split_first()? {
        // A single table may stand for a list of one.
        let child = item.get(index).or((*index == 0).then_some(item))?;
        return descend(child, rest, at_key).or_else(|| Some((rest.len(), child.span()?)));
    }
    let table = item.as_table_like()?;
    let places = table.iter().filter_map(|(key, child)| {
        let rest = path.strip_prefix(split_key(key).as_slice())?;
        descend(child, rest, at_key).or_else(|| {
            let key = table.get_key_value(key)?.0.span();
            let blames_key = at_key && rest.is_empty();
            let span = child.span().filter(|_| !blames_key).or(key);
            Some((rest.len(), span?))
        })
    });
    places.min_by_key(|&(left, _)| left)
}
