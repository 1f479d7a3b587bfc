//! Lays the dashboard out, for 80 by 24 and up. Less room cuts its parts short.

use std::fmt::Display;

use anstream::adapter::strip_str;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph, Row, Table, TableState};

use super::charts;
use super::state::{DashboardState, WatchedActor};
use crate::cli::logging::LogTail;
use crate::report::human::{Brief, Count, Counted, Quantity, Span};
use crate::report::text::Escaped;
use crate::report::{Report, Status};
use crate::value::{Unit, seconds};

pub(super) fn draw(frame: &mut Frame, state: &DashboardState, log: &LogTail) {
    let most_rows = frame.area().height / 5;
    let rows = |count: usize| Length(count.min(most_rows.into()) as u16 + 1);
    let standing = state
        .standing
        .as_ref()
        .map_or_else(Vec::new, |report| status_lines(report, seconds(state.now)));
    let parts = [
        Length(1),
        Fill(5),
        rows(state.actors.len()),
        rows(standing.len()),
        Fill(2),
        Length(1),
    ];
    let [head, plots, actors, verdicts, lines, keys] = Layout::vertical(parts).areas(frame.area());

    frame.render_widget(heading(state), head);
    if let Some(actor) = state.actors.get(state.selected) {
        charts::draw(frame, plots, actor);
    }
    actor_table(frame, actors, state);
    let left_out = standing.len().saturating_sub(most_rows.into());
    let more = if left_out > 0 {
        format!(", and {left_out} more")
    } else {
        String::new()
    };
    frame.render_widget(
        Paragraph::new(standing).block(titled_divider(format!(
            "faults, checks and thresholds{more}"
        ))),
        verdicts,
    );

    let latest = log.last(lines.height.saturating_sub(1).into());
    let latest = latest
        .iter()
        .map(|line| Line::from(strip_str(line).to_string().trim().to_owned()));
    frame.render_widget(
        Paragraph::new(Vec::from_iter(latest)).block(titled_divider("log")),
        lines,
    );
    let pace = if state.pace.is_some() {
        "space pause · + - speed · "
    } else {
        ""
    };
    frame.render_widget(format!("↑ ↓ actor · {pace}q stop").dim(), keys);
}

fn titled_divider(title: impl Display) -> Block<'static> {
    let title = format!("─ {title} ").fg(Color::Reset).dim();
    Block::new()
        .borders(Borders::TOP)
        .border_style(Color::DarkGray)
        .title(title)
}

/// What changes comes first, so that a long name cannot push it out.
fn heading(state: &DashboardState) -> Line<'_> {
    let speed = |speed: f64| match speed {
        f64::INFINITY => "full speed".to_owned(),
        _ => format!("{}×", Quantity(speed, Unit::Number)),
    };
    let clock = match (&state.pace, state.resumes_at) {
        _ if state.is_stopping => "stopping".yellow().bold(),
        (_, Some(later)) => format!("paused ({})", speed(later)).yellow().bold(),
        (Some(pace), None) => speed(pace.speed()).into(),
        (None, None) => "real clock".into(),
    };
    let done = state
        .done
        .map(|share| format!(" ({:.0}%)", share * 100.0))
        .unwrap_or_default();
    Line::from_iter([
        format!("{}{done} · ", Span(state.now)).bold(),
        clock,
        format!(" · {}", state.title).into(),
    ])
}

fn actor_table(frame: &mut Frame, area: Rect, state: &DashboardState) {
    let cells = |name: String, figures: [String; 6]| {
        Row::new(
            [Line::from(name)]
                .into_iter()
                .chain(figures.map(|figure| Line::from(figure).right_aligned())),
        )
    };
    let row = |actor: &WatchedActor| {
        let moment = actor.moments.back().copied().unwrap_or_default();
        let time = |value: Option<f64>| {
            value.map_or("-".to_owned(), |time| Span::from_seconds(time).to_string())
        };
        let [answered, failed] =
            [moment.answered, moment.failed].map(|rate| Brief(rate, Unit::PerSecond).to_string());
        let pool = actor
            .workers
            .map(|all| format!("/{}", Count(all)))
            .unwrap_or_default();
        let waiting = Brief(moment.waiting, Unit::Number).to_string();
        let busy = format!("{}{pool}", Count(moment.busy_workers));
        let row = cells(
            Escaped(&actor.name).to_string(),
            [
                answered,
                failed,
                time(moment.p50),
                time(moment.p99),
                waiting,
                busy,
            ],
        );
        if moment.failed > 0.0 { row.red() } else { row }
    };
    let place = format!("actor {} of {}", state.selected + 1, state.actors.len());
    let headings = cells(
        place,
        ["answered", "failed", "p50", "p99", "waiting", "busy"].map(str::to_owned),
    );
    let table = Table::new(
        state.actors.iter().map(row),
        [
            Fill(1),
            Length(8),
            Length(8),
            Length(7),
            Length(7),
            Length(7),
            Length(9),
        ],
    )
    .header(headings.dim())
    .highlight_symbol("> ")
    .row_highlight_style(Style::new().bold());
    frame.render_stateful_widget(
        table,
        area,
        &mut TableState::new().with_selected(state.selected),
    );
}

/// The faults under way, then what fails, then what holds.
fn status_lines(report: &Report, now: f64) -> Vec<Line<'static>> {
    let line = |text: String| Line::from(Escaped(text).to_string());
    let faults = report
        .faults
        .iter()
        .filter(|fault| fault.at <= now && now < fault.end());
    let faults = faults.map(|fault| {
        format!(
            "{} {} until {}",
            fault.kind,
            fault.sides(),
            Span::from_seconds(fault.end())
        )
    });
    let mut lines = vec![match Vec::from_iter(faults).join(", ") {
        none if none.is_empty() => line("- no fault is under way".to_owned()).dim(),
        all => line(format!("! {all}")).yellow().bold(),
    }];
    let violated = report.checks_with(Status::Failed).map(|check| {
        (
            false,
            format!("{}: {}", check.name, Counted(check.violations, "violation")),
        )
    });
    let holding = report.checks_with(Status::Passed).count() as u64;
    let holding = (true, format!("{} held so far", Counted(holding, "check")));
    let mut verdicts = Vec::from_iter(violated.chain([holding]).chain(report.threshold_lines()));
    verdicts.sort_by_key(|&(holds, _)| holds);
    lines.extend(verdicts.into_iter().map(|(holds, text)| {
        if holds {
            line(format!("✓ {text}")).green()
        } else {
            line(format!("✗ {text}")).red()
        }
    }));
    lines
}
