//! Headless Chromium, driven over WebDriver.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

/// WebDriver's codes for keys.
pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1200,900";
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Browser {
    driver: Child,
    client: ureq::Agent,
    /// The driver's address, and then the session's.
    url: String,
}

impl Browser {
    pub fn start() -> Result<Browser> {
        let chromium = which::which("chromium").context("install Debian's chromium")?;
        let driver = Command::new("chromedriver").arg("--port=0").stdout(Stdio::piped()).spawn();
        let mut driver = driver.context("install Debian's chromium-driver")?;
        let mut lines =
            BufReader::new(driver.stdout.take().context("no output")?).lines().map_while(Result::ok);
        let port = lines.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")));
        std::thread::spawn(move || lines.for_each(drop));
        let url = format!("http://127.0.0.1:{}", port.context("chromedriver did not start")?);
        let client = ureq::Agent::config_builder().http_status_as_error(false).build().into();
        let mut browser = Browser { driver, client, url };

        // Chromium does not start as root with its sandbox on.
        let flags = FLAGS.split(' ').chain(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wanted = json!({
            "goog:chromeOptions": {"binary": chromium, "args": Vec::from_iter(flags)},
            "goog:loggingPrefs": {"browser": "ALL"},
        });
        let session = browser.call("/session", json!({"capabilities": {"alwaysMatch": wanted}}))?;
        browser.url += &format!("/session/{}", session["sessionId"].as_str().context("no session")?);
        Ok(browser)
    }

    fn call(&self, path: &str, body: Value) -> Result<Value> {
        let mut response = self.client.post(format!("{}{path}", self.url)).send(body.to_string())?;
        let mut answer: Value = serde_json::from_reader(response.body_mut().as_reader())?;
        ensure!(response.status().is_success(), "{path}: {}", answer["value"]["message"]);
        Ok(answer["value"].take())
    }

    pub fn visit(&self, url: &str) -> Result<()> {
        self.call("/url", json!({"url": url})).map(drop)
    }

    /// The value of a JavaScript expression in the page.
    pub fn evaluate(&self, expression: &str) -> Result<Value> {
        self.call("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// What can be seen of the elements that match a CSS selector.
    pub fn text(&self, selector: &str) -> Result<String> {
        let shown =
            format!("[...document.querySelectorAll({})].filter(e => e.checkVisibility())", json!(selector));
        Ok(self
            .evaluate(&format!("{shown}.map(e => e.innerText).join('\\n')"))?
            .as_str()
            .unwrap_or_default()
            .into())
    }

    fn on(&self, using: &str, value: &str, action: &str, body: Value) -> Result<()> {
        let element = self.call("/element", json!({"using": using, "value": value}))?;
        let id = element[ELEMENT].as_str().context("the element has no id")?;
        self.call(&format!("/element/{id}/{action}"), body).map(drop)
    }

    /// Clicks the first link or button with these words.
    pub fn click(&self, words: &str) -> Result<()> {
        self.on("xpath", &format!("(//a|//button)[normalize-space()='{words}']"), "click", json!({}))
    }

    /// Replaces what the field with this name holds.
    pub fn fill(&self, name: &str, text: &str) -> Result<()> {
        let field = format!("[name={name}]");
        self.on("css selector", &field, "clear", json!({}))?;
        self.on("css selector", &field, "value", json!({"text": text}))
    }

    /// Presses keys, wherever the focus is.
    pub fn press(&self, keys: &str) -> Result<()> {
        let strokes =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|way| json!({"type": way, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": Vec::from_iter(strokes)});
        self.call("/actions", json!({"actions": [keyboard]})).map(drop)
    }

    /// Answers the page's `confirm`.
    pub fn confirm(&self, agrees: bool) -> Result<()> {
        self.call(if agrees { "/alert/accept" } else { "/alert/dismiss" }, json!({})).map(drop)
    }

    pub fn resize(&self, width: u32, height: u32) -> Result<()> {
        let size = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("/goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": size}))
            .map(drop)
    }

    /// What the console has got since the last call, which includes what the security policy refused.
    pub fn console(&self) -> Result<Vec<String>> {
        let entries = self.call("/se/log", json!({"type": "browser"}))?;
        Ok(entries.as_array().into_iter().flatten().map(|entry| entry["message"].to_string()).collect())
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Ending the session is what ends Chromium.
        let _ = self.client.delete(&self.url).call();
        let _ = self.driver.kill().and_then(|()| self.driver.wait());
    }
}
