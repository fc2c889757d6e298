//! How good the log is as evidence: which fields it has, and whether their values look trustworthy.

use super::clock::LogClock;
use crate::commands::audit::grade::Grade;
use crate::commands::audit::headers::{HeaderNote, NamedCrawler};
use crate::commands::audit::identity::known_address;
use crate::commands::audit::request::{Request, RequestOrigin};
use crate::commands::audit::tally::{Extremes, Merge};

/// Facts about the log's quality. Except where a field says otherwise, only the *selected* records count,
/// which are those that `--since`, `--until` and `--only` let through.
#[derive(Debug, Default)]
pub(crate) struct LogQuality {
    pub(crate) clock: LogClock,
    /// The alphabetically first and last of the hosts in scope that serve pages, which show whether there are
    /// several. IP addresses and names without a dot are ignored, since scanners send such Host headers.
    pub(crate) hosts: Extremes<String>,
    /// The origins of those hosts.
    pub(crate) origins: Extremes<String>,
    /// Records that `--since`, `--until` or `--only` left out.
    pub(crate) skipped: u64,
    /// Those of them that were left out because they have no time.
    pub(crate) skipped_undated: u64,
    /// Whether any record, selected or not, has a usable URL.
    pub(crate) has_urls: bool,
    /// Whether any record, selected or not, has a User-Agent header.
    pub(crate) has_user_agents: bool,
    pub(crate) has_sizes: bool,
    pub(crate) has_durations: bool,
    /// In a crawler's own log, whether some header names that crawler.
    pub(crate) names_own_crawler: bool,
    /// In a crawler's own log, the records with a header that does not name that crawler.
    pub(crate) with_other_user_agent: u64,
    /// The bots of the table that those headers name.
    pub(crate) other_bots: Extremes<String>,
    /// Records, selected or not, that have a client's address, and those whose address is private.
    pub(crate) with_client: u64,
    pub(crate) with_private_client: u64,
    /// Fetches of a robots.txt whose text the user gave.
    pub(crate) robots_fetches: u64,
    /// Those of them that were answered with a status such as 404 or 403.
    pub(crate) robots_denied: u64,
    /// Those of them that were answered with an empty body.
    pub(crate) robots_empty: u64,
    /// Whether two inputs hold the same requests.
    pub(crate) has_repeated_input: bool,
}

impl LogQuality {
    /// Adds selected requests that share a User-Agent header.
    pub(crate) fn add(&mut self, header: &HeaderNote, requests: &[Request<'_>]) {
        let mut last_origin = None;
        for request in requests {
            if let Some(time) = request.time {
                self.clock.add(time);
            }
            self.has_sizes = self.has_sizes || request.fields().size.is_some();
            self.has_durations |= request.duration_micros.is_some();
            if let Some(origin) = request.origin
                && last_origin != Some(origin.hash)
                && matches!(request.status, None | Some(200..=299))
            {
                self.add_origin(origin);
                last_origin = Some(origin.hash);
            }
            if request.is_robots_txt {
                self.add_robots_fetch(request);
            }
        }
        match &header.named {
            _ if requests.iter().all(|request| request.grade == Grade::Invalid) => {}
            NamedCrawler::Nobody => {}
            NamedCrawler::Own => self.names_own_crawler = true,
            NamedCrawler::OtherClient => self.with_other_user_agent += requests.len() as u64,
            NamedCrawler::OtherBot(name) => {
                self.with_other_user_agent += requests.len() as u64;
                self.other_bots.add(name);
            }
        }
    }

    fn add_origin(&mut self, origin: &RequestOrigin<'_>) {
        // Most origins lie between the extremes so far, and need no copy.
        let is_between = |extremes: &Extremes<String>, text: &[u8]| {
            extremes
                .0
                .as_ref()
                .is_some_and(|(least, greatest)| (least.as_bytes()..=greatest.as_bytes()).contains(&text))
        };
        if is_between(&self.origins, origin.name) && is_between(&self.hosts, origin.host) {
            return;
        }
        if origin.host.contains(&b'.') && known_address(origin.host).is_none() {
            self.hosts.add(&String::from_utf8_lossy(origin.host).into_owned());
            self.origins.add(&String::from_utf8_lossy(origin.name).into_owned());
        }
    }

    fn add_robots_fetch(&mut self, request: &Request<'_>) {
        if request.file.is_none_or(|file| file.robots().body().trim_ascii().is_empty()) {
            return;
        }
        let fields = request.fields();
        let is_get = fields.method.eq_ignore_ascii_case(b"GET");
        self.robots_fetches += 1;
        self.robots_denied += u64::from(matches!(request.status, Some(400..=428 | 430..=499)));
        self.robots_empty += u64::from(is_get && request.status == Some(200) && fields.size == Some(0));
    }

    pub(crate) fn lacks_user_agents(&self) -> bool {
        self.has_urls && !self.has_user_agents
    }

    /// Whether the logged addresses are those of a proxy in front of the server: 90% are private.
    pub(crate) fn is_proxied(&self) -> bool {
        self.with_private_client > 0 && self.with_private_client * 10 >= self.with_client * 9
    }

    /// Whether the gaps between the logged times are the real gaps between requests.
    pub(crate) fn has_true_gaps(&self) -> bool {
        self.clock.fault().is_none() && !self.has_repeated_input
    }
}

impl Merge for LogQuality {
    fn merge(&mut self, other: Self) {
        self.clock.merge(other.clock);
        self.hosts.merge(other.hosts);
        self.origins.merge(other.origins);
        self.skipped += other.skipped;
        self.skipped_undated += other.skipped_undated;
        self.has_urls |= other.has_urls;
        self.has_user_agents |= other.has_user_agents;
        self.has_sizes |= other.has_sizes;
        self.has_durations |= other.has_durations;
        self.names_own_crawler |= other.names_own_crawler;
        self.with_other_user_agent += other.with_other_user_agent;
        self.other_bots.merge(other.other_bots);
        self.with_client += other.with_client;
        self.with_private_client += other.with_private_client;
        self.robots_fetches += other.robots_fetches;
        self.robots_denied += other.robots_denied;
        self.robots_empty += other.robots_empty;
    }
}
