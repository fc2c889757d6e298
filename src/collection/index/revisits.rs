//! Finds the originals of revisit records across several indexes. A *revisit* is a WARC record that has no
//! body because it repeats an earlier response, its *original*.
//!
//! To *settle* a revisit is to give it the body of its original. An index settles what it can when it is
//! built, and keeps the remaining revisits in the table `revisits`. This module looks for their originals
//! in the other indexes of the same run.

use std::collections::BTreeSet;

use super::bodies::OpenIndexes;
use super::format::for_each_row;
use super::row::{CaptureRow, RevisitRow, StoredBody};
use crate::collection::address::{Address, OwnedAddress};
use crate::collection::fetch::RevisitQuery;
use crate::collection::position::CapturePosition;
use crate::util::digest::DigestMap;
use crate::util::error::Result;
use crate::util::sort::ColdSort;

/// A revisit that its own index could not settle.
struct WaitingRevisit {
    /// The number of that index.
    file: usize,
    address: OwnedAddress,
    millis: i64,
    position: CapturePosition,
    payload: Option<i64>,
    original: OwnedAddress,
    query: RevisitQuery,
}

/// A body, with the number of the index that holds it.
type BodyInFile = (usize, StoredBody);

/// A revisit whose body is in another index.
#[derive(Clone, Copy, Debug)]
pub(super) struct SettledRevisit {
    /// The number of the index that holds the revisit.
    pub(super) file: usize,
    pub(super) millis: i64,
    pub(super) position: CapturePosition,
    payload: Option<i64>,
    /// The number of the index that holds the body.
    pub(super) body_file: usize,
    pub(super) body: StoredBody,
}

#[derive(Debug, Default)]
pub(super) struct SettledRevisits {
    by_address: DigestMap<Vec<SettledRevisit>>,
    /// The origins that have a settled revisit of their robots.txt.
    pub(super) origins: BTreeSet<String>,
}

impl SettledRevisits {
    pub(super) fn find(indexes: &OpenIndexes) -> Result<Self> {
        let mut settled = Self::default();
        if indexes.files.len() < 2 {
            return Ok(settled);
        }
        let mut waiting = read_waiting(indexes)?;
        let by_payload = bodies_by_payload(indexes, &waiting)?;
        // Settle the oldest revisit first, because a revisit's original may itself be an earlier revisit.
        waiting.cold_sort_by_key(|revisit| (revisit.millis, revisit.file, revisit.position));
        for revisit in waiting {
            let original = match revisit.payload.and_then(|payload| by_payload.get(&payload)) {
                Some(&original) => Some(original),
                None => settled.original_at_address(&revisit, indexes)?,
            };
            let Some((body_file, body)) = original else { continue };
            let WaitingRevisit { file, millis, position, payload, .. } = revisit;
            let address = revisit.address.as_address();
            if address.is_robots_txt() {
                settled.origins.insert(String::from_utf8_lossy(address.origin).into_owned());
            }
            let revisit = SettledRevisit { file, millis, position, payload, body_file, body };
            settled.by_address.entry(address.key()).or_default().push(revisit);
        }
        Ok(settled)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &SettledRevisit> {
        self.by_address.values().flatten()
    }

    pub(super) fn of(&self, address: Address<'_>) -> &[SettledRevisit] {
        if self.by_address.is_empty() {
            return &[];
        }
        self.by_address.get(&address.key()).map_or(&[], Vec::as_slice)
    }

    /// Finds the latest capture of `revisit.original` within `revisit.query.times`, in any index, and
    /// returns its body if it has one.
    fn original_at_address(
        &self,
        revisit: &WaitingRevisit,
        indexes: &OpenIndexes,
    ) -> Result<Option<BodyInFile>> {
        let address = revisit.original.as_address();
        let mut candidates = Vec::new();
        indexes.with_lookups(|lookups| {
            for (file, lookups) in lookups.iter_mut().enumerate() {
                lookups.captures(address, |row| {
                    let body = row.body.map(|body| (file, body));
                    candidates.push(((row.millis, file, row.position), row.payload, body));
                })?;
            }
            Ok(())
        })?;
        for earlier in self.of(address) {
            let body = Some((earlier.body_file, earlier.body));
            candidates.push(((earlier.millis, earlier.file, earlier.position), earlier.payload, body));
        }

        candidates.retain(|((millis, ..), ..)| revisit.query.times.contains(millis));
        Ok(match candidates.into_iter().max_by_key(|(order, ..)| *order) {
            Some((_, payload, body)) if revisit.query.may_have_payload || payload.is_none() => body,
            _ => None,
        })
    }
}

fn read_waiting(indexes: &OpenIndexes) -> Result<Vec<WaitingRevisit>> {
    let mut waiting = Vec::new();
    for (number, file) in indexes.files.iter().enumerate() {
        file.query(|database| {
            for_each_row(database, "SELECT * FROM revisits", |columns| {
                let RevisitRow { address, millis, position, payload, original, query } =
                    RevisitRow::read(columns)?;
                let address = OwnedAddress::canonical(address);
                let original = OwnedAddress::canonical(original);
                waiting.push(WaitingRevisit {
                    file: number,
                    address,
                    millis,
                    position,
                    payload,
                    original,
                    query,
                });
                Ok(())
            })
        })?;
    }
    Ok(waiting)
}

/// Finds a body for as many of the waiting revisits' payload digests as possible. No table is sorted by
/// payload, so this scans the captures of each index that may hold one.
fn bodies_by_payload(
    indexes: &OpenIndexes,
    waiting: &[WaitingRevisit],
) -> Result<foldhash::HashMap<i64, BodyInFile>> {
    let mut bodies = foldhash::HashMap::<i64, BodyInFile>::default();
    for (number, file) in indexes.files.iter().enumerate() {
        let from_other_files = waiting.iter().filter(|revisit| revisit.file != number);
        let payloads: foldhash::HashSet<i64> =
            from_other_files.filter_map(|revisit| revisit.payload).collect();
        if payloads.is_empty() {
            continue;
        }
        file.query(|database| {
            for_each_row(database, "SELECT * FROM captures WHERE payload IS NOT NULL", |columns| {
                let row = file.legacy.correct(CaptureRow::read(columns)?);
                if let Some((payload, body)) = row.payload.zip(row.body)
                    && payloads.contains(&payload)
                    // Prefer a complete body to a truncated one.
                    && bodies.get(&payload).is_none_or(|(_, found)| found.is_cut && !body.is_cut)
                {
                    bodies.insert(payload, (number, body));
                }
                Ok(())
            })
        })?;
    }
    Ok(bodies)
}
