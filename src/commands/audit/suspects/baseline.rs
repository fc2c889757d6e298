//! Learns what this site's ordinary visitors do: which pages they like, when they come, and with what.
//!
//! Scrapers may outnumber people, so the average client is no guide. The *ordinary visitors* are the
//! browsers that show the best evidence of a person which this log can give: following links, loading
//! assets, or both.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::address::{AsnDatabase, NetworkKey};
use super::client::{self, ClientSummary, LONG_VISIT_PAGES, Measure};
use super::header::{BROWSER_FAMILIES, HeaderTraits, Software};
use super::visit::{self, ClientKey, PageSet, Resource};
use crate::commands::audit::spool::{PARTITIONS, Spool};
use crate::util::error::Result;
use crate::util::sort::ColdSort;

/// Clients are added to the sample until it has this many requests. No client counts for more than
/// `MAX_REQUESTS_PER_CLIENT`, so that one busy client cannot fill the sample.
const SAMPLE_REQUESTS: u64 = 400_000;
const MAX_REQUESTS_PER_CLIENT: u64 = 50;
const MIN_ORDINARY_CLIENTS: usize = 30;
/// The fixed-point weight of one view of a page. Views by a client with more than `LONG_VISIT_PAGES` pages
/// get only a fraction of this weight.
const VIEW: u64 = 1000;
const MIN_POPULAR_VIEWS: u64 = 3;
/// The popular pages must get at least this share of the ordinary visitors' views. Otherwise it is no
/// evidence that a client neglects those pages, and nobody is suspected.
const MIN_POPULAR_SHARE: f64 = 0.12;
/// At most this many page views are read to learn the popular pages, which bounds memory. The clients with
/// the most pages are the first to be left out.
const MAX_PAGES: u64 = 2_000_000;
/// The night is the quietest run of this many hours.
const NIGHT_HOURS: usize = 6;
/// A browser version is odd if it is further than this behind the ordinary visitors' median version, or
/// further ahead than the next constant. Chrome and Firefox make about 12 releases a year.
const MAX_VERSIONS_BEHIND: u16 = 12;
const MAX_VERSIONS_AHEAD: u16 = 6;

/// What a client must do to count as an ordinary visitor.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum HumanEvidence {
    LinksAndAssets,
    /// Following links is enough, because the site's assets are served from elsewhere, such as a CDN.
    Links,
    /// Loading assets is enough, because too few of the log's referrers show a link being followed.
    Assets,
}

impl HumanEvidence {
    pub(super) fn is_shown_by(self, client: &ClientSummary) -> bool {
        client.header.software() == Software::Browser
            && match self {
                Self::LinksAndAssets => client.follows_links() && client.loads_assets(),
                Self::Links => client.follows_links(),
                Self::Assets => client.loads_assets(),
            }
    }
}

/// For each hour of the day, how many clients fetched a page in it.
#[derive(Clone, Copy, Default)]
pub(super) struct DailyRhythm(pub(super) [u64; 24]);

impl DailyRhythm {
    /// `hours` has a bit for each hour in which a client was active.
    pub(super) fn add(&mut self, mut hours: u32) {
        while hours != 0 {
            self.0[hours.trailing_zeros() as usize] += 1;
            // This clears the lowest set bit.
            hours &= hours - 1;
        }
    }

    pub(super) fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    /// The share of the day's activity that falls in its busiest two hours.
    pub(super) fn peak_share(&self) -> f64 {
        let peak = (0..24).map(|hour| self.0[hour] + self.0[(hour + 1) % 24]).max().unwrap_or(0);
        peak as f64 / self.total().max(1) as f64
    }

    /// Returns a mask with a bit for each hour of the night, and the night's share of the day's activity. The
    /// share is a quarter if all hours are equally busy.
    pub(super) fn night(&self) -> (u32, f64) {
        let hours_from = |start: usize| (start..start + NIGHT_HOURS).map(|hour| hour % 24);
        let activity = |start: usize| hours_from(start).map(|hour| self.0[hour]).sum::<u64>();
        let start = (0..24).min_by_key(|&start| activity(start)).unwrap_or(0);
        (hours_from(start).map(|hour| 1 << hour).sum(), activity(start) as f64 / self.total().max(1) as f64)
    }
}

/// The habits of the ordinary visitors in a sample of the clients.
pub(super) struct OrdinaryVisitors {
    pub(super) evidence: HumanEvidence,
    pub(super) popular_pages: HashSet<u32>,
    /// The share of their views that goes to the popular pages.
    pub(super) popular_share: f64,
    /// The pages that ordinary visitors or declared crawlers fetched. A personal link, which only one person
    /// has, is unlikely to be among them.
    pub(super) public_pages: PageSet,
    /// The false positive rate of `public_pages`, which is a Bloom filter.
    pub(super) public_by_chance: f64,
    /// The hashes of the sections whose pages make the ordinary visitors load assets.
    pub(super) sections_with_assets: HashSet<u32>,
    /// A bit for each hour of the night. It is 0 if the site has no quiet hours.
    pub(super) night_hours: u32,
    pub(super) night_share: f64,
    pub(super) peak_share: f64,
    /// The share of their pages for which they send a referrer.
    pub(super) referrer_share: f64,
    pub(super) disallowed_share: f64,
    /// The median number of pages that an ordinary visitor reads.
    pub(super) median_pages: u64,
    clients: usize,
    clients_by_header: HashMap<u32, u32>,
    clients_by_network: HashMap<NetworkKey, u32>,
    median_versions: [Option<u16>; BROWSER_FAMILIES.len()],
    odd_version_clients: usize,
}

impl OrdinaryVisitors {
    /// Learns from a sample of the clients in `visits`. Returns `None` if the log has too few ordinary
    /// visitors, or if they have no favourite pages.
    pub(super) fn learn(
        visits: &Spool,
        crawled_pages: PageSet,
        asn: Option<&AsnDatabase>,
    ) -> Result<Option<Self>> {
        // Clients are partitioned by hash, so the first partitions are a fair sample of them.
        let mut sample = Vec::new();
        let mut sample_requests = 0;
        let mut partitions = 0;
        while partitions < PARTITIONS && sample_requests < SAMPLE_REQUESTS {
            for client in client::summarise(visits, partitions, None)? {
                sample_requests += client.measures[Measure::Requests].min(MAX_REQUESTS_PER_CLIENT);
                if client.follows_links() || client.loads_assets() {
                    sample.push(client);
                }
            }
            partitions += 1;
        }
        let Some(evidence) = best_evidence(&sample) else { return Ok(None) };
        sample.retain(|client| evidence.is_shown_by(client));

        let mut baseline = Self::of_clients(evidence, &sample, crawled_pages, asn);
        baseline.learn_pages(visits, partitions, &sample)?;
        Ok(Some(baseline).filter(|baseline| baseline.popular_share >= MIN_POPULAR_SHARE))
    }

    /// Learns what the summaries can tell. Each client counts once, however many pages it read.
    fn of_clients(
        evidence: HumanEvidence,
        ordinary: &[ClientSummary],
        public_pages: PageSet,
        asn: Option<&AsnDatabase>,
    ) -> Self {
        let mut rhythm = DailyRhythm::default();
        let mut clients_by_header = HashMap::default();
        let mut clients_by_network = HashMap::default();
        for client in ordinary {
            rhythm.add(client.hours);
            *clients_by_header.entry(client.key.header()).or_default() += 1;
            *clients_by_network.entry(client.key.address().network(asn)).or_default() += 1;
        }
        // The shares are summed in fixed point, because a floating-point sum would depend on the order.
        let mean_share = |measure: Measure| {
            let sum: u64 =
                ordinary.iter().map(|client| client.measures[measure] * VIEW / client.pages()).sum();
            sum as f64 / (VIEW * ordinary.len() as u64) as f64
        };
        let versions_of = |family: usize| {
            let browsers = ordinary.iter().filter_map(|client| client.header.browser());
            browsers.filter(|browser| browser.0 == family).map(|browser| browser.1).collect()
        };
        let (night_hours, night_share) = rhythm.night();
        let mut baseline = Self {
            evidence,
            popular_pages: HashSet::default(),
            popular_share: 0.0,
            public_pages,
            public_by_chance: 0.0,
            sections_with_assets: HashSet::default(),
            night_hours: if night_share <= 0.15 && rhythm.total() > 0 { night_hours } else { 0 },
            night_share,
            peak_share: rhythm.peak_share(),
            referrer_share: 1.0 - mean_share(Measure::WithoutReferrer),
            disallowed_share: mean_share(Measure::Disallowed),
            median_pages: median(ordinary.iter().map(ClientSummary::pages).collect()).unwrap_or(1),
            clients: ordinary.len(),
            clients_by_header,
            clients_by_network,
            median_versions: std::array::from_fn(|family| median(versions_of(family))),
            odd_version_clients: 0,
        };
        baseline.odd_version_clients =
            ordinary.iter().filter(|client| baseline.is_odd_version(client.header)).count();
        baseline
    }

    /// Reads the requests of the `ordinary` clients again, to learn which pages they view.
    fn learn_pages(&mut self, visits: &Spool, partitions: usize, ordinary: &[ClientSummary]) -> Result<()> {
        let mut budget = MAX_PAGES;
        let mut by_size: Vec<_> = ordinary.iter().map(|client| (client.pages(), client.key)).collect();
        by_size.cold_sort();
        let mut pages_of: HashMap<ClientKey, u64> = HashMap::default();
        for (pages, key) in by_size {
            let Some(left) = budget.checked_sub(pages) else { break };
            budget = left;
            pages_of.insert(key, pages);
        }

        let mut views: HashMap<u32, u64> = HashMap::default();
        let mut assets_by_section: HashMap<u32, u64> = HashMap::default();
        for partition in 0..partitions {
            visit::read(visits, partition, |record| {
                let Some(&pages) = pages_of.get(&record.client) else { return };
                if record.resource == Resource::Asset {
                    *assets_by_section.entry(record.section).or_default() += 1;
                    return;
                }
                // One busy client, which may be a headless browser, must not make its own pages popular.
                *views.entry(record.page).or_default() +=
                    VIEW * LONG_VISIT_PAGES / pages.max(LONG_VISIT_PAGES);
                if pages < 2 * LONG_VISIT_PAGES {
                    self.public_pages.insert_all(&[record.page]);
                }
            })?;
        }
        self.public_by_chance = self.public_pages.false_positive_rate();
        if self.evidence != HumanEvidence::Links {
            let sections = assets_by_section.into_iter().filter(|(_, assets)| *assets >= MIN_POPULAR_VIEWS);
            self.sections_with_assets = sections.map(|(section, _)| section).collect();
        }

        // The popular pages must be few, so that a walk through the catalogue seldom meets one. They
        // are the top pages that take three quarters of the repeated views, and at most one page in twelve.
        let all_views: u64 = views.values().sum();
        let max_pages = (views.len() / 12).max(20);
        let mut repeated: Vec<_> =
            views.into_iter().filter(|(_, views)| *views >= MIN_POPULAR_VIEWS * VIEW).collect();
        repeated.cold_sort_by_key(|&(page, views)| (Reverse(views), page));
        let goal = repeated.iter().map(|(_, views)| views).sum::<u64>() * 3 / 4;
        let mut popular_views = 0;
        for (page, views) in repeated.into_iter().take(max_pages) {
            if popular_views >= goal {
                break;
            }
            popular_views += views;
            self.popular_pages.insert(page);
        }
        self.popular_share = popular_views as f64 / all_views.max(1) as f64;
        Ok(())
    }

    /// Whether a header claims a browser that is over a year older than the usual one, or not yet released.
    pub(super) fn is_odd_version(&self, header: HeaderTraits) -> bool {
        let Some((family, version)) = header.browser() else { return false };
        self.median_versions[family].is_some_and(|usual| {
            version + MAX_VERSIONS_BEHIND < usual || version > usual + MAX_VERSIONS_AHEAD
        })
    }

    /// The share of the ordinary visitors that send a header.
    pub(super) fn header_share(&self, header: u32) -> f64 {
        self.share_of(self.clients_by_header.get(&header).map_or(0, |&clients| clients as usize))
    }

    /// The share of the ordinary visitors that come from a network.
    pub(super) fn network_share(&self, network: NetworkKey) -> f64 {
        self.share_of(self.clients_by_network.get(&network).map_or(0, |&clients| clients as usize))
    }

    pub(super) fn odd_version_share(&self) -> f64 {
        self.share_of(self.odd_version_clients)
    }

    /// Converts a number of sampled ordinary visitors to a share of all that were sampled.
    pub(super) fn share_of(&self, clients: usize) -> f64 {
        clients as f64 / self.clients as f64
    }
}

/// The strictest evidence that enough clients show.
fn best_evidence(clients: &[ClientSummary]) -> Option<HumanEvidence> {
    let count =
        |evidence: HumanEvidence| clients.iter().filter(|client| evidence.is_shown_by(client)).count();
    // With the assets on a CDN, a few visitors still load a stray image from the site itself.
    if count(HumanEvidence::LinksAndAssets) >= MIN_ORDINARY_CLIENTS.max(count(HumanEvidence::Links) / 8) {
        return Some(HumanEvidence::LinksAndAssets);
    }
    [HumanEvidence::Links, HumanEvidence::Assets]
        .into_iter()
        .find(|&evidence| count(evidence) >= MIN_ORDINARY_CLIENTS)
}

/// The median, or `None` for fewer than five values.
fn median<T: Copy + Ord>(mut values: Vec<T>) -> Option<T> {
    values.sort_unstable();
    values.get(values.len() / 2).copied().filter(|_| values.len() >= 5)
}
