//! Joins the suspected groups that behave alike into fleets, which are what the report lists.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::Suspects;
use super::address::{AddressKey, AsnDatabase, NetworkKey};
use super::baseline::OrdinaryVisitors;
use super::client::{ClientSummary, Measure, Measures};
use super::groups::{Behaviour, ClientSummaries, GroupKey, Grouping, SuspectedGroups, likes_popular_pages};
use super::marker::MAX_LISTED;
use super::rule::{self, Selector};
use super::signals::{self, SignalReport, Suspicion};
use super::visit::ClientKey;
use crate::commands::audit::spool::for_each_partition;
use crate::util::error::Result;
use crate::util::sort::ColdSort;

/// Suspected clients that are reported together.
pub(super) struct Fleet {
    pub(super) signals: Vec<SignalReport>,
    pub(super) addresses: u64,
    /// The busiest networks, each with its number of requests.
    pub(super) networks: Vec<(String, u64)>,
    /// The addresses, networks, headers and sections from which a server rule could be made.
    pub(super) selectors: Vec<Selector>,
}

/// Suspected groups with the same key are one fleet. There are fewer than 256 possible keys, so a fleet's
/// index fits in a `u8`.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct FleetKey {
    grouping: Grouping,
    behaviour: Behaviour,
    is_mostly_disallowed: bool,
}

impl FleetKey {
    fn of(group: &GroupKey, suspicion: &Suspicion) -> Self {
        let grouping = match group.grouping {
            Grouping::Address | Grouping::Network => Grouping::Network,
            Grouping::Header | Grouping::OddVersion => Grouping::Header,
            Grouping::Section | Grouping::Site => Grouping::Site,
        };
        Self { grouping, behaviour: group.behaviour, is_mostly_disallowed: suspicion.is_mostly_disallowed }
    }
}

/// A suspected client. There may be millions, so the key is kept as bytes: a `u128` would add padding.
#[derive(Clone, Copy)]
pub(super) struct FleetMember {
    key: [u8; 16],
    pub(super) requests: u32,
    pub(super) section: u32,
}

impl FleetMember {
    pub(super) fn key(&self) -> ClientKey {
        ClientKey(u128::from_le_bytes(self.key))
    }
}

/// The clients of one fleet, and their totals.
#[derive(Default)]
struct FleetTally {
    members: Vec<FleetMember>,
    measures: Measures,
    bytes: u64,
    micros: u64,
}

impl FleetTally {
    fn add(&mut self, client: &ClientSummary) {
        self.members.push(FleetMember {
            key: client.key.0.to_le_bytes(),
            requests: client.measures[Measure::Requests] as u32,
            section: client.section,
        });
        self.measures.add(&client.measures);
        self.bytes += client.bytes;
        self.micros += client.micros;
    }

    fn merge(&mut self, other: Self) {
        self.members.extend(other.members);
        self.measures.add(&other.measures);
        self.bytes += other.bytes;
        self.micros += other.micros;
    }
}

/// Collects the clients of the suspected groups into fleets, and orders those by cost.
pub(super) fn assemble(
    clients: ClientSummaries,
    suspected: &SuspectedGroups,
    baseline: &OrdinaryVisitors,
    asn: Option<&AsnDatabase>,
    threads: usize,
) -> Result<Suspects> {
    let tallies: Mutex<BTreeMap<FleetKey, FleetTally>> = Mutex::default();
    let parts = for_each_partition(threads, |others: &mut Measures, partition| {
        let mut found: BTreeMap<FleetKey, FleetTally> = BTreeMap::new();
        ClientSummary::read(&clients.spool, partition, |client| match suspected.of(client, baseline) {
            // In a group that may hold people, a client that likes popular pages is not accused. It may still
            // be a scraper, so it does not count among the other visitors either.
            Some((_, suspicion)) if suspicion.may_hold_people && likes_popular_pages(client, baseline) => {}
            Some((group, suspicion)) => found.entry(FleetKey::of(group, suspicion)).or_default().add(client),
            None => others.add(&client.measures),
        })?;
        let mut tallies = tallies.lock();
        for (key, tally) in found {
            tallies.entry(key).or_default().merge(tally);
        }
        Ok(())
    })?;
    drop(clients);
    let mut others = Measures::default();
    for part in &parts {
        others.add(part);
    }

    let mut tallies: Vec<_> = tallies.into_inner().into_iter().collect();
    tallies.cold_sort_by_key(|(_, tally)| {
        Reverse((tally.micros, tally.bytes, tally.measures[Measure::Requests]))
    });
    let mut fleets = Vec::new();
    let mut fleet_of_client = HashMap::default();
    for (index, (key, mut tally)) in (0..=u8::MAX).zip(tallies) {
        tally.members.cold_sort_by_key(FleetMember::key);
        let addresses = tally.members.chunk_by(|a, b| a.key().address() == b.key().address()).count() as u64;
        let is_mostly_queries = tally.measures.share(Measure::WithQuery) >= 0.9;
        fleet_of_client.extend(tally.members.iter().map(|member| (member.key().hashed(), index)));
        fleets.push(Fleet {
            signals: describe_signals(key, &tally.measures, &others, suspected),
            addresses,
            networks: busiest_networks(&tally.members, asn),
            selectors: rule::selectors(&mut tally.members, is_mostly_queries),
        });
    }
    Ok(Suspects { fleets, fleet_of_client })
}

/// The names of the networks with the most requests, each with its count. `members` must be sorted by key,
/// which puts each subnet's clients together.
fn busiest_networks(members: &[FleetMember], asn: Option<&AsnDatabase>) -> Vec<(String, u64)> {
    // Each entry has a network's requests, and one of its addresses from which to get its name.
    let mut systems: BTreeMap<NetworkKey, (u64, AddressKey)> = BTreeMap::new();
    let mut top: Vec<(u64, AddressKey)> = Vec::new();
    let keep_top = |top: &mut Vec<(u64, AddressKey)>| {
        top.cold_sort_by_key(|&(requests, address)| (Reverse(requests), address));
        top.truncate(MAX_LISTED);
    };
    for subnet in members.chunk_by(|a, b| a.key().address().subnet() == b.key().address().subnet()) {
        let requests = subnet.iter().map(|member| u64::from(member.requests)).sum();
        let address = subnet[0].key().address();
        let network = address.network(asn);
        if network == address.subnet() {
            top.push((requests, address));
            if top.len() >= 100 * MAX_LISTED {
                keep_top(&mut top);
            }
        } else {
            systems.entry(network).or_insert((0, address)).0 += requests;
        }
    }
    top.extend(systems.into_values());
    keep_top(&mut top);
    top.into_iter().map(|(requests, address)| (address.network_name(asn), requests)).collect()
}

/// The signals of the fleet's largest group, with the figures of the whole fleet.
fn describe_signals(
    key: FleetKey,
    fleet: &Measures,
    others: &Measures,
    suspected: &SuspectedGroups,
) -> Vec<SignalReport> {
    let groups = || suspected.0.iter().filter(|(group, suspicion)| FleetKey::of(group, suspicion) == key);
    let Some((largest, suspicion)) = groups().max_by_key(|(group, suspicion)| (suspicion.pages, **group))
    else {
        return Vec::new();
    };
    let alike = groups().filter(|(group, _)| group.grouping == largest.grouping);
    let ordinary_share = alike.map(|(_, suspicion)| suspicion.ordinary_millionths).sum::<u64>() as f64 / 1e6;
    suspicion.signals.iter().map(|&signal| signals::describe(signal, fleet, others, ordinary_share)).collect()
}
