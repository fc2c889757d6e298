//! Chooses the narrowest nginx rule that would stop a fleet (suspected clients that are reported together),
//! and says what else the rule would refuse.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ipnet::IpNet;
use serde::Serialize;

use super::address::{AddressKey, NetworkKey};
use super::fleet::FleetMember;
use crate::engine::addresses::parse_address;
use crate::util::sort::ColdSort;

/// A rule must refuse this share of the fleet's requests.
const MIN_REFUSED_PERCENT: u64 = 80;
/// A rule may refuse one in this many of all other requests.
const OTHERS_ONE_IN: u64 = 100;
/// The most lines that a rule of each kind may have. Nobody would review a longer rule.
const MAX_ADDRESSES: usize = 50;
const MAX_SUBNETS: usize = 200;
const MAX_HEADERS: usize = 20;
const MAX_SECTIONS: usize = 5;
/// Of two rules that are otherwise as good, one with at most this many lines is preferred.
const SHORT_RULE_LINES: usize = 10;
/// The longest header or section that a line may quote. nginx refuses a parameter of over 4,096 bytes.
const MAX_TEXT_BYTES: usize = 1000;

/// What a rule tests, from the narrowest to the broadest.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::commands::audit) enum RuleBasis {
    Address,
    Network,
    Header,
    Path,
}

/// The requests that one line of a rule would refuse.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) enum Selector {
    Address(AddressKey),
    Subnet(NetworkKey),
    Header(u32),
    Section(u32),
    /// Only the URLs of a section that have a query.
    SectionQueries(u32),
}

impl Selector {
    fn basis(self) -> RuleBasis {
        match self {
            Self::Address(_) => RuleBasis::Address,
            Self::Subnet(_) => RuleBasis::Network,
            Self::Header(_) => RuleBasis::Header,
            Self::Section(_) | Self::SectionQueries(_) => RuleBasis::Path,
        }
    }

    /// The nginx line for the logged address, header or section `text`.
    ///
    /// It is `None` if the text has a character that nginx would read as syntax, or that a log escapes.
    /// The line could then not be trusted to match what was logged.
    pub(super) fn nginx_line(self, text: &[u8]) -> Option<String> {
        let is_clean = |byte: &u8| (b' '..=b'~').contains(byte) && !b"\"\\$".contains(byte);
        let plain =
            str::from_utf8(text).ok().filter(|_| text.len() <= MAX_TEXT_BYTES && text.iter().all(is_clean));
        match self {
            Self::Address(_) => Some(format!("deny {};", parse_address(text)?)),
            Self::Subnet(subnet) => Some(format!("deny {};", subnet.cidr()?)),
            Self::Header(_) => {
                let header = if text == b"-" { "" } else { plain? };
                Some(format!("if ($http_user_agent = \"{header}\") {{ return 403; }}"))
            }
            Self::Section(_) | Self::SectionQueries(_) => {
                // The section `/` is the pages at the top level, but as a prefix it would be the whole site.
                let section = plain.filter(|section| *section != "/")?;
                let needs_query = matches!(self, Self::SectionQueries(_)) && !section.ends_with('?');
                let rest = if needs_query { r".*\?." } else { "" };
                Some(format!("if ($request_uri ~ \"^{}{rest}\") {{ return 403; }}", regex::escape(section)))
            }
        }
    }
}

/// The addresses, subnets, headers and sections that account for most of a fleet's requests.
pub(super) fn selectors(members: &mut [FleetMember], is_mostly_queries: bool) -> Vec<Selector> {
    let mut selectors = busiest(members, MAX_ADDRESSES, |member| Selector::Address(member.key().address()));
    selectors
        .extend(busiest(members, MAX_SUBNETS, |member| Selector::Subnet(member.key().address().subnet())));
    selectors.extend(busiest(members, MAX_HEADERS, |member| Selector::Header(member.key().header())));
    let section = if is_mostly_queries { Selector::SectionQueries } else { Selector::Section };
    selectors.extend(busiest(members, MAX_SECTIONS, |member| section(member.section)));
    selectors
}

/// Up to `limit` selectors with the most requests. The result is empty if together they would refuse less
/// than `MIN_REFUSED_PERCENT` of the fleet's requests.
fn busiest(
    members: &mut [FleetMember],
    limit: usize,
    selector_of: impl Fn(&FleetMember) -> Selector,
) -> Vec<Selector> {
    let requests_of =
        |members: &[FleetMember]| members.iter().map(|member| u64::from(member.requests)).sum::<u64>();
    members.cold_sort_by_key(&selector_of);
    let mut top = BinaryHeap::new();
    for run in members.chunk_by(|a, b| selector_of(a) == selector_of(b)) {
        top.push(Reverse((requests_of(run), selector_of(&run[0]))));
        if top.len() > limit {
            top.pop();
        }
    }
    // Stop once 99% of the requests are covered. The rest are not worth a line each, and a stray client may
    // be a person.
    let all = requests_of(members);
    let mut covered = 0;
    let mut chosen = Vec::new();
    for Reverse((requests, selector)) in top.into_sorted_vec() {
        if covered * 100 < all * 99 {
            covered += requests;
            chosen.push(selector);
        }
    }
    if covered * 100 >= all * MIN_REFUSED_PERCENT { chosen } else { Vec::new() }
}

/// A server rule, with counts of what it would have refused. This is a suspect's `rule` in the JSON.
#[derive(Debug, PartialEq, Serialize)]
pub(in crate::commands::audit) struct ServerRule {
    #[serde(rename = "by")]
    pub basis: RuleBasis,
    /// For a `server` block of nginx.
    pub lines: Vec<String>,
    /// How many of the fleet's requests the rule would have refused.
    pub would_refuse: u64,
    /// How many of the log's other requests it would have refused.
    pub would_refuse_others: u64,
}

/// One possible line of a rule, with the requests that it matches.
pub(super) struct PricedLine {
    pub(super) selector: Selector,
    pub(super) line: String,
    pub(super) own_requests: u64,
    pub(super) other_requests: u64,
}

/// Chooses among the rules that refuse enough of the fleet and few enough other requests. It prefers a rule
/// that stops 95% of the fleet, then the one that refuses the fewest others, then a short one, and then the
/// one with the narrowest basis.
///
/// A request has one address, one header and one section. So two lines of one basis never match the same
/// request, and a rule's counts are the sums of its lines' counts.
pub(super) fn choose(lines: &[PricedLine], own_requests: u64, other_requests: u64) -> Option<ServerRule> {
    let rule_by = |basis: RuleBasis| {
        let chosen = || lines.iter().filter(move |line| line.selector.basis() == basis);
        ServerRule {
            basis,
            lines: tidy(chosen().map(|line| line.line.clone()).collect(), basis),
            would_refuse: chosen().map(|line| line.own_requests).sum(),
            would_refuse_others: chosen().map(|line| line.other_requests).sum(),
        }
    };
    let is_usable = |rule: &ServerRule| {
        rule.would_refuse * 100 >= own_requests * MIN_REFUSED_PERCENT
            && rule.would_refuse_others * OTHERS_ONE_IN <= other_requests
    };
    let rules = [RuleBasis::Address, RuleBasis::Network, RuleBasis::Header, RuleBasis::Path].map(rule_by);
    let rank = |rule: &ServerRule| {
        let has_gaps = rule.would_refuse * 100 < own_requests * 95;
        (has_gaps, rule.would_refuse_others, rule.lines.len() > SHORT_RULE_LINES, rule.basis)
    };
    rules.into_iter().filter(is_usable).min_by_key(rank)
}

/// Sorts a rule's lines, and joins neighbouring networks into larger ones that hold the same addresses.
fn tidy(mut lines: Vec<String>, basis: RuleBasis) -> Vec<String> {
    if basis == RuleBasis::Network {
        let network_in = |line: &String| line.strip_prefix("deny ")?.strip_suffix(';')?.parse::<IpNet>().ok();
        let networks = IpNet::aggregate(&lines.iter().filter_map(network_in).collect());
        return networks.iter().map(|network| format!("deny {network};")).collect();
    }
    lines.cold_sort();
    lines
}
