//! The source's shape: imports point one way, the engine knows no game, and names are unique.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree};

/// Each imports only those after it.
const LAYERS: [&str; 12] = [
    "standalone",
    "cli",
    "cluster",
    "explore",
    "traces",
    "run",
    "scenario",
    "models",
    "sim",
    "engine",
    "report",
    "value",
];

/// The way to a module or an item, from the crate's root.
type ItemPath = Vec<String>;

/// One module, less its tests.
#[derive(Default)]
struct Module {
    path: ItemPath,
    /// Everything that it names by a path, in or outside a `use`.
    mentions: Vec<ItemPath>,
    /// What its `use` declarations bring into scope.
    names: BTreeMap<String, ItemPath>,
    types: Vec<String>,
    code: String,
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let lists = attributes
        .iter()
        .filter_map(|it| it.meta.require_list().ok());
    let mut conditions = lists
        .filter(|it| it.path.is_ident("cfg"))
        .map(|it| it.tokens.to_string());
    conditions.any(|it| it == "test" || it.starts_with("all (test"))
}

impl Module {
    /// A path as written here, from the root. One into another crate then leads to no module.
    fn absolute(&self, written: &[String]) -> ItemPath {
        let mut path = self.path.clone();
        for word in written {
            match word.as_str() {
                "crate" => path.clear(),
                "super" => drop(path.pop()),
                "self" => {}
                _ => path.push(word.clone()),
            }
        }
        path
    }

    fn import(&mut self, tree: &UseTree, mut written: ItemPath) {
        let name = match tree {
            UseTree::Group(it) => {
                return it
                    .items
                    .iter()
                    .for_each(|it| self.import(it, written.clone()));
            }
            UseTree::Path(it) => {
                written.push(it.ident.to_string());
                return self.import(&it.tree, written);
            }
            UseTree::Name(it) => it.ident.to_string(),
            UseTree::Rename(it) => it.ident.to_string(),
            UseTree::Glob(_) => "*".to_owned(),
        };
        written.push(name.clone());
        self.mentions.push(self.absolute(&written));
        self.names.insert(name, self.absolute(&written));
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(it) if is_for_tests(&it.attrs) => return,
            Item::Use(it) if !is_for_tests(&it.attrs) => self.import(&it.tree, Vec::new()),
            Item::Struct(it) => self.types.push(it.ident.to_string()),
            Item::Enum(it) => self.types.push(it.ident.to_string()),
            Item::Trait(it) => self.types.push(it.ident.to_string()),
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let written = Vec::from_iter(path.segments.iter().map(|it| it.ident.to_string()));
        if matches!(written[0].as_str(), "crate" | "super") {
            self.mentions.push(self.absolute(&written));
        }
        visit::visit_path(self, path);
    }
}

/// Reads the module at `path`, and all below it.
fn read(path: ItemPath, all: &mut BTreeMap<ItemPath, Module>) {
    let stem = Path::new("src").join(path.join("/"));
    let files = [
        stem.join("lib.rs"),
        stem.join("mod.rs"),
        stem.with_extension("rs"),
    ];
    let code = files
        .iter()
        .find_map(|it| fs::read_to_string(it).ok())
        .unwrap();
    let file = syn::parse_file(&code).unwrap();
    let mut module = Module {
        path: path.clone(),
        code: code.split("\nmod tests {").next().unwrap().to_owned(),
        ..Module::default()
    };
    module.visit_file(&file);
    for item in &file.items {
        if let Item::Mod(it) = item
            && it.content.is_none()
            && !is_for_tests(&it.attrs)
        {
            read([&path[..], &[it.ident.to_string()]].concat(), all);
        }
    }
    all.insert(path, module);
}

fn modules() -> BTreeMap<ItemPath, Module> {
    let mut all = BTreeMap::new();
    read(Vec::new(), &mut all);
    all
}

/// For each module, the siblings that it or anything below it imports. A name that their parent
/// passes on counts for the child that it comes from.
fn imports() -> BTreeMap<ItemPath, BTreeSet<ItemPath>> {
    let (all, mut imports) = (modules(), BTreeMap::<_, BTreeSet<_>>::new());
    for module in all.values() {
        // Users find `main`, `run` and `sweep` in `sim`, which only passes them on.
        let is_passed_on =
            |it: &&ItemPath| module.path == ["sim"] && it.iter().take(1).eq(["standalone"]);
        for mention in module.mentions.iter().filter(|it| !is_passed_on(it)) {
            let shared = module
                .path
                .iter()
                .zip(mention)
                .take_while(|(a, b)| a == b)
                .count();
            let (Some(from), Some(name)) = (module.path.get(..=shared), mention.get(shared)) else {
                continue;
            };
            let is_sibling = |to: &&[String]| {
                *to != from && to[..shared] == from[..shared] && all.contains_key(*to)
            };
            let passed_on = all[&from[..shared]]
                .names
                .get(name)
                .and_then(|it| it.get(..=shared));
            // A module comes before a function of the same name.
            let to = Some(&mention[..=shared])
                .filter(is_sibling)
                .or(passed_on.filter(is_sibling));
            imports
                .entry(from.to_vec())
                .or_default()
                .extend(to.map(<[_]>::to_vec));
        }
    }
    imports
}

#[test]
fn layers_import_only_downward() {
    let (imports, all) = (imports(), modules());
    let top = all
        .keys()
        .filter(|path| path.len() == 1)
        .map(|path| path[0].as_str());
    assert_eq!(BTreeSet::from_iter(top), BTreeSet::from(LAYERS));
    for (index, layer) in LAYERS.into_iter().enumerate() {
        let allowed = match layer {
            "models" => &["sim", "engine", "value"][..],
            "engine" => &["value"],
            _ => &LAYERS[index + 1..],
        };
        let imported = imports.get(&vec![layer.to_owned()]).into_iter().flatten();
        let wrong = Vec::from_iter(imported.filter(|to| !allowed.contains(&to[0].as_str())));
        assert!(wrong.is_empty(), "{layer} imports {wrong:?}");
    }
    assert!(imports[&vec!["models".to_owned()]].contains(&vec!["sim".to_owned()]));
}

#[test]
fn no_modules_import_each_other_even_by_way_of_others() {
    let mut left = imports();
    // What imports nothing that is left, or is imported by nothing, is on no cycle.
    loop {
        let before = left.clone();
        left.retain(|from, to| {
            to.retain(|it| before.contains_key(it));
            !to.is_empty() && before.values().any(|others| others.contains(from))
        });
        if left == before {
            break;
        }
    }
    let lines = left.iter().map(|(from, to)| {
        let names = Vec::from_iter(to.iter().filter_map(|it| it.last()));
        format!("{} imports {names:?}\n", from.join("::"))
    });
    assert!(left.is_empty(), "{}", String::from_iter(lines));
}

#[test]
fn no_model_imports_another() {
    let is_model = |path: &ItemPath| path.len() == 2 && path[0] == "models";
    for (model, others) in imports().iter().filter(|(from, _)| is_model(from)) {
        assert!(others.is_empty(), "{model:?} imports {others:?}");
    }
}

/// So the built-in models show that the public items are enough.
#[test]
fn built_in_actors_and_clients_have_only_the_public_methods() {
    let all = modules();
    for module in all
        .values()
        .filter(|it| it.path.first().is_some_and(|it| it == "sim"))
    {
        let hides_methods =
            module.code.contains("    pub(crate) fn") || module.code.contains("doc(hidden)");
        assert!(!hides_methods, "{:?}", module.path);
    }
    let users_of = |name: &str| {
        let models = all
            .values()
            .filter(|it| it.path.first().is_some_and(|it| it == "models"));
        let users =
            models.filter(|it| it.mentions.iter().any(|it| *it == ["sim", "builtin", name]));
        Vec::from_iter(users.map(|it| it.path[1..].join("/")))
    };
    assert_eq!(
        users_of("Tables"),
        ["bingo/model", "lock/model", "mastermind/model"]
    );
}

#[test]
fn the_engine_and_what_is_built_on_it_name_no_game() {
    const GENERAL: [&str; 6] = ["engine", "sim", "run", "explore", "report", "cluster"];
    const WORDS: [&str; 8] = [
        "firm",
        "buyer",
        "buyers",
        "locks",
        "ledger",
        "sale",
        "bingo",
        "mastermind",
    ];
    let mut found = Vec::new();
    for module in modules().values() {
        if module
            .path
            .first()
            .is_some_and(|it| GENERAL.contains(&it.as_str()))
        {
            let names_a_game = |line: &&str| {
                let mut words = line.split(|c: char| !c.is_alphabetic());
                words.any(|word| WORDS.contains(&word.to_lowercase().as_str()))
            };
            found.extend(
                module
                    .code
                    .lines()
                    .filter(names_a_game)
                    .map(|it| it.trim().to_owned()),
            );
        }
    }
    // The default target of a fault, and the actor that was at the top of a report of version 1.
    assert_eq!(
        found,
        [
            r#"pub(crate) const DEFAULT_ACTOR: &str = "firm";"#,
            r#"const TOP_ACTOR: &str = "firm";"#
        ]
    );
}

#[test]
fn no_name_stands_for_two_types_but_in_different_games() {
    let mut homes = BTreeMap::<_, Vec<_>>::new();
    for module in modules().into_values() {
        // A build has either this one or `enabled`.
        if module.path.last().is_some_and(|it| it == "disabled") {
            continue;
        }
        // Users get the field's words too, for their view of the same things.
        let is_users = |name: &String| {
            let public = ["struct", "enum", "trait"].map(|kind| format!("\npub {kind} {name}"));
            module.path[0] == "sim" && public.iter().any(|it| module.code.contains(it))
        };
        for name in module
            .types
            .iter()
            .filter(|it| module.path.is_empty() || !is_users(it))
        {
            homes
                .entry(name.clone())
                .or_default()
                .push(module.path.clone());
        }
    }
    homes.retain(|_, paths| {
        let games = BTreeSet::from_iter(
            paths
                .iter()
                .filter(|it| it.len() > 1 && it[0] == "models")
                .map(|it| &it[1]),
        );
        paths.len() > 1 && games.len() < paths.len()
    });
    assert!(homes.is_empty(), "{homes:?}");
}
