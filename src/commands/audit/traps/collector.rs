//! Writes crawlers' requests to a spool (the audit's temporary storage), partitioned by origin, and reads
//! them back.

use xxhash_rust::xxh3::xxh3_64;

use crate::commands::audit::spool::{FieldReader, SpoolWriter};
use crate::commands::audit::tally::Traffic;
use crate::util::time::Time;

/// Stands for a missing time in a spooled record.
const UNKNOWN_TIME: i64 = i64::MIN;

/// One request of a crawler or a suspect.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::commands::audit) struct CrawlerRequest<'r> {
    /// Such as `https://example.com`. It is empty if the log has only paths.
    pub origin: &'r [u8],
    /// The normalised path, with its query.
    pub path: &'r [u8],
    /// The name of the crawler, or of the group of suspects.
    pub bot: &'r [u8],
    /// Whether a search crawler made the request, and robots.txt allowed it.
    pub is_allowed_search: bool,
    /// In Unix milliseconds.
    pub time: Option<i64>,
    pub status: Option<u16>,
    /// The size of the response, or 0 if the log has none.
    pub bytes: u64,
    /// The response time, or 0 if the log has none.
    pub micros: u64,
    /// A hash of the response's digest, or 0 if the log has none.
    pub digest: u64,
}

impl CrawlerRequest<'_> {
    pub(super) fn traffic(&self) -> Traffic {
        let last_seen = self.time.and_then(|millis| Time::new(millis, 1));
        Traffic { requests: 1, bytes: self.bytes, micros: self.micros, last_seen }
    }
}

/// One worker's share of the requests in which traps are looked for.
#[derive(Default)]
pub(in crate::commands::audit) struct TrapCollector {
    writer: SpoolWriter,
}

impl TrapCollector {
    #[inline]
    pub fn add(&mut self, request: &CrawlerRequest<'_>) {
        let origin = &request.origin[..request.origin.len().min(usize::from(u16::MAX))];
        let bot = &request.bot[..request.bot.len().min(usize::from(u8::MAX))];
        // A record is this fixed-size head, followed by the origin, the path and the bot's name. The head has
        // the lengths of those three, and a status of 0 stands for none.
        let mut head = [0; 42];
        head[0..8].copy_from_slice(&request.time.unwrap_or(UNKNOWN_TIME).to_le_bytes());
        head[8..16].copy_from_slice(&request.bytes.to_le_bytes());
        head[16..24].copy_from_slice(&request.micros.to_le_bytes());
        head[24..32].copy_from_slice(&request.digest.to_le_bytes());
        head[32..34].copy_from_slice(&request.status.unwrap_or(0).to_le_bytes());
        head[34..36].copy_from_slice(&(origin.len() as u16).to_le_bytes());
        head[36..40].copy_from_slice(&(request.path.len() as u32).to_le_bytes());
        head[40] = bot.len() as u8;
        head[41] = u8::from(request.is_allowed_search);
        self.writer.push(xxh3_64(origin), &[&head, origin, request.path, bot]);
    }

    pub(super) fn into_writer(self) -> SpoolWriter {
        self.writer
    }
}

/// Calls `visit` with each request in a block of the spool.
pub(super) fn read(block: &[u8], mut visit: impl FnMut(&CrawlerRequest<'_>)) {
    let mut fields = FieldReader(block);
    while !fields.0.is_empty() {
        let time = Some(fields.u64() as i64).filter(|&time| time != UNKNOWN_TIME);
        let bytes = fields.u64();
        let micros = fields.u64();
        let digest = fields.u64();
        let status = Some(fields.u16()).filter(|&status| status != 0);
        let origin_length = usize::from(fields.u16());
        let path_length = fields.u32() as usize;
        let [bot_length, is_allowed_search] = fields.array();
        visit(&CrawlerRequest {
            origin: fields.bytes(origin_length),
            path: fields.bytes(path_length),
            bot: fields.bytes(usize::from(bot_length)),
            is_allowed_search: is_allowed_search != 0,
            time,
            status,
            bytes,
            micros,
            digest,
        });
    }
}
