//! Finds walls. A *wall* is a host that answered the crawler normally, and then refused nearly every
//! request to the end of its log. It usually means that the host has blocked or rate-limited the crawler.

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::hosts::{HostKey, HostTable};
use crate::commands::audit::request::Request;
use crate::commands::audit::spool::{FieldReader, Spool, SpoolWriter, for_each_partition};
use crate::commands::audit::tally::{Merge, Traffic};
use crate::util::error::Result;
use crate::util::sort::ColdSort;
use crate::util::time::Time;

/// A wall has at least this many refusals. Fewer may be a short outage at the end of the crawl.
const MIN_REFUSALS: u64 = 20;
/// At least this many normal answers come before a wall, so a host that refuses from the start is not a wall.
const MIN_NORMAL_ANSWERS: u64 = 10;
/// Once a wall has begun, there are more than this many refusals for each other answer. Other answers are
/// tolerated because a rate limit lets some requests through.
const REFUSALS_PER_OTHER_ANSWER: i64 = 4;
/// If the log ends with this many answers that are not refusals, the host has recovered.
const ANSWERS_OF_A_RECOVERY: usize = 5;

/// The statuses with which a host keeps a crawler out: Forbidden, Too Many Requests and Unavailable.
fn is_refusal(status: u16) -> bool {
    matches!(status, 403 | 429 | 503)
}

#[derive(Debug, Serialize)]
pub(super) struct Wall {
    pub(super) host: String,
    /// The time of the wall's first refusal.
    pub(super) since: Time,
    pub(super) refused: u64,
    /// The refused requests.
    #[serde(skip)]
    pub(super) traffic: Traffic,
}

/// How often each host refused the crawler, as one worker saw it in the first pass.
#[derive(Default)]
pub(super) struct RefusalCounts(HashMap<HostKey, u64>);

impl RefusalCounts {
    #[inline]
    pub(super) fn add(&mut self, request: &Request<'_>) {
        if request.status.is_some_and(is_refusal)
            && let Some(host) = HostKey::of(request)
        {
            *self.0.entry(host).or_default() += 1;
        }
    }

    /// The hosts that refused enough requests to have a wall.
    pub(super) fn possible_walls(workers: Vec<Self>) -> HashSet<HostKey> {
        let mut total = Self::default();
        for (host, refusals) in workers.into_iter().flat_map(|worker| worker.0) {
            *total.0.entry(host).or_default() += refusals;
        }
        total.0.into_iter().filter(|&(_, refusals)| refusals >= MIN_REFUSALS).map(|(host, _)| host).collect()
    }
}

/// One worker's record of the responses of the hosts that could have a wall.
#[derive(Default)]
pub(super) struct ResponseLog(SpoolWriter);

/// Sorting these groups them by host, and puts each host's responses in the order of time.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct TimedResponse {
    host: HostKey,
    millis: i64,
    is_refusal: bool,
    status: u16,
    bytes: u64,
    micros: u64,
}

impl ResponseLog {
    pub(super) fn add(&mut self, host: HostKey, request: &Request<'_>) {
        let (Some(time), Some(status)) = (request.time, request.status) else { return };
        let record = [
            &host.0.to_le_bytes()[..],
            &time.millis.to_le_bytes(),
            &status.to_le_bytes(),
            &request.bytes.to_le_bytes(),
            &request.duration_micros.unwrap_or(0).to_le_bytes(),
        ];
        self.0.push(host.0, &record);
    }
}

/// All the walls, with the most refusals first.
pub(super) fn find(workers: Vec<ResponseLog>, hosts: &HostTable, threads: usize) -> Result<Vec<Wall>> {
    let spool = Spool::new(workers.into_iter().map(|worker| worker.0))?;
    let parts = for_each_partition(threads, |walls: &mut Vec<Wall>, partition| {
        let mut responses = Vec::new();
        spool.read(partition, |block| {
            let mut fields = FieldReader(block);
            while !fields.0.is_empty() {
                let host = HostKey(fields.u64());
                let millis = i64::from_le_bytes(fields.array());
                let status = fields.u16();
                responses.push(TimedResponse {
                    host,
                    millis,
                    is_refusal: is_refusal(status),
                    status,
                    bytes: fields.u64(),
                    micros: fields.u64(),
                });
            }
        })?;
        responses.sort_unstable();
        for of_one_host in responses.chunk_by(|one, other| one.host == other.host) {
            walls.extend(wall_of(hosts.name(of_one_host[0].host), of_one_host));
        }
        Ok(())
    })?;
    let mut walls: Vec<Wall> = parts.into_iter().flatten().collect();
    walls.cold_sort_by(|one, other| other.refused.cmp(&one.refused).then_with(|| one.host.cmp(&other.host)));
    Ok(walls)
}

/// The wall in one host's responses, which are in the order of time.
fn wall_of(host: &str, responses: &[TimedResponse]) -> Option<Wall> {
    let has_recovered =
        responses.iter().rev().take(ANSWERS_OF_A_RECOVERY).all(|response| !response.is_refusal);
    let (before, behind) = responses.split_at(start_of_refusals(responses)?);
    let normal_answers = before.iter().filter(|response| response.status < 400).count() as u64;
    let earlier_refusals = before.iter().filter(|response| response.is_refusal).count() as u64;

    let mut traffic = Traffic::default();
    for refusal in behind.iter().filter(|response| response.is_refusal) {
        let last_seen = Time::new(refusal.millis, 1000);
        traffic.merge(Traffic { requests: 1, bytes: refusal.bytes, micros: refusal.micros, last_seen });
    }
    let was_normal = normal_answers >= MIN_NORMAL_ANSWERS && normal_answers > earlier_refusals;
    if has_recovered || !was_normal || traffic.requests < MIN_REFUSALS {
        return None;
    }
    Some(Wall {
        host: host.to_owned(),
        since: Time::new(behind[0].millis, 1000)?,
        refused: traffic.requests,
        traffic,
    })
}

/// Finds the change point: the start of the suffix with the highest score, where a refusal gains a
/// point and any other answer loses several. Returns `None` if no suffix has a positive score.
fn start_of_refusals(responses: &[TimedResponse]) -> Option<usize> {
    let mut score = 0;
    let mut best_score = 0;
    let mut best_start = None;
    for (index, response) in responses.iter().enumerate().rev() {
        score += if response.is_refusal { 1 } else { -REFUSALS_PER_OTHER_ANSWER };
        if score > best_score {
            best_score = score;
            best_start = Some(index);
        }
    }
    best_start
}
