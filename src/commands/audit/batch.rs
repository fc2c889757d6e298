//! Turns the records of one batch into [`Request`]s. Both passes start with this step.

use std::cell::OnceCell;

use xxhash_rust::xxh3::xxh3_64;

use super::Audit;
use super::grade::Grade;
use super::identity::Identity;
use super::request::{Client, Request, RequestOrigin};
use crate::engine::Decisions;
use crate::engine::identify::is_robots_txt;
use crate::url::{Origin, Target};

/// A batch of records that the engine has resolved, scoped and bound to their robots.txt files.
pub(crate) struct RequestBatch<'b> {
    audit: &'b Audit,
    pub(crate) decisions: &'b Decisions<'b>,
    /// One entry for each origin run (consecutive records with the same origin), filled when a request first
    /// needs it.
    origins: Vec<OnceCell<RequestOrigin<'b>>>,
}

impl<'b> RequestBatch<'b> {
    pub(crate) fn new(audit: &'b Audit, decisions: &'b Decisions<'b>) -> Self {
        let origins = decisions.origin_runs().iter().map(|_| OnceCell::new()).collect();
        Self { audit, decisions, origins }
    }

    /// Replaces the contents of `requests` with the records at `indexes`, which `client` sent.
    /// No rules are applied yet.
    pub(crate) fn read<'r>(&'r self, client: Client<'_>, indexes: &[usize], requests: &mut Vec<Request<'r>>)
    where
        'b: 'r,
    {
        requests.clear();
        requests.extend(indexes.iter().map(|&index| self.request(client, index)));
    }

    #[inline(always)]
    fn request<'r>(&'r self, client: Client<'_>, index: usize) -> Request<'r> {
        let decisions = self.decisions;
        let fields = decisions.records.fields(index);
        let target = decisions.target(index);
        let run = decisions.origin_run(index);
        let is_admitted = decisions.is_admitted(index);
        let is_robots_txt = match target {
            Target::Web { path, .. } | Target::Bare(path) => is_robots_txt(path, &mut Vec::new()),
            _ => false,
        };
        // A crawler must fetch the robots.txt of an origin even if the scope takes only one folder of it.
        let is_in_scope = is_admitted
            || (is_robots_txt && run.is_named)
            || (is_embed(fields.hop_path) && matches!(target, Target::Web { .. }));
        let has_url = is_admitted || matches!(target, Target::Web { .. } | Target::WithUserinfo(_));
        let grade = if !has_url && !decisions.records.is_lookup(index) {
            Grade::Invalid
        } else if fields.not_fetched {
            Grade::NotFetched
        } else if !has_url {
            // A DNS look-up is a prerequisite of a fetch, and no robots.txt governs it.
            Grade::Allowed
        } else if !is_in_scope {
            Grade::OutOfScope
        } else if client.bot.is_none() {
            Grade::NotCrawler
        } else {
            Grade::Unknown
        };
        let has_origin = matches!(grade, Grade::NotCrawler | Grade::Unknown);
        Request {
            records: &decisions.records,
            index,
            time: fields.time,
            ip: self.audit.proxies.client(fields.ip, fields.forwarded_for),
            status: fields.status.filter(|status| (100..1000).contains(status)).map(|status| status as u16),
            bytes: fields.size.unwrap_or(0),
            duration_micros: fields.duration.map(whole_micros),
            target,
            origin: if has_origin { Some(self.origin(index)) } else { None },
            file: if has_origin { run.file.ok() } else { None },
            is_robots_txt: has_origin && is_robots_txt,
            grade,
            identity: Identity::Unchecked,
            rule: None,
            pace: None,
            suspect: None,
            sample_hash: 0,
        }
    }

    /// The origin of the record at `index`.
    #[inline]
    pub(crate) fn origin(&self, index: usize) -> &RequestOrigin<'b> {
        self.origins[self.decisions.origin_run_number(index)].get_or_init(|| {
            let run = self.decisions.origin_run(index);
            let name = run.origin.map_or(&[][..], Origin::as_bytes);
            RequestOrigin { name, host: run.origin.map_or(&[], Origin::host), hash: xxh3_64(name), run }
        })
    }
}

/// Rounds a duration, which is never negative, to microseconds. `f64::round` would be a slow library call.
#[inline]
fn whole_micros(seconds: f64) -> u64 {
    (seconds * 1e6 + 0.5) as u64
}

/// Whether a Heritrix hop path shows that the URL was fetched because another page needed it. A crawler
/// fetches such a URL even from outside the scope.
///
/// A hop path has a letter for each step from the seed. Ignoring redirects (R), the last step must be an
/// embed (E), a speculative or inferred embed (X, I) or a prerequisite (P).
fn is_embed(hop_path: &[u8]) -> bool {
    let last_hop = hop_path.iter().rfind(|&&hop| hop != b'R');
    matches!(last_hop, Some(b'E' | b'X' | b'I' | b'P'))
}
