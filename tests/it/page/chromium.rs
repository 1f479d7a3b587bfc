//! Drives headless Chromium, which must be on `PATH` as `chromium`, with real pointers, fingers and keys.
//!
//! It speaks the DevTools protocol over a pipe, in which each message is JSON and a zero byte.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const PHONE: u32 = 390;
pub const DESKTOP: u32 = 1280;

const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-sync --disable-background-networking --disable-component-update";

/// A browser with one page open.
pub struct Tab {
    browser: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    requests: u64,
    /// What the page has written to the console: its errors, and what it was not allowed to load.
    pub console: Vec<String>,
    folder: TempDir,
}

impl Tab {
    /// Opens a page in a window of this width. At [`PHONE`], it has a touch screen.
    pub fn open(page: &str, width: u32) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("page.html");
        fs::write(&path, page).unwrap();
        // Chromium reads from descriptor 3, and writes to 4.
        let mut browser = Command::new("sh")
            .args([
                "-c",
                r#"exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#,
                "sh",
            ])
            .args(FLAGS.split_whitespace())
            .arg("--host-resolver-rules=MAP * ~NOTFOUND")
            .args(is_root().then_some("--no-sandbox"))
            .arg(format!(
                "--user-data-dir={}",
                folder.path().join("profile").display()
            ))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(browser.stdout.take().unwrap());
        let mut tab = Self {
            browser,
            answers,
            session: Value::Null,
            requests: 0,
            console: Vec::new(),
            folder,
        };
        tab.ask(
            "Browser.grantPermissions",
            json!({ "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"] }),
        );
        let target = tab.ask("Target.createTarget", json!({ "url": "about:blank" }));
        let attached = tab.ask(
            "Target.attachToTarget",
            json!({ "targetId": target["targetId"], "flatten": true }),
        );
        tab.session = attached["sessionId"].clone();
        let is_phone = width == PHONE;
        let screen =
            json!({ "width": width, "height": 900, "deviceScaleFactor": 1, "mobile": is_phone });
        tab.ask("Emulation.setDeviceMetricsOverride", screen);
        tab.ask(
            "Emulation.setTouchEmulationEnabled",
            json!({ "enabled": is_phone }),
        );
        tab.ask(
            "Emulation.setFocusEmulationEnabled",
            json!({ "enabled": true }),
        );
        tab.ask("Runtime.enable", json!({}));
        tab.ask("Log.enable", json!({}));
        tab.ask(
            "Page.navigate",
            json!({ "url": format!("file://{}", tab.folder.path().join("page.html").display()) }),
        );
        tab.evaluate("new Promise((done) => document.readyState === 'complete' ? done() : addEventListener('load', () => done()))");
        tab
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.requests += 1;
        let mut request = json!({ "id": self.requests, "method": method, "params": params });
        if !self.session.is_null() {
            request["sessionId"] = self.session.clone();
        }
        write!(self.browser.stdin.as_mut().unwrap(), "{request}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            bytes.pop().expect("chromium runs");
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == self.requests {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            if matches!(
                message["method"].as_str(),
                Some("Log.entryAdded" | "Runtime.exceptionThrown" | "Runtime.consoleAPICalled")
            ) {
                self.console.push(message["params"].to_string());
            }
        }
    }

    /// The value of some JavaScript, or of the promise that it gives.
    pub fn evaluate(&mut self, script: &str) -> Value {
        let mut answer = self.ask(
            "Runtime.evaluate",
            json!({ "expression": script, "returnByValue": true, "awaitPromise": true }),
        );
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        answer["result"]["value"].take()
    }

    /// Scrolls to the `nth` element that matches, and gives the point at this share of its width.
    pub fn point_in(&mut self, selector: &str, nth: usize, across: f64) -> Value {
        self.evaluate(&format!(
            "{{ const element = document.querySelectorAll({})[{nth}];
                element.scrollIntoView({{ block: 'nearest' }});
                const box = element.getBoundingClientRect();
                ({{ x: box.x + box.width * {across}, y: box.y + box.height / 2 }}) }}",
            json!(selector)
        ))
    }

    pub fn move_mouse_to(&mut self, point: &Value) {
        self.ask(
            "Input.dispatchMouseEvent",
            json!({ "type": "mouseMoved", "x": point["x"], "y": point["y"] }),
        );
    }

    pub fn tap(&mut self, point: &Value) {
        self.ask(
            "Input.synthesizeTapGesture",
            json!({ "x": point["x"], "y": point["y"], "gestureSourceType": "touch" }),
        );
    }

    pub fn press(&mut self, key: &str) {
        // A button answers to the character that Enter types.
        let text = if key == "Enter" { "\r" } else { "" };
        self.ask(
            "Input.dispatchKeyEvent",
            json!({ "type": "keyDown", "key": key, "text": text }),
        );
        self.ask(
            "Input.dispatchKeyEvent",
            json!({ "type": "keyUp", "key": key }),
        );
    }

    /// The title and the values in the tooltip, or `null` if there is none.
    pub fn tooltip(&mut self) -> Value {
        self.evaluate(
            "tip.hidden ? null : [...tip.querySelectorAll('b')].map((part) => part.textContent)",
        )
    }
}

impl Drop for Tab {
    /// Chromium ends when its pipe closes.
    fn drop(&mut self) {
        drop(self.browser.stdin.take());
        let _ = self.browser.wait();
    }
}

/// Chromium's sandbox refuses to start for root.
fn is_root() -> bool {
    (Command::new("id").arg("-u").output()).is_ok_and(|id| id.stdout == b"0\n")
}
