//! Finds mistakes in a robots.txt. It reads the file with the matcher's own parser, so its findings
//! agree with the verdicts.
//!
//! ```
//! use crawlsift::lint::{Code, Linter};
//!
//! let report = Linter::new().check("robots.txt", "User-agent: *\nDisallow: images/\n");
//! let finding = &report.findings()[0];
//! assert_eq!((finding.line(), finding.code()), (2, Code::MissingSlash));
//! assert_eq!(finding.remedy(), "write `/images/`");
//! assert!(!report.passes());
//! ```

mod bots;
mod code;
mod dropped;
mod finding;
mod groups;
mod keys;
mod shadows;
#[cfg(test)]
mod tests;
mod usage;
mod values;

use std::io::Read;
use std::sync::Arc;

use foldhash::HashSet;
use serde::Serialize;

pub use self::code::{Code, Severity};
pub use self::finding::Finding;
use self::finding::{Findings, at_key, at_value, quote};
use crate::input::io::{Input, decompress};
use crate::robots::groups::ParsedRobots;
use crate::robots::lines::{Key, Line, decode, lines};
use crate::robots::pattern::End;
use crate::robots::prover::Access;
use crate::robots::rules::Rule;
use crate::robots::{Agent, DEFAULT_LIMIT, Dialect, Matcher, Robots};
use crate::url::UrlPath;
use crate::util::error::{Error, Result};
use crate::util::sort::ColdSort;

/// The settings for checking robots.txt files. One linter can check any number of files.
#[derive(Clone, Debug)]
pub struct Linter {
    limit: usize,
    ignored: Vec<Code>,
}

/// The mistakes in one file. It serialises as an array of its findings, like the command's JSON.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Report {
    findings: Vec<Finding>,
    #[serde(skip)]
    text: Vec<u8>,
}

impl Default for Linter {
    fn default() -> Self {
        Self { limit: DEFAULT_LIMIT, ignored: Vec::new() }
    }
}

impl Linter {
    /// A linter that reports every [`Code`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how many bytes at the start of a file crawlers are assumed to read, which is 512,000 by
    /// default. The rest of the file is searched only for the first directive that they would miss.
    #[must_use]
    pub fn robots_limit(mut self, bytes: usize) -> Self {
        self.limit = bytes;
        self
    }

    /// Leaves out the findings of this code.
    #[must_use]
    pub fn ignore(mut self, code: Code) -> Self {
        self.ignored.push(code);
        self
    }

    /// Checks any bytes. `file` is the name that the findings are serialised with.
    pub fn check(&self, file: &str, body: impl AsRef<[u8]>) -> Report {
        let text = decode(body.as_ref(), Dialect::Rfc9309).into_owned();
        let mut findings = Findings::new(file, &text);
        check(&Robots::with_limit(body, self.limit), &text, self.limit, &mut findings);
        let mut findings = findings.list;
        findings.retain(|finding| !self.ignored.contains(&finding.code()));
        findings.cold_sort_by_key(Finding::line);
        Report { findings, text }
    }

    /// Checks a file, which may be compressed; `-` is standard input.
    ///
    /// # Errors
    ///
    /// If it cannot be read.
    pub fn check_file(&self, path: impl AsRef<std::path::Path>) -> Result<Report> {
        /// How far past the limit to look for the first line that crawlers would miss.
        const LOOK_AHEAD: usize = 16 << 20;
        let (name, mut body) = (path.as_ref().display().to_string(), Vec::new());
        let length = (self.limit.min(Robots::LARGEST_LIMIT) + LOOK_AHEAD) as u64;
        decompress(Input::path(path.as_ref()).open(Arc::default())?)
            .and_then(|file| file.take(length).read_to_end(&mut body))
            .map_err(|error| Error::read_io(&name, error))?;
        Ok(self.check(&name, body))
    }
}

impl Report {
    /// The findings, in the order of their lines.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Whether there is neither an error nor a warning.
    pub fn passes(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity() == Severity::Note)
    }

    /// The file without its byte-order mark, and in UTF-8 if it was in UTF-16.
    pub fn text(&self) -> &[u8] {
        &self.text
    }
}

/// Runs every check. `text` is the whole file, and `robots` holds the part that is within the limit.
fn check<'a>(robots: &Robots, text: &'a [u8], limit: usize, findings: &mut Findings<'a>) {
    let counted = text.get(..decode(robots.body(), Dialect::Rfc9309).len()).unwrap_or(text);
    let parsed = ParsedRobots::new(counted, Dialect::Rfc9309);
    let lines: Vec<Line<'_>> = lines(counted, Dialect::Rfc9309).collect();

    let has_markup = check_markup(robots, &lines, &parsed, findings);
    if has_markup && parsed.agents.is_empty() {
        return;
    }
    // Once markup is reported, a finding for each of its lines would only bury the others.
    for line in lines.iter().filter(|line| !has_markup || line.key != Key::Unknown) {
        keys::check(line, findings);
        values::check(line, findings);
    }
    groups::check(&lines, &parsed, findings);
    shadows::check(&parsed, findings);
    let star = Matcher::new(&parsed, &Agent::default()).indexed();
    check_blocks_everything(&star, &parsed, findings);
    check_sensitive_paths(&parsed, findings);
    usage::check(&parsed, findings);
    dropped::check(&star, &parsed, findings);
    if robots.is_cut() {
        check_past_limit(text, lines.last().map_or(0, |line| line.number), limit, findings);
    }
}

/// Reports HTML in the file, and returns whether there is any.
fn check_markup<'a>(
    robots: &Robots,
    lines: &[Line<'a>],
    parsed: &ParsedRobots<'a>,
    findings: &mut Findings<'a>,
) -> bool {
    let is_tag =
        |line: &&Line<'_>| matches!(line.name, [b'<', b'!' | b'?' | b'/' | b'a'..=b'z' | b'A'..=b'Z', ..]);
    let Some(line) = lines.iter().find(is_tag).or(lines.first().filter(|_| robots.is_html())) else {
        return false;
    };
    let (severity, problem) = if parsed.agents.is_empty() {
        (Severity::Error, "this is a web page, not a robots.txt: crawlers find no rules and fetch everything")
    } else {
        (
            Severity::Warning,
            "there is HTML among the rules, and crawlers ignore or misread any line with a tag",
        )
    };
    let remedy = "serve plain text at /robots.txt, or answer 404 if there are no rules";
    findings.add(severity, Code::HtmlContent, at_key(line), problem, remedy);
    true
}

/// Whether a rule is a Disallow that matches every path.
fn is_blanket(rule: &Rule<'_>) -> bool {
    let parts = rule.pattern().parts();
    !rule.allows() && parts.head.len() <= 1 && parts.pieces().next().is_none() && parts.end == End::Open
}

fn check_blocks_everything<'a>(matcher: &Matcher, parsed: &ParsedRobots<'a>, findings: &mut Findings<'a>) {
    let home = matcher.decide(UrlPath::new(b"/"), &mut Vec::new());
    if home.allows() || Access::of(matcher, Dialect::Rfc9309) != Access::Blocked {
        return;
    }
    let blankets = matcher.rules().iter().filter(is_blanket);
    let culprit =
        blankets.map(|rule| rule.line()).min().or(matcher.rules().get(home.rank).map(|rule| rule.line()));
    if let Some(line) = parsed.rules.iter().find(|line| Some(line.number) == culprit) {
        let problem = "every crawler without a group of its own is shut out of the whole site";
        let remedy = "name only the paths to keep out; if it is meant, pass `--ignore blocks-everything`";
        findings.add(Severity::Warning, Code::BlocksEverything, at_value(line), problem, remedy);
    }
}

fn check_sensitive_paths<'a>(parsed: &ParsedRobots<'a>, findings: &mut Findings<'a>) {
    let mut reported = HashSet::default();
    for line in parsed.rules.iter().filter(|line| line.key == Key::Disallow) {
        if values::is_sensitive(line.value) && reported.insert(line.value) {
            let problem = format!(
                "robots.txt is public: this advertises {}, and only polite crawlers keep out",
                quote(line.value)
            );
            let remedy = "protect the path with a login or take it off the server; then the rule can go";
            findings.add(Severity::Note, Code::SensitivePath, at_value(line), problem, remedy);
        }
    }
}

/// Reports the first directive after line `last_read`, or failing that, the first line of any kind.
fn check_past_limit<'a>(text: &'a [u8], last_read: u32, limit: usize, findings: &mut Findings<'a>) {
    let mut unread = lines(text, Dialect::Rfc9309).skip_while(|line| line.number <= last_read);
    let first = unread.next();
    if let Some(line) = first.into_iter().chain(unread).find(|line| line.key != Key::Unknown).or(first) {
        let problem =
            format!("crawlers may stop reading after {limit} bytes, and so miss this line and all after it");
        let remedy = "shorten the file: drop comments, and replace lists of URLs with a prefix or a wildcard";
        findings.add(Severity::Error, Code::TooLarge, at_key(&line), problem, remedy);
    }
}
