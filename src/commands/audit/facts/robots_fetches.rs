//! What the log's own fetches of robots.txt show about the rules that crawlers were given.
//!
//! A crawler cannot be blamed for breaking rules that it was not shown. The log can reveal two such cases:
//!
//! - The server *denied* the crawler robots.txt, with a status such as 404 or 403 or with an empty
//!   file. The crawler may then fetch anything (RFC 9309 section 2.3.1.3).
//! - The file was *edited* during the log, and the user gave only its latest version. The size of the
//!   response changes at that point.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::addresses::AddressChecks;
use super::scanners::Scanners;
use crate::commands::audit::Audit;
use crate::commands::audit::identity::Identity;
use crate::commands::audit::registry::AuditedBot;
use crate::commands::audit::request::{Request, RequestOrigin};
use crate::commands::audit::tally::Merge;
use crate::util::sort::ColdSort;
use crate::util::time::Time;

/// Bots' fetches of the robots.txt files whose text the user gave.
#[derive(Default)]
pub(crate) struct RobotsFetches(Vec<RobotsFetch>);

struct RobotsFetch {
    /// The hash of the origin.
    origin: u64,
    /// See [`file_key`].
    file: u64,
    bot: u64,
    millis: i64,
    answer: RobotsAnswer,
    /// The hash of the client's address, to compare with the scanners'. It is `None` if the address is
    /// confirmed as the bot's own.
    address_hash: Option<u64>,
    /// The bot's position in the table, if the address is outside the bot's lists.
    outside_lists_of: Option<usize>,
}

/// What a fetch of robots.txt got. Answers with the same time are sorted in the order of these variants, so
/// the variant that is declared later counts as the later answer.
#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
enum RobotsAnswer {
    Denied,
    /// The crawler got the file, but the size of the response says nothing about the version.
    Given,
    /// The response had no body, though the user's file has one. An empty file allows everything.
    Empty,
    /// The response had another size than the user's undated file.
    OtherSize(u64),
    /// The response had the size of the user's undated file.
    SameSize,
}

/// Identifies a robots.txt that the user gave without a date. The key is the hash of its origin, or 0 if one
/// file serves every origin.
fn file_key(audit: &Audit, origin: &RequestOrigin<'_>) -> u64 {
    if audit.only_file().is_some() { 0 } else { origin.hash }
}

impl RobotsFetches {
    pub(crate) fn add(&mut self, audit: &Audit, bot: &AuditedBot, request: &Request<'_>, identity: Identity) {
        let (Some(origin), Some(file), Some(time)) = (request.origin, request.file, request.time) else {
            return;
        };
        let fields = request.fields();
        let is_get = fields.method.eq_ignore_ascii_case(b"GET") || fields.method.is_empty();
        let file_size = file.robots().body().len() as u64;
        let answer = match (request.status, fields.size) {
            (Some(400..=428 | 430..=499), _) => RobotsAnswer::Denied,
            _ if !is_get => return,
            (Some(200), Some(0)) if file_size > 0 => RobotsAnswer::Empty,
            (Some(200), Some(size)) if origin.has_undated_rules() && size == file_size => {
                RobotsAnswer::SameSize
            }
            (Some(200), Some(size)) if origin.has_undated_rules() => RobotsAnswer::OtherSize(size),
            (Some(200..=299 | 304), _) => RobotsAnswer::Given,
            _ => return,
        };
        self.0.push(RobotsFetch {
            origin: origin.hash,
            file: file_key(audit, origin),
            bot: bot.key,
            millis: time.millis,
            answer,
            address_hash: if identity == Identity::Confirmed { None } else { Some(xxh3_64(request.ip)) },
            outside_lists_of: if identity == Identity::Outside { bot.family_index() } else { None },
        });
    }

    pub(crate) fn finish(self, addresses: &AddressChecks, scanners: &Scanners) -> RobotsEvidence {
        let mut fetches = self.0;
        // What the server told an impostor says nothing about what it told the real crawler.
        fetches.retain(|fetch| {
            !addresses.accuses_outsiders(fetch.outside_lists_of)
                && !fetch.address_hash.is_some_and(|hash| scanners.contains_hash(hash))
        });
        fetches.cold_sort_by_key(|fetch| (fetch.origin, fetch.bot, fetch.millis, fetch.answer));

        let mut evidence = RobotsEvidence::default();
        let mut changes: HashMap<u64, Vec<SizeChange>> = HashMap::default();
        for series in fetches.chunk_by(|a, b| (a.origin, a.bot) == (b.origin, b.bot)) {
            let denials = denied_periods(series);
            if !denials.is_empty() {
                evidence.denials.insert((series[0].origin, series[0].bot), denials);
            }
            if let Some(change) = size_change(series) {
                changes.entry(series[0].file).or_default().push(change);
            }
        }
        for (file, changes) in changes {
            // A cache may have kept the old version for some crawlers. The edit was complete at the
            // first fetch of the new version after the last fetch of the old one.
            let last_old = changes.iter().map(|change| change.last_old_millis).max().unwrap_or_default();
            let first_news = changes.iter().map(|change| change.first_new_millis);
            if let Some(millis) = first_news.filter(|&millis| millis >= last_old).min() {
                evidence.edits.insert(file, RobotsEdit { seen: Time { millis, resolution_millis: 1000 } });
            }
        }
        evidence
    }
}

impl Merge for RobotsFetches {
    fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

/// The periods from a denial of one bot's fetch until that bot was next given the file.
fn denied_periods(series: &[RobotsFetch]) -> Vec<std::ops::Range<i64>> {
    let mut periods = Vec::new();
    let mut denied_since = None;
    for fetch in series {
        if matches!(fetch.answer, RobotsAnswer::Denied | RobotsAnswer::Empty) {
            denied_since.get_or_insert(fetch.millis);
        } else if let Some(since) = denied_since.take() {
            periods.push(since..fetch.millis);
        }
    }
    if let Some(since) = denied_since {
        periods.push(since..i64::MAX);
    }
    periods
}

/// When one bot last got an old version of robots.txt, and when it first got the user's version.
struct SizeChange {
    last_old_millis: i64,
    first_new_millis: i64,
}

/// Finds where the size of one bot's responses changed to that of the user's file, and stayed so.
fn size_change(series: &[RobotsFetch]) -> Option<SizeChange> {
    let sized: Vec<_> = series.iter().filter(|fetch| fetch.answer > RobotsAnswer::Given).collect();
    let runs: Vec<_> = sized.chunk_by(|a, b| a.answer == b.answer).collect();
    let [.., old, new] = runs[..] else { return None };
    // If an earlier size appears again, the sizes differ because only some responses are compressed, and not
    // because the file changed.
    let mut sizes = HashSet::default();
    let alternates = runs.iter().any(|run| !sizes.insert(run[0].answer));
    if alternates || new[0].answer != RobotsAnswer::SameSize {
        return None;
    }
    Some(SizeChange { last_old_millis: old[old.len() - 1].millis, first_new_millis: new[0].millis })
}

/// A change of robots.txt that the log shows, though the user gave only the version after it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RobotsEdit {
    /// When a crawler first got the new version.
    pub(crate) seen: Time,
}

/// The conclusions from [`RobotsFetches`].
#[derive(Default)]
pub(crate) struct RobotsEvidence {
    /// When a bot had been denied robots.txt, in order of time, by the hashes of the origin and the bot.
    denials: HashMap<(u64, u64), Vec<std::ops::Range<i64>>>,
    /// By [`file_key`].
    edits: HashMap<u64, RobotsEdit>,
}

impl RobotsEvidence {
    /// Whether the bot's latest fetch of robots.txt before `time` was denied. Without a time, whether
    /// any was.
    #[inline]
    pub(crate) fn was_denied(
        &self,
        bot: &AuditedBot,
        origin: &RequestOrigin<'_>,
        time: Option<Time>,
    ) -> bool {
        if self.denials.is_empty() {
            return false;
        }
        let Some(periods) = self.denials.get(&(origin.hash, bot.key)) else { return false };
        let Some(time) = time else { return true };
        let position = periods.partition_point(|period| period.end <= time.millis);
        periods.get(position).is_some_and(|period| period.contains(&time.millis))
    }

    /// The edit of an origin's robots.txt, if the log shows one.
    #[inline]
    pub(crate) fn edit_at(&self, audit: &Audit, origin: &RequestOrigin<'_>) -> Option<RobotsEdit> {
        if self.edits.is_empty() { None } else { self.edits.get(&file_key(audit, origin)).copied() }
    }

    /// The latest edit of any origin's robots.txt.
    pub(crate) fn latest_edit(&self) -> Option<RobotsEdit> {
        self.edits.values().copied().max_by_key(|edit| edit.seen)
    }
}
