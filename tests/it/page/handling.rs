//! A page answers a pointer, a finger and a keyboard, and hides nothing on a phone.

use serde_json::{Value, json};

use super::browser::read_at;
use super::chromium::{DESKTOP, PHONE, Tab};
use super::{built_in_page, page, search_page};

#[test]
#[ignore = "needs chromium"]
fn the_pointer_finds_the_nearest_point_anywhere_in_a_chart() {
    let mut tab = Tab::open(&search_page(), DESKTOP);
    let mut rates = Vec::new();
    for step in 1..20 {
        let point = tab.point_in(".plot", 0, f64::from(step) / 20.0);
        tab.move_mouse_to(&point);
        let title = tab.tooltip()[0].take();
        rates.push(
            title
                .as_str()
                .expect("a tooltip")
                .split('/')
                .next()
                .unwrap()
                .parse::<f64>()
                .unwrap(),
        );
    }
    assert!(rates.is_sorted() && rates[0] < rates[18], "{rates:?}");
    tab.move_mouse_to(&json!({ "x": 1, "y": 1 }));
    assert_eq!(tab.tooltip(), Value::Null);
}

#[test]
#[ignore = "needs chromium"]
fn the_first_tap_on_each_chart_shows_its_values() {
    let mut tab = Tab::open(&built_in_page("slow-dependency", 1), PHONE);
    for chart in 0..3 {
        let point = tab.point_in(".plot", chart, 0.5);
        tab.tap(&point);
        assert!(tab.tooltip().is_array(), "chart {chart}");
        let is_its_own = format!(
            "document.querySelectorAll('.plot')[{chart}].contains(document.querySelector('.current'))"
        );
        assert_eq!(tab.evaluate(&is_its_own), true);
    }
}

#[test]
#[ignore = "needs chromium"]
fn keys_step_through_a_chart_close_its_tooltip_and_copy_a_command() {
    let mut tab = Tab::open(&built_in_page("slow-dependency", 1), DESKTOP);
    let tab_to = |tab: &mut Tab, selector: &str| {
        let is_reached = (0..20).any(|_| {
            tab.press("Tab");
            tab.evaluate(&format!("document.activeElement.matches('{selector}')")) == true
        });
        assert!(is_reached, "{selector}");
    };
    tab_to(&mut tab, ".plot");
    for key in ["ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"] {
        tab.press(key);
    }
    let second = tab
        .evaluate("document.activeElement.querySelectorAll('.spot')[1].dataset.tip.split('\\n')");
    assert_eq!(tab.tooltip(), second);
    tab.press("Escape");
    assert_eq!(tab.tooltip(), Value::Null);

    tab_to(&mut tab, ".command button");
    tab.press("Enter");
    assert_eq!(
        tab.evaluate("navigator.clipboard.readText()"),
        "parlor run scenarios/slow-dependency.toml --seed 1"
    );
}

#[test]
#[ignore = "needs chromium"]
fn a_phone_shows_what_failed_and_keeps_the_names_of_rows_that_scroll() {
    let mut tab = Tab::open(&built_in_page("slow-dependency", 1), PHONE);
    let hidden_cells = "[...document.querySelectorAll('.list td')]
        .filter((cell) => cell.getBoundingClientRect().right > innerWidth).length";
    assert_eq!(tab.evaluate(hidden_cells), 0);
    let scrolled = tab.evaluate(
        "[...document.querySelectorAll('.scroll:has(table)')].map((frame) => {
            frame.scrollLeft = 1000;
            const name = frame.querySelector('td').getBoundingClientRect();
            return {
                scrolls: frame.scrollLeft > 1,
                isHinted: !frame.previousElementSibling.hidden,
                keepsName: Math.abs(name.left - frame.getBoundingClientRect().left) < 1 && name.width < frame.clientWidth * 0.6,
            };
        })",
    );
    let tables = scrolled.as_array().unwrap();
    assert!(tables.iter().any(|table| table["scrolls"] == true));
    for table in tables {
        assert_eq!(table["isHinted"], table["scrolls"]);
        assert!(
            table["scrolls"] == false || table["keepsName"] == true,
            "{scrolled}"
        );
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_desktop_cuts_no_table_and_every_kind_of_page_fits_both_widths() {
    let shop = include_str!("../../../scenarios/shop.toml");
    let vary = [
        "--seeds=0..2",
        "--vary=clients.shoppers.rate=100/s,200/s",
        "--vary=services.db.workers=4,8",
    ];
    for page in [
        built_in_page("town", 0),
        search_page(),
        page("sweep", shop, &vary, 0),
        page("compare", shop, &vary, 0),
    ] {
        read_at(&page, PHONE);
        read_at(&page, DESKTOP);
        let hints = Tab::open(&page, DESKTOP)
            .evaluate("document.querySelectorAll('.hint:not([hidden])').length");
        assert_eq!(hints, 0);
    }
}
